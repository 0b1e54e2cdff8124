// Pairs the commits of a recording with those that its replay makes, which have other ids since their times differ.
// It also compares what git holds in the two runs: each pair's files and message, `HEAD`, and the index.
import { addTo } from '../model/json.ts'
import type { CommitEntry, Head } from '../model/workspace.ts'
import type { FileHistory } from '../workspace/history.ts'
import { Budget } from '../workspace/limits.ts'
import { type Commit, commitsBeyond, readCommits } from '../workspace/objects.ts'
import type { Repository } from '../workspace/repository.ts'
import { toVersion } from '../workspace/versions.ts'
import type { Scan } from '../workspace/working-tree.ts'
import { type Mismatch, sidesOf } from './mismatch.ts'

export interface IdPair {
  take: string
  recorded: string
  present: string
}

/** git shortens an id to the length that the repository needs, and a model often quotes the first 7 or 8 digits. */
const SHORT_LENGTHS = [7, 8, 9, 10, 11, 12]

const messageOf = ({ text }: Pick<Commit, 'text'>): string => text.slice(text.indexOf('\n\n') + 2)

export class ReplayedCommits {
  readonly #history: FileHistory
  readonly #repository: Repository
  /** The recorded commits that have no pair yet, by recording id. A fork that went live lists all of its commits anew. */
  readonly #unpaired = new Map<string, CommitEntry[]>()
  /** The commits of the replay, in the order in which they were made. */
  readonly #present: Commit[] = []
  readonly #known: string[]
  /** Each commit of the replay that has a pair, after the recording id for which it has. */
  readonly #taken = new Set<string>()
  readonly #mismatches: Mismatch[] = []

  constructor(history: FileHistory, repository: Repository) {
    this.#history = history
    this.#repository = repository
    this.#known = [history.base.id]
    for (const { take, commits = [] } of history.snapshots)
      for (const commit of commits) addTo(this.#unpaired, take, commit)
  }

  /** Returns the new pairs, whole and shortened. */
  async update({ head, refs }: Scan): Promise<IdPair[]> {
    const { git } = this.#repository
    const branches = [...refs.values()].flatMap(({ name, id }) => (name.startsWith('refs/heads/') ? id! : []))
    const tips = [head.id, ...branches].filter((id) => !this.#known.includes(id))
    if (tips.length === 0) return []
    this.#present.push(...(await readCommits(git, await commitsBeyond(git, tips, this.#known), new Budget())))
    this.#known.push(...tips)
    const pairs: IdPair[] = []
    for (const [take, commits] of this.#unpaired) {
      const unpaired: CommitEntry[] = []
      for (const commit of commits) {
        const present = this.#pair(take, commit)
        if (!present) unpaired.push(commit)
        else if (present !== commit.id) pairs.push({ take, recorded: commit.id, present })
      }
      this.#unpaired.set(take, unpaired)
    }
    return pairs.flatMap(({ take, recorded, present }) =>
      [...SHORT_LENGTHS, recorded.length].map((length) => ({
        take,
        recorded: recorded.slice(0, length),
        present: present.slice(0, length),
      })),
    )
  }

  /** How git differs from a snapshot, with what has differed in the commits since the last call. */
  compare({ head, staged }: Scan, position: number): Mismatch[] {
    const snapshots = this.#history.snapshots.slice(0, position + 1)
    const recorded = snapshots.findLast((snapshot) => snapshot.head)!.head!
    const { index = [] } = snapshots.findLast((snapshot) => snapshot.index ?? snapshot.base)!
    const mismatches = this.#mismatches.splice(0)
    if (this.#repository.idOf(recorded.id) !== head.id || recorded.branch !== head.branch) {
      const commits = snapshots.flatMap((snapshot) => snapshot.commits ?? [])
      return [
        ...mismatches,
        { inGit: 'HEAD', a: this.#described(recorded, commits), b: this.#described(head, this.#present) },
      ]
    }
    const [a, b] = [index, staged].map(
      (entries) =>
        `Staged: ${entries
          .map(({ path }) => path)
          .toSorted()
          .join(', ')}`,
    )
    return a === b ? mismatches : [...mismatches, { inGit: 'the index', a: a!, b: b! }]
  }

  /** A commit that dsl has built is its own pair. Any other is paired with the first free one that has its parents. */
  #pair(take: string, commit: CommitEntry): string | undefined {
    const repository = this.#repository
    const parents = commit.parents.map((parent) => repository.idOf(parent)).join()
    const built = this.#present.find(({ id }) => id === repository.idOf(commit.id))
    const match =
      built ?? this.#present.find((one) => !this.#taken.has(`${take} ${one.id}`) && one.parents.join() === parents)
    if (!match) return undefined
    this.#taken.add(`${take} ${match.id}`)
    repository.commitIds.set(commit.id, match.id)
    if (!built) this.#compareCommits(commit, match)
    return match.id
  }

  #compareCommits(recorded: CommitEntry, present: Commit): void {
    const name = `the commit "${messageOf(recorded).split('\n')[0]}"`
    this.#mismatches.push({ inGit: `the message of ${name}`, a: messageOf(recorded), b: messageOf(present) })
    const before = new Map(recorded.files.map((entry) => [entry.path, entry]))
    const now = new Map(present.files.map((version) => [version.path, version]))
    for (const path of new Set([...before.keys(), ...now.keys()])) {
      const [entry, version] = [before.get(path), now.get(path)]
      if (entry?.omitted ?? version?.omitted) continue
      const [a, b] = [entry, version].map((side) => (side ? '(changed)' : '(unchanged)')) as [string, string]
      const sides = entry && version ? sidesOf(toVersion(entry, this.#history.readBlob), version) : { a, b }
      if (sides) this.#mismatches.push({ path, inGit: `${path}, in ${name}`, ...sides })
    }
  }

  #described({ id, branch = '(no branch)' }: Head, commits: readonly Pick<Commit, 'id' | 'text'>[]): string {
    const commit = commits.find((one) => one.id === id)
    return `${branch} at ${id.slice(0, 7)}${commit ? ` ${messageOf(commit).split('\n')[0]}` : ''}`
  }
}
