// What an agent's importer gives: sessions, with their events and their ids here.
import type { Disk } from '../io/disk.ts'
import { sha256 } from '../io/hash.ts'
import type { SourceFile } from '../io/records.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { EventDraft } from '../model/events.ts'
import type { SessionMeta } from '../model/header.ts'
import { isSessionId, suffixedId } from '../model/ids.ts'
import type { Fields } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import type { Machine } from './agent.ts'
import type { Chapters } from './chapters.ts'
import type { Damage } from './damage.ts'

export interface SourceBlob {
  bytes: Uint8Array
  mediaType: string
}

/** An event of an import, with its seq and time, and the blobs that it names. */
export interface SourceEvent extends EventDraft {
  seq: number
  time: number
  /** Of the record that it comes from. */
  line?: number
  nth?: number
  /** The messages that its lines hold, if the agent sent them in another form. */
  origins?: Message[]
  blobs?: SourceBlob[]
  /** It names attachments that lie outside the file, and may or may not have been found. */
  attached?: boolean
}

/** One session in another tool's file. */
export interface SourceSession {
  /** The tool, if it is not the importer's own; and the id and meta to give it here, if the source has them. */
  restored?: { format: string; id: string; meta: SessionMeta }
  /** Its id in that tool. */
  id: string
  createdAt: number
  /** Kept in `meta.import`. Sessions with the same id but another `edition` are not the same session. */
  details: Fields & { edition?: string; start?: unknown }
  /** `details.header` is the only copy of the file's header line, so a change in it is an edit of the source. */
  hasHeaderLine?: true
  /** It starts with a copy of another session's events: of `id` if that is known, and `count` of them if that is. */
  inherits?: { id?: string; count?: number }
  /** An export gives the tie that the link had, if any. */
  subagentOf?: { id: string; callId?: string; tie?: string }
  /** Complete once `events` has been read to its end. */
  damage: Damage
  /** dsl made up its seqs, so another release may give other events for the same lines. */
  isConverted?: true
  /** Gives the same events each time, and when the file grows, as a rule the same events and then more. See pauses.ts for the argument. */
  events(pauses: readonly number[]): Iterable<SourceEvent>
  /**
   * For what an agent changes in place, such as a session's name or the rows of a database. Gives the same source as it
   * goes on from an earlier import: first what that import has, and then what has changed since. The events before the seq `from`
   * will not be compared.
   */
  after?(earlier: Snapshot, from: number): SourceSession
}

/** The source ids of a log's session and of its parent, so that parents can be imported first. */
export interface Kinship {
  id: string
  parent?: string
  /** Logs with the same start may be copies of each other. */
  start?: string
  createdAt: number
  /** The time of its first event, where a copy has a new `createdAt` and keeps its original's events. */
  startedAt?: number
}

/** What is imported at once: a whole file, or one session of a database. */
export interface Log extends Kinship {
  /** Set if the file holds other logs too. `stamp` changes whenever this one does, and `size` is about its bytes. */
  oneOfMany?: { stamp: string; size: number; updatedAt: number }
}

/** All that an import knows of one agent. An agent that writes JSONL files can give a `LineImporter` instead. */
export interface Importer {
  format: string
  /** The directories and files in which the agent keeps its logs on a machine. */
  homes(machine: Machine): string[]
  /** Whether a file that a search of a directory meets should be imported. */
  mayBeLog(file: SourceFile): boolean
  /** The names in a directory that a search should leave out, such as those of outdated logs. */
  passesOver?(dir: { disk: Disk; path: string; names: string[] }, warn: (message: string) => void): string[]
  recognises(file: SourceFile): boolean
  logsIn(file: SourceFile): Log[]
  /** If a path is that of one of its logs, the other files that `read` may depend on. A watch looks at those too. */
  companionsOf?(path: string): string[]
  /** What `read` takes from those for a log that is a whole file. If that changes, the file is read again. */
  fromCompanions?(disk: Disk, path: string, log: Log): unknown
  /** With `chapters`, it may forget what lies before a compaction. */
  read(file: SourceFile, log: Log, chapters?: Chapters): SourceSession[]
}

/** A foreign id as it is, if it can be. Otherwise its hash keeps apart the ids that would slug alike. */
export function slugId(foreign: string): string {
  if (isSessionId(foreign)) return foreign
  const slug = (foreign as string)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '')
  return suffixedId(slug || 'session', sha256(JSON.stringify(foreign)).slice(0, 8))
}
