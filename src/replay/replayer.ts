// Answers an agent's requests from a log.
import { missText, type ReplayDifference } from '../matching/miss.ts'
import { ruleText } from '../matching/rules.ts'
import { DslError, expected } from '../model/errors.ts'
import { defined, sameJson, tryParseJson } from '../model/json.ts'
import { textOf } from '../model/messages.ts'
import type { ToolValue } from '../model/recording.ts'
import type { Store } from '../store/store.ts'
import { decompressed, readRequest } from './bodies.ts'
import { BodyParser } from './body-parser.ts'
import { agentOf, Comparer } from './comparer.ts'
import { LivePart } from './live.ts'
import type { ReplayingOptions } from './options.ts'
import { describeCall, type HttpCall, refusal } from './http-call.ts'
import { listed, type ReplayReport } from './report.ts'
import { Pace } from './pace.ts'
import { type Lookup, RequestMatcher, versionHint } from './request-matcher.ts'
import { respond, respondOther } from './responding.ts'
import { savedRules } from './saved-rules.ts'
import { checkQuoting, pidsKilledBy, RecordedTools } from './recorded-tools.ts'
import { ScratchChecks } from './scratch-checks.ts'
import { ServedSteps } from './served-steps.ts'
import { dropStartedBy, loadRecordedRun, type Recorded, type RecordedRun } from './recorded-run.ts'
import { EnvironmentTracker, type Environment } from './environment.ts'

type Miss = Lookup<unknown>

interface Answered {
  response: Response | Promise<Response>
}

/** @internal */
export class Replaying {
  /** How many calls have been answered from the log. */
  answered = 0
  /** Says that the agent is of another version than was recorded, or is empty. */
  versionHint = ''
  /** The part of the run that goes to the provider. */
  readonly live: LivePart
  readonly #store: Store
  readonly #id: string
  readonly #options: ReplayingOptions
  readonly #matcher: RequestMatcher
  readonly #served: ServedSteps
  readonly #checks: ScratchChecks | undefined
  readonly #pace: Pace
  readonly #environment: EnvironmentTracker
  readonly #parser = new BodyParser()
  #queue: Promise<unknown> = Promise.resolve()
  #firstMiss: string | undefined
  #firstDifferences: ReplayDifference[] = []
  #closing: Promise<void> | undefined

