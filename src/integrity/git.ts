// Asks git what it has staged, and what is in conflict.
import { dirname, join, relative, sep } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { checkoutOf, git } from '../io/git.ts'

export interface Unmerged {
  /** From the directory that was asked about, with forward slashes. */
  path: string
  /** The blob of one side. A file that both have is listed twice. */
  blob: string
  side: 'base' | 'ours' | 'theirs'
}

const STAGES = { 1: 'base', 2: 'ours', 3: 'theirs' } as const

export function unmergedFiles(disk: Disk, dir: string): Unmerged[] {
  if (!checkoutOf(disk, dir)) return []
  const entries = git(dir, ['ls-files', '--unmerged', '-z'])
    .toString()
    .matchAll(/\d+ (\w+) ([123])\t([^\0]+)/g)
  return [...entries].map(([, blob, stage, path]) => ({
    path: path!,
    blob: blob!,
    side: STAGES[stage as '1' | '2' | '3'],
  }))
}

/** What git has staged of the files under a directory. git is asked when that is first needed. */
export class GitIndex {
  readonly #disk: Disk
  readonly #dir: string
  #blobs: Map<string, string> | undefined
  #modified: string[] | undefined
  #directories: Set<string> | undefined
  readonly #ignoreRules = new Map<string, string | undefined>()

  constructor(disk: Disk, dir: string) {
    this.#disk = disk
    this.#dir = dir
  }

  tracks(path: string): boolean {
    return this.#entries.has(path)
  }

  /** The top of the checkout, if the directory lies in one. */
  get checkout(): string | undefined {
    return checkoutOf(this.#disk, this.#dir)
  }

  /** Whether git tracks any file that lies directly in a directory. */
  tracksAnyIn(dir: string): boolean {
    return (this.#directories ??= new Set([...this.#entries.keys()].map(dirname))).has(dir)
  }

  /** Names the rule by which git ignores a file, as `"*.jsonl" in .gitignore:2`. Each new path starts git. */
  ignoreRuleFor(path: string): string | undefined {
    if (this.checkout && !this.#ignoreRules.has(path)) {
      const found = git(
        this.#dir,
        ['check-ignore', '--verbose', '--stdin', '-z'],
        Buffer.from(`./${relative(this.#dir, path)}`),
      )
      const [file, line, pattern = '!'] = found.toString().split('\0')
      this.#ignoreRules.set(path, pattern.startsWith('!') ? undefined : `"${pattern}" in ${file}:${line}`)
    }
    return this.#ignoreRules.get(path)
  }

  /** The file as it would be committed. */
  read(path: string): Buffer | undefined {
    const blob = this.#entries.get(path)
    if (!blob) return undefined
    return this.hasChanged(path) ? git(this.#dir, ['cat-file', 'blob', blob]) : this.#disk.read(path)
  }

  /** Whether this file, or any under this directory, differs from what is staged. */
  hasChanged(path: string): boolean {
    this.#modified ??= this.#list('--modified').map((name) => join(this.#dir, name))
    return this.#modified.some((file) => file === path || file.startsWith(path + sep))
  }

  get #entries(): Map<string, string> {
    const entryOf = (line: string): [string, string] => [
      join(this.#dir, line.slice(line.indexOf('\t') + 1)),
      line.split(' ')[1]!,
    ]
    return (this.#blobs ??= new Map(this.#list('--stage').map(entryOf)))
  }

  #list(option: string): string[] {
    const listed = this.checkout ? git(this.#dir, ['ls-files', option, '-z']).toString() : ''
    return listed.split('\0').filter(Boolean)
  }
}
