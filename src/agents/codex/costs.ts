// Counts each response of a Codex rollout once. Its cost may stand in a record, in an event that repeats, or in both.
import { asCount, asObject, type Fields, sameJson } from '../../model/json.ts'
import type { Usage } from '../../model/messages.ts'
import { usageFromAllInput } from '../../providers/usage.ts'

/** Plain data, so that a revert can go back to it. */
export interface Counted {
  /** The running total of the last event. */
  total?: unknown
  /** The response and cost of the last record. */
  record?: unknown
  /** The last cost, if only one of the two has given it so far. */
  single?: { type: string; usage: Usage | undefined }
}

/** `input_tokens` includes the cached ones. */
function usageOf(counts: Fields): Usage | undefined {
  return usageFromAllInput({
    inputTokens: asCount(counts.input_tokens),
    outputTokens: asCount(counts.output_tokens),
    cacheReadTokens: asCount(counts.cached_input_tokens),
    cacheWriteTokens: asCount(counts.cache_write_input_tokens),
    reasoningTokens: asCount(counts.reasoning_output_tokens),
  })
}

/** A total that has fallen has started anew. */
function growth(before: unknown, total: unknown): Fields {
  const grown = Object.entries(asObject(total)).map(
    ([key, value]) => [key, asCount(value) - asCount(asObject(before)[key])] as const,
  )
  return grown.every(([, value]) => value >= 0) ? Object.fromEntries(grown) : asObject(total)
}

/** What a line adds to the count. */
export function count(before: Counted, type: string, payload: Fields): { counted: Counted; usage?: Usage } {
  const { total_token_usage: total, last_token_usage: last } = asObject(payload.info)
  const { response_id: responseId, usage: recorded } = payload
  const isEvent = payload.type === 'token_count' && (last ?? total) && !sameJson(total, before.total)
  const isRecord =
    type === 'token_usage_record' && recorded && !(responseId && sameJson([responseId, recorded], before.record))
  if (!isEvent && !isRecord) return { counted: before }
  const usage = usageOf(asObject(isEvent ? (last ?? growth(before.total, total)) : recorded))
  const counted = isEvent ? { ...before, total } : { ...before, record: [responseId, recorded] }
  const isSecond = before.single !== undefined && before.single.type !== type && sameJson(before.single.usage, usage)
  return isSecond
    ? { counted: { ...counted, single: undefined } }
    : { counted: { ...counted, single: { type, usage } }, usage }
}
