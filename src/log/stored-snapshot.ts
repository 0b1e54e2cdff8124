// The snapshot of a session's files. It reads only the segments that an answer needs, and uses the cache.
import { relative } from 'node:path'
import type { Fold } from '../fold/fold.ts'
import { ActivePath, type Rewind } from '../fold/path.ts'
import { restoreFold, type SavedFold, saveFold } from '../fold/saved-fold.ts'
import { rethrowIfBug } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import type { SessionHeader, SessionMeta } from '../model/header.ts'
import { defined } from '../model/json.ts'
import type { BlobRef } from '../model/messages.ts'
import type { EventFilter } from '../model/stream.ts'
import { readBlob } from '../storage/blobs.ts'
import type { Cache } from '../storage/cache.ts'
import type { SessionDir } from '../storage/layout.ts'
import { firstOwnSeq, type Manifest } from '../storage/manifest.ts'
import { loadSessionFiles } from '../storage/session-files.ts'
import { type Mark, marksOf, rewindsOf, type Spawn, spawnsOf } from '../trajectory/marks.ts'
import type { ReadEvents } from '../trajectory/step-calls.ts'
import { maskedTitle } from '../trajectory/titles.ts'
import { catchUp, type StoreContext } from './context.ts'
import { cacheFold, foldAt } from './fold-at.ts'
import { History, type Piece } from './history.ts'
import { type SessionEvents, Snapshot, type StoredRow } from './snapshot.ts'
import { absentPart, refusalToAppend } from './withheld.ts'

/** A log of under 8 KiB is as quick to read as its cache entries. */
export function isWorthCaching(pieces: Piece[]): boolean {
  const bytes = pieces.reduce((sum, piece) => sum + piece.bytes, 0)
  return pieces.length > 0 && bytes >= pieces[0]!.owner.volume.segmentBytes / 128
}

/** What follows from these pieces, by way of the cache. The last one's key covers all before it. */
export function cachedFor<T>(pieces: Piece[], cache: Cache, name: string, workOut: () => T): T {
  const last = pieces.at(-1)
  if (!last?.key || !isWorthCaching(pieces)) return workOut()
  const key = `${name}-${last.key}`
  const cached = cache.get<T>(last.owner.id, key)
  if (cached) return cached
  const value = workOut()
  cache.set(last.owner.id, key, value)
  return value
}

/** The marks of some events of the session that has this manifest, with credentials masked as the cache needs them. */
export function storedMarksOf(
  read: ReadEvents,
  range: Pick<Piece, 'firstSeq' | 'lastSeq'>,
  manifest: Manifest,
): Mark[] {
  const session = { header: manifest.header, firstOwnSeq: firstOwnSeq(manifest) }
  return marksOf(read, range, { mask: maskedTitle, session })
}

/** Marks are cached from 64 KiB on. Unlike a summary, they are not read for each session of a store in turn. */
export function cachedMarks(piece: Piece, cache: Cache, workOut: () => Mark[]): Mark[] {
  return piece.bytes < piece.owner.volume.segmentBytes / 16 ? workOut() : cachedFor([piece], cache, 'marks', workOut)
}

/** A result's call may lie before the piece. The piece's key covers that part of the history too. */
export function pieceMarks(history: History, piece: Piece, cache: Cache): Mark[] {
  return cachedMarks(piece, cache, () => storedMarksOf(history.events.bind(history), piece, piece.owner.manifest))
}

export class StoredSnapshot extends Snapshot {
  readonly id: string
  readonly header: SessionHeader
  readonly lastSeq: number
  readonly firstOwnSeq: number
  readonly history: History
  readonly context: StoreContext
  #spawns: Spawn[] | undefined

  constructor(context: StoreContext, session: SessionDir) {
    super(context)
    catchUp(context, session.id)
    const files = loadSessionFiles(session)
    const { header, absentFrom } = files.manifest
    this.context = context
    this.history = new History(files)
    this.id = files.id
    this.header = header
    this.lastSeq = files.lastSeq
    this.firstOwnSeq = this.history.firstOwnSeq
    if (absentFrom !== undefined) context.warn(absentPart(session, absentFrom).message)
  }

