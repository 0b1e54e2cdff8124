// Reduces a listing to what a checkout holds: names, kinds of entry, sizes of files, and the executable bit.
import type { Call } from './call.ts'
import type { Findings } from './findings.ts'
import { DATE } from './patterns.ts'
import { Uncaptured } from './uncaptured.ts'

const raw = String.raw

const KINDS = {
  permissions: 'permissions',
  inode: 'inodes and blocks',
  links: 'link counts',
  owner: 'owners',
  size: 'directory sizes',
  time: 'file times',
  total: 'totals',
}
const UNCAPTURED = 'uncaptured entries'

const MODE = raw`(?<type>[-dlcbps])(?<permissions>[-rwxsStT]{9}[.+@]?)`
const MONTH = raw`\p{L}{3,5}\.?`
const DAY = raw`(?:${MONTH} {1,2}\d\d?|\d\d?\.? ${MONTH}|${DATE})`
const TIME = raw`(?:⟨time⟩|${DAY} {1,3}(?:\d\d:\d\d(?::[\d.]{2,12} [-+]?\d{4})?|\d{4}))`
const SIZE = raw`(?<size>[\d.,]{1,20}[BKMGT]?)`

/** A row of `ls -l` or `find -ls`, and a line of BSD's `stat`. */
const ROWS = [
  raw`^ {0,20}(?<inode>(?:\d{1,20} {1,20}){0,2})${MODE} {1,9}(?<links>\d{1,9}) {1,9}(?<owner>(?:\S{1,64} {1,32}){0,4}?)${SIZE} {1,2}(?<time>${TIME}) (?<name>.+)`,
  raw`^(?<inode>\d+ \d+) ${MODE} (?<links>\d+) (?<owner>\S+ \S+) \d+ ${SIZE} (?<time>(?:"[^"]+" ){4})\d+ \d+ \w+ (?<name>.+)`,
].map((source) => new RegExp(source, 'u'))

type Row = Record<'type' | 'name' | Exclude<keyof typeof KINDS, 'total'>, string>

/** The start of a row as this file writes it. The entry's name follows. */
export const ROW_START = /^\S⟨permissions⟩x? ⟨links⟩ ⟨owner⟩ \S+ ⟨time⟩ /
export const DU_START = /^(?:⟨size⟩|[\d.,]+[BKMGT]?)\t/

