// Token counts, between the providers' ways of counting and dsl's.
import type { Usage } from '../model/messages.ts'

type Counts = { [Name in keyof Usage]?: number | null }

/** Leaves out the counts that are zero, so that every source gives usage in one form. Undefined if it counts nothing. */
export function usageFrom(counts: Counts): Usage | undefined {
  const { inputTokens, outputTokens } = counts
  if (typeof (inputTokens ?? outputTokens) !== 'number') return undefined
  const usage: Usage = { inputTokens: Math.max(inputTokens ?? 0, 0), outputTokens: outputTokens ?? 0 }
  for (const name of Object.keys(counts) as (keyof Usage)[]) if (counts[name]) usage[name] ??= counts[name]
  return usage
}

/** For counts whose input includes the cached tokens. */
export function usageFromAllInput(counts: Counts): Usage | undefined {
  const cached = (counts.cacheReadTokens ?? 0) + (counts.cacheWriteTokens ?? 0)
  return usageFrom({ ...counts, inputTokens: counts.inputTokens && counts.inputTokens - cached })
}

export function addUsage(a: Usage, b: Usage): Usage {
  const names = Object.keys({ ...a, ...b }) as (keyof Usage)[]
  return { ...a, ...Object.fromEntries(names.map((name) => [name, (a[name] ?? 0) + (b[name] ?? 0)])) }
}

export function allInput({ inputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }: Usage): number {
  return inputTokens + cacheReadTokens + cacheWriteTokens
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 }
