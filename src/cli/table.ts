// The one layout for all tables. On a terminal a table fits the width. In a pipe it has every column, for grep and awk.
import truncate from 'cli-truncate'
import measure from 'string-width'
import { oneLine } from '../model/inert.ts'
import { colour } from './output.ts'

const GAP = '  '
/** For a terminal that does not tell its size. */
const DEFAULT_COLUMNS = 80
/** Stands for an empty cell in a pipe, so that awk finds each column under the same number. */
const EMPTY = '-'
const ONE_CELL_EACH = /^[ -~…─│└├]*$/

/** Measuring any other text loads Unicode's tables, which takes longer than most commands' own work. */
const stringWidth = (text: string): number => (ONE_CELL_EACH.test(text) ? text.length : measure(text))

export interface Column<Row> {
  /** A table in which no column has a heading gets no line of headings. */
  heading?: string
  /** One line of inert text, which may have colours. */
  cell: (row: Row) => string
  /** The cell in a pipe, if it differs: a whole id or an exact number. */
  pipedCell?: (row: Row) => string
  align?: 'right'
  /** The cells are padded to at least this width. */
  padTo?: number
  /** On a narrow terminal the cells are cut, down to this width. Without it they stay whole. */
  minWidth?: number
  /** On a terminal, a column with `minWidth` gets no wider than this. */
  maxWidth?: number
  /** The part of a cell that a cut takes out. Default: the end. */
  cutAt?: 'start' | 'middle' | 'end'
  /** If cutting is not enough, columns are dropped, lowest priority first. A column without a priority stays. */
  priority?: number
}

/** Returns the width of the terminal, or undefined for a pipe or a file. */
export function terminalWidth(stream: NodeJS.WriteStream = process.stdout): number | undefined {
  return stream.isTTY ? stream.columns || DEFAULT_COLUMNS : undefined
}

/** How much of a long text a line shows. A pipe has a limit too, since a tool's output may be megabytes long. */
export function screenWidth(): number {
  return terminalWidth() ?? 160
}

function cut(text: string, width: number, position: Column<never>['cutAt'] = 'end'): string {
  // `truncate` takes some microseconds for each character, which adds up over a million rows of plain text.
  if (position === 'end' && ONE_CELL_EACH.test(text.slice(0, width + 1)))
    return text.length <= width ? text : `${text.slice(0, width - 1)}…`
  // It keeps a wide character that lies across the cut, and is then a cell too wide.
  const kept = truncate(text, width, { position })
  return stringWidth(kept) <= width ? kept : cut(text, width - 1, position)
}

/**
 * The start of a text as one inert line, cut to a number of terminal cells. Without a width it is only kept short, for a
 * table to cut: measuring cells is slow, and a pipe has no use for it.
 */
export function preview(text: string, width?: number): string {
  // A cell may hold a surrogate pair, and white space takes less room in a line than in the text.
  const maxChars = width ? width * 2 : terminalWidth() ? screenWidth() * 2 : screenWidth()
  const line = oneLine(text.slice(0, maxChars * 4))
  const isWhole = text.length <= maxChars * 4 && line.length <= maxChars
  const start = isWhole ? line : `${line.slice(0, maxChars - 1).replace(/\p{Surrogate}$/u, '')}…`
  return width ? cut(start, width) : start
}

/** A column that is shown, and its width. */
interface Slot<Row> {
  column: Column<Row>
  width: number
}

const leastWidth = <Row>({ column, width }: Slot<Row>): number => Math.min(width, column.minWidth ?? width)

function totalWidth(widths: number[]): number {
  return widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length)
}

/** Takes each column at the width that its content asks for, and returns those that fit, at the width that they get. */
function fit<Row>(wanted: Slot<Row>[], room: number): Slot<Row>[] {
  const droppable = wanted
    .filter(({ column }) => column.priority !== undefined)
    .toSorted((a, b) => a.column.priority! - b.column.priority!)
  let kept = wanted
  for (const slot of droppable) if (totalWidth(kept.map(leastWidth)) > room) kept = kept.filter((one) => one !== slot)
  // The room that is left goes to the columns that were cut, one cell at a time and in turn.
  const widths = kept.map(leastWidth)
  const canGrow = (at: number): boolean => widths[at]! < Math.min(kept[at]!.width, kept[at]!.column.maxWidth ?? room)
  const hasRoom = (): boolean => totalWidth(widths) < room
  while (hasRoom() && widths.some((_, at) => canGrow(at)))
    for (const at of widths.keys()) if (hasRoom() && canGrow(at)) widths[at]!++
  return kept.map(({ column }, at) => ({ column, width: widths[at]! }))
}

function textOf<Row>(column: Column<Row>, row: Row, isPiped: boolean): string {
  return isPiped ? (column.pipedCell ?? column.cell)(row) : column.cell(row)
}

/** `room` is undefined for a pipe. */
function lineOf<Row>(slots: Slot<Row>[], texts: string[], room: number | undefined): string {
  const cells = slots.slice(0, texts.findLastIndex(Boolean) + 1).map(({ column, width }, at, filled) => {
    const { align, minWidth, cutAt } = column
    const whole = texts[at] || (room === undefined ? EMPTY : '')
    const text = room !== undefined && minWidth !== undefined ? cut(whole, width, cutAt) : whole
    if (at === filled.length - 1 && !align) return text
    const space = ' '.repeat(Math.max(width - stringWidth(text), 0))
    return align ? space + text : text + space
  })
  const line = cells.join(GAP).trimEnd()
  // The columns that are neither cut nor dropped may still be too wide.
  return room === undefined ? line : cut(line, room)
}

/** The lines of a table, each `indent` cells in. On a terminal, a column whose cells are all empty is left out. */
export function table<Row>(columns: Column<Row>[], rows: readonly Row[], { indent = 0 } = {}): string[] {
  const terminal = terminalWidth()
  const room = terminal && Math.max(terminal - indent, 1)
  const wanted = columns.flatMap((column) => {
    const texts = rows.map((row) => textOf(column, row, room === undefined))
    const widest = texts.reduce((most, text) => Math.max(most, stringWidth(text)), 0)
    const width = Math.max(widest, column.heading?.length ?? 0, column.padTo ?? EMPTY.length)
    return widest > 0 || room === undefined ? [{ column, width, texts }] : []
  })
  const slots = room === undefined ? wanted : fit(wanted, room)
  const cells = slots.map(({ column }) => wanted.find((one) => one.column === column)!.texts)
  const line = (texts: string[]): string => ' '.repeat(indent) + lineOf(slots, texts, room)
  const headings = slots.map(({ column }) => column.heading ?? '')
  return [
    ...(headings.some(Boolean) ? [colour.dim(line(headings))] : []),
    ...rows.map((_, at) => line(cells.map((texts) => texts[at]!))),
  ]
}

/**
 * Lays out rows that are printed as they come, so that their widths cannot be measured first. Each column is as wide as its
 * `padTo`, and the last one, which needs a `minWidth`, takes the rest.
 */
export function rowFormatter<Row>(columns: Column<Row>[]): (row: Row) => string {
  const room = terminalWidth()
  const wanted = columns.map((column) => ({ column, width: column.padTo ?? Infinity }))
  const slots = room === undefined ? wanted : fit(wanted, room)
  return (row) =>
    lineOf(
      slots,
      slots.map(({ column }) => textOf(column, row, room === undefined)),
      room,
    )
}
