// Writes the events of a log that has no seqs, turns or steps of its own. An importer says what happened, and when.
import { Builder, type DraftLog, type Wanted } from '../fold/builder.ts'
import { Fold, foldEvents } from '../fold/fold.ts'
import type { Rewind } from '../fold/path.ts'
import type { SurfaceNode } from '../fold/surface.ts'
import type { TurnState } from '../fold/turns.ts'
import { blobRef } from '../io/hash.ts'
import type { SourceRecord } from '../io/records.ts'
import type { EventDraft, SessionEvent, StepRef } from '../model/events.ts'
import { defined, type Fields, sameJson } from '../model/json.ts'
import {
  type BlobRef,
  type ContentBlock,
  findBlobRefs,
  type Message,
  type ToolCall,
  toolCallsOf,
} from '../model/messages.ts'
import { checkShape } from '../model/shapes.ts'
import type { ProviderFormat, SentWire, WireShape } from '../model/wire.ts'
import type { BlobReader, DecodeContext } from '../providers/provider.ts'
import { ReachesBack } from './chapters.ts'
import type { Header } from './headers.ts'
import { LINES_TYPE, lineTemplates, requestHolder } from './kept-lines.ts'
import type { SavedOutputs } from './saved-outputs.ts'
import type { SourceBlob, SourceEvent } from './source.ts'
import { timeOf } from './time.ts'

/** The state just after a seq. */
interface Base {
  seq: number
  fold: Fold
}

export class Scribe implements DecodeContext, DraftLog {
  fold = new Fold()
  /** The last seq written. */
  seq = -1
  readonly #builder = new Builder(this)
  #time: number
  /** When the conversation last moved. A model call is taken to start then. */
  #activeAt: number
  #record: SourceRecord | undefined
  #written: SourceEvent[] = []
  /** The bytes that have been decoded since the last answer, by hash. */
  readonly #blobs = new Map<string, Uint8Array>()
  #answerSeq = -1
  /** What a rewind needs to fold again: the events from a base on. */
  #kept: SessionEvent[] = []
  #base: Base = { seq: -1, fold: new Fold() }
  #nextBase = this.#base
  readonly #rewinds: Rewind[] = []

  constructor(createdAt: number) {
    this.#time = this.#activeAt = createdAt
  }

  get turns(): TurnState {
    return this.#builder.turns
  }

  get step(): StepRef {
    return this.#builder.step
  }

  get context(): Message[] {
    return this.fold.surface.nodes.map((node) => node.message)
  }

