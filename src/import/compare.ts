// Finds how much of a source an earlier import has.
import { LINES_TYPE } from '../agents/kept-lines.ts'
import { PAUSE_TYPE } from '../agents/pauses.ts'
import type { SourceEvent, SourceSession } from '../agents/source.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { asCount, asObject, defined, isObject, omit, sameJson } from '../model/json.ts'
import { isBlobRef } from '../model/messages.ts'
import { CONTINUED_TYPE } from '../model/recording.ts'
import { detourAt, detoursIn, mayStartDetour, reopening, withoutDetours } from './detours.ts'
import { compareLines, firstOwnLineSeq, isEditedOutsideEvents } from './edits.ts'
import { rebased } from './rebase.ts'
import { overlapOf, type Start } from './overlap.ts'
import { Renumbering } from './renumber.ts'
import { isName } from './signs.ts'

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
  /** Each event of the source has the same seq in the session. */
  keepsSeqs: boolean
  /** The kept lines show that the source has only grown, so whatever else the session has was added to it here. */
  isUnedited?: boolean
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
 * The data without what two imports of one event can differ in: who paid for it and at what price, attachments that were
 * not at hand, and the place of its line.
 */
function essence(data: unknown, attached: boolean | undefined): unknown {
  if (!isObject(data)) return data
  const { usage, inheritedUsage, copied, nth } = data
  const counts = usage ?? inheritedUsage
  const tokens = isObject(counts) ? omit(counts, 'serviceTier', 'costUsd') : counts
  const bare =
    counts || copied || nth !== undefined
      ? defined({ ...omit(data, 'inheritedUsage', 'copied', 'nth'), usage: tokens })
      : data
  return attached ? withoutBlobs(bare) : bare
}

