// The public way to read a session.
import type { ModelRequest } from '../fold/request.ts'
import { type TranscriptEntry, transcriptOf } from '../fold/transcript.ts'
import type { SessionEvent } from '../model/events.ts'
import type { SessionHeader } from '../model/header.ts'
import type { BlobRef, Message } from '../model/messages.ts'
import type { ProviderFormat } from '../model/wire.ts'
import type { RequestBodies } from '../providers/providers.ts'
import { requestBody } from '../providers/render.ts'
import type { SessionDir } from '../storage/layout.ts'
import { headerOfSession } from '../storage/session-files.ts'
import type { StepPlace } from '../trajectory/parts.ts'
import type { Position } from '../trajectory/position.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'
import type { StoreContext } from './context.ts'
import { follow } from './follow.ts'
import { StoredSnapshot } from './stored-snapshot.ts'

export interface At {
  /** The default is the end of the log. */
  at?: Position
}

/** A session, read only. It holds no lock and no events: each call reads what it needs, as the log then stands. */
export class SessionLog {
  readonly id: string
  readonly header: SessionHeader
  readonly #context: StoreContext
  readonly #session: SessionDir

  /** @internal */
  constructor(context: StoreContext, session: SessionDir) {
    this.id = session.id
    this.header = headerOfSession(session)
    this.#context = context
    this.#session = session
  }

  /** @internal */
  get dir(): string {
    return this.#session.dir
  }

  /** @internal */
  snapshot(): StoredSnapshot {
    return new StoredSnapshot(this.#context, this.#session)
  }

  async messages({ at }: At = {}): Promise<Message[]> {
    return (await this.request({ at })).messages
  }

  /** The whole request: as dsl holds it, or with `format` as that provider's body. */
  request(options?: At): Promise<ModelRequest>
  request<Format extends ProviderFormat>(options: At & { format: Format }): Promise<RequestBodies[Format]>
  async request({ at, format }: At & { format?: ProviderFormat } = {}): Promise<unknown> {
    const snapshot = this.snapshot()
    const { request, fold } = await snapshot.request(snapshot.resolve(at))
    return format ? requestBody(fold, request.seq, format, (ref) => snapshot.blob(ref)) : request
  }

  /** Turns, steps, attempts and tool runs along the path to a position, with their models, tokens and times. */
  async trajectory({ at }: At = {}): Promise<Trajectory> {
    const snapshot = this.snapshot()
    return snapshot.trajectory(snapshot.resolve(at))
  }

  /** The steps of the active path. */
  async steps(): Promise<StepPlace[]> {
    return this.snapshot().steps()
  }

  async *transcript({ at }: At = {}): AsyncGenerator<TranscriptEntry> {
    const snapshot = this.snapshot()
    yield* transcriptOf(snapshot.path(snapshot.resolve(at)), snapshot.failedResults())
  }

  /** Every event from a seq on, inherited ones included. With `follow` it waits for more, until `signal` aborts. */
  async *events(options: { from?: number; follow?: boolean; signal?: AbortSignal } = {}): AsyncGenerator<SessionEvent> {
    const from = Math.max(options.from ?? 0, 0)
    yield* options.follow ? follow(this.#context, this.#session, from, options.signal) : this.snapshot().events(from)
  }

  async blob(ref: BlobRef): Promise<Uint8Array> {
    return this.snapshot().blob(ref)
  }
}
