import { spawnSync } from 'node:child_process'
import { dirname, join } from 'node:path'
import type { Disk } from '../storage/disk.ts'
import { MAX_SEGMENT_BYTES } from '../storage/manifest.ts'

export interface Unmerged {
  /** From the directory that was asked about, with forward slashes. */
  path: string
  /** The blob of the other side, if it has the file. */
  theirs?: string
}

/** Empty where there is no git. */
function git(cwd: string, ...args: string[]): Buffer {
  const { status, stdout } = spawnSync('git', args, {
    cwd,
    maxBuffer: MAX_SEGMENT_BYTES,
    stdio: ['ignore', 'pipe', 'ignore'],
  })
  return status === 0 ? stdout : Buffer.alloc(0)
}

function inRepository(disk: Disk, dir: string): boolean {
  return disk.stat(join(dir, '.git')) !== undefined || (dirname(dir) !== dir && inRepository(disk, dirname(dir)))
}

export function unmergedFiles(disk: Disk, dir: string): Unmerged[] {
  if (!inRepository(disk, dir)) return []
  const entries = git(dir, 'ls-files', '--unmerged', '-z')
    .toString()
    .matchAll(/\d+ (\w+) (\d)\t([^\0]+)/g)
  return [...entries].map(([, blob, stage, path]) => ({ path: path!, theirs: stage === '3' ? blob : undefined }))
}

export function readGitBlob(dir: string, blob: string): Buffer {
  return git(dir, 'cat-file', 'blob', blob)
}

/** The files under a directory that git has in its index, from that directory and with forward slashes. */
export function trackedFiles(disk: Disk, dir: string): Set<string> {
  return new Set(inRepository(disk, dir) ? git(dir, 'ls-files', '-z').toString().split('\0') : [])
}
