// Finds the session that the address names, by its id or by the start of it.
import type { JSX } from 'preact'
import { useEffect, useLayoutEffect } from 'preact/hooks'
import { omit } from '../../../model/json.ts'
import { counted } from '../../../model/words.ts'
import type { SessionSummary } from '../../../store/listing.ts'
import { api, store, useQuery } from '../api.ts'
import { joined } from '../format.ts'
import { go, href, type Place } from '../place.ts'
import { SessionView } from '../session-view.tsx'
import { lastActiveText } from './session-facts.tsx'

const SHOWN_MATCHES = 20

/** An exported file has few sessions, but listing a store reads all of it, which a link should not wait for. */
async function idsMeantBy(start: string): Promise<string[]> {
  const ids = store ? await store.idsStartingWith(start) : (await api.sessions()).map(({ id }) => id)
  return ids.includes(start) ? [start] : ids.filter((id) => id.startsWith(start))
}

/**
 * The ids that a field of the address may mean, once they are known. If there is just one, the address gets it in full,
 * so that a copied link still leads there when another session starts the same way.
 */
function useIdsMeant(
  field: 'session' | 'with',
  start: string | undefined,
  sessions: SessionSummary[],
): string[] | undefined {
  const isListed = sessions.some(({ id }) => id === start)
  const { value, error } = useQuery(() => (start ? idsMeantBy(start) : undefined), [start], String(sessions.length))
  const whole = value?.length === 1 ? value[0] : start
  useLayoutEffect(() => void (whole !== start && go({ [field]: whole })), [whole, start])
  // If the server is gone, the session's own view says so.
  return isListed || error ? [start!] : value
}

function NoSession({ place, ids, sessions }: { place: Place; ids: string[]; sessions: SessionSummary[] }): JSX.Element {
  const start = place.session
  useEffect(() => void (document.title = 'dsl'), [])
  const describe = (id: string): string => {
    const summary = sessions.find((session) => session.id === id)
    return summary ? joined(summary.title, summary.agent, lastActiveText(summary)) : ''
  }
  return (
    <div class="no-session">
      <div role="alert">
        <h1>
          {ids.length === 0
            ? `No session in this ${store ? 'store' : 'file'} has an id that starts with "${start}".`
            : `"${start}" starts the ids of ${counted(ids.length, 'session')}. Choose one, or give more of the id.`}
        </h1>
      </div>
      {ids.slice(0, SHOWN_MATCHES).map((id) => (
        <p class="line">
          <a href={href({ ...omit(place, 'lists'), session: id })}>{id}</a> <span class="quiet">{describe(id)}</span>
        </p>
      ))}
      {ids.length > SHOWN_MATCHES && <p class="quiet">And {ids.length - SHOWN_MATCHES} more.</p>}
      <p>
        <a href={href({})}>{store ? 'Show all sessions' : "Show the file's session"}</a>
      </p>
    </div>
  )
}

export function NamedSession({ place, sessions }: { place: Place; sessions: SessionSummary[] }): JSX.Element | null {
  const ids = useIdsMeant('session', place.session, sessions)
  useIdsMeant('with', place.with, sessions)
  if (ids && ids.length !== 1) return <NoSession place={place} ids={ids} sessions={sessions} />
  const id = ids?.[0]
  return id && id === place.session ? <SessionView key={id} id={id} place={place} sessions={sessions} /> : null
}
