// Decides where in a store each imported session goes.
import { join } from 'node:path'
import { slugId, type SourceEvent, type SourceSession } from '../agents/source.ts'
import { forkStart } from '../log/branching.ts'
import { createWriter, openWriter, withWriter } from '../log/lifecycle.ts'
import type { Writer } from '../log/writer.ts'
import { type MarksBySegment, WrittenMarks } from '../log/written-marks.ts'
import { DslError, located } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import type { SessionMeta } from '../model/header.ts'
import { addTo, checkedJson, defined, isObject } from '../model/json.ts'
import { importTie } from '../store/kinship.ts'
import type { Store } from '../store/store.ts'
import { markOf, type Spawn, spawnsOf } from '../trajectory/marks.ts'
import { bestOf, earlierImport, type Match, sameStart } from './compare.ts'
import { UNREAD_LABEL, unreadBytes } from './edits.ts'
import type { Placed } from './result.ts'

export type Placement = Placed & {
  /** It is about where the source went, and not about the file. */
  remark?: string
  /** Each event of the source has the same seq in the session. */
  keepsSeqs: boolean
  /** Of the segments that were written, if any. */
  marks?: MarksBySegment
}

export const STORED_WHOLE = 'it is a fork, but no session here has the events that it inherits, so it is stored whole'

/** An earlier import. */
interface Known {
  id: string
  origin: NonNullable<SessionMeta['import']>
}

/** A shorter log is read again quickly enough. */
const LONG_EVENTS = 5000

/** What an import has written. */
interface Written {
  added: number
  spawns: Spawn[]
  marks: MarksBySegment
}

async function write(writer: Writer, source: SourceSession, file: string, start?: Match): Promise<Written> {
  const spawns: Spawn[] = []
  const from = writer.nextSeq
  const marks = new WrittenMarks(writer)
  let line: number | undefined
  function* fresh(): Generator<SourceEvent> {
    for (const event of start?.shared ? start.rest() : source.events([])) {
      line = event.line
      for (const { bytes, mediaType } of event.blobs ?? []) writer.putBlob(bytes, mediaType)
      yield event
      if (event.type === 'agent/subagent-spawned') spawns.push(...spawnsOf([markOf(event as SessionEvent)!]))
    }
  }
  try {
    await writer.adopt(fresh(), checkedJson, (event) => marks.take(event))
  } catch (error) {
    throw located(error, { file, line })
  }
  if (source.damage.bytes.length > 0) writer.setAside(UNREAD_LABEL, unreadBytes(source))
  await writer.seal()
  return { added: writer.nextSeq - from, spawns, marks: marks.finish() }
}

/** Spares the next import of a long log from reading all of it. */
function remember(writer: Writer, { spawns }: Written, start?: Match): void {
  if (writer.nextSeq < LONG_EVENTS) return
  const earlier = start?.shared ? start.snapshot.spawns.filter(({ seq }) => seq < start.shared) : []
  writer.snapshot().remember(writer.fold, [...earlier, ...spawns])
}

/** Adds what is new to the session of a match. Undefined if the source does not go on from its end. */
export async function extend(
  { context }: Store,
  match: Match,
  source: SourceSession,
  file: string,
): Promise<Placement | undefined> {
  const { id, shared, snapshot, keepsSeqs } = match
  if (!match.hasNews) {
    // An earlier import may have stopped after it wrote these events and before it made them durable.
    if (!snapshot.isSealed && snapshot.lastSeq + 1 === shared) await withWriter(openWriter(context, id), () => {})
    else await context.volume.disk.syncInBackground(context.volume.root)
    return { id, status: 'unchanged', events: shared, added: 0, keepsSeqs }
  }
  if (shared !== snapshot.lastSeq + 1 || !snapshot.isAppendable) return undefined
  return withWriter(openWriter(context, id), async (writer) => {
    if (writer.nextSeq !== shared)
      throw new DslError('FILES_CHANGED', `"${id}" grew during the import`, { remedy: 'Import again.' })
    const written = await write(writer, source, file, match)
    remember(writer, written, match)
    const { added, marks } = written
    return { id, status: 'extended', events: shared + added, added, keepsSeqs, marks }
  })
}

/** @internal Puts source sessions into a store: as new, as more of an earlier import, or as a fork of one. It works under the import lock. */
export class Placer {
  readonly #store: Store
  /** Earlier imports, by format and source id. */
  readonly #known = new Map<string, Known[]>()
  /** The same, by how they begin. */
  readonly #starts = new Map<unknown, Known[]>()

  readonly #isPrivate: boolean

