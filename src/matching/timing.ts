// Normalises the parts of a request that depend on timing, so that runs with different timing compare as equal.
import { asList, asObject, asText, defined, type Fields, isObject, omit } from '../model/json.ts'
import { optionalBlockName, splitReminders, type Variation } from './variation.ts'
import { answeredCall, callIn, LIST_KEYS, PART_KEYS } from './wire-items.ts'

/** The key under which the last of several results gets the reminders of them all. */
export const REMINDERS = '(reminders)'

function withoutReminders(result: Fields, variation: Variation, reminders: string[]): Fields {
  if (!variation.reminder) return result
  const { content } = result
  const blocks = (typeof content === 'string' ? [{ type: 'text', text: content }] : asList(content)).flatMap(
    (block) => {
      const { text } = asObject(block)
      if (typeof text !== 'string') return [block]
      const split = splitReminders(text, variation)
      reminders.push(...split.reminders)
      return split.own === '' ? [] : [{ ...asObject(block), text: split.own }]
    },
  )
  return { ...result, content: typeof content === 'string' ? asText(asObject(blocks[0]).text) : blocks }
}

/**
 * Sorts parallel results into call order. The cache mark and the reminders go on the new last result, because the agent
 * attaches them to whichever result is last.
 */
function inCallOrder(results: Fields[], calls: Map<unknown, number>, variation: Variation): Fields[] {
  const place = (result: Fields): number => calls.get(answeredCall(result)) ?? 0
  const { cache_control: mark } = results.at(-1)!
  const reminders: string[] = []
  const sorted = results
    .with(-1, omit(results.at(-1)!, 'cache_control'))
    .map((result) => withoutReminders(result, variation, reminders))
    .toSorted((a, b) => place(a) - place(b))
  const moved = { cache_control: mark, [REMINDERS]: reminders.length > 0 ? reminders.toSorted() : undefined }
  return sorted.with(-1, { ...sorted.at(-1), ...defined(moved) })
}

const RESULT_ORDER = 'the order of parallel results'

/** A request with some of its timing-dependent parts normalised. */
class NormalisedRequest {
  readonly request: unknown
  /**
   * What timing decided in this request, keyed by its name in the report. If two requests have equal values, there is
   * nothing to ignore.
   */
  readonly timingEffects: Record<string, string> = {}
  readonly #variation: Variation
  readonly #sortsResults: boolean
  /** The position of each tool call in its list. */
  readonly #places = new Map<unknown, number>()

  /** Optional blocks are always removed. */
  constructor(request: unknown, variation: Variation, sortsResults: boolean) {
    this.#variation = variation
    this.#sortsResults = sortsResults
    this.request = this.#holder(request, LIST_KEYS)
  }

  #note(name: string, text: string): void {
    this.timingEffects[name] = `${this.timingEffects[name] ?? ''}${text};`
  }

  #holder(holder: unknown, keys: string[]): unknown {
    if (!isObject(holder)) return holder
    let normalised = holder
    for (const key of keys)
      if (Array.isArray(holder[key])) normalised = { ...normalised, [key]: this.#list(holder[key]) }
    return normalised
  }

  #list(list: unknown[]): unknown[] {
    const normalised: unknown[] = []
    const results: Fields[] = []
    for (const item of list) {
      if (answeredCall(item) !== undefined) {
        results.push(item as Fields)
        continue
      }
      if (results.length > 0) normalised.push(...this.#results(results.splice(0)))
      const { text } = asObject(item)
      const call = callIn(item)
      if (call) this.#places.set(call.id, normalised.length)
      const optionalBlock = optionalBlockName(text, this.#variation)
      if (optionalBlock) this.#note(optionalBlock, asText(text))
      else normalised.push(this.#holder(item, PART_KEYS))
    }
    return [...normalised, ...this.#results(results)]
  }

  #results(results: Fields[]): Fields[] {
    const areParallel = results.length > 1
    if (areParallel) this.#note(RESULT_ORDER, results.map((one) => this.#places.get(answeredCall(one))).join())
    return areParallel && this.#sortsResults ? inCallOrder(results, this.#places, this.#variation) : results
  }
}

/** Normalises what timing decided in two requests, and names what was ignored. An order in which they agree is left as it is. */
export function normaliseTiming(
  recorded: unknown,
  sent: unknown,
  variation: Variation,
): { a: unknown; b: unknown; passedOver: string[] } {
  const both = (sortsResults: boolean): [NormalisedRequest, NormalisedRequest] => [
    new NormalisedRequest(recorded, variation, sortsResults),
    new NormalisedRequest(sent, variation, sortsResults),
  ]
  const [first, second] = both(false)
  const passedOver = Object.keys({ ...first.timingEffects, ...second.timingEffects }).filter(
    (name) => first.timingEffects[name] !== second.timingEffects[name],
  )
  const [a, b] = passedOver.includes(RESULT_ORDER) ? both(true) : [first, second]
  return { a: a.request, b: b.request, passedOver }
}
