import { dirname } from 'node:path'
import OpenAI from 'openai'
import { expect, test, vi } from 'vitest'
import { record, recordCommand, replay, replayCommand } from '../../src/index.ts'
import { eventsOf, tempStore } from '../support/index.js'
import { completion, rawServer } from '../support/provider.js'
import { chat, moveTo } from '../support/replaying.js'
import { noise, textUnder } from '../support/secrets.js'

/** No call leaves the process: the recorder's own `fetch` answers each. */
async function recorded(agent) {
  const warnings = []
  const store = await tempStore({ onWarning: (message) => warnings.push(message) })
  const recorder = await record(store, 'run', { fetch: async () => completion({ content: 'ok' }) })
  await agent(recorder.fetch)
  await recorder.close()
  return { store, warnings }
}

async function statusOf(store, url, options) {
  return (await (await replay(store, 'run', options)).fetch(url)).status
}

const API = 'https://weather.test'
const UUIDS = ['0b9f3a52-7c1e-4d8a-9f60-2e5b7a1c4d93', '6e2d8c14-3f5a-4b97-8a01-c7d94e6b2f35']

test.each([
  ['/v1/cities/paris/forecast', '/v1/cities/oslo/forecast'],
  ['/v1/cities/paris/images', '/v1/cities/oslo/images'],
  ['/users/1/messages', '/users/2/messages'],
  ['/functions/add/invoke', '/functions/drop/invoke'],
  ['/v1/forecast', '/v2/forecast'],
  ['/repos/one/src/embeddings/index.ts', '/repos/two/src/embeddings/index.ts'],
  ['/users/alice/completions', '/users/bob/completions'],
  ['/v3/messages?to=al', '/v1/messages?to=al'],
  ['/v1/files?key=a.pdf', '/v1/files?key=b.pdf'],
  [`/items?startKey=${noise(13)}`, `/items?startKey=${noise(13, 1)}`],
  [`/price?token=0x${'6B17a9F0e3'.repeat(4)}`, `/price?token=0x${'6B17a9F0e4'.repeat(4)}`],
  ['/forecast', '/v1/cities/oslo/forecast'],
  ['/v1/cities/oslo/forecast', '/forecast'],
  ['/v1/files/a/content', '/v1/files/b/files/a/content'],
  [`/orders/${noise(24)}/items`, `/orders/${noise(24, 1)}/items`],
  [`/orders/${UUIDS[0]}/items`, `/orders/${UUIDS[1]}/items`],
  [`/v1/threads/${UUIDS[0]}`, `/v1/threads/${UUIDS[1]}`],
  ['/search?keyword=cats&author=alice', '/search?keyword=dogs&author=bob'],
  ['/search?q=a', '/search?q=a&keyword=dogs'],
  [`/search?pageToken=${noise(30)}`, `/search?pageToken=${noise(30, 1)}`],
  [`/v1/files?page_token=${noise(30)}`, `/v1/files?page_token=${noise(30, 1)}`],
  ['/value?key=foo', '/value?key=bar'],
  ['/value', '/value?key=bar'],
  ['/price?token=ETH', '/price?token=BTC'],
  ['/issues?projectKey=WEB&sort_key=age', '/issues?projectKey=API&sort_key=age'],
  ['/usage?max_tokens=5', '/usage?max_tokens=6'],
])('a call for %s replays, and is not served for %s', async (path, other) => {
  const { store } = await recorded((fetch) => fetch(API + path))
  expect(await statusOf(store, API + path)).toBe(200)
  expect(await statusOf(store, API + other)).toBe(400)
})

test('another host is a difference, and another port of this machine is none', async () => {
  const { store } = await recorded(async (fetch) => {
    await fetch('https://paris.weather.test/images/today')
    await fetch('http://127.0.0.1:1/today')
  })
  expect(await statusOf(store, 'https://oslo.weather.test/images/today')).toBe(400)
  expect(await statusOf(store, 'http://localhost:2/today')).toBe(200)
})

test('a miss shows both URLs, and a rule or the date can cover the difference', async () => {
  moveTo({ date: '2031-03-04' })
  const { store } = await recorded((fetch) => fetch(`${API}/days/2031-03-04/paris?at=17`))
  moveTo({ date: '2032-05-06' })
  const missed = await (await replay(store, 'run')).fetch(`${API}/days/2032-05-06/oslo?at=17`)
  expect((await missed.json()).error.message).toMatch(/its URL[^]*paris[^]*oslo/)
  expect(await statusOf(store, `${API}/days/2032-05-06/paris?at=17`)).toBe(200)
  expect(await statusOf(store, `${API}/days/2032-05-06/paris?at=18`, { ignore: [/at=\d+/] })).toBe(200)
})

test.each([
  (key) => `${API}/today?key=${key}`,
  (key) => `${API}/today?apiKey=${key}&city=oslo`,
  (key) => `${API}/today?access_token=${key}`,
  (key) => `${API}/a.png?X-Amz-Signature=${key}`,
  (key) => `${API}/v1/models?key=${key}`,
  (key) => `https://${key}.test/${key}/v1/embeddings`,
])('a key in a URL is not stored, and a replay may have another (%#)', async (urlWith) => {
  const { store } = await recorded((fetch) => fetch(urlWith(noise(24))))
  expect(textUnder(store.dir).toLowerCase()).not.toContain(noise(24).toLowerCase())
  expect(await statusOf(store, urlWith('replay'))).toBe(200)
})

