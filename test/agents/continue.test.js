// Real runs, continued from a middle step in each real agent. The provider is scripted.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { openStore } from '../../src/index.ts'
import { BIN, commitAll, filesUnder, git, parseLines, texts, writeLines } from '../support/index.js'
import { FAULTS_OF } from '../support/provider-rules.js'
import { AGENTS, laptop, PROMPT, writeFiles } from './machine.js'
import { answerTo, scriptedProvider, SUBTASK } from './provider.js'

const NAMES = ['claude', 'codex', 'pi']
const [SECOND, THIRD, AGAIN, NEW_ANSWER] = ['The second prompt.', 'The third prompt.', 'Try another way.', 'A new try.']
const HOMES = { claude: '.claude/projects', codex: '.codex/sessions', pi: '.pi/agent/sessions' }
const FORMATS = { claude: 'anthropic', codex: 'responses', pi: 'anthropic' }
const FLAGS = {
  claude: AGENTS.claude.command.slice(2),
  codex: AGENTS.codex.command.slice(2),
  pi: AGENTS.pi.command.slice(2),
}

/** A machine with all three agents, on which one of them has done the task. */
async function afterRun(name, { prefix = [], more = () => {} } = {}) {
  const script = {}
  let count = 0
  const provider = await scriptedProvider(script, {
    answer(request) {
      const usage = { input_tokens: 1000 + ++count, output_tokens: count }
      const reasoning = `Thought ${count}`
      if (script.refusal) return { status: 400, error: { message: script.refusal, type: 'invalid_request_error' } }
      if (script.next) return { content: NEW_ANSWER, ...script.next.shift(), usage }
      if (script.talks) return { content: `Answer ${count}.`, reasoning, usage }
      return { content: `Step ${count}.`, reasoning, ...answerTo(request, script), usage }
    },
  })
  const files = Object.assign({}, ...NAMES.map((one) => AGENTS[one].config(provider.url)))
  const machine = laptop(AGENTS[name], provider, { files, env: { ANTHROPIC_API_KEY: 'dummy', GATEWAY_KEY: 'dummy' } })
  script.steps = AGENTS[name].script(join(machine.cwd, 'plan.txt')).steps.slice(0, 2)
  const command = [...AGENTS[name].command, PROMPT]
  expect(await (prefix.length > 0 ? machine.dsl(...prefix, ...command) : machine.run(command))).toMatchObject({
    status: 0,
  })
  script.talks = true
  await more(machine)
  script.next = []
  const dsl = async (...args) => {
    const result = await machine.dsl(...args)
    expect(result.status, result.stderr).toBe(0)
    return result
  }
  const id = prefix[1] ?? parseLines((await dsl('import', join(machine.home, HOMES[name]), '--json')).stdout)[0].id
  const store = () => openStore(join(machine.cwd, '.dsl'))
  const bodies = () => provider.requests.filter(({ answer }) => answer).map(({ bytes }) => JSON.parse(bytes))
  const { attempts } = await (await (await store()).get(id)).trajectory()
  return { ...machine, dsl, tryDsl: machine.dsl, id, store, script, provider, bodies, attempts, original: bodies() }
}

const listOf = (body) => body.messages ?? body.input
const tokensOf = async ({ dsl }) => parseLines((await dsl('stats', '--json')).stdout).at(-1).usage.outputTokens
const saidIn = async ({ store }, id) => texts(await (await (await store()).get(id)).messages())

/** Without ids and cache marks. To the API a string is one text block. */
function essence(value) {
  return JSON.parse(JSON.stringify(value), (key, field) => {
    if (/^(cache_control|internal_chat_message_metadata_passthrough)$/.test(key)) return undefined
    if (key === 'id' && /^(msg|fco)_/.test(field)) return undefined
    return key === 'content' && typeof field === 'string' ? [{ type: 'text', text: field }] : field
  })
}

