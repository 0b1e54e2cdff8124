// What the cache remembers of each imported file, so that one that has not changed is not read, and one that has grown
// only from its last chapters on.
import { resolve } from 'node:path'
import type { Bookmark } from '../agents/chapters.ts'
import { DEFERRED } from '../agents/pauses.ts'
import type { Disk } from '../io/disk.ts'
import { createXxh64, feed, hex, xxh64 } from '../io/hash.ts'
import { addTo } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import { type Found, importerOf } from './detect.ts'
import { STORED_WHOLE } from './placer.ts'
import type { ImportResult } from './result.ts'

export type Imported = Exclude<ImportResult, { status: 'failed' }>

/** The hash of a file's first bytes. */
export interface Prefix {
  size: number
  hash: string
}

export interface Receipt {
  /** Absent if a next import may find more, although the log looks the same. */
  stamp?: string
  source: Found
  sessions: (Pick<Imported, 'id' | 'format' | 'events' | 'notes'> & { stamp: string })[]
  /** Of a long file. */
  prefix?: Prefix
  bookmarks?: Bookmark[]
  forgotten?: string[]
}

/** What tells one log from another. */
type Place = Pick<Found, 'path'> & Partial<Pick<Found, 'id' | 'oneOfMany'>>

const OWNER = '_imports'

/** How coarse a file's times can be: by FAT's clock if they are whole seconds, and else by the kernel's tick. */
const grainOf = (time: number): number => (time % 1000 === 0 ? 2000 : 20)

/** Undefined if the file has only just changed, since it can then change again and keep its times. */
export function fileStamp(disk: Disk, path: string): string | undefined {
  const stat = disk.stat(path)
  const isSettled = stat && Math.abs(Date.now() - stat.changedAt) > grainOf(stat.changedAt)
  return isSettled ? `${stat.size} ${stat.modifiedAt} ${stat.changedAt}` : undefined
}

/** Hashes the whole file, and tells on the way whether it starts as it did. */
export function readPrefix(disk: Disk, path: string, before?: Prefix): { prefix: Prefix; hasOnlyGrown: boolean } {
  const hasher = createXxh64()
  let size = 0
  let hasOnlyGrown = false
  // To get fresh memory for each piece, and collect it, takes longer than the hash.
  for (const piece of disk.stream(path, undefined, Buffer.allocUnsafe(256 * 1024))) {
    const old = Math.max((before?.size ?? 0) - size, 0)
    feed(hasher, piece.subarray(0, old))
    if (old > 0 && old <= piece.length) hasOnlyGrown = hex(hasher.digest(), 16) === before!.hash
    feed(hasher, piece.subarray(old))
    size += piece.length
  }
  return { prefix: { size, hash: hex(hasher.digest(), 16) }, hasOnlyGrown }
}

/** The files that each session was imported from, as far as the cache remembers them and they are still there. */
export function filesBySession({ context: { cache, volume } }: Store): Map<string, string[]> {
  const files = new Map<string, string[]>()
  for (const { source, sessions } of cache.values<Receipt>(OWNER))
    if (volume.disk.stat(source.path)) for (const { id } of sessions) addTo(files, id, resolve(source.path))
  return files
}

/** Those of one store, for imports under one wanted id. */
export class Receipts {
  readonly #store: Store
  readonly #id: string | undefined

  constructor(store: Store, id: string | undefined) {
    this.#store = store
    this.#id = id
  }

  /** Changes whenever an import of the log may give something else. Undefined if there is no telling. */
  stampOf(source: Found): string | undefined {
    const { path, oneOfMany } = source
    if (oneOfMany) return oneOfMany.stamp
    const { disk } = this.#store.context.volume
    const stamp = fileStamp(disk, path)
    const more = importerOf(source)?.fromCompanions?.(disk, path, source)
    return stamp && (more === undefined ? stamp : `${stamp} ${xxh64(JSON.stringify(more))}`)
  }

  /** Undefined too if one of its sessions has been touched since. */
  get(log: Place): Receipt | undefined {
    const receipt = this.#store.context.cache.get<Receipt>(OWNER, this.#keyOf(log))
    return receipt?.sessions.every(({ id, stamp }) => stamp === this.#store.stampOf(id)) ? receipt : undefined
  }

  /** What importing a file that is one log would give again, if neither it nor its sessions have changed. The file is not opened. */
  unchangedFile(path: string): { source: Found; results: Imported[] } | undefined {
    const receipt = this.get({ path })
    const source = receipt && { ...receipt.source, path }
    const results = source && this.#unchanged(source, receipt)
    return results && { source, results }
  }

  /** The same for one of the many logs in a file. */
  unchangedLog(source: Found): Imported[] | undefined {
    return source.oneOfMany && this.#unchanged(source, this.get(source))
  }

  set(results: Imported[], { stamp, source, ...rest }: Omit<Receipt, 'sessions'>): void {
    const sessions = results.map(({ id, format, events, notes }) => ({
      id,
      format,
      events,
      notes: notes.filter((note) => note !== STORED_WHOLE),
      stamp: this.#store.stampOf(id),
    }))
    const isDeferred = results.some(({ notes }) => notes.includes(DEFERRED))
    this.#store.context.cache.set(OWNER, this.#keyOf(source), {
      ...rest,
      source: { ...source, path: resolve(source.path) },
      sessions,
      stamp: isDeferred ? undefined : stamp,
    })
  }

  #unchanged(source: Found, receipt: Receipt | undefined): Imported[] | undefined {
    if (!receipt?.stamp || receipt.stamp !== this.stampOf(source)) return undefined
    return receipt.sessions.map(({ id, format, events, notes }) => ({
      file: source.path,
      format,
      id,
      status: 'unchanged',
      events,
      added: 0,
      notes,
    }))
  }

  #keyOf({ path, oneOfMany, id }: Place): string {
    return xxh64(JSON.stringify([resolve(path), this.#id, ...(oneOfMany ? [id] : [])]))
  }
}
