// Answers an agent's requests from a log.
import { type Rule, ruleText } from '../matching/rules.ts'
import { DslError, expected } from '../model/errors.ts'
import { sameJson, tryParseJson } from '../model/json.ts'
import { textOf } from '../model/messages.ts'
import type { ToolValue } from '../model/recording.ts'
import type { ProviderFormat } from '../model/wire.ts'
import type { Store } from '../store/store.ts'
import type { Position } from '../trajectory/position.ts'
import { decompressed, withModel } from './bodies.ts'
import { describeCall, type HttpCall, refusal } from './http-call.ts'
import type { ReplayReport } from './report.ts'
import { Pace } from './pace.ts'
import { type Found, type Miss, RequestMatcher } from './request-matcher.ts'
import { Recording } from './recorder.ts'
import { respond, respondOther } from './responding.ts'
import { savedRules } from './saved-rules.ts'
import { boundaryAfter, keepInherited, loadRecordedRun, type Recorded, type RecordedRun } from './recorded-run.ts'
import { type Caller, EnvironmentTracker, type Environment } from './environment.ts'

export interface ReplayOptions {
  /**
   * What may differ from the recording: paths such as `metadata.user_id` or `messages[*].name`, and patterns for text.
   * The fixture's saved rules also apply.
   */
  ignore?: readonly Rule[]
  /** Replay up to this position, then call the real provider and record the rest in a fork. */
  liveFrom?: Position
  /** Replay up to the first request that differs, then call the real provider and record the rest in a fork. */
  liveOnMiss?: boolean
  /** The id of the fork that records the live calls. */
  liveId?: string
  /** The model that live calls use instead of the agent's model. */
  model?: string
  /** The `fetch` that live calls are forwarded to. */
  fetch?: typeof fetch
  /** Receives the first miss only, because later misses are consequences of the first. */
  onMiss?: (message: string) => void
}

export interface Replayer extends AsyncDisposable {
  /**
   * Pass this `fetch` to an SDK. A request that is not in the log is not forwarded, and gets an error that no SDK
   * retries.
   */
  fetch: typeof fetch
  /**
   * Returns the recorded result of a tool for this input, or throws the result if it was an error. Each result is
   * served once.
   */
  toolResult(name: string, input: unknown): string
  /** Reports what the replay has translated and ignored so far. */
  report(): ReplayReport
  /** Throws `REPLAY_MISS` if a request did not match, or if a recorded call was never made. */
  close(): Promise<void>
}

/** @internal */
export interface ReplayingOptions extends ReplayOptions {
  /** The command that dsl has started. Without it, the calls come from this process. */
  caller?: Caller
  /** Keeps the details of a miss out of the error response, because a command prints the errors that it gets. */
  isBrief?: boolean
  /** Formats a suggested rule in the syntax that the user would write it in. */
  spell?: (rule: Rule) => string
  /** Receives the difference that made the run go live. */
  onLive?: (reason: string) => void
  /** With `liveOnMiss`: live calls go straight to `fetch`, since the caller records the whole run. */
  withoutFork?: boolean
}

/** @internal */
export class Replaying {
  served = 0
  /** The recording of the live part, once a call has gone to the provider. */
  live: Promise<Recording> | undefined
  isLive = false
  readonly #store: Store
  readonly #id: string
  readonly #options: ReplayingOptions
  readonly #upstream: typeof fetch
  readonly #matcher: RequestMatcher
  readonly #pace: Pace
  readonly #environment: EnvironmentTracker
  /** The seq that `liveFrom` resolves to. */
  readonly #liveSeq: number | undefined
  #firstMiss: string | undefined
  #closing: Promise<void> | undefined

  constructor(store: Store, id: string, options: ReplayingOptions) {
    const { liveFrom, liveOnMiss, model, ignore = [] } = options
    if (model !== undefined && liveFrom === undefined && !liveOnMiss)
      throw new DslError('USAGE', 'a model is for the live part of a run', {
        remedy: 'Go live on a miss, or from a position.',
      })
    this.#store = store
    this.#id = id
    this.#options = options
    this.#upstream = options.fetch ?? globalThis.fetch
    // A step goes live from its first attempt, so that its recorded failures do not use up the agent's retries.
    this.#liveSeq = liveFrom === undefined ? undefined : store.snapshot(id).resolveStart(liveFrom)
    this.#matcher = new RequestMatcher(loadRecordedRun(store, id, this.#liveSeq), [...savedRules(store, id), ...ignore])
    this.#pace = new Pace(this.run.conversations)
    this.#environment = new EnvironmentTracker(options.caller)
    if (options.liveId !== undefined) store.checkFree(options.liveId)
  }

