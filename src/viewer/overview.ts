// What the home page asks about a whole store: which sessions a selection holds, and what they cost.
import { dayOf } from '../model/words.ts'
import { copiedSpending } from '../query/prices.ts'
import { periodOf, type Selection, selectSessions } from '../query/selection.ts'
import { statsTables } from '../query/stats.ts'
import type { Stats } from '../query/tally.ts'
import type { SessionSummary } from '../store/listing.ts'
import type { Store } from '../store/store.ts'
import { addCosts, type Cost } from '../trajectory/cost.ts'
import { type Tokens, totalTokens } from '../trajectory/usage.ts'

/** The days that a selection's `since` and `until` stand for. */
export interface Days {
  firstDay?: string
  lastDay?: string
}

export interface Selected extends Days {
  ids: string[]
}

/** What an imported session has copied from a parent that is not in the store. That parent paid, so no total counts it. */
export interface Uncounted extends Cost {
  parent: string
  usage: Tokens
}

export interface Spending extends Days {
  total: Stats
  days: Stats[]
  /** What each session spent itself, in the selected days. */
  sessions: [id: string, cost: Cost][]
  /** The sessions that have such copies in the selected days. */
  uncounted: [id: string, copied: Uncounted][]
  /** How many sessions could not be read, and so are not counted. */
  unreadable: number
  today: string
}

/** Answers from the newest listing. The page asks for one every few seconds, and then asks here again if it has changed. */
export class Overview {
  readonly #store: Store
  #listing: SessionSummary[] | undefined

  constructor(store: Store) {
    this.#store = store
  }

  async list(): Promise<SessionSummary[]> {
    return (this.#listing = await this.#store.list())
  }

  async selected(selection: Selection): Promise<Selected> {
    const sessions = selectSessions(this.#listing ?? (await this.list()), selection, this.#store.context.now())
    return { ids: sessions.map(({ id }) => id), ...this.#daysOf(selection) }
  }

  async spending(selection: Selection): Promise<Spending> {
    let unreadable = 0
    const options = { ...selection, onError: () => unreadable++ }
    const listing = this.#listing ?? (await this.list())
    const { tables, total } = await statsTables(this.#store, ['day', 'session'], options, listing)
    const sessions = tables[1]!.map((row): [string, Cost] => [row.name, addCosts(row, {})])
    const uncounted: Spending['uncounted'] = []
    for (const { name, inheritedUsage } of tables[1]!) {
      const copied = totalTokens(inheritedUsage) > 0 && (await this.uncounted(name))
      if (copied) uncounted.push([name, copied])
    }
    const today = dayOf(this.#store.context.now())
    return { total, today, days: tables[0]!, sessions, uncounted, unreadable, ...this.#daysOf(selection) }
  }

  async uncounted(id: string): Promise<Uncounted | undefined> {
    const listing = this.#listing ?? (await this.list())
    const parent = listing.find((session) => session.id === id)?.meta?.forkOf?.session
    if (parent === undefined || this.#store.has(parent)) return undefined
    const copied = copiedSpending(this.#store.snapshot(id))
    return totalTokens(copied.usage) > 0 ? { ...copied, parent } : undefined
  }

  #daysOf(selection: Selection): Days {
    const { first, last } = periodOf(selection, this.#store.context.now())
    const [firstDay, lastDay] = [first, last].map((time) => (Number.isFinite(time) ? dayOf(time) : undefined))
    return { firstDay, lastDay }
  }
}
