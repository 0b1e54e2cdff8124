// The public way to write a session: `append`, and the helpers that keep an agent loop short.
/// <reference lib="esnext.disposable" preserve="true" />
import { types } from 'node:util'
import { Builder, compactedSpan } from '../fold/builder.ts'
import { repairClosers } from '../fold/closers.ts'
import type { Fold } from '../fold/fold.ts'
import { type ModelRequest, requestOf } from '../fold/request.ts'
import { DslError } from '../model/errors.ts'
import {
  type EventDraft,
  type EventMarks,
  type EventType,
  type Failure,
  messageDraft,
  type MessageMarks,
  type MessageType,
  type MidTurn,
  type RequestHeader,
  type SessionEvent,
  type SessionEventMap,
  type StepRef,
  type StreamChunk,
} from '../model/events.ts'
import { isDerived, type SessionHeader } from '../model/header.ts'
import { sameJson, snapshotJson } from '../model/json.ts'
import {
  type BlobRef,
  type Content,
  createMessage,
  type Message,
  type MessageSource,
  type ToolCall,
  toolCallsOf,
  type ToolMessage,
  type Usage,
} from '../model/messages.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { refuseForeignBlocks, refuseForeignCall, refuseForeignTools, refuseForeignUsage } from '../providers/foreign.ts'
import { makerOf } from '../providers/models.ts'
import type { Answer } from '../providers/provider.ts'
import type { ProviderResponse, ProviderStreamEvent, RequestBodies } from '../providers/providers.ts'
import { answerWire, requestBody } from '../providers/render.ts'
import { deriveEventMessage } from '../trajectory/derive.ts'
import type { Position } from '../trajectory/position.ts'
import { AutoFlush } from './auto-flush.ts'
import { midTurnAt } from './branching.ts'
import { Incoming } from './incoming.ts'
import { createWriter } from './lifecycle.ts'
import { type Observer, Observers } from './observers.ts'
import { shareSecrets } from './share-secrets.ts'
import { runTool } from './tool-run.ts'
import type { Writer } from './writer.ts'

export class Session {
  /** @internal */
  readonly writer: Writer
  /** @internal */
  readonly builder: Builder
  readonly #autoFlush: AutoFlush
  readonly #observers = new Observers()
  readonly #incoming = new Incoming()
  #closing: Promise<void> | undefined

  /** @internal */
  constructor(writer: Writer) {
    this.writer = writer
    this.builder = new Builder(this)
    this.#autoFlush = new AutoFlush(writer)
    writer.context.live.set(this.id, writer)
  }

  get id(): string {
    return this.writer.session.id
  }

  get header(): SessionHeader {
    return this.writer.header
  }

  /** The seq that the next event will take, which is also the number of events. */
  get seq(): number {
    return this.writer.nextSeq
  }

  /** The `request/header` in force. */
  get requestHeader(): RequestHeader | undefined {
    return this.fold.header?.data.header
  }

  /** The model's context in order, each message with its seq. */
  get surface(): readonly { readonly seq: number; readonly message: Message }[] {
    return Object.freeze(this.fold.surface.nodes.map(({ seq, message }) => Object.freeze({ seq, message })))
  }

  /** The open turn and step, for a loop that takes up a turn again. `step` is absent between steps. */
  get openTurn(): { turn: number; step?: number } | undefined {
    const { turn, step, inTurn, inStep } = this.builder.turns
    return inTurn ? { turn, ...(inStep && { step }) } : undefined
  }

  /** @internal */
  get fold(): Fold {
    return this.writer.fold
  }

  /** @internal */
  get closed(): boolean {
    return this.#closing !== undefined
  }

  deriveMessages(): Message[] {
    return this.fold.checkTypes(this.writer.context.allowTypes).surface.messages()
  }

  deriveEventMessage(event: SessionEvent): Message | null {
    return deriveEventMessage(event)
  }

