// opencode changes and deletes its rows in place. This turns its present state into a list that only ever grows: what an
// earlier import has, and then what has changed since.
import { sameJson } from '../../model/json.ts'
import { isFresh } from '../pauses.ts'
import { createdAt, hasStep, isUnfinished, type Part, type SessionInfo, type StoredMessage } from './session.ts'

/** One entry of a journal. Its `updated` is the session's time of its last change, which tells an older export from a newer state. */
export type Change =
  /** A message after the last one, or a later state of one that has come before. */
  | { type: 'message'; message: StoredMessage }
  /** The history now ends with the message `to`, or is empty. */
  | { type: 'revert'; to?: string; time?: number; updated: number }
  /** The model no longer gets the outputs of these tool parts. */
  | { type: 'prune'; parts: string[]; time: number }
  | { type: 'title'; title: string; updated: number }

export interface State {
  info: SessionInfo
  messages: StoredMessage[]
  removed: StoredMessage[][]
}

export interface Journal {
  changes: Change[]
  /** The last messages are left for a later import. */
  isDeferred: boolean
}

/** A message, and the id of the one before it on its branch. */
interface Linked {
  message: StoredMessage
  after: string | undefined
}

/** The title that a session has until one is generated or given. */
const NO_TITLE = /^(New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z$/

/**
 * All messages, oldest first. One that a revert has deleted does not come before any that outlived that revert.
 * `removedBy` is the index of the revert.
 */
function linked({ messages, removed }: State): Linked[] {
  // A message counts once, also if it was deleted and written again, or if an export repeats it.
  const byId = new Map<string, { message: StoredMessage; removedBy: number }>()
  for (const [removedBy, some] of removed.entries())
    for (const message of some) byId.set(message.id, { message, removedBy })
  for (const message of messages) byId.set(message.id, { message, removedBy: Infinity })
  const all = [...byId.values()]
  if (removed.length > 0) all.sort((a, b) => createdAt(a.message) - createdAt(b.message))
  const branch: typeof all = []
  return all.map((one) => {
    while (branch.length > 0 && branch.at(-1)!.removedBy < one.removedBy) branch.pop()
    return { message: one.message, after: branch[branch.push(one) - 2]?.message.id }
  })
}

/** While an answer streams, its rows lack their text and arguments. They have all once only its tools are at work. */
function awaitsOnlyTools({ parts }: StoredMessage): boolean {
  const isStreaming = ({ type, time, state }: Part): boolean =>
    type === 'tool' ? state?.status === 'pending' : (type === 'text' || type === 'reasoning') && !time?.end
  return parts.some(({ type }) => type === 'tool') && !parts.some(isStreaming)
}

/** How many messages can be written. An answer under way waits, unless its tools have run so long that they may never end. */
function settledCount(all: Linked[]): number {
  const lastAnswer = all.findLastIndex(({ message }) => message.role === 'assistant')
  const answer = all[lastAnswer]?.message
  if (answer && isUnfinished(answer))
    return lastAnswer + Number(hasStep(answer) && awaitsOnlyTools(answer) && !isBeingWritten(answer))
  const last = all.at(-1)?.message
  return all.length - Number(last?.role === 'user' && isBeingWritten(last))
}

function isBeingWritten(message: StoredMessage): boolean {
  const times = message.parts.flatMap(({ time, state }) => [time?.end, state?.time?.start, state?.time?.end])
  return [createdAt(message), ...times].some(isFresh)
}

/** Whether `now` has every part of `before`, each with all of its fields. */
function covers(now: StoredMessage, before: StoredMessage): boolean {
  const parts = new Map(now.parts.map(({ id, raw }) => [id, raw]))
  return before.parts.every(({ id, raw }) =>
    Object.entries(raw).every(([key, value]) => sameJson(parts.get(id)?.[key], value)),
  )
}

/** How a message of the source stands to the one with its id that the journal has. */
function comparison(now: StoredMessage, before: StoredMessage, isOlder: boolean): 'no-news' | 'update' | 'edit' {
  const [hasAll, hasNoMore] = [covers(now, before), covers(before, now)]
  if (isUnfinished(before)) return hasAll && hasNoMore && isUnfinished(now) ? 'no-news' : 'update'
  // An export from the time when it was under way.
  if (isUnfinished(now)) return 'no-news'
  if (hasAll) return hasNoMore ? 'no-news' : 'update'
  // A part gains fields as time goes on, and never loses one.
  const isEarlierState = hasNoMore && (isOlder || now.parts.length === before.parts.length)
  return isEarlierState ? 'no-news' : 'edit'
}

/** The changes so far, and the state that they add up to. */
class Changes {
  readonly list: Change[] = []
  readonly known = new Map<string, Linked>()
  readonly pruned = new Set<string>()
  head: string | undefined
  title: string | undefined
  updated = 0

  add(change: Change): void {
    this.list.push(change)
    if ('updated' in change) this.updated = Math.max(this.updated, change.updated)
    if (change.type === 'title') this.title = change.title
    else if (change.type === 'revert') this.head = change.to
    else if (change.type === 'prune') for (const id of change.parts) this.pruned.add(id)
    else if (this.known.has(change.message.id)) this.known.get(change.message.id)!.message = change.message
    else {
      this.known.set(change.message.id, { message: change.message, after: this.head })
      this.head = change.message.id
    }
  }

  isBehindHead(id: string | undefined): boolean {
    let at = this.head
    while (at !== undefined && at !== id) at = this.known.get(at)?.after
    return at === id
  }
}

/** The parts that have been pruned and are not yet in the journal, in the order in which that happened. */
function prunedParts(all: Linked[], { pruned }: Changes): { id: string; time: number }[] {
  return all
    .flatMap(({ message }) => message.parts)
    .flatMap(({ id, state }) => (state?.time?.compacted && !pruned.has(id) ? { id, time: state.time.compacted } : []))
    .toSorted((a, b) => a.time - b.time)
}

/** The message that the history ends with. A revert only hides its messages until the next prompt, and can be undone. */
function headOf({ info: { revert }, messages, removed }: State, changes: Changes): string | undefined {
  const reverted = changes.known.get(revert?.messageID ?? '')
  if (reverted) return revert!.partID ? reverted.message.id : reverted.after
  const last = messages.findLast(({ id }) => changes.known.has(id))?.id
  const isDeleted = removed.flat().some(({ id }) => id === changes.head)
  // A source that ends earlier, and does not say that the rest was deleted, is an older copy.
  return changes.isBehindHead(last) && !isDeleted ? changes.head : last
}

/** Undefined if a finished message has since been edited, or deleted from the middle. One deleted from the end is reverted. */
export function journalOf(state: State, earlier: readonly Change[]): Journal | undefined {
  const changes = new Changes()
  for (const change of earlier) changes.add(change)
  const updated = state.info.time?.updated ?? 0
  const [isOlder, earlierHead] = [updated < changes.updated, changes.head]
  const all = linked(state)
  const settled = settledCount(all)
  const due = prunedParts(all, changes)
  const pruneBefore = (time: number): void => {
    const later = due.findIndex((part) => part.time > time)
    const parts = due.splice(0, later < 0 ? Infinity : later)
    if (parts.length > 0) changes.add({ type: 'prune', parts: parts.map(({ id }) => id), time: parts[0]!.time })
  }
  const moveHead = (to: string | undefined, time?: number): void => {
    if (to !== changes.head) changes.add({ type: 'revert', to, time, updated })
  }
  for (const [index, { message, after }] of all.slice(0, settled).entries()) {
    const before = changes.known.get(message.id)
    if (!before) {
      pruneBefore(createdAt(message))
      moveHead(after, createdAt(message))
      changes.add({ type: 'message', message })
      continue
    }
    const outcome = before.after === after ? comparison(message, before.message, isOlder) : 'edit'
    if (outcome === 'edit') return undefined
    // A running tool rewrites its row with each line that it prints.
    const isStillRunning = isUnfinished(message) && index === settled - 1
    if (outcome === 'update' && !isStillRunning) changes.add({ type: 'message', message })
  }
  pruneBefore(Infinity)
  moveHead(isOlder ? earlierHead : headOf(state, changes))
  const { title } = state.info
  if (title && title !== changes.title && !isOlder && !NO_TITLE.test(title))
    changes.add({ type: 'title', title, updated })
  const waiting = all.slice(settled).map(({ message }) => message)
  return {
    changes: changes.list,
    isDeferred: waiting.some((message) => message.parts.length > 0 || isBeingWritten(message)),
  }
}
