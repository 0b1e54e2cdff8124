// A long list whose scroll position is the anchor in the user's place.
import type { Virtualizer } from '@tanstack/virtual-core'
import type { RefObject } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { useKeys } from './keys.ts'
import { type ListName, listOf, setList } from './place.ts'
import { useVirtual } from './virtual.ts'

export interface Items {
  count: number
  height: number
  keyAt(index: number): string
  /** The item that stands for a key, which may be folded away. -1 if none does. */
  indexOf(key: string): number
  /** What to bring into view if the list has no anchor. */
  start?: string
}

interface Anchored {
  scroller: RefObject<HTMLDivElement | null>
  virtualizer: Virtualizer<HTMLElement, HTMLElement>
  onScroll(): void
}

/** A row that is just out of view comes in at the edge, and one far off in the middle. */
function topShowing({ start, end }: { start: number; end: number }, { scrollTop, clientHeight }: HTMLElement): number {
  const nearest = Math.min(start, Math.max(scrollTop, end - clientHeight))
  // A list that has not moved yet may still lose height to what loads around it, so its edge is no safe place.
  const isFar = Math.abs(nearest - scrollTop) > (scrollTop === 0 ? 0 : clientHeight / 4)
  return isFar ? Math.min(start, (start + end - clientHeight) / 2) : nearest
}

export function useAnchored(name: ListName, { count, height, keyAt, indexOf, start }: Items): Anchored {
  const scroller = useRef<HTMLDivElement>(null)
  const virtualizer = useVirtual(scroller, count, height)
  const lastTop = useRef(0)

  /** Any move that this hook did not make is the user's, by whatever means. A list that shrinks moves by itself. */
  const takeUsersScroll = (): void => {
    // A scroll event can still come after the list has left the page.
    if (!scroller.current) return
    const { scrollTop, scrollHeight, clientHeight } = scroller.current
    const end = scrollHeight - clientHeight
    const hasShrunk = lastTop.current > end && scrollTop >= end - 1
    const item = virtualizer.getVirtualItemForOffset(scrollTop)
    const hasMoved = !hasShrunk && Math.abs(scrollTop - lastTop.current) > 0.5
    lastTop.current = scrollTop
    if (!item || !hasMoved) return
    // The last items may not be measured yet, so the end can still move away from where the user has scrolled to.
    setList(name, { anchor: scrollTop >= end - 1 ? 'end' : { key: keyAt(item.index), offset: item.start - scrollTop } })
  }

  useLayoutEffect(() => {
    takeUsersScroll()
    const element = scroller.current!
    const anchor = listOf(name).anchor ?? (start === undefined ? undefined : { key: start })
    const row = typeof anchor === 'object' ? anchor : undefined
    const item = row && virtualizer.measurementsCache[indexOf(row.key)]
    let top = anchor === 'end' ? element.scrollHeight - element.clientHeight : 0
    if (item) top = row.offset === undefined ? topShowing(item, element) : item.start - row.offset
    if (Math.abs(top - element.scrollTop) >= 1) element.scrollTop = top
    lastTop.current = element.scrollTop
    // Once the row is in view it stays at that height, also while rows above it fold.
    if (item && row.offset === undefined && listOf(name).anchor)
      setList(name, { ...listOf(name), anchor: { key: row.key, offset: item.start - element.scrollTop } })
  })
  return { scroller, virtualizer, onScroll: takeUsersScroll }
}

const LINE_PX = 60

/** The keys for a list of long items. They work wherever the focus is, as those of the tree do. */
export function useScrollKeys(name: ListName, scroller: RefObject<HTMLElement | null>): void {
  const scrollBy = (lines: number, pages: number) => (): void =>
    scroller.current!.scrollBy({ top: lines * LINE_PX + pages * (scroller.current!.clientHeight - LINE_PX) })
  const [down, up] = [scrollBy(1, 0), scrollBy(-1, 0)]
  // The browser would scroll to where it takes the end to be, which is short of it while items are still to be measured.
  const toEnd = (): void => setList(name, { anchor: 'end' })
  const toStart = (): void => setList(name, { anchor: 'start' })
  useKeys({ j: down, ArrowDown: down, k: up, ArrowUp: up, PageDown: scrollBy(0, 1), PageUp: scrollBy(0, -1) })
  useKeys({ Home: toStart, g: toStart, End: toEnd, G: toEnd })
}
