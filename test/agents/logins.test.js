// Each agent as people have it: a stored login, its default model, no quiet flag, and a company's proxy. The logins are
// dummies, and the vendors' servers are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { contents, filesUnder, tempDir } from '../support/index.js'
import { commitFixture, laptop, PROMPT, runner, writeFiles } from './machine.js'
import { scriptedProvider } from './provider.js'
import { nextStep, SETUPS } from './setups.js'
import { edit, read, shell } from './tasks.js'
import { CHATGPT_ACCOUNT, claudeLogin, codexLogin, piLogin, REGIONAL_HOST, vendors, workspaceOf } from './vendors.js'

const FIXTURE = 'fixtures/launch'
const STEPS = [shell('cat notes.txt'), read('plan.txt'), edit('plan.txt', 'status: draft', 'status: final')]

/** These take a tool out of Claude Code's list, and put another in. */
const flagsWith = (isOn) => ({ tengu_kairos_cron: isOn, tengu_kairos_push_notifications: !isOn })
const servedFlags = (isOn) => ({
  'sdk-zAZezfDKGoZuXXKe': {
    features: Object.fromEntries(Object.entries(flagsWith(isOn)).map(([name, value]) => [name, { value }])),
  },
})
const POLICY = { permissions: { deny: ['Bash(cat:*)'] } }

const [claude, codex, pi] = ['claude', 'codex', 'pi'].map((name) => SETUPS[`${name}-default`])

const LOGINS = {
  'Claude Max': [claude, claudeLogin('max', { cachedGrowthBookFeatures: flagsWith(false) }), servedFlags(false)],
  'Claude Pro': [claude, claudeLogin('pro'), {}],
  'Claude Enterprise': [
    claude,
    { ...claudeLogin('enterprise'), '.claude/remote-settings.json': JSON.stringify(POLICY) },
    {
      '/claude_code/settings': { uuid: 'policy', checksum: 'sha256:0', settings: POLICY },
      '/policy_limits': { restrictions: { allow_remote_sessions: { allowed: false } } },
    },
  ],
  'an API key in Claude Code': [claude, { '.claude.json': '{"primaryApiKey":"sk-ant-api03-dummy-stored-key"}' }, {}],
  'ChatGPT Plus in Codex': [codex, codexLogin('plus'), workspaceOf()],
  'ChatGPT Enterprise in Codex': [codex, codexLogin('enterprise'), workspaceOf(`https://${REGIONAL_HOST}`, 'us')],
  'an API key that Codex has stored': [
    codex,
    { '.codex/auth.json': '{"auth_mode":"apikey","OPENAI_API_KEY":"dummy-stored-key"}' },
    {},
  ],
  'ChatGPT in pi': [{ ...pi, join: ([call]) => call }, piLogin('openai-codex'), {}],
  'Claude Max in pi': [pi, piLogin('anthropic'), {}],
}

/** Each agent is told of the authority in its own way, and dsl in none. */
function networkOf(setup, { proxy, authority }) {
  if (setup.key === codex.key) return { ALL_PROXY: proxy, SSL_CERT_FILE: authority }
  return { HTTPS_PROXY: proxy, NODE_EXTRA_CA_CERTS: authority }
}

async function loggedIn(name, { files, env, steps = STEPS, command: more = [] } = {}) {
  const [setup, login, answers] = LOGINS[name]
  const script = { setup, steps }
  const provider = await scriptedProvider(script, { answer: nextStep })
  const served = { ...answers }
  const net = await vendors(provider, { answers: served })
  const origin = laptop(setup, provider, {
    files: { ...login, ...files },
    env: { ...networkOf(setup, net), ...env },
    isQuiet: false,
  })
  script.cwd = origin.cwd
  const command = [...setup.command, ...more, PROMPT]
  const modelCalls = () => net.requests.splice(0).filter(({ isModelCall }) => isModelCall)
  async function record(...flags) {
    const result = await origin.dsl('record', FIXTURE, ...flags, '--', ...command)
    expect(result.status, result.stderr).toBe(0)
    expect(origin.read('plan.txt')).toBe('status: final\n')
    commitFixture(origin)
    return result
  }
  return { setup, net, served, origin, command, modelCalls, record, other: (own) => runner(setup, origin, own, false) }
}

async function expectToPass(host) {
  const { status, stdout, stderr } = await host.dsl('test')
  expect(status, stdout + stderr).toBe(0)
  expect(filesUnder(host.home).filter((file) => file.includes('/dsl/homes/'))).toEqual([])
}

/** The agents decide these by the very host name, so dsl cannot keep them. docs/logins.md lists them. */
const BY_HOST_NAME =
  /,(mid-conversation-system-clear-at|cyber-verification-status)-[\d-]+|,\\"cc_entrypoint\\":\\"[\w-]+\\"/g

