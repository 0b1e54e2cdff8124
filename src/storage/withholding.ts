// Keeps the end of a session out of git. The manifest, which git gets, says where that part starts. A `.gitignore`,
// which git never gets, does the work: it ignores itself, so no checkout or stash takes it away from the files it covers.
import { basename, dirname, join } from 'node:path'
import { replaceFile } from '../io/durable.ts'
import {
  BLOBS,
  parseSegmentName,
  REPAIR,
  segmentPath,
  SEGMENTS,
  seqDigits,
  type SessionDir,
  SET_ASIDE,
  temporaryPath,
  WITHHELD_COMMAND,
} from './layout.ts'

/** From a seq on; or all of the session, if its manifest or its parent is the trouble. */
type Extent = number | 'all'

const IGNORE_FILE = '.gitignore'
const HEADING = '# Written by dsl'
const ADVICE = '# "dsl verify" says where it is, and "dsl redact" writes a copy that can be committed.'

/** A user may have rules of their own in the file, before ours. */
function readRules({ volume, dir }: SessionDir): { theirs: string; ours: string } {
  const path = join(dir, IGNORE_FILE)
  const text = volume.disk.stat(path)?.size ? String(volume.disk.read(path) ?? '') : ''
  const at = text.indexOf(HEADING)
  return at < 0 ? { theirs: text, ours: '' } : { theirs: text.slice(0, at), ours: text.slice(at) }
}

/** What of a session git ignores on this machine. */
export function ignoredExtent(session: SessionDir): Extent | undefined {
  const { ours } = readRules(session)
  const firstSeq = /from seq (\d+)/.exec(ours)?.[1]
  if (firstSeq !== undefined) return Number(firstSeq)
  return ours ? 'all' : undefined
}

/** Whether our rules cover a file of the session. */
export function ignoresFile(session: SessionDir, path: string): boolean {
  const extent = ignoredExtent(session)
  if (typeof extent !== 'number') return extent === 'all'
  const dir = basename(dirname(path))
  const name = basename(path)
  if (dir === SEGMENTS) return (parseSegmentName(name)?.firstSeq ?? -1) >= extent
  return dir === SET_ASIDE || (dir === BLOBS && !readRules(session).ours.includes(name))
}

/** Patterns for every segment that starts at this seq or later: those whose first differing digit is higher. */
function segmentPatterns(firstSeq: number): string[] {
  const digits = seqDigits(firstSeq)
  const later = [...digits].flatMap((digit, at) =>
    digit === '9' ? [] : `${digits.slice(0, at)}[${Number(digit) + 1}-9]*`,
  )
  return [`${digits}-*`, ...later].map((pattern) => `/${SEGMENTS}/${pattern}`)
}

/** Returns the hashes of the blobs that a segment's rows name. */
export function blobsNamedIn(segment: Buffer | undefined): string[] {
  return segment?.toString('latin1').match(/(?<="\$blob":")[0-9a-f]{64}/g) ?? []
}

/** The blobs that the segments before a seq name. */
function blobsBefore(session: SessionDir, seq: number): string[] {
  const { disk } = session.volume
  const stored = disk.list(join(session.dir, BLOBS))
  const earlier = (name: string): boolean => (parseSegmentName(name)?.firstSeq ?? Infinity) < seq
  const segments = stored.length > 0 ? disk.list(join(session.dir, SEGMENTS)).filter(earlier) : []
  const named = new Set(segments.flatMap((name) => blobsNamedIn(disk.read(segmentPath(session, name)))))
  return stored.filter((name) => named.has(name))
}

function rulesFor(session: SessionDir, extent: Extent): string[] {
  if (extent === 'all')
    return [`${HEADING}: this session, or one that it was forked from, holds a credential.`, ADVICE, '*']
  return [
    `${HEADING}: from seq ${extent} on, this session may hold a credential.`,
    ADVICE,
    `/${IGNORE_FILE}`,
    `/${SET_ASIDE}/`,
    `/${WITHHELD_COMMAND}`,
    `/${SEGMENTS}/${REPAIR}/`,
    ...segmentPatterns(extent),
    `/${BLOBS}/*`,
    ...blobsBefore(session, extent).map((name) => `!/${BLOBS}/${name}`),
  ]
}

/** Makes git ignore this much of a session, durably, in the place of whatever it ignored before. The user's rules stay. */
export function ignore(session: SessionDir, extent: Extent | undefined, withRulesOf = session): void {
  const { disk } = session.volume
  const path = join(session.dir, IGNORE_FILE)
  const theirs = readRules(withRulesOf).theirs.trimEnd()
  const lines = [...(theirs ? [theirs] : []), ...(extent === undefined ? [] : rulesFor(session, extent))]
  if (lines.length > 0) replaceFile(disk, path, `${lines.join('\n')}\n`, temporaryPath(session, 'ignore'))
  else disk.remove(path)
}

const PRIVATE = '# A private session. "dsl copy" or "dsl redact" writes one that git takes.'

/** These rules count as the user's own, so they stay whatever becomes of a credential. */
export function makePrivate(session: SessionDir): void {
  replaceFile(session.volume.disk, join(session.dir, IGNORE_FILE), `${PRIVATE}\n*\n`, temporaryPath(session, 'ignore'))
}

export function isPrivate(session: SessionDir): boolean {
  return readRules(session).theirs.startsWith(PRIVATE)
}
