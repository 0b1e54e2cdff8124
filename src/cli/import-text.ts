// What an import has done, as text for a terminal: a row for each of a few logs, or for each agent, and each warning once.
import type { ImportResult } from '../import/result.ts'
import { oneLine } from '../model/inert.ts'
import { addTo } from '../model/json.ts'
import { counted } from '../model/words.ts'
import { COUNT, figureColumn, fromHome } from './cells.ts'
import { type Column, table } from './table.ts'

export type Imported = Exclude<ImportResult, { status: 'failed' }>

const STATUSES = ['imported', 'extended', 'unchanged'] as const

/** The widths are fixed where they can be, so that the rows which a watch adds later stand under the same headings. */
const LOG_COLUMNS: Column<Imported>[] = [
  { heading: 'SESSION', cell: ({ id }) => id },
  { heading: 'AGENT', cell: ({ format }) => format, padTo: 'claude-code'.length, priority: 4 },
  { heading: 'STATUS', cell: ({ status }) => status, padTo: 'unchanged'.length },
  figureColumn('EVENTS', COUNT, ({ events }) => events, 2),
  figureColumn('ADDED', COUNT, ({ added }) => added, 3),
  {
    heading: 'FROM',
    cell: ({ file }) => oneLine(fromHome(file)),
    pipedCell: ({ file }) => oneLine(file),
    minWidth: 20,
    cutAt: 'start',
    priority: 1,
  },
]

export function logLines(logs: Imported[]): string[] {
  return table(LOG_COLUMNS, logs)
}

/** `homes` gives the directories in which each agent's logs were found, if the user named none. */
export function agentLines(logs: Imported[], homes: Map<string, string[]>): string[] {
  const byAgent = new Map<string, Imported[]>()
  for (const log of logs) addTo(byAgent, log.format, log)
  const count = (agent: string, wanted: string): number =>
    byAgent.get(agent)!.filter(({ status }) => status === wanted).length
  const dirsOf = (agent: string): string[] => (homes.get(agent) ?? []).map(oneLine)
  const from: Column<string> = {
    heading: 'FROM',
    cell: (agent) => dirsOf(agent).map(fromHome).join(', '),
    pipedCell: (agent) => dirsOf(agent).join(', '),
    minWidth: 20,
    cutAt: 'start',
    priority: 1,
  }
  const columns: Column<string>[] = [
    { heading: 'AGENT', cell: String },
    ...STATUSES.map((status) => figureColumn(status.toUpperCase(), COUNT, (agent: string) => count(agent, status))),
    ...(homes.size > 0 ? [from] : []),
  ]
  return table(columns, [...byAgent.keys()].toSorted())
}

/** As in `345 logs: 12 imported, 333 unchanged`. */
export function totalText(results: ImportResult[]): string {
  const counts = [...STATUSES, 'failed'].flatMap((wanted) => {
    const count = results.filter(({ status }) => status === wanted).length
    return count > 0 ? [`${count.toLocaleString('en-US')} ${wanted}`] : []
  })
  return `${counted(results.length, 'log')}: ${counts.join(', ')}`
}

export interface Warning {
  /** Absent for a warning of the store's, whose text names its own subject. */
  file?: string
  text: string
}

/** Equal for warnings that differ only in their paths, quoted names and numbers. */
function kindOf({ text }: Warning): string {
  return text.replace(/"[^"]*"|\S*[\\/\d]\S*/g, '_')
}

export function warningText({ file, text }: Warning): string {
  return file ? `${file}: ${text}` : text
}

/** One text for each kind of warning, with a count and the first example. A kind that only one log has is given in full. */
export function countedWarnings(warnings: Warning[]): string[] {
  const byKind = new Map<string, Warning[]>()
  for (const warning of warnings) addTo(byKind, kindOf(warning), warning)
  return [...byKind.values()].flatMap((alike) => {
    const count = new Set(alike.map(({ file, text }) => file ?? text)).size
    const first = alike[0]!
    if (count === 1) return alike.map(warningText)
    return `${first.file ? `${counted(count, 'log')}, such as` : `${counted(count, 'warning')} like this:`} ${warningText(first)}`
  })
}
