// What a new user does first: import all, list, add up, and complete a command. The logs are scripted.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMANDS } from '../../src/cli/commands.ts'
import { diff, importFiles, openStore, stats } from '../../src/index.ts'
import { writeAgentLog } from '../bench/agent-logs.js'
import {
  BIN,
  commitAll,
  dsl,
  git,
  parseLines,
  ROOT,
  hasProgram,
  run,
  start,
  tempDir,
  tempStore,
  text,
  writeLines,
} from '../support/index.js'
import { claude, pi } from '../support/other-logs.js'

const NO_VARIABLES = {
  CLAUDE_CONFIG_DIR: '',
  CODEX_HOME: '',
  DSH_HOME: '',
  OPENCODE_DB: '',
  XDG_DATA_HOME: '',
  PI_CODING_AGENT_DIR: '',
  PI_CODING_AGENT_SESSION_DIR: '',
}

/** Seed `n` is a session on day `n + 1` of 2026, in /projects/app-n. */
async function machine() {
  const [store, HOME, CODEX_HOME] = [await tempStore(), tempDir(), tempDir()]
  const dirs = {
    'claude-code': join(HOME, '.claude/projects/p'),
    codex: join(CODEX_HOME, 'sessions/2026/01/03'),
    pi: join(HOME, '.pi/agent/sessions/p'),
  }
  for (const [index, [agent, dir]] of Object.entries(dirs).entries())
    writeAgentLog(agent, (id) => join(dir, `${id}.jsonl`), 100_000, index + 1)
  fs.cpSync(join(ROOT, 'fixtures/dsh/session.jsonl'), join(HOME, '.dsh/sessions/p/s/session.jsonl'))
  const env = { ...NO_VARIABLES, HOME, CODEX_HOME, TZ: 'UTC' }
  const cli = (...args) => dsl(store, args, { env })
  return { store, env, cli, imported: cli('import'), json: (...args) => parseLines(cli(...args, '--json').stdout) }
}

test("import finds the agents' directories, and keeps all of it out of git until a copy is made", async () => {
  const { store, cli, imported } = await machine()
  expect(imported.stdout).toMatch(/\nclaude-code +1 .*\.claude.*\ncodex +1 .*\ndsh +1 .*\.dsh.*\npi +1 .*\.pi/)
  cli('fork', 'fix-login', 'retry')
  const parent = await store.open('retry')
  await parent.joinSubagent(await parent.spawnSubagent('helper'))
  await parent.close()
  cli('copy', 'retry', 'copied')
  cli('redact', 'fix-login', 'redacted')
  const repo = dirname(store.dir)
  git(repo, 'init')
  commitAll(repo)
  const committed = git(repo, 'ls-files').stdout.trim().split('\n')
  expect([...new Set(committed.map((file) => file.split('/')[1]))]).toEqual(['.gitignore', 'copied', 'redacted'])
  expect(cli('verify').status).toBe(0)
})

test('with no logs anywhere, import says where it looked', async () => {
  const { status, stderr } = dsl(await tempStore(), ['import'], { env: { ...NO_VARIABLES, HOME: tempDir() } })
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/no logs in .*\.dsh.*\.pi.*\.codex.*\.claude.*Name a file/),
  ])
})

test('--watch with no path also mirrors an agent that has had no log yet', async () => {
  const [store, HOME] = [await tempStore(), tempDir()]
  const { output } = start([BIN, 'import', '--watch'], { env: { ...NO_VARIABLES, HOME, DSL_STORE: store.dir } })
  await expect.poll(() => output.stderr, { timeout: 20_000 }).toContain('Mirroring')
  writeAgentLog('codex', (id) => join(HOME, '.codex/sessions/2026', `${id}.jsonl`), 0, 1)
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toMatch(/codex +imported/)
  expect(output.stderr).not.toContain('error')
})

test('a false alarm that is allowed leaves a private session private', async () => {
  const { store, cli } = await machine()
  const session = await store.open('fix-login')
  session.inject('DB_PASSWORD=xK3-9fq2Lm0z', 'env')
  await session.close()
  const { stdout, stderr } = cli('allow', 'fix-login')
  expect(stdout + stderr).toMatch(/^Allowed 1 false alarm\.\s*$/)
})

