// Tells whether a path in a listing is an entry whose content the log does not hold.

/** No real path is deeper, and the search below is quadratic in the depth. */
const MAX_DEPTH = 40

/**
 * A listing's paths are relative to a directory that its call does not show, since a shell remembers an earlier `cd`.
 * So a relative path counts if an uncaptured path ends with it, and an absolute one if it ends with an uncaptured path.
 */
export class Uncaptured {
  readonly #paths: ReadonlySet<string>
  readonly #endings: ReadonlySet<string>

  constructor(paths: ReadonlySet<string>) {
    this.#paths = paths
    this.#endings = new Set([...paths].flatMap((path) => endingsOf(path.split('/').slice(-MAX_DEPTH))))
  }

  has(path: string): boolean {
    return this.#hasParts(partsOf(path), isAbsolute(path))
  }

  /** Whether the path is an uncaptured entry or lies below one. */
  covers(path: string): boolean {
    const parts = partsOf(path)
    return parts.some((_part, index) => this.#hasParts(parts.slice(0, index + 1), isAbsolute(path)))
  }

  #hasParts(parts: string[], absolute: boolean): boolean {
    return absolute ? endingsOf(parts).some((ending) => this.#paths.has(ending)) : this.#endings.has(parts.join('/'))
  }
}

const endingsOf = (parts: string[]): string[] => parts.map((_part, index) => parts.slice(index).join('/'))

const isAbsolute = (path: string): boolean => /^(?:\/|⟨(?:home|tmp)⟩)/.test(path)

const partsOf = (path: string): string[] =>
  path.split('/', MAX_DEPTH).filter((part) => !['', '.', '..', '⟨cwd⟩', '⟨repository⟩'].includes(part))
