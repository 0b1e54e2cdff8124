import type { CacheBreak, Change } from '../../projection/changes.ts'
import type { Diff, DiffSide } from '../../projection/diff.ts'
import { excerpts } from '../../projection/difference.ts'
import { contextTokens } from '../../projection/usage.ts'
import { diff } from '../../session/diff.ts'
import type { SessionLog } from '../../session/log.ts'
import { type Common, openLog } from '../locate.ts'
import { colour, counted, inert, printJsonLines, printLines } from '../output.ts'
import { table } from '../table.ts'

const PARTS = {
  system: 'System prompt',
  tools: 'Tools',
  settings: 'Settings',
  messages: 'Messages',
  'tool-calls': 'Tool calls',
}
const DIVERGENCES = {
  request: 'in what the model was given',
  answer: 'in what the model answered',
  end: 'after the last model call that both made',
}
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

function divergenceLine({ a, b, divergesIn, changes, same }: Diff): string {
  if (same) return 'No differences.'
  const place = ({ divergence }: DiffSide): string =>
    divergence!.step ? `step ${divergence!.step} (seq ${divergence!.seq})` : 'the end'
  if (!a.divergence)
    return `First divergence: ${inert(`${PARTS[changes[0]!.part].toLowerCase()} ${changes[0]!.path}`.trim())}.`
  return `First divergence: ${place(a)} of A and ${place(b)} of B, ${DIVERGENCES[divergesIn!]}.`
}

function cacheLine(broke: CacheBreak | null): string {
  if (!broke) return 'The cacheable prefix is intact: one request begins with the other.'
  const offset = broke.offset === undefined ? '' : `, after ${counted(broke.offset, 'character')}`
  return `The cacheable prefix broke at ${broke.part}${inert(broke.path)}${offset}.`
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
  return table(['', 'A', 'B', 'B - A'], rows)
}

export async function run(args: Common & { a: string; b: string; full?: boolean }): Promise<number> {
  const [a, b] = [await side(args, args.a), await side(args, args.b)]
  const result = await diff(a.log, b.log, { atA: a.at, atB: b.at })
  const sections = Object.entries(PARTS).flatMap(([part, title]) => {
    const changes = result.changes.filter((change) => change.part === part)
    const shown = args.full ? changes : changes.slice(0, SHOWN_CHANGES)
    const more =
      changes.length > shown.length
        ? [colour.dim(`  … ${counted(changes.length - shown.length, 'more change')} (--full shows them)`)]
        : []
    return changes.length > 0 ? ['', colour.bold(title), ...shown.flatMap(changeLines), ...more] : []
  })
  const cache = result.cacheBreak === undefined ? [] : [cacheLine(result.cacheBreak)]
  await (args.json
    ? printJsonLines([result])
    : printLines([divergenceLine(result), ...cache, ...sections, '', ...totalsLines(result)]))
  return result.same ? 0 : 1
}
