// Answers and tokens, as servers really send them. Each stream here is scripted, in the shape of a public report.
import OpenAI from 'openai'
import { describe, expect, test } from 'vitest'
import { record, replay, stats } from '../../src/index.ts'
import { duckdbUsage } from '../support/duckdb.js'
import { eventsOf, messagesOf, tempStore } from '../support/index.js'
import { NOWHERE, post } from '../support/provider.js'

const PATHS = { openai: '/chat/completions', anthropic: '/messages', responses: '/responses' }
const ask = (format) => ({
  model: 'm',
  stream: true,
  [format === 'responses' ? 'input' : 'messages']: [{ role: 'user', content: 'q' }],
})
const sse = (events) => events.map((data) => `data: ${data === '[DONE]' ? data : JSON.stringify(data)}\n\n`).join('')

/** Records one call, and checks that it replays as it came and that DuckDB counts what `stats` does. */
async function recorded(format, answer, { type = 'text/event-stream', path = PATHS[format], body = ask(format) } = {}) {
  const store = await tempStore()
  const text = Array.isArray(answer) ? sse(answer) : JSON.stringify(answer)
  const provider = async () => new Response(Buffer.from(text), { headers: type ? { 'content-type': type } : {} })
  const recorder = await record(store, 'run', { fetch: provider })
  expect(await (await post(recorder.fetch, path, body)).text()).toBe(text)
  await recorder.close()
  const replayer = await replay(store, 'run')
  expect(await (await post(replayer.fetch, path, body)).text()).toBe(text)
  await replayer.close()
  const { total, rows } = await stats(store, { by: 'model' })
  expect(total.usage).toMatchObject(await duckdbUsage(store))
  const { message, finish } =
    (await eventsOf(store, 'run')).find((event) => event.type === 'assistant/message')?.data ?? {}
  const tokens = ({ usage }) => [usage.inputTokens, usage.outputTokens]
  const byModel = Object.fromEntries(rows.map((row) => [row.name, tokens(row)]))
  return { store, content: message?.content, finish, tokens: tokens(total), byModel, errors: total.modelErrors }
}

const text = (value) => ({ type: 'text', text: value })
const call = (id, name, args) => ({ type: 'tool-call', id, name, arguments: args })

