// Records one conversation of an agent. Each request is logged as its difference from what the session already holds.
import { align } from '../fold/align.ts'
import type { Builder, Wanted } from '../fold/builder.ts'
import type { Fold } from '../fold/fold.ts'
import { openWriter } from '../log/lifecycle.ts'
import { Session } from '../log/session.ts'
import { describeDifference, differences } from '../model/difference.ts'
import { DslError } from '../model/errors.ts'
import type { Failure, RequestHeader, StreamChunk } from '../model/events.ts'
import { defined, sameJson } from '../model/json.ts'
import { type BlobRef, findBlobRefs, type Message, type Usage } from '../model/messages.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import type { ResponseWire, WireShape } from '../model/wire.ts'
import type { DecodedRequest } from '../providers/decode-request.ts'
import { toMessage } from '../providers/decoding.ts'
import type { Answer, Decoded } from '../providers/provider.ts'
import { sentBody, wireFormOf } from '../providers/recorded.ts'
import { abstract, fill, refsOf, shapeOf } from '../providers/template.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import type { WireRequest } from './http-call.ts'

/** The decoded request of a model call. */
export interface Outgoing extends DecodedRequest {
  call: WireRequest
  /** The reason why the provider has context that the request does not contain. */
  gap?: string
  /** The bytes of the request's images and files, by hash. */
  blobs: Map<string, Uint8Array>
}

function newMessage(decoded: Decoded): Message {
  return toMessage(decoded, crypto.randomUUID(), { kind: decoded.role === 'assistant' ? 'model' : decoded.role })
}

const messagesOf = ({ surface }: Fold): Message[] => surface.nodes.map(({ message }) => message)

export class Conversation {
  /** The session, which is closed while the conversation is suspended. */
  session: Session
  /** Whether a call is in flight. */
  busy = false
  /** The id that the agent's request headers give this conversation. */
  thread: string | null = null
  /** Whether this conversation is a side call of the agent, such as a request for a title. */
  isAside = false
  /** When the agent got the first tool call that has run since the last snapshot of this conversation. */
  toolsSince: number | undefined
  /** The header of the last request that was answered with a tool call, which a request for a summary never is. */
  workHeader: RequestHeader | undefined
  /** The header of the first request, which holds no summary yet. */
  firstHeader: RequestHeader | undefined
  #environment: RecordedEnvironment | undefined
  /** How the last attempt ended, if that attempt gave no answer. */
  #failure: 'error' | 'aborted' | undefined
  /** The secrets that all sessions of the recording share. */
  readonly #known: KnownSecrets
  /** How many of the known secrets the whole session has been searched for. */
  #searchedFor: number
  #lastKept: { seq: number; messages: Message[] } | undefined

  constructor(session: Session) {
    this.session = session
    this.#known = session.writer.knownSecrets()
    this.#searchedFor = this.#known.size
  }

