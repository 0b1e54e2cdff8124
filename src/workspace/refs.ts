// Chooses the refs that a recording holds. A repository may have thousands, and the names of its branches may be private.
import { sameJson } from '../model/json.ts'
import type { RefEntry } from '../model/workspace.ts'
import type { Scan } from './working-tree.ts'

/** The text of the run's git commands since the last snapshot, and of their output. */
export interface GitTexts {
  commands: string
  output: string
}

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

/** Returns a test for the refs whose short names stand in a text. */
function namedIn(text: string): (ref: string) => boolean {
  const words = new Set(text.split(AROUND_NAME))
  return (ref) => words.has(ref.replace(/^refs\/\w+\//, ''))
}

/**
 * The commits that the log must hold with their history. Any other branch goes in by id only: a fetch moves those of
 * other people, and work in another worktree moves the user's own.
 */
export function ownTips(scan: Scan, last: Scan | undefined, { commands }: GitTexts): string[] {
  const moved = changedRefs(scan, last)
    .filter((name) => name.startsWith('refs/heads/'))
    .filter(namedIn(commands))
  const names = [...refsOf(scan), ...moved]
  return [scan.head.id, ...(scan.head.merge?.parents ?? []), ...names.flatMap((name) => scan.refs.get(name)?.id ?? [])]
}

/** The log follows the branch, its upstream, the default branch, and each ref that the run names. */
export class LoggedRefs {
  readonly #defaults: readonly string[]
  readonly #followed = new Set<string>()

  constructor(defaults: readonly string[]) {
    this.#defaults = defaults
  }

  /** `first` has the value before this scan of each ref that the log follows from now on. */
  follow(
    scan: Scan,
    last: Scan | undefined,
    { commands, output }: GitTexts,
  ): { changed: RefEntry[]; first: RefEntry[] } {
    const changed = changedRefs(scan, last)
    const named = commands ? [...scan.refs.keys(), ...changed].filter(namedIn(`${commands}\n${output}`)) : []
    const added = [...new Set([...this.#defaults, ...refsOf(scan), ...named])].filter(
      (name) => !this.#followed.has(name),
    )
    for (const name of added) this.#followed.add(name)
    const entryIn = ({ refs }: Scan, name: string): RefEntry => refs.get(name) ?? { name }
    return {
      changed: changed.filter((name) => this.#followed.has(name)).map((name) => entryIn(scan, name)),
      first: added.map((name) => entryIn(last ?? scan, name)).filter(({ id }) => id),
    }
  }
}
