// The list prices that are bundled with @pydantic/genai-prices. Nothing is fetched.
import { createRequire } from 'node:module'
import type { ModelInfo, ModelPrice, PriceCalculation, PriceOptions, TieredPrices } from '@pydantic/genai-prices'
import { nodeDisk } from '../io/node-disk.ts'
import type { Charge } from '../trajectory/marks.ts'
import { contextTokens } from '../trajectory/usage.ts'
import { isBedrockName, spellingsOf } from './model-names.ts'
import { costAt } from './rates.ts'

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
  /** The prices that have been looked up, by period and service tier. */
  lookedUp: Map<number | string, ModelPrice>
}

/** The list takes longer to load than most commands take to run, and a cached sum does not need it. */
let library: typeof import('@pydantic/genai-prices') | undefined

function calculate(counts: Record<string, number>, name: string, options: PriceOptions): PriceCalculation | null {
  library ??= load(PRICES)
  return library!.calcPrice(counts, name, options)
}

/** A provider that lists a model at no price has it in a subscription, so such an entry is passed over. */
function firstListing(names: string[], providerId?: string): Listing | undefined {
  for (const name of names) {
    const found = calculate({ input_tokens: 1, output_tokens: 1 }, name, { providerId })
    if (found?.total_price) return { name, providerId, model: found.model, lookedUp: new Map() }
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

/** The list's prices change with the date or the time of day, and only ever at a full quarter of an hour. */
const PRICE_PERIOD_MS = 15 * 60 * 1000

/** The library takes longer to price one call than an import takes to store it, so it is asked once for each period. */
function pricesAt(listing: Listing, time: number, priceContext?: Record<string, string>): ModelPrice {
  const { name, providerId, lookedUp } = listing
  const period = Math.floor(time / PRICE_PERIOD_MS)
  const key = priceContext ? `${period} ${JSON.stringify(priceContext)}` : period
  if (!lookedUp.has(key))
    lookedUp.set(key, calculate({}, name, { providerId, timestamp: new Date(time), priceContext })!.model_price)
  return lookedUp.get(key)!
}

/** A price may depend on the size of the context, and on the date. */
export function listedCost(
  listing: Listing,
  charge: Charge,
  time: number,
  priceContext?: Record<string, string>,
): number {
  const prices = pricesAt(listing, time, priceContext)
  const context = contextTokens(charge.usage)
  const rate = (price: number | TieredPrices | undefined): number | undefined =>
    typeof price === 'object' ? (price.tiers.findLast(({ start }) => context > start)?.price ?? price.base) : price
  const rates = {
    input: rate(prices.input_mtok),
    output: rate(prices.output_mtok),
    cacheRead: rate(prices.cache_read_mtok),
    cacheWrite: rate(prices.cache_write_mtok),
    cacheWrite1h: rate(prices.cache_write_1h_mtok),
  }
  return costAt(rates, charge) + (rate(prices.requests_kcount) ?? 0) / 1000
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
