// A new session is built out of sight, and then published whole.
import { basename, dirname, join } from 'node:path'
import { makeDurableDir, replaceFile, writeFile } from '../io/durable.ts'
import { DslError } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import { hasBackupByPath } from './backups.ts'
import {
  CACHE,
  MANIFEST,
  ownerOf,
  type SessionDir,
  TEMPORARY,
  temporaryPath,
  TOOL_SETTINGS,
  toolSettings,
  type Volume,
} from './layout.ts'
import { isInSomeCommit, isLeftOver, remainsRemedy } from './left-over.ts'
import { encodeLine } from './lines.ts'
import { type ForkEntry, type Withheld, withheldRow } from './manifest.ts'
import { isSession } from './session-files.ts'

/** Something that was in each store, so that a large one is not listed for each new session. */
const seenIn = new WeakMap<Volume, string>()

function writeIgnoreFile({ disk, root }: Volume, rules: string): void {
  replaceFile(disk, join(root, '.gitignore'), rules, join(root, CACHE, TEMPORARY, `_gitignore~${process.pid}`))
}

/** Nothing is made until something is written. A directory of the user's, such as `fixtures/`, gets no extra file. */
export function makeStore(volume: Volume): void {
  const { disk, root, isPersonal } = volume
  // A home directory may be a repository of dotfiles. A store that was moved here has the rules of a project's.
  if (isPersonal && String(disk.read(join(root, '.gitignore'))) !== '*\n') writeIgnoreFile(volume, '*\n')
  const seen = seenIn.get(volume)
  const entry = seen && disk.stat(join(root, seen)) ? seen : disk.list(root).find((name) => name !== CACHE)
  if (entry) return void seenIn.set(volume, entry)
  makeDurableDir(disk, root)
  if (basename(root) === '.dsl') writeIgnoreFile(volume, `${CACHE}/\n`)
}

/**
 * Throws if an id is taken. What `git clean` has left of an uncommitted session does not take it: that is cleared
 * away, provided that it has a backup.
 */
export function checkFree(session: SessionDir): void {
  const { disk } = session.volume
  const { id, dir } = session
  if (disk.stat(dir)?.isDirectory !== false && disk.list(dir).length === 0) return
  const isRemnant = !isSession(session) && isLeftOver(session)
  if (isRemnant && hasBackupByPath(session) && !isInSomeCommit(session)) return disk.remove(dir)
  throw new DslError('SESSION_EXISTS', `the session "${id}" exists`, {
    remedy: isRemnant ? remainsRemedy(session) : 'Pick another id, or open that session.',
  })
}

/** The sessions that are being built, by directory. If the process exits first, they go. */
const unpublished = new Map<string, SessionDir>()
process.on('exit', () => unpublished.forEach(abandon))

export function removeOnExit(staged: SessionDir): SessionDir {
  unpublished.set(staged.dir, staged)
  return staged
}

export function abandon({ volume, dir }: SessionDir): void {
  unpublished.delete(dir)
  volume.disk.remove(dir)
}

/** Starts a session out of sight. The caller holds the lock of its id, so whatever lies there is left from a crash. */
export function stage(session: SessionDir, header: SessionHeader, fork?: ForkEntry, withheld?: Withheld): SessionDir {
  const { disk } = session.volume
  const dir = temporaryPath(session, 'new')
  disk.remove(dir)
  disk.makeDir(dir)
  for (const [name, text] of Object.entries(toolSettings(header.meta)))
    writeFile(disk, join(dir, name), text, { sync: false })
  const rows = [
    { type: 'session', ...header },
    ...(fork ? [{ type: 'fork', ...fork }] : []),
    ...(withheld ? [withheldRow(withheld)] : []),
  ]
  writeFile(disk, join(dir, MANIFEST), rows.map(encodeLine).join(''), { sync: false })
  return removeOnExit({ ...session, dir })
}

/** One rename makes the whole session appear. */
export async function publish(staged: SessionDir, session: SessionDir): Promise<void> {
  const { disk } = session.volume
  const parent = dirname(session.dir)
  if (ownerOf(session)) {
    disk.makeDir(parent)
    await disk.syncInBackground(dirname(parent))
  }
  for (const name of [...TOOL_SETTINGS.filter((name) => disk.stat(join(staged.dir, name))), MANIFEST, '.'])
    await disk.syncInBackground(join(staged.dir, name))
  disk.rename(staged.dir, session.dir)
  unpublished.delete(staged.dir)
  await disk.syncInBackground(parent)
}
