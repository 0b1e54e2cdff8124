// Claude Code's own lines, for a new session. On a resume it sets itself up from some of them, so only those stay that
// are known to be conversation.
import { asList, asObject, asText, defined, type Fields, omit } from '../../model/json.ts'
import type { KeptLine, Target } from '../writer.ts'

const TYPES =
  /^(user|assistant|attachment|content-replacement|api-request(-shape|-blob)?|summary|custom-title|ai-title)$/
const SYSTEM_LINES = /^(compact_boundary|microcompact_boundary|local_command|turn_duration)$/

/** These payloads only inform. With one, Claude Code does not say the same again. */
const PLAIN_ATTACHMENTS = new Set(
  `environment model date date_change instructions session_context remote_session_change prompt_snapshot deferred_tools_delta
  agent_listing_delta mcp_instructions_delta skill_listing total_tokens_reminder todo_reminder task_reminder queued_command file
  directory compact_file_reference edited_text_file nested_memory diagnostics selected_lines_in_ide opened_file_in_ide
  read_truncation_notice hook_success hook_additional_context hook_blocking_error hook_non_blocking_error`.split(/\s+/),
)

/** What other tools gave may start something again, such as a scheduled task. The model never saw that field. */
const PLAIN_TOOLS = /^(Bash|Read|Edit|MultiEdit|Write|NotebookEdit|Glob|Grep|WebFetch|WebSearch|TodoWrite)$/

const SETTINGS = ['permissionMode', 'agentId', 'agentName', 'teamName', 'slug', 'cwd', 'sessionId'] as const

/** It keeps a line's place in the chain. Where the wording is there, the model still gets it. */
const NO_PAYLOAD = { type: 'dsl_note', content: '' }

function harmless(line: Fields, tools: Map<unknown, unknown>): Fields | undefined {
  const { type, subtype, uuid, parentUuid, timestamp, attachment, message } = line
  if (!(type === 'system' ? SYSTEM_LINES.test(asText(subtype)) : TYPES.test(asText(type))))
    return 'parentUuid' in line
      ? { type: 'attachment', uuid, parentUuid, timestamp, attachment: NO_PAYLOAD }
      : undefined
  const blocks = asList(asObject(message).content).map(asObject)
  for (const { id, name } of type === 'assistant' ? blocks : []) tools.set(id, name)
  const isPlain = blocks.every(({ tool_use_id: id }) => PLAIN_TOOLS.test(asText(tools.get(id))))
  const bare = omit(line, ...SETTINGS, ...(isPlain ? [] : ['toolUseResult']))
  if (type !== 'attachment' || PLAIN_ATTACHMENTS.has(asText(asObject(attachment).type))) return bare
  return { ...bare, attachment: NO_PAYLOAD, rendered: line.rendered ?? asObject(attachment).rendered }
}

export function ownLines(kept: KeptLine[], { id, machine: { cwd } }: Target): Fields[] {
  const tools = new Map<unknown, unknown>()
  const lines = kept.map(({ line }) => harmless(line, tools)).filter((line) => line !== undefined)
  const isLinked = (line: Fields): boolean => typeof line.uuid === 'string' && 'parentUuid' in line
  const uuids = new Set(lines.filter(isLinked).map(({ uuid }) => uuid))
  // There is no telling what Claude Code makes of such a chain.
  if (lines.some((line) => isLinked(line) && line.uuid === line.parentUuid)) return []
  let previous: unknown = null
  return lines.map((line) => {
    if (!isLinked(line)) return defined({ ...line, sessionId: id })
    // Claude Code would stop at a parent that is missing. The import took the line to follow the one before.
    const parentUuid = line.parentUuid === null || uuids.has(line.parentUuid) ? line.parentUuid : previous
    previous = line.uuid
    return defined({ ...line, parentUuid, isSidechain: false, cwd, sessionId: id })
  })
}
