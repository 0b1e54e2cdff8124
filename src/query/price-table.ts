// What one model call costs: by the user's prices, or else the list prices, or else what was reported.
import { destinationOf } from '../agents/destination.ts'
import { xxh64 } from '../io/hash.ts'
import { UNKNOWN } from '../model/words.ts'
import type { Cost } from '../trajectory/cost.ts'
import { knownTime } from '../trajectory/parts.ts'
import { isStandardTier } from '../trajectory/tiers.ts'
import { maskedTitle } from '../trajectory/titles.ts'
import type { Expense } from '../trajectory/tracer.ts'
import { totalTokens } from '../trajectory/usage.ts'
import { listedCost, type Listing, listingOf, listStamp, tierFactor, vendorListing } from './list-prices.ts'
import { isLocalModel, spellingsOf, withoutFastMode } from './model-names.ts'
import { keyOf, type PriceFile, readPriceFile, type UserPrice } from './price-file.ts'
import { costAt } from './rates.ts'

export type Charged = Expense & { kind: 'charge' }

/** A recording has only a hash of its calls' address. These are of Ollama's and LM Studio's default ones. */
const LOCAL_DESTINATIONS = new Set(
  ['localhost', '127.0.0.1'].flatMap((host) => [11434, 1234].map((port) => destinationOf(`http://${host}:${port}`))),
)

/** No provider is known to take more than half off for these tiers, nor anything for another. */
const leastFactor = (tier: string): number => (tier === 'flex' || tier === 'batch' ? 0.5 : 1)

/** What is known of one model's prices. */
interface ModelPrices {
  /** The name as it may be printed. */
  label: string
  /** The user's entries that apply, the most specific first. */
  entries: UserPrice[]
  isFree: boolean
  listing?: Listing
  vendor?: Listing
  /** The service tier that the name stands for. */
  tier?: string
}

const hasRates = ({ input }: UserPrice): boolean => input !== undefined

export class PriceTable {
  readonly #files: PriceFile[]
  readonly #models = new Map<string, ModelPrices>()
  #stamp: string | undefined

  /** Reads the price files, of which an earlier one wins. Throws if one is malformed. */
  constructor(paths: readonly string[] = []) {
    this.#files = paths.map(readPriceFile)
  }

  /** Changes whenever any price does, so that a cached sum is never stale. */
  get stamp(): string {
    return (this.#stamp ??= xxh64(`${listStamp()} ${JSON.stringify(this.#files.map((file) => [...file]))}`))
  }

  /** Of a charge that its own session paid. */
  costOf(expense: Charged): Cost {
    const { charge, mark } = expense
    if (charge.inherited) return {}
    const reported = charge.costUsd === undefined ? undefined : { cost: charge.costUsd }
    if (totalTokens(charge.usage) === 0) return reported ?? {}
    const { label, entries, isFree, listing, vendor, tier: namedTier } = this.#pricesFor(expense)
    const time = knownTime(mark.time) ?? Date.now()
    const rates = entries.find(hasRates)
    const cost = rates ? costAt(rates, charge) : listing && listedCost(listing, charge, time)
    // An agent works out its cost from a table, which may have a hosted model's price under a local model's name.
    if (cost === undefined) return isFree ? {} : (reported ?? { unpricedCalls: 1, unpricedModels: [label] })
    const tier = namedTier ?? charge.serviceTier ?? expense.requestedTier
    if (cost === 0 || tier === undefined || isStandardTier(tier)) return cost > 0 ? { cost } : {}
    const userFactor = entries.find(({ tiers = {} }) => Object.hasOwn(tiers, tier))?.tiers![tier]
    const factor = userFactor ?? (vendor && tierFactor(vendor, tier, charge, time))
    if (factor !== undefined) return { cost: cost * factor }
    return reported ?? { cost: cost * leastFactor(tier), unpricedTiers: [`${label} (${maskedTitle(tier)})`] }
  }

  /**
   * The request's name for the model says most about the price, such as the region. The answer's name counts only if it
   * is another model's, as after a fallback or behind a deployment's name.
   */
  #pricesFor({ model = UNKNOWN, provider, destination, charge: { answeredBy } }: Charged): ModelPrices {
    const isLocalAddress = LOCAL_DESTINATIONS.has(destination)
    const asked = this.#cachedPrices(model, provider, isLocalAddress)
    if (answeredBy === undefined || answeredBy === model || asked.isFree) return asked
    const answered = this.#cachedPrices(answeredBy, provider, isLocalAddress)
    const hasPrice = ({ entries, listing }: ModelPrices): boolean => entries.some(hasRates) || listing !== undefined
    const isOtherModel = asked.vendor && answered.vendor && asked.vendor.model !== answered.vendor.model
    return isOtherModel || (!hasPrice(asked) && hasPrice(answered)) ? answered : asked
  }

  #cachedPrices(model: string, provider: string | undefined, isLocalAddress: boolean): ModelPrices {
    const key = JSON.stringify([model, provider, isLocalAddress])
    if (!this.#models.has(key)) this.#models.set(key, this.#resolvePrices(model, provider, isLocalAddress))
    return this.#models.get(key)!
  }

  #resolvePrices(model: string, provider: string | undefined, isLocalAddress: boolean): ModelPrices {
    const standard = withoutFastMode(model)
    const label = maskedTitle(standard)
    const ownEntries = this.#entriesFor(model, provider)
    const isFree = /[:-]free$/i.test(model) || isLocalModel(model, provider, isLocalAddress)
    if (isFree) return { label, entries: ownEntries, isFree }
    const listed = { label, isFree, listing: listingOf(standard, provider), vendor: vendorListing(standard) }
    if (standard === model) return { ...listed, entries: ownEntries }
    // The user's rates under the fast mode's own name are the whole price.
    if (ownEntries.some(hasRates)) return { ...listed, entries: [{ tiers: { fast: 1 } }, ...ownEntries], tier: 'fast' }
    return { ...listed, entries: this.#entriesFor(standard, provider), tier: 'fast' }
  }

  #entriesFor(model: string, provider: string | undefined): UserPrice[] {
    const names = spellingsOf(model)
    const keys = [...(provider ? names.map((name) => `${provider}/${name}`) : []), ...names].map(keyOf)
    return this.#files.flatMap((file) => keys.flatMap((key) => file.get(key) ?? []))
  }
}
