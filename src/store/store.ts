// The store: create, open, read, fork, copy and remove the sessions of one directory.
import { basename, resolve } from 'node:path'
import { turnClosers } from '../fold/closers.ts'
import type { Disk } from '../io/disk.ts'
import { loadXxhash } from '../io/hash.ts'
import { nodeDisk } from '../io/node-disk.ts'
import { configDirOf, personalStoreOf } from '../io/user-dirs.ts'
import { beforeDamage } from '../log/before-damage.ts'
import { forkStart } from '../log/branching.ts'
import { type StoreContext, warnOf } from '../log/context.ts'
import { createWriter, type NewSession, openWriter, withWriter } from '../log/lifecycle.ts'
import { SessionLog } from '../log/log.ts'
import { Session } from '../log/session.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { Writer } from '../log/writer.ts'
import { DslError } from '../model/errors.ts'
import type { EventDraft, MidTurn } from '../model/events.ts'
import type { SessionHeader, SessionMeta } from '../model/header.ts'
import { checkSessionId, isSessionId, suffixedId } from '../model/ids.ts'
import { sameJson } from '../model/json.ts'
import { backUp } from '../storage/backups.ts'
import { diskCache, memoryCache } from '../storage/cache.ts'
import { type FixtureFile, fixturePath, readFixtureFile, writeFixtureFile } from '../storage/fixture-files.ts'
import { cliName, cliPath, ownerOf, SEGMENT_BYTES, sessionDir, splitPath, type Volume } from '../storage/layout.ts'
import { hasRemains } from '../storage/left-over.ts'
import { withLock } from '../storage/lock.ts'
import { headOf } from '../storage/manifest.ts'
import {
  filesStamp,
  headerOfSession,
  isSession,
  linkedIds,
  linkedNames,
  loadSessionFiles,
  notFound,
  sessionHeaders,
  sessionIds,
} from '../storage/session-files.ts'
import { checkFree, makeStore } from '../storage/staging.ts'
import { checkStorePath } from '../storage/store-path.ts'
import type { Position } from '../trajectory/position.ts'
import { type Copied, copySessions } from './copy.ts'
import { Draft } from './draft.ts'
import { listSessions, newestOf, type SessionSummary } from './listing.ts'
import { defaultStore, foundByItself, isPersonalStore } from './location.ts'
import { PendingRecording, recoverRecordings } from './pending.ts'
import { type Removal, removeSessions } from './remove.ts'
import { idsShortenedTo } from './short-ids.ts'
import { Soundness } from './soundness.ts'
import { withSubagents } from './subagents.ts'
import { Traces } from './traces.ts'

export interface StoreOptions {
  /** Unknown event types to treat as ignorable. */
  allowTypes?: readonly string[]
  /** With `false`, nothing is read from or written to the cache on disk. */
  cache?: boolean
  /** Gets what the user should be told, such as that a credential was logged. Default: `process.emitWarning`. */
  onWarning?: (message: string) => void
  /** @internal */
  disk?: Disk
  /** @internal */
  segmentBytes?: number
  /** @internal */
  now?: () => number
  /** @internal The store whose price file applies, if not this one. */
  pricedBy?: string
}

/** A directory of sessions. */
export class Store {
  /** @internal */
  readonly context: StoreContext
  /** The sessions that are being made. They are not in the directory yet, but their ids are taken. */
  readonly #starting = new Set<string>()

  /** @internal */
  constructor(context: StoreContext) {
    this.context = context
  }

  get dir(): string {
    return this.context.volume.root
  }

  /** @internal */
  get isPersonal(): boolean {
    return this.context.volume.isPersonal === true
  }

  /** `seed` is earlier history to start with. Like an import, it may break turn rules. */
  async create(id: string, { meta, seed }: { meta?: SessionMeta; seed?: Iterable<EventDraft> } = {}): Promise<Session> {
    const fill = seed && ((writer: Writer) => writer.adopt(seed))
    return this.start(id, { meta, fill })
  }

