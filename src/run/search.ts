// The binary search of `bisect`, over states that are numbered by how many steps lead to them.

export type Verdict = 'good' | 'bad' | 'skip' | 'abort'

/**
 * - `found`: one step lies between the last good state and the first bad one.
 * - `ambiguous`: several do, since the states between them were skipped.
 * - `good-fails`, `bad-passes`, `end-skipped`: the two ends do not differ, or one could not be tested.
 * - `no-changes`: no step changed a file between the two ends.
 * - `aborted`: the command exited with 128 or more.
 */
export type SearchStatus =
  'found' | 'ambiguous' | 'good-fails' | 'bad-passes' | 'end-skipped' | 'no-changes' | 'aborted'

export interface Found {
  status: SearchStatus
  /** The last state that is known to be good, and the first that is known to be bad. */
  good: number
  bad: number
}

function faultOfEnds(first: Verdict, last: Verdict): SearchStatus | undefined {
  if (first === 'abort' || last === 'abort') return 'aborted'
  if (first === 'skip' || last === 'skip') return 'end-skipped'
  return first === 'bad' ? 'good-fails' : last === 'good' ? 'bad-passes' : undefined
}

/** The states run from 0 to `count`. Both ends are tried first. */
export async function search(count: number, tryState: (state: number) => Promise<Verdict>): Promise<Found> {
  let [good, bad] = [0, count]
  if (count === 0) return { status: 'no-changes', good, bad }
  const first = await tryState(good)
  const fault = faultOfEnds(first, first === 'abort' ? first : await tryState(bad))
  if (fault) return { status: fault, good, bad }
  const skipped = new Set<number>()
  for (;;) {
    const untried = Array.from({ length: bad - good - 1 }, (_, index) => good + 1 + index).filter(
      (one) => !skipped.has(one),
    )
    if (untried.length === 0) return { status: bad - good === 1 ? 'found' : 'ambiguous', good, bad }
    // Skipped states come in runs, as while the code does not build. So after a skip, the larger side is halved.
    const edge = [...skipped].filter((one) => one > good && one < bad).at(-1)
    const sides =
      edge === undefined ? [untried] : [untried.filter((one) => one < edge), untried.filter((one) => one > edge)]
    const side = sides.toSorted((a, b) => b.length - a.length)[0]!
    const state = side[(side.length - 1) >> 1]!
    const verdict = await tryState(state)
    if (verdict === 'abort') return { status: 'aborted', good, bad }
    if (verdict === 'good') good = state
    else if (verdict === 'bad') bad = state
    else skipped.add(state)
  }
}
