import type { Cache } from '../storage/cache.ts'
import type { Volume } from '../storage/layout.ts'

/** What every reader and writer of one store shares. */
export interface StoreContext {
  volume: Volume
  cache: Cache
  allowTypes: readonly string[]
  warn: (message: string) => void
  now: () => number
}