/** Kept lines count from `ownLinesSeq` on. Those before it are the parent's, and name that session. */
function sameEvent(stored: SessionEvent, source: SourceEvent, ownLinesSeq: number): boolean {
  return (
    stored.seq === source.seq &&
    stored.type === source.type &&
    stored.time === source.time &&
    sameJson(stored.surfaceOp, source.surfaceOp) &&
    sameJson(stored.sourceEventSeqs, source.sourceEventSeqs) &&
    ((source.type === LINES_TYPE && source.seq < ownLinesSeq) ||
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
  const ownLinesSeq = firstOwnLineSeq(snapshot, source)
  const renumbering = new Renumbering()
  let stored = snapshot.read(from)[Symbol.iterator]()
  let shared = from
  let covered = from
  let count = from
  let reached = -1
  let hasNews = false
  let reopeners: SourceEvent[] = []
  const news: SourceEvent[] = []
  /** The stored event that this one must equal. The source has none of a detour's events, so those are stepped over. */
  const counterpartOf = (event: SourceEvent): SessionEvent | undefined => {
    const next: SessionEvent | undefined = stored.next().value
    const isForeign = next && mayStartDetour(next) && !sameEvent(next, renumbering.apply(event), ownLinesSeq)
    const detour = isForeign && detourAt(snapshot, next.seq)
    if (!detour) return next
    reopeners = reopening(detour)
    renumbering.insertBefore(event.seq, detour.last + 1 - shared + reopeners.length)
    shared = detour.last + 1
    stored = snapshot.read(shared)[Symbol.iterator]()
    return stored.next().value
  }
  for (const event of source.events(pauses)) {
    if (event.seq < from) continue
    if (limit !== undefined && (count === limit || covered < count)) break
    const next = covered === count ? counterpartOf(event) : undefined
    count++
    const { nth = Infinity, surfaceOp } = event
    if (next && sameEvent(next, renumbering.apply(event), ownLinesSeq))
      [shared, covered, reached] = [shared + 1, covered + 1, Math.max(reached, event.nth ?? -1)]
    // More events for the lines that it has are no reason to touch a session.
    else hasNews ||= nth > reached || surfaceOp !== undefined || isName(event) || next !== undefined
    if (covered < count && news.length < FEW_EVENTS) news.push(event)
  }
  function* rest(): Generator<SourceEvent> {
    yield* reopeners
    const isAtHand = limit === undefined && news.length < FEW_EVENTS
    for (const event of isAtHand ? news : source.events(pauses))
      if (event.seq >= covered) yield renumbering.apply(event)
  }
  return { id, snapshot, shared, covered, count, hasNews, keepsSeqs: renumbering.isIdentity, rest }
}

/** Where a fork has the start of the source as its own history, since dsl wrote that start for it. */
function writtenStart(snapshot: StoredSnapshot, source: SourceSession): Start | undefined {
  const markers = [...snapshot.read(0, snapshot.lastSeq, ({ type }) => type === CONTINUED_TYPE)]
  const marker = markers.find(({ data }) => asObject(data).id === source.id)
  return marker && { shared: marker.seq + 1, records: asCount(asObject(marker.data).records) }
}

function pausesFrom(snapshot: StoredSnapshot, start?: Start): number[] {
  return start ? [start.records, ...pausesOf(snapshot, start.shared)] : pausesOf(snapshot)
}

/** Finds which events of the source a session has in another form. It looks at only a part of each, and may miss an edit. */
function bySigns(id: string, snapshot: StoredSnapshot, source: SourceSession, start?: Start): Match {
  const pauses = pausesFrom(snapshot, start)
  const detours = detoursIn(snapshot, start?.shared)
  const overlap = overlapOf(withoutDetours(snapshot.read(start?.shared), detours), source.events(pauses), start)
  const detour = detours.find(({ first }) => first === overlap.shared)
  const shared = detour ? detour.last + 1 : overlap.shared
  function* rest(): Generator<SourceEvent> {
    const reopeners = detour ? reopening(detour) : []
    const stored = withoutDetours(snapshot.read(0, shared - 1), detours)
    yield* reopeners
    yield* rebased(stored, source.events(pauses), overlap, shared + reopeners.length)
  }
  return { id, snapshot, ...overlap, shared, keepsSeqs: false, rest }
}

function byEvents(id: string, snapshot: StoredSnapshot, source: SourceSession): Match {
  const { lastSeq } = snapshot
  const start = source.isConverted && writtenStart(snapshot, source)
  const same = start ? undefined : sameStart(id, snapshot, source)
  if (same && (!source.isConverted || !same.hasNews || same.shared > lastSeq)) return same
  const lines = compareLines(snapshot, source.events(pausesFrom(snapshot, start)), {
    firstSeq: start?.shared ?? firstOwnLineSeq(snapshot, source),
    inheritsLines: !start,
  })
  if (lines === 'edited') return { ...(same ?? sameStart(id, snapshot, source)), hasNews: true }
  const alike = bySigns(id, snapshot, source, start)
  const isNoBetter = same && alike.hasNews && alike.shared <= lastSeq && alike.covered <= same.covered
  return { ...(isNoBetter ? same : alike), isUnedited: lines === 'same' }
}

/**
 * Compares a source with an earlier import of the same session. Where their events differ, the kept lines decide whether
 * the source was edited. Only if it was not, or the session has no such lines, are the events paired loosely.
 */
export function earlierImport(id: string, snapshot: StoredSnapshot, read: SourceSession): Match {
  const source = read.after?.(snapshot, 0) ?? read
  const match = byEvents(id, snapshot, source)
  if (!isEditedOutsideEvents(snapshot, source)) return match
  return { ...match, shared: 0, covered: 0, hasNews: true, isUnedited: false }
}

/** The one that has most of the source. Of two alike, the shorter can be extended. */
export function bestOf(matches: Match[]): Match | undefined {
  const rank = (a: Match, b: Match): number => Number(a.hasNews) - Number(b.hasNews) || b.covered - a.covered
  return matches.toSorted((a, b) => rank(a, b) || a.snapshot.lastSeq - b.snapshot.lastSeq)[0]
}
