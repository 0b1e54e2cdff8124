/** `2026-12-31 09:30:00.000` in the user's time zone. A log may hold a time that no calendar has. */
export function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000)
  return Number.isNaN(shifted.getTime()) ? '' : shifted.toISOString().replace('T', ' ').slice(0, -1)
}
