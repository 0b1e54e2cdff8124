// The locks of a store: one for each session, and two for the store as a whole.
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { writeFile } from '../io/durable.ts'
import { DslError } from '../model/errors.ts'
import { CACHE, cliName, type SessionDir, type Volume } from './layout.ts'
import { OpenFile } from './open-file.ts'

/** A directory under `.cache`, which ignores itself, so that it stays out of git wherever the store lies. */
export function cacheDir({ disk, root }: Volume, name: string): string {
  const dir = join(root, CACHE, name)
  if (!disk.stat(dir)) disk.makeDir(dir)
  const ignore = join(root, CACHE, '.gitignore')
  if (!disk.stat(ignore)?.size) writeFile(disk, ignore, '*\n', { sync: false })
  return dir
}

function tryLock(volume: Volume, name: string, mode: 'shared' | 'exclusive'): OpenFile | undefined {
  const path = join(cacheDir(volume, 'locks'), `${name}.lock`)
  const file = volume.disk.lock(path, mode)
  if (!file) return undefined
  let lock: OpenFile | undefined
  try {
    // `rm` deletes a lock's file while it holds the lock. Whoever had that file open by then must not count as a holder.
    if (volume.disk.stat(path)?.id === file.stat().id) lock = new OpenFile(volume.disk, path, file)
    return lock
  } finally {
    if (!lock) file.close()
  }
}

export function tryLockSession({ volume, id }: SessionDir): OpenFile | undefined {
  return tryLock(volume, id, 'exclusive')
}

/** `session` is the one to name in the error, where the lock is another directory's. */
export function lockSession(holder: SessionDir, session = holder): OpenFile {
  const lock = tryLockSession(holder)
  if (lock) return lock
  throw new DslError('SESSION_LOCKED', `another writer has the session "${session.id}" open`, {
    remedy: `Wait for it to close, or go on in a fork: "dsl fork ${cliName(session)}" (library: store.fork).`,
  })
}

/**
 * Waits for one of the store's own locks. Forks share `lineage`, and `rm` and `repair` take it alone, so that no parent
 * goes while a fork of it is being made.
 */
export async function withLock<T>(
  volume: Volume,
  name: 'lineage' | 'import',
  mode: 'shared' | 'exclusive',
  action: () => Promise<T>,
): Promise<T> {
  let lock: OpenFile | undefined
  while (!(lock = tryLock(volume, `_${name}`, mode))) await sleep(10)
  try {
    return await action()
  } finally {
    lock.close()
  }
}
