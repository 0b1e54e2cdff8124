// Gives a source's events the seqs that they have in a session which holds other events between them.
import type { SourceEvent } from '../agents/source.ts'
import type { SessionEvent } from '../model/events.ts'
import { defined } from '../model/json.ts'

type SeqMap = (seq: number) => number

/** Only built-in events are known to name seqs. Any other keeps its data as the source has it. */
function renumberedData(event: SessionEvent, map: SeqMap): unknown {
  switch (event.type) {
    case 'session/rewind':
      return { ...event.data, to: map(event.data.to) }
    case 'surface/set':
      return { ...event.data, seqs: event.data.seqs.map(map) }
    case 'surface/edit':
      return { ...event.data, edits: event.data.edits.map((edit) => ({ ...edit, seq: map(edit.seq) })) }
    case 'tool/late-result':
      return { ...event.data, callSeq: map(event.data.callSeq) }
    case 'request/sent': {
      const { wire } = event.data
      const shapes = wire?.shapes?.map(([seq, shape]) => [map(seq), shape])
      return shapes ? { ...event.data, wire: { ...wire, shapes } } : event.data
    }
    case 'workspace/snapshot': {
      const step = event.data?.step
      return step && step.tie === undefined ? { ...event.data, step: { ...step, seq: map(step.seq) } } : event.data
    }
    default:
      return event.data
  }
}

export class Renumbering {
  /** Each source seq before which the session has other events, and how many those are. */
  readonly #insertions: [seq: number, count: number][] = []

  get isIdentity(): boolean {
    return this.#insertions.length === 0
  }

  insertBefore(seq: number, count: number): void {
    this.#insertions.push([seq, count])
  }

  apply(event: SourceEvent): SourceEvent {
    if (this.isIdentity) return event
    const map: SeqMap = (seq) => this.#insertions.reduce((sum, [at, count]) => (at <= seq ? sum + count : sum), seq)
    const { seq, surfaceOp: op, sourceEventSeqs } = event
    return defined({
      ...event,
      seq: map(seq),
      data: renumberedData(event as SessionEvent, map),
      surfaceOp: typeof op === 'object' ? { ...op, start: map(op.start), end: map(op.end) } : op,
      sourceEventSeqs: sourceEventSeqs?.map(map),
    })
  }
}
