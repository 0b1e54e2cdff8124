// The fold over all the branches of a log.
import type { SessionEvent } from '../model/events.ts'
import type { Fold } from './fold.ts'

/** Runs the fold over every branch in one pass, by keeping its state at each seq that a rewind will return to. */
export class Branches {
  fold: Fold
  /** How many rewinds to each seq are still to come. */
  readonly #uses = new Map<number, number>()
  readonly #saved = new Map<number, Fold>()

  /** `earlier` has the state at each target that lies before the pass. */
  constructor(start: Fold, targets: readonly number[], earlier: ReadonlyMap<number, Fold>) {
    this.fold = start
    for (const to of targets) this.#uses.set(to, (this.#uses.get(to) ?? 0) + 1)
    for (const [to, fold] of earlier) this.#saved.set(to, fold)
  }

  apply(event: SessionEvent): readonly number[] {
    try {
      if (event.type === 'session/rewind') this.#restore(event.data.to)
      return this.fold.apply(event)
    } finally {
      this.pass(event.seq, event.seq)
    }
  }

  /** The state at a target that no rewind has used up. */
  at(seq: number): Fold | undefined {
    return this.#saved.get(seq)
  }

  /** Notes that these seqs have gone by without changing the state. */
  pass(first: number, last: number): void {
    if (this.#uses.size === 0) return
    for (let seq = first; seq <= last; seq++) if (this.#uses.has(seq)) this.#saved.set(seq, this.fold.clone())
  }

  #restore(to: number): void {
    this.fold = this.#saved.get(to)?.clone() ?? this.fold
    const left = this.#uses.get(to)! - 1
    if (left > 0) this.#uses.set(to, left)
    else {
      this.#uses.delete(to)
      this.#saved.delete(to)
    }
  }
}
