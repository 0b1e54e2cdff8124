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
import { COUNT, DURATION, type Unit } from './cells.ts'
import { fileLines, patchLines } from './changes-text.ts'
import { wrapped } from './notes.ts'
import { colour } from './output.ts'
import { type Column, preview, screenWidth, table } from './table.ts'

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
  if (!changes) return wrapped('The final files cannot be compared here. Run this in a clone of the project.')
  const doubted = (words: string, paths: string[] = []): string[] =>
    paths.length > 0
      ? wrapped(inert(`Rebuilt from the log, and ${words}: ${paths.join(', ')}`), { indent: 2 }).map(colour.dim)
      : []
  return [
    changes.length > 0 ? colour.bold('Final files, from A to B') : 'The final files are the same.',
    ...shortened(changes, 'more file', isFull ? Infinity : SHOWN_FILES, fileLines),
    ...doubted('unconfirmed', labels?.unconfirmed),
    ...doubted('unknown', labels?.unknown),
    ...(patch ? ['', ...patchLines(patch)] : []),
  ]
}

function endLines(title: string, { agent, test, answer }: DiffSide): string[] {
  const tests = test && [
    ['Last test', `${test.command} (step ${test.step}${test.session ? ' of a subagent' : ''})`],
    ['Outcome', [OUTCOMES[test.outcome], ...test.counts].join('; ')],
  ]
  const rows = [...(tests ?? (agent ? [['Last test', 'none']] : [])), ['Last answer', answer ?? 'none']]
  const columns: Column<string[]>[] = [
    { cell: ([name]) => colour.dim(name) },
    { cell: ([, text]) => preview(text!), minWidth: 20 },
  ]
  return [colour.bold(`${title}${agent ? `, in ${agent}` : ''}`), ...table(columns, rows, { indent: 2 })]
}

/** A row of the totals: its name, A, B and their difference, with the figures in either form. */
type Total = (form: keyof Unit) => string[]

const TOTAL_COLUMNS = ['TOTAL', 'A', 'B', 'B-A'].map((heading, at): Column<Total> => ({
  heading,
  cell: (total) => total('rounded')[at] ?? '',
  pipedCell: (total) => total('exact')[at] ?? '',
  align: at > 0 ? 'right' : undefined,
}))

function totalsLines({ a, b }: Diff): string[] {
  const row =
    (name: string, unit: Unit, valueOf: (one: DiffSide) => number): Total =>
    (form) => [name, ...[valueOf(a), valueOf(b), valueOf(b) - valueOf(a)].map((value) => unit[form](value))]
  return table(TOTAL_COLUMNS, [
    ...(a.steps === undefined ? [] : [row('steps', COUNT, ({ steps = 0 }) => steps)]),
    row('input tokens', COUNT, ({ usage }) => contextTokens(usage)),
    row('output tokens', COUNT, ({ usage }) => usage.outputTokens),
    row('time', DURATION, ({ ms }) => ms),
    ...((a.cost ?? b.cost) ? [() => ['cost (estimate)', costText(a), costText(b)]] : []),
  ])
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

/** An excerpt is wrapped and not cut, since the difference may be at its end. */
function excerptLines(sign: string, excerpt: string): string[] {
  const [first, ...rest] = wrapped(excerpt, { indent: 6, breaksWords: true })
  return [`    ${sign}${first!.slice(5)}`, ...rest]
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
    ...(path ? wrapped(inert(path), { indent: 2 }) : []),
    ...(a === undefined ? [] : excerptLines('-', before!).map(colour.red)),
    ...(b === undefined ? [] : excerptLines('+', after!).map(colour.green)),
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
  const verdict = [
    describeDivergence(result),
    ...(cacheBreak === undefined ? [] : [describeCacheBreak(cacheBreak)]),
  ].flatMap((sentence) => wrapped(inert(sentence)))
  if (a.agent && b.agent && a.agent !== b.agent && !isFull) {
    const count = counted(changes.length, 'change')
    return [
      ...verdict,
      ...wrapped(`Two agents word their requests differently throughout (--full shows the ${count}).`),
    ]
  }
  const most = isFull ? Infinity : SHOWN_ITEMS
  return [
    ...verdict,
    ...sectionLines(changes, most),
    ...shortened(linked, 'more linked session', most, (shown) =>
      shown.flatMap((one) => ['', ...wrapped(inert(describeLinked(one))), ...sectionLines(one.changes, most)]),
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
