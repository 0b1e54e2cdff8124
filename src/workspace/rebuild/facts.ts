// Sorts what a log and a repository show into the facts about each file.
import { posix } from 'node:path'
import type { FileEffect } from '../../actions/file-effect.ts'
import { addTo } from '../../model/json.ts'
import { isWithin } from '../paths.ts'
import type { Version } from '../versions.ts'
import type { Deed, Moment } from './moments.ts'
import type { PresentFile } from './present-files.ts'
import { type Fact, timelineOf, withText } from './timeline.ts'

/** A fact that a call's own change is. */
export interface Change {
  deed: Deed
  path: string
  fact: Fact
  /** The path that the file was moved from. */
  from?: string
}

/** The clocks of a log and of a file system may differ by this much. */
const SLACK_MS = 2000

const removal = (path: string, position: number): Fact => ({
  kind: 'write',
  version: { path, kind: 'absent' },
  position,
})

export class Facts {
  readonly ofFile = new Map<string, Fact[]>()
  readonly changes: Change[] = []
  /** The files of the start's commit that may matter. Undefined without a repository. */
  readonly #committed: ReadonlyMap<string, Version> | undefined
  /** The files of which the log's first word is that a tool made them. */
  readonly #created = new Set<string>()
  readonly #isDirectory: (path: string) => boolean

  /** `isDirectory` knows the directories of the start's commit. */
  constructor(committed: ReadonlyMap<string, Version> | undefined, isDirectory: (path: string) => boolean) {
    this.#committed = committed
    this.#isDirectory = isDirectory
  }

  /** Undefined if that is not known. */
  committed(path: string): Version | undefined {
    if (this.#committed && !posix.isAbsolute(path)) return this.#committed.get(path) ?? { path, kind: 'absent' }
    return this.#created.has(path) ? { path, kind: 'absent' } : undefined
  }

  add(path: string, fact: Fact): void {
    addTo(this.ofFile, path, fact)
  }

  /** The effect's paths count from the top of the checkout. One that lies outside is absolute. */
  addEffect(deed: Deed, effect: FileEffect, position: number): void {
    const { path } = effect
    if (effect.kind === 'copy' || effect.kind === 'lines' || effect.kind === 'unexplained')
      this.add(path, { ...effect, position })
    else if (effect.kind === 'edit') this.#change({ deed, path, fact: { ...effect, position } })
    else if (effect.kind === 'write') {
      const version = withText(path, this.#committed?.get(path), effect.text)
      if (effect.isNew && !this.ofFile.has(path)) this.#created.add(path)
      this.#change({ deed, path, fact: { kind: 'write', version, position } })
    } else if (effect.kind === 'move') this.#move(deed, effect, position)
    else for (const file of this.#filesAt(path)) this.#change({ deed, path: file, fact: removal(file, position) })
  }

  /** A present file is the last word, unless the log goes on to change it, as when the run was on another machine. */
  addLasting({ version, time, position: dated }: PresentFile, moments: readonly Moment[]): void {
    const { path } = version
    const facts = this.ofFile.get(path) ?? []
    const last = facts.findLast(({ kind }) => kind === 'edit' || kind === 'write')?.position ?? 0
    const startedAt = moments[last]!.deeds[0]?.startedAt ?? 0
    if (last > dated && startedAt > time + SLACK_MS) return
    const position = Math.max(dated, last)
    const earlier = facts.filter((fact) => fact.position <= position)
    this.ofFile.set(path, [...earlier, { kind: 'version', version, isLasting: true, position }])
  }

  #change(change: Change): void {
    this.add(change.path, change.fact)
    this.changes.push(change)
  }

  #now(path: string): Version | undefined {
    return timelineOf({ path, committed: this.committed(path), facts: this.ofFile.get(path) ?? [] }, []).at(-1)!.version
  }

  #filesUnder(dir: string): string[] {
    const known = new Set([...(this.#committed?.keys() ?? []), ...this.ofFile.keys()])
    return [...known].filter((path) => path !== dir && isWithin(path, dir) && this.#now(path)?.kind !== 'absent')
  }

  #filesAt(path: string): string[] {
    const below = this.#filesUnder(path)
    return below.length > 0 ? below : [path]
  }

  #move(deed: Deed, { path: source, to: given }: FileEffect & { kind: 'move' }, position: number): void {
    const target = given.replace(/\/$/, '')
    const isInto = target !== given || this.#isDirectory(target) || this.#filesUnder(target).length > 0
    for (const from of this.#filesAt(source)) {
      const path = posix.join(target, isInto ? posix.basename(source) : '', from.slice(source.length))
      const version = this.#now(from)
      const fact: Fact =
        version && version.kind !== 'absent'
          ? { kind: 'write', version: { ...version, path }, position }
          : { kind: 'unexplained', position }
      this.add(from, removal(from, position))
      this.#change({ deed, path, from, fact })
    }
  }
}
