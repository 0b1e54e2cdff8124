// The user's place: the one state of the page. The address holds what a link restores, and the history entry the rest.
import { useLayoutEffect, useReducer } from 'preact/hooks'
import { omit } from '../../model/json.ts'
import type { Selection } from '../../query/selection.ts'

export interface Filters {
  q?: string
  kind?: string
  tool?: string
  errors?: string
  /** `first-last`: only these seqs. */
  range?: string
}

/** With no session it is the home page's, which the selection and `q` filter. */
export interface Address extends Filters, Selection {
  session?: string
  view?: 'conversation' | 'changes' | 'compare'
  /** The selected row: `12.1`, or inside a subagent `helper:12.1`. */
  node?: string
  tab?: 'seen' | 'raw'
  /** In Changes and Compare: only this file. */
  file?: string
  /** In Changes: one diff from the run's start to its end. In Compare: the one between the runs' files. */
  net?: string
  bookkeeping?: string
  with?: string
}

/** What a list is scrolled to: its start; its end, wherever that moves; a row at so many pixels from the top; or a row anywhere in view. */
export type Anchor = 'start' | 'end' | { key: string; offset?: number }

/** Whether a row is open, by its key. `turns` holds for each turn that is not named. */
export type Folds = Record<string, boolean>

export interface ListState {
  anchor?: Anchor
  /** The anchor came from another view, and the user has not moved since. */
  isCarried?: boolean
  folds?: Folds
  /** In a list of sessions: the key of the line that had the focus last. */
  current?: string
}

/** The filtered tree is a list of its own, so that the whole one keeps its folds and position meanwhile. */
export type ListName =
  'trajectory' | 'found' | 'replay' | 'conversation' | 'changes' | 'A' | 'B' | 'files' | 'home' | 'picker'

export interface Place extends Address {
  lists: Partial<Record<ListName, ListState>>
}

export const NO_FILTERS: Filters = {
  q: undefined,
  kind: undefined,
  tool: undefined,
  errors: undefined,
  range: undefined,
}

/** Browsers let a page write its history 100 times in 10 s. A scroll, or a key that is held down, is saved less often. */
const SAVE_MS = 250
const SAVES_AT_ONCE = 50
const WINDOW_MS = 10_000

const read = (): Place => ({
  ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
  lists: history.state ?? {},
})

let place = read()
let saved = place
let pause: ReturnType<typeof setTimeout> | undefined
let recentSaves = 0
let redraw = (): void => {}

export const here = (): Place => place
export const listOf = (name: ListName): ListState => place.lists[name] ?? {}

export function href(address: Address): string {
  return `#${new URLSearchParams(Object.entries(address).filter(([, value]) => value))}`
}

function save(): void {
  if (saved !== place) history.replaceState(place.lists, '', href(omit(place, 'lists')))
  saved = place
}

function saveSoon(): void {
  if (pause || saved === place) return
  save()
  pause = setTimeout(() => {
    pause = undefined
    saveSoon()
  }, SAVE_MS)
}

/** Moves within this history entry. */
export function go(change: Address, lists: Place['lists'] = {}): void {
  place = { ...place, ...change, lists: { ...place.lists, ...lists } }
  if (Object.keys(change).length > 0 && recentSaves < SAVES_AT_ONCE) {
    recentSaves++
    setTimeout(() => recentSaves--, WINDOW_MS)
    save()
  }
  saveSoon()
  redraw()
}

/** Moves to a new history entry, so that Back returns here. */
export function visit(change: Address, lists?: Place['lists']): void {
  save()
  history.pushState(null, '')
  go(change, lists)
  save()
}

export function setList(name: ListName, change: ListState): void {
  go({}, { [name]: { ...omit(listOf(name), 'isCarried'), ...change } })
}

/** Leads from another view to a row of the trajectory, which no filter or fold may hide. */
export function showRow(name: number | string): void {
  visit({ ...NO_FILTERS, view: undefined, node: String(name) }, { trajectory: undefined })
}

export function filter(change: Filters): void {
  go(change, { found: undefined })
}

/** For the root of the page, which draws all of it again at each move. */
export function usePlace(): Place {
  ;[, redraw] = useReducer<number, void>((version) => version + 1, 0)
  useLayoutEffect(() => {
    addEventListener('popstate', () => {
      saved = place = read()
      redraw()
    })
    // A click may follow a link, and leave this entry.
    addEventListener('click', save, true)
  }, [])
  return place
}
