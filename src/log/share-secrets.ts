// Tells a session's parent and subagents of its secrets.
import pLimit from 'p-limit'
import { expected } from '../model/errors.ts'
import { KnownSecrets } from '../secrets/known.ts'
import { sessionDir } from '../storage/layout.ts'
import { isSession } from '../storage/session-files.ts'
import { ignoredExtent } from '../storage/withholding.ts'
import type { StoreContext } from './context.ts'
import { learnSecrets, namedKin } from './credentials.ts'
import { openWriter } from './lifecycle.ts'
import { StoredSnapshot } from './stored-snapshot.ts'

/** Subagents that close at once would find each other holding their parent's lock. */
const inTurn = pLimit(1)

async function lookBackIn(context: StoreContext, id: string, secrets: string[]): Promise<void> {
  const live = context.live.get(id)
  if (live) return live.lookBack(secrets)
  const writer = await openWriter(context, id, new KnownSecrets())
  try {
    writer.lookBack(secrets)
  } finally {
    writer.release()
  }
}

/** A password that one session shows for what it is may stand bare in its parent or subagents. They are withheld too. */
export async function shareSecrets(context: StoreContext, id: string): Promise<void> {
  const isWithheld = (one: string): boolean => ignoredExtent(sessionDir(context.volume, one)) !== undefined
  const snapshotOf = (one: string): StoredSnapshot => new StoredSnapshot(context, sessionDir(context.volume, one))
  const family = new Set(isWithheld(id) ? namedKin(snapshotOf(id)) : [])
  const known = new KnownSecrets()
  if (family.size > 0) learnSecrets(snapshotOf(id), known)
  for (const member of known.size > 0 ? family : []) {
    if (member === id || !isSession(sessionDir(context.volume, member))) continue
    try {
      await inTurn(lookBackIn, context, member, known.values)
      if (isWithheld(member)) for (const next of namedKin(snapshotOf(member))) family.add(next)
    } catch (error) {
      context.warn(
        `"${member}" may repeat a credential of "${id}", and could not be checked: ${expected(error).message}`,
      )
    }
  }
}
