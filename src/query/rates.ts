// What a call's tokens cost at given rates, whether those are the user's or the price list's.
import type { Charge } from '../trajectory/marks.ts'

export const RATE_NAMES = ['input', 'output', 'cacheRead', 'cacheWrite', 'cacheWrite1h'] as const

/** US dollars for a million tokens of each kind. A cache rate that is absent is that of the more general kind. */
export type Rates = Partial<Record<(typeof RATE_NAMES)[number], number>>

export function costAt(rates: Rates, { usage, cacheWrite1hTokens = 0 }: Charge): number {
  const { input = 0, output = 0, cacheRead = input, cacheWrite = input, cacheWrite1h = cacheWrite } = rates
  const hourTokens = Math.min(cacheWrite1hTokens, usage.cacheWriteTokens)
  const written = hourTokens * cacheWrite1h + (usage.cacheWriteTokens - hourTokens) * cacheWrite
  return (usage.inputTokens * input + usage.outputTokens * output + usage.cacheReadTokens * cacheRead + written) / 1e6
}
