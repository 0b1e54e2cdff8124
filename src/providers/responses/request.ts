// Writes requests in OpenAI Responses.
import { asList, asObject, asText, defined, type Fields, tryParseJson } from '../../model/json.ts'
import { type ContentBlock, fieldsOf, isMedia } from '../../model/messages.ts'
import type { BlobReader, Rendered } from '../provider.ts'
import { blockText, contentText, mediaOf, type Rendering, urlOf } from '../rendering.ts'
import { outputFor } from './client-calls.ts'

function inputPart(block: ContentBlock, readBlob: BlobReader): Fields {
  if (!isMedia(block)) return { type: 'input_text', text: blockText(block) }
  const media = mediaOf(block, readBlob)
  const url = urlOf(block, media)
  if (block.type === 'image' && url) return { type: 'input_image', image_url: url, detail: 'auto' }
  if (media) return { type: 'input_file', filename: block.name ?? 'file', file_data: url }
  return { type: 'input_text', text: blockText(block) }
}

function inputContent(content: readonly ContentBlock[], readBlob: BlobReader): string | Fields[] {
  const parts = content.map((block) => inputPart(block, readBlob))
  return parts.length <= 1 && parts.every(({ type }) => type === 'input_text') ? contentText(content) : parts
}

/** A block of an assistant message as an item. Reasoning can only be sent back in its encrypted form. The signatures are pi's, and JSON. */
export function outputItem(block: ContentBlock): Fields | undefined {
  if (block.type === 'item') return block.item
  if (block.type === 'tool-call') {
    const call = { call_id: block.id, name: block.name }
    return block.custom
      ? { type: 'custom_tool_call', ...call, input: block.arguments }
      : { type: 'function_call', ...call, arguments: block.arguments }
  }
  if (block.type !== 'reasoning') {
    const { phase } = asObject(tryParseJson(asText(fieldsOf(block).textSignature)))
    // OpenAI takes it without a type too, but llama.cpp's server does not.
    return defined({ type: 'message', role: 'assistant', content: blockText(block), phase })
  }
  const summary = block.text ? [{ type: 'summary_text', text: block.text }] : []
  const encrypted =
    block.encrypted ?? asObject(tryParseJson(asText(fieldsOf(block).thinkingSignature))).encrypted_content
  return encrypted ? { type: 'reasoning', summary, encrypted_content: encrypted } : undefined
}

const hasText = ({ summary, content }: Fields): boolean => asList(summary).length + asList(content).length > 0

/**
 * OpenAI may refuse reasoning without what it led to, and by its id alone where responses are not stored.
 * Agents do send both, to it or to a gateway. What has been sent stays, unless the log has lost all that it held.
 */
function withoutLoneReasoning({ items, wasSent }: Rendered, isStored: boolean): Fields[] {
  const end = wasSent ? items.length : items.findLastIndex(({ type }) => type !== 'reasoning') + 1
  return items
    .slice(0, end)
    .filter((item) => item.type !== 'reasoning' || isStored || item.encrypted_content || (wasSent && hasText(item)))
}

export const rendering: Rendering = {
  callRules: { longestId: 64, takesFreeText: true },
  renderSettings: (named, { reasoningEffort: effort }) =>
    effort ? { ...named, reasoning: { effort, ...asObject(named.reasoning) } } : named,
  renderSystem: (instructions) => ({ instructions }),
  renderTool: ({ name, description, parameters }) =>
    defined({ type: 'function', name, description, parameters: parameters ?? null, strict: false }),

  renderItems({ role, content, toolCallId }, _config, readBlob) {
    if (role === 'assistant' || content[0]?.type === 'item')
      return content.map(outputItem).filter((item) => item !== undefined)
    if (role !== 'tool') return [{ role, content: inputContent(content, readBlob) }]
    return [{ type: 'function_call_output', call_id: toolCallId, output: inputContent(content, readBlob) }]
  },

  assemble(frame, rendered) {
    const calls = new Map<unknown, Fields>()
    const input = rendered.flatMap((one) =>
      withoutLoneReasoning(one, frame.store !== false).map((item) => {
        if (one.message.role !== 'tool') calls.set(item.call_id, item)
        return one.message.role !== 'tool' || one.isOwn
          ? item
          : outputFor(calls.get(item.call_id), item, one.message.isError === true)
      }),
    )
    return { ...frame, input: [...asList(frame.input), ...input] }
  },
}
