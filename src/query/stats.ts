// Tokens, costs, calls, times and errors, added up over all branches of some sessions.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { expected } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import { checkSessionId } from '../model/ids.ts'
import { dayOf, UNKNOWN } from '../model/words.ts'
import type { SessionSummary } from '../store/listing.ts'
import { projectKey } from '../store/projects.ts'
import { Soundness } from '../store/soundness.ts'
import type { Store } from '../store/store.ts'
import { Kin } from '../store/subagents.ts'
import { Traces } from '../store/traces.ts'
import { knownTime } from '../trajectory/parts.ts'
import { maskedTitle } from '../trajectory/titles.ts'
import { Accountant, type Entry } from './account.ts'
import { withLinked } from './linked.ts'
import { RecordedResponses } from './recorded-responses.ts'
import { overlaps, periodOf, type Selection, selectorOf } from './selection.ts'
import { addTally, type Stats, statsOf, type Tally } from './tally.ts'

/** With `since` or `until`, only what was spent in those days counts, also in a session that ran on other days too. */
export interface StatsOptions extends Selection {
  /** These with their subagents and side calls. Default: every session. */
  sessions?: string[]
  by?: 'session' | 'model' | 'tool' | 'day' | 'project'
  /** Gets each session that cannot be read. Without it, the first one ends the count. */
  onError?: (error: Error) => void
}

type Grouping = NonNullable<StatsOptions['by']>

/** Oldest first. A copy bears the time of its original, and comes after it. */
function byAge(headers: Map<string, SessionHeader>, ids: string[]): string[] {
  const createdAt = (id: string): number => headers.get(id)?.createdAt ?? 0
  const isCopy = (id: string): boolean => Boolean(headers.get(id)?.meta.copyOf || headers.get(id)?.meta.forkOf)
  return ids.toSorted((a, b) => createdAt(a) - createdAt(b) || Number(isCopy(a)) - Number(isCopy(b)))
}

/** Adds up tallies by the rows of one grouping. */
class Table {
  readonly #by: Grouping
  readonly #rows = new Map<string, Tally>()
  /** By its key, the first spelling of each project, which names its row. */
  readonly #projects = new Map<string, string>()

  constructor(by: Grouping) {
    this.#by = by
  }

  /** `entry` is absent for what the session inherits. Not all has a row: a tool run has none by model. */
  add(id: string, project: string, tally: Tally, entry?: Entry): void {
    const name = this.#nameOf(id, project, entry)
    if (name === undefined) return
    if (!this.#rows.has(name)) this.#rows.set(name, {})
    addTally(this.#rows.get(name)!, tally)
  }

  get rows(): Stats[] {
    const rows = [...this.#rows].map(([name, tally]) =>
      statsOf(this.#by === 'session' ? name : maskedTitle(name), tally),
    )
    return this.#by === 'day' ? rows.toSorted((a, b) => a.name.localeCompare(b.name)) : rows
  }

  #nameOf(id: string, project: string, entry?: Entry): string | undefined {
    switch (this.#by) {
      case 'session':
        return id
      case 'project': {
        const key = projectKey(project)
        if (!this.#projects.has(key)) this.#projects.set(key, project)
        return this.#projects.get(key)
      }
      case 'day':
        return entry && (knownTime(entry.time) ? dayOf(entry.time) : UNKNOWN)
      default:
        return entry?.[this.#by]
    }
  }
}

/**
 * @internal `stats` for several groupings in one pass, with a table of rows for each. `listing` must be the store's if
 * the selection or a grouping goes by project or agent. Other work gets its turn between two sessions.
 */
export async function statsTables(
  store: Store,
  groupings: Grouping[],
  options: Omit<StatsOptions, 'by'>,
  listing: SessionSummary[],
): Promise<{ tables: Stats[][]; total: Stats }> {
  const { sessions, since, until, onError } = options
  const period = periodOf(options, store.context.now())
  const listed = new Map(listing.map((summary) => [summary.id, summary]))
  const traces = new Traces(store.context)
  const soundness = new Soundness(traces, store.context.cache)
  const isSelected = selectorOf(options)
  const total: Tally = {}
  const tables = groupings.map((by) => new Table(by))
  const add = (id: string, tally: Tally, entry?: Entry): void => {
    addTally(total, tally)
    for (const table of tables) table.add(id, listed.get(id)?.project ?? UNKNOWN, tally, entry)
  }
  const headers = store.headers()
  const ids = sessions
    ? withLinked(store.context, sessions, 'own', new Kin(store.context.volume, headers))
    : store.ids()
  const recorded = new RecordedResponses(store.context.cache, traces, headers, ids)
  const accountant = new Accountant(store.context, traces, recorded)
  for (const id of byAge(headers, ids)) {
    await nextTurn()
    try {
      const session = traces.open(checkSessionId(id))
      soundness.check(session)
      // One that is not selected still goes first, so that a copy of it does not count in its place.
      const { inheritedUsage, entries } = accountant.take(session)
      if (!isSelected(listed.get(id) ?? {})) continue
      const inPeriod = entries.filter(({ time }) => overlaps(period, time))
      if ((since ?? until) === undefined || inPeriod.length > 0) add(id, { inheritedUsage })
      for (const entry of inPeriod) add(id, entry.tally, entry)
    } catch (error) {
      if (!onError) throw error
      onError(expected(error))
    }
  }
  return { tables: tables.map(({ rows }) => rows), total: statsOf('total', total) }
}

/** Each response counts once, for the oldest session that has it. */
export async function stats(store: Store, options: StatsOptions = {}): Promise<{ rows: Stats[]; total: Stats }> {
  const { by = 'session', project, agent } = options
  const needsListing = by === 'project' || project !== undefined || agent !== undefined
  const { tables, total } = await statsTables(store, [by], options, needsListing ? await store.list() : [])
  return { rows: tables[0]!, total }
}
