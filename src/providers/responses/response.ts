// Reads and writes the responses of OpenAI Responses, whole and streamed.
import * as v from 'valibot'
import { asCount, asList, asObject, asText, type Fields, isObject } from '../../model/json.ts'
import type { ContentBlock, Usage } from '../../model/messages.ts'
import { tierAmong } from '../../trajectory/tiers.ts'
import { echoOf, fitting, optionalCount, optionalText } from '../decoding.ts'
import type { Answer, Collector, Provider } from '../provider.ts'
import { allInput, NO_USAGE, reportedCost, usageFromAllInput, withAllReasoning } from '../usage.ts'
import { outputBlocks } from './decode.ts'
import { outputItem } from './request.ts'

const WITHOUT_ANSWER = new Set(['queued', 'in_progress', 'cancelled', 'failed'])

/** Why a response is incomplete, and dsl's word for that. */
const CUTS = new Map([
  ['max_output_tokens', 'max-tokens'],
  ['content_filter', 'content_filter'],
])

const Counts = v.object({
  input_tokens: optionalCount,
  output_tokens: optionalCount,
  input_tokens_details: v.nullish(v.object({ cached_tokens: optionalCount, cache_write_tokens: optionalCount })),
  output_tokens_details: v.nullish(v.object({ reasoning_tokens: optionalCount })),
})

const Body = v.object({
  id: optionalText,
  model: optionalText,
  status: optionalText,
  incomplete_details: v.nullish(v.object({ reason: optionalText })),
  output: v.array(v.custom<Fields>(isObject)),
  usage: v.optional(v.unknown()),
  service_tier: v.optional(v.unknown()),
})

/** `input_tokens` includes the cached ones. */
export function decodeUsage(usage: unknown, tier?: unknown): Usage | undefined {
  const counts = fitting(Counts, usage)
  const stated = {
    inputTokens: counts?.input_tokens,
    outputTokens: counts?.output_tokens,
    cacheReadTokens: counts?.input_tokens_details?.cached_tokens,
    cacheWriteTokens: counts?.input_tokens_details?.cache_write_tokens,
    reasoningTokens: counts?.output_tokens_details?.reasoning_tokens,
    serviceTier: tierAmong(tier),
    costUsd: reportedCost(usage),
  }
  return usageFromAllInput(withAllReasoning(stated, usage))
}

/** An item that dsl has no name for keeps its nulls too. */
function echoedItem(item: Fields): Fields {
  if (item.type === 'message') return { ...echoOf(item), content: asList(item.content).map(asObject).map(echoOf) }
  return item.type === 'function_call' ? echoOf(item) : item
}

export const decodeAnswer: Provider['decodeAnswer'] = (value, context) => {
  const body = fitting(Body, value)
  if (!body || WITHOUT_ANSWER.has(body.status)) return undefined
  const { id, model, output, status, usage } = body
  const content = output.flatMap((item) => outputBlocks(item, context))
  const ending = content.some(({ type }) => type === 'tool-call') ? 'tool-calls' : 'stop'
  const reason = body.incomplete_details?.reason || 'max_output_tokens'
  const finish = status === 'incomplete' ? (CUTS.get(reason) ?? reason) : ending
  return {
    id,
    model,
    content,
    usage: decodeUsage(usage, body.service_tier),
    finish,
    echo: { format: 'responses', items: output.map(echoedItem) },
  }
}

export function collector(): Collector {
  const items = new Map<number, Fields>()
  let response: Fields | undefined
  return {
    ended: false,
    // Some servers leave the output out of the last event.
    result: () =>
      response && { ...response, output: asList(response.output).length > 0 ? response.output : [...items.values()] },
    take(data) {
      const type = asText(data.type).replace(/^response\./, '')
      const index = asCount(data.output_index)
      const text = asText(data.delta)
      if (type.startsWith('output_item.')) items.set(index, asObject(data.item))
      this.usage = asObject(data.response).usage ?? this.usage
      if (type === 'completed' || type === 'incomplete') response = asObject(data.response)
      if (type === 'failed' || type === 'error') {
        this.error =
          asText(asObject(asObject(data.response).error ?? data.error ?? data).message) ||
          'the stream reported an error'
      }
      this.ended ||= response !== undefined || type === 'failed'
      if (type === 'output_text.delta' || type === 'refusal.delta') return [{ type: 'text-delta', index, text }]
      if (type === 'reasoning_summary_text.delta' || type === 'reasoning_text.delta')
        return [{ type: 'reasoning-delta', index, text }]
      if (type !== 'function_call_arguments.delta' && type !== 'custom_tool_call_input.delta') return []
      const { call_id: id, name } = items.get(index) ?? {}
      return [{ type: 'tool-call-delta', index, id: asText(id), name: asText(name), argumentsDelta: text }]
    },
  }
}

