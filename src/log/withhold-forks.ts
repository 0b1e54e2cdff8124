// Withholds the forks that inherit a part which has just been withheld.
import { sessionFault } from '../model/errors.ts'
import { Appender } from '../storage/appender.ts'
import { backUp } from '../storage/backups.ts'
import { type SessionDir, sessionDir } from '../storage/layout.ts'
import { tryLockSession } from '../storage/lock.ts'
import type { Withheld } from '../storage/manifest.ts'
import type { OpenFile } from '../storage/open-file.ts'
import { loadSessionFiles, type SessionFiles } from '../storage/session-files.ts'
import { ignore } from '../storage/withholding.ts'
import { inheritedWithholding } from './branching.ts'
import type { StoreContext } from './context.ts'
import { descendantsOf } from './dependents.ts'
import { History } from './history.ts'

function note(files: SessionFiles, lock: OpenFile, withheld: Withheld): void {
  const appender = new Appender(files, lock, () => {})
  try {
    appender.recover(files)
    appender.withholdPart(withheld)
  } finally {
    appender.release()
  }
}

function withholdFork(fork: SessionDir): void {
  const lock = tryLockSession(fork)
  try {
    const files = loadSessionFiles(fork)
    const withheld = inheritedWithholding(new History(files), files.manifest.fork!.boundary)
    // The manifest of a fork that is being written is its writer's alone.
    if (withheld === 'all' || (withheld && !lock)) ignore(fork, 'all')
    else if (withheld) note(files, lock!, withheld)
  } finally {
    lock?.close()
  }
}

/** For a session whose withheld part now starts earlier than some of its forks left it. A clone could not open them. */
export function withholdForks({ volume, warn }: StoreContext, session: SessionDir): void {
  // One that is still being built has no forks.
  if (session.dir !== sessionDir(volume, session.id).dir) return
  for (const id of descendantsOf(volume, session.id)) {
    try {
      withholdFork(sessionDir(volume, id))
      backUp(sessionDir(volume, id), warn)
    } catch (error) {
      warn(`the fork "${id}" may inherit a credential, and could not be withheld: ${sessionFault(error).message}`)
    }
  }
}
