// The events in which a Codex rollout says how a call ended. The model never gets them, and some failures, such as those
// of an MCP tool, show nowhere else.
import { asObject, asText } from '../model/json.ts'

const END_EVENTS = new Set(
  ['exec_command_end', 'patch_apply_end', 'mcp_tool_call_end', 'item_completed'].map((name) => `codex/${name}`),
)

/** Whether an event of this type may be one that an import has kept of those. */
export const isEndEvent = (type: string): boolean => END_EVENTS.has(type)

/** The id of the call that such an event reports as failed. */
export function failedCallIn({ type, data }: { type: string; data: unknown }): string | undefined {
  if (!isEndEvent(type)) return undefined
  const payload = asObject(asObject(asObject(data).line).payload)
  const { id, call_id: callId = id, status, exit_code: code, success, result } = asObject(payload.item ?? payload)
  const { Ok: given, Err: error } = asObject(result)
  const hasFailed =
    status === 'failed' ||
    status === 'declined' ||
    (typeof code === 'number' && code !== 0) ||
    success === false ||
    error !== undefined ||
    asObject(given).isError === true
  return hasFailed ? asText(callId) : undefined
}
