// `dsl import`
import { findLogs, IMPORTERS, NoLog } from '../../import/detect.ts'
import { findSources } from '../../import/find-sources.ts'
import { importFiles } from '../../import/import-files.ts'
import type { ImportOptions, ImportResult } from '../../import/result.ts'
import { watchFiles } from '../../import/watch.ts'
import { DslError, rethrowIfBug } from '../../model/errors.ts'
import { addTo } from '../../model/json.ts'
import { counted, dayOf } from '../../model/words.ts'
import { periodOf } from '../../query/selection.ts'
import { machineOf } from '../../run/machine.ts'
import type { Store } from '../../store/store.ts'
import { fromHome } from '../cells.ts'
import { ImportReport } from '../import-report.ts'
import { totalText } from '../import-text.ts'
import { note } from '../notes.ts'
import { storeText, suggest } from '../notices.ts'
import { withProgress } from '../progress.ts'
import { exitOnSignals, interrupted } from '../signals.ts'
import { type Common, personalStoreBeside, projectStore, storeOf } from '../stores.ts'

type Args = Common & { paths: string[]; id?: string; since?: string; watch?: boolean; private?: boolean }

const isNews = (result: ImportResult): boolean => result.status !== 'unchanged' || result.differsFrom !== undefined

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
function usualHomes(store: Store, report: ImportReport, isWatch = false): string[] {
  const machine = machineOf([], process.cwd(), process.env)
  const homes = IMPORTERS.flatMap(({ format, homes: homesOf }) => homesOf(machine).map((dir) => ({ format, dir })))
  const found = homes.filter(({ dir }) => logsAt(store, dir) > 0)
  if (found.length === 0 && !isWatch)
    throw new DslError('BAD_SOURCE', `there are no logs in ${homes.map(({ dir }) => dir).join(', ')}`, {
      remedy: 'Name a file or a directory.',
    })
  for (const { format, dir } of found) addTo(report.homes, format, dir)
  return (isWatch ? homes : found).map(({ dir }) => dir)
}

/** The first session of a file is its main one, if it also holds subagents. */
function suggestNext(store: Store, paths: string[], [first]: ImportResult[], since?: string): void {
  if (paths.length === 1 && first?.file === paths[0] && first?.status !== 'failed')
    suggest(store, { [`show ${first!.id}`]: 'read it', [`view ${first!.id}`]: 'in a browser' })
  else
    suggest(store, {
      ls: 'list the sessions',
      [`stats --by day${since ? ` --since ${since}` : ''}`]: 'tokens and cost',
      view: 'search and read them in a browser',
    })
}

/** An import that is ready to run. Without paths from the user, it takes all of the agents' logs, and is private. */
interface Job {
  store: Store
  paths: string[]
  options: ImportOptions
  isEverything: boolean
  report: ImportReport
}

async function watch({ store, paths, options, isEverything, report }: Job): Promise<number> {
  const stop = new AbortController()
  void interrupted().then(() => stop.abort())
  note(`Mirroring into ${storeText(store)}. Ctrl-C stops.`)
  for await (const results of watchFiles(store, paths, options, stop.signal)) {
    // An agent's own directory may be empty or absent, which is no fault.
    const news = results.filter((result) => isNews(result) && !(isEverything && paths.includes(result.file)))
    await report.printTable(news)
    report.printProblems(news)
  }
  return 0
}

/** Someone who has taken a password out of a log, and imports it again, must learn that another store still has it. */
async function mentionPersonalCopies(args: Args, store: Store, results: ImportResult[]): Promise<void> {
  const personal = await personalStoreBeside(args, store)
  const count = results.filter(
    (result) => result.status !== 'failed' && isNews(result) && personal?.has(result.id),
  ).length
  if (count > 0)
    note(
      `Your personal store has its own copy of ${counted(count, 'session')}. To bring that up to date, import again with --personal.`,
    )
}

const firstDay = (store: Store, since: string): string => dayOf(periodOf({ since }, store.context.now()).first)

async function importOnce({ store, paths, options, isEverything, report }: Job, args: Args): Promise<number> {
  const { json, since } = args
  exitOnSignals()
  const results = await withProgress('importing', (onProgress) => importFiles(store, paths, { ...options, onProgress }))
  await report.printTable(results, { byAgent: isEverything })
  // The warnings of a year's logs would hide those of the few that have changed.
  report.printProblems(isEverything && !json ? results.filter(isNews) : results)
  const failed = results.filter(({ status }) => status === 'failed').length
  if (since && results.length === 0)
    note(`No log has been active since ${firstDay(store, since)}. Without --since, all are imported.`)
  if (failed < results.length) {
    note(`${totalText(results)}. ${store.isPersonal ? 'Your personal store' : 'The store'} is ${fromHome(store.dir)}`)
    if (since)
      note(`Logs that ended before ${firstDay(store, since)} were left out. Without --since, all are imported.`)
    if (isEverything && results.some(({ status }) => status === 'imported'))
      note('The sessions stay out of git. "dsl copy" or "dsl redact" writes one that can be committed.')
    await mentionPersonalCopies(args, store, results)
    if (!json) suggestNext(store, isEverything ? [] : paths, results, since)
  }
  return failed > 0 ? 1 : 0
}

export async function run(args: Args): Promise<number> {
  const report = new ImportReport(args.json)
  const isEverything = args.paths.length === 0
  const store = await (isEverything ? storeOf : projectStore)({ ...args, onWarning: (text) => report.warn({ text }) })
  try {
    const paths = isEverything ? usualHomes(store, report, args.watch) : args.paths
    const job = {
      store,
      paths,
      options: { id: args.id, since: args.since, isPrivate: isEverything || args.private },
      isEverything,
      report,
    }
    return await (args.watch ? watch(job) : importOnce(job, args))
  } finally {
    // An import that ends in an error still has its warnings to give.
    report.printProblems([])
  }
}
