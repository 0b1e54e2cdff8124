// What a model call costs, by the prices that are bundled with @pydantic/genai-prices. Nothing is fetched.
import { createRequire } from 'node:module'
import { nodeDisk } from '../io/node-disk.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { addCosts, type Cost } from '../trajectory/cost.ts'
import { Ledger } from '../trajectory/ledger.ts'
import { knownTime } from '../trajectory/parts.ts'
import type { Expense } from '../trajectory/tracer.ts'
import { contextTokens, totalTokens } from '../trajectory/usage.ts'

type Charged = Expense & { kind: 'charge' }

const PRICES = '@pydantic/genai-prices'
const load = createRequire(import.meta.url)

/** Tells one release of the prices from another, without the time that loading them takes. */
export function pricesStamp(): string {
  const { size, modifiedAt } = nodeDisk.stat(load.resolve(PRICES))!
  return `${size} ${modifiedAt}`
}

/** Of a charge that its own session paid. A price may depend on the size of the context, and on the date. */
export function costOf({ charge, model, provider, mark }: Charged): Cost {
  const { usage, inherited, cacheWrite1hTokens = 0 } = charge
  if (inherited || totalTokens(usage) === 0) return {}
  const { calcPrice } = load(PRICES) as typeof import('@pydantic/genai-prices')
  const counts = {
    input_tokens: contextTokens(usage),
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    cache_write_1h_tokens: Math.min(cacheWrite1hTokens, usage.cacheWriteTokens),
    output_tokens: usage.outputTokens,
  }
  const timestamp = new Date(knownTime(mark.time) ?? Date.now())
  const priceBy = (providerId?: string): number | undefined =>
    calcPrice(counts, model!, { providerId, timestamp })?.total_price
  // A provider that the prices do not know is taken to charge what the model's maker does.
  const cost = model && (priceBy(provider) || (provider && priceBy()))
  return cost ? { cost } : { unpricedCalls: 1 }
}

function chargesOf({ marks }: Snapshot, counts: (seq: number) => boolean): Charged[] {
  const ledger = new Ledger()
  const expenses = marks.flatMap((mark) => ledger.take(mark))
  return expenses.filter((expense) => expense.kind === 'charge').filter(({ mark }) => counts(mark.seq))
}

/** The charges on the path to a seq, with those that it inherits. */
export function pathCharges(snapshot: Snapshot, seq = snapshot.lastSeq): Charged[] {
  const path = snapshot.activePath(seq)
  return chargesOf(snapshot, (at) => path.has(at))
}

/** Of the path to a seq, with what it inherits. */
export function pathCost(snapshot: Snapshot, seq: number): Cost {
  return pathCharges(snapshot, seq).map(costOf).reduce(addCosts, {})
}

/** Of a session's own calls, on all its branches. */
export function ownCost(snapshot: Snapshot): Cost {
  return chargesOf(snapshot, (seq) => seq >= snapshot.firstOwnSeq)
    .map(costOf)
    .reduce(addCosts, {})
}
