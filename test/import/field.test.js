// Logs as agents really leave them. Each group is one kind of fault, and the inputs are invented.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { importFiles, stats } from '../../src/index.ts'
import { duckdbUsage } from '../support/duckdb.js'
import {
  eventsOf,
  filesUnder,
  findingsOf,
  messagesOf,
  tempDir,
  tempStore,
  texts,
  writeLines,
} from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { claude, codex, pi, uuidAt } from '../support/other-logs.js'

async function summary(store, results) {
  const { total } = await stats(store)
  expect(total.usage).toMatchObject(await duckdbUsage(store))
  expect((await findingsOf(store)).filter(({ code }) => code !== 'SUBAGENT_MISSING')).toEqual([])
  const [{ id }] = results
  const messages = await messagesOf(store, id)
  return {
    store,
    id,
    results,
    total,
    tokens: [total.usage.inputTokens, total.usage.outputTokens],
    said: texts(messages),
    typed: texts(messages.filter(({ source }) => source.kind === 'user')),
    gaps: (await eventsOf(store, id)).filter(({ type }) => type === 'session/gap').map(({ data }) => data.reason),
  }
}

async function imported(files) {
  const [store, dir] = [await tempStore(), tempDir()]
  for (const [name, lines] of Object.entries(Array.isArray(files) ? { 'log.jsonl': files } : files))
    writeLines(join(dir, name), lines)
  const results = await importFiles(store, [dir])
  expect((await importFiles(store, [dir])).filter(({ status }) => status !== 'unchanged')).toEqual([])
  return summary(store, results)
}

function answer(uuid, parent, block, [input, output], { stop, iterations, ...more } = {}) {
  const line = claude.says(uuid, parent, 'same', block)
  const usage = { input_tokens: input, output_tokens: output, iterations }
  return { ...line, message: { ...line.message, usage, stop_reason: stop }, ...more }
}

const attachment = (uuid, parent, fields, more) =>
  claude.line('attachment', uuid, parent, { attachment: fields, ...more })

const counts = (input, output) => ({ input_tokens: input, output_tokens: output })
const record = (id, input, output) =>
  codex.line('token_usage_record', { response_id: id, usage: counts(input, output) })
const event = (total, input, output) =>
  codex.event('token_count', {
    info: { total_token_usage: { total_tokens: total }, last_token_usage: counts(input, output) },
  })
const [asks, says] = ['user', 'assistant'].map((role) => (text) => codex.item(codex.message(role, text)))
const shown = (message) => codex.event('user_message', { message })
const turn = (time, text, ...cost) => [
  codex.event('task_started', { turn_id: uuidAt(time) }),
  asks(text),
  shown(text),
  says(`did ${text}`),
  ...cost,
  codex.event('task_complete'),
]

describe('usage stands in several places', () => {
  const iterations = [
    { type: 'compaction', ...counts(700, 70) },
    { type: 'advisor_message', model: 'wise', ...counts(500, 50) },
    { type: 'message', ...counts(9, 3) },
  ]

  test("Claude Code's iterations count once, under their own model, though every line repeats them", async () => {
    const { store, tokens } = await imported([
      claude.user('u', null, 'go'),
      answer('a', 'u', 'one', [9, 3], { iterations }),
      answer('b', 'a', 'two', [9, 3], { iterations, stop: 'end_turn' }),
    ])
    const { rows } = await stats(store, { by: 'model' })
    expect([tokens, rows.find(({ name }) => name === 'wise').usage.inputTokens]).toEqual([[1209, 123], 500])
  })

  test.each([
    ['a record and then an event', [record('r', 40, 4), event(44, 40, 4), event(44, 40, 4)]],
    ['an event and then a record', [event(44, 40, 4), record('r', 40, 4)]],
    ['a record alone, written twice', [record('r', 40, 4), record('r', 40, 4)]],
  ])("Codex's response counts once from %s", async (_name, cost) => {
    expect((await imported([codex.meta('t'), ...turn(1, 'one', ...cost)])).tokens).toEqual([40, 4])
  })

  test('a Codex event with only the running total counts what that has grown by', async () => {
    const total = (input, output) => codex.event('token_count', { info: { total_token_usage: counts(input, output) } })
    const lines = [codex.meta('t'), ...turn(1, 'one', total(40, 4), total(40, 4)), ...turn(2, 'two', total(100, 10))]
    expect((await imported(lines)).tokens).toEqual([100, 10])
  })

  test("the cost of Codex's compaction is counted, and is no step's", async () => {
    const { store, id, tokens } = await imported([
      codex.meta('t'),
      ...turn(1, 'one', record('r', 40, 4), event(44, 40, 4)),
      record('c', 900, 90),
      codex.line('compacted', { message: 'so far' }),
      ...turn(2, 'two', record('s', 40, 4), event(88, 40, 4)),
    ])
    const { attempts } = await (await store.get(id)).trajectory()
    expect([tokens, attempts.map(({ usage }) => usage.inputTokens)]).toEqual([
      [980, 98],
      [40, 40],
    ])
  })
})

