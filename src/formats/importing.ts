import { DslError, located } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import type { SessionMeta } from '../model/header.ts'
import { isSessionId, suffixedId } from '../model/ids.ts'
import { isObject, sameJson } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import { midTurnAt, pinHistory } from '../session/branching.ts'
import { createWriter, openWriter, withWriter } from '../session/lifecycle.ts'
import type { Store } from '../session/store.ts'
import { View } from '../session/view.ts'
import type { Writer } from '../session/writer.ts'
import { sha256 } from '../storage/hash.ts'
import { sessionDir } from '../storage/layout.ts'
import { withLineageLock } from '../storage/lock.ts'
import { sessionHeaders } from '../storage/session-files.ts'
import { setAside } from '../storage/set-aside.ts'
import { makeStore } from '../storage/staging.ts'
import type { Stored } from './import-types.ts'
import type { SourceEvent, SourceSession } from './source.ts'

/** An earlier import, and how many events it shares with a source. */
interface Match {
  id: string
  view: View
  shared: number
}

/** A foreign id as it is, if it can be. Otherwise its hash keeps apart the ids that would slug alike. */
export function slugId(foreign: string): string {
  if (isSessionId(foreign)) return foreign
  const slug = (foreign as string)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '')
  return suffixedId(slug || 'session', sha256(JSON.stringify(foreign)).slice(0, 8))
}

function withoutBlobs(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutBlobs)
  if (!isObject(value)) return value
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) => (isBlobRef(field) ? [] : [[key, withoutBlobs(field)]])),
  )
}

/** An attachment may have been at hand for one import and not for the other. It is the same event all the same. */
function sameEvent(stored: SessionEvent, source: SourceEvent): boolean {
  return (
    stored.type === source.type &&
    stored.time === source.time &&
    sameJson(stored.surfaceOp, source.surfaceOp) &&
    sameJson(stored.sourceEventSeqs, source.sourceEventSeqs) &&
    (sameJson(stored.data, source.data) ||
      (source.attached === true && sameJson(withoutBlobs(stored.data), withoutBlobs(source.data))))
  )
}

/** Reads the source to its end, so that a fault in it shows before anything is written. */
function compare(views: Map<string, View>, source: SourceSession, limit = Infinity): { best?: Match; count: number } {
  const matches = [...views].map(([id, view]) => ({ id, view, shared: 0, stored: view.history.events() }))
  let count = 0
  for (const event of source.events()) {
    const agreeing = matches.filter((match) => match.shared === count)
    if (count === limit || (limit < Infinity && agreeing.length === 0)) break
    for (const match of agreeing) {
      const next = match.stored.next()
      if (!next.done && sameEvent(next.value, event)) match.shared++
    }
    count++
  }
  // Of two that share as much, the shorter one can be extended.
  const [best] = matches.toSorted((a, b) => b.shared - a.shared || a.view.history.lastSeq - b.view.history.lastSeq)
  return { best, count }
}

async function write(writer: Writer, source: SourceSession, file: string): Promise<number> {
  const from = writer.nextSeq
  let line: number | undefined
  function* fresh(): Generator<SourceEvent> {
    for (const event of source.events()) {
      if (event.seq < from) continue
      line = event.line
      for (const { bytes, mediaType } of event.blobs ?? []) writer.putBlob(bytes, mediaType)
      yield event
    }
  }
  try {
    await writer.adopt(fresh())
  } catch (error) {
    throw located(error, { file, line })
  }
  if (source.damage.bytes.length > 0)
    setAside(
      writer.session,
      'source',
      Buffer.concat(source.damage.bytes.flatMap((bytes) => [bytes, Buffer.from('\n')])),
    )
  writer.seal()
  return writer.nextSeq - from
}

/** Puts source sessions into a store: as new, as more of an earlier import, or as a fork of one. */
export class Importing {
  readonly #store: Store
  /** Earlier imports, by format and source id. */
  readonly #known = new Map<string, { id: string; createdAt: number; origin: NonNullable<SessionMeta['import']> }[]>()

  constructor(store: Store) {
    this.#store = store
    for (const [id, { createdAt, meta }] of sessionHeaders(store.context.volume)) this.#remember(id, createdAt, meta)
  }

