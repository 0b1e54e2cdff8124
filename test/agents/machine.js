// The real agents, and throwaway machines to run them on. Each agent's config names the mock as its provider.
import fs from 'node:fs'
import { networkInterfaces } from 'node:os'
import { dirname, join } from 'node:path'
import { BIN, commitAll, git, ROOT, start, tempDir } from '../support/index.js'
import { SUBTASK } from './provider.js'

if (Object.keys(networkInterfaces()).some((name) => name !== 'lo'))
  throw new Error('Real agents run only where there is no network. Use "npm run test:agents".')

export const MODULES = join(ROOT, 'test/agents/node_modules')
/** pi and opencode would download it. */
const RIPGREP = join(MODULES, `@vscode/ripgrep-${process.platform}-${process.arch}/bin`)
export const PROMPT = 'Finish the plan for the launch.'

const shell = (name) => (command) => [name, { command, description: 'Run it' }]
const [Bash, bash] = [shell('Bash'), shell('bash')]
const exec = (cmd) => ['exec_command', { cmd }]
const task = { description: 'Check', prompt: SUBTASK }

/** Which of these two ends first is chance. */
const racing = (run) => [run('sleep 0.$((RANDOM % 3)); cat notes.txt'), run('sleep 0.1; pwd')]

const CODEX_QUIET = `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
`

export const AGENTS = {
  claude: {
    command: ['claude', '-p', '--model', 'claude-sonnet-4-6', '--allowedTools=Bash,Agent,Read,Edit'],
    instructions: 'CLAUDE.md',
    key: 'ANTHROPIC_API_KEY',
    config: (url) => ({ '.claude/settings.json': JSON.stringify({ env: { ANTHROPIC_BASE_URL: url } }) }),
    script: (plan) => ({
      steps: [
        [['Read', { file_path: plan }], ...racing(Bash)],
        [['Edit', { file_path: plan, old_string: 'draft', new_string: 'final' }]],
        [['Agent', { ...task, subagent_type: 'general-purpose' }]],
      ],
      subagent: Bash('cat plan.txt'),
    }),
    linked: ['subagent'],
  },
  codex: {
    command: ['codex', 'exec', '-s', 'danger-full-access', '-m', 'gpt-5.4'],
    instructions: 'AGENTS.md',
    key: 'GATEWAY_KEY',
    quiet: { '.codex/config.toml': CODEX_QUIET },
    config: (url) => ({
      '.codex/config.toml': `model_provider = "gateway"\n${CODEX_QUIET}
[model_providers.gateway]\nname = "Gateway"\nbase_url = "${url}/v1"\nenv_key = "GATEWAY_KEY"\n`,
    }),
    script: (plan) => ({
      steps: [
        racing(exec),
        [
          exec(
            `apply_patch <<'END'\n*** Begin Patch\n*** Update File: ${plan}\n@@\n-status: draft\n+status: final\n*** End Patch\nEND`,
          ),
        ],
        [['spawn_agent', { message: SUBTASK }]],
        [['wait_agent', { targets: ['AGENT_ID'] }]],
      ],
      subagent: exec('cat plan.txt'),
    }),
    linked: ['subagent'],
  },
  pi: {
    command: ['pi', '-p', '--provider', 'anthropic', '--model', 'claude-sonnet-4-6'],
    instructions: 'AGENTS.md',
    key: 'ANTHROPIC_API_KEY',
    config: (url) => ({ '.pi/agent/models.json': JSON.stringify({ providers: { anthropic: { baseUrl: url } } }) }),
    script: (plan) => ({
      steps: [
        [['read', { path: plan }], ...racing(bash)],
        [['edit', { path: plan, edits: [{ oldText: 'draft', newText: 'final' }] }]],
      ],
    }),
    linked: [],
  },
  opencode: {
    command: ['opencode', 'run', '--pure', '-m', 'anthropic/claude-sonnet-4-6'],
    instructions: 'AGENTS.md',
    key: 'ANTHROPIC_API_KEY',
    config: (url) => ({
      '.config/opencode/opencode.json': JSON.stringify({
        $schema: 'https://opencode.ai/config.json',
        provider: { anthropic: { options: { baseURL: `${url}/v1` } } },
      }),
    }),
    script: (plan) => ({
      steps: [
        [['read', { filePath: plan }], ...racing(bash)],
        [['edit', { filePath: plan, oldString: 'draft', newString: 'final' }]],
        [['task', { ...task, subagent_type: 'general' }]],
      ],
      subagent: bash('cat plan.txt'),
    }),
    linked: ['side call', 'subagent'],
  },
  dsh: {
    command: ['dsh', '--profile', 'headless'],
    instructions: 'AGENTS.md',
    key: 'DEEPSEEK_API_KEY',
    config: (url) => ({ '.dsh/settings.yaml': `llm-deepseek:\n  baseURL: ${url}/v1\n` }),
    script: (plan) => ({
      steps: [
        [['read', { file_path: plan }], ...racing(bash)],
        [['edit', { file_path: plan, old_string: 'draft', new_string: 'final' }]],
        [['subagent', { ...task, run_in_background: false }]],
      ],
      subagent: bash('cat plan.txt'),
    }),
    linked: ['side call', 'subagent'],
  },
}

