// What a kept bookkeeping line is about. An agent may write it well before or after the call or answer that it concerns.
import { asList, asObject, asText, type Fields } from '../model/json.ts'

export interface LineSubject {
  /** The ids of the tool calls or the response that it names, the most telling first. */
  ids: string[]
  /** Claude Code's uuid of the message line that it names. */
  uuid?: string
  /** It reports on a tool's run, even if no answer has a call with its id, as for a command that a script started. */
  isToolReport: boolean
}

const CODEX_TOOL_REPORT = /^(exec_command|patch_apply|mcp_tool_call)_|^(CommandExecution|FileChange|McpToolCall)$/

/** The agents' field names do not collide, so one reading serves all of them. */
export function subjectOf(line: Fields): LineSubject {
  const [attachment, message, payload] = [asObject(line.attachment), asObject(line.message), asObject(line.payload)]
  const item = asObject(payload.item)
  const blocks = asList(message.content).map(asObject)
  const claudeIds = [line.toolUseID, line.parentToolUseID, line.sourceToolUseID, attachment.toolUseID, message.id]
  const ids = [...claudeIds, ...blocks.map((block) => block.tool_use_id), payload.call_id, item.call_id, item.id]
  return {
    ids: ids.map(asText).filter(Boolean),
    uuid: asText(line.messageId) || undefined,
    isToolReport: CODEX_TOOL_REPORT.test(asText(item.type ?? payload.type)),
  }
}
