// The home page: all sessions of the store, with filters, their cost, and a search of their text.
import type { JSX } from 'preact'
import { useEffect, useMemo } from 'preact/hooks'
import type { Selection } from '../../../query/selection.ts'
import type { SessionSummary } from '../../../store/listing.ts'
import { wordsOf } from '../../hits.ts'
import { type Failure, store, useQuery } from '../api.ts'
import { Problem } from '../content.tsx'
import { type Address, go, type Place } from '../place.ts'
import { CostChart } from './cost-chart.tsx'
import type { Line } from './lines.ts'
import { select, SelectionFilters } from './selection-filters.tsx'
import { projectsOf } from './session-facts.tsx'
import { SessionFinder } from './session-finder.tsx'

let listings = 0

interface Answer<T> {
  value?: T
  error?: Failure
  /** The value is still that of the selection before. */
  isOutdated: boolean
}

/** Asks again when the selection or the listing changes. The last answer stays meanwhile, so that the page holds still. */
function useAnswer<T>(load: (selection: Selection) => Promise<T>, selection: Selection, listing: number): Answer<T> {
  const key = JSON.stringify(selection)
  const { value, error } = useQuery(async () => ({ key, answer: await load(selection) }), [], `${key} ${listing}`)
  return { value: value?.answer, error, isOutdated: value?.key !== key }
}

function addressOf({ kind, session, hit }: Line, q: string): Address {
  if (!hit) return { session: session.id }
  const bookkeeping = hit.needsBookkeeping ? '1' : undefined
  return { session: session.id, node: kind === 'more' ? undefined : hit.node, q, bookkeeping }
}

function Sessions({ place, sessions }: { place: Place; sessions: SessionSummary[] }): JSX.Element {
  const { q = '' } = place
  const [project, agent, since, until] = [place.project, place.agent, place.since, place.until].map(
    (one) => one || undefined,
  )
  const selection = { project, agent, since, until }
  const listing = useMemo(() => listings++, [sessions])
  const selected = useAnswer((one) => store!.selected(one), selection, listing)
  const spending = useAnswer((one) => store!.spending(one), selection, listing)
  const projects = useMemo(() => projectsOf(sessions), [sessions])
  const shown = useMemo(() => {
    const ids = new Set(selected.value?.ids)
    return selected.value && sessions.filter(({ id }) => ids.has(id))
  }, [sessions, selected.value])
  const costs = useMemo(
    () => new Map(spending.isOutdated ? [] : spending.value?.sessions),
    [spending.value, spending.isOutdated],
  )
  const uncounted = new Map(spending.isOutdated ? [] : spending.value?.uncounted)
  const error = selected.error ?? spending.error
  // The total is that of the filters alone. Above the results of a search, it would pass for theirs.
  const showsCost = wordsOf(q).length === 0 && !error
  const filters = (
    <SelectionFilters
      selection={selection}
      days={selected.value}
      projects={[...new Set(projects.values())]}
      agents={[...new Set(sessions.flatMap((session) => session.agent ?? []))]}
    />
  )
  return (
    <SessionFinder
      list="home"
      sessions={shown}
      projects={projects}
      costs={costs}
      uncounted={uncounted}
      query={q}
      onQuery={(text) => go({ q: text })}
      addressOf={(line) => addressOf(line, q)}
      filters={filters}
    >
      <Problem error={error} />
      {showsCost && (
        <CostChart
          spending={spending.value}
          isOutdated={spending.isOutdated}
          onPick={(day) => select({ since: day, until: day })}
        />
      )}
    </SessionFinder>
  )
}

interface Props {
  place: Place
  /** Absent until the store has been listed. */
  sessions?: SessionSummary[]
  /** Why the last listing failed. */
  error?: Failure
}

export function HomeView({ place, sessions, error }: Props): JSX.Element {
  useEffect(() => void (document.title = 'All sessions · dsl'), [])
  const { value: location } = useQuery(() => store!.location(), [])
  return (
    <>
      <header class="top">
        <h1>All sessions</h1>
        {location && (
          <p class="quiet store-dir">
            in {location.isPersonal && 'your personal store, '}
            <span class="mono">{location.dir}</span>
          </p>
        )}
      </header>
      <Problem error={error} />
      {!sessions && !error && <p class="empty">Reading the sessions…</p>}
      {sessions?.length === 0 && <p class="empty">No sessions yet. Start with "dsl import" or "dsl record".</p>}
      {sessions && sessions.length > 0 && <Sessions place={place} sessions={sessions} />}
    </>
  )
}
