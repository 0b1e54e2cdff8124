// Reads a session's files without a lock, while a writer may be at work.
import { join } from 'node:path'
import { xxh64 } from '../io/hash.ts'
import { LF } from '../io/line-splitter.ts'
import { DslError, isDenied, rethrowUnlessSessionFault } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import { isSessionId } from '../model/ids.ts'
import {
  ATTRIBUTES,
  LINKED,
  ownerOf,
  MANIFEST,
  parseSegmentName,
  REPAIR,
  repairRemedy,
  segmentName,
  segmentPath,
  SEGMENTS,
  sessionDir,
  type SessionDir,
  type Volume,
} from './layout.ts'
import { hasRemains, remainsRemedy } from './left-over.ts'
import { type GrowingFile, splitTornTail } from './lines.ts'
import {
  firstOpenSeq,
  firstOwnSeq,
  type ForkEntry,
  type Manifest,
  MAX_SEGMENT_BYTES,
  parseManifest,
  type SealedSegment,
} from './manifest.ts'
import { Segment } from './segment.ts'
import { ignoredExtent, ignoresFile } from './withholding.ts'

const NO_BYTES = Buffer.alloc(0)

/** The manifest and the open segment, as they were at one moment. */
export interface SessionFiles extends SessionDir {
  manifest: Manifest
  manifestFile: GrowingFile
  open?: GrowingFile & { segment: Segment }
  lastSeq: number
  /** Withheld segments that belong to the session as another git branch has it. */
  leftOver?: string[]
}

export function damage(session: SessionDir, problem: string, file: string, seq?: number): DslError {
  return new DslError('DAMAGED', problem, { file, seq, remedy: repairRemedy(session) })
}

export function unfinishedRepair(session: SessionDir): DslError {
  return damage(session, 'a repair is running, or was interrupted', segmentPath(session, REPAIR))
}

/** git leaves such a file in place when it checks out a branch on which the session is shorter, or is not at all. */
function isIgnored(session: SessionDir, segment: string): boolean {
  return ignoredExtent(session) !== 'all' && ignoresFile(session, segmentPath(session, segment))
}

/** A clone has no more than this of a session if the repository ignores `*.jsonl`. */
function hasOwnAttributes(session: SessionDir): boolean {
  return String(readLogFile(session, join(session.dir, '.gitattributes'))).startsWith(`${ATTRIBUTES}*.jsonl `)
}

/** A directory counts as a session even if its manifest is gone or it may not be read, so that this is reported. */
export function isSession(session: SessionDir): boolean {
  const {
    dir,
    volume: { disk },
  } = session
  try {
    return (
      disk.stat(join(dir, MANIFEST)) !== undefined ||
      hasOwnAttributes(session) ||
      disk
        .list(join(dir, SEGMENTS))
        .some((name) => (name === REPAIR || parseSegmentName(name)) && !isIgnored(session, name))
    )
  } catch (error) {
    if (isDenied(error)) return true
    throw error
  }
}

/** The ids that the entries of a session's `linked/` stand for, whether they are sessions or not. */
export function linkedNames({ root, disk }: Volume, owner: string): string[] {
  const dir = join(root, owner, LINKED)
  try {
    return disk.stat(dir) ? disk.list(dir).map((name) => `${owner}-${name}`) : []
  } catch (error) {
    if (isDenied(error)) return []
    throw error
  }
}

/** The sessions in a session's folder. One that may not be read is reported as its owner's trouble. */
export function linkedIds(volume: Volume, owner: string): string[] {
  try {
    const sessions = linkedNames(volume, owner)
      .filter(isSessionId)
      .map((id) => sessionDir(volume, id))
    return sessions.filter((session) => ownerOf(session) === owner && isSession(session)).map(({ id }) => id)
  } catch (error) {
    if (isDenied(error)) return []
    throw error
  }
}

export function sessionIds(volume: Volume): string[] {
  const names = volume.disk.list(volume.root).filter(isSessionId)
  const own = names.filter((id) => isSession(sessionDir(volume, id)))
  return [...new Set([...own, ...names.flatMap((id) => linkedIds(volume, id))])].toSorted()
}

export function notFound(session: SessionDir): DslError {
  const { id, volume } = session
  return new DslError('SESSION_NOT_FOUND', `there is no session "${id}" in ${volume.root}`, {
    remedy:
      isSessionId(id) && hasRemains(session)
        ? remainsRemedy(session)
        : 'Run "dsl ls" to see the sessions, or name another store with --store.',
  })
}

