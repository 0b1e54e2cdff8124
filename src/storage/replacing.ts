// Puts one session's directory in the place of another's. Whenever this stops, one of the two is there or comes back.
import { dirname, join } from 'node:path'
import { BLOBS, FIXTURE_FILES, LINKED, type SessionDir, SET_ASIDE, temporaryPath, WITHHELD_COMMAND } from './layout.ts'

/** Among the temporary files: a session that is being replaced. */
export const REPLACED = 'replaced'

/** What a session may have of dsl's that its successor lacks. Any other file is the user's, and goes to the successor. */
const OUTDATED = [BLOBS, LINKED, SET_ASIDE, FIXTURE_FILES.text, FIXTURE_FILES.command, WITHHELD_COMMAND, '.gitignore']

/** The caller holds the session's lock. After a crash at any step it can run again. */
export function finishReplacing(session: SessionDir): void {
  const { disk } = session.volume
  const old = temporaryPath(session, REPLACED)
  if (!disk.stat(old)) return
  if (disk.stat(session.dir)) {
    const taken = [...OUTDATED, ...disk.list(session.dir)]
    for (const name of disk.list(old)) if (!taken.includes(name)) disk.rename(join(old, name), join(session.dir, name))
    disk.sync(session.dir)
  } else disk.rename(old, session.dir)
  disk.sync(dirname(session.dir))
  disk.remove(old)
}

export function replace(session: SessionDir, successor: string): void {
  const { disk } = session.volume
  finishReplacing(session)
  disk.rename(session.dir, temporaryPath(session, REPLACED))
  try {
    disk.rename(successor, session.dir)
  } finally {
    finishReplacing(session)
  }
}
