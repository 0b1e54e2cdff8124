// Events as the rows of a segment, and back.
import { DslError } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import { type Fields, freezeJson, isCount, isObject, stringify } from '../model/json.ts'
import { packSeqs, unpackSeqs } from '../model/seq-runs.ts'
import { checkShape } from '../model/shapes.ts'
import { expandRun, isRunType, runTexts } from '../model/stream.ts'
import { withSum } from './lines.ts'

/** Quotes inside strings are escaped, so only a segment with this text can point at a secret. */
export const SECRETS_MARK = ',"secrets":[[['

/** A row without its sum. */
export function rowJson(event: SessionEvent): string {
  const { seq, type, time, data, surfaceOp, sourceEventSeqs, ignorable, secrets } = event
  return stringify({
    seq,
    type,
    time,
    data,
    surfaceOp,
    sourceEventSeqs: sourceEventSeqs && packSeqs(sourceEventSeqs),
    ignorable,
    secrets,
  })
}

export function encodeRow(event: SessionEvent): Buffer {
  return withSum(rowJson(event))
}

/** How many events a row stands for. Checks a packed row in full without expanding it. */
export function countEvents(row: Fields): number {
  const { seq, type, time, data } = row
  if (!isCount(seq)) throw new DslError('DAMAGED', 'the row has no seq')
  if (!isRunType(type)) return 1
  const sound = isObject(data) && isCount(data.turn) && isCount(data.step) && Number.isSafeInteger(time)
  const texts = sound ? runTexts(type as string, data) : undefined
  if (!texts) throw new DslError('DAMAGED', `the ${type as string} row is malformed`, { seq })
  return texts.length
}

/** The frozen events of a parsed row. Check the row's seq first: it bounds what a run of seqs can expand to. */
export function decodeRow(row: Fields): SessionEvent[] {
  countEvents(row)
  const { seq, type, time, data } = row as { seq: number; type: string; time: number; data: Fields }
  if (isRunType(type)) {
    const { turn, step } = data as { turn: number; step: number }
    return expandRun(type, time, data)!.map(({ time: at, chunk }, member) =>
      Object.freeze({
        seq: seq + member,
        type: 'assistant/chunk',
        time: at,
        data: Object.freeze({ turn, step, chunk }),
      }),
    )
  }
  const event: Fields = { seq, type, time, data }
  if (row.surfaceOp !== undefined) event.surfaceOp = row.surfaceOp
  if (row.sourceEventSeqs !== undefined) event.sourceEventSeqs = unpackSeqs(row.sourceEventSeqs, seq)
  if (row.ignorable !== undefined) event.ignorable = row.ignorable
  if (row.secrets !== undefined) event.secrets = freezeJson(row.secrets)
  if (!Object.isFrozen(data)) freezeJson(data)
  freezeJson(row.surfaceOp)
  return [checkShape(Object.freeze(event) as SessionEvent)]
}
