// Names a response or a call, so that it is known again in another session.
import { xxh64 } from '../io/hash.ts'
import { responseKey } from '../trajectory/copies.ts'
import type { Expense } from '../trajectory/tracer.ts'

/** A number, since a year has millions of them. Of a response it is 52 bits of a hash, and of a call the time. */
export function keyOf(expense: Expense): number {
  return expense.kind === 'charge'
    ? -Number.parseInt(xxh64(responseKey(expense.mark, expense.charge)).slice(3), 16)
    : expense.mark.time
}
