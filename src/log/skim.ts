// Folds segments without parsing their messages, since most of those are hidden again before the end.
import type { Fold } from '../fold/fold.ts'
import { BLANKS, blankFold, type SavedFold, saveFold } from '../fold/saved-fold.ts'
import { nodeOf } from '../fold/surface.ts'
import { isMessageEvent, type LoggedMessage, type SessionEvent } from '../model/events.ts'
import { isCoreType } from '../model/shapes.ts'
import { notStream } from '../model/stream.ts'
import type { RowSpan, Segment } from '../storage/segment.ts'
import type { History } from './history.ts'

const BOUNDS = new Set(['turn/start', 'turn/end', 'step/start', 'step/end'])

const CALLS_AND_RESULTS = new Set(['assistant/message', 'tool/call', 'tool/result'])

/** The one fold, fed with blanks in the place of messages and headers. It yields their seqs, as the cache does. */
export class Skim {
  readonly #history: History
  readonly #fold: Fold
  #unsettled: number[]
  #activeSeq = -1

  constructor(history: History, saved: SavedFold) {
    this.#history = history
    this.#fold = blankFold(saved)
    this.#unsettled = [...(saved.unsettled ?? [])]
  }

  get size(): number {
    return this.#fold.surface.nodes.length
  }

  save(): SavedFold {
    const { facts, ...saved } = saveFold(this.#fold)
    const activeSeq = Math.max(facts.activeSeq, this.#activeSeq)
    return { ...saved, facts: { ...facts, activeSeq }, unsettled: [...this.#unsettled] }
  }

  /** Takes the rows from one seq through another. */
  take(segment: Segment, first: number, last: number): void {
    // A step's start outdates all earlier steps, and all but the last start and end of a turn.
    const lastStep = segment.lastOfType('step/start', last)?.seq ?? -1
    const turnRows = ['turn/start', 'turn/end'].map((type) => segment.lastOfType(type, lastStep))
    segment.visit(first, last, (row) => {
      if (!BOUNDS.has(row.type)) this.#takeRow(segment, row, row.seq > lastStep)
      else if (row.seq >= lastStep || turnRows.includes(row)) this.#takeBound(row)
    })
  }

  /** No call that came before it awaits a result any more. */
  #takeBound({ seq }: RowSpan): void {
    this.#unsettled = []
    this.#fold.apply(this.#history.event(seq))
  }

  #takeRow(segment: Segment, row: RowSpan, isInLastStep: boolean): void {
    const { seq, type } = row
    const blank = BLANKS.get(type)
    if (blank && isMessageEvent(blank)) {
      const event = segment.endingOf(row) === 'append' ? { ...blank, seq } : this.#placed(segment, row, blank)
      this.#fold.surface.add(event)
      this.#note(row, isInLastStep && event.surfaceOp === 'append')
    } else if (type === 'request/header') this.#fold.apply({ ...blank!, seq })
    else if (type === 'tool/call') this.#note(row, isInLastStep)
    else if (notStream(row) && (isCoreType(type) || segment.endingOf(row) !== 'ignorable'))
      this.#fold.apply(this.#history.event(seq))
  }

  #note({ seq, type }: RowSpan, mayAwait: boolean): void {
    this.#activeSeq = seq
    if (mayAwait && CALLS_AND_RESULTS.has(type)) this.#unsettled.push(seq)
  }

  /** A result may replace only one that it equals but for its content, so those two are parsed. */
  #placed(segment: Segment, row: RowSpan, blank: SessionEvent): LoggedMessage {
    const event = segment.withData(row, blank.data) as LoggedMessage
    if (event.type !== 'tool/result' || typeof event.surfaceOp !== 'object') return event
    const { surface } = this.#fold
    const { start } = event.surfaceOp
    if (surface.find(start)) surface.swap(nodeOf(this.#history.event(start) as LoggedMessage))
    return this.#history.event(row.seq) as LoggedMessage
  }
}
