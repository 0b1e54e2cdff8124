import fs from 'node:fs'
import { dirname, join } from 'node:path'
import stringWidth from 'string-width'
import { expect, test } from 'vitest'
import { COMMANDS } from '../src/cli/commands.ts'
import { dshHeader, dshTurn, numbered } from './support/dsh.js'
import {
  APPEND,
  BIN,
  dsl,
  eventsOf,
  jsonLines,
  messagesOf,
  parseLines,
  run,
  scriptedSession,
  segmentFiles,
  start,
  tempStore,
  texts,
  userMessage,
  writeLines,
} from './support/index.js'

test('the main job: import, read, name, fork, append, seal and verify', async () => {
  const store = await tempStore()
  const file = writeLines(join(dirname(store.dir), 'session.jsonl'), [
    dshHeader(),
    ...numbered([...dshTurn(1, 'one'), ...dshTurn(2, 'two')]),
  ])
  const json = (...args) => parseLines(dsl(store, [...args, '--json']).stdout)
  expect(json('import', file, '--id', 'fix-login')).toMatchObject([{ id: 'fix-login', events: 18 }])
  expect(texts(json('messages', 'fix', '--at', '2.1'))).toEqual(['one', 'ls', 'result one', 'two'])
  expect(json('request', '.dsl/fix-login/', '--at', '1.1', '--format', 'anthropic')).toMatchObject([
    { system: 'Be brief.' },
  ])
  expect(json('checkpoint', 'fix', 'calm')).toEqual([{ id: 'fix-login', name: 'calm', seq: 18 }])
  const forked = dsl(store, ['fork', 'fix', 'retry', '--at', '4'])
  expect([forked.stdout, forked.stderr]).toEqual(['retry\n', expect.stringContaining('the turn was closed')])
  dsl(store, ['append', 'retry'], {
    input: jsonLines([{ type: 'user/message', data: userMessage('again'), ...APPEND }]),
  })
  expect(json('log', 'retry', '--type', 'turn', '--type', 'user/message').map(({ seq }) => seq)).toEqual([0, 2, 7, 8])
  expect(dsl(store, ['show', 'retry']).stdout).toMatch(/user #2\n {2}one[^]*→ ls\n[^]*turn 1 ended: forked/)
  expect(dsl(store, ['ls']).stdout).toMatch(/\nfix-login .* completed +m +19 .*\nretry .* forked +m +9 +\(fork@4\)/)
  const head = dsl(store, ['seal', 'retry']).stdout.trim()
  expect(json('verify')).toMatchObject([{ ok: true }, { ok: true, head }])
})

test('append takes a file as users save it, continues an open turn, and stops at a bad line with nothing lost', async () => {
  const store = await tempStore()
  const lines = jsonLines([
    { type: 'turn/start', data: { turn: 1 }, time: 5 },
    { type: 'user/message', data: userMessage('hi'), ...APPEND },
  ])
  expect(dsl(store, ['append', 's'], { input: `\ufeff${lines.replaceAll('\n', '\r\n\r\n').trimEnd()}` }).status).toBe(0)
  const bad = dsl(store, ['append', 's'], {
    input: jsonLines([
      { type: 'step/start', data: { turn: 1, step: 1 } },
      { type: 'x', payload: {} },
    ]),
  })
  expect([bad.status, bad.stderr]).toEqual([
    1,
    'Appended 1 event to s.\nerror: stdin:2: an event has no field "payload". Call it "data".\n',
  ])
  expect(await eventsOf(store, 's')).toMatchObject([{ time: 5 }, { seq: 1 }, { type: 'step/start' }])
  expect(dsl(store, ['append', 'other'], { input: '{oops\n' }).status).toBe(1)
  expect((await store.list()).map(({ id }) => id)).toEqual(['s'])
})

test('log --json feeds append', async () => {
  const store = await tempStore()
  await scriptedSession(store, 'a')
  dsl(store, ['append', 'b'], { input: dsl(store, ['log', 'a', '--json']).stdout })
  expect(await eventsOf(store, 'b')).toEqual(await eventsOf(store, 'a'))
  expect(await messagesOf(store, 'b')).toHaveLength(8)
})

test('wrong usage exits 2 and a fault in the data exits 1, with no stack trace', async () => {
  const store = await tempStore()
  await scriptedSession(store, 'run-a')
  await scriptedSession(store, 'run-b')
  fs.rmSync(segmentFiles(store, 'run-b')[0])
  for (const [args, status, pattern] of [
    [['mesages', 'run-a'], 2, /Did you mean messages/],
    [['messages', 'run'], 2, /starts 2 ids/],
    [['messages', 'nope'], 2, /no session "nope"/],
    [['messages', 'run-a', '--at', '2.10'], 2, /no step 2\.10/],
    [['messages', 'run-a', '--wat'], 2, /Unknown argument: wat/],
    [['verify', '--store', 'elsewhere'], 2, /no sessions/],
    [['messages', 'run-b'], 1, /segment is missing.*dsl repair run-b/],
    [['verify'], 1, /1 failed/],
  ]) {
    const result = dsl(store, args)
    expect([result.status, result.stderr], args.join(' ')).toEqual([status, expect.stringMatching(pattern)])
    expect(result.stderr).not.toMatch(/\n\s+at /)
  }
})

test('output is aligned with CJK text, inert, and coloured only on a terminal', async () => {
  const store = await tempStore()
  for (const [id, model] of [
    ['a', '模型一号'],
    ['b', 'model'],
  ]) {
    const session = await store.create(id)
    session.configure({ config: { model } })
    session.inject('\u001b]0;title\u0007\u009b31m\u202e', 'evil\u001b[2J')
    session.append('session/title', { title: 'T\u001b[2J' })
    await session.close()
  }
  const rows = dsl(store, ['ls']).stdout.trimEnd().split('\n')
  expect(new Set(rows.map((row) => stringWidth(row.slice(0, row.search(/TITLE|T\\u/))))).size).toBe(1)
  for (const args of [['ls'], ['show', 'a'], ['log', 'a'], ['messages', 'a', '--json'], ['request', 'a']]) {
    expect(dsl(store, args).stdout, args[0]).not.toMatch(/[\u001b\u0007\u009b\u202e]/)
  }
  const env = { DSL_STORE: store.dir, TERM: 'xterm-256color', FORCE_COLOR: '1' }
  expect(run('script', ['-qec', `'${process.execPath}' '${BIN}' verify`, '/dev/null'], { env }).stdout).toContain(
    '\u001b[32mok',
  )
})

test('a closed pipe is no error, and the store is found from a directory below it', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  for (let n = 0; n < 5000; n++) session.inject(`message ${n}`, 'user')
  await session.close()
  const cwd = join(dirname(store.dir), 'deep/er')
  fs.mkdirSync(cwd, { recursive: true })
  const result = run('bash', ['-c', 'set -o pipefail; "$0" "$1" log s --json | head -1', process.execPath, BIN], {
    cwd,
  })
  expect([result.status, result.stderr, parseLines(result.stdout)[0].seq]).toEqual([0, '', 0])
})

