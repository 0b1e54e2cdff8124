// Finds how much of a file an earlier import has, where their events differ: another release made them, or later lines
// have shown how earlier ones were sent.
import type { SourceEvent } from '../agents/source.ts'
import { isMessageEvent, type SessionEvent } from '../model/events.ts'
import { addTo, asObject } from '../model/json.ts'
import { addTokens, NO_TOKENS, type Tokens, usageOf } from '../trajectory/usage.ts'
import { isFromRequest, isName, isUuid, signReader, UNCOUNTED } from './signs.ts'

export interface Overlap {
  /** How many of the stored events stand for the start of the file, and how many of the source's. */
  shared: number
  covered: number
  /** The source's seq and the stored one, for the messages that both have. */
  pairs: [source: number, stored: number][]
  /** What the source counts for that start, and the stored events do not: the seqs of whole events, and the other tokens. */
  unpaid: number[]
  uncounted: Tokens
  /** The file has something that the session lacks. */
  hasNews: boolean
  /** The source's events. */
  count: number
}

/** The first events of a session, which are known to stand for the first records of the source. */
export interface Start {
  shared: number
  records: number
}

/** An event of the source, without its content. */
interface Entry {
  seq: number
  nth: number
  type: string
  isMessage: boolean
  isName: boolean
  signs: string[]
  usage?: Tokens
}

interface Index {
  entries: Entry[]
  /** The entries that have each sign and are not yet found, the first one last. */
  places: Map<string, Entry[]>
  times: Set<number>
  /** How many entries come from the start. */
  known: number
  /** The start's uuids. A later event has one where that line was joined to another as it was sent. */
  written: Set<string>
}

function indexOf(source: Iterable<SourceEvent>, { records }: Start): Index {
  const signsOf = signReader()
  const index: Index = { entries: [], places: new Map(), times: new Set(), known: 0, written: new Set() }
  for (const sourceEvent of source) {
    const { seq, type, nth = 0, time, origins } = sourceEvent
    const event = sourceEvent as SessionEvent
    if (index.known === seq && nth < records) index.known++
    const signs = signsOf(event, origins)
    if (seq < index.known) for (const sign of signs.splice(0).filter(isUuid)) index.written.add(sign)
    const entry = {
      seq,
      type,
      nth,
      isMessage: isMessageEvent(event),
      isName: isName(event),
      signs,
      usage: usageOf(event),
    }
    for (const sign of signs) addTo(index.places, sign, entry)
    index.entries.push(entry)
    index.times.add(time)
  }
  for (const list of index.places.values()) list.reverse()
  return index
}

interface Search {
  /** The stored seq of each entry that the session has. */
  found: Map<Entry, number>
  shared: number
  paid: Tokens
  /** The signs of the events from the first that the source lacks. True for one that stands for its line whatever that says. */
  later: Map<string, boolean>
}

function search(stored: Iterable<SessionEvent>, { places, times, written }: Index, { shared }: Start): Search {
  const signsOf = signReader()
  const result: Search = { found: new Map(), shared, paid: NO_TOKENS, later: new Map() }
  let isUsers = false
  /** Whether all events so far are shared. */
  let isAllShared = true
  for (const event of stored) {
    // `continue` adds its snapshots after what it has imported, and a later import goes on after those.
    if (event.type === 'workspace/snapshot' && isAllShared) {
      result.shared = event.seq + 1
      continue
    }
    isAllShared = false
    const signs = signsOf(event).filter((sign) => !written.has(sign))
    if (result.later.size > 0 || !signs.every((sign) => places.has(sign))) {
      for (const sign of signs) result.later.set(sign, isFromRequest(event))
      continue
    }
    for (const entry of signs.flatMap((sign) => places.get(sign)!.pop() ?? [])) result.found.set(entry, event.seq)
    if (signs.length > 0 || asObject(event.data).kind === UNCOUNTED)
      result.paid = addTokens(result.paid, usageOf(event))
    // What the user has added at the end bears a time that no line has.
    isUsers = signs.length === 0 && (isUsers || !times.has(event.time))
    isAllShared = !isUsers && result.found.size > 0
    if (isAllShared) result.shared = event.seq + 1
  }
  return result
}

/** The session may end inside what the source has as one message. That one, and what follows it, is still to come. */
function wholeEntries({ found }: Search, { places }: Index): Entry[] {
  const entries = [...found.keys()].toSorted((a, b) => a.seq - b.seq)
  const answered = entries.findLastIndex(({ type }) => type === 'assistant/message')
  const isLacking = (sign: string): boolean => isUuid(sign) && places.get(sign)!.length > 0
  const half = entries.findIndex(({ signs }, at) => at > answered && signs.some(isLacking))
  return half < 0 ? entries : entries.slice(0, half)
}

/** An event goes over as it is, so that a copy of it is known as one. The session may have counted it elsewhere, though. */
function owed(had: Entry[], lacking: Entry[], { paid, later }: Search): Pick<Overlap, 'unpaid' | 'uncounted'> {
  // Where the two part, the session may have counted it further on.
  if (later.size > 0) return { unpaid: [], uncounted: NO_TOKENS }
  const keys = Object.keys(paid) as (keyof Tokens)[]
  const less = (a: Tokens, b: Tokens): Tokens =>
    Object.fromEntries(keys.map((key) => [key, Math.max(a[key] - b[key], 0)])) as Tokens
  let uncounted = less(
    [...had, ...lacking].reduce((sum, { usage }) => addTokens(sum, usage), NO_TOKENS),
    paid,
  )
  const unpaid: number[] = []
  for (const { seq, usage } of lacking) {
    if (!usage || keys.some((key) => usage[key] > uncounted[key])) continue
    unpaid.push(seq)
    uncounted = less(uncounted, usage)
  }
  return { unpaid, uncounted }
}

/** `stored` has the events after the start, without the detours. */
export function overlapOf(
  stored: Iterable<SessionEvent>,
  source: Iterable<SourceEvent>,
  start: Start = { shared: 0, records: 0 },
): Overlap {
  const index = indexOf(source, start)
  const result = search(stored, index, start)
  const { found, shared, later } = result
  const had = wholeEntries(result, index)
  const last = had.at(-1)
  const reached = had.reduce((most, { nth }) => Math.max(most, nth), -1)
  // One line gives several events.
  const next = index.entries.find(({ seq, nth, signs }) =>
    last ? seq > last.seq && (signs.length > 0 || nth !== last.nth) : seq >= index.known,
  )
  const covered = next?.seq ?? index.entries.length
  const isLacking = (entry: Entry): boolean =>
    !found.has(entry) && !entry.isMessage && (entry.type === 'response/side-usage' || entry.nth > reached)
  const isNews = ({ signs, nth, ...entry }: Entry): boolean =>
    (entry.isMessage || entry.isName || nth > reached) &&
    signs.some((sign) => !later.has(sign)) &&
    !signs.some((sign) => later.get(sign))
  return {
    shared,
    covered,
    pairs: had.filter(({ isMessage }) => isMessage).map((entry) => [entry.seq, found.get(entry)!]),
    ...owed(had, index.entries.slice(index.known, covered).filter(isLacking), result),
    hasNews: index.entries.slice(covered).some(isNews),
    count: index.entries.length,
  }
}
