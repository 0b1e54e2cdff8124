import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { buildSync } from 'esbuild'
import { expect, onTestFinished, test } from 'vitest'
import { launchChromium } from './support/chromium.js'
import { commitAll, git, ROOT, run, start, tempDir } from './support/index.js'
import { completion, NOWHERE, rawServer } from './support/provider.js'
import { project } from './support/work.js'

const PROGRAM = `
import { deriveMessages, openStore, registerEventType, verify } from 'durable-session-log'

declare module 'durable-session-log' {
  interface SessionEventMap {
    'eval/score': { score: number }
  }
}
registerEventType('eval/score', { ignorable: true })

const store = await openStore()
const session = await store.create('run')
session.startTurn('hello')
session.startStep()
await session.request('openai')
session.reply('hi')
session.endTurn()
const score: number = session.append('eval/score', { score: 1 }).data.score
// @ts-expect-error: the payload is typed
const wrong = () => session.append('eval/score', { score: 'high' })
await (await store.fork(session, undefined, 'again')).close()
await session.close()
console.log(score, deriveMessages(session.events()).length, (await verify(store)).map((report) => report.ok).join())
`

const COMMON_JS = `
import dsl = require('durable-session-log')

async function main() {
  const store = await dsl.openStore()
  {
    await using session = await store.create('run')
    session.startTurn('hello')
  }
  await using again = await store.open('run', { repair: false })
  console.log(again.seq)
}
void main()
`

/** In such a runner, what Node itself makes, such as an error or a Buffer, is no instance of the test's own classes. */
const IN_A_REALM = `
import fs from 'node:fs'
import { withRecording } from 'durable-session-log'
import OpenAI from 'openai'

test('is recorded', () =>
  withRecording('fixtures/' + process.env.FIXTURE, async (recording) => {
    const { read, clone } = recording.tools({ read: (path) => fs.readFileSync(path), clone: () => structuredClone(new Map([[1, new Date(0)]])) })
    expect(() => read('absent')).toThrow(/ENOENT/)
    expect([String(read('package.json')), clone().get(1).getTime()]).toEqual([expect.stringContaining('module'), 0])
    const client = new OpenAI({ fetch: recording.fetch, apiKey: 'none' })
    const { choices } = await client.chat.completions.create({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] })
    expect(choices[0].message.content).toBe('Hello.')
    expect((await recording.trajectory()).steps).toHaveLength(1)
  }))
`

function succeed(cwd, command, ...args) {
  const { status, stdout, stderr } = run(command, args, { cwd })
  expect(status, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0)
  return stdout
}

/** The work tree as a repository of its own, so that building it leaves the dist/ that other tests use alone. */
function sourceCopy() {
  const repo = tempDir()
  for (const file of git(ROOT, 'ls-files', '-co', '--exclude-standard').stdout.trim().split('\n')) {
    if (fs.existsSync(join(ROOT, file))) fs.cpSync(join(ROOT, file), join(repo, file))
  }
  git(repo, 'init')
  commitAll(repo)
  return repo
}

function packed() {
  const repo = sourceCopy()
  fs.symlinkSync(join(ROOT, 'node_modules'), join(repo, 'node_modules'))
  return join(repo, succeed(repo, 'npm', 'pack', '--silent').trim().split('\n').at(-1))
}

/** The agent needs no SDK, so that the folder holds nothing but the package. */
const AGENT = `
const body = JSON.stringify({ model: 'script-1', messages: [{ role: 'user', content: 'Hi' }] })
const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })
console.log((await response.json()).choices[0].message.content)
`

