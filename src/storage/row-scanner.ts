import type { SessionEvent } from '../model/events.ts'
import { findSecrets, type Secret, secretsIn, StreamScanner } from '../model/secrets.ts'
import { chunksOf, deltaText } from '../model/stream.ts'

export interface Scan {
  secrets: Secret[]
  /** The row ends in what may be the start of a secret. */
  unfinished: boolean
}

const CLEAN: Scan = { secrets: [], unfinished: false }

/** Looks for credentials in a session's rows, in order. Writers and `verify` share it. */
export class RowScanner {
  readonly #stream = new StreamScanner()

  /** For the joined text of a run of deltas. */
  deltas(block: unknown, text: string): Scan {
    return this.#stream.take(block, text)
  }

  /** `suspect` is whether `mayHoldSecret` says so of the event's row. */
  event(event: SessionEvent, suspect: boolean): Scan {
    const streamed = chunksOf(event).flatMap(({ chunk }) => {
      const text = deltaText(chunk)
      return text === undefined ? [] : [this.deltas('index' in chunk && chunk.index, text)]
    })
    if (event.type === 'assistant/message' || event.type === 'request/sent' || event.type === 'step/start')
      this.#stream.reset()
    if (!suspect && streamed.length === 0) return CLEAN
    const secrets = [...(suspect ? secretsIn(event.data) : []), ...streamed.flatMap((scan) => scan.secrets)]
    return { secrets, unfinished: event.type === 'assistant/chunk' && streamed.some((scan) => scan.unfinished) }
  }
}

/** In a blob, or in bytes that are set aside. */
export function secretsInBytes(bytes: Uint8Array): Secret[] {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  const window = 16 * 1024 * 1024
  const found: Secret[] = []
  // The windows overlap by more than the longest secret.
  for (let at = 0; at < buffer.length; at += window)
    found.push(...findSecrets(buffer.toString('latin1', at, at + window + 10_000)))
  return found
}