  /** The line that the next events come from. A line without a time has that of the one before. */
  at(record: SourceRecord): void {
    if (record !== this.#record) this.#time = timeOf(record.fields.timestamp) ?? this.#time
    this.#record = record
    if (record.gap) this.gap(record.gap)
  }

  /** The events written since the last call. */
  take(): SourceEvent[] {
    return this.#written.splice(0)
  }

  blob(bytes: Uint8Array, mediaType: string): BlobRef {
    const ref = blobRef(bytes, mediaType)
    this.#blobs.set(ref.$blob, bytes)
    return ref
  }

  /** For making templates. One then repeats the bytes that are no longer here. */
  readonly readBlob: BlobReader = (ref) => this.#blobs.get(ref.$blob) ?? new Uint8Array()

  /** Goes on from an event that is written elsewhere. */
  follow(event: SessionEvent): void {
    if (event.type === 'session/rewind') {
      this.fold = this.#foldAt(event.data.to)
      if (event.data.to < this.#nextBase.seq) this.#nextBase = this.#base
      this.#rewinds.push([event.seq, event.data.to])
    }
    this.fold.apply(event)
    this.seq = event.seq
    if (!event.ignorable) this.#kept.push(event)
    if (event.surfaceOp) this.#activeAt = event.time
  }

  /** From now on a rewind can go back only as far as the start of the chapter that ends here. */
  nextChapter(): void {
    this.#base = this.#nextBase
    this.#nextBase = { seq: this.seq, fold: this.fold.clone() }
    this.#kept = this.#kept.filter(({ seq }) => seq > this.#base.seq)
  }

  /** Drops what it has written, and goes on from a state of the stored log. */
  resume(seq: number, fold: Fold): void {
    this.#base = this.#nextBase = { seq, fold: fold.clone() }
    this.seq = seq
    this.fold = fold
    this.#kept.length = this.#rewinds.length = this.#written.length = 0
  }

  /** Each field is named, since spreading drafts of many shapes is slow. */
  add({ type, time = this.#time, data, surfaceOp, sourceEventSeqs, ignorable }: EventDraft): SessionEvent {
    const seq = this.seq + 1
    const event = checkShape({ seq, type, time, data, surfaceOp, sourceEventSeqs, ignorable } as SessionEvent)
    this.follow(event)
    const blobs = this.#blobs.size > 0 ? this.#blobsIn(data) : undefined
    const { line, nth } = this.#record ?? {}
    this.#written.push({ seq, type, time, data, surfaceOp, sourceEventSeqs, ignorable, line, nth, blobs })
    return event
  }

  /** An event that a reader may pass over. */
  note(type: string, data: object): void {
    this.add({ type, data: defined(data), ignorable: true })
  }

  /** A line that shapes no message. It lies one level down, so that a `usage` or `stream` in it is not taken for ours. */
  keep(type: string, { fields, nth }: SourceRecord, more?: Fields): void {
    this.note(type, { line: fields, nth, ...more })
  }

  /** A line that repeats the header, or the `last` messages on the surface. */
  keepRepeat(type: string, record: SourceRecord, last: number): void {
    const holder = requestHolder(this.fold.header?.data.header, this.fold.surface.nodes, last)
    const [line] = lineTemplates([record.fields], holder, this.readBlob)
    this.add({ type, data: { line, nth: record.nth, last }, time: timeOf(record.fields.timestamp), ignorable: true })
    this.#written.at(-1)!.nth = record.nth
  }

  /** The lines of the message that is written next. */
  keepLines(records: readonly SourceRecord[], content: readonly ContentBlock[] = [], meta?: unknown): void {
    const lines = lineTemplates(
      records.map(({ fields }) => fields),
      { content, meta },
      this.readBlob,
    )
    const data = { lines: lines.map((line, index) => [records[index]!.nth, line]) }
    if (lines.length > 0) this.add({ type: LINES_TYPE, data, ignorable: true })
  }

  /** The message that was just written stands for these. */
  sentFor(origins: Message[]): void {
    this.#written.at(-1)!.origins = origins
  }

  gap(reason: string): void {
    this.#builder.gap(reason)
  }

  header(data: Header): void {
    if (!sameJson(this.fold.header?.data, data)) this.add({ type: 'request/header', data, time: this.#activeAt })
  }

  /** The open step's request. `shapeFor` gives the same object for as long as a message stands in the same way. */
  sent(
    format: ProviderFormat,
    shapeFor: (node: SurfaceNode, index: number) => WireShape | undefined,
    more?: SentWire,
  ): void {
    const shapes: [number, WireShape][] = []
    this.fold.surface.nodes.forEach((node, index) => {
      const shape = shapeFor(node, index)
      if (shape && shape !== node.shape) shapes.push([node.seq, shape])
    })
    const wire = defined({ ...more, shapes: shapes.length > 0 ? shapes : undefined })
    this.add({ type: 'request/sent', data: { ...this.step, format, wire }, time: this.#activeAt })
  }

  rewind(to: number): void {
    const { inTurn } = this.#foldAt(to).facts.turns
    this.add({ type: 'session/rewind', data: defined({ to, midTurn: inTurn ? 'continue' : undefined }) })
  }

  /** A person's prompt starts a turn, unless the open one has had no model call yet. */
  prompt(message: Message): void {
    if (this.turns.step > 0) this.endTurn(this.turns.pending.length > 0 ? 'aborted' : 'completed')
    this.startTurn()
    this.message(message)
  }

  message(message: Message, fields: Fields = {}): number {
    return this.#builder.message(defined(message), defined(fields))
  }

  startTurn(time?: number): void {
    if (!this.turns.inTurn) this.#builder.startTurn(time)
  }

  /** `time` is for a log that says when a model call began. */
  startStep(time = this.#activeAt): void {
    this.endStep()
    this.#activeAt = time
    this.startTurn(time)
    this.#builder.startStep(time)
  }

  /** The answer of the open step. These logs do not say when a tool starts, so it is taken to start at once. */
  answer(message: Message, fields: Fields): void {
    this.#answerSeq = this.message(message, Object.assign(this.step, fields))
    for (const call of toolCallsOf(message)) this.#startCall(call)
    if (this.#blobs.size > 0) this.#blobs.clear()
  }

  /** The last answer, if it is still in the context. */
  get lastAnswer(): SurfaceNode | undefined {
    return this.fold.surface.find(this.#answerSeq)
  }

  /** More of the last answer, which came after it was written. */
  extendAnswer(more: readonly ContentBlock[]): void {
    const { seq, message } = this.lastAnswer!
    this.add({ type: 'surface/edit', data: { edits: [{ seq, content: [...message.content, ...more] }] } })
    for (const call of toolCallsOf({ ...message, content: more })) this.#startCall(call)
  }

  /** The whole output, if the agent saved it under a name, stands beside the message, since the model did not see it. */
  result(message: Message, meta?: unknown, savedAs?: string, outputs?: SavedOutputs): void {
    if (!this.awaits(message.toolCallId!)) this.#startCall({ id: message.toolCallId!, name: '', arguments: '' })
    const saved = savedAs === undefined ? undefined : outputs?.(savedAs)
    const savedOutput = saved && this.blob(saved.bytes, saved.mediaType)
    this.message(message, { ...this.step, meta, savedOutput })
    if (savedAs !== undefined) this.#written.at(-1)!.attached = true
  }

  awaits(callId: string): boolean {
    return this.turns.pending.some((call) => call.id === callId)
  }

  failure(message: string, fields: Fields): void {
    this.add({ type: 'request/failed', data: { ...this.step, error: { message }, ...fields } })
  }

  endStep(): void {
    this.#builder.endStep('imported', this.#activeAt)
  }

  endTurn(kind: string): void {
    this.#builder.endTurn(kind, 'imported', this.#activeAt)
  }

  /** Makes these the context. One that is there already is known by its id. */
  install(messages: readonly Message[], more?: { regrouped?: true }): void {
    const present = new Map(this.fold.surface.nodes.map(({ message, seq }) => [message.id, seq]))
    const wanted = messages.map((message) => {
      const seq = present.get(message.id)
      present.delete(message.id)
      return { message: defined(message), seq }
    })
    this.arrange(wanted, more)
  }

  arrange(wanted: readonly Wanted[], more?: { regrouped?: true }, from?: number): void {
    this.#builder.arrange(wanted, more, from)
  }

  #blobsIn(data: unknown): SourceBlob[] {
    const named = findBlobRefs(data).filter(({ $blob }) => this.#blobs.has($blob))
    return named.map((ref) => ({ bytes: this.readBlob(ref), mediaType: ref.mediaType }))
  }

  #foldAt(seq: number): Fold {
    if (seq < this.#base.seq) throw new ReachesBack()
    return foldEvents(this.#kept, this.#rewinds, seq, this.#base.fold.clone())
  }

  #startCall(call: Omit<ToolCall, 'type'>): void {
    if (!this.turns.inStep) this.startStep()
    this.#builder.startCall(call)
  }
}

/** A copy of a response that another session paid for keeps its counts under another name, so that totals have it once. */
export function usageField(usage: unknown, inherited: boolean): Fields {
  return usage ? { [inherited ? 'inheritedUsage' : 'usage']: usage } : {}
}