const QUIET =
  `CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER PI_OFFLINE
  PI_SKIP_VERSION_CHECK OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_DEFAULT_PLUGINS
  OPENCODE_DISABLE_LSP_DOWNLOAD OPENCODE_DISABLE_SHARE`.split(/\s+/)

/** These two are never on the same date. */
export const ZONES = ['Pacific/Kiritimati', 'Pacific/Pago_Pago']

export function writeFiles(dir, files = {}) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(dir, name)), { recursive: true })
    fs.writeFileSync(join(dir, name), text)
  }
}

const RUN = `const [, name, ...args] = process.argv
process.exit(child_process.spawnSync(name, args, { stdio: 'inherit' }).status)`

/** With `isQuiet` off, the agent makes all the calls that it does by default. */
export function machine(agent, { project, files, env: more, isQuiet = true }) {
  const root = tempDir()
  const [cwd, home, tmp] = [project, 'home', 'tmp'].map((name) => join(root, name))
  for (const dir of [cwd, home, tmp]) fs.mkdirSync(dir, { recursive: true })
  writeFiles(home, { ...(isQuiet && agent.quiet), ...files })
  const env = {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    ...(isQuiet && { ...Object.fromEntries(QUIET.map((name) => [name, '1'])), PI_TELEMETRY: '0' }),
    PATH: [join(MODULES, '.bin'), RIPGREP, dirname(process.execPath), '/usr/bin', '/bin'].join(':'),
    HOME: home,
    TMPDIR: tmp,
    PWD: cwd,
    SHELL: '/bin/bash',
    npm_config_offline: 'true',
    ...more,
  }
  const node = (args) => {
    const { child, done } = start(args, { cwd, env })
    child.stdin.end()
    return done
  }
  return {
    root,
    cwd,
    home,
    env,
    node,
    run: (command) => node(['-e', RUN, '--', ...command]),
    dsl: (...args) => node([BIN, ...args]),
    read: (name) => fs.readFileSync(join(cwd, name), 'utf8'),
  }
}

/** A checkout, on a machine with a key and a provider. */
export function laptop(
  agent,
  provider,
  { files = agent.config(provider.url), env = { [agent.key]: 'dummy' }, inGit = true, isQuiet } = {},
) {
  const made = machine(agent, { project: 'my_project.v1', files, env: { TZ: ZONES[0], ...env }, isQuiet })
  writeFiles(made.cwd, {
    'notes.txt': 'The launch is on Tuesday.\n',
    'plan.txt': 'status: draft\n',
    [agent.instructions]: 'Keep every answer short.\n',
  })
  if (inGit) git(made.cwd, 'init')
  if (inGit) commitAll(made.cwd)
  return made
}

/** Undoes the agent's edit, and commits the fixture. */
export function commitFixture({ cwd }) {
  writeFiles(cwd, { 'plan.txt': 'status: draft\n' })
  git(cwd, 'init')
  commitAll(cwd, 'Add a fixture')
}

/** A fresh clone with another path, home, date and shell, and no key. pi is installed elsewhere too. */
export function runner(agent, origin, files, isQuiet) {
  const made = machine(agent, { project: 'builds/7/clone', files, env: { TZ: ZONES[1], SHELL: '/bin/sh' }, isQuiet })
  git(made.root, 'clone', origin.cwd, made.cwd)
  made.env.PI_PACKAGE_DIR = join(made.root, 'pi')
  fs.symlinkSync(join(MODULES, '@earendil-works/pi-coding-agent'), made.env.PI_PACKAGE_DIR)
  return made
}
