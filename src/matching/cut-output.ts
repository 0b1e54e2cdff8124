// An agent cuts long output at a number of bytes or tokens. A longer path or duration before the cut moves it, so two runs
// may keep a few lines more or fewer beside it.
import { CUT_MARK } from '../actions/outcome.ts'

type Pair = [recorded: string, sent: string]

/** The whole lines that both sides have at their start, or at their end. The line beside the cut may be a part of one. */
function shared(sides: string[][], end: 'start' | 'end'): string[][] {
  const count = Math.max(Math.min(...sides.map(({ length }) => length)) - 1, 0)
  return sides.map((lines) => (end === 'start' ? lines.slice(0, count) : lines.slice(lines.length - count)))
}

/** The ways to compare two outputs that were cut. Without a mark between them, either their starts or their ends were kept. */
export function withoutMovedCut(outputs: Pair): Pair[] {
  const joined = (sides: string[][]): Pair => sides.map((lines) => lines.join('\n')) as Pair
  const parts = outputs.map((output) => output.split(CUT_MARK).map((part) => part.split('\n')))
  const [starts, ends] = [parts.map((one) => one[0]!), parts.map((one) => one.at(-1)!)]
  const [heads, tails] = [shared(starts, 'start'), shared(ends, 'end')]
  const counts = parts.map(({ length }) => length).join()
  const ways = { '1,1': [heads, tails], '2,2': [heads.map((head, side) => [...head, ...tails[side]!])] }[counts] ?? []
  // An output of one long line would otherwise be compared by nothing.
  return ways.filter(([lines]) => lines!.length > 1).map(joined)
}
