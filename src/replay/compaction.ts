// Recognises the request with which a conversation goes on after its history was replaced by a summary. Such a request
// may share no message with the conversation, and the agent may have reworded the summary in any way.
import type { Fold } from '../fold/fold.ts'
import type { RequestHeader } from '../model/events.ts'
import { sameJson } from '../model/json.ts'
import { type Message, textOf, toolCallsOf } from '../model/messages.ts'
import type { DecodedRequest } from '../providers/decode-request.ts'

type Said = Pick<Message, 'role' | 'content' | 'toolCallId'>

/** Texts are compared by their letters and digits alone, so that case, tags, escapes and spacing do not count. */
const lettersOf = (text: string): string => text.replace(/\\[nrt]|[^\p{L}\p{N}]/gu, '').toLowerCase()

const SHINGLE_CHARS = 8
/** A text with fewer letters than this may stand in another by chance. */
const TELLING_CHARS = 20

function shinglesOf(text: string): Set<string> {
  const letters = lettersOf(text)
  const count = Math.max(letters.length - SHINGLE_CHARS + 1, 0)
  return new Set(Array.from({ length: count }, (_, at) => letters.slice(at, at + SHINGLE_CHARS)))
}

/** Whether a request holds most of an answer, or has a message that is mostly taken from it. */
export function retells({ header, messages }: DecodedRequest, answer: string): boolean {
  const original = shinglesOf(answer)
  return [header.system ?? '', ...messages.map(({ content }) => textOf(content))].some((text) => {
    const own = shinglesOf(text)
    const shared = [...own].filter((shingle) => original.has(shingle)).length
    return shared > Math.min(original.size, Math.max(own.size, TELLING_CHARS)) / 2
  })
}

/**
 * Whether messages hold some of a conversation's work, as a request for its summary does: a tool call, a result or an
 * answer. The prompt alone does not count, since a request for a title holds that too.
 */
export function quotesWork(messages: readonly Said[], fold: Fold): boolean {
  const work = fold.surface.nodes.map(({ message }) => message).filter(({ role }) => /assistant|tool/.test(role))
  const calls = work.flatMap(toolCallsOf)
  if (messages.some(({ toolCallId }) => calls.some(({ id }) => id === toolCallId))) return true
  const said = lettersOf(messages.map(({ content }) => textOf(content)).join())
  // A summary is often made from the start of each message only.
  return [...work.map(({ content }) => textOf(content)), ...calls.map((call) => call.name + call.arguments)]
    .map((text) => lettersOf(text.slice(0, 100)))
    .some((start) => start.length >= TELLING_CHARS && said.includes(start))
}

/** Whether two prompts have the same first and last line, as those from one template with a slot for a summary do. */
function differsInSlot(before: string, after: string): boolean {
  const [old, now] = [before, after].map((text) => text.trim().split('\n')) as [string[], string[]]
  // A slot may also be the rest of the last line, after its label.
  const labelOf = (lines: string[]): string => lines.at(-1)!.split(':')[0]!
  return old.length > 1 && old[0] === now[0] && labelOf(old) === labelOf(now)
}

/** Whether a request has a conversation's tools and system prompt. The agent may have put a summary into the prompt. */
export function hasRoleOf({ header }: DecodedRequest, { system, tools }: RequestHeader): boolean {
  if (!sameJson(tools, header.tools)) return false
  const [before, after] = [system ?? '', header.system ?? '']
  return system || tools ? after.includes(before) || differsInSlot(before, after) : !after
}
