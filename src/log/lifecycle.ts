// Gets a writer: takes a session's lock, and opens or creates its files.
import { dirname } from 'node:path'
import type { Fold } from '../fold/fold.ts'
import { DslError } from '../model/errors.ts'
import type { SessionMeta } from '../model/header.ts'
import { checkSessionId, isSessionId } from '../model/ids.ts'
import { isObject, snapshotJson } from '../model/json.ts'
import { KnownSecrets } from '../secrets/known.ts'
import { Scanner } from '../secrets/scanner.ts'
import { linkedDir, type SessionDir, sessionDir, type Volume } from '../storage/layout.ts'
import { lockSession } from '../storage/lock.ts'
import { FORMAT } from '../storage/manifest.ts'
import type { OpenFile } from '../storage/open-file.ts'
import { isSession, loadSessionFiles, notFound } from '../storage/session-files.ts'
import { abandon, checkFree, makeStore, publish, stage } from '../storage/staging.ts'
import { tidy } from '../storage/tidy.ts'
import { ignore, isPrivate, makePrivate } from '../storage/withholding.ts'
import type { ForkStart } from './branching.ts'
import type { StoreContext } from './context.ts'
import { learnFromWithheld, namedKin } from './credentials.ts'
import { FalseAlarms } from './false-alarms.ts'
import { foldAt } from './fold-at.ts'
import { credentialNotice } from './gate.ts'
import { History } from './history.ts'
import { findParent } from './lineage.ts'
import { StoredSnapshot } from './stored-snapshot.ts'
import { refusalToAppend } from './withheld.ts'
import { Writer } from './writer.ts'

export interface NewSession {
  meta?: SessionMeta
  createdAt?: number
  fork?: ForkStart
  /** It goes in the folder of the session whose id its own starts with. */
  isLinked?: boolean
  /** Git gets none of it. So it is too for a fork or a subagent of such a session. */
  isPrivate?: boolean
  /** Secrets that the session may come to hold, and that no rule would find in it. */
  known?: KnownSecrets
  /** Writes the first events, while the session is still out of sight. */
  fill?: (writer: Writer) => Promise<void> | void
}

async function attach(
  context: StoreContext,
  session: SessionDir,
  lock: OpenFile,
  state?: Fold,
  known?: KnownSecrets,
): Promise<Writer> {
  const history = new History(loadSessionFiles(session))
  const refusal = refusalToAppend(history.files)
  if (refusal) throw refusal
  // A fork that has lost its parent must not be written to, whatever the cache still knows.
  if (history.files.manifest.fork) findParent(session, history.files.manifest.fork)
  const fold = state ?? (await foldAt(history, history.lastSeq, context.cache))
  return new Writer(context, history.files, fold, lock, known)
}

function secretsOfKin(context: StoreContext, id: string, kin: string[]): KnownSecrets {
  const known = new KnownSecrets()
  learnFromWithheld(context, kin, known, id)
  return known
}

/** A store is tidied before its first write. */
const tidied = new WeakSet<Volume>()

async function underLock(session: SessionDir, action: (lock: OpenFile) => Promise<Writer>): Promise<Writer> {
  if (!tidied.has(session.volume)) tidy(session.volume)
  tidied.add(session.volume)
  const lock = lockSession(session)
  try {
    return await action(lock)
  } catch (error) {
    lock.close()
    throw error
  }
}

/** `known` are the secrets of the session's parent and subagents, if the caller has them. Otherwise they are looked up. */
export function openWriter(context: StoreContext, id: string, known?: KnownSecrets): Promise<Writer> {
  const session = sessionDir(context.volume, checkSessionId(id))
  if (!isSession(session)) throw notFound(session)
  return underLock(session, async (lock) => {
    // Whoever made the session may have died before its name was durable.
    await context.volume.disk.syncInBackground(dirname(session.dir))
    const kin = (): string[] => namedKin(new StoredSnapshot({ ...context, warn: () => {} }, session))
    return attach(context, session, lock, undefined, known ?? secretsOfKin(context, id, kin()))
  })
}

/** Builds a session aside and publishes it whole. If anything fails, nothing appears. */
export function createWriter(context: StoreContext, id: string, options: NewSession): Promise<Writer> {
  const { volume } = context
  const linked = options.isLinked ? linkedDir(volume, checkSessionId(id)) : undefined
  // An id that was cut to fit no longer starts with its owner's.
  const session =
    linked && volume.disk.stat(dirname(dirname(linked.dir))) ? linked : sessionDir(volume, checkSessionId(id))
  const meta = snapshotJson(options.meta ?? {}, 'meta')
  if (!isObject(meta)) throw new DslError('USAGE', 'meta must be an object')
  checkFree(session)
  makeStore(volume)
  return underLock(session, async (lock) => {
    checkFree(session)
    const header = { format: FORMAT, id, createdAt: options.createdAt ?? context.now(), meta }
    const inherited = options.fork?.withheld
    const staged = stage(session, header, options.fork?.entry, inherited === 'all' ? undefined : inherited)
    const scanner = new Scanner(
      options.known ?? secretsOfKin(context, id, [meta.subagentOf?.session].filter(isSessionId)),
    )
    let fold = options.fork?.fold
    try {
      const parents = [options.fork?.entry.parent, meta.subagentOf?.session].filter(isSessionId)
      const isBornPrivate = options.isPrivate || volume.isPersonal
      if (isBornPrivate || parents.some((parent) => isPrivate(sessionDir(volume, parent)))) makePrivate(staged)
      const secret = scanner.value(meta).find((found) => !new FalseAlarms(context).has(found))
      if (secret) context.warn(credentialNotice(session, `holds a credential (${secret.kind}, in its meta)`))
      const extent = secret || inherited === 'all' ? 'all' : inherited?.firstSeq
      if (extent !== undefined) ignore(staged, extent)
      if (options.fill) {
        const writer = await attach(context, staged, lock, fold, scanner.known)
        try {
          await options.fill(writer)
          await writer.flush()
        } finally {
          writer.releaseFiles()
        }
        fold = writer.fold
      }
      await publish(staged, session)
    } catch (error) {
      abandon(staged)
      throw error
    }
    return attach(context, session, lock, fold, scanner.known)
  })
}

/** Runs an action, then seals and lets go. */
export async function withWriter<T>(opening: Promise<Writer>, action: (writer: Writer) => T | Promise<T>): Promise<T> {
  const writer = await opening
  try {
    const result = await action(writer)
    await writer.seal()
    return result
  } finally {
    writer.release()
  }
}
