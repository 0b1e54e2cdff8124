// `dsl stats`
import { oneLine } from '../../model/inert.ts'
import { stats, type StatsOptions } from '../../query/stats.ts'
import type { Stats } from '../../query/tally.ts'
import { shortIds } from '../../store/short-ids.ts'
import type { Store } from '../../store/store.ts'
import { costText, roughCostText } from '../../trajectory/cost.ts'
import { totalTokens } from '../../trajectory/usage.ts'
import { COUNT, DURATION, figureColumn, fromHome } from '../cells.ts'
import { locateAll } from '../locate.ts'
import { note, noteError } from '../notes.ts'
import { printJsonLines, printLines } from '../output.ts'
import { tellOfMissingPrices } from '../price-hint.ts'
import { type Common, mentionPersonalStore } from '../stores.ts'
import { type Column, table, terminalWidth } from '../table.ts'

type Grouping = NonNullable<StatsOptions['by']>

const figure = figureColumn<Stats>

const MAIN_COLUMNS: Column<Stats>[] = [
  { heading: 'COST', cell: roughCostText, pipedCell: costText, align: 'right' },
  figure('TOKENS', COUNT, ({ usage }) => totalTokens(usage)),
  figure('CALLS', COUNT, (row) => row.modelCalls, 11),
  figure('MODEL-TIME', DURATION, (row) => row.modelMs, 10),
]

const TOOL_COLUMNS = [
  figure('TOOL-RUNS', COUNT, (row) => row.toolCalls, 9),
  figure('FAILED', COUNT, (row) => row.toolErrors, 8),
  figure('TOOL-TIME', DURATION, (row) => row.toolMs, 4),
]

const DETAIL_COLUMNS = [
  figure('OUTPUT', COUNT, ({ usage }) => usage.outputTokens, 7),
  figure('INPUT', COUNT, ({ usage }) => usage.inputTokens, 6),
  figure('CACHE-READ', COUNT, ({ usage }) => usage.cacheReadTokens, 5),
  figure('CACHE-WRITE', COUNT, ({ usage }) => usage.cacheWriteTokens, 3),
  figure('FAILED-CALLS', COUNT, (row) => row.modelErrors, 2),
  figure('INHERITED', COUNT, (row) => totalTokens(row.inheritedUsage), 1),
  figure('FIRST-TOKEN', DURATION, (row) => row.firstTokenMs, 0),
]

function nameColumn(by: Grouping, store: Store): Column<Stats> {
  const whole = ({ name }: Stats): string => oneLine(name)
  const column = { heading: by.toUpperCase(), cell: whole, pipedCell: whole }
  if (by === 'project') return { ...column, cell: (row) => fromHome(whole(row)), minWidth: 24, cutAt: 'start' }
  if (by !== 'session') return { ...column, minWidth: 28, cutAt: 'middle' }
  const shortId = shortIds(store.ids())
  return { ...column, cell: ({ name }) => shortId(name) }
}

function columnsFor(by: Grouping, store: Store): Column<Stats>[] {
  const figures =
    by === 'tool' ? TOOL_COLUMNS : [...MAIN_COLUMNS, ...(by === 'model' ? [] : TOOL_COLUMNS), ...DETAIL_COLUMNS]
  return [nameColumn(by, store), ...figures]
}

export async function run(
  args: Common & StatsOptions & Required<Pick<StatsOptions, 'sessions' | 'by'>>,
): Promise<number> {
  const { store, ids } = await locateAll(args, args.sessions)
  let exitCode = 0
  const onError = (error: Error): void => {
    noteError(error.message)
    exitCode = 1
  }
  const sessions = args.sessions.length > 0 ? ids : undefined
  const { rows, total } = await stats(store, { ...args, sessions, onError })
  if (args.json) await printJsonLines([...rows, { ...total, total: true }])
  else
    await printLines(table(columnsFor(args.by, store), [...(args.by === 'session' ? rows.toReversed() : rows), total]))
  if (!sessions) await mentionPersonalStore(args, store)
  if (args.json || args.by === 'tool') return exitCode
  const inherited = totalTokens(total.inheritedUsage)
  const remarks = [
    total.cost && 'Costs are estimates.',
    inherited > 0 &&
      `The figures leave out ${COUNT.rounded(inherited)} inherited tokens, which a parent, an original or a recording paid for.`,
    terminalWidth() && 'A pipe or --json gets every column, unrounded.',
  ]
  if (remarks.some(Boolean)) note(remarks.filter(Boolean).join(' '))
  tellOfMissingPrices(total, store.context.priceFiles)
  return exitCode
}
