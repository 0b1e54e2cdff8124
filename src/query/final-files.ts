// How the working files differ at the ends of two runs.
import { nodeDisk } from '../io/node-disk.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { orElse } from '../model/errors.ts'
import { defined } from '../model/json.ts'
import { Store } from '../store/store.ts'
import { compareStates } from '../workspace/compare-states.ts'
import { countChanges, patchOf } from '../workspace/git-diff.ts'
import { labelsOf } from '../workspace/labels.ts'
import { type FileState, SessionFiles } from '../workspace/session-files.ts'
import type { FinalFiles, FinalFilesOptions } from './diff-types.ts'

/** The working files at the end of each run. Undefined unless both runs have some. */
export async function finalStates(
  sides: [StoredSnapshot, StoredSnapshot],
  { cwd, env = process.env }: FinalFilesOptions,
): Promise<[FileState, FileState] | undefined> {
  const endOf = async ({ context, id, lastSeq }: StoredSnapshot): Promise<FileState | undefined> => {
    const store = new Store(context)
    const filesFrom = (dir: string): SessionFiles => new SessionFiles(store, id, { cwd: dir, env, startsAgent: false })
    const session = filesFrom(cwd ?? store.dir)
    const { run } = session.runAt(lastSeq) ?? {}
    if (!run?.cwd && !run?.snapshots.length) return undefined
    // Two imports may be of two clones, and the present files of each are evidence for its own run.
    return (
      run.snapshots.length === 0 && orElse(() => nodeDisk.stat(run.cwd!), undefined) ? filesFrom(run.cwd!) : session
    ).at(lastSeq)
  }
  const [a, b] = await Promise.all(sides.map(endOf))
  return a && b && [a, b]
}

/** Undefined unless both runs have working files. */
export async function finalFiles(
  sides: [StoredSnapshot, StoredSnapshot],
  options: FinalFilesOptions,
): Promise<FinalFiles | undefined> {
  const { env = process.env, patch } = options
  const [a, b] = (await finalStates(sides, options)) ?? []
  if (!a || !b) return undefined
  const pairs = await compareStates(a, b)
  if (!pairs) return {}
  const [changes] = await countChanges([pairs], env)
  const text = patch ? await patchOf(pairs, env, a.files.history.base.id) : undefined
  return defined({ changes, labels: labelsOf([a, b]), patch: text })
}