  get #builder(): Builder {
    return this.session.builder
  }

  /** Closes the session's files, and leaves its turn open. The conversation can still be matched with a request. */
  async suspend(): Promise<void> {
    this.searchForNewSecrets()
    await this.session.closeThen()
  }

  async resume(): Promise<void> {
    const { closed, writer, id } = this.session
    if (closed) this.session = new Session(await openWriter(writer.context, id, this.#known))
    this.searchForNewSecrets()
  }

  /** Searches what is logged already for the secrets that were learned since. A suspended session waits for `resume`. */
  searchForNewSecrets(): void {
    if (this.session.closed || this.#searchedFor === this.#known.size) return
    this.session.writer.lookBack(this.#known.values.slice(this.#searchedFor))
    this.#searchedFor = this.#known.size
  }

  get fold(): Fold {
    return this.session.fold
  }

  get messages(): Message[] {
    return messagesOf(this.fold)
  }

  /**
   * Returns a function that gives the present messages at any later time. A request may go on from any earlier response,
   * and to keep the messages of each would keep the whole run in memory. So all but the last are read from the log.
   */
  laterReader(): () => Promise<Message[]> {
    const seq = this.session.writer.nextSeq - 1
    this.#lastKept = { seq, messages: this.messages }
    return async () =>
      this.#lastKept!.seq === seq ? this.#lastKept!.messages : messagesOf(await this.session.writer.foldAt(seq))
  }

  /**
   * Whether the request asks for structured output. It then offers a single tool, and forces that tool, is a side call,
   * or lacks the tools that the conversation works with.
   */
  get isStructured(): boolean {
    const { tools, config } = this.session.requestHeader ?? {}
    const isForced = /"(?:name|required|any|ANY)"/.test(JSON.stringify(config?.tool_choice ?? config?.toolConfig ?? ''))
    const isOtherTool = this.workHeader?.tools?.every(({ name }) => name !== tools?.[0]?.name) ?? false
    return tools?.length === 1 && (isForced || this.isSideCall || isOtherTool)
  }

  /** Whether this is a side call, by what its agent says or by how it was linked. */
  get isSideCall(): boolean {
    return this.isAside || this.session.header.meta.subagentOf?.side === true
  }

  /** Whether the conversation stands in the middle of a step: in a model call, or with tool calls that have no result. */
  get isCutOff(): boolean {
    return this.busy || this.#failure === 'aborted' || this.#builder.turns.pending.length > 0
  }

  get endedInFailure(): boolean {
    return this.#failure === 'error'
  }

  /** Logs the environment, unless it equals the environment that this session logged last. */
  logEnvironment(environment: RecordedEnvironment): void {
    if (sameJson(environment, this.#environment)) return
    this.#environment = environment
    this.session.append('recording/surroundings', environment, { ignorable: true })
  }

  readonly readBlob = (ref: BlobRef): Uint8Array => this.session.writer.blob(ref)

  /**
   * Logs a request, then checks that the log rebuilds the same request. The caller must flush before sending the
   * request.
   */
  async log(request: Outgoing): Promise<void> {
    const { format, body, extras, destination } = request.call
    const seqs = await this.#logMessages(request)
    if (request.gap) this.#builder.gap(request.gap)
    this.#logHeader(request)
    this.firstHeader ??= request.header
    const shapes = request.messages.flatMap(({ wire }, index) => this.#newShape(seqs[index]!, wire))
    const wire = {
      shapes: shapes.length > 0 ? shapes : undefined,
      marks: request.marks.length > 0 ? request.marks : undefined,
      extras,
    }
    this.session.append('request/sent', { ...this.#builder.step, format, destination, wire })
    const rebuilt = sentBody(this.fold, this.readBlob)
    const [difference] = sameJson(rebuilt, body) ? [] : differences(rebuilt, body)
    if (difference) {
      const place = describeDifference(difference, ['log', 'request'])
      throw new DslError('NOT_RECORDED', `the log does not rebuild this request, at ${place}`)
    }
    this.busy = true
  }

  /** Logs the response as it arrived. The outcome is logged next, unless the response continues in the background. */
  received(wire: ResponseWire): void {
    this.session.append('response/wire', { ...this.#builder.step, ...wire })
  }

  answer(answer: Answer): void {
    this.busy = false
    this.#failure = undefined
    // The tool calls are logged as started now, because the agent may run them as soon as it has the answer and the
    // recorder cannot see when.
    for (const call of this.session.addAnswer(answer)) {
      this.#builder.startCall(call)
      if (!this.isStructured) this.workHeader = this.session.requestHeader
      this.toolsSince ??= Date.now()
    }
  }

  /** Logs a piece of a streamed answer. An agent may start a tool before the rest of the answer has come. */
  chunk(chunk: StreamChunk): void {
    this.session.chunk(chunk)
    if (chunk.type === 'tool-call-delta') this.toolsSince ??= Date.now()
  }

  fail({ cut, status }: ResponseWire, error: Failure, usage: Usage | undefined): void {
    this.busy = false
    this.#failure = cut === 'aborted' ? 'aborted' : 'error'
    this.session.addFailure(error, status, usage)
  }

  endTurn(): void {
    this.#builder.endTurn(this.#failure ?? 'completed', 'never-sent')
    this.#failure = undefined
  }

  /** Makes the surface equal the request's messages, and returns the seqs of the messages. */
  async #logMessages({ messages, blobs }: Outgoing): Promise<number[]> {
    const nodes = align(this.fold.surface.nodes, messages)
    const wanted = messages.map((decoded, index): Wanted => {
      const { message, seq } = nodes[index] ?? {}
      return { message: message && sameJson(message.content, decoded.content) ? message : newMessage(decoded), seq }
    })
    const changed = wanted.filter(({ message }, index) => message !== nodes[index]?.message)
    for (const ref of findBlobRefs(changed.map(({ message }) => message.content))) {
      await this.session.writer.putBlobInBackground(ref, blobs.get(ref.$blob) ?? this.readBlob(ref))
    }
    const fresh = wanted.slice(nodes.findLastIndex(Boolean) + 1)
    // The results of the open step's calls belong in that step.
    for (const one of fresh) {
      const isAwaited = this.#builder.turns.pending.some(({ id }) => id === one.message.toolCallId)
      if (isAwaited) one.seq = this.#builder.message(one.message, this.#builder.step)
    }
    this.#advance(fresh.at(-1)?.message.role === 'user' && fresh.every(({ seq }) => seq === undefined))
    // Only a message that follows all the others can be appended, so that an old answer is not mistaken for a new
    // answer.
    const lastPlaced = wanted.findLastIndex(
      ({ seq, message: { role } }) => seq !== undefined || role === 'assistant' || role === 'tool',
    )
    return this.#builder.arrange(
      wanted.map(({ message, seq }, index) => ({ message, seq, appends: index > lastPlaced })),
    )
  }

  /**
   * Starts a turn for a new prompt. Any other request starts the next step, or is another attempt if the current step
   * has no answer yet.
   */
  #advance(isPrompted: boolean): void {
    const { turn, step } = this.#builder.step
    const isAnswered = this.fold.surface.nodes.some(
      ({ event }) =>
        event.type === 'assistant/message' &&
        event.surfaceOp === 'append' &&
        event.data.turn === turn &&
        event.data.step === step,
    )
    if (isPrompted && (isAnswered || this.#failure)) this.endTurn()
    else if (isAnswered) this.#builder.endStep('never-sent')
    if (!this.#builder.turns.inTurn) this.#builder.startTurn()
    if (!this.#builder.turns.inStep) this.#builder.startStep()
  }

  /**
   * Returns the wire shape of a message in this request, or nothing if the logged shape already rebuilds the message.
   */
  #newShape(seq: number, wire: Decoded['wire']): [seq: number, shape: WireShape][] {
    const node = this.fold.surface.find(seq)!
    if (node.shape && sameJson(wireFormOf(node, this.readBlob), wire)) return []
    return [[seq, shapeOf(wire, node.message.content, this.readBlob)]]
  }

  #logHeader({ header, frame, call: { format } }: Outgoing): void {
    const current = this.fold.header?.data
    if (current?.wire?.format === format && sameJson(fill(current.wire.frame, current.header, this.readBlob), frame))
      return
    const wire = { format, frame: abstract(frame, refsOf(header, this.readBlob)) }
    this.session.append('request/header', defined({ header, reason: current ? 'change' : 'initial', wire }))
  }
}
