// The names of a store's files.
import { basename, dirname, join, sep } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { isDenied } from '../model/errors.ts'
import type { SessionMeta } from '../model/header.ts'
import { shellWord } from '../model/inert.ts'

export const MANIFEST = 'manifest.jsonl'
export const SEGMENTS = 'segments'
export const BLOBS = 'blobs'
export const SET_ASIDE = 'set-aside'
/** In a private recording: the content of the files that its log has by name only. */
export const PRIVATE_FILES = 'private-files'
/** The sessions that lie in another's folder: its subagents and side calls. */
export const LINKED = 'linked'
/** Beside a recording's log: its readable text, the user's rules for replaying it, and the command that made it. */
export const FIXTURE_FILES = { text: 'transcript.txt', rules: 'ignore.txt', command: 'command.json' }
/** The command of a withheld recording. It has a name of its own, since git may track `command.json` already. */
export const WITHHELD_COMMAND = 'command.withheld.json'
/** In `segments/`: the files that a repair is moving into place. */
export const REPAIR = 'repair'
export const CACHE = '.cache'
/** In a store's root: its false alarms. */
export const ALLOWED = 'allowed-secrets'
/** In `.cache/`: files that are being built. */
export const TEMPORARY = 'tmp'

export const SEGMENT_BYTES = 1024 * 1024

/** Each session's `.gitattributes` starts with this line. */
export const ATTRIBUTES = '* -text -merge -ident -filter\n'

/**
 * What a session tells other tools, by file name. `-text` stops git's line-end conversion, and `-merge` a merge that would
 * interleave two logs. A recording is reviewed by its text, so its log counts as generated. It holds every word that its
 * agent searched for, so `.ignore` keeps it out of those searches, which agents make with ripgrep.
 */
export function toolSettings({ dslFixture }: SessionMeta): Record<string, string> {
  const generated = '-diff linguist-generated gitlab-generated'
  return dslFixture
    ? { '.gitattributes': `${ATTRIBUTES}*.jsonl ${generated}\n${BLOBS}/* ${generated}\n`, '.ignore': '*\n' }
    : { '.gitattributes': `${ATTRIBUTES}*.jsonl diff\n` }
}

export const TOOL_SETTINGS = Object.keys(toolSettings({ dslFixture: true }))

/** A store's files, and how to reach them. */
export interface Volume {
  disk: Disk
  root: string
  segmentBytes: number
  /** The store that a command would find by itself, in the directory where the user reads dsl's messages. */
  nearestRoot?: string
  /** The store is the user's personal one. git gets nothing of it, and each new session is private. */
  isPersonal?: true
  /** The store is a temporary one, in which sessions are made out of sight. */
  isStandIn?: true
  /** Each session is read as a clone has it: without its withheld part. */
  hidesWithheld?: true
}

/** One session's directory. A new session is built in a `dir` outside its store's listing. */
export interface SessionDir {
  volume: Volume
  id: string
  dir: string
}

const LINKED_ID = /^(.+)-(sub-\d+)$/

/** `run-sub-1` as `run/linked/sub-1`. Undefined for an id of another form. */
export function linkedDir(volume: Volume, id: string): SessionDir | undefined {
  const [, owner, name] = LINKED_ID.exec(id) ?? []
  return owner ? { volume, id, dir: join(volume.root, owner, LINKED, name!) } : undefined
}

/** The session in whose folder this one lies. */
export function ownerOf({ volume, id, dir }: SessionDir): string | undefined {
  return linkedDir(volume, id)?.dir === dir ? LINKED_ID.exec(id)![1] : undefined
}

export function sessionDir(volume: Volume, id: string): SessionDir {
  const linked = linkedDir(volume, id)
  try {
    if (linked && volume.disk.stat(linked.dir)) return linked
  } catch (error) {
    if (!isDenied(error)) throw error
  }
  return { volume, id, dir: join(volume.root, id) }
}

/** The store's root and the id that the path of a session's directory stands for. */
export function splitPath(dir: string): { root: string; id: string } {
  const owner = dirname(dirname(dir))
  const id = `${basename(owner)}-${basename(dir)}`
  const isLinked = basename(dirname(dir)) === LINKED && LINKED_ID.exec(id)?.[2] === basename(dir)
  return isLinked ? { root: dirname(owner), id } : { root: dirname(dir), id: basename(dir) }
}

/** Whether a path is in a session's folder, and not of another session there. */
export function isOwnFile({ dir }: SessionDir, path: string): boolean {
  return path.startsWith(dir + sep) && !path.startsWith(join(dir, LINKED) + sep)
}

export function segmentPath({ dir }: SessionDir, name: string): string {
  return join(dir, SEGMENTS, name)
}

/** Padded, so that the shell's order is the log's order. */
export function seqDigits(seq: number): string {
  return String(seq).padStart(12, '0')
}

export function segmentName(firstSeq: number, hash = 'open'): string {
  return `${seqDigits(firstSeq)}-${hash}.jsonl`
}

export function parseSegmentName(name: string): { firstSeq: number; hash: string } | undefined {
  const match = /^(\d{12})-([0-9a-f]{16}|open)\.jsonl$/.exec(name)
  return match ? { firstSeq: Number(match[1]), hash: match[2]! } : undefined
}

/** Where the holder of a session's lock may build a file before it renames it into place. */
export function temporaryPath({ volume, id }: SessionDir, name: string): string {
  return join(volume.root, CACHE, TEMPORARY, `${id}~${name}`)
}

/** The session as the CLI takes it from any directory. */
export function cliPath({ volume, id }: SessionDir): string {
  return shellWord(join(volume.root, id))
}

/** The same, but by id where a command finds the store by itself. */
export function cliName(session: SessionDir): string {
  return session.volume.root === session.volume.nearestRoot ? session.id : cliPath(session)
}

export function repairRemedy(session: SessionDir): string {
  return `Restore the file from git or a backup, or run "dsl repair ${cliName(session)}".`
}
