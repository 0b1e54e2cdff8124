// Searches the text of many sessions in short slices, so that the server stays free for other requests.
import { failureOf } from '../fold/failure.ts'
import { ownPieces, type Piece } from '../log/history.ts'
import { DslError, expected, orElse } from '../model/errors.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { literal } from '../model/inert.ts'
import { isCoreType } from '../model/shapes.ts'
import { notStream } from '../model/stream.ts'
import { searchableTexts } from '../query/search.ts'
import { sieveFor } from '../query/sieve.ts'
import type { Store } from '../store/store.ts'
import { anyOf } from './hits.ts'
import { previewOf } from './nodes.ts'
import { bestHits, isEnough, type RangeHits, type SeqRange, SHOWN_HITS, type TextHit } from './text-hits.ts'
import { kindOf } from './tree.ts'

/** A request ends with the first segment that takes it past this time. */
const SLICE_MS = 30
const LEAD_CHARS = 40

/** These only give the tree its shape, so the search within a session finds no row for them. */
const HAS_NO_ROW = new Set(['turn/start', 'step/start', 'step/end', 'agent/subagent-joined'])

const isAsideType = (type: string): boolean => !isCoreType(type) || type === 'request/header' || type === 'surface/set'

function hasRow(event: SessionEvent): boolean {
  return event.type === 'turn/end' ? event.data.reason.kind !== 'completed' : !HAS_NO_ROW.has(event.type)
}

function kindOfPart(event: SessionEvent, part: number): TextHit['kind'] {
  if (event.type === 'request/header') return 'system'
  if (!isMessageEvent(event)) return failureOf(event) === undefined ? 'event' : 'error'
  if (event.type === 'tool/result') return 'result'
  const message = messageOf(event)
  if (message.role !== 'assistant') return kindOf(message)
  const block = message.content[part]
  if (!block) return 'error'
  return block.type === 'tool-call' ? 'tool' : block.type === 'reasoning' ? 'reasoning' : 'assistant'
}

/** Finds the events that hold every word, as the search within a session does. */
class Matcher {
  readonly #patterns: RegExp[]
  readonly #sieves: ((bytes: Buffer) => boolean)[]

  constructor(words: string[]) {
    // The longest word is likely the rarest, so it rules out the most and says the most in a snippet.
    const longestFirst = words.toSorted((a, b) => b.length - a.length)
    this.#patterns = longestFirst.map((word) => anyOf([word]))
    this.#sieves = longestFirst
      .flatMap((word) => word.split(' '))
      .map((part) => sieveFor(new RegExp(literal(part), 'i')))
  }

  /** Returns the best of the hits so far and of those in a piece's share of the range. */
  withHitsIn(piece: Piece, { from, to }: SeqRange, known: TextHit[]): TextHit[] {
    const segment = piece.load()
    if (!this.#mayMatch(segment.bytes)) return known
    let best = known
    for (const row of segment.rows.toReversed()) {
      const isWanted = notStream(row) && !(best.length > SHOWN_HITS && isAsideType(row.type))
      if (row.seq < from || row.seq > to || !isWanted) continue
      if (!this.#mayMatch(segment.bytes.subarray(row.start, row.end))) continue
      const [event] = segment.events(row.seq, row.seq)
      const hit = this.#hitIn(event!)
      if (hit) best = bestHits([...best, hit])
      if (isEnough(best)) break
    }
    return best
  }

  /** The same for events that no sound segment holds. */
  withHitsAmong(events: Iterable<SessionEvent>, known: TextHit[]): TextHit[] {
    let best = known
    for (const event of events) {
      const hit = this.#hitIn(event)
      if (hit) best = bestHits([...best, hit])
    }
    return best
  }

  #mayMatch(bytes: Buffer): boolean {
    return this.#sieves.every((mayMatch) => mayMatch(bytes))
  }

  #hitIn(event: SessionEvent): TextHit | undefined {
    const { seq, type } = event
    const texts = searchableTexts(event)
    if (!hasRow(event) || !this.#patterns.every((pattern) => texts.some((text) => pattern.test(text)))) return undefined
    const longest = this.#patterns[0]!
    const part = texts.findIndex((text) => longest.test(text))
    const start = Math.max(texts[part]!.search(longest) - LEAD_CHARS, 0)
    const isAside = isAsideType(type)
    const isHeld = isMessageEvent(event) && event.surfaceOp === 'hold'
    return {
      seq,
      node: type === 'assistant/message' && part > 0 ? `${seq}.${part}` : String(seq),
      kind: kindOfPart(event, part),
      snippet: `${start > 0 ? '…' : ''}${previewOf(texts[part]!.slice(start))}`,
      isAside,
      needsBookkeeping: isHeld || (isAside && type !== 'request/header'),
    }
  }
}

/** What a fork inherits is its parent's, and is found there. */
function searchRange(store: Store, range: SeqRange, matcher: Matcher, deadline: number): RangeHits {
  const found: RangeHits = { hits: [] }
  /** Notes why some seqs cannot be read, and searches those of them that lie before the damage. */
  const salvage = (error: unknown, firstSeq: number, lastSeq: number): void => {
    found.error = expected(error).message
    if (!(error instanceof DslError)) return
    found.hits = orElse(() => {
      const log = store.beforeDamage(range.id, error)
      const from = Math.max(firstSeq, range.from, log.firstOwnSeq)
      return matcher.withHitsAmong(log.read(from, Math.min(lastSeq, range.to), notStream), found.hits)
    }, found.hits)
  }
  let pieces: Piece[] = []
  try {
    pieces = ownPieces(store.snapshot(range.id).history.files)
  } catch (error) {
    salvage(error, range.from, range.to)
  }
  const newestFirst = pieces
    .filter(({ firstSeq, lastSeq }) => firstSeq <= range.to && lastSeq >= range.from)
    .toReversed()
  for (const [index, piece] of newestFirst.entries()) {
    if (index > 0 && performance.now() > deadline) return { ...found, rest: { ...range, to: piece.lastSeq } }
    try {
      found.hits = matcher.withHitsIn(piece, range, found.hits)
    } catch (error) {
      salvage(error, piece.firstSeq, piece.lastSeq)
    }
    if (isEnough(found.hits)) break
  }
  return found
}

/**
 * Searches the first of these ranges, each from its end, for as long as a slice lasts. The server keeps nothing: the page
 * asks for the rest next, and cancels a search by not asking.
 */
export function searchSlice(store: Store, ranges: SeqRange[], words: string[]): RangeHits[] {
  const deadline = performance.now() + SLICE_MS
  const matcher = new Matcher(words)
  const found: RangeHits[] = []
  for (const range of ranges) {
    found.push(searchRange(store, range, matcher, deadline))
    if (performance.now() > deadline) break
  }
  return found
}
