// Packs the deltas of a stream into few rows.
import type { SessionEvent } from '../model/events.ts'
import { type Delta, deltaText, RUN_TYPES } from '../model/stream.ts'
import { lineBytes } from './lines.ts'
import { encodeRow } from './rows.ts'

export type DeltaEvent = SessionEvent<'assistant/chunk'> & { data: { chunk: Delta } }

/** Keeps a packed row small beside a segment. */
const MAX_RUN_CHARS = 32 * 1024

function keyCount(value: object): number {
  return Object.keys(value).length
}

/** Only a delta of an exactly known shape can be rebuilt from a packed row. */
export function isPackable(event: SessionEvent): event is DeltaEvent {
  if (event.type !== 'assistant/chunk' || event.ignorable || event.secrets || keyCount(event.data) !== 3) return false
  const { chunk } = event.data
  const short = (text: unknown): boolean => typeof text === 'string' && text.length <= MAX_RUN_CHARS
  if (chunk.type === 'text-delta' || chunk.type === 'reasoning-delta') {
    return typeof chunk.index === 'number' && short(chunk.text) && keyCount(chunk) === 3
  }
  if (chunk.type !== 'tool-call-delta' || typeof chunk.index !== 'number') return false
  return short(chunk.id) && short(chunk.argumentsDelta) && keyCount(chunk) === (short(chunk.name) ? 5 : 4)
}

/** Gathers consecutive deltas of one block into one row. */
export class DeltaRun {
  readonly #first: DeltaEvent
  readonly #texts: string[]
  readonly #dt: number[] = []
  #lastTime: number
  #chars = 0

  constructor(first: DeltaEvent) {
    this.#first = first
    this.#texts = [deltaText(first.data.chunk)!]
    this.#lastTime = first.time
  }

  get lastSeq(): number {
    return this.#first.seq + this.#dt.length
  }

  get block(): number {
    return this.#first.data.chunk.index
  }

  get text(): string {
    return this.#texts.join('')
  }

  /** False if the delta must start a run of its own. */
  add({ time, data }: DeltaEvent): boolean {
    const { turn, step, chunk: first } = this.#first.data
    const { chunk } = data
    const dt = time - this.#lastTime
    if (chunk.type !== first.type || chunk.index !== first.index || data.turn !== turn || data.step !== step)
      return false
    if ('id' in chunk && 'id' in first && (chunk.id !== first.id || chunk.name !== first.name)) return false
    if (this.#chars > MAX_RUN_CHARS || !Number.isSafeInteger(dt)) return false
    const text = deltaText(chunk)!
    this.#texts.push(text)
    this.#dt.push(dt)
    this.#lastTime = time
    this.#chars += text.length + 4
    return true
  }

  encode(): Buffer {
    if (this.#dt.length === 0) return encodeRow(this.#first)
    const { seq, time } = this.#first
    const { turn, step, chunk } = this.#first.data
    const members = 'id' in chunk ? { id: chunk.id, name: chunk.name, args: this.#texts } : { texts: this.#texts }
    const data = { turn, step, index: chunk.index, dt: this.#dt, ...members }
    return lineBytes({ seq, type: RUN_TYPES[chunk.type], time, data })
  }
}
