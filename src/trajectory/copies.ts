// Tells the copies of a response apart from other responses, so that each is counted once.
import type { Charge, Mark } from './marks.ts'
import { contextTokens } from './usage.ts'

/** The same for every copy of a response, in whatever session. docs/examples/usage.sql has the same rule. */
export function responseKey({ time }: Mark, { messageId = '', usage }: Charge): string {
  // Anthropic's own id is enough: Claude Code gives some copies a new time, and an import may have met only part of the output.
  const rest = /^msg_.{20}/.test(messageId) ? '' : `${time} ${usage.outputTokens}`
  return `${messageId} ${usage.inputTokens} ${usage.cacheReadTokens} ${usage.cacheWriteTokens} ${rest}`
}

/** Whether a charge has only the output that a later line adds to the response before it. */
export function isRemainder({ messageId, aside, usage }: Charge): boolean {
  return !messageId && !aside && contextTokens(usage) === 0
}
