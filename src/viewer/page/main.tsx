// The page.
import { type JSX, render } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { sameJson } from '../../model/json.ts'
import type { SessionSummary } from '../../store/listing.ts'
import { api, store, useLoop } from './api.ts'
import { Dialog } from './containers.tsx'
import { classes } from './format.ts'
import { SHORTCUTS, useKeys } from './keys.ts'
import { go, usePlace } from './place.ts'
import { SessionView } from './session-view.tsx'
import { Sidebar } from './sidebar.tsx'
import { restoreTheme, switchTheme } from './theme.ts'

import './style/base.css'
import './style/layout.css'
import './style/tree.css'
import './style/charts.css'
import './style/content.css'
import './style/diffs.css'

const LIST_POLL_MS = 2000

/** The first listing waits for the session that a link names: a long log's summary can take as long as its rows. */
const LIST_DELAY_MS = 400

const NO_SESSIONS: SessionSummary[] = []

function useSessions(delayMs: number): SessionSummary[] | undefined {
  const [sessions, setSessions] = useState<SessionSummary[]>()
  useLoop(async () => {
    await new Promise((resolve) => setTimeout(resolve, delayMs))
    const started = Date.now()
    // If the server is gone, the session's own view says so.
    const listed = await api.sessions().catch(() => undefined)
    if (listed) setSessions((known) => (sameJson(known, listed) ? known : listed))
    // A large store is listed less often.
    return store ? LIST_POLL_MS + (Date.now() - started) * 5 : null
  }, [])
  return sessions
}

/** The newest that is no subagent. */
function firstToShow(sessions: SessionSummary[]): string | undefined {
  const roots = sessions.filter(({ subagentOf }) => !subagentOf)
  return (roots.toSorted((a, b) => (b.updatedAt ?? 0) - (a.updatedAt ?? 0))[0] ?? sessions[0])?.id
}

function App(): JSX.Element {
  const place = usePlace()
  const id = place.session
  const sessions = useSessions(store && id ? LIST_DELAY_MS : 0)
  const [help, setHelp] = useState(false)
  const [menu, setMenu] = useState(false)
  // The address names the session from the start, so that a link still leads to it when there is a newer one.
  useEffect(() => void (!id && sessions && go({ session: firstToShow(sessions) })), [id, sessions])
  useKeys({ '?': () => setHelp(true) })
  const closeMenu = (event: KeyboardEvent): void => {
    if (!menu || event.key !== 'Escape') return
    event.stopPropagation()
    setMenu(false)
    document.querySelector<HTMLElement>('.burger')!.focus()
  }
  return (
    <div class={classes('app', menu && 'menu-open')} onKeyDown={closeMenu}>
      <nav aria-label="Sessions">
        <div class="brand">
          <button class="plain burger" aria-expanded={menu} onClick={() => setMenu(!menu)}>
            ☰ Sessions
          </button>
          <b class="grow">dsl{store ? '' : ' · read-only'}</b>
          <button class="plain" aria-label="Switch between light and dark" onClick={switchTheme}>
            ◐
          </button>
          <button class="plain" aria-label="Keyboard shortcuts" onClick={() => setHelp(true)}>
            ?
          </button>
        </div>
        <Sidebar sessions={sessions ?? NO_SESSIONS} current={id} onPick={() => setMenu(false)} />
      </nav>
      <main>
        {id ? (
          <SessionView key={id} id={id} place={place} sessions={sessions ?? NO_SESSIONS} />
        ) : (
          sessions?.length === 0 && <h1 class="empty">No sessions yet. Start with "dsl record" or "dsl import".</h1>
        )}
      </main>
      {help && (
        <Dialog title="Keyboard" onClose={() => setHelp(false)}>
          <dl class="facts">
            {SHORTCUTS.filter(([keys]) => store || keys !== 'f').map(([keys, meaning]) => [
              <dt>
                {keys.split(' ').map((key) => (
                  <kbd>{key}</kbd>
                ))}
              </dt>,
              <dd>{meaning}</dd>,
            ])}
          </dl>
          <footer>
            <button onClick={() => setHelp(false)}>Close</button>
          </footer>
        </Dialog>
      )}
    </div>
  )
}

restoreTheme()
render(<App />, document.getElementById('app')!)
