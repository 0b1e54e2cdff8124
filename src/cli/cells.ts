// Numbers, times and paths as a table shows them: rounded for a person, and exact in a pipe.
import { sep } from 'node:path'
import { homeOf } from '../io/user-dirs.ts'
import { compactNumber, roughDuration } from '../model/words.ts'
import type { Column } from './table.ts'

/** The two forms of a figure. Neither has a space or a comma in a pipe. */
export interface Unit {
  rounded(value: number): string
  exact(value: number): string
}

export const COUNT: Unit = { rounded: compactNumber, exact: String }
export const DURATION: Unit = { rounded: roughDuration, exact: (ms) => `${Math.round(ms) / 1000}s` }

export function figureColumn<Row>(
  heading: string,
  unit: Unit,
  valueOf: (row: Row) => number | undefined,
  priority?: number,
): Column<Row> {
  const textIn = (form: keyof Unit) => (row: Row) => {
    const value = valueOf(row)
    return value === undefined ? '' : unit[form](value)
  }
  return { heading, cell: textIn('rounded'), pipedCell: textIn('exact'), align: 'right', priority }
}

/** `2026-12-31 09:30:00.000` in the user's time zone. A log may hold a time that no calendar has. */
export function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000)
  return Number.isNaN(shifted.getTime()) ? '' : shifted.toISOString().replace('T', ' ').slice(0, -1)
}

/** A path with `~` for the home directory, for a person to read. */
export function fromHome(path: string): string {
  const home = homeOf(process.env)
  return home.length > 1 && (path + sep).startsWith(home + sep) ? `~${path.slice(home.length)}` : path
}
