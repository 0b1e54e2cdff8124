// What the cache remembers of each imported file, so that one that has not changed is not read, and one that has grown
// only from its last chapters on.
import { resolve } from 'node:path'
import type { Bookmark } from '../agents/chapters.ts'
import { DEFERRED } from '../agents/pauses.ts'
import type { Disk } from '../io/disk.ts'
import { createXxh64, feed, hex, xxh64 } from '../io/hash.ts'
import { addTo } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import type { Found } from './families.ts'
import { STORED_WHOLE } from './placer.ts'
import type { ImportResult } from './result.ts'

export type Imported = Exclude<ImportResult, { status: 'failed' }>

/** The hash of a file's first bytes. */
export interface Prefix {
  size: number
  hash: string
}

export interface Receipt {
  /** Absent if a next import may find more, although the file looks the same. */
  fileStamp?: string
  source: Found
  sessions: (Pick<Imported, 'id' | 'format' | 'events' | 'notes'> & { stamp: string })[]
  /** Of a long file. */
  prefix?: Prefix
  bookmarks?: Bookmark[]
  forgotten?: string[]
}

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

  /** Undefined too if one of its sessions has been touched since. */
  get(path: string): Receipt | undefined {
    const receipt = this.#store.context.cache.get<Receipt>(OWNER, this.#keyOf(path))
    return receipt?.sessions.every(({ id, stamp }) => stamp === this.#store.stampOf(id)) ? receipt : undefined
  }

  /** What importing a file again would give, if neither it nor its sessions have changed. */
  unchanged(path: string): { source: Found; results: Imported[] } | undefined {
    const receipt = this.get(path)
    if (!receipt?.fileStamp || receipt.fileStamp !== fileStamp(this.#store.context.volume.disk, path)) return undefined
    const results = receipt.sessions.map(({ id, format, events, notes }): Imported => ({
      file: path,
      format,
      id,
      status: 'unchanged',
      events,
      added: 0,
      notes,
    }))
    return { source: { ...receipt.source, path }, results }
  }

  set(path: string, results: Imported[], { fileStamp: stamp, ...rest }: Omit<Receipt, 'sessions'>): void {
    const sessions = results.map(({ id, format, events, notes }) => ({
      id,
      format,
      events,
      notes: notes.filter((note) => note !== STORED_WHOLE),
      stamp: this.#store.stampOf(id),
    }))
    const isDeferred = results.some(({ notes }) => notes.includes(DEFERRED))
    this.#store.context.cache.set(OWNER, this.#keyOf(path), {
      ...rest,
      source: { ...rest.source, path: resolve(path) },
      sessions,
      fileStamp: isDeferred ? undefined : stamp,
    })
  }

  #keyOf(path: string): string {
    return xxh64(JSON.stringify([resolve(path), this.#id]))
  }
}
