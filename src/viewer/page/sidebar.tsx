// The list of sessions.
import type { JSX } from 'preact'
import { useEffect, useMemo, useRef, useState } from 'preact/hooks'
import { dayOf } from '../../model/words.ts'
import { sessionTree } from '../../query/session-tree.ts'
import type { SessionSummary } from '../../store/listing.ts'
import { knownTime } from '../../trajectory/parts.ts'
import { wordsOf } from '../hits.ts'
import { classes, joined, tokens } from './format.ts'
import { href } from './place.ts'
import { useVirtual } from './virtual.ts'

const ROW_PX = 46
const MAX_INDENT = 5
const TONES: Record<string, string> = { completed: 'good', running: 'live', damaged: 'bad', error: 'bad' }

function daysOf({ updatedAt, createdAt }: SessionSummary): string[] {
  return [createdAt, updatedAt].flatMap((time) => knownTime(time) ?? []).map(dayOf)
}

function holdsAll(session: SessionSummary, words: string[]): boolean {
  const { id, title, model, status } = session
  const text = joined(id, title, model, status, ...daysOf(session)).toLowerCase()
  return words.every((word) => text.includes(word))
}

/** A fork that still has its parent's title goes by its id, so that the two can be told apart. */
function Lines({ session, parentTitle }: { session: SessionSummary; parentTitle?: string }): JSX.Element {
  const { id, title, model, usage, status, fork, meta } = session
  const relation = meta?.subagentOf ? 'subagent' : (fork ?? meta?.forkOf) && 'fork'
  // Tries of one step often share their prompt, so the id that the person gave a fork stays in sight.
  const isNamedFork = fork !== undefined && !meta?.import && relation === 'fork'
  const heading = (fork && title === parentTitle ? id : title) ?? id
  return (
    <>
      <span class="line">
        {relation && <span class="relation">{relation}</span>}
        <b>{heading}</b>
      </span>
      <span class="line quiet">
        <i class={classes('dot', Object.hasOwn(TONES, status) && TONES[status])} />
        {joined(isNamedFork && heading !== id && id, daysOf(session)[0], status, tokens(usage), model)}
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
    return sessionTree(words.length > 0 ? sessions.filter((session) => holdsAll(session, words)) : sessions, 'newest')
  }, [sessions, query])
  const titles = useMemo(
    () => new Map<unknown, string | undefined>(sessions.map(({ id, title }) => [id, title])),
    [sessions],
  )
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
        placeholder="Title, model, status or date"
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
                title={joined(session.id, session.model)}
                tabIndex={item.index === stop ? 0 : -1}
                aria-current={session.id === current ? 'page' : undefined}
                style={{ top: `${item.start}px`, left: `${Math.min(depth, MAX_INDENT) * 12}px` }}
                onClick={onPick}
                onKeyDown={onKeyDown}
              >
                <Lines session={session} parentTitle={titles.get(session.fork?.parent)} />
              </a>
            )
          })}
        </div>
      </div>
    </>
  )
}
