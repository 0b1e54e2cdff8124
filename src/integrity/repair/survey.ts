import { join } from 'node:path'
import { dataFault } from '../../model/errors.ts'
import type { SessionHeader } from '../../model/header.ts'
import { isObject, tryParseJson } from '../../model/json.ts'
import {
  MANIFEST,
  parseSegmentName,
  segmentName,
  segmentPath,
  SEGMENTS,
  type SessionDir,
} from '../../storage/layout.ts'
import { splitLines } from '../../storage/lines.ts'
import { type ForkEntry, readFork, readHeader, readSealed, type SealedSegment } from '../../storage/manifest.ts'
import { countEvents } from '../../storage/rows.ts'
import { peekRow } from '../../storage/segment.ts'
import { readLogFile } from '../../storage/session-files.ts'
import { readGitBlob, type Unmerged } from '../git.ts'
import { conflictSide, hasConflictMarkers, type IntactLine, intactLines } from './intact.ts'

export type Source = [name: string, read: () => Buffer]

/** Where an intact row lies. Its bytes are read again when they are needed, so a long log is never held whole. */
export interface Row {
  seq: number
  nextSeq: number
  /** Equal for equal lines. */
  mark: string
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
}

/** What can still be read of one version of the manifest. */
export interface Side {
  header?: { line: Buffer; value: SessionHeader }
  fork?: { line?: Buffer; value: ForkEntry }
  sealed: SealedSegment[]
  /** The first seq of a segment that was started and not sealed. */
  openSeq?: number
  /** Ignorable rows, to carry over. */
  others: IntactLine[]
  /** This side's version of each segment file. */
  files: Map<string, FoundFile>
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    dataFault(error)
    return undefined
  }
}

function surveyFile(name: string, read: () => Buffer): FoundFile {
  const { firstSeq, hash } = parseSegmentName(name)!
  const file: FoundFile = { name, firstSeq, isOpen: hash === 'open', read, rows: [], endsBadly: false }
  const bytes = read()
  let cursor = 0
  for (const line of intactLines(bytes, file.isOpen)) {
    const count = line && attempt(() => countEvents(line.fields))
    file.endsBadly = !count || peekRow(line.bytes)?.seq !== line.fields.seq
    if (!line || file.endsBadly) continue
    const { seq, type, data } = line.fields as { seq: number; type: unknown; data: unknown }
    const start = bytes.indexOf(line.bytes, cursor)
    cursor = start + line.bytes.length
    const rewindTo =
      type === 'session/rewind' && isObject(data) && Number.isSafeInteger(data.to) ? (data.to as number) : undefined
    file.rows.push({
      seq,
      nextSeq: seq + count!,
      mark: `${line.fields.sum as string} ${line.bytes.length}`,
      rewindTo,
      file,
      start,
      end: cursor,
    })
  }
  return file
}

/** A fork row that fails its sum may still say where the parent is. Its pin then proves it right or wrong, and the first segment gives the boundary. */
function doubtfulFork(manifest: Buffer, [first]: Iterable<FoundFile>): Side['fork'] {
  const [, line] = splitLines(manifest)
  const fields = line && tryParseJson(line.toString())
  const value = isObject(fields)
    ? attempt(() => readFork({ ...fields, ...(first && { boundary: first.firstSeq - 1 }) }))
    : undefined
  return value && { value }
}

function surveySide(bytes: Buffer, files: Map<string, FoundFile>): Side {
  const side: Side = { sealed: [], others: [], files }
  const opened: number[] = []
  for (const intact of intactLines(bytes, true)) {
    if (!intact) continue
    const { fields, bytes: line } = intact
    // A format or a row that this version does not know is no damage, and must not be "repaired" away.
    if (fields.type === 'session') side.header ??= { line, value: readHeader(fields) }
    else if (fields.type === 'fork') side.fork ??= attempt(() => ({ line, value: readFork(fields) }))
    else if (fields.type === 'segment') attempt(() => side.sealed.push(readSealed(fields)))
    else if (fields.type === 'open') opened.push(fields.firstSeq as number)
    else side.others.push(intact)
  }
  side.fork ??= doubtfulFork(bytes, files.values())
  side.sealed.sort((a, b) => a.firstSeq - b.firstSeq)
  side.openSeq = opened.findLast((seq) => Number.isSafeInteger(seq) && seq > (side.sealed.at(-1)?.lastSeq ?? -1))
  return side
}

/** The session as it is on disk and, after a git conflict, as the other side has it. Also every file that it rests on. */
export function survey(session: SessionDir, conflicts: Unmerged[]): { sides: Side[]; sources: Source[] } {
  const names = session.volume.disk.list(join(session.dir, SEGMENTS)).filter(parseSegmentName).toSorted()
  const onDisk = [MANIFEST, ...names].map((name): Source => {
    const path = name === MANIFEST ? join(session.dir, name) : segmentPath(session, name)
    return [name, () => readLogFile(session, path) ?? Buffer.alloc(0)]
  })
  // The other side of a conflict is in git's index, or if the session has lost its .gitattributes, between markers.
  const inIndex = conflicts.flatMap(({ path, theirs }): Source[] => {
    const name = path.replace(`${SEGMENTS}/`, '')
    const bytes = theirs && (path === MANIFEST || parseSegmentName(name)) ? readGitBlob(session.dir, theirs) : undefined
    return bytes ? [[name, () => bytes]] : []
  })
  const theirs = [...onDisk.filter(([, read]) => hasConflictMarkers(read())), ...inIndex]
  const sideOf = (side: 'ours' | 'theirs', sources: Source[], shared: Map<string, FoundFile>): Side => {
    const versions = new Map(sources.map(([name, read]) => [name, (): Buffer => conflictSide(read(), side)]))
    const files = new Map(shared)
    for (const [name, read] of versions) if (name !== MANIFEST) files.set(name, surveyFile(name, read))
    return surveySide(versions.get(MANIFEST)!(), files)
  }
  const sides = [sideOf('ours', onDisk, new Map())]
  if (theirs.length + conflicts.length > 0) sides.push(sideOf('theirs', [onDisk[0]!, ...theirs], sides[0]!.files))
  return { sides, sources: [...onDisk, ...inIndex] }
}

/** A side's rows in its manifest's order, one list for each file. Rows past a seal are not among them. */
export function listedRows({ sealed, openSeq, files }: Side): Row[][] {
  const rowsOf = (name: string): Row[] | undefined => files.get(name)?.rows
  const closed = sealed.map(({ file, firstSeq, lastSeq }) =>
    (rowsOf(file) ?? rowsOf(segmentName(firstSeq)) ?? []).filter((row) => row.seq <= lastSeq),
  )
  return [...closed, (openSeq === undefined ? undefined : rowsOf(segmentName(openSeq))) ?? []]
}
