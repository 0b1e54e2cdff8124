// The messages that opencode's parts give the model.
import { asText, defined } from '../../model/json.ts'
import { type ContentBlock, type Message, toBlocks, toolCallsOf, type Usage } from '../../model/messages.ts'
import { urlBlock } from '../../providers/decoding.ts'
import type { DecodeContext } from '../../providers/provider.ts'
import { usageFrom } from '../../providers/usage.ts'
import type { File, Part, StoredMessage } from './session.ts'

// The wording in this file is what opencode sends to the model, byte for byte.

const STAND_INS = new Map([
  ['compaction', 'What did we do so far?'],
  ['subtask', 'The following tool was executed by the user'],
])
const INTERRUPTED = '[Tool execution was interrupted]'
export const PRUNED: readonly ContentBlock[] = toBlocks('[Old tool result content cleared]')

/** opencode sends U+FFFD for half of a surrogate pair. */
const textBlocks = (text = ''): ContentBlock[] => (text ? [{ type: 'text', text: text.toWellFormed() }] : [])

function fileBlocks({ mime = '', url, filename }: File, context: DecodeContext): ContentBlock[] {
  const block = urlBlock(mime.startsWith('image/') ? 'image' : 'file', url, context)
  return block ? [defined({ ...block, name: filename }) as ContentBlock] : []
}

function promptBlocks(part: Part, context: DecodeContext): ContentBlock[] {
  if (part.type === 'text') return part.ignored ? [] : textBlocks(part.text)
  if (part.type !== 'file') return textBlocks(STAND_INS.get(part.type!))
  // Text parts beside these have their content.
  return part.mime === 'text/plain' || part.mime === 'application/x-directory' ? [] : fileBlocks(part, context)
}

const isTyped = ({ type, synthetic, ignored }: Part): boolean =>
  (type === 'text' && !synthetic && !ignored) || type === 'file' || type === 'subtask'

/** Undefined if it has nothing for the model. */
export function promptOf({ id, parts }: StoredMessage, context: DecodeContext): Message | undefined {
  const content = parts.flatMap((part) => promptBlocks(part, context))
  const source = { kind: parts.some(isTyped) ? 'user' : 'harness' }
  return content.length > 0 ? { id, role: 'user', content, source } : undefined
}

/** The parts of each model call. A message has several where a call was tried again, and in older versions. */
export function stepsOf({ parts }: StoredMessage): Part[][] {
  const steps: Part[][] = [[]]
  for (const part of parts) {
    if (part.type === 'step-start' && steps.at(-1)!.some(({ type }) => type === 'step-start')) steps.push([])
    steps.at(-1)!.push(part)
  }
  return steps
}

export const wasAborted = ({ error }: StoredMessage): boolean => error?.name === 'MessageAbortedError'

/** A failed answer is left out of each request, unless the person stopped it once it had begun. */
function isSent(message: StoredMessage): boolean {
  const hasBegun = message.parts.some(({ type }) => type !== 'step-start' && type !== 'reasoning')
  return !message.error || (wasAborted(message) && hasBegun)
}

function answerBlocks({ type, text = '', metadata = {}, ...part }: Part, isSigned: boolean): ContentBlock[] {
  const { anthropic, openai, google } = metadata
  const signed = (block: ContentBlock): ContentBlock[] => [
    defined({ ...block, thoughtSignature: google?.thoughtSignature }),
  ]
  if (type === 'tool') {
    const { callID: id = '', tool: name = '', state } = part
    return signed({ type: 'tool-call', id, name, arguments: JSON.stringify(state?.input ?? {}) })
  }
  if (type === 'reasoning') {
    const opaque = { signature: anthropic?.signature, redacted: anthropic?.redactedData }
    return signed({ type, text, ...opaque, encrypted: openai?.reasoningEncryptedContent ?? undefined })
  }
  // A signature covers the places of the blocks, so an empty text between signed ones is sent as a space.
  const [block] = type === 'text' ? textBlocks(text || (isSigned ? ' ' : '')) : []
  const textSignature = openai?.phase ? JSON.stringify({ phase: openai.phase }) : undefined
  return block ? signed(Object.assign(block, { textSignature })) : []
}

