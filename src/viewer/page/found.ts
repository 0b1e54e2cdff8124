// The rows that the search and the filters find, whatever is folded.
import { useMemo, useRef } from 'preact/hooks'
import { type Hit, wordsOf } from '../hits.ts'
import { api, type Failure, useQuery } from './api.ts'
import type { Log } from './logs.ts'
import { type Address, type Filters, here } from './place.ts'
import { isHeading, type Outline, type Row } from './rows.ts'

const TYPING_MS = 200

/** The text around a row's first hit: in what it says, and in its result. */
export interface Snippets {
  text?: string
  result?: string
}

export interface Found {
  /** Absent if nothing is asked for. */
  rows?: Row[]
  /** How many more there are in the bookkeeping, while that is folded away. */
  hidden: number
  words: string[]
  snippetsOf(row: Row): Snippets
  isSearching: boolean
  error?: Failure
}

export function isFiltered({ q, kind, tool, errors }: Filters): boolean {
  return Boolean(q?.trim() || kind || tool || errors)
}

/** By `session seq` for an event's first hit, and by `session seq.part`. */
async function search(logs: Log[], words: string[], known: Map<string, Hit[]>): Promise<Map<string, string>> {
  const snippets = new Map<string, string>()
  for (const { id, lastSeq } of logs) {
    const key = `${id} ${lastSeq}`
    if (!known.has(key)) known.set(key, await api.search(id, words))
    for (const [seq, part, snippet] of known.get(key)!.toReversed())
      snippets.set(`${id} ${seq}`, snippet).set(`${id} ${seq}.${part}`, snippet)
  }
  return snippets
}

interface Searched {
  logs: Log[]
  words: string[]
  snippets: Map<string, string>
}

/** The search runs over the logs, and not over the previews. */
function useSearch(logs: Log[], q = ''): ReturnType<typeof useQuery<Searched>> {
  const last = useRef({ q, known: new Map<string, Hit[]>() })
  const words = wordsOf(q)
  const load = async (): Promise<Searched> => {
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS))
    const typed = here().q ?? ''
    if (last.current.q !== typed) last.current = { q: typed, known: new Map() }
    const now = wordsOf(typed)
    return { logs, words: now, snippets: now.length > 0 ? await search(logs, now, last.current.known) : new Map() }
  }
  const version = [q, ...logs.map(({ id, lastSeq }) => `${id} ${lastSeq}`)].join()
  return useQuery(() => (words.length > 0 ? load() : undefined), [words.length > 0], version)
}

/** `isWhole` says that the outline has all its rows, those of its subagents too. */
export function useFound(outline: Outline, isWhole: boolean, place: Address): Found {
  const { q, kind, tool, errors, range, bookkeeping } = place
  const logs = useMemo(() => [...new Set(outline.rows.map(({ log }) => log))], [outline])
  const { value, error, isCurrent } = useSearch(logs, q)
  const { words = [], snippets } = value?.words.length ? value : {}
  const found = useMemo(() => {
    const snippetsOf = ({ log, node }: Row): Snippets => ({
      text: [node.id, ...(node.shows ?? [])].map((id) => snippets?.get(`${log.id} ${id}`)).find(Boolean),
      result: snippets?.get(`${log.id} ${node.result?.seq}`),
    })
    if (!snippets && !kind && !tool && !errors && !range) return { snippetsOf, hidden: 0 }
    const [first = 0, last = 0] = range?.split('-').map(Number) ?? []
    const passes = (row: Row): boolean => {
      const { node, log } = row
      return (
        !isHeading(node) &&
        (!snippets || Object.values(snippetsOf(row)).some(Boolean)) &&
        (!kind || node.kind === kind || node.type === kind) &&
        (!tool || (node.kind === 'tool' && node.source === tool)) &&
        (!errors || node.kind === 'error' || node.result?.isError === true) &&
        (!range || (log === logs[0] && node.seq >= first && node.seq <= last))
      )
    }
    const all = outline.rows.filter(passes)
    const rows = all.filter(({ node }) => bookkeeping || !node.isBookkeeping || node.type === kind)
    return { rows, snippetsOf, hidden: all.length - rows.length }
  }, [outline, snippets, kind, tool, errors, range, bookkeeping])
  // A log that grows is searched again, and the last count stands meanwhile.
  const isAnswered = isCurrent || (words.join() === wordsOf(q).join() && value?.logs.length === logs.length)
  const isSearching = (isFiltered(place) && !isWhole) || (wordsOf(q).length > 0 && !isAnswered)
  return { ...found, words, error, isSearching }
}