async function everyOtherCommand(dir) {
  const bin = join(dir, 'node_modules/.bin/dsl')
  const dsl = async (...args) => (await promisify(execFile)(bin, args, { cwd: dir })).stdout
  const upstream = await rawServer(async ({ response }) =>
    response.setHeader('content-type', 'application/json').end(await completion({ content: 'Hello.' }).text()),
  )
  fs.writeFileSync(join(dir, 'agent.js'), AGENT)
  const input = '{"type":"session/title","data":{"title":"Piped"}}'
  expect(run(bin, ['append', 'run'], { cwd: dir, input }).status).toBe(0)
  const outputs = {
    ls: 'Piped',
    'show run': 'hello',
    'log run --type eval': 'eval/score',
    'request run --at 1.1 --format anthropic': 'max_tokens',
    'checkpoint run good': '',
    'rewind run --to 1.1': '',
    'seal run': /[0-9a-f]{64}/,
    'repair run': '',
    'copy run twin --json': 'twin',
    'diff run twin': '',
    'redact run safe --pattern hello --json': 'safe',
    'allow run': '',
    'rm twin': '',
    'stats --by tool': 'read',
    'stats last --by day': 'total',
    'completion bash': 'complete',
    'grep hello': 'run',
    'export run --format html': '<script',
    'export run --format otlp': 'resourceSpans',
    'export run --format pi': '"type":"session"',
    'continue run --at 1.1 --in pi --dry-run': 'Would fork run',
    [`record taped --upstream ${upstream} -- node agent.js`]: 'Hello.',
    'replay taped -- node agent.js': 'Hello.',
  }
  for (const [command, output] of Object.entries(outputs)) expect(await dsl(...command.split(' '))).toMatch(output)

  const shop = await project()
  await shop.record(['echo two > a.txt && git commit -am Two && git push'])
  expect(run(bin, ['test'], { cwd: shop.cwd, env: shop.env }).stdout).toMatch(/^ok +fixtures\/work/)
  const inShop = (...args) => run(bin, args, { cwd: shop.cwd, env: shop.env }).stdout
  expect(inShop('changes', 'fixtures/work')).toMatch(/^1\.1 +M a\.txt/)
  expect(inShop('bisect', 'fixtures/work', '--', 'grep', 'one', 'a.txt')).toContain('first fails after step 1.1')
  inShop('checkout', 'fixtures/work', '../before', '--at', '1.1')
  expect(shop.read('../before/a.txt')).toBe('one\n')

  const viewer = spawn(bin, ['view'], { cwd: dir })
  onTestFinished(() => viewer.kill())
  const browser = await launchChromium()
  onTestFinished(() => browser.close())
  const page = await browser.newPage()
  await page.goto(String(await once(viewer.stdout, 'data')).trim())
  // The sidebar and the home page both list it.
  await page
    .getByRole('link', { name: /taped|Hi/ })
    .first()
    .click()
  await page.getByRole('treeitem').filter({ hasText: 'Hello.' }).waitFor()
}

