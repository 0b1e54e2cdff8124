// Takes a file's text out of the result of a read tool.
import { asObject, asText, isCount } from '../model/json.ts'
import type { FileEffect } from './file-effect.ts'
import type { Input } from './tools.ts'

/** Without a limit, the tools that number lines show this many. They cut a line at about as many characters. */
const MAX_LINES = 2000
const MAX_LINE_LENGTH = 2000

/** Claude Code puts an arrow or a tab after the number, and opencode and dsh a colon or a bar. */
const NUMBERED_LINE = /^ {0,5}(\d{1,9})(?:→|\t|[:|] ?)(.*)$/s

const PI_NOTICE =
  /\n\n\[(?:Showing lines \d+-\d+ of \d+[^\n]{0,40}|\d+ more lines in file)\. Use offset=\d+ to continue\.?\]$/
const PI_NO_TEXT = /^(?:Read image file \[|\[Line \d+ is )/

function shown(path: string, first: number, lines: string[], isWhole: boolean, isTrimmed?: boolean): FileEffect[] {
  return [isWhole ? { kind: 'copy', path, text: lines.join('\n'), isTrimmed } : { kind: 'lines', path, first, lines }]
}

const hasCutLine = (lines: string[]): boolean => lines.some(({ length }) => length >= MAX_LINE_LENGTH)

function numberedLines(path: string, { limit }: Record<string, unknown>, output: string): FileEffect[] {
  const rows = output.split('\n').map((line) => NUMBERED_LINE.exec(line))
  const numbered = rows.filter((row) => row !== null)
  const first = Number(numbered[0]?.[1])
  const lines = numbered.map(([, , text]) => text!)
  if (numbered.length === 0 || hasCutLine(lines) || numbered.some(([, nth], at) => Number(nth) !== first + at))
    return []
  const reachesEnd = rows.every((row) => row !== null)
    ? lines.length < (isCount(limit) ? limit : MAX_LINES)
    : /^\(End of file/m.test(output)
  return shown(path, first, lines, first === 1 && reachesEnd, true)
}

/** `meta` is what the agent's own log has beside the result. A recording has none. */
export function readEffects(path: string, input: Input, output: string, meta: unknown): FileEffect[] {
  const fields = asObject(input)
  const { content, startLine, numLines, totalLines, truncatedByTokenCap } = asObject(asObject(meta).file)
  if (typeof content === 'string' && isCount(startLine)) {
    const lines = content.split('\n')
    const isWhole = startLine <= 1 && numLines === totalLines
    return hasCutLine(lines) || truncatedByTokenCap ? [] : shown(path, Math.max(startLine, 1), lines, isWhole)
  }
  // Only pi calls the argument `path`, and only pi gives the text as it is.
  if (!asText(fields.path) || 'command' in fields) return numberedLines(path, fields, output)
  const first = isCount(fields.offset) ? Math.max(fields.offset, 1) : 1
  const text = output.replace(PI_NOTICE, '')
  return PI_NO_TEXT.test(output) ? [] : shown(path, first, text.split('\n'), first === 1 && text === output)
}
