// Messages, their blocks, and the blobs that blocks name.
import { type Fields, isCount, isObject } from './json.ts'

export interface MediaFields {
  blob?: BlobRef
  url?: string
  name?: string
  /** It has been taken out of the context. */
  offloaded?: boolean
}

/**
 * Each block type's fields. Add your own by declaration merging. A log may also hold types and fields that are not
 * here, and keeps them untouched.
 */
export interface ContentBlockMap {
  text: { text: string }
  /** The optional fields are a provider's own, and opaque. */
  reasoning: { text: string; signature?: string; redacted?: string; encrypted?: string }
  /** `arguments` is the model's raw text, which may not be valid JSON. `custom` marks a tool that takes free text. */
  'tool-call': { id: string; name: string; arguments: string; custom?: boolean }
  image: MediaFields
  file: MediaFields
  /** An item of OpenAI Responses that dsl has no name for. */
  item: { item: Record<string, unknown> }
  /** A part of Gemini's that dsl has no name for. */
  part: { part: Record<string, unknown> }
  /** Any other content that could not stay as it was. */
  other: { value: unknown }
}

export type ContentBlock<T extends keyof ContentBlockMap = keyof ContentBlockMap> = {
  [K in T]: { type: K } & ContentBlockMap[K]
}[T]

export type ToolCall = ContentBlock<'tool-call'>

/** For what any block may have, also one of a type that dsl does not know. */
export function fieldsOf(block: ContentBlock): Fields {
  return block as Fields
}

/** The text of any block that has one. */
export function textIn(block: ContentBlock): string | undefined {
  const { text } = fieldsOf(block)
  return typeof text === 'string' ? text : undefined
}

export function isMedia(block: ContentBlock): block is ContentBlock<'image' | 'file'> {
  return block.type === 'image' || block.type === 'file'
}

/** Who made a message: `user`, `model`, `tool`, or the name of whatever injected it. */
export interface MessageSource {
  kind: string
  [field: string]: unknown
}

/** What every message has. Add fields of your own to this, or to one role's interface, by declaration merging. */
export interface MessageFields {
  id: string
  content: readonly ContentBlock[]
  source: MessageSource
}

/** Any message but a tool's result. */
export interface SpokenMessage<R extends Role> extends MessageFields {
  role: R
  toolCallId?: undefined
  isError?: undefined
}

export interface AssistantMessage extends SpokenMessage<'assistant'> {
  /** A failed answer that its harness keeps in the context, and leaves out of each request to a provider. */
  unsent?: true
}

export interface ToolMessage extends MessageFields {
  role: 'tool'
  toolCallId: string
  isError?: boolean
}

export interface SystemMessage extends SpokenMessage<'system'> {}
export interface DeveloperMessage extends SpokenMessage<'developer'> {}
export interface UserMessage extends SpokenMessage<'user'> {}

export type Role = 'system' | 'developer' | 'user' | 'assistant' | 'tool'

export type Message = SystemMessage | DeveloperMessage | UserMessage | AssistantMessage | ToolMessage

/** `inputTokens` leaves out both cache counts. `outputTokens` includes `reasoningTokens`. */
export interface Usage {
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
  /** Those of `cacheWriteTokens` that are kept for an hour, at a higher price. */
  cacheWrite1hTokens?: number
  reasoningTokens?: number
  /** How the call was served: `priority`, `flex`, `batch`, `fast` and the like. `standard` only if another was asked for. */
  serviceTier?: string
  /** What the provider or the agent said that the call cost, in US dollars. */
  costUsd?: number
}

/** The one shape that names a blob, wherever it stands in an event. */
export interface BlobRef {
  $blob: string
  mediaType: string
  bytes: number
}

export function isBlobRef(value: unknown): value is BlobRef {
  return (
    isObject(value) &&
    typeof value.$blob === 'string' &&
    /^[0-9a-f]{64}$/.test(value.$blob) &&
    typeof value.mediaType === 'string' &&
    isCount(value.bytes)
  )
}

export function findBlobRefs(value: unknown): BlobRef[] {
  if (isBlobRef(value)) return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(findBlobRefs) : []
}

export type Content = string | readonly ContentBlock[]

export function toBlocks(content: Content): readonly ContentBlock[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content
}

export function createMessage<R extends Role>(
  role: R,
  content: Content,
  source: MessageSource,
): MessageFields & { role: R } {
  return { id: crypto.randomUUID(), role, content: toBlocks(content), source }
}

/** The text blocks of some content, joined. */
export function textOf(content: readonly ContentBlock[], separator = '\n'): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join(separator)
}

/** Only an assistant's calls await results: a user message may quote a subagent's calls. */
export function toolCallsOf(message: { role: Role; content: readonly ContentBlock[]; unsent?: true }): ToolCall[] {
  if (message.role !== 'assistant' || message.unsent) return []
  return message.content.filter((block) => block.type === 'tool-call')
}
