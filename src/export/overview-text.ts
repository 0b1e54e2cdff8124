// The start of a fixture's text: each prompt, and its steps with the files that they changed.
import { oneLine } from '../model/inert.ts'
import { type CallRow, outcomeText, type OutlineRow, withoutDirectory } from '../trajectory/outline.ts'
import type { Entry } from './conversation-text.ts'
import { shortName, textLines } from './text-lines.ts'

/** The widths are fixed, so that one longer cell does not change every line. */
const STEP_WIDTH = 6
const OUTCOME_WIDTH = 9
const GIST_CHARS = 90

/** Masks a text, and takes out of it what another run would have otherwise. */
type Clean = (text: string, by: 'agent' | 'model') => string

/** Cleans a text, and puts it on one line without the agent's directory. */
type ToLine = (...args: Parameters<Clean>) => string

const cut = (line: string): string => (line.length > GIST_CHARS ? `${line.slice(0, GIST_CHARS)}…` : line)

function fileLine({ status, path, from, added, removed, binary, byStep }: CallRow['files'][0], toLine: ToLine): string {
  const name = [from, path].flatMap((one) => (one ? toLine(one, 'model') : []))
  const counts = binary ? 'binary' : `+${added ?? '?'} -${removed ?? '?'}`
  const doubt = byStep ? ', by this or another call of the step' : ''
  return `${' '.repeat(STEP_WIDTH + OUTCOME_WIDTH + 4)}${status} ${name.join(' -> ')}, ${counts}${doubt}`
}

/** Each line starts with a step's number or with spaces, so no logged text can pass for a heading. */
function stepLines(row: Exclude<OutlineRow, { kind: 'prompt' }>, toLine: ToLine): string[] {
  const line = (outcome: string, text: string): string =>
    `${row.step.padEnd(STEP_WIDTH)} ${outcome.padEnd(OUTCOME_WIDTH)} ${text}`.trimEnd()
  if (row.kind !== 'call') return [line(row.kind, cut(toLine(row.text, row.kind === 'answer' ? 'model' : 'agent')))]
  return [
    line(outcomeText(row), `${shortName(row.tool)}  ${cut(toLine(row.subject, 'model'))}`),
    ...row.files.map((file) => fileLine(file, toLine)),
  ]
}

export function overviewEntries(rows: readonly OutlineRow[], clean: Clean, cwd = ''): Entry[] {
  const dir = clean(cwd, 'model')
  const toLine: ToLine = (text, by) => oneLine(withoutDirectory(clean(text, by), dir))
  const entries: Entry[] = []
  let prompts = 0
  for (const row of rows) {
    if (row.kind === 'prompt') {
      entries.push({ heading: `prompt ${++prompts}`, lines: textLines(clean(row.text, 'agent')) })
      continue
    }
    if (entries.at(-1)?.heading !== 'steps') entries.push({ heading: 'steps', lines: [] })
    entries.at(-1)!.lines.push(...stepLines(row, toLine))
  }
  return entries
}