  get run(): RecordedRun {
    return this.#matcher.run
  }

  get firstMiss(): string | undefined {
    return this.#firstMiss
  }

  /** Whether the agent has made all the required calls. */
  get isComplete(): boolean {
    return this.#matcher.unused().required.length === 0
  }

  get hasAzureCalls(): boolean {
    const { conversations, exchanges } = this.run
    const queries = [
      ...conversations.flatMap(({ remaining }) => remaining).map(({ fold }) => fold.sent?.data.wire?.extras?.query),
      ...exchanges.map(({ event }) => event.data.path),
    ]
    return queries.some((query) => String(query).includes('api-version='))
  }

  /** The formats of the calls that were recorded from the wire. */
  get formats(): ProviderFormat[] {
    const remaining = this.run.conversations.flatMap((conversation) => conversation.remaining)
    return [...new Set(remaining.flatMap(({ fold }) => fold.sent?.data.format ?? []))]
  }

  /** The agent that made the recording, if dsl knows it. */
  get recordedAgent(): string | undefined {
    return this.run.conversations[0]!.remaining[0]?.environment?.agent
  }

  /** The variables that the recorded agent logged in with. */
  get keys(): string[] {
    return [...new Set(this.run.environments.flatMap(({ keys = [] }) => keys))]
  }

  readonly fetch: typeof fetch = async (input, init) => {
    const request = new Request(input, init)
    const bytes = Buffer.from(await request.clone().arrayBuffer())
    request.signal.throwIfAborted()
    let sendLive: () => Promise<Response>
    try {
      const body = await decompressed(bytes, request.headers)
      const call = describeCall(request, body)
      // An earlier release of dsl could not decode Gemini calls, and stored them as plain HTTP exchanges.
      const isWhole = call.model && this.#matcher.exchangesAt(call).length > 0 && call.model.format === 'gemini'
      const found = this.#answer(
        isWhole ? describeCall(request, body, false) : call,
        this.#environment.observe(request.headers, body).present,
        request.signal,
      )
      if ('recorded' in found) return await found.recorded
      if (!this.#mayGoLive) return this.#miss(this.#reason(found))
      this.#goLive(found)
      const { model } = this.#options
      const live = (await this.live)?.fetch ?? this.#upstream
      sendLive = () => live(model && call.model ? withModel(request, body, call.model.format, model) : request)
    } catch (error) {
      return this.#miss(expected(error).message)
    }
    return sendLive()
  }

  readonly toolResult = (name: string, input: unknown): string => {
    const wanted = typeof input === 'string' ? (tryParseJson(input) ?? input) : input
    const { toolResults, conversations } = this.run
    const from = conversations[0]!.asked.at(-1) ?? conversations[0]!
    const index = toolResults.findIndex(({ call }) => {
      const text = call.name === name && this.translated(from, call).arguments
      return text !== false && sameJson(tryParseJson(text) ?? text, wanted)
    })
    if (index < 0) throw this.#missed(`the log has no unused result of ${name} for ${JSON.stringify(wanted)}`)
    const { content, isError } = this.translated(from, toolResults.splice(index, 1)[0]!.result)
    if (isError) throw new Error(textOf(content))
    return textOf(content)
  }