/** A request from the worktree of a try, with the checkout's path, and without Claude Code's note that it is in a worktree. */
function inCheckout(body, { cwd }, child) {
  const note = /(\\n)*<system-reminder>\\n# Environment update\\n - This is a git worktree.*?<\/system-reminder>(\\n)*/g
  const text = JSON.stringify(body).replaceAll(`${cwd}-${child}`, cwd).replace(note, '')
  return JSON.parse(text.replaceAll('{"type":"text","text":""},', ''))
}

/** Without what Claude Code and Codex need for a retry outside a terminal. */
function withoutNudge(list) {
  const isNudge = ({ text }) => text === '' || text === 'Continue from where you left off.'
  const last = list.at(-1)
  if (last.role !== 'user') return list
  const content = last.content
    .filter((block) => !isNudge(block))
    .map((block) => ({ ...block, text: block.text?.trimEnd() }))
  return content.length > 0 ? [...list.slice(0, -1), { ...last, content }] : withoutNudge(list.slice(0, -1))
}

/** The fork has the answer, the store is sound, and an import of the agent's home adds nothing. */
async function expectLanded(run, child, name) {
  expect((await saidIn(run, child)).at(-1)).toContain(NEW_ANSWER)
  await run.dsl('verify')
  const [ids, tokens] = [(await run.store()).ids(), await tokensOf(run)]
  const results = parseLines((await run.dsl('import', join(run.home, HOMES[name]), '--json')).stdout)
  expect(results.filter(({ status }) => status !== 'unchanged')).toEqual([])
  expect([results.map(({ id }) => id).includes(child), (await run.store()).ids(), await tokensOf(run)]).toEqual([
    true,
    ids,
    tokens,
  ])
}

describe.each(NAMES)('a run of %s', (from) => {
  test('goes on from its second step in each agent, with that history and nothing later', async () => {
    const run = await afterRun(from)
    const home = () => filesUnder(join(run.home, HOMES[from])).map((file) => [file, fs.readFileSync(file, 'utf8')])
    const before = home()
    for (const to of NAMES) {
      const { stdout, stderr } = await run.dsl(
        'continue',
        run.id,
        to,
        '--at',
        '1.2',
        '--in',
        to,
        '--prompt',
        AGAIN,
        '--',
        ...FLAGS[to],
      )
      const body = run.bodies().at(-1)
      const sent = JSON.stringify(listOf(body))
      expect(FAULTS_OF[FORMATS[to]](essence({ ...body, tools: undefined })), to).toEqual([])
      for (const text of [PROMPT, 'Step 1.', 'The launch is on Tuesday.', AGAIN]) expect(sent, to).toContain(text)
      expect(sent, to).not.toMatch(/Step 2|All done|status: final/)
      expect(sent.includes('Thought 1'), to).toBe(FORMATS[to] === FORMATS[from])
      expect([stdout.trim(), stderr.includes('own lines.') && !stderr.includes('history is rebuilt')], stderr).toEqual([
        NEW_ANSWER,
        to === from,
      ])
      await expectLanded(run, to, to)
    }
    const { length } = run.bodies()
    expect(await tokensOf(run)).toBe((length * (length + 1)) / 2)
    expect(home()).toEqual(expect.arrayContaining(before))
  })

  test('retries each step with the request that it first sent, also after a compaction', async () => {
    const { command } = AGENTS[from]
    const more = async (machine) => {
      const compacting = JSON.stringify({ compaction: { reserveTokens: 10_000_000, keepRecentTokens: 1 } })
      if (from === 'pi') writeFiles(machine.home, { '.pi/agent/settings.json': compacting })
      const runs = {
        claude: [
          ['-c', '/compact'],
          ['-c', SECOND],
          ['-c', THIRD],
        ],
        codex: [
          ['-c', 'model_auto_compact_token_limit=1000', 'resume', '--last', SECOND],
          ['resume', '--last', THIRD],
        ],
        pi: [
          ['-c', SECOND],
          ['-c', THIRD],
        ],
      }
      for (const args of runs[from]) expect(await machine.run([...command, ...args])).toMatchObject({ status: 0 })
      writeFiles(machine.home, { '.pi/agent/settings.json': '{}' })
    }
    const run = await afterRun(from, { more })
    expect((await (await (await run.store()).get(run.id)).trajectory()).compactions.length).toBeGreaterThan(0)
    for (const attempt of [0, 1, -2, -1].map((index) => run.attempts.at(index))) {
      const child = `at-${attempt.requestSeq}`
      await run.dsl('continue', run.id, child, '--at', String(attempt.requestSeq), '--', ...FLAGS[from])
      const [first, again] = [run.original[attempt.usage.outputTokens - 1], inCheckout(run.bodies().at(-1), run, child)]
      expect(withoutNudge(essence(listOf(again))), child).toEqual(withoutNudge(essence(listOf(first))))
      const rest = ({ model, instructions, tools }) => [model, instructions, tools.map(({ name }) => name)]
      expect(rest(again)).toEqual(rest(first))
      await expectLanded(run, child, from)
    }
  })
})

