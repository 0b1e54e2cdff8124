// A playback of a log, by the clock.
import { pauseMs } from '../../model/stream.ts'
import { afterBeat, type Beat, NOTHING_STREAMED } from '../beats.ts'
import { api } from './api.ts'
import { isOnPath, type Log } from './logs.ts'

/** With fewer beats than this left, more are fetched. */
const LOW_BEATS = 2

export class Tape {
  cursor: number
  streamed = NOTHING_STREAMED
  readonly #log: Log
  readonly #start: number
  #beats: Beat[] = []
  #next: number | undefined
  /** When the first beat is due. It is counted from the one before, so time spent on drawing or loading is made up. */
  #due: number | undefined

  constructor(log: Log, cursor: number) {
    this.#log = log
    this.cursor = this.#start = cursor
    this.#next = cursor + 1
  }

  get isOver(): boolean {
    return this.#next === undefined && this.#beats.length === 0
  }

  /** Fetches what is missing: at first also the text that had streamed by the start. */
  async load(): Promise<void> {
    const from = this.#next
    if (from === undefined || this.#beats.length >= LOW_BEATS) return
    const log = this.#log
    const { beats, next } = await api.beats(log.id, from)
    const streamed = from === this.#start + 1 ? await api.streamed(log.id, this.#start) : undefined
    if (from !== this.#next) return
    this.streamed = streamed ?? this.streamed
    // Started on the active path, it passes over what rewinds left behind.
    this.#beats.push(...beats.filter(({ seq }) => isOnPath(log, seq) || !isOnPath(log, this.#start + 1)))
    this.#next = next
  }

  pause(): void {
    this.#due = undefined
  }

  /** Plays all that is due. Returns how long to wait for more. */
  play(now: number, speed: number): number {
    this.#due ??= now
    while (this.#due <= now && this.#beats.length >= (this.#next === undefined ? 1 : LOW_BEATS)) {
      const beat = this.#beats.shift()!
      this.cursor = beat.seq
      this.streamed = afterBeat(this.streamed, beat)
      this.#due += pauseMs(beat.time, this.#beats[0]?.time ?? beat.time, speed)
    }
    return Math.max(this.#due - now, 0)
  }
}
