// Some agents read a command's stdout and stderr from two pipes, and join them as they arrive. Which of two writes comes
// first is then chance.
import type { Action } from '../actions/action.ts'
import { addTo } from '../model/json.ts'

/** These write their progress to stderr, and their results to stdout. Of any other program, the order of its lines counts. */
const WRITES_BOTH =
  /(^|[\s;&|(])(time|npm|npx|pnpm|yarn|cargo|go|pip3?|uv|make|curl|unittest|git (checkout|switch|commit|merge|rebase|stash|worktree))(\s|$)/

/** Whether two outputs have the same lines, and are two ways to interleave the same two streams. */
export function areInterleavings({ subject, commands }: Action, recorded: string, sent: string): boolean {
  if (commands.length === 0 || !WRITES_BOTH.test(subject)) return false
  const [before, now] = [recorded, sent].map((output) => output.split('\n').filter(Boolean)) as [string[], string[]]
  const places = new Map<string, number[]>()
  for (const [at, line] of [...now.entries()].toReversed()) addTo(places, line, at)
  // Each line must come after the last line of one stream or the other. The stream that is further on takes it if it can.
  const lasts = [-1, -1]
  const fits = (line: string): boolean => {
    const at = places.get(line)?.pop() ?? -1
    const stream = lasts.findIndex((last) => last < at)
    if (stream >= 0) lasts[stream] = at
    return stream >= 0
  }
  return before.length === now.length && before.every(fits)
}
