// Reads the requests of Gemini's generateContent.
import type { ToolSchema } from '../../model/events.ts'
import { asObject, asText, defined, type Fields, isObject } from '../../model/json.ts'
import { toBlocks, toolCallsOf } from '../../model/messages.ts'
import { toolSchema } from '../decoding.ts'
import type { DecodeContext, Decoded, Provider } from '../provider.ts'
import { blocksIn, callsIn, camel, listOf } from './parts.ts'

/** Google's own kind of schema has its types in capitals. */
function jsonSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(jsonSchema)
  if (!isObject(schema)) return schema
  const field = (key: string, value: unknown): unknown =>
    key === 'type' && /^(OBJECT|ARRAY|STRING|NUMBER|INTEGER|BOOLEAN|NULL)$/.test(asText(value))
      ? asText(value).toLowerCase()
      : jsonSchema(value)
  return Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, field(key, value)]))
}

/** Each function's declaration, and each of Google's own tools as an object with one key. */
export function splitTools(tools: unknown): Fields[] {
  return listOf(tools)
    .flatMap((tool) => Object.entries(camel(tool)))
    .flatMap(([key, value]) => (key === 'functionDeclarations' ? listOf(value).map(camel) : [{ [key]: value }]))
}

export function portableTools(tool: Fields): ToolSchema[] {
  return tool.name ? [toolSchema(tool, tool.parametersJsonSchema ?? jsonSchema(tool.parameters))] : []
}

const unlessEmpty = (fields: Fields): Fields | undefined =>
  Object.keys(defined(fields)).length > 0 ? defined(fields) : undefined

export const decodeFrame: Provider['decodeFrame'] = (body) => {
  const { systemInstruction, generationConfig, tools } = camel(body)
  const { maxOutputTokens, temperature, topP, stopSequences, thinkingConfig, ...others } = camel(generationConfig)
  const { thinkingLevel, ...thinking } = camel(thinkingConfig)
  const texts = listOf(asObject(systemInstruction).parts).map((part) => asText(asObject(part).text))
  const schemas = splitTools(tools).map((tool) => portableTools(tool)[0] ?? { name: Object.keys(tool).join() })
  return {
    system: texts.join('\n\n') || undefined,
    tools: schemas.length > 0 ? schemas : undefined,
    settings: {
      maxTokens: maxOutputTokens,
      temperature,
      topP,
      stop: stopSequences,
      reasoningEffort: asText(thinkingLevel).toLowerCase() || undefined,
      generationConfig: unlessEmpty({ ...others, thinkingConfig: unlessEmpty(thinking) }),
      generation_config: undefined,
    },
  }
}

/** A call that awaits its result: its id here, and what the request knows it by. */
interface Open {
  id: string
  given?: string
  name: string
}

const responseIn = (part: unknown): unknown => camel(part).functionResponse

/** By custom, a lone `output` or `error` is the result. Any other response is JSON. */
function resultOf(part: unknown, open: Open[], context: DecodeContext): Omit<Decoded, 'wire'> {
  const { id, name, response, parts } = asObject(responseIn(part))
  const call = open.find(({ given }) => given !== undefined && given === id) ?? open.find((one) => one.name === name)
  if (call) open.splice(open.indexOf(call), 1)
  const [[key, value] = [], ...more] = Object.entries(asObject(response))
  const isLone = more.length === 0 && /^(output|error)$/.test(key ?? '') && typeof value === 'string'
  const text = isLone ? value : JSON.stringify(response ?? {})
  return defined({
    role: 'tool',
    toolCallId: call?.id ?? asText(id ?? name),
    isError: asObject(response).error ? true : undefined,
    content: [...(text ? toBlocks(text) : []), ...blocksIn(listOf(parts), context)],
  })
}

/** Each result in a content is a message of its own here, and so is each run of other parts between them. */
function userMessages(item: unknown, open: Open[], context: DecodeContext): Decoded[] {
  const { parts } = asObject(item)
  const runs: unknown[][] = []
  for (const part of listOf(parts)) {
    if (runs.length === 0 || responseIn(part) || responseIn(runs.at(-1)![0])) runs.push([])
    runs.at(-1)!.push(part)
  }
  return (runs.length > 0 ? runs : [[]]).map((run, index) => {
    const first = runs.length > 1 ? { ...asObject(item), parts: run } : item
    const wire = index === 0 ? { items: [first] } : { content: run }
    const said = responseIn(run[0])
      ? resultOf(run[0], open, context)
      : { role: 'user', content: blocksIn(run, context) }
    return { ...said, wire } as Decoded
  })
}

/** A run of the model's contents is one answer: the SDK's chat keeps each piece of a stream as a content of its own. */
export const decodeItems: Provider['decodeItems'] = (items, context) => {
  const isModels = (item: unknown): boolean => asObject(item).role === 'model'
  const messages: Decoded[] = []
  let run: unknown[] = []
  let open: Open[] = []
  for (const [index, item] of items.entries()) {
    if (!isModels(item)) messages.push(...userMessages(item, open, context))
    else if (run.push(item) && !isModels(items[index + 1])) {
      const parts = run.flatMap((one) => listOf(asObject(one).parts))
      const answer = { role: 'assistant', content: blocksIn(parts, context, true), wire: { items: run } } as const
      const calls = callsIn(parts)
      open = toolCallsOf(answer).map(({ id }, at) => ({ ...calls[at]!, id }))
      messages.push(answer)
      run = []
    }
  }
  return messages
}
