// The search and the filters over the tree, and the way through what they find.
import type { ComponentChildren, JSX } from 'preact'
import { useEffect, useMemo, useRef, useState } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import { whole } from './format.ts'
import type { Found } from './found.ts'
import { useKeys } from './keys.ts'
import { filter, go, here } from './place.ts'
import { isHeading, type Outline, type Row } from './rows.ts'

interface Props {
  outline: Outline
  found: Found
  selected?: Row
  /** What to say if nothing is asked for. */
  size: string
  onSelect(row: Row | undefined): void
  children: ComponentChildren
}

function Choices({ outline: { rows } }: { outline: Outline }): JSX.Element {
  const [kinds, tools, hasBookkeeping] = useMemo(() => {
    const nodes = rows.map(({ node }) => node).filter((node) => !isHeading(node))
    const distinct = (names: string[]): string[] => [...new Set(names)].toSorted()
    const of = (wanted: string): typeof nodes => nodes.filter(({ kind }) => kind === wanted)
    return [
      [...distinct(nodes.map(({ kind }) => kind)), ...distinct(of('event').map(({ type }) => type))],
      distinct(of('tool').map(({ source }) => source)),
      nodes.some(({ isBookkeeping }) => isBookkeeping),
    ]
  }, [rows])
  const { errors, range, bookkeeping } = here()
  const choice = (name: 'kind' | 'tool', label: string, all: string, values: string[]): JSX.Element => (
    <select
      aria-label={label}
      value={here()[name] ?? ''}
      onChange={(event) => filter({ [name]: event.currentTarget.value })}
    >
      <option value="">{all}</option>
      {values.map((value) => (
        <option>{value}</option>
      ))}
    </select>
  )
  return (
    <>
      {choice('kind', 'Type', 'All types', kinds)}
      {choice('tool', 'Tool', 'All tools', tools)}
      <button aria-pressed={Boolean(errors)} onClick={() => filter({ errors: errors ? undefined : '1' })}>
        Errors
      </button>
      {hasBookkeeping && (
        <button
          aria-pressed={Boolean(bookkeeping)}
          title="The lines that the agent wrote for itself"
          onClick={() => go({ bookkeeping: bookkeeping ? undefined : '1' })}
        >
          Bookkeeping
        </button>
      )}
      {range && (
        <button aria-pressed onClick={() => filter({ range: undefined })}>
          One reply's steps ✕
        </button>
      )}
    </>
  )
}

function tally({ rows, hidden, isSearching }: Found, selected: Row | undefined): string | undefined {
  if (isSearching) return 'Searching…'
  if (!rows) return undefined
  const place = rows.indexOf(selected!) + 1
  const count = place > 0 ? `${whole(place)} of ${whole(rows.length)}` : `${whole(rows.length)} found`
  return hidden > 0 ? `${count}, and ${counted(hidden, 'line')} of bookkeeping` : count
}

export function Filters({ outline, found, selected, size, onSelect, children }: Props): JSX.Element {
  const search = useRef<HTMLInputElement>(null)
  const { rows = [] } = found
  const [move, setMove] = useState<'next' | 'previous'>()
  // Enter may come before the hits do.
  useEffect(() => {
    if (!move || found.isSearching) return
    const order = selected?.order ?? -1
    const [ahead, behind] = [rows.find((row) => row.order > order), rows.findLast((row) => row.order < order)]
    onSelect(move === 'next' ? (ahead ?? rows[0]) : (behind ?? rows.at(-1)))
    setMove(undefined)
  }, [move, found.isSearching])
  const next = (): void => setMove('next')
  const previous = (): void => setMove('previous')
  useKeys({ '/': () => search.current!.select(), ']': next, '[': previous })
  return (
    <>
      <div class="group grow">
        <input
          ref={search}
          type="search"
          aria-label="Search"
          placeholder="Search all events"
          value={here().q ?? ''}
          onInput={(event) => filter({ q: event.currentTarget.value })}
          onKeyDown={(event) => event.key === 'Enter' && (event.shiftKey ? previous() : next())}
        />
        {rows.length > 0 && (
          <div class="segmented">
            <button aria-label="Previous match" onClick={previous}>
              ↑
            </button>
            <button aria-label="Next match" onClick={next}>
              ↓
            </button>
          </div>
        )}
        <span class="quiet grow" role="status">
          {tally(found, selected) ?? size}
        </span>
      </div>
      <div class="group">
        <Choices outline={outline} />
        {children}
      </div>
    </>
  )
}
