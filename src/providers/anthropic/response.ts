// Reads and writes the responses of Anthropic Messages, whole and streamed.
import * as v from 'valibot'
import type { SideUsage } from '../../model/events.ts'
import { asList, asObject, asText, defined, type Fields, isObject, omit, tryParseJson } from '../../model/json.ts'
import { type ContentBlock, fieldsOf, type Usage } from '../../model/messages.ts'
import { tierAmong } from '../../trajectory/tiers.ts'
import { echoOf, fitting, optionalCount, optionalText } from '../decoding.ts'
import type { Answer, Provider, ServerEvent } from '../provider.ts'
import { addUsage, NO_USAGE, reportedCost, usageFrom } from '../usage.ts'
import { contentOf } from './decode.ts'
import { isServerBlock } from './request.ts'

const FINISHES = new Map([
  ['end_turn', 'stop'],
  ['tool_use', 'tool-calls'],
  ['max_tokens', 'max-tokens'],
])

const Counts = v.object({
  input_tokens: optionalCount,
  output_tokens: optionalCount,
  cache_read_input_tokens: optionalCount,
  cache_creation_input_tokens: optionalCount,
  cache_creation: v.nullish(v.object({ ephemeral_1h_input_tokens: optionalCount })),
  output_tokens_details: v.nullish(v.object({ thinking_tokens: optionalCount })),
})

const Body = v.object({
  id: optionalText,
  model: optionalText,
  content: v.array(v.unknown()),
  stop_reason: optionalText,
  usage: v.optional(v.unknown()),
})

export const tierWords = (usage: unknown): unknown[] => [asObject(usage).speed, asObject(usage).service_tier]

/** `input_tokens` leaves out both cache counts, as ours does. */
export function decodeUsage(usage: unknown): Usage | undefined {
  const counts = fitting(Counts, usage)
  return usageFrom({
    inputTokens: counts?.input_tokens,
    outputTokens: counts?.output_tokens,
    cacheReadTokens: counts?.cache_read_input_tokens,
    cacheWriteTokens: counts?.cache_creation_input_tokens,
    cacheWrite1hTokens: counts?.cache_creation?.ephemeral_1h_input_tokens,
    reasoningTokens: counts?.output_tokens_details?.thinking_tokens,
    serviceTier: tierAmong(...tierWords(usage)),
    costUsd: reportedCost(usage),
  })
}

const isAnswering = (iterationType: unknown): boolean =>
  iterationType === 'message' || iterationType === 'fallback_message'

/** Anthropic bills an attempt that was declined before any output only in these categories. */
const BILLED_REFUSALS = new Set(['bio', 'frontier_llm', 'reasoning_extraction'])

/** Adds up the iterations of each kind and model. One that names no model ran on the answer's own, in the same tier. */
function sumsOf(iterations: Fields[], serviceTier?: string): SideUsage[] {
  const sums = new Map<string, SideUsage>()
  for (const iteration of iterations) {
    const [kind, model] = [asText(iteration.type), asText(iteration.model) || undefined]
    const counts = decodeUsage(model ? iteration : { service_tier: serviceTier, ...iteration })
    const key = `${kind} ${model}`
    if (counts) sums.set(key, defined({ kind, model, usage: addUsage(sums.get(key)?.usage ?? NO_USAGE, counts) }))
  }
  return [...sums.values()]
}

/** The attempts of other models before a fallback, as far as they are billed. A `fallback` block says why one ended. */
function declinedAttempts(iterations: Fields[], content: unknown[]): SideUsage[] {
  const last = iterations.findLastIndex(({ type }) => type === 'fallback_message')
  if (last < 0) return []
  const isDeclined = ({ type, model }: Fields): boolean =>
    isAnswering(type) && (!model || model !== iterations[last]!.model)
  const declined = iterations.slice(0, last).filter(isDeclined)
  const billedModels = content
    .map(asObject)
    .filter(({ type, trigger }) => type === 'fallback' && BILLED_REFUSALS.has(asText(asObject(trigger).category)))
    .map(({ from }) => asObject(from).model)
  return sumsOf(declined.map((iteration) => ({ ...iteration, type: 'declined' }))).filter(
    ({ model, usage }) => usage.outputTokens > 0 || billedModels.includes(model),
  )
}

/** The totals count the iterations in which the answer was written, and no others. `content` is the answer's blocks. */
export function sideUsageOf(usage: unknown, content: unknown[] = []): SideUsage[] {
  const iterations = asList(asObject(usage).iterations).map(asObject)
  if (iterations.length === 0) return []
  const all = iterations.reduce((sum, iteration) => addUsage(sum, decodeUsage(iteration) ?? NO_USAGE), NO_USAGE)
  const total = decodeUsage(usage)
  // Whatever their kinds are called, the totals have these already.
  if (all.inputTokens === total?.inputTokens && all.outputTokens === total.outputTokens) return []
  const others = iterations.filter(({ type }) => !isAnswering(type))
  return [...sumsOf(others, total?.serviceTier), ...declinedAttempts(iterations, content)]
}

