// Reads the content of a conversation's model calls as a replay reaches them, so that memory does not follow the log.
import type { Snapshot } from '../log/snapshot.ts'
import { type ModelCall, modelCalls } from '../trajectory/model-calls.ts'
import type { Attempt } from '../trajectory/parts.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'

/** An answer may still wait for its turn while the conversation's next request is compared. */
const KEPT_CALLS = 2

export class CallReader {
  readonly #snapshot: Snapshot
  readonly #trajectory: Trajectory
  #calls: Iterator<ModelCall, void> | undefined
  /** The calls that were read last, in order. */
  #recent: ModelCall[] = []

  constructor(snapshot: Snapshot, trajectory: Trajectory) {
    this.#snapshot = snapshot
    this.#trajectory = trajectory
  }

  /** The call of an attempt that had an outcome. Each use of a field reads it, which is quick in the order of the log. */
  callOf(attempt: Attempt): ModelCall {
    const read = (): ModelCall => this.#read(attempt)
    const snapshot = this.#snapshot
    return {
      attempt,
      get fold() {
        return read().fold
      },
      get chunks() {
        return read().chunks
      },
      get wire() {
        return read().wire
      },
      get outcome() {
        return snapshot.event(attempt.endSeq!) as ModelCall['outcome']
      },
    }
  }

  #read(attempt: Attempt): ModelCall {
    const known = this.#recent.find((call) => call.attempt === attempt)
    if (known) return known
    const { attempts, seq } = this.#trajectory
    const isBehind = attempt.endSeq! < (this.#recent.at(-1)?.attempt.endSeq ?? 0)
    // The iterator is put back only after a good read, since one that has thrown is finished.
    const calls =
      (!isBehind && this.#calls) ||
      modelCalls(
        attempts,
        this.#snapshot.path(seq, () => true),
      )
    this.#calls = undefined
    do this.#recent = [...this.#recent, calls.next().value!].slice(-KEPT_CALLS)
    while (this.#recent.at(-1)!.attempt !== attempt)
    this.#calls = calls
    return this.#recent.at(-1)!
  }
}
