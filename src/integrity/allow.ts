// Marks false alarms, and lets their sessions back into git.
import { inheritedWithholding } from '../log/branching.ts'
import { descendantsOf } from '../log/dependents.ts'
import { openWriter } from '../log/lifecycle.ts'
import type { Writer } from '../log/writer.ts'
import { DslError, expected, orElse } from '../model/errors.ts'
import { sessionDir } from '../storage/layout.ts'
import { ignoredExtent, isPrivate } from '../storage/withholding.ts'
import type { Store } from '../store/store.ts'
import { checkSession } from './check-session.ts'
import { checkContext } from './verify.ts'

/** A writer that has withheld a session does not look again, so there must be no other. */
async function asWriter<T>(store: Store, id: string, action: (writer: Writer) => Promise<T>): Promise<T> {
  const writer = await openWriter(store.context, id)
  return action(writer).finally(() => writer.release())
}

async function markFalseAlarms(store: Store, writer: Writer, wanted: string[]): Promise<string[]> {
  const context = checkContext(store)
  // A fork answers for what it inherits, as far as `verify` names it.
  const checks = await Promise.all(writer.lineage.map((member) => checkSession(context, member)))
  const boundaries = [Infinity, ...writer.lineage.map(({ manifest }) => manifest.fork?.boundary ?? -1)]
  const found = new Map(
    checks.flatMap(({ findings, secrets }, depth) =>
      findings.flatMap(({ fingerprint, seq = depth === 0 ? 0 : Infinity }) =>
        fingerprint && seq <= boundaries[depth]! ? [[fingerprint, secrets.get(fingerprint)!] as const] : [],
      ),
    ),
  )
  const stray = wanted.find((one) => !found.has(one))
  if (stray !== undefined) {
    throw new DslError('USAGE', `"${writer.session.id}" holds no credential with the fingerprint ${stray}`, {
      remedy: '"dsl verify" lists them.',
    })
  }
  const allowed = wanted.length > 0 ? wanted : [...found.keys()]
  if (allowed.length > 0)
    context.falseAlarms.add(
      allowed.map((one) => found.get(one)!),
      writer.snapshot(),
    )
  return allowed
}

async function letIntoGit(store: Store, writer: Writer): Promise<boolean> {
  const { findings, lineage } = await checkSession(checkContext(store), writer.session)
  const fork = lineage[0]?.manifest.fork
  if (findings.some(({ severity, code }) => severity === 'error' || code === 'CREDENTIAL')) return false
  if (fork && inheritedWithholding(writer.snapshot().history, fork.boundary)) return false
  writer.letIntoGit()
  return true
}

/**
 * Adds the sessions that are linked with one, unless any of them still holds a credential. They may be withheld only
 * because they could quote one another.
 */
async function releasableWith(store: Store, id: string, kin: string[]): Promise<string[]> {
  const context = checkContext(store)
  const linked = orElse(() => [...store.family(store.ownerOf(id)).values()].map((snapshot) => snapshot.id), [])
  const checks = await Promise.all(linked.map((one) => checkSession(context, sessionDir(store.context.volume, one))))
  const holdsAny = checks.some(({ findings }) => findings.some(({ code }) => code === 'CREDENTIAL'))
  return holdsAny ? kin : [...new Set([...kin, ...linked])]
}

/**
 * Marks credentials that `verify` finds in a session as false alarms, for the whole store: those given, or all of them.
 * Then lets the session, its parents, their forks and its linked sessions back into git, as far as they hold no other.
 */
export async function allow(
  store: Store,
  id: string,
  fingerprints: string[] = [],
): Promise<{ allowed: string[]; released: string[]; withheld: boolean }> {
  const { volume } = store.context
  const { allowed, root } = await asWriter(store, id, async (writer) => ({
    allowed: await markFalseAlarms(store, writer, fingerprints),
    root: writer.lineage.at(-1)!.id,
  }))
  const released: string[] = []
  const kin = [root, ...descendantsOf(volume, root)]
  for (const member of await releasableWith(store, id, kin)) {
    if (ignoredExtent(sessionDir(volume, member)) === undefined) continue
    try {
      const isClean = await asWriter(store, member, (writer) => letIntoGit(store, writer))
      if (isClean && !isPrivate(sessionDir(volume, member))) released.push(member)
    } catch (error) {
      store.context.warn(`"${member}" stays out of git: ${expected(error).message}`)
    }
  }
  return { allowed, released, withheld: ignoredExtent(sessionDir(volume, id)) !== undefined }
}
