// Imports again whenever a file changes.
import { setTimeout as sleep } from 'node:timers/promises'
import { DEFERRED, FRESH_MS } from '../agents/pauses.ts'
import { changes } from '../log/follow.ts'
import type { Store } from '../store/store.ts'
import { importFiles } from './import-files.ts'
import { fileStamp } from './receipts.ts'
import type { ImportOptions, ImportResult } from './result.ts'

/** An agent writes in bursts, and each import seals a segment. */
const SETTLE_MS = 300

/** A directory that is not there yet cannot be watched, and is looked at this often. */
const ABSENT_MS = 3000

/** Imports, and then again whenever a file has changed, until the signal aborts. Yields the results of each round. */
export async function* watchFiles(
  store: Store,
  paths: string[],
  options: ImportOptions,
  signal: AbortSignal,
): AsyncGenerator<ImportResult[]> {
  const stamps = new Map<string, string | undefined>()
  const skip = (file: string): boolean => {
    const stamp = fileStamp(store.context.volume.disk, file)
    const unchanged = stamp !== undefined && stamps.get(file) === stamp
    stamps.set(file, stamp)
    return unchanged
  }
  const isAnyAbsent = paths.some((path) => !store.context.volume.disk.stat(path))
  // A response that was deferred is due once its file has been quiet, so time alone also starts a round.
  for await (const _ of changes(store.context, paths, signal, isAnyAbsent ? ABSENT_MS : FRESH_MS)) {
    const results = await importFiles(store, paths, { ...options, skip })
    for (const result of results) {
      const again =
        result.status === 'failed' ? result.error.code === 'SESSION_LOCKED' : result.notes.includes(DEFERRED)
      if (again) stamps.delete(result.file)
    }
    yield results
    await sleep(SETTLE_MS)
  }
}
