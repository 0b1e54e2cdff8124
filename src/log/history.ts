// A session's events as pieces of segments, its own and its ancestors'.
import { join } from 'node:path'
import { xxh64 } from '../io/hash.ts'
import type { SessionEvent } from '../model/events.ts'
import { lastAtOrBefore } from '../model/seq-runs.ts'
import type { EventFilter } from '../model/stream.ts'
import { MANIFEST } from '../storage/layout.ts'
import { firstOpenSeq, firstOwnSeq, type ForkEntry, headOf, manifestThrough } from '../storage/manifest.ts'
import type { Segment } from '../storage/segment.ts'
import { damage, readSealedSegment, type SessionFiles } from '../storage/session-files.ts'
import { type Ancestor, lineageOf, readPinned, segmentsBefore } from './lineage.ts'

/** One segment's share of a history. */
export interface Piece {
  owner: Ancestor
  firstSeq: number
  lastSeq: number
  bytes: number
  /** The owner's head before this segment. */
  previousHead: string
  /** Names the piece's content and all before it. Absent for the open segment, which is never cached. */
  key?: string
  /** With `into`, the segment's bytes may lie in that. */
  load(into?: Buffer): Segment
}

/** A segment that a history keeps for a while. */
interface Loaded {
  segment: Segment
  /** What it was read into. That is used again once the segment is dropped, unless anyone may still be reading it. */
  buffer?: Buffer
  readers: number
}

/** A smaller segment is not worth a buffer that is used again. */
const LEAST_REUSED_BYTES = 256 * 1024

/** An owner's sealed segments: all of them, or as much as a fork pins. */
function closedPieces(owner: Ancestor, pin?: ForkEntry): Piece[] {
  const { manifest } = owner
  const count = pin ? segmentsBefore(owner, pin) : manifest.sealed.length
  // The base head covers the fork entry, and through its pin all that is inherited.
  let key = manifest.baseHead
  const pieces = manifest.sealed.slice(0, count).map((sealed, index): Piece => {
    key = xxh64(`${key} ${sealed.file} ${sealed.head} ${sealed.lastSeq}`)
    const { firstSeq, lastSeq, bytes } = sealed
    const load = (into?: Buffer): Segment => readSealedSegment(owner, sealed, into)
    return { owner, firstSeq, lastSeq, bytes, previousHead: headOf(manifest, index), key, load }
  })
  if (!pin || pin.boundary < 0) return pieces
  key = xxh64(`${key} ${pin.head} ${pin.boundary}`)
  const load = (): Segment => readPinned(owner, pin)
  return [...pieces, { owner, ...pin.segment, lastSeq: pin.boundary, previousHead: headOf(manifest, count), key, load }]
}

export function ownPieces(owner: SessionFiles): Piece[] {
  const { open, manifest, lastSeq } = owner
  if (!open?.intact.length) return closedPieces(owner)
  const { firstSeq, bytes } = open.segment
  const load = (): Segment => open.segment
  return [
    ...closedPieces(owner),
    { owner, firstSeq, lastSeq, bytes: bytes.length, previousHead: headOf(manifest), load },
  ]
}

/** All of a session's events, inherited ones too, as of one moment. Segments are read when they are needed. */
export class History {
  readonly files: SessionFiles
  readonly #own: Piece[]
  #lineage: Ancestor[] | undefined
  #pieces: Piece[] | undefined
  /** The few pieces read last. A derivation visits one piece several times in a row. */
  readonly #recent = new Map<Piece, Loaded>()
  /** Fresh memory for each segment takes longer to get than the read, and piles up until the collector runs. */
  #spare: Buffer | undefined

  constructor(files: SessionFiles) {
    this.files = files
    this.#own = ownPieces(files)
  }