/** Refuses by its size a file that no writer could have made. */
export function readLogFile({ volume: { disk } }: SessionDir, path: string, into?: Buffer): Buffer | undefined {
  const stat = disk.stat(path)
  if (!stat || stat.isDirectory) return undefined
  // A link to a device or a pipe has size 0, and reading it would never end.
  if (stat.size === 0) return NO_BYTES
  if (stat.size <= MAX_SEGMENT_BYTES) return disk.read(path, into)
  throw new DslError('LIMIT_EXCEEDED', 'the file is larger than 128 MiB, which dsl never writes', {
    file: path,
    remedy: 'Restore it from git or a backup.',
  })
}

type ManifestRead = ReturnType<typeof parseManifest> & { file: GrowingFile }

function manifestFileOf(session: SessionDir): GrowingFile & { place: { file: string; remedy: string } } {
  const file = join(session.dir, MANIFEST)
  const bytes = readLogFile(session, file)
  if (!bytes && !isSession(session)) throw notFound(session)
  const hint = bytes ? '' : 'In a clone, check that no .gitignore kept *.jsonl out of the commit. '
  return { ...splitTornTail(bytes ?? NO_BYTES), place: { file, remedy: hint + repairRemedy(session) } }
}

/** The manifest as it is written, whatever is on this machine. */
export function readWholeManifest(session: SessionDir): ManifestRead {
  const { place, ...file } = manifestFileOf(session)
  return { ...parseManifest(file.intact, place), file }
}

/** It parses only the manifest's first row. */
export function headerOfSession(session: SessionDir): SessionHeader {
  const { intact, place } = manifestFileOf(session)
  const { manifest, fault } = parseManifest(intact.subarray(0, intact.indexOf(LF) + 1), place)
  if (!manifest) throw fault
  return manifest.header
}

/** Whether the history that a fork pins is in the withheld part of its parent, and not here. */
function inheritsAbsent({ volume }: SessionDir, fork: ForkEntry): boolean {
  const parent = sessionDir(volume, fork.parent)
  const manifest = isSession(parent) ? readWholeManifest(parent).manifest : undefined
  // A boundary lies in the parent's own seqs. Holding to that also ends a cycle.
  if (!manifest || firstOwnSeq(manifest) > fork.boundary) return false
  return (presentPart(parent, manifest).absentFrom ?? Infinity) <= fork.boundary
}

/** A manifest up to the first withheld file that this machine lacks. */
function presentPart(session: SessionDir, manifest: Manifest): Manifest {
  const { withheld, fork, sealed } = manifest
  if (!withheld) return manifest
  const { hidesWithheld, disk } = session.volume
  const home = !hidesWithheld && ignoredExtent(session) !== undefined
  if (!home && withheld.fork && fork && inheritsAbsent(session, fork))
    return { ...manifest, fork: withheld.fork, sealed: [], hasOpen: false, absentFrom: withheld.firstSeq }
  const lacks = (firstSeq: number, ...names: string[]): boolean =>
    firstSeq >= withheld.firstSeq && (hidesWithheld || !names.some((name) => disk.stat(segmentPath(session, name))))
  // Where it was written, a sealed file that is gone is damage. The open one may have been sealed in a later commit.
  const cut = home ? -1 : sealed.findIndex(({ file, firstSeq }) => lacks(firstSeq, file, segmentName(firstSeq), file))
  const part = { ...manifest, sealed: cut < 0 ? sealed : sealed.slice(0, cut), hasOpen: false }
  const absentFrom = firstOpenSeq(part)
  return cut >= 0 || (manifest.hasOpen && lacks(absentFrom, segmentName(absentFrom)))
    ? { ...part, absentFrom }
    : manifest
}

export function readManifest(session: SessionDir): ManifestRead {
  const read = readWholeManifest(session)
  const manifest = read.manifest && presentPart(session, read.manifest)
  // The open segment is also gone when a writer has just sealed it.
  const sealedSince = manifest !== read.manifest && !readWholeManifest(session).file.intact.equals(read.file.intact)
  return sealedSince ? readManifest(session) : { ...read, manifest }
}

/** The header of each session that has a readable one. */
export function sessionHeaders(volume: Volume, ids = sessionIds(volume)): Map<string, SessionHeader> {
  const headers = new Map<string, SessionHeader>()
  for (const id of ids) {
    try {
      headers.set(id, headerOfSession(sessionDir(volume, id)))
    } catch (error) {
      rethrowUnlessSessionFault(error)
    }
  }
  return headers
}

