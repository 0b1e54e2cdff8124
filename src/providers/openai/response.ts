// Reads and writes the responses of OpenAI Chat Completions, whole and streamed.
import * as v from 'valibot'
import { asList, asObject, defined, type Fields, isObject, omit } from '../../model/json.ts'
import { textOf, toolCallsOf, type Usage } from '../../model/messages.ts'
import { tierAmong } from '../../trajectory/tiers.ts'
import { echoOf, fitting, optionalCount, optionalText } from '../decoding.ts'
import type { Answer, Provider, ServerEvent } from '../provider.ts'
import { contentText } from '../rendering.ts'
import { allInput, NO_USAGE, reportedCost, usageFromAllInput, withAllReasoning } from '../usage.ts'
import { assistantContent } from './decode.ts'
import { chatCall } from './request.ts'

const FINISHES = new Map([
  ['tool_calls', 'tool-calls'],
  ['length', 'max-tokens'],
])

const Counts = v.object({
  prompt_tokens: optionalCount,
  completion_tokens: optionalCount,
  prompt_cache_hit_tokens: optionalCount,
  prompt_tokens_details: v.nullish(v.object({ cached_tokens: optionalCount, cache_write_tokens: optionalCount })),
  completion_tokens_details: v.nullish(v.object({ reasoning_tokens: optionalCount })),
})

/** Of several choices, the first is the answer. All of them are kept for replay. */
const Body = v.object({
  id: optionalText,
  model: optionalText,
  choices: v.looseTuple([v.object({ message: v.looseObject({}), finish_reason: optionalText })]),
  usage: v.optional(v.unknown()),
  service_tier: v.optional(v.unknown()),
})

/** `prompt_tokens` includes the cached ones. DeepSeek has its own name for those. */
export function decodeUsage(usage: unknown, tier?: unknown): Usage | undefined {
  const counts = fitting(Counts, usage)
  const stated = {
    inputTokens: counts?.prompt_tokens,
    outputTokens: counts?.completion_tokens,
    cacheReadTokens: counts?.prompt_tokens_details?.cached_tokens ?? counts?.prompt_cache_hit_tokens,
    cacheWriteTokens: counts?.prompt_tokens_details?.cache_write_tokens,
    reasoningTokens: counts?.completion_tokens_details?.reasoning_tokens,
    serviceTier: tierAmong(tier),
    costUsd: reportedCost(usage),
  }
  return usageFromAllInput(withAllReasoning(stated, usage))
}

/** A request takes no annotations. Audio, which expires, and a call with no id are left to be rendered. */
function echoedItems({ audio, tool_calls: listed, function_call: older, ...message }: Fields): Fields[] {
  const calls = asList(listed)
    .map(asObject)
    .map((call): Fields => ({ ...echoOf(call), ...(isObject(call.function) && { function: echoOf(call.function) }) }))
  if (audio || calls.some((call) => !call.id)) return []
  const called = defined({
    tool_calls: calls.length > 0 ? calls : undefined,
    function_call: asObject(older).name ? older : undefined,
  })
  const content = Object.keys(called).length > 0 || message.refusal ? null : ''
  return [{ content, ...echoOf(omit(message, 'annotations')), role: 'assistant', ...called }]
}

export const decodeAnswer: Provider['decodeAnswer'] = (value, context) => {
  const body = fitting(Body, value)
  if (!body) return undefined
  const [{ message, finish_reason: reason }] = body.choices
  const finish = FINISHES.get(reason) ?? (reason || 'stop')
  const { id, model, usage } = body
  const echo = { format: 'openai', items: echoedItems(message) } as const
  return {
    id,
    model,
    content: assistantContent(message, context),
    usage: decodeUsage(usage, body.service_tier),
    finish,
    echo,
  }
}

function envelope(
  { id, model, finish, usage = NO_USAGE }: Answer,
  object: string,
): { head: Fields; reason: string; usage: Fields } {
  return {
    head: { id, object, created: 0, model },
    reason: [...FINISHES].find(([, ours]) => ours === finish)?.[0] ?? 'stop',
    usage: {
      prompt_tokens: allInput(usage),
      completion_tokens: usage.outputTokens,
      total_tokens: allInput(usage) + usage.outputTokens,
      prompt_tokens_details: {
        cached_tokens: usage.cacheReadTokens ?? 0,
        cache_write_tokens: usage.cacheWriteTokens ?? 0,
      },
      completion_tokens_details: { reasoning_tokens: usage.reasoningTokens ?? 0 },
    },
  }
}

export const encodeAnswer: Provider['encodeAnswer'] = (answer) => {
  const { head, reason, usage } = envelope(answer, 'chat.completion')
  const calls = toolCallsOf({ role: 'assistant', content: answer.content })
  const message = defined({
    role: 'assistant',
    content: textOf(answer.content) || (calls.length > 0 ? null : ''),
    refusal: null,
    reasoning_content: contentText(answer.content.filter(({ type }) => type === 'reasoning')) || undefined,
    tool_calls: calls.length > 0 ? calls.map(chatCall) : undefined,
  })
  return {
    ...head,
    choices: [{ index: 0, message: answer.echo?.items[0] ?? message, logprobs: null, finish_reason: reason }],
    usage,
  }
}

function blockDeltas({ content }: Answer, pieces: (text: string) => string[]): Fields[] {
  return content.flatMap((block, at): Fields[] => {
    const index = content.slice(0, at).filter(({ type }) => type === block.type).length
    if (block.type === 'tool-call') {
      const more = (text: string): Fields =>
        block.custom ? { custom: { input: text } } : { function: { arguments: text } }
      const parts = [chatCall({ ...block, arguments: '' }), ...pieces(block.arguments).map(more)]
      return parts.map((part) => ({ tool_calls: [{ index, ...part }] }))
    }
    if (block.type !== 'text' && block.type !== 'reasoning') return []
    const key = block.type === 'text' ? 'content' : 'reasoning_content'
    // The format has one text, so blocks are joined as a request joins them.
    return [...(index > 0 ? ['\n'] : []), ...pieces(block.text)].map((text) => ({ [key]: text }))
  })
}

function ownDeltas({ content, tool_calls: calls, ...others }: Fields, pieces: (text: string) => string[]): Fields[] {
  return [
    others,
    ...(typeof content === 'string' ? pieces(content) : [content]).map((piece) => ({ content: piece })),
    ...asList(calls).map((call, index) => ({ tool_calls: [{ index, ...asObject(call) }] })),
  ]
}

export const encodeStream: Provider['encodeStream'] = (answer, pieces) => {
  const { head, reason, usage } = envelope(answer, 'chat.completion.chunk')
  const frame = (delta: Fields, finish: string | null = null): ServerEvent => ({
    data: { ...head, choices: [{ index: 0, delta, finish_reason: finish }] },
  })
  const deltas = answer.echo ? ownDeltas(answer.echo.items[0]!, pieces) : blockDeltas(answer, pieces)
  const last = frame({}, reason)
  return [
    frame({ role: 'assistant' }),
    ...deltas.map((delta) => frame(delta)),
    { data: { ...asObject(last.data), usage } },
    { data: '[DONE]' },
  ]
}
