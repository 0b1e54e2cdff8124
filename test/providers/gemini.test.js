// What is particular to Gemini. Its SDK is also in the tests of loops and replays. Every answer here is scripted.
import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text as textOfStream } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { diff, record, replay, stats } from '../../src/index.ts'
import { duckdbUsage } from '../support/duckdb.js'
import { contents, eventsOf, findingsOf, ROOT, tempStore, text, texts, toolCall } from '../support/index.js'
import { post } from '../support/provider.js'
import { FAULTS_OF } from '../support/provider-rules.js'
import { bodyAt } from '../support/reader.js'

const PATH = '/models/gemini-3-flash:generateContent'
const SSE = '/models/gemini-3-flash:streamGenerateContent?alt=sse'
const user = (...parts) => ({ role: 'user', parts })
const model = (...parts) => ({ role: 'model', parts })
const question = user({ text: 'q' })
const call = (city, more) => ({ functionCall: { name: 'weather', args: { city }, ...more } })
const result = (response, more) => ({ functionResponse: { name: 'weather', response, ...more } })
const piece = (parts, finishReason, usageMetadata) => ({
  candidates: [{ content: model(...parts), finishReason }],
  usageMetadata,
})
const counts = {
  promptTokenCount: 100,
  cachedContentTokenCount: 60,
  toolUsePromptTokenCount: 5,
  candidatesTokenCount: 7,
  thoughtsTokenCount: 20,
}
const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')

/** Records calls, each a body and its answer, and checks that they replay. */
async function recorded(calls, { path = PATH, id = 'run', store } = {}) {
  store ??= await tempStore()
  const answers = calls.map(([, answer]) => (path === SSE ? sse(answer) : JSON.stringify(answer)))
  const headers = { 'content-type': path === SSE ? 'text/event-stream' : 'application/json' }
  const left = [...answers]
  for (const side of [
    () => record(store, id, { fetch: async () => new Response(left.shift(), { headers }) }),
    () => replay(store, id),
  ]) {
    const { fetch, close } = await side()
    for (const [index, [body]] of calls.entries())
      expect(await (await post(fetch, path, body)).text()).toBe(answers[index])
    await close()
  }
  const { total } = await stats(store)
  expect([total.usage, await findingsOf(store)]).toMatchObject([await duckdbUsage(store), []])
  return { store, total, log: await store.get(id), events: await eventsOf(store, id) }
}

describe('an answer', () => {
  const pieces = [
    piece([{ text: 'hm', thought: true }], undefined, { promptTokenCount: 100 }),
    piece([{ text: 'Ye' }], 'STOP'),
    piece([{ text: 's' }, { text: '', thoughtSignature: 'c2ln' }], 'STOP', counts),
  ]

  test.each([SSE, SSE.replace('?alt=sse', '')])(
    'that is streamed to %s is joined, and its thoughts count as output',
    async (path) => {
      const { log, total } = await recorded([[{ contents: [question] }, pieces]], { path })
      expect((await log.messages())[1].content).toEqual([
        { type: 'reasoning', text: 'hm' },
        { type: 'text', text: 'Yes', thoughtSignature: 'c2ln' },
      ])
      expect(total.usage).toMatchObject({ inputTokens: 45, cacheReadTokens: 60, outputTokens: 27, reasoningTokens: 20 })
      expect((await log.request({ format: 'gemini' })).contents[1]).toEqual(
        model({ text: 'hm', thought: true }, { text: 'Yes' }, { text: '', thoughtSignature: 'c2ln' }),
      )
    },
  )

  test.each([
    ['max-tokens', piece([{ text: 'a' }], 'MAX_TOKENS', counts)],
    ['content_filter', { candidates: [{ finishReason: 'SAFETY' }], usageMetadata: counts }],
    ['content_filter', { promptFeedback: { blockReason: 'OTHER' }, usageMetadata: counts }],
    ['MALFORMED_FUNCTION_CALL', piece([], 'MALFORMED_FUNCTION_CALL', counts)],
  ])('that ends as %s says so, and its tokens count', async (finish, answer) => {
    const { events, total } = await recorded([[{ contents: [question] }, answer]])
    expect([events.find(({ type }) => type === 'assistant/message').data.finish, total.usage.inputTokens]).toEqual([
      finish,
      45,
    ])
  })

  test.each([[[pieces[0]]], [[pieces[0], { error: { message: 'overloaded' } }]]])(
    'that breaks off is a failure with its tokens',
    async (events) => {
      const { total } = await recorded([[{ contents: [question] }, events]], { path: SSE })
      expect(total).toMatchObject({ modelErrors: 1, usage: { inputTokens: 100 } })
    },
  )
})

