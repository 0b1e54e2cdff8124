// Estimated costs, and their sums.
import { defined } from '../model/json.ts'

export interface Cost {
  /** An estimate in US dollars, from the user's prices, list prices and reported costs. Absent if no call has a price. */
  cost?: number
  /** The calls that `cost` leaves out, since their model has no price. */
  unpricedCalls?: number
  /** The models of those calls. */
  unpricedModels?: string[]
  /** Each service tier whose price is unknown, as `MODEL (TIER)`. `cost` has the least that those calls can have cost. */
  unpricedTiers?: string[]
}

function union(a: string[] | undefined, b: string[] | undefined): string[] | undefined {
  return a && b ? [...new Set([...a, ...b])].toSorted() : (a ?? b)
}

/** Sums are kept to a billionth of a dollar, so that their order does not show. */
export function addCosts(a: Cost, b: Cost): Cost {
  const cost = Math.round(((a.cost ?? 0) + (b.cost ?? 0)) * 1e9) / 1e9
  const unpricedCalls = (a.unpricedCalls ?? 0) + (b.unpricedCalls ?? 0)
  return defined({
    cost: cost || undefined,
    unpricedCalls: unpricedCalls || undefined,
    unpricedModels: union(a.unpricedModels, b.unpricedModels),
    unpricedTiers: union(a.unpricedTiers, b.unpricedTiers),
  })
}

/** Names the models and tiers that need a price. Empty if none does. */
export function unpricedText({ unpricedModels = [], unpricedTiers = [] }: Cost): string {
  const names = [...unpricedModels, ...unpricedTiers]
  return names.length > 0 ? `No price is known for ${names.join(', ')}` : ''
}

/** `~$1.25`, or `>$1.25` for a lower bound. Empty if no call has a price. */
export function costText({ cost, unpricedCalls, unpricedTiers }: Cost): string {
  if (cost === undefined) return ''
  const digits = cost < 0.1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 }
  return `${unpricedCalls || unpricedTiers ? '>' : '~'}$${cost.toLocaleString('en-US', digits)}`
}

/** The same for a column, in which the digits of less than a cent would take the room. */
export function roughCostText(cost: Cost): string {
  const isTiny = cost.cost !== undefined && cost.cost < 0.01 && !cost.unpricedCalls && !cost.unpricedTiers
  return isTiny ? '<$0.01' : costText(cost)
}
