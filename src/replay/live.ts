// The part of a replay that goes to the provider, from a position or from the first miss on. A fork records it.
import { DslError } from '../model/errors.ts'
import type { ProviderFormat } from '../model/wire.ts'
import type { Store } from '../store/store.ts'
import { withBody } from './bodies.ts'
import type { ReplayingOptions } from './options.ts'
import { boundaryAfter, keepInherited, type RecordedRun } from './recorded-run.ts'
import { Recording } from './recorder.ts'

/** @internal */
export class LivePart {
  hasBegun = false
  /** The fork's recording, once a call has gone to the provider. */
  recording: Promise<Recording> | undefined
  readonly #store: Store
  readonly #id: string
  readonly #run: RecordedRun
  readonly #fromSeq: number | undefined
  readonly #options: ReplayingOptions
  readonly #upstream: typeof fetch

  /** `fromSeq` is where `liveFrom` lies. */
  constructor(store: Store, id: string, run: RecordedRun, fromSeq: number | undefined, options: ReplayingOptions) {
    if (options.model !== undefined && fromSeq === undefined && !options.liveOnMiss)
      throw new DslError('USAGE', 'a model is for the live part of a run', {
        remedy: 'Go live on a miss, or from a position.',
      })
    if (options.liveId !== undefined) store.checkFree(options.liveId)
    this.#store = store
    this.#id = id
    this.#run = run
    this.#fromSeq = fromSeq
    this.#options = options
    this.#upstream = options.fetch ?? globalThis.fetch
  }

  /** Whether a request that matches no recorded call belongs to the live part. */
  get takesMisses(): boolean {
    return this.hasBegun || this.#hasReachedStart || this.#options.liveOnMiss === true
  }

  /**
   * Starts the fork on the first live call. The fork must hold the whole run, so only the calls that it inherits are still
   * answered from the log. `usedSeqs` are those of the other events that have been served, and `reason` explains the miss.
   */
  begin(usedSeqs: readonly number[], reason: () => string): void {
    if (this.hasBegun) return
    const { liveId, withoutFork, caller, model, onLive, liveFiles } = this.#options
    const store = this.#store
    const seq = this.#hasReachedStart ? this.#fromSeq! : boundaryAfter(this.#run, usedSeqs)
    if (!this.#hasReachedStart) onLive?.(reason())
    this.hasBegun = true
    keepInherited(this.#run, withoutFork ? -Infinity : seq)
    if (withoutFork) return
    const forking = store.fork(this.#id, seq, liveId ?? store.freeId(this.#id, 'live-'), {
      midTurn: 'continue',
      meta: { dslFixture: true },
    })
    this.recording = forking.then((session) =>
      Recording.into(store, session, { fetch: this.#upstream, caller, model, files: liveFiles?.() }),
    )
  }

  /** Returns a function that sends a request on. A model call has a `format`, and goes with `body` if that is not its own. */
  async sender(
    request: Request,
    body: Buffer,
    format: ProviderFormat | undefined,
    isChanged: boolean,
  ): Promise<() => Promise<Response>> {
    const { model } = this.#options
    const send = (await this.recording)?.fetch ?? this.#upstream
    return () => send(format && (isChanged || model) ? withBody(request, body.toString(), format, model) : request)
  }

  get #hasReachedStart(): boolean {
    return this.#fromSeq !== undefined && this.#run.conversations[0]!.remaining.length === 0
  }
}
