// Puts a streamed response of Chat Completions together, as OpenAI and the servers that follow it send one.
import type { StreamChunk } from '../../model/events.ts'
import { asList, asObject, asText, type Fields, isObject, omit } from '../../model/json.ts'
import { textIn } from '../../model/messages.ts'
import { blocksOf } from '../decoding.ts'
import type { Collector } from '../provider.ts'
import { functionCallId, saidPart } from './decode.ts'
import { decodeUsage } from './response.ts'

/** These texts come in pieces. Any other comes whole, and may come again. */
const IN_PIECES = /^(content|reasoning(_content)?|refusal|text|summary|thinking|arguments|input|transcript|signature)$/

/** Parts of one kind that follow each other are pieces of one. Encrypted ones are each whole. */
function joinedParts(parts: unknown[], more: unknown[]): unknown[] {
  for (const part of more) {
    const last = parts.at(-1)
    const goesOn =
      isObject(last) &&
      isObject(part) &&
      last.type === part.type &&
      !last.signature &&
      /(text|thinking|summary)$/.test(asText(part.type))
    if (goesOn) parts[parts.length - 1] = merged(last, part)
    else parts.push(part)
  }
  return parts
}

function asParts(value: unknown): unknown[] {
  return value && typeof value === 'string' ? [{ type: 'text', text: value }] : asList(value)
}

/** What there is so far, with a delta. Fields that dsl does not know, such as signatures, are kept too. */
function merged(before: Fields, delta: Fields): Fields {
  const joined = (key: string, old: unknown, value: unknown): unknown => {
    if (Array.isArray(old) || Array.isArray(value)) return joinedParts(asParts(old), asParts(value))
    if (isObject(value)) return merged(asObject(old), value)
    if (typeof value !== 'string') return old ?? value
    return IN_PIECES.test(key) ? asText(old) + value : old || value
  }
  const fields = Object.entries(delta).filter(([, value]) => value !== null && value !== undefined)
  return { ...before, ...Object.fromEntries(fields.map(([key, value]) => [key, joined(key, before[key], value)])) }
}

class ChatCollector implements Collector {
  ended = false
  error: string | undefined
  usage: unknown
  #head: Fields = {}
  #message: Fields | undefined
  #reason: unknown
  /** OpenAI's last event has the usage, and no choice. An SDK hides the `[DONE]` after it. */
  #hadLastEvent = false
  readonly #calls: { index: unknown; call: Fields }[] = []
  readonly #blocks: unknown[] = []

  result(): Fields | undefined {
    if (!this.#message || !(this.#reason || this.ended || this.#hadLastEvent)) return undefined
    const message = {
      ...this.#message,
      tool_calls: this.#calls.map(({ call }) => ({ type: call.custom ? 'custom' : 'function', ...call })),
    }
    return { ...this.#head, usage: this.usage, choices: [{ message, finish_reason: this.#reason }] }
  }

  take(data: Fields): StreamChunk[] {
    const choices = asList(data.choices).map(asObject)
    const choice = choices.find(({ index }) => !index)
    const usage = data.usage ?? choice?.usage ?? asObject(data.x_groq).usage
    const counts = decodeUsage(usage)
    if (counts && (this.usage === undefined || Object.values(counts).some(Boolean))) this.usage = usage
    this.#hadLastEvent = choices.length === 0 && counts !== undefined
    for (const field of ['id', 'model', 'service_tier']) this.#head[field] = data[field] || this.#head[field]
    if (data.error) this.error = asText(asObject(data.error).message) || 'the stream reported an error'
    if (!choice) return []
    const delta = asObject(choice.delta)
    this.#reason = choice.finish_reason || this.#reason
    this.#message = merged(this.#message ?? {}, omit(delta, 'tool_calls'))
    return [
      ...this.#textChunks(delta),
      ...asList(delta.tool_calls).map((part) => this.#takeCall(asObject(part))),
      ...(isObject(delta.function_call) && asObject(this.#message.function_call).name
        ? [this.#olderCallChunk(delta.function_call)]
        : []),
    ]
  }

  #indexOf(key: unknown): number {
    return this.#blocks.includes(key) ? this.#blocks.indexOf(key) : this.#blocks.push(key) - 1
  }

  #textChunks(delta: Fields): StreamChunk[] {
    const thought = { type: 'reasoning', text: asText(delta.reasoning_content) || asText(delta.reasoning) } as const
    const said = blocksOf(delta.content || delta.refusal || asObject(delta.audio).transcript, saidPart)
    return [thought, ...said].flatMap((block): StreamChunk[] => {
      const type = block.type === 'reasoning' ? 'reasoning-delta' : 'text-delta'
      const text = textIn(block)
      return text ? [{ type, index: this.#indexOf(type), text }] : []
    })
  }

  /** Some servers give every call the index 0, or none, and some give each piece a new id. So a new call has a new id and a name. */
  #takeCall({ index, ...part }: Fields): StreamChunk {
    const { name, arguments: more, input } = asObject(part.function ?? part.custom)
    const alike = this.#calls.filter((one) => typeof index !== 'number' || (one.index ?? 0) === index)
    const known = alike.find(({ call }) => part.id && call.id === part.id) ?? alike.at(-1)
    const isNew = !known || (name && part.id && known.call.id && part.id !== known.call.id)
    const entry = isNew ? { index, call: {} as Fields } : known
    if (isNew) this.#calls.push(entry)
    const { id, function: own, custom } = (entry.call = merged(entry.call, part))
    const argumentsDelta = asText(more ?? input)
    return {
      type: 'tool-call-delta',
      index: this.#indexOf(entry),
      id: asText(id),
      name: asText(asObject(own ?? custom).name),
      argumentsDelta,
    }
  }

  #olderCallChunk(part: Fields): StreamChunk {
    const name = asText(asObject(this.#message!.function_call).name)
    const id = functionCallId(name)
    return {
      type: 'tool-call-delta',
      index: this.#indexOf('function_call'),
      id,
      name,
      argumentsDelta: asText(part.arguments),
    }
  }
}

export function collector(): Collector {
  return new ChatCollector()
}