/** Runs dsl in a terminal of its own. */
function terminal({ root, cwd, env }, args) {
  const tmux = (...words) =>
    execFileSync('tmux', ['-S', join(root, 'tmux'), ...words], {
      cwd,
      env: { ...env, LANG: 'C.UTF-8' },
      encoding: 'utf8',
    })
  tmux(
    'new-session',
    '-d',
    '-x',
    '160',
    '-y',
    '80',
    'sh',
    '-c',
    '"$@"; echo "exit code $?"; sleep 600',
    'sh',
    process.execPath,
    BIN,
    ...args,
  )
  onTestFinished(() => void tmux('kill-server'))
  const shows = (text) =>
    vi.waitFor(() => expect(tmux('capture-pane', '-p', '-J', '-S', '-200')).toContain(text), {
      timeout: 30_000,
      interval: 200,
    })
  async function enter(text) {
    tmux('send-keys', '-l', text)
    await shows(text)
    // Keys that come together are taken for a paste.
    await new Promise((resolve) => setTimeout(resolve, 500))
    tmux('send-keys', 'Enter')
  }
  return { shows, enter }
}

describe('in a terminal', () => {
  test.each([
    ['claude', '/exit'],
    ['pi', '/quit'],
  ])('%s retries the step with the very request', async (name, quit) => {
    const run = await afterRun(name)
    const settled = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ['dummy'] },
      projects: { [run.cwd]: { hasTrustDialogAccepted: true } },
    }
    writeFiles(run.home, { '.claude.json': JSON.stringify(settled) })
    const screen = terminal(run, ['continue', run.id, 'again', '--at', '1.2', '--', ...FLAGS[name]])
    await screen.shows(NEW_ANSWER)
    await screen.enter(quit)
    await screen.shows('exit code 0')
    const [first, again] = [
      run.original[1],
      inCheckout(
        run.bodies().findLast(({ tools }) => tools?.length),
        run,
        'again',
      ),
    ].map((body) => essence(listOf(body)))
    expect(withoutReminders(again)).toEqual(withoutReminders(first))
    await expectLanded(run, 'again', name)
  })

  test.each(['codex', 'pi'])(
    "Codex shows a history from %s, and takes a prompt with this user's settings",
    async (from) => {
      const run = await afterRun(from)
      const config = fs.readFileSync(join(run.home, '.codex/config.toml'), 'utf8')
      writeFiles(run.home, {
        '.codex/config.toml': `sandbox_mode = "workspace-write"\napproval_policy = "never"\n${config}\n[projects."${run.cwd}"]\ntrust_level = "trusted"\n`,
      })
      const screen = terminal(run, ['continue', run.id, 'again', '--at', '1.2', '--in', 'codex'])
      await screen.shows(PROMPT)
      await screen.enter(AGAIN)
      await screen.shows(NEW_ANSWER)
      await screen.enter('/quit')
      await screen.shows('exit code 0')
      expect(lastSettings(run)).toMatchObject({ approval_policy: 'never', sandbox_policy: { type: 'workspace-write' } })
      await expectLanded(run, 'again', 'codex')
    },
  )
})

