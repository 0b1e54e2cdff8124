// Recognises dsl's own files inside a checkout. A recording does not capture them, and a restore does not copy them.
import fs from 'node:fs'
import { join, posix } from 'node:path'
import { nodeDisk } from '../io/node-disk.ts'
import { orElse } from '../model/errors.ts'
import { parentsOf } from './paths.ts'

const SEGMENT = /\/segments\/\d{12}-\w+\.jsonl$/

export function isSessionDir(dir: string): boolean {
  const manifest = join(dir, 'manifest.jsonl')
  if (!orElse(() => nodeDisk.stat(manifest)?.size && !nodeDisk.stat(manifest)!.isDirectory, false)) return false
  const [start] = nodeDisk.stream(manifest, 0, Buffer.alloc(32))
  return String(start).startsWith('{"type":"session","format":')
}

/** Whether a directory is a session, a `.dsl` store, or the cache that any other store has beside its sessions. */
export function isStoreDir(dir: string): boolean {
  const isCache = /[/\\]\.cache$/.test(dir) && ['locks', '.gitignore'].every((name) => fs.existsSync(join(dir, name)))
  return /[/\\]\.dsl$/.test(dir) || isCache || isSessionDir(dir)
}

/** Returns a test for paths of dsl's own. `listed` may show sessions that are in a commit, and no longer on disk. */
export function storeTest(root: string, listed: readonly string[] = []): (path: string) => boolean {
  const sessions = listed.filter((path) => SEGMENT.test(path)).map((path) => posix.dirname(posix.dirname(path)))
  const verdicts = new Map(sessions.map((dir) => [dir, true]))
  const isStore = (dir: string): boolean => {
    if (!verdicts.has(dir)) verdicts.set(dir, isStoreDir(join(root, dir)))
    return verdicts.get(dir)!
  }
  return (path) => [...parentsOf(path), path].some(isStore)
}
