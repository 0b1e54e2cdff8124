// `dsl stats`
import { oneLine } from '../../model/inert.ts'
import { stats, type StatsOptions } from '../../query/stats.ts'
import type { Stats } from '../../query/tally.ts'
import { costText } from '../../trajectory/cost.ts'
import { totalTokens } from '../../trajectory/usage.ts'
import { type Common, locateAll } from '../locate.ts'
import { complain, printJsonLines, printLines, tell } from '../output.ts'
import { tellOfMissingPrices } from '../price-hint.ts'
import { table } from '../table.ts'

type Column = [heading: string, value: (row: Stats) => string | number]

const seconds = (ms: number): number => Math.round(ms / 100) / 10

const MODEL_COLUMNS: Column[] = [
  ['INPUT', ({ usage }) => usage.inputTokens],
  ['CACHE READ', ({ usage }) => usage.cacheReadTokens],
  ['CACHE WRITE', ({ usage }) => usage.cacheWriteTokens],
  ['OUTPUT', ({ usage }) => usage.outputTokens],
  ['COST', costText],
  ['INHERITED', (row) => totalTokens(row.inheritedUsage)],
  ['CALLS', (row) => row.modelCalls],
  ['FAILED', (row) => row.modelErrors],
  ['MODEL s', (row) => seconds(row.modelMs)],
  ['FIRST TOKEN ms', (row) => row.firstTokenMs ?? ''],
]

const TOOL_COLUMNS: Column[] = [
  ['TOOL RUNS', (row) => row.toolCalls],
  ['FAILED', (row) => row.toolErrors],
  ['TOOL s', (row) => seconds(row.toolMs)],
]

export async function run(
  args: Common & StatsOptions & Required<Pick<StatsOptions, 'sessions' | 'by'>>,
): Promise<number> {
  const { store, ids } = await locateAll(args, args.sessions)
  let exitCode = 0
  const onError = (error: Error): void => {
    complain(error.message)
    exitCode = 1
  }
  const sessions = args.sessions.length > 0 ? ids : undefined
  const { rows, total } = await stats(store, { ...args, sessions, onError })
  const columns = [...(args.by === 'tool' ? [] : MODEL_COLUMNS), ...(args.by === 'model' ? [] : TOOL_COLUMNS)]
  const cells = [...rows, total].map((row) => [oneLine(row.name), ...columns.map(([, value]) => value(row))])
  const headings = [args.by.toUpperCase(), ...columns.map(([heading]) => heading)]
  await (args.json ? printJsonLines([...rows, { ...total, total: true }]) : printLines(table(headings, cells)))
  if (args.json || args.by === 'tool') return exitCode
  if (total.cost) tell('Costs are estimates.')
  tellOfMissingPrices(total, store.context.priceFiles)
  return exitCode
}