  /** The events so far. They are read from disk as you iterate, and later appends do not show. */
  events(): Iterable<SessionEvent> {
    const snapshot = this.writer.snapshot()
    return Object.freeze({ [Symbol.iterator]: () => snapshot.events() })
  }

  /** Observers see each event once, in order. Returns a function that removes the observer. */
  on(_name: 'event', observer: Observer): () => void {
    return this.#observers.add(observer)
  }

  /** Snapshots, freezes and checks the event, and gives it the next seq. If it is refused, the log is as it was. */
  append<T extends EventType>(
    type: T,
    data: SessionEventMap[T],
    ...[marks]: T extends MessageType ? [marks: MessageMarks] : [marks?: EventMarks]
  ): SessionEvent<T> {
    const { surfaceOp, sourceEventSeqs, ignorable } = marks ?? {}
    const event = this.writer.append({ type, data, surfaceOp, sourceEventSeqs, ignorable })
    // Were this lost in a crash, repair would say that the tool never started.
    if (type === 'tool/call') this.writer.flushNow()
    return this.#appended(event) as SessionEvent<T>
  }

  /** @internal Like `append`, but it never waits for a sync. Flush before a tool runs. */
  add(draft: EventDraft): SessionEvent {
    return this.#appended(this.writer.append(draft))
  }

  /** Stores an image or attachment. Put the result in a block: `{ type: 'image', blob }`. */
  putBlob(bytes: ArrayBufferView | ArrayBufferLike, mediaType: string): BlobRef {
    if (!(ArrayBuffer.isView(bytes) || types.isAnyArrayBuffer(bytes)) || typeof mediaType !== 'string') {
      throw new DslError('USAGE', 'putBlob takes bytes and a media type', {
        remedy: "Pass a Uint8Array or an ArrayBuffer, and a string such as 'image/png'.",
      })
    }
    const view = ArrayBuffer.isView(bytes) ? bytes : new DataView(bytes)
    return this.writer.putBlob(new Uint8Array(view.buffer, view.byteOffset, view.byteLength), mediaType)
  }

  /** Returns to the state just after a position. The events left behind stay on disk, and can be returned to. */
  async rewind(to: Position, { midTurn }: { midTurn?: MidTurn } = {}): Promise<SessionEvent<'session/rewind'>> {
    const { writer, seq: nextSeq } = this
    const recent = typeof to === 'number' ? writer.remembered(to) : undefined
    const seq = recent ? Number(to) : writer.snapshot().resolveBoundary(to)
    const fold = recent ?? (await writer.foldAt(seq))
    if (this.seq !== nextSeq) {
      throw new DslError('USAGE', 'events were appended during the rewind', {
        remedy: 'Await rewind() before you append.',
      })
    }
    const data = { to: seq, midTurn: midTurnAt(() => writer.snapshot(), seq, fold, midTurn) }
    const event = this.#appended(writer.append({ type: 'session/rewind', data }, fold))
    await this.closeOpenTurn()
    return event as SessionEvent<'session/rewind'>
  }

  /** @internal Closes a turn that a crash, fork or rewind left open, unless it was left open on purpose. */
  closeOpenTurn(): Promise<void> {
    const { fork } = this.writer
    const cut = fork && ({ seq: fork.boundary, midTurn: fork.midTurn, reason: 'forked' } as const)
    for (const draft of repairClosers(this.fold.facts, cut)) this.add(draft)
    return this.flush()
  }

  /** Once this resolves, every event so far survives a kill or a power cut. */
  flush(): Promise<void> {
    return this.#autoFlush.instead(this.writer.flush())
  }

  /** Flushes, seals the open segment and frees the lock. An open turn stays open. */
  close(): Promise<void> {
    return this.closeThen(() => shareSecrets(this.writer.context, this.id))
  }

