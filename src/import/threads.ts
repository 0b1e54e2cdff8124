// Imports many files on several cores.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { coresFor, Thread } from '../io/thread.ts'
import type { Store, StoreOptions } from '../store/store.ts'
import { bytesOf, familiesOf, type Found } from './families.ts'
import { FileImporter, type Job } from './import-file.ts'
import type { ImportResult } from './result.ts'

/** Each thread takes about 250 MB of memory, and half a second to get up to speed. */
const MAX_THREADS = 4
const THREAD_SEGMENTS = 8

/** The files of an import. Each thread takes the next family when it is free, since they start and go at different speeds. */
interface Queue {
  families: Found[][]
  /** How many have been taken. The threads share its memory. */
  taken: Int32Array
}

export interface Share {
  root: string
  options: StoreOptions
  job: Job
  queue: Queue
}

function* takenFrom({ families, taken }: Queue): Generator<Found> {
  for (let next: number; (next = Atomics.add(taken, 0, 1)) < families.length;) yield* families[next]!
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
  queue: Queue,
  onBytes: (count: number) => void,
): Promise<ImportResult[]> {
  const importer = new FileImporter(store, job)
  const results: ImportResult[] = []
  let done = 0
  for (const source of takenFrom(queue)) {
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
  queue: Queue,
  onBytes: (count: number) => void,
): Promise<ImportResult[]> {
  const { volume, allowTypes, cache } = context
  const options = { allowTypes, cache: cache.isShared, segmentBytes: volume.segmentBytes }
  const share: Share = { root: volume.root, options, job, queue }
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
  const families = count > 1 ? familiesOf(sources).toSorted((a, b) => bytesOf(b) - bytesOf(a)) : [sources]
  const queue = { families, taken: new Int32Array(new SharedArrayBuffer(4)) }
  const done = Array<number>(Math.max(Math.min(count, families.length), 1)).fill(0)
  const working = done.map((_, index) =>
    (index < done.length - 1 ? importInThread : importShare)(store, job, queue, (bytes) => {
      done[index] = bytes
      onProgress?.(done.reduce((sum, one) => sum + one) / total)
    }),
  )
  // The lock must be held until every thread is done.
  await Promise.allSettled(working)
  return (await Promise.all(working)).flat()
}