/** The segment files among `names` that hold rows which the manifest does not account for. */
export function unlistedSegments(
  session: SessionDir,
  manifest: Manifest,
  names: string[],
): { stray: string[]; leftOver: string[] } {
  const present = new Set(names)
  // A seal renames its file after the commit point, so either name may be there. Both may not.
  const listed = new Set(
    manifest.sealed.map(({ file, firstSeq }) => (present.has(file) ? file : segmentName(firstSeq))),
  )
  if (manifest.hasOpen) listed.add(segmentName(firstOpenSeq(manifest)))
  // An open segment is created, empty, before its row.
  const holdsRows = (name: string): boolean => Boolean(session.volume.disk.stat(segmentPath(session, name))?.size)
  const unlisted = names.filter((name) => parseSegmentName(name) && !listed.has(name) && holdsRows(name))
  const isLeftOver = (name: string): boolean =>
    isIgnored(session, name) || parseSegmentName(name)!.firstSeq >= (manifest.absentFrom ?? Infinity)
  return { stray: unlisted.filter((name) => !isLeftOver(name)), leftOver: unlisted.filter(isLeftOver) }
}

/** A reader takes no lock, so what looks like a fault may be a writer at work. A fault that stays the same is real. */
export function reread<T>(read: () => T): T {
  let previous: string | undefined
  for (let attempt = 0; ; attempt++) {
    try {
      return read()
    } catch (error) {
      if (!(error instanceof DslError) || error.code !== 'DAMAGED') throw error
      if ((attempt >= 2 && error.message === previous) || attempt >= 1000) throw error
      previous = error.message
    }
  }
}

function loadOnce(session: SessionDir): SessionFiles {
  // Listed first: whatever a writer had put there by now, the manifest knows of when it is read.
  const names = session.volume.disk.list(join(session.dir, SEGMENTS))
  if (names.includes(REPAIR)) throw unfinishedRepair(session)
  const { manifest, fault, file: manifestFile } = readManifest(session)
  if (!manifest || fault) throw fault
  const { stray, leftOver } = unlistedSegments(session, manifest, names)
  if (stray[0]) throw damage(session, 'the manifest does not list this segment', segmentPath(session, stray[0]))
  const firstSeq = firstOpenSeq(manifest)
  const files = {
    volume: session.volume,
    id: session.id,
    dir: session.dir,
    manifest,
    manifestFile,
    lastSeq: firstSeq - 1,
    leftOver,
  }
  if (!manifest.hasOpen) return files
  const path = segmentPath(session, segmentName(firstSeq))
  const bytes = readLogFile(session, path)
  if (!bytes) throw damage(session, 'the open segment is missing', path, firstSeq)
  const open = splitTornTail(bytes)
  const segment = new Segment(path, open.intact, firstSeq, repairRemedy(session))
  return { ...files, open: { ...open, segment }, lastSeq: segment.checkRows() - 1 }
}

export function loadSessionFiles(session: SessionDir): SessionFiles {
  return reread(() => loadOnce(session))
}

/** A sealed segment's bytes, unchecked. The third try is for a rename between the first two. */
export function findSealed(
  session: SessionDir,
  sealed: SealedSegment,
  into?: Buffer,
): { path: string; bytes: Buffer } | undefined {
  for (const name of [sealed.file, segmentName(sealed.firstSeq), sealed.file]) {
    const path = segmentPath(session, name)
    const bytes = readLogFile(session, path, into)
    if (bytes) return { path, bytes }
  }
  return undefined
}

export function matchesHash(sealed: SealedSegment, bytes: Buffer): boolean {
  return bytes.length === sealed.bytes && sealed.file === segmentName(sealed.firstSeq, xxh64(bytes))
}

export function readSealedSegment(session: SessionDir, sealed: SealedSegment, into?: Buffer): Segment {
  const found = findSealed(session, sealed, into)
  if (!found) throw damage(session, 'the segment is missing', segmentPath(session, sealed.file), sealed.firstSeq)
  const segment = new Segment(found.path, found.bytes, sealed.firstSeq, repairRemedy(session))
  if (matchesHash(sealed, found.bytes)) return segment
  // The rows' own sums can usually name the line.
  segment.checkRows()
  throw damage(session, 'the segment does not match the hash in its name', found.path, sealed.firstSeq)
}

/** Changes with any change to a session's manifest or segments, without reading them. */
export function filesStamp(session: SessionDir): string {
  const { disk } = session.volume
  const segments = disk.list(join(session.dir, SEGMENTS)).map((name) => segmentPath(session, name))
  const stats = [join(session.dir, MANIFEST), ...segments].map((path) => disk.stat(path))
  return xxh64(stats.map((stat) => `${stat?.size} ${stat?.changedAt}`).join())
}
