// Records one agent. Each call is routed to a conversation, which has its own session, and is forwarded once it is
// logged.
import type { Agent } from '../agents/agent.ts'
import { writeText } from '../export/fixture-text.ts'
import { blobRef, randomHex } from '../io/hash.ts'
import type { Session } from '../log/session.ts'
import { expected } from '../model/errors.ts'
import type { SessionMeta } from '../model/header.ts'
import { defined } from '../model/json.ts'
import type { BlobRef } from '../model/messages.ts'
import type { RecordedEnvironment, ToolValue } from '../model/recording.ts'
import { decodeRequest } from '../providers/decode-request.ts'
import type { DecodeContext } from '../providers/provider.ts'
import { providerFor, PROVIDERS } from '../providers/providers.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import type { Store } from '../store/store.ts'
import { decompressed, readRequest } from './bodies.ts'
import { BodyParser } from './body-parser.ts'
import { BASE_HEADER } from './call-url.ts'
import type { Conversation, Outgoing } from './conversation.ts'
import { Conversations } from './conversations.ts'
import { Exchange } from './exchange.ts'
import { FileRecorder, type FileRecording } from './file-recorder.ts'
import { describeCall, type HttpCall, refusal, type WireRequest } from './http-call.ts'
import { OtherExchange } from './other-exchange.ts'
import { type Caller, EnvironmentTracker, type Environment } from './environment.ts'

/** @internal */
export interface Forwarding {
  /** The `fetch` that calls are forwarded to. */
  fetch: typeof fetch
  /** The command that dsl has started. Without it, the calls come from this process. */
  caller?: Caller
  /** The model that the caller substitutes for the agent's model. */
  model?: string
  /** Given if the working files are to be logged too. */
  files?: FileRecording
}

/** @internal */
export class Recording {
  /** How many calls are in the log. */
  calls = 0
  readonly #store: Store
  readonly #options: Forwarding
  readonly #conversations: Conversations
  readonly #environment: EnvironmentTracker
  readonly #parser = new BodyParser()
  readonly #recordingId = randomHex(4)
  readonly #files: FileRecorder | undefined
  readonly #open = new Set<Exchange | OtherExchange>()
  readonly #memories = new Map(PROVIDERS.map(({ format, memory }) => [format, memory?.(blobRef)]))
  /** The errors of the calls that were refused because they could not be logged. */
  readonly #errors: Error[] = []
  /**
   * Calls are routed one at a time, because starting a session is asynchronous and the next call must see the new
   * session.
   */
  #queue: Promise<unknown> = Promise.resolve()
  #hasUnread = false
  #hasSetup = false
  #closing: Promise<void> | undefined

