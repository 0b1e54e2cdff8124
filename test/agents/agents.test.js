import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { BIN, contents, git, LONG, parseLines, start } from '../support/index.js'
import { AGENTS, commitFixture, laptop, PROMPT, runner, writeFiles } from './machine.js'
import { answerTo, scriptedProvider, SUBTASK } from './provider.js'
import { codexLogin } from './vendors.js'

const FIXTURE = 'fixtures/launch'

async function recorded(agent, { machine, provider: options, command = agent.command, edit = () => {} } = {}) {
  const script = {}
  const provider = await scriptedProvider(script, options)
  const origin = laptop(agent, provider, machine?.(provider.url))
  Object.assign(script, agent.script(join(origin.cwd, 'plan.txt')))
  edit(script)
  const result = await origin.dsl('record', FIXTURE, '--', ...command, PROMPT)
  expect(result.status, result.stderr).toBe(0)
  expect(origin.read('plan.txt')).toBe('status: final\n')
  commitFixture(origin)
  return { provider, origin, result }
}

/** The agent's edit must land in the scratch checkout, or with `inPlace` in the clone. */
async function expectReplay(clone, command, { inPlace = false, flags = inPlace ? [] : ['--keep'] } = {}) {
  const result = await clone.dsl('replay', FIXTURE, ...flags, '--', ...command, PROMPT)
  expect(result.status, result.stderr).toBe(0)
  const dir = inPlace ? clone.cwd : /is kept in (.*)/.exec(result.stderr)[1]
  expect(fs.readFileSync(join(dir, 'plan.txt'), 'utf8')).toBe('status: final\n')
  expect(git(clone.cwd, 'status', '--porcelain').stdout).toBe(inPlace ? ' M plan.txt\n' : '')
  return { ...result, dir }
}

const occurrences = (text, part) => text.split(part).length - 1

