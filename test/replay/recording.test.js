import { once } from 'node:events'
import fs from 'node:fs'
import { request as httpRequest } from 'node:http'
import { dirname } from 'node:path'
import OpenAI from 'openai'
import { expect, onTestFinished, test, vi } from 'vitest'
import { record, replay } from '../../src/index.ts'
import { startProxy } from '../../src/replay/proxy.ts'
import { upstreamsFrom } from '../../src/replay/upstreams.ts'
import {
  BIN,
  contents,
  dsl,
  eventsOf,
  findingsOf,
  messagesOf,
  scriptedSession,
  segmentFiles,
  start,
  tempStore,
  texts,
} from '../support/index.js'
import { chatCall, completion, post, rawServer } from '../support/provider.js'

const user = (content) => ({ role: 'user', content })
const typesOf = async (store, id, pattern) =>
  (await eventsOf(store, id)).map(({ type }) => type).filter((type) => pattern.test(type))

async function chatRecorder(answer) {
  const store = await tempStore()
  const recorder = await record(store, 'run', {
    fetch: async (_url, init) => completion(await answer(JSON.parse(init.body))),
  })
  const ask = async (messages, more) =>
    (await (await post(recorder.fetch, '/chat/completions', { model: 'm', messages, ...more })).json()).choices[0]
      .message
  return { store, recorder, ask }
}

async function proxied(handle, upstream) {
  const proxy = await startProxy(handle, upstreamsFrom(upstream, {}))
  onTestFinished(proxy.close)
  return new OpenAI({ baseURL: proxy.env.OPENAI_BASE_URL, apiKey: 'a-key-of-more-than-sixteen-chars' })
}

test('trimmed, edited and compacted history are surface changes, and nothing is stored twice', async () => {
  const { store, recorder, ask } = await chatRecorder(({ messages }) => ({
    content: `answer to ${messages.at(-1).content}`,
  }))
  let history = []
  for (const [prompt, change] of [
    ['first', (all) => all],
    ['second', (all) => all],
    ['third', (all) => all.slice(2)],
    ['fourth', (all) => all.with(0, user('second, edited'))],
    ['fifth', (all) => [user('a summary'), ...all.slice(-2)]],
  ]) {
    history = [...change(history), user(prompt)]
    history.push(await ask(history))
  }
  await recorder.close()
  expect(await typesOf(store, 'run', /^surface/)).toEqual(['surface/set', 'surface/edit', 'surface/set'])
  expect(await typesOf(store, 'run', /message$/)).toHaveLength(11)
  expect(texts(await messagesOf(store, 'run', '5.1'))).toEqual(['a summary', 'fourth', 'answer to fourth', 'fifth'])
})

test('a moved cache mark is no surface change and no new header, even if the spelling changes with it', async () => {
  const store = await tempStore()
  const recorder = await record(store, 'run', {
    fetch: async () => Response.json({ content: [{ type: 'text', text: 'ok' }] }),
  })
  const marked = (text) => [{ type: 'text', text, cache_control: { type: 'ephemeral' } }]
  const history = []
  for (const prompt of ['one', 'two', 'three']) {
    await post(recorder.fetch, '/messages', {
      model: 'm',
      system: prompt === 'two' ? marked('Rules.') : [{ type: 'text', text: 'Rules.' }],
      messages: [...history, user(marked(prompt))],
    })
    history.push(user(prompt), { role: 'assistant', content: 'ok' })
  }
  await recorder.close()
  expect(await typesOf(store, 'run', /^surface|header/)).toEqual(['request/header'])
})

test('side conversations and concurrent subagents become linked sessions, and replay in any order', async () => {
  const tools = [{ type: 'function', function: { name: 'run' } }]
  const system = (content) => ({ role: 'system', content })
  const { store, recorder, ask } = await chatRecorder(({ messages }) =>
    messages.at(-1).content === 'Split the work.'
      ? { tool_calls: ['left', 'right'].map((half) => chatCall(half, `{"task":"Do the ${half} half"}`)) }
      : { content: `done with ${messages.at(-1).content}` },
  )
  async function agent(send, order) {
    const main = [system('Lead.'), user('Split the work.')]
    main.push(await send(main, { tools }))
    const helper = async (half) => {
      const own = [system('Help.'), user(`Do the ${half} half`)]
      return send([...own, await send(own), user(`Check the ${half}`)])
    }
    await Promise.all(order.map(helper))
    main.push(...['left', 'right'].map((half) => ({ role: 'tool', tool_call_id: half, content: half })))
    main.push(await send(main, { tools }))
    await send([system('Write a title.'), ...main.slice(1), user('Title?')])
    return send([...main, user('Thanks.')], { tools })
  }
  const result = await agent(ask, ['left', 'right'])
  await recorder.close()
  const links = (await store.list()).map(({ id, meta }) => [id, meta.subagentOf?.callId])
  expect(links).toEqual([
    ['run', undefined],
    ['run-sub-1', 'left'],
    ['run-sub-2', 'right'],
    ['run-sub-3', undefined],
  ])
  expect([
    await typesOf(store, 'run', /^surface|header/),
    await messagesOf(store, 'run-sub-2'),
    await findingsOf(store),
  ]).toMatchObject([['request/header'], { length: 4 }, []])
  await store.copy('run', 'copy')
  const replayer = await replay(store, 'copy')
  const send = async (messages, more) =>
    (await (await post(replayer.fetch, '/chat/completions', { model: 'm', messages, ...more })).json()).choices[0]
      .message
  expect(await agent(send, ['right', 'left'])).toEqual(result)
  await replayer.close()
})

