// The outline of a run as a table for a terminal.
import { inert } from '../model/inert.ts'
import { sumCounts } from '../model/line-diff.ts'
import { baseName, counted, withShortPaths } from '../model/words.ts'
import {
  type AnswerRow,
  type CallRow,
  outcomeText,
  type OutlineRow,
  type PromptRow,
  withoutDirectory,
} from '../trajectory/outline.ts'
import { countsText } from './changes-text.ts'
import { wrapped } from './notes.ts'
import { colour } from './output.ts'
import { type Column, preview, table } from './table.ts'
import { shortened } from './transcript-text.ts'

type StepRow = CallRow | AnswerRow

const SUBJECT_CELLS = 160

const OUTCOME_COLOURS = { ok: colour.dim, failed: colour.red, running: colour.yellow, none: colour.yellow }

function outcomeCell(row: StepRow): string {
  if (row.kind === 'call') return OUTCOME_COLOURS[row.outcome](outcomeText(row))
  return row.kind === 'failure' ? colour.red('failed') : ''
}

/** The changed lines of all of a call's files. The files are named unless the subject is just that one file. */
function changesCell(row: StepRow): string {
  if (row.kind !== 'call' || row.files.length === 0) return ''
  const { files, action } = row
  const { path, status } = files[0]!
  const binary = files.every((file) => file.binary) || undefined
  const counts = countsText({ path, status, binary, ...sumCounts(files.filter((file) => !file.binary)) })
  const name = action === 'edit' ? '' : baseName(path)
  const place = files.length > 1 ? counted(files.length, 'file') : name
  const doubt = files.some(({ byStep }) => byStep) && '(step)'
  return preview([counts, doubt, place].filter(Boolean).join(' '))
}

function columnsFor(cwd: string | undefined): Column<StepRow>[] {
  const subjectOf = (row: StepRow): string =>
    preview(row.kind === 'call' ? withoutDirectory(row.subject, cwd) : row.text, SUBJECT_CELLS)
  return [
    { cell: ({ step }) => colour.dim(step) },
    { cell: (row) => (row.kind === 'call' ? preview(row.tool) : colour.blue('answer')), minWidth: 11, maxWidth: 16 },
    { cell: (row) => withShortPaths(subjectOf(row)), pipedCell: subjectOf, minWidth: 24 },
    { cell: outcomeCell },
    { cell: changesCell, minWidth: 10, maxWidth: 22 },
  ]
}

function promptLines({ text }: PromptRow, full: boolean): string[] {
  const lines = inert(text)
    .split('\n')
    // `wrapped` leaves an indented line as it is, and a pasted one may be long.
    .flatMap((line) => wrapped(line.replaceAll('\t', ' ').trim(), { indent: 2, breaksWords: true }))
    .filter((line) => line.trim())
    .map((line) => colour.cyan(`>${line.slice(1)}`))
  return full ? lines : shortened(lines)
}

/** `cwd` is the agent's directory, which is left off the paths in it. */
export function stepLines(rows: readonly OutlineRow[], { cwd, full }: { cwd?: string; full: boolean }): string[] {
  const steps = rows.filter((row) => row.kind !== 'prompt')
  const lines = table(columnsFor(cwd), steps).values()
  return rows.flatMap((row, at) =>
    row.kind === 'prompt' ? [...(at > 0 ? [''] : []), ...promptLines(row, full)] : lines.next().value!,
  )
}
