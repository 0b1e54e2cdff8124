// A count, a duration, a day and a path in words, as both the CLI and the page give them.
export function counted(count: number, noun: string): string {
  // `toLocaleString` would first load the locale's data, which is a tenth of a short command's time.
  const grouped = String(count).replace(/\B(?=(\d{3})+$)/g, ',')
  return `${grouped} ${noun}${count === 1 ? '' : 's'}`
}

let compact: Intl.NumberFormat | undefined

/** `950`, `12.3K` or `1.2M`. */
export function compactNumber(count: number): string {
  compact ??= new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 })
  return compact.format(count)
}

/** A duration in one unit: `180 ms`, `3.6 s`, `42 s`, `4 min` or `2.5 h`. */
export function roughDuration(ms: number): string {
  const size = Math.abs(ms)
  if (size < 999.5) return `${Math.round(ms)} ms`
  if (size < 9950) return `${(ms / 1000).toFixed(1)} s`
  if (size < 99_500) return `${Math.round(ms / 1000)} s`
  if (size < 99.5 * 60_000) return `${Math.round(ms / 60_000)} min`
  return `${compactNumber(ms / 3_600_000)} h`
}

/** The local day of a time, as `2026-12-31`. */
export function dayOf(time: number): string {
  const date = new Date(time)
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()]
    .map((part) => String(part).padStart(2, '0'))
    .join('-')
}

/** Stands for a name that the log does not give. */
export const UNKNOWN = '(unknown)'

/** The last part of a path from any system. */
export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path
}

/** All but the last two parts of a long path. */
const PATH_START = /(?<![^\s"'=])(?:\/[^\s/]+){3,}(?=(?:\/[^\s/]+){2})/g

/** In a short line, a path's end says more than its start. */
export function withShortPaths(text: string): string {
  return text.replace(PATH_START, '…')
}

/** git's letter for what has become of a file. */
export const STATUS_LETTERS = { added: 'A', modified: 'M', deleted: 'D', renamed: 'R' }
