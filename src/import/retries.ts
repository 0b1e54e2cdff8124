// When a watch tries a failed file again, and whether the failure is worth reporting again.
import type { ImportResult } from './result.ts'

const FIRST_DELAY_MS = 500

/** A lock, a full disk or a permission may be put right at any moment. */
const MAX_DELAY_MS = 15_000

/** A fault in a source goes away when that file changes, and only rarely otherwise, as when a Codex base turns up. */
const SOURCE_FAULT = /^(BAD_SOURCE|UNSUPPORTED_FORMAT|LIMIT_EXCEEDED|INVALID_\w+)$/
const MAX_SOURCE_DELAY_MS = 60 * 60 * 1000

interface Failed {
  /** Tells one failure from another. The message of a failed write names a temporary file, so only its code counts. */
  cause: string
  delayMs: number
  dueAt: number
}

export class Retries {
  readonly #failed = new Map<string, Failed>()

  /** The time of the next try, or Infinity. */
  get nextTime(): number {
    return [...this.#failed.values()].reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity)
  }

  isDue(file: string): boolean {
    return (this.#failed.get(file)?.dueAt ?? Infinity) <= Date.now()
  }

  /** Takes the results of a round and the files that it passed over. Returns the results without the repeated failures. */
  settle(results: ImportResult[], skipped: Set<string>): ImportResult[] {
    const before = new Map(this.#failed)
    for (const file of before.keys()) if (!skipped.has(file)) this.#failed.delete(file)
    return results.filter((result) => {
      if (result.status !== 'failed') return true
      const { code, message } = result.error
      const [cause, maxMs] = SOURCE_FAULT.test(code) ? [message, MAX_SOURCE_DELAY_MS] : [code, MAX_DELAY_MS]
      const last = before.get(result.file)
      const delayMs = last?.cause === cause ? Math.min(last.delayMs * 2, maxMs) : FIRST_DELAY_MS
      this.#failed.set(result.file, { cause, delayMs, dueAt: Date.now() + delayMs })
      return last?.cause !== cause
    })
  }
}
