// `dsl import`
import { findLogs, IMPORTERS, NoLog } from '../../import/detect.ts'
import { findSources } from '../../import/find-sources.ts'
import { importFiles } from '../../import/import-files.ts'
import type { ImportOptions, ImportResult } from '../../import/result.ts'
import { watchFiles } from '../../import/watch.ts'
import { DslError, rethrowIfBug } from '../../model/errors.ts'
import { addTo } from '../../model/json.ts'
import { machineOf } from '../../run/machine.ts'
import type { Store } from '../../store/store.ts'
import { fromHome } from '../cells.ts'
import { agentLines, countedWarnings, logLines, totalText, type Warning, warningText } from '../import-text.ts'
import { note, noteError, noteWarning } from '../notes.ts'
import { storeText, suggest } from '../notices.ts'
import { printJsonLines, printLines, tell } from '../output.ts'
import { withProgress } from '../progress.ts'
import { exitOnSignals, interrupted } from '../signals.ts'
import { type Common, projectStore, storeOf } from '../stores.ts'

type Args = Common & { paths: string[]; id?: string; watch?: boolean; private?: boolean }

/** With more logs than this, the table has a row for each agent. */
const MAX_LOG_ROWS = 10

const isNews = (result: ImportResult): boolean => result.status !== 'unchanged' || result.differsFrom !== undefined

/** Prints the results of an import, or of each round of a watch. */
class Report {
  /** By agent, the directories in which its logs were found. Empty if the user named the paths. */
  readonly homes = new Map<string, string[]>()
  readonly #json: boolean
  readonly #pending: Warning[] = []
  /** The warnings that have been met, so that a watch does not repeat them. */
  readonly #met = new Set<string>()
  #hasHeadings = false

  constructor(json = false) {
    this.#json = json
  }

  /** A warning waits for the end of the round, where those of one kind are counted. */
  warn(warning: Warning): void {
    const key = JSON.stringify(warning)
    if (!this.#met.has(key)) this.#pending.push(warning)
    this.#met.add(key)
  }

  async printTable(results: ImportResult[], { byAgent = false } = {}): Promise<void> {
    const logs = results.filter((result) => result.status !== 'failed')
    if (this.#json) return printJsonLines(results)
    if (logs.length === 0) return
    if (byAgent || logs.length > MAX_LOG_ROWS) return printLines(agentLines(logs, this.homes))
    await printLines(logLines(logs).slice(this.#hasHeadings ? 1 : 0))
    this.#hasHeadings = true
  }

  /** Errors come last, where they are seen. Each names its file. */
  printProblems(results: ImportResult[]): void {
    const logs = results.filter((result) => result.status !== 'failed')
    for (const { file, notes } of logs) for (const text of notes) this.warn({ file, text: `${text}.` })
    const warnings = this.#pending.splice(0)
    const texts = this.#json ? warnings.map(warningText) : countedWarnings(warnings)
    for (const text of texts) noteWarning(text)
    if (texts.length < warnings.length) note('With --json, an import gives every warning.')
    // A remedy ends in a command, which must stay on one line.
    for (const remedy of new Set(logs.flatMap((log) => log.remedy ?? []))) tell(remedy)
    const errors = results.flatMap((result) => (result.status === 'failed' ? result.error.message : []))
    for (const message of new Set(errors)) noteError(message)
  }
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
function usualHomes(store: Store, report: Report, isWatch = false): string[] {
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

function suggestNext(store: Store, results: ImportResult[]): void {
  const [only] = results
  if (results.length === 1 && only?.status !== 'failed')
    suggest(store, { [`show ${only!.id}`]: 'read it', [`view ${only!.id}`]: 'in a browser' })
  else
    suggest(store, {
      ls: 'list the sessions',
      'stats --by day': 'tokens and cost',
      view: 'search and read them in a browser',
    })
}

/** An import that is ready to run. Without paths from the user, it takes all of the agents' logs, and is private. */
interface Job {
  store: Store
  paths: string[]
  options: ImportOptions
  isEverything: boolean
  report: Report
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

async function importOnce({ store, paths, options, isEverything, report }: Job, json = false): Promise<number> {
  exitOnSignals()
  const results = await withProgress('importing', (onProgress) => importFiles(store, paths, { ...options, onProgress }))
  await report.printTable(results, { byAgent: isEverything })
  // The warnings of a year's logs would hide those of the few that have changed.
  report.printProblems(isEverything && !json ? results.filter(isNews) : results)
  const failed = results.filter(({ status }) => status === 'failed').length
  if (failed < results.length) {
    note(`${totalText(results)}. ${store.isPersonal ? 'Your personal store' : 'The store'} is ${fromHome(store.dir)}`)
    if (isEverything && results.some(({ status }) => status === 'imported'))
      note('The sessions stay out of git. "dsl copy" or "dsl redact" writes one that can be committed.')
    if (!json) suggestNext(store, results)
  }
  return failed > 0 ? 1 : 0
}

export async function run(args: Args): Promise<number> {
  const report = new Report(args.json)
  const isEverything = args.paths.length === 0
  const store = await (isEverything ? storeOf : projectStore)({ ...args, onWarning: (text) => report.warn({ text }) })
  try {
    const paths = isEverything ? usualHomes(store, report, args.watch) : args.paths
    const job = {
      store,
      paths,
      options: { id: args.id, isPrivate: isEverything || args.private },
      isEverything,
      report,
    }
    return await (args.watch ? watch(job) : importOnce(job, args.json))
  } finally {
    // An import that ends in an error still has its warnings to give.
    report.printProblems([])
  }
}
