// The one writer. It checks each event against the fold, and hands it through the gate to the appender.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import type { Fold } from '../fold/fold.ts'
import { brokenRule } from '../fold/turns.ts'
import { blobRef } from '../io/hash.ts'
import type { Job } from '../io/syncs.ts'
import { toEvent } from '../model/drafts.ts'
import { DslError } from '../model/errors.ts'
import type { EventDraft, SessionEvent } from '../model/events.ts'
import { mayHaveText, type SessionHeader } from '../model/header.ts'
import { snapshotJson } from '../model/json.ts'
import { type BlobRef, findBlobRefs } from '../model/messages.ts'
import { checkKnownType } from '../model/registry.ts'
import { isCoreType } from '../model/shapes.ts'
import type { KnownSecrets } from '../secrets/known.ts'
import { Appender } from '../storage/appender.ts'
import { backUp, removeBackup } from '../storage/backups.ts'
import { BLOB_MARK, readBlob, writingBlob } from '../storage/blobs.ts'
import { removeText } from '../storage/fixture-files.ts'
import type { SessionDir } from '../storage/layout.ts'
import { withSum } from '../storage/lines.ts'
import type { ForkEntry, Manifest } from '../storage/manifest.ts'
import type { OpenFile } from '../storage/open-file.ts'
import { type DeltaEvent, isPackable } from '../storage/packer.ts'
import { encodeRow, rowJson } from '../storage/rows.ts'
import type { SessionFiles } from '../storage/session-files.ts'
import { setAside } from '../storage/set-aside.ts'
import type { StoreContext } from './context.ts'
import { learnSecrets } from './credentials.ts'
import { Gate } from './gate.ts'
import { type Ancestor, lineageOf } from './lineage.ts'
import { StoredSnapshot } from './stored-snapshot.ts'

const REMEMBERED = 8

/** A long import lets timers and signals in after this many events. */
const EVENTS_PER_PAUSE = 4096

export class Writer {
  readonly context: StoreContext
  readonly session: SessionDir
  readonly header: SessionHeader
  readonly fork: ForkEntry | undefined
  readonly #self: Ancestor
  readonly #lock: OpenFile
  #lineage: Ancestor[] | undefined
  /** The state at the last few places that a rewind or fork is likely to name. */
  readonly #recent = new Map<number, Fold>()
  readonly #appender: Appender
  readonly #gate: Gate
  /** The files that the backup of a withheld session has for good. */
  readonly #backedUp = new Set<string>()
  #fold: Fold
  #nextSeq: number
  /** Why it does no more work. */
  #stopped: DslError | undefined
  #state: 'open' | 'closing' | 'released' = 'open'
  /** An earlier writer met secrets that this one has not seen. */
  #mustRecall: boolean
  /** The text of a recording or a copy goes before the first event that would outdate it. */
  #mayHaveText: boolean

  /** `fold` is the state at the end of `files`, which were loaded under `lock`. `known` may be shared with other writers. */
  constructor(context: StoreContext, files: SessionFiles, fold: Fold, lock: OpenFile, known?: KnownSecrets) {
    this.context = context
    this.session = { volume: files.volume, id: files.id, dir: files.dir }
    this.#self = { ...this.session, manifest: files.manifest }
    this.header = files.manifest.header
    this.fork = files.manifest.fork
    this.#lock = lock
    this.#mustRecall = files.manifest.withheld !== undefined
    this.#mayHaveText = mayHaveText(this.header.meta)
    this.#fold = fold
    this.#nextSeq = files.lastSeq + 1
    this.#appender = new Appender(files, lock, (block, text) => this.#gate.deltas(block, text))
    this.#gate = new Gate(this, this.#appender, known)
    try {
      this.#io(() => this.#appender.recover(files))
    } catch (error) {
      this.releaseFiles()
      throw error
    }
  }

  get fold(): Fold {
    return this.#fold
  }

  get nextSeq(): number {
    return this.#nextSeq
  }

  /** Whether it has events that are not durable yet, and can still become so. */
  get isBehind(): boolean {
    return !this.#stopped && this.#appender.syncedSeq < this.#nextSeq - 1
  }

  /** The manifest as it was when this writer opened the session. */
  get manifest(): Manifest {
    return this.#self.manifest
  }

  get segmentStarts(): readonly number[] {
    return this.#appender.segmentStarts
  }

