// Reads a dsh log: once to plan, and then once for each history in it.
import { Fold } from '../../fold/fold.ts'
import { fitToSurface, gapEvents, lostSeqs } from '../../fold/salvage.ts'
import type { SourceFile } from '../../io/records.ts'
import { DslError, located } from '../../model/errors.ts'
import { isObject, type JsonPath } from '../../model/json.ts'
import type { Damage } from '../damage.ts'
import type { LineShapes } from '../line-shapes.ts'
import type { SourceEvent } from '../source.ts'
import { convertEvent } from './convert.ts'
import { expandRow, rowTime } from './rows.ts'
import { pathLimits, type Strand, Writers } from './writers.ts'

const REMEDY = 'Restore the file from a backup.'

/** What a first pass over a log finds. */
interface Plan {
  /** Later passes stop here, although the file may have grown. */
  records: number
  live: Strand[]
  /** The seq of the last marker that ends an inherited prefix. */
  seedMarker?: number
}

export function planLog(file: SourceFile): Plan {
  const writers = new Writers()
  let records = 0
  let damaged = false
  let seedMarker: number | undefined
  for (const { fields, line } of file.records(() => (damaged = true))) {
    if (records++ === 0) continue
    const placed = writers.place(fields)
    if (typeof placed === 'string') continue
    const refuse = (problem: string): DslError =>
      new DslError('BAD_SOURCE', problem, { file: file.path, line, remedy: REMEDY })
    if (records === 2 && placed.seq > 0 && !damaged)
      throw refuse(`the front of the log is gone: seqs 0 to ${placed.seq - 1} are missing`)
    if (damaged && (fields.seq ?? fields.seq0) === undefined)
      throw refuse('a line before this one is damaged, and without seqs there is no telling what was lost')
    if (fields.type === 'session/end-seed' && isObject(fields.data) && fields.data.inherited === true)
      seedMarker = placed.seq
  }
  return { records, live: writers.live(), seedMarker }
}

/** The events on the path to one strand, with a marker for each one that is lost. */
export function* strandEvents(
  file: SourceFile,
  header: { version: number; id: string; createdAt: number },
  plan: Plan,
  leaf: Strand,
  { damage, shapes }: { damage: Damage; shapes: LineShapes },
): Generator<SourceEvent> {
  const fold = new Fold()
  let lineInHand = 0
  const onMisfit = (path: JsonPath): void => shapes.report(path, lineInHand, header.version)
  const conversion = { version: header.version, sessionId: header.id, file, fold, onMisfit }
  const writers = new Writers()
  const limits = pathLimits(leaf)
  const kept = plan.live.map(pathLimits)
  let records = 0
  let due = 0
  let time = header.createdAt
  damage.restart()
  for (const { fields, line } of file.records(damage.add)) {
    if (records++ === 0) continue
    if (records > plan.records) return
    lineInHand = line
    const placed = writers.place(fields)
    if (placed === 'repeat') damage.notes.add('some rows stand twice in the file, and were read once')
    if (placed === 'no-event')
      damage.add({ bytes: Buffer.from(JSON.stringify(fields)), line, problem: 'it is no event' })
    if (typeof placed === 'string') continue
    const limit = limits.get(placed.strand.index) ?? -1
    if (!kept.some((path) => placed.seq < (path.get(placed.strand.index) ?? -1))) {
      damage.notes.add(
        'a second process opened the session while it was being written; what it added is kept in set-aside/',
      )
      damage.keep(Buffer.from(JSON.stringify(fields)))
    }
    if (placed.seq >= limit) continue
    try {
      if (placed.seq > due)
        damage.notes.add(`${lostSeqs(due, placed.seq - 1)} before line ${line}; later requests are incomplete`)
      for (const gap of gapEvents(due, placed.seq - 1, time)) {
        fold.apply(gap)
        yield { ...gap, line }
      }
      for (const original of expandRow(fields, placed.seq, rowTime(fields, time, onMisfit))) {
        if (original.seq >= limit) break
        const converted = convertEvent(original, conversion)
        const event = fold.facts.gaps.length > 0 ? fitToSurface(converted, fold) : converted
        fold.apply(event)
        due = event.seq + 1
        time = event.time
        yield Object.assign(event, { line })
      }
    } catch (error) {
      throw located(error, { file: file.path, line, remedy: REMEDY })
    }
  }
}
