// Makes the marks of new segments from their events as they are written, so that no reader has to parse them for that.
import type { SessionEvent } from '../model/events.ts'
import type { Mark } from '../trajectory/marks.ts'
import type { ReadEvents } from '../trajectory/step-calls.ts'
import { storedMarksOf } from './stored-snapshot.ts'
import type { Writer } from './writer.ts'

/** The marks of some segments, each under its first seq. */
export type MarksBySegment = Map<number, Mark[]>

/** The start of a step is looked for in the segment before, and where that has few events, in this many. */
const LOOK_BACK_EVENTS = 128

/** A log of some 300 MB has this many. The rest of a longer one is left to its first reader, so that memory stays bounded. */
const MOST_MARKS = 250_000

/** It holds the events of about two segments at a time, however long the log is. */
export class WrittenMarks {
  readonly #writer: Writer
  readonly #marks: MarksBySegment = new Map()
  /** Consecutive events: those that have no marks yet, and some before them. */
  #events: SessionEvent[] = []
  /** How many of the writer's segments have been dealt with. */
  #done: number
  #count = 0

  /** Only the segments that the writer starts from now on get marks. */
  constructor(writer: Writer) {
    this.#writer = writer
    this.#done = writer.segmentStarts.length
  }

  /** Call with each event that the writer has stored. */
  take(event: SessionEvent): void {
    if (this.#count >= MOST_MARKS) return
    this.#events.push(event)
    const starts = this.#writer.segmentStarts
    while (this.#done < starts.length - 1) this.#markNext(starts[this.#done + 1]! - 1)
  }

  /** Call once the writer has sealed its last segment. */
  finish(): MarksBySegment {
    const starts = this.#writer.segmentStarts
    while (this.#done < starts.length && this.#count < MOST_MARKS)
      this.#markNext((starts[this.#done + 1] ?? this.#writer.nextSeq) - 1)
    return this.#marks
  }

  /** A result's mark depends on its call. If that lies before the events at hand, the segment is left to its first reader. */
  #markNext(lastSeq: number): void {
    const firstSeq = this.#writer.segmentStarts[this.#done++]!
    const events = this.#events
    const firstHeld = events[0]?.seq ?? Infinity
    let isComplete = true
    const read: ReadEvents = function* (from, to, wanted) {
      isComplete &&= from >= firstHeld
      for (let seq = Math.max(from, firstHeld); seq <= to; seq++)
        if (wanted(events[seq - firstHeld]!)) yield events[seq - firstHeld]!
    }
    const marks = storedMarksOf(read, { firstSeq, lastSeq }, this.#writer.manifest)
    this.#count += marks.length
    if (isComplete) this.#marks.set(firstSeq, marks)
    this.#events = events.slice(Math.max(Math.min(firstSeq, lastSeq - LOOK_BACK_EVENTS) - firstHeld, 0))
  }
}
