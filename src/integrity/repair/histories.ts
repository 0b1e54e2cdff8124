import { listedRows, type Row, type Side } from './survey.ts'

/** One history that the surviving rows tell. Two git branches, or two writers, leave more than one. */
export interface Line {
  side: Side
  /** The history that this one leaves, just before its first row. */
  parent?: Line
  /** Its own rows, in order. Seqs may be missing between them. */
  rows: Row[]
  firstSeq: number
  nextSeq: number
}

/** A file's rows as stretches of consecutive seqs, lowest first, so that lines which changed places fall back in order. */
function stretches(rows: Row[]): Row[][] {
  const found: Row[][] = []
  for (const row of rows) {
    if (found.at(-1)?.at(-1)!.nextSeq === row.seq) found.at(-1)!.push(row)
    else found.push([row])
  }
  return found.toSorted((a, b) => a[0]!.seq - b[0]!.seq)
}

function sameBase(a: Side, b: Side): boolean {
  return [a.header?.line, a.fork?.line].join() === [b.header?.line, b.fork?.line].join()
}

class Sorter {
  readonly lines: Line[] = []
  readonly #owners = new Map<string, Line>()
  readonly #placed = new Set<Row>()

  root(side: Side): Line {
    const known = this.lines.find((line) => !line.parent && sameBase(line.side, side))
    const firstSeq = (side.fork?.value.boundary ?? -1) + 1
    return known ?? this.#add({ side, rows: [], firstSeq, nextSeq: firstSeq })
  }

  /** Adds one file's rows. `from` is the history that the file before it led to. Returns the one that this file leads to. */
  take(rows: Row[], from: Line): Line {
    let line = from
    let main: Line | undefined
    for (const stretch of stretches(rows.filter((row) => row.seq >= this.root(from.side).firstSeq))) {
      for (const row of stretch) line = this.#place(row, line)
      // Where a file holds two histories, the next file follows the first of them.
      if (!main || main.nextSeq <= stretch[0]!.seq) main = line
    }
    return main ?? from
  }

  isPlaced(row: Row): boolean {
    return this.#placed.has(row)
  }

  #place(row: Row, from: Line): Line {
    const root = this.root(from.side)
    const key = `${this.lines.indexOf(root)} ${row.seq} ${row.mark}`
    this.#placed.add(row)
    const owner = this.#owners.get(key)
    if (owner) return owner
    // A row that goes on from another history's last row, in the same file, belongs to that history.
    const waiting = this.lines.find((line) => line.nextSeq === row.seq && line.rows.at(-1)?.file === row.file)
    let line = from.nextSeq === row.seq ? from : (waiting ?? from)
    if (line.nextSeq > row.seq) {
      while (line.parent && line.firstSeq >= row.seq) line = line.parent
      line = this.#add({ side: from.side, parent: line, rows: [], firstSeq: row.seq, nextSeq: row.seq })
    }
    line.rows.push(row)
    line.nextSeq = row.nextSeq
    this.#owners.set(key, line)
    return line
  }

  #add(line: Line): Line {
    this.lines.push(line)
    return line
  }
}

/** Sorts every intact row into histories. The first is the one that the manifest on disk describes. */
export function sortIntoLines(sides: Side[]): Line[] {
  const sorter = new Sorter()
  const [ours] = sides as [Side]
  const listedByThem = new Set(sides.slice(1).flatMap(listedRows).flat())
  for (const side of sides) {
    const listed = listedRows(side)
    // A file whose manifest row is lost still has its place, unless a listed file has taken it.
    const taken = new Set(listed.flatMap((rows) => rows[0]?.file.firstSeq ?? []))
    const unlisted = [...side.files.values()].filter(
      ({ firstSeq, rows: [row] }) => side === ours && !taken.has(firstSeq) && !listedByThem.has(row!),
    )
    const files = [...listed, ...unlisted.map((file) => file.rows)].filter((rows) => rows.length > 0)
    let line = sorter.root(side)
    for (const rows of files.toSorted((a, b) => a[0]!.file.firstSeq - b[0]!.file.firstSeq))
      line = sorter.take(rows, line)
  }
  // What is left are rows that git added to a sealed file, and files that no manifest lists.
  for (const side of sides) {
    for (const { rows } of side.files.values()) {
      const left = rows.filter((row) => !sorter.isPlaced(row))
      const from = sorter.lines.findLast((line) => line.parent && line.nextSeq === left[0]?.seq)
      sorter.take(left, from ?? sorter.root(side))
    }
  }
  return sorter.lines
}

/** The rows that lead to the end of a history, those that it shares with its parents included. */
export function pathRows(line: Line): Row[] {
  return line.parent ? [...pathRows(line.parent).filter((row) => row.seq < line.firstSeq), ...line.rows] : line.rows
}
