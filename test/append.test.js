import { setTimeout as sleep } from 'node:timers/promises'
import fs from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { deriveEventMessage, deriveMessages, openStore, registerEventType } from '../src/index.ts'
import {
  APPEND,
  eventsOf,
  findingsOf,
  LIBRARY,
  messagesOf,
  run,
  scriptedTurn,
  segmentFiles,
  tempStore,
  text,
  texts,
  toolCall,
  userMessage,
} from './support/index.js'

const fresh = async (options) => (await tempStore(options)).create('s')
const replace = (start, end, cited) => ({ surfaceOp: { op: 'replace', start, end }, sourceEventSeqs: cited })
const code = (expected, pattern = /./) =>
  expect.objectContaining({ code: expected, message: expect.stringMatching(pattern) })

describe('append', () => {
  test('takes a frozen snapshot, and its seq at once', async () => {
    const session = await fresh()
    const message = userMessage('hello')
    const event = session.append('user/message', message, APPEND)
    message.content[0].text = 'changed'
    expect([event.seq, session.seq, texts(session.deriveMessages())]).toEqual([0, 1, ['hello']])
    expect(() => (event.data.content[0].text = 'x')).toThrow(TypeError)
    expect(session.surface).toEqual([{ seq: 0, message: userMessage('hello') }])
    expect(deriveEventMessage(event)).toBe(event.data)
  })

  const cycle = { inner: {} }
  cycle.inner.back = cycle
  test.each([
    [{ a: [1, NaN] }, /data\.value\.a\[1\] is NaN/],
    [{ 'a b': -0 }, /data\.value\["a b"\] is -0/],
    [[undefined], /data\.value\[0\] is undefined/],
    [new Date(0), /data\.value is an instance of Date/],
    [new Map(), /instance of Map/],
    [1n, /a bigint/],
    [cycle, /data\.value\.inner\.back is a cycle/],
  ])('refuses what JSON would change, and names the path: %#', async (value, pattern) => {
    const session = await fresh()
    expect(() => session.append('session/title', { title: 't', value })).toThrow(code('INVALID_JSON', pattern))
    expect([session.seq, [...session.events()]]).toEqual([0, []])
  })

  test('keeps odd but legal values exactly', async () => {
    const store = await tempStore()
    const session = await store.create('s')
    const value = JSON.parse(
      '{"__proto__":{"a":1},"sum":"00000000","lone":"\\ud83d","lines":"a\\u2028b\\u2029\\r\\n\\u0000"}',
    )
    const event = session.append('session/title', { title: '中文', value })
    await session.close()
    expect(JSON.stringify(await eventsOf(store, 's'))).toBe(JSON.stringify([event]))
    expect(JSON.stringify(event.data.value)).toBe(JSON.stringify(value))
    expect(fs.readFileSync(segmentFiles(store, 's')[0], 'utf8')).toMatch(/^[^\u2028\u2029\n]*中文[^\u2028\u2029\n]*\n$/)
  })

  test('accepts the deepest value that a reader takes, and nothing deeper or larger', async () => {
    const store = await tempStore()
    const session = await store.create('s')
    const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth))
    session.append('session/title', { title: 't', value: nested(254) })
    expect(() => session.append('session/title', { title: 't', value: nested(255) })).toThrow(code('LIMIT_EXCEEDED'))
    expect(() => session.inject('é'.repeat(33 << 20), 'user')).toThrow(code('LIMIT_EXCEEDED'))
    expect([await eventsOf(store, 's'), session.surface]).toMatchObject([{ length: 1 }, []])
  })

  test('checks markers, citations and coverage', async () => {
    const session = await fresh()
    for (const word of ['a', 'b', 'c']) session.inject(word, 'user')
    const attempt = (marks) => () => session.append('user/message', userMessage('summary'), marks)
    expect(attempt({})).toThrow(code('INVALID_EVENT', /needs a surfaceOp/))
    expect(attempt({ ...APPEND, sourceEventSeqs: [3] })).toThrow(/not an earlier seq/)
    expect(attempt({ ...APPEND, sourceEventSeqs: [1, 1] })).toThrow(/twice/)
    expect(attempt(replace(0, 2, [0, 2]))).toThrow(code('INVALID_SURFACE', /lacks 1/))
    expect(attempt(replace(2, 0, [0, 1, 2]))).toThrow(/comes after/)
    expect(() => session.append('turn/start', { turn: 1 }, APPEND)).toThrow(/only messages/)
    attempt(replace(0, 1, [0, 1]))()
    expect(attempt(replace(0, 0, [0]))).toThrow(/not on the surface/)
    expect(texts(session.deriveMessages())).toEqual(['summary', 'c'])
  })

  test('a tool result may be rewritten in its content only', async () => {
    const session = await fresh()
    await scriptedTurn(session, 'one')
    const { seq, data } = [...session.events()].find((event) => event.type === 'tool/result')
    const rewrite = (change) =>
      session.append('tool/result', { ...data, message: { ...data.message, ...change } }, replace(seq, seq, [seq]))
    expect(() => rewrite({ isError: true })).toThrow(/content of seq \d+ and nothing else/)
    rewrite({ content: text('pruned') })
    expect(texts(session.deriveMessages())).toEqual(['one', 'Let me look+read', 'pruned', 'done: one'])
  })

  test('edits, held messages and sets change the surface', async () => {
    const session = await fresh()
    for (const word of ['a', 'b']) session.inject(word, 'user')
    session.append('user/message', userMessage('held'), { surfaceOp: 'hold' })
    expect(texts(session.deriveMessages())).toEqual(['a', 'b'])
    session.append('surface/set', { seqs: [2, 1] })
    session.append('surface/edit', { edits: [{ seq: 1, content: text('B') }] })
    expect(() => session.append('surface/set', { seqs: [0] })).toThrow(code('INVALID_SURFACE'))
    expect(() =>
      session.append('surface/edit', {
        edits: [
          { seq: 2, content: [] },
          { seq: 0, content: [] },
        ],
      }),
    ).toThrow(/seq 0/)
    expect(texts(session.deriveMessages())).toEqual(['held', 'B'])
    expect(deriveMessages(session.events())).toEqual(session.deriveMessages())
  })

  test('turn rules are errors', async () => {
    const session = await fresh()
    const broken = (action, pattern) => expect(action).toThrow(code('TURN_RULE', pattern))
    broken(() => session.append('turn/start', { turn: 2 }), /next turn is 1/)
    broken(() => session.startStep(), /turn 1 is not open/)
    session.startTurn('go')
    broken(() => session.startTurn(), /still open/)
    broken(() => session.append('step/start', { turn: 1, step: 2 }), /next step is 1/)
    session.startStep()
    session.reply([toolCall('c1')])
    broken(() => session.endStep(), /no tool\/result answers c1/)
    await expect(session.request()).rejects.toThrow(/answers c1/)
    const message = { id: 'r', role: 'tool', toolCallId: 'c2', content: [], source: { kind: 'tool' } }
    broken(() => session.append('tool/result', { turn: 1, step: 1, message }, APPEND), /no call c2/)
    broken(() => session.append('turn/end', { turn: 1, reason: { kind: 'completed' } }), /step 1.1 is still open/)
    session.endTurn('aborted')
    expect(session.deriveMessages().at(-1)).toMatchObject({ toolCallId: 'c1', isError: true })
  })

  test('a seed may break turn rules, and verify warns', async () => {
    const store = await tempStore()
    const seed = [
      { type: 'turn/start', data: { turn: 7 } },
      { type: 'user/message', data: userMessage('hi'), ...APPEND },
    ]
    const session = await store.create('s', { seed, meta: { task: 'x' } })
    expect([session.header.meta, session.seq, session.openTurn]).toEqual([{ task: 'x' }, 2, { turn: 7 }])
    expect(await findingsOf(store)).toMatchObject([{ severity: 'warning', code: 'TURN_RULE', seq: 0, line: 1 }])
    await expect(store.create('bad', { seed: [{ type: 'user/message', data: {} }] })).rejects.toThrow(
      code('INVALID_EVENT'),
    )
    expect((await store.list()).map(({ id }) => id)).toEqual(['s'])
  })
})