  constructor(store: Store, id: string, options: ReplayingOptions) {
    const { liveFrom, ignore = [], caller, files, uncaptured = new Set() } = options
    this.#store = store
    this.#id = id
    this.#options = options
    // A step goes live from its first attempt, so that its recorded failures do not use up the agent's retries.
    const liveSeq = liveFrom === undefined ? undefined : store.snapshot(id).resolveStart(liveFrom)
    const run = loadRecordedRun(store, id, liveSeq)
    // The last step before `liveFrom` has its results in a later call.
    const whole = liveSeq === undefined ? run : loadRecordedRun(store, id)
    this.live = new LivePart(store, id, run, liveSeq, options)
    // A caller that records the whole run anew must see its real calls, so none is served to it.
    const isKnown = (call: Recorded): boolean =>
      !options.withoutFork && agentOf(call, { agent: caller?.agent?.name }) !== undefined
    const tools = new RecordedTools(whole, isKnown)
    const { pids, sourceOf } = tools
    const comparer = new Comparer(run.environments, [...savedRules(store, id), ...ignore], {
      uncaptured,
      pids,
      sourceOf,
    })
    this.#served = new ServedSteps(whole, tools, comparer.callRules, files !== undefined)
    dropStartedBy(run, (callId) => this.#served.isUnrun(callId))
    this.#matcher = new RequestMatcher(run, comparer, this.#served)
    this.#checks = files && new ScratchChecks(files, run, tools, comparer)
    this.#pace = new Pace(this.run.conversations)
    this.#environment = new EnvironmentTracker(caller)
  }

  get run(): RecordedRun {
    return this.#matcher.run
  }

  get firstMiss(): string | undefined {
    return this.#firstMiss
  }

  /** What has differed so far in a scratch checkout, or in place at the first miss. */
  get differences(): ReplayDifference[] {
    return this.#checks?.differences ?? this.#firstDifferences
  }

  /** Whether the agent has made all the required calls. */
  get isComplete(): boolean {
    return this.#matcher.unused().required.length === 0
  }

  /** Call before an agent starts in a scratch checkout. */
  async prepareFiles(): Promise<void> {
    await this.#options.files?.start(this.run.conversations[0]!.remaining[0])
  }

  readonly fetch: typeof fetch = async (input, init) => {
    const { request, bytes } = await readRequest(input, init)
    request.signal.throwIfAborted()
    let sendLive: () => Promise<Response>
    try {
      const body = await decompressed(bytes, request.headers)
      const caller = { env: this.#environment.variables }
      const call = describeCall(request, body, caller, this.#parser)
      const { present } = this.#environment.observe(request.headers, call)
      // An earlier release of dsl could not decode Gemini calls, and stored them as plain HTTP exchanges.
      const isWhole = call.model?.format === 'gemini' && this.#matcher.hasExchangeAt(call)
      const found =
        call.model && !isWhole
          ? await this.#inTurn(() => this.#answerModelCall(call, present, request.signal))
          : this.#answerOther(isWhole ? describeCall(request, body, caller) : call, present, request.signal)
      if ('response' in found) return await found.response
      if (!this.#mayGoLive) return this.#miss(this.#reason(found))
      this.#goLive(found)
      const restored = call.model && this.#served.restored(body, (from, item) => this.translated(from, item))
      const whole = request.body ? new Request(request, { method: request.method, body: bytes }) : request
      sendLive = await this.live.sender(whole, restored ?? body, call.model?.format, restored !== undefined)
    } catch (error) {
      return this.#miss(expected(error).message)
    }
    return sendLive()
  }

  readonly toolResult = (name: string, input: unknown): string => {
    const wanted = typeof input === 'string' ? (tryParseJson(input) ?? input) : input
    const { toolResults, conversations } = this.run
    const from = conversations[0]!.asked.at(-1) ?? conversations[0]!
    const index = toolResults.findIndex((one) => {
      const text = one.name === name && this.translated(from, one.call()).arguments
      return text !== false && sameJson(tryParseJson(text) ?? text, wanted)
    })
    if (index < 0) throw this.#missed(`the log has no unused result of ${name} for ${JSON.stringify(wanted)}`)
    const { content, isError } = this.translated(from, toolResults.splice(index, 1)[0]!.result())
    if (isError) throw new Error(textOf(content))
    return textOf(content)
  }

  /** Returns the recorded outcome of a wrapped tool, or undefined once the run is live and the tool itself must run. */
  toolValue(name: string, args: unknown): ToolValue | undefined {
    const found = this.#matcher.toolCall(name, args, this.#environment.observe().present)
    if (found.nearest?.isMatch) {
      found.nearest.use()
      return this.translated(found.nearest.recorded, found.nearest.recorded.event.data)
    }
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
    const skipped = this.live.hasBegun ? [] : this.#matcher.unused().incidental
    const served = this.#served.report()
    const { checkout, uncompared = [] } = this.#options.files ?? {}
    const files =
      [...uncompared].length > 0 ? [`the content of ${listed([...uncompared])}, which cannot be compared`] : []
    return defined({
      ...report,
      passedOver: [...report.passedOver, ...files, ...skipped.map((name) => `${name}, which was not asked for`)],
      served: served.length > 0 ? served : undefined,
      files: checkout && Object.fromEntries([...checkout.sources].map(([source, paths]) => [source, [...paths]])),
    })
  }

  /** Ends the replay. Only the first call of `close` rejects on a failure, so that the failure is reported once. */
  close(ending?: { exitCode?: number }): Promise<void> {
    if (this.#closing) return this.#closing.catch(() => {})
    return (this.#closing = this.#end(ending))
  }

  async #end(ending?: { exitCode?: number }): Promise<void> {
    this.#pace.stop()
    await this.#queue
    await (await this.live.recording)?.close(ending)
    if (this.#firstMiss) throw new DslError('REPLAY_MISS', this.#firstMiss)
    if (this.live.hasBegun && this.#options.liveOnMiss) return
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
    if (this.#checks && !this.live.hasBegun && this.#options.liveFrom === undefined) {
      const { present } = this.#environment.observe()
      await this.#checks.look(present)
      this.#checks.add(await this.#checks.fileDifferences(undefined, present))
      this.#checks.compareExit(ending?.exitCode)
    }
    // A rule for a command or a file is needed only in the runs in which that differs, so no warning names it.
    for (const rule of this.report().unmatched.filter((name) => !/^(output|file): /.test(name)))
      this.#store.context.warn(`the rule ${rule} matched nothing in "${this.#id}".`)
  }

  /** Model calls are matched one at a time, since each looks at the files, and may write some. */
  #inTurn<T>(action: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(action)
    this.#queue = result.catch(() => {})
    return result
  }

  async #answerModelCall(call: HttpCall, present: Environment, signal: AbortSignal): Promise<Answered | Miss> {
    const checks = this.live.hasBegun ? undefined : this.#checks
    await checks?.look(present)
    // In place, a tool that runs after a difference would work on the user's own files.
    const goesOn = checks !== undefined && !this.#mayGoLive && this.#firstMiss === undefined
    const found = this.#matcher.modelCall(call, present, goesOn)
    if (!found.nearest || !(found.nearest.isMatch || goesOn)) return found
    const { recorded, differences, use } = found.nearest
    const { isSide } = this.run.conversations.find(({ snapshot }) => snapshot === recorded.snapshot)!
    const files = (!isSide && (await checks?.fileDifferences(recorded, present))) || []
    if (files.length > 0 && !goesOn)
      return { explain: (formatRule) => `the files differ from the log ${missText(files, formatRule)}` }
    checks?.add([...differences(), ...files])
    this.versionHint ||= versionHint(recorded, present, '')
    use()
    const { comparer } = this.#matcher
    const translate = comparer.translator(recorded, present)
    checkQuoting(recorded, translate)
    this.answered++
    // A process id with no pair is not this run's, and may be that of any process on the machine.
    this.#served.serveIf(recorded, (action) => pidsKilledBy(action).some((pid) => !comparer.isPaired(recorded, pid)))
    if (!isSide) await checks?.beforeAnswer(recorded, this.#served)
    const prepare = <T>(values: T[]): T[] => this.#served.renamed(recorded, translate(values))
    return { response: this.#pace.before(recorded, signal).then(() => respond(recorded, call.model!, prepare, signal)) }
  }

  #answerOther(call: HttpCall, present: Environment, signal: AbortSignal): Answered | Miss {
    const { comparer } = this.#matcher
    const found = this.#matcher.otherCall(call, present)
    if (found.nearest?.isMatch) {
      const { recorded, use } = found.nearest
      use()
      this.answered++
      return { response: respondOther(recorded, comparer.translator(recorded, present), signal) }
    }
    // A known agent asks for model lists and the like when its cache is cold, and works without them, so a 404 is
    // enough.
    if (!present.agent || call.method === 'POST' || this.live.hasBegun) return found
    comparer.passedOver.add(`${call.method} ${call.host}${call.path}, which is not in the log`)
    return { response: new Response(null, { status: 404 }) }
  }

  /** Whether a request that matches no recorded call is forwarded to the provider. */
  get #mayGoLive(): boolean {
    return this.#firstMiss === undefined && this.live.takesMisses
  }

  #goLive(miss: Miss): void {
    this.#pace.stop()
    this.live.begin(this.#matcher.usedSeqs, () => this.#reason(miss))
  }

  /** Explains the first miss only, because later misses are consequences of the first. */
  #reason(found: Miss): string {
    if (this.#firstMiss === undefined && !this.#mayGoLive) this.#firstDifferences = found.nearest?.differences() ?? []
    return this.#firstMiss ?? found.explain(this.#options.formatRule ?? ruleText)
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
