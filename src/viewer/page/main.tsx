// The page.
import { type JSX, render } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { sameJson } from '../../model/json.ts'
import type { SessionSummary } from '../../store/listing.ts'
import { api, type Failure, store, useLoop } from './api.ts'
import { Dialog } from './containers.tsx'
import { classes } from './format.ts'
import { HomeView } from './home/home-view.tsx'
import { NamedSession } from './home/named-session.tsx'
import { SHORTCUTS, useKeys } from './keys.ts'
import { go, href, usePlace } from './place.ts'
import { Sidebar } from './sidebar.tsx'
import { restoreTheme, switchTheme } from './theme.ts'

import './style/base.css'
import './style/layout.css'
import './style/tree.css'
import './style/charts.css'
import './style/content.css'
import './style/diffs.css'
import './home/home.css'

const LIST_POLL_MS = 2000

/** The first listing waits for the session that a link names: a long log's summary can take as long as its rows. */
const LIST_DELAY_MS = 400

const NO_SESSIONS: SessionSummary[] = []

function useSessions(delayMs: number): { sessions?: SessionSummary[]; error?: Failure } {
  const [sessions, setSessions] = useState<SessionSummary[]>()
  const [error, setError] = useState<Failure>()
  useLoop(async () => {
    await new Promise((resolve) => setTimeout(resolve, delayMs))
    const started = Date.now()
    const listed = await api.sessions().catch(setError)
    if (listed) {
      setSessions((known) => (sameJson(known, listed) ? known : listed))
      setError(undefined)
    }
    // A large store is listed less often.
    return store ? LIST_POLL_MS + (Date.now() - started) * 5 : null
  }, [])
  return { sessions, error }
}

function App(): JSX.Element {
  const place = usePlace()
  const id = place.session
  const { sessions, error } = useSessions(store && id ? LIST_DELAY_MS : 0)
  const [help, setHelp] = useState(false)
  const [menu, setMenu] = useState(false)
  // An exported file has no home page. It holds one session, and after that its subagents.
  useEffect(() => void (!store && !id && sessions && go({ session: sessions[0]!.id })), [id, sessions])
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
        {store && (
          <a class="home-link" href={href({})} aria-current={id ? undefined : 'page'} onClick={() => setMenu(false)}>
            All sessions
          </a>
        )}
        <Sidebar sessions={sessions ?? NO_SESSIONS} current={id} onPick={() => setMenu(false)} />
      </nav>
      <main>
        {id ? (
          <NamedSession place={place} sessions={sessions ?? NO_SESSIONS} />
        ) : (
          store && <HomeView place={place} sessions={sessions} error={error} />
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