describe('a live session', () => {
  test('observers see each event in order, whatever other observers do', async () => {
    const session = await fresh()
    const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
    const seen = []
    session.on('event', ({ seq }) => seq === 0 && session.checkpoint('from-observer'))
    session.on('event', () => {
      throw new Error('bad observer')
    })
    session.on('event', () => Promise.reject(new Error('bad async observer')))
    const stop = session.on('event', ({ seq }) => seen.push(seq))
    session.startTurn()
    stop()
    session.endTurn()
    await sleep(0)
    expect([seen, session.seq, warnings.mock.calls.filter(([error]) => /observer/.test(error)).length]).toEqual([
      [0, 1],
      3,
      6,
    ])
    warnings.mockRestore()
  })

  test('events() is a snapshot', async () => {
    const session = await fresh()
    session.startTurn('a')
    const events = session.events()
    session.endTurn()
    await session.close()
    expect([...events].map(({ type }) => type)).toEqual(['turn/start', 'user/message'])
    expect([...events].every(Object.isFrozen)).toBe(true)
    expect(() => session.startTurn()).toThrow(code('SESSION_CLOSED'))
  })

  test('a tool call is on disk before the tool runs, and a request before it is returned', async () => {
    const store = await tempStore()
    const session = await store.create('s')
    const onDisk = () => fs.readFileSync(segmentFiles(store, 's')[0], 'utf8')
    session.startTurn('go')
    session.startStep()
    await session.request()
    expect(onDisk()).toContain('"request/sent"')
    const result = await session.runTool(session.reply([toolCall('c')])[0], () =>
      String(onDisk().includes('"tool/call"')),
    )
    expect(texts([result])).toEqual(['true'])
  })

  test.each(['', 'process.exit()'])(
    'events that were never flushed reach the disk when the program ends: %s',
    async (ending) => {
      const store = await tempStore()
      const program = `const { openStore } = await import('${LIBRARY}'); (await (await openStore()).create('s')).startTurn('hi'); ${ending}`
      run(process.execPath, ['--input-type=module', '-e', program], { env: { DSL_STORE: store.dir } })
      expect(texts(await messagesOf(store, 's'))).toEqual(['hi'])
    },
  )

  test('a second writer is refused and told how to fork', async () => {
    const store = await tempStore()
    const first = await store.create('s')
    await expect(store.open('s')).rejects.toThrow(code('SESSION_LOCKED', /dsl fork \S+\/\.dsl\/s/))
    await expect(store.create('s')).rejects.toThrow(code('SESSION_EXISTS'))
    await first.close()
    expect((await store.open('s')).seq).toBe(0)
  })

  test.each(['', 'Run', '../x', 'a/b', 'a.', 'con', 'nul.txt', '.cache', 'a'.repeat(81)])(
    '"%s" is no id',
    async (id) => {
      await expect((await tempStore()).create(id)).rejects.toThrow(code('INVALID_ID'))
    },
  )

  test('compaction keeps a call with its result, and the transcript keeps what it hid', async () => {
    const store = await tempStore()
    const session = await store.create('s')
    await scriptedTurn(session, 'one')
    session.compact('summary', { keep: 2 })
    expect(texts(session.deriveMessages())).toEqual(['summary', 'Let me look+read', 'contents for one', 'done: one'])
    expect(session.compact('nothing to do', { keep: 4 })).toBeUndefined()
    const kinds = []
    for await (const entry of (await store.get('s')).transcript())
      kinds.push(entry.hides ?? entry.message?.role ?? entry.kind)
    expect(kinds).toEqual(['turn', 'user', 'assistant', 'tool', 'assistant', 'turn-end', [2]])
  })

  test('a subagent is linked both ways', async () => {
    const store = await tempStore()
    const session = await store.create('lead')
    await session.joinSubagent(await session.spawnSubagent('helper', toolCall('c1')))
    const { tie, ...link } = (await store.get('helper')).header.meta.subagentOf
    expect(link).toEqual({ session: 'lead', callId: 'c1' })
    expect([...session.events()].map(({ type, data }) => [type, data])).toEqual([
      ['agent/subagent-spawned', { session: 'helper', callId: 'c1', tie }],
      ['agent/subagent-joined', { session: 'helper', callId: 'c1' }],
    ])
  })
})

