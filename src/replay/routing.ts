// Guesses which conversation a request belongs to when its headers do not say. A wrong guess makes the sessions less
// tidy but never corrupts a request, because any request can be logged in any session.
import { messageKey } from '../fold/align.ts'
import type { Fold } from '../fold/fold.ts'
import { sameJson } from '../model/json.ts'
import { textIn, textOf, toolCallsOf } from '../model/messages.ts'
import type { DecodedRequest } from '../providers/decode-request.ts'

/**
 * Scores for how well a request fits as a conversation's next request. If a request continues two conversations, the
 * conversation with more shared messages wins.
 */
export const FIT = { none: 0, possible: 1, related: 2, continues: 3 }

/**
 * Scores a request against a conversation. With `takesAny`, a fresh history under the same system prompt counts as the
 * conversation's next turn.
 */
export function fit(fold: Fold, { header, messages }: DecodedRequest, takesAny: boolean): number {
  const current = fold.header?.data.header
  const { nodes } = fold.surface
  if (!current || nodes.length === 0) return FIT.possible
  const keys = new Set(messages.map(messageKey))
  const shared = nodes.filter(({ message }) => keys.has(messageKey(message))).length
  const sameRole = current.system === header.system && sameJson(current.tools, header.tools)
  const last = nodes.at(-1)!.message
  // A request for a title or a summary has the same history, but a different system prompt and no tools.
  if (current.system !== header.system && current.tools && !header.tools) return FIT.none
  const lastText = textOf(last.content)
  const echoes =
    lastText !== '' && messages.findLast(({ role, content }) => role === 'assistant' && textOf(content) === lastText)
  // A fork that goes live in another directory has other paths in its prompt and its history, but the same ids.
  const [lastCall] = nodes.flatMap(({ message }) => toolCallsOf(message)).slice(-1)
  const isMoved = takesAny && !sameRole && lastCall && messages.some(({ toolCallId }) => toolCallId === lastCall.id)
  if (isMoved) return FIT.continues + shared
  if (keys.has(messageKey(last)) || (last.role === 'assistant' && echoes)) {
    const isSameThread = sameRole || shared > 1 || echoes || shared === messages.length
    return isSameThread ? FIT.continues + shared : FIT.none
  }
  if (!sameRole) return FIT.none
  // While a tool runs, a fresh history under the same prompt is a subagent.
  if (fold.facts.turns.pending.length > 0) return shared > 1 ? FIT.related : FIT.none
  if (shared > 0) return FIT.related
  return takesAny ? FIT.possible : FIT.none
}

/**
 * Finds the tool call that started a new conversation: the call whose arguments hold the conversation's task, or else
 * the only running call.
 */
export function callServed(fold: Fold, { messages }: DecodedRequest): { id: string; holdsTask: boolean } | undefined {
  const answers = fold.surface.nodes.filter(({ message }) => message.role === 'assistant')
  const isRunning = (call: { id: string }): boolean => fold.facts.turns.pending.some(({ id }) => id === call.id)
  // The last two answers are searched, because a background call already has its result and the model may have moved
  // on.
  const recent = answers
    .slice(-2)
    .toReversed()
    .flatMap(({ message }) => toolCallsOf(message))
  const said = messages
    .filter(({ role }) => role === 'user')
    .flatMap(({ content }) => [textOf(content), ...content.map(textIn)])
  const tasks = said.filter(Boolean).map((task) => JSON.stringify(task))
  const hasTask = (call: (typeof recent)[number]): boolean =>
    tasks.some((task) => call.arguments.includes(isRunning(call) ? task.slice(1, -1) : task))
  const named = recent.find(hasTask)
  if (named) return { id: named.id, holdsTask: true }
  const running = recent.filter(isRunning)
  return running.length === 1 ? { id: running[0]!.id, holdsTask: false } : undefined
}
