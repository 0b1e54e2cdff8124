// Reads the parts of a Gemini content.
import { asObject, asText, defined, type Fields, isObject, sortedJson } from '../../model/json.ts'
import type { ContentBlock } from '../../model/messages.ts'
import { mediaBlock } from '../decoding.ts'
import type { DecodeContext } from '../provider.ts'

/** Google's word for a call that none of its models made. Without a signature, such a call is refused. */
export const NO_SIGNATURE = 'skip_thought_signature_validator'

/** The API takes each field under two spellings. */
export function camel(value: unknown): Fields {
  const respelt = (key: string): string => key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())
  return Object.fromEntries(Object.entries(asObject(value)).map(([key, field]) => [respelt(key), field]))
}

/** It also takes one value for a list. */
export function listOf(value: unknown): unknown[] {
  return value === undefined || value === null ? [] : [value].flat()
}

/** FNV-1a. */
function shortHash(text: string): string {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return (hash >>> 0).toString(16).padStart(8, '0')
}

/** The calls among the parts of one answer. Most have no id, so each also gets one from its place and what it says. */
export function callsIn(parts: unknown[]): { given?: string; made: string; name: string; input: string }[] {
  const calls = parts.map((part) => camel(part).functionCall).filter(isObject)
  return calls.map(({ id, name, args }, index) => {
    const input = JSON.stringify(args ?? {})
    return {
      given: asText(id) || undefined,
      made: `call_${shortHash(asText(name) + sortedJson(args ?? {}))}_${index}`,
      name: asText(name),
      input,
    }
  })
}

const kindOf = (mediaType: unknown): 'image' | 'file' => (asText(mediaType).startsWith('image/') ? 'image' : 'file')

function plainBlock(part: unknown, context: DecodeContext): ContentBlock {
  const { text, thought, inlineData, fileData } = camel(part)
  const [inline, linked] = [camel(inlineData), camel(fileData)]
  if (typeof text === 'string') return { type: thought ? 'reasoning' : 'text', text }
  if (typeof inline.data === 'string')
    return mediaBlock(kindOf(inline.mimeType), inline.data, asText(inline.mimeType), context)
  if (typeof linked.fileUri === 'string') return { type: kindOf(linked.mimeType), url: linked.fileUri }
  return isObject(part) ? { type: 'part', part } : { type: 'other', value: part ?? null }
}

/** An answer comes in pieces, which clients send back joined or not. So its texts are joined here. */
export function blocksIn(parts: unknown[], context: DecodeContext, isAnswer = false): ContentBlock[] {
  const calls = isAnswer ? callsIn(parts) : []
  const blocks: ContentBlock[] = []
  for (const part of parts) {
    const { functionCall, thoughtSignature } = camel(part)
    const call = isObject(functionCall) ? calls.shift() : undefined
    const id = call && (context.callId?.(call.given, call.made) ?? call.given ?? call.made)
    const bare: ContentBlock = call
      ? { type: 'tool-call', id: id!, name: call.name, arguments: call.input }
      : plainBlock(part, context)
    const block =
      bare.type === 'part' || thoughtSignature === NO_SIGNATURE ? bare : defined({ ...bare, thoughtSignature })
    const last = blocks.at(-1)
    if (!isAnswer || (block.type !== 'text' && block.type !== 'reasoning')) blocks.push(block)
    else if (last?.type === block.type) blocks[blocks.length - 1] = { ...last, ...block, text: last.text + block.text }
    else if (block.text) blocks.push(block)
  }
  return blocks
}
