// Compares two texts line by line, to count the changed lines and to show them.
import { diffLines, structuredPatch } from 'diff'

/** A file, or a part of one, before and after a change. A side that the log does not show is absent. */
export interface TextPair {
  before?: string
  after?: string
  /** The texts start at the file's first line, so their lines can be numbered. */
  isWholeFile?: boolean
  /** A line somewhere above the change, by which a patch has named its place. */
  heading?: string
}

/** A count is absent if it is not known. */
export interface LineCounts {
  added?: number
  removed?: number
}

/** Changed lines and the lines around them, as in a unified diff. */
export interface DiffHunk {
  /** The numbers of its first line before and after the change, if they are known. */
  starts?: [before: number, after: number]
  heading?: string
  /** Each starts with a space, `-` or `+`. A line that starts with a backslash remarks on the one before. */
  lines: string[]
}

/** Past this many differing lines a comparison takes too long. */
const MAX_EDIT_LENGTH = 2000

const CONTEXT_LINES = 3

export const withLf = (text: string): string => text.replaceAll('\r\n', '\n')

const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'))

function countPair({ before, after }: TextPair): LineCounts {
  if (!before || !after)
    return {
      added: after === undefined ? after : linesOf(after).length,
      removed: before === undefined ? before : linesOf(before).length,
    }
  const parts = diffLines(before, after, { maxEditLength: MAX_EDIT_LENGTH })
  const sum = (side: 'added' | 'removed'): number | undefined =>
    parts?.reduce((count, part) => count + (part[side] ? part.count : 0), 0)
  return { added: sum('added'), removed: sum('removed') }
}

/** A side's sum is known only if each of its counts is. */
export function sumCounts(counts: readonly LineCounts[]): LineCounts {
  const sum = (side: keyof LineCounts): number | undefined =>
    counts.every((one) => one[side] !== undefined) ? counts.reduce((total, one) => total + one[side]!, 0) : undefined
  return { added: sum('added'), removed: sum('removed') }
}

export function countLines(pairs: readonly TextPair[]): LineCounts {
  return sumCounts(pairs.map(countPair))
}

/** Texts that differ in too many lines make one hunk, which removes all of the first and adds all of the second. */
export function hunksOf({ before = '', after = '', isWholeFile, heading }: TextPair): DiffHunk[] {
  // An edit's own lines of context are few, and are all that shows its place.
  const options = { context: isWholeFile ? CONTEXT_LINES : Number.MAX_SAFE_INTEGER, maxEditLength: MAX_EDIT_LENGTH }
  const patch = before && after ? structuredPatch('', '', before, after, '', '', options) : undefined
  const replacing = (): string[] => [
    ...linesOf(before).map((line) => `-${line}`),
    ...linesOf(after).map((line) => `+${line}`),
  ]
  const hunks = patch?.hunks ?? (before === after ? [] : [{ oldStart: 1, newStart: 1, lines: replacing() }])
  return hunks.map(({ oldStart, newStart, lines }) =>
    isWholeFile ? { starts: [oldStart, newStart], lines } : { heading, lines },
  )
}
