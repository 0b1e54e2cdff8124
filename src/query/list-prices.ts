// The list prices that are bundled with @pydantic/genai-prices. Nothing is fetched.
import { createRequire } from 'node:module'
import type { ModelInfo, PriceCalculation, PriceOptions } from '@pydantic/genai-prices'
import { nodeDisk } from '../io/node-disk.ts'
import type { Charge } from '../trajectory/marks.ts'
import { contextTokens } from '../trajectory/usage.ts'
import { isBedrockName, spellingsOf } from './model-names.ts'

const PRICES = '@pydantic/genai-prices'
const load = createRequire(import.meta.url)

/** Tells one release of the prices from another, without the time that loading them takes. */
export function listStamp(): string {
  const { size, modifiedAt } = nodeDisk.stat(load.resolve(PRICES))!
  return `${size} ${modifiedAt}`
}

/** A model's entry in the list, and the name and provider that lead to it. */
export interface Listing {
  name: string
  providerId?: string
  model: ModelInfo
}

function calculate(counts: Record<string, number>, name: string, options: PriceOptions): PriceCalculation | null {
  return (load(PRICES) as typeof import('@pydantic/genai-prices')).calcPrice(counts, name, options)
}

/** A provider that lists a model at no price has it in a subscription, so such an entry is passed over. */
function firstListing(names: string[], providerId?: string): Listing | undefined {
  for (const name of names) {
    const found = calculate({ input_tokens: 1, output_tokens: 1 }, name, { providerId })
    if (found?.total_price) return { name, providerId, model: found.model }
  }
  return undefined
}

/** The entry of the model's vendor. */
export function vendorListing(model: string): Listing | undefined {
  return firstListing(spellingsOf(model))
}

/** A provider that the list does not know is taken to charge what the model's vendor does, or else what OpenRouter does. */
export function listingOf(model: string, provider: string | undefined): Listing | undefined {
  const names = spellingsOf(model)
  // An agent's log names the API's format as the provider, also where the calls went to Bedrock.
  const host = isBedrockName(names[0]!) ? 'aws' : provider
  const paths = names.filter((name) => name.includes('/'))
  return (host ? firstListing(names, host) : undefined) ?? firstListing(names) ?? firstListing(paths, 'openrouter')
}

/** A price may depend on the size of the context, and on the date. */
export function listedCost(
  { name, providerId }: Listing,
  { usage, cacheWrite1hTokens = 0 }: Charge,
  time: number,
  priceContext?: Record<string, string>,
): number {
  const counts = {
    input_tokens: contextTokens(usage),
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    cache_write_1h_tokens: Math.min(cacheWrite1hTokens, usage.cacheWriteTokens),
    output_tokens: usage.outputTokens,
  }
  return calculate(counts, name, { providerId, timestamp: new Date(time), priceContext })!.total_price
}

/** The list lacks Anthropic's fast mode. These are its published factors on the standard prices. */
const FAST_MODE_FACTORS = new Map([
  ['claude-opus-4-6', 6],
  ['claude-opus-4-7', 6],
  ['claude-opus-4-8', 2],
  ['claude-opus-5', 2],
  ['claude-opus-5-5', 2],
])

/**
 * What a call costs in a service tier, as a multiple of its standard price at the model's vendor. The list has a tier's
 * prices only from the day on which they were checked, so an earlier call gets the factor of that day.
 */
export function tierFactor(listing: Listing, tier: string, charge: Charge, time: number): number | undefined {
  const { id, price_variants: variants = [] } = listing.model
  if (tier === 'fast' && FAST_MODE_FACTORS.has(id)) return FAST_MODE_FACTORS.get(id)
  const variant = variants.find(({ when }) => when[tier === 'batch' ? 'processing' : 'service_tier'] === tier)
  if (!variant) return undefined
  const listedFrom = variant.constraint?.type === 'start_date' ? Date.parse(variant.constraint.start_date) : time
  const day = Math.max(time, listedFrom)
  return listedCost(listing, charge, day, variant.when) / listedCost(listing, charge, day) || undefined
}