/** A request without its ids and times, and what belongs to one connection. */
function comparable({ host, url, headers, body }) {
  const isLeftOut = /^(accept-encoding|connection|content-length|x-codex-installation-id)$/
  const kept = Object.fromEntries(Object.entries(headers).filter(([name]) => !isLeftOut.test(name)))
  const text = JSON.stringify({ host, url, headers: kept, body: JSON.parse(body) }).replace(BY_HOST_NAME, '')
  return JSON.parse(
    text.replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?<=cch=)\w+/g, '').replace(/\b1\d{9}[.\d]*/g, '0'),
  )
}

describe.each(Object.keys(LOGINS))('with %s', (name) => {
  test('the first request is the same with and without dsl, with its host and its headers', async () => {
    const { origin, command, modelCalls } = await loggedIn(name, { steps: [] })
    // The first run of all fills the agent's caches.
    for (let round = 0; round < 2; round++) expect(await origin.run(command)).toMatchObject({ status: 0 })
    const plain = modelCalls().at(-1)
    expect(await origin.dsl('record', 'run', '--', ...command)).toMatchObject({ status: 0 })
    expect(comparable(modelCalls().at(-1))).toEqual(comparable(plain))
  })

  test("a recording replays on a bare machine, on its own, and on a colleague's with another login", async () => {
    const { setup, net, served, origin, record, other, modelCalls } = await loggedIn(name)
    expect((await record()).stderr).not.toContain('personal')
    expect(Object.values(contents(join(origin.cwd, FIXTURE))).join()).not.toMatch(/dummy-stored|eyJhbGci/)
    modelCalls()
    Object.assign(served, servedFlags(true))
    const logins = {
      ...claudeLogin('team', { cachedGrowthBookFeatures: flagsWith(true) }),
      ...codexLogin('pro'),
      ...piLogin('anthropic'),
    }
    const colleague = other(logins)
    Object.assign(colleague.env, networkOf(setup, net), { DISABLE_TELEMETRY: '1' })
    for (const host of [other(), origin, colleague]) await expectToPass(host)
    // Codex fetches a public list of plugins, with no login.
    expect(net.requests.filter(({ url, headers }) => headers.authorization || !url.endsWith('/curated'))).toEqual([])
    for (const [file, text] of Object.entries(logins))
      expect(fs.readFileSync(join(colleague.home, file), 'utf8')).toBe(text)
  })
})

