// A line of a manifest or a segment, with its sum.
import { isUtf8 } from 'node:buffer'
import { randomHex, xxh32 } from '../io/hash.ts'
import { LF } from '../io/line-splitter.ts'
import { DslError } from '../model/errors.ts'
import { type Fields, isObject, MAX_ROW_BYTES, parseJson, stringify, tooLarge } from '../model/json.ts'

/** `,"sum":"1a2b3c4d"}` */
export const SUM_BYTES = 18

const SLAB_BYTES = 256 * 1024

/** Lines are cut from this. To measure a text before it is encoded would take as long as encoding it. */
let slab = Buffer.alloc(0)

/** The JSON of an object as one line, with its sum and its LF. */
export function withSum(json: string): Buffer {
  const most = json.length * 3 > SLAB_BYTES ? Buffer.byteLength(json) : json.length * 3
  if (most - 1 + SUM_BYTES > MAX_ROW_BYTES) throw tooLarge()
  if (slab.length < most + SUM_BYTES) slab = Buffer.allocUnsafe(Math.max(most + SUM_BYTES, SLAB_BYTES))
  const end = slab.write(json) - 1
  slab.write(`,"sum":"${xxh32(slab.subarray(0, end))}"}\n`, end, 'latin1')
  const line = slab.subarray(0, end + SUM_BYTES + 1)
  slab = slab.subarray(line.length)
  return line
}

export function lineBytes(fields: object): Buffer {
  return withSum(stringify(fields))
}

export function encodeLine(fields: object): string {
  return lineBytes(fields).toString()
}

/** The same line with a random field. Its file's hash then lets nobody test a guess at the rest. */
export function salted(line: Buffer): Buffer {
  const salt = `,"salt":"${randomHex(16)}"`
  if (line.length - 1 + salt.length > MAX_ROW_BYTES) return line
  return withSum(`${line.toString('utf8', 0, line.length - SUM_BYTES - 1)}${salt}}`)
}

/** `line` has no LF. */
export function hasValidSum(line: Buffer): boolean {
  const end = line.length - SUM_BYTES
  return end > 0 && line.toString('latin1', end) === `,"sum":"${xxh32(line.subarray(0, end))}"}`
}

/** Why a line fails its sum, as near as its bytes tell. */
function causeOf(line: Buffer): string {
  if (line.at(-1) === 0x0d) return 'the line ends in CRLF: git or an editor converted the line ends'
  if (line.length === 0) return 'the line is blank'
  const start = line.toString('utf8', 0, 8)
  if (start.startsWith('\ufeff')) return 'the line starts with a byte order mark: an editor saved the file'
  if (/^(<{7}|={7}|>{7}|\|{7})/.test(start)) return 'the line is a git conflict marker'
  if (line.includes(0)) return 'the line holds NUL bytes: part of the file was zeroed'
  return 'the line does not match its sum'
}

export function checkSum(line: Buffer): void {
  if (line.length > MAX_ROW_BYTES) throw tooLarge()
  if (!hasValidSum(line)) throw new DslError('DAMAGED', causeOf(line))
}

/** Parses a line that its own sum, or its file's hash, has vouched for. */
export function readLine(line: Buffer): { json: string; fields: Fields } {
  if (line.length > MAX_ROW_BYTES) throw tooLarge()
  const json = line.toString()
  const fields = isUtf8(line) ? parseJson(json) : undefined
  if (!isObject(fields)) throw new DslError('DAMAGED', 'the line is not a JSON object in UTF-8')
  return { json, fields }
}

export function parseLine(line: Buffer): Fields {
  return readLine(line).fields
}

/** Each line without its LF. Lines end at that byte and nowhere else. */
export function* splitLines(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length;) {
    const found = bytes.indexOf(LF, start)
    const end = found < 0 ? bytes.length : found
    yield bytes.subarray(start, end)
    start = end + 1
  }
}

export interface GrowingFile {
  /** The whole lines, each with its LF, even if the disk lacks the last LF. */
  intact: Buffer
  /** What an append that was cut short left after them. */
  torn: Buffer
}

/** Parts the whole lines of a file that grows from its unfinished last line. */
export function splitTornTail(bytes: Buffer): GrowingFile {
  const tailStart = bytes.lastIndexOf(LF) + 1
  // After a power cut, a file can be longer than the data that reached it.
  let end = bytes.length
  while (end > tailStart && bytes[end - 1] === 0) end--
  const tail = bytes.subarray(tailStart, end)
  // No append leaves a whole row and then a byte other than LF. That line stays, for its sum to fail as damage.
  const whole = hasValidSum(tail) || hasValidSum(tail.subarray(0, -1))
  if (!whole) return { intact: bytes.subarray(0, tailStart), torn: bytes.subarray(tailStart) }
  return { intact: Buffer.concat([bytes.subarray(0, end), Buffer.of(LF)]), torn: bytes.subarray(end) }
}
