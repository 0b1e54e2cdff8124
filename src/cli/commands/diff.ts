// `dsl diff`
import type { SessionLog } from '../../log/log.ts'
import { excerpts } from '../../model/difference.ts'
import { inert } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import { type Change, describeCacheBreak, PART_NAMES } from '../../query/changes.ts'
import { diff } from '../../query/diff.ts'
import { describeDivergence, type Diff, type DiffSide } from '../../query/parting.ts'
import { costText } from '../../trajectory/cost.ts'
import { contextTokens } from '../../trajectory/usage.ts'
import { type Common, openLog } from '../locate.ts'
import { colour, printJsonLines, printLines } from '../output.ts'
import { table } from '../table.ts'

const SHOWN_CHANGES = 10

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
  ]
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

export async function run(args: Common & { a: string; b: string; full?: boolean }): Promise<number> {
  const a = await side(args, args.a)
  const b = await side(args, args.b)
  const result = await diff(a.log, b.log, { atA: a.at, atB: b.at })
  const sections = Object.entries(PART_NAMES).flatMap(([part, title]) => {
    const changes = result.changes.filter((change) => change.part === part)
    const shown = args.full ? changes : changes.slice(0, SHOWN_CHANGES)
    const more =
      changes.length > shown.length
        ? [colour.dim(`  … ${counted(changes.length - shown.length, 'more change')} (--full shows them)`)]
        : []
    return changes.length > 0 ? ['', colour.bold(title), ...shown.flatMap(changeLines), ...more] : []
  })
  const cache = result.cacheBreak === undefined ? [] : [inert(describeCacheBreak(result.cacheBreak))]
  await (args.json
    ? printJsonLines([result])
    : printLines([inert(describeDivergence(result)), ...cache, ...sections, '', ...totalsLines(result)]))
  return result.same ? 0 : 1
}
