import { DslError } from '../model/errors.ts'
import { descendantsOf } from '../session/dependents.ts'
import type { Store } from '../session/store.ts'
import { allowFingerprints, lift } from '../storage/hold.ts'
import { sessionDir } from '../storage/layout.ts'
import { lockSession } from '../storage/lock.ts'
import type { Finding } from './findings.ts'
import { verify } from './verify.ts'

const credentials = (findings: Finding[]): string[] => [
  ...new Set(findings.flatMap(({ fingerprint }) => fingerprint ?? [])),
]

/**
 * Marks credentials that `verify` finds in a session as false alarms, for the whole store: those given, or all of them.
 * Then lets the session and its forks back into git, as far as they hold no other.
 */
export async function allow(
  store: Store,
  id: string,
  fingerprints: string[] = [],
): Promise<{ allowed: string[]; released: string[] }> {
  const { volume } = store.context
  const found = credentials((await verify(store, { sessions: [id] }))[0]!.findings)
  const stray = fingerprints.find((one) => !found.includes(one))
  if (stray !== undefined) {
    throw new DslError('USAGE', `"${id}" holds no credential with the fingerprint ${stray}`, {
      remedy: '"dsl verify" lists them.',
    })
  }
  const allowed = fingerprints.length > 0 ? fingerprints : found
  if (allowed.length > 0) allowFingerprints(sessionDir(volume, id), allowed)
  const released: string[] = []
  for (const member of [id, ...descendantsOf(volume, id)]) {
    // A writer that has held the session does not look again, so there must be none.
    const lock = lockSession(sessionDir(volume, member))
    try {
      const { ok, findings } = (await verify(store, { sessions: [member] }))[0]!
      if (!ok || credentials(findings).length > 0) continue
      lift(sessionDir(volume, member))
      released.push(member)
    } finally {
      lock.file.close()
    }
  }
  return { allowed, released }
}
