// Token counts, between the providers' ways of counting and dsl's.
import { asObject, type Fields, isCount, omit } from '../model/json.ts'
import type { Usage } from '../model/messages.ts'
import { isStandardTier } from '../trajectory/tiers.ts'

type Counts = { [Name in keyof Usage]?: Usage[Name] | null }

/** xAI counts a cost in ticks. */
const TICKS_PER_USD = 1e10

const amount = (value: unknown): number => (typeof value === 'number' && value > 0 ? value : 0)

/**
 * The cost that a gateway or provider puts beside its counts. With the user's own key for the upstream provider,
 * OpenRouter's `cost` is only its fee. Perplexity's `cost` is an object, and DeepInfra has `estimated_cost`.
 */
export function reportedCost(usage: unknown): number {
  const { cost, is_byok: isOwnKey, cost_details: details, cost_in_usd_ticks: ticks } = asObject(usage)
  const upstream = isOwnKey === true ? amount(asObject(details).upstream_inference_cost) : 0
  const total = amount(cost) || amount(asObject(cost).total_cost) || amount(asObject(usage).estimated_cost)
  return total + upstream || amount(ticks) / TICKS_PER_USD
}

/** Leaves out the counts that are zero, so that every source gives usage in one form. Undefined if it counts nothing. */
export function usageFrom(counts: Counts): Usage | undefined {
  const { inputTokens, outputTokens } = counts
  if (typeof (inputTokens ?? outputTokens) !== 'number') return undefined
  const usage: Usage = { inputTokens: Math.max(inputTokens ?? 0, 0), outputTokens: outputTokens ?? 0 }
  for (const name of Object.keys(counts) as (keyof Usage)[])
    if (counts[name] && !isStandardTier(counts[name])) (usage as unknown as Fields)[name] ??= counts[name]
  return usage
}

/** For counts whose input includes the cached tokens. */
export function usageFromAllInput(counts: Counts): Usage | undefined {
  const cached = (counts.cacheReadTokens ?? 0) + (counts.cacheWriteTokens ?? 0)
  return usageFrom({ ...counts, inputTokens: counts.inputTokens && counts.inputTokens - cached })
}

/**
 * For OpenAI's formats. There the output includes the reasoning, but some servers count the reasoning on top, as xAI
 * does, or only in their total, as Gemini does. `usage` is the response's own object, and `counts` is what it says.
 */
export function withAllReasoning(counts: Counts, usage: unknown): Counts {
  const { inputTokens: input, outputTokens: output, reasoningTokens: reasoning } = counts
  if (typeof input !== 'number' || typeof output !== 'number') return counts
  const { total_tokens: total, cache_read_input_tokens: read, cache_creation_input_tokens: written } = asObject(usage)
  const excess = isCount(total) && total > 0 ? total - input - output : undefined
  // A relay for Claude may have the cached tokens in its total, and not in its input.
  const cached = [amount(counts.cacheReadTokens) + amount(counts.cacheWriteTokens), amount(read) + amount(written)]
  const isOfCache = cached.includes(excess ?? 0)
  if (reasoning) {
    const isOnTop =
      excess === undefined ? reasoning > output : excess === reasoning || (excess > reasoning && !isOfCache)
    return isOnTop ? { ...counts, outputTokens: output + reasoning } : counts
  }
  if (excess === undefined || excess <= 0 || isOfCache) return counts
  return { ...counts, outputTokens: output + excess, reasoningTokens: excess }
}

export function addUsage(a: Usage, b: Usage): Usage {
  const names = Object.keys(omit({ ...a, ...b }, 'serviceTier')) as Exclude<keyof Usage, 'serviceTier'>[]
  return { ...b, ...a, ...Object.fromEntries(names.map((name) => [name, (a[name] ?? 0) + (b[name] ?? 0)])) }
}

export function allInput({ inputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }: Usage): number {
  return inputTokens + cacheReadTokens + cacheWriteTokens
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 }