describe('ids and the order of lines mislead', () => {
  test.each([
    ['their counts', [{}, {}], [20, 2]],
    ['why they stopped', [{ stop: 'tool_use' }, { stop: 'end_turn' }], [10, 1]],
    ['their requests', [{ requestId: 'x' }, { requestId: 'y' }], [10, 1]],
  ])('responses with one id are told apart by %s', async (_name, [first, second], cost) => {
    const { said, tokens } = await imported([
      claude.user('u', null, 'go'),
      answer('a', 'u', claude.use('t'), [10, 1], first),
      claude.result('r', 'a', 't'),
      answer('b', 'r', 'done', cost, second),
    ])
    expect([said, tokens]).toEqual([
      ['go', 'Read', 'result t', 'done'],
      [10 + cost[0], 1 + cost[1]],
    ])
  })

  test('a prompt between two answers with one id and one count makes them two', async () => {
    const { said, tokens } = await imported([
      claude.user('u', null, 'go'),
      answer('a', 'u', 'A', [10, 1]),
      claude.user('v', 'a', 'again'),
      answer('b', 'v', 'B', [10, 1]),
    ])
    expect([said, tokens]).toEqual([
      ['go', 'A', 'again', 'B'],
      [20, 2],
    ])
  })

  test('a response whose count is corrected on its last line stays one', async () => {
    const { said, tokens } = await imported([
      claude.user('u', null, 'go'),
      answer('a', 'u', 'A', [1, 0]),
      answer('b', 'a', 'B', [10, 5]),
    ])
    expect([said, tokens]).toEqual([
      ['go', 'A+B'],
      [10, 5],
    ])
  })

  test('lines that stand before their parents take their places, with no warning', async () => {
    const [u, a, r, hook, b] = [
      claude.user('u', null, 'go'),
      claude.says('a', 'u', 'm1', claude.use('t')),
      claude.result('r', 'a', 't'),
      attachment('h', 'r', { type: 'hook_success', content: '' }),
      claude.says('b', 'h', 'm2', 'done'),
    ]
    const { said, gaps, results } = await imported([u, hook, b, r, a])
    expect([said, gaps, results[0].notes]).toEqual([['go', 'Read', 'result t', 'done'], [], []])
  })

  test('lines that name each other as parents are kept, and reported', async () => {
    const { said, gaps } = await imported([claude.user('u', 'v', 'one'), claude.user('v', 'u', 'two')])
    expect([said, gaps]).toEqual([['one', 'two'], ['line 1 follows a line that is not in the file']])
  })
})

describe('the text does not tell who spoke', () => {
  test('Claude Code says which lines are typed', async () => {
    const queued = (uuid, parent, prompt, more) => attachment(uuid, parent, { type: 'queued_command', prompt, ...more })
    const { typed } = await imported([
      claude.user('a', null, '<task-notification> what does this tag mean?', { origin: { kind: 'human' } }),
      claude.user('b', 'a', 'a teammate is done', { origin: { kind: 'peer' } }),
      claude.user('c', 'b', 'time is up', { promptSource: 'system' }),
      queued('d', 'c', 'a job has ended', { commandMode: 'task-notification' }),
      queued('e', 'd', 'and hurry', { commandMode: 'prompt' }),
      attachment('f', 'e', { type: 'user' }, { rendered: [{ content: 'a note' }] }),
    ])
    expect(typed).toEqual(['<task-notification> what does this tag mean?', 'and hurry'])
  })

  const kinds = (text, kind) =>
    codex.item({
      ...codex.message('user', text),
      internal_chat_message_metadata_passthrough: { content_item_kinds: [kind] },
    })
  const completed = (text) =>
    codex.event('item_completed', { item: { type: 'UserMessage', content: [{ type: 'text', text }] } })

  test.each([
    [
      'an event after it',
      [asks('Warning: <goal>go</goal> is slow'), asks('<goal>go</goal>'), shown('<goal>go</goal>')],
    ],
    ['an event before it', [shown('<goal>go</goal>'), asks('A warning'), asks('<goal>go</goal>')]],
    ['a completed item', [asks('<goal>go</goal>'), asks('A skill'), completed('<goal>go</goal>')]],
    ['the kinds of its content', [kinds('A warning', 'tool.warning'), kinds('<goal>go</goal>', 'user.text')]],
  ])("Codex's prompt is known by %s, and a rollback takes just that one", async (_name, lines) => {
    const start = [
      codex.meta('t'),
      ...turn(1, 'one'),
      codex.event('task_started'),
      ...lines,
      says('ok'),
      codex.event('task_complete'),
    ]
    expect((await imported(start)).typed).toEqual(['one', '<goal>go</goal>'])
    expect((await imported([...start, codex.event('thread_rolled_back', { num_turns: 1 })])).said).toEqual([
      'one',
      'did one',
    ])
  })
})

