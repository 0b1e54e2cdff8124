// One version of a file with its content in memory, and reading such a version from disk.
import fs from 'node:fs'
import { join } from 'node:path'
import { blobRef, sha256 } from '../io/hash.ts'
import { orElse } from '../model/errors.ts'
import { defined, omit } from '../model/json.ts'
import type { BlobRef } from '../model/messages.ts'
import type { FileEntry } from '../model/workspace.ts'
import type { Budget } from './limits.ts'
import { isReachable } from './paths.ts'

export interface Version extends Omit<FileEntry, 'blob'> {
  bytes?: Buffer
}

/** Equal for two versions with the same kind and content. */
export function digestOf({ kind, bytes, omitted, id }: Version): string {
  return `${kind} ${bytes ? sha256(bytes) : (id ?? omitted)}`
}

export function toEntry<V extends Version>(version: V): Omit<V, 'bytes'> & FileEntry {
  const blob = version.bytes && blobRef(version.bytes, 'application/octet-stream')
  return defined({ ...omit(version, 'bytes'), blob }) as Omit<V, 'bytes'> & FileEntry
}

export function toVersion(entry: FileEntry, readBlob: (ref: BlobRef) => Buffer): Version {
  return defined({ ...omit(entry, 'blob'), bytes: entry.blob && readBlob(entry.blob) })
}

/** Undefined if nothing is at the path, or if the way to it leads through a link or a file. */
export function statIn(root: string, path: string): fs.BigIntStats | undefined {
  if (!isReachable(root, path)) return undefined
  return orElse(() => fs.lstatSync(join(root, path), { bigint: true, throwIfNoEntry: false }), undefined)
}

/** Without a budget, a file of any size is read. A directory counts as absent, since git tracks only the files in it. */
export function readVersion(root: string, path: string, budget?: Budget, stats = statIn(root, path)): Version {
  const file = join(root, path)
  if (stats?.isDirectory() && fs.existsSync(join(file, '.git')))
    return { path, kind: 'repository', omitted: 'repository' }
  if (!stats || stats.isDirectory()) return { path, kind: 'absent' }
  if (stats.isSymbolicLink()) return { path, kind: 'link', bytes: fs.readlinkSync(file, 'buffer') }
  const kind = stats.mode & 0o100n ? 'executable' : 'file'
  const omitted = stats.isFile() ? budget?.spend(Number(stats.size)) : 'unreadable'
  if (omitted) return { path, kind, omitted }
  return orElse<Version>(() => ({ path, kind, bytes: fs.readFileSync(file) }), { path, kind, omitted: 'unreadable' })
}
