import fs from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test, vi } from 'vitest'
import { importFiles, openStore, stats } from '../../src/index.ts'
import { changeField, fieldChange } from '../support/fuzz.js'
import {
  BIN,
  errorsOf,
  eventsOf,
  jsonLines,
  LONG,
  messagesOf,
  start,
  tempDir,
  tempStore,
  texts,
  writeLines,
} from '../support/index.js'
import { claude, codex, pi, uuidAt } from '../support/other-logs.js'
import { SimMachine } from '../support/sim-disk.js'

async function imported(files) {
  const [store, dir] = [await tempStore(), tempDir()]
  for (const [name, lines] of Object.entries(Array.isArray(files) ? { 'log.jsonl': files } : files))
    writeLines(join(dir, name), lines)
  const results = await importFiles(store, [dir])
  expect(await errorsOf(store)).toEqual([])
  const said = async (id = results[0].id, at) => texts(await messagesOf(store, id, at))
  return { store, results, said, id: results[0].id, total: (await stats(store)).total }
}

const PARALLEL = [
  claude.user('u1', null, [
    { type: 'text', text: 'go' },
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: btoa('pixels') } },
  ]),
  claude.says('a1', 'u1', 'm1', claude.use('t1'), 1),
  claude.line('progress', 'p1', 'a1'),
  claude.result('r1', 'p1', 't1'),
  claude.says('a2', 'a1', 'm1', claude.use('t2'), 7),
  claude.line('progress', 'p2', 'a1'),
  claude.result('r2', 'a2', 't2'),
  claude.says('a3', 'r1', 'm2', 'half'),
  claude.says('a4', 'a3', 'm2', 'done'),
  claude.user('u2', 'a4', 'thanks'),
]

