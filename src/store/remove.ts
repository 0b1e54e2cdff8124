// Removes sessions, and never one that a fork needs.
import { dirname } from 'node:path'
import type { StoreContext } from '../log/context.ts'
import { type ForkLink, forkLinks } from '../log/dependents.ts'
import { StoredSnapshot } from '../log/stored-snapshot.ts'
import { DslError } from '../model/errors.ts'
import { checkSessionId } from '../model/ids.ts'
import { hasBackupByPath, removeBackup, removeBackupsByPath } from '../storage/backups.ts'
import { removeText } from '../storage/fixture-files.ts'
import { ownerOf, type SessionDir, sessionDir, temporaryPath, type Volume } from '../storage/layout.ts'
import { hasRemains, isInSomeCommit } from '../storage/left-over.ts'
import { lockSession, withLock } from '../storage/lock.ts'
import type { OpenFile } from '../storage/open-file.ts'
import { replace } from '../storage/replacing.ts'
import { isSession, linkedIds, notFound } from '../storage/session-files.ts'
import { tidy } from '../storage/tidy.ts'
import { Kin, ownSubagents } from './subagents.ts'

export interface Removal {
  /** Those that were named, then their subagents. */
  removed: string[]
  /** Sessions that call themselves subagents of a removed one, and stay: nothing proves it, or a fork needs them. */
  kept: { id: string; subagentOf: string; reason: 'unproven' | 'needed' }[]
}

/** One rename takes the whole session out of sight, so a crash never leaves half of one. */
function discard(session: SessionDir): void {
  const { disk } = session.volume
  if (!disk.stat(session.dir)) return
  const doomed = temporaryPath(session, 'removed')
  disk.remove(doomed)
  disk.makeDir(dirname(doomed))
  if (ownerOf(session)) removeText(session)
  disk.rename(session.dir, doomed)
  disk.sync(dirname(session.dir))
  disk.remove(doomed)
}

function discardAll(volume: Volume, ids: string[], links: ForkLink[], successor?: string): void {
  const locks: OpenFile[] = []
  try {
    for (const id of ids) locks.push(lockSession(sessionDir(volume, id)))
    // A fork's boundary is past its parent's, so forks go first and a crash leaves no orphan. So do subagents.
    const boundary = (id: string): number => links.find((link) => link.id === id)?.fork.boundary ?? -2
    const sessions = ids
      .toReversed()
      .toSorted((a, b) => boundary(b) - boundary(a))
      .map((id) => sessionDir(volume, id))
    const replaced = successor ? sessions.find(({ id }) => id === ids[0]) : undefined
    for (const session of sessions) {
      // git can bring a committed recording back after it is replaced, and that then needs its withheld part.
      if (!successor || !hasBackupByPath(session) || !isInSomeCommit(session)) removeBackup(session)
      if (!successor) removeBackupsByPath(session)
    }
    if (replaced) replace(replaced, successor!)
    for (const session of sessions) if (session !== replaced && !ids.includes(ownerOf(session)!)) discard(session)
    for (const lock of locks) volume.disk.remove(lock.path)
  } finally {
    for (const lock of locks) lock.close()
  }
}

function needing(ids: string[], links: ForkLink[]): ForkLink[] {
  return links.filter(({ id, parent }) => ids.includes(parent) && !ids.includes(id))
}

/** The sessions that go: these, all in their folders, and the subagents that are proven to be theirs, but for any in `needed`. */
function plan(context: StoreContext, named: string[], kin: Kin, needed: string[]): Removal {
  const removed = new Set(named)
  const others: Removal['kept'] = []
  for (const parent of removed) {
    for (const id of linkedIds(context.volume, parent)) removed.add(id)
    const subagents = ownSubagents(() => new StoredSnapshot(context, sessionDir(context.volume, parent)), kin)
    for (const id of new Set([...subagents.map((child) => child.id), ...kin.claiming(parent)])) {
      const proven = subagents.some((child) => child.id === id && child.proven)
      if (proven && !needed.includes(id)) removed.add(id)
      else others.push({ id, subagentOf: parent, reason: proven ? 'needed' : 'unproven' })
    }
  }
  return { removed: [...removed], kept: others.filter(({ id }) => !removed.has(id)) }
}

function planAround(context: StoreContext, named: string[], links: ForkLink[]): Removal {
  const kin = new Kin(context.volume)
  for (const needed: string[] = []; ;) {
    const removal = plan(context, named, kin, needed)
    const more = needing(removal.removed, links).filter(({ parent }) => !needed.includes(parent))
    if (more.length === 0) return removal
    needed.push(...more.map(({ parent }) => parent))
  }
}

function checkedPlan(context: StoreContext, ids: string[], force: boolean): { removal: Removal; links: ForkLink[] } {
  const { links, unknown } = forkLinks(context.volume)
  const removal = planAround(context, ids, links)
  const needy = needing(removal.removed, links)
  if (needy.length > 0) {
    const problem = needy.map(({ id, parent }) => `the fork "${id}" needs "${parent}"`).join('; ')
    throw new DslError('SESSION_NEEDED', problem, {
      remedy: 'Remove the fork too. "dsl copy" makes a self-contained copy of it.',
    })
  }
  const doubtful = unknown.find((id) => !ids.includes(id))
  if (doubtful && !force) {
    const problem = `"${doubtful}" is unreadable, or too damaged to tell whether it needs what you are removing`
    throw new DslError('SESSION_NEEDED', problem, { remedy: 'Repair it first, or pass --force.' })
  }
  return { removal, links }
}

/** @internal Throws if a fork needs one of these. */
export function checkRemovable(context: StoreContext, ids: string[]): void {
  checkedPlan(context, ids, true)
}

/**
 * @internal Removes all of these sessions, or none if a fork that stays needs one. `force` overlooks unreadable sessions
 * only. `successor` is a directory that takes the place of the first.
 */
export async function removeSessions(
  context: StoreContext,
  ids: string[],
  force: boolean,
  successor?: string,
): Promise<Removal> {
  const { volume } = context
  const sessions = ids.map((id) => sessionDir(volume, checkSessionId(id)))
  for (const session of sessions) if (!isSession(session) && !hasRemains(session)) throw notFound(session)
  return withLock(volume, 'lineage', 'exclusive', async () => {
    const { removal, links } = checkedPlan(context, ids, force)
    discardAll(volume, removal.removed, links, successor)
    tidy(volume)
    return removal
  })
}
