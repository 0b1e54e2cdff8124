import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished, test } from 'vitest'
import { openStore, verify } from '../../src/index.ts'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const BIN = join(ROOT, 'bin/dsl.js')
export const LIBRARY = new URL('../../dist/bundle/index.js', import.meta.url).href

/** Other people's logs, which cannot be committed. Tests on them skip where they are absent, and fail in CI. */
export const REAL_LOGS = process.env.DSL_REAL_LOGS ?? join(ROOT, '../shared/logs')
export const testWithRealLogs = test.skipIf(!fs.existsSync(REAL_LOGS) && !process.env.CI)

export function tempDir() {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsl-test-')))
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true }))
  return dir
}

export async function tempStore(options) {
  const store = await openStore(join(tempDir(), '.dsl'), options)
  // Sessions that a test leaves open are closed before their directory goes.
  for (const method of ['start', 'open']) {
    const original = store[method].bind(store)
    store[method] = async (...args) => {
      const session = await original(...args)
      onTestFinished(() => session.close().catch(() => {}))
      return session
    }
  }
  return store
}

export function filesUnder(dir) {
  const entries = fs.readdirSync(dir, { recursive: true, withFileTypes: true })
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .toSorted()
}

/** Every file of a store that git would see, with its content. */
export function contents(dir) {
  return Object.fromEntries(
    filesUnder(dir)
      .filter((file) => !file.includes('.cache'))
      .map((file) => [file, fs.readFileSync(file, 'latin1')]),
  )
}

export function segmentFiles(store, id) {
  return filesUnder(join(store.dir, id, 'segments'))
}

export function writeLines(path, values) {
  fs.mkdirSync(dirname(path), { recursive: true })
  fs.writeFileSync(path, jsonLines(values))
  return path
}

export const jsonLines = (values) =>
  values.map((value) => `${typeof value === 'string' ? value : JSON.stringify(value)}\n`).join('')
export const parseLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))

export async function collect(iterable) {
  const items = []
  for await (const item of iterable) items.push(item)
  return items
}

export const eventsOf = async (store, id) => collect((await store.get(id)).events())
export const messagesOf = async (store, id, at) => (await store.get(id)).messages({ at })
export const texts = (messages) =>
  messages.map((message) => message.content.map((block) => block.text ?? block.name).join('+'))
export const findingsOf = async (store, options) => (await verify(store, options)).flatMap((report) => report.findings)
export const errorsOf = async (store, options) =>
  (await findingsOf(store, options)).filter(({ severity }) => severity === 'error')

export function run(command, args, options) {
  // In a pseudo-terminal, a pager would wait for a key.
  const env = { ...process.env, DSL_PAGER: '', DSL_STORE: '', ...options?.env }
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: 'utf8', maxBuffer: 1 << 28, ...options, env })
  return { status, stdout, stderr }
}

/** A Node process that runs beside the test, so that servers in the test can answer it. */
export function start(args, options) {
  const child = spawn(process.execPath, args, { ...options, env: { ...process.env, DSL_STORE: '', ...options?.env } })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) child[name].on('data', (data) => (output[name] += data))
  onTestFinished(() => void child.kill('SIGKILL'))
  const done = once(child, 'close').then(([status]) => ({ status, ...output }))
  return { child, output, done, started: Promise.race([once(child.stdout, 'data'), done]) }
}

/** The built CLI, in a process of its own. */
export function dsl(store, args, options) {
  return run(process.execPath, [BIN, ...args], {
    cwd: dirname(store.dir),
    ...options,
    env: { DSL_STORE: store.dir, ...options?.env },
  })
}

export function git(cwd, ...args) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', '-c', 'init.defaultBranch=main']
  return run('git', [...identity, ...args], { cwd, env: { GIT_CONFIG_GLOBAL: '/dev/null' } })
}

export function commitAll(cwd, subject = 'Save') {
  git(cwd, 'add', '-A')
  git(cwd, 'commit', '-qm', subject)
}

export const text = (words) => [{ type: 'text', text: words }]
export const userMessage = (words) => ({
  id: `u-${words}`,
  role: 'user',
  content: text(words),
  source: { kind: 'user' },
})
export const toolCall = (id, name = 'read', args = '{}') => ({ type: 'tool-call', id, name, arguments: args })
export const APPEND = { surfaceOp: 'append' }

/** A scripted turn of two steps: a streamed tool call, then an answer. */
export async function scriptedTurn(session, prompt, { output = `contents for ${prompt}` } = {}) {
  session.configure({
    config: { provider: 'scripted', model: 'script-1' },
    system: 'Be brief.',
    tools: [{ name: 'read' }],
  })
  const turn = session.startTurn(prompt)
  session.startStep()
  await session.request()
  for (const word of ['Let', ' me', ' look']) session.chunk({ type: 'text-delta', index: 0, text: word })
  const [call] = session.reply([...text('Let me look'), toolCall(`call-${turn}`)], {
    usage: { inputTokens: 10, outputTokens: 3 },
  })
  await session.runTool(call, () => output)
  session.endStep()
  session.startStep()
  await session.request()
  session.reply(`done: ${prompt}`, { usage: { inputTokens: 20, outputTokens: 2 } })
  session.endTurn()
}

export async function scriptedSession(store, id, prompts = ['one', 'two']) {
  const session = await store.create(id)
  for (const prompt of prompts) await scriptedTurn(session, prompt)
  await session.close()
  return session
}

export function seededRandom(seed) {
  let state = seed + 1
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32
  return (bound) => (next(), Math.floor(next() * bound))
}

/** `npm run test:long` runs the same tests with more seeds, kills and bytes. */
export const LONG = Boolean(process.env.DSL_LONG)

/** In CI a missing program fails its tests, and does not skip them. */
export const hasProgram = (name) => run('sh', ['-c', `command -v ${name}`]).status === 0 || process.env.CI