/** The answer in the parts of one step. `index` counts the steps of its message. */
export function answerOf(message: StoredMessage, parts: Part[], index: number): Message {
  const { id, providerID: provider, modelID: model, summary } = message
  const isSigned = message.parts.some(({ metadata }) => metadata?.anthropic?.signature !== undefined)
  const content = parts.flatMap((part) => answerBlocks(part, isSigned))
  return defined({
    id: index > 0 ? `${id}#${index}` : id,
    role: 'assistant',
    content,
    source: defined({ kind: summary ? 'compaction' : 'model', provider, model }),
    unsent: isSent(message) && content.length > 0 ? undefined : true,
  })
}

/** The parts whose results follow an answer. */
export const callsIn = (answer: Message, parts: Part[]): Part[] =>
  toolCallsOf(answer).length > 0 ? parts.filter(({ type }) => type === 'tool') : []

export const hasEnded = ({ state }: Part): boolean => state?.status === 'completed' || state?.status === 'error'

export function resultOf({ id, callID = '', state = {} }: Part, context: DecodeContext): Message {
  const { status, output, error, attachments = [], metadata } = state
  // A command that the person stopped gives what it had printed by then.
  const partial = status === 'error' && metadata?.interrupted === true ? metadata.output : undefined
  const isError = status !== 'completed' && typeof partial !== 'string'
  const text = isError ? (status === 'error' ? error : INTERRUPTED) : ((partial as string | undefined) ?? output)
  const content = [...textBlocks(text), ...attachments.flatMap((file) => fileBlocks(file, context))]
  return { id, role: 'tool', toolCallId: callID, content, source: { kind: 'tool' }, isError }
}

/** The name of the file in `tool-output/` that has all of a long output. */
export function savedOutputName({ state }: Part): string | undefined {
  return /[\\/]tool-output[\\/](tool_\w{1,100})$/.exec(asText(state?.metadata?.outputPath))?.[1]
}

/** All that a message gives the model. */
export function messagesOf(message: StoredMessage, context: DecodeContext): Message[] {
  if (message.role !== 'assistant') return [promptOf(message, context) ?? []].flat()
  return stepsOf(message).flatMap((parts, index) => {
    const answer = answerOf(message, parts, index)
    return [answer, ...callsIn(answer, parts).map((part) => resultOf(part, context))]
  })
}

/** A step's counts stand in its last part, which a revert may have deleted. The message has those of its last step too. */
function countsOf(message: StoredMessage, step: number): Pick<Part, 'tokens' | 'cost'> {
  const steps = stepsOf(message)
  const finish = steps[step]?.find(({ type }) => type === 'step-finish')
  const isOnlyPlace = step === steps.length - 1 && !message.parts.some(({ type }) => type === 'step-finish')
  return finish ?? (isOnlyPlace && (message.tokens?.input || message.tokens?.output) ? message : {})
}

/** `input` leaves out both cache counts, as ours does. `output` leaves out the reasoning only in newer versions. */
export function usageOf(message: StoredMessage, step: number): Usage | undefined {
  const { tokens, cost } = countsOf(message, step)
  if (!tokens) return undefined
  const { total, input = 0, output = 0, reasoning = 0, cache: { read = 0, write = 0 } = {} } = tokens
  const isApart = total === undefined ? reasoning > output : total > input + output + read + write
  return usageFrom({
    inputTokens: input,
    outputTokens: output + (isApart ? reasoning : 0),
    cacheReadTokens: read,
    cacheWriteTokens: write,
    reasoningTokens: reasoning,
    costUsd: cost! > 0 ? cost : undefined,
  })
}
