// What can still be read of one version of a segment file, or of a manifest.
import { dataFault } from '../../model/errors.ts'
import type { SessionHeader } from '../../model/header.ts'
import { isCount, isObject, tryParseJson } from '../../model/json.ts'
import { nextHead, NO_HEAD } from '../../storage/heads.ts'
import { parseSegmentName } from '../../storage/layout.ts'
import { splitLines, splitTornTail } from '../../storage/lines.ts'
import {
  type ForkEntry,
  readFork,
  readHeader,
  readSealed,
  readWithheld,
  type SealedSegment,
  type Withheld,
} from '../../storage/manifest.ts'
import { countEvents } from '../../storage/rows.ts'
import { checkStart, peekRow } from '../../storage/segment.ts'
import { type IntactLine, intactLines, unconvertedFile } from './intact.ts'

/** Where an intact row lies. Its bytes are read again when they are needed, so a long log is never held whole. */
export interface Row {
  seq: number
  nextSeq: number
  /** The line's sum and length, which are equal for equal lines. */
  sum: string
  rewindTo?: number
  file: FoundFile
  start: number
  end: number
}

/** One version of a segment file. */
export interface FoundFile {
  name: string
  firstSeq: number
  isOpen: boolean
  read(): Buffer
  rows: Row[]
  /** Something unreadable follows the last row. */
  endsBadly: boolean
  /** It holds nothing but its rows. */
  isWhole: boolean
  /** git ignores it and does not have it. */
  withheld?: boolean
}

/** One version of the manifest. */
export interface FoundManifest {
  header?: { line: Buffer; value: SessionHeader }
  fork?: { line?: Buffer; value: ForkEntry }
  sealed: SealedSegment[]
  /** The first seq of each segment that was started. */
  opened: number[]
  withheld?: Withheld
  /** Other ignorable rows, to carry over. */
  others: IntactLine[]
  /** Some of its rows cannot be read. */
  isDamaged: boolean
}

/** `line` has no LF, and ends in its sum. */
export function sumOf(line: Buffer): string {
  return `${line.toString('latin1', line.length - 10, line.length - 2)} ${line.length}`
}

/** The rows as a segment holds them. They must be of one file. */
export function bytesOf(rows: Row[]): Buffer {
  const bytes = rows[0]?.file.read()
  return Buffer.concat(rows.flatMap(({ start, end }) => [bytes!.subarray(start, end), Buffer.from('\n')]))
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    dataFault(error)
    return undefined
  }
}

export function surveyFile(name: string, read: () => Buffer): FoundFile {
  const { firstSeq, hash } = parseSegmentName(name)!
  const file: FoundFile = { name, firstSeq, isOpen: hash === 'open', read, rows: [], endsBadly: false, isWhole: false }
  const bytes = read()
  let cursor = 0
  for (const line of intactLines(bytes, file.isOpen)) {
    const count = line && attempt(() => countEvents(checkStart(peekRow(line.bytes), line.fields)))
    file.endsBadly = !count
    if (!line || file.endsBadly) continue
    const { seq, type, data } = line.fields as { seq: number; type: unknown; data: unknown }
    const start = bytes.indexOf(line.bytes, cursor)
    cursor = start + line.bytes.length
    const rewindTo =
      type === 'session/rewind' && isObject(data) && Number.isSafeInteger(data.to) ? (data.to as number) : undefined
    file.rows.push({ seq, nextSeq: seq + count!, sum: sumOf(line.bytes), rewindTo, file, start, end: cursor })
  }
  file.isWhole = unconvertedFile(bytes).length === file.rows.reduce((size, { start, end }) => size + end - start + 1, 0)
  return file
}

/** A fork row that fails its sum may still say where the parent is. Its pin then proves it right or wrong, and the first segment gives the boundary. */
function doubtfulFork(manifest: Buffer, firstSeq: number | undefined): FoundManifest['fork'] {
  const [, line] = splitLines(manifest)
  const fields = line && tryParseJson(line.toString())
  const boundary = firstSeq === undefined ? {} : { boundary: firstSeq - 1 }
  const value = isObject(fields) ? attempt(() => readFork({ ...fields, ...boundary })) : undefined
  return value && { value }
}

/** `firstSeq` is that of the session's first segment file. */
export function surveyManifest(bytes: Buffer, firstSeq?: number): FoundManifest {
  const lines = intactLines(bytes, true)
  const isDamaged = lines.includes(null) || splitTornTail(bytes).torn.length > 0
  const listing: FoundManifest = { sealed: [], opened: [], others: [], isDamaged }
  for (const intact of lines.filter((line) => line !== null)) {
    const { fields, bytes: line } = intact
    // A format or a row that this version does not know is no damage, and must not be "repaired" away.
    if (fields.type === 'session') listing.header ??= { line, value: readHeader(fields) }
    else if (fields.type === 'fork') listing.fork ??= attempt(() => ({ line, value: readFork(fields) }))
    else if (fields.type === 'segment') attempt(() => listing.sealed.push(readSealed(fields)))
    else if (fields.type === 'open') listing.opened.push(...[fields.firstSeq].filter(isCount))
    else if (fields.type === 'withheld') listing.withheld = attempt(() => readWithheld(fields))
    else if (fields.type === 'released') listing.withheld = undefined
    else listing.others.push(intact)
  }
  listing.fork ??= doubtfulFork(bytes, firstSeq)
  listing.isDamaged ||= !listing.header
  listing.sealed.sort((a, b) => a.firstSeq - b.firstSeq)
  return listing
}

export function firstSeqOf({ fork }: FoundManifest): number {
  return (fork?.value.boundary ?? -1) + 1
}

/** Unknown if a row that it covers is lost. */
export function baseHeadOf(listing: FoundManifest): string | undefined {
  const { header, fork, opened, sealed } = listing
  const lacksFork = fork ? !fork.line : (sealed[0]?.firstSeq ?? opened[0] ?? 0) > 0
  if (!header || lacksFork) return undefined
  return [header.line, ...(fork ? [fork.line!] : [])].reduce(
    (head, line) => nextHead(head, `${line.toString()}\n`),
    NO_HEAD,
  )
}

/** The first seq of the segment that was started and not sealed. */
export function openSeqOf({ opened, sealed }: FoundManifest): number | undefined {
  return opened.findLast((seq) => seq > (sealed.at(-1)?.lastSeq ?? -1))
}
