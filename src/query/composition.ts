// What a request is made of. Sizes are in characters: only a provider can count its tokens.
import { blockGist } from '../fold/gist.ts'
import { type ContentBlock, isMedia, type Message } from '../model/messages.ts'
import type { Compared } from './changes.ts'

/** The system prompt, a tool's schema, or a block of a message. */
export interface Item {
  kind: string
  chars: number
  /** The tool that it describes, calls or answers for. */
  name?: string
  tool?: number
  message?: number
  block?: number
}

export interface Share {
  kind: string
  items: number
  chars: number
}

function kindOf({ role, source }: Message, block: ContentBlock): string {
  if (isMedia(block)) return 'Images and files'
  if (role === 'tool') return 'Tool results'
  if (role === 'user') return source.kind === 'user' ? 'Prompts' : 'Injected context'
  if (role !== 'assistant') return 'System messages'
  if (block.type === 'tool-call') return 'Tool calls'
  return block.type === 'reasoning' ? 'Reasoning' : 'Replies'
}

/** What an image or a file takes of the context is not known. */
export function charsOf(content: readonly ContentBlock[]): number {
  return content.reduce((sum, block) => sum + (isMedia(block) ? 0 : blockGist(block).length), 0)
}

/** The largest first. */
export function itemsOf({ system, tools, messages }: Compared): Item[] {
  const called = new Map<string | undefined, string>()
  const blocks = messages.flatMap((message, index) =>
    message.content.map((block, place): Item => {
      if (block.type === 'tool-call') called.set(block.id, block.name)
      const name = called.get(block.type === 'tool-call' ? block.id : message.toolCallId)
      return { kind: kindOf(message, block), chars: charsOf([block]), name, message: index, block: place }
    }),
  )
  return [
    ...(system === undefined ? [] : [{ kind: 'System prompt', chars: system.length }]),
    ...tools.map((schema, tool) => ({ kind: 'Tools', chars: JSON.stringify(schema).length, name: schema.name, tool })),
    ...blocks,
  ].toSorted((a, b) => b.chars - a.chars)
}

/** The largest first. */
export function sharesOf(items: Item[]): Share[] {
  const shares = new Map<string, Share>()
  for (const { kind, chars } of items) {
    const share = shares.get(kind) ?? { kind, items: 0, chars: 0 }
    shares.set(kind, { kind, items: share.items + 1, chars: share.chars + chars })
  }
  return [...shares.values()].toSorted((a, b) => b.chars - a.chars)
}