describe.each(Object.entries(AGENTS))('%s', (name, agent) => {
  test('is recorded, and replays in a fresh clone with another path, home and date', async () => {
    const { provider, origin, result } = await recorded(agent)
    const config = agent.config(provider.url)
    for (const [file, text] of Object.entries(config))
      expect(fs.readFileSync(join(origin.home, file), 'utf8')).toBe(text)
    expect(result.stderr).toContain(`Recorded ${provider.requests.length} calls`)
    expect(fs.readdirSync(join(origin.cwd, 'fixtures')).filter((entry) => entry !== '.cache')).toEqual(['launch'])
    const [main, ...linked] = parseLines((await origin.dsl('ls', '--json', '--store', 'fixtures')).stdout)
    expect(main.title).toContain(PROMPT)
    expect(linked.map(({ meta }) => (meta.subagentOf.side ? 'side call' : 'subagent'))).toEqual(agent.linked)
    expect(linked.filter(({ meta }) => meta.subagentOf.callId).length).toBe(
      agent.linked.filter((kind) => kind === 'subagent').length,
    )

    provider.isStopped = true
    const sent = provider.requests.length
    for (let round = 0; round < (LONG ? 10 : 2); round++) {
      const clone = runner(agent, origin, config)
      const where = round === 1 ? { inPlace: true, flags: ['--here'] } : {}
      const { stdout, stderr, dir } = await expectReplay(clone, agent.command, where)
      expect(stdout).toContain('All done.')
      expect(stderr).toContain(`Translated: the working directory (${origin.cwd} is now ${dir})`)
      expect((await clone.dsl('verify', FIXTURE)).status).toBe(0)
    }
    expect(git(origin.cwd, 'status', '--porcelain').stdout).toBe('')
    expect(provider.requests).toHaveLength(sent)
  })

  test('one changed word fails the replay and is pointed at, and recorded again is a few lines of the text', async () => {
    const { provider, origin } = await recorded(agent)
    const changes = [
      { old: 'launch', now: 'party', prompt: PROMPT.replace('launch', 'party') },
      { old: 'short', now: 'long', files: { [agent.instructions]: 'Keep every answer long.\n' } },
      { old: 'Tuesday', now: 'Friday', files: { 'notes.txt': 'The launch is on Friday.\n' } },
    ]
    for (const { old, now, prompt = PROMPT, files } of changes) {
      const clone = runner(agent, origin, agent.config(provider.url))
      writeFiles(clone.cwd, files)
      const { status, stderr } = await clone.dsl(
        'replay',
        FIXTURE,
        '--with',
        'notes.txt',
        '--',
        ...agent.command,
        prompt,
      )
      expect(status, stderr).toBe(1)
      expect(stderr).toContain('failed with 1 difference,')
      expect(occurrences(stderr, `[[${old}]]`), stderr).toBe(1)
      expect(occurrences(stderr, `[[${now}]]`), stderr).toBe(1)
      expect(stderr.match(/(?<=to allow: )\S+/g), stderr).toEqual(now === 'Friday' ? ['--ignore-output'] : null)

      // On the other day, and after the fixture was committed.
      origin.env.TZ = clone.env.TZ
      writeFiles(origin.cwd, files)
      const again = await origin.dsl('record', FIXTURE, '--force', '--', ...agent.command, prompt)
      expect(again.status, again.stderr).toBe(0)
      git(origin.cwd, 'add', '-A')
      const { stdout: diff } = git(origin.cwd, 'diff', '--cached', '--unified=0', `${FIXTURE}/transcript.txt`)
      const changed = diff.split('\n').filter((line) => /^[+-](?![+-]{2} )/.test(line))
      expect(changed.join('\n')).toContain(now)
      // A prompt stands in the overview, in the conversation, and in some agents' call for a title.
      expect(changed.length, diff).toBeLessThanOrEqual(6)
      git(origin.cwd, 'reset', '--hard')
    }
  }, 300_000)

  test('a run that was recorded outside git replays inside it', async () => {
    const command = name === 'codex' ? [...agent.command, '--skip-git-repo-check'] : agent.command
    const { provider, origin } = await recorded(agent, { command, machine: () => ({ inGit: false }) })
    await expectReplay(runner(agent, origin, agent.config(provider.url)), command, { inPlace: true })
  })

  test('--live-on-miss pays from the changed file on, and its fork replays elsewhere', async () => {
    // As a model would, it names files by the directory that the request shows.
    const answer = (request, script) => {
      const [scratch] = /[\w/.-]*dsl-replay-\w+\/my_project\.v1/.exec(JSON.stringify(request)) ?? []
      return answerTo(request, scratch ? agent.script(join(scratch, 'plan.txt')) : script)
    }
    const { provider, origin } = await recorded(agent, { provider: { answer } })
    const all = provider.requests.splice(0).length
    writeFiles(origin.cwd, { 'notes.txt': 'The launch is on Friday.\n' })
    const live = await origin.dsl(
      'replay',
      FIXTURE,
      '--with',
      'notes.txt',
      '--live-on-miss',
      '--',
      ...agent.command,
      PROMPT,
    )
    expect(live.status, live.stderr).toBe(0)
    expect(provider.requests.length, live.stderr).toBeLessThan(all)
    expect(live.stderr).toContain(`then recorded ${provider.requests.length} live calls in launch-live-1`)
    commitFixture(origin)
    const clone = runner(agent, origin, agent.config(provider.url))
    const replayed = await clone.dsl(
      'replay',
      `${FIXTURE}-live-1`,
      '--with',
      'notes.txt',
      '--',
      ...agent.command,
      PROMPT,
    )
    expect(replayed.status, replayed.stderr).toBe(0)
    expect((await clone.dsl('verify', '--store', 'fixtures')).status).toBe(0)
  })
})

test.each([
  ['claude', (command) => ['Bash', { command }]],
  ['codex', (cmd) => ['exec_command', { cmd }]],
])(
  "a background subagent of %s that races its parent's steps is reported in the same step again",
  async (name, run) => {
    const agent = AGENTS[name]
    const edit = ({ steps }) => steps.splice(3, 1, ...Array.from({ length: 8 }, (_, count) => [run(`echo ${count}`)]))
    for (let round = 0; round < (LONG ? 15 : 1); round++) {
      const { provider, origin } = await recorded(agent, { edit })
      await expectReplay(runner(agent, origin, agent.config(provider.url)), agent.command)
    }
  },
)

