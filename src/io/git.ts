// Finds the git repository that a directory lies in, and runs git there.
import { spawnSync } from 'node:child_process'
import { dirname, join, resolve } from 'node:path'
import type { Disk } from './disk.ts'

/** Returns what git prints, or nothing if it fails or is not installed. */
export function git(cwd: string, args: string[], input?: Buffer): Buffer {
  const { status, stdout } = spawnSync('git', args, {
    cwd,
    input,
    maxBuffer: Infinity,
    stdio: ['pipe', 'pipe', 'ignore'],
  })
  return status === 0 ? stdout : Buffer.alloc(0)
}

/** Returns the top of the git checkout that contains `dir`. */
export function checkoutOf(disk: Disk, dir: string): string | undefined {
  if (disk.stat(join(dir, '.git'))) return dir
  return dirname(dir) === dir ? undefined : checkoutOf(disk, dirname(dir))
}

/**
 * Returns the directory that all worktrees of a checkout share. It follows the same two files as git, because a writer
 * asks this at a flush, where starting git would take too long.
 */
export function commonDirOf(disk: Disk, checkout: string): string {
  const named = (file: string): string =>
    String(disk.read(file) ?? '')
      .replace(/^gitdir:/, '')
      .trim()
  const dotGit = join(checkout, '.git')
  const own = disk.stat(dotGit)?.isDirectory ? dotGit : resolve(checkout, named(dotGit))
  return resolve(own, named(join(own, 'commondir')))
}
