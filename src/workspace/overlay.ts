// Puts files of the user's present checkout in the place of recorded ones, and makes git see the recorded ones.
// So `git status` and `git diff` print what they did in the recording, and only a change that matters shows in a replay.
import fs from 'fs-extra'
import { fieldsOf } from './git.ts'
import { attributesPattern, type Repository } from './repository.ts'
import type { Version } from './versions.ts'

/** A git filter. It applies the change from the file `$1` to the file `$2` to its input. */
const MERGE_SCRIPT = `input=$(mktemp) || exit
cat >"$input"
if cmp -s "$input" "$1"; then cat "$2"; else git merge-file -p -q --ours "$input" "$1" "$2" 2>/dev/null || cat "$input"; fi
rm -f "$input"
`

export interface Replacement {
  present: Version
  recorded: Version
  /** The log has changes to the file, which git must still show. */
  hasChanges: boolean
}

const isFile = ({ kind }: Version): boolean => kind === 'file' || kind === 'executable'

export class Overlay {
  readonly #repository: Repository
  /** How git is kept from seeing each replaced file: by a filter that takes the replacement out, or by not looking. */
  readonly #hidden = new Map<string, 'filtered' | 'skipped'>()

  constructor(repository: Repository) {
    this.#repository = repository
  }

  has(path: string): boolean {
    return this.#hidden.has(path)
  }

  get paths(): string[] {
    return [...this.#hidden.keys()]
  }

  /** The replaced files that git does not look at, so that it reports no change to them. */
  get unwatched(): string[] {
    return this.paths.filter((path) => this.#hidden.get(path) === 'skipped')
  }

  /** Hides a replacement from git. The caller writes the file. */
  async add({ present, recorded, hasChanges }: Replacement): Promise<void> {
    const repository = this.#repository
    const { path } = present
    const isFiltered = hasChanges && isFile(present) && isFile(recorded)
    const name = `dsl${this.#hidden.size}`
    this.#hidden.set(path, isFiltered ? 'filtered' : 'skipped')
    if (recorded.kind === 'absent') await repository.exclude([path])
    if (!isFiltered) return
    await fs.outputFile(repository.own('dsl/merge'), MERGE_SCRIPT)
    await fs.writeFile(repository.own('dsl', `${name}.present`), present.bytes ?? '')
    await fs.writeFile(repository.own('dsl', `${name}.recorded`), recorded.bytes ?? '')
    const merging = (from: string, to: string): string =>
      `sh .git/dsl/merge .git/dsl/${name}.${from} .git/dsl/${name}.${to}`
    await repository.configure([
      [`filter.${name}.clean`, merging('present', 'recorded')],
      [`filter.${name}.smudge`, merging('recorded', 'present')],
    ])
    await fs.outputFile(repository.own('info/attributes'), `${attributesPattern(path)} filter=${name}\n`, { flag: 'a' })
  }

  /** Call whenever the index has been rewritten. */
  async markIndex(): Promise<void> {
    if (this.#hidden.size === 0) return
    const { git } = this.#repository
    const entries = fieldsOf(await git.run(['ls-files', '-z', '--stage']))
    const pathOf = (entry: string): string => entry.slice(entry.indexOf('\t') + 1)
    const hiddenBy = (way: string): string[] => entries.filter((entry) => this.#hidden.get(pathOf(entry)) === way)
    const lines = (items: string[]): string => items.map((item) => `${item}\0`).join('')
    // git takes a file of another size for changed without running its filter. An entry that is added anew has no size.
    await git.run(['update-index', '-z', '--index-info'], lines(hiddenBy('filtered')))
    await git.run(['update-index', '-z', '--skip-worktree', '--stdin'], lines(hiddenBy('skipped').map(pathOf)))
  }

  /** A file as it would be without its replacement, where a filter can take that out. */
  async original(version: Version): Promise<Version> {
    if (this.#hidden.get(version.path) !== 'filtered' || !version.bytes) return version
    const { git } = this.#repository
    const id = await git.text(['hash-object', '-w', `--path=${version.path}`, '--stdin'], version.bytes)
    return { ...version, bytes: await git.run(['cat-file', 'blob', id]) }
  }
}
