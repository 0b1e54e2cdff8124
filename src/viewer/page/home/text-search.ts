// Searches the text of many sessions, one slice after another, and shows what it has so far.
import { useReducer } from 'preact/hooks'
import type { SessionSummary } from '../../../store/listing.ts'
import { bestHits, isEnough, type RangeHits, type SeqRange, type TextHit } from '../../text-hits.ts'
import { type Failure, store, useLoop } from '../api.ts'

const TYPING_MS = 200
const RETRY_MS = 4000

/** More than a slice gets through, and few enough to send with each request. */
const RANGES_AT_ONCE = 200

/** How far one session has been searched. */
export interface Progress {
  hits: TextHit[]
  error?: string
  /** The session's length when its search began. What it has gained since is searched next. */
  events?: number
  rest?: SeqRange
}

export interface TextSearch {
  bySession: Map<string, Progress>
  error?: Failure
  /** Changes whenever the rest does. */
  version: number
}

/** The last search outlives its view, so that Back from a hit shows the hits again at once. */
let last: TextSearch & { key: string } = { key: '', bySession: new Map(), version: 0 }

/** The seqs of a session that are still to be searched. A damaged session's length is unknown. */
function nextRange({ id, events }: SessionSummary, progress: Progress | undefined): SeqRange | undefined {
  if (progress?.rest) return progress.rest
  if (progress && progress.events === events) return undefined
  const hasGrown = progress?.events !== undefined && events !== undefined && events > progress.events
  return { id, from: hasGrown ? progress.events! : 0, to: events === undefined ? Number.MAX_SAFE_INTEGER : events - 1 }
}

function advanced(before: Progress | undefined, range: SeqRange, found: RangeHits, events?: number): Progress {
  const kept = before?.rest || range.from > 0 ? before : undefined
  const hits = bestHits([...(kept?.hits ?? []), ...found.hits])
  // Hits from before the session grew are older than the rest of the range, so they do not end its search.
  const isDone = isEnough(hits.filter(({ seq }) => seq >= range.from))
  return {
    hits,
    error: found.error ?? kept?.error,
    events: before?.rest ? before.events : events,
    rest: isDone ? undefined : found.rest,
  }
}

/** Searches the sessions in the order given. Other words, or leaving the view, cancel the search. */
export function useTextSearch(sessions: SessionSummary[], words: string[]): TextSearch {
  const key = JSON.stringify(words)
  if (last.key !== key) last = { key, bySession: new Map(), version: last.version + 1 }
  const search = last
  const [, redraw] = useReducer<number, void>((version) => version + 1, 0)
  useLoop(
    async (active) => {
      if (words.length === 0) return null
      if (search.bySession.size === 0) await new Promise((resolve) => setTimeout(resolve, TYPING_MS))
      const due = sessions.flatMap((session) => {
        const range = nextRange(session, search.bySession.get(session.id))
        return range ? { range, events: session.events } : []
      })
      if (!active() || due.length === 0) return null
      const ranges = due.slice(0, RANGES_AT_ONCE).map(({ range }) => range)
      const answer = await store!.searchSessions(ranges, words).catch((error: Failure) => error)
      if (!active()) return null
      search.error = Array.isArray(answer) ? undefined : answer
      for (const [index, found] of Array.isArray(answer) ? answer.entries() : []) {
        const { range, events } = due[index]!
        search.bySession.set(range.id, advanced(search.bySession.get(range.id), range, found, events))
      }
      search.version++
      redraw()
      return search.error ? RETRY_MS : 0
    },
    [key, sessions],
  )
  return search
}
