import { setTimeout as sleep } from 'node:timers/promises'
import { changes } from '../session/follow.ts'
import type { Store } from '../session/store.ts'
import { importFiles } from './import.ts'
import type { ImportOptions, ImportResult } from './import-types.ts'
import { FRESH_MS, HELD_BACK } from './pauses.ts'

/** An agent writes in bursts, and each import seals a segment. */
const SETTLE_MS = 500

/** Imports, and then again whenever a file has changed, until the signal aborts. Yields the results of each round. */
export async function* watchFiles(
  store: Store,
  paths: string[],
  options: ImportOptions,
  signal: AbortSignal,
): AsyncGenerator<ImportResult[]> {
  const sizes = new Map<string, number | undefined>()
  const skip = (file: string): boolean => {
    const [before, now] = [sizes.get(file), store.context.volume.disk.stat(file)?.size]
    sizes.set(file, now)
    return before === now
  }
  // A response that was held back is due once its file has been quiet, so time alone also starts a round.
  for await (const _ of changes(store.context, paths, signal, FRESH_MS)) {
    const results = await importFiles(store, paths, { ...options, skip })
    for (const result of results) {
      const again =
        result.status === 'failed' ? result.error.code === 'SESSION_LOCKED' : result.notes.includes(HELD_BACK)
      if (again) sizes.delete(result.file)
    }
    yield results
    await sleep(SETTLE_MS)
  }
}