/** Turns the drawing of `tree` into paths, since a branch is drawn differently once a later entry is gone. */
function treeAsPaths(lines: string[]): string[] {
  let parents: string[] = []
  return lines.map((line) => {
    const [, indent, name] = /^((?:[│| ][ \u00a0]{3}){0,40})(?:[├└]──|[|`]--) (.{1,300})$/.exec(line) ?? []
    parents = name === undefined ? [line.slice(0, 300)] : [...parents.slice(0, indent!.length / 4 + 1), name]
    return name === undefined ? line : parents.join('/')
  })
}

class Listing {
  readonly #call: Call
  readonly #findings: Findings
  readonly #uncaptured: Uncaptured
  /** The directory whose entries follow, where `ls` lists several. */
  #heading: string | undefined

  constructor(call: Call, findings: Findings) {
    this.#call = call
    this.#findings = findings
    this.#uncaptured = new Uncaptured(call.uncaptured)
  }

  clean(lines: string[]): string[] {
    const kept: string[] = []
    for (const line of lines) {
      const isHeading = this.#call.has('ls') && /^\S+:$/.test(line)
      if (isHeading) this.#heading = line.slice(0, -1)
      if (line === '') this.#heading = undefined
      const steady = isHeading ? this.#unlessUncaptured(line, [this.#heading!]) : this.#cleanLine(line)
      if (steady !== undefined) kept.push(steady)
      else if (isHeading && kept.at(-1) === '') kept.pop()
    }
    return kept
  }

  #cleanLine(line: string): string | undefined {
    const row = ROWS.map((pattern) => pattern.exec(line)).find(Boolean)?.groups as Row | undefined
    if (row) return this.#cleanRow(row, line)
    if (this.#call.has('ls') && /^total [\d.,]+[BKMGT]?$/.test(line)) {
      const isUncaptured = this.#heading !== undefined && this.#uncaptured.covers(this.#heading)
      return isUncaptured ? undefined : `total ${this.#label('total', line)}`
    }
    if (this.#call.has('tree') && /^\d+ director(?:y|ies)(?:, \d+ files?)?$/.test(line))
      return this.#label('total', line)
    if (this.#call.has('du') && DU_START.test(line.trimStart())) return this.#cleanUsage(line.trimStart())
    return (this.#call.has('stat') ? this.#cleanStat(line) : undefined) ?? this.#cleanName(line)
  }

  #label(field: keyof typeof KINDS, piece: string): string {
    this.#findings.addPiece(KINDS[field], piece.trim().replace(/\s+/g, ' '))
    return `⟨${field}⟩`
  }

  /** Git keeps only whether a file's owner may run it. */
  #mode(type: string, permissions: string): string {
    const isExecutable = type === '-' && /[xs]/.test(permissions[2]!)
    return type + this.#label('permissions', permissions) + (isExecutable ? 'x' : '')
  }

  #cleanRow(row: Row, line: string): string | undefined {
    if (!this.#unlessUncaptured(`${row.size} ${row.name}`, this.#pathsOf(row.name.split(' -> ')[0]!))) return undefined
    if (row.inode) this.#label('inode', row.inode)
    this.#findings.addPiece('column padding', (line.slice(0, line.lastIndexOf(row.time)).match(/ +/g) ?? []).join('|'))
    // A link's size is the length of its target, which may name the working directory.
    const size = row.type === '-' ? row.size : this.#label('size', row.size)
    const [links, owner, time] = (['links', 'owner', 'time'] as const).map((field) => this.#label(field, row[field]))
    return `${this.#mode(row.type, row.permissions)} ${links} ${owner} ${size} ${time} ${row.name}`
  }

  /** `du` does not say which entries are files. A name with an extension is taken for one, and keeps its size. */
  #cleanUsage(line: string): string | undefined {
    const tab = line.indexOf('\t')
    const path = line.slice(tab + 1)
    if (!this.#unlessUncaptured(line, [path])) return undefined
    return /[^/.]\.\w{1,9}$/.test(path) ? line : `${this.#label('size', line.slice(0, tab))}\t${path}`
  }

  /** Reads the lines of GNU's `stat`. */
  #cleanStat(line: string): string | undefined {
    const [, size, blocks, type] = /^ *Size: (\d+)\s+(Blocks: \d+ +IO Block: \d+) +(\S.*)/.exec(line) ?? []
    if (type)
      return `Size: ${type.startsWith('regular') ? size : this.#label('size', size!)} ${this.#label('inode', blocks!)} ${type}`
    const [, inode, links] = /^(Device: \S+\s+Inode: \d+) +Links: (\d+)$/.exec(line) ?? []
    if (links) return `${this.#label('inode', inode!)} ${this.#label('links', links)}`
    const [, kind, permissions, owner] = /^Access: \(\d+\/(.)(.{9})\) +(Uid: .*)/.exec(line) ?? []
    if (owner) return `Access: ${this.#mode(kind!, permissions!)} ${this.#label('owner', owner)}`
    const [, event, time] = /^(Access|Modify|Change| Birth): (-$|[\d⟨].*)/.exec(line) ?? []
    return time && `${event}: ${this.#label('time', time)}`
  }

  /** A bare name looks like any other command's output. Where there is some, the name must be plainly an entry's. */
  #cleanName(line: string): string | undefined {
    const isHitOrError = line.includes(':')
    if (line === '' || isHitOrError) return line
    const paths = this.#pathsOf(line)
    const isSurelyPath = this.#call.onlyFinds || (line.includes('/') && !/\s/.test(line))
    return isSurelyPath || paths.some((path) => this.#uncaptured.has(path)) ? this.#unlessUncaptured(line, paths) : line
  }

  /** The paths that a name may stand for. `ls -F` puts a mark after it. */
  #pathsOf(marked: string): string[] {
    const name = marked.replace(/[/*@]$/, '')
    const { listed } = this.#call
    if (name.includes('/') || listed.length === 0 || listed.includes(name)) return [name]
    const directories = this.#heading === undefined ? listed : [this.#heading]
    return directories.map((directory) => (directory === '' || directory.includes('*') ? name : `${directory}/${name}`))
  }

  #unlessUncaptured(line: string, paths: string[]): string | undefined {
    if (!paths.some((path) => this.#uncaptured.covers(path))) return line
    this.#findings.addPiece(UNCAPTURED, line)
    return undefined
  }
}

export function withoutListingNoise(lines: string[], call: Call, findings: Findings): string[] {
  if (!call.lists) return lines
  return new Listing(call, findings).clean(call.has('tree') ? treeAsPaths(lines) : lines)
}
