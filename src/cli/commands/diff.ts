// `dsl diff`
import type { SessionLog } from '../../log/log.ts'
import { excerpts } from '../../model/difference.ts'
import { inert } from '../../model/inert.ts'
import { sameJson } from '../../model/json.ts'
import { counted } from '../../model/words.ts'
import { type Change, describeCacheBreak, PART_NAMES } from '../../query/changes.ts'
import { diff } from '../../query/diff.ts'
import { describeDivergence, describeLinked, type Diff, type DiffSide } from '../../query/parting.ts'
import { costText } from '../../trajectory/cost.ts'
import { contextTokens } from '../../trajectory/usage.ts'
import { type Common, openLog } from '../locate.ts'
import { colour, printJsonLines, printLines } from '../output.ts'
import { table } from '../table.ts'

const SHOWN_ITEMS = 10

async function side(args: Common, name: string): Promise<{ log: SessionLog; at?: string }> {
  const [, session = name, at] = /^(.*)@([^/\\]+)$/.exec(name) ?? []
  return { log: await openLog({ ...args, session }), at }
}

function changeLines({ path, a, b }: Change): string[] {
  const [before, after] = excerpts({ path: [], a, b }).map(inert)
  return [
    ...(path ? [`  ${inert(path)}`] : []),
    ...(a === undefined ? [] : [colour.red(`    - ${before}`)]),
    ...(b === undefined ? [] : [colour.green(`    + ${after}`)]),
    ...(sameJson(a, b) ? [colour.dim('    They differ inside a credential.')] : []),
  ]
}

/** The lines of the first items, and then how many more there are. */
function shortened<T>(items: T[], noun: string, isFull: boolean | undefined, linesOf: (item: T) => string[]): string[] {
  const shown = isFull ? items : items.slice(0, SHOWN_ITEMS)
  const hidden = items.length - shown.length
  return [
    ...shown.flatMap(linesOf),
    ...(hidden > 0 ? [colour.dim(`  … ${counted(hidden, noun)} (--full shows them)`)] : []),
  ]
}

function sectionLines(all: Change[], isFull: boolean | undefined): string[] {
  return Object.entries(PART_NAMES).flatMap(([part, title]) => {
    const changes = all.filter((change) => change.part === part)
    return changes.length > 0 ? ['', colour.bold(title), ...shortened(changes, 'more change', isFull, changeLines)] : []
  })
}

function totalsLines({ a, b }: Diff): string[] {
  const row = (name: string, count: (one: DiffSide) => number): (string | number)[] => [
    name,
    count(a),
    count(b),
    count(b) - count(a),
  ]
  const rows = [
    row('input tokens', ({ usage }) => contextTokens(usage)),
    row('output tokens', ({ usage }) => usage.outputTokens),
    row('time (ms)', ({ ms }) => ms),
  ]
  const costs = (a.cost ?? b.cost) ? [['cost (estimate)', costText(a), costText(b)]] : []
  return table(['', 'A', 'B', 'B - A'], [...rows, ...costs])
}

export async function run(args: Common & { a: string; b: string; full?: boolean; redact: boolean }): Promise<number> {
  const a = await side(args, args.a)
  const b = await side(args, args.b)
  const result = await diff(a.log, b.log, { atA: a.at, atB: b.at, redact: args.redact })
  const sections = sectionLines(result.changes, args.full)
  const linked = shortened(result.linked ?? [], 'more linked session', args.full, (one) => [
    '',
    inert(describeLinked(one)),
    ...sectionLines(one.changes, args.full),
  ])
  const cache = result.cacheBreak === undefined ? [] : [inert(describeCacheBreak(result.cacheBreak))]
  await (args.json
    ? printJsonLines([result])
    : printLines([inert(describeDivergence(result)), ...cache, ...sections, ...linked, '', ...totalsLines(result)]))
  return result.same ? 0 : 1
}
