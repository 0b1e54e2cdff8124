import type { StreamChunk } from '../../model/events.ts'
import { asCount, asList, asObject, asText, defined, type Fields, isObject } from '../../model/json.ts'
import { textOf, toolCallsOf, type Usage } from '../../model/messages.ts'
import { allInput, type Answer, type Codec, type Collector, type Frame, NO_USAGE, usageFromAllInput } from '../codec.ts'
import { contentText } from '../dialect.ts'
import { assistantContent } from './decode.ts'

const FINISHES = new Map([
  ['tool_calls', 'tool-calls'],
  ['length', 'max-tokens'],
])

/** `prompt_tokens` includes the cached ones. DeepSeek has its own name for those. */
function decodeUsage(usage: Fields): Usage {
  const details = asObject(usage.prompt_tokens_details)
  const cacheReadTokens = asCount(details.cached_tokens ?? usage.prompt_cache_hit_tokens)
  const cacheWriteTokens = asCount(details.cache_write_tokens)
  return usageFromAllInput({
    inputTokens: asCount(usage.prompt_tokens),
    outputTokens: asCount(usage.completion_tokens),
    cacheReadTokens,
    cacheWriteTokens,
    reasoningTokens: asCount(asObject(usage.completion_tokens_details).reasoning_tokens),
  })
}

/** Of several choices, the first is the answer. All of them are kept for replay. */
export const decodeAnswer: Codec['decodeAnswer'] = (body, context) => {
  const { message, finish_reason: reason } = asObject(asList(body.choices)[0])
  if (!isObject(message)) return undefined
  const usage = isObject(body.usage) ? decodeUsage(body.usage) : undefined
  const finish = FINISHES.get(asText(reason)) ?? (asText(reason) || 'stop')
  return { id: asText(body.id), model: asText(body.model), content: assistantContent(message, context), usage, finish }
}

export function collector(): Collector {
  const head: Fields = {}
  const texts = { reasoning: '', content: '' }
  const calls = new Map<unknown, { id: string; function: { name: string; arguments: string } }>()
  const blocks: unknown[] = []
  let reason: unknown
  const indexOf = (key: unknown): number => (blocks.includes(key) ? blocks.indexOf(key) : blocks.push(key) - 1)
  return {
    ended: false,
    result: () =>
      reason
        ? { ...head, choices: [{ message: { ...texts, tool_calls: [...calls.values()] }, finish_reason: reason }] }
        : undefined,
    take(data) {
      for (const key of ['id', 'model', 'usage']) head[key] = data[key] ?? head[key]
      if (data.error) this.error = asText(asObject(data.error).message) || 'the stream reported an error'
      const choice =
        asList(data.choices)
          .map(asObject)
          .find(({ index }) => !index) ?? {}
      const delta = asObject(choice.delta)
      reason = choice.finish_reason ?? reason
      const chunks: StreamChunk[] = []
      const [thought, text] = [
        asText(delta.reasoning_content) || asText(delta.reasoning),
        asText(delta.content) || asText(delta.refusal),
      ]
      if (thought) chunks.push({ type: 'reasoning-delta', index: indexOf('reasoning'), text: thought })
      if (text) chunks.push({ type: 'text-delta', index: indexOf('content'), text })
      texts.reasoning += thought
      texts.content += text
      for (const part of asList(delta.tool_calls).map(asObject)) {
        const key = part.index ?? part.id
        const call = calls.get(key) ?? { id: '', function: { name: '', arguments: '' } }
        const { name, arguments: more, input } = asObject(part.function ?? part.custom)
        const argumentsDelta = asText(more ?? input)
        calls.set(key, call)
        call.id ||= asText(part.id)
        call.function.name ||= asText(name)
        call.function.arguments += argumentsDelta
        chunks.push({
          type: 'tool-call-delta',
          index: indexOf(call),
          id: call.id,
          name: call.function.name,
          argumentsDelta,
        })
      }
      return chunks
    },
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

export const encodeAnswer: Codec['encodeAnswer'] = (answer) => {
  const { head, reason, usage } = envelope(answer, 'chat.completion')
  const calls = toolCallsOf({ role: 'assistant', content: answer.content })
  const message = defined({
    role: 'assistant',
    content: textOf(answer.content) || (calls.length > 0 ? null : ''),
    refusal: null,
    reasoning_content: contentText(answer.content.filter(({ type }) => type === 'reasoning')) || undefined,
    tool_calls:
      calls.length > 0
        ? calls.map(({ id, name, arguments: text }) => ({ id, type: 'function', function: { name, arguments: text } }))
        : undefined,
  })
  return { ...head, choices: [{ index: 0, message, logprobs: null, finish_reason: reason }], usage }
}

export const encodeStream: Codec['encodeStream'] = (answer, pieces) => {
  const { head, reason, usage } = envelope(answer, 'chat.completion.chunk')
  const frame = (delta: Fields, finish: string | null = null): Frame => ({
    data: { ...head, choices: [{ index: 0, delta, finish_reason: finish }] },
  })
  const deltas = answer.content.flatMap((block, at): Fields[] => {
    const index = answer.content.slice(0, at).filter(({ type }) => type === block.type).length
    if (block.type === 'tool-call') {
      const start = { index, id: block.id, type: 'function', function: { name: block.name, arguments: '' } }
      return [start, ...pieces(at).map((text) => ({ index, function: { arguments: text } }))].map((call) => ({
        tool_calls: [call],
      }))
    }
    const key = { text: 'content', reasoning: 'reasoning_content' }[block.type]
    // The format has one text, so blocks are joined as a request joins them.
    return typeof key === 'string' ? [...(index > 0 ? ['\n'] : []), ...pieces(at)].map((text) => ({ [key]: text })) : []
  })
  const last = frame({}, reason)
  return [
    frame({ role: 'assistant' }),
    ...deltas.map((delta) => frame(delta)),
    { data: { ...asObject(last.data), usage } },
    { data: '[DONE]' },
  ]
}