  async store(format: string, source: SourceSession, file: string, wantedId?: string): Promise<Stored> {
    const { context } = this.#store
    const earlier = this.#imports(format, source.id)
      .filter(({ createdAt, origin }) => createdAt === source.createdAt && origin.version === source.details.version)
      .filter(({ id }) => wantedId === undefined || id === wantedId || id.startsWith(`${wantedId}-v`))
    const { best, count } = earlier.length > 0 ? compare(this.#views(earlier), source) : { count: 0, best: undefined }
    if (best?.shared === count) {
      // An earlier import may have stopped after it wrote these events and before it made them durable.
      const { manifest, lastSeq } = best.view.history.files
      if (manifest.hasOpen && lastSeq + 1 === count) await withWriter(openWriter(context, best.id), () => {})
      else context.volume.disk.sync(context.volume.root)
      return { id: best.id, status: 'unchanged', events: count, added: 0 }
    }
    if (best && best.shared === best.view.history.lastSeq + 1) {
      const added = await withWriter(openWriter(context, best.id), (writer) => {
        if (writer.nextSeq === best.shared) return write(writer, source, file)
        throw new DslError('FILES_CHANGED', `"${best.id}" grew during the import`, { remedy: 'Import again.' })
      })
      return { id: best.id, status: 'extended', events: best.shared + added, added }
    }
    if (best?.shared)
      source.damage.notes.add(`it differs from "${best.id}" from seq ${best.shared} on, and is stored as a fork of it`)
    const base = wantedId ?? slugId(source.restored?.id ?? source.id)
    const mayRename = wantedId === undefined || earlier.length > 0
    const id =
      mayRename && context.volume.disk.stat(sessionDir(context.volume, base).dir) ? this.#store.freeId(base, 'v') : base
    makeStore(context.volume)
    return withLineageLock(context.volume, 'shared', () =>
      this.#create(id, format, source, file, best?.shared ? best : this.#parentOf(format, source)),
    )
  }

  async #create(
    id: string,
    format: string,
    source: SourceSession,
    file: string,
    parent: Match | undefined,
  ): Promise<Stored> {
    const { createdAt, subagentOf: spawner } = source
    const subagentOf = spawner && {
      session: this.#imports(format, spawner.id).at(-1)?.id ?? slugId(spawner.id),
      callId: spawner.callId,
    }
    const meta = {
      ...source.restored?.meta,
      import: { format, id: source.id, ...source.details },
      ...(subagentOf && { subagentOf }),
    }
    let fork
    if (parent) {
      const { view, shared } = parent
      const fold = await view.fold(shared - 1)
      fork = {
        fold,
        entry: { ...pinHistory(view.history, shared - 1), midTurn: midTurnAt(view, shared - 1, fold, 'continue') },
      }
    }
    let added = 0
    const fill = async (writer: Writer): Promise<void> => void (added = await write(writer, source, file))
    const events = await withWriter(
      createWriter(this.#store.context, id, { meta, createdAt, fork, fill }),
      (writer) => writer.nextSeq,
    )
    this.#remember(id, createdAt, meta)
    return { id, status: 'imported', events, added }
  }

  /** The session whose events the source starts with, if they are really the same. */
  #parentOf(format: string, source: SourceSession): Match | undefined {
    if (!source.inherits || source.inherits.count === 0) return undefined
    const { id, count } = source.inherits
    const { start } = source.details
    const candidates =
      id !== undefined
        ? this.#imports(format, id)
        : [...this.#known.values()].flat().filter(({ origin }) => start !== undefined && origin.start === start)
    const { best } = compare(this.#views(candidates), source, count ?? Number.MAX_SAFE_INTEGER)
    if (best?.shared && best.shared === (count ?? best.shared)) return best
    if (count !== undefined)
      source.damage.notes.add(
        'it is a fork, but no session here has the events that it inherits, so it is stored whole',
      )
    return undefined
  }

  #views(sessions: { id: string }[]): Map<string, View> {
    const { context } = this.#store
    return new Map(sessions.map(({ id }) => [id, new View(context, sessionDir(context.volume, id))]))
  }

  #imports(format: string, sourceId: string) {
    return this.#known.get(`${format} ${sourceId}`) ?? []
  }

  #remember(id: string, createdAt: number, { import: origin, copyOf }: SessionMeta): void {
    if (!isObject(origin) || copyOf !== undefined) return
    this.#known.set(`${origin.format} ${origin.id}`, [
      ...this.#imports(origin.format, origin.id),
      { id, createdAt, origin },
    ])
  }
}
