// Going on from a session: in the format that it was recorded in, and in the others.
import { createHash } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { diff, record, redact, replay } from '../../src/index.ts'
import { eventsOf, tempStore, text, toolCall } from '../support/index.js'
import { post } from '../support/provider.js'
import { FAULTS_OF } from '../support/provider-rules.js'

const PATHS = { openai: '/chat/completions', anthropic: '/messages', responses: '/responses' }
const FORMATS = Object.keys(PATHS)
const question = { role: 'user', content: 'q' }
const schema = { type: 'object', properties: {} }
const ephemeral = { cache_control: { type: 'ephemeral' } }

/** Records calls, each a request and its answer. */
async function recorded(format, calls, id = 'run', store = undefined) {
  store ??= await tempStore()
  const answers = calls.map(([, answer]) => answer)
  const recorder = await record(store, id, { fetch: async () => Response.json(answers.shift()) })
  for (const [request] of calls) await (await post(recorder.fetch, PATHS[format], request)).text()
  await recorder.close()
  return store
}

/** A session that has had an answer, and has run its calls. */
async function answered(answer, { config = { model: 'm' }, later = config, result = () => 'ok' } = {}) {
  const store = await tempStore()
  const session = await store.create('s')
  session.configure({ config })
  session.startTurn('q')
  session.startStep()
  for (const call of session.reply(answer)) await session.runTool(call, result)
  session.endStep()
  session.configure({ config: later })
  session.startStep()
  return Object.assign(session, { store })
}

async function nextRequest(store, format, change = () => {}) {
  const session = await store.open('run')
  change(session)
  session.startTurn('more')
  session.startStep()
  await session.request(format)
  const body = await session.request(format)
  await session.close()
  expect(await (await store.get('run')).request({ format })).toEqual(body)
  return body
}

describe('a history that providers would refuse', () => {
  const long = `call_${'x'.repeat(70)}`
  const freeform = { ...toolCall('f', 'patch', '*** Begin'), custom: true }

  test.each([
    ['ids that are too long, and differ at the end', [toolCall(`${long}|1`), toolCall(`${long}|2`)]],
    ['calls with no id, or one id', [toolCall(''), toolCall('a'), toolCall('a')]],
    ['free text and broken JSON for arguments', [freeform, toolCall('b', 'read', '{"pa'), toolCall('c', 'read', '')]],
    ['a name with a dot, which no tool has', [toolCall('a', 'fs.read')]],
    ['reasoning and no more', [{ type: 'reasoning', text: 'hm', encrypted: 'e' }]],
    ['an error that says nothing', [toolCall('a')], () => Promise.reject(new Error(' '))],
  ])('is mended: %s', async (_name, answer, result) => {
    const session = await answered(answer, { result })
    for (const format of Object.keys(FAULTS_OF))
      expect(FAULTS_OF[format](await session.request(format)), format).toEqual([])
  })

  test('is mended: an image of a type that no provider reads', async () => {
    const session = await answered('a')
    session.inject([{ type: 'image', blob: session.putBlob(Buffer.from('<svg/>'), 'image/svg+xml') }], 'user')
    for (const format of Object.keys(FAULTS_OF))
      expect(FAULTS_OF[format](await session.request(format)), format).toEqual([])
  })

  test('keeps each result with its call, and the free text', async () => {
    const session = await answered(
      [toolCall(`${long}|1`, 'read', '{"n":1}'), toolCall(`${long}|2`, 'read', '{"n":2}'), freeform],
      {
        result: (input) => String(input.n ?? input),
      },
    )
    const [, { tool_calls: calls }, ...results] = (await session.request('openai')).messages
    expect(
      calls.map(({ id, function: call }) => [call.arguments, results.find((one) => one.tool_call_id === id).content]),
    ).toEqual([
      ['{"n":1}', '1'],
      ['{"n":2}', '2'],
      ['{"input":"*** Begin"}', '*** Begin'],
    ])
  })

  test("leaves a tool's own name alone, so that the program finds it again", async () => {
    const session = await answered([toolCall('a', 'fs.read')])
    session.configure({ config: { model: 'm' }, tools: [{ name: 'fs.read' }] })
    expect(JSON.stringify(await session.request('openai')).match(/fs.read/g)).toEqual(['fs.read', 'fs.read'])
  })

  test('replays for an agent that sends it unmended', async () => {
    const session = await answered([toolCall(long, 'read', '{"pa')])
    const [{ content }] = session.deriveMessages().filter(({ role }) => role === 'tool')
    session.reply('done')
    await session.close()
    const replayer = await replay(session.store, 's')
    const first = await (await post(replayer.fetch, PATHS.openai, { model: 'm', messages: [question] })).json()
    const messages = [
      question,
      first.choices[0].message,
      { role: 'tool', tool_call_id: long, content: content[0].text },
    ]
    expect((await post(replayer.fetch, PATHS.openai, { model: 'm', messages })).status).toBe(200)
    await replayer.close()
  })
})