describe('Chat Completions', () => {
  const delta = (fields, reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason: reason }] })
  const calls = (...parts) =>
    parts.map(([index, id, name, args]) => delta({ tool_calls: [{ index, id, function: { name, arguments: args } }] }))
  const counts = { prompt_tokens: 70, completion_tokens: 9 }
  const end = [delta({}, 'stop'), { choices: [], usage: counts }, '[DONE]']
  const both = [call('a', 'ls', '{"x":1}'), call('b', 'cat', '{}')]

  test.each([
    ['calls that share an index', calls([0, 'a', 'ls', '{"x"'], [0, null, null, ':1}'], [0, 'b', 'cat', '{}']), both],
    [
      'calls without an index',
      calls([undefined, 'a', 'ls', '{"x"'], [undefined, '', '', ':1}'], [undefined, 'b', 'cat', '{}']),
      both,
    ],
    ['calls that take turns', calls([0, 'a', 'ls', '{"x"'], [1, 'b', 'cat', '{}'], [0, 'a', 'ls', ':1}']), both],
    [
      'an index on the first piece alone',
      calls([0, 'a', 'ls', '{"x"'], [undefined, null, null, ':1}']),
      both.slice(0, 1),
    ],
    [
      'an index on the later pieces alone',
      calls([undefined, 'a', 'ls', '{"x"'], [0, null, null, ':1}']),
      both.slice(0, 1),
    ],
    ['an empty function_call', [delta({ content: 'a', function_call: { name: '', arguments: '' } })], [text('a')]],
    ['a new id on each piece', calls([0, 'a', 'ls', '{"x"'], [0, 'other', '', ':1}']), both.slice(0, 1)],
    [
      'content in parts',
      [
        delta({ content: [{ type: 'thinking', thinking: [text('hm')] }] }),
        delta({ content: [text('Ye')] }),
        delta({ content: 's' }),
      ],
      [{ type: 'reasoning', text: 'hm' }, text('Yes')],
    ],
    ['a refusal', [delta({ content: null, refusal: 'N' }), delta({ refusal: 'o' })], [text('No')]],
    [
      'a function_call',
      [delta({ function_call: { name: 'ls', arguments: '{' } }), delta({ function_call: { arguments: '}' } })],
      [call('function_ls', 'ls', '{}')],
    ],
    [
      'audio',
      [delta({ audio: { id: 'au', transcript: 'He' } }), delta({ audio: { transcript: 'y', data: 'AAAA' } })],
      [text('Hey')],
    ],
  ])('a stream with %s', async (_name, events, content) => {
    expect(await recorded('openai', [...events, ...end])).toMatchObject({ content, tokens: [70, 9], errors: 0 })
  })

  test.each([
    ['no finish reason', end.slice(1)],
    [
      'an empty finish reason, and its usage in the choice',
      [{ choices: [{ delta: {}, finish_reason: '', usage: counts }] }, '[DONE]'],
    ],
    ['its usage under x_groq', [{ ...delta({}, 'stop'), x_groq: { usage: counts } }]],
    ['zeros after its usage', [...end.slice(0, 2), { choices: [], usage: { prompt_tokens: 0, completion_tokens: 0 } }]],
  ])('a stream that ends with %s', async (_name, events) => {
    expect(await recorded('openai', [delta({ content: 'a' }), ...events])).toMatchObject({
      content: [text('a')],
      tokens: [70, 9],
    })
  })

  test.each([null, 'text/plain', 'application/json'])('events of the content type %s', async (type) => {
    expect(await recorded('openai', [delta({ content: 'a' }), ...end], { type })).toMatchObject({
      content: [text('a')],
      tokens: [70, 9],
    })
  })

  test.each([null, 'text/event-stream'])(
    'a whole answer to a call for a stream, of the content type %s',
    async (type) => {
      const answer = { choices: [{ message: { role: 'assistant', content: 'a' } }], usage: counts }
      expect(await recorded('openai', answer, { type })).toMatchObject({ content: [text('a')], tokens: [70, 9] })
    },
  )

  test('a stream that just stops, or has nothing in it, is a failure', async () => {
    for (const events of [[delta({ content: 'a' })], ['[DONE]']])
      expect(await recorded('openai', events)).toMatchObject({ content: undefined, errors: 1 })
  })

  test('tokens that were counted before an error are kept', async () => {
    const events = [{ ...delta({ content: 'a' }), usage: counts }, { error: { message: 'overloaded' } }]
    expect(await recorded('openai', events)).toMatchObject({ content: undefined, tokens: [70, 9], errors: 1 })
  })
})

