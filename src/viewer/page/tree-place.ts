// The user's place in the tree of a session, and the moves that change it.
import type { RefObject } from 'preact'
import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks'
import { type Found, isFiltered, useFound } from './found.ts'
import { useKeys } from './keys.ts'
import { isLoaded, type Log } from './logs.ts'
import { go, type ListName, listOf, NO_FILTERS, type Place, setList, visit } from './place.ts'
import { canFold, opening, type Outline, outlineOf, type Row, rowNamed, show, type Shown } from './rows.ts'

export interface TreePlace {
  outline: Outline
  found: Found
  list: ListName
  shown: Shown
  /** It stays selected while a fold or a filter hides it. */
  selected?: Row
  isFolded: boolean
  select(row: Row | undefined): void
  /** Selects a row that the filters may hide, and so clears them. */
  jump(name: string): void
  /** The same in a new history entry, so that Back returns to the row that led there. */
  follow(name: string): void
  toggle(row: Row): void
  toggleAll(): void
}

/** `load` asks for the logs of subagents. */
export function useTreePlace(log: Log, logs: Map<string, Log>, place: Place, load: (ids: string[]) => void): TreePlace {
  const outline = useMemo(() => outlineOf(log, logs), [logs])
  const isWhole = useMemo(
    () => isLoaded(log) && outline.rows.every(({ session }) => !session || isLoaded(logs.get(session))),
    [outline],
  )
  const found = useFound(outline, isWhole, place)
  const selected = useMemo(() => rowNamed(outline, place.node), [outline, place.node])
  const list = found.rows ? 'found' : 'trajectory'
  // A link brings no folds. What holds its row is open, and stays so when the selection goes.
  const linked = useMemo(() => opening(selected), [selected])
  const folds = listOf(list).folds ?? linked
  useLayoutEffect(() => {
    const { anchor, folds: own } = listOf('trajectory')
    if (selected && !own) setList('trajectory', { anchor: anchor ?? { key: selected.key }, folds: linked })
  })
  const keptLine = selected?.node.isBookkeeping && selected
  const shown = useMemo(
    () =>
      show(
        outline,
        folds,
        (row) => Boolean(place.bookkeeping) || !row.node.isBookkeeping || row === keptLine,
        found.rows,
      ),
    [outline, folds, found.rows, place.bookkeeping, keptLine],
  )

  const needsAll = isFiltered(place) || (place.node?.includes(':') && !selected)
  useEffect(
    () => load(outline.rows.flatMap(({ session, key }) => (session && (needsAll || folds[key]) ? session : []))),
    [outline, folds, needsAll],
  )

  const showing = (row: Row, name: ListName): Place['lists'] => ({
    [name]: { anchor: { key: row.key }, folds: { ...(listOf(name).folds ?? linked), ...opening(row) } },
  })
  const moveTo = (name: string, move: typeof go): void => {
    const row = rowNamed(outline, name)
    if (row) move({ ...NO_FILTERS, node: row.key }, showing(row, 'trajectory'))
  }
  return {
    outline,
    found,
    list,
    shown,
    selected,
    isFolded: folds.turns === false,
    select: (row) => row && go({ node: row.key }, { ...showing(row, 'trajectory'), ...showing(row, list) }),
    jump: (name) => moveTo(name, go),
    follow: (name) => moveTo(name, visit),
    toggle: (row) => setList(list, { anchor: { key: row.key }, folds: { ...folds, [row.key]: !shown.isOpen(row) } }),
    toggleAll() {
      const subagents = Object.entries(folds).filter(([key]) => outline.byKey.get(key)?.session)
      setList(list, { folds: { ...Object.fromEntries(subagents), turns: folds.turns === false } })
    },
  }
}

/** `inView` gives the rows that the user sees. */
export function useTreeKeys(
  { outline, list, shown, selected, select, toggle }: TreePlace,
  inView: RefObject<(() => Row[]) | null>,
): void {
  const { rows, isOpen, indexOf } = shown
  const lastKey = useRef<string>(undefined)
  if (selected) lastKey.current = selected.key
  /** A move starts from the row that was selected last. If there is none, or the user has scrolled away, it starts at the edge of the view. */
  const origin = (edge: 'top' | 'bottom'): number => {
    const [cursor, visible, { anchor }] = [outline.byKey.get(lastKey.current!), inView.current!(), listOf(list)]
    const isAnchor = typeof anchor === 'object' && anchor.key === cursor?.key
    const isVisible = cursor && visible.some(({ key }) => key === rows[indexOf(cursor.key)]?.key)
    if (cursor && (isAnchor || isVisible)) return cursor.order
    return edge === 'top' ? (visible[0]?.order ?? 0) - 1 : (visible.at(-1)?.order ?? 0) + 1
  }
  const after = (is = (_row: Row): boolean => true): void => {
    const order = origin('top')
    select(rows.find((row) => row.order > order && is(row)))
  }
  const before = (is = (_row: Row): boolean => true): void => {
    const order = origin('bottom')
    select(rows.findLast((row) => row.order < order && is(row)))
  }
  const isStep = ({ node }: Row): boolean => node.kind === 'step'
  const isUnfolded = selected && canFold(selected) ? isOpen(selected) : undefined
  const fold = (): void => (isUnfolded ? toggle(selected!) : select(selected?.parent))
  const unfold = (): unknown => isUnfolded === false && toggle(selected!)
  useKeys({
    j: after,
    ArrowDown: after,
    k: before,
    ArrowUp: before,
    h: fold,
    ArrowLeft: fold,
    l: unfold,
    ArrowRight: unfold,
    n: () => after(isStep),
    p: () => before(isStep),
    g: () => select(rows[0]),
    G: () => select(rows.at(-1)),
  })
}