describe('settings', () => {
  test.each([
    ['o3', 'max_completion_tokens'],
    ['openai/gpt-5.4', 'max_completion_tokens'],
    ['gpt-35-turbo', 'max_tokens'],
    ['deepseek-chat', 'max_tokens'],
  ])('%s is given its limit as %s', async (model, name) => {
    const { messages: _, ...settings } = await (
      await answered('a', { config: { model, maxTokens: 9 } })
    ).request('openai')
    expect(settings).toEqual({ model, [name]: 9 })
  })

  test('that are no text, as a foreign log may have them, do not stop a request', async () => {
    const odd = { toString: 0 }
    const session = await answered('a', { config: { model: odd, reasoningEffort: odd } })
    session.inject([{ type: 'image', url: odd }], 'user')
    for (const format of Object.keys(FAULTS_OF))
      expect(JSON.stringify(await session.request(format))).toContain('image not available')
  })

  test('an effort of "off" is left out', async () => {
    const session = await answered('a', { config: { model: 'm', reasoningEffort: 'off' } })
    for (const format of Object.keys(FAULTS_OF))
      expect(JSON.stringify(await session.request(format))).not.toContain('effort')
  })

  test('a recorded limit keeps its name, whatever the model is called', async () => {
    const request = { model: 'ours', max_completion_tokens: 9, messages: [question] }
    const store = await recorded('openai', [[request, { choices: [{ message: { content: 'a' } }] }]])
    const longer = (session) => session.configure({ config: { model: 'ours', maxTokens: 20 } })
    expect(await nextRequest(store, 'openai', longer)).toMatchObject({ max_completion_tokens: 20 })
  })

  test('the effort and the limit are read from either API, and can be changed', async () => {
    const chat = await recorded('openai', [
      [
        { model: 'o3', max_completion_tokens: 9, reasoning_effort: 'low', messages: [question] },
        { choices: [{ message: { content: 'a' } }] },
      ],
    ])
    expect(await nextRequest(chat, 'responses')).toMatchObject({ max_output_tokens: 9, reasoning: { effort: 'low' } })
    const store = await recorded('responses', [
      [{ model: 'o3', reasoning: { effort: 'low', summary: 'auto' }, input: 'q' }, { output: [] }],
    ])
    expect(await nextRequest(store, 'openai')).toMatchObject({ reasoning_effort: 'low' })
    const harder = (session) =>
      session.configure({ config: { ...session.requestHeader.config, reasoningEffort: 'high' } })
    expect((await nextRequest(store, 'responses', harder)).reasoning).toEqual({ effort: 'high', summary: 'auto' })
  })
})

describe("a maker's sealed reasoning", () => {
  const answer = [
    { type: 'reasoning', text: 'hm', signature: 'sealed' },
    { type: 'reasoning', text: '', encrypted: 'sealed' },
    ...text('a'),
  ]

  test.each([
    ['glm-4.6', 'claude-sonnet-4-6', false],
    ['grok-4', 'gpt-5.4', false],
    ['claude-opus-4-5', 'us.anthropic.claude-sonnet-4-6', true],
    ['gpt-5.4', 'our-deployment', true],
  ])('from %s to %s is sent: %s', async (from, to, isSent) => {
    const session = await answered(answer, { config: { model: from }, later: { model: to } })
    for (const format of ['anthropic', 'responses'])
      expect(JSON.stringify(await session.request(format)).includes('sealed')).toBe(isSent)
  })

  test('goes back to a gateway that answers under another name, and not on to another maker', async () => {
    const content = [{ type: 'thinking', thinking: 'hm', signature: 'sealed' }]
    const response = { type: 'message', model: 'glm-4.6', content, stop_reason: 'end_turn' }
    const session = await answered(response, { config: { model: 'claude-sonnet-4-6' } })
    expect(JSON.stringify(await session.request('anthropic'))).toContain('sealed')
    const models = { config: { model: 'anthropic/claude-sonnet-4-6' }, later: { model: 'gpt-4o' } }
    const switched = await answered(OWN.openai.response(OWN.openai.items), models)
    expect(FAULTS_OF.openai(await switched.request('openai'))).toEqual([])
  })

  test('goes back from the item that pi keeps', async () => {
    const thinkingSignature = JSON.stringify({
      id: 'rs_1',
      type: 'reasoning',
      encrypted_content: 'sealed',
      summary: [],
    })
    const session = await answered([{ type: 'reasoning', text: '', thinkingSignature }, ...text('a')])
    expect((await session.request('responses')).input[1]).toEqual({
      type: 'reasoning',
      summary: [],
      encrypted_content: 'sealed',
    })
  })
})

