// Token counts, and their sums.
import type { SessionEvent } from '../model/events.ts'
import { type Fields, isCount, isObject } from '../model/json.ts'
import type { Usage } from '../model/messages.ts'

export type Tokens = Required<Omit<Usage, 'cacheWrite1hTokens' | 'serviceTier' | 'costUsd'>>

export const NO_TOKENS: Tokens = Object.freeze({
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  reasoningTokens: 0,
})

const KEYS = Object.keys(NO_TOKENS) as (keyof Tokens)[]

function tokens(count: (key: keyof Tokens) => number): Tokens {
  const result = { ...NO_TOKENS }
  for (const key of KEYS) result[key] = count(key)
  return result
}

/** A response's tokens stand once, in `data.usage`. The stream's copy lies deeper, and is not counted. */
export function usageOf(event: SessionEvent, field: 'usage' | 'inheritedUsage' = 'usage'): Tokens | undefined {
  const usage = isObject(event.data) && (event.data as Fields)[field]
  return isObject(usage) ? tokens((key) => (isCount(usage[key]) ? usage[key] : 0)) : undefined
}

export function addTokens(a: Tokens, b: Tokens | undefined): Tokens {
  return b ? tokens((key) => a[key] + b[key]) : a
}

/** All that the model read, cached or not. */
export function contextTokens(usage: Tokens): number {
  return usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens
}

export function totalTokens(usage: Tokens): number {
  return contextTokens(usage) + usage.outputTokens
}
