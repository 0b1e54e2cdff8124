// Takes a request's body apart into what the log keeps.
import type { ModelConfig, RequestHeader } from '../model/events.ts'
import { asList, defined, type Fields, isObject, type JsonPath, omit } from '../model/json.ts'
import type { ProviderFormat } from '../model/wire.ts'
import type { DecodeContext, Decoded } from './provider.ts'
import { providerFor } from './providers.ts'

type Marks = [JsonPath, unknown][]

export interface DecodedRequest {
  header: RequestHeader
  /** The body without its messages and marks. */
  frame: Fields
  messages: Decoded[]
  marks: Marks
}

/** The fields that hold a system prompt, in one format or another. */
export const PROMPT_KEYS = ['system', 'instructions', 'systemInstruction', 'system_instruction']

const CACHE_MARKS = ['cache_control', 'prompt_cache_breakpoint']

/** Cache marks move from call to call. They stand on items and their parts, never inside a schema or a tool's input. */
function withoutCacheMarks(list: unknown, path: JsonPath, marks: Marks): unknown {
  if (!Array.isArray(list) || path.length > 6) return list
  return list.map((item: unknown, index) => {
    if (!isObject(item)) return item
    for (const key of CACHE_MARKS) if (key in item) marks.push([[...path, index, key], item[key]])
    const bare = omit(item, ...CACHE_MARKS)
    return Array.isArray(item.content)
      ? { ...bare, content: withoutCacheMarks(item.content, [...path, index, 'content'], marks) }
      : bare
  })
}

function configOf(frame: Fields, format: ProviderFormat): ModelConfig {
  const { listKey, settingNames } = providerFor(format)
  const ourNames = new Map(Object.entries(settingNames).map(([ours, theirs]) => [theirs, ours]))
  // How the answer is delivered is no setting of the model. These stay in the frame alone.
  const settings = omit(frame, listKey, ...PROMPT_KEYS, 'tools', 'stream', 'stream_options', 'provider')
  return Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [(name && ourNames.get(name)) || name, value]),
  )
}

/** `sentBody` puts it together again. */
export function decodeRequest(format: ProviderFormat, original: Fields, context: DecodeContext): DecodedRequest {
  const { listKey, movingKeys = [], decodeFrame, decodeItems } = providerFor(format)
  const marks: Marks = []
  const body = { ...original }
  for (const key of [listKey, 'system', 'tools'])
    if (key in body) body[key] = withoutCacheMarks(body[key], [key], marks)
  const list = body[listKey]
  for (const key of [...movingKeys, ...(typeof list === 'string' ? [listKey] : [])]) {
    if (key in body) marks.push([[key], body[key]])
    delete body[key]
  }
  const { system, tools, prelude = 0, settings } = decodeFrame(body)
  const frame = Array.isArray(list) ? { ...body, [listKey]: list.slice(0, prelude) } : body
  const messages: Decoded[] =
    typeof list === 'string'
      ? [{ role: 'user', content: [{ type: 'text', text: list }], wire: { items: [] } }]
      : decodeItems(asList(list).slice(prelude), context)
  const config = defined({ ...configOf(frame, format), ...settings })
  return { header: defined({ config, system, tools }), frame, messages, marks }
}