function encodeItem(block: ContentBlock, id: string): Fields | undefined {
  const item = outputItem(block)
  if (item?.role !== 'assistant')
    return item && { id, ...item, ...(block.type === 'tool-call' && { status: 'completed' }) }
  return {
    id,
    type: 'message',
    role: 'assistant',
    status: 'completed',
    content: [{ type: 'output_text', text: item.content, annotations: [] }],
  }
}

const itemsOf = ({ id, content, echo }: Answer): Fields[] =>
  echo?.items ?? content.map((block, at) => encodeItem(block, `${id}_${at}`)).filter((item) => item !== undefined)

export function encodeAnswer(answer: Answer): Fields {
  const { id, model, finish, usage = NO_USAGE } = answer
  const cut = [...CUTS].find(([, ours]) => ours === finish)?.[0]
  return {
    id,
    object: 'response',
    created_at: 0,
    model,
    status: cut ? 'incomplete' : 'completed',
    error: null,
    incomplete_details: cut ? { reason: cut } : null,
    output: itemsOf(answer),
    usage: {
      input_tokens: allInput(usage),
      input_tokens_details: {
        cached_tokens: usage.cacheReadTokens ?? 0,
        cache_write_tokens: usage.cacheWriteTokens ?? 0,
      },
      output_tokens: usage.outputTokens,
      output_tokens_details: { reasoning_tokens: usage.reasoningTokens ?? 0 },
      total_tokens: allInput(usage) + usage.outputTokens,
    },
  }
}

type Event = [type: string, fields: Fields]

/** The item as it starts, and the events that fill it. */
function itemEvents(item: Fields, pieces: (text: string) => string[]): [start: Fields, events: Event[]] {
  const deltas = (type: string, text: unknown, fields: Fields = {}): Event[] =>
    pieces(asText(text)).map((delta) => [`${type}.delta`, { ...fields, delta }])
  if (item.type === 'function_call') {
    const done: Event = ['function_call_arguments.done', { name: item.name, arguments: item.arguments }]
    return [
      { ...item, arguments: '', status: 'in_progress' },
      [...deltas('function_call_arguments', item.arguments), done],
    ]
  }
  const [part, ...others] = asList(item.content).map(asObject)
  if (part?.type !== 'output_text' || others.length > 0) return [item, []]
  const at = { content_index: 0 }
  const events: Event[] = [
    ['content_part.added', { ...at, part: { ...part, text: '' } }],
    ...deltas('output_text', part.text, { ...at, logprobs: [] }),
    ['output_text.done', { ...at, text: part.text, logprobs: [] }],
    ['content_part.done', { ...at, part }],
  ]
  return [{ ...item, content: [], status: 'in_progress' }, events]
}

export const encodeStream: Provider['encodeStream'] = (answer, pieces) => {
  const response = encodeAnswer(answer)
  const middle = itemsOf(answer).flatMap((item, index): Event[] => {
    const [start, events] = itemEvents(item, pieces)
    const at = { output_index: index }
    const inner = events.map(([type, fields]): Event => [type, { item_id: item.id, ...at, ...fields }])
    return [['output_item.added', { ...at, item: start }], ...inner, ['output_item.done', { ...at, item }]]
  })
  const created: Event = ['created', { response: { ...response, status: 'in_progress', output: [], usage: null } }]
  return [created, ...middle, [asText(response.status), { response }] as Event].map(([name, fields], number) => {
    const type = `response.${name}`
    return { event: type, data: { type, sequence_number: number, ...fields } }
  })
}