describe('Claude Code', () => {
  test('a split response is one message that counts once, and neither parallel results nor progress lines are branches', async () => {
    const { store, id, said, total } = await imported(PARALLEL)
    expect(await said(id, '1.2')).toEqual(['go+', 'Read+Read', 'result t1', 'result t2'])
    const events = await eventsOf(store, id)
    expect([
      events.filter(({ deprecated }) => deprecated),
      events.filter(({ type }) => type === 'claude-code/progress').length,
    ]).toEqual([[], 2])
    expect(total.usage).toMatchObject({ inputTokens: 20, cacheReadTokens: 200, outputTokens: 12 })
    const log = await store.get(id)
    expect(await log.request()).toMatchObject({
      fidelity: 'incomplete',
      reasons: [expect.stringContaining('Claude Code did not store the system prompt; the tool schemas; its settings')],
    })
    expect(JSON.stringify(await log.request({ format: 'anthropic' }))).toContain(btoa('pixels'))
  })

  test('an edited prompt is a rewind, and the abandoned branch can still be read', async () => {
    const { store, id, said } = await imported([
      claude.user('u1', null, 'one'),
      claude.says('a1', 'u1', 'm1', 'A'),
      claude.user('u2', 'a1', 'wrong'),
      claude.says('a2', 'u2', 'm2', 'B'),
      claude.user('u3', 'a1', 'right'),
    ])
    const abandoned = (await eventsOf(store, id)).findLast(({ deprecated }) => deprecated)
    expect([await said(), await said(id, abandoned.seq)]).toEqual([
      ['one', 'A', 'right'],
      ['one', 'A', 'wrong', 'B'],
    ])
  })

  test('a missing parent is named, every line is kept, and later requests say so', async () => {
    const { store, id, said, results } = await imported([
      claude.user('u1', null, 'one'),
      claude.says('a1', 'u1', 'm1', 'A'),
      claude.user('u2', 'lost', 'two'),
      claude.says('a2', 'u2', 'm2', 'B'),
    ])
    const reasons = async (at) => (await (await store.get(id)).request({ at })).reasons.join()
    expect([await said(), results[0].notes[0]]).toEqual([
      ['one', 'A', 'two', 'B'],
      expect.stringContaining('not in the file'),
    ])
    expect([await reasons('1.1'), await reasons('2.1')]).toEqual([
      expect.not.stringContaining('line 3'),
      expect.stringContaining('line 3 follows'),
    ])
  })

  test.each([
    [{ preservedMessages: { anchorUuid: 's', uuids: ['u2', 'a2'] } }, 'a2', ['summary', 'two', 'B', 'three']],
    [{ preservedSegment: { anchorUuid: 'b', headUuid: 'u2', tailUuid: 'a2' } }, 's', ['two', 'B', 'summary', 'three']],
    [{}, 's', ['summary', 'three']],
  ])('a compaction keeps what it says: %j', async (compactMetadata, parent, expected) => {
    const before = [
      claude.user('u1', null, 'one'),
      claude.says('a1', 'u1', 'm1', 'A'),
      claude.user('u2', 'a1', 'two'),
      claude.says('a2', 'u2', 'm2', 'B'),
    ]
    const boundary = claude.line('system', 'b', null, { subtype: 'compact_boundary', compactMetadata })
    expect(
      await (
        await imported([
          ...before,
          boundary,
          claude.user('s', 'b', 'summary', { isCompactSummary: true }),
          claude.user('u3', parent, 'three'),
        ])
      ).said(),
    ).toEqual(expected)
  })

  test('cleared results are edited, and a recorded prompt and tools are in the request', async () => {
    const snapshot = claude.line('attachment', 'x', null, {
      attachment: {
        type: 'prompt_snapshot',
        systemPrompt: ['One.', 'Two.'],
        tools: [{ name: 'Read', input_schema: {} }],
      },
    })
    const clear = claude.line('system', 'c', 'u2', {
      subtype: 'microcompact_boundary',
      microcompactMetadata: { compactedToolIds: ['t1'] },
    })
    const { store, id, said } = await imported([snapshot, ...PARALLEL, clear])
    expect(await (await store.get(id)).request({ at: '1.2' })).toMatchObject({
      reasons: [expect.not.stringContaining('tool schemas')],
      system: 'One.\n\nTwo.',
      tools: [{ name: 'Read' }],
    })
    expect((await said()).slice(2, 4)).toEqual([expect.stringContaining('was cleared'), 'result t2'])
  })

  test('a project directory links subagents and forks, and a copied response counts once', async () => {
    const side = { isSidechain: true, agentId: 'x1' }
    const main = [
      claude.user('u1', null, 'go'),
      claude.says('a1', 'u1', 'm1', claude.use('t1')),
      claude.result('r1', 'a1', 't1', { toolUseResult: { agentId: 'x1' } }),
      claude.user('u2', 'r1', 'more'),
    ]
    const { store, total } = await imported({
      'p/main.jsonl': main,
      'p/main/subagents/agent-x1.jsonl': [
        claude.user('s1', null, 'help', side),
        { ...claude.says('s2', 's1', 'm9', 'helped'), ...side },
      ],
      'p/main/subagents/agent-x1.meta.json': [{ toolUseId: 't1' }],
      'p/second.jsonl': [
        { type: 'summary', summary: 'A copy' },
        ...main.map((line) => ({ ...line, sessionId: 'second' })),
        claude.says('a9', 'u2', 'm2', 'own'),
      ],
    })
    expect((await store.list()).map(({ id, meta }) => [id, meta.subagentOf ?? meta.forkOf])).toEqual([
      ['agent-x1', { session: 'main', callId: 't1', tie: 'claude-code main' }],
      ['main', undefined],
      ['second', { session: 'main' }],
    ])
    expect([total.usage.outputTokens, total.inheritedUsage.outputTokens]).toEqual([15, 5])
  })

  test('lines that ran together are recovered, and U+2028 splits no line', async () => {
    const [one, two, three] = [
      claude.user('u1', null, 'a\u2028b'),
      claude.says('a1', 'u1', 'm1', 'A'),
      claude.user('u2', 'a1', 'c'),
    ].map((line) => JSON.stringify(line))
    expect(await (await imported([one + two, three.slice(0, 30) + three])).said()).toEqual(['a\u2028b', 'A', 'c'])
  })
})

