// `dsl continue` around the agent, which a small script stands in for. test/agents has the real ones.
import fs from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { importFiles } from '../src/index.ts'
import {
  APPEND,
  BIN,
  contents,
  dsl,
  eventsOf,
  filesUnder,
  findingsOf,
  messagesOf,
  parseLines,
  run,
  scriptedSession,
  tempDir,
  tempStore,
  text,
  texts,
  toolCall,
  userMessage,
  writeLines,
} from './support/index.js'
import { claude, codex, pi } from './support/other-logs.js'
import { KEYS } from './support/secrets.js'

/** As Claude Code does, it appends the prompt and an answer to the file that it is given. */
const STAND_IN = `#!${process.execPath}
const fs = require('node:fs')
const [args, { ACT }] = [process.argv.slice(2), process.env]
const file = args[args.indexOf('--resume') + 1]
const { uuid, sessionId } = JSON.parse(fs.readFileSync(file, 'utf8').trim().split('\\n').at(-1))
const add = (type, id, parentUuid, message) => fs.appendFileSync(file, JSON.stringify(
  { type, uuid: id + sessionId, parentUuid, sessionId, timestamp: new Date(), message: { role: type, ...message } }) + '\\n')
if (ACT === 'quit' || ACT === 'refuse') process.exit(ACT === 'quit' ? 0 : 2)
console.log('new')
if (ACT === 'compact') {
  const line = (more) => fs.appendFileSync(file, JSON.stringify({ sessionId, timestamp: new Date(), ...more }) + '\\n')
  line({ type: 'system', subtype: 'compact_boundary', uuid: 'b', parentUuid: null, logicalParentUuid: uuid })
  line({ type: 'user', uuid: 's', parentUuid: 'b', isCompactSummary: true, message: { role: 'user', content: 'In short.' } })
  process.exit(0)
}
add('user', 'u', ACT === 'forget' ? null : uuid, { content: args.at(-1) + fs.readFileSync(0) })
add('assistant', 'a', 'u' + sessionId, { id: sessionId, model: 'claude', content: [{ type: 'text', text: 'new' }], usage: { input_tokens: 7, output_tokens: 1 } })
process.exit(ACT === 'fail' ? 3 : 0)`

