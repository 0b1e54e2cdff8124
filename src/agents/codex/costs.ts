// Counts each response of a Codex rollout once. Its cost may stand in a record, in an event that repeats, or in both.
import { isCount, sameJson } from '../../model/json.ts'
import type { Usage } from '../../model/messages.ts'
import { usageFromAllInput } from '../../providers/usage.ts'
import type { Payload, TokenCounts } from './schemas.ts'

type Total = NonNullable<Payload['info']>['total_token_usage']

/** Plain data, so that a revert can go back to it. */
export interface Counted {
  /** The running total of the last event. */
  total?: Total
  /** The response and cost of the last record. */
  record?: unknown
  /** The last cost, if only one of the two has given it so far. */
  single?: { type: string; usage: Usage | undefined }
}

/** `input_tokens` includes the cached ones. */
function usageOf(counts: TokenCounts): Usage | undefined {
  return usageFromAllInput({
    inputTokens: counts.input_tokens,
    outputTokens: counts.output_tokens,
    cacheReadTokens: counts.cached_input_tokens,
    cacheWriteTokens: counts.cache_write_input_tokens,
    reasoningTokens: counts.reasoning_output_tokens,
  })
}

const countsIn = (total: Total = {}): [string, number][] =>
  Object.entries(total).filter((entry): entry is [string, number] => isCount(entry[1]))

/** A total that has fallen has started anew. */
function growth(before: Total, total: Total): TokenCounts {
  const earlier = new Map(countsIn(before))
  const grown = countsIn(total).map(([key, value]) => [key, value - (earlier.get(key) ?? 0)] as const)
  return Object.fromEntries(grown.every(([, value]) => value >= 0) ? grown : countsIn(total))
}

/** What a line adds to the count. */
export function count(before: Counted, type: string, payload: Payload): { counted: Counted; usage?: Usage } {
  const { total_token_usage: total, last_token_usage: last } = payload.info ?? {}
  const { response_id: responseId, usage: recorded } = payload
  const isEvent = (last ?? total) && !sameJson(total ?? last, before.total)
  const isRecord =
    type === 'token_usage_record' && recorded && !(responseId && sameJson([responseId, recorded], before.record))
  if (!isEvent && !isRecord) return { counted: before }
  const usage = usageOf(isEvent ? (last ?? growth(before.total, total)) : recorded!)
  const counted = isEvent ? { ...before, total: total ?? last! } : { ...before, record: [responseId, recorded] }
  const isSecond = before.single !== undefined && before.single.type !== type && sameJson(before.single.usage, usage)
  return isSecond
    ? { counted: { ...counted, single: undefined } }
    : { counted: { ...counted, single: { type, usage } }, usage }
}