describe('Codex', () => {
  const context = '<environment_context>here</environment_context>'

  test('a rollback is a rewind, a call without output is aborted, and repeated counts count once', async () => {
    const aborted = [
      ...codex.turn(4, 'four').slice(0, 4),
      codex.item({ type: 'function_call', call_id: 'c', name: 'shell', arguments: '{}' }),
      codex.event('turn_aborted'),
      codex.item({ type: 'function_call_output', call_id: 'stray', output: 'x' }),
    ]
    const { store, id, said, total } = await imported([
      codex.meta('t'),
      ...codex.turn(1, 'one'),
      ...codex.turn(2, 'two'),
      ...codex.turn(3, 'three'),
      codex.event('thread_rolled_back', { num_turns: 2 }),
      ...aborted,
    ])
    expect(await said()).toEqual([context, 'one', '+did one', context, 'four', 'shell', 'aborted'])
    expect(total.usage).toMatchObject({ inputTokens: 30, cacheReadTokens: 300, outputTokens: 15 })
    const { instructions, input } = await (await store.get(id)).request({ format: 'responses' })
    expect([instructions, input[2], (await messagesOf(store, id))[0].source.kind]).toEqual([
      'Be brief.',
      { type: 'reasoning', summary: [], encrypted_content: 'opaque' },
      'environment_context',
    ])
  })

  test('reasoning that Codex sent is in the request, and is mended only where it has not been sent so', async () => {
    const summary = [{ type: 'summary_text', text: 'Hm.' }]
    const [open, cutShort, emptied] = [{ summary }, { summary, encrypted_content: 'sealed' }, { summary: [] }].map(
      (fields) => ({ type: 'reasoning', ...fields }),
    )
    const turnWith = (n, ...items) => [...codex.turn(n, `p${n}`).slice(0, 4), ...items.map(codex.item)]
    const { store, id } = await imported([
      codex.meta('t'),
      ...turnWith(1, open, emptied, codex.message('assistant', 'a')),
      ...turnWith(2, cutShort),
      ...turnWith(3, cutShort),
      codex.event('turn_aborted'),
    ])
    const reasoningIn = ({ input }) => input.filter(({ type }) => type === 'reasoning')
    expect(reasoningIn(await (await store.get(id)).request({ format: 'responses' }))).toEqual([open, cutShort])
    const fork = await store.fork(id)
    fork.configure({ config: { model: 'gpt-2' } })
    fork.startTurn('go on')
    fork.startStep()
    expect(reasoningIn(await fork.request('responses'))).toEqual([])
    await fork.close()
  })

  test('a negative zero, as Rust writes it, is stored as 0, and a number that would be lost is refused', async () => {
    const [store, dir] = [await tempStore(), tempDir()]
    const importWith = async (id, number) => {
      const lines = [codex.meta(id), ...codex.turn(1, 'one'), codex.event('mcp_tool_call_end', { result: ['N'] })]
      fs.writeFileSync(join(dir, id), jsonLines(lines).replace('"N"', number))
      return (await importFiles(store, [join(dir, id)]))[0]
    }
    expect((await importWith('zero', '-0.0')).status).toBe('imported')
    expect((await eventsOf(store, 'zero')).at(-1).data.line.payload.result).toEqual([0])
    expect((await importWith('huge', '1e999')).error.message).toMatch(/huge:11: .*result\[0\] is Infinity/)
  })

  test('messages that compactions keep are referred to, not stored again', async () => {
    const long = codex.message('user', 'x'.repeat(50_000))
    const compactions = Array.from({ length: 40 }, (_, n) =>
      codex.line('compacted', {
        message: '',
        replacement_history: [long, { type: 'compaction', encrypted_content: `summary ${n}` }],
      }),
    )
    const { store, id } = await imported([codex.meta('t'), codex.item(long), ...compactions])
    expect(JSON.stringify(await eventsOf(store, id)).length).toBeLessThan(90_000)
    expect((await (await store.get(id)).request({ format: 'responses' })).input[1]).toEqual({
      type: 'compaction',
      encrypted_content: 'summary 39',
    })
  })

  test('a copied fork is linked and not billed twice, even without its parent', async () => {
    const [parent, child] = [uuidAt(500), uuidAt(1500)]
    const copy = [
      codex.meta(child, { forked_from_id: parent }),
      codex.meta(parent),
      ...codex.turn(1, 'one'),
      ...codex.turn(2, 'own'),
    ]
    const { store, total } = await imported(copy)
    expect([(await store.list())[0].meta.forkOf, total.usage.outputTokens, total.inheritedUsage.outputTokens]).toEqual([
      { session: parent },
      5,
      5,
    ])
  })

  test('a rollout that names its base is a real fork, and fails clearly without it', async () => {
    const ordered = (lines, first = 0) => lines.map((line, index) => ({ ...line, ordinal: first + index }))
    const child = ordered(
      [
        codex.meta('child', { history_base: { thread_id: 'base', end_ordinal_exclusive: 10 } }),
        ...codex.turn(3, 'own'),
      ],
      10,
    )
    const { store, said, total } = await imported({
      'sessions/2026/01/01/rollout-1-base.jsonl': ordered([
        codex.meta('base'),
        ...codex.turn(1, 'one'),
        ...codex.turn(2, 'two'),
      ]),
      'sessions/2026/01/02/rollout-2-child.jsonl': child,
    })
    expect([await said('child'), (await store.list())[1].fork.parent, total.usage.outputTokens]).toEqual([
      [context, 'one', '+did one', context, 'own', '+did own'],
      'base',
      15,
    ])
    expect((await importFiles(store, [writeLines(join(tempDir(), 'alone.jsonl'), child)]))[0].error.message).toContain(
      'rollout base, which is not there',
    )
  })

  test('the oldest files, which have no envelope', async () => {
    const lines = [
      { id: 'old', timestamp: '2025-01-01T00:00:00Z', instructions: null },
      { record_type: 'state' },
      codex.message('user', 'hi'),
      codex.message('assistant', 'hello'),
    ]
    expect(await (await imported(lines)).said()).toEqual(['hi', 'hello'])
  })
})

