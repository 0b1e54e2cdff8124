// Makes a history that folds of the rows that are left.
import type { Branches } from '../../fold/branches.ts'
import { fitToSurface, gapEvents, lostSeqs } from '../../fold/salvage.ts'
import { dataFault } from '../../model/errors.ts'
import type { SessionEvent } from '../../model/events.ts'
import { isObject, omit } from '../../model/json.ts'
import { type BlobRef, findBlobRefs, isBlobRef } from '../../model/messages.ts'
import { parseLine } from '../../storage/lines.ts'
import { decodeRow, encodeRow } from '../../storage/rows.ts'
import type { Assembler } from './assembler.ts'
import type { RepairReport } from './report.ts'
import type { FoundFile, Row } from './survey.ts'

function markLost(value: unknown, lost: Set<string>): unknown {
  if (isBlobRef(value) && lost.has(value.$blob)) return { lost: value.$blob, ...omit(value, '$blob') }
  if (Array.isArray(value)) return value.map((item) => markLost(item, lost))
  if (!isObject(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, markLost(field, lost)]))
}

/** False if the blob is lost. `isOwn` is whether the row that names it is being written. */
type KeepBlob = (ref: BlobRef, isOwn: boolean) => boolean

/** Folds one history's rows, marks what is missing between them, and hands the result to an assembler. */
export class Salvager {
  readonly #branches: Branches
  readonly #report: RepairReport
  readonly #keepBlob: KeepBlob
  /** Absent while the rows are ones that a parent history has already written. */
  assembler: Assembler | undefined
  #nextSeq: number
  #time = 0
  #loaded: { file: FoundFile; bytes: Buffer } | undefined

  constructor(branches: Branches, firstSeq: number, report: RepairReport, keepBlob: KeepBlob) {
    this.#branches = branches
    this.#nextSeq = firstSeq
    this.#report = report
    this.#keepBlob = keepBlob
  }

  get inTurn(): boolean {
    return this.#branches.fold.facts.turns.inTurn
  }

  /** Marks the seqs before this one that no row holds. */
  fillTo(seq: number, reason = lostSeqs(this.#nextSeq, seq - 1)): void {
    if (seq <= this.#nextSeq) return
    if (this.assembler) this.#report.lost.push(reason)
    for (const gap of gapEvents(this.#nextSeq, seq - 1, this.#time, reason)) {
      this.#branches.apply(gap)
      this.assembler?.add(encodeRow(gap), gap.seq + 1)
    }
    this.#nextSeq = seq
  }

  /** For a loss at the very end, whose size nothing records. */
  markLostEnd(): void {
    this.fillTo(this.#nextSeq + 1, `one or more events from seq ${this.#nextSeq} on were lost`)
  }

  /** Takes a row's events before `limit`. */
  take(row: Row, limit = Infinity): void {
    this.fillTo(row.seq)
    if (this.#loaded?.file !== row.file) this.#loaded = { file: row.file, bytes: row.file.read() }
    const line = this.#loaded.bytes.subarray(row.start, row.end)
    let events: SessionEvent[]
    try {
      events = decodeRow(parseLine(line))
    } catch (error) {
      // It matches its sum, but no writer would have accepted it.
      dataFault(error)
      return this.fillTo(row.nextSeq)
    }
    const fitted = events.length > 1 ? events : [this.#fit(events[0]!)]
    for (const event of fitted) if (event.seq < limit) this.#branches.apply(event)
    const same = fitted[0] === events[0]
    if (!same && this.assembler) this.#report.altered.push(row.seq)
    const bytes = same ? Buffer.concat([line, Buffer.from('\n')]) : encodeRow(fitted[0]!)
    this.assembler?.add(bytes, row.nextSeq)
    this.#nextSeq = Math.min(row.nextSeq, limit)
    this.#time = events.at(-1)!.time
  }

  #fit(original: SessionEvent): SessionEvent {
    const event = fitToSurface(original, this.#branches.fold)
    const lost = new Set(
      findBlobRefs(event.data).flatMap((ref) => (this.#keepBlob(ref, this.assembler !== undefined) ? [] : [ref.$blob])),
    )
    for (const hash of this.assembler ? lost : [])
      this.#report.lost.push(`the blob ${hash} of seq ${event.seq} was lost`)
    return lost.size > 0 ? ({ ...event, data: markLost(event.data, lost) } as SessionEvent) : event
  }
}
