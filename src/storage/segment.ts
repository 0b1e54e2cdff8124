// Reads a segment, and parses only the rows that are wanted.
import { LF } from '../io/line-splitter.ts'
import { DslError, located } from '../model/errors.ts'
import type { SessionEvent } from '../model/events.ts'
import { type Fields, isObject, tryParseJson } from '../model/json.ts'
import { lastAtOrBefore } from '../model/seq-runs.ts'
import { isCoreType } from '../model/shapes.ts'
import { isRunType } from '../model/stream.ts'
import { checkSum, parseLine, SUM_BYTES } from './lines.ts'
import { countEvents, decodeRow } from './rows.ts'

/** What the start of a line tells, and where the line lies. `end` is its LF. */
export interface RowSpan {
  seq: number
  type: string
  line: number
  start: number
  end: number
}

/** Quotes inside strings are escaped, so only a segment with this text can hold a rewind. */
export const REWIND_MARK = '"type":"session/rewind"'

const NO_START = 'the row does not start with its seq and type'

const SEQ_KEY = Buffer.from('{"seq":')
const TYPE_KEY = Buffer.from(',"type":"')
const SURFACE_KEY = Buffer.from(',"surfaceOp":')
const APPEND_END = /,"surfaceOp":"append"(,"sourceEventSeqs":[\d,[\]]*)?$/
const ENDING_BYTES = 80
const QUOTE = 0x22
const ZERO = 0x30

/** Enough for any built-in type. A longer one is cut, and so matches none of them. */
const TYPE_BYTES = 40

/** A log has few types and very many rows, so each name is made once. They are found by length and last byte. */
const seenTypes = new Map<number, [bytes: Buffer, name: string]>()

function standsAt(bytes: Buffer, at: number, wanted: Buffer): boolean {
  for (let index = 0; index < wanted.length; index++) if (bytes[at + index] !== wanted[index]) return false
  return true
}

/** Seq and type come first in a row, so that one can be passed over unparsed. */
export function peekRow(bytes: Buffer, start = 0): { seq: number; type: string } | undefined {
  const digits = start + SEQ_KEY.length
  let at = digits
  let seq = 0
  for (; bytes[at]! >= ZERO && bytes[at]! <= ZERO + 9; at++) seq = seq * 10 + bytes[at]! - ZERO
  if (at === digits || !standsAt(bytes, start, SEQ_KEY) || !standsAt(bytes, at, TYPE_KEY)) return undefined
  const first = (at += TYPE_KEY.length)
  while (at - first < TYPE_BYTES && at < bytes.length && bytes[at] !== QUOTE) at++
  const slot = (at - first) * 256 + bytes[at - 1]!
  let known = seenTypes.get(slot)
  if (!known || !standsAt(bytes, first, known[0])) {
    seenTypes.set(slot, (known = [Buffer.from(bytes.subarray(first, at)), bytes.toString('latin1', first, at)]))
  }
  return { seq, type: known[1] }
}

/** A reader goes by how a row starts, and JSON by the last key of a name. Other types may be cut or escaped there. */
export function checkStart(start: { seq: number; type: string } | undefined, fields: Fields): Fields {
  if (!start) throw new DslError('DAMAGED', NO_START)
  if (fields.seq !== start.seq) throw new DslError('DAMAGED', 'the row has two seqs')
  if (fields.type !== start.type && isCoreType(start.type)) throw new DslError('DAMAGED', 'the row has two types')
  return fields
}

export function wrongSeq(found: number, due: number): DslError {
  const problem =
    found > due ? `seqs ${due} to ${found - 1} are missing here` : `seq ${found} comes again, or out of order`
  return new DslError('DAMAGED', problem, { seq: due })
}

/** The rows of one segment, or of the part of it that a fork pins. */
export class Segment {
  readonly file: string
  readonly bytes: Buffer
  readonly firstSeq: number
  readonly #remedy: string
  #rows: RowSpan[] | undefined

  constructor(file: string, bytes: Buffer, firstSeq: number, remedy: string) {
    this.file = file
    this.bytes = bytes
    this.firstSeq = firstSeq
    this.#remedy = remedy
  }

  get rows(): RowSpan[] {
    return (this.#rows ??= [...this.#scan(false)])
  }

  /** Checks every sum and seq, for bytes that no hash vouches for. Returns the seq that comes next. */
  checkRows(): number {
    let due = this.firstSeq
    this.#rows = []
    for (const row of this.#scan(true)) {
      due += this.#at(row, () => {
        if (row.seq !== due) throw wrongSeq(row.seq, due)
        return isRunType(row.type) ? countEvents(this.#parse(row)) : 1
      })
      this.#rows.push(row)
    }
    return due
  }