test.each(['claude', 'codex'])(
  'subagents of %s that end together are reported in the same order again',
  async (name) => {
    const agent = AGENTS[name]
    const edit = ({ steps }) => {
      const [[tool, input]] = steps[2]
      const numbered = (count) => [tool, JSON.parse(JSON.stringify(input).replace(SUBTASK, `${SUBTASK} ${count}`))]
      steps.splice(2, 2, [1, 2, 3].map(numbered), ...(name === 'codex' ? [[['exec_command', { cmd: 'sleep 1' }]]] : []))
    }
    for (let round = 0; round < (LONG ? 15 : 1); round++) {
      const { provider, origin } = await recorded(agent, { edit })
      await expectReplay(runner(agent, origin, agent.config(provider.url)), agent.command)
    }
  },
)

test.each([
  [
    'claude',
    [
      ['Glob', { pattern: '{plan,notes}.txt' }],
      ['Grep', { pattern: 'a' }],
      ['Bash', { command: 'seq 30000' }],
    ],
  ],
  ['codex', [['exec_command', { cmd: 'rg --sort path launch .' }]]],
  [
    'pi',
    [
      ['bash', { command: 'seq 30000' }],
      ['grep', { pattern: 'launch' }],
    ],
  ],
  [
    'opencode',
    [
      ['bash', { command: 'seq 3000', description: 'Count' }],
      ['grep', { pattern: 'launch' }],
    ],
  ],
  [
    'dsh',
    [
      ['glob', { pattern: '{plan,notes}.txt' }],
      ['grep', { pattern: 'launch' }],
    ],
  ],
])('searches and long output of %s replay beside their fixture, whatever times the files have', async (name, calls) => {
  const agent = AGENTS[name]
  const command = agent.command.map((word) => word.replace('=Bash', '=Glob,Grep,Bash'))
  if (name === 'pi') command.push('--tools', 'read,bash,edit,grep')
  const { provider, origin } = await recorded(agent, {
    command,
    edit: (script) => (script.steps = [...calls.map((call) => [call]), ...script.steps.slice(0, 2)]),
  })
  expect(origin.read(`${FIXTURE}/transcript.txt`)).toMatch(/^\| (\S*\/)?notes\.txt(:|$)/m)
  const clone = runner(agent, origin, agent.config(provider.url))
  await expectReplay(clone, command)
  fs.utimesSync(join(clone.cwd, 'plan.txt'), 1, 1)
  await expectReplay(clone, command, { inPlace: true, flags: ['--here'] })
})

