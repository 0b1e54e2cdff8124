// What several commands tell the user when they are done.
import { continueCommand } from '../run/origin.ts'
import type { Store } from '../store/store.ts'
import { fromHome } from './cells.ts'
import { tell } from './output.ts'
import { storeOption } from './stores.ts'
import { terminalWidth } from './table.ts'

export function midTurnNotice(midTurn: 'close' | 'continue' | undefined): string {
  if (midTurn === 'continue') return ' That lies inside a turn, which is left open.'
  if (midTurn === undefined) return ''
  return ' That lies inside a turn, so the turn was closed, and each call without a result got an error result (--mid-turn continue leaves it open).'
}

/** Its commands work from any directory. */
export function goOnAdvice(store: Store, id: string): string {
  return `Go on in a coding agent: ${continueCommand(store, id)}\nOr add events of your own: dsl append ${store.pathOf(id)}`
}

export function storeText(store: Store): string {
  return `${store.isPersonal ? 'your personal store,' : 'the store'} ${fromHome(store.dir)}`
}

/** Prints commands to type next, each with what it is for. A command is never cut, so the remarks go if they do not fit. */
export function suggest(store: Store, remarks: Record<string, string>): void {
  const option = storeOption(store)
  const commands = Object.keys(remarks).map((words) => `  dsl ${words}${option}`)
  const width = Math.max(...commands.map(({ length }) => length))
  const lines = Object.values(remarks).map((remark, at) => `${commands[at]!.padEnd(width)}  # ${remark}`)
  const fits = lines.every(({ length }) => length <= (terminalWidth(process.stderr) ?? Infinity))
  tell(['Next:', ...(fits ? lines : commands)].join('\n'))
}