describe('unknown events', () => {
  test('are refused by append unless ignorable or registered', async () => {
    const session = await fresh()
    expect(() => session.append('my/unknown', {})).toThrow(code('UNKNOWN_EVENT_TYPE', /my\/unknown.*--allow-type/))
    expect(() => session.append('text-chunks', {}, { ignorable: true })).toThrow(/reserved/)
    session.append('my/unknown', {}, { ignorable: true, surfaceOp: 'append' })
    registerEventType('my/score', { ignorable: true, validate: ({ score }) => expect(score).toBeLessThan(10) })
    expect(session.append('my/score', { score: 1 }).ignorable).toBe(true)
    expect(() => session.append('my/score', { score: 11 })).toThrow()
    expect([session.seq, session.deriveMessages()]).toEqual([2, []])
  })

  test('stop a reader from deriving past them, but not from listing them', async () => {
    const writing = await tempStore({ allowTypes: ['my/required'] })
    const session = await writing.create('s')
    session.inject('hi', 'user')
    session.append('my/required', {})
    await session.close()
    const store = await openStore(writing.dir)
    await expect(messagesOf(store, 's')).rejects.toThrow(code('UNKNOWN_EVENT_TYPE', /seq 1.*my\/required/))
    expect(await messagesOf(store, 's', 0)).toHaveLength(1)
    expect(await messagesOf(writing, 's')).toHaveLength(1)
    const events = await eventsOf(store, 's')
    expect(() => deriveMessages(events)).toThrow(code('UNKNOWN_EVENT_TYPE'))
  })
})
