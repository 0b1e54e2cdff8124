// What one session spent, apart from the responses that an older one has been counted for.
import { xxh64 } from '../io/hash.ts'
import { cachedFor } from '../log/stored-snapshot.ts'
import type { StoreContext } from '../log/context.ts'
import { UNKNOWN } from '../model/words.ts'
import type { Opened, Trace, Traces } from '../store/traces.ts'
import { isRemainder } from '../trajectory/copies.ts'
import type { Expense } from '../trajectory/tracer.ts'
import type { Tokens } from '../trajectory/usage.ts'
import { keyOf } from './expense-key.ts'
import { PriceTable } from './price-table.ts'
import type { Overlap, RecordedResponses } from './recorded-responses.ts'
import { addTally, type Tally, tallyOf } from './tally.ts'

type Cache = StoreContext['cache']

/** Every time zone's day starts at a quarter of an hour. */
const PERIOD_MS = 15 * 60 * 1000

/** What one model or one tool did in one period. */
export interface Entry {
  time: number
  model?: string
  tool?: string
  tally: Tally
}

export interface Account {
  inheritedUsage: Tokens
  entries: Entry[]
  /** The keys of the session that it has not counted. */
  uncounted: number[]
}

const keysOf = ({ expenses }: Trace): number[] => expenses.filter(({ kind }) => kind !== 'tool').map(keyOf)

/** The expenses, with the responses that are in `counted` as inherited, and without their calls and tool runs. */
function* ownExpenses(expenses: Expense[], startsAsCopy: boolean, counted: Set<number>): Generator<Expense> {
  // A copied response is known by its charge, which comes before its attempt and its tool runs.
  let isCopy = startsAsCopy
  for (const expense of expenses) {
    const key = keyOf(expense)
    if (expense.kind === 'charge') {
      isCopy = expense.charge.inherited || counted.has(key) || (isCopy && isRemainder(expense.charge))
      if (!isCopy) counted.add(key)
      yield { ...expense, charge: { ...expense.charge, inherited: isCopy } }
      continue
    }
    if (expense.kind === 'attempt') {
      // An attempt may have no charge. The copied part then ends where no other session has one of that time.
      isCopy &&= expense.mark.charge !== undefined || expense.attempt.inheritedUsage !== undefined || counted.has(key)
      isCopy ||= expense.mark.kind === 'answer' && expense.mark.copied === true
      counted.add(key)
    }
    if (!isCopy) yield expense
  }
}

/** Leaves out the calls and tool runs that a recording has. The responses stay, to count as inherited. */
function withoutRecorded(expenses: Expense[], periods: Overlap['periods']): Expense[] {
  const isRecorded = ({ kind, mark: { time } }: Expense): boolean =>
    kind !== 'charge' && periods.some(([start, end]) => time >= start && time <= end)
  return expenses.filter((expense) => !isRecorded(expense))
}

function accountOf(
  trace: Trace,
  startsAsCopy: boolean,
  known: number[],
  periods: Overlap['periods'],
  prices: PriceTable,
): Account {
  const counted = new Set(known)
  const entries = new Map<string, Entry>()
  for (const expense of ownExpenses(withoutRecorded(trace.expenses, periods), startsAsCopy, counted)) {
    const time = Math.floor(expense.mark.time / PERIOD_MS) * PERIOD_MS
    const who =
      expense.kind === 'tool'
        ? { tool: expense.run.name ?? UNKNOWN }
        : { model: (expense.kind === 'charge' ? expense : expense.attempt).model ?? UNKNOWN }
    const name = JSON.stringify([time, who])
    if (!entries.has(name)) entries.set(name, { time, ...who, tally: {} })
    addTally(entries.get(name)!.tally, tallyOf(expense, prices))
  }
  const uncounted = keysOf(trace).filter((key) => !counted.has(key))
  return { inheritedUsage: trace.inheritedUsage, entries: [...entries.values()], uncounted }
}

function cachedKeys({ pieces }: Opened, cache: Cache, trace: () => Trace): number[] {
  return cachedFor(pieces, cache, 'responses', () => keysOf(trace()))
}

/** `known` are the keys that other sessions have counted, and `periods` the times whose calls a recording has. */
function cachedAccount(
  { files, pieces }: Opened,
  cache: Cache,
  trace: () => Trace,
  prices: PriceTable,
  known: number[],
  periods: Overlap['periods'],
): Account {
  const isCopy = files.manifest.header.meta.copyOf !== undefined
  const name = `account-${xxh64(`${prices.stamp} ${known} ${periods}`)}`
  return cachedFor(pieces, cache, name, () => accountOf(trace(), isCopy, known, periods, prices))
}

/** Caches a session's account for the usual case, in which it shares no response with another session. */
export function cacheAccount(session: Opened, cache: Cache, trace: Trace, prices: PriceTable): void {
  cachedKeys(session, cache, () => trace)
  cachedAccount(session, cache, () => trace, prices, [], [])
}

/** Takes sessions oldest first. An account depends only on its session and on the keys of it that were met before. */
export class Accountant {
  readonly #context: StoreContext
  readonly #traces: Traces
  readonly #recorded: RecordedResponses
  readonly #counted = new Set<number>()
  readonly #prices: PriceTable

  constructor(context: StoreContext, traces: Traces, recorded: RecordedResponses) {
    this.#context = context
    this.#traces = traces
    this.#recorded = recorded
    this.#prices = new PriceTable(context.priceFiles)
  }

  take(session: Opened): Account {
    const { cache } = this.#context
    let traced: Trace | undefined
    const trace = (): Trace => (traced ??= this.#traces.of(session))
    const keys = cachedKeys(session, cache, trace)
    const recorded = this.#recorded.overlapWith(session, keys, trace)
    const known = keys.filter((key) => this.#counted.has(key) || recorded.keys.has(key))
    const account = cachedAccount(session, cache, trace, this.#prices, known, recorded.periods)
    const uncounted = new Set(account.uncounted)
    for (const key of keys) if (!uncounted.has(key)) this.#counted.add(key)
    return account
  }
}
