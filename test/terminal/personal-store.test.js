// The personal store: what goes there, which commands use it, and which never do. The logs are scripted.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles, openStore, record, stats } from '../../src/index.ts'
import {
  BIN,
  commitAll,
  contents,
  dsl,
  git,
  parseLines,
  ROOT,
  run,
  scriptedSession,
  start,
  tempDir,
  tempStore,
  writeLines,
} from '../support/index.js'
import { claude, codex } from '../support/other-logs.js'

const DSH_LOG = join(ROOT, 'fixtures/dsh/session.jsonl')
const UNSET = ['XDG_DATA_HOME', 'CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'DSH_HOME', 'OPENCODE_DB', 'PI_CODING_AGENT_DIR']

/** A user with one log of dsh's, `fix-login`, who works in `~/shop`. With `imported`, it is in their personal store. */
async function user({ imported = true } = {}) {
  const HOME = tempDir()
  const [cwd, personal] = [join(HOME, 'shop'), join(HOME, '.local/share/dsl/store')]
  fs.mkdirSync(cwd)
  fs.mkdirSync(join(HOME, 'bin'))
  fs.symlinkSync(BIN, join(HOME, 'bin/dsl'))
  fs.cpSync(DSH_LOG, join(HOME, '.dsh/sessions/p/s/session.jsonl'))
  const env = {
    ...Object.fromEntries(UNSET.map((name) => [name, ''])),
    HOME,
    PATH: `${HOME}/bin:${process.env.PATH}`,
  }
  if (imported) await importFiles(await openStore(personal), [DSH_LOG], { isPrivate: true })
  const sh = (command) => run('sh', ['-c', command], { cwd, env })
  const ids = (command) => parseLines(sh(`${command} --json`).stdout).map(({ id }) => id)
  const addProjectStore = async () => scriptedSession(await openStore(join(cwd, '.dsl')), 'local')
  return { HOME, cwd, personal, env, sh, ids, addProjectStore }
}

const suggestions = (stderr) => stderr.match(/^ {2}dsl .*/gm).filter((line) => !line.includes('dsl view'))

test('an import without a path goes to the personal store, which any directory then reads', async () => {
  const { HOME, cwd, personal, sh, ids } = await user({ imported: false })
  expect(sh('dsl ls').stderr).toContain('Start with "dsl import"')
  expect(fs.existsSync(dirname(personal))).toBe(false)
  const { stderr } = sh('dsl import')
  expect(stderr).toContain('1 log: 1 imported. Your personal store is ~/.local/share/dsl/store')
  expect(fs.readdirSync(cwd)).toEqual([])
  expect(ids('cd .. && dsl ls')).toEqual(['fix-login'])
  expect(suggestions(stderr).map((command) => sh(command).status)).toEqual([0, 0])
  expect(fs.statSync(personal).mode & 0o777).toBe(0o700)

  // Whatever goes there stays out of a repository of dotfiles.
  sh(`dsl import ${DSH_LOG} --id named --personal; echo {} > ${personal}/prices.json`)
  git(HOME, 'init')
  commitAll(HOME)
  expect(git(HOME, 'ls-files', '.local').stdout).toBe('')
  expect(sh('dsl verify --personal').stderr).toBe('Verified 2 sessions: no errors.\n')
})

test('XDG_DATA_HOME moves the personal store, unless it is relative', async () => {
  const { HOME, personal, sh } = await user({ imported: false })
  sh(`XDG_DATA_HOME=${HOME}/data dsl import`)
  expect(fs.existsSync(join(HOME, 'data/dsl/store/fix-login'))).toBe(true)
  sh('XDG_DATA_HOME=data dsl import')
  expect(fs.existsSync(join(personal, 'fix-login'))).toBe(true)
})

test.each([
  ['mkdir .dsl && dsl import', '.dsl'],
  ['dsl import --store "my store"', 'my store'],
  ['DSL_STORE=named dsl import', 'named'],
  [`dsl import ${DSH_LOG}`, '.dsl'],
])('%s leaves the personal store alone, and suggests commands that work', async (command, dir) => {
  const { cwd, personal, sh } = await user({ imported: false })
  const { stderr } = sh(command)
  expect(fs.existsSync(join(cwd, dir, 'fix-login'))).toBe(true)
  expect(fs.existsSync(personal)).toBe(false)
  expect(sh(suggestions(stderr)[0]).stdout).toMatch(/login/)
})

test('reading commands look in the personal store for a session that a nearer one lacks', async () => {
  const { cwd, env, sh, ids, addProjectStore } = await user()
  await addProjectStore()
  expect(ids('dsl ls')).toEqual(['local'])
  expect(sh('dsl ls').stderr).toBe('Your personal store has 1 more session. For those, add --personal.\n')
  for (const command of ['stats', 'grep nothing', 'show last'])
    expect(sh(`dsl ${command}`).stderr, command).toContain('Your personal store has 1 more session.')
  for (const command of ['stats --json', 'stats local', 'show local'])
    expect(sh(`dsl ${command}`).stderr, command).not.toContain('personal')
  expect(ids('dsl ls --personal')).toEqual(['fix-login'])
  for (const command of ['show fix', 'stats fix', 'grep npm fix', 'export fix', 'copy fix mine'])
    expect(sh(`dsl ${command}`), command).toMatchObject({ status: 0, stderr: /^fix-login is in your personal store/ })
  expect(ids('dsl ls')).toEqual(['local', 'mine'])
  expect(sh('dsl diff fix local').stdout).toContain('A: fix-login')
  expect(parseLines(sh('dsl stats last --json').stdout)[0].name).toBe('local')
  expect(sh('dsl completion bash -- show ""').stdout).toBe('local\nmine\nfix-login\nlast\n')
  const { output } = start([BIN, 'view', 'fix'], { cwd, env })
  await expect.poll(() => output.stderr, { timeout: 20_000 }).toMatch(/Showing \S+share\/dsl\/store/)
})

test('an import into a project says that the personal store has its own copy', async () => {
  const { sh } = await user()
  expect(sh(`dsl import ${DSH_LOG}`).stderr).toContain('Your personal store has its own copy of 1 session.')
})

test('a store that is named is the only one that is searched', async () => {
  const { sh, addProjectStore } = await user()
  await addProjectStore()
  expect(sh('dsl show fix-login --store .dsl').status).toBe(2)
  expect(sh('DSL_STORE=.dsl dsl show fix-login').status).toBe(2)
  expect(sh('dsl ls --store .dsl --personal').stderr).toContain('Give one of them')
})

test('a session directory here wins over a personal session of its name', async () => {
  const { cwd, sh } = await user()
  await scriptedSession(await openStore(cwd), 'fix-login', ['the one here'])
  expect(sh('dsl show fix-login').stdout).toContain('the one here')
})

test('verify, rm and append take the personal store only if it is named', async () => {
  const { cwd, personal, sh, ids } = await user()
  const before = contents(personal)
  for (const command of ['verify', 'verify fix-login', 'verify last', 'rm fix-login', 'append fix-login </dev/null']) {
    const { status, stderr } = sh(`dsl ${command}`)
    expect(status, command).toBe(2)
    expect(stderr, command).toContain('--personal')
  }
  expect(contents(personal)).toEqual(before)
  expect(fs.readdirSync(cwd)).toEqual([])
  expect(sh('dsl completion bash -- rm ""').stdout).toBe('')
  expect(sh('dsl rm fix --personal').stderr).toContain('If you mean fix-login, give that whole id.')
  sh('dsl rm fix-login --personal')
  expect(ids('dsl ls')).toEqual([])
})

test('a command that changes a session keeps to the store that ls shows', async () => {
  const { personal, sh, addProjectStore } = await user()
  expect(sh('dsl checkpoint fix-login here').status).toBe(0)
  await addProjectStore()
  const before = contents(personal)
  for (const command of ['checkpoint fix there', 'rewind fix --to 1.1', 'seal fix', 'repair fix', 'allow fix'])
    expect(sh(`dsl ${command}`).stderr, command).toContain('If you mean that, add --personal.')
  expect(contents(personal)).toEqual(before)
})

test('a fork lies beside its parent, and the command that it prints works from anywhere', async () => {
  const { sh, ids, addProjectStore } = await user()
  await addProjectStore()
  const [append] = /dsl append .*/.exec(sh('dsl fork fix-login retry').stderr)
  expect(sh(`cd / && ${append} </dev/null`).status).toBe(0)
  expect(ids('dsl ls --personal')).toEqual(['fix-login', 'retry'])
})

test("a data directory that cannot be read does not stop the work on a project's store", async () => {
  const { HOME, sh, addProjectStore } = await user({ imported: false })
  await addProjectStore()
  fs.symlinkSync('.local', join(HOME, '.local'))
  expect(sh(`XDG_STATE_HOME=${HOME}/state dsl ls`)).toMatchObject({ status: 0, stderr: '' })
})

test('an import counts logs by agent, gives each warning once, and names each file that fails', async () => {
  const { HOME, sh } = await user({ imported: false })
  const dir = join(HOME, '.claude/projects/p')
  for (let n = 0; n < 12; n++) {
    const line = (uuid, parent) => claude.user(`${uuid}${n}`, parent, 'go', { sessionId: `s${n}` })
    writeLines(join(dir, `s${n}.jsonl`), [line('a', null), line('b', 'gone')])
  }
  const [header] = parseLines(fs.readFileSync(DSH_LOG, 'utf8'))
  for (const name of ['one', 'two']) {
    writeLines(join(dir, `journal-${name}.jsonl`), [{ note: name }])
    writeLines(join(HOME, `.dsh/sessions/p/${name}/session.jsonl`), [{ ...header, version: 99 }])
  }
  const { status, stdout, stderr } = sh('dsl import')
  expect(stdout.split('\n').map((line) => line.split(/ +/).slice(0, 4).join(' '))).toEqual([
    'AGENT IMPORTED EXTENDED UNCHANGED',
    'claude-code 12 0 0',
    'dsh 1 0 0',
    '',
  ])
  expect(stderr.match(/^warning: .*/gm)).toEqual([
    expect.stringMatching(/^warning: 2 warnings like this: \S+journal-one\.jsonl is passed over/),
    expect.stringMatching(/^warning: 12 logs, such as \S+s0\.jsonl: some lines name a parent/),
  ])
  expect(stderr.match(/^error: [^\s:]+/gm)).toEqual(
    ['one', 'two'].map((name) => `error: ${HOME}/.dsh/sessions/p/${name}/session.jsonl`),
  )
  expect(status).toBe(1)
  const again = sh('dsl import --json')
  expect(parseLines(again.stdout)).toHaveLength(15)
  expect(again.stderr.match(/^warning: /gm)).toHaveLength(14)
})

test('a watch counts the many logs that it starts with, and then names each that changes', async () => {
  const { HOME, cwd, env } = await user({ imported: false })
  const write = (id) =>
    writeLines(join(HOME, `.claude/projects/p/${id}.jsonl`), [claude.user(id, null, 'go', { sessionId: id })])
  for (let n = 0; n < 12; n++) write(`old-${n}`)
  const { output } = start([BIN, 'import', '--watch'], { cwd, env })
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toMatch(/^claude-code +12 /m)
  write('new')
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toMatch(/^new +claude-code +imported/m)
  expect(output.stdout).not.toContain('old-')
  expect(output.stderr).toContain('Mirroring into your personal store')
})

test("a response counts once if both a recording and the agent's own log have it", async () => {
  let clock = Date.UTC(2026, 5, 1)
  const store = await tempStore({ now: () => clock })
  const usage = { prompt_tokens: 110, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 100 } }
  const provider = async () => Response.json({ choices: [{ message: { role: 'assistant', content: 'Hi.' } }], usage })
  const recorder = await record(store, 'recorded', { fetch: provider })
  const body = JSON.stringify({ model: 'gpt', messages: [{ role: 'user', content: 'go' }] })
  await (await recorder.fetch('http://127.0.0.1/v1/chat/completions', { method: 'POST', body })).text()
  const at = (ms) => (line) => ({ ...line, timestamp: new Date(clock + ms).toISOString() })
  // The second turn has the same token counts, but came after the recording had ended.
  const lines = [
    ...[codex.meta('own'), ...codex.turn(1, 'go')].map(at(2000)),
    ...codex.turn(2, 'again').map(at(60_000)),
  ]
  clock += 10_000
  await recorder.close()
  await importFiles(store, [writeLines(join(tempDir(), 'rollout.jsonl'), lines)])
  const counts = async (options) =>
    (await stats(store, options)).rows.map((row) => [row.name, row.modelCalls, row.usage.outputTokens])
  expect(await counts()).toEqual([
    ['own', 1, 5],
    ['recorded', 1, 5],
  ])
  expect(await counts({ sessions: ['own'] })).toEqual([['own', 2, 10]])
})