test('a closed pipe does not turn a failure into a success', async () => {
  const store = await tempStore()
  for (const id of ['bad', 'good']) await scriptedSession(store, id, [id])
  await scriptedSession(store, 'other')
  fs.appendFileSync(join(store.dir, 'bad/manifest.jsonl'), 'damage\n')
  for (const command of [
    'verify',
    'verify --json',
    'ls',
    'stats',
    'grep good',
    'diff good other',
    'import nowhere --json',
  ]) {
    const { child, done } = start([BIN, ...command.split(' '), '--store', store.dir])
    child.stdout.destroy()
    child.stderr.destroy()
    expect((await done).status, command).toBe(1)
  }
})

test('record fails if it recorded nothing, and an empty command is wrong usage', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's')
  expect(dsl(store, ['record', 'x', '--', 'true'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('nothing was recorded'),
  })
  expect(dsl(store, ['record', 'x', '--', 'sh', '-c', 'exit 7']).status).toBe(7)
  for (const command of [
    ['record', 'x'],
    ['replay', 's'],
  ])
    expect(dsl(store, [...command, '--', ''])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^error: .*\n$/),
    })
  expect((await store.list()).map(({ id }) => id)).toEqual(['s'])
})

test('every command has examples, and --help shows them', async () => {
  for (const { usage, examples } of COMMANDS) expect(examples[0][0]).toContain(`dsl ${usage.split(' ')[0]}`)
  expect(dsl(await tempStore(), ['fork', '--help']).stdout).toMatch(/Examples:[^]*dsl fork fix-login/)
})
