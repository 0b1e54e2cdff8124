// `dsl import`
import { findLogs, IMPORTERS, NoLog } from '../../import/detect.ts'
import { findSources } from '../../import/find-sources.ts'
import { importFiles } from '../../import/import-files.ts'
import type { ImportResult } from '../../import/result.ts'
import { watchFiles } from '../../import/watch.ts'
import { DslError, rethrowIfBug } from '../../model/errors.ts'
import { oneLine } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import type { Store } from '../../store/store.ts'
import { type Common, storeOf } from '../locate.ts'
import { machineOf } from '../../run/machine.ts'
import { complain, printJsonLines, printLines, tell, warn } from '../output.ts'
import { withProgress } from '../progress.ts'
import { exitOnSignals, interrupted } from '../signals.ts'
import { table } from '../table.ts'

type Args = Common & { paths: string[]; id?: string; watch?: boolean; private?: boolean; isUsualHomes?: boolean }

const isNews = (result: ImportResult): boolean => result.status !== 'unchanged' || result.differsFrom !== undefined

/** `said` holds the notes that have been printed, so that watching does not repeat them. */
async function report(results: ImportResult[], json: boolean | undefined, said = new Set<string>()): Promise<void> {
  const rows = results.flatMap((result) =>
    result.status === 'failed'
      ? []
      : [[result.id, result.format, result.status, result.events, result.added, oneLine(result.file)]],
  )
  if (json) await printJsonLines(results)
  else if (rows.length > 0)
    await printLines(
      table(
        ['SESSION', 'FORMAT', 'STATUS', 'EVENTS', 'ADDED', 'FROM'].map((heading, at) => ({
          heading,
          cell: (row: (string | number)[]) => String(row[at]),
        })),
        rows,
      ).slice(said.has('headings') ? 1 : 0),
    )
  if (rows.length > 0) said.add('headings')
  const placed = results.filter((result) => result.status !== 'failed')
  const errors = results.flatMap((result) => (result.status === 'failed' ? result.error.message : []))
  for (const message of new Set(errors)) complain(message)
  for (const note of placed.flatMap(({ file, notes }) => notes.map((one) => `${file}: ${one}.`))) {
    if (!said.has(note)) warn(note)
    said.add(note)
  }
  for (const remedy of new Set(placed.flatMap((result) => result.remedy ?? []))) tell(remedy)
}

async function watch(store: Store, { paths, id, private: isPrivate, isUsualHomes, json }: Args): Promise<number> {
  const stop = new AbortController()
  const said = new Set<string>()
  void interrupted().then(() => stop.abort())
  tell(`Mirroring into ${store.dir}. Ctrl-C stops.`)
  // An agent's own directory may be empty or absent, which is no fault.
  for await (const results of watchFiles(store, paths, { id, isPrivate }, stop.signal)) {
    await report(
      results.filter((result) => isNews(result) && !(isUsualHomes && paths.includes(result.file))),
      json,
      said,
    )
  }
  return 0
}

/** A file that cannot be read counts as one, so that the import says what is wrong with it. */
function logsAt(store: Store, path: string): number {
  const { disk } = store.context.volume
  const stat = disk.stat(path)
  if (!stat || stat.isDirectory) return findSources(store, path).length
  try {
    return findLogs(disk, path).length
  } catch (error) {
    rethrowIfBug(error)
    return error instanceof NoLog ? 0 : 1
  }
}

/** The places on this machine in which agents have logs; and for a watch also those in which they may come to. */
function usualHomes(store: Store, isWatch = false): string[] {
  const machine = machineOf([], process.cwd(), process.env)
  const homes = IMPORTERS.flatMap(({ format, homes: homesOf }) =>
    homesOf(machine).map((dir) => ({ format, dir, count: logsAt(store, dir) })),
  )
  const found = homes.filter(({ count }) => count > 0)
  if (found.length === 0 && !isWatch)
    throw new DslError('BAD_SOURCE', `there are no logs in ${homes.map(({ dir }) => dir).join(', ')}`, {
      remedy: 'Name a file or a directory.',
    })
  for (const { format, dir, count } of found) tell(`Found ${counted(count, `${format} log`)} in ${dir}.`)
  tell('New sessions stay out of git. "dsl copy" or "dsl redact" writes one that can be committed.')
  return (isWatch ? homes : found).map(({ dir }) => dir)
}

export async function run(given: Args): Promise<number> {
  const store = await storeOf(given)
  const args =
    given.paths.length > 0
      ? given
      : { ...given, paths: usualHomes(store, given.watch), private: true, isUsualHomes: true }
  if (args.watch) return watch(store, args)
  exitOnSignals()
  const results = await withProgress('importing', (onProgress) =>
    importFiles(store, args.paths, { id: args.id, isPrivate: args.private, onProgress }),
  )
  // A line for each of a year's logs would hide the few that have changed.
  const isQuiet = args.isUsualHomes && !args.json
  await report(isQuiet ? results.filter(isNews) : results, args.json)
  const count = (status: string): number => results.filter((result) => result.status === status).length
  const counts = ['imported', 'extended', 'unchanged', 'failed'].flatMap((status) =>
    count(status) > 0 ? [`${count(status)} ${status}`] : [],
  )
  if (count('failed') < results.length)
    tell(`${counted(results.length, 'log')}: ${counts.join(', ')}. The store is ${store.dir}`)
  return count('failed') > 0 ? 1 : 0
}
