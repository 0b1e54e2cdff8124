// Follows each file through the steps of a run, across renames, and sums up its changes.
import { addTo, omit } from '../model/json.ts'
import { type DiffHunk, sumCounts } from '../model/line-diff.ts'
import type { FileChange } from '../model/workspace.ts'
import type { ListedFile } from '../workspace/changes.ts'

export type WithHunks = Pick<ListedFile, 'hunks'>

export interface FileOfRun extends FileChange {
  /** How many steps changed it. */
  steps: number
  /**
   * What its diff from the start to the end is:
   * - `whole`: the difference between its first and its last content.
   * - `edits`: each step's changes in turn, since the log lacks the first or the last content.
   * - `none`: it ends as it began.
   */
  diff: 'whole' | 'edits' | 'none'
}

/** Several changes of one file as one, whose lines are those of each in turn. */
function inTurn(changes: ListedFile[]): ListedFile {
  const [first, last] = [changes[0]!, changes.at(-1)!]
  if (first === last) return first
  const from =
    first.status === 'added' || (first.from ?? first.path) === last.path ? undefined : (first.from ?? first.path)
  const status =
    last.status === 'deleted' ? 'deleted' : first.status === 'added' ? 'added' : from ? 'renamed' : 'modified'
  const hunks = async (): Promise<DiffHunk[]> => {
    const all: DiffHunk[][] = []
    for (const change of changes) all.push(await change.hunks())
    return all.flat()
  }
  const calls = [...new Set(changes.flatMap((change) => change.calls))]
  return { ...last, from, status, ...sumCounts(changes), calls, hunks }
}

function groupedBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>()
  for (const item of items) addTo(groups, keyOf(item), item)
  return groups
}

/** Several calls of one step may edit a file. The step then has one change for it. */
export function byFile(changes: ListedFile[]): ListedFile[] {
  return [...groupedBy(changes, ({ path }) => path).values()].map(inTurn)
}

type Followed = ListedFile & { finalPath: string }

/** Gives each step's files the names that they have in the end. */
export function withFinalPaths(steps: ListedFile[][]): Followed[][] {
  const finalPaths = new Map<string, string>()
  const backwards = steps.toReversed().map((files) => {
    const followed = files.map((file) => ({ ...file, finalPath: finalPaths.get(file.path) ?? file.path }))
    for (const { from, finalPath } of followed) if (from) finalPaths.set(from, finalPath)
    return followed
  })
  return backwards.toReversed()
}

/**
 * `changes` are those of all steps in order, and `net` those between the run's first and last files, if they are known.
 * `isCompared` tells the files that `net` covers. An import may also edit one that git ignores, or one outside the checkout.
 */
export function filesOfRun(
  changes: Followed[],
  net: (FileChange & WithHunks)[] | undefined,
  isCompared: (path: string) => boolean,
): (FileOfRun & WithHunks)[] {
  const histories = groupedBy(changes, ({ finalPath }) => finalPath)
  const ends = new Map(net?.map((file) => [file.path, file]))
  const known = [...ends.values()].filter(({ omitted }) => omitted !== 'lost')
  return [...new Set([...histories.keys(), ...known.map(({ path }) => path)])].toSorted().map((path) => {
    const [history = [], end] = [histories.get(path), ends.get(path)]
    const steps = history.length
    if (end && end.omitted !== 'lost') return { ...end, steps, diff: 'whole' }
    const all = omit(inTurn(history) as Followed, 'calls', 'finalPath')
    if (net && !end && isCompared(path)) return { path, status: all.status, steps, diff: 'none', hunks: async () => [] }
    return { ...all, steps, diff: 'edits' }
  })
}
