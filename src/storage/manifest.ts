// The manifest's rows, and what they add up to.
import { LF } from '../io/line-splitter.ts'
import { DslError, located } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import { isSessionId } from '../model/ids.ts'
import { type Fields, freezeJson, isCount, isObject, MAX_ROW_BYTES } from '../model/json.ts'
import { nextHead, NO_HEAD } from './heads.ts'
import { parseSegmentName } from './layout.ts'
import { checkSum, parseLine, splitLines } from './lines.ts'

export const FORMAT = 1

/** A segment is sealed once it passes 1 MiB, so no sound one comes near this. */
export const MAX_SEGMENT_BYTES = 2 * MAX_ROW_BYTES

export interface ForkEntry {
  parent: string
  /** The parent's bytes that `head` pins: its segments before `firstSeq`, and this many bytes of that one. */
  segment: { firstSeq: number; bytes: number }
  boundary: number
  head: string
  /** Present if the boundary lies inside a turn. */
  midTurn?: 'close' | 'continue'
}

export interface SealedSegment {
  file: string
  firstSeq: number
  lastSeq: number
  bytes: number
  head: string
}

/** Where the part of a session starts that git does not get. */
export interface Withheld {
  firstSeq: number
  /** If that is in what a fork inherits: what it inherits up to there, for a clone that cannot check its real pin. */
  fork?: ForkEntry
}

export interface Manifest {
  header: SessionHeader
  fork?: ForkEntry
  /** The head over the header and the fork entry. */
  baseHead: string
  sealed: SealedSegment[]
  /** Whether a segment has been started after the sealed ones. */
  hasOpen: boolean
  withheld?: Withheld
  /** Set where the withheld part is not on this machine. The rest of this manifest then ends before that seq. */
  absentFrom?: number
}

export function firstOwnSeq({ fork }: Manifest): number {
  return fork ? fork.boundary + 1 : 0
}

/** The first seq that no sealed segment holds. */
export function firstOpenSeq(manifest: Manifest): number {
  return (manifest.sealed.at(-1)?.lastSeq ?? firstOwnSeq(manifest) - 1) + 1
}

/** The manifest as it was when the first `count` segments were sealed. */
export function manifestThrough(manifest: Manifest, count: number): Manifest {
  return { ...manifest, sealed: manifest.sealed.slice(0, count), hasOpen: false }
}

/** The head over the first `count` sealed segments; by default, over all of them. */
export function headOf({ baseHead, sealed }: Manifest, count = sealed.length): string {
  return sealed[count - 1]?.head ?? baseHead
}

function isHead(value: unknown): value is string {
  return typeof value === 'string' && /^[0-9a-f]{64}$/.test(value)
}

function damaged(problem: string): DslError {
  return new DslError('DAMAGED', problem)
}

export function readHeader({ type, format, id, createdAt, meta }: Fields): SessionHeader {
  if (type !== 'session') throw damaged('the first row is not the session header')
  if (format !== FORMAT) {
    throw new DslError(
      'UNSUPPORTED_FORMAT',
      `the session has format ${JSON.stringify(format)}, and this dsl reads format ${FORMAT}`,
      {
        remedy: 'Upgrade dsl.',
      },
    )
  }
  if (!isSessionId(id) || !Number.isSafeInteger(createdAt) || !isObject(meta)) throw damaged('the header is malformed')
  return Object.freeze({ format, id, createdAt: createdAt as number, meta: freezeJson(meta) })
}

export function readFork({ parent, segment, boundary, head, midTurn }: Fields): ForkEntry {
  const sound =
    isSessionId(parent) &&
    isObject(segment) &&
    isCount(segment.firstSeq) &&
    isCount(segment.bytes) &&
    (boundary === -1 ? segment.bytes + segment.firstSeq === 0 : isCount(boundary) && boundary >= segment.firstSeq) &&
    isHead(head) &&
    (midTurn === undefined || midTurn === 'close' || midTurn === 'continue')
  if (!sound) throw damaged('the fork row is malformed')
  return { parent, segment, boundary, head, ...(midTurn && { midTurn }) } as ForkEntry
}

