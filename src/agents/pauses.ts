// Where an import stops inside a response.
import type { Scribe } from './scribe.ts'
import { timeOf } from './time.ts'

/*
 * Claude Code and Codex write one response as several lines, so a file can end in the middle of one. A later import
 * must start with the very events that the earlier one wrote. So a response that may be unfinished is deferred while
 * its file is fresh. After that it is written, with a marker that makes every later import stop at that line too.
 */

export const PAUSE_TYPE = 'import/paused'

/** Among the pauses, it says that the file's writer has ended. Nothing is deferred then. */
export const CLOSED = Infinity

export const FRESH_MS = 60_000

/** Whether a line is so recent that its writer is likely still at work. */
export function isFresh(timestamp: unknown): boolean {
  return Math.abs(Date.now() - (timeOf(timestamp) ?? 0)) < FRESH_MS
}

export const DEFERRED = 'its last response may be unfinished, and is left for the next import'

/** `records` is how many records of the file have been read. */
export function markPause(scribe: Scribe, records: number): void {
  scribe.note(PAUSE_TYPE, { records })
}
