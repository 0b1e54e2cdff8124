// Says how far the rebuilt files of a session without snapshots can be trusted.
import { defined } from '../model/json.ts'
import type { Labels } from '../model/workspace.ts'
import type { FileState } from './session-files.ts'

/** The labels of the files in some states. Of two labels, the less certain counts. Undefined if no state is rebuilt. */
export function labelsOf(
  states: readonly FileState[],
  isWanted = (_path: string): boolean => true,
): Labels | undefined {
  const all = states.flatMap(({ files, position }) => (files.rebuilt ? [files.rebuilt.labelsAt(position)] : []))
  const labels: Labels = { confirmed: [], unconfirmed: [], unknown: [] }
  for (const path of [...new Set(all.flatMap((one) => [...one.keys()]))].filter(isWanted).toSorted()) {
    const label = (['unknown', 'unconfirmed'] as const).find((one) => all.some((each) => each.get(path) === one))
    labels[label ?? 'confirmed'].push(path)
  }
  const guessedCommit = states.find(({ files }) => files.rebuilt?.isBaseGuessed)?.files.history.base.id
  return all.length > 0 ? defined({ ...labels, guessedCommit }) : undefined
}