/** The API gives blank text, and refuses it. */
function echoedBlocks(content: unknown[]): Fields[] {
  const blocks = content.filter(isObject).filter(({ type, text }) => type !== 'text' || asText(text).trim())
  return blocks.map((block) =>
    /^(text|tool_use)$/.test(asText(block.type)) ? echoOf(omit(block, 'partial_json')) : block,
  )
}

export const decodeAnswer: Provider['decodeAnswer'] = (value, context) => {
  const body = fitting(Body, value)
  if (!body) return undefined
  const { id, model, content, usage, stop_reason: reason } = body
  const finish = FINISHES.get(reason) ?? (reason || 'stop')
  const blocks = echoedBlocks(content)
  return {
    id,
    model,
    content: contentOf(content, context),
    usage: decodeUsage(usage),
    sideUsage: sideUsageOf(usage, content),
    finish,
    echo: { format: 'anthropic', items: blocks.length > 0 ? [{ role: 'assistant', content: blocks }] : [] },
  }
}

function encodeBlock(block: ContentBlock): Fields | undefined {
  if (block.type === 'text') return { type: 'text', text: block.text }
  if (block.type === 'tool-call')
    return { type: 'tool_use', id: block.id, name: block.name, input: asObject(tryParseJson(block.arguments)) }
  if (block.type !== 'reasoning') return isServerBlock(block) ? fieldsOf(block) : undefined
  if (block.redacted) return { type: 'redacted_thinking', data: block.redacted }
  // Unsigned reasoning is left out, as it is from a request: an agent that echoed it would not match.
  return block.signature ? { type: 'thinking', thinking: block.text, signature: block.signature } : undefined
}

/** Each block, with the text that its deltas add up to. */
function encodedBlocks({ content, echo }: Answer): [block: Fields, text: string][] {
  const withText = (block: Fields, input = JSON.stringify(block.input)): [Fields, string] => [
    block,
    asText(block.text ?? block.thinking ?? input),
  ]
  if (echo) return asList(echo.items[0]!.content).map((block) => withText(asObject(block)))
  return content.flatMap((block) => {
    const encoded = encodeBlock(block)
    return encoded ? [withText(encoded, block.type === 'tool-call' ? block.arguments : undefined)] : []
  })
}

export function encodeAnswer(answer: Answer): Fields {
  const { id, model, finish, usage = NO_USAGE } = answer
  return {
    id,
    type: 'message',
    role: 'assistant',
    model,
    content: encodedBlocks(answer).map(([block]) => block),
    stop_reason: [...FINISHES].find(([, ours]) => ours === finish)?.[0] ?? 'end_turn',
    stop_sequence: null,
    usage: {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_input_tokens: usage.cacheReadTokens ?? 0,
      cache_creation_input_tokens: usage.cacheWriteTokens ?? 0,
    },
  }
}

function blockEvents(block: Fields, pieces: string[]): [start: Fields, deltas: Fields[]] {
  if (block.type === 'text') return [{ ...block, text: '' }, pieces.map((text) => ({ type: 'text_delta', text }))]
  if (block.type === 'tool_use')
    return [{ ...block, input: {} }, pieces.map((text) => ({ type: 'input_json_delta', partial_json: text }))]
  if (block.type !== 'thinking') return [block, []]
  const thoughts = pieces.map((thinking) => ({ type: 'thinking_delta', thinking }))
  return [
    { ...block, thinking: '', signature: '' },
    [...thoughts, { type: 'signature_delta', signature: block.signature }],
  ]
}

export const encodeStream: Provider['encodeStream'] = (answer, pieces) => {
  const message = encodeAnswer(answer)
  const frame = (type: string, fields: Fields = {}): ServerEvent => ({ event: type, data: { type, ...fields } })
  const blocks = encodedBlocks(answer).map(([block, text]) => blockEvents(block, pieces(text)))
  return [
    frame('message_start', { message: { ...message, content: [], stop_reason: null } }),
    ...blocks.flatMap(([start, deltas], index) => [
      frame('content_block_start', { index, content_block: start }),
      ...deltas.map((delta) => frame('content_block_delta', { index, delta })),
      frame('content_block_stop', { index }),
    ]),
    frame('message_delta', { delta: { stop_reason: message.stop_reason, stop_sequence: null }, usage: message.usage }),
    frame('message_stop'),
  ]
}
