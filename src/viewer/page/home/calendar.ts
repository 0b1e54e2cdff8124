// Lays days out along the axis of a chart.
import { dayOf } from '../../../model/words.ts'

/** Up to this many days, each has its place, also if nothing was spent on it. */
const FULL_DAYS = 120

/** In a longer chart, more days than this without any spending become one gap. */
const GAP_DAYS = 7

const DAY_MS = 24 * 60 * 60 * 1000

/** A day, or else a gap of so many days. */
export type Slot = string | number

/** Noon is on the same day whichever way the clocks change. */
const noonOf = (day: string): number => new Date(`${day}T12:00`).getTime()
const daysBetween = (first: string, last: string): number => Math.round((noonOf(last) - noonOf(first)) / DAY_MS)

/** These days in order, with the days or the gaps between them. */
export function slotsOf(days: string[]): Slot[] {
  const sorted = [...new Set(days)].toSorted()
  const isLong = sorted.length > 0 && daysBetween(sorted[0]!, sorted.at(-1)!) > FULL_DAYS
  return sorted.flatMap((day, index): Slot[] => {
    const next = sorted[index + 1]
    const idle = next ? daysBetween(day, next) - 1 : 0
    if (isLong && idle > GAP_DAYS) return [day, idle]
    return [day, ...Array.from({ length: idle }, (_, offset) => dayOf(noonOf(day) + (offset + 1) * DAY_MS))]
  })
}
