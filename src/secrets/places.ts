// Where a secret stands, so that it can be known again without a second copy of it, or a hash.
import type { SessionEvent, TextPart } from '../model/events.ts'
import { addTo, asList, asObject, isObject } from '../model/json.ts'
import { type BlobRef, isBlobRef } from '../model/messages.ts'
import { lastAtOrBefore } from '../model/seq-runs.ts'
import { deltaText } from '../model/stream.ts'
import { asWritten, readingsOf, type Span } from './readings.ts'
import { byStream } from './streams.ts'
import { TextSet } from './text-set.ts'

export type BlobText = (ref: BlobRef) => string

/** The keys and strings of a value, in order. A blob counts as one text. */
export function textsOf(value: unknown, blobText: BlobText): string[] {
  if (typeof value === 'string') return [value]
  if (isBlobRef(value)) return [blobText(value)]
  const parts = isObject(value) ? Object.entries(value).flat() : asList(value)
  return parts.flatMap((part: unknown) => textsOf(part, blobText))
}

/** One text of an event: the event's seq, and the text's index among its texts. */
export interface Piece {
  seq: number
  index: number
  text: string
}

/** The parts of the pieces that a span of their joined text covers. `offsets` says where each piece starts in that text. */
function partsOf(span: Span, pieces: Piece[], offsets: number[]): TextPart[] {
  const parts: TextPart[] = []
  for (let at = lastAtOrBefore(offsets, span.start, (offset) => offset); offsets[at]! < span.end; at++) {
    const { seq, index, text } = pieces[at]!
    const start = Math.max(span.start - offsets[at]!, 0)
    const end = Math.min(span.end - offsets[at]!, text.length)
    if (start < end) parts.push([seq, index, start, end])
  }
  return parts
}

/** The first place of each value in these texts, each of which is given as its pieces. All are searched for in one pass. */
export function placesIn(values: readonly string[], texts: Iterable<Piece[]>): Map<string, TextPart[]> {
  const places = new Map<string, TextPart[]>()
  const count = new Set(values).size
  const wanted = new TextSet(values)
  for (const pieces of count > 0 ? texts : []) {
    const text = pieces.map((piece) => piece.text).join('')
    let length = 0
    const offsets = pieces.map((piece) => (length += piece.text.length) - piece.text.length)
    for (const reading of [asWritten(text), ...readingsOf(text).filter((one) => one.text !== text)]) {
      for (const [value, start] of wanted.findIn(reading.text)) {
        if (places.has(value)) continue
        places.set(value, partsOf(reading.spelt({ start, end: start + value.length }), pieces, offsets))
      }
    }
    if (places.size === count) break
  }
  return places
}

function* textsAmong(events: Iterable<SessionEvent>, blobText: BlobText): Generator<Piece[]> {
  for (const group of byStream(events)) {
    const blocks = new Map<unknown, Piece[]>()
    const whole: Piece[][] = []
    for (const event of group) {
      const pieces = textsOf(event.data, blobText).map((text, index) => ({ seq: event.seq, index, text }))
      const chunk = event.type === 'assistant/chunk' ? event.data.chunk : undefined
      const delta = chunk && pieces.findLast(({ text }) => text === deltaText(chunk))
      if (delta) addTo(blocks, asObject(chunk).index, delta)
      for (const piece of pieces) whole.push([piece])
    }
    yield* blocks.values()
    yield* whole
  }
}

/** The first place of each value in these events. A place has several parts if a stream has cut the value. */
export function placesOf(
  values: readonly string[],
  events: Iterable<SessionEvent>,
  blobText: BlobText,
): Map<string, TextPart[]> {
  return placesIn(values, textsAmong(events, blobText))
}

/** What stands at a place: as it is spelt there, and then as it reads. */
export function valuesAt(place: readonly TextPart[], texts: (seq: number) => string[]): string[] {
  const spelt = place.map(([seq, index, start, end]) => texts(seq)[index]?.slice(start, end) ?? '').join('')
  return [...new Set([spelt, ...readingsOf(spelt).map(({ text }) => text)])]
}
