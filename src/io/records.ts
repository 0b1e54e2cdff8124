// The objects in a JSONL file that someone else wrote, and that may be damaged.
import { DslError, located } from '../model/errors.ts'
import { type Fields, isObject, parseJson } from '../model/json.ts'
import { wholeObjects } from '../model/whole-objects.ts'
import { ByteReader } from './byte-reader.ts'
import type { Disk } from './disk.ts'
import { type Line, LineSplitter, lineText } from './line-splitter.ts'
import { decompress, isZstd } from './zstd.ts'

export interface SourceRecord {
  fields: Fields
  line: number
  /** Its place among the records, from 0. A line may hold none, or several. */
  nth: number
  /** Why the history may have a hole before this record. */
  gap?: string
  /** Where its line starts, if a read can start there: the file is plain, and the line is this record. */
  offset?: number
}

export type RecordPlace = Required<Pick<SourceRecord, 'line' | 'nth' | 'offset'>>

const START: RecordPlace = { line: 1, nth: 0, offset: 0 }

/** Bytes of a source that are no record. */
export interface SourceDamage {
  bytes: Buffer
  line: number
  problem: string
  /** Set for a last line that its writer may still finish. */
  unfinished?: boolean
}

/** A JSONL file, plain or compressed. It can be read any number of times, and is never changed. */
export interface SourceFile {
  path: string
  disk: Disk
  records(onDamage?: (damage: SourceDamage) => void): Generator<SourceRecord>
}

function parseRecord(bytes: Buffer): Fields | 'blank' | DslError {
  try {
    const text = lineText(bytes)
    if (!text) return 'blank'
    const value = parseJson(text)
    return isObject(value) ? value : new DslError('BAD_SOURCE', 'this is not a JSON object')
  } catch (error) {
    if (error instanceof DslError && error.code !== 'LIMIT_EXCEEDED') return error
    throw error
  }
}

function* recordsOf(
  { bytes, number: line, ended }: Line,
  offset: number | undefined,
  onDamage: (damage: SourceDamage) => void,
): Generator<Omit<SourceRecord, 'nth'>> {
  const parsed = parseRecord(bytes)
  if (parsed === 'blank') return
  if (!(parsed instanceof DslError)) return yield { fields: parsed, line, offset }
  const parts = wholeObjects(bytes).map((part) => ({ part, fields: parseRecord(part) }))
  const whole = parts.filter(
    ({ fields }) => isObject(fields) && !(fields instanceof DslError) && typeof fields.type === 'string',
  )
  if (whole.reduce((size, { part }) => size + part.length, 0) < Buffer.byteLength(bytes.toString().trim())) {
    const problem = bytes.includes(0) ? 'the line holds NUL bytes' : parsed.problem
    onDamage({ bytes, line, problem, unfinished: !ended })
  }
  for (const { fields } of whole) yield { fields: fields as Fields, line }
}

function* readRecords(
  path: string,
  reader: ByteReader,
  from: RecordPlace,
  onDamage: (damage: SourceDamage) => void,
): Generator<Omit<SourceRecord, 'nth'>> {
  const splitter = new LineSplitter(path, from)
  let line = 0
  try {
    const start = reader.peek(4)
    if (start[0]! >= 0xfe || (start[0] === 0x7b && start[1] === 0 && start[3] === 0)) {
      throw new DslError('BAD_SOURCE', 'the text is UTF-16, not UTF-8', { remedy: 'Save the file as UTF-8.' })
    }
    const isPlain = !isZstd(start)
    const offsetOf = ({ offset }: Line): number | undefined => (isPlain ? offset : undefined)
    for (const piece of isPlain ? reader.rest() : decompress(reader)) {
      if ('bad' in piece) onDamage({ bytes: piece.bad, line: line + 1, problem: 'a zstd frame is damaged' })
      // The halves of lines on either side of a bad frame must not join.
      for (const next of 'bad' in piece ? splitter.end() : splitter.push(piece)) {
        line = next.number
        yield* recordsOf(next.ended ? next : { ...next, ended: true }, offsetOf(next), onDamage)
      }
    }
    for (const last of splitter.end()) yield* recordsOf(last, offsetOf(last), onDamage)
  } catch (error) {
    throw located(error, { file: path, line: line || undefined })
  } finally {
    reader.close()
  }
}

/** `onProgress` gets the share of the file that one pass has read. */
export function sourceFile(disk: Disk, path: string, onProgress?: (share: number) => void, from = START): SourceFile {
  function* pieces(): Generator<Buffer> {
    const size = disk.stat(path)?.size ?? 0
    let done = from.offset
    for (const piece of disk.stream(path, from.offset || undefined)) {
      yield piece
      onProgress?.(Math.min((done += piece.length) / size, 1))
    }
  }
  function* records(onDamage?: (damage: SourceDamage) => void): Generator<SourceRecord> {
    let gap: string | undefined
    let { nth } = from
    const note = (damage: SourceDamage): void => {
      // A comment or a stray word was never a record.
      if (damage.bytes.includes('{') || damage.bytes.includes(0))
        gap ??= `line ${damage.line} of the source could not be read`
      onDamage?.(damage)
    }
    for (const { fields, line, offset } of readRecords(path, new ByteReader(pieces()), from, note)) {
      yield { fields, line, offset, nth: nth++, gap }
      gap = undefined
    }
  }
  return { path, disk, records }
}
