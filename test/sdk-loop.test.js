// A loop that hands each provider's SDK its request, and hands back what the SDK returns.
import Anthropic from '@anthropic-ai/sdk'
import { GoogleGenAI } from '@google/genai'
import OpenAI from 'openai'
import { describe, expect, test } from 'vitest'
import { replay } from '../src/index.ts'
import { eventsOf, findingsOf, tempStore, text, toolCall } from './support/index.js'
import { ANSWER, weatherProvider } from './support/provider.js'

const anthropic = (url) => new Anthropic({ baseURL: url, apiKey: 'none' }).messages
const openai = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'none' })
const gemini = (baseUrl) => {
  const { models } = new GoogleGenAI({ apiKey: 'none', httpOptions: { baseUrl } })
  const create = ({ stream, ...body }) =>
    models[stream ? 'generateContentStream' : 'generateContent']({
      model: 'script-1',
      contents: body.contents,
      config: { httpOptions: { extraBody: body } },
    })
  return { create }
}
const APIS = {
  anthropic: { api: anthropic, final: 'finalMessage' },
  openai: {
    api: (url) => openai(url).chat.completions,
    final: 'finalChatCompletion',
    more: { stream_options: { include_usage: true } },
  },
  responses: { api: (url) => openai(url).responses, final: 'finalResponse' },
  gemini: { api: gemini },
}

const WAYS = {
  'a whole response': async (session, api, body) => session.reply(await api.create(body)),
  'a raw stream': async (session, api, body, { more }) => {
    for await (const event of await api.create({ ...body, ...more, stream: true })) session.chunk(event)
    return session.reply()
  },
  "the SDK's stream helper": async (session, api, body, { more, final }) => {
    const stream = api.stream({ ...body, ...more })
    for await (const event of stream) session.chunk(event)
    return session.reply(await stream[final]())
  },
}

async function inStep() {
  const session = await (await tempStore()).create('s')
  session.startTurn('go')
  session.startStep()
  return session
}

describe.each(Object.keys(APIS))('%s', (format) => {
  test.each(Object.keys(WAYS).filter((way) => APIS[format].final || !way.includes('helper')))(
    'a loop on %s finds the calls, counts the tokens, and sends the results back',
    async (way) => {
      const [store, provider] = [await tempStore(), await weatherProvider()]
      const session = await store.create('s')
      const parameters = { type: 'object', properties: { city: { type: 'string' } } }
      session.configure({ config: { model: 'script-1' }, tools: [{ name: 'weather', parameters }] })
      session.startTurn('How is the weather?')
      const cities = []
      for (let calls; calls?.length !== 0; session.endStep()) {
        session.startStep()
        calls = await WAYS[way](session, APIS[format].api(provider.url), await session.request(format), APIS[format])
        for (const call of calls) await session.runTool(call, ({ city }) => (cities.push(city), 'sunny'))
      }
      session.endTurn()
      // The provider gives its last answer only once it has been sent three results as results.
      expect(session.deriveMessages().at(-1).content).toEqual(text(ANSWER))
      expect(cities).toEqual(['Paris', '北京', 'Lyon'])
      const { usage, attempts } = await (await store.get('s')).trajectory()
      expect(usage).toMatchObject({ inputTokens: 90, outputTokens: 21 })
      const events = await eventsOf(store, 's')
      const cited = events[attempts.at(-1).endSeq].sourceEventSeqs ?? []
      expect(cited.map((seq) => events[seq].data.chunk.text).join('')).toBe(way === 'a whole response' ? '' : ANSWER)
      expect(await findingsOf(store)).toEqual([])
    },
  )
})

const TOOL_USE = { type: 'tool_use', id: 'a', name: 'read', input: {} }
const CHAT_CALL = { id: 'a', type: 'function', function: { name: 'read', arguments: '{}' } }

test.each([
  ["Anthropic's blocks as a reply", (session) => session.reply([...text('Looking'), TOOL_USE])],
  ["Responses' items as a reply", (session) => session.reply([{ type: 'function_call', call_id: 'a', name: 'read' }])],
  [
    'a chat message as a reply',
    (session) => session.reply({ role: 'assistant', content: null, tool_calls: [CHAT_CALL] }),
  ],
  ['a failed response', (session) => session.reply({ object: 'response', status: 'failed', output: [] })],
  ["Anthropic's usage", (session) => session.reply('hi', { usage: { input_tokens: 3, output_tokens: 1 } })],
  ["OpenAI's usage in a chunk", (session) => session.chunk({ type: 'usage', usage: { prompt_tokens: 3 } })],
  ["Anthropic's image", (session) => session.inject([{ type: 'image', source: { type: 'url', url: 'x' } }], 'user')],
  ["OpenAI's image", (session) => session.startTurn([{ type: 'image_url', image_url: { url: 'x' } }])],
  ["Responses' text as a summary", (session) => session.compact([{ type: 'input_text', text: 'x' }])],
  ["Anthropic's call", (session) => session.runTool(TOOL_USE, () => 'ran')],
  ["OpenAI's call", (session) => session.runTool(CHAT_CALL, () => 'ran')],
  ["Anthropic's tool", (session) => session.configure({ config: {}, tools: [{ name: 'a', input_schema: {} }] })],
  [
    'a stream that has not ended',
    (session) => (session.chunk({ type: 'message_start', message: {} }), session.reply()),
  ],
  [
    'a stream that failed',
    (session) => (session.chunk({ type: 'error', error: { message: 'Overloaded' } }), session.reply()),
  ],
])('a helper refuses %s, and logs nothing', async (_name, misuse) => {
  const session = await inStep()
  const { seq } = session
  await expect(async () => misuse(session)).rejects.toMatchObject({ code: 'USAGE' })
  expect(session.seq).toBe(seq)
})

