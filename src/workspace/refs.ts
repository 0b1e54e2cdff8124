// Chooses the refs that a recording holds. A repository may have thousands, and the names of its branches may be private.
import { sameJson } from '../model/json.ts'
import type { RefEntry } from '../model/workspace.ts'
import type { Scan } from './working-tree.ts'

/** What stands around a ref's short name in a git command or its output, as in `main..HEAD` and `v1.2-3-gabc1234`. */
const AROUND_NAME = /[\s'"(),:;^~[\]]+|\.{2,3}|-\d+-g\w+|\b(?:refs\/(?:heads|tags)\/|(?:refs\/)?remotes\/)/

/** The branch that is checked out, and its upstream. */
function refsOf({ head, refs }: Scan): string[] {
  const { name, upstream } = refs.get(`refs/heads/${head.branch}`) ?? {}
  return [name, upstream].filter((one) => one !== undefined)
}

function changedRefs({ refs }: Scan, last: Scan | undefined): string[] {
  const names = new Set(last && [...last.refs.keys(), ...refs.keys()])
  return [...names].filter((name) => !sameJson(last!.refs.get(name), refs.get(name)))
}

/** The commits that the log must hold with their history. Other people's branches, which a fetch moves, go in by id only. */
export function ownTips(scan: Scan, last: Scan | undefined): string[] {
  const names = [...refsOf(scan), ...changedRefs(scan, last).filter((name) => name.startsWith('refs/heads/'))]
  return [scan.head.id, ...(scan.head.merge?.parents ?? []), ...names.flatMap((name) => scan.refs.get(name)?.id ?? [])]
}

/** The log follows the branch, its upstream, the default branch, and each ref that the run changes or names. */
export class LoggedRefs {
  readonly #defaults: readonly string[]
  readonly #followed = new Set<string>()

  constructor(defaults: readonly string[]) {
    this.#defaults = defaults
  }

  /** `first` has the value before this scan of each ref that the log follows from now on. */
  follow(scan: Scan, last: Scan | undefined, gitText: string): { changed: RefEntry[]; first: RefEntry[] } {
    const changed = changedRefs(scan, last)
    const words = new Set(gitText.split(AROUND_NAME))
    const named = gitText ? [...scan.refs.keys()].filter((name) => words.has(name.replace(/^refs\/\w+\//, ''))) : []
    const wanted = new Set([...this.#defaults, ...refsOf(scan), ...changed, ...named])
    const added = [...wanted].filter((name) => !this.#followed.has(name))
    for (const name of added) this.#followed.add(name)
    const entryIn = ({ refs }: Scan, name: string): RefEntry => refs.get(name) ?? { name }
    return {
      changed: changed.map((name) => entryIn(scan, name)),
      first: added.map((name) => entryIn(last ?? scan, name)).filter(({ id }) => id),
    }
  }
}