const TREE = [
  pi.header('tree'),
  pi.entry('message', 's', null, {
    message: { role: 'system', content: '', sections: { tone: 'Be brief.' }, toolsAdded: [{ name: 'read' }] },
  }),
  pi.user('a', 's', 'one'),
  pi.says('b', 'a', 'A'),
  pi.user('c', 'b', 'abandoned'),
  pi.user('d', 'b', 'two'),
  pi.says('e', 'd', 'broke off', { stopReason: 'aborted' }),
  pi.says('f', 'e', 'B'),
  pi.entry('compaction', 'g', 'f', { summary: 'so far', firstKeptEntryId: 'd' }),
  pi.entry('context_edit', 'h', 'g', { targetId: 'f', replacement: { content: 'B, shorter' } }),
]

describe('pi', () => {
  test('branches, compactions and edits apply, and an aborted answer goes to no provider', async () => {
    const { store, id, said } = await imported(TREE)
    expect(await said()).toEqual([expect.stringContaining('<summary>\nso far'), 'two', 'broke off', 'B, shorter'])
    const log = await store.get(id)
    expect(await log.request({ at: '3.1' })).toMatchObject({ fidelity: 'incomplete', system: 'Be brief.' })
    expect((await log.request({ at: '3.1', format: 'openai' })).messages.map(({ content }) => content)).toEqual([
      'Be brief.',
      'one',
      'A',
      'two',
    ])
  })

  test('a fork of a session in the store is a real fork', async () => {
    const { store, total } = await imported({
      '1_tree.jsonl': TREE,
      '2_fork.jsonl': [
        pi.header('fork', { parentSession: '/x/1_tree.jsonl' }),
        ...TREE.slice(1, 4),
        pi.says('z', 'b', 'own'),
      ],
    })
    expect([(await store.list())[0].fork.parent, total.usage.outputTokens]).toEqual(['tree', 20])
  })
})

const LOGS = {
  'Claude Code': PARALLEL,
  Codex: [codex.meta('t'), ...codex.turn(1, 'one'), ...codex.turn(2, 'two')],
  pi: TREE,
}

describe.each(Object.entries(LOGS))('a %s log', (_name, lines) => {
  test('imported after every line ends as one session, with the same messages and tokens as a single import', async () => {
    const [whole, store, file] = [await imported(lines), await tempStore(), join(tempDir(), 'log.jsonl')]
    for (let count = 1; count <= lines.length; count++) {
      expect((await importFiles(store, [writeLines(file, lines.slice(0, count))]))[0], `line ${count}`).toMatchObject({
        id: whole.id,
      })
    }
    expect([await importFiles(store, [file]), await errorsOf(store)]).toMatchObject([[{ status: 'unchanged' }], []])
    expect([texts(await messagesOf(store, whole.id)), (await stats(store)).total.usage]).toEqual([
      await whole.said(),
      whole.total.usage,
    ])
  })

  test('with a damaged line in it says so in later requests', async () => {
    const { store, id, results } = await imported(lines.toSpliced(2, 0, '{"type":"half a li'))
    expect([results[0].notes[0], (await (await store.get(id)).request()).reasons]).toEqual([
      expect.stringContaining('line 3 is damaged'),
      expect.arrayContaining(['line 3 of the source could not be read']),
    ])
  })

  test('with any field changed imports into a sound session, or fails with a coded error', async () => {
    const property = fc.asyncProperty(fieldChange, async (change) => {
      const machine = new SimMachine(() => 0)
      machine.plant('/log.jsonl', Buffer.from(jsonLines(changeField(lines, change))))
      const store = await openStore('/s', { disk: machine.boot().disk })
      const [{ id }] = await importFiles(store, ['/log.jsonl'])
      expect(await errorsOf(store)).toEqual([])
      for (const format of id ? ['openai', 'anthropic', 'responses', 'gemini'] : [])
        await (await store.get(id)).request({ format })
    })
    await fc.assert(property, { seed: 7, numRuns: LONG ? 5000 : 150 })
  })
})

