// The service tiers that requests ask for and responses name.
import { asText, type Fields } from '../model/json.ts'
import type { Usage } from '../model/messages.ts'

/** The words that leave the choice of a tier to the provider. */
const OPEN_TIERS = new Set(['auto', 'unspecified'])

/** What providers call the tier that their list prices are for. A call in an open tier is priced the same. */
const STANDARD_TIERS = new Set(['default', 'standard', 'standard_only', 'on_demand', ...OPEN_TIERS])

export function isStandardTier(tier: unknown): boolean {
  return STANDARD_TIERS.has(tier as string)
}

/** The first of a response's words for its tier that is not the standard one. */
export function tierAmong(...words: unknown[]): string | undefined {
  return words.map((word) => asText(word).toLowerCase()).find((tier) => tier && !isStandardTier(tier))
}

/** The tier that a request's settings ask for, if that is not the standard one. */
export function requestedTier({ speed, service_tier: tier, serviceTier }: Fields): string | undefined {
  return tierAmong(speed === 'fast' && speed, tier, serviceTier)
}

/**
 * A call whose usage has no tier is priced in the tier that its request asks for. So where the provider says that it
 * served such a request in the standard tier, the usage must say so. `words` are the response's words for its tier.
 */
export function withServedTier(usage: Usage | undefined, words: unknown[], settings: Fields): Usage | undefined {
  if (!usage || usage.serviceTier || !requestedTier(settings)) return usage
  const tiers = words.map((word) => asText(word).toLowerCase()).filter((tier) => tier && !OPEN_TIERS.has(tier))
  return tiers.length > 0 ? { ...usage, serviceTier: tierAmong(...tiers) ?? 'standard' } : usage
}
