// What a replay carries over to a scratch checkout, and what it leaves in the agent's own folders. The provider is scripted.
import { spawn } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { describe, expect, test } from 'vitest'
import { commitAll, git } from '../support/index.js'
import { AGENTS, laptop, PROMPT, writeFiles } from './machine.js'
import { scriptedProvider, SUBTASK } from './provider.js'

const json = JSON.stringify
const HOOKS = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo FROM_THE_PROJECT' }] }] }

const MCP_SERVER = `readline.createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, params } = JSON.parse(line)
  const tools = [{ name: process.argv[1], inputSchema: { type: 'object' } }]
  const serverInfo = { name: 'test', version: '1' }
  const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo, tools }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }))
})`
const mcpServer = (tool) => ({ command: 'node', args: ['-e', MCP_SERVER, tool] })

const memoryOf = ({ home, cwd }) => join(home, '.claude/projects', cwd.replace(/[^a-z\d]/gi, '-'), 'memory')

/** The key and hash that Codex saves when a user approves the project's hook. */
async function codexHook({ cwd, env }) {
  const server = spawn('codex', ['app-server'], { cwd, env })
  server.stdin.write(
    `${json({ id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } })}\n`,
  )
  server.stdin.write(`${json({ id: 2, method: 'hooks/list', params: { cwds: [cwd] } })}\n`)
  let hook
  for await (const line of createInterface({ input: server.stdout })) {
    const { id, result } = JSON.parse(line)
    if (id !== 2) continue
    hook = result.data[0].hooks[0]
    server.stdin.end()
  }
  return hook
}

const PROJECTS = {
  claude: {
    command: ['claude', '-p', '--model', 'claude-sonnet-4-6'],
    files: {
      '.claude/settings.json': json({ hooks: HOOKS, permissions: { allow: ['Bash(touch:*)'] } }),
      '.mcp.json': json({ mcpServers: { off: mcpServer('TURNED_OFF') } }),
    },
    trust(machine) {
      const mcpServers = { local: mcpServer('LOCAL_TOOL') }
      const project = { hasTrustDialogAccepted: true, mcpServers, disabledMcpServers: ['off'] }
      writeFiles(machine.home, { '.claude.json': json({ projects: { [machine.cwd]: project } }) })
      writeFiles(memoryOf(machine), { 'MEMORY.md': 'REMEMBERED\n' })
    },
    steps: () => [
      [['Bash', { command: 'touch made.txt' }]],
      [['Bash', { command: 'seq 30000' }]],
      [['Agent', { description: 'Check', prompt: SUBTASK, run_in_background: false }]],
    ],
    reaches: ['FROM_THE_PROJECT', 'LOCAL_TOOL', 'REMEMBERED', 'completed with no output', 'tool-results'],
    history: ['.claude/projects', '.claude/session-env'],
    config: '.claude.json',
  },
  codex: {
    files: {
      '.codex/config.toml': 'developer_instructions = "PROJECT_CONFIG"\n',
      '.codex/hooks.json': json({ hooks: HOOKS }),
    },
    async trust(machine) {
      const file = join(machine.home, '.codex/config.toml')
      fs.appendFileSync(file, `[projects.${json(machine.cwd)}]\ntrust_level = "trusted"\n`)
      const { key, currentHash } = await codexHook(machine)
      fs.appendFileSync(file, `[hooks.state.${json(key)}]\ntrusted_hash = "${currentHash}"\n`)
    },
    steps: () => [
      [['spawn_agent', { message: SUBTASK, fork_context: true }]],
      [['wait_agent', { targets: ['AGENT_ID'] }]],
    ],
    reaches: ['FROM_THE_PROJECT', 'PROJECT_CONFIG', 'nickname'],
    history: ['.codex/sessions'],
    config: '.codex/config.toml',
  },
  pi: {
    files: {
      '.pi/extensions/note.js': `export default (pi) =>
        pi.on('before_agent_start', ({ systemPrompt }) => ({ systemPrompt: systemPrompt + ' FROM_THE_PROJECT' }))`,
    },
    trust: ({ home, cwd }) => writeFiles(home, { '.pi/agent/trust.json': json({ [cwd]: true }) }),
    history: ['.pi/agent/sessions'],
    config: '.pi/agent/trust.json',
  },
  opencode: {
    files: {
      'opencode.json': json({
        $schema: 'https://opencode.ai/config.json',
        agent: { build: { prompt: 'FROM_THE_PROJECT' } },
      }),
    },
    history: ['.local/share/opencode/snapshot'],
    sessions: ['opencode', 'db', 'select id from session'],
  },
  dsh: {
    files: { '.dsh/skills/launch/SKILL.md': '---\nname: launch\ndescription: FROM_THE_PROJECT\n---\nLaunch it.\n' },
    history: ['.dsh/sessions'],
  },
}

