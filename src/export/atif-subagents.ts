// The sessions of an export as a tree, in which each one hangs on the place that started it.
import type { Snapshot } from '../log/snapshot.ts'
import { isSpawnOf } from '../store/kinship.ts'
import { isLeftBehind, startOf } from '../store/started-at.ts'
import type { Store } from '../store/store.ts'
import { childrenOf, Kin, ownSubagents } from '../store/subagents.ts'
import { spawnsOf } from '../trajectory/marks.ts'

export interface SessionNode {
  session: Snapshot
  /** It was started in a history that a fork inherits, so all of it is another session's work. */
  isInherited: boolean
  children: ChildNode[]
  /** The sessions that it started, and that are not in the store. */
  missing: string[]
}

/** A subagent or a side call. */
export interface ChildNode extends SessionNode {
  /** Where in its parent it was started, and by which tool call. */
  seq: number
  callId?: string
}

/** `sessions` begin with the root. Each is placed once, and none that was started on a branch that a rewind left. */
export function subagentTree(sessions: Snapshot[], store: Store): SessionNode {
  const kin = new Kin(store.context.volume)
  const byId = new Map(sessions.map((session) => [session.id, session]))
  const root: SessionNode = { session: sessions[0]!, isInherited: false, children: [], missing: [] }
  const placed = new Map([[root.session.id, root]])
  for (const parent of placed.values()) {
    const { id, marks, lastSeq } = parent.session
    const stored = store.snapshot(id)
    const path = parent.session.activePath()
    const children = childrenOf(stored, kin)
    const own = new Set(ownSubagents(() => stored, kin).map((child) => child.id))
    for (const child of children) {
      const session = byId.get(child.id)
      if (!session || placed.has(child.id)) continue
      const start = startOf(child, marks, () => session)
      if (isLeftBehind(start, path)) continue
      const mark = start && marks.find(({ seq }) => seq === start.seq)
      const node: ChildNode = {
        session,
        isInherited: parent.isInherited || !own.has(child.id),
        children: [],
        missing: [],
        seq: start?.seq ?? lastSeq + 1,
        callId:
          (mark?.kind === 'spawn' || mark?.kind === 'call' ? mark.callId : undefined) ??
          child.header.meta.subagentOf?.callId,
      }
      parent.children.push(node)
      placed.set(child.id, node)
    }
    parent.children.sort((a, b) => a.seq - b.seq)
    parent.missing = spawnsOf(marks)
      .filter((spawn) => path.has(spawn.seq) && !children.some((child) => isSpawnOf(spawn, child)))
      .map((spawn) => spawn.session)
  }
  return root
}
