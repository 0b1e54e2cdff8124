// What is known of the working files of a run that has no snapshots, such as an imported one.
import type { StoredSnapshot } from '../../log/stored-snapshot.ts'
import type { TextPair } from '../../model/line-diff.ts'
import type { FileLabel } from '../../model/workspace.ts'
import type { FileHistory } from '../history.ts'

/** The part of a log whose files are to be rebuilt. */
export interface RebuildSource {
  log: StoredSnapshot
  /** The sessions of its subagents, and of theirs. */
  subagents: readonly StoredSnapshot[]
  /** The first and the last seq. Events on every branch count, since a rewind does not take the files back. */
  from: number
  to: number
  /** The directory in which the agent started, and the top of its checkout, as far as the log says. */
  cwd?: string
  repository?: string
}

/** One file that a successful tool call is logged to have changed. */
export interface LoggedEdit {
  /** The position in the history of the snapshot that holds the edit. */
  position: number
  /** The session that made the call, which may be a subagent. */
  session: string
  callId: string
  /** From the top of the checkout. A file outside the checkout has its absolute path. */
  path: string
  status: 'added' | 'modified' | 'deleted' | 'renamed'
  /** The earlier path of a renamed file. */
  from?: string
  /** The file before and after the call, or just the edited parts if the rest is not known. */
  texts: TextPair[]
  /** The line counts, where the log shows them. */
  added?: number
  removed?: number
}

export interface RebuiltFiles {
  /**
   * Snapshots that are made up from the evidence. The first has the base and the files at the start. Each later one has
   * as its `seq` the event of `log` from which on it holds: a tool's result, or the start of a step.
   */
  history: FileHistory
  /** The top of the checkout on the machine where the run was made. */
  root?: string
  /** Neither the log nor the reflog names the commit that the run started from. */
  isBaseGuessed: boolean
  edits: LoggedEdit[]
  /** The files that have a label at some position. */
  labelledPaths: string[]
  /** A file with no label is as the commit of that time has it. */
  labelAt(path: string, position: number): FileLabel | undefined
}