test.each([
  ['have no ids', {}, {}],
  ['get ids from the client', {}, { id: 'mine' }],
  ['lose their ids at the client', { id: 'theirs' }, {}],
])('calls that %s are paired with their results, step after step', async (_name, given, echoed) => {
  const numbered = (more, count) => (more.id ? { id: `${more.id}-${count}` } : {})
  const calls = (more) => [call('Paris', numbered(more, 1)), call('Lyon', numbered(more, 2))]
  const first = [
    question,
    model(...calls(echoed)),
    user(result({ output: 'sun' }, numbered(echoed, 1)), result({ error: 'rain' }, numbered(echoed, 2)), {
      text: 'and?',
    }),
  ]
  const second = [
    ...first,
    model(call('Rome', numbered(echoed, 3))),
    user(result({ degrees: 20 }, numbered(echoed, 3))),
  ]
  const bodies = [[question], first, second].map((list) => ({ contents: list }))
  const answers = [calls(given), [call('Rome', numbered(given, 3))], [{ text: 'a' }]].map((parts) =>
    piece(parts, 'STOP'),
  )
  const { store, log, events, total } = await recorded(bodies.map((body, at) => [body, answers[at]]))
  expect(texts(await log.messages())).toEqual([
    'q',
    'weather+weather',
    'sun',
    'rain',
    'and?',
    'weather',
    '{"degrees":20}',
    'a',
  ])
  expect([store.ids(), total.toolCalls, total.toolErrors]).toEqual([['run'], 3, 1])
  expect(events.filter(({ type }) => type.startsWith('surface/'))).toEqual([])
  const { seq } = events.findLast(({ type }) => type === 'request/sent')
  expect([await log.request({ at: seq, format: 'gemini' }), bodyAt(events, seq).contents]).toEqual([bodies[2], second])
  for (const [format, faultsOf] of Object.entries(FAULTS_OF))
    if (format !== 'gemini') expect(faultsOf(await log.request({ format })), format).toEqual([])
})

test.each([
  [
    'a later count of zero',
    SSE,
    [
      piece([{ text: 'a' }], undefined, { promptTokenCount: 40 }),
      piece([{ text: 'b' }], 'STOP', { promptTokenCount: 0, candidatesTokenCount: 4 }),
    ],
  ],
  ['a response without candidates', PATH, { usageMetadata: { promptTokenCount: 40, thoughtsTokenCount: 4 } }],
  [
    'a list that ends in an error',
    SSE.replace('?alt=sse', ''),
    [
      piece([{ text: 'a' }], undefined, { promptTokenCount: 40, candidatesTokenCount: 4 }),
      { error: { message: 'overloaded' } },
    ],
  ],
])('no token is lost to %s', async (_, path, answer) => {
  const { total } = await recorded([[{ contents: [question] }, answer]], { path })
  expect(total.usage).toMatchObject({ inputTokens: 40, outputTokens: 4 })
})

test('a call is known again when the client sorts its arguments', async () => {
  const called = (args) => ({ functionCall: { name: 'weather', args } })
  const { store, log } = await recorded([
    [{ contents: [question] }, piece([called({ b: 1, a: 2 })], 'STOP')],
    [
      { contents: [question, model(called({ a: 2, b: 1 })), user(result({ output: 'sun' }))] },
      piece([{ text: 'ok' }], 'STOP'),
    ],
  ])
  expect([store.ids(), (await log.messages()).map(({ role }) => role)]).toEqual([
    ['run'],
    ['user', 'assistant', 'tool', 'assistant'],
  ])
})

