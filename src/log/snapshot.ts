// The one reader: a session as it was at one moment. This file needs no file system, so an exported page runs it too.
import { type Fold, foldEvents } from '../fold/fold.ts'
import { ActivePath } from '../fold/path.ts'
import { type ModelRequest, requestOf } from '../fold/request.ts'
import { stepName } from '../fold/turns.ts'
import type { SessionEvent } from '../model/events.ts'
import { isDerived, type SessionHeader, type SessionMeta } from '../model/header.ts'
import type { BlobRef } from '../model/messages.ts'
import { type EventFilter, notStream } from '../model/stream.ts'
import { failedResultsOf, type Mark, marksOf, rewindsOf } from '../trajectory/marks.ts'
import type { StepPlace } from '../trajectory/parts.ts'
import { type Position, resolvePosition } from '../trajectory/position.ts'
import { stepsOf, type Trajectory, trajectoryOf } from '../trajectory/trajectory.ts'

interface ReadOptions {
  allowTypes: readonly string[]
  now: () => number
  priceFiles?: readonly string[]
}

/** An event as it is stored. */
export interface StoredRow {
  text: string
  file?: string
  line?: number
}

export abstract class Snapshot {
  abstract readonly id: string
  abstract readonly header: SessionHeader
  abstract readonly lastSeq: number
  /** What comes before this seq is inherited. */
  abstract readonly firstOwnSeq: number
  readonly options: ReadOptions
  #marks: Mark[] | undefined

  constructor(options: ReadOptions) {
    this.options = options
  }

  /** Events in log order, on all branches. */
  abstract read(from?: number, to?: number, wanted?: EventFilter): Iterable<SessionEvent>
  /** The state just after a seq. */
  abstract fold(seq: number): Promise<Fold>
  abstract blob(ref: BlobRef): Uint8Array
  abstract row(seq: number): StoredRow
  /** The meta of each session that has events up to this seq, the latest first. */
  abstract metas(seq: number): SessionMeta[]
  protected abstract readMarks(): Mark[]

  get marks(): readonly Mark[] {
    return (this.#marks ??= this.readMarks())
  }

  /** The seqs of the results of tool runs that failed, on any branch. */
  failedResults(): Set<number> {
    return failedResultsOf(this.marks)
  }

  /** Whether any event up to this seq came from another tool's log, or was redacted. */
  isDerived(seq: number): boolean {
    return this.metas(seq).some(isDerived)
  }

  event(seq: number): SessionEvent {
    const [event] = this.read(seq, seq)
    return event!
  }

  resolve(at: Position | undefined): number {
    return resolvePosition(at, this.lastSeq, () => this.marks)
  }

  /**
   * Like `resolve`, for a fork or a rewind. A step's snapshot of the files is logged between its request and its answer,
   * so the boundary of a step lies after that.
   */
  resolveBoundary(at: Position | undefined): number {
    let boundary = this.resolve(at)
    if (typeof at !== 'string' || !/^\d+\.\d+$/.test(at)) return boundary
    const requestSeq = boundary
    for (const event of this.read(requestSeq + 1)) {
      if (!/^(workspace|agent|http|recording)\//.test(event.type)) break
      const step = event.type === 'workspace/snapshot' ? event.data?.step : undefined
      if (step?.seq === requestSeq && step.tie === undefined) boundary = event.seq
    }
    return boundary
  }

  /** Like `resolve`, but a step means its start: for what goes on from there. */
  resolveStart(at: Position): number {
    const mayBeStep = typeof at === 'string' && at.includes('.')
    const step = mayBeStep ? this.steps().findLast((one) => stepName(one) === at) : undefined
    return step?.startSeq ?? this.resolve(at)
  }

  steps(seq = this.lastSeq): StepPlace[] {
    return stepsOf(this.marks, seq)
  }

  trajectory(seq = this.lastSeq): Trajectory {
    return trajectoryOf(this.marks, seq, this.options.now())
  }

  /** The request at a seq, and the state that it comes from. */
  async request(seq: number): Promise<{ request: ModelRequest; fold: Fold }> {
    const fold = (await this.fold(seq)).checkTypes(this.options.allowTypes)
    return { request: requestOf(fold, seq, this.isDerived(seq)), fold }
  }

  activePath(seq = this.lastSeq): ActivePath {
    return new ActivePath(rewindsOf(this.marks), seq)
  }

  /** The events that lead to a seq, without the stream unless another filter is given. */
  *path(seq = this.lastSeq, wanted: EventFilter = notStream): Generator<SessionEvent> {
    const path = this.activePath(seq)
    for (const event of this.read(0, seq, (row) => wanted(row) && path.has(row.seq))) {
      if (path.has(event.seq)) yield event
    }
  }
}

/** A whole session, with all that it inherits. */
export interface SessionEvents {
  id: string
  header: SessionHeader
  lastSeq: number
  firstOwnSeq: number
  /** Gives the same events each time, from this seq on or from an earlier one. It may leave out those that are not `wanted`. */
  events(from: number, wanted?: EventFilter): Iterable<SessionEvent>
  blob(ref: BlobRef): Uint8Array
}

/** A snapshot of events that come from memory, or are rewritten on their way from files. */
export class EventSnapshot extends Snapshot {
  readonly id: string
  readonly header: SessionHeader
  readonly lastSeq: number
  readonly firstOwnSeq: number
  readonly #session: SessionEvents

  constructor(session: SessionEvents, options: ReadOptions) {
    super(options)
    this.id = session.id
    this.header = session.header
    this.lastSeq = session.lastSeq
    this.firstOwnSeq = session.firstOwnSeq
    this.#session = session
  }

  *read(from = 0, to = this.lastSeq, wanted?: EventFilter): Generator<SessionEvent> {
    for (const event of this.#session.events(from, wanted)) {
      if (event.seq > to) return
      if (event.seq >= from && (!wanted || wanted(event))) yield event
    }
  }

  async fold(seq: number): Promise<Fold> {
    return foldEvents(this.read(0, seq), rewindsOf(this.marks), seq)
  }

  blob(ref: BlobRef): Uint8Array {
    return this.#session.blob(ref)
  }

  row(seq: number): StoredRow {
    return { text: JSON.stringify(this.event(seq)) }
  }

  metas(): SessionMeta[] {
    return [this.header.meta]
  }

  protected readMarks(): Mark[] {
    return marksOf(this.read.bind(this), { firstSeq: 0, lastSeq: this.lastSeq }, { session: this })
  }
}