test('ls and stats select by day, project and agent, and stats groups by day and project', async () => {
  const { cli, json } = await machine()
  const agents = (...args) =>
    json('ls', ...args)
      .map(({ agent }) => agent)
      .toSorted()
  expect(agents('--until', '2026-01-03', '--project', '/projects')).toEqual(['claude-code', 'codex'])
  expect(agents('--since', '2026-01-03', '--project', '/projects')).toEqual(['codex', 'pi'])
  expect([
    agents('--agent', 'claude'),
    agents('--project', '/projects/app-3/'),
    agents('--project', '/projects/app'),
  ]).toEqual([['claude-code'], ['pi'], []])
  const outputs = Object.fromEntries(json('ls').map(({ agent, usage }) => [agent, usage.outputTokens]))
  const rows = (...args) =>
    json('stats', '--project', '/projects', ...args).map(({ name, usage }) => [name, usage.outputTokens])
  const later = outputs.codex + outputs.pi
  expect(rows('--by', 'day', '--since', '2026-01-03')).toEqual([
    ['2026-01-03', outputs.codex],
    ['2026-01-04', outputs.pi],
    ['total', later],
  ])
  expect(rows('--since', '2026-01-03', '--until', '2026-01-03').at(-1)).toEqual(['total', outputs.codex])
  expect(rows('--by', 'project', '--agent', 'pi')).toEqual([
    ['/projects/app-3', outputs.pi],
    ['total', outputs.pi],
  ])
  expect(cli('ls', '--since', '2026-02-30')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Give a date'),
  })
})

test('a day is the local one, also where the zone is off by a part of an hour', async () => {
  let clock
  const store = await tempStore({ now: () => clock })
  clock = Date.UTC(2026, 0, 1, 18, 14)
  const session = await store.create('s')
  for (const outputTokens of [1, 2]) {
    session.startTurn('go')
    session.startStep()
    session.reply('done', { usage: { inputTokens: 0, outputTokens } })
    session.endTurn()
    clock += 60_000
  }
  await session.close()
  const rows = (...args) =>
    parseLines(dsl(store, ['stats', '--json', ...args], { env: { TZ: 'Asia/Kathmandu' } }).stdout)
  expect(rows('--by', 'day').map(({ name, usage }) => [name, usage.outputTokens])).toEqual([
    ['2026-01-01', 1],
    ['2026-01-02', 2],
    ['total', 3],
  ])
  expect(rows('--since', '2026-01-02').at(-1).usage.outputTokens).toBe(2)
})

test('last is the newest session, unless a session has that name or starts with it', async () => {
  const { store, json } = await machine()
  const named = () => json('stats', 'last')[0].name
  await (await store.create('now')).close()
  expect(named()).toBe('now')
  await (await store.create('lasting')).close()
  await (await store.create('newer')).close()
  expect(named()).toBe('lasting')
})

test('a cost is an estimate from list prices, and a model with no price has none', async () => {
  const store = await tempStore({ now: () => Date.UTC(2026, 0, 5) })
  const usage = { inputTokens: 10_000, cacheReadTokens: 100_000, cacheWriteTokens: 20_000, outputTokens: 5000 }
  for (const [index, [id, ...models]] of [
    ['priced', 'claude-sonnet-4-5'],
    ['unpriced', 'script-1'],
    ['mixed', 'claude-sonnet-4-5', 'script-1'],
  ].entries()) {
    const session = await store.create(id)
    for (const model of models) {
      session.configure({ config: { model, provider: index > 0 ? 'a-gateway' : 'anthropic' } })
      session.startTurn('go')
      session.startStep()
      session.reply('done', { usage })
      session.endTurn()
    }
    await session.close()
  }
  // Anthropic's list: $3, $0.30, $3.75 and $15 a million.
  const cost = expect.closeTo(0.03 + 0.03 + 0.075 + 0.075)
  const { rows } = await stats(store)
  expect(rows.map((row) => [row.name, row.cost, row.unpricedCalls])).toEqual([
    ['mixed', cost, 1],
    ['priced', cost, undefined],
    ['unpriced', undefined, 1],
  ])
  const { stdout, stderr } = dsl(store, ['stats'])
  expect([stdout.match(/\S*\$\S*/g), stderr]).toEqual([
    ['~$0.21', '>$0.21', '>$0.42'],
    expect.stringContaining('estimates'),
  ])
  const { a, b } = await diff(await store.get('priced'), await store.get('unpriced'))
  expect([a.cost, b.cost]).toEqual([cost, undefined])
  expect(dsl(store, ['diff', 'priced', 'unpriced']).stdout).toMatch(/cost \(estimate\) +~\$0\.21\n/)
})

