// A log as the moments of a playback, and the text of an answer that is still coming.
import type { Snapshot } from '../log/snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { chunksOf, deltaText } from '../model/stream.ts'

export interface Beat {
  /** From here on the events through this seq show. */
  seq: number
  time: number
  /** It goes on this block of the answer that is coming. */
  text?: string
  block?: number
  /** No answer is coming any more. */
  ends?: true
}

/** The answer so far. */
export interface Streamed {
  text: string
  block?: number
}

export const NOTHING_STREAMED: Streamed = { text: '' }

const ENDS = /^(assistant\/(message|attempt)|request\/(sent|failed)|(step|turn)\/(start|end)|session\/rewind)$/

export function* beatsOf(events: Iterable<SessionEvent>): Generator<Beat> {
  for (const event of events) {
    const isChunk = event.type === 'assistant/chunk'
    for (const { time, chunk } of chunksOf(event)) {
      const text = deltaText(chunk)
      // An imported answer holds its own stream, which comes before it.
      if (text && 'index' in chunk) yield { seq: isChunk ? event.seq : event.seq - 1, time, text, block: chunk.index }
    }
    if (!isChunk && event.type !== 'response/wire')
      yield { seq: event.seq, time: event.time, ends: ENDS.test(event.type) || undefined }
  }
}

/** Each block is a paragraph. */
export function afterBeat(before: Streamed, { text, block, ends }: Beat): Streamed {
  if (text === undefined) return ends ? NOTHING_STREAMED : before
  return { text: before.text + (before.text && before.block !== block ? '\n\n' : '') + text, block }
}

export function streamedAt(log: Snapshot, seq: number): Streamed {
  const start = log.marks.findLast((mark) => mark.seq <= seq && /^(step|sent|answer|failure|turn)/.test(mark.kind))
  return [...beatsOf(log.read(start?.seq, seq))].reduce(afterBeat, NOTHING_STREAMED)
}
