// What one tool call shows of a file, or does to it.
import type { TextEdit } from './text-edits.ts'

export type FileEffect = { path: string } &
  /** The whole file. With `isTrimmed`, the white space at its two ends may be missing. */
  (
    | { kind: 'copy'; text: string; isTrimmed?: boolean }
    /** Some of its lines. The first line of a file is 1. */
    | { kind: 'lines'; first: number; lines: string[] }
    | { kind: 'edit'; edit: TextEdit }
    /** With `isNew`, the tool says that the file did not exist. */
    | { kind: 'write'; text: string; isNew?: boolean }
    /** The path of these two may be a directory, and so may `to`. */
    | { kind: 'delete' }
    | { kind: 'move'; to: string }
    /** The call may have changed the file, and the log does not say how. */
    | { kind: 'unexplained' }
  )
