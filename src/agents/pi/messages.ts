// The messages that pi's entries give the model.
import type { RequestHeader } from '../../model/events.ts'
import { asCount, asList, asObject, asText, defined, type Fields, omit } from '../../model/json.ts'
import { type ContentBlock, type Message, textOf, toBlocks, type Usage } from '../../model/messages.ts'
import { blocksOf, mediaBlock, toolSchema } from '../../providers/decoding.ts'
import type { DecodeContext } from '../../providers/provider.ts'
import { usageFrom } from '../../providers/usage.ts'

// The wording in this file is what pi sends to the model, byte for byte.

export function piContent(content: unknown, context: DecodeContext, api?: unknown): ContentBlock[] {
  return blocksOf(content, (block) => {
    if (block.type === 'text') return { ...block, type: 'text', text: asText(block.text) }
    if (block.type === 'image') return mediaBlock('image', asText(block.data), asText(block.mimeType), context)
    if (block.type === 'toolCall') {
      return {
        ...block,
        type: 'tool-call',
        id: asText(block.id),
        name: asText(block.name),
        arguments: JSON.stringify(block.arguments ?? {}),
      }
    }
    if (block.type !== 'thinking') return undefined
    // Only Anthropic's signatures are ones that a rendered request can carry. Others keep pi's name for them.
    const ourName = block.redacted ? 'redacted' : 'signature'
    const opaque = api === 'anthropic-messages' ? ourName : 'thinkingSignature'
    const rest = omit(block, 'thinking', 'thinkingSignature', 'redacted')
    return defined({
      ...rest,
      type: 'reasoning',
      text: asText(block.thinking),
      [opaque]: block.thinkingSignature || undefined,
    })
  })
}

function bashText({ command, output, cancelled, exitCode, truncated, fullOutputPath }: Fields): string {
  const ran = `Ran \`${asText(command)}\`\n${output ? `\`\`\`\n${asText(output)}\n\`\`\`` : '(no output)'}`
  const ending = cancelled
    ? '(command cancelled)'
    : typeof exitCode === 'number' && exitCode !== 0 && `Command exited with code ${exitCode}`
  const cut = truncated && `[Output truncated${fullOutputPath ? `. Full output: ${asText(fullOutputPath)}` : ''}]`
  return [ran, ending, cut].filter(Boolean).join('\n\n')
}

/** The message that an entry gives the model, if it gives one. */
export function piMessage(entry: Fields, id: string, context: DecodeContext): Message | undefined {
  const user = (kind: string, content: readonly ContentBlock[]): Message => ({
    id,
    role: 'user',
    content,
    source: { kind },
  })
  const summary = asText(entry.summary)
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
  if (entry.type !== 'message' && entry.type !== 'custom_message') return undefined
  const message: Fields = entry.type === 'message' ? asObject(entry.message) : { ...entry, role: 'custom' }
  const { role, provider, model, stopReason, customType } = message
  // bin/pi-retry.js starts a turn with this, and keeps it from the model.
  if (customType === 'dsl-retry') return undefined
  const content = (): ContentBlock[] => piContent(message.content, context, message.api)
  if (role === 'user') return user('user', content())
  if (role === 'custom' || role === 'hookMessage') return user(asText(customType) || 'extension', content())
  if (role === 'bashExecution')
    return message.excludeFromContext ? undefined : user('bash', toBlocks(bashText(message)))
  if (role === 'toolResult') {
    const { toolCallId, isError } = message
    return {
      id,
      role: 'tool',
      content: content(),
      source: { kind: 'tool' },
      toolCallId: asText(toolCallId),
      isError: isError === true,
    }
  }
  if (role !== 'assistant') return undefined
  const unsent = stopReason === 'error' || stopReason === 'aborted' || undefined
  return defined({ id, role, content: content(), source: defined({ kind: 'model', provider, model }), unsent })
}

/** `input` leaves out both cache counts, as ours does. */
export function piUsage(usage: unknown): Usage | undefined {
  if (!usage) return undefined
  const { input, output, cacheRead, cacheWrite, cacheWrite1h, reasoning } = asObject(usage)
  return usageFrom({
    inputTokens: asCount(input),
    outputTokens: asCount(output),
    cacheReadTokens: asCount(cacheRead),
    cacheWriteTokens: asCount(cacheWrite),
    cacheWrite1hTokens: asCount(cacheWrite1h),
    reasoningTokens: asCount(reasoning),
  })
}

/** The system prompt and tools that a run of system messages adds up to. */
export function piPrompt(messages: Fields[], context: DecodeContext): Omit<RequestHeader, 'config'> {
  const sections = new Map<string, string>()
  const tools = new Map<string, Fields>()
  for (const message of messages) {
    for (const [name, text] of Object.entries(asObject(message.sections))) {
      if (text === null) sections.delete(name)
      else sections.set(name, asText(text))
    }
    for (const tool of asList(message.toolsRemoved)) tools.delete(asText(asObject(tool).name ?? tool))
    for (const tool of asList(message.toolsAdded).map(asObject)) tools.set(asText(tool.name), tool)
  }
  const parts = [...messages.map(({ content }) => textOf(piContent(content, context))), ...sections.values()]
  return {
    system: parts.filter(Boolean).join('\n\n'),
    tools: [...tools.values()].map((tool) => toolSchema(tool, tool.parameters)),
  }
}
