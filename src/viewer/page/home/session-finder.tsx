// A list of sessions with a search of their facts and their text. The home page and Compare's picker both show it.
import type { ComponentChildren, JSX } from 'preact'
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks'
import { counted } from '../../../model/words.ts'
import type { SessionSummary } from '../../../store/listing.ts'
import type { Cost } from '../../../trajectory/cost.ts'
import { wordsOf } from '../../hits.ts'
import { useAnchored } from '../anchored.ts'
import { Problem } from '../content.tsx'
import { classes, joined, whole } from '../format.ts'
import { useKeys } from '../keys.ts'
import { Words } from '../marked.tsx'
import { type Address, href, type ListName, listOf, setList } from '../place.ts'
import { ColumnHeadings, LineCells } from './line-cells.tsx'
import { foundLines, type Line, listedLines } from './lines.ts'
import { newestFirst, type Project } from './session-facts.tsx'
import { type TextSearch, useTextSearch } from './text-search.ts'

const LINE_PX = 28
const PAGE_LINES = 10

interface Props {
  list: ListName
  /** Absent until they are known. */
  sessions?: SessionSummary[]
  projects: Map<string | undefined, Project>
  costs?: Map<string, Cost>
  uncounted?: Map<string, Cost>
  query: string
  onQuery(query: string): void
  addressOf(line: Line): Address
  /** If given, a line is a choice of its session: it calls this, and its link is not followed. */
  onPick?(id: string): void
  /** What stands beside the search, and what between it and the list. */
  filters?: ComponentChildren
  children?: ComponentChildren
}

const NO_SESSIONS: SessionSummary[] = []

function countText(sessions: SessionSummary[], lines: Line[], search: TextSearch | undefined): string {
  const count = lines.filter(({ kind }) => kind === 'session').length
  const subagents = sessions.length - count
  if (!search) return counted(count, 'session') + (subagents > 0 ? ` and ${counted(subagents, 'subagent')}` : '')
  const searched = sessions.flatMap(({ id }) => search.bySession.get(id) ?? []).filter(({ rest }) => !rest)
  if (searched.length < sessions.length)
    return `Searching… ${whole(count)} found, ${whole(sessions.length - searched.length)} to go`
  const unread = searched.filter(({ error }) => error).length
  return joined(
    `Found in ${whole(count)} of ${counted(sessions.length, 'session')}`,
    unread > 0 && `${counted(unread, 'damaged session')} could not be searched in full`,
  )
}

/** The list is one stop for Tab. The arrows move within it, and between it and the search. */
export function SessionFinder(props: Props): JSX.Element {
  const { list, projects, costs, uncounted, query, addressOf, onPick } = props
  const input = useRef<HTMLInputElement>(null)
  const sessions = useMemo(() => newestFirst(props.sessions ?? NO_SESSIONS), [props.sessions])
  const words = useMemo(() => wordsOf(query), [query])
  const search = useTextSearch(sessions, words)
  const isAsked = words.length > 0
  const lines = useMemo(() => {
    const all = isAsked ? foundLines(sessions, words, search.bySession) : listedLines(sessions)
    return onPick ? all.filter(({ kind }) => kind !== 'more') : all
  }, [sessions, words, search.version])
  const indexOf = (key: string | undefined): number => lines.findIndex((line) => line.key === key)
  const keyAt = (index: number): string => lines[index]!.key
  const { scroller, virtualizer, onScroll } = useAnchored(list, {
    count: lines.length,
    height: LINE_PX,
    keyAt,
    indexOf,
  })
  const items = virtualizer.getVirtualItems()

  const current = indexOf(listOf(list).current)
  const isCurrentMounted = items.some(({ index }) => index === current)
  const tabStop = isCurrentMounted ? current : virtualizer.range?.startIndex
  // A line far off is mounted only once the list has scrolled there, and can take the focus no sooner.
  const awaitsFocus = useRef(false)
  useLayoutEffect(() => {
    if (!awaitsFocus.current || !isCurrentMounted) return
    awaitsFocus.current = false
    scroller.current!.querySelector<HTMLElement>('[tabindex="0"]')!.focus()
  })
  const moveTo = (index: number): void => {
    if (index < 0 || lines.length === 0) return input.current!.focus()
    const key = keyAt(Math.min(index, lines.length - 1))
    awaitsFocus.current = true
    setList(list, { current: key, anchor: { key } })
  }
  const step = (lineCount: number): void => moveTo(isCurrentMounted ? Math.max(current + lineCount, 0) : (tabStop ?? 0))
  useKeys({ '/': () => input.current!.select(), j: () => step(1), k: () => step(-1) })

  const onLineKey = (event: KeyboardEvent): void => {
    const last = lines.length - 1
    const target = {
      ArrowDown: current + 1,
      j: current + 1,
      ArrowUp: current - 1,
      k: Math.max(current - 1, 0),
      PageDown: current + PAGE_LINES,
      PageUp: Math.max(current - PAGE_LINES, 0),
      Home: 0,
      g: 0,
      End: last,
      G: last,
    }[event.key]
    if (target === undefined || event.ctrlKey || event.metaKey || event.altKey) return
    event.preventDefault()
    event.stopPropagation()
    moveTo(target)
  }
  const ask = (text: string): void => {
    setList(list, { current: undefined, anchor: undefined })
    props.onQuery(text)
  }
  const onSearchKey = (event: KeyboardEvent): void => {
    const clears = event.key === 'Escape' && query !== ''
    if (event.isComposing || !(clears || event.key === 'ArrowDown' || event.key === 'Enter')) return
    event.preventDefault()
    if (clears) ask('')
    else moveTo(0)
  }
  const pick = (event: MouseEvent, id: string): void => {
    if (!onPick || event.ctrlKey || event.metaKey || event.shiftKey) return
    event.preventDefault()
    onPick(id)
  }

  return (
    <div class="finder">
      <div class="toolbar">
        <input
          ref={input}
          type="search"
          aria-label="Search all sessions"
          placeholder="Search titles and all text"
          value={query}
          onInput={(event) => ask(event.currentTarget.value)}
          onKeyDown={onSearchKey}
        />
        {props.filters}
      </div>
      {props.children}
      <Problem error={search.error} doing="The search failed." />
      <p class="count" role="status">
        {props.sessions && countText(sessions, lines, isAsked ? search : undefined)}
      </p>
      <ColumnHeadings hasCosts={costs !== undefined} />
      <div class="lines" ref={scroller} onScroll={onScroll}>
        <div class="canvas" style={{ height: `${virtualizer.getTotalSize()}px` }}>
          <Words.Provider value={words}>
            {items.map(({ index, start }) => {
              const line = lines[index]!
              const { id, model } = line.session
              return (
                <a
                  key={line.key}
                  class={classes('listed', `is-${line.kind}`)}
                  href={href(addressOf(line))}
                  title={line.kind === 'session' ? joined(id, model) : undefined}
                  tabIndex={index === tabStop ? 0 : -1}
                  style={{ top: `${start}px` }}
                  onFocus={() => setList(list, { current: line.key })}
                  onKeyDown={onLineKey}
                  onClick={(event) => pick(event, id)}
                >
                  <LineCells line={line} projects={projects} costs={costs} uncounted={uncounted} />
                </a>
              )
            })}
          </Words.Provider>
        </div>
      </div>
    </div>
  )
}
