// Token counts, between the providers' ways of counting and dsl's.
import { type Fields, omit } from '../model/json.ts'
import type { Usage } from '../model/messages.ts'

type Counts = { [Name in keyof Usage]?: Usage[Name] | null }

/** What providers call the tier that their list prices are for, or the choice that leaves the tier to them. */
const STANDARD_TIERS = new Set(['default', 'standard', 'auto', 'on_demand'])

/** Leaves out the counts that are zero, so that every source gives usage in one form. Undefined if it counts nothing. */
export function usageFrom(counts: Counts): Usage | undefined {
  const { inputTokens, outputTokens } = counts
  if (typeof (inputTokens ?? outputTokens) !== 'number') return undefined
  const usage: Usage = { inputTokens: Math.max(inputTokens ?? 0, 0), outputTokens: outputTokens ?? 0 }
  for (const name of Object.keys(counts) as (keyof Usage)[])
    if (counts[name] && !STANDARD_TIERS.has(counts[name] as string)) (usage as unknown as Fields)[name] ??= counts[name]
  return usage
}

/** For counts whose input includes the cached tokens. */
export function usageFromAllInput(counts: Counts): Usage | undefined {
  const cached = (counts.cacheReadTokens ?? 0) + (counts.cacheWriteTokens ?? 0)
  return usageFrom({ ...counts, inputTokens: counts.inputTokens && counts.inputTokens - cached })
}

export function addUsage(a: Usage, b: Usage): Usage {
  const names = Object.keys(omit({ ...a, ...b }, 'serviceTier')) as Exclude<keyof Usage, 'serviceTier'>[]
  return { ...b, ...a, ...Object.fromEntries(names.map((name) => [name, (a[name] ?? 0) + (b[name] ?? 0)])) }
}

export function allInput({ inputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }: Usage): number {
  return inputTokens + cacheReadTokens + cacheWriteTokens
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 }