  /** @internal */
  async start(id: string, options: NewSession): Promise<Session> {
    this.#starting.add(id)
    try {
      return new Session(await createWriter(this.context, id, options))
    } finally {
      this.#starting.delete(id)
    }
  }

  /** Takes the lock and goes on. A turn that a crash left open is closed, unless `repair` is false. */
  async open(id: string, { repair = true }: { repair?: boolean } = {}): Promise<Session> {
    const writer = await openWriter(this.context, id)
    try {
      const session = new Session(writer)
      if (repair) await session.closeOpenTurn()
      return session
    } catch (error) {
      writer.release()
      throw error
    }
  }

  /** Reads without a lock. */
  async get(id: string): Promise<SessionLog> {
    return new SessionLog(this.context, sessionDir(this.context.volume, checkSessionId(id)))
  }

  /** Every session. One that cannot be read is listed with its error. */
  async list(): Promise<SessionSummary[]> {
    return listSessions(this.context)
  }

  /** A new session that goes on from a position (default: the end) of another. It copies nothing. */
  async fork(
    source: string | Session | SessionLog,
    boundary?: Position,
    childId?: string,
    options: { midTurn?: MidTurn; meta?: SessionMeta } = {},
  ): Promise<Session> {
    const live = source instanceof Session && !source.closed ? source : undefined
    await live?.flush()
    const log = typeof source === 'string' ? await this.get(source) : await this.#own(source)
    return this.forking(async () => {
      const snapshot = log.snapshot()
      const seq = snapshot.resolveBoundary(boundary)
      const fold = live?.writer.remembered(seq) ?? (await snapshot.fold(seq))
      const fork = forkStart(snapshot, seq, fold, options.midTurn)
      const close = (writer: Writer): void => {
        for (const draft of turnClosers(fold.facts.turns, { kind: 'forked' }, { cutSeq: seq })) writer.append(draft)
      }
      const id = childId ?? this.freeId(log.id, 'fork-')
      const fill = fork.entry.midTurn === 'close' ? close : undefined
      return this.start(id, { meta: options.meta, fork, fill })
    })
  }

  /** Writes a self-contained copy, with copies of its subagents. `to` is the store for it; by default, this one. */
  async copy(id: string, newId: string, { to = this }: { to?: Store } = {}): Promise<Copied[]> {
    return copySessions([...this.family(id).values()], to.context, newId)
  }

  /** Removes sessions with their subagents, unless a fork needs one or a writer has it open. */
  remove(ids: string | string[], { force = false }: { force?: boolean } = {}): Promise<Removal> {
    return removeSessions(this.context, [ids].flat(), force)
  }

  /** Seals a session's open segment. Returns the head that then covers all of its events. */
  seal(id: string): Promise<{ events: number; head: string }> {
    return withWriter(openWriter(this.context, id), async (writer) => {
      await writer.seal()
      const { manifest, lastSeq } = loadSessionFiles(writer.session)
      return { events: lastSeq + 1, head: headOf(manifest) }
    })
  }

  /** The ids of all sessions, in order. Unlike `list`, it reads none of them. */
  ids(): string[] {
    return sessionIds(this.context.volume)
  }

  has(id: string): boolean {
    return isSessionId(id) && isSession(sessionDir(this.context.volume, id))
  }

  /** @internal Whether a session is gone but for its withheld part, which `repair` and `rm` still take. */
  hasRemainsOf(id: string): boolean {
    return isSessionId(id) && !this.has(id) && hasRemains(sessionDir(this.context.volume, id))
  }

  /** @internal The store as a clone has it, in which no session has its withheld part. */
  asCloned(): Store {
    const volume = { ...this.context.volume, hidesWithheld: true } as const
    return new Store({ ...this.context, volume, cache: memoryCache(), warn: () => {} })
  }

  /** @internal Whether a directory is a session, of any store. */
  hasAt(dir: string): boolean {
    return isSession({ volume: this.context.volume, id: basename(dir), dir })
  }