test('history that the provider keeps is rebuilt, or said to be missing', async () => {
  const store = await tempStore()
  const output = [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'hi' }] }]
  const recorder = await record(store, 'run', { fetch: async () => Response.json({ id: 'resp_1', output }) })
  for (const body of [
    { input: 'one' },
    { input: 'two', previous_response_id: 'resp_1' },
    { input: 'three', previous_response_id: 'older' },
  ])
    await post(recorder.fetch, '/responses', body)
  await recorder.close()
  const log = await store.get('run')
  expect([
    texts(await log.messages({ at: '2.1' })),
    (await log.request({ at: '2.1' })).fidelity,
    (await log.request({ at: '3.1' })).fidelity,
  ]).toEqual([['one', 'hi', 'two'], 'exact', 'incomplete'])
})

test('a request may go on from any earlier response that the provider keeps', async () => {
  const store = await tempStore()
  let count = 0
  const answer = async () => {
    const content = [{ type: 'output_text', text: `answer ${++count}` }]
    return Response.json({ id: `resp_${count}`, output: [{ type: 'message', role: 'assistant', content }] })
  }
  const recorder = await record(store, 'run', { fetch: answer })
  for (const [input, previous] of [['one'], ['two', 'resp_1'], ['three', 'resp_2'], ['two again', 'resp_1']])
    await post(recorder.fetch, '/responses', { input, previous_response_id: previous })
  await recorder.close()
  const request = await (await store.get('run')).request({ at: '4.1' })
  expect(texts(request.messages)).toEqual(['one', 'answer 1', 'two again'])
  expect(request.fidelity).toBe('exact')
})

test('a request is durable before it goes out, and one that cannot be logged does not go out', async () => {
  let seen
  const { store, recorder, ask } = await chatRecorder(
    () => ((seen = fs.readFileSync(segmentFiles(store, 'run')[0], 'utf8')), { content: 'ok' }),
  )
  await ask([user('first')], { mcp_servers: [{ url: 'u', authorization_token: 'a-token-for-the-server' }] })
  expect([seen.includes('request/sent'), seen.includes('a-token-for-the-server')]).toEqual([true, false])
  fs.rmSync(segmentFiles(store, 'run')[0])
  seen = undefined
  const refused = await post(recorder.fetch, '/chat/completions', { messages: [user('second')] })
  expect([refused.status, (await refused.json()).error.message, seen]).toEqual([
    400,
    expect.stringContaining('was not sent'),
    undefined,
  ])
  await expect(recorder.close()).rejects.toMatchObject({ code: 'FILES_CHANGED' })
})