  /** The events from one seq through another, of the rows that the filter wants. */
  *events(from: number, to: number, wanted?: (row: RowSpan) => boolean): Generator<SessionEvent> {
    const { rows } = this
    for (let index = this.#indexOf(from); index < rows.length && rows[index]!.seq <= to; index++) {
      const row = rows[index]!
      if (wanted && !wanted(row)) continue
      for (const event of this.#at(row, () => this.#decode(row, rows[index + 1]))) {
        if (event.seq >= from && event.seq <= to) yield event
      }
    }
  }

  /** Calls back with each row from one seq through another. What that throws is placed at the row. */
  visit(from: number, to: number, take: (row: RowSpan) => void): void {
    const { rows } = this
    let index = this.#indexOf(from)
    try {
      for (; index < rows.length && rows[index]!.seq <= to; index++) take(rows[index]!)
    } catch (error) {
      throw this.#locate(error, rows[index]!)
    }
  }

  /** Whether the last row holds a seq. */
  endsWith(seq: number): boolean {
    const row = this.rows.at(-1)
    if (!row || row.seq > seq) return false
    return seq < row.seq + (isRunType(row.type) ? this.#at(row, () => countEvents(this.#parse(row))) : 1)
  }

  /** The event of a message's row with other data, so that its own is not parsed. */
  withData(row: RowSpan, data: unknown): SessionEvent {
    const line = this.bytes.subarray(row.start, row.end)
    const key = line.lastIndexOf(SURFACE_KEY)
    // The key is the row's own if what follows it closes just one object.
    const fields = key > 0 && tryParseJson(`{${line.toString('utf8', key + 1)}`)
    const { seq, type } = row
    return decodeRow(isObject(fields) ? { ...fields, seq, type, time: 0, data } : this.#parse(row))[0]!
  }

  /** How the row of a message or a note ends, where that spares a reader from parsing it. */
  endingOf({ start, end }: RowSpan): 'append' | 'ignorable' | undefined {
    const ending = this.bytes.toString('latin1', Math.max(end - SUM_BYTES - ENDING_BYTES, start), end - SUM_BYTES)
    if (APPEND_END.test(ending)) return 'append'
    return ending.endsWith(',"ignorable":true') ? 'ignorable' : undefined
  }

  /** The last row of a type, up to a seq. */
  lastOfType(type: string, seq: number): RowSpan | undefined {
    for (let index = this.#indexOf(seq); index >= 0; index--)
      if (this.rows[index]!.type === type) return this.rows[index]
    return undefined
  }

  /** The row that holds a seq. */
  rowOf(seq: number): RowSpan | undefined {
    return this.rows[this.#indexOf(seq)]
  }

  #indexOf(seq: number): number {
    return lastAtOrBefore(this.rows, seq, (row) => row.seq)
  }

  *#scan(checkSums: boolean): Generator<RowSpan> {
    const { bytes } = this
    let previous = this.firstSeq - 1
    for (let start = 0, line = 1; start < bytes.length; line++) {
      const found = bytes.indexOf(LF, start)
      const end = found < 0 ? bytes.length : found
      const peeked = peekRow(bytes, start)
      if (checkSums) this.#at({ line, seq: peeked?.seq ?? previous + 1 }, () => checkSum(bytes.subarray(start, end)))
      if (!peeked) throw this.#locate(new DslError('DAMAGED', NO_START), { line })
      const { seq, type } = peeked
      if (seq <= previous || (line === 1 && seq !== this.firstSeq))
        throw this.#locate(wrongSeq(seq, previous + 1), { line })
      yield { seq, type, line, start, end }
      previous = seq
      start = end + 1
    }
  }

  #parse(row: RowSpan): Fields {
    return checkStart(row, parseLine(this.bytes.subarray(row.start, row.end)))
  }

  #decode(row: RowSpan, next: RowSpan | undefined): SessionEvent[] {
    const events = decodeRow(this.#parse(row))
    if (next && next.seq !== row.seq + events.length) throw wrongSeq(next.seq, row.seq + events.length)
    return events
  }

  #at<T>(place: { line: number; seq?: number }, action: () => T): T {
    try {
      return action()
    } catch (error) {
      throw this.#locate(error, place)
    }
  }

  #locate(error: unknown, { line, seq }: { line: number; seq?: number }): unknown {
    return located(error, { file: this.file, line, seq, remedy: this.#remedy })
  }
}
