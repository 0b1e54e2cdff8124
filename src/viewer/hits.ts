// The viewer's search.
import type { Snapshot } from '../log/snapshot.ts'
import { literal } from '../model/inert.ts'
import { notStream } from '../model/stream.ts'
import { searchableTexts } from '../query/search.ts'
import { previewOf } from './nodes.ts'

/** A text with a word in it, in an event that holds every word. */
export type Hit = [seq: number, part: number, snippet: string]

const LEAD_CHARS = 12

/**
 * A phrase in quotes, whose closing quote may not be typed yet, or else a word. A phrase may hold pairs of quotes, as in
 * `"if name == "" {"`. In `"id":1` the quotes are part of a word.
 */
const TERM = /"((?:[^"]|(?<!\w)"[^"]*")*?)(?:"(?!\S)|$)|\S+/g

/** The words of a search. A phrase in quotes counts as one word, with single spaces in it. */
export function wordsOf(query = ''): string[] {
  const terms = [...query.toLowerCase().matchAll(TERM)].map(([word, phrase]) => phrase ?? word)
  return terms.map((term) => term.trim().replace(/\s+/g, ' ')).filter(Boolean)
}

/** Matches any of the words, in any case. A space in a phrase matches any white space, so a line may break there. */
export function anyOf(words: string[], flags = 'i'): RegExp {
  const longestFirst = words.toSorted((a, b) => b.length - a.length)
  const patterns = longestFirst.map((word) => word.split(' ').map(literal).join('\\s+'))
  return new RegExp(`(${patterns.join('|')})`, flags)
}

export function* hitsIn(log: Snapshot, words: string[]): Generator<Hit> {
  const each = words.map((word) => anyOf([word]))
  const any = anyOf(words)
  for (const event of log.read(0, log.lastSeq, notStream)) {
    const texts = searchableTexts(event)
    if (!each.every((word) => texts.some((text) => word.test(text)))) continue
    for (const [part, text] of texts.entries()) {
      const index = text.search(any)
      const from = Math.max(index - LEAD_CHARS, 0)
      if (index >= 0) yield [event.seq, part, `${from > 0 ? '…' : ''}${previewOf(text.slice(from))}`]
    }
  }
}
