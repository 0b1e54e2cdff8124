// Tables, and text and times that fit their cells.
import stringWidth from 'string-width'
import { oneLine } from '../model/inert.ts'
import { colour } from './output.ts'

const graphemes = new Intl.Segmenter()

export function screenWidth(): number {
  return process.stdout.columns || 160
}

/** One line of inert text, cut to a number of terminal cells. */
export function preview(text: string, width: number): string {
  const line = oneLine(text.slice(0, width * 8))
  if (text.length <= width * 8 && stringWidth(line) <= width) return line
  if (/^[ -~]*$/.test(line.slice(0, width))) return `${line.slice(0, width - 1)}…`
  let kept = ''
  let used = 0
  for (const { segment } of graphemes.segment(line)) {
    if ((used += stringWidth(segment)) >= width) break
    kept += segment
  }
  return `${kept}…`
}

export function padded(text: string, width: number, align: 'left' | 'right' = 'left'): string {
  const space = ' '.repeat(Math.max(width - stringWidth(text), 0))
  return align === 'left' ? text + space : space + text
}

const isAmount = (cell: string | number | undefined): boolean => typeof cell === 'number' || /^[~>]\$/.test(cell ?? '')

/** Numbers go to the right. The cells must already be inert. */
export function table(headings: string[], rows: (string | number)[][]): string[] {
  const text = rows.map((row) => row.map((cell) => cell.toLocaleString('en-US')))
  const columns = headings.map((heading, column) => ({
    width: text.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? '')), heading.length),
    align: rows.some((row) => isAmount(row[column])) ? ('right' as const) : ('left' as const),
  }))
  const line = (cells: string[]): string =>
    columns
      .map(({ width, align }, column) => padded(cells[column] ?? '', width, align))
      .join('  ')
      .trimEnd()
  return [colour.dim(line(headings)), ...text.map(line)]
}

/** `2026-12-31 09:30:00.000` in the user's time zone. A log may hold a time that no calendar has. */
export function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000)
  return Number.isNaN(shifted.getTime()) ? '' : shifted.toISOString().replace('T', ' ').slice(0, -1)
}
