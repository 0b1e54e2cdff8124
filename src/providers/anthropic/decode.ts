import { asList, asObject, asText, defined, type Fields } from '../../model/json.ts'
import { type ContentBlock, textOf } from '../../model/messages.ts'
import { blocksOf, type Codec, type DecodeContext, type Decoded, mediaBlock, toolSchemas } from '../codec.ts'

function decodeBlock(block: Fields, context: DecodeContext): ContentBlock | undefined {
  const { type, text } = block
  if (type === 'text') return typeof text === 'string' ? { type, text } : undefined
  if (type === 'thinking')
    return defined({ type: 'reasoning', text: asText(block.thinking), signature: block.signature || undefined })
  if (type === 'redacted_thinking') return { type: 'reasoning', text: '', redacted: asText(block.data) }
  if (type === 'tool_use') {
    return {
      type: 'tool-call',
      id: asText(block.id),
      name: asText(block.name),
      arguments: JSON.stringify(block.input ?? {}),
    }
  }
  if (type !== 'image' && type !== 'document') return undefined
  const [kind, source] = [type === 'image' ? 'image' : 'file', asObject(block.source)] as const
  if (source.type === 'base64') return mediaBlock(kind, asText(source.data), asText(source.media_type), context)
  return source.type === 'url' ? { type: kind, url: asText(source.url) } : undefined
}

export function contentOf(content: unknown, context: DecodeContext): ContentBlock[] {
  return blocksOf(content, (block) => decodeBlock(block, context))
}

export const decodeFrame: Codec['decodeFrame'] = ({ system, tools }) => ({
  system: system
    ? textOf(
        blocksOf(system, ({ text }) => ({ type: 'text', text: asText(text) })),
        '\n\n',
      )
    : undefined,
  tools: toolSchemas(tools, 'input_schema'),
})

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

export const decodeItems: Codec['decodeItems'] = (items, context) =>
  items.flatMap((item): Decoded[] => {
    const message = asObject(item)
    const role = message.role === 'assistant' || message.role === 'system' ? message.role : 'user'
    if (role === 'user' && asList(message.content).some(isResult)) return splitResults(message, context)
    return [{ role, content: contentOf(message.content, context), wire: { items: [item] } }]
  })