  /**
   * @internal The id that is given, or else the only one that starts so or has that short form. If none does, `last` is
   * the newest session.
   */
  findId(start: string): string | undefined {
    if (this.has(start)) return start
    const ids = start === '' ? [] : this.ids()
    const matches = ids.filter((id) => id.startsWith(start))
    if (matches.length === 1) return matches[0]!
    const shortened = idsShortenedTo(start, ids)
    if (shortened.length === 1) return shortened[0]!
    const newest = matches.length === 0 && start === 'last' && newestOf(listSessions(this.context))
    if (newest) return newest.id
    if (matches.length === 0) return undefined
    throw new DslError('USAGE', `"${start}" starts ${matches.length} ids: ${matches.slice(0, 8).join(', ')}`, {
      remedy: 'Give more of the id.',
    })
  }

  /** @internal */
  notFound(id: string): DslError {
    return notFound(sessionDir(this.context.volume, id))
  }

  /** @internal The header of each session that has a readable one. */
  headers(): Map<string, SessionHeader> {
    return sessionHeaders(this.context.volume)
  }

  /** @internal Whether a session was recorded from the wire. This reads only its header. */
  isRecording(id: string): boolean {
    return headerOfSession(sessionDir(this.context.volume, id)).meta.dslFixture === true
  }

  /** @internal A session as the CLI takes it. */
  nameOf(id: string): string {
    return cliName(sessionDir(this.context.volume, id))
  }

  /** @internal The same, from any directory. */
  pathOf(id: string): string {
    return cliPath(sessionDir(this.context.volume, id))
  }

  /** @internal */
  snapshot(id: string): StoredSnapshot {
    return new StoredSnapshot(this.context, sessionDir(this.context.volume, checkSessionId(id)))
  }

  /** @internal Changes whenever the session's files do. */
  stampOf(id: string): string {
    return filesStamp(sessionDir(this.context.volume, id))
  }

  /** @internal Throws if a sealed segment of the session, or one that it inherits, no longer matches its hash. */
  checkSound(id: string): void {
    const traces = new Traces(this.context)
    new Soundness(traces, this.context.cache).check(traces.open(checkSessionId(id)))
  }

  /** @internal The events of a damaged session, up to the damage. */
  beforeDamage(id: string, fault: DslError): Snapshot {
    return beforeDamage(this.context, sessionDir(this.context.volume, checkSessionId(id)), fault)
  }

  /** @internal A session, then its subagents and theirs. */
  family(id: string): Map<string, StoredSnapshot> {
    return withSubagents(this.context, id)
  }

  /** @internal The session whose folder this one lies in, or else itself. */
  ownerOf(id: string): string {
    return ownerOf(sessionDir(this.context.volume, id)) ?? id
  }

  /** @internal Throws if the id is none, or is taken. */
  checkFree(id: string): void {
    checkFree(sessionDir(this.context.volume, checkSessionId(id)))
  }

  /** @internal A store in which to make a session out of sight. It takes the place of any of that id when it is published. */
  draft(id: string): { store: Store; publish(): Promise<void>; close(): void } {
    const draft = new Draft(this.context, id, { replaces: true })
    return { store: new Store(draft.context), publish: () => draft.publish(), close: () => draft.close() }
  }

  /** @internal Like `draft`, but under `dir`, outside this store. If the process is killed, `recover` moves the session in. */
  pending(id: string, dir: string): ReturnType<Store['draft']> {
    const pending = new PendingRecording(this.context, id, dir)
    return { store: new Store(pending.context), publish: () => pending.publish(), close: () => pending.close() }
  }

  /** @internal Moves in the recordings for this store that were cut short under `dir`. */
  recover(dir: string): Promise<void> {
    return recoverRecordings(this.context, dir, (id) => (this.has(id) ? this.freeId(id, 'recovered-') : id))
  }

  /** @internal A file beside a recording's log. */
  fixtureFile(
    id: string,
    file: FixtureFile,
  ): { path: string; read(): string | undefined; write(text: string | Uint8Array): Promise<void> } {
    const session = sessionDir(this.context.volume, checkSessionId(id))
    return {
      path: fixturePath(session, file),
      read: () => readFixtureFile(session, file),
      write: async (text) => {
        await writeFixtureFile(session, file, text)
        const { volume, warn } = this.context
        for (const one of [id, ...linkedIds(volume, id)]) backUp(sessionDir(volume, one), warn)
      },
    }
  }

