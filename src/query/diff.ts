// Where two runs, or two requests, differ.
import type { ModelRequest } from '../fold/request.ts'
import type { SessionLog } from '../log/log.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { defined } from '../model/json.ts'
import type { Position } from '../trajectory/position.ts'
import { asRecorded, cacheBreak, type Change, type Compared, headerChanges, messageChanges } from './changes.ts'
import { type Diff, type DiffSide, sideOf } from './parting.ts'
import { runParting } from './runs.ts'

function requestChanges(a: Compared, b: Compared): Change[] {
  return [...headerChanges(a, b), ...messageChanges(a.messages, b.messages)]
}

async function requestSide(snapshot: Snapshot, at?: Position): Promise<{ side: DiffSide; request: ModelRequest }> {
  const seq = snapshot.resolve(at)
  return { side: sideOf(snapshot, snapshot.trajectory(seq)), request: asRecorded(await snapshot.request(seq)) }
}

/** Compares two whole runs with their linked sessions or, if a position is given for either, what the model saw at two positions. */
export async function diff(
  logA: SessionLog,
  logB: SessionLog,
  { atA, atB }: { atA?: Position; atB?: Position } = {},
): Promise<Diff> {
  if (atA === undefined && atB === undefined) {
    const { same, a, b, divergesIn, compared, linked } = runParting(logA.snapshot(), logB.snapshot())
    const changesOf = (pair?: [Compared, Compared]): Change[] => (pair ? requestChanges(...pair) : [])
    const others = linked.map(({ compared: pair, ...rest }) => ({ ...rest, changes: changesOf(pair) }))
    return defined({
      same,
      a,
      b,
      divergesIn,
      changes: changesOf(compared),
      linked: others.length > 0 ? others : undefined,
    })
  }
  const a = await requestSide(logA.snapshot(), atA)
  const b = await requestSide(logB.snapshot(), atB)
  const changes = requestChanges(a.request, b.request)
  const same = changes.length === 0
  const divergesIn = same ? undefined : 'request'
  return defined({ same, a: a.side, b: b.side, divergesIn, changes, cacheBreak: cacheBreak(a.request, b.request) })
}