  /** @internal Closes the session, and runs `next` in the place of telling its parent and subagents of its secrets. */
  closeThen(next?: () => Promise<void>): Promise<void> {
    // A failure is the first caller's to report.
    if (this.#closing) return this.#closing.catch(() => {})
    this.#closing = this.#autoFlush
      .instead(this.writer.close())
      .finally(() => this.writer.context.live.delete(this.id))
      .then(next)
    return this.#closing
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  /** Sets the model, settings, system prompt and tools. Logs nothing if they are as they were. */
  configure(header: RequestHeader): void {
    const current = this.requestHeader
    refuseForeignTools(header?.tools)
    if (sameJson(current, snapshotJson(header, 'header'))) return
    this.append('request/header', { header, reason: current ? 'change' : 'initial' })
  }

  startTurn(prompt?: Content): number {
    refuseForeignBlocks(prompt ?? [])
    const turn = this.builder.startTurn()
    if (prompt !== undefined) this.inject(prompt, 'user')
    return turn
  }

  /** Adds a user-role message whose source names who put it there: retrieval, memory, a plugin. */
  inject(content: Content, source: string | MessageSource): SessionEvent<'user/message'> {
    refuseForeignBlocks(content)
    const message = createMessage('user', content, typeof source === 'string' ? { kind: source } : source)
    return this.append('user/message', message, { surfaceOp: 'append' })
  }

  startStep(): StepRef {
    return this.builder.startStep()
  }

  /** Logs an attempt, flushes, and derives the request from the log: nothing reaches the model unlogged. */
  request(): Promise<ModelRequest>
  request<Format extends ProviderFormat>(format: Format): Promise<RequestBodies[Format]>
  async request(format?: ProviderFormat): Promise<unknown> {
    const { writer } = this
    const derived = writer.lineage.some(({ manifest }) => isDerived(manifest.header.meta))
    const fold = this.fold.checkTypes(writer.context.allowTypes)
    const body = format
      ? requestBody(fold, undefined, format, (ref) => writer.blob(ref))
      : requestOf(fold, this.seq, derived)
    this.append('request/sent', { ...this.#openStep(), format })
    await this.flush()
    return body
  }

  /** Logs one piece of the stream: a chunk of dsl's, or an event as the provider's SDK gives it. */
  chunk(piece: StreamChunk | ProviderStreamEvent): void {
    const { turn, step } = this.#openStep()
    for (const chunk of this.#incoming.chunksIn(piece))
      this.add({ type: 'assistant/chunk', data: { turn, step, chunk } })
  }

  /** Logs that the attempt failed. Call `request` again to retry within the step. */
  fail(error: Failure, status?: number): void {
    this.addFailure(error, status, this.#incoming.usage())
  }

  /** @internal `usage` is what the provider had counted by then. */
  addFailure({ name, code, message }: Failure, status: number | undefined, usage: Usage | undefined): void {
    this.append('request/failed', { ...this.#openStep(), status, error: { name, code, message }, usage })
  }

  /**
   * Logs the model's answer, and returns the tool calls in it. It takes content, or the response as the provider's SDK
   * gives it. After `chunk` has had all the events of an SDK's stream, it needs no argument.
   */
  reply(reply?: Content | ProviderResponse, { usage }: { usage?: Usage } = {}): ToolCall[] {
    this.#openStep()
    refuseForeignUsage(usage)
    const config = this.requestHeader?.config ?? {}
    const answer = this.#incoming.answerIn(reply, (bytes, mediaType) => this.putBlob(bytes, mediaType), config)
    const { provider, model } = config
    return this.addAnswer({ ...answer, usage: usage ?? answer.usage, model: answer.model || model }, provider)
  }

  /** @internal Returns the tool calls in it. */
  addAnswer(answer: Answer, provider?: string): ToolCall[] {
    const { id, content, usage, sideUsage = [], model, finish } = answer
    const asked = this.requestHeader?.config.model
    const requested = model && makerOf(model) !== makerOf(asked) ? asked : undefined
    const message = createMessage('assistant', content, {
      kind: 'model',
      provider,
      model: model || undefined,
      requested,
    })
    const fields = {
      ...this.#openStep(),
      usage,
      finish: finish === 'stop' || finish === 'tool-calls' ? undefined : finish,
      responseId: id || undefined,
      wire: answerWire(answer, message, this.fold, (ref) => this.writer.blob(ref)),
    }
    for (const side of sideUsage) this.append('response/side-usage', side, { ignorable: true })
    const sourceEventSeqs = this.#incoming.seqs.length > 0 ? this.#incoming.seqs : undefined
    const event = this.add(messageDraft(message, fields, { sourceEventSeqs })) as SessionEvent<'assistant/message'>
    return toolCallsOf(event.data.message)
  }

  /**
   * Logs the call durably, runs the tool, and logs its result. A tool that throws gives an error result, and a value that
   * is no text and no list of blocks is logged as JSON.
   */
  // oxlint-disable-next-line no-explicit-any -- the arguments are whatever the tool's schema says
  async runTool(call: ToolCall, tool: (input: any) => unknown): Promise<ToolMessage> {
    this.#openStep()
    refuseForeignCall(call)
    return runTool(this, call, tool)
  }

  endStep(): void {
    this.append('step/end', this.#openStep())
  }

  /** Also ends an open step, and gives each of its unanswered calls an error result. */
  endTurn(reason = 'completed'): void {
    if (!this.openTurn) throw new DslError('TURN_RULE', 'no turn is open', { remedy: 'Call startTurn first.' })
    this.builder.endTurn(reason)
  }

  /**
   * Puts a summary in the place of all but the last `keep` messages. Leading system messages stay, and a call is never
   * parted from its result. Returns undefined, and logs nothing, if that leaves nothing to replace.
   */
  compact(summary: Content, { keep = 0 }: { keep?: number } = {}): SessionEvent<'user/message'> | undefined {
    refuseForeignBlocks(summary)
    const seqs = compactedSpan(this.fold, keep)
    if (seqs.length === 0) return undefined
    const message = createMessage('user', summary, { kind: 'compaction' })
    const surfaceOp = { op: 'replace', start: seqs[0]!, end: seqs.at(-1)! } as const
    return this.append('user/message', message, { surfaceOp, sourceEventSeqs: seqs })
  }

  /** Names this position, for `--at`, fork and rewind. */
  checkpoint(name: string): void {
    this.append('checkpoint/created', { name })
  }

  /** Creates a child session, linked both ways to this one and to the tool call that it serves. */
  spawnSubagent(id: string, call?: { id: string }): Promise<Session> {
    return this.spawn(id, { callId: call?.id })
  }

  /** @internal A recording's children go in its folder. */
  async spawn(
    id: string,
    { callId, side, dslFixture }: { callId?: string; side?: true; dslFixture?: true },
  ): Promise<Session> {
    const link = { callId, tie: crypto.randomUUID(), side }
    const meta = { subagentOf: { session: this.id, ...link }, dslFixture }
    await this.flush()
    const known = this.writer.knownSecrets()
    const child = new Session(await createWriter(this.writer.context, id, { meta, known, isLinked: dslFixture }))
    // The child's task may quote what this session withholds.
    if (this.writer.isWithheld) child.writer.withholdRest()
    this.append('agent/subagent-spawned', { session: id, ...link })
    return child
  }

  /** Closes the child, and logs that it is done. */
  async joinSubagent(child: Session): Promise<void> {
    await child.close()
    this.append('agent/subagent-joined', { session: child.id, callId: child.header.meta.subagentOf?.callId })
  }

  #appended(event: SessionEvent): SessionEvent {
    this.#incoming.follow(event)
    this.#autoFlush.appended(event)
    this.#observers.tell(event)
    return event
  }

  #openStep(): StepRef {
    if (this.builder.turns.inStep) return this.builder.step
    throw new DslError('TURN_RULE', 'no step is open', { remedy: 'Call startStep first.' })
  }
}