describe('Anthropic Messages', () => {
  const start = {
    type: 'message_start',
    message: { id: 'i', role: 'assistant', content: [], usage: { input_tokens: 70, output_tokens: 1 } },
  }
  const block = (first, ...deltas) => [
    { type: 'content_block_start', index: 0, content_block: first },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index: 0, delta })),
  ]
  const said = block(text(''), { type: 'text_delta', text: 'a' })
  const end = (usage, reason = 'end_turn') => [
    { type: 'message_delta', delta: { stop_reason: reason }, usage },
    { type: 'message_stop' },
  ]

  test.each([
    ['a later zero', { input_tokens: 0, output_tokens: 9 }, [70, 9]],
    ['a later null', { input_tokens: null, output_tokens: 9 }, [70, 9]],
    ['input that turns out to be cached', { input_tokens: 0, cache_read_input_tokens: 70, output_tokens: 9 }, [0, 9]],
  ])('usage with %s', async (_name, usage, tokens) => {
    expect(await recorded('anthropic', [start, ...said, ...end(usage)])).toMatchObject({ tokens })
  })

  test('a call that comes whole in the first event', async () => {
    const content = [{ type: 'tool_use', id: 'a', name: 'ls', input: {} }]
    const events = [{ ...start, message: { ...start.message, content } }, ...end({}, 'tool_use')]
    expect(await recorded('anthropic', events)).toMatchObject({ content: [call('a', 'ls', '{}')] })
  })

  test('a stream that ends without a stop reason', async () => {
    expect(await recorded('anthropic', [start, ...said, { type: 'message_stop' }])).toMatchObject({
      content: [text('a')],
    })
  })

  test("a compaction's summary, and the tokens of a compaction and of an advisor, which the totals leave out", async () => {
    const iterations = [
      { type: 'compaction', input_tokens: 5000, output_tokens: 300 },
      { type: 'advisor_message', model: 'wise', input_tokens: 400, output_tokens: 20 },
      { type: 'advisor_message', model: 'wise', input_tokens: 400, output_tokens: 20 },
      { type: 'message', input_tokens: 70, output_tokens: 9 },
    ]
    const summary = block(
      { type: 'compaction', content: null },
      { type: 'compaction_delta', content: 'So far', encrypted_content: 'e' },
    )
    expect(await recorded('anthropic', [start, ...summary, ...end({ output_tokens: 9, iterations })])).toMatchObject({
      content: [{ type: 'compaction', content: 'So far', encrypted_content: 'e' }],
      byModel: { m: [5070, 309], wise: [800, 40] },
    })
  })

  test('tokens that were counted before an error are kept, also in a loop on the SDK', async () => {
    const events = [start, ...said, { type: 'error', error: { message: 'overloaded' } }]
    const { store, ...result } = await recorded('anthropic', events)
    expect(result).toMatchObject({ tokens: [70, 1], errors: 1 })
    const session = await store.create('loop')
    session.startTurn('q')
    session.startStep()
    await session.request()
    for (const event of events) session.chunk(event)
    session.fail(new Error('overloaded'))
    await session.close()
    expect((await (await store.get('loop')).trajectory()).failures).toMatchObject([{ usage: { inputTokens: 70 } }])
  })

  test.each([
    ['a form', new URLSearchParams({ to: 'team', text: 'Done' })],
    ['JSON with no conversation', JSON.stringify({ content: 'Done' })],
  ])('%s that goes to some other /messages is no model call', async (_name, body) => {
    const store = await tempStore()
    const recorder = await record(store, 'run', { fetch: async () => Response.json({ queued: true }) })
    expect((await post(recorder.fetch, '/example.test/messages', undefined, { body })).status).toBe(200)
    await recorder.close()
    expect((await eventsOf(store, 'run')).map(({ type }) => type)).toContain('http/exchange')
  })
})