  /** Ancestors are looked for only when they are needed, so work on a fork's own events does not grow with its depth. */
  get lineage(): Ancestor[] {
    return (this.#lineage ??= lineageOf(this.files))
  }

  get pieces(): Piece[] {
    const inherited = (): Piece[][] =>
      this.lineage.slice(1).map((owner, depth) => closedPieces(owner, this.lineage[depth]!.manifest.fork))
    return (this.#pieces ??= [this.#own, ...inherited()].toReversed().flat())
  }

  get lastSeq(): number {
    return this.files.lastSeq
  }

  get firstOwnSeq(): number {
    return firstOwnSeq(this.files.manifest)
  }

  pieceOf(seq: number): Piece {
    const pieces = seq >= this.firstOwnSeq ? this.#own : this.pieces
    return pieces[lastAtOrBefore(pieces, seq, (piece) => piece.firstSeq)]!
  }

  /** False only if the piece lacks this text. It is not scanned into rows for that. */
  mayHold(piece: Piece, text: string): boolean {
    return (this.#recent.get(piece)?.segment ?? piece.load(this.#spareFor(piece))).bytes.includes(text)
  }

  /** Lends a piece's segment, which `use` must not keep. */
  withSegment<T>(piece: Piece, use: (segment: Segment) => T): T {
    const loaded = this.#loaded(piece)
    loaded.readers++
    try {
      return use(loaded.segment)
    } finally {
      loaded.readers--
    }
  }

  segment(piece: Piece): Segment {
    const loaded = this.#loaded(piece)
    // The caller may keep it for any time.
    loaded.buffer = undefined
    return loaded.segment
  }

  *events(from = 0, to = this.lastSeq, wanted?: EventFilter): Generator<SessionEvent> {
    for (let seq = Math.max(from, 0); seq <= Math.min(to, this.lastSeq);) {
      const piece = this.pieceOf(seq)
      const loaded = this.#loaded(piece)
      loaded.readers++
      try {
        yield* loaded.segment.events(seq, Math.min(to, piece.lastSeq), wanted)
      } finally {
        loaded.readers--
      }
      seq = piece.lastSeq + 1
    }
  }

  event(seq: number): SessionEvent {
    const [event] = this.events(seq, seq)
    return event!
  }

  /** Reads in log order, so that each segment is read once. */
  pick(seqs: number[]): Map<number, SessionEvent> {
    return new Map(seqs.toSorted((a, b) => a - b).map((seq) => [seq, this.event(seq)]))
  }

  #spareFor({ key, bytes }: Piece): Buffer | undefined {
    if (!key || bytes < LEAST_REUSED_BYTES) return undefined
    // The next segments will differ a little in size.
    if (!this.#spare || this.#spare.length <= bytes) this.#spare = Buffer.allocUnsafe(bytes + LEAST_REUSED_BYTES)
    return this.#spare
  }

  #loaded(piece: Piece): Loaded {
    const loaded = this.#recent.get(piece) ?? this.#load(piece)
    this.#recent.delete(piece)
    this.#recent.set(piece, loaded)
    if (this.#recent.size <= 3) return loaded
    const [oldest, { buffer, readers }] = this.#recent.entries().next().value!
    this.#recent.delete(oldest)
    if (buffer && readers === 0) this.#spare = buffer
    return loaded
  }

  #load(piece: Piece): Loaded {
    const buffer = this.#spareFor(piece)
    if (buffer) this.#spare = undefined
    const segment = piece.load(buffer)
    // The hashes vouch for the bytes, but not that the manifest tells the truth about their seqs.
    if (segment.endsWith(piece.lastSeq)) return { segment, buffer, readers: 0 }
    throw damage(
      piece.owner,
      `the segment does not end at seq ${piece.lastSeq}, as a manifest says`,
      join(piece.owner.dir, MANIFEST),
    )
  }
}

/** What a session inherits and has in its first `count` sealed segments, whatever state the rest is in. */
export function historyThrough(session: Ancestor, count: number): History {
  const manifest = manifestThrough(session.manifest, count)
  const manifestFile = { intact: Buffer.alloc(0), torn: Buffer.alloc(0) }
  return new History({ ...session, manifest, manifestFile, lastSeq: firstOpenSeq(manifest) - 1 })
}

export function inheritedHistory(session: Ancestor): History {
  return historyThrough(session, 0)
}
