// The search and the filters over the tree.
import type { ComponentChildren, JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { counted } from '../../model/words.ts'
import { whole } from './format.ts'
import type { Found } from './found.ts'
import { filter, go, here } from './place.ts'
import { isHeading, type Outline, type Row } from './rows.ts'
import { SearchBox } from './search-box.tsx'

interface Props {
  outline: Outline
  found: Found
  selected?: Row
  /** What to say if nothing is asked for. */
  size: string
  onSelect(row: Row): void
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
          title="What the agent or the recorder noted beside the conversation"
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
  return (
    <>
      <SearchBox
        placeholder="Search all events"
        hits={found.rows ?? []}
        orderOf={({ order }) => order}
        current={selected?.order}
        isSearching={found.isSearching}
        onSelect={onSelect}
      >
        {tally(found, selected) ?? size}
      </SearchBox>
      <div class="group">
        <Choices outline={outline} />
        {children}
      </div>
    </>
  )
}
