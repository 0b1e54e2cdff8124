// Brings back the withheld parts that git has deleted: of a session, and of the sessions that need it or that it needs.
import { descendantsOf } from '../../log/dependents.ts'
import { canRestore, linkedIdsInBackups, restore } from '../../storage/backups.ts'
import { linkedDir, type SessionDir, sessionDir } from '../../storage/layout.ts'
import { isInSomeCommit } from '../../storage/left-over.ts'
import { lockSession } from '../../storage/lock.ts'
import { isSession, linkedIds, readWholeManifest } from '../../storage/session-files.ts'

/** A session that is on another git branch is not brought into this one, where its files would block a checkout. */
export function isRestorable(session: SessionDir): boolean {
  return canRestore(session) && (isSession(session) || !isInSomeCommit(session))
}

/** Returns the ids of the sessions of which something came back. */
export function restoreFamily({ volume, id }: SessionDir): string[] {
  const restored: string[] = []
  const family = new Map([id, ...descendantsOf(volume, id)].map((one) => [one, sessionDir(volume, one)]))
  for (const session of family.values()) {
    const lock = isRestorable(session) ? lockSession(session) : undefined
    try {
      if (lock && restore(session)) restored.push(session.id)
    } finally {
      lock?.close()
    }
    if (!isSession(session)) continue
    const parent = readWholeManifest(session).manifest?.fork?.parent
    if (parent) family.set(parent, sessionDir(volume, parent))
    for (const one of [...linkedIds(volume, session.id), ...linkedIdsInBackups(session)]) {
      const linked = linkedDir(volume, one)
      if (linked) family.set(one, linked)
    }
  }
  return restored
}
