// Tells whether a shell reads a command differently once a path in it has been replaced by another.
import { actionOf, type Call } from './action.ts'

/** A program's own tool has a name that dsl does not know. If it takes a `command`, that is read as a shell's. */
function wordCounts(call: Call): number[] {
  const action = actionOf(call)
  const { commands } = action.kind === 'unknown' ? actionOf({ name: 'shell', arguments: call.arguments }) : action
  return commands.map(({ words }) => words.length)
}

/** Whether a call's commands split into more words or other commands after a change, as when an unquoted path has gained a space. */
export function splitsDifferently(before: Call, after: Call): boolean {
  if (before.arguments === after.arguments) return false
  const [was, is] = [wordCounts(before), wordCounts(after)]
  return was.length !== is.length || is.some((count, at) => count > was[at]!)
}
