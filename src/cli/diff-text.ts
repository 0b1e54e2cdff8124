// A diff of two runs or two positions, as text for a terminal.
import { blockGist } from '../fold/gist.ts'
import { excerpts } from '../model/difference.ts'
import { inert } from '../model/inert.ts'
import { isObject, sameJson } from '../model/json.ts'
import type { Message, ToolCall } from '../model/messages.ts'
import { counted } from '../model/words.ts'
import { type Change, describeCacheBreak, PART_NAMES } from '../query/changes.ts'
import type { Diff, DiffSide, FinalFiles } from '../query/diff-types.ts'
import { describeDivergence, describeLinked } from '../query/parting.ts'
import { costText } from '../trajectory/cost.ts'
import { contextTokens } from '../trajectory/usage.ts'
import { fileLines, patchLines } from './changes-text.ts'
import { colour } from './output.ts'
import { preview, screenWidth, table } from './table.ts'

const SHOWN_ITEMS = 10
const SHOWN_FILES = 30

const OUTCOMES = { passed: 'passed', failed: 'failed', unknown: 'its exit code is not in the log' }

/** The lines of the first items, and then how many more there are. */
function shortened<T>(items: T[], noun: string, most: number, linesOf: (shown: T[]) => string[]): string[] {
  const hidden = items.length - most
  const more = hidden > 0 ? [colour.dim(`  … ${counted(hidden, noun)} (--full shows them)`)] : []
  return [...linesOf(items.slice(0, most)), ...more]
}

function filesLines({ changes, labels, patch }: FinalFiles, isFull: boolean): string[] {
  if (!changes) return ['The final files cannot be compared here. Run this in a clone of the project.']
  const doubted = (words: string, paths: string[] = []): string[] =>
    paths.length > 0 ? [colour.dim(inert(`  Rebuilt from the log, and ${words}: ${paths.join(', ')}`))] : []
  return [
    changes.length > 0 ? colour.bold('Final files, from A to B') : 'The final files are the same.',
    ...shortened(changes, 'more file', isFull ? Infinity : SHOWN_FILES, fileLines),
    ...doubted('unconfirmed', labels?.unconfirmed),
    ...doubted('unknown', labels?.unknown),
    ...(patch ? ['', ...patchLines(patch)] : []),
  ]
}

function endLines(title: string, { agent, test, answer }: DiffSide): string[] {
  const row = (name: string, text: string): string =>
    `  ${colour.dim(name.padEnd(11))}  ${preview(text, screenWidth() - 15)}`
  const tests = test && [
    row('Last test', `${test.command} (step ${test.step}${test.session ? ' of a subagent' : ''})`),
    row('Outcome', [OUTCOMES[test.outcome], ...test.counts].join('; ')),
  ]
  return [
    colour.bold(`${title}${agent ? `, in ${agent}` : ''}`),
    ...(tests ?? (agent ? [row('Last test', 'none')] : [])),
    row('Last answer', answer ?? 'none'),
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
    ...(a.steps === undefined ? [] : [row('steps', ({ steps = 0 }) => steps)]),
    row('input tokens', ({ usage }) => contextTokens(usage)),
    row('output tokens', ({ usage }) => usage.outputTokens),
    row('time (ms)', ({ ms }) => ms),
  ]
  const costs = (a.cost ?? b.cost) ? [['cost (estimate)', costText(a), costText(b)]] : []
  return table(['', 'A', 'B', 'B - A'], [...rows, ...costs])
}

/** A whole message, call or tool that only one side has, in one line. */
function entryText({ part, path, a, b }: Change): string | undefined {
  const entry = a ?? b
  if ((a !== undefined && b !== undefined) || !isObject(entry) || !/^(\[\d+\]|[\w-]+)$/.test(path)) return undefined
  if (part === 'tool-calls') return `${path} ${blockGist({ ...(entry as unknown as ToolCall), type: 'tool-call' })}`
  if (part !== 'messages') return part === 'tools' ? path : undefined
  const { role, content } = entry as unknown as Message
  return `${path} ${role}: ${content.map(blockGist).join(' ')}`
}

function changeLines(change: Change): string[] {
  const { path, a, b } = change
  const entry = entryText(change)
  if (entry !== undefined) {
    const text = preview(entry, screenWidth() - 4)
    return [a === undefined ? colour.green(`  + ${text}`) : colour.red(`  - ${text}`)]
  }
  const [before, after] = excerpts({ path: [], a, b }).map(inert)
  return [
    ...(path ? [`  ${inert(path)}`] : []),
    ...(a === undefined ? [] : [colour.red(`    - ${before}`)]),
    ...(b === undefined ? [] : [colour.green(`    + ${after}`)]),
    ...(sameJson(a, b) ? [colour.dim('    They differ inside a credential.')] : []),
  ]
}

function sectionLines(all: Change[], most: number): string[] {
  return Object.entries(PART_NAMES).flatMap(([part, title]) => {
    const changes = all.filter((change) => change.part === part)
    const lines = shortened(changes, 'more change', most, (shown) => shown.flatMap(changeLines))
    return changes.length > 0 ? ['', colour.bold(title), ...lines] : []
  })
}

function requestLines(result: Diff, isFull: boolean): string[] {
  const { a, b, changes, linked = [], cacheBreak } = result
  const verdict = [describeDivergence(result), ...(cacheBreak === undefined ? [] : [describeCacheBreak(cacheBreak)])]
  if (a.agent && b.agent && a.agent !== b.agent && !isFull) {
    const count = counted(changes.length, 'change')
    return [...verdict, `Two agents word their requests differently throughout (--full shows the ${count}).`]
  }
  const most = isFull ? Infinity : SHOWN_ITEMS
  return [
    ...verdict.map(inert),
    ...sectionLines(changes, most),
    ...shortened(linked, 'more linked session', most, (shown) =>
      shown.flatMap((one) => ['', inert(describeLinked(one)), ...sectionLines(one.changes, most)]),
    ),
  ]
}

/** For two runs that differ, what helps to choose between them comes first. */
export function diffLines(result: Diff, [idA, idB]: [string, string], isFull: boolean): string[] {
  const { same, a, b, files } = result
  if (same || a.steps === undefined) return [...requestLines(result, isFull), '', ...totalsLines(result)]
  return [
    ...(files ? [...filesLines(files, isFull), ''] : []),
    ...endLines(`A: ${idA}`, a),
    ...endLines(`B: ${idB}`, b),
    '',
    ...totalsLines(result),
    '',
    ...requestLines(result, isFull),
  ]
}
