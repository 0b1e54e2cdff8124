import { asList, asObject, asText, defined, type Fields } from '../../model/json.ts'
import type { ContentBlock } from '../../model/messages.ts'
import { blocksOf, type Codec, type DecodeContext, type Decoded, toolSchemas, urlBlock } from '../codec.ts'

function contentOf(content: unknown, context: DecodeContext): ContentBlock[] {
  return blocksOf(content, (part) => {
    if (part.type === 'input_image') return urlBlock('image', part.image_url, context)
    if (part.type === 'input_file') return urlBlock('file', part.file_data, context)
    const text = part.type === 'refusal' ? part.refusal : /^(in|out)put_text$/.test(asText(part.type)) && part.text
    return typeof text === 'string' ? { type: 'text', text } : undefined
  })
}

/** An item that dsl has no name for is kept whole, as one block. */
export function outputBlocks(item: Fields, context: DecodeContext): readonly ContentBlock[] {
  const call = { type: 'tool-call', id: asText(item.call_id), name: asText(item.name) }
  if (item.type === 'function_call') return [{ ...call, arguments: asText(item.arguments) }]
  if (item.type === 'custom_tool_call') return [{ ...call, arguments: asText(item.input), custom: true }]
  if (item.role === 'assistant') return contentOf(item.content, context)
  if (item.type === 'reasoning') {
    const text = [...asList(item.summary), ...asList(item.content)]
      .map((part) => asText(asObject(part).text))
      .join('\n\n')
    return [defined({ type: 'reasoning', text, encrypted: item.encrypted_content || undefined })]
  }
  return (item.type === 'item_reference' && context.referenced?.(asText(item.id))) || [{ type: 'item', item }]
}

export function isFromModel({ type, role }: Fields): boolean {
  return role === 'assistant' || type === 'reasoning' || type === 'item_reference' || asText(type).endsWith('_call')
}

function decodeInput(item: Fields, context: DecodeContext): Omit<Decoded, 'wire'> {
  if (item.type === 'function_call_output' || item.type === 'custom_tool_call_output') {
    return { role: 'tool', toolCallId: asText(item.call_id), content: contentOf(item.output, context) }
  }
  const role = item.role === 'system' || item.role === 'developer' ? item.role : 'user'
  return { role, content: item.role === undefined ? [{ type: 'item', item }] : contentOf(item.content, context) }
}

export const decodeFrame: Codec['decodeFrame'] = ({ instructions, input, tools }) => {
  // Some clients put the system prompt first in the list instead.
  const { role, content } = asObject(asList(input)[0])
  const leads = !instructions && (role === 'system' || role === 'developer') && typeof content === 'string'
  return {
    system: leads ? content : asText(instructions) || undefined,
    prelude: leads ? 1 : 0,
    tools: toolSchemas(tools, 'parameters'),
  }
}

/** A run of items that the model made is one assistant message. */
export const decodeItems: Codec['decodeItems'] = (items, context) => {
  const messages: (Decoded & { wire: { items: unknown[] } })[] = []
  for (const item of items) {
    const fields = asObject(item)
    if (!isFromModel(fields)) messages.push({ ...decodeInput(fields, context), wire: { items: [item] } })
    else {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', content: [], wire: { items: [] } })
      const last = messages.at(-1)!
      last.content = [...last.content, ...outputBlocks(fields, context)]
      last.wire.items.push(item)
    }
  }
  return messages
}
