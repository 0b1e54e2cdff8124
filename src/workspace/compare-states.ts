// Finds the files that differ between two states of the working files, of one run or of two.
import type { FileEntry } from '../model/workspace.ts'
import type { Git } from './git.ts'
import { Budget } from './limits.ts'
import { changesBetween, readVersions, sizesOf, treeOf } from './objects.ts'
import { isInside } from './paths.ts'
import type { FileState } from './session-files.ts'
import { storeTest } from './stores.ts'
import { digestOf, toVersion, type Version } from './versions.ts'
import { WorkingTree } from './working-tree.ts'

/** Two versions of one path. The content of either may be omitted. */
export interface FilePair {
  before: Version
  after: Version
}

const absent = (path: string): Version => ({ path, kind: 'absent' })

/** Undefined if the file is as the base has it, and the log has no copy of that. */
function entryAt({ files: { history }, position }: FileState, path: string): FileEntry | undefined {
  return history.fileAt(path, position) ?? history.baseFile(path)
}

function versionAt(state: FileState, path: string): Version | undefined {
  const entry = entryAt(state, path)
  return entry && toVersion(entry, state.files.history.readBlob)
}

export const isStoreFile = ({ before, after }: FilePair): boolean =>
  before.omitted === 'store' || after.omitted === 'store'

export function withinRun(a: FileState, b: FileState): FilePair[] {
  const [first, last] = [Math.min(a.position, b.position), Math.max(a.position, b.position)]
  const touched = a.files.history.snapshots.slice(first + 1, last + 1).flatMap(({ files = [] }) => files)
  // A snapshot lists a file whose content it omits only if that file has changed.
  return [...new Set(touched.map(({ path }) => path))]
    .map((path) => ({ before: versionAt(a, path) ?? absent(path), after: versionAt(b, path) ?? absent(path) }))
    .filter(({ before, after }) => (after.omitted && !after.id) || digestOf(before) !== digestOf(after))
}

async function committedVersions(git: Git, commit: string, paths: readonly string[]): Promise<Map<string, Version>> {
  if (paths.length === 0) return new Map()
  const wanted = new Set(paths)
  const entries = (await treeOf(git, commit)).filter(({ path }) => wanted.has(path))
  const versions = [...paths.map(absent), ...(await readVersions(git, entries, 'checked-out', new Budget()))]
  return new Map(versions.map((version) => [version.path, version]))
}

/** Two versions of which one is known by name only count as the same, if both are there. */
function isKnownToDiffer({ before, after }: FilePair): boolean {
  const areComparable = before.omitted === after.omitted || before.kind === 'absent' || after.kind === 'absent'
  return areComparable && digestOf(before) !== digestOf(after)
}

async function acrossRuns(a: FileState, b: FileState): Promise<FilePair[] | undefined> {
  const [baseA, baseB] = [a.files.history.base.id, b.files.history.base.id]
  const checkout = a.files.present ?? b.files.present
  const sizes = checkout && (await sizesOf(checkout, [baseA, baseB]))
  const git = sizes?.has(baseA) && sizes.has(baseB) ? checkout : undefined
  // A run whose commit is not known has only the files that its log shows, which can prove a difference but not the lack of one.
  const hasUnknownBase = [baseA, baseB].some((id) => /^0+$/.test(id))
  if (!git && baseA !== baseB && !hasUnknownBase) return undefined
  const logged = [a, b].flatMap(({ files: { history }, position }) =>
    history.stateAt(position).files.map(({ path }) => path),
  )
  const moved = git ? (await changesBetween(git, baseA, baseB)).map(({ after }) => after.path) : []
  const paths = [...new Set([...logged, ...moved])].filter(isInside)
  const versionsOf = async (state: FileState, other: FileState): Promise<Version[]> => {
    const lacking = paths.filter((path) => !entryAt(state, path))
    const committed = git && (await committedVersions(git, state.files.history.base.id, lacking))
    // Where the bases are the same and no repository is here, the other run's copy of the base's file serves.
    const inBase = (path: string): Version => {
      const { history } = other.files
      const entry = hasUnknownBase ? undefined : history.baseFile(path)
      return toVersion(entry ?? { path, kind: 'file', omitted: 'lost' }, history.readBlob)
    }
    return paths.map((path) => versionAt(state, path) ?? committed?.get(path) ?? inBase(path))
  }
  const [before, after] = await Promise.all([versionsOf(a, b), versionsOf(b, a)])
  const differing = paths
    .map((_, index) => ({ before: before[index]!, after: after[index]! }))
    .filter((pair) => isKnownToDiffer(pair) || (pair.before.omitted === 'lost') !== (pair.after.omitted === 'lost'))
  return hasUnknownBase && differing.length === 0 ? undefined : differing
}

/** Undefined if the answer needs commits that no repository here has. */
export async function compareStates(a: FileState, b: FileState): Promise<FilePair[] | undefined> {
  const pairs = a.files === b.files ? withinRun(a, b) : await acrossRuns(a, b)
  return pairs?.filter((pair) => !isStoreFile(pair)).toSorted((x, y) => (x.after.path < y.after.path ? -1 : 1))
}

/** The paths at which a checkout differs from a state. The checkout must have the state's base. */
export async function differingIn(git: Git, state: FileState): Promise<string[]> {
  const { history } = state.files
  const { changes } = await new WorkingTree(git, history.base.id).scan()
  const changed = new Map(changes.map((change) => [change.now.path, change]))
  const paths = [...new Set([...changed.keys(), ...history.stateAt(state.position).files.map(({ path }) => path)])]
  const isStore = storeTest(git.dir, paths)
  const unchanged = paths.filter((path) => !changed.has(path))
  const committed = await committedVersions(git, history.base.id, unchanged)
  return paths.filter((path) => {
    const pair = {
      before: versionAt(state, path) ?? changed.get(path)!.before!,
      after: changed.get(path)?.now ?? committed.get(path)!,
    }
    return !isStore(path) && !isStoreFile(pair) && isKnownToDiffer(pair)
  })
}
