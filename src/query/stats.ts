// Tokens, costs, calls, times and errors, added up over all branches of some sessions.
import { expected } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import { checkSessionId } from '../model/ids.ts'
import { dayOf, UNKNOWN } from '../model/words.ts'
import { projectKey } from '../store/projects.ts'
import type { Store } from '../store/store.ts'
import { Kin } from '../store/subagents.ts'
import { Traces } from '../store/traces.ts'
import { knownTime } from '../trajectory/parts.ts'
import { maskedTitle } from '../trajectory/titles.ts'
import { Accountant, type Entry } from './account.ts'
import { withLinked } from './linked.ts'
import { type Selection, selectorOf, startOf } from './selection.ts'
import { addTally, type Stats, statsOf, type Tally } from './tally.ts'

/** With `since`, only what was spent from then on counts, also in a session that began before. */
export interface StatsOptions extends Selection {
  /** These with their subagents and side calls. Default: every session. */
  sessions?: string[]
  by?: 'session' | 'model' | 'tool' | 'day' | 'project'
  /** Gets each session that cannot be read. Without it, the first one ends the count. */
  onError?: (error: Error) => void
}

/** Oldest first. A copy bears the time of its original, and comes after it. */
function byAge(headers: Map<string, SessionHeader>, ids: string[]): string[] {
  const createdAt = (id: string): number => headers.get(id)?.createdAt ?? 0
  const isCopy = (id: string): boolean => Boolean(headers.get(id)?.meta.copyOf || headers.get(id)?.meta.forkOf)
  return ids.toSorted((a, b) => createdAt(a) - createdAt(b) || Number(isCopy(a)) - Number(isCopy(b)))
}

/** Each response counts once, for the oldest session that has it. */
export async function stats(store: Store, options: StatsOptions = {}): Promise<{ rows: Stats[]; total: Stats }> {
  const { sessions, by = 'session', project, agent, onError } = options
  const since = startOf(options.since, store.context.now())
  const needsListing = by === 'project' || project !== undefined || agent !== undefined
  const listed = new Map((needsListing ? await store.list() : []).map((summary) => [summary.id, summary]))
  const traces = new Traces(store.context)
  const accountant = new Accountant(store.context, traces)
  const isSelected = selectorOf(options)
  const total: Tally = {}
  const rows = new Map<string, Tally>()
  /** Not all has a row: a tool run has none by model. */
  const add = (name: string | undefined, tally: Tally): void => {
    addTally(total, tally)
    if (name === undefined) return
    if (!rows.has(name)) rows.set(name, {})
    addTally(rows.get(name)!, tally)
  }
  const projectRows = new Map<string, string>()
  /** A project's row has the first of its spellings. */
  const projectRow = (dir = UNKNOWN): string => {
    const key = projectKey(dir)
    if (!projectRows.has(key)) projectRows.set(key, dir)
    return projectRows.get(key)!
  }
  const headers = store.headers()
  const ids = sessions
    ? withLinked(store.context, sessions, 'own', new Kin(store.context.volume, headers))
    : store.ids()
  for (const id of byAge(headers, ids)) {
    const summary = listed.get(id)
    const ownRow = by === 'session' ? id : by === 'project' ? projectRow(summary?.project) : undefined
    const rowOf = ({ model, tool, time }: Entry): string | undefined =>
      ownRow ?? (by === 'day' ? (knownTime(time) ? dayOf(time) : UNKNOWN) : by === 'model' ? model : tool)
    try {
      // One that is not selected still goes first, so that a copy of it does not count in its place.
      const { inheritedUsage, entries } = accountant.take(traces.open(checkSessionId(id)))
      if (!isSelected(summary ?? {})) continue
      const recent = entries.filter(({ time }) => time >= since)
      if (options.since === undefined || recent.length > 0) add(ownRow, { inheritedUsage })
      for (const entry of recent) add(rowOf(entry), entry.tally)
    } catch (error) {
      if (!onError) throw error
      onError(expected(error))
    }
  }
  const all = [...rows].map(([name, tally]) => statsOf(by === 'session' ? name : maskedTitle(name), tally))
  return {
    rows: by === 'day' ? all.toSorted((a, b) => a.name.localeCompare(b.name)) : all,
    total: statsOf('total', total),
  }
}
