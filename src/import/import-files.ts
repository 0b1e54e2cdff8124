// Imports files: detects each one's agent, and takes parents first.
import { CLOSED } from '../agents/pauses.ts'
import { loadZstd } from '../io/zstd.ts'
import { DslError } from '../model/errors.ts'
import { addTo } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import { type Found, findLogs, NoLog } from './detect.ts'
import { parentsFirst } from './families.ts'
import { sourcesAt } from './find-sources.ts'
import { withRemedies } from './old-versions.ts'
import { Receipts } from './receipts.ts'
import { failure, type ImportOptions, type ImportResult } from './result.ts'
import { importAll } from './threads.ts'

/** Imports files and directories of logs. A file that fails gives a result like any other, and the rest go on. */
export function importFiles(store: Store, paths: string[], options: ImportOptions = {}): Promise<ImportResult[]> {
  return importPaths(store, paths, options, [])
}

/** @internal For files whose agent has ended, so that no response waits for more of its lines. */
export function importEnded(store: Store, paths: string[]): Promise<ImportResult[]> {
  return importPaths(store, paths, {}, [CLOSED])
}

function tooManyForId(count: string): DslError {
  return new DslError('USAGE', `an id names one session, but there are ${count}`, {
    remedy: 'Import one file, or leave out --id.',
  })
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
    const found = sourcesAt(store, path)
    const problem = stat ? 'the directory holds no logs' : 'there is no such file or directory'
    if (!stat || found.length === 0)
      results.push(failure(path, new DslError('BAD_SOURCE', problem, { remedy: 'Check the path.' })))
    else for (const file of found) if (!options.skip?.(file)) files.push(file)
  }
  if (options.id !== undefined && files.length > 1) throw tooManyForId(`${files.length} files`)
  const sources: Found[] = []
  const changed = new Set<Found>()
  const noLogs = new Map<string, NoLog>()
  const byFile = new Map<string, ImportResult[]>()
  const receipts = new Receipts(store, options.id)
  for (const path of files) {
    try {
      const known = receipts.unchangedFile(path)
      for (const source of known ? [known.source] : findLogs(disk, path)) {
        const same = known?.results ?? receipts.unchangedLog(source)
        sources.push(source)
        if (!same) changed.add(source)
        for (const result of same ?? []) addTo(byFile, path, result)
      }
    } catch (error) {
      if (error instanceof NoLog && !paths.includes(path)) noLogs.set(path, error)
      else results.push(failure(path, error))
    }
  }
  if (options.id !== undefined && sources.length > 1) throw tooManyForId(`${sources.length} in the file`)
  // With `skip`, the logs beside them may have been imported before.
  for (const [path, error] of noLogs) {
    if (sources.length > 0 || options.skip) store.context.warn(`${path} is passed over: ${error.problem}.`)
    else results.push(failure(path, error))
  }
  const { id, isPrivate, onProgress } = options
  const ordered = parentsFirst(sources)
  const due = ordered.filter((source) => changed.has(source))
  const importing = (): Promise<ImportResult[]> => importAll(store, { id, isPrivate, pauses }, due, onProgress)
  for (const result of due.length > 0 ? await store.importing(importing) : []) addTo(byFile, result.file, result)
  const inOrder = [...new Set(ordered.map(({ path }) => path))].flatMap((path) => byFile.get(path) ?? [])
  return withRemedies(store, [...results, ...inOrder])
}
