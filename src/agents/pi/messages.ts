// The messages that pi's entries give the model.
import type { RequestHeader } from '../../model/events.ts'
import { defined, type Fields, omit } from '../../model/json.ts'
import { type ContentBlock, type Message, textOf, toBlocks, type Usage } from '../../model/messages.ts'
import { blocksOf, mediaBlock, toolSchema } from '../../providers/decoding.ts'
import type { DecodeContext } from '../../providers/provider.ts'
import { usageFrom } from '../../providers/usage.ts'
import type { PiEntry, PiMessage, PiSystemMessage, PiUsage } from './schemas.ts'

// The wording in this file is what pi sends to the model, byte for byte.

/** A block that lacks what its type needs is kept whole, like one of an unknown type. */
export function piContent(content: unknown, context: DecodeContext, api?: string | null): ContentBlock[] {
  return blocksOf(content, (block) => {
    const { type, text, data, mimeType, id, name, thinking } = block
    if (type === 'text' && typeof text === 'string') return block as ContentBlock
    if (type === 'image' && typeof data === 'string' && typeof mimeType === 'string')
      return mediaBlock('image', data, mimeType, context)
    if (type === 'toolCall' && typeof id === 'string' && typeof name === 'string')
      return { ...block, type: 'tool-call', id, name, arguments: JSON.stringify(block.arguments ?? {}) }
    if (type !== 'thinking' || typeof thinking !== 'string') return undefined
    // Only Anthropic's signatures are ones that a rendered request can carry. Others keep pi's name for them.
    const ourName = block.redacted ? 'redacted' : 'signature'
    const opaque = api === 'anthropic-messages' ? ourName : 'thinkingSignature'
    const rest = omit(block, 'thinking', 'thinkingSignature', 'redacted')
    return defined({
      ...rest,
      type: 'reasoning',
      text: thinking,
      [opaque]: block.thinkingSignature || undefined,
    })
  })
}

function bashText({ command = '', output, cancelled, exitCode, truncated, fullOutputPath }: PiMessage): string {
  const ran = `Ran \`${command}\`\n${output ? `\`\`\`\n${output}\n\`\`\`` : '(no output)'}`
  const ending = cancelled
    ? '(command cancelled)'
    : typeof exitCode === 'number' && exitCode !== 0 && `Command exited with code ${exitCode}`
  const cut = truncated && `[Output truncated${fullOutputPath ? `. Full output: ${fullOutputPath}` : ''}]`
  return [ran, ending, cut].filter(Boolean).join('\n\n')
}

/** The message that an entry gives the model, if it gives one. */
export function piMessage(entry: PiEntry, id: string, context: DecodeContext): Message | undefined {
  const user = (kind: string, content: readonly ContentBlock[]): Message => ({
    id,
    role: 'user',
    content,
    source: { kind },
  })
  const { summary = '' } = entry
  if (entry.type === 'compaction') {
    return user(
      'compaction',
      toBlocks(
        `The conversation history before this point was compacted into the following summary:\n\n<summary>\n${summary}\n</summary>`,
      ),
    )
  }
  if (entry.type === 'branch_summary' && summary) {
    return user(
      'branch-summary',
      toBlocks(
        `The following is a summary of a branch that this conversation came back from:\n\n<summary>\n${summary}</summary>`,
      ),
    )
  }
  const message: PiMessage | undefined =
    entry.type === 'custom_message'
      ? { role: 'custom', content: entry.content, customType: entry.customType }
      : entry.message
  if (!message) return undefined
  const { role, provider, model, stopReason, customType } = message
  // bin/pi-retry.js starts a turn with this, and keeps it from the model.
  if (customType === 'dsl-retry') return undefined
  const content = (): ContentBlock[] => piContent(message.content, context, message.api)
  if (role === 'user') return user('user', content())
  if (role === 'custom' || role === 'hookMessage') return user(customType || 'extension', content())
  if (role === 'bashExecution')
    return message.excludeFromContext ? undefined : user('bash', toBlocks(bashText(message)))
  if (role === 'toolResult') {
    const { toolCallId = '', isError } = message
    return {
      id,
      role: 'tool',
      content: content(),
      source: { kind: 'tool' },
      toolCallId,
      isError: isError === true,
    }
  }
  if (role !== 'assistant') return undefined
  // A router answers with a model of its choice, and that one sets the price.
  const answeredBy = message.responseModel || model
  const source = defined({
    kind: 'model',
    provider,
    model: answeredBy,
    requested: answeredBy === model ? undefined : model,
  })
  const answer: Message = { id, role, content: content(), source }
  return stopReason === 'error' || stopReason === 'aborted' ? { ...answer, unsent: true } : answer
}

/** pi tells its own answers from another model's by the model that it asked for. */
export const requestedModel = ({ requested, model }: Message['source']): unknown => requested ?? model

/** `input` leaves out both cache counts, as ours does. pi logs no service tier, but its cost allows for one. */
export function piUsage(usage: PiUsage | null | undefined): Usage | undefined {
  if (!usage) return undefined
  return usageFrom({
    inputTokens: usage.input,
    outputTokens: usage.output,
    cacheReadTokens: usage.cacheRead,
    cacheWriteTokens: usage.cacheWrite,
    cacheWrite1hTokens: usage.cacheWrite1h,
    reasoningTokens: usage.reasoning,
    // A router's catalogue gives a price that is not known as a negative one.
    costUsd: Math.max(usage.cost?.total ?? 0, 0),
  })
}

/** The system prompt and tools that a run of system messages adds up to. */
export function piPrompt(messages: PiSystemMessage[], context: DecodeContext): Omit<RequestHeader, 'config'> {
  const sections = new Map<string, string>()
  const tools = new Map<string | undefined, Fields>()
  for (const message of messages) {
    for (const [name, text] of Object.entries(message.sections ?? {})) {
      if (typeof text === 'string') sections.set(name, text)
      else sections.delete(name)
    }
    for (const tool of message.toolsRemoved ?? []) tools.delete(typeof tool === 'string' ? tool : tool.name)
    for (const tool of message.toolsAdded ?? []) tools.set(tool.name, tool)
  }
  const parts = [...messages.map(({ content }) => textOf(piContent(content, context))), ...sections.values()]
  return {
    system: parts.filter(Boolean).join('\n\n'),
    tools: [...tools.values()].map((tool) => toolSchema(tool, tool.parameters)),
  }
}