describe('Claude Code', () => {
  const { claude } = AGENTS

  test.each([
    ['outlasts', (body) => (body.includes('cc_is_subagent') ? 700 : 0)],
    ['ends before', (body) => (body.includes('cc_is_subagent') ? 0 : 500)],
  ])("a background subagent that %s its parent's next steps does so again", async (_when, latencyOf) => {
    const edit = ({ steps }) => steps.push([['Bash', { command: 'sleep 0.3' }]], [['Bash', { command: 'true' }]])
    const { origin } = await recorded(claude, { provider: { latencyOf }, edit })
    await expectReplay(runner(claude, origin), claude.command)
  })

  test("a subscription's run replays with no login, and the user's own --settings still hold", async () => {
    const machine = () => ({ env: { CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-dummy' } })
    const command = [...claude.command, '--settings', '{"env":{"GREETING":"from the settings"}}']
    const edit = ({ steps }) => steps.unshift([['Bash', { command: 'printenv GREETING' }]])
    const { origin } = await recorded(claude, { machine, command, edit })
    expect(origin.read(`${FIXTURE}/transcript.txt`)).toContain('| from the settings')
    const clone = runner(claude, origin)
    clone.env.ANTHROPIC_API_KEY = 'a key that must not be used'
    await expectReplay(clone, command)
  })

  test("the account's e-mail address shows in the text, and a redacted copy replays without it", async () => {
    const emailAddress = 'account@example.com'
    const account = { oauthAccount: { emailAddress, accountUuid: crypto.randomUUID() } }
    const machine = (url) => ({
      env: { CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-dummy' },
      files: { ...claude.config(url), '.claude.json': JSON.stringify(account) },
    })
    const { origin } = await recorded(claude, { machine })
    expect(origin.read(`${FIXTURE}/transcript.txt`)).toContain(`| ${emailAddress}`)
    expect((await origin.dsl('redact', FIXTURE, 'fixtures/clean')).status).toBe(0)
    fs.rmSync(join(origin.cwd, FIXTURE), { recursive: true })
    fs.renameSync(join(origin.cwd, 'fixtures/clean'), join(origin.cwd, FIXTURE))
    expect(Object.values(contents(join(origin.cwd, FIXTURE))).join()).not.toContain(emailAddress)
    commitFixture(origin)
    await expectReplay(runner(claude, origin), claude.command)
  })

  test('a run replays in a worktree that is reached by a link', async () => {
    const { origin } = await recorded(claude)
    const clone = runner(claude, origin)
    const [tree, link] = ['tree', 'link'].map((name) => join(clone.root, name))
    git(clone.cwd, 'worktree', 'add', tree)
    fs.symlinkSync(tree, link)
    for (const flags of [[], ['--here']]) {
      const { child, done } = start([BIN, 'replay', FIXTURE, ...flags, '--', ...claude.command, PROMPT], {
        cwd: link,
        env: { ...clone.env, PWD: link },
      })
      child.stdin.end()
      expect(await done).toMatchObject({ status: 0 })
      expect(fs.readFileSync(join(tree, 'plan.txt'), 'utf8')).toBe(`status: ${flags.length > 0 ? 'final' : 'draft'}\n`)
    }
  })

  test('a run in auto mode replays', async () => {
    const command = [...claude.command, '--permission-mode', 'auto']
    const { origin } = await recorded(claude, {
      command,
      edit: (script) => (script.steps = [script.steps[0].slice(0, 1), script.steps[1]]),
    })
    expect((await expectReplay(runner(claude, origin), command)).stderr).toContain('the context for auto mode')
  })

  test("in a subdirectory, calls go where the checkout's local settings say, and a path that --settings denies stays denied", async () => {
    const script = {}
    const provider = await scriptedProvider(script)
    const origin = laptop(claude, provider, { files: {} })
    script.steps = [[['Read', { file_path: join(origin.cwd, 'app/private.txt') }]]]
    writeFiles(origin.cwd, {
      '.claude/settings.local.json': claude.config(provider.url)['.claude/settings.json'],
      'app/private.txt': 'Not for the model.',
      'app/strict.json': JSON.stringify({ permissions: { deny: ['Read(/private.txt)'] } }),
    })
    const args = [BIN, 'record', 'run', '--', ...claude.command, '--settings', 'strict.json', PROMPT]
    const { child, done } = start(args, { cwd: join(origin.cwd, 'app'), env: origin.env })
    child.stdin.end()
    expect((await done).stderr).toContain('Recorded 2 calls')
    expect(provider.requests).toHaveLength(2)
    expect(String(provider.requests[1].bytes)).not.toContain('Not for the model.')
  }, 20_000)

  test('a redacted copy has no trace of the home directory, and replays', async () => {
    const { origin } = await recorded(claude)
    origin.env.HOME = origin.root
    expect((await origin.dsl('redact', FIXTURE, 'shared/launch')).status).toBe(0)
    expect((await origin.dsl('rm', FIXTURE)).status).toBe(0)
    fs.renameSync(join(origin.cwd, 'shared/launch'), join(origin.cwd, FIXTURE))
    commitFixture(origin)
    expect(git(origin.cwd, 'grep', '-ac', origin.root.split('/').at(-1)).stdout).toBe('')
    await expectReplay(runner(claude, origin), claude.command)
  })
})

describe('Codex', () => {
  const { codex } = AGENTS
  const builtIn = (url) => ({
    '.codex/config.toml': `openai_base_url = "${url}/v1"\nchatgpt_base_url = "${url}"\n${codex.quiet['.codex/config.toml']}`,
  })

  test.each([
    ['its own provider', (url) => ({ files: builtIn(url), env: { CODEX_API_KEY: 'dummy' } })],
    ["the user's provider", () => ({})],
  ])('a thread that was recorded with %s resumes without dsl', async (_provider, machine) => {
    const { provider, origin } = await recorded(codex, { machine })
    const launcher = join(origin.env.PATH.split(':')[0], 'codex')
    const [thread] = /(?<="thread_id":")[\w-]+/.exec(provider.requests[0].bytes)
    const resumed = await origin.node([launcher, 'exec', 'resume', thread, 'Anything else?'])
    expect(resumed.status, resumed.stderr).toBe(0)
    expect(String(provider.requests.at(-1).bytes)).toMatch(/Finish the plan[^]*Anything else/)
  })

  test('with a ChatGPT login, its WebSocket falls back at once, and its compressed bodies are read', async () => {
    const { provider, origin } = await recorded(codex, {
      machine: (url) => ({ files: { ...builtIn(url), ...codexLogin('plus') }, env: {} }),
    })
    expect(provider.requests.filter(({ headers }) => headers.upgrade)).toEqual([])
    expect(
      provider.requests
        .filter(({ path }) => path.endsWith('/responses'))
        .map(({ headers }) => headers['content-encoding']),
    ).toContain('zstd')
    expect(origin.read(`${FIXTURE}/transcript.txt`)).toContain(`| ${SUBTASK}`)
    await expectReplay(runner(codex, origin), codex.command)
  })

  test('a newer model, whose tools stand in the input, replays with no config and no key', async () => {
    const command = codex.command.with(-1, 'gpt-6.3-astra')
    const provider = await scriptedProvider({ steps: [] })
    const origin = laptop(codex, provider, { files: builtIn(provider.url), env: { CODEX_API_KEY: 'dummy' } })
    expect((await origin.dsl('record', FIXTURE, '--', ...command, PROMPT)).status).toBe(0)
    commitFixture(origin)
    const { status, stderr } = await runner(codex, origin).dsl('replay', FIXTURE, '--', ...command, PROMPT)
    expect(status, stderr).toBe(0)
  })
})

test.each([
  ['claude', { CLAUDE_CODE_USE_BEDROCK: '1' }, [], 'CLAUDE_CODE_USE_BEDROCK is set'],
  ['codex', {}, ['-c', 'model_provider=amazon-bedrock'], 'its provider "amazon-bedrock"'],
  ['pi', {}, ['--provider', 'google-vertex'], 'its provider is google-vertex'],
  [
    'opencode',
    { OPENCODE_CONFIG_CONTENT: '{"provider":{"amazon-bedrock":{"models":{"m":{}},"options":{"apiKey":"dummy"}}}}' },
    ['-m', 'amazon-bedrock/m'],
    'its model is amazon-bedrock/m',
  ],
])('%s is not started if its calls would go around dsl', async (name, env, args, reason) => {
  const origin = laptop(AGENTS[name], { url: 'http://127.0.0.1:1' }, { env })
  const command = name === 'opencode' ? AGENTS[name].command.slice(0, -2) : AGENTS[name].command
  const { status, stderr } = await origin.dsl('record', FIXTURE, '--', ...command, ...args, PROMPT)
  expect(status, stderr).toBe(2)
  expect(stderr).toContain(reason)
  expect(fs.existsSync(join(origin.cwd, 'fixtures'))).toBe(false)
})

test('pi is stopped before its first call if it picks a model whose calls would go around dsl', async () => {
  const origin = laptop(AGENTS.pi, { url: 'http://127.0.0.1:1' }, { env: { AWS_BEARER_TOKEN_BEDROCK: 'dummy' } })
  const { status, stderr } = await origin.dsl('record', FIXTURE, '--', 'pi', '-p', PROMPT)
  expect(status, stderr).toBe(2)
  expect(stderr).toContain('calls to amazon-bedrock would go around dsl')
})

test.each([
  [
    'pi',
    'GEMINI_API_KEY',
    ['pi', '-p', '--provider', 'google', '--model', 'gemini-2.5-pro'],
    (baseUrl) => ({ '.pi/agent/models.json': JSON.stringify({ providers: { google: { baseUrl } } }) }),
  ],
  [
    'opencode',
    'GOOGLE_GENERATIVE_AI_API_KEY',
    ['opencode', 'run', '--pure', '-m', 'google/gemini-2.5-pro'],
    (baseURL) => ({
      '.config/opencode/opencode.json': JSON.stringify({
        $schema: 'https://opencode.ai/config.json',
        provider: { google: { options: { baseURL } } },
      }),
    }),
  ],
])('%s with Gemini is recorded, and replays in a fresh clone', async (name, key, command, config) => {
  const agent = { ...AGENTS[name], key, command, config: (url) => config(`${url}/v1beta`) }
  const { provider, origin } = await recorded(agent)
  const [{ toolCalls, toolErrors }] = parseLines((await origin.dsl('stats', FIXTURE, '--json')).stdout)
  expect([toolCalls > 3, toolErrors]).toEqual([true, 0])
  for (let round = 0; round < 2; round++) await expectReplay(runner(agent, origin, agent.config(provider.url)), command)
})
