// Imports files: the newest logs first, and each parent before its children.
import { CLOSED } from '../agents/pauses.ts'
import { slugId } from '../agents/source.ts'
import { loadZstd } from '../io/zstd.ts'
import { DslError } from '../model/errors.ts'
import { addTo } from '../model/json.ts'
import { periodOf } from '../query/selection.ts'
import type { Store } from '../store/store.ts'
import { type Found, NoLog } from './detect.ts'
import { familiesOf, newestFirst, parentsFirst } from './families.ts'
import { sourcesAt } from './find-sources.ts'
import { LastActivity } from './last-activity.ts'
import { withRemedies } from './old-versions.ts'
import { dslExport } from './own-export.ts'
import { failure, type ImportOptions, type ImportResult } from './result.ts'
import { survey } from './survey.ts'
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
  const since = periodOf({ since: options.since }, store.context.now()).first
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
    else for (const file of found) files.push(file)
  }
  if (options.id !== undefined && files.length > 1) throw tooManyForId(`${files.length} files`)
  const activity = new LastActivity(disk)
  const { logs, errors } = survey(store, files, { ...options, activity, since })
  const sources = [...logs.keys()]
  if (options.id !== undefined && sources.length > 1) throw tooManyForId(`${sources.length} in the file`)
  // With `skip` or `since`, the logs beside a file may have been left out.
  const hasLogs = sources.length > 0 || options.skip !== undefined || options.since !== undefined
  for (const [path, error] of errors) {
    if (error instanceof NoLog && hasLogs && !paths.includes(path))
      store.context.warn(`${path} is passed over: ${error.problem}.`)
    else results.push(failure(path, error))
  }
  const { id, isPrivate, onProgress } = options
  const ordered = parentsFirst(sources)
  const byFile = new Map<string, ImportResult[]>()
  for (const [{ path }, unchanged] of logs) for (const result of unchanged ?? []) addTo(byFile, path, result)
  const due = newestFirst(familiesOf(ordered.filter((source) => !logs.get(source))), (log) => activity.of(log))
  // An export may hold the session of any log, which is known only once it has been read. So exports go first.
  const isExport = ([log]: Found[]): boolean => log!.format === dslExport.format
  const job = { id, isPrivate, pauses }
  const importing = async (): Promise<ImportResult[]> => [
    ...(await importAll(store, job, due.filter(isExport), onProgress)),
    ...(await importAll(
      store,
      job,
      due.filter((family) => !isExport(family)),
      onProgress,
    )),
  ]
  const imported = due.length > 0 ? await store.importing(importing) : []
  // A database's changed sessions are reported oldest first, whatever order they were imported in.
  const places = new Map(ordered.filter(({ oneOfMany }) => oneOfMany).map((log, place) => [slugId(log.id), place]))
  const placeOf = (result: ImportResult): number => places.get('id' in result ? result.id : '') ?? places.size
  for (const result of imported.toSorted((a, b) => placeOf(a) - placeOf(b))) addTo(byFile, result.file, result)
  const inOrder = [...new Set(ordered.map(({ path }) => path))].flatMap((path) => byFile.get(path) ?? [])
  return withRemedies(store, [...results, ...inOrder])
}
