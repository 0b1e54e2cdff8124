// Imports again whenever a file changes, or a file that failed is due for another try.
import { setTimeout as sleep } from 'node:timers/promises'
import { DEFERRED, FRESH_MS } from '../agents/pauses.ts'
import type { Disk } from '../io/disk.ts'
import { changes } from '../log/follow.ts'
import { expected } from '../model/errors.ts'
import type { Store } from '../store/store.ts'
import { companionsOf } from './detect.ts'
import { importFiles } from './import-files.ts'
import { fileStamp } from './receipts.ts'
import { failure, type ImportOptions, type ImportResult } from './result.ts'
import { Retries } from './retries.ts'

/** An agent writes in bursts, and each import seals a segment. */
const SETTLE_MS = 300

/** A directory that is not there yet cannot be watched, and is looked at this often. */
const ABSENT_MS = 3000

/** Resolves to undefined if the time comes before the promise settles. */
async function until<T>(promise: Promise<T>, time: number): Promise<T | undefined> {
  if (time === Infinity) return promise
  const timer = new AbortController()
  const timeout = sleep(Math.max(time - Date.now(), 0), undefined, { signal: timer.signal })
  return Promise.race([promise, timeout]).finally(() => timer.abort())
}

/** Of a file and its companions. Undefined if one of them has only just changed. */
function stampOf(disk: Disk, file: string): string | undefined {
  const stamps = [file, ...companionsOf(file).filter((path) => disk.stat(path))].map((path) => fileStamp(disk, path))
  return stamps.includes(undefined) ? undefined : stamps.join()
}

/**
 * Imports, and then again whenever a file has changed, until the signal aborts. Yields the results of each round. A file
 * that fails is tried again, and its failure is yielded only when it is a new one.
 */
export async function* watchFiles(
  store: Store,
  paths: string[],
  options: ImportOptions,
  signal: AbortSignal,
): AsyncGenerator<ImportResult[]> {
  const { disk } = store.context.volume
  const stamps = new Map<string, string | undefined>()
  const retries = new Retries()

  async function round(): Promise<ImportResult[]> {
    const [tried, skipped] = [new Set<string>(), new Set<string>()]
    const skip = (file: string): boolean => {
      const stamp = stampOf(disk, file)
      const isSkipped = stamp !== undefined && stamps.get(file) === stamp && !retries.isDue(file)
      stamps.set(file, stamp)
      ;(isSkipped ? skipped : tried).add(file)
      return isSkipped
    }
    // An import as a whole fails if the store cannot be made or locked, or a directory cannot be listed.
    const results = await importFiles(store, paths, { ...options, skip }).catch((error: unknown) => {
      if (expected(error).code === 'USAGE') throw error
      return (tried.size > 0 ? [...tried] : paths).map((file) => failure(file, error))
    })
    for (const result of results)
      if (result.status !== 'failed' && result.notes.includes(DEFERRED)) stamps.delete(result.file)
    return retries.settle(results, skipped)
  }

  const isAnyAbsent = paths.some((path) => !disk.stat(path))
  const watched = [...paths, ...paths.flatMap(companionsOf)]
  const ended = new AbortController()
  // A response that was deferred is due once its file has been quiet, so time alone also starts a round.
  const everyMs = isAnyAbsent ? ABSENT_MS : FRESH_MS
  const changed = changes(store.context, watched, AbortSignal.any([signal, ended.signal]), everyMs)
  try {
    for (let next = changed.next(); ;) {
      const change = await until(next, retries.nextTime)
      if (change?.done) return
      yield await round()
      await sleep(SETTLE_MS)
      if (change) next = changed.next()
    }
  } finally {
    ended.abort()
    await changed.return(undefined)
  }
}
