// The sessions inside an exported page.
import type { ExportedSession } from '../../export/json.ts'
import { EventSnapshot, type SessionEvents, type Snapshot } from '../../log/snapshot.ts'
import { DslError } from '../../model/errors.ts'
import { isSpawnOf } from '../../store/kinship.ts'
import type { Cost } from '../../trajectory/cost.ts'
import { Ledger } from '../../trajectory/ledger.ts'
import { spawnsOf } from '../../trajectory/marks.ts'
import { chargedIn } from '../../trajectory/parts.ts'
import type { Library } from '../queries.ts'

function snapshotOf({ id, createdAt, meta, inherited = 0, events, blobs }: ExportedSession): Snapshot {
  const session: SessionEvents = {
    id,
    header: { format: 1, id, createdAt, meta },
    lastSeq: events.length - 1,
    firstOwnSeq: inherited,
    events: (from) => events.slice(from),
    blob: (ref) => Uint8Array.from(atob(blobs[ref.$blob]!), (char) => char.charCodeAt(0)),
  }
  return new EventSnapshot(session, { allowTypes: [], now: Date.now })
}

/** An export holds one session, and then its subagents. The parent of one that a fork inherits is that fork here. */
function parentOf(child: Snapshot, earlier: Snapshot[]): Snapshot | undefined {
  const named = earlier.find(({ id }) => id === child.header.meta.subagentOf?.session)
  return named ?? earlier.find(({ marks }) => spawnsOf(marks).some((spawn) => isSpawnOf(spawn, child))) ?? earlier[0]
}

export function embeddedLibrary(sessions: ExportedSession[], costs: Record<string, Cost>): Library {
  const snapshots = sessions.map(snapshotOf)
  const summaries = snapshots.map((snapshot, index) => {
    const { id, header, lastSeq, firstOwnSeq, marks } = snapshot
    const { status, title, model } = snapshot.trajectory()
    const subagentOf = parentOf(snapshot, snapshots.slice(0, index))?.id
    const { usage } = chargedIn(marks.filter(({ seq }) => seq >= firstOwnSeq))
    const { createdAt, meta } = header
    const ledger = new Ledger()
    for (const mark of marks) ledger.take(mark)
    return {
      id,
      createdAt,
      updatedAt: ledger.lastActivity,
      meta,
      subagentOf,
      events: lastSeq + 1,
      status,
      title,
      model,
      usage,
    }
  })
  return {
    list: async () => summaries,
    base64: (id, ref) => sessions.find((session) => session.id === id)!.blobs[ref.$blob]!,
    cost: (id) => costs[id]!,
    childrenOf: (id) => snapshots.filter((_, index) => summaries[index]!.subagentOf === id),
    open(id) {
      const snapshot = snapshots.find((one) => one.id === id)
      if (!snapshot) throw new DslError('SESSION_NOT_FOUND', `the session "${id}" is not in this file`)
      return snapshot
    },
  }
}