const search = (id, query = 'dsl') => [
  { type: 'server_tool_use', id, name: 'web_search', input: { query } },
  {
    type: 'web_search_tool_result',
    tool_use_id: id,
    content: [{ type: 'web_search_result', url: 'u', encrypted_content: id }],
  },
  { type: 'text', text: 'Found.', citations: [{ type: 'web_search_result_location', url: 'u', encrypted_index: id }] },
]

/** For each format: a request, what the model answered to it, and the response that holds that. */
const OWN = {
  anthropic: {
    request: {
      model: 'm',
      max_tokens: 9,
      system: [
        { type: 'text', text: 'One.' },
        { type: 'text', text: 'Two.', ...ephemeral },
      ],
      tools: [
        { type: 'web_search_20250305', name: 'web_search', max_uses: 2 },
        { name: 'read', input_schema: schema, strict: true },
      ],
      messages: [{ role: 'user', content: [{ type: 'text', text: 'q', ...ephemeral }] }],
    },
    items: [{ role: 'assistant', content: search('srv_1') }],
    response: ([{ content }]) => ({ type: 'message', role: 'assistant', content, stop_reason: 'end_turn' }),
  },
  openai: {
    request: {
      model: 'm',
      tools: [
        { type: 'function', function: { name: 'read', parameters: schema, strict: true } },
        { type: 'custom', custom: { name: 'patch' } },
      ],
      messages: [
        { role: 'developer', content: 'One.' },
        { ...question, name: 'ops' },
      ],
    },
    items: [
      {
        role: 'assistant',
        content: 'a',
        reasoning_details: [{ type: 'reasoning.encrypted', data: 'e' }],
        tool_calls: [
          {
            id: `call_${'x'.repeat(50)}`,
            type: 'function',
            function: { name: 'read', arguments: '{}' },
            extra_content: { google: { thought_signature: 's' } },
          },
        ],
      },
    ],
    response: ([message]) => ({ choices: [{ message: { ...message, refusal: null, annotations: [] } }] }),
  },
  responses: {
    request: {
      model: 'm',
      tools: [
        { type: 'mcp', server_label: 'one' },
        { type: 'mcp', server_label: 'two' },
        {
          type: 'namespace',
          name: 'fs',
          description: 'Files',
          tools: [{ type: 'function', name: 'read', parameters: schema, strict: true }],
        },
        { type: 'custom', name: 'patch', format: { type: 'text' } },
      ],
      input: [{ role: 'developer', content: 'One.' }, question],
    },
    items: [
      { type: 'reasoning', id: 'rs_1', summary: [] },
      {
        type: 'message',
        id: 'msg_1',
        role: 'assistant',
        phase: 'commentary',
        content: [{ type: 'output_text', text: 'a', annotations: [] }],
      },
      { type: 'function_call', id: 'fc_1', call_id: 'c', namespace: 'fs', name: 'read', arguments: '{}' },
    ],
    response: (output) => ({ object: 'response', output }),
  },
}

const listOf = (body) => body.messages ?? body.input

