// Imports files: detects each one's agent, and takes parents first.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { claudeCode } from '../agents/claude-code/importer.ts'
import { codex } from '../agents/codex/importer.ts'
import { dsh } from '../agents/dsh/importer.ts'
import { CLOSED } from '../agents/pauses.ts'
import { pi } from '../agents/pi/importer.ts'
import type { Importer, SourceSession } from '../agents/source.ts'
import { type SourceDamage, type SourceFile, sourceFile, type SourceRecord } from '../io/records.ts'
import { loadZstd } from '../io/zstd.ts'
import { shareSecrets } from '../log/share-secrets.ts'
import { DslError, expected, located } from '../model/errors.ts'
import type { Store } from '../store/store.ts'
import { findSources } from './find-sources.ts'
import { dslExport, isExport } from './own-export.ts'
import { type Placed, Placer } from './placer.ts'

const IMPORTERS: Importer[] = [dsh, pi, codex, claudeCode]

export type ImportResult =
  | ({ file: string; format: string; notes: string[] } & Placed)
  | { file: string; status: 'failed'; error: { code: string; message: string } }

export interface ImportOptions {
  /** The id of the new session. Only for one file. */
  id?: string
  /** Gets the share of the work that is done, from 0 to 1. */
  onProgress?: (share: number) => void
  /** Files to pass over. */
  skip?: (file: string) => boolean
}

type Found = ReturnType<Importer['kinship']> & { path: string; size: number }

/** The file is sound, and is no log. Agents keep journals and indexes beside theirs. */
class NoLog extends DslError {}

function detect(file: SourceFile): { importer: Importer; first: SourceRecord[] } {
  const first: SourceRecord[] = []
  if (isExport(file)) return { importer: dslExport, first }
  let damage: SourceDamage | undefined
  for (const record of file.records((found) => (damage ??= found))) if (first.push(record) >= 20) break
  const importer = first.length > 0 && IMPORTERS.find((candidate) => candidate.recognises(first))
  if (importer) return { importer, first }
  const problem =
    damage?.problem ?? (first.length > 0 ? 'this is not a session log that dsl knows' : 'the file is empty')
  throw new (damage ? DslError : NoLog)('BAD_SOURCE', problem, {
    file: file.path,
    line: damage?.line ?? first[0]?.line,
    remedy:
      'dsl imports the JSONL logs of dsh, Claude Code, Codex and pi, one object a line, and its own JSON exports. For events in its own format, use "dsl append".',
  })
}

function failure(file: string, error: unknown): ImportResult {
  const { code, message } = expected(located(error, { file }))
  return { file, status: 'failed', error: { code, message } }
}

/** Oldest first, but never a child before its parent: a fork can only point at a session that is there. */
function parentsFirst<T extends ReturnType<Importer['kinship']>>(sources: T[]): T[] {
  const byId = new Map(sources.map((source) => [source.id, source]))
  const ordered = new Set<T>()
  for (const source of sources.toSorted((a, b) => a.createdAt - b.createdAt)) {
    const chain = new Set<T>()
    for (
      let next: T | undefined = source;
      next && !chain.has(next) && !ordered.has(next);
      next = byId.get(next.parent!)
    ) {
      chain.add(next)
    }
    for (const link of [...chain].toReversed()) ordered.add(link)
  }
  return [...ordered]
}

/** Imports files and directories of logs. A file that fails gives a result like any other, and the rest go on. */
export function importFiles(store: Store, paths: string[], options: ImportOptions = {}): Promise<ImportResult[]> {
  return importPaths(store, paths, options, [])
}

/** @internal For files whose agent has ended, so that no response waits for more of its lines. */
export function importEnded(store: Store, paths: string[]): Promise<ImportResult[]> {
  return importPaths(store, paths, {}, [CLOSED])
}

async function importPaths(
  store: Store,
  paths: string[],
  options: ImportOptions,
  pauses: number[],
): Promise<ImportResult[]> {
  await loadZstd()
  const { disk } = store.context.volume
  const results: ImportResult[] = []
  const files: string[] = []
  for (const path of paths) {
    const stat = disk.stat(path)
    const found = stat?.isDirectory ? findSources(store, path) : [path]
    const problem = stat ? 'the directory holds no .jsonl logs' : 'there is no such file or directory'
    if (!stat || found.length === 0)
      results.push(failure(path, new DslError('BAD_SOURCE', problem, { remedy: 'Check the path.' })))
    else for (const file of found) if (!options.skip?.(file)) files.push(file)
  }
  if (options.id !== undefined && files.length > 1) {
    throw new DslError('USAGE', `an id names one session, but there are ${files.length} files`, {
      remedy: 'Import one file, or leave out --id.',
    })
  }
  const sources: Found[] = []
  const noLogs = new Map<string, NoLog>()
  for (const path of files) {
    try {
      const { importer, first } = detect(sourceFile(disk, path))
      const { id, parent, createdAt } = importer.kinship(first, path)
      sources.push({ path, size: disk.stat(path)?.size ?? 0, id, parent, createdAt })
    } catch (error) {
      if (error instanceof NoLog && !paths.includes(path)) noLogs.set(path, error)
      else results.push(failure(path, error))
    }
  }
  // With `skip`, the logs beside them may have been imported before.
  for (const [path, error] of noLogs) {
    if (sources.length > 0 || options.skip) store.context.warn(`${path} is passed over: ${error.problem}.`)
    else results.push(failure(path, error))
  }
  if (sources.length === 0) return results
  return [...results, ...(await store.importing(() => importSources(store, sources, options, pauses)))]
}

async function importSources(
  store: Store,
  sources: Found[],
  options: ImportOptions,
  pauses: number[],
): Promise<ImportResult[]> {
  const { disk } = store.context.volume
  const results: ImportResult[] = []
  const placer = new Placer(store)
  const totalBytes = sources.reduce((sum, { size }) => sum + size, 0)
  let doneBytes = 0
  for (const { path, size } of parentsFirst(sources)) {
    // A file is read about twice: once to plan, and once to write.
    let passes = 0
    let last = 0
    const file = sourceFile(disk, path, (share) => {
      if (share < last && last === 1) passes++
      last = share
      options.onProgress?.((doneBytes + size * Math.min((passes + share) / 2, 1)) / totalBytes)
    })
    try {
      const { importer, first } = detect(file)
      const sessions = importer.read(file, first)
      for (const session of sessions) {
        const source: SourceSession = { ...session, events: (own) => session.events([...own, ...pauses]) }
        // The subagents in a file keep their own ids.
        const id = source.id === sessions[0]!.id ? options.id : undefined
        const stored = await placer.store(source.restored?.format ?? importer.format, source, path, id)
        if (stored.added > 0) await shareSecrets(store.context, stored.id)
        results.push({ file: path, format: importer.format, ...stored, notes: [...source.damage.notes] })
      }
    } catch (error) {
      results.push(failure(path, error))
    }
    options.onProgress?.((doneBytes += size) / totalBytes)
    await yieldToLoop()
  }
  return results
}
