// A count and a day in words, as both the CLI and the page give them.
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`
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
