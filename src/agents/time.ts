// The time of a line, which an agent gives as a date or as milliseconds.
export function timeOf(timestamp: unknown): number | undefined {
  const time = typeof timestamp === 'string' ? Date.parse(timestamp) : timestamp
  return Number.isSafeInteger(time) ? (time as number) : undefined
}
