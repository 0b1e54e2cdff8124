// The list of sessions.
import type { JSX } from 'preact'
import { useEffect, useMemo, useRef, useState } from 'preact/hooks'
import { sessionTree } from '../../query/session-tree.ts'
import type { SessionSummary } from '../../store/listing.ts'
import { wordsOf } from '../hits.ts'
import { classes, joined, tokens } from './format.ts'
import {
  factsHoldAll,
  forkLabel,
  givenName,
  lastActiveText,
  type Project,
  projectsOf,
  relationOf,
  StatusDot,
} from './home/session-facts.tsx'
import { href } from './place.ts'
import { useVirtual } from './virtual.ts'

const ROW_PX = 62
const MAX_INDENT = 5

/** A fork that still has its parent's title goes by its own name, so that the two can be told apart. */
function Lines({
  session,
  parentTitle,
  project,
}: {
  session: SessionSummary
  parentTitle?: string
  project?: Project
}): JSX.Element {
  const { id, title, agent, model, usage, status, fork } = session
  const relation = relationOf(session)
  const label = forkLabel(session)
  const name = givenName(session)
  const heading = (fork && title === parentTitle ? undefined : title) ?? label ?? id
  // Tries of one step often share their prompt, so a fork's name stays in sight.
  const origin = label && heading !== label ? joined(label, project?.name, agent) : joined(project?.name, agent, model)
  return (
    <>
      <span class="line">
        {relation && <span class="relation">{relation}</span>}
        {name && <span class="relation">{name}</span>}
        <b>{heading}</b>
      </span>
      <span class="line quiet">{origin}</span>
      <span class="line quiet">
        <StatusDot status={status} />
        {joined(lastActiveText(session).slice(0, 10), status, tokens(usage))}
      </span>
    </>
  )
}

/** The list is one stop for Tab. The arrows move within it. */
export function Sidebar({
  sessions,
  current,
  onPick,
}: {
  sessions: SessionSummary[]
  current?: string
  onPick(): void
}): JSX.Element {
  const [query, setQuery] = useState('')
  const scroller = useRef<HTMLDivElement>(null)
  const tree = useMemo(() => {
    const words = wordsOf(query)
    return sessionTree(words.length > 0 ? sessions.filter((session) => factsHoldAll(session, words)) : sessions)
  }, [sessions, query])
  const titles = useMemo(
    () => new Map<unknown, string | undefined>(sessions.map(({ id, title }) => [id, title])),
    [sessions],
  )
  const projects = useMemo(() => projectsOf(sessions), [sessions])
  const virtualizer = useVirtual(scroller, tree.length, ROW_PX)
  const index = tree.findIndex(({ session }) => session.id === current)
  useEffect(() => void (index >= 0 && virtualizer.scrollToIndex(index)), [current, index >= 0, query])
  const items = virtualizer.getVirtualItems()
  const stop = items.some((item) => item.index === index) ? index : virtualizer.range?.startIndex
  const onKeyDown = (event: KeyboardEvent): void => {
    const link = event.target as Element
    const next = { ArrowDown: link.nextElementSibling, ArrowUp: link.previousElementSibling }[event.key]
    if (!(next instanceof HTMLElement)) return
    event.preventDefault()
    next.focus()
  }
  return (
    <>
      <input
        type="search"
        aria-label="Find a session"
        placeholder="Title, project, agent or date"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      <div class="sessions" ref={scroller}>
        {tree.length === 0 && query && <p class="empty">No session has all of these words.</p>}
        <div class="canvas" style={{ height: `${virtualizer.getTotalSize()}px` }}>
          {items.map((item) => {
            const { session, depth } = tree[item.index]!
            return (
              <a
                key={session.id}
                class={classes('session', depth > 0 && 'child')}
                href={href({ session: session.id })}
                title={joined(session.id, session.project, session.model)}
                tabIndex={item.index === stop ? 0 : -1}
                aria-current={session.id === current ? 'page' : undefined}
                style={{ top: `${item.start}px`, left: `${Math.min(depth, MAX_INDENT) * 12}px` }}
                onClick={onPick}
                onKeyDown={onKeyDown}
              >
                <Lines
                  session={session}
                  parentTitle={titles.get(session.fork?.parent)}
                  project={projects.get(session.project)}
                />
              </a>
            )
          })}
        </div>
      </div>
    </>
  )
}
