// Tells a session's observers of each event, once and in order.
import { types } from 'node:util'
import type { SessionEvent } from '../model/events.ts'
import { warnOf } from './context.ts'

export type Observer = (event: SessionEvent) => unknown

export class Observers {
  readonly #observers = new Set<Observer>()
  readonly #untold: SessionEvent[] = []

  /** Returns a function that removes the observer. */
  add(observer: Observer): () => void {
    this.#observers.add(observer)
    return () => void this.#observers.delete(observer)
  }

  tell(event: SessionEvent): void {
    if (this.#observers.size === 0) return
    this.#untold.push(event)
    // An event that an observer appends waits until every observer has seen this one.
    if (this.#untold.length > 1) return
    for (const next of this.#untold) {
      for (const observer of Array.from(this.#observers)) {
        try {
          const result = observer(next)
          if (types.isPromise(result)) result.catch(warnOf)
        } catch (error) {
          warnOf(error)
        }
      }
    }
    this.#untold.length = 0
  }
}
