// Tells the user which prices are missing, and where to put them.
import { oneLine } from '../model/inert.ts'
import { type Cost, unpricedText } from '../trajectory/cost.ts'
import { tell } from './output.ts'

export function tellOfMissingPrices(cost: Cost, [ofStore, ofUser]: readonly string[]): void {
  const missing = unpricedText(cost)
  if (!missing) return
  const example = cost.unpricedModels
    ? `{ "MODEL": { "input": 3, "output": 15 } }, in US dollars for a million tokens`
    : `{ "MODEL": { "tiers": { "TIER": 2 } } }, as a factor on the standard price`
  tell(`${oneLine(missing)}.${cost.cost ? ' A cost with ">" is a lower bound.' : ''}`)
  tell(`Add prices to ${ofStore}, or for every store to ${ofUser}:\n  ${example}`)
}