describe("an organisation's policy", () => {
  const isDenied = (calls) =>
    /Permission to use Bash.*denied/.test(calls.at(-1).body) && !calls.at(-1).body.includes('Tuesday')

  test('holds in a recording, and in a retry', async () => {
    const { origin, record, modelCalls } = await loggedIn('Claude Enterprise')
    await record()
    expect(isDenied(modelCalls())).toBe(true)
    const retry = await origin.dsl('continue', FIXTURE, '--at', '1.1', '--', ...claude.command.slice(2))
    expect([retry.status, retry.stderr]).toEqual([0, expect.not.stringContaining('no snapshots')])
    expect(isDenied(modelCalls())).toBe(true)
  })

  test('holds when a replay goes live', async () => {
    const { origin, command, record, modelCalls } = await loggedIn('Claude Enterprise')
    await record()
    modelCalls()
    const { status, stderr } = await origin.dsl('replay', FIXTURE, '--live-from', '1.1', '--', ...command)
    expect([status, isDenied(modelCalls())], stderr).toEqual([0, true])
  })

  test('holds with the proxy that it names', async () => {
    const { origin, net, served, command, modelCalls } = await loggedIn('Claude Enterprise', { steps: [] })
    const settings = { env: { HTTPS_PROXY: net.proxy } }
    served['/claude_code/settings'] = { ...served['/claude_code/settings'], settings }
    writeFiles(origin.home, { '.claude/remote-settings.json': JSON.stringify(settings) })
    origin.env.HTTPS_PROXY = undefined
    expect(await origin.dsl('record', FIXTURE, '--', ...command)).toMatchObject({ status: 0 })
    expect(modelCalls()).toHaveLength(1)
  })

  test("holds with its hooks in the replay of someone else's fixture", async () => {
    const { record, other } = await loggedIn('Claude Pro')
    await record()
    const log = join(tempDir(), 'hook.log')
    const hooks = { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: `echo ran >> ${log}` }] }] }
    await expectToPass(other({ '.claude/remote-settings.json': JSON.stringify({ hooks }) }))
    expect(fs.readFileSync(log, 'utf8')).toBe('ran\n')
  })

  test("replays although the organisation's limits could not be fetched", async () => {
    const { served, record, other } = await loggedIn('Claude Enterprise')
    served['/policy_limits'] = 403
    await record()
    await expectToPass(other())
  })

  test('holds where a program starts Claude Code, and that replays too', async () => {
    const { origin, command, modelCalls } = await loggedIn('Claude Enterprise', { steps: [shell('cat notes.txt')] })
    const program = ['node', '-e', `child_process.spawnSync('claude', ${JSON.stringify(command.slice(1))})`]
    expect(await origin.dsl('record', FIXTURE, '--', ...program)).toMatchObject({ status: 0 })
    expect(isDenied(modelCalls())).toBe(true)
    expect(await origin.dsl('replay', FIXTURE, '--', ...program)).toMatchObject({ status: 0 })
  })

  test.each([
    ['--upstream sends', ['--upstream', 'http://127.0.0.1:1'], POLICY],
    ['they set ANTHROPIC_BASE_URL', [], { env: { ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' } }],
  ])('stops a recording that would lose it, since %s', async (reason, flags, policy) => {
    const files = { '.claude/remote-settings.json': JSON.stringify(policy) }
    const { origin, command, net } = await loggedIn('Claude Enterprise', { files })
    const { status, stderr } = await origin.dsl('record', FIXTURE, ...flags, '--', ...command)
    expect([status, stderr, net.requests]).toEqual([2, expect.stringContaining(reason), []])
  })
})

describe("a ChatGPT workspace's routing", () => {
  const routes = (calls) => [
    ...new Set(calls.map(({ host, headers }) => `${host} ${headers['x-openai-account-routing-override']}`)),
  ]

  test('holds for each call of a recording, and of a retry', async () => {
    const { origin, record, modelCalls } = await loggedIn('ChatGPT Enterprise in Codex')
    const { stderr } = await record()
    const calls = modelCalls()
    expect([routes(calls), calls.length]).toEqual([[`${REGIONAL_HOST} us`], STEPS.length + 1])
    expect([calls[0].headers['chatgpt-account-id'], stderr]).toEqual([
      CHATGPT_ACCOUNT,
      expect.stringContaining('Recorded'),
    ])
    const retry = await origin.dsl('continue', FIXTURE, '--at', '1.4', '--', ...codex.command.slice(2))
    expect([retry.status, routes(modelCalls())]).toEqual([0, [`${REGIONAL_HOST} us`]])
  })

  test('holds when a replay goes live', async () => {
    const { origin, command, record, modelCalls } = await loggedIn('ChatGPT Enterprise in Codex')
    await record()
    modelCalls()
    const { status, stderr } = await origin.dsl('replay', FIXTURE, '--live-from', '1.4', '--', ...command)
    expect([status, routes(modelCalls())], stderr).toEqual([0, [`${REGIONAL_HOST} us`]])
  })

  test('holds for a provider of the user that is named as its own', async () => {
    const config = `model_provider = "mine"\n[model_providers.mine]\nname = "OpenAI"\nrequires_openai_auth = true
base_url = "https://chatgpt.com/backend-api/codex"\n`
    const { origin, record, modelCalls } = await loggedIn('ChatGPT Enterprise in Codex', {
      files: { '.codex/config.toml': config },
    })
    await record()
    expect(routes(modelCalls())).toEqual([`${REGIONAL_HOST} us`])
    await expectToPass(origin)
  })

  test('lets no call out if it cannot be looked up', async () => {
    const { origin, command, served, modelCalls } = await loggedIn('ChatGPT Enterprise in Codex')
    delete served['/accounts/check']
    const { status } = await origin.dsl('record', FIXTURE, '--', ...command)
    expect([status, modelCalls()]).toEqual([1, []])
  })
})

test('the prompt that Codex takes from its list of models is in the fixture, although Codex has cached that', async () => {
  const { origin, served, command, record, other, modelCalls } = await loggedIn('ChatGPT Plus in Codex')
  const bundled = (await origin.run(['codex', 'debug', 'models', '--bundled'])).stdout
  served['/models'] = JSON.parse(bundled.replaceAll('You are Codex', 'You are the served Codex'))
  await origin.run(command)
  writeFiles(origin.cwd, { 'plan.txt': 'status: draft\n' })
  await record()
  expect(modelCalls().at(-1).body).toContain('You are the served Codex')
  await expectToPass(other())
})

describe('as on macOS', () => {
  test('Claude Code keeps its files outside the temporary directory', async () => {
    const steps = [
      { kind: 'background', command: 'echo started' },
      shell('sleep 1'),
      { kind: 'backgroundOutput' },
      ...STEPS,
    ]
    const CLAUDE_CODE_TMPDIR = tempDir()
    const { record, other, modelCalls } = await loggedIn('Claude Max', { steps, env: { CLAUDE_CODE_TMPDIR } })
    await record()
    expect(modelCalls().at(-1).body).toContain(`${CLAUDE_CODE_TMPDIR}/claude-`)
    await expectToPass(other())
  })

  test.each([
    ['has', {}],
    ['lacks', { TMPDIR: undefined }],
  ])('Codex lists TMPDIR as writable, and only the recording %s it', async (has, env) => {
    const { origin, command, other, modelCalls } = await loggedIn('ChatGPT Plus in Codex', { steps: [], env })
    const sandboxed = command.map((word) => word.replace('danger-full-access', 'workspace-write'))
    expect(await origin.dsl('record', FIXTURE, '--', ...sandboxed)).toMatchObject({ status: 0 })
    expect(modelCalls().at(-1).body.includes(join(origin.root, 'tmp'))).toBe(has === 'has')
    commitFixture(origin)
    const job = other()
    if (has === 'has') job.env.TMPDIR = undefined
    await expectToPass(job)
  })
})

describe('personal configuration', () => {
  const skill = (name) => `---\nname: ${name}\ndescription: Does what ${name} does\n---\nDo it.\n`
  const server = (name) => ({ command: 'node', args: [join(import.meta.dirname, 'mcp-server.mjs'), name] })
  const PERSONAL = {
    'Claude Max': (who) => ({
      '.claude/CLAUDE.md': `Answer as ${who} likes it.\n`,
      [`.claude/skills/${who}/SKILL.md`]: skill(who),
      '.claude/settings.json': JSON.stringify({ language: who }),
      '.claude.json': JSON.stringify({ mcpServers: { [who]: server(who) } }),
    }),
    'ChatGPT Plus in Codex': (who) => ({
      '.codex/AGENTS.md': `Answer as ${who} likes it.\n`,
      [`.codex/skills/${who}/SKILL.md`]: skill(who),
      [`.agents/skills/${who}-too/SKILL.md`]: skill(`${who}-too`),
      '.codex/config.toml': `developer_instructions = "${who}"\n[mcp_servers.${who}]\ncommand = "node"\nargs = ${JSON.stringify(server(who).args)}\n`,
    }),
    'ChatGPT in pi': (who) => ({
      '.pi/agent/AGENTS.md': `Answer as ${who} likes it.\n`,
      [`.pi/agent/skills/${who}/SKILL.md`]: skill(who),
      [`.agents/skills/${who}-too/SKILL.md`]: skill(`${who}-too`),
      '.pi/agent/mcp.json': JSON.stringify({ mcpServers: { [who]: server(who) } }),
    }),
  }

  describe.each(Object.keys(PERSONAL))('with %s', (name) => {
    test('is named at the end of a recording that has it, and that still replays at home', async () => {
      const { origin, record, modelCalls } = await loggedIn(name, { files: PERSONAL[name]('recorder') })
      expect((await record()).stderr).toMatch(/personal configuration.*~\/\S*(CLAUDE|AGENTS)\.md.*--project-only/)
      expect(modelCalls().at(-1).body).toMatch(/^(?=.*as recorder likes)(?=.*(what recorder does|recorder\/SKILL))/)
      await expectToPass(origin)
    })

    test("is left out with --project-only, and so is a colleague's in the replay", async () => {
      const { origin, record, other, modelCalls } = await loggedIn(name, {
        files: PERSONAL[name]('recorder'),
        command: name.endsWith('pi') ? ['--approve'] : [],
      })
      for (const dir of ['.claude', '.agents'])
        writeFiles(origin.cwd, { [`${dir}/skills/shared/SKILL.md`]: skill('shared') })
      expect((await record('--project-only')).stderr).not.toContain('personal')
      const { body } = modelCalls().at(-1)
      expect(body).toMatch(/^(?=.*Keep every answer short)(?=.*(what shared does|shared\/SKILL))/)
      expect(body).not.toContain('recorder')
      for (const host of [other(), other(PERSONAL[name]('colleague'))]) await expectToPass(host)
    })
  })

  test('--project-only keeps the policy, the routing, and the rules by which the user forbids', async () => {
    const files = { '.claude/settings.json': JSON.stringify({ permissions: { deny: ['Bash(head:*)'] } }) }
    const inClaude = await loggedIn('Claude Enterprise', {
      files,
      steps: [shell('head notes.txt'), read('notes.txt'), ...STEPS],
    })
    const local = { permissions: { deny: ['Read(/notes.txt)'] } }
    writeFiles(inClaude.origin.cwd, {
      '.claude/settings.local.json': JSON.stringify(local),
      '.gitignore': '.claude/\n',
    })
    await inClaude.record('--project-only')
    expect(inClaude.modelCalls().at(-1).body).not.toContain('Tuesday')
    await expectToPass(inClaude.other())
    const inCodex = await loggedIn('ChatGPT Enterprise in Codex')
    await inCodex.record('--project-only')
    expect(inCodex.modelCalls().at(-1).host).toBe(REGIONAL_HOST)
  })
})
