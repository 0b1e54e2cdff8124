// Reads the messages of Anthropic Messages.
import * as v from 'valibot'
import { asList, asObject, asText, defined, type Fields } from '../../model/json.ts'
import { type ContentBlock, textOf } from '../../model/messages.ts'
import { blocksOf, fitting, mediaBlock, optionalText, toolSchema, toolSchemas } from '../decoding.ts'
import type { DecodeContext, Decoded, Provider } from '../provider.ts'

const Source = v.variant('type', [
  v.object({ type: v.literal('base64'), data: v.string(), media_type: v.string() }),
  v.object({ type: v.literal('url'), url: v.string() }),
])

const BLOCKS = [
  v.object({ type: v.literal('text'), text: v.string() }),
  v.object({ type: v.literal('thinking'), thinking: optionalText, signature: optionalText }),
  v.object({ type: v.literal('redacted_thinking'), data: v.string() }),
  v.object({
    type: v.literal('tool_use'),
    id: optionalText,
    name: v.string(),
    input: v.nullish(v.unknown(), {}),
    // The collector leaves this where a stream ended inside the input.
    partial_json: optionalText,
  }),
  v.object({ type: v.literal('image'), source: Source }),
  v.object({ type: v.literal('document'), source: Source }),
]

function decodeBlock(value: Fields, context: DecodeContext): ContentBlock | undefined {
  // `v.variant` would word an issue for each type that the block is not.
  const schema = BLOCKS.find(({ entries }) => entries.type.literal === value.type)
  const block = schema && fitting(schema, value)
  if (!block) return undefined
  switch (block.type) {
    case 'text':
      return block
    case 'thinking':
      return defined({ type: 'reasoning', text: block.thinking, signature: block.signature || undefined })
    case 'redacted_thinking':
      return { type: 'reasoning', text: '', redacted: block.data }
    case 'tool_use':
      return {
        type: 'tool-call',
        id: block.id,
        name: block.name,
        arguments: block.partial_json || JSON.stringify(block.input),
      }
    default: {
      const { source } = block
      const type = block.type === 'image' ? 'image' : 'file'
      return source.type === 'url'
        ? { type, url: source.url }
        : mediaBlock(type, source.data, source.media_type, context)
    }
  }
}

export function contentOf(content: unknown, context: DecodeContext): ContentBlock[] {
  return blocksOf(content, (block) => decodeBlock(block, context))
}

export const decodeFrame: Provider['decodeFrame'] = ({ system, tools }) => ({
  system: system
    ? textOf(
        blocksOf(system, ({ text }) => ({ type: 'text', text: asText(text) })),
        '\n\n',
      )
    : undefined,
  tools: toolSchemas(tools, 'input_schema'),
})

export const portableTools: Provider['portableTools'] = (tool) =>
  tool.input_schema ? [toolSchema(tool, tool.input_schema)] : []

const isResult = (block: unknown): boolean => asObject(block).type === 'tool_result'

/** Each result in a user message is a message of its own here, and so is each run of other blocks between them. */
function splitResults(message: Fields, context: DecodeContext): Decoded[] {
  const parts: unknown[][] = []
  for (const block of asList(message.content)) {
    if (parts.length === 0 || isResult(block) || isResult(parts.at(-1)![0])) parts.push([])
    parts.at(-1)!.push(block)
  }
  return parts.map((content, index) => {
    const wire = index === 0 ? { items: [{ ...message, content }] } : { content }
    if (!isResult(content[0])) return { role: 'user', content: contentOf(content, context), wire }
    const result = asObject(content[0])
    const isError = result.is_error === true || undefined
    return defined({
      role: 'tool',
      toolCallId: asText(result.tool_use_id),
      isError,
      content: contentOf(result.content, context),
      wire,
    })
  })
}

export const decodeItems: Provider['decodeItems'] = (items, context) =>
  items.flatMap((item): Decoded[] => {
    const message = asObject(item)
    const role = message.role === 'assistant' || message.role === 'system' ? message.role : 'user'
    if (role === 'user' && asList(message.content).some(isResult)) return splitResults(message, context)
    return [{ role, content: contentOf(message.content, context), wire: { items: [item] } }]
  })