test('--watch mirrors a running agent, and waits for a response to be whole', async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  const lines = PARALLEL.map((line) => ({ ...line, timestamp: new Date().toISOString() }))
  const file = writeLines(join(dir, 'p/log.jsonl'), lines.slice(0, 8))
  const watcher = start([BIN, 'import', dir, '--watch', '--store', store.dir])
  const lastSaid = (expected) =>
    vi.waitFor(async () => expect(texts(await messagesOf(store, 'main')).at(-1)).toBe(expected), { timeout: 30_000 })
  await lastSaid('result t2')
  fs.appendFileSync(file, jsonLines(lines.slice(8)))
  writeLines(join(dir, 'p/new.jsonl'), TREE)
  await lastSaid('thanks')
  await vi.waitFor(async () => expect(await store.list()).toHaveLength(2), { timeout: 30_000 })
  watcher.child.kill('SIGINT')
  expect([
    (await watcher.done).status,
    (await eventsOf(store, 'main')).filter(({ type }) => type === 'surface/edit'),
  ]).toEqual([0, []])
})

test('--watch notices a rewrite of the same size', async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  const line = claude.user('u', null, 'first')
  const file = writeLines(join(dir, 'log.jsonl'), [line])
  const watcher = start([BIN, 'import', dir, '--watch', '--store', store.dir])
  await watcher.started
  fs.writeFileSync(file, jsonLines([line]).replace('first', 'other'))
  await vi.waitFor(async () => expect(texts(await messagesOf(store, 'main-v1'))).toEqual(['other']), {
    timeout: 15_000,
  })
})

describe('ordinary files in a tree of logs', () => {
  const session = [pi.header('p'), pi.user('q', null, 'ask'), pi.says('a', 'q', 'answer')]
  const journal = [{ type: 'started', agentId: 'w' }]

  test('a journal and an empty file are passed over with a warning, and a broken log is not', async () => {
    const warnings = []
    const [store, dir] = [await tempStore({ onWarning: (message) => warnings.push(message) }), tempDir()]
    writeLines(join(dir, 'log.jsonl'), session)
    writeLines(join(dir, 'journal.jsonl'), journal)
    fs.writeFileSync(join(dir, 'empty.jsonl'), '')
    fs.writeFileSync(join(dir, 'broken.jsonl'), '{"type":"sess\n')
    expect((await importFiles(store, [dir])).map(({ file, status }) => [file, status])).toEqual([
      [join(dir, 'broken.jsonl'), 'failed'],
      [join(dir, 'log.jsonl'), 'imported'],
    ])
    expect(warnings).toEqual([expect.stringContaining('empty.jsonl'), expect.stringContaining('journal.jsonl')])
  })

  test('one that is named, or is all that there is, fails', async () => {
    const [store, dir, log] = [await tempStore(), tempDir(), join(tempDir(), 'log.jsonl')]
    writeLines(join(dir, 'journal.jsonl'), journal)
    writeLines(log, session)
    writeLines(join(dir, 'index.jsonl'), journal)
    expect(await importFiles(store, [dir])).toMatchObject([{ status: 'failed' }, { status: 'failed' }])
    expect(await importFiles(store, [join(dir, 'journal.jsonl'), log])).toMatchObject([
      { status: 'failed' },
      { status: 'imported' },
    ])
  })

  test("a title above pi's header is kept, and a new one makes no new session", async () => {
    const [store, file] = [await tempStore(), join(tempDir(), 'log.jsonl')]
    for (const [title, status] of [
      ['First', 'imported'],
      ['Second', 'unchanged'],
    ]) {
      writeLines(file, [{ type: 'title', title }, ...session])
      expect(await importFiles(store, [file])).toMatchObject([{ id: 'p', status }])
    }
    expect(texts(await messagesOf(store, 'p'))).toEqual(['ask', 'answer'])
    expect(store.snapshot('p').header.meta.import.above).toEqual([{ type: 'title', title: 'First' }])
  })
})