describe('Responses', () => {
  const usage = { input_tokens: 70, output_tokens: 9 }
  const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'a' }] }

  test('a response that failed keeps its tokens, streamed or not', async () => {
    const response = { status: 'failed', error: { message: 'broke' }, output: [], usage }
    for (const answer of [response, [{ type: 'response.failed', response }]])
      expect(await recorded('responses', answer)).toMatchObject({ tokens: [70, 9], errors: 1 })
  })

  describe('in the background', () => {
    const state = (status, more) => ({ id: 'resp_1', object: 'response', status, output: [], ...more })
    const done = state('completed', { output: [message], usage })
    const json = (body) => () => Response.json(body)
    const events =
      (...list) =>
      () =>
        new Response(sse(list), { headers: { 'content-type': 'text/event-stream' } })

    async function agent(fetch, stream, polls) {
      const { responses } = new OpenAI({ fetch, apiKey: 'none', baseURL: NOWHERE })
      const seen = []
      const take = async (result) => {
        if (!stream) seen.push(result.status)
        else for await (const { type } of result) seen.push(type)
      }
      await take(await responses.create({ model: 'm', input: 'q', background: true, stream })).catch(({ message }) =>
        seen.push(message),
      )
      for (let count = 0; count < polls; count++)
        await take(await responses.retrieve('resp_1', stream ? { stream } : {}))
      return seen
    }

    test.each([
      [
        'is asked after until it is done, and once more',
        [state('queued'), state('in_progress'), done, done].map(json),
        [70, 0],
      ],
      ['fails', [state('queued'), state('failed', { error: { message: 'broke' }, usage })].map(json), [70, 1]],
      ['is never asked after', [json(state('queued'))], [0, 1]],
      [
        'loses its stream, and takes it up again',
        [
          events({ type: 'response.created', response: state('queued') }),
          events({ type: 'response.completed', response: done }),
        ],
        [70, 0],
      ],
      [
        'has an error in its stream, and goes on all the same',
        [
          events({ type: 'response.created', response: state('queued') }, { type: 'error', message: 'timeout' }),
          events({ type: 'response.in_progress', response: state('in_progress') }),
          events({ type: 'response.completed', response: done }),
        ],
        [70, 0],
      ],
      [
        'fails in its stream',
        [
          events(
            { type: 'response.created', response: state('queued') },
            { type: 'response.failed', response: state('failed', { usage }) },
          ),
        ],
        [70, 1],
      ],
    ])('a response that %s is one call, and replays', async (name, answers, [inputTokens, modelErrors]) => {
      const [store, left, stream] = [await tempStore(), [...answers], name.includes('stream')]
      const recorder = await record(store, 'run', { fetch: async () => left.shift()() })
      const seen = await agent(recorder.fetch, stream, answers.length - 1)
      await recorder.close()
      const { total } = await stats(store)
      expect(total).toMatchObject({ usage: { ...(await duckdbUsage(store)), inputTokens }, modelCalls: 1, modelErrors })
      expect((await messagesOf(store, 'run')).length).toBe(2 - modelErrors)
      const replayer = await replay(store, 'run')
      expect(await agent(replayer.fetch, stream, answers.length - 1)).toEqual(seen)
      await replayer.close()
    })
  })

  test('a filtered answer is not said to be too long', async () => {
    const response = {
      status: 'incomplete',
      incomplete_details: { reason: 'content_filter' },
      output: [message],
      usage,
    }
    expect(await recorded('responses', response)).toMatchObject({ finish: 'content_filter' })
  })

  test('/responses/compact counts for its model', async () => {
    const answer = { object: 'response.compaction', output: [{ type: 'compaction', encrypted_content: 'e' }], usage }
    const options = { path: '/responses/compact', type: 'application/json', body: { model: 'big', input: 'q' } }
    expect(await recorded('responses', answer, options)).toMatchObject({ byModel: { big: [70, 9] } })
  })

  test('a shell that the agent runs is a tool run, and one that the provider runs is not', async () => {
    const shell = (id, environment) => ({ type: 'shell_call', call_id: id, action: { commands: ['ls'] }, environment })
    const output = (id, code) => ({
      type: 'shell_call_output',
      call_id: id,
      output: [{ stdout: 'a.txt', stderr: '', outcome: { type: 'exit', exit_code: code } }],
    })
    const first = [
      shell('hosted', { type: 'container_reference', container_id: 'c' }),
      output('hosted', 0),
      shell('mine', null),
    ]
    const answers = [first, [message]]
    const store = await tempStore()
    const recorder = await record(store, 'run', { fetch: async () => Response.json({ output: answers.shift() }) })
    const { input } = ask('responses')
    await post(recorder.fetch, '/responses', { model: 'm', input })
    await post(recorder.fetch, '/responses', { model: 'm', input: [...input, ...first, output('mine', 2)] })
    await recorder.close()
    const log = await store.get('run')
    const { toolRuns, compactions } = await log.trajectory()
    expect([toolRuns, compactions]).toMatchObject([
      [{ name: 'shell', callId: 'mine', resultSeq: expect.any(Number) }],
      [],
    ])
    const messages = await log.messages()
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant'])
    expect(messages[2].content).toEqual([text('a.txt\n(exit code 2)')])
  })
})

test.each([
  '/model/anthropic.claude-v9/converse-stream',
  '/model/anthropic.claude-v9/invoke',
  '/projects/p/locations/us/publishers/anthropic/models/claude-v9:rawPredict',
  '/projects/p/locations/us/publishers/google/models/gemini-v9:streamGenerateContent?alt=sse',
])('a model call to %s is stored whole, replays, and is said to be unread', async (path) => {
  const warnings = []
  const store = await tempStore({ onWarning: (message) => warnings.push(message) })
  const recorder = await record(store, 'run', { fetch: async () => new Response(Buffer.of(0, 255, 7)) })
  const send = async ({ fetch }, to, prompt) => Buffer.from(await (await post(fetch, to, { prompt })).arrayBuffer())
  for (const prompt of ['one', 'two']) await send(recorder, path, prompt)
  await recorder.close()
  expect(warnings).toEqual([expect.stringContaining('dsl cannot read')])
  const { data } = (await eventsOf(store, 'run')).find(({ type }) => type === 'http/exchange')
  expect([data.unread, String(await (await store.get('run')).blob(data.request))]).toEqual([true, '{"prompt":"one"}'])
  const replayer = await replay(store, 'run')
  expect(await send(replayer, path, 'one')).toEqual(Buffer.of(0, 255, 7))
  expect(String(await send(replayer, path.replace('v9', 'v8'), 'two'))).toContain('-[[v8]]')
})
