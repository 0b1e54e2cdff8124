// Finds what has changed in a checkout since the last look. It only reads: git's index, refs and objects stay as they are.
import type { BigIntStats } from 'node:fs'
import { DslError } from '../model/errors.ts'
import type { Head, RefEntry } from '../model/workspace.ts'
import type { Git } from './git.ts'
import { Budget } from './limits.ts'
import { changesBetween, MODES, readVersions, type TreeEntry } from './objects.ts'
import { isInside } from './paths.ts'
import { readRefs, readStatus, type StagedEntry } from './status.ts'
import { storeTest } from './stores.ts'
import { digestOf, readVersion, statIn, type Version } from './versions.ts'

/** A file system's clock is coarse, so a file that was read this soon after a change may change again and keep its times. */
const CLOCK_TICK_MS = 50

export interface Change {
  now: Version
  /** The version in the last commit, for the first change of a path. */
  before?: Version
  /** When the file was last written. Unknown for a file that is gone. */
  changedAt?: number
}

export interface Scan {
  head: Head
  changes: Change[]
  untracked: Set<string>
  staged: StagedEntry[]
  ignored: string[]
  refs: Map<string, RefEntry>
}

interface Seen {
  digest: string
  /** The file's size and times. Absent while those are too recent to show that the file is unchanged. */
  stamp?: string
}

function stampOf(stats: BigIntStats | undefined): string {
  return stats ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : 'absent'
}

export class WorkingTree {
  readonly #git: Git
  /** Each path that has differed from a commit at any scan. Every other path is as `#commit` has it. */
  readonly #seen = new Map<string, Seen>()
  #commit: string
  /** The paths that differed from `HEAD` at the last scan. git does not list those that have changed back since. */
  #dirty: string[] = []

  /** The first scan gives all that differs from the commit `base`. */
  constructor(git: Git, base: string) {
    this.#git = git
    this.#commit = base
  }

  /** A scan that throws leaves its changes for the next. Scans must not overlap. */
  async scan(): Promise<Scan> {
    const git = this.#git
    const [{ head, tracked, staged, untracked, ignored }, refs] = await Promise.all([readStatus(git), readRefs(git)])
    if (!head) throw new DslError('GIT_FAILED', `the branch in ${git.dir} has no commit`)
    const moved = await changesBetween(git, this.#commit, head.id)
    const dirty = [...tracked.map(({ path }) => path), ...untracked]
    // Untracked files come last, so that a folder of data cannot use up the budget before the tracked files are read.
    const paths = [...new Set([...moved.map(({ after }) => after.path), ...dirty, ...this.#dirty])].filter(isInside)
    const committed = new Map([...tracked, ...moved.map(({ before }) => before)].map((entry) => [entry.path, entry]))
    const earlier = await this.#firstVersions(paths, committed)
    const dirtyNow = new Set(dirty)
    const inHead = new Map(
      moved.filter(({ after }) => !dirtyNow.has(after.path)).map(({ after }) => [after.path, after]),
    )
    const isStore = storeTest(git.dir, paths)
    const changes = this.#changesAmong(paths, earlier, inHead, isStore)
    this.#commit = head.id
    this.#dirty = dirty
    return {
      head,
      changes,
      untracked: new Set(untracked),
      staged,
      ignored: ignored.filter((path) => isInside(path) && !isStore(path)),
      refs,
    }
  }

  /** The version that each path which was not seen before had in the last commit. */
  async #firstVersions(paths: string[], committed: Map<string, TreeEntry>): Promise<Map<string, Version>> {
    const entries = paths
      .filter((path) => !this.#seen.has(path))
      .map((path) => committed.get(path) ?? { path, mode: MODES.absent, id: '' })
    const versions = await readVersions(this.#git, entries, 'checked-out', new Budget())
    return new Map(versions.map((version) => [version.path, version]))
  }

  /** `inHead` has the paths that are just as the new `HEAD` has them, so that git can supply content which is left out. */
  #changesAmong(
    paths: string[],
    earlier: Map<string, Version>,
    inHead: Map<string, TreeEntry>,
    isStore: (path: string) => boolean,
  ): Change[] {
    const budget = new Budget()
    const scannedAt = Date.now()
    return paths.flatMap((path) => {
      const stats = statIn(this.#git.dir, path)
      const stamp = stampOf(stats)
      const seen = this.#seen.get(path)
      if (seen?.stamp === stamp) return []
      const now: Version =
        stats?.isFile() && isStore(path)
          ? { path, kind: 'file', omitted: 'store' }
          : readVersion(this.#git.dir, path, budget, stats)
      // Where the content is not read, only the stamp can show a change.
      const digest = now.omitted && now.omitted !== 'repository' ? stamp : digestOf(now)
      const changedAt = stats && Number(stats.ctimeMs)
      const isSettled = changedAt === undefined || changedAt < scannedAt - CLOCK_TICK_MS
      this.#seen.set(path, { digest, stamp: isSettled ? stamp : undefined })
      const before = earlier.get(path)
      if (digest === (before ? digestOf(before) : seen!.digest)) return []
      if (now.omitted && inHead.has(path)) now.id = inHead.get(path)!.id
      return [{ now, before, changedAt }]
    })
  }
}
