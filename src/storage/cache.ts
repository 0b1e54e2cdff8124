// The cache in `.cache/`.
import { join } from 'node:path'
import { writeFile } from '../io/durable.ts'
import { randomHex } from '../io/hash.ts'
import { orElse, rethrowIfBug } from '../model/errors.ts'
import { isSessionId } from '../model/ids.ts'
import { CACHE, MANIFEST, sessionDir, type Volume } from './layout.ts'
import { checkSum, lineBytes } from './lines.ts'
import { cacheDir } from './lock.ts'

/**
 * Values that could be worked out again from the log. A key names content, so an entry is never stale.
 * Each entry is filed under the session that it came from, and goes when that does: it may quote it.
 * An owner that is no session id has entries of the whole store, which quote none.
 */
export interface Cache {
  /** Other threads and later runs have it too. */
  isShared: boolean
  get<T>(owner: string, key: string): T | undefined
  set(owner: string, key: string, value: unknown): void
  /** All entries of one owner. */
  values<T>(owner: string): T[]
}

/** Part of every entry's path. Change it with the shape or meaning of any cached value, and with the rules that mask titles. */
const VERSION = 'v9'

const DAY_MS = 24 * 60 * 60 * 1000
const MAX_AGE_MS = 30 * DAY_MS

export function memoryCache(): Cache {
  const values = new Map<string, { owner: string; value: unknown }>()
  return {
    isShared: false,
    get: <T>(_owner: string, key: string) => values.get(key)?.value as T | undefined,
    set: (owner, key, value) => void values.set(key, { owner, value }),
    values: <T>(owner: string) =>
      [...values.values()].filter((one) => one.owner === owner).map(({ value }) => value as T),
  }
}

/** A missing, damaged or read-only cache costs time and nothing else. */
export function diskCache(volume: Volume): Cache {
  const { disk, root } = volume
  return {
    isShared: true,
    get<T>(owner: string, key: string) {
      try {
        const line = disk.read(join(root, CACHE, VERSION, owner, key))?.subarray(0, -1)
        if (!line) return undefined
        checkSum(line)
        const entry = JSON.parse(line.toString())
        return entry.key === key ? (entry.value as T) : undefined
      } catch (error) {
        rethrowIfBug(error)
        return undefined
      }
    },
    set(owner, key, value) {
      try {
        const dir = cacheDir(volume, join(VERSION, owner))
        const temporary = join(dir, randomHex(16))
        writeFile(disk, temporary, lineBytes({ key, value }), { sync: false })
        disk.rename(temporary, join(dir, key))
      } catch (error) {
        rethrowIfBug(error)
      }
    },
    values<T>(owner: string) {
      const keys = orElse(() => disk.list(join(root, CACHE, VERSION, owner)), [])
      return keys.map((key) => this.get<T>(owner, key)).filter((value) => value !== undefined)
    },
  }
}

/** The paths of what other releases cached, what sessions that are gone left behind, and what has not been used for a month. */
export function* staleEntries(volume: Volume): Generator<string> {
  const { disk, root } = volume
  const cache = join(root, CACHE)
  const current = join(root, CACHE, VERSION)
  for (const name of disk.list(cache)) if (/^v\d+$/.test(name) && name !== VERSION) yield join(cache, name)
  const owners = disk.list(current)
  if (owners.length === 0) return
  for (const owner of owners.filter(isSessionId))
    if (!disk.stat(join(sessionDir(volume, owner).dir, MANIFEST))) yield join(current, owner)
  // Ages take a look at every entry, so they are checked once a day.
  const stamp = join(cache, 'aged')
  if (Date.now() - (disk.stat(stamp)?.modifiedAt ?? 0) < DAY_MS) return
  writeFile(disk, stamp, `${new Date().toISOString()}\n`, { sync: false })
  const isUnused = (path: string): boolean => {
    const { modifiedAt = 0, accessedAt = 0 } = disk.stat(path) ?? {}
    return Date.now() - Math.max(modifiedAt, accessedAt) > MAX_AGE_MS
  }
  for (const dir of owners.map((owner) => join(current, owner)))
    yield* disk
      .list(dir)
      .map((name) => join(dir, name))
      .filter(isUnused)
}
