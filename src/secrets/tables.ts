// The values that a table gives to a name: in Markdown, as a database's client prints it, or as CSV.
import type { Assigned, Name } from './assignments.ts'
import { type Line, lineAfter, lineBefore, linesAfter } from './lines.ts'
import { isVariable } from './names.ts'

const RULED_LINE = /^[\s|:+=─┼├┤╪═-]*[-─=═]{2}[\s|:+=─┼├┤╪═-]*$/

/** The delimiter of a table whose columns are lined up with spaces. */
const GAP = '  '

/** A quoted field of CSV may hold the delimiter. */
function cellsOf({ text, start }: Line, delimiter: string): Line[] {
  const cell =
    delimiter === GAP ? /\S+(?: \S+)*/g : new RegExp(`(?<=^|[${delimiter}])(?:"[^"]*"|[^${delimiter}]*)`, 'g')
  return [...text.matchAll(cell)].map(({ 0: found, index }) => ({ text: found, start: start + index }))
}

/** Tables of documentation have a word such as `Required` where others have the value, but not in backticks. */
function valueIn({ text, start }: Line): Assigned {
  const trimmed = text.trim()
  const [, mark = '', value = trimmed] = /^(["`]|\*\*)(.*)\1$/.exec(trimmed) ?? []
  const isLabel = mark !== '`' && /^[A-Z][A-Za-z]+$|\s/.test(value)
  return { value, start: start + text.indexOf(trimmed) + mark.length, place: isLabel ? 'mention' : 'setting' }
}

function column(text: string, at: number, delimiter: string, index: number, width: number): Assigned[] {
  const values: Assigned[] = []
  for (const line of linesAfter(text, at)) {
    if (RULED_LINE.test(line.text)) continue
    const cells = cellsOf(line, delimiter)
    // The last row of a stream may be incomplete.
    const isCut = line.start + line.text.length === text.length && cells.length > index
    if (cells.length !== width && !isCut) break
    values.push(valueIn(cells[index]!))
  }
  return values
}

/** Programs head such columns in capitals. Which cell is whose is a guess, so its value must look like a secret. */
function linedUpBelow({ name, start, end }: Name, text: string): Assigned[] | undefined {
  if (!/^[A-Z_ ]+$/.test(name)) return undefined
  const before = lineBefore(text, start)
  const header = before + name + lineAfter(text, end)
  if (!/^ *[A-Z][A-Z_-]*(?: +[A-Z][A-Z_-]*)+ *$/.test(header) || !header.trim().includes(GAP)) return undefined
  const count = (line: string): number => cellsOf({ text: line, start: 0 }, GAP).length
  const values = column(text, end, GAP, count(before + name) - 1, count(header))
  return values.length > 0 ? values.map((value) => ({ ...value, place: 'mention' })) : undefined
}

const CELL_END = /^["`*]{0,2} *(?:([|│](?!\|)|[,;\t](?=["\w]))|\r?\n)/
const CELL_START = /([|│,;\t])[\w "`*]*$/

/**
 * The cell after a name that labels a row, or the cells below one that heads a column. Undefined if the name is in no
 * table. `mayHead` is false among the rows of a column that has been read already.
 */
export function cellsUnder(name: Name, text: string, mayHead: boolean): Assigned[] | undefined {
  return delimitedCells(name, text, mayHead) ?? (mayHead ? linedUpBelow(name, text) : undefined)
}

function delimitedCells({ name, start, end }: Name, text: string, mayHead: boolean): Assigned[] | undefined {
  const cellEnd = CELL_END.exec(text.slice(end, end + 60))
  if (!cellEnd) return undefined
  const [before, after] = [lineBefore(text, start), lineAfter(text, end)]
  const delimiter = cellEnd[1] ?? CELL_START.exec(before)?.[1]
  if (!delimiter) return undefined
  const countIn = (part: string): number => part.split(delimiter).length - 1
  const below = (): Assigned[] =>
    mayHead ? column(text, end, delimiter, countIn(before), countIn(before + after) + 1) : []
  if (!/[|│]/.test(delimiter)) {
    const isHeader = `${before}x${after}`.split(delimiter).every((cell) => /^"?\w[\w -]*"?$/.test(cell))
    const values = isHeader ? below() : []
    return values.length > 0 ? values : undefined
  }
  const [nextLine] = linesAfter(text, end)
  // A table that is drawn as a box may have such a line below any row, and always has one below the last.
  const isRuled = nextLine !== undefined && RULED_LINE.test(nextLine.text)
  const isBoxed = isRuled && /^\s*[+├└╞]/.test(nextLine.text)
  const isFirst = /^\s*[|│]?[\w "`*]*$/.test(before)
  const isRow =
    cellEnd[1] !== undefined &&
    (isFirst ? (before === '' && !isVariable(name)) || countIn(before) > 0 : /^\s*[|│]/.test(before))
  const beside =
    isRow && (!isRuled || isBoxed) ? cellsOf({ text: after, start: end }, delimiter).slice(1, 2).map(valueIn) : []
  return [
    // Only in the first column is a name likely to be a label.
    ...beside.map((value): Assigned => (isFirst && !isRuled ? value : { ...value, place: 'mention' })),
    ...(isRuled ? below() : []),
  ]
}