  get lineage(): Ancestor[] {
    return (this.#lineage ??= lineageOf(this.#self))
  }

  /** The state just after a seq, if it is at hand without reading the log. */
  remembered(seq: number): Fold | undefined {
    return (seq === this.#nextSeq - 1 ? this.#fold : this.#recent.get(seq))?.clone()
  }

  async foldAt(seq: number): Promise<Fold> {
    return this.remembered(seq) ?? this.snapshot().fold(seq)
  }

  /** Adds a new event, under every rule. `fold` is for a rewind: the state at its target. */
  append(draft: EventDraft, fold = this.#fold): SessionEvent {
    const event = this.#toEvent(draft)
    if (event.type === 'session/rewind' && fold === this.#fold) {
      throw new DslError('INVALID_EVENT', 'a session/rewind cannot be appended', {
        remedy: 'Use rewind() or "dsl rewind".',
      })
    }
    if (!event.ignorable && !isCoreType(event.type)) checkKnownType(event.type, event.seq, this.context.allowTypes)
    const rule = brokenRule(fold.facts.turns, event)
    if (rule) throw new DslError('TURN_RULE', `${event.type} breaks a turn rule: ${rule}`, { seq: event.seq })
    return this.#store(event, fold)
  }

  /** Adds history from elsewhere. It may break turn rules, hold unknown types and rewind, but it must project. */
  async adopt(
    drafts: Iterable<EventDraft>,
    takeData = snapshotJson,
    onStored?: (event: SessionEvent) => void,
  ): Promise<void> {
    for (const draft of drafts) {
      const event = this.#toEvent(draft, takeData)
      this.#store(event, event.type === 'session/rewind' ? await this.foldAt(event.data.to) : this.#fold)
      onStored?.(event)
      // Other sessions of an import go on while this one waits for the syncs that start a segment.
      if (this.#appender.lacksSegment) await this.#inBackground(() => this.#appender.readying())
      if (this.#nextSeq % EVENTS_PER_PAUSE === 0) await yieldToLoop()
    }
  }

  putBlob(bytes: Uint8Array, mediaType: string): BlobRef {
    const ref = blobRef(bytes, mediaType)
    this.#io(() => this.#appender.jobs.now(this.#writingBlob(ref, bytes)))
    return ref
  }

  putBlobInBackground(ref: BlobRef, bytes: Uint8Array): Promise<void> {
    return this.#inBackground(() => this.#writingBlob(ref, bytes))
  }

  setAside(label: string, bytes: Uint8Array): void {
    this.#io(() => {
      this.#appender.endRun()
      this.#gate.setAside(bytes)
      setAside(this.session, label, bytes)
    })
  }

  /** The secrets that this session has met, for the writer of a subagent. */
  knownSecrets(): KnownSecrets {
    if (this.#mustRecall) learnSecrets(this.snapshot(), this.#gate.known)
    this.#mustRecall = false
    return this.#gate.known
  }

  /** For secrets that are known from elsewhere, and that this session may hold already. */
  lookBack(values: string[]): void {
    for (const value of values) this.#gate.known.add(value, 'credential')
    this.write()
    this.#io(() => this.#gate.lookBack(values))
  }

  withholdFrom(seq: number, kind: string): void {
    this.write()
    this.#io(() => this.#gate.withholdFrom(seq, kind))
  }

  /** Whether git is kept from the end of the session for good, and not only while a stream is in doubt. */
  get isWithheld(): boolean {
    return this.#appender.withheldFrom !== undefined && !this.#gate.isInDoubt
  }

  withholdRest(): void {
    this.write()
    this.#io(() => this.#gate.withholdRest())
  }

  letIntoGit(): void {
    this.#io(() => this.#appender.letIntoGit())
    removeBackup(this.session)
  }

  blob(ref: BlobRef): Buffer {
    return readBlob(this.lineage, ref)
  }

  /** The log with all that has been appended. */
  snapshot(): StoredSnapshot {
    if (this.#state !== 'released') this.write()
    return new StoredSnapshot(this.context, this.session)
  }

  /** What has been appended then survives a kill. */
  write(): void {
    this.#io(() => this.#appender.write())
  }

  /** Like `flush`, for a caller that cannot wait. It blocks the event loop. */
  flushNow(): void {
    this.#io(() => this.#appender.jobs.now(this.#appender.committing()))
    this.#backUp()
  }

  /** What has been appended then survives a power cut. Of several flushes that wait, the first does the sync for all. */
  flush(): Promise<void> {
    return this.#inBackground(() => this.#appender.committing())
  }

  /** A flush that nobody waits for. With nothing to acknowledge, it spares the look at the files afterwards. */
  flushUnasked(): Promise<void> {
    return this.#inBackground(() => this.#appender.flushing())
  }

  seal(): Promise<void> {
    return this.#inBackground(() => this.#appender.sealing())
  }

  /** Takes no more events, seals, and lets go. */
  async close(): Promise<void> {
    if (this.#state === 'open') this.#state = 'closing'
    await this.seal().finally(() => this.release())
  }

  /** Lets go of the files and the lock, without writing. */
  release(): void {
    if (this.#state === 'released') return
    this.releaseFiles()
    this.#lock.close()
  }

  /** For a writer whose lock another goes on with. */
  releaseFiles(): void {
    if (this.#appender.withheldFrom !== undefined) backUp(this.session, this.context.warn, this.#backedUp)
    this.#state = 'released'
    this.#stop(this.#closedError())
    this.#appender.release()
    this.#gate.close()
  }

  #closedError(): DslError {
    return new DslError('SESSION_CLOSED', `the session "${this.session.id}" is closed`, {
      remedy: 'Open it again with store.open.',
    })
  }

  #writingBlob(ref: BlobRef, bytes: Uint8Array): Job {
    this.#appender.endRun()
    this.#gate.blob(bytes)
    return writingBlob(this.session, ref, bytes)
  }

  #toEvent(draft: EventDraft, takeData?: typeof snapshotJson): SessionEvent {
    if (this.#stopped) throw this.#stopped
    if (this.#state === 'closing') throw this.#closedError()
    if (draft.seq !== undefined && draft.seq !== this.#nextSeq) {
      throw new DslError(
        'INVALID_EVENT',
        `the event has seq ${JSON.stringify(draft.seq)}, but the next seq is ${this.#nextSeq}`,
        {
          remedy: 'Leave seq out to have it counted for you.',
        },
      )
    }
    return toEvent(draft, this.#nextSeq, draft.time ?? this.context.now(), takeData)
  }

  /** Whatever can refuse the event comes before the fold takes it. */
  #store(event: SessionEvent, fold: Fold): SessionEvent {
    const json = isPackable(event) ? undefined : rowJson(event)
    const row = json === undefined ? undefined : { json, line: withSum(json) }
    if (row?.json.includes(BLOB_MARK)) for (const ref of findBlobRefs(event.data)) this.blob(ref)
    fold.apply(event)
    this.#fold = fold
    this.#nextSeq++
    if (event.type === 'turn/end' || event.type === 'checkpoint/created') {
      this.#recent.set(event.seq, fold.clone())
      if (this.#recent.size > REMEMBERED) this.#recent.delete(this.#recent.keys().next().value!)
    }
    try {
      if (this.#mayHaveText && event.type !== 'checkpoint/created') {
        removeText(this.session)
        this.#mayHaveText = false
      }
      if (row === undefined) this.#appender.pushDelta(event as DeltaEvent)
      else this.#pushRow(event, row)
    } catch (error) {
      throw this.#stop(error)
    }
    return event
  }

  #pushRow(event: SessionEvent, { json, line }: { json: string; line: Buffer }): void {
    this.#appender.endRun()
    const places = this.#gate.event(event, json)
    const secrets = [...(event.secrets ?? []), ...places]
    this.#appender.pushRow(places.length > 0 ? encodeRow({ ...event, secrets }) : line, event.seq)
  }

  #io<T>(action: () => T): T {
    if (this.#stopped) throw this.#stopped
    try {
      return action()
    } catch (error) {
      throw this.#stop(error)
    }
  }

  async #inBackground(makeJob: () => Job): Promise<void> {
    const job = this.#io(makeJob)
    await this.#appender.jobs.inBackground(job).catch((error: unknown) => {
      throw this.#stop(error)
    })
    this.#backUp()
  }

  /** A stream is often withheld for a moment only, which is not worth a backup. */
  #backUp(): void {
    if (this.isWithheld && this.#state !== 'released') backUp(this.session, this.context.warn, this.#backedUp)
  }

  /** The first failure is final: after it, nobody knows what the files hold. */
  #stop(cause: unknown): DslError {
    const remedy = 'Flushed events are safe. Fix the cause, then close the session and open it again.'
    const problem = `writing "${this.session.id}" failed: ${(cause as Error).message}`
    this.#stopped ??= cause instanceof DslError ? cause : new DslError('WRITE_FAILED', problem, { remedy, cause })
    this.#appender.jobs.stop(this.#stopped)
    return this.#stopped
  }
}
