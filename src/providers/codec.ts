import type { StreamChunk, ToolSchema } from '../model/events.ts'
import { asList, asObject, asText, defined, type Fields, isObject } from '../model/json.ts'
import type { BlobRef, ContentBlock, Role, Usage } from '../model/messages.ts'

export interface DecodeContext {
  /** Names the bytes of an image or file. */
  blob(bytes: Uint8Array, mediaType: string): BlobRef
  /** The blocks of an earlier output item, which a request may name instead of repeating it. */
  referenced?(id: string): readonly ContentBlock[] | undefined
}

/** A message as a request gives it, and the part of the request that it came from. */
export interface Decoded {
  role: Role
  content: readonly ContentBlock[]
  toolCallId?: string
  isError?: boolean
  wire: { items: unknown[] } | { content: unknown[] }
}

export interface Answer {
  id?: string
  model?: string
  content: readonly ContentBlock[]
  usage?: Usage
  /** `stop`, `tool-calls`, `max-tokens`, or the provider's own word. */
  finish: string
}

/** Puts a streamed response together, event by event. */
export interface Collector {
  take(data: Fields): StreamChunk[]
  /** The response as it would have come unstreamed, once the provider has said that it is complete. */
  result(): Fields | undefined
  /** The provider has sent its last event. */
  ended: boolean
  error?: string
}

export interface Frame {
  event?: string
  data: Fields | string
}

/** How to read one provider's requests, and how to read and write its responses. */
export interface Codec {
  /** The system prompt and tools of a body, and how many leading items of its list belong to them. */
  decodeFrame(body: Fields): { system?: string; tools?: ToolSchema[]; prelude?: number; reasoningEffort?: unknown }
  decodeItems(items: unknown[], context: DecodeContext): Decoded[]
  /** Undefined if the body is no answer. */
  decodeAnswer(body: Fields, context: DecodeContext): Answer | undefined
  collector(): Collector
  encodeAnswer(answer: Answer): Fields
  /** `pieces` gives the deltas of the block at an index. */
  encodeStream(answer: Answer, pieces: (index: number) => string[]): Frame[]
}

/** A block that dsl has no name for stays as it is, unless its type would pass for one of ours. */
function otherBlock(value: unknown): ContentBlock {
  const safe =
    isObject(value) && typeof value.type === 'string' && !['text', 'reasoning', 'tool-call'].includes(value.type)
  return safe ? (value as ContentBlock) : { type: 'other', value: value ?? null }
}

/** Content that is a string or a list of parts. */
export function blocksOf(content: unknown, decodePart: (part: Fields) => ContentBlock | undefined): ContentBlock[] {
  if (typeof content === 'string') return content ? [{ type: 'text', text: content }] : []
  if (content === undefined || content === null) return []
  return [content].flat().map((part) => decodePart(asObject(part)) ?? otherBlock(part))
}

export function mediaBlock(
  type: 'image' | 'file',
  base64: string,
  mediaType: string,
  context: DecodeContext,
): ContentBlock {
  return { type, blob: context.blob(Buffer.from(base64, 'base64'), mediaType) }
}

export function urlBlock(type: 'image' | 'file', url: unknown, context: DecodeContext): ContentBlock | undefined {
  if (typeof url !== 'string') return undefined
  const data = /^data:([^;,]+);base64,/.exec(url)
  return data ? mediaBlock(type, url.slice(data[0].length), data[1]!, context) : { type, url }
}

/** A tool that the provider runs itself has no schema, and goes by its type. */
export function toolSchema(tool: Fields, parameters: unknown): ToolSchema {
  const description = typeof tool.description === 'string' ? tool.description : undefined
  return defined({
    name: asText(tool.name) || asText(tool.type),
    description,
    parameters: isObject(parameters) ? parameters : undefined,
  })
}

/** A request's tools, or undefined if it has none. Each format has its own key for the parameters. */
export function toolSchemas(tools: unknown, parametersKey: string): ToolSchema[] | undefined {
  const list = asList(tools).map(asObject)
  return list.length > 0 ? list.map((tool) => toolSchema(tool, tool[parametersKey])) : undefined
}

/** Leaves out the counts that are zero, so that every source gives usage in one form. */
export function usageFrom(counts: Required<Usage>): Usage {
  const { inputTokens, outputTokens, ...others } = counts
  return {
    inputTokens: Math.max(inputTokens, 0),
    outputTokens,
    ...Object.fromEntries(Object.entries(others).filter(([, count]) => count > 0)),
  }
}

/** For counts whose input includes the cached tokens. */
export function usageFromAllInput(counts: Required<Usage>): Usage {
  return usageFrom({ ...counts, inputTokens: counts.inputTokens - counts.cacheReadTokens - counts.cacheWriteTokens })
}

export function allInput({ inputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }: Usage): number {
  return inputTokens + cacheReadTokens + cacheWriteTokens
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 }
