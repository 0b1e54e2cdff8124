// The content of a message in ATIF's fields, which have room for text, reasoning and tool calls only.
import { blockGist } from '../fold/gist.ts'
import { asObject, asText, type Fields, isObject, sortedJson, tryParseJson } from '../model/json.ts'
import { type ContentBlock, fieldsOf, isMedia, type Message, textIn, toolCallsOf } from '../model/messages.ts'

export interface AtifToolCall {
  tool_call_id: string
  function_name: string
  arguments: Fields
  extra?: Fields
}

/** A double may not hold a number with this many digits, or with such an exponent. */
const LONG_NUMBER = /[\d.]{16}|\de[+-]?\d{3}/i

/** An answer's reasoning and tool calls have fields of their own. */
function spokenBlocks({ role, content }: Message): readonly ContentBlock[] {
  return role === 'assistant' ? content.filter(({ type }) => type !== 'reasoning' && type !== 'tool-call') : content
}

function blockText(block: ContentBlock): string {
  if (isMedia(block) || block.type === 'tool-call') return blockGist(block)
  return textIn(block) ?? `[${asText(asObject(fieldsOf(block).item).type) || block.type}]`
}

/**
 * A block that is no text leaves a placeholder. That goes for an image too: ATIF wants one as a file beside the
 * document, which an export to stdout cannot write, and Harbor's validator takes a data URL for a missing file.
 */
export function messageText(message: Message): string {
  return spokenBlocks(message).map(blockText).join('\n')
}

/** The blocks that `messageText` has only a placeholder for. */
export function otherBlocks(message: Message): ContentBlock[] {
  return spokenBlocks(message).filter((block) => textIn(block) === undefined)
}

export function reasoningText({ content }: Message): string {
  return content.flatMap((block) => (block.type === 'reasoning' && block.text) || []).join('\n')
}

/** ATIF takes only an object. Where that is not all that the model wrote, what it wrote is kept as well. */
function argumentFields(text: string, written: string): Pick<AtifToolCall, 'arguments' | 'extra'> {
  const parsed = text.trim() === '' ? {} : tryParseJson(text)
  const extra = { raw_arguments: written }
  if (!isObject(parsed)) return { arguments: { input: text }, extra }
  return text !== written || LONG_NUMBER.test(text) ? { arguments: parsed, extra } : { arguments: parsed }
}

/**
 * In the order of `toolCallsOf`. `original` is the answer before any edit.
 * Some providers give calls one id, or none, and a result must name just one call.
 */
export function toolCalls(message: Message, original = message): AtifToolCall[] {
  const written = toolCallsOf(original)
  const taken = new Set<string>()
  return toolCallsOf(message).map((call, index) => {
    let id = call.id
    while (id === '' || taken.has(id)) id += `#${index + 1}`
    taken.add(id)
    return {
      tool_call_id: id,
      function_name: call.name,
      ...argumentFields(call.arguments, (written[index] ?? call).arguments),
    }
  })
}

/**
 * Equal for two messages that read the same in ATIF. Reasoning does not count: ATIF does not say whether later calls
 * see it, and an agent that sends each answer back without it would have its whole context repeated at every step.
 */
export function contentKey(message: Message): string {
  const calls = toolCalls(message).map((call) => [call.tool_call_id, call.function_name, call.arguments])
  return sortedJson([message.role, message.toolCallId, messageText(message), otherBlocks(message), calls])
}
