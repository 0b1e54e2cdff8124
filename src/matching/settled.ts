// Puts a request into the one form that it would have had with other timing.
import { asList, asObject, asText, defined, type Fields, isObject, omit, withValue } from '../model/json.ts'
import { passingBlock, sortedLines, splitReminders, type Variation } from './variation.ts'

/** The call that an item is the result of, in any of the formats or in dsl's own. */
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

/** What stands on the last result because it is the last, stays on the last. */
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

/** A search's result, with its lines sorted. `orders` gets the order that they had. */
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

/** One request, as far as it is settled. */
class Settling {
  readonly request: unknown
  /** What timing decided, by what to call that. Equal texts mean that there is nothing to pass over. */
  readonly chances: Record<string, string> = {}
  readonly #variation: Variation
  readonly #undone: readonly string[]
  /** Each call's place among its like, and the calls of searches. */
  readonly #places = new Map<unknown, number>()
  readonly #searches = new Set<unknown>()

  /** `undone` names the orders to take out. Blocks that come and go are always taken out. */
  constructor(request: unknown, variation: Variation, undone: readonly string[]) {
    this.#variation = variation
    this.#undone = undone
    this.request = this.#holder(request, ['messages', 'input', 'contents'])
  }

  #note(name: string, text: string): void {
    this.chances[name] = `${this.chances[name] ?? ''}${text};`
  }

  #holder(holder: unknown, keys: string[]): unknown {
    if (!isObject(holder)) return holder
    const lists = keys.flatMap((key) => (Array.isArray(holder[key]) ? [[key, this.#list(holder[key])]] : []))
    return { ...holder, ...Object.fromEntries(lists) }
  }

  #list(list: unknown[]): unknown[] {
    const settled: unknown[] = []
    const results: Fields[] = []
    for (const item of list) {
      if (answeredCall(item) !== undefined) {
        results.push(item as Fields)
        continue
      }
      settled.push(...this.#results(results.splice(0)))
      const { text, functionCall: gemini } = asObject(item)
      const call = isObject(gemini) ? { id: gemini.name, ...gemini } : asObject(item)
      const { id, call_id: callId = id, function: chat, name = asObject(chat).name } = call as Fields
      if (callId !== undefined) this.#places.set(callId, settled.length)
      if (this.#variation.searches?.includes(asText(name))) this.#searches.add(callId)
      const passing = passingBlock(text, this.#variation)
      if (passing) this.#note(passing, asText(text))
      else settled.push(this.#holder(item, ['content', 'tool_calls', 'parts']))
    }
    return [...settled, ...this.#results(results)]
  }

  #results(results: Fields[]): Fields[] {
    const areParallel = results.length > 1
    if (areParallel) this.#note(RESULT_ORDER, results.map((one) => this.#places.get(answeredCall(one))).join())
    const ordered =
      areParallel && this.#undone.includes(RESULT_ORDER) ? inCallOrder(results, this.#places, this.#variation) : results
    return ordered.map((result) => {
      if (!this.#searches.has(answeredCall(result))) return result
      const orders: string[] = []
      const sorted = withSortedLines(result, orders)
      this.#note(LINE_ORDER, orders.join())
      return this.#undone.includes(LINE_ORDER) ? sorted : result
    })
  }
}

/** Two requests without the orders in which they differ, and the names of what was passed over. Where they agree, each stays as it is. */
export function settle(
  recorded: unknown,
  sent: unknown,
  variation: Variation,
): { a: unknown; b: unknown; passedOver: string[] } {
  for (let undone: string[] = []; ;) {
    const a = new Settling(recorded, variation, undone)
    const b = new Settling(sent, variation, undone)
    const passedOver = Object.keys({ ...a.chances, ...b.chances }).filter((name) => a.chances[name] !== b.chances[name])
    const next = [RESULT_ORDER, LINE_ORDER].find((name) => passedOver.includes(name) && !undone.includes(name))
    if (!next) return { a: a.request, b: b.request, passedOver }
    undone = [...undone, next]
  }
}