test('through the proxy, chunks pass as they arrive, and errors, retries, breaks, aborts and other endpoints replay', async () => {
  const store = await tempStore()
  const delta = (content, finish) =>
    `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content }, finish_reason: finish }] })}\n\n`
  let [attempts, release] = [0, () => {}]
  const upstream = await rawServer(({ request, response, body }) => {
    const send = (status, value) =>
      response
        .writeHead(status, { 'content-type': 'application/json', 'retry-after-ms': '1', 'set-cookie': 'secret-cookie' })
        .end(JSON.stringify(value))
    if (request.url === '/v1/embeddings') return send(200, { data: [{ embedding: [1, 2] }] })
    if (body.includes('denied')) return send(401, { error: { message: `Bad key ${request.headers.authorization}` } })
    if (body.includes('flaky') && ++attempts < 3)
      return attempts === 1 ? send(429, { error: { message: 'slow down' } }) : response.destroy()
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(delta('first'))
    // The rest is sent only once the agent has seen the first piece.
    release = () =>
      body.includes('broken')
        ? response.destroy()
        : body.includes('aborted') || response.end(`${delta(' second', 'stop')}data: [DONE]\n\n`)
  })
  async function agent(client) {
    const outcomes = [(await client.embeddings.create({ model: 'e', input: 'x', encoding_format: 'float' })).data]
    for (const prompt of ['flaky', 'broken', 'denied', 'aborted']) {
      try {
        for await (const chunk of await client.chat.completions.create({
          model: 'm',
          messages: [user(prompt)],
          stream: true,
        })) {
          outcomes.push(chunk.choices[0].delta.content)
          if (prompt === 'aborted') break
          if (outcomes.at(-1) === 'first') release()
        }
      } catch (error) {
        outcomes.push(error.status ?? 'connection')
      }
    }
    return outcomes
  }
  const recorder = await record(store, 'run')
  const outcomes = await agent(await proxied(recorder.fetch, upstream))
  await vi.waitFor(async () => expect(await typesOf(store, 'run', /failed/)).toHaveLength(5))
  await recorder.close()
  expect(outcomes.slice(1)).toEqual(['first', ' second', 'first', 'connection', 401, 'first'])
  const failures = (await eventsOf(store, 'run'))
    .filter(({ type }) => type === 'request/failed')
    .map(({ data }) => [data.turn, data.error.message])
  expect(failures).toEqual([
    [1, 'slow down'],
    [1, 'the connection failed'],
    [2, 'the connection failed'],
    [3, 'Bad key Bearer [not stored]'],
    [4, 'the agent gave up on the call'],
  ])
  expect([JSON.stringify(contents(store.dir)), await findingsOf(store)]).toEqual([
    expect.not.stringMatching(/sixteen|secret-cookie/),
    [],
  ])
  release = () => {}
  const replayer = await replay(store, 'run')
  expect(await agent(await proxied(replayer.fetch, upstream))).toEqual(outcomes)
  await replayer.close()
  expect(attempts).toBe(3)
})

test('paths and patterns can be ignored, and nothing else is', async () => {
  const { store, recorder, ask } = await chatRecorder(() => ({ content: 'ok' }))
  await ask([{ ...user('Today is 2026-01-01.'), name: 'a' }], { metadata: { run: 1 } })
  await recorder.close()
  const later = { model: 'm', messages: [{ ...user('Today is 2027-02-02.'), name: 'b' }], metadata: { run: 2 } }
  const ignore = [/\d{4}-\d\d-\d\d/, 'messages[*].name', 'metadata.run']
  const statusWith = async (rules, body = later) =>
    (await post((await replay(store, 'run', { ignore: rules })).fetch, '/chat/completions', body)).status
  expect(await statusWith(ignore)).toBe(200)
  for (const index of ignore.keys()) expect(await statusWith(ignore.toSpliced(index, 1))).toBe(400)
  expect(await statusWith(ignore, { ...later, unknown_field: 1 })).toBe(400)
})

test('the proxy serves its own client only: not without the token, not under another host, and not a web page', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's', ['one'])
  const server = start([BIN, 'replay', 's', '--serve', '--json', '--store', store.dir])
  await server.started
  const url = new URL(`${JSON.parse(server.output.stdout).OPENAI_BASE_URL}/chat/completions`)
  const body = JSON.stringify(await (await store.get('s')).request({ at: '1.1', format: 'openai' }))
  const status = async (options) =>
    (await once(httpRequest(url, { method: 'POST', ...options }).end(body), 'response'))[0].resume().statusCode
  expect(url.hostname).toBe('127.0.0.1')
  for (const options of [
    { path: '/openai/chat/completions' },
    { headers: { host: 'example.test' } },
    { headers: { origin: 'http://example.test' } },
    { headers: { 'sec-fetch-site': 'cross-site' } },
  ]) {
    expect(await status(options)).toBe(403)
  }
  expect(await status()).toBe(200)
  server.child.kill('SIGINT')
  expect(await server.done).toMatchObject({ status: 1, stderr: expect.stringContaining('starting with step 1.2 of s') })
})

test('record passes on the exit code, and takes the upstream from the option, then the variable, then the provider', async () => {
  const store = await tempStore()
  const paths = []
  const upstream = await rawServer(({ request, response }) => (paths.push(request.url), response.end('{}')))
  const program = 'await fetch(process.env.ANTHROPIC_BASE_URL + "/v1/models?beta=true"); process.exit(7)'
  const { status } = await start(
    [BIN, 'record', 'run', '--upstream', upstream, '--', process.execPath, '--input-type=module', '-e', program],
    { cwd: dirname(store.dir) },
  ).done
  expect([status, paths, (await eventsOf(store, 'run')).at(-1).data]).toEqual([
    7,
    ['/v1/models?beta=true'],
    { exitCode: 7 },
  ])
  expect(dsl(store, ['record', 'quiet', '--upstream', upstream, '--', 'no-such-program'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('could not run'),
  })
  expect((await store.list()).map(({ id }) => id)).toEqual(['run'])
  expect(
    Object.fromEntries(upstreamsFrom(undefined, { OPENAI_BASE_URL: 'http://gateway.test/x' }).bases),
  ).toMatchObject({
    openai: 'http://gateway.test/x',
    anthropic: 'https://api.anthropic.com/v1',
  })
})
