// Pairs the commits of a recording with those that its replay makes, which have other ids since their times differ.
import { addTo } from '../model/json.ts'
import type { Checkout } from '../workspace/checkout.ts'
import type { FileHistory } from '../workspace/history.ts'
import { commitsBeyond, readCommitObjects } from '../workspace/objects.ts'
import type { Scan } from '../workspace/working-tree.ts'

interface Commit {
  id: string
  parents: string[]
}

/** git shortens an id to the length that the repository needs, and a model often quotes the first 7 or 8 digits. */
const SHORT_LENGTHS = [7, 8, 9, 10, 11, 12]

export class CommitPairs {
  readonly #checkout: Checkout
  /** The recorded commits that have no pair yet, by recording id. A fork that went live lists all of its commits anew. */
  readonly #unpaired = new Map<string, Commit[]>()
  /** The commits of the replay, in the order in which they were made. */
  readonly #present: Commit[] = []
  readonly #known: string[]
  readonly #taken = new Set<string>()

  constructor(history: FileHistory, checkout: Checkout) {
    this.#checkout = checkout
    this.#known = [history.base.id]
    for (const { take, commits = [] } of history.snapshots)
      for (const commit of commits) addTo(this.#unpaired, take, commit)
  }

  /** Returns the new pairs, whole and shortened. A commit is paired with the first free one that has its parents. */
  async update({ head, refs }: Scan): Promise<{ take: string; recorded: string; present: string }[]> {
    const { repository } = this.#checkout
    const branches = [...refs.values()].flatMap(({ name, id }) => (name.startsWith('refs/heads/') ? id! : []))
    const tips = [head.id, ...branches].filter((id) => !this.#known.includes(id))
    if (tips.length === 0) return []
    this.#present.push(
      ...(await readCommitObjects(repository.git, await commitsBeyond(repository.git, tips, this.#known))),
    )
    this.#known.push(...tips)
    const pairs: [take: string, recorded: string, present: string][] = []
    for (const [take, commits] of this.#unpaired) {
      const unpaired = commits.filter(({ id, parents }) => {
        const isFree = (other: Commit): boolean => !this.#taken.has(`${take} ${other.id}`)
        const hasParents = (other: Commit): boolean =>
          other.parents.join() === parents.map((one) => repository.idOf(one)).join()
        const match =
          this.#present.find((other) => other.id === repository.idOf(id)) ??
          this.#present.find((other) => isFree(other) && hasParents(other))
        if (!match) return true
        this.#taken.add(`${take} ${match.id}`)
        if (match.id !== id) {
          repository.commitIds.set(id, match.id)
          pairs.push([take, id, match.id])
        }
        return false
      })
      this.#unpaired.set(take, unpaired)
    }
    return pairs.flatMap(([take, recorded, present]) =>
      [...SHORT_LENGTHS, recorded.length].map((length) => ({
        take,
        recorded: recorded.slice(0, length),
        present: present.slice(0, length),
      })),
    )
  }
}
