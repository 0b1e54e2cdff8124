// Estimated costs, and their sums.
import { defined } from '../model/json.ts'

export interface Cost {
  /** An estimate in US dollars, from list prices. Absent if no call has a price. */
  cost?: number
  /** The calls that `cost` leaves out, since their model has no price. */
  unpricedCalls?: number
}

/** Sums are kept to a billionth of a dollar, so that their order does not show. */
export function addCosts(a: Cost, b: Cost): Cost {
  const cost = Math.round(((a.cost ?? 0) + (b.cost ?? 0)) * 1e9) / 1e9
  const unpricedCalls = (a.unpricedCalls ?? 0) + (b.unpricedCalls ?? 0)
  return defined({ cost: cost || undefined, unpricedCalls: unpricedCalls || undefined })
}

/** `~$1.25`, or `>$1.25` if some calls have no price. Empty if none has. */
export function costText({ cost, unpricedCalls }: Cost): string {
  if (cost === undefined) return ''
  const digits = cost < 0.1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 }
  return `${unpricedCalls ? '>' : '~'}$${cost.toLocaleString('en-US', digits)}`
}
