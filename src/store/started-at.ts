// Where in a session a subagent was started. An import can often note the link only on the child's side.
import type { ActivePath } from '../fold/path.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { rethrowUnlessSessionFault } from '../model/errors.ts'
import { type Mark, spawnsOf } from '../trajectory/marks.ts'
import { knownTime } from '../trajectory/parts.ts'
import { type Child, isSpawnOf } from './kinship.ts'

export interface Start {
  seq: number
  /** What tells: the parent's own event, the call that the child names, or only the clocks. */
  by: 'spawn' | 'call' | 'time'
}

/** Whether it was started on a branch that a rewind left. Clocks cannot tell one branch from another. */
export const isLeftBehind = (start: Start | undefined, path: ActivePath): boolean =>
  start !== undefined && start.by !== 'time' && !path.has(start.seq)

/** When its own events begin. A header's time may have been scrubbed, or be that of the session that it copies. */
function firstTime({ id, header }: Child, open: (id: string) => Snapshot): number {
  try {
    const child = open(id)
    const [first] = child.read(child.firstOwnSeq)
    return knownTime(first?.time) ?? header.createdAt
  } catch (error) {
    // A damaged subagent still belongs to its parent. Whoever reads it reports the damage.
    rethrowUnlessSessionFault(error)
    return header.createdAt
  }
}

/** Undefined if it was started after these marks. `open` is called only if nothing but the time tells. */
export function startOf(child: Child, marks: readonly Mark[], open: (id: string) => Snapshot): Start | undefined {
  const { callId, tie } = child.header.meta.subagentOf ?? {}
  const spawn = spawnsOf(marks).find((one) => isSpawnOf(one, child))
  if (spawn) return { seq: spawn.seq, by: 'spawn' }
  // The library notes each of its subagents in the parent.
  if (tie !== undefined && !child.header.meta.import) return undefined
  if (callId !== undefined) {
    const call = marks.findLast((mark) => mark.kind === 'call' && mark.callId === callId)
    return call && { seq: call.seq, by: 'call' }
  }
  const time = firstTime(child, open)
  const answered = new Map(marks.flatMap((mark) => (mark.kind === 'result' ? [[mark.callId, mark.time]] : [])))
  const running = marks.findLast(
    (mark) => mark.kind === 'call' && mark.time <= time && time <= answered.get(mark.callId)!,
  )
  const before = running ?? marks.findLast((mark) => mark.time <= time)
  return before === marks.at(-1) ? undefined : { seq: before?.seq ?? 0, by: 'time' }
}