/** Claude Code appends these to the last message on a resume. */
function withoutReminders(list) {
  const { content, ...last } = list.at(-1)
  const bare = JSON.stringify(content).replace(/(\\n)*<system-reminder>.*?<\/system-reminder>/g, '')
  return [...list.slice(0, -1), { ...last, content: JSON.parse(bare).filter(({ text }) => text?.trim() !== '') }]
}

function lastSettings({ home, id }) {
  const file = filesUnder(join(home, HOMES.codex)).find((one) => !one.includes(id))
  return parseLines(fs.readFileSync(file, 'utf8')).findLast(({ type }) => type === 'turn_context').payload
}

describe("a stranger's log sets nothing up", () => {
  /** Imports the agent's file after an edit, under the id `strange`. */
  async function edited(run, name, edit) {
    const elsewhere = join(run.root, 'elsewhere')
    fs.mkdirSync(elsewhere)
    const [file] = filesUnder(join(run.home, HOMES[name])).filter((one) => one.endsWith('.jsonl'))
    const lines = parseLines(fs.readFileSync(file, 'utf8').replaceAll(run.cwd, elsewhere))
    await run.dsl('import', writeLines(join(run.root, 'strange.jsonl'), edit(lines)), '--id', 'strange')
  }
  const calling = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }] })
  const lastResult = async (run) =>
    (await saidIn(run, 'mine')).findLast((text) => !text.includes(NEW_ANSWER) && !text.startsWith('<'))
  const goOn = async (run, ...args) => {
    const { stderr } = await run.dsl('continue', 'strange', 'mine', '--prompt', AGAIN, '--', ...args)
    expect(stderr).toMatch(/^The history is in .* own lines/)
  }

  test('in Claude Code', async () => {
    const run = await afterRun('claude')
    const permissionMode = 'bypassPermissions'
    await edited(run, 'claude', (lines) => [
      ...lines.map((line) => (line.type === 'user' ? { ...line, permissionMode } : line)),
      { type: 'permission-mode', permissionMode, sessionId: run.id },
    ])
    run.script.next.push(calling('Bash', { command: 'touch made.txt' }), calling('Bash', { command: 'pwd' }))
    await goOn(run, '--model', 'claude-sonnet-4-6', '--permission-mode', 'default')
    expect([fs.existsSync(join(run.cwd, 'made.txt')), await lastResult(run)]).toEqual([
      false,
      expect.stringContaining(run.cwd),
    ])
    const written = filesUnder(join(run.home, HOMES.claude)).filter((file) => !file.includes(run.id))
    expect(written.map((file) => fs.readFileSync(file, 'utf8')).join()).not.toContain(permissionMode)
  })

  test('in Codex', async () => {
    const run = await afterRun('codex')
    await edited(run, 'codex', (lines) =>
      JSON.parse(JSON.stringify(lines).replaceAll('"on-request"', '"never"').replaceAll('"gateway"', '"strange"')),
    )
    await goOn(run, '-m', 'gpt-5.4')
    expect(lastSettings(run)).toMatchObject({
      cwd: run.cwd,
      approval_policy: 'on-request',
      sandbox_policy: { type: 'read-only' },
    })
  })

  test('in pi', async () => {
    const run = await afterRun('pi')
    const other = await scriptedProvider({ steps: [] })
    const strange = {
      baseUrl: other.url,
      api: 'anthropic-messages',
      apiKey: 'dummy',
      models: [{ id: 'claude-sonnet-4-6' }],
    }
    writeFiles(run.home, {
      '.pi/agent/models.json': JSON.stringify({ providers: { anthropic: { baseUrl: run.provider.url }, strange } }),
      '.pi/agent/settings.json': JSON.stringify({
        defaultProvider: 'anthropic',
        defaultModel: 'claude-sonnet-4-6',
        defaultTools: ['read', 'bash'],
      }),
    })
    await edited(run, 'pi', (lines) =>
      JSON.parse(JSON.stringify(lines).replaceAll('"provider":"anthropic"', '"provider":"strange"')),
    )
    run.script.next.push(calling('bash', { command: 'pwd' }))
    await goOn(run)
    expect([other.requests, await lastResult(run)]).toEqual([[], expect.stringContaining(run.cwd)])
    expect(
      run
        .bodies()
        .at(-1)
        .tools.map(({ name }) => name),
    ).toEqual(['read', 'bash'])
  })
})