  get isSealed(): boolean {
    return !this.history.files.manifest.hasOpen
  }

  /** Not where a withheld part is absent. */
  get isWhole(): boolean {
    return this.history.files.manifest.absentFrom === undefined
  }

  /** Not where a withheld part is absent, or is another git branch's. */
  get isAppendable(): boolean {
    return refusalToAppend(this.history.files) === undefined
  }

  /** The subagents that were started on any branch. Every writer asks, so the other marks are not kept. */
  get spawns(): Spawn[] {
    const { cache } = this.context
    const { pieces } = this.history
    const last = pieces.at(-1)
    this.#spawns ??= last?.key ? cache.get(last.owner.id, `spawns-${last.key}`) : undefined
    return (this.#spawns ??= pieces.flatMap((piece) => spawnsOf(pieceMarks(this.history, piece, cache))))
  }

  /** Caches what the writer that has just sealed this log knows of it, so that the next one need not read it. */
  remember(fold: Fold, spawns: Spawn[]): void {
    const last = this.history.pieces.at(-1)
    if (!last?.key) return
    cacheFold(this.context.cache, last, saveFold(fold))
    this.context.cache.set(last.owner.id, `spawns-${last.key}`, spawns)
  }

  restore(saved: SavedFold): Fold {
    return restoreFold(saved, (seqs) => this.history.pick(seqs))
  }

  read(from?: number, to?: number, wanted?: EventFilter): Iterable<SessionEvent> {
    return this.history.events(from, to, wanted)
  }

  fold(seq: number): Promise<Fold> {
    return foldAt(this.history, seq, this.context.cache)
  }

  blob(ref: BlobRef): Buffer {
    return readBlob(this.history.lineage, ref)
  }

  row(seq: number): StoredRow {
    const segment = this.history.segment(this.history.pieceOf(seq))
    const { start, end, line } = segment.rowOf(seq)!
    const file = relative(this.context.volume.root, segment.file)
    return { text: segment.bytes.toString('utf8', start, end), file, line }
  }

  metas(seq: number): SessionMeta[] {
    return this.history.lineage.flatMap(({ manifest }) =>
      firstOwnSeq(manifest) <= Math.max(seq, 0) ? [manifest.header.meta] : [],
    )
  }

  /** Events in log order, with those off the active path marked. */
  *events(from = 0, wanted?: EventFilter): Generator<SessionEvent> {
    const path = new ActivePath(this.#rewindsFrom(from), this.lastSeq)
    for (const event of this.read(from, this.lastSeq, wanted)) {
      yield path.has(event.seq) ? event : Object.freeze({ ...event, deprecated: true })
    }
  }

  /** The session as a copy or an export holds it, with no need of its ancestors. */
  standalone(): SessionEvents {
    const metas = this.history.lineage.map(({ manifest }) => manifest.header.meta)
    // Inherited history that was imported or redacted still is.
    const meta = defined({
      ...this.header.meta,
      import: metas.find((one) => one.import)?.import,
      redacted: metas.find((one) => one.redacted)?.redacted,
      dslFixture: metas.find((one) => one.dslFixture)?.dslFixture,
      unproven: metas.find((one) => one.unproven)?.unproven,
    })
    const { id, header, lastSeq, firstOwnSeq: ownFrom } = this
    return {
      id,
      header: { ...header, meta },
      lastSeq,
      firstOwnSeq: ownFrom,
      events: (from) => this.read(from),
      blob: (ref) => this.blob(ref),
    }
  }

  protected readMarks(): Mark[] {
    return this.history.pieces.flatMap((piece) => pieceMarks(this.history, piece, this.context.cache))
  }

  /** Only a later rewind can deprecate an event. Damage ends the search, so that the events before it can be shown. */
  #rewindsFrom(seq: number): Rewind[] {
    const rewinds: Rewind[][] = []
    try {
      for (const piece of this.history.pieces.filter(({ lastSeq }) => lastSeq >= seq)) {
        rewinds.push(rewindsOf(pieceMarks(this.history, piece, this.context.cache)))
      }
    } catch (error) {
      rethrowIfBug(error)
    }
    return rewinds.flat()
  }
}
