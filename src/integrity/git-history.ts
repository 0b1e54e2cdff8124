// Asks git for the earlier versions of a store's files.
import { join, sep } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { checkoutOf, git } from '../io/git.ts'

/** One version of a file, and a commit that brought it. */
export interface Version {
  commit: string
  path: string
  blob: string
}

/** The commits that an unfinished merge, rebase, pick or revert is about, which no branch may have any more. */
const PENDING = ['MERGE_HEAD', 'REBASE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'FETCH_HEAD']

/** What git remembers of the files under a directory. Outside a repository that is nothing. */
export class GitHistory {
  readonly #dir: string
  readonly #inRepository: boolean
  #versions: Version[] | undefined

  constructor(disk: Disk, dir: string) {
    this.#dir = dir
    this.#inRepository = checkoutOf(disk, dir) !== undefined
  }

  /** Oldest first, on all branches, stashes and reflogs. */
  get versions(): Version[] {
    if (this.#versions) return this.#versions
    const commits = ['--all', '--reflog', '--ignore-missing', ...PENDING, '--full-history', '--date-order', '--reverse']
    const changes = [
      '-m',
      '--root',
      '--raw',
      '--no-abbrev',
      '--no-renames',
      '--relative',
      '--no-show-signature',
      '--format=%H',
    ]
    let commit = ''
    this.#versions = []
    for (const line of this.#git('log', ...commits, ...changes, '--', '.')
      .toString()
      .split('\n')) {
      const [, blob, path] = /^:\d+ \d+ \w+ (\w+) [AM]\t(.+)/.exec(line) ?? []
      if (blob) this.#versions.push({ commit, path: join(this.#dir, path!), blob })
      else commit = /^\w+$/.exec(line)?.[0] ?? commit
    }
    return this.#versions
  }

  /** The blob of each file under a directory in one commit, by path. */
  filesAt(commit: string, dir: string): Map<string, string> {
    const entries = this.#git('ls-tree', '-r', '-z', commit, '--', dir + sep)
      .toString()
      .matchAll(/\d+ blob (\w+)\t([^\0]+)/g)
    return new Map([...entries].map(([, blob, path]) => [join(this.#dir, path!), blob!]))
  }

  read(blob: string): Buffer {
    return this.#git('cat-file', 'blob', blob)
  }

  /** The name that git gives these bytes. */
  blobOf(bytes: Buffer): string {
    return this.#inRepository ? git(this.#dir, ['hash-object', '--stdin'], bytes).toString().trim() : ''
  }

  #git(...args: string[]): Buffer {
    return this.#inRepository ? git(this.#dir, args) : Buffer.alloc(0)
  }
}
