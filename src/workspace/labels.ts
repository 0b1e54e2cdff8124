// Says how far the rebuilt files of a session without snapshots can be trusted.
import { defined } from '../model/json.ts'
import type { Labels } from '../model/workspace.ts'
import type { FileState } from './session-files.ts'

/** The labels of the files in some states. Of two labels, the less certain counts. Undefined if no state is rebuilt. */
export function labelsOf(
  states: readonly FileState[],
  isWanted = (_path: string): boolean => true,
): Labels | undefined {
  const rebuilt = states.flatMap(({ files }) => files.rebuilt ?? [])
  const labels: Labels = { confirmed: [], unconfirmed: [], unknown: [] }
  for (const path of [...new Set(rebuilt.flatMap((one) => one.labelledPaths))].filter(isWanted).toSorted()) {
    const given = states.map(({ files, position }) => files.rebuilt?.labelAt(path, position))
    const label = (['unknown', 'unconfirmed', 'confirmed'] as const).find((one) => given.includes(one))
    if (label) labels[label].push(path)
  }
  const guessedCommit = states.find(({ files }) => files.rebuilt?.isBaseGuessed)?.files.history.base.id
  return rebuilt.length > 0 ? defined({ ...labels, guessedCommit }) : undefined
}
