// Dates the files of the checkout in which a run was made. One that has not changed since some moment of the run shows
// what the file was from then on, and that includes the person's uncommitted work.
import type fs from 'node:fs'
import { fieldsOf } from '../git.ts'
import { Budget } from '../limits.ts'
import { changesBetween } from '../objects.ts'
import { isInside, isReachable, parentsOf } from '../paths.ts'
import { readStatus } from '../status.ts'
import { storeTest } from '../stores.ts'
import { readVersion, statIn, type Version } from '../versions.ts'
import { type Moment, positionAt } from './moments.ts'
import type { Site } from './site.ts'

export interface PresentFile {
  version: Version
  /** When it last changed, at the latest, and the first moment that has that change. */
  time: number
  position: number
}

export interface PresentFiles {
  /** Those that differ from the start's commit or that the log speaks of, and that have not changed since the run. */
  lasting: PresentFile[]
  /** Those that may have had uncommitted work then, and have changed since. */
  doubtful: string[]
}

/** A rename keeps a file's modification time, and only the time of its last status change shows it. */
const changeTimeOf = ({ mtimeMs, ctimeMs }: fs.BigIntStats): number => Math.max(Number(mtimeMs), Number(ctimeMs))

/** `logged` are the paths that the log speaks of. */
export async function presentFiles(
  { git, heads, tree }: Site,
  moments: readonly Moment[],
  logged: ReadonlySet<string>,
): Promise<PresentFiles> {
  const { head, tracked, untracked } = await readStatus(git)
  const committed = head ? (await changesBetween(git, heads.start, head.id)).map(({ after }) => after.path) : []
  const uncommitted = new Set([...tracked.map(({ path }) => path), ...untracked])
  const all = [...new Set([...logged, ...committed, ...uncommitted])].filter(isInside)
  const isStore = storeTest(git.dir, all)
  const files: PresentFiles = { lasting: [], doubtful: [] }
  const isAtRunsHead = head?.id === (heads.moves.at(-1)?.id ?? heads.start)
  const [budget, unread] = [new Budget(), new Set(untracked.filter((path) => !logged.has(path) && !tree.has(path)))]
  for (const path of all.filter((one) => !isStore(one))) {
    const stats = statIn(git.dir, path)
    // A file was removed no later than the last change of the directory that it would be in.
    const dated = stats ?? ['.', ...parentsOf(path)].map((dir) => statIn(git.dir, dir)).findLast(Boolean)!
    const time = changeTimeOf(dated)
    const position = positionAt(moments, time)
    if (position >= 0) {
      // As in a recording, a file of the person's that git does not track is known by its name only.
      const isPrivate = position === 0 && unread.has(path) && stats?.isFile()
      const version: Version = isPrivate
        ? { path, kind: 'file', omitted: 'private' }
        : readVersion(git.dir, path, budget)
      if (version.kind !== 'repository') files.lasting.push({ version, time, position })
    } else if (uncommitted.has(path)) {
      const isOld = stats !== undefined && Number(stats.birthtimeMs || stats.mtimeMs) <= moments.at(-1)!.time
      if (tree.has(path) ? isAtRunsHead : isOld) files.doubtful.push(path)
    }
  }
  return files
}

/** Those of some paths that git ignores. */
export async function ignoredOf({ git }: Site, paths: readonly string[]): Promise<Set<string>> {
  const reachable = paths.filter((path) => isReachable(git.dir, path) && !path.startsWith(':'))
  const input = reachable.map((path) => `${path}\0`).join('')
  // git exits with 1 if it ignores none of them.
  const output = await git.run(['check-ignore', '-z', '--stdin', '--no-index'], input).catch(() => Buffer.alloc(0))
  return new Set(fieldsOf(output))
}
