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
  lastTime?: number
  lastActivity: number
  before?: Link
}

/** Only a run that goes on writes these. A rewind writes others, to close the turn that it cuts. */
const WORK = new Set<Mark['kind']>(['turn', 'prompt', 'step', 'sent', 'answer', 'failure'])

export class Ledger {
  readonly #links: Link[] = []
  /** For a fork whose inherited marks another ledger has taken. */
  readonly #inherited: { ledger: Ledger; boundary: number } | undefined
  #tip: Link | undefined
  #tracer = new Tracer()
  /** The time of the last work, on any branch. */
  #lastWork = 0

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

  /** Of the last mark on the path that is no rewind. A rewind does not show that the agent is alive. */
  get lastTime(): number | undefined {
    return this.#tip?.lastTime
  }

  /** The time of the last mark. A rewind that has been undone does not count, but any work between the two does. */
  get lastActivity(): number | undefined {
    return this.#tip?.lastActivity
  }

  /** Returns what the mark completes. Each expense of a log is given once, however many paths lead through it. */
  take(mark: Mark): Expense[] {
    const { titles } = this.standing
    if (mark.kind === 'rewind') this.#goBackTo(mark.to)
    const standing =
      mark.kind === 'rewind'
        ? { ...this.standing, titles: rewoundChoice(this.standing.titles, titles, mark.to) }
        : nextStanding(this.standing, mark)
    if (WORK.has(mark.kind)) this.#lastWork = mark.time
    const lastTime = mark.kind === 'rewind' ? this.lastTime : mark.time
    const lastActivity = this.#isUndo(mark) ? Math.max(this.lastActivity ?? 0, this.#lastWork) : mark.time
    this.#tip = { mark, standing, lastTime, lastActivity, before: this.#tip }
    this.#links.push(this.#tip)
    this.#tracer.take(mark, standing)
    return this.#tracer.expenses.splice(0)
  }

  /** An undo is a rewind to just before another rewind. */
  #isUndo(mark: Mark): boolean {
    if (mark.kind !== 'rewind') return false
    const next = Ledger.#linkAt(this, mark.to + 1)?.mark
    return next?.kind === 'rewind' && next.seq === mark.to + 1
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
