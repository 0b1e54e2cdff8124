// Recognises answers, tool calls and results in a request's body, in any provider's format or in dsl's own.
import { asList, asObject, asText, type Fields, isObject, type JsonPath, omit } from '../model/json.ts'

/** The keys under which a body lists its conversation, and those under which an item lists its parts. */
export const LIST_KEYS = ['messages', 'input', 'contents']
export const PART_KEYS = ['content', 'tool_calls', 'parts']

export interface WireCall {
  /** Gemini may give a call no id, and then its result names the tool instead. */
  id: unknown
  name: string
  namespace?: string
  arguments: string
}

/** Returns the tool call that an item is. */
export function callIn(item: unknown): WireCall | undefined {
  const { type, id, call_id: callId = id, namespace, function: chat, functionCall: gemini } = asObject(item)
  const isCall = /^(tool_use|tool-call)$|_call$/.test(asText(type)) || (isObject(chat) && id !== undefined)
  if (!isCall && !isObject(gemini)) return undefined
  const { id: ownId, name = type, arguments: text, input, args, action } = asObject(gemini ?? chat ?? item)
  const given = text ?? input ?? args ?? action ?? {}
  return {
    id: gemini ? (ownId ?? name) : callId,
    name: asText(name),
    namespace: asText(namespace) || undefined,
    arguments: typeof given === 'string' ? given : JSON.stringify(given),
  }
}

/** Returns the id of the call that an item is the result of. */
export function answeredCall(item: unknown): unknown {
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

export interface WireResult {
  path: JsonPath
  call: WireCall
  text: string
  /** Undefined in a format that has no error flag. */
  isError?: boolean
  /** Its parts that are no text, such as images. */
  others: unknown[]
}

function resultOf(item: Fields, path: JsonPath, call: WireCall): WireResult {
  const { response } = asObject(item.functionResponse)
  const { output, error, content } = asObject(response)
  const value = response ? (output ?? error ?? content ?? response) : (item.output ?? item.content)
  const parts = Array.isArray(value) ? value : [typeof value === 'string' ? { text: value } : value]
  const hasText = (part: unknown): part is { text: string } => typeof asObject(part).text === 'string'
  return {
    path,
    call,
    text: parts
      .filter(hasText)
      .map(({ text }) => text)
      .join('\n'),
    isError:
      item.type === 'tool_result' ? item.is_error === true : item.isError === true || error !== undefined || undefined,
    others: parts.filter((part) => !hasText(part)).map((part) => (isObject(part) ? omit(part, 'cache_control') : part)),
  }
}

/** The results in a request, in order, each with its call. */
export function resultsIn(request: unknown): WireResult[] {
  const open: WireCall[] = []
  const results: WireResult[] = []
  const visit = (holder: unknown, keys: string[], path: JsonPath): void => {
    for (const key of keys) {
      for (const [index, item] of asList(asObject(holder)[key]).entries()) {
        const id = answeredCall(item)
        const call = id === undefined ? callIn(item) : undefined
        const at = id === undefined ? -1 : open.findIndex((one) => one.id === id)
        if (call) open.push(call)
        else if (at >= 0) results.push(resultOf(item as Fields, [...path, key, index], open.splice(at, 1)[0]!))
        else if (id === undefined) visit(item, PART_KEYS, [...path, key, index])
      }
    }
  }
  visit(request, LIST_KEYS, [])
  return results
}

/** Whether an item of the conversation is part of a model's answer. In OpenAI Responses, one answer is several items. */
export function isAnswerItem(item: unknown): boolean {
  const { role, type } = asObject(item)
  return role === 'assistant' || role === 'model' || /^reasoning$|_call$/.test(asText(type))
}

/**
 * Splits a request's conversation before each answer. The first span is what precedes the first answer, and each other
 * span is an answer with all that follows it. `key` is where the body lists its conversation.
 */
export function spansOf(request: unknown): { key: string; spans: unknown[][] } {
  const body = asObject(request)
  const key = LIST_KEYS.find((one) => Array.isArray(body[one])) ?? LIST_KEYS[0]!
  const items = asList(body[key])
  const spans: unknown[][] = [[]]
  for (const [at, item] of items.entries()) {
    if (isAnswerItem(item) && !isAnswerItem(items[at - 1])) spans.push([])
    spans.at(-1)!.push(item)
  }
  return { key, spans }
}