describe('a copy has more than one sign', () => {
  const [parent, child] = [uuidAt(500), uuidAt(1500)]

  test.each([
    ['names its origin', { forked_from_id: parent }],
    ['only names who started it', { source: { subagent: { thread_spawn: { parent_thread_id: parent } } } }],
  ])("a Codex fork without its parent's header, that %s, pays for its own turns", async (_name, link) => {
    const { tokens, total } = await imported({
      'a.jsonl': [codex.meta(parent), ...turn(1000, 'one', event(44, 40, 4))],
      'b.jsonl': [
        codex.meta(child, link),
        ...turn(1000, 'one', event(44, 40, 4)),
        ...turn(2000, 'own', event(55, 10, 1)),
      ],
    })
    expect([tokens, total.modelCalls]).toEqual([[50, 5], 2])
  })

  test('a response that Claude Code writes again, at another time and under another request, counts once', async () => {
    const first = { ...claude.says('a', 'u', `msg_${'7Kq'.repeat(8)}`, 'A'), requestId: 'x' }
    const again = (uuid, parent, more) => ({
      ...claude.says(uuid, parent, first.message.id, 'A'),
      requestId: 'y',
      ...more,
    })
    const side = { isSidechain: true, agentId: 'aside' }
    const { tokens } = await imported({
      'main.jsonl': [claude.user('u', null, 'go'), first, claude.user('v', null, 'go'), again('b', 'v')],
      'main/subagents/agent-aside.jsonl': [claude.user('s', null, 'go', side), again('c', 's', side)],
    })
    expect(tokens).toEqual([10, 5])
  })

  test('the files of a Codex thread that was reverted twice are one session, with two rewinds', async () => {
    const from = (first, lines) => lines.map((line, index) => ({ ...line, ordinal: first + index }))
    const segment = (base, end, lines) =>
      from(end, [codex.meta('t', { history_base: { thread_id: base, end_ordinal_exclusive: end } }), ...lines])
    const files = {
      'sessions/2026/01/01/rollout-1-t.jsonl': from(0, [
        codex.meta('t'),
        ...turn(1, 'one', event(11, 10, 1)),
        ...turn(2, 'two', event(33, 20, 2)),
      ]),
      'sessions/2026/01/02/rollout-2-t_x.jsonl': segment('t', 7, [
        event(11, 10, 1),
        ...turn(3, 'three', event(33, 20, 2)),
        ...turn(4, 'four', event(77, 40, 4)),
      ]),
      'sessions/2026/01/03/rollout-3-t_y.jsonl': segment('x', 15, turn(5, 'five', event(88, 50, 5))),
    }
    const archived = { 'archived_sessions/rollout-1-t.jsonl': Object.values(files)[0] }
    const { store, said, tokens } = await imported({ ...files, ...archived })
    expect([store.ids(), said, tokens]).toEqual([
      ['t'],
      ['one', 'did one', 'three', 'did three', 'five', 'did five'],
      [140, 14],
    ])
  })

  test.each([
    [
      'Claude Code',
      [
        claude.user('u', null, 'go'),
        claude.says('a', 'u', 'm', 'A'),
        claude.says('b', 'a', 'm', claude.use('t')),
        claude.result('r', 'b', 't'),
        claude.says('c', 'r', 'n', 'B'),
      ],
    ],
    ['Codex', [codex.meta('t'), ...codex.turn(1, 'one'), ...codex.turn(2, 'two')]],
  ])('an older copy of a %s log changes nothing, wherever it ends', async (_name, lines) => {
    const { store } = await imported(lines)
    for (let count = 1; count < lines.length; count++) {
      const [{ status }] = await importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines.slice(0, count))])
      expect(status, `line ${count}`).toBe('unchanged')
    }
  })
})