test.each([(key) => `${API}/bot${key}/send`, (key) => `${API}/today?appid=${key}`])(
  'a key that nothing in the URL names is not stored, and may be another if a variable holds it (%#)',
  async (urlWith) => {
    const unnamed = await recorded((fetch) => fetch(urlWith(noise(24))))
    expect(textUnder(unnamed.store.dir)).not.toContain(noise(24))
    expect(await statusOf(unnamed.store, urlWith(noise(24)))).toBe(200)
    vi.stubEnv('WEATHER_TOKEN', noise(24))
    const named = await recorded((fetch) => fetch(urlWith(noise(24)))).finally(() => vi.unstubAllEnvs())
    expect(textUnder(named.store.dir)).not.toContain(noise(24))
    expect(await statusOf(named.store, urlWith('dummy'))).toBe(200)
  },
)

test('what a URL or a header only asks for is no credential', async () => {
  const [id, page] = [noise(24), noise(24, 1)]
  const { warnings } = await recorded(async (fetch) => {
    const headers = { 'x-author': 'alice-of-team-42', 'x-page-token': page }
    await fetch(`${API}/orders/${id}/items?keyword=iphone15pro&nextPageToken=${page}`, { headers })
    const body = JSON.stringify(chat(`iphone15pro alice-of-team-42 ${id} ${page}`))
    await fetch(`${API}/v1/chat/completions`, { method: 'POST', body })
  })
  expect(warnings).toEqual([])
})

test("a provider's own endpoints replay behind any base URL", async () => {
  const agent = (baseURL) => async (fetch) => {
    const client = new OpenAI({ fetch, baseURL, apiKey: 'unused', maxRetries: 0 })
    await client.models.list()
    await client.embeddings.create({ model: 'e', input: 'x', encoding_format: 'float' })
  }
  const { store } = await recorded(agent('https://gateway.test/team/llm'))
  for (const base of ['https://other.test', 'http://127.0.0.1:1/v1', 'https://other.test/v1/account/openai']) {
    const replayer = await replay(store, 'run')
    await agent(base)(replayer.fetch)
    await replayer.close()
  }
})

test('the deployment that a model call names in its URL is compared', async () => {
  const ask = (fetch, name) =>
    fetch(`${API}/openai/deployments/${name}/chat/completions`, { method: 'POST', body: JSON.stringify(chat('Hi.')) })
  const { store } = await recorded((fetch) => ask(fetch, 'large'))
  expect((await ask((await replay(store, 'run')).fetch, 'large')).status).toBe(200)
  expect((await ask((await replay(store, 'run')).fetch, 'small')).status).toBe(400)
})

test('through the proxy, all that the agent adds to its base URL is compared, and none of the base is', async () => {
  const store = await tempStore()
  const headers = []
  const upstream = await rawServer(({ request, response }) => (headers.push(request.headers), response.end('{}')))
  const options = (city) => ({
    cwd: dirname(store.dir),
    env: { PATH: process.env.PATH },
    command: [process.execPath, '-e', `fetch(process.env.OPENAI_BASE_URL + '/cities/${city}/forecast?key=${city}')`],
  })
  await recordCommand(store, 'run', { ...options('paris'), upstream: `${upstream}/team/llm?region=eu` })
  const { data } = (await eventsOf(store, 'run')).find(({ type }) => type === 'http/exchange')
  expect(data.path).toBe('/cities/paris/forecast?key=paris')
  expect(Object.keys(headers[0]).filter((name) => name.includes('dsl'))).toEqual([])
  expect((await replayCommand(store, 'run', options('paris'))).status).toBe('passed')
  expect((await replayCommand(store, 'run', options('oslo'))).status).toBe('differed')
})

test('the rule that a miss suggests covers only the part of the URL that differs', async () => {
  const { store } = await recorded((fetch) => fetch(`${API}/cities/paris/forecast?at=1700`))
  const response = await (await replay(store, 'run')).fetch(`${API}/cities/paris/forecast?at=1800`)
  const { message } = (await response.json()).error
  expect(message).toContain('differs from the log at its URL')
  const ignore = [new RegExp(/to allow: \/(.*)\//.exec(message)[1])]
  expect(await statusOf(store, `${API}/cities/paris/forecast?at=1900`, { ignore })).toBe(200)
  expect(await statusOf(store, `${API}/cities/oslo/forecast?at=1900`, { ignore })).toBe(400)
})

test("another service's call to a path that providers have too is not served for another host", async () => {
  const { store } = await recorded((fetch) => fetch('https://staging.test/v1/files/7'))
  expect(await statusOf(store, 'https://staging.test/v1/files/7')).toBe(200)
  expect(await statusOf(store, 'https://prod.test/v1/files/7')).toBe(400)
})
