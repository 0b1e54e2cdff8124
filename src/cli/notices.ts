// What `fork` and `rewind` both tell the user.
import { continueCommand } from '../run/origin.ts'
import type { Store } from '../store/store.ts'

export function midTurnNotice(midTurn: 'close' | 'continue' | undefined): string {
  if (midTurn === 'continue') return ' That lies inside a turn, which is left open.'
  if (midTurn === undefined) return ''
  return ' That lies inside a turn, so the turn was closed, and each call without a result got an error result (--mid-turn continue leaves it open).'
}

/** Its commands work from any directory. */
export function goOnAdvice(store: Store, id: string): string {
  return `Go on in a coding agent: ${continueCommand(store, id)}\nOr add events of your own: dsl append ${store.pathOf(id)}`
}