test.each([
  ['npm pack', packed],
  ['a git URL', () => `git+${pathToFileURL(sourceCopy())}`],
])('installed in an empty folder from %s, the CLI and the typed library do the main job', async (_name, spec) => {
  const dir = tempDir()
  fs.writeFileSync(join(dir, 'package.json'), '{"type":"module"}')
  succeed(dir, 'npm', 'install', '--prefer-offline', spec())
  fs.writeFileSync(join(dir, 'main.ts'), PROGRAM)
  succeed(dir, join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2022', 'main.ts')
  expect(succeed(dir, process.execPath, 'main.js')).toBe('1 2 true,true\n')
  const dsl = (...args) => succeed(dir, join(dir, 'node_modules/.bin/dsl'), ...args)
  dsl('import', join(ROOT, 'fixtures/dsh/session.jsonl'))
  expect(dsl('fork', 'fix-login', '--at', '1.2')).toBe('fix-login-fork-1\n')
  expect(dsl('messages', 'again')).toContain('hello')
  expect(dsl('verify').match(/^ok/gm)).toHaveLength(4)
  await everyOtherCommand(dir)
})

test('from the packed package, the types fit the real SDKs, require() loads it, and await using closes a session', () => {
  const dir = tempDir()
  const tsc = (...args) =>
    succeed(dir, join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2022', ...args)
  fs.writeFileSync(join(dir, 'package.json'), '{"type":"module"}')
  succeed(dir, 'npm', 'install', '--prefer-offline', packed())
  const installed = fs.readdirSync(join(dir, 'node_modules'))
  expect(installed).toEqual(expect.arrayContaining(['fs-extra', 'ndjson', 'xxhash-wasm', 'chokidar', 'yargs']))
  expect(installed.filter((name) => /openai|anthropic|genai|vitest/.test(name))).toEqual([])
  fs.writeFileSync(join(dir, 'using.cts'), COMMON_JS)
  tsc('using.cts')
  expect(succeed(dir, process.execPath, 'using.cjs')).toBe('2\n')
  for (const name of ['openai', '@anthropic-ai', '@google'])
    fs.symlinkSync(join(ROOT, 'node_modules', name), join(dir, 'node_modules', name))
  fs.cpSync(join(ROOT, 'test/types/usage.ts'), join(dir, 'usage.ts'))
  const [, loop] = /```ts\n(import Anthropic[^]*?)```/.exec(fs.readFileSync(join(ROOT, 'docs/library.md'), 'utf8'))
  fs.writeFileSync(join(dir, 'loop.ts'), loop)
  tsc('--noEmit', '--skipLibCheck', 'usage.ts', 'loop.ts')
})

test("from the packed package, the README's vitest test has types and replays", () => {
  const dir = tempDir()
  fs.writeFileSync(join(dir, 'package.json'), '{"type":"module"}')
  const { vitest, openai } = JSON.parse(fs.readFileSync(join(ROOT, 'package.json'))).devDependencies
  succeed(dir, 'npm', 'install', '--prefer-offline', packed(), `vitest@${vitest}`, `openai@${openai}`)
  fs.cpSync(join(ROOT, 'docs/examples'), dir, { recursive: true })
  expect(run('npx', ['vitest', 'run'], { cwd: dir, env: { CI: 'true' } })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('passed'),
  })
  fs.cpSync(join(ROOT, 'test/types/vitest.ts'), join(dir, 'typed.ts'))
  succeed(
    dir,
    join(ROOT, 'node_modules/.bin/tsc'),
    '--strict',
    '--module',
    'nodenext',
    '--noEmit',
    '--skipLibCheck',
    'typed.ts',
  )
})

/** vitest 5 needs Node 22. On Node 20 its vmThreads pool fails with any test. */
const NEWEST_VITEST = Number.parseInt(process.versions.node) >= 22 ? 5 : 4

test(`the README's test has types and replays with vitest ${NEWEST_VITEST}, also in a realm of its own, and withRecording works in jest`, async () => {
  const dir = tempDir()
  fs.writeFileSync(join(dir, 'package.json'), '{"type":"module"}')
  const { openai } = JSON.parse(fs.readFileSync(join(ROOT, 'package.json'))).devDependencies
  succeed(dir, 'npm', 'install', '--prefer-offline', packed(), `vitest@${NEWEST_VITEST}`, 'jest@30', `openai@${openai}`)
  fs.cpSync(join(ROOT, 'docs/examples'), dir, { recursive: true })
  fs.cpSync(join(ROOT, 'test/types/vitest.ts'), join(dir, 'typed.ts'))
  // The libraries are checked too, since a declaration that does not fit vitest's is an error in one of those.
  const { stdout: errors } = run(
    join(ROOT, 'node_modules/.bin/tsc'),
    ['--strict', '--module', 'nodenext', '--noEmit', 'typed.ts'],
    { cwd: dir },
  )
  expect(errors).not.toMatch(/^typed|durable-session-log|Matchers/m)
  fs.writeFileSync(join(dir, 'realm.spec.js'), IN_A_REALM)
  const OPENAI_BASE_URL = await rawServer(async ({ response }) =>
    response.setHeader('content-type', 'application/json').end(await completion({ content: 'Hello.' }).text()),
  )
  const runners = {
    vitest: ['node_modules/vitest/vitest.mjs', 'run', '--globals', '--pool=vmThreads'],
    jest: ['--experimental-vm-modules', 'node_modules/jest/bin/jest.js', 'realm.spec.js'],
  }
  for (const [FIXTURE, args] of Object.entries(runners)) {
    for (const env of [
      { CI: '', OPENAI_BASE_URL },
      { CI: 'true', OPENAI_BASE_URL: NOWHERE },
    ]) {
      const { status, stdout, stderr } = await start(args, { cwd: dir, env: { ...env, FIXTURE } }).done
      expect(status, stdout + stderr).toBe(0)
    }
    expect(fs.readFileSync(join(dir, 'fixtures', FIXTURE, 'transcript.txt'), 'utf8')).toContain('Hello.')
  }
})

test('the package is clean under publint, and holds only what runs', () => {
  const tarball = packed()
  succeed(ROOT, 'node_modules/.bin/publint', '--strict', tarball)
  const needed = /^package\/(package\.json|README\.md|LICENSE|bin\/[\w-]+\.c?js|dist\/.*\.(c?js|d\.ts|css|txt))$/
  const files = succeed(ROOT, 'tar', '-tzf', tarball).trim().split('\n')
  expect(files.filter((file) => !needed.test(file))).toEqual([])
})

test('the pure entry point bundles for a browser', () => {
  const { outputFiles } = buildSync({
    entryPoints: [join(ROOT, 'dist/bundle/pure.js')],
    bundle: true,
    platform: 'browser',
    format: 'iife',
    globalName: 'pure',
    write: false,
  })
  const events = [
    {
      seq: 0,
      time: 0,
      type: 'user/message',
      surfaceOp: 'append',
      data: { id: 'a', role: 'user', content: [], source: { kind: 'user' } },
    },
  ]
  expect(new Function(`${outputFiles[0].text}; return pure`)().deriveMessages(events)).toEqual([events[0].data])
})
