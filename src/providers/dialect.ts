import type { ModelConfig, RequestHeader } from '../model/events.ts'
import type { Fields } from '../model/json.ts'
import { type BlobRef, type ContentBlock, isBlobRef, type Message } from '../model/messages.ts'

export type BlobReader = (ref: BlobRef) => Uint8Array

/** A message and the wire items that it became. */
interface Rendered {
  message: Message
  items: Fields[]
}

export const COMMON_SETTINGS = { model: 'model', temperature: 'temperature', topP: 'top_p' }

/** How to write one provider's requests. */
export interface Dialect {
  /** The body's field that holds the conversation. */
  listKey: string
  /** The wire name of each setting that dsl has a name for. Empty if the format has no such setting. */
  settingNames: Record<string, string>
  /** The body's fields for the system prompt and tools, and any setting that is more than a renaming. */
  frame(header: RequestHeader): Fields
  items(message: Message, config: ModelConfig, readBlob: BlobReader): Fields[]
  /** Lays the messages out in the body, as this provider demands. */
  assemble(frame: Fields, rendered: Rendered[]): Fields
}

interface Media {
  mediaType: string
  base64: string
}

/** The bytes of an image or file block, unless they were never stored or were taken out of the context. */
export function mediaOf(block: ContentBlock, readBlob: BlobReader): Media | undefined {
  if (!isBlobRef(block.blob) || block.offloaded) return undefined
  return { mediaType: block.blob.mediaType, base64: Buffer.from(readBlob(block.blob)).toString('base64') }
}

export function dataUrl({ mediaType, base64 }: Media): string {
  return `data:${mediaType};base64,${base64}`
}

/** A block as text, for a place where the format has nothing better. The model is told, so nothing vanishes silently. */
export function blockText(block: ContentBlock): string {
  if (typeof block.text === 'string') return block.text
  if (block.type === 'image' || block.type === 'file') return `[${block.type} not available]`
  return JSON.stringify(block)
}

export function contentText(content: readonly ContentBlock[]): string {
  return content.map(blockText).join('\n')
}