describe.each(FORMATS)('a recording in the format %s', (format) => {
  const { request, items, response } = OWN[format]
  const run = () => recorded(format, [[request, response(items)]])

  test.each([
    ['as it is', () => {}, {}],
    [
      'with another model',
      (session) =>
        session.configure({ ...session.requestHeader, config: { ...session.requestHeader.config, model: 'n' } }),
      { model: 'n' },
    ],
  ])('goes on %s, and loses nothing', async (_name, change, changed) => {
    const body = await nextRequest(await run(), format, change)
    const known = [...listOf(request), ...items]
    const key = body.messages ? 'messages' : 'input'
    expect({ ...body, [key]: listOf(body).slice(0, known.length) }).toEqual({ ...request, ...changed, [key]: known })
    const [id] = /call_x+|"c"/.exec(JSON.stringify(items)) ?? ['"more"']
    expect(JSON.stringify(listOf(body).slice(known.length))).toContain(id)
  })

  test('goes on in the others with the tools that they can run', async () => {
    const store = await run()
    for (const other of Object.keys(FAULTS_OF).filter((one) => one !== format)) {
      const body = await nextRequest(store, other)
      expect(FAULTS_OF[other](body), other).toEqual([])
      const tools = body.tools.flatMap((tool) => tool.functionDeclarations ?? tool.function ?? tool)
      expect(
        tools.map((tool) => [
          tool.name,
          Object.keys((tool.parameters ?? tool.parametersJsonSchema ?? tool.input_schema).properties),
        ]),
      ).toEqual([['read', []], ...(format === 'anthropic' ? [] : [['patch', ['input']]])])
    }
  })

  test.each([false, true])('such a loop replays its own session (streamed: %s)', async (stream) => {
    const first = await answered(response(items))
    first.inject('go on', 'user')
    await first.request(format)
    first.reply('done')
    await first.close()
    const replayer = await replay(first.store, 's')
    const session = await (await tempStore()).create('again')
    session.configure({ config: { model: 'm' } })
    session.startTurn('q')
    for (const step of [1, 2]) {
      session.startStep()
      if (step === 2) session.inject('go on', 'user')
      const served = await post(replayer.fetch, PATHS[format], { ...(await session.request(format)), stream })
      const events = stream ? (await served.text()).match(/(?<=^data: )\{.*/gm) : []
      for (const event of events ?? []) session.chunk(JSON.parse(event))
      for (const call of session.reply(stream ? undefined : await served.json()))
        await session.runTool(call, () => 'ok')
      session.endStep()
    }
    await replayer.close()
    session.startStep()
    expect(listOf(await session.request(format)).slice(1, 1 + items.length)).toEqual(items)
  })

  test('a loop that hands reply() the response sends it back as it came', async () => {
    const session = await answered(response(items))
    expect(listOf(await session.request(format)).slice(1, 1 + items.length)).toEqual(items)
  })
})

describe('an answer from an SDK', () => {
  const chat = (message) => ({ choices: [{ message: { role: 'assistant', ...message } }] })

  test.each([
    ['only reasoning', { content: null, reasoning_content: 'hm' }],
    ['an empty function_call', { content: 'a', function_call: { name: '', arguments: '' } }],
    ['a channel', { content: 'a', channel: 'final' }],
  ])('with %s goes back in a form that is accepted', async (_name, message) => {
    expect(FAULTS_OF.openai(await (await answered(chat(message))).request('openai'))).toEqual([])
  })

  test("is served with what the provider's own tools did, also where the log has only its blocks", async () => {
    const session = await answered(search('srv_1').slice(0, 2))
    await session.close()
    const replayer = await replay(session.store, 's')
    const served = await post(replayer.fetch, PATHS.anthropic, { model: 'm', messages: [question] })
    expect((await served.json()).content).toEqual(search('srv_1').slice(0, 2))
  })

  test('that was copied with other content goes back with that content', async () => {
    const session = await answered(chat({ content: 'PIN 4821', newer: true }))
    const { data, seq } = [...session.events()].find(({ type }) => type === 'assistant/message')
    const marks = { surfaceOp: { op: 'replace', start: seq, end: seq }, sourceEventSeqs: [seq] }
    session.append(
      'assistant/message',
      { ...data, step: 2, message: { ...data.message, content: text('gone') } },
      marks,
    )
    expect((await session.request('openai')).messages[1]).toEqual({ role: 'assistant', content: 'gone' })
  })

  const key = `sk-proj-${createHash('sha256').update('no key').digest('hex').slice(0, 48)}`
  const pieces = key.match(/.{4}/g)
  const part = {
    type: 'output_text',
    text: key,
    logprobs: pieces.map((token) => ({ token, bytes: [...Buffer.from(token)] })),
  }

  test.each([
    ['logprobs', { output: [{ type: 'message', id: 'i', role: 'assistant', content: [part] }] }],
    ['pieces of reasoning', chat({ reasoning: key, reasoning_details: pieces.map((piece) => ({ text: piece })) })],
  ])('gives no key away through its %s', async (_name, response) => {
    const session = await answered(response)
    await session.close()
    await redact(session.store, 's', 'copy')
    const copy = JSON.stringify(await eventsOf(session.store, 'copy'))
    const joined = copy.match(/(?<="(?:token|text)":")[^"]*/g).join('')
    expect([joined.includes(key), copy.includes('"bytes"')]).toEqual([false, false])
  })
})

describe('history that the provider holds', () => {
  const answer = { id: 'msg_1', content: text('a') }
  const next = {
    model: 'm',
    thread: { type: 'continue', previous_message_id: 'msg_1' },
    messages: [{ role: 'user', content: 'more' }],
  }

  test.each([
    ['anthropic', next, answer],
    ['responses', { model: 'm', prompt: { id: 'pmpt_1' }, input: 'q' }, { output: [] }],
  ])('makes a request in the format %s incomplete', async (format, request, response) => {
    const log = await (await recorded(format, [[request, response]])).get('run')
    expect(await log.request({ at: '1.1' })).toMatchObject({
      fidelity: 'incomplete',
      reasons: [expect.stringContaining('the provider holds')],
    })
  })

  test("is known if the thread's start was recorded", async () => {
    const first = { model: 'm', thread: { type: 'create' }, messages: [question] }
    const log = await (
      await recorded('anthropic', [
        [first, answer],
        [next, answer],
      ])
    ).get('run')
    const { fidelity, messages } = await log.request({ at: '2.1' })
    expect([fidelity, messages.map(({ content }) => content[0].text)]).toEqual(['exact', ['q', 'a', 'more']])
    expect(await log.request({ at: '2.1', format: 'anthropic' })).toEqual(next)
  })
})

describe('diff', () => {
  async function changes(format, a, b) {
    const store = await recorded(format, [a], 'a')
    await recorded(format, [b], 'b', store)
    return (await diff(await store.get('a'), await store.get('b'))).changes.map(({ part, path }) => `${part} ${path}`)
  }
  const { request } = OWN.anthropic
  const found = (...args) => [request, { content: search(...args) }]

  test("finds a change in a server tool's settings, or in one of two tools of a kind", async () => {
    const changed = (format, fields) => ({
      ...OWN[format].request,
      tools: OWN[format].request.tools.with(0, { ...OWN[format].request.tools[0], ...fields }),
    })
    const [, answer] = found('srv_1')
    expect(await changes('anthropic', [request, answer], [changed('anthropic', { max_uses: 5 }), answer])).toEqual([
      'tools web_search.max_uses',
    ])
    const none = { output: [] }
    expect(
      await changes(
        'responses',
        [OWN.responses.request, none],
        [changed('responses', { server_label: 'three' }), none],
      ),
    ).toEqual(['tools mcp.server_label'])
  })

  test("finds none between a recording of an earlier release and today's of the same call", async () => {
    const body = { model: 'm', reasoning: { effort: 'low' }, input: 'q' }
    const store = await recorded('responses', [[body, { output: [] }]])
    const asBefore = (event) =>
      event.type === 'request/header'
        ? { ...event, data: { ...event.data, header: { config: { model: 'm', reasoning: body.reasoning } } } }
        : event
    await store.create('old', { seed: (await eventsOf(store, 'run')).map(asBefore) })
    expect((await diff(await store.get('old'), await store.get('run'))).changes).toEqual([])
  })

  test('finds none in the ids and encrypted parts of equal searches, and one in their queries', async () => {
    expect(await changes('anthropic', found('srv_1'), found('srv_2'))).toEqual([])
    expect(await changes('anthropic', found('srv_1'), found('srv_2', 'jq'))).toEqual([
      'messages [1].content[0].input.query',
    ])
    const searched = (id) => [
      OWN.responses.request,
      { output: [{ type: 'web_search_call', id, action: { query: 'dsl' } }] },
    ]
    expect(await changes('responses', searched('ws_1'), searched('ws_2'))).toEqual([])
  })
})