test('the command that makes a .dsl says that this now comes before the personal store', async () => {
  const { sh } = await user()
  expect(sh('dsl copy fix-login kept --store elsewhere').stderr).not.toContain('is a new store')
  expect(sh('dsl copy fix-login kept').stderr).toMatch(/warning: \S+\/shop\/\.dsl is a new store\./)
  expect(sh('dsl copy fix-login again').stderr).not.toContain('is a new store')
})

test('the advice for an empty store fills that store', async () => {
  const { sh, ids } = await user({ imported: false })
  sh(/"(dsl import[^"]*)"/.exec(sh('dsl ls --store nope').stderr)[1])
  expect(ids('dsl ls --store nope')).toEqual(['fix-login'])
})

test('--project takes the name that ls shows, and stats says what it leaves out as inherited', async () => {
  const store = await tempStore()
  const lines = [claude.user('u', null, 'go', { cwd: '/srv/git-sync' }), claude.says('a', 'u', 'm', 'done')]
  await importFiles(store, [writeLines(join(tempDir(), 'main.jsonl'), lines)])
  const listed = (project) => parseLines(dsl(store, ['ls', '--project', project, '--json']).stdout).map(({ id }) => id)
  expect(listed('git-sync')).toEqual(['main'])
  expect(listed('sync')).toEqual([])
  expect(dsl(store, ['stats']).stderr).not.toContain('inherited')
  await (await store.fork('main', undefined, 'try')).close()
  expect(dsl(store, ['stats', 'try']).stderr).toContain('The figures leave out 115 inherited tokens')
})