  /** @internal Imports take turns, since each decides what is new by what the store holds. */
  importing<T>(action: () => Promise<T>): Promise<T> {
    makeStore(this.context.volume)
    return withLock(this.context.volume, 'import', 'exclusive', action)
  }

  /** @internal While the action makes a fork, no session is removed. */
  forking<T>(action: () => Promise<T>): Promise<T> {
    return withLock(this.context.volume, 'lineage', 'shared', action)
  }

  /** @internal The first of `base-label1`, `base-label2`, ... that is not taken. */
  freeId(base: string, label: string, reserved: Iterable<string> = []): string {
    const { volume } = this.context
    const taken = new Set([...volume.disk.list(this.dir), ...linkedNames(volume, base), ...this.#starting, ...reserved])
    let count = 1
    while (taken.has(suffixedId(base, label + count))) count++
    return suffixedId(base, label + count)
  }

  /** The log here that a handle stands for. Its id alone may name another session: in another store, or made since. */
  async #own(source: Session | SessionLog): Promise<SessionLog> {
    const { volume } = this.context
    const there = source instanceof Session ? source.writer.session.dir : source.dir
    const isHere = volume.disk.stat(there)?.id === volume.disk.stat(sessionDir(volume, source.id).dir)?.id
    const log = isHere ? await this.get(source.id) : undefined
    if (log && sameJson(log.header, source.header)) return log
    throw new DslError('USAGE', `this "${source.id}" is not a session of ${this.dir}`, {
      remedy: 'Fork it in its own store. To bring it here, use copy(id, newId, { to }) on that store.',
    })
  }
}

/** A warning is given in the middle of a write, which the listener's own fault must not stop. */
function onceEach(listener: (message: string) => void): (message: string) => void {
  const said = new Set<string>()
  return (message) => {
    try {
      if (!said.has(message)) listener(message)
    } catch (error) {
      warnOf(error)
    }
    said.add(message)
  }
}

/** The store at `dir`, else at `DSL_STORE`, else the nearest `.dsl` upward, else `./.dsl`. It is made on first write. */
export async function openStore(dir?: string, options: StoreOptions = {}): Promise<Store> {
  await loadXxhash()
  const { disk = nodeDisk, segmentBytes = SEGMENT_BYTES, allowTypes = [], now = Date.now } = options
  const root = resolve(dir || defaultStore(disk))
  const isPersonal = isPersonalStore(root, process.env, disk) || undefined
  const volume: Volume = { disk, root, segmentBytes, isPersonal, nearestRoot: foundByItself(root, disk) }
  checkStorePath(volume)
  return new Store({
    volume,
    cache: options.cache === false ? memoryCache() : diskCache(volume),
    allowTypes,
    now,
    priceFiles: [options.pricedBy ?? volume.root, configDirOf(process.env)].map((one) => resolve(one, 'prices.json')),
    warn: onceEach(options.onWarning ?? ((message) => process.emitWarning(message, { code: 'DSL' }))),
    live: new Map(),
  })
}

/** The store in the user's data directory, which `dsl import` fills. All its sessions are private. */
export function openPersonalStore(options: StoreOptions = {}): Promise<Store> {
  return openStore(personalStoreOf(process.env), options)
}

/**
 * @internal The store and the id of the session at a path. A directory of the user's, such as fixtures/, gets no cache.
 * A `prices.json` there may be the user's own data, so the default store's prices apply.
 */
export async function openAt(dir: string, options: StoreOptions = {}): Promise<{ store: Store; id: string }> {
  const { root, id } = splitPath(resolve(dir))
  const { disk = nodeDisk } = options
  const isOwnDir = basename(root) === '.dsl' || isPersonalStore(root, process.env, disk)
  const defaults = isOwnDir ? {} : { cache: false, pricedBy: defaultStore(disk) }
  return { store: await openStore(root, { ...defaults, ...options }), id }
}
