// Reads the messages of OpenAI Responses.
import * as v from 'valibot'
import { asList, asObject, asText, defined, type Fields } from '../../model/json.ts'
import type { ContentBlock } from '../../model/messages.ts'
import { blocksOf, fitting, freeTextTool, optionalText, toolSchema, toolSchemas, urlBlock } from '../decoding.ts'
import type { DecodeContext, Decoded, Provider } from '../provider.ts'
import { clientCall, isHosted, plainOutput } from './client-calls.ts'

function contentOf(content: unknown, context: DecodeContext): ContentBlock[] {
  return blocksOf(content, (part) => {
    if (part.type === 'input_image') return urlBlock('image', part.image_url, context)
    if (part.type === 'input_file') return urlBlock('file', part.file_data, context)
    const text = part.type === 'refusal' ? part.refusal : /^(in|out)put_text$/.test(asText(part.type)) && part.text
    return typeof text === 'string' ? { type: 'text', text } : undefined
  })
}

const Texts = v.fallback(v.optional(v.array(v.object({ text: v.string() })), []), [])

const OutputItem = v.variant('type', [
  v.object({ type: v.literal('function_call'), call_id: v.string(), name: v.string(), arguments: optionalText }),
  v.object({ type: v.literal('custom_tool_call'), call_id: v.string(), name: v.string(), input: optionalText }),
  v.object({ type: v.literal('reasoning'), summary: Texts, content: Texts, encrypted_content: optionalText }),
  v.object({ type: v.literal('item_reference'), id: v.string() }),
])

/** An item that dsl has no name for is kept whole, as one block. */
export function outputBlocks(value: Fields, context: DecodeContext): readonly ContentBlock[] {
  const item = fitting(OutputItem, value)
  const whole: ContentBlock = { type: 'item', item: value }
  switch (item?.type) {
    case 'function_call':
      return [{ type: 'tool-call', id: item.call_id, name: item.name, arguments: item.arguments }]
    case 'custom_tool_call':
      return [{ type: 'tool-call', id: item.call_id, name: item.name, arguments: item.input, custom: true }]
    case 'reasoning': {
      const text = [...item.summary, ...item.content].map((part) => part.text).join('\n\n')
      return [defined({ type: 'reasoning', text, encrypted: item.encrypted_content || undefined })]
    }
    case 'item_reference':
      return context.referenced?.(item.id) ?? [whole]
    default:
      return value.role === 'assistant' ? contentOf(value.content, context) : [clientCall(value) ?? whole]
  }
}

export function isFromModel({ type, role }: Fields): boolean {
  return role === 'assistant' || type === 'reasoning' || type === 'item_reference' || asText(type).endsWith('_call')
}

function decodeInput(item: Fields, context: DecodeContext): Decoded {
  const wire = { items: [item] }
  if (item.type === 'function_call_output' || item.type === 'custom_tool_call_output') {
    return { role: 'tool', toolCallId: asText(item.call_id), content: contentOf(item.output, context), wire }
  }
  const role = item.role === 'system' || item.role === 'developer' ? item.role : 'user'
  const isMessage = item.role !== undefined && (item.type ?? 'message') === 'message'
  return { role, content: isMessage ? contentOf(item.content, context) : [{ type: 'item', item }], wire }
}

export const decodeFrame: Provider['decodeFrame'] = ({ instructions, input, tools, reasoning }) => {
  // Some clients put the system prompt first in the list instead, and some their tools.
  const { type, role, content, tools: listed } = asObject(asList(input)[0])
  const leads = !instructions && (role === 'system' || role === 'developer') && typeof content === 'string'
  const listsTools = type === 'additional_tools' && asList(tools).length === 0
  const { effort, ...others } = asObject(reasoning)
  return {
    system: leads ? content : asText(instructions) || undefined,
    prelude: leads || listsTools ? 1 : 0,
    tools: listsTools ? asList(listed).map(asObject).flatMap(portableTools) : toolSchemas(tools, 'parameters'),
    settings: effort ? { reasoningEffort: effort, reasoning: Object.keys(others).length > 0 ? others : undefined } : {},
  }
}

export const portableTools: Provider['portableTools'] = (tool) => {
  if (tool.type === 'namespace') return asList(tool.tools).map(asObject).flatMap(portableTools)
  if (tool.type === 'custom') return [freeTextTool(tool)]
  return tool.type === 'function' ? [toolSchema(tool, tool.parameters)] : []
}

/** A run of items that the model made is one assistant message. */
export const decodeItems: Provider['decodeItems'] = (items, context) => {
  const messages: (Decoded & { wire: { items: unknown[] } })[] = []
  const hosted = new Set(
    items
      .map(asObject)
      .filter(isHosted)
      .map((call) => call.call_id),
  )
  for (const item of items) {
    const fields = asObject(item)
    if (!isFromModel(fields) && !hosted.has(fields.call_id))
      messages.push({ ...decodeInput(plainOutput(fields) ?? fields, context), wire: { items: [item] } })
    else {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', content: [], wire: { items: [] } })
      const last = messages.at(-1)!
      last.content = [...last.content, ...outputBlocks(fields, context)]
      last.wire.items.push(item)
    }
  }
  return messages
}