test('equal calls keep the ids that they came with, though the client drops them', async () => {
  const round = [model(call('Oslo')), user(result({ output: 'sun' }))]
  const { log, events } = await recorded([
    [{ contents: [question] }, piece([call('Oslo', { id: 'one' })], 'STOP')],
    [{ contents: [question, ...round] }, piece([call('Oslo', { id: 'two' })], 'STOP')],
    [{ contents: [question, ...round, ...round] }, piece([{ text: 'ok' }], 'STOP')],
  ])
  expect((await log.messages()).flatMap(({ toolCallId }) => toolCallId ?? [])).toEqual(['one', 'two'])
  expect(events.filter(({ type }) => type === 'surface/set')).toEqual([])
})

test("a field named apiKey in a tool's schema is no key", async () => {
  const tools = [{ functionDeclarations: [{ name: 'set', response: { properties: { apiKey: { type: 'STRING' } } } }] }]
  const { log } = await recorded([[{ contents: [question], tools }, piece([{ text: 'ok' }], 'STOP')]])
  expect((await log.request({ format: 'gemini' })).tools).toEqual(tools)
})

test("the SDK's upload of a file goes through the proxy, and replays", async () => {
  const received = []
  const server = createServer(async (request, response) => {
    received.push([request.url, await textOfStream(request)])
    if (request.url.includes('upload_id'))
      return response.writeHead(200, { 'x-goog-upload-status': 'final' }).end('{"file":{"name":"files/a"}}')
    response.writeHead(200, { 'x-goog-upload-url': `http://${request.headers.host}${request.url}?upload_id=1` }).end()
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const agent = `import { GoogleGenAI } from '@google/genai'
    const file = await new GoogleGenAI({ apiKey: 'none' }).files.upload({ file: new Blob(['words'], { type: 'text/plain' }) })
    console.log(file.name)`
  const { dir } = await tempStore()
  const run = (...args) =>
    promisify(execFile)(
      'node',
      [join(ROOT, 'bin/dsl.js'), '--store', dir, ...args, '--', 'node', '--input-type=module', '-e', agent],
      { cwd: ROOT },
    )
  const first = await run('record', 'run', '--upstream', `http://127.0.0.1:${server.address().port}`).finally(() =>
    server.close(),
  )
  expect(received.at(-1)).toEqual(['/upload/v1beta/files?upload_id=1', 'words'])
  expect([first.stdout, (await run('replay', 'run')).stdout]).toEqual(['files/a\n', 'files/a\n'])
})

describe('a request', () => {
  const schema = { type: 'OBJECT', properties: { city: { type: 'STRING' } } }
  const body = {
    systemInstruction: user({ text: 'Be brief.' }),
    contents: [question],
    tools: [
      { googleSearch: {} },
      { functionDeclarations: [{ name: 'weather', parameters: schema }, { name: 'time' }] },
    ],
    generationConfig: { maxOutputTokens: 9, topK: 3, thinkingConfig: { thinkingLevel: 'LOW', includeThoughts: true } },
  }
  const signed = { ...call('Paris'), thoughtSignature: 'c2ln' }
  const answer = piece([signed, call('Lyon')], 'STOP')

  test('is read in either spelling, with single values for lists', async () => {
    const snake = {
      system_instruction: { parts: { text: 'Be brief.' } },
      contents: { parts: { text: 'q' } },
      generation_config: { max_output_tokens: 9 },
    }
    const { log } = await recorded([[snake, answer]])
    const { system, config, messages } = await log.request({ at: '1.1' })
    expect([system, config, texts(messages)]).toEqual(['Be brief.', { model: 'gemini-3-flash', maxTokens: 9 }, ['q']])
  })

  test('goes on in its own format as it came, and in another with what that can use', async () => {
    const { store, log } = await recorded([[body, answer]])
    const session = await store.fork('run', (await log.trajectory()).toolRuns.at(-1).callSeq, 'next', {
      midTurn: 'continue',
    })
    for (const one of session.deriveMessages()[1].content.toReversed()) await session.runTool(one, ({ city }) => city)
    session.endStep()
    session.startStep()
    const sent = [question, model(signed, call('Lyon')), user(result({ output: 'Paris' }), result({ output: 'Lyon' }))]
    expect(await session.request('gemini')).toEqual({ ...body, contents: sent })
    expect(await session.request('anthropic')).toMatchObject({
      system: 'Be brief.',
      max_tokens: 9,
      tools: [
        { name: 'weather', input_schema: { type: 'object', properties: { city: { type: 'string' } } } },
        { name: 'time' },
      ],
    })
    session.configure({
      ...session.requestHeader,
      config: { ...session.requestHeader.config, reasoningEffort: 'high' },
    })
    const { generationConfig, tools } = await session.request('gemini')
    expect([generationConfig, tools]).toEqual([
      { ...body.generationConfig, thinkingConfig: { thinkingLevel: 'HIGH', includeThoughts: true } },
      body.tools.toReversed(),
    ])
  })

  test.each([
    ['gemini-2.5-pro', 4],
    ['gemini-3-pro', 3],
  ])("from another maker's history is one that %s accepts", async (name, length) => {
    const session = await (await tempStore()).create('s')
    session.configure({ config: { model: 'claude-x', reasoningEffort: 'high' } })
    session.startTurn('q')
    session.startStep()
    const [one] = session.reply([{ type: 'reasoning', text: 'hm', signature: 's' }, toolCall('c', 'look')])
    await session.runTool(one, () => [
      ...text('here'),
      { type: 'image', blob: session.putBlob(Buffer.from('x'), 'image/png') },
    ])
    session.configure({ config: { model: name, reasoningEffort: 'high' } })
    const sent = await session.request('gemini')
    expect([
      FAULTS_OF.gemini({ ...sent, model: name }),
      sent.contents.length,
      JSON.stringify(sent).includes('"eA=="'),
    ]).toEqual([[], length, true])
  })

  test('that names cached content is incomplete, and no key in it is stored', async () => {
    const key = 'a-key-0123456789-abcdef'
    const tools = [{ mcpServers: [{ name: 'm', streamableHttpTransport: { headers: { authorization: key } } }] }]
    const { store, log } = await recorded(
      [[{ contents: [question], cachedContent: 'cachedContents/1', tools }, answer]],
      { path: `${PATH}?key=${key}x` },
    )
    expect((await log.request({ at: '1.1' })).reasons).toEqual([expect.stringContaining('cached content')])
    expect(JSON.stringify(contents(store.dir))).not.toContain(key)
  })

  test("differs from another in a tool of Google's own, and not in ids or signatures", async () => {
    const { store, log } = await recorded([[body, answer]])
    const other = { ...body, tools: body.tools.with(0, { googleSearch: { excludeDomains: ['x'] } }) }
    const same = await recorded(
      [[body, piece([{ ...call('Paris', { id: 'x' }), thoughtSignature: 'eA==' }, call('Lyon')], 'STOP')]],
      { store, id: 'same' },
    )
    const changed = await recorded([[other, answer]], { store, id: 'changed' })
    expect([(await diff(log, same.log)).same, (await diff(log, changed.log)).changes.map(({ part }) => part)]).toEqual([
      true,
      ['tools'],
    ])
  })

  test('to another model is a miss, and goes live to the model that is asked for', async () => {
    const { store } = await recorded([[body, answer]])
    const sent = []
    const fetch = async (url, init) => (
      sent.push([new URL(url).pathname, JSON.parse(init.body)]),
      Response.json(answer)
    )
    const replayer = await replay(store, 'run', { liveOnMiss: true, model: 'gemini-9', fetch })
    await post(replayer.fetch, PATH.replace('flash', 'pro'), body)
    await replayer.close()
    expect(sent).toEqual([['/v1/models/gemini-9:generateContent', body]])
  })
})

test('a fixture that holds its calls as exchanges, as earlier releases stored them, still replays', async () => {
  const store = await tempStore()
  const session = await store.create('old')
  const [body, answer] = [{ contents: [question] }, JSON.stringify(piece([{ text: 'a' }], 'STOP'))]
  const digest = createHash('sha256').update(JSON.stringify(body)).digest('hex')
  const blob = session.putBlob(Buffer.from(answer), 'application/json')
  session.append('http/exchange', { method: 'POST', path: `/v1${PATH}`, digest, status: 200, headers: {}, body: blob })
  await session.close()
  const replayer = await replay(store, 'old')
  expect(await (await post(replayer.fetch, PATH, body)).text()).toBe(answer)
  await replayer.close()
})