describe('a file ends between two lines that belong together', () => {
  async function grown(...states) {
    const [store, dir] = [await tempStore(), tempDir()]
    let results
    for (const [name, lines] of states) results = await importFiles(store, [writeLines(join(dir, name), lines)])
    return summary(store, results)
  }
  const ask = claude.user('u1', null, 'q')
  const named = (line, sessionId = 'parent') => ({
    ...line,
    sessionId,
    ...(line.type === 'assistant' && { message: { ...line.message, id: `msg_${'0'.repeat(22)}` } }),
  })
  const thinking = { type: 'thinking', thinking: 't', signature: 's' }
  const copyOf = (lines) => [{ type: 'queue-operation' }, ...lines].map((line) => named(line, 'copy'))

  test.each(['parent', 'copy'])('a response that the %s has in two parts counts once', async (split) => {
    const lines = [
      ask,
      answer('a1', 'u1', thinking, [1000, 1]),
      answer('a2', 'a1', { type: 'text', text: 'a' }, [1000, 50]),
    ]
    const files = { parent: lines.map((line) => named(line)), copy: copyOf(lines) }
    const states = Object.entries(files).flatMap(([name, all]) =>
      (name === split ? [all.slice(0, -1), all] : [all]).map((some) => [`${name}.jsonl`, some]),
    )
    expect((await grown(...states)).tokens).toEqual([1000, 50])
  })

  test('the iterations of a response that a copy has at another time count once', async () => {
    const iterations = [{ type: 'advisor_message', ...counts(1000, 200) }]
    const line = answer('a1', 'u1', { type: 'text', text: 'a' }, [30, 12], { iterations, stop: 'end_turn' })
    const later = { ...line, timestamp: '2026-09-09T09:09:09Z' }
    const { tokens } = await grown(
      ['parent.jsonl', [ask, line].map((one) => named(one))],
      ['copy.jsonl', copyOf([ask, later])],
    )
    expect(tokens).toEqual([1030, 212])
  })

  test('a response that has only thought so far does not end its turn', async () => {
    const lines = [
      ask,
      answer('a1', 'u1', thinking, [10, 1]),
      answer('a2', 'a1', { type: 'text', text: 'a' }, [10, 5], { stop: 'end_turn' }),
    ]
    const { store, id } = await grown(['log.jsonl', lines.slice(0, 2)], ['log.jsonl', lines])
    const types = (await eventsOf(store, id)).map(({ type }) => type).filter((type) => /^turn|continued/.test(type))
    expect(types).toEqual(['turn/start', 'claude-code/response-continued', 'turn/end'])
  })

  test('a Codex prompt waits for the event that shows who typed it', async () => {
    const lines = [codex.meta('thread'), asks('<task>go</task>'), shown('<task>go</task>')].map((line) => ({
      ...line,
      timestamp: new Date().toISOString(),
    }))
    const { typed } = await grown(['log.jsonl', lines.slice(0, 2)], ['log.jsonl', lines])
    expect(typed).toEqual(['<task>go</task>'])
  })
})

describe("Codex's long outputs", () => {
  const run = (output, metadata) => [
    codex.meta('t'),
    asks('go'),
    codex.item({ type: 'function_call', call_id: 'c', name: 'run', arguments: '{}' }),
    { ...codex.item({ type: 'function_call_output', call_id: 'c', output }), metadata },
  ]

  test('a list is cut part by part, and the line is kept whole', async () => {
    const lines = run(
      ['abcd', 'é'.repeat(9), 'lost'].map((text) => ({ type: 'input_text', text })),
      { fallback_token_limit_override: 3 },
    )
    const { store, id, said, gaps } = await imported(lines)
    expect([said.at(-1), gaps]).toEqual(['abcd+éé…3 tokens truncated…éé+[omitted 1 text items ...]', []])
    expect(linesOf(await store.get(id))).toEqual(lines)
  })

  test('one whose limit the file does not give makes later requests incomplete', async () => {
    expect((await imported(run('x'.repeat(70_000)))).gaps).toEqual([expect.stringContaining('may have cut')])
  })
})

test.each([
  [
    'Claude Code',
    (q, a) => [
      claude.user('u', null, q),
      { ...claude.says('a', 'u', 'm', a), requestId: 'req' },
      attachment(
        'n',
        'a',
        { type: 'note', content: a.toUpperCase() },
        { rendered: [{ content: `<note>\n${a.toUpperCase()}\n</note>` }] },
      ),
    ],
  ],
  [
    'Codex',
    (q, a) => [
      codex.meta('t'),
      asks(q),
      codex.item({ ...codex.message('assistant', a), id: 'msg_1', phase: 'final_answer' }),
      asks('more'),
      says('ok'),
    ],
  ],
  ['pi', (q, a) => [pi.header('p'), pi.user('u', null, q), pi.says('a', 'u', a, { api: 'anthropic-messages' })]],
])("%s's lines come back as they were, and their text is stored once", async (_name, make) => {
  const [question, reply] = ['$a question'.repeat(9), 'a reply, '.repeat(9) + '\n$and its second line']
  const lines = make(question, reply)
  const { store, id } = await imported(lines)
  const stored = filesUnder(join(store.dir, id, 'segments'))
    .map((file) => fs.readFileSync(file, 'utf8'))
    .join()
  expect(linesOf(await store.get(id))).toEqual(lines.filter(({ type }) => type !== 'session'))
  expect([stored.split('$a question').length, stored.split('a reply').length]).toEqual([10, 10])
  expect(stored.split('A REPLY').length).toBeLessThanOrEqual(10)
})
