// The trajectory of all branches at once: one pass in log order, which goes back at each rewind.
import { lastAtOrBefore } from '../model/seq-runs.ts'
import type { Mark } from './marks.ts'
import type { Step, ToolRun } from './parts.ts'
import { nextStanding, NO_STANDING, type Standing } from './standing.ts'
import { rewoundChoice } from './title-choice.ts'
import { type Expense, Tracer } from './tracer.ts'

/** A mark with the one before it on its path, and where the session stood just after it. */
interface Link {
  mark: Mark
  standing: Standing
  before?: Link
}

export class Ledger {
  readonly #links: Link[] = []
  /** For a fork whose inherited marks another ledger has taken. */
  readonly #inherited: { ledger: Ledger; boundary: number } | undefined
  #tip: Link | undefined
  #tracer = new Tracer()

  constructor(inherited?: { ledger: Ledger; boundary: number }) {
    this.#inherited = inherited
    if (inherited) this.#goBackTo(inherited.boundary)
  }

  /** The step that is open. */
  get step(): Step | undefined {
    return this.#tracer.step
  }

  /** The tool runs that have no result yet. */
  get awaited(): readonly ToolRun[] {
    return this.#tracer.awaited
  }

  get standing(): Standing {
    return this.#tip?.standing ?? NO_STANDING
  }

  /** Of the last mark on the path. */
  get lastTime(): number | undefined {
    return this.#tip?.mark.time
  }

  /** Returns what the mark completes. Each expense of a log is given once, however many paths lead through it. */
  take(mark: Mark): Expense[] {
    const { titles } = this.standing
    if (mark.kind === 'rewind') this.#goBackTo(mark.to)
    const standing =
      mark.kind === 'rewind'
        ? { ...this.standing, titles: rewoundChoice(this.standing.titles, titles, mark.to) }
        : nextStanding(this.standing, mark)
    this.#tip = { mark, standing, before: this.#tip }
    this.#links.push(this.#tip)
    this.#tracer.take(mark, standing)
    return this.#tracer.expenses.splice(0)
  }

  /** A tracer needs nothing from before the start of a turn, so only the last turn of that path is traced again. */
  #goBackTo(seq: number): void {
    const turn: Link[] = []
    this.#tip = Ledger.#linkAt(this, seq)
    for (let link = this.#tip; link && turn.at(-1)?.mark.kind !== 'turn'; link = link.before) turn.push(link)
    this.#tracer = new Tracer()
    for (const { mark, standing } of turn.toReversed()) this.#tracer.take(mark, standing)
    this.#tracer.expenses.length = 0
  }

  /** The last link at or before a seq. A loop, since forks can be nested deeper than the stack allows. */
  static #linkAt(start: Ledger, wanted: number): Link | undefined {
    let seq = wanted
    for (let ledger = start; ; ledger = ledger.#inherited.ledger) {
      const link = ledger.#links[lastAtOrBefore(ledger.#links, seq, ({ mark }) => mark.seq)]
      if (link && link.mark.seq <= seq) return link
      if (!ledger.#inherited) return undefined
      seq = Math.min(seq, ledger.#inherited.boundary)
    }
  }
}
