import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { expected } from '../model/errors.ts'
import { writeFile } from './durable.ts'
import { CACHE, type Volume } from './layout.ts'
import { checkSum, encodeLine } from './lines.ts'
import { cacheDir } from './lock.ts'

/** Values that could be worked out again from the log. A key names content, so an entry is never stale. */
export interface Cache {
  get<T>(key: string): T | undefined
  set(key: string, value: unknown): void
}

/** Part of every entry's path. Change it with the shape or meaning of any cached value. */
const VERSION = 'v1'

export function memoryCache(): Cache {
  const values = new Map<string, unknown>()
  return { get: <T>(key: string) => values.get(key) as T | undefined, set: (key, value) => void values.set(key, value) }
}

/** A missing, damaged or read-only cache costs time and nothing else. */
export function diskCache(volume: Volume): Cache {
  const { disk, root } = volume
  return {
    get<T>(key: string) {
      try {
        const line = disk.read(join(root, CACHE, VERSION, key))?.subarray(0, -1)
        if (!line) return undefined
        checkSum(line)
        const entry = JSON.parse(line.toString())
        return entry.key === key ? (entry.value as T) : undefined
      } catch (error) {
        expected(error)
        return undefined
      }
    },
    set(key, value) {
      try {
        const dir = cacheDir(volume, VERSION)
        const temporary = join(dir, randomUUID())
        writeFile(disk, temporary, encodeLine({ key, value }), { sync: false })
        disk.rename(temporary, join(dir, key))
      } catch (error) {
        expected(error)
      }
    },
  }
}