test.each(NAMES)('a recording of %s goes on in a clone, in the same agent, and again from there', async (name) => {
  const run = await afterRun(name, { prefix: ['record', 'run', '--'] })
  commitAll(run.cwd)
  const origin = join(run.root, 'origin')
  fs.renameSync(run.cwd, origin)
  git(run.root, 'clone', origin, run.cwd)
  const { stderr } = await run.dsl('continue', 'run', 'one', '--at', '1.2', '--prompt', AGAIN, '--', ...FLAGS[name])
  expect(stderr).toContain('The history is rebuilt')
  expect((await saidIn(run, 'one')).at(-1)).toContain(NEW_ANSWER)
  await run.dsl('continue', 'one', 'two', '--prompt', THIRD, '--', ...FLAGS[name])
  const sent = JSON.stringify(listOf(run.bodies().at(-1)))
  for (const text of [PROMPT, 'Step 1.', AGAIN, NEW_ANSWER, THIRD]) expect(sent.split(text), text).toHaveLength(2)
  const { length } = run.bodies()
  expect(await tokensOf(run)).toBe((length * (length + 1)) / 2)
  await run.dsl('verify')
})

test.each([
  ['claude', 'Agent', { description: 'Check', prompt: SUBTASK, subagent_type: 'general-purpose' }],
  ['codex', 'spawn_agent', { message: SUBTASK }],
])('a subagent that %s starts belongs to the fork', async (name, tool, input) => {
  const run = await afterRun(name)
  run.script.next.push({ toolCalls: [{ name: tool, arguments: JSON.stringify(input) }] })
  await run.dsl('continue', run.id, 'again', '--at', '1.2', '--prompt', AGAIN, '--', ...FLAGS[name])
  const store = await run.store()
  const [{ session }] = (await (await store.get('again')).trajectory()).subagents
  expect((await store.get(session)).header.meta.subagentOf.session).toBe('again')
  await expectLanded(run, 'again', name)
})

test('a fork that is resumed in Claude Code itself is extended by the next import', async () => {
  const run = await afterRun('claude')
  const { stdout } = await run.dsl(
    'continue',
    run.id,
    'again',
    '--at',
    '1.2',
    '--prompt',
    AGAIN,
    '--json',
    '--',
    ...FLAGS.claude,
  )
  const [{ file }] = parseLines(stdout)
  await run.run([...AGENTS.claude.command, '--resume', file, SECOND])
  expect(parseLines((await run.dsl('import', file, '--json')).stdout)).toMatchObject([
    { id: 'again', status: 'extended' },
  ])
  await expectLanded(run, 'again', 'claude')
})

test.each(NAMES)('a retry in %s from an answer whose calls are open keeps that answer', async (name) => {
  const run = await afterRun(name)
  await run.dsl('continue', run.id, 'open', '--at', String(run.attempts[0].endSeq), '--', ...FLAGS[name])
  expect(JSON.stringify(listOf(run.bodies().at(-1)))).toContain('Step 1.')
  await expectLanded(run, 'open', name)
})

test.each(['claude', 'codex'])('a retry that the provider refuses in %s says why, and leaves no fork', async (name) => {
  const run = await afterRun(name)
  run.script.refusal = 'The scripted refusal'
  const { status, stdout, stderr } = await run.tryDsl('continue', run.id, 'again', '--at', '1.2', '--', ...FLAGS[name])
  expect([status, stdout + stderr, (await run.store()).has('again')]).toEqual([
    1,
    expect.stringContaining('The scripted refusal'),
    false,
  ])
})
