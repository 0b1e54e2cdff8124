// What a session, or one path of it, has cost.
import type { Snapshot } from '../log/snapshot.ts'
import { addCosts, type Cost } from '../trajectory/cost.ts'
import { Ledger } from '../trajectory/ledger.ts'
import { addTokens, NO_TOKENS, type Tokens } from '../trajectory/usage.ts'
import { type Charged, PriceTable } from './price-table.ts'

const asOwn = (expense: Charged): Charged => ({ ...expense, charge: { ...expense.charge, inherited: false } })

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

/** By the prices of the snapshot's store, as they are now. */
export function costOfAll({ options }: Snapshot, charges: Charged[]): Cost {
  const prices = new PriceTable(options.priceFiles)
  return charges.map((charge) => prices.costOf(charge)).reduce(addCosts, {})
}

/** Of the path to a seq, with what it inherits. An imported fork's copies of responses are priced like its own. */
export function pathCost(snapshot: Snapshot, seq: number): Cost {
  return costOfAll(snapshot, pathCharges(snapshot, seq).map(asOwn))
}

/** Of a session's own calls, on all its branches. */
export function ownCost(snapshot: Snapshot): Cost {
  const charges = chargesOf(snapshot, (seq) => seq >= snapshot.firstOwnSeq)
  return costOfAll(snapshot, charges)
}

/** What the responses that an imported session has copied from another cost there, on all its branches. */
export function copiedSpending(snapshot: Snapshot): Cost & { usage: Tokens } {
  const copies = chargesOf(snapshot, (seq) => seq >= snapshot.firstOwnSeq).filter(({ charge }) => charge.inherited)
  const usage = copies.reduce((sum, { charge }) => addTokens(sum, charge.usage), NO_TOKENS)
  return { ...costOfAll(snapshot, copies.map(asOwn)), usage }
}
