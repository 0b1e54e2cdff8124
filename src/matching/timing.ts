// Normalises the parts of a request that depend on timing, so that runs with different timing compare as equal.
import { asList, asObject, asText, defined, type Fields, isObject, omit, withValue } from '../model/json.ts'
import { optionalBlockName, sortedLines, splitReminders, type Variation } from './variation.ts'

/** Returns the id of the call that an item is the result of, in any provider's format or in dsl's own. */
function answeredCall(item: unknown): unknown {
  const {
    type,
    call_id: responses,
    tool_call_id: chat,
    tool_use_id: anthropic,
    toolCallId,
    functionResponse: gemini,
  } = asObject(item)
  if (isObject(gemini)) return gemini.id ?? gemini.name
  if (type === 'tool_result') return anthropic
  return asText(type).endsWith('_output') ? responses : (chat ?? toolCallId)
}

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
  const moved = { cache_control: mark, '(reminders)': reminders.length > 0 ? reminders.toSorted() : undefined }
  return sorted.with(-1, { ...sorted.at(-1), ...defined(moved) })
}

/** Sorts the lines of a search result, and appends their original order to `orders`. */
function withSortedLines(result: Fields, orders: string[]): Fields {
  const sorted = (text: string): string => {
    const lines = text.split('\n')
    orders.push(
      [...lines.keys()].toSorted((a, b) => Number(lines[a]! > lines[b]!) - Number(lines[a]! < lines[b]!)).join(),
    )
    return sortedLines(text)
  }
  const inPart = (part: unknown): unknown =>
    isObject(part) && typeof part.text === 'string' ? { ...part, text: sorted(part.text) } : part
  const { response } = asObject(result.functionResponse)
  if (isObject(response) && 'output' in response)
    return withValue(result, ['functionResponse', 'response'], withSortedLines(response, orders)) as Fields
  const key = 'output' in result ? 'output' : 'content'
  const value = result[key]
  return { ...result, [key]: typeof value === 'string' ? sorted(value) : asList(value).map(inPart) }
}

const RESULT_ORDER = 'the order of parallel results'
const LINE_ORDER = 'the order of what a search found'

/** A request with some of its timing-dependent parts normalised. */
class NormalisedRequest {
  readonly request: unknown
  /**
   * What timing decided in this request, keyed by its name in the report. If two requests have equal values, there is
   * nothing to ignore.
   */
  readonly timingEffects: Record<string, string> = {}
  readonly #variation: Variation
  readonly #ordersToSort: readonly string[]
  /** The position of each tool call in its list. `#searches` holds the ids of the calls to search tools. */
  readonly #places = new Map<unknown, number>()
  readonly #searches = new Set<unknown>()

  /** `ordersToSort` names the orders to normalise. Optional blocks are always removed. */
  constructor(request: unknown, variation: Variation, ordersToSort: readonly string[]) {
    this.#variation = variation
    this.#ordersToSort = ordersToSort
    this.request = this.#holder(request, ['messages', 'input', 'contents'])
  }

  #note(name: string, text: string): void {
    this.timingEffects[name] = `${this.timingEffects[name] ?? ''}${text};`
  }

  #holder(holder: unknown, keys: string[]): unknown {
    if (!isObject(holder)) return holder
    const lists = keys.flatMap((key) => (Array.isArray(holder[key]) ? [[key, this.#list(holder[key])]] : []))
    return { ...holder, ...Object.fromEntries(lists) }
  }

  #list(list: unknown[]): unknown[] {
    const normalised: unknown[] = []
    const results: Fields[] = []
    for (const item of list) {
      if (answeredCall(item) !== undefined) {
        results.push(item as Fields)
        continue
      }
      normalised.push(...this.#results(results.splice(0)))
      const { text, functionCall: gemini } = asObject(item)
      const call = isObject(gemini) ? { id: gemini.name, ...gemini } : asObject(item)
      const { id, call_id: callId = id, function: chat, name = asObject(chat).name } = call as Fields
      if (callId !== undefined) this.#places.set(callId, normalised.length)
      if (this.#variation.searches?.includes(asText(name))) this.#searches.add(callId)
      const optionalBlock = optionalBlockName(text, this.#variation)
      if (optionalBlock) this.#note(optionalBlock, asText(text))
      else normalised.push(this.#holder(item, ['content', 'tool_calls', 'parts']))
    }
    return [...normalised, ...this.#results(results)]
  }

  #results(results: Fields[]): Fields[] {
    const areParallel = results.length > 1
    if (areParallel) this.#note(RESULT_ORDER, results.map((one) => this.#places.get(answeredCall(one))).join())
    const ordered =
      areParallel && this.#ordersToSort.includes(RESULT_ORDER)
        ? inCallOrder(results, this.#places, this.#variation)
        : results
    return ordered.map((result) => {
      if (!this.#searches.has(answeredCall(result))) return result
      const orders: string[] = []
      const sorted = withSortedLines(result, orders)
      this.#note(LINE_ORDER, orders.join())
      return this.#ordersToSort.includes(LINE_ORDER) ? sorted : result
    })
  }
}

/**
 * Normalises the orders in which two requests differ, and names what was ignored. An order in which the requests agree
 * is left unchanged.
 */
export function normaliseTiming(
  recorded: unknown,
  sent: unknown,
  variation: Variation,
): { a: unknown; b: unknown; passedOver: string[] } {
  for (let ordersToSort: string[] = []; ;) {
    const a = new NormalisedRequest(recorded, variation, ordersToSort)
    const b = new NormalisedRequest(sent, variation, ordersToSort)
    const passedOver = Object.keys({ ...a.timingEffects, ...b.timingEffects }).filter(
      (name) => a.timingEffects[name] !== b.timingEffects[name],
    )
    const next = [RESULT_ORDER, LINE_ORDER].find((name) => passedOver.includes(name) && !ordersToSort.includes(name))
    if (!next) return { a: a.request, b: b.request, passedOver }
    ordersToSort = [...ordersToSort, next]
  }
}
