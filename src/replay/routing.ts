// Judges which conversation a request belongs to, where its headers do not say. A wrong one makes the
// sessions less tidy, and never makes a request wrong: any request can be logged in any session.
import { messageKey } from '../fold/align.ts'
import type { Fold } from '../fold/fold.ts'
import { sameJson } from '../model/json.ts'
import { textIn, textOf, toolCallsOf } from '../model/messages.ts'
import type { DecodedRequest } from '../providers/decode-request.ts'

/** How well a request fits as the next one of a conversation. Of two that it continues, more shared messages win. */
export const FIT = { none: 0, possible: 1, related: 2, continues: 3 }

/** With `takesAny`, a fresh history under the same prompt is its next turn. */
export function fit(
  fold: Fold,
  { header, messages }: DecodedRequest,
  takesAny: boolean,
  recentAnswers: string[],
): number {
  const current = fold.header?.data.header
  const { nodes } = fold.surface
  if (!current || nodes.length === 0) return FIT.possible
  const keys = new Set(messages.map(messageKey))
  const shared = nodes.filter(({ message }) => keys.has(messageKey(message))).length
  const sameRole = current.system === header.system && sameJson(current.tools, header.tools)
  const last = nodes.at(-1)!.message
  // A title or a summary is asked for with the same history, under another prompt and without the tools.
  if (current.system !== header.system && current.tools && !header.tools) return FIT.none
  const echoes = messages.some(
    ({ role, content }) => role === 'assistant' && textOf(content) !== '' && textOf(content) === textOf(last.content),
  )
  if (keys.has(messageKey(last)) || (last.role === 'assistant' && echoes)) {
    const isSameThread = sameRole || shared > 1 || echoes || shared === messages.length
    return isSameThread ? FIT.continues + shared : FIT.none
  }
  if (!sameRole) return FIT.none
  const said = messages.map(({ content }) => textOf(content)).join()
  const summarised = recentAnswers.some((answer) => answer.length >= 8 && said.includes(answer))
  // While a tool runs, a fresh history under the same prompt is a subagent, unless it holds a summary just written.
  if (fold.facts.turns.pending.length > 0) return shared > 1 || summarised ? FIT.related : FIT.none
  if (shared > 0 || (takesAny && summarised)) return FIT.related
  return takesAny ? FIT.possible : FIT.none
}

/** The tool call that a new conversation serves: the one whose arguments hold its task, or else the only one that runs. */
export function callServed(fold: Fold, { messages }: DecodedRequest): { id: string; holdsTask: boolean } | undefined {
  const answers = fold.surface.nodes.filter(({ message }) => message.role === 'assistant')
  const isRunning = (call: { id: string }): boolean => fold.facts.turns.pending.some(({ id }) => id === call.id)
  // One that runs in the background has had its result already, and the model may have gone on.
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
