// A session's folder that holds only withheld files. git leaves them when it checks out a commit that lacks the
// session, and when `git clean` removes a session that was never committed.
import { join } from 'node:path'
import { checkoutOf, git } from '../io/git.ts'
import { canRestore, hasBackupByPath } from './backups.ts'
import { cliName, LINKED, MANIFEST, type SessionDir } from './layout.ts'
import { ignoredExtent } from './withholding.ts'

/** Call these only for a directory that is no session. */
export function isLeftOver(session: SessionDir): boolean {
  const linked = session.volume.disk.list(join(session.dir, LINKED)).map((name) => join(session.dir, LINKED, name))
  return [session.dir, ...linked].some((dir) => ignoredExtent({ ...session, dir }) !== undefined)
}

/** Whether anything remains of a session that is gone: in its folder, or in a backup. */
export function hasRemains(session: SessionDir): boolean {
  return isLeftOver(session) || hasBackupByPath(session)
}

/** Whether a commit or a stash has a session of this name, so that git can bring back the rest of it. */
export function isInSomeCommit({ volume: { disk, root }, dir }: SessionDir): boolean {
  const checkout = checkoutOf(disk, root)
  const args = ['--literal-pathspecs', 'rev-list', '--all', '--full-history', '-1', '--', join(dir, MANIFEST)]
  return checkout !== undefined && git(checkout, args).length > 0
}

export function remainsRemedy(session: SessionDir): string {
  const name = cliName(session)
  if (isInSomeCommit(session))
    return `This is the withheld part of a session that another git commit has. Check that out, or delete the part with "dsl rm ${name}".`
  const restoring = canRestore(session) ? `"dsl repair ${name}" brings the session back, and ` : ''
  return `Only its withheld part is left, as after "git clean". ${restoring}"dsl rm ${name}" deletes that part.`
}
