// Imports many files on several cores.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { coresFor, Thread } from '../io/thread.ts'
import { pluginTypes } from '../model/registry.ts'
import type { Store, StoreOptions } from '../store/store.ts'
import type { Found } from './detect.ts'
import { bytesOf } from './families.ts'
import { FileImporter, type Job } from './import-file.ts'
import type { ImportResult } from './result.ts'

/** Each thread takes about 250 MB of memory, and half a second to get up to speed. */
const MAX_THREADS = 4
const THREAD_SEGMENTS = 8

/** Node runs four syncs at a time. */
const FAMILIES_AT_ONCE = 4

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

function* takenFrom({ families, first, taken }: Queue): Generator<Found[]> {
  for (let next = first; next < families.length; next = Atomics.add(taken, 0, 1)) yield families[next]!
}

/** What a thread says. `results` are its last word. */
export interface Word {
  bytes?: number
  warning?: string
  results?: ImportResult[]
}

/**
 * Imports one thread's share. `onBytes` gets how many of the files' bytes are done.
 * A new session waits for ten syncs in a row, so several small families are under way at once.
 */
export async function importShare(
  store: Store,
  job: Job,
  queue: Queue,
  onBytes: (count: number) => void,
): Promise<ImportResult[]> {
  const importer = new FileImporter(store, job)
  const results: ImportResult[] = []
  let doneBytes = 0
  async function importFamily(family: Found[]): Promise<void> {
    for (const source of family) {
      // A file may be read more than once.
      let most = 0
      const advance = (share: number): void => {
        if (share > most) onBytes((doneBytes += source.size * (share - most)))
        most = Math.max(most, share)
      }
      results.push(...(await importer.take(source, advance)))
      advance(1)
      await yieldToLoop()
    }
  }
  const running = new Map<Found[], Promise<unknown>>()
  const mostBytes = THREAD_SEGMENTS * store.context.volume.segmentBytes
  const isBusy = (): boolean => running.size >= FAMILIES_AT_ONCE || bytesOf([...running.keys()].flat()) >= mostBytes
  try {
    for (const family of takenFrom(queue)) {
      running.set(
        family,
        importFamily(family).then(() => running.delete(family)),
      )
      while (isBusy()) await Promise.race(running.values())
    }
    await Promise.all(running.values())
  } finally {
    // The lock must be held until every family is done.
    await Promise.allSettled(running.values())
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

/** Moves the largest family to the second place. If it came last, every other thread would wait for the one that has it. */
function withLargestEarly([first, ...rest]: Found[][]): Found[][] {
  const [largest] = rest.toSorted((a, b) => bytesOf(b) - bytesOf(a))
  return largest ? [first!, largest, ...rest.filter((family) => family !== largest)] : [first!]
}

/** Takes the families in their order. This thread takes a share too. */
export async function importAll(
  store: Store,
  job: Job,
  due: Found[][],
  onProgress?: (share: number) => void,
): Promise<ImportResult[]> {
  const { disk, segmentBytes } = store.context.volume
  const total = bytesOf(due.flat())
  // The check of a registered type is a function, which no other thread can be given.
  const cores = pluginTypes().length > 0 ? 1 : coresFor(disk)
  const most = Math.min(cores, MAX_THREADS, Math.floor(total / (THREAD_SEGMENTS * segmentBytes)))
  const families = most > 1 ? withLargestEarly(due) : due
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
