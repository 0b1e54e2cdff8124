// Numbers and times as the page shows them.
import { compactNumber } from '../../model/words.ts'
import { type Cost, costText, unpricedText } from '../../trajectory/cost.ts'
import { contextTokens, type Tokens, totalTokens } from '../../trajectory/usage.ts'

export const short = compactNumber
export const whole = (count: number): string => count.toLocaleString('en')

export function duration(ms: number | undefined): string {
  if (!ms) return ''
  if (ms < 1000) return `${ms} ms`
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`
  const minutes = Math.floor(ms / 60_000)
  return minutes < 60
    ? `${minutes} min ${Math.floor(ms / 1000) % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

export function inAndOut(usage: Tokens | undefined): string {
  return usage && totalTokens(usage) > 0 ? `${short(contextTokens(usage))} in · ${short(usage.outputTokens)} out` : ''
}

export function tokens(usage: Tokens | undefined): string {
  return usage && totalTokens(usage) > 0 ? `${short(totalTokens(usage))} tokens` : ''
}

export function estimate(cost: Cost = {}): string {
  const missing = unpricedText(cost)
  return joined(cost.cost && `${costText(cost)} (estimate)`, missing && `${missing}: add one to prices.json`)
}

/** The facts that are known, in a line. */
export const joined = (...facts: unknown[]): string => facts.filter(Boolean).join(' · ')

export const pretty = (value: unknown): string => JSON.stringify(value, undefined, 2)
export const classes = (...names: unknown[]): string => names.filter(Boolean).join(' ')