  private constructor(store: Store, session: Session, options: Forwarding) {
    this.#store = store
    this.#options = options
    this.#conversations = new Conversations(store, session)
    this.#environment = new EnvironmentTracker(options.caller)
    this.#conversations.learn(this.#environment.credentials())
    this.#files =
      options.files && new FileRecorder(options.files, this.#conversations, this.#recordingId, store.context.warn)
  }

  /** Records into an open session, such as a fork. */
  static async into(store: Store, session: Session, options: Forwarding): Promise<Recording> {
    const recording = new Recording(store, session, options)
    await recording.#files?.log().catch(async (error: unknown) => {
      await session.close()
      throw error
    })
    return recording
  }

  static async start(
    store: Store,
    id: string,
    options: Forwarding,
    { meta, isPrivate }: { meta?: SessionMeta; isPrivate?: boolean } = {},
  ): Promise<Recording> {
    return Recording.into(store, await store.start(id, { meta: { ...meta, dslFixture: true }, isPrivate }), options)
  }

  get id(): string {
    return this.#conversations.main.session.id
  }

  /** Whether the provider failed the last call of the main conversation. Read this before `close`, which resets it. */
  get endedInFailure(): boolean {
    return this.#conversations.main.endedInFailure
  }

  /** Whether the main conversation stands in the middle of a step. Read this before `close`. */
  get isCutOff(): boolean {
    return this.#conversations.main.isCutOff
  }

  /** The credentials that the recording has met, in its calls' headers too. */
  get secrets(): KnownSecrets {
    return this.#conversations.main.session.writer.knownSecrets()
  }

  readonly fetch: typeof fetch = async (input, init) => {
    const { request, bytes } = await readRequest(input, init)
    const { url, method, signal, redirect } = request
    const headers = new Headers(request.headers)
    headers.delete(BASE_HEADER)
    const send = (): Promise<Response> =>
      this.#options.fetch(url, {
        ...init,
        method,
        headers,
        signal,
        redirect,
        body: bytes.length > 0 ? bytes : undefined,
      })
    let exchange: Exchange
    try {
      const body = await decompressed(bytes, headers)
      if (this.#closing) return refusal('the request was not sent, because the recording has ended')
      const secrets = this.#environment.credentials()
      const call = describeCall(request, body, { env: this.#environment.variables, secrets }, this.#parser)
      const { present, agent } = this.#environment.observe(headers, call)
      this.#conversations.learn([...call.credentials, ...secrets])
      if (!call.model) return this.#passOther(call, present, send, signal)
      const starting = this.#queue.then(() => this.#start(call, present, agent, headers))
      this.#queue = starting.catch(() => {})
      exchange = await starting
      await exchange.conversation.session.flush()
    } catch (error) {
      this.#errors.push(expected(error))
      return refusal(`the request was not sent, because it could not be logged: ${expected(error).message}`)
    }
    const sending = send()
    const snapshot = this.#snapshotFor(exchange.conversation)
    const response = await sending
      .finally(() => snapshot)
      .catch(async (error: unknown) => {
        await exchange.finish(signal.aborted ? 'aborted' : 'broken')
        throw error
      })
    return exchange.tap(response, signal)
  }

  /**
   * The files are captured while the provider works. The response waits for that, so that no tool changes them meanwhile,
   * and so that the snapshot comes before the answer in the log, where a fork at this step inherits it.
   */
  async #snapshotFor(conversation: Conversation): Promise<void> {
    if (!conversation.isSideCall)
      await this.#files?.atRequest(conversation).catch((error: unknown) => this.#errors.push(expected(error)))
  }

  addToolValue(value: ToolValue): void {
    const { main } = this.#conversations
    main.logEnvironment(this.#recordedEnvironment(this.#environment.observe().present))
    main.session.append('recording/tool', value, { ignorable: true })
  }

  /** Ends the recording. Only the first call of `close` rejects on a failure, so that the failure is reported once. */
  close(ending: { exitCode?: number } = {}): Promise<void> {
    if (this.#closing) return this.#closing.catch(() => {})
    return (this.#closing = this.#end(ending))
  }

  async #end(ending: { exitCode?: number }): Promise<void> {
    const conversations = this.#conversations
    await this.#queue
    try {
      await this.#files?.end()
      for (const exchange of this.#open) await exchange.close()
      await conversations.end()
      conversations.main.session.append('session/end', ending)
    } finally {
      await Promise.all(conversations.all.map(({ session }) => session.close()))
    }
    if (this.#errors[0]) throw this.#errors[0]
    await writeText(this.#store, this.id)
  }

  #logSetup(headers: Headers): void {
    this.#hasSetup = true
    const given = this.#options.caller?.setup?.()
    const login = given?.login?.(headers)
    if (!login) return
    const setup = defined({ take: this.#recordingId, projectOnly: given!.projectOnly || undefined, login })
    this.#conversations.main.session.append('recording/setup', setup, { ignorable: true })
  }

  #recordedEnvironment(present: Environment): RecordedEnvironment {
    return defined({ take: this.#recordingId, ...present, model: this.#options.model })
  }

  /**
   * Forwards and logs a call such as embeddings or a model list, which a replay needs but which belongs to no
   * conversation.
   */
  async #passOther(
    call: HttpCall,
    present: Environment,
    send: () => Promise<Response>,
    signal: AbortSignal,
  ): Promise<Response> {
    const { main } = this.#conversations
    const response = await send()
    if (this.#closing) return response
    if (call.isUnread && !this.#hasUnread) {
      this.#hasUnread = true
      this.#store.context.warn(
        `"${this.id}" has model calls that dsl cannot read. They are stored whole and replay, but add no messages and no tokens.`,
      )
    }
    main.logEnvironment(this.#recordedEnvironment(present))
    const exchange = new OtherExchange(main.session, call, response, {
      onTokens: (issued) => this.#conversations.learn(issued),
      onBody: async (bytes) => this.#polledExchange(call)?.poll(bytes.toString()),
    })
    this.#open.add(exchange)
    this.calls++
    return exchange.tap(signal)
  }

  /** Finds the background response whose id is in a call's path. */
  #polledExchange({ path }: HttpCall): Exchange | undefined {
    const id = /^\/responses\/([^/?]+)(\/cancel)?(\?|$)/.exec(path)?.[1]
    return id
      ? [...this.#open].find((one): one is Exchange => one instanceof Exchange && one.backgroundId === id)
      : undefined
  }

  async #start(call: HttpCall, present: Environment, agent: Agent | undefined, headers: Headers): Promise<Exchange> {
    const request = await this.#decode(call.model!)
    if (agent && !this.#hasSetup) this.#logSetup(headers)
    const conversation = await this.#conversations.route(request, agent, headers)
    conversation.logEnvironment(this.#recordedEnvironment({ ...present, thread: conversation.thread ?? undefined }))
    await conversation.log(request)
    this.calls++
    const context = this.#context(request.call, (bytes, mediaType) => conversation.session.putBlob(bytes, mediaType))
    const exchange = new Exchange(conversation, call, context, (answer, body) => {
      this.#open.delete(exchange)
      this.#conversations.answered(conversation, answer.content)
      this.#memories.get(request.call.format)?.remember(body, () => conversation.messages, conversation.laterReader())
    })
    this.#open.add(exchange)
    return exchange
  }

  #context({ format }: WireRequest, blob: DecodeContext['blob']): DecodeContext {
    const { referenced, callIds } = this.#memories.get(format) ?? {}
    return { blob, referenced, callId: callIds?.() }
  }

  async #decode(call: WireRequest): Promise<Outgoing> {
    const blobs = new Map<string, Uint8Array>()
    const keep = (bytes: Uint8Array, mediaType: string): BlobRef => {
      const ref = blobRef(bytes, mediaType)
      blobs.set(ref.$blob, bytes)
      return ref
    }
    const decoded = decodeRequest(call.format, call.body, this.#context(call, keep))
    const memory = this.#memories.get(call.format)
    const earlier = memory ? await memory.recall(call.body) : []
    const held = earlier
      ? providerFor(call.format).heldPart?.(call.body)
      : 'history that was not sent during this recording'
    const gap = held && `the provider holds ${held}`
    return { ...decoded, messages: [...(earlier ?? []), ...decoded.messages], call, gap, blobs }
  }
}

export interface Recorder extends AsyncDisposable {
  /** Pass this `fetch` to an SDK. Each model call is logged and made durable before it is forwarded. */
  fetch: typeof fetch
  /** Ends the turn, and closes the session and its side conversations. Throws if a call could not be logged. */
  close(): Promise<void>
}

/** Starts recording into a new session. Calls are forwarded to `options.fetch`. */
export async function record(
  store: Store,
  id: string,
  options: { meta?: SessionMeta; fetch?: typeof fetch } = {},
): Promise<Recorder> {
  // The global `fetch` is captured now, so that the caller may replace the global with the recorder.
  const upstream = options.fetch ?? globalThis.fetch
  const recording = await Recording.start(store, id, { fetch: upstream }, { meta: options.meta })
  const close = (): Promise<void> => recording.close()
  return { fetch: recording.fetch, close, [Symbol.asyncDispose]: close }
}
