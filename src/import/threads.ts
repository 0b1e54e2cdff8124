// Imports many files on several cores.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { coresFor, Thread } from '../io/thread.ts'
import type { Store, StoreOptions } from '../store/store.ts'
import { bytesOf, type Found, sharesOf } from './families.ts'
import { FileImporter, type Job } from './import-file.ts'
import type { ImportResult } from './result.ts'

/** Each thread takes about 250 MB of memory, and half a second to get up to speed. */
const MAX_THREADS = 4
const THREAD_SEGMENTS = 8

export interface Share {
  root: string
  options: StoreOptions
  job: Job
  sources: Found[]
}

/** What a thread says. `results` are its last word. */
export interface Word {
  bytes?: number
  warning?: string
  results?: ImportResult[]
}

/** `onBytes` gets how many of the files' bytes are done. */
export async function importShare(
  store: Store,
  job: Job,
  sources: Found[],
  onBytes: (count: number) => void,
): Promise<ImportResult[]> {
  const importer = new FileImporter(store, job)
  const results: ImportResult[] = []
  let done = 0
  for (const source of sources) {
    const { size } = source
    // A file may be read more than once.
    let most = 0
    results.push(...(await importer.take(source, (share) => onBytes(done + size * (most = Math.max(most, share))))))
    onBytes((done += size))
    await yieldToLoop()
  }
  return results
}

async function importInThread(
  { context }: Store,
  job: Job,
  sources: Found[],
  onBytes: (count: number) => void,
): Promise<ImportResult[]> {
  const { volume, allowTypes, cache } = context
  const options = { allowTypes, cache: cache.isShared, segmentBytes: volume.segmentBytes }
  const share: Share = { root: volume.root, options, job, sources }
  const thread = new Thread<Word>('import-thread', share)
  for (;;) {
    const { bytes, warning, results } = await thread.next()
    if (bytes !== undefined) onBytes(bytes)
    if (warning !== undefined) context.warn(warning)
    if (results) return results
  }
}

/** This thread takes a share too. */
export async function importAll(
  store: Store,
  job: Job,
  sources: Found[],
  onProgress?: (share: number) => void,
): Promise<ImportResult[]> {
  const { disk, segmentBytes } = store.context.volume
  const total = bytesOf(sources)
  const count = Math.min(coresFor(disk), MAX_THREADS, Math.floor(total / (THREAD_SEGMENTS * segmentBytes)))
  const shares = count > 1 ? sharesOf(sources, count) : [sources]
  const done = shares.map(() => 0)
  const working = shares.map((share, index) =>
    (index < shares.length - 1 ? importInThread : importShare)(store, job, share, (bytes) => {
      done[index] = bytes
      onProgress?.(done.reduce((sum, one) => sum + one) / total)
    }),
  )
  // The lock must be held until every thread is done.
  await Promise.allSettled(working)
  return (await Promise.all(working)).flat()
}