test("writes to Anthropic's one-hour cache cost more, in Claude Code's log and in pi's", async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  const [model, timestamp] = ['claude-sonnet-4-5', '2026-01-05T00:00:00Z']
  const cache_creation = { ephemeral_5m_input_tokens: 20_000, ephemeral_1h_input_tokens: 100_000 }
  const usage = { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 120_000, cache_creation }
  writeLines(join(dir, 'claude.jsonl'), [
    claude.user('u', null, 'go'),
    claude.line('assistant', 'a', 'u', { timestamp, message: { id: 'm', model, content: text('done'), usage } }),
  ])
  writeLines(join(dir, 'pi.jsonl'), [
    pi.header('pi'),
    pi.user('u', null, 'go'),
    pi.says('a', 'u', 'done', { model, usage: { input: 0, output: 0, cacheWrite: 120_000, cacheWrite1h: 100_000 } }),
  ])
  await importFiles(store, [dir])
  // Anthropic's list: $3.75 a million for five minutes, and $6 for an hour.
  const row = [expect.closeTo(0.075 + 0.6, 6), 120_000]
  expect((await stats(store)).rows.map((one) => [one.cost, one.usage.cacheWriteTokens])).toEqual([row, row])
})

test('a project is also found through a link to it', async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  fs.mkdirSync(join(dir, 'app'))
  fs.symlinkSync(join(dir, 'app'), join(dir, 'link'))
  await importFiles(store, [
    writeLines(join(dir, 'a.jsonl'), [claude.user('u', null, 'go', { cwd: join(dir, 'app') })]),
  ])
  const found = (project) => parseLines(dsl(store, ['ls', '--json', '--project', join(dir, project)]).stdout).length
  expect([found('link'), found('gone')]).toEqual([1, 0])
})

test('stats and ls give the same from the cache, also when a copy comes or its original goes', async () => {
  const { store, cli } = await machine()
  const [{ id }] = (await store.list()).filter(({ agent }) => agent === 'pi')
  const answers = async (options) => {
    const opened = await openStore(store.dir, options)
    return [await stats(opened), await stats(opened, { by: 'model' }), await opened.list()]
  }
  for (const change of [['ls'], ['copy', id, 'twin'], ['rm', id]]) {
    cli(...change)
    await answers()
    expect(await answers()).toEqual(await answers({ cache: false }))
  }
})

test('the help has every command under a job', () => {
  const { stdout } = run(process.execPath, [BIN, '--help'])
  const listed = stdout.match(/(?<=^ {2})\w+(?= {2,})/gm)
  expect(listed.toSorted()).toEqual(COMMANDS.map(({ usage }) => usage.split(' ')[0]).toSorted())
  expect(stdout).toMatch(/Get sessions:\n {2}import[^]*Try again, and test:\n {2}bisect/)
})

for (const [shell, setUp] of [
  ['bash --norc', ''],
  ['zsh -f', 'autoload compinit; compinit -u -D; '],
]) {
  const [name] = shell.split(' ')
  test.skipIf(!hasProgram(name) || !hasProgram('tmux'))(
    `${name} completes commands, options, choices, ids and paths`,
    async ({ onTestFinished }) => {
      const { store } = await machine()
      const bin = tempDir()
      fs.symlinkSync(BIN, join(bin, 'dsl'))
      fs.writeFileSync(join(dirname(store.dir), 'some-log.jsonl'), '')
      const tmux = (...args) =>
        run('tmux', ['-S', join(bin, 'tmux'), ...args], {
          cwd: dirname(store.dir),
          env: { PATH: `${bin}:${process.env.PATH}`, HOME: bin },
        }).stdout
      const screen = () => expect.poll(() => tmux('capture-pane', '-p'), { timeout: 15_000 })
      tmux('new-session', '-d', '-x', '200', `exec env PATH='${bin}:${process.env.PATH}' ${shell}`)
      onTestFinished(() => tmux('kill-server'))
      tmux('send-keys', `${setUp}source <(dsl completion ${name}); echo set$((1+1))`, 'Enter')
      await screen().toContain('set2')
      for (const [typed, completed] of [
        ['dsl sta', 'stats'],
        ['fix', 'fix-login'],
        ['--b', '--by'],
        ['pro', 'project'],
        ['&& dsl import some', 'some-log.jsonl'],
      ]) {
        tmux('send-keys', '--', typed, 'Tab')
        await screen().toMatch(new RegExp(`${completed}\\s*$`))
      }
    },
  )
}
