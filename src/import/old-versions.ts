// Tells the user that a store still holds the earlier text of a source that has changed, and how to remove that text.
import { resolve } from 'node:path'
import { slugId } from '../agents/source.ts'
import { forkLinks } from '../log/dependents.ts'
import type { SessionHeader } from '../model/header.ts'
import { shellWord } from '../model/inert.ts'
import { addTo } from '../model/json.ts'
import { isPrivateSession } from '../store/listing.ts'
import type { Store } from '../store/store.ts'
import { filesBySession } from './receipts.ts'
import type { ImportResult } from './result.ts'

/** Names the source of an imported session. All versions of one source have the same key. */
function sourceKey({ meta: { import: origin, copyOf } }: SessionHeader): string | undefined {
  return origin && copyOf === undefined ? JSON.stringify([origin.format, origin.id, origin.edition]) : undefined
}

const quotedList = (ids: string[]): string => ids.map((id) => `"${id}"`).join(', ')

/**
 * The log is append-only and a fork needs its parent, so the earlier text can only go with all that depends on it. The
 * logs of those sessions are then imported again.
 */
class Cleanup {
  readonly #store: Store
  readonly #headers: Map<string, SessionHeader>
  readonly #files: Map<string, string[]>
  /** The versions of each source, oldest first. */
  readonly #versions = new Map<string | undefined, string[]>()
  /** The forks, subagents and plain copies of each session. */
  readonly #dependents = new Map<unknown, string[]>()

  constructor(store: Store) {
    this.#store = store
    this.#headers = store.headers()
    this.#files = filesBySession(store)
    for (const { id, parent } of forkLinks(store.context.volume).links) addTo(this.#dependents, parent, id)
    for (const id of [...this.#headers.keys()].toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
      const header = this.#headers.get(id)!
      const { subagentOf, copyOf, redacted } = header.meta
      if (sourceKey(header)) addTo(this.#versions, sourceKey(header), id)
      if (subagentOf) addTo(this.#dependents, subagentOf.session, id)
      if (copyOf && !redacted) addTo(this.#dependents, copyOf, id)
    }
  }

  /** The versions of a session's source, and every session that depends on one of them or is a copy of one. */
  affectedBy(id: string): string[] {
    const ids = new Set(this.#versionsOf(id))
    for (const one of ids)
      for (const next of this.#dependents.get(one) ?? []) for (const version of this.#versionsOf(next)) ids.add(version)
    return [...ids]
  }

  /** `current` gives the file of each session that this import has met. */
  advice(ids: string[], current: Map<string, string>): string {
    const store = this.#store
    const optionsByFile = new Map<string, string>()
    const lost: string[] = []
    for (const id of ids) {
      const versions = this.#versionsOf(id)
      // The file of an earlier version may be a copy that still has the earlier text.
      const met = versions.flatMap((one) => current.get(one) ?? [])
      const files = met.length > 0 ? met : (this.#files.get(versions.at(-1)!) ?? [])
      if (files.length === 0 && store.ownerOf(id) === id) lost.push(id)
      for (const file of files) if (!optionsByFile.has(file)) optionsByFile.set(file, this.#importOptions(id))
    }
    const filesByOptions = new Map<string, string[]>()
    for (const [file, options] of optionsByFile) addTo(filesByOptions, options, shellWord(file))
    const imports = [...filesByOptions].flatMap(([options, files]) =>
      (options.includes('--id') ? files : [files.join(' ')]).map((paths) => `dsl import ${paths}${options}`),
    )
    const commands = [`dsl rm ${ids.join(' ')}`, ...imports].map((one) => `${one} --store ${shellWord(store.dir)}`)
    const loss = lost.length > 0 ? ` (no log brings back ${quotedList(lost)}, which would go too)` : ''
    return `To keep only what the file has now${loss}, run: ${commands.join(' && ')}`
  }

  #versionsOf(id: string): string[] {
    const header = this.#headers.get(id)
    return this.#versions.get(header && sourceKey(header)) ?? [id]
  }

  /** The options that give a session its name and its privacy again. */
  #importOptions(id: string): string {
    const name = id.replace(/-v\d+$/, '')
    const isRenamed = ![id, name].includes(slugId(this.#headers.get(id)!.meta.import!.id))
    return `${isRenamed ? ` --id ${name}` : ''}${isPrivateSession(this.#store.context, id) ? ' --private' : ''}`
  }
}

/** Adds a `remedy` to each result that differs from an earlier import. Sessions that go together get the same command. */
export function withRemedies(store: Store, results: ImportResult[]): ImportResult[] {
  const placed = results.filter((result) => result.status !== 'failed')
  const current = new Map(placed.map(({ id, file }) => [id, resolve(file)]))
  // Where another file of this import still has the earlier text, importing again would only bring that text back.
  const changed = placed.filter(
    ({ id, differsFrom: earlier }) => earlier !== undefined && (earlier === id || !current.has(earlier)),
  )
  if (changed.length === 0) return results
  const cleanup = new Cleanup(store)
  const groups = changed.map(({ id }) => cleanup.affectedBy(id)).toSorted((a, b) => b.length - a.length)
  const remedyOf = (id: string): string =>
    cleanup.advice(
      groups.find((ids) => ids.includes(id))!,
      current,
    )
  return results.map((result) =>
    result.status !== 'failed' && changed.includes(result) ? { ...result, remedy: remedyOf(result.id) } : result,
  )
}
