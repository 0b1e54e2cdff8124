import { asList, asObject, asText, type Fields } from '../../model/json.ts'
import { type ContentBlock, textOf } from '../../model/messages.ts'
import { blocksOf, type Codec, type DecodeContext, type Decoded, toolSchemas, urlBlock } from '../codec.ts'

function textPart({ type, text }: Fields): ContentBlock | undefined {
  return type === 'text' && typeof text === 'string' ? { type, text } : undefined
}

function contentOf(content: unknown, context: DecodeContext): ContentBlock[] {
  return blocksOf(content, (part) => {
    if (part.type === 'image_url') return urlBlock('image', asObject(part.image_url).url, context)
    return part.type === 'file' ? urlBlock('file', asObject(part.file).file_data, context) : textPart(part)
  })
}

/** Serves a request's assistant message and a response's alike, so that an echo decodes to what was logged. */
export function assistantContent(message: Fields, context: DecodeContext): ContentBlock[] {
  const reasoning = asText(message.reasoning_content) || asText(message.reasoning)
  const calls = asList(message.tool_calls)
    .map(asObject)
    .map((call) => {
      const { name, arguments: text, input } = asObject(call.function ?? call.custom)
      return { type: 'tool-call', id: asText(call.id), name: asText(name), arguments: asText(text ?? input) }
    })
  const said = contentOf(message.content || asText(message.refusal), context)
  return [...(reasoning ? [{ type: 'reasoning', text: reasoning }] : []), ...said, ...calls]
}

export const decodeFrame: Codec['decodeFrame'] = (body) => {
  const first = asObject(asList(body.messages)[0])
  const prompt = first.role === 'system' || first.role === 'developer' ? blocksOf(first.content, textPart) : undefined
  const tools = asList(body.tools)
    .map(asObject)
    .map((tool) => asObject(tool.function ?? tool.custom ?? tool))
  return {
    system: prompt && textOf(prompt, '\n\n'),
    prelude: prompt ? 1 : 0,
    tools: toolSchemas(tools, 'parameters'),
    reasoningEffort: body.reasoning_effort,
  }
}

export const decodeItems: Codec['decodeItems'] = (items, context) =>
  items.map((item): Decoded => {
    const message = asObject(item)
    const wire = { items: [item] }
    if (message.role === 'assistant') return { role: 'assistant', content: assistantContent(message, context), wire }
    const content = contentOf(message.content, context)
    if (message.role === 'tool') return { role: 'tool', toolCallId: asText(message.tool_call_id), content, wire }
    return { role: message.role === 'system' || message.role === 'developer' ? message.role : 'user', content, wire }
  })
