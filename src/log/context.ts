// What the readers and writers of one store share.
import { isError, rethrowIfBug } from '../model/errors.ts'
import type { Cache } from '../storage/cache.ts'
import type { Volume } from '../storage/layout.ts'

/** What every reader and writer of one store shares. */
export interface StoreContext {
  volume: Volume
  cache: Cache
  allowTypes: readonly string[]
  warn: (message: string) => void
  now: () => number
  /** Where the user's own prices may be. An earlier file wins. */
  priceFiles: readonly string[]
  /** The sessions that this store has open for writing, so that its readers can see all that was appended. */
  live: Map<string, { write(): void; lookBack(secrets: string[]): void }>
}

/** Call before reading a session. A writer that has failed says so at its own next call, and what it stored can be read. */
export function catchUp({ live }: StoreContext, id: string): void {
  try {
    live.get(id)?.write()
  } catch (error) {
    rethrowIfBug(error)
  }
}

/** For an error that no caller waits for. */
export function warnOf(error: unknown): void {
  process.emitWarning(isError(error) ? error : String(error))
}
