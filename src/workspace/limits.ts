// How much of the working files a recording holds.
import type { Omission } from '../model/workspace.ts'

const MIB = 1024 * 1024

export const MAX_FILE_BYTES = 5 * MIB
export const MAX_TOTAL_BYTES = 100 * MIB
/** For the untracked files beside a private log. Each everyday session copies them again, so this limit is lower. */
export const MAX_PRIVATE_BYTES = 10 * MIB

/** Each reason for leaving a file's content out, in words. */
export const OMISSIONS: Record<Omission, string> = {
  private: 'untracked, and neither changed nor named by the run',
  'file-size': `over ${MAX_FILE_BYTES / MIB} MiB`,
  'total-size': `past the ${MAX_TOTAL_BYTES / MIB} MiB that a recording holds`,
  store: "in a store of dsl's",
  repository: 'a nested repository',
  unreadable: 'not readable',
  lost: 'missing from the log',
}

/** Counts the bytes that are read or stored, against the limits. */
export class Budget {
  #leftBytes: number

  constructor(totalBytes = MAX_TOTAL_BYTES) {
    this.#leftBytes = totalBytes
  }

  /** Takes a file's bytes from the budget. Returns the limit that the file is past, if it does not fit. */
  spend(bytes: number): Omission | undefined {
    if (bytes > MAX_FILE_BYTES) return 'file-size'
    if (bytes > this.#leftBytes) return 'total-size'
    this.#leftBytes -= bytes
    return undefined
  }
}
