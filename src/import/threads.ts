// Imports many files on several cores.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { coresFor, Thread } from '../io/thread.ts'
import { pluginTypes } from '../model/registry.ts'
import type { Store, StoreOptions } from '../store/store.ts'
import type { Found } from './detect.ts'
import { bytesOf, familiesOf } from './families.ts'
import { FileImporter, type Job } from './import-file.ts'
import type { ImportResult } from './result.ts'

/** Each thread takes about 250 MB of memory, and half a second to get up to speed. */
const MAX_THREADS = 4
const THREAD_SEGMENTS = 8

/** A thread's way through the files. It starts with a family of its own, and then takes the next that is free. */
interface Queue {
  families: Found[][]
  first: number
  /** How many have been given out. The threads share its memory. */
  taken: Int32Array
}

export interface Share {
  root: string
  options: StoreOptions
  job: Job
  queue: Queue
}

function* takenFrom({ families, first, taken }: Queue): Generator<Found> {
  for (let next = first; next < families.length; next = Atomics.add(taken, 0, 1)) yield* families[next]!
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
  // The check of a registered type is a function, which no other thread can be given.
  const cores = pluginTypes().length > 0 ? 1 : coresFor(disk)
  const most = Math.min(cores, MAX_THREADS, Math.floor(total / (THREAD_SEGMENTS * segmentBytes)))
  const families = most > 1 ? familiesOf(sources).toSorted((a, b) => bytesOf(b) - bytesOf(a)) : [sources]
  const done = families.slice(0, Math.max(most, 1)).map(() => 0)
  const taken = new Int32Array(new SharedArrayBuffer(4)).fill(done.length)
  // This thread goes last, since it starts on its work at once.
  const working = [...done.keys()].toReversed().map((first) =>
    (first > 0 ? importInThread : importShare)(store, job, { families, first, taken }, (bytes) => {
      done[first] = bytes
      onProgress?.(done.reduce((sum, one) => sum + one) / total)
    }),
  )
  // The lock must be held until every thread is done.
  await Promise.allSettled(working)
  return (await Promise.all(working)).flat()
}
