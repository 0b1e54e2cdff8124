// Tells the user which prices are missing, and where to put them.
import { oneLine } from '../model/inert.ts'
import { type Cost, unpricedText } from '../trajectory/cost.ts'
import { fromHome } from './cells.ts'
import { note } from './notes.ts'

export function tellOfMissingPrices(cost: Cost, [ofStore, ofUser]: readonly string[]): void {
  const missing = unpricedText(cost)
  if (!missing) return
  const [unit, example] = cost.unpricedModels
    ? ['in US dollars for a million tokens', '{ "MODEL": { "input": 3, "output": 15 } }']
    : ['as a factor on the standard price', '{ "MODEL": { "tiers": { "TIER": 2 } } }']
  note(`${oneLine(missing)}.${cost.cost ? ' A cost with ">" is a lower bound.' : ''}`)
  note(`Add prices to ${fromHome(ofStore!)}, or for every store to ${fromHome(ofUser!)}, ${unit}:\n  ${example}`)
}