async function setUp() {
  const [store, home, bin] = [await tempStore(), tempDir(), tempDir()]
  fs.writeFileSync(join(bin, 'claude'), STAND_IN, { mode: 0o755 })
  fs.symlinkSync(BIN, join(bin, 'dsl'))
  const env = {
    HOME: home,
    CLAUDE_CONFIG_DIR: '',
    CODEX_HOME: '',
    PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`,
  }
  const goOn = (args, more) => dsl(store, ['continue', ...args], { env: { ...env, ...more } })
  const written = () =>
    filesUnder(home)
      .map((file) => fs.readFileSync(file, 'utf8'))
      .join('')
  const imported = (lines) => importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)], { id: 'run' })
  return { store, home, env, goOn, written, imported }
}

const withScripted = async () => {
  const made = await setUp()
  await (await scriptedSession(made.store, 'run')).close()
  return made
}

const IN_CLAUDE = ['--in', 'claude', '--prompt', 'again']

test("a program's session goes on from a step, and the answer lands in the fork", async () => {
  const { store, home, goOn } = await withScripted()
  const before = await eventsOf(store, 'run')
  const { status, stdout, stderr } = goOn(['run', 'try', '--at', '1.2', ...IN_CLAUDE, '--json'])
  expect([status, ...parseLines(stdout)], stderr).toMatchObject([0, { id: 'try', parent: 'run', messages: 2 }])
  expect(stderr).toMatch(/rebuilt[^]*Left out: the system prompt and tools[^]*Only the conversation goes back/)
  expect(texts(await messagesOf(store, 'try'))).toEqual([
    ...texts(await messagesOf(store, 'run', '1.2')),
    'again',
    'new',
  ])
  expect(await importFiles(store, [home])).toMatchObject([{ id: 'try', status: 'unchanged' }])
  expect([await eventsOf(store, 'run'), await findingsOf(store)]).toEqual([before, []])
  expect(fs.statSync(filesUnder(home)[0]).mode & 0o777).toBe(0o600)
})

test('what the agent adds to the file later extends the fork', async () => {
  const { store, home, goOn } = await withScripted()
  goOn(['run', 'try', ...IN_CLAUDE])
  const [file] = filesUnder(home)
  const sessionId = basename(file, '.jsonl')
  const more = [claude.user('u2', `a${sessionId}`, 'later'), claude.says('a2', 'u2', 'm2', 'newer')]
  fs.appendFileSync(file, more.map((line) => `${JSON.stringify({ ...line, sessionId })}\n`).join(''))
  const before = texts(await messagesOf(store, 'try'))
  expect(await importFiles(store, [home])).toMatchObject([{ id: 'try', status: 'extended' }])
  expect(texts(await messagesOf(store, 'try'))).toEqual([...before, 'later', 'newer'])
})

test('a dry run says what it would write and run, and does neither', async () => {
  const { store, home, goOn } = await withScripted()
  const { stdout } = goOn(['run', '--in', 'claude', '--prompt', "it's $HOME", '--dry-run', '--', '--model', 'm'])
  expect(stdout).toMatch(
    /^Would fork run at seq \d+, as run-fork-1\nWould write \d+ lines to (\S+)\nWould run claude -p --resume \1 --model m -- 'it'\\''s \$HOME'\n$/,
  )
  expect([store.ids(), filesUnder(home)]).toEqual([['run'], []])
})

test.each([
  ['the agent is missing', ['--in', 'pi', '--prompt', 'x'], {}, 1, 'pi is not installed'],
  ['the agent adds nothing and reports success', IN_CLAUDE, { ACT: 'quit' }, 1, 'may have started an empty one'],
  ['the agent refuses to start', IN_CLAUDE, { ACT: 'refuse' }, 2, 'no fork is kept'],
  ['no agent is known', ['--prompt', 'x'], {}, 1, 'Name one with --in'],
  ['there is nothing to retry and no terminal', ['--in', 'claude'], {}, 1, 'Give --prompt'],
  ['nothing has been said', ['--at', '0', '--in', 'claude'], {}, 1, 'nothing has been said'],
  ["the fork's name is taken", ['run', ...IN_CLAUDE], {}, 1, '"run"'],
])('nothing is left behind if %s', async (_, args, env, code, message) => {
  const { store, home, goOn } = await withScripted()
  const { status, stderr } = goOn(['run', ...args], env)
  expect([status > 0 && (code === 1 || status === code), stderr]).toEqual([true, expect.stringContaining(message)])
  expect([store.ids(), filesUnder(home), await findingsOf(store)]).toEqual([['run'], [], []])
})

test.each([
  ['fail', 3, '2 new messages'],
  ['forget', 1, 'went on without the history'],
])('an agent that goes on to %s keeps its fork', async (ACT, status, message) => {
  const { store, goOn } = await withScripted()
  expect(goOn(['run', 'try', ...IN_CLAUDE], { ACT })).toMatchObject({
    status,
    stderr: expect.stringContaining(message),
  })
  expect(texts(await messagesOf(store, 'try')).at(-1)).toBe('new')
})

test('a rewound session goes on without what it left behind, in its own lines', async () => {
  const { store, goOn, written, imported } = await setUp()
  await imported([
    claude.user('u1', null, 'one'),
    claude.says('a1', 'u1', 'm1', 'kept'),
    claude.user('u2', 'a1', 'abandoned'),
    claude.says('a2', 'u2', 'm2', 'gone'),
  ])
  const { seq } = (await eventsOf(store, 'run')).find(({ type }) => type === 'turn/end')
  dsl(store, ['rewind', 'run', '--to', String(seq)])
  expect(goOn(['run', 'try', '--prompt', 'again']).stderr).toContain("is in Claude Code's own lines")
  expect(written()).not.toMatch(/abandoned|gone/)
  expect(texts(await messagesOf(store, 'try'))).toEqual(['one', 'kept', 'again', 'new'])
})

test("a program's addition to an import is not lost to the agent's own lines", async () => {
  const { store, goOn, written, imported } = await setUp()
  await imported([claude.user('u1', null, 'one'), claude.says('a1', 'u1', 'm1', 'kept')])
  const session = await store.open('run')
  session.append('user/message', userMessage('a hint'), APPEND)
  await session.close()
  expect([goOn(['run', '--prompt', 'again']).stderr, written()]).toEqual([
    expect.stringContaining('rebuilt'),
    expect.stringContaining('a hint'),
  ])
})

test('open calls are answered, ids cleaned, images kept and foreign thinking left out', async () => {
  const { store, goOn, written } = await setUp()
  const session = await store.create('run')
  const image = { type: 'image', blob: session.putBlob(Buffer.from('pixels'), 'image/png') }
  session.append('user/message', { ...userMessage('look'), content: [...text('look'), image] }, APPEND)
  const step = { turn: 1, step: 1 }
  session.append('turn/start', { turn: 1 })
  session.append('step/start', step)
  const content = [{ type: 'reasoning', text: 'private', encrypted: 'x' }, toolCall('call|1')]
  session.append(
    'assistant/message',
    { ...step, message: { id: 'a', role: 'assistant', content, source: { kind: 'model', model: 'gpt-5' } } },
    APPEND,
  )
  await session.close()
  const { stderr } = goOn(['run', ...IN_CLAUDE])
  expect(stderr).toMatch(/Left out: thinking \(1\)[^]*without a result got an error result \(1\)/)
  const [look, [call], [result]] = parseLines(written()).map(({ message }) => message.content)
  expect([look[1].source.data, call.id, result]).toMatchObject([
    btoa('pixels'),
    expect.stringMatching(/^[\w-]+$/),
    { tool_use_id: call.id, is_error: true },
  ])
})

describe('a credential', () => {
  const key = KEYS.github(1)
  const fromClaude = [claude.user('u1', null, `use ${key}`), claude.says('a1', 'u1', 'm1', 'ok')]
  const fromCodex = [
    codex.meta('thread', { model_provider: 'openai' }),
    codex.line('turn_context', { model: 'gpt-5' }),
    ...[
      ['user', `use ${key}`],
      ['assistant', 'ok'],
    ].map((said) => codex.item(codex.message(...said))),
  ]

  test.each([
    ['stays for the same provider', fromClaude, [], {}, true],
    ['is masked for the same agent on another cloud', fromClaude, [], { CLAUDE_CODE_USE_BEDROCK: '1' }, false],
    ['is masked for another provider', fromCodex, [], {}, false],
    ['stays with --no-redact', fromCodex, ['--no-redact'], {}, true],
  ])('%s', async (_, lines, args, env, stays) => {
    const { store, goOn, written, imported } = await setUp()
    await imported(lines)
    const { stderr } = goOn(['run', 'try', ...IN_CLAUDE, ...args], env)
    expect([written().includes(key), !stderr.includes('Credentials are masked')], stderr).toEqual([stays, stays])
    // The fork says what the model saw.
    expect(JSON.stringify(await messagesOf(store, 'try')).includes(key)).toBe(stays)
  })

  test('that was redacted stays so, and the lines are still its own', async () => {
    const { store, goOn, written, imported } = await setUp()
    await imported(fromClaude)
    expect(dsl(store, ['redact', 'run', 'clean']).status).toBe(0)
    expect(goOn(['clean', '--prompt', 'again'])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("is in Claude Code's own"),
    })
    expect(written()).not.toContain(key)
  })

  test.each(['claude-code', 'codex', 'pi', 'dsh'])('is masked in the %s export', async (format) => {
    const { store, imported } = await setUp()
    await imported(fromClaude)
    const exported = (...more) => dsl(store, ['export', 'run', '--format', format, ...more]).stdout
    expect([exported().includes('use '), exported().includes(key), exported('--no-redact').includes(key)]).toEqual([
      true,
      false,
      true,
    ])
  })
})

test.each([
  ['fork', 'run', 'child'],
  ['rewind', 'run', '--to', '1.2'],
])('the commands that %s prints work in another directory', async (...args) => {
  const { store, env } = await withScripted()
  const { stderr } = dsl(store, args)
  const [goOn, append] = stderr.match(/dsl (continue|append) .*/g)
  const cwd = tempDir()
  const paste = (command, input) => run('sh', ['-c', command], { cwd, env, input })
  expect(paste(append, '{"type":"session/title","data":{"title":"mine"}}\n').status).toBe(0)
  expect(paste(`${goOn} --prompt again`).status).toBe(0)
  expect([contents(cwd), store.ids().length]).toEqual([{}, args[0] === 'fork' ? 3 : 2])
})

test('a compaction is something that the agent added', async () => {
  const { store, goOn } = await withScripted()
  expect(goOn(['run', 'try', ...IN_CLAUDE], { ACT: 'compact' }).status).toBe(0)
  expect(texts(await messagesOf(store, 'try'))).toEqual(['In short.'])
})

test('what is piped in with a prompt reaches the agent', async () => {
  const { store, env } = await withScripted()
  run('sh', ['-c', 'printf " and this" | dsl continue run try --in claude --prompt=-again'], {
    env: { ...env, DSL_STORE: store.dir },
  })
  expect(texts(await messagesOf(store, 'try')).at(-2)).toBe('-again and this')
})

test.each([
  [['--prompt', '- fix it'], '--prompt=VALUE'],
  [['--no-prompt'], '--prompt takes a value'],
])('%s says what to write', async (args, remedy) => {
  const { goOn } = await withScripted()
  expect(goOn(['run', ...args])).toMatchObject({ status: 2, stderr: expect.stringContaining(remedy) })
})

test("pi gets this user's provider, whatever another entry of the log says", async () => {
  const { store, env, imported } = await setUp()
  const decoy = pi.entry('session_info', 'c', 'b', { name: 'x', provider: 'anthropic' })
  await imported([pi.header('p'), pi.user('a', null, 'hi'), pi.says('b', 'a', 'hello', { provider: 'other' }), decoy])
  fs.mkdirSync(join(env.HOME, '.pi/agent'), { recursive: true })
  fs.writeFileSync(join(env.HOME, '.pi/agent/settings.json'), '{"defaultProvider":"anthropic"}')
  const lines = parseLines(dsl(store, ['export', 'run', '--format', 'pi'], { env }).stdout)
  expect(lines.at(-1)).toMatchObject({ type: 'model_change', provider: 'anthropic' })
})

test('Codex gets no history mode that it would refuse', async () => {
  const { store, env, imported } = await setUp()
  await imported([
    codex.meta('c', { history_mode: 'default' }),
    codex.item(codex.message('user', 'hi')),
    codex.item(codex.message('assistant', 'ho')),
    codex.event('task_complete'),
  ])
  const [{ payload }] = parseLines(dsl(store, ['export', 'run', '--format', 'codex'], { env }).stdout)
  expect([payload.base_instructions, payload.history_mode]).toEqual([{ text: 'Be brief.' }, undefined])
})
