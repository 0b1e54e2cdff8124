// The events that a row of a dsh log stands for.
import { type Fields, isCount, isObject, type JsonPath } from '../../model/json.ts'
import { expandRun, isRunType, runTexts } from '../../model/stream.ts'
import { isSharedType } from './schemas.ts'

/** An event as dsh has it, with its seq and time settled. */
export type DshEvent = Fields & { type: string; seq: number; time: number }

/** The seqs that a row covers, or undefined if it is no event row. The maker's snapshots leave `seq` to be counted. */
export function rowSpan(row: Fields, due: number): { seq: number; count: number } | undefined {
  if (typeof row.type !== 'string' || row.type === '') return undefined
  // An event of a known type keeps its seq even if its data has moved.
  if (row.data === undefined && !(isSharedType(row.type) && isCount(row.seq))) return undefined
  const packed = isRunType(row.type)
  const seq = (packed ? row.seq0 : row.seq) ?? due
  const count = packed ? isObject(row.data) && runTexts(row.type, row.data)?.length : 1
  return isCount(seq) && count ? { seq, count } : undefined
}

/** The time of a row's first event. The maker's snapshots leave it out, with the seq. */
export function rowTime(row: Fields, lastTime: number, onMisfit: (path: JsonPath) => void): number {
  const [seqKey, key] = isRunType(row.type) ? ['seq0', 'time0'] : ['seq', 'time']
  const time = row[key]
  if (Number.isSafeInteger(time)) return time as number
  if (time !== undefined || row[seqKey] !== undefined) onMisfit([key])
  return lastTime
}

/** The events of a row that `rowSpan` accepts. */
export function expandRow(row: Fields, seq: number, firstTime: number): DshEvent[] {
  const type = row.type as string
  if (!isRunType(type))
    return [row.seq === seq && row.time === firstTime ? (row as DshEvent) : { ...row, type, seq, time: firstTime }]
  const data = row.data as Fields
  return expandRun(type, firstTime, data)!.map(({ time, chunk }, member) => ({
    type: 'assistant/chunk',
    seq: seq + member,
    time,
    data: { turn: data.turn, step: data.step, chunk },
  }))
}
