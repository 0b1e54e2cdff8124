// The viewer's search.
import type { Snapshot } from '../log/snapshot.ts'
import { literal } from '../model/inert.ts'
import { notStream } from '../model/stream.ts'
import { searchableTexts } from '../query/search.ts'
import { previewOf } from './nodes.ts'

/** A text with a word in it, in an event that holds every word. */
export type Hit = [seq: number, part: number, snippet: string]

const LEAD_CHARS = 12

export function wordsOf(query = ''): string[] {
  return query.toLowerCase().split(/\s+/).filter(Boolean)
}

/** Matches any of the words, in any case. */
export function anyOf(words: string[], flags = 'i'): RegExp {
  const longestFirst = words.toSorted((a, b) => b.length - a.length)
  return new RegExp(`(${longestFirst.map(literal).join('|')})`, flags)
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
