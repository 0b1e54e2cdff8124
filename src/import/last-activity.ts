// Tells when a log was last active, without reading all of it.
import { timeOf } from '../agents/time.ts'
import type { Disk } from '../io/disk.ts'
import { walOf } from '../io/sqlite.ts'
import { orElse } from '../model/errors.ts'
import { asObject, tryParseJson } from '../model/json.ts'
import type { Found } from './detect.ts'

const TAIL_BYTES = 32 * 1024

/** An agent may end its log with several lines of bookkeeping, which have no time. */
const TAIL_LINES = 8

/** The latest time on the last lines of a JSONL file. dsh names that field `time`, and the other agents `timestamp`. */
function lastLoggedTime(disk: Disk, path: string, size: number): number | undefined {
  const [tail = ''] = disk.stream(path, Math.max(size - TAIL_BYTES, 0), Buffer.allocUnsafe(TAIL_BYTES))
  const times = String(tail)
    .trimEnd()
    .split('\n')
    .slice(-TAIL_LINES)
    .map((line) => asObject(tryParseJson(line)))
    .flatMap(({ timestamp, time }) => timeOf(timestamp ?? time) ?? [])
  return times.length > 0 ? Math.max(...times) : undefined
}

/** The last activity in the files of one import. Each file is looked at once. */
export class LastActivity {
  readonly #disk: Disk
  readonly #loggedTimes = new Map<string, number>()

  constructor(disk: Disk) {
    this.#disk = disk
  }

  /** Whether a file may hold activity at or after a time. A file that was last modified before then is not opened. */
  reaches(path: string, time: number): boolean {
    return time === -Infinity || (this.#modifiedAt(path) >= time && this.#loggedTime(path) >= time)
  }

  of({ path, oneOfMany }: Found): number {
    return oneOfMany?.updatedAt ?? Math.min(this.#modifiedAt(path), this.#loggedTime(path))
  }

  /** SQLite writes to its write-ahead log first, and may leave the database's own file untouched for days. */
  #modifiedAt(path: string): number {
    return Math.max(...[path, walOf(path)].map((file) => this.#disk.stat(file)?.modifiedAt ?? 0))
  }

  /** A copy or a clone gives an old log a new modification time, so the log's own times count too. Infinity if it has none. */
  #loggedTime(path: string): number {
    if (!this.#loggedTimes.has(path)) {
      const size = path.endsWith('.jsonl') && this.#disk.stat(path)?.size
      const time = size ? orElse(() => lastLoggedTime(this.#disk, path, size), undefined) : undefined
      this.#loggedTimes.set(path, time ?? Infinity)
    }
    return this.#loggedTimes.get(path)!
  }
}
