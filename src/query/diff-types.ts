// The public types of a diff. They stand apart from its code, so that a user needs no types of Node's to compile them.
import type { TestRun } from '../actions/test-run.ts'
import type { FileChange, Labels } from '../model/workspace.ts'
import type { Cost } from '../trajectory/cost.ts'
import type { Tokens } from '../trajectory/usage.ts'
import type { CacheBreak, Change } from './changes.ts'

export interface RunEnd {
  /** The coding agent that it ended in, by its command's name. */
  agent?: string
  steps: number
  /** The text of the model's last answer that has any. */
  answer?: string
  /** The last test command that it ran. `session` is set if a subagent did. */
  test?: TestRun & { step: string; session?: string }
}

/** How the run ended is given for two whole runs, and not for two positions. */
export interface DiffSide extends Cost, Partial<RunEnd> {
  /** Along the active path up to the position, with all that a fork inherits. A whole run's figures include its linked sessions. */
  usage: Tokens
  /** The time in which the model or a tool was at work. */
  ms: number
  /** Where this side first differs. `step` is absent after its last model call. */
  divergence?: { step?: string; seq: number }
}

/** What differs first: what a model call was given, what it gave, or what came after the last one in common. */
export type Divergence = 'request' | 'answer' | 'end'

/** A subagent or side call that differs from its counterpart in the other run, or has none. */
export interface LinkedDiff {
  /** A side is absent if that run has no such session. */
  a?: { session: string } & Pick<DiffSide, 'divergence'>
  b?: { session: string } & Pick<DiffSide, 'divergence'>
  divergesIn?: Divergence
  changes: Change[]
}

export interface FinalFiles {
  /** From A's files to B's. Absent if that needs commits which no checkout here has. */
  changes?: FileChange[]
  /** Absent if both runs have snapshots. */
  labels?: Labels
  patch?: string
}

export interface FinalFilesOptions {
  /** Where to look for the git checkout of the runs first. By default, where their store is. */
  cwd?: string
  /** The environment variables for git. By default, those of this process. */
  env?: Record<string, string | undefined>
  /** Also return a patch from A's files to B's. */
  patch?: boolean
}

export interface Diff {
  same: boolean
  a: DiffSide
  b: DiffSide
  /** `linked` or `files` if the two sessions are the same, and only their linked sessions or their final files differ. */
  divergesIn?: Divergence | 'linked' | 'files'
  /** For two whole runs that have working files: how those differ at the end. */
  files?: FinalFiles
  /** Those between the two sessions themselves. */
  changes: Change[]
  /** For two whole runs: the linked sessions that differ, if any do. */
  linked?: LinkedDiff[]
  /** For two positions: where the cacheable prefix breaks, or null if one request begins with the other. */
  cacheBreak?: CacheBreak | null
}
