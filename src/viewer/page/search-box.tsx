// The field of a search, and the way through what it finds.
import type { ComponentChildren, JSX } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { useKeys } from './keys.ts'
import { filter, here } from './place.ts'

interface Props<Hit> {
  placeholder: string
  /** What was found, in order, and each one's place among all the items of the list. */
  hits: Hit[]
  orderOf(hit: Hit): number
  /** The place of the selected item. */
  current?: number
  isSearching: boolean
  onSelect(hit: Hit): void
  /** The count, or whatever else there is to say. */
  children: ComponentChildren
}

export function SearchBox<Hit>({
  placeholder,
  hits,
  orderOf,
  current = -1,
  isSearching,
  onSelect,
  children,
}: Props<Hit>): JSX.Element {
  const search = useRef<HTMLInputElement>(null)
  const [move, setMove] = useState<'next' | 'previous'>()
  // Enter may come before the hits do.
  useEffect(() => {
    if (!move || isSearching) return
    const [ahead, behind] = [hits.find((hit) => orderOf(hit) > current), hits.findLast((hit) => orderOf(hit) < current)]
    const hit = move === 'next' ? (ahead ?? hits[0]) : (behind ?? hits.at(-1))
    if (hit !== undefined) onSelect(hit)
    setMove(undefined)
  }, [move, isSearching])
  const next = (): void => setMove('next')
  const previous = (): void => setMove('previous')
  useKeys({ '/': () => search.current!.select(), ']': next, '[': previous })
  return (
    <div class="group grow">
      <input
        ref={search}
        type="search"
        aria-label="Search"
        placeholder={placeholder}
        value={here().q ?? ''}
        onInput={(event) => filter({ q: event.currentTarget.value })}
        onKeyDown={(event) => event.key === 'Enter' && (event.shiftKey ? previous() : next())}
      />
      {hits.length > 0 && (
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
        {children}
      </span>
    </div>
  )
}