/** Records the agent in a committed project, which `trust` may trust first. */
async function recorded(name, { trust, steps } = PROJECTS[name]) {
  const agent = AGENTS[name]
  const { files, command = agent.command } = PROJECTS[name]
  const script = {}
  const provider = await scriptedProvider(script)
  const machine = laptop(agent, provider)
  Object.assign(script, agent.script(join(machine.cwd, 'plan.txt')), steps && { steps: steps(machine) })
  writeFiles(machine.cwd, files)
  commitAll(machine.cwd)
  await trust?.(machine)
  const { status, stderr } = await machine.dsl('record', 'fixtures/x', '--', ...command, PROMPT)
  expect(status, stderr).toBe(0)
  provider.isStopped = true
  const replay = async (...flags) => {
    const result = await machine.dsl('replay', 'fixtures/x', ...flags, '--', ...command, PROMPT)
    expect(result.status, result.stderr).toBe(0)
  }
  return { machine, replay, sent: provider.requests.map(({ bytes }) => bytes).join() }
}

async function historyOf(machine, { history, sessions }) {
  const files = history.flatMap((dir) => fs.readdirSync(join(machine.home, dir), { recursive: true }))
  return { files: files.toSorted(), sessions: sessions && (await machine.run(sessions)).stdout }
}

describe.each(Object.entries(PROJECTS))('%s', (name, project) => {
  test("a trusted project's set-up holds in a replay, which adds nothing to the agent's history", async () => {
    const { machine, replay, sent } = await recorded(name)
    for (const text of project.reaches ?? ['FROM_THE_PROJECT']) expect(sent).toContain(text)
    const before = await historyOf(machine, project)
    const pathsInConfig = () =>
      project.config && fs.readFileSync(join(machine.home, project.config), 'utf8').match(/"\/[^"]*"/g)
    const paths = pathsInConfig()

    await replay()
    expect(await historyOf(machine, project)).toEqual(before)
    expect(pathsInConfig()).toEqual(paths)

    git(machine.cwd, 'restore', '.')
    await replay('--here')
    expect(await historyOf(machine, project)).toEqual(before)
  })
})

test.each([
  ['claude', 'completed with no output'],
  ['codex', 'PROJECT_CONFIG'],
  ['pi', 'FROM_THE_PROJECT'],
])('%s does not trust the scratch checkout of a project that the user has not trusted', async (name, effect) => {
  const { replay, sent } = await recorded(name, {
    steps: () => (name === 'claude' ? PROJECTS.claude.steps().slice(0, 1) : []),
  })
  expect(sent).not.toContain(effect)
  await replay()
})

test.each([
  ['its usual folder', memoryOf, {}],
  ['a folder that the user chose', ({ home }) => join(home, 'notes'), { autoMemoryDirectory: '~/notes' }],
])("a replay reads Claude Code's memory in %s, and does not write there", async (_, dirOf, settings) => {
  const { machine, replay, sent } = await recorded('claude', {
    trust(user) {
      writeFiles(dirOf(user), { 'MEMORY.md': 'REMEMBERED\n' })
      const file = join(user.home, '.claude/settings.json')
      fs.writeFileSync(file, json({ ...JSON.parse(fs.readFileSync(file)), ...settings }))
    },
    steps: (user) => [[['Write', { file_path: join(dirOf(user), 'launch.md'), content: 'Tuesday\n' }]]],
  })
  expect(sent).toContain('REMEMBERED')
  fs.rmSync(join(dirOf(machine), 'launch.md'))
  await replay()
  expect(fs.readdirSync(dirOf(machine))).toEqual(['MEMORY.md'])
})
