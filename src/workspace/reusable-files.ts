// Passes files on from one scratch checkout to the next, where they are provably as they were written.
import fs from 'node:fs'
import { join, posix } from 'node:path'
import { orElse } from '../model/errors.ts'
import { isReachable } from './paths.ts'

/** A file, a link or a directory as it was written. */
interface Entry {
  inode: number
  /** Any write, rename, new link or change of mode sets this, and no program can set it back. */
  changedAt: number
  children?: Map<string, Entry>
}

function entryAt(path: string, isWanted = (_name: string): boolean => true): Entry {
  const stats = fs.lstatSync(path)
  const names = stats.isDirectory() ? fs.readdirSync(path).filter(isWanted) : undefined
  // git writes a name that is no UTF-8 as it is. It cannot be looked up here, so it counts as changed.
  const childAt = (name: string): Entry => orElse(() => entryAt(`${path}/${name}`), { inode: -1, changedAt: Infinity })
  return {
    inode: stats.ino,
    changedAt: stats.ctimeMs,
    children: names && new Map(names.map((name) => [name, childAt(name)])),
  }
}

/** For one of a series of checkouts: what the one before it has left, and the record for the next. */
export interface Reuse {
  previous?: ReusableFiles
  own: ReusableFiles
  /** When the first of the series was begun. No reused file of the base is older. */
  since: Date
}

/**
 * What one checkout offers the next: the files of its base, and its plain copies of installed packages. Whatever has been
 * touched since it was written stays behind, as does all that is new, and `.git`.
 */
export class ReusableFiles {
  readonly dir: string
  /** The id of the base's commit, and git's index for the files of that commit. */
  base: { id: string; index: Buffer; files: Entry; notedAt: number } | undefined
  readonly #copies = new Map<string, Entry>()
  #copiesNotedAt = 0
  readonly #reachableDirs = new Map<string, boolean>()

  constructor(dir: string) {
    this.dir = dir
  }

  /** Call when the checkout has the files of its base, and no others. */
  noteBase(id: string, indexFile: string): void {
    const files = entryAt(this.dir, (name) => name !== '.git')
    this.base = { id, index: fs.readFileSync(indexFile), files, notedAt: this.#now() }
  }

  noteCopy(path: string): void {
    this.#copies.set(path, entryAt(join(this.dir, path)))
  }

  /** Call when the checkout is written, before anything runs in it. */
  finish(): void {
    this.#copiesNotedAt = this.#now()
  }

  /** Moves the untouched files of the base into a new checkout. An untouched directory goes as a whole. */
  moveBase(to: string): void {
    const { files, notedAt } = this.base!
    const move = (path: string): void => orElse(() => fs.renameSync(this.dir + path, to + path), undefined)
    /** Returns true, and moves nothing, if all of the entry is untouched. */
    const visit = (path: string, entry: Entry): boolean => {
      const stats = orElse(() => fs.lstatSync(this.dir + path, { throwIfNoEntry: false }), undefined)
      const isSame = path !== '' && isUntouched(entry, stats, notedAt)
      if (!entry.children || !stats?.isDirectory()) return isSame
      const untouched = [...entry.children].filter(([name, child]) => visit(`${path}/${name}`, child))
      if (isSame && untouched.length === entry.children.size) return true
      if (untouched.length > 0) fs.mkdirSync(to + path, { recursive: true })
      for (const [name] of untouched) move(`${path}/${name}`)
      return false
    }
    visit('', files)
  }

  /** Moves a copied file into a new checkout, if it is untouched. */
  moveCopy(path: string, to: string): boolean {
    const entry = this.#copies.get(path)
    const move = (): boolean => {
      const from = join(this.dir, path)
      if (!this.#isReachable(path) || !isUntouched(entry!, fs.lstatSync(from), this.#copiesNotedAt)) return false
      fs.renameSync(from, join(to, path))
      return true
    }
    return entry !== undefined && orElse(move, false)
  }

  /** A command may have moved a directory elsewhere, and left a link in its place. */
  #isReachable(path: string): boolean {
    const dir = posix.dirname(path)
    if (!this.#reachableDirs.has(dir)) this.#reachableDirs.set(dir, isReachable(this.dir, path))
    return this.#reachableDirs.get(dir)!
  }

  /** By the file system's clock, which may be coarse. */
  #now(): number {
    const probe = join(this.dir, '.git', 'dsl-clock')
    fs.writeFileSync(probe, '')
    const { ctimeMs } = fs.statSync(probe)
    fs.rmSync(probe)
    return ctimeMs
  }
}

/** A file that was written in the clock's tick in which it was noted may have changed again within that tick. */
function isUntouched({ inode, changedAt }: Entry, now: fs.Stats | undefined, notedAt: number): boolean {
  return now?.ino === inode && now.ctimeMs === changedAt && changedAt < notedAt
}
