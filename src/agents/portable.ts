// Makes a history that another agent can take over, and says what that cost.
import { isSent, type SurfaceNode } from '../fold/surface.ts'
import { asText } from '../model/json.ts'
import {
  type ContentBlock,
  fieldsOf,
  isBlobRef,
  isMedia,
  type Message,
  toBlocks,
  toolCallsOf,
} from '../model/messages.ts'
import { fitCalls, pairCalls } from '../providers/mending.ts'
import type { CallRules } from '../providers/provider.ts'
import { PLACEHOLDER } from '../secrets/secret.ts'
import { withoutSetUp } from './own-notes.ts'
import type { Timed } from './writer.ts'

/** What every provider of these agents takes. */
const CALL_RULES: CallRules = { longestId: 64, notInId: /[^\w-]/g, hasUniqueIds: true }

const OWN_INSTRUCTIONS = "the agent's own instructions"

export function isImage(block: ContentBlock): boolean {
  return (
    block.type === 'image' &&
    !block.offloaded &&
    isBlobRef(block.blob) &&
    /^image\/(png|jpeg|gif|webp)$/.test(block.blob.mediaType)
  )
}

/** A signature no longer holds once its text is masked. */
export function hasBrokenSeal(block: ContentBlock): boolean {
  return block.type === 'reasoning' && Boolean(block.signature) && block.text.search(PLACEHOLDER) >= 0
}

function nameOf(block: ContentBlock): string {
  if (block.type === 'reasoning') return 'thinking'
  if (block.type === 'item' && /compaction/.test(asText(block.item.type)))
    return 'a summary that only its provider can read'
  return isMedia(block) ? `${block.type}s` : "what a provider's own tools did"
}

/** What stands in for a block that is not kept. */
function standIn(block: ContentBlock): readonly ContentBlock[] {
  const { type, content } = fieldsOf(block)
  if (type === 'compaction' && typeof content === 'string') return toBlocks(content)
  return isMedia(block) ? toBlocks(`[${block.type} not available]`) : []
}

export interface Portable {
  messages: Timed[]
  /** How many there were of each thing. */
  leftOut: Map<string, number>
  openCalls: number
}

/**
 * The instructions at the start were for another agent's tools. A program's later ones become the user's text, and a coding
 * agent's notes on its set-up are left out wherever they stand.
 */
export function portable(
  nodes: readonly SurfaceNode[],
  keeps: (block: ContentBlock, message: Message) => boolean,
  isOfCodingAgent: boolean,
): Portable {
  const leftOut = new Map<string, number>()
  const leave = (name: string): void => void leftOut.set(name, (leftOut.get(name) ?? 0) + 1)
  const isInstruction = ({ role }: Message): boolean => role === 'system' || role === 'developer'
  const times = new Map<string, number>()
  const kept: Message[] = []
  for (const { message, event } of nodes.filter((node) => isSent(node.message))) {
    if ('unsent' in message && message.unsent) leave('failed answers')
    else if (isInstruction(message) && kept.length === 0 && !isOfCodingAgent) leave(OWN_INSTRUCTIONS)
    else {
      const content = message.content.flatMap((block): readonly ContentBlock[] => {
        if (block.type === 'text') {
          const text = isOfCodingAgent ? withoutSetUp(block.text, message.role) : block.text
          if (text !== block.text) leave(OWN_INSTRUCTIONS)
          return text.trim() ? toBlocks(text) : []
        }
        if (block.type === 'tool-call' && message.role === 'assistant') return [block]
        if (!hasBrokenSeal(block) && keeps(block, message)) return [block]
        if (fieldsOf(block).type !== 'compaction') leave(nameOf(block))
        return standIn(block)
      })
      const role = isInstruction(message) ? 'user' : message.role
      // Providers refuse an answer that only thinks.
      if (role === 'tool' || content.some(({ type }) => type !== 'reasoning'))
        kept.push({ ...message, role, content } as Message)
      else if (content.length > 0) leave('thinking')
      times.set(message.id, event.time)
    }
  }
  const paired = pairCalls(kept)
  const fitted = fitCalls(paired, CALL_RULES, [])
  const names = new Set(fitted.flatMap(toolCallsOf).map(({ name }) => name))
  for (const { name } of kept.flatMap(toolCallsOf))
    if (!names.has(name)) leave('characters in tool names that providers refuse')
  let time = 0
  const messages = fitted.map((message) => ({
    message,
    time: (time = times.get(message.id) ?? time),
  }))
  return { messages, leftOut, openCalls: paired.length - kept.length }
}
