// Which step pays for which tokens, and ATIF's names for them.
import { addTo, defined, type Fields } from '../model/json.ts'
import { lastAtOrBefore } from '../model/seq-runs.ts'
import { isRemainder, responseKey } from '../trajectory/copies.ts'
import { addCosts, type Cost } from '../trajectory/cost.ts'
import type { Charge, Mark } from '../trajectory/marks.ts'
import type { Attempt } from '../trajectory/parts.ts'
import { addTokens, contextTokens, NO_TOKENS, totalTokens } from '../trajectory/usage.ts'

export interface PricedCharge {
  mark: Mark
  charge: Charge
  model?: string
  price: Cost
}

/** The sums over some charges. `prefix` is what `final_metrics` puts before each name. */
export function metricsOf(charges: readonly PricedCharge[], prefix: '' | 'total_' = ''): Fields | undefined {
  if (charges.length === 0) return undefined
  const usage = charges.map(({ charge }) => charge.usage).reduce(addTokens, NO_TOKENS)
  const { cost, unpricedCalls, unpricedModels, unpricedTiers } = charges.map(({ price }) => price).reduce(addCosts, {})
  const extra = defined({
    cache_creation_input_tokens: usage.cacheWriteTokens || undefined,
    reasoning_tokens: usage.reasoningTokens || undefined,
    unpriced_calls: unpricedCalls,
    unpriced_models: unpricedModels,
    unpriced_tiers: unpricedTiers,
  })
  return {
    [`${prefix}prompt_tokens`]: contextTokens(usage),
    [`${prefix}completion_tokens`]: usage.outputTokens,
    [`${prefix}cached_tokens`]: usage.cacheReadTokens,
    [`${prefix}cost_usd`]: cost,
    extra: Object.keys(extra).length > 0 ? extra : undefined,
  }
}

interface Path {
  attempts: readonly Attempt[]
  charges: readonly PricedCharge[]
  /** The seqs of the answers that an import marked as copies. */
  copiedAnswers: readonly number[]
  /** What comes before this seq is another session's work. */
  firstOwnSeq: number
}

/** Tells a session's own responses from those that it inherits or copies, by the rules of `stats`. */
export class Spending {
  /** The session's own charges, by the seq of their attempt's outcome. One that no attempt has stands under its own seq. */
  readonly charges = new Map<number, PricedCharge[]>()
  /** The seqs of the charges that no attempt has, such as an agent's own summary's. */
  readonly asides: number[]
  readonly #firstOwnSeq: number
  /** Each response that is known to be the session's own or a copy, the last one first. */
  readonly #responses: { seq: number; isCopy: boolean }[]

  /** `counted` has the keys of the responses that the document has counted, and gets this session's. */
  constructor({ attempts, charges, copiedAnswers, firstOwnSeq }: Path, counted: Set<string>) {
    // The trajectory gives an attempt the very object that its charge has, wherever the log put that charge.
    const endSeqs = new Map(attempts.map(({ usage, inheritedUsage, endSeq }) => [usage ?? inheritedUsage, endSeq]))
    const responses = copiedAnswers.map((seq) => ({ seq, isCopy: true }))
    let previous: (typeof responses)[number] | undefined
    for (const priced of charges) {
      const { mark, charge } = priced
      const key = responseKey(mark, charge)
      const continued = isRemainder(charge) ? previous : undefined
      const seq = endSeqs.get(charge.usage) ?? continued?.seq ?? mark.seq
      const isCopy = mark.seq < firstOwnSeq || charge.inherited || counted.has(key) || continued?.isCopy === true
      responses.push((previous = { seq, isCopy }))
      if (isCopy) continue
      counted.add(key)
      addTo(this.charges, seq, priced)
    }
    const outcomes = new Set(attempts.map(({ endSeq }) => endSeq))
    const hasTokens = (seq: number): boolean =>
      this.charges.get(seq)!.some(({ charge }) => totalTokens(charge.usage) > 0)
    this.asides = [...this.charges.keys()].filter((seq) => !outcomes.has(seq) && hasTokens(seq))
    this.#firstOwnSeq = firstOwnSeq
    this.#responses = responses.toSorted((a, b) => b.seq - a.seq)
  }

  /** An import marks only the responses of a copied history, so any other event is a copy if the next response is one. */
  isCopied(seq: number): boolean {
    if (this.charges.has(seq)) return false
    const next = this.#responses[lastAtOrBefore(this.#responses, -seq, (response) => -response.seq)]
    return seq < this.#firstOwnSeq || (next !== undefined && next.seq >= seq && next.isCopy)
  }
}
