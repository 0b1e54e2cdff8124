// Finds the events that a user has added to an imported session without changing where it stands: checkpoints, and rewinds
// that were undone. An import steps over them, so that the session goes on when its source grows.
import type { SourceEvent } from '../agents/source.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { SessionEvent } from '../model/events.ts'

/** A run of events after which the model has the same context as before it. */
export interface Detour {
  first: number
  last: number
  /** Set if its way back has closed a turn that the source left open: the seq at which that turn is still open. */
  openAt?: number
}

const CLOSER_TYPES = new Set(['tool/result', 'step/end', 'turn/end'])

export const mayStartDetour = ({ type }: { type: string }): boolean =>
  type === 'session/rewind' || type === 'checkpoint/created'

/** The longest detour that starts at a seq. */
export function detourAt(snapshot: Snapshot, first: number): Detour | undefined {
  /** For each seq whose path leads through the start: the last seq on that path at which no turn has been closed. */
  const lastUnclosed = new Map([[first - 1, first - 1]])
  let detour: Detour | undefined
  let isClosing = false
  for (const event of snapshot.read(first)) {
    const isCloser: boolean = isClosing && CLOSER_TYPES.has(event.type)
    if (!isCloser && !mayStartDetour(event)) break
    isClosing = event.type === 'session/rewind' ? event.data.midTurn === 'close' : isCloser && event.type !== 'turn/end'
    const previous = event.type === 'session/rewind' ? event.data.to : event.seq - 1
    const before = lastUnclosed.get(previous)
    if (before === undefined) continue
    const isUnchanged = before === previous && !isCloser
    lastUnclosed.set(event.seq, isUnchanged ? event.seq : before)
    detour = { first, last: event.seq, ...(!isUnchanged && { openAt: before }) }
  }
  return detour
}

/** All of a session's detours from a seq on, in order. */
export function detoursIn(snapshot: Snapshot, from = 0): Detour[] {
  const detours: Detour[] = []
  for (const { seq } of snapshot.read(from, snapshot.lastSeq, mayStartDetour)) {
    const detour = seq > (detours.at(-1)?.last ?? -1) && detourAt(snapshot, seq)
    if (detour) detours.push(detour)
  }
  return detours
}

export function* withoutDetours(events: Iterable<SessionEvent>, detours: readonly Detour[]): Generator<SessionEvent> {
  for (const event of events)
    if (!detours.some(({ first, last }) => first <= event.seq && event.seq <= last)) yield event
}

/** The events that must follow a detour before the source can go on. If it has closed a turn, a rewind opens that again. */
export function reopening({ last, openAt }: Detour): SourceEvent[] {
  if (openAt === undefined) return []
  return [{ seq: last + 1, type: 'session/rewind', time: Date.now(), data: { to: openAt, midTurn: 'continue' } }]
}