export function readSealed({ file, firstSeq, lastSeq, bytes, head }: Fields): SealedSegment {
  // The name becomes a path, so it must be exactly a sealed segment's name.
  const name = typeof file === 'string' ? parseSegmentName(file) : undefined
  if (
    !name ||
    name.hash === 'open' ||
    name.firstSeq !== firstSeq ||
    !isCount(lastSeq) ||
    !isCount(bytes) ||
    !isHead(head)
  ) {
    throw damaged('the segment row is malformed')
  }
  // Each event takes more than one byte, even in a packed row.
  if (lastSeq < firstSeq || lastSeq - firstSeq >= bytes) throw damaged('the segment row has an impossible seq range')
  return { file: file as string, firstSeq, lastSeq, bytes, head }
}

export function openRow(firstSeq: number): object {
  return { type: 'open', firstSeq }
}

export function sealedRow({ file, firstSeq, lastSeq, bytes, head }: SealedSegment): object {
  return { type: 'segment', file, firstSeq, lastSeq, bytes, head }
}

export function withheldRow({ firstSeq, fork }: Withheld): object {
  return { type: 'withheld', firstSeq, fork, ignorable: true }
}

export const RELEASED_ROW = { type: 'released', ignorable: true }

export function readWithheld({ firstSeq, fork }: Fields): Withheld {
  if (!isCount(firstSeq)) throw damaged('the withheld row is malformed')
  return isObject(fork) ? { firstSeq, fork: readFork(fork) } : { firstSeq }
}

function addRow(manifest: Manifest, row: Fields, line: Buffer, number: number): void {
  if (row.type === 'fork' && number === 2) {
    manifest.fork = readFork(row)
    manifest.baseHead = nextHead(manifest.baseHead, Buffer.concat([line, Buffer.of(LF)]))
  } else if (row.type === 'open' || row.type === 'segment') {
    const due = firstOpenSeq(manifest)
    if (row.firstSeq !== due || manifest.hasOpen === (row.type === 'open')) {
      throw damaged(
        `rows are missing or out of order: the ${manifest.hasOpen ? 'segment' : 'open'} row for seq ${due} is due`,
      )
    }
    if (row.type === 'segment') manifest.sealed.push(readSealed(row))
    manifest.hasOpen = row.type === 'open'
  } else if (row.type === 'withheld' || row.type === 'released') {
    manifest.withheld = row.type === 'withheld' ? readWithheld(row) : undefined
  } else if (row.type === 'fork' || row.type === 'session') {
    throw damaged(`a ${row.type} row is out of place`)
  } else if (row.ignorable !== true) {
    throw new DslError(
      'UNSUPPORTED_FORMAT',
      `the manifest row type ${JSON.stringify(row.type)} is unknown and not marked ignorable`,
      {
        remedy: 'Upgrade dsl.',
      },
    )
  }
}

/** Reads whole lines up to the first fault. Returns what they say, and that fault. */
export function parseManifest(
  bytes: Buffer,
  place: { file: string; remedy: string },
): { manifest?: Manifest; fault?: DslError } {
  let manifest: Manifest | undefined
  let number = 0
  try {
    for (const line of splitLines(bytes)) {
      number++
      checkSum(line)
      const row = parseLine(line)
      if (manifest) addRow(manifest, row, line, number)
      else {
        const baseHead = nextHead(NO_HEAD, Buffer.concat([line, Buffer.of(LF)]))
        manifest = { header: readHeader(row), baseHead, sealed: [], hasOpen: false }
      }
    }
    if (!manifest) throw damaged('the manifest is missing, or has no whole header row')
    return { manifest }
  } catch (error) {
    if (!(error instanceof DslError)) throw error
    return { manifest, fault: located(error, { ...place, line: number || undefined }) as DslError }
  }
}
