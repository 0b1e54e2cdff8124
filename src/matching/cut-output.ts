// An agent cuts long output at a number of bytes or tokens. A longer path or duration before a cut moves it, so two runs
// may keep a few lines more or fewer beside it.
import { CUT_MARK } from '../actions/outcome.ts'

type Pair<T> = [recorded: T, sent: T]

/** Beside a cut stand a part of a line, and at times the agent's note. */
const EDGE_LINES = 2
const MAX_SHIFT_LINES = 50

/** The lines of one kept part that both sides have. An edge that is no cut stays where it is. */
function shared(sides: Pair<string[]>, isStartCut: boolean, isEndCut: boolean): Pair<string[]> {
  const [a, b] = sides.map((lines) =>
    lines.slice(isStartCut ? EDGE_LINES : 0, isEndCut ? -EDGE_LINES : undefined),
  ) as Pair<string[]>
  const aligned = (shift: number): Pair<string[]> => {
    const rests = [a.slice(Math.max(shift, 0)), b.slice(Math.max(-shift, 0))]
    return rests.map((lines) => lines.slice(0, Math.min(...rests.map(({ length }) => length)))) as Pair<string[]>
  }
  if (!isStartCut || !isEndCut) return aligned(isStartCut ? a.length - b.length : 0)
  // Most lines must be left to compare, or a large shift would make any two parts equal.
  const limit = Math.min(MAX_SHIFT_LINES, a.length / 2, b.length / 2)
  const shifts = Array.from({ length: limit }, (_, at) => [at, -at]).flat()
  return aligned(shifts.find((shift) => aligned(shift)[0].join() === aligned(shift)[1].join()) ?? 0)
}

/** The ways to compare two outputs that were cut. Without a mark in them, either their starts or their ends were kept. */
export function withoutMovedCuts(outputs: Pair<string>): Pair<string>[] {
  const [a, b] = outputs.map((output) => output.split(CUT_MARK).map((part) => part.trim().split('\n'))) as Pair<
    string[][]
  >
  if (a.length !== b.length) return []
  const whole: Pair<string[]> = [a[0]!, b[0]!]
  const marked = a.map((lines, at) => shared([lines, b[at]!], at > 0, at < a.length - 1))
  const ways = a.length > 1 ? [marked] : [[shared(whole, false, true)], [shared(whole, true, false)]]
  // An output of a few long lines would otherwise be compared by nothing.
  return ways
    .filter((parts) => parts.flatMap(([lines]) => lines).length > EDGE_LINES)
    .map((parts) => [0, 1].map((side) => parts.flatMap((part) => part[side]!).join('\n')) as Pair<string>)
}
