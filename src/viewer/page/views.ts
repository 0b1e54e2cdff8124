// The views of a session, and the switch between them, which keeps the user's place in the run.
import { isFiltered } from './found.ts'
import type { Log } from './logs.ts'
import { type Anchor, here, type ListName, listOf, type Place, visit } from './place.ts'

export type View = Place['view']

function listIn(view: View): ListName | undefined {
  if (view === undefined) return isFiltered(here()) || here().range ? 'found' : 'trajectory'
  return view === 'compare' ? undefined : view
}

/** The seq of a row's key in the open session. A subagent's row stands where the subagent was started. */
function seqOf(key: string, logs: Log[]): number {
  const session = /^([^ ]+):[^:]*$/.exec(key)?.[1] ?? /^~(.+)/.exec(key)?.[1]
  if (session === undefined) return parseInt(key)
  const isIt = (subagent: { session: string }): boolean => subagent.session === session
  const parent = logs.find(({ subagents }) => subagents?.some(isIt))
  if (!parent) return NaN
  if (parent !== logs[0]) return seqOf(`~${parent.id}`, logs)
  return parent.subagents!.find(isIt)!.start?.seq ?? parent.lastSeq
}

/** Where another view should open, or nothing if the user has not moved since coming to this one. */
function carriedFrom(list: ListName, logs: Log[]): Anchor | undefined {
  const { anchor, isCarried } = listOf(list)
  if (isCarried) return undefined
  if (typeof anchor !== 'object') return anchor
  const seq = seqOf(anchor.key, logs)
  return Number.isNaN(seq) ? undefined : { key: String(seq), offset: 0 }
}

/** `logs` are the open session and its subagents that are loaded. */
export function openView(view: View, logs: Log[]): void {
  const [from, to] = [listIn(here().view), listIn(view)]
  const anchor = from && carriedFrom(from, logs)
  visit(
    { view, file: undefined, net: undefined },
    to && anchor ? { [to]: { ...listOf(to), anchor, isCarried: true } } : {},
  )
}
