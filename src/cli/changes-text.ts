// Changed files and patches, as text for a terminal.
import type { ChangedFile, ChangingCall, FileChange, StepChanges } from '../index.ts'
import { inert } from '../model/inert.ts'
import { STATUS_LETTERS } from '../model/words.ts'
import { colour } from './output.ts'
import { type Column, preview, table } from './table.ts'

/** A cut in the middle keeps the letter and the file's own name. */
const NAME_LAYOUT = { minWidth: 32, cutAt: 'middle' } as const

const pathText = (path: string): string => inert(path).replaceAll('\n', '\\n').replaceAll('\t', '\\t')

export function nameText({ status, path, from }: FileChange): string {
  return `${STATUS_LETTERS[status]} ${from ? `${pathText(from)} -> ` : ''}${pathText(path)}`
}

export function countsText({ added, removed, binary, label }: FileChange): string {
  const lines = added === undefined && removed === undefined ? '?' : `+${added ?? '?'} -${removed ?? '?'}`
  return `${binary ? 'binary' : lines}${label === 'unknown' ? ' (unknown)' : ''}`
}

/** Where a change stands, as in `step 1.9` or `your changes before step 2.1`. */
export function placeText({ step, before, byUser }: Pick<StepChanges, 'step' | 'before' | 'byUser'>): string {
  if (step) return `step ${step}`
  return `${byUser ? 'your changes' : 'the changes'} ${before ? `before step ${before}` : 'at the end'}`
}

function callText({ name, command, subagent }: ChangingCall): string {
  return `${subagent ? "a subagent's " : ''}${name}${command ? `: ${command}` : ''}`
}

interface Row {
  step: string
  isFirstOfStep: boolean
  name: string
  counts: string
  cause: string
}

function rowsOf({ step, before, byUser, files, mayHaveWritten = [] }: StepChanges): Row[] {
  const causeOf = ({ calls }: ChangedFile): string => {
    if (calls.length > 0) return calls.map(callText).join(', or ')
    return `${byUser ? 'you' : 'no call'}, ${before ? `before step ${before}` : 'at the end'}`
  }
  const unseen = mayHaveWritten.map((call) => ({ name: '? may have written files', counts: '', cause: callText(call) }))
  return [
    ...files.map((file) => ({ name: nameText(file), counts: countsText(file), cause: causeOf(file) })),
    ...unseen,
  ].map((row, index) => ({ ...row, step: step ?? '-', isFirstOfStep: index === 0 }))
}

const COLUMNS: Column<Row>[] = [
  { cell: ({ step, isFirstOfStep }) => (isFirstOfStep ? step : ''), pipedCell: ({ step }) => step },
  { cell: ({ name }) => name, ...NAME_LAYOUT },
  { cell: ({ counts }) => counts },
  { cell: ({ cause }) => colour.dim(preview(cause)), minWidth: 12, priority: 1 },
]

/** One row for each file. */
export function changeLines(steps: readonly StepChanges[]): string[] {
  return table(COLUMNS, steps.flatMap(rowsOf))
}

/** One row for each file, with no step or cause. */
export function fileLines(files: readonly FileChange[]): string[] {
  return table([{ cell: nameText, ...NAME_LAYOUT }, { cell: countsText }], files, { indent: 2 })
}

/** A patch for a person to read. Its control characters are escaped, so `git apply` may not take it. */
export function patchLines(patch: string): string[] {
  const paint = (line: string): string => {
    if (/^(diff --git|--- |\+\+\+ )/.test(line)) return colour.bold(line)
    if (line.startsWith('@@')) return colour.cyan(line)
    return line.startsWith('+') ? colour.green(line) : line.startsWith('-') ? colour.red(line) : line
  }
  const readable = patch.replace(/^GIT binary patch\n(?:(?!diff --git ).*\n)*/gm, 'Binary files differ\n')
  return inert(readable).split('\n').slice(0, -1).map(paint)
}
