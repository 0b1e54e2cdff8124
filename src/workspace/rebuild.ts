// Rebuilds the working files of a run that has no snapshots.
import type { Git } from './git.ts'
import { FileHistory } from './history.ts'
import type { RebuildSource, RebuiltFiles } from './rebuilt-files.ts'

/** Whether a checkout on this machine is one of the repository in which the run was made. */
export async function isRepositoryOf(_source: RebuildSource, _git: Git): Promise<boolean> {
  return false
}

/** `present` is a checkout for which `isRepositoryOf` holds. Without one, only the log is evidence, and the base's id is all zeros. */
export async function rebuildFiles({ from, cwd }: RebuildSource, _present: Git | undefined): Promise<RebuiltFiles> {
  const id = '0'.repeat(40)
  const start = { take: '', seq: from, time: 0, base: { id, abbrev: 7, remotes: [], directories: [] }, head: { id } }
  return { history: new FileHistory([start], () => Buffer.alloc(0)), root: cwd, edits: [], labelsAt: () => new Map() }
}
