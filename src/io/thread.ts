// One of this package's scripts, run on another core.
import { on } from 'node:events'
import module from 'node:module'
import { availableParallelism } from 'node:os'
import { Worker } from 'node:worker_threads'
import type { Disk } from './disk.ts'
import { nodeDisk } from './node-disk.ts'
import { packagePath } from './package.ts'

/** Another thread can reach only the real disk, and Node may be told to permit none. */
export function coresFor(disk: Disk): number {
  return disk === nodeDisk && process.permission?.has('worker') !== false ? availableParallelism() : 1
}

export class Thread<Word> {
  readonly #worker: Worker
  readonly #words: AsyncIterator<unknown[]>

  /** It starts at once. The scripts are those that `src/build.js` bundles. */
  constructor(script: 'import-thread' | 'verify-thread', workerData: unknown) {
    // If this thread has Node keep its compiled code, as the CLI's does, the new one does so too.
    const cache = (module as { getCompileCacheDir?(): string | undefined }).getCompileCacheDir?.()
    const env = { ...(cache && { NODE_COMPILE_CACHE: cache }), ...process.env }
    this.#worker = new Worker(packagePath(`dist/bundle/${script}.js`), { workerData, execArgv: [], env })
    this.#words = on(this.#worker, 'message', { close: ['exit'] })
  }

  /** The next thing that it has said. Rejects with what it threw. */
  async next(): Promise<Word> {
    const { done, value } = await this.#words.next()
    if (done) throw new Error('a thread has ended early')
    return value[0] as Word
  }

  stop(): void {
    void this.#worker.terminate()
  }
}