  /** Returns the recorded outcome of a wrapped tool, or undefined once the run is live and the tool itself must run. */
  toolValue(name: string, args: unknown): ToolValue | undefined {
    const found = this.#matcher.toolCall(name, args, this.#environment.observe().present)
    if ('recorded' in found) return this.translated(found.recorded, found.recorded.event.data)
    if (!this.#mayGoLive) throw this.#missed(this.#reason(found))
    this.#goLive(found)
    return undefined
  }

  /** Translates a value from the log for the current run. */
  translated<T>(from: Recorded, value: T): T {
    return this.#matcher.comparer.translator(from, this.#environment.observe().present)([value])[0]!
  }

  report(): ReplayReport {
    const report = this.#matcher.comparer.report()
    const skipped = this.isLive ? [] : this.#matcher.unused().incidental
    return {
      ...report,
      passedOver: [...report.passedOver, ...skipped.map((name) => `${name}, which was not asked for`)],
    }
  }

  /** Ends the replay. Only the first call of `close` rejects on a failure, so that the failure is reported once. */
  close(ending?: { exitCode?: number }): Promise<void> {
    if (this.#closing) return this.#closing.catch(() => {})
    return (this.#closing = this.#end(ending))
  }

  async #end(ending?: { exitCode?: number }): Promise<void> {
    this.#pace.stop()
    await (await this.live)?.close(ending)
    if (this.#firstMiss) throw new DslError('REPLAY_MISS', this.#firstMiss)
    if (this.isLive && this.#options.liveOnMiss) return
    const { required } = this.#matcher.unused()
    if (required.length > 0) {
      throw new DslError(
        'REPLAY_MISS',
        `the agent never made ${required.length} of the recorded calls, starting with ${required[0]}`,
        {
          remedy: 'If that is as it should be, record the run again.',
        },
      )
    }
    for (const rule of this.report().unmatched)
      this.#store.context.warn(`the rule ${rule} matched nothing in "${this.#id}".`)
  }

  #answer(call: HttpCall, present: Environment, signal: AbortSignal): Found<Response | Promise<Response>> {
    const { comparer } = this.#matcher
    if (call.model) {
      const found = this.#matcher.modelCall(call, present)
      if (!('recorded' in found)) return found
      const { recorded } = found
      this.served++
      return {
        recorded: this.#pace
          .before(recorded, signal)
          .then(() => respond(recorded, call.model!, comparer.translator(recorded, present), signal)),
      }
    }
    const found = this.#matcher.otherCall(call, present)
    if ('recorded' in found) {
      this.served++
      return { recorded: respondOther(found.recorded, comparer.translator(found.recorded, present), signal) }
    }
    // A known agent asks for model lists and the like when its cache is cold, and works without them, so a 404 is
    // enough.
    if (!present.agent || call.method === 'POST' || this.isLive) return found
    comparer.passedOver.add(`${call.method} ${call.path}, which is not in the log`)
    return { recorded: new Response(null, { status: 404 }) }
  }

  get #hasReachedLiveFrom(): boolean {
    return this.#liveSeq !== undefined && this.run.conversations[0]!.remaining.length === 0
  }

  /** Whether a request that matches no recorded call is forwarded to the provider. */
  get #mayGoLive(): boolean {
    return (
      this.#firstMiss === undefined && (this.isLive || this.#hasReachedLiveFrom || this.#options.liveOnMiss === true)
    )
  }

  /**
   * Starts the fork on the first live call. The fork must hold the whole run, so only the calls that it inherits are
   * still answered from the log.
   */
  #goLive(miss: Miss): void {
    if (this.isLive) return
    const { liveId, withoutFork, caller, model, onLive } = this.#options
    const store = this.#store
    const seq = this.#hasReachedLiveFrom ? this.#liveSeq! : boundaryAfter(this.run, this.#matcher.usedSeqs)
    if (!this.#hasReachedLiveFrom) onLive?.(this.#reason(miss))
    this.isLive = true
    this.#pace.stop()
    keepInherited(this.run, withoutFork ? -Infinity : seq)
    if (withoutFork) return
    const forking = store.fork(this.#id, seq, liveId ?? store.freeId(this.#id, 'live-'), {
      midTurn: 'continue',
      meta: { dslFixture: true },
    })
    this.live = forking.then((session) => new Recording(store, session, { fetch: this.#upstream, caller, model }))
  }

  /** Explains the first miss only, because later misses are consequences of the first. */
  #reason(found: Miss): string {
    return this.#firstMiss ?? found.explain(this.#options.spell ?? ruleText)
  }

  #missed(message: string): DslError {
    this.#pace.stop()
    if (this.#firstMiss === undefined) this.#options.onMiss?.(message)
    this.#firstMiss ??= message
    return new DslError('REPLAY_MISS', message)
  }

  #miss(message: string): Response {
    this.#missed(message)
    return refusal(this.#options.isBrief ? 'this request is not in the recording' : message)
  }
}

export async function replay(store: Store, id: string, options: ReplayOptions = {}): Promise<Replayer> {
  const replaying = new Replaying(store, id, options)
  const close = (): Promise<void> => replaying.close()
  const { fetch, toolResult } = replaying
  return { fetch, toolResult, report: () => replaying.report(), close, [Symbol.asyncDispose]: close }
}
