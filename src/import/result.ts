// What an import is asked, and what it says of each file.
import { expected, located } from '../model/errors.ts'

export interface Placed {
  id: string
  status: 'imported' | 'extended' | 'unchanged'
  /** In the source. */
  events: number
  /** Written by this import. */
  added: number
  /** The earlier import of the same source, if that holds something which the source no longer has. It may be this session. */
  differsFrom?: string
  /** With `differsFrom`: a sentence that ends in the command which removes the earlier text from the store. */
  remedy?: string
}

export type ImportResult =
  | ({ file: string; format: string; notes: string[] } & Placed)
  | { file: string; status: 'failed'; error: { code: string; message: string } }

export interface ImportOptions {
  /** The id of the new session. Only for one file. */
  id?: string
  /** Gets the share of the work that is done, from 0 to 1. */
  onProgress?: (share: number) => void
  /** New sessions stay out of git, and so do their forks and subagents. */
  isPrivate?: boolean
  /**
   * Takes only the logs that have been active since the start of this local day: a date as `2026-12-31`, so many days
   * back as `7d`, or `today`. Each is imported whole, with its forks, subagents and ancestors.
   */
  since?: string
  /** Files to pass over. */
  skip?: (file: string) => boolean
}

export function failure(file: string, error: unknown): ImportResult {
  const { code, message } = expected(located(error, { file }))
  return { file, status: 'failed', error: { code, message } }
}
