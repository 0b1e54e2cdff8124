// Decides which untracked files go into a log by name only, so that private notes do not end up in a shared fixture.
import { isCredentialFile } from './copy-tree.ts'
import type { Version } from './versions.ts'
import type { Change } from './working-tree.ts'

export class PrivateFiles {
  /** The present version of each private file. It is kept in memory, in case the run changes or names the file. */
  readonly #versions = new Map<string, Version>()
  readonly #named: Set<string>
  readonly #startedAt = Date.now()

  /** `named` lists the untracked files whose content may go into the log from the start. */
  constructor(named: Iterable<string>) {
    this.#named = new Set(named)
  }

  name(paths: Iterable<string>): void {
    for (const path of paths) this.#named.add(path)
  }

  /**
   * Takes a change of a file, and returns whether the file is private after it. `byPerson` says that no tool made the
   * change. That also holds for the files that are there at the start.
   */
  keeps({ now, before, changedAt = Infinity }: Change, isUntracked: boolean, byPerson: boolean): boolean {
    const isNew = before !== undefined
    const mayBePrivate = this.#versions.has(now.path) ? isUntracked || now.kind === 'absent' : isNew && isUntracked
    // A file that turns up but is older than the recording was ignored until now, so the run did not write it.
    const isWrittenByRun = !byPerson && changedAt >= this.#startedAt
    const isPrivate = mayBePrivate && (isCredentialFile(now.path) || !(isWrittenByRun || this.#named.has(now.path)))
    if (isPrivate) this.#versions.set(now.path, now)
    return isPrivate
  }

  /** Ends a file's privacy. Returns the version that the log has by name only, if there is one. */
  release(path: string): Version | undefined {
    const version = this.#versions.get(path)
    this.#versions.delete(path)
    return version
  }

  /** Releases the files that the run has named, and those whose content is in the log anyway since git now has it. */
  releaseNamed(untracked: ReadonlySet<string>, inGit: ReadonlySet<string>): Version[] {
    // A run names a file in order to have it ignored, too.
    const isNamed = (path: string): boolean => this.#named.has(path) && untracked.has(path) && !isCredentialFile(path)
    const released = [...this.#versions.values()].filter(
      ({ path, bytes }) => bytes && (isNamed(path) || inGit.has(path)),
    )
    return released.map(({ path }) => this.release(path)!)
  }
}
