// Eight agent set-ups, and how each turns the actions of a scripted task (see tasks.js) into its own tool calls.
import { join } from 'node:path'
import { AGENTS } from './machine.js'
import { freeText } from './provider.js'

/** The first group of a pattern in the tool results so far. A model takes ids from there too. */
export function found(seen, pattern) {
  const match = pattern.exec(seen)
  if (!match) throw new Error(`No tool result matches ${pattern}:\n${seen}`)
  return match[1]
}

const prefixed = (sign, text) => text.replace(/\n$/, '').replace(/^/gm, sign)
const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch`
const updatePatch = ({ path, old, now }) =>
  patch(`*** Update File: ${path}\n@@\n${prefixed('-', old)}\n${prefixed('+', now)}`)
const addPatch = ({ path, text }) => patch(`*** Add File: ${path}\n${prefixed('+', text)}`)

/** For agents that have no background mode. The projects ignore both files. */
const detachedWith = (shell) => ({
  background: ({ command }) => shell({ command: `nohup ${command} > server.log 2>&1 &\necho $! > server.pid` }),
  backgroundOutput: () => shell({ command: 'cat server.log' }),
  stop: () => shell({ command: 'kill "$(cat server.pid)" && rm server.pid' }),
})

const claudeTools = {
  shell: ({ command }) => ['Bash', { command, description: 'Run it' }],
  background: ({ command }) => ['Bash', { command, description: 'Start it', run_in_background: true }],
  backgroundOutput: (_action, { seen }) => ['Read', { file_path: found(seen, /written to: (\S+\.output)/) }],
  stop: (_action, { seen }) => ['TaskStop', { task_id: found(seen, /background with ID: (\w+)/) }],
  read: ({ path }, { cwd }) => ['Read', { file_path: join(cwd, path) }],
  search: ({ pattern }) => ['Grep', { pattern, output_mode: 'content', '-n': true }],
  edit: ({ path, old, now }, { cwd }) => ['Edit', { file_path: join(cwd, path), old_string: old, new_string: now }],
  write: ({ path, text }, { cwd }) => ['Write', { file_path: join(cwd, path), content: text }],
}

const execCommand = (cmd, { cwd }, more) => ['exec_command', { cmd, workdir: cwd, ...more }]
/** gpt-5.4 has no `apply_patch` tool, and Codex takes the patch out of this command. */
const patchCommand = (text, context) => execCommand(`apply_patch <<'END'\n${text}\nEND`, context)

/** Codex shows a background command's first output as it starts it, so there is no `backgroundOutput`. */
const codexTools = {
  shell: ({ command }, context) => execCommand(command, context),
  background: ({ command }, context) => execCommand(command, context, { tty: true, yield_time_ms: 2000 }),
  stop: (_action, { seen }) => [
    'write_stdin',
    { session_id: Number(found(seen, /session[ _]id\W+(\d+)/i)), chars: '\u0003', yield_time_ms: 2000 },
  ],
  read: ({ path }, context) => execCommand(`sed -n '1,200p' ${path}`, context),
  search: ({ pattern }, context) => execCommand(`rg -n '${pattern}' .`, context),
  edit: (action, context) => patchCommand(updatePatch(action), context),
  write: (action, context) => patchCommand(addPatch(action), context),
}

/**
 * Codex's current models make a step's calls from one script. Some scripts print a command's whole result, and some
 * only its output, which leaves the exit code out of the conversation. The steps take turns, so that both are tested.
 */
function asScript(calls, index) {
  const sources = calls.map(([name, input]) => `tools.${name}(${JSON.stringify(input)})`)
  const [[name, input]] = calls
  if (calls.length > 1)
    return `const results = await Promise.all([\n  ${sources.join(',\n  ')}\n]);\nfor (const r of results) text(r.output);\n`
  if (name === 'apply_patch') return `const patch = ${JSON.stringify(input)};\ntext(await tools.apply_patch(patch));\n`
  const needsSessionId = input.tty
  if (needsSessionId || index % 2 === 1) return `text(await ${sources[0]});\n`
  return `const r = await ${sources[0]};\ntext(r.output);\n`
}

const bash = ({ command }) => ['bash', { command }]

const piTools = {
  shell: bash,
  ...detachedWith(bash),
  read: ({ path }) => ['read', { path }],
  search: ({ pattern }) => ['grep', { pattern }],
  edit: ({ path, old, now }) => ['edit', { path, edits: [{ oldText: old, newText: now }] }],
  write: ({ path, text }) => ['write', { path, content: text }],
}

const opencodeTools = {
  shell: bash,
  ...detachedWith(bash),
  read: ({ path }, { cwd }) => ['read', { filePath: join(cwd, path) }],
  search: ({ pattern }) => ['grep', { pattern }],
  edit: ({ path, old, now }, { cwd }) => ['edit', { filePath: join(cwd, path), oldString: old, newString: now }],
  write: ({ path, text }, { cwd }) => ['write', { filePath: join(cwd, path), content: text }],
}

const CLAUDE_ALLOWED = '--allowedTools=Bash,Read,Edit,Write,Grep,TaskStop'
const PI_TOOLS = ['--tools', 'read,bash,edit,write,grep']

/**
 * Each agent with the model of machine.js, and with no model flag. A set-up skips the steps that it has no tool for:
 * two have no `stop`, and leave their server running. (`claude -p` would wait for its server for ever.)
 * `join` makes one call of a step's calls.
 */
export const SETUPS = {
  'claude-pinned': { ...AGENTS.claude, command: AGENTS.claude.command.with(-1, CLAUDE_ALLOWED), tools: claudeTools },
  'claude-default': { ...AGENTS.claude, command: ['claude', '-p', CLAUDE_ALLOWED], tools: claudeTools },
  'codex-pinned': { ...AGENTS.codex, tools: codexTools },
  'codex-default': {
    ...AGENTS.codex,
    command: ['codex', 'exec', '-s', 'danger-full-access'],
    tools: {
      ...codexTools,
      edit: (action) => ['apply_patch', updatePatch(action)],
      write: (action) => ['apply_patch', addPatch(action)],
    },
    join: (calls, index) => ['exec', freeText(asScript(calls, index))],
  },
  'pi-pinned': { ...AGENTS.pi, command: [...AGENTS.pi.command, ...PI_TOOLS], tools: piTools },
  'pi-default': { ...AGENTS.pi, command: ['pi', '-p', ...PI_TOOLS], tools: { ...piTools, stop: undefined } },
  'opencode-pinned': { ...AGENTS.opencode, tools: opencodeTools },
  // With an Anthropic key, opencode's default is the pinned model. With an OpenAI key it has another prompt and edit tool.
  'opencode-default': {
    ...AGENTS.opencode,
    command: ['opencode', 'run', '--pure'],
    key: 'OPENAI_API_KEY',
    config: (url) => ({
      '.config/opencode/opencode.json': JSON.stringify({
        $schema: 'https://opencode.ai/config.json',
        provider: { openai: { options: { baseURL: `${url}/v1` } } },
      }),
    }),
    tools: {
      ...opencodeTools,
      edit: (action) => ['apply_patch', { patchText: updatePatch(action) }],
      write: (action) => ['apply_patch', { patchText: addPatch(action) }],
      stop: undefined,
    },
  },
}

export const DEFAULT_SETUPS = Object.keys(SETUPS).filter((name) => name.endsWith('-default'))

/** An `answer` for `scriptedProvider`: the next step of the task, by how many calls have had their results. */
export function nextStep({ messages, tools }, { setup, steps, cwd }) {
  // A request without tools asks for a title. Codex's current models have their tools in the input.
  if (!tools?.length && !setup.join) return { content: 'A piece of work' }
  const results = messages.filter(({ role }) => role === 'tool')
  const seen = results.map(({ content }) => content).join('\n')
  const taken = steps.filter((step) => !step.kind || setup.tools[step.kind])
  let left = results.length
  for (const [index, step] of taken.entries()) {
    const actions = [typeof step === 'function' ? step(seen) : step].flat()
    const each = actions.map((action) => setup.tools[action.kind](action, { cwd, seen }))
    const calls = setup.join ? [setup.join(each, index)] : each
    left -= calls.length
    if (left < 0) return { toolCalls: calls.map(([name, input]) => ({ name, arguments: JSON.stringify(input) })) }
  }
  return { content: 'All done.' }
}
