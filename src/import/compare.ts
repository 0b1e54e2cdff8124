// Finds how much of a source an earlier import has.
import { CONTINUED_TYPE, LINES_TYPE } from '../agents/kept-lines.ts'
import { PAUSE_TYPE } from '../agents/pauses.ts'
import type { SourceEvent, SourceSession } from '../agents/source.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { asCount, asObject, defined, isObject, omit, sameJson } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import { grafted } from './graft.ts'
import { overlapOf, type Start } from './overlap.ts'

/** An earlier import, beside a source. */
export interface Match {
  id: string
  snapshot: StoredSnapshot
  /** How many of its events stand for the start of the source, and how many of the source's those are. */
  shared: number
  covered: number
  /** How many of the source's events were read. */
  count: number
  hasNews: boolean
  /** The events that go after the shared ones. */
  rest(): Iterable<SourceEvent>
}

function withoutBlobs(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutBlobs)
  if (!isObject(value)) return value
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) => (isBlobRef(field) ? [] : [[key, withoutBlobs(field)]])),
  )
}

/**
 * The data without what two imports of one event can differ in: who paid for it, attachments that were not at hand,
 * and the place of its line.
 */
function essence(data: unknown, attached: boolean | undefined): unknown {
  if (!isObject(data)) return data
  const { usage, inheritedUsage, copied, nth } = data
  const bare =
    inheritedUsage || copied || nth !== undefined
      ? defined({ ...omit(data, 'inheritedUsage', 'copied', 'nth'), usage: usage ?? inheritedUsage })
      : data
  return attached ? withoutBlobs(bare) : bare
}

/** The lines of a copy name another session. */
function sameEvent(stored: SessionEvent, source: SourceEvent): boolean {
  return (
    stored.seq === source.seq &&
    stored.type === source.type &&
    stored.time === source.time &&
    sameJson(stored.surfaceOp, source.surfaceOp) &&
    sameJson(stored.sourceEventSeqs, source.sourceEventSeqs) &&
    (source.type === LINES_TYPE ||
      sameJson(essence(stored.data, source.attached), essence(source.data, source.attached)))
  )
}

/** So many new events are kept at hand. For more, the source is converted again. */
const FEW_EVENTS = 200

/** Where an import stopped inside a response. The source must stop there too. */
function pausesOf(snapshot: StoredSnapshot, from = 0): number[] {
  const markers = snapshot.read(from, snapshot.lastSeq, ({ type }) => type === PAUSE_TYPE)
  return [...markers].map(({ data }) => asCount(asObject(data).records))
}

/**
 * With `limit`, it stops there or at the first difference. Otherwise it reads on, so that a fault shows before anything is
 * written. With `resumed`, the source starts after the first of these seqs, and counts only after the second.
 */
export function sameStart(
  id: string,
  snapshot: StoredSnapshot,
  source: SourceSession,
  limit?: number,
  resumed = [-1, -1],
): Match {
  const pauses = pausesOf(snapshot, resumed[0]! + 1)
  const from = resumed[1]! + 1
  const stored = snapshot.read(from)[Symbol.iterator]()
  let shared = from
  let count = from
  let reached = -1
  let hasNews = false
  const news: SourceEvent[] = []
  for (const event of source.events(pauses)) {
    if (event.seq < from) continue
    if (limit !== undefined && (count === limit || shared < count)) break
    const next = shared === count ? stored.next().value : undefined
    count++
    const { nth = Infinity, surfaceOp } = event
    if (next && sameEvent(next, event)) [shared, reached] = [shared + 1, Math.max(reached, event.nth ?? -1)]
    // More events for the lines that it has are no reason to touch a session.
    else hasNews ||= nth > reached || surfaceOp !== undefined || next !== undefined
    if (shared < count && news.length < FEW_EVENTS) news.push(event)
  }
  function* rest(): Generator<SourceEvent> {
    if (limit === undefined && news.length < FEW_EVENTS) yield* news
    else for (const event of source.events(pauses)) if (event.seq >= shared) yield event
  }
  return { id, snapshot, shared, covered: shared, count, hasNews, rest }
}

/** Where a fork has the start of the source as its own history, since dsl wrote that start for it. */
function writtenStart(snapshot: StoredSnapshot, source: SourceSession): Start | undefined {
  const markers = [...snapshot.read(0, snapshot.lastSeq, ({ type }) => type === CONTINUED_TYPE)]
  const marker = markers.find(({ data }) => asObject(data).id === source.id)
  return marker && { shared: marker.seq + 1, records: asCount(asObject(marker.data).records) }
}

function byLines(id: string, snapshot: StoredSnapshot, source: SourceSession, start?: Start): Match {
  const pauses = start ? [start.records, ...pausesOf(snapshot, start.shared)] : pausesOf(snapshot)
  const overlap = overlapOf(snapshot.read(start?.shared), source.events(pauses), start)
  const rest = (): Iterable<SourceEvent> =>
    grafted(snapshot.read(0, overlap.shared - 1), source.events(pauses), overlap)
  return { id, snapshot, ...overlap, rest }
}

/** An earlier import of the same session: by its events if they are the source's, and else by the lines behind them. */
export function earlierImport(id: string, snapshot: StoredSnapshot, source: SourceSession): Match {
  const start = source.isConverted && writtenStart(snapshot, source)
  if (start) return byLines(id, snapshot, source, start)
  const same = sameStart(id, snapshot, source)
  const { lastSeq } = snapshot
  if (!source.isConverted || !same.hasNews || same.shared > lastSeq) return same
  const alike = byLines(id, snapshot, source)
  return alike.hasNews && alike.shared <= lastSeq && alike.covered <= same.covered ? same : alike
}

/** The one that has most of the source. Of two alike, the shorter can be extended. */
export function bestOf(matches: Match[]): Match | undefined {
  const rank = (a: Match, b: Match): number => Number(a.hasNews) - Number(b.hasNews) || b.covered - a.covered
  return matches.toSorted((a, b) => rank(a, b) || a.snapshot.lastSeq - b.snapshot.lastSeq)[0]
}
