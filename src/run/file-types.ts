// What the public functions for a session's working files take and return.
import type { FileSource, Labels, StepChanges } from '../model/workspace.ts'
import type { Position } from '../trajectory/position.ts'

export interface FilesOptions {
  /** Where to look for the session's git checkout first. Paths in the options count from here. */
  cwd: string
  /** The environment variables for git, such as `process.env`. */
  env: Record<string, string | undefined>
}

export interface ChangesOptions extends FilesOptions {
  /** By default, the start and the end. A step means the files that its model call started from. */
  from?: Position
  to?: Position
  /** Only these files and directories. `*` stands for any text. */
  paths?: readonly string[]
  /** Also return one patch from the first position to the second. */
  patch?: boolean
}

export interface Changes {
  steps: StepChanges[]
  /** Absent if the session has snapshots at both positions. */
  labels?: Labels
  /** With `patch`: a diff that `git apply` takes at the top of the checkout. */
  patch?: string
  /** The changed files that the patch lacks, since the log lacks their content. */
  notInPatch?: string[]
}

export interface NewCheckoutOptions {
  /** Files and directories that the new checkout takes from the present one, and not from the log. */
  with?: readonly string[]
  /** Ignored directories, such as `node_modules`, that the new checkout shares through a link, and does not copy. */
  link?: readonly string[]
}

export interface CheckoutOptions extends FilesOptions, NewCheckoutOptions {
  /** By default, the end. A step means the files that its model call started from. */
  at?: Position
  /** Stops the copying, and removes what was written. */
  signal?: AbortSignal
}

/** Where the files of a new checkout came from. */
export interface WrittenFiles {
  /** The paths that did not come plainly from the log. */
  sources: Partial<Record<FileSource, string[]>>
  /** Absent if the files came from snapshots. */
  labels?: Labels
}

export interface CheckoutResult extends WrittenFiles {
  dir: string
  /** The position that was written, and the commit that `HEAD` is at in `dir`. */
  seq: number
  head: string
}
