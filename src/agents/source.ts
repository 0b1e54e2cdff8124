// What an agent's importer gives: sessions, with their events and their ids here.
import { sha256 } from '../io/hash.ts'
import type { SourceFile, SourceRecord } from '../io/records.ts'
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
}

export interface Importer {
  format: string
  /** Where the agent keeps its logs on a machine. */
  homes(machine: Machine): string[]
  /** Judges by the first few records. */
  recognises(first: SourceRecord[]): boolean
  /** The source ids of the file's session and of its parent, so that parents can be imported first. Files with the same `start` may be copies of each other. */
  kinship(first: SourceRecord[], path: string): { id: string; parent?: string; start?: string; createdAt: number }
  /** With `chapters`, it may forget what lies before a compaction. */
  read(file: SourceFile, first: SourceRecord[], chapters?: Chapters): SourceSession[]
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