test('append, a seed and a copy take any block, and a helper takes a block of your own', async () => {
  const store = await tempStore()
  const data = { id: 'u', role: 'user', content: [TOOL_USE], source: { kind: 'user' } }
  const session = await store.create('s', { seed: [{ type: 'user/message', data, surfaceOp: 'append' }] })
  session.append('user/message', data, { surfaceOp: 'append' })
  session.inject([{ type: 'document', title: 'mine' }], 'user')
  await store.copy('s', 'copy')
  const messages = await (await store.get('copy')).messages()
  expect(messages.map(({ content }) => content[0].type)).toEqual(['tool_use', 'tool_use', 'document'])
})

test("a retry starts a new stream, and a provider's own tool goes back as it came", async () => {
  const session = await inStep()
  const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'dsl' } }
  const start = (block) => [
    { type: 'message_start', message: { usage: { input_tokens: 1 } } },
    { type: 'content_block_start', index: block === search ? 0 : 1, content_block: block },
  ]
  for (const event of start(TOOL_USE)) session.chunk(event)
  session.fail({ message: 'cut off' })
  for (const event of [...start(search), { type: 'message_delta', delta: { stop_reason: 'pause_turn' } }])
    session.chunk(event)
  expect(session.reply()).toEqual([])
  expect((await session.request('anthropic')).messages.at(-1).content).toEqual([search])
})

test('what does not fit a response is kept or unknown, and never empty', async () => {
  const session = await inStep()
  const nameless = { id: 'b', type: 'function', function: { arguments: '{}' } }
  const message = { tool_calls: [{ id: 'a', function: { name: 'read', arguments: { path: 'x' } } }, nameless] }
  session.reply({ choices: [{ message }], usage: { prompt_tokens: 'many' } })
  const { data } = [...session.events()].at(-1)
  expect(data.message.content).toEqual([toolCall('a', 'read', '{"path":"x"}'), nameless])
  expect(data).not.toHaveProperty('usage')
})

/** Scripted: an Anthropic stream of one block. */
function streamBlock(session, block, delta, reason) {
  session.chunk({ type: 'message_start', message: { type: 'message', content: [] } })
  session.chunk({ type: 'content_block_start', index: 0, content_block: block })
  session.chunk({ type: 'content_block_delta', index: 0, delta })
  session.chunk({ type: 'message_delta', delta: { stop_reason: reason } })
  return session.reply()
}

test('a call that the token limit cut short keeps its text, and its tool does not run', async () => {
  const session = await inStep()
  const delta = { type: 'input_json_delta', partial_json: '{"only":"ol' }
  const [call] = streamBlock(session, { type: 'tool_use', id: 'c', name: 'rm', input: {} }, delta, 'max_tokens')
  expect(call.arguments).toBe('{"only":"ol')
  expect(await session.runTool(call, () => 'ran')).toMatchObject({ isError: true })
})

test("a streamed compaction keeps the provider's summary", async () => {
  const session = await inStep()
  streamBlock(
    session,
    { type: 'compaction', content: null },
    { type: 'compaction_delta', content: 'So far' },
    'end_turn',
  )
  expect(JSON.stringify(session.deriveMessages().at(-1).content)).toContain('So far')
})

test('a custom tool gets its input as text', async () => {
  const session = await inStep()
  const output = [{ type: 'custom_tool_call', call_id: 'c', name: 'sh', input: 'ls -l' }]
  const [call] = session.reply({ status: 'completed', output })
  expect((await session.runTool(call, (input) => `ran ${input}`)).content).toEqual(text('ran ls -l'))
})

test("a message of dsl's is not taken for a provider's response", async () => {
  const session = await inStep()
  expect(() => session.reply({ role: 'assistant', content: [toolCall('c')] })).toThrow('no response with an answer')
})

const SHELL_CALL = { id: 'c', type: 'custom', custom: { name: 'sh', input: 'ls -l' } }

test.each([
  ['whole', (session) => session.reply({ choices: [{ message: { tool_calls: [SHELL_CALL] } }] })],
  [
    'streamed',
    (session) => {
      session.chunk({
        choices: [{ delta: { tool_calls: [{ index: 0, ...SHELL_CALL }] }, finish_reason: 'tool_calls' }],
      })
      return session.reply()
    },
  ],
])('a custom call of Chat Completions, %s, runs on its text and goes back as it came', async (_name, answer) => {
  const session = await inStep()
  const [call] = answer(session)
  expect((await session.runTool(call, (input) => `ran ${input}`)).content).toEqual(text('ran ls -l'))
  expect((await session.request('openai')).messages.at(-2).tool_calls).toEqual([SHELL_CALL])
})

test.each(['queued', 'in_progress', 'cancelled'])('a response that is %s is no answer', async (status) => {
  const session = await inStep()
  expect(() => session.reply({ object: 'response', status, output: [] })).toThrow('no response with an answer')
})

test.each([
  ['max_output_tokens', 'max-tokens'],
  ['content_filter', 'content_filter'],
])('a response that %s cut short finishes with %s, and replays so', async (reason, finish) => {
  const store = await tempStore()
  const session = await store.create('s')
  session.startTurn('go')
  session.startStep()
  const body = JSON.stringify(await session.request('responses'))
  session.reply({ status: 'incomplete', incomplete_details: { reason }, output: [] })
  expect([...session.events()].at(-1).data.finish).toBe(finish)
  const response = await (await replay(store, 's')).fetch('http://localhost/responses', { method: 'POST', body })
  expect(await response.json()).toMatchObject({ status: 'incomplete', incomplete_details: { reason } })
})
