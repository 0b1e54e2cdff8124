// The data of `workspace/snapshot` events, which hold a recording's working files. The event is ignorable, so a reader
// checks it where it uses it. Paths are relative to the top of the checkout, with forward slashes.
import type { BlobRef } from './messages.ts'

/** Why the log has only a file's name. */
export type Omission = 'private' | 'file-size' | 'total-size' | 'store' | 'repository' | 'unreadable' | 'lost'

/** One version of a file. A link's content is its target. */
export interface FileEntry {
  path: string
  kind: 'file' | 'executable' | 'link' | 'repository' | 'absent'
  blob?: BlobRef
  omitted?: Omission
  /** git's id for content that is omitted, if git has that content. */
  id?: string
}

/** A path whose entry in git's index is not the one in `HEAD`. */
export interface IndexEntry extends FileEntry {
  /** The side of a conflict. */
  stage?: number
  /** The path was added with `git add --intent-to-add`. */
  intent?: true
}

export interface CommitEntry {
  id: string
  parents: string[]
  /** The commit object without its `tree` and `parent` lines. */
  text: string
  /** What differs from the first parent. */
  files: FileEntry[]
}

/** A branch, a remote-tracking branch or a tag, by its full name. Without an id, the ref was deleted. */
export interface RefEntry {
  name: string
  id?: string
  /** The full name of the ref that a branch tracks. */
  upstream?: string
}

export interface Head {
  id: string
  branch?: string
  /** A merge that is not committed yet: the commits that it merges, and the message that git has prepared. */
  merge?: { parents: string[]; text: string }
}

/** What only the first snapshot of a recording has. */
export interface WorkspaceStart {
  /** The commit that the log builds on, and does not hold. */
  id: string
  /** How many digits git shows of an id. */
  abbrev: number
  /** `branch` is the remote's default branch, where the checkout has a ref that says so. */
  remotes: { name: string; url: string; branch?: string }[]
  /** Directories with no file in them, which git does not list. */
  directories: string[]
}

/** The model call that started from a snapshot's files. */
export interface SnapshotStep {
  turn: number
  step: number
  /** The seq of the call's `request/sent`. */
  seq: number
  /** The `tie` of the subagent that made the call. Absent for the main conversation. */
  tie?: string
}

/** What has changed since the snapshot before. In the first one, that is all that differs from the base. */
export interface WorkspaceSnapshot {
  /** The recording id, as in `recording/surroundings`. */
  take: string
  base?: WorkspaceStart
  /** Absent in the snapshots that are taken when the agent starts and when it exits. */
  step?: SnapshotStep
  /** The changes were made while no tool ran, so they are the person's own. */
  byUser?: true
  files?: FileEntry[]
  /** Files and refs as they were before this snapshot, where the log had no more than their names until now. */
  before?: { files?: FileEntry[]; refs?: RefEntry[] }
  /** Parents come before their children. */
  commits?: CommitEntry[]
  refs?: RefEntry[]
  head?: Head
  /** All that is staged. It takes the place of the list before. */
  index?: IndexEntry[]
  /** The names of ignored files and directories. */
  ignored?: { added: string[]; removed: string[] }
}

/**
 * Where a file of a new checkout came from, if not plainly from the log or the base.
 * - `configuration`, `instructions`, `with`: from the present checkout, and it differs from the recorded file.
 * - `written-by-run`: from the log, since the present version is one that the run wrote.
 * - `changed-by-run`: configuration from the present checkout, although the run wrote that version.
 * - `logged-configuration`: configuration from the log, which differs from that of the present checkout.
 * - `ignored`, `submodule`, `name-only`: copied from the present checkout, since the log has only its name.
 * - `linked`: a link to the present checkout.
 * - `empty`: the log has only its name, and the present checkout lacks it.
 * - `missing`: an ignored entry that the present checkout lacks.
 * - `credentials`: not copied, since it may hold credentials.
 * - `refused`: not written, since it is configuration, would replace a `with` file, or leads out of the checkout.
 * - `lost-ref`: no file, but a branch or a tag whose commit is gone. It points at the base.
 */
export type FileSource =
  | 'configuration'
  | 'instructions'
  | 'with'
  | 'written-by-run'
  | 'changed-by-run'
  | 'logged-configuration'
  | 'ignored'
  | 'submodule'
  | 'name-only'
  | 'linked'
  | 'empty'
  | 'missing'
  | 'credentials'
  | 'refused'
  | 'lost-ref'

/**
 * How far a rebuilt file can be trusted.
 * - `confirmed`: the logged edits lead exactly from one full copy of the file to the next.
 * - `unconfirmed`: rebuilt, with nothing to check it against.
 * - `unknown`: it changed in a way that the log does not explain, as by a shell command.
 */
export type FileLabel = 'confirmed' | 'unconfirmed' | 'unknown'

/** For a session without snapshots: the paths of the rebuilt files, by how far they can be trusted. */
export interface Labels extends Record<FileLabel, string[]> {
  /** The commit that all other files come from, if that is only a guess, since neither the log nor the reflog names it. */
  guessedCommit?: string
}

/** How one file differs between two moments. */
export interface FileChange {
  path: string
  status: 'added' | 'modified' | 'deleted' | 'renamed'
  /** The earlier path of a renamed file. */
  from?: string
  /** How many lines were added and removed. Absent for a binary file, and where the log lacks the content. */
  added?: number
  removed?: number
  binary?: true
  /** Why the log lacks the content. */
  omitted?: Omission
  /** How far the content can be trusted, in a session without snapshots. */
  label?: FileLabel
}

/** A tool call that changed a file, or may have. */
export interface ChangingCall {
  id: string
  /** The tool's name. */
  name: string
  /** The shell command that it ran, if it ran one. */
  command?: string
  /** The subagent that made the call, and the step there. */
  subagent?: { session: string; step: string }
}

export interface ChangedFile extends FileChange {
  /** The call that changed it. There are several if the log does not show which one did. */
  calls: ChangingCall[]
}

/** The files that one step changed, or that changed between two steps. */
export interface StepChanges {
  /** The step whose calls made the changes, such as `1.9`. */
  step?: string
  /** For changes that no step made: the step that came next. Absent at the end of the session. */
  before?: string
  /** The changes were made while no tool ran, so they are the person's own. */
  byUser?: true
  files: ChangedFile[]
  /** In a session without snapshots: the step's calls that may have written files which the log does not show. */
  mayHaveWritten?: ChangingCall[]
}