  constructor(store: Store, isPrivate = false) {
    this.#isPrivate = isPrivate
    this.#store = store
    for (const [id, { meta }] of store.headers()) this.#remember(id, meta)
  }

  /** `siblings` are the sessions that the same file has given so far. The source is no new version of one of those. */
  async store(
    format: string,
    source: SourceSession,
    file: string,
    siblings: string[],
    wantedId?: string,
  ): Promise<Placement> {
    const { context } = this.#store
    const earlier = this.#imports(format, source.id)
      .filter(({ origin }) => origin.edition === source.details.edition)
      .filter(({ id }) => wantedId === undefined || id === wantedId || id.startsWith(`${wantedId}-v`))
    const best = bestOf(earlier.map(({ id }) => earlierImport(id, this.#store.snapshot(id), source)))
    const extended = best && (await extend(this.#store, best, source, file))
    if (extended) return extended
    const base = wantedId ?? slugId(source.restored?.id ?? source.id)
    const mayRename = wantedId === undefined || earlier.length > 0
    const id =
      mayRename && (this.#store.has(base) || context.volume.disk.stat(join(this.#store.dir, base)))
        ? this.#store.freeId(base, 'v')
        : base
    const placed = await this.#store.forking(() =>
      this.#create(id, format, source, file, best?.shared ? best : this.#parentOf(format, source)),
    )
    if (!best) return placed
    const where = best.shared
      ? `it differs from "${best.id}" from seq ${best.shared} on, and is stored as a fork of it`
      : `it differs from "${best.id}", and is stored as "${id}"`
    if (best.isUnedited || siblings.includes(best.id)) return best.shared ? { ...placed, remark: where } : placed
    const remark = `${where}. "${best.id}" still holds the earlier text, with anything that was taken out of the file`
    return { ...placed, differsFrom: best.id, remark }
  }

  async #create(
    id: string,
    format: string,
    source: SourceSession,
    file: string,
    parent: Match | undefined,
  ): Promise<Placement> {
    const { createdAt, subagentOf: spawner } = source
    const subagentOf = spawner && {
      session: this.#imports(format, spawner.id).at(-1)?.id ?? slugId(spawner.id),
      callId: spawner.callId,
      tie: 'tie' in spawner ? spawner.tie : importTie({ format, id: spawner.id }),
    }
    // A copy that is no longer the same, or whose original is not here, is still shown as a fork of it.
    const copied = parent?.id ?? (source.inherits?.id === undefined ? undefined : slugId(source.inherits.id))
    const forkOf = copied === undefined || parent?.shared ? undefined : { session: copied }
    const meta = {
      ...source.restored?.meta,
      import: { format, id: source.id, ...source.details },
      ...defined({ subagentOf, forkOf }),
    }
    const boundary = (parent?.shared ?? 0) - 1
    const fork = parent?.shared
      ? forkStart(parent.snapshot, boundary, await parent.snapshot.fold(boundary), 'continue')
      : undefined
    let written!: Written
    const fill = async (writer: Writer): Promise<void> => void (written = await write(writer, source, file, parent))
    const creating = createWriter(this.#store.context, id, { meta, createdAt, fork, fill, isPrivate: this.#isPrivate })
    const events = await withWriter(creating, (writer) => {
      remember(writer, written, parent)
      return writer.nextSeq
    })
    this.#remember(id, meta)
    const { added, marks } = written
    return { id, status: 'imported', events, added, marks, keepsSeqs: !parent?.shared || parent.keepsSeqs }
  }

  /** The session that the source is a copy of. `shared` is 0 unless the events are really the same. */
  #parentOf(format: string, source: SourceSession): Match | undefined {
    if (!source.inherits || source.inherits.count === 0) return undefined
    const { id, count } = source.inherits
    const candidates = id === undefined ? (this.#starts.get(source.details.start) ?? []) : this.#imports(format, id)
    const best = bestOf(
      candidates.map((one) => sameStart(one.id, this.#store.snapshot(one.id), source, count ?? Infinity)),
    )
    if (count === undefined || best?.covered === count) return best
    source.damage.notes.add(STORED_WHOLE)
    return best && { ...best, shared: 0 }
  }

  #imports(format: string, sourceId: string): Known[] {
    return this.#known.get(`${format} ${sourceId}`) ?? []
  }

  #remember(id: string, { import: origin, copyOf }: SessionMeta): void {
    if (!isObject(origin) || copyOf !== undefined) return
    addTo(this.#known, `${origin.format} ${origin.id}`, { id, origin })
    if (origin.start !== undefined) addTo(this.#starts, origin.start, { id, origin })
  }
}
