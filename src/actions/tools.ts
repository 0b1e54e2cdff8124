// The built-in tools of Claude Code, Codex, pi, opencode and dsh, under their old and new names.
import { asText, type Fields, isObject, tryParseJson } from '../model/json.ts'

/**
 * `process` polls, feeds or stops a running command.
 * `internal` changes only the agent's own state, as a to-do list, a plan, a search for tools and a pause do.
 */
export type ActionKind =
  'command' | 'process' | 'read' | 'search' | 'edit' | 'web' | 'mcp' | 'subagent' | 'internal' | 'unknown'

/** A `patch` tool takes Codex's patch format. A `script` tool takes JavaScript that calls the other tools. */
export type ToolKind = ActionKind | 'patch' | 'script'

export interface Call {
  name: string
  arguments: string
  /** OpenAI Responses sends this beside the name. Codex puts the tools of an MCP server in `mcp__SERVER`. */
  namespace?: string
}

const NAMES: Record<Exclude<ToolKind, 'unknown'>, string> = {
  command: 'Bash PowerShell Monitor pwsh shell shell_command local_shell container.exec exec_command unified_exec',
  process: `BashOutput TaskOutput AgentOutputTool KillBash KillShell TaskStop
    write_stdin wait job_output job_kill job_list`,
  script: 'exec codemode run_code',
  read: 'Read NotebookRead read_file read_image view_image',
  search: 'Glob Grep LS LSP find list list_dir grep_files',
  edit: 'Edit MultiEdit Write NotebookEdit str_replace_editor str_replace_based_edit_tool',
  patch: 'apply_patch patch',
  // Besides the tools that fetch and search, these are the ones that work through their vendor's servers.
  web: `WebFetch WebSearch web_fetch web_search web.run codesearch image_gen.imagegen
    Artifact Projects PushNotification RemoteTrigger`,
  mcp: `ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool RefreshMcpTools
    list_mcp_resources list_mcp_resource_templates read_mcp_resource`,
  subagent: `Agent Task Workflow SendMessage subagent subagent_fork ralph
    spawn_agent resume_agent close_agent interrupt_agent followup_task send_input send_message`,
  internal: `TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate todo_write update_plan
    EnterPlanMode ExitPlanMode exit_plan_mode plan_enter plan_exit EnterWorktree ExitWorktree
    create_goal get_goal update_goal ProposeGoal ProposeSkills
    ToolSearch tool_search DeferredToolPlaceholder Skill SlashCommand invalid
    AskUserQuestion ask_user_question question request_user_input request_user_input_async request_permissions
    send_message_to_user_async SendUserMessage ReportFindings report StructuredOutput
    ShowOnboardingRolePicker OfferChromeSetup ReadNotifications
    ListAgents list_agents list_agent_models wait_agent TeamCreate TeamDelete
    CronCreate CronDelete CronList ScheduleWakeup sleep curr_time
    cordis_inspect_list cordis_inspect_query cordis_inspect_self`,
}

const KINDS = new Map(
  Object.entries(NAMES).flatMap(([kind, names]) =>
    names.split(/\s+/).map((name) => [name.toLowerCase(), kind as ToolKind]),
  ),
)

/** What the agents call each argument that matters here. */
const ARGUMENTS = {
  command: ['command', 'cmd', 'commands', 'input'],
  dir: ['workdir', 'working_directory'],
  path: ['file_path', 'filePath', 'path', 'notebook_path', 'dir_path'],
  query: ['url', 'query', 'queries', 'pattern'],
  process: ['session_id', 'cell_id', 'task_id', 'bash_id', 'shell_id', 'job_id', 'agentId'],
  patch: ['input', 'patch', 'patchText'],
  script: ['code', 'input'],
}

/**
 * A log keeps the name of a Codex MCP tool without its namespace, so a chat server's `send_message` looks like the
 * built-in one. A name as common as these counts as built in only with one of the built-in tool's arguments.
 */
const REQUIRED_ARGUMENTS = new Map([
  ['send_message', ['target', 'subagent_id']],
  ['send_input', ['target', 'id']],
  ['wait', ['cell_id', 'ids']],
  ['find', ['pattern']],
  ['report', ['output']],
  ['patch', ARGUMENTS.patch],
  ['edit', ARGUMENTS.path],
  ['write', ARGUMENTS.path],
])

/** A script spells `goals.get_goal` as `goals__get_goal`. */
const CODEX_NAMESPACE = /^(?:functions|clock|goals|message_user|collaboration|multi_agent_v\d+)\./

/** A tool's input: an object, or else the text of a tool that takes free text. */
export type Input = Fields | string

export function inputOf(call: Call): Input {
  const parsed = tryParseJson(call.arguments)
  return isObject(parsed) ? parsed : asText(call.arguments)
}

export function argumentOf(input: Input, meaning: keyof typeof ARGUMENTS): unknown {
  if (typeof input === 'string') return meaning === 'patch' || meaning === 'script' ? input : undefined
  return ARGUMENTS[meaning].map((name) => input[name]).find((value) => value !== undefined && value !== null)
}

/** Names match in any case, because opencode runs `bash` for a call to `Bash`. */
export function toolKindOf({ name, namespace = '' }: Omit<Call, 'arguments'>, input: Input): ToolKind {
  if (/^mcp__/i.test(namespace) || /^mcp(?:__|$)/i.test(name)) return 'mcp'
  const key = name.toLowerCase().replace('__', '.').replace(CODEX_NAMESPACE, '')
  const required = REQUIRED_ARGUMENTS.get(key)
  if (required && isObject(input) && !required.some((argument) => argument in input)) return 'unknown'
  return KINDS.get(key) ?? KINDS.get(`${namespace}.${key}`) ?? 'unknown'
}
