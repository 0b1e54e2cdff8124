// What calls cost. The calls are scripted, and the amounts follow from the providers' published prices.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { beforeEach, describe, expect, test, vi } from 'vitest'
import { destinationOf } from '../src/agents/destination.ts'
import { diff, importFiles, openStore, record, stats } from '../src/index.ts'
import { providerFor } from '../src/providers/providers.ts'
import { StoreQueries } from '../src/viewer/store-queries.ts'
import { duckdbUsage } from './support/duckdb.js'
import { dsl, findingsOf, parseLines, tempDir, tempStore, text, writeLines } from './support/index.js'
import { claude } from './support/other-logs.js'
import { post } from './support/provider.js'

const USAGE = { inputTokens: 200_000, outputTokens: 20_000 }
const MAY = Date.parse('2026-05-20T12:00:00Z')
const NOVEMBER = Date.parse('2026-11-20T12:00:00Z')

beforeEach(() => {
  vi.stubEnv('XDG_CONFIG_HOME', tempDir())
  return () => vi.unstubAllEnvs()
})

async function addCall(store, id, { model, provider, usage, answeredBy, baseUrl }) {
  const session = await store.create(id)
  session.configure({ config: { model, provider } })
  session.startTurn('go')
  session.startStep()
  session.append('request/sent', { turn: 1, step: 1, destination: destinationOf(baseUrl) })
  session.addAnswer({ content: text(id), model: answeredBy, finish: 'stop', usage: { ...USAGE, ...usage } })
  session.endTurn()
  await session.close()
}

const costIn = ({ cost, unpricedCalls, unpricedModels, unpricedTiers }) => ({
  cost,
  unpricedCalls,
  unpricedModels,
  unpricedTiers,
})

function writePrices(dir, prices) {
  fs.mkdirSync(dir, { recursive: true })
  fs.writeFileSync(join(dir, 'prices.json'), prices.constructor === Object ? JSON.stringify(prices) : prices)
}

async function costOf({ time = MAY, prices, ...call }) {
  const store = await tempStore({ now: () => time })
  await addCall(store, 'a', call)
  if (prices) writePrices(store.dir, prices)
  return costIn((await stats(store)).total)
}

const unpriced = (model) => ({ unpricedCalls: 1, unpricedModels: [model] })

describe("a model's name", () => {
  test.each([
    ['anthropic/claude-4.7-opus-20260416', undefined, 1.5],
    ['openrouter/anthropic/claude-opus-4.7:thinking', 'anthropic', 1.5],
    ['claude-opus-4.7', 'github-copilot', 1.5],
    ['claude-opus-5[1m]', 'anthropic', 1.5],
    ['vertex_ai/claude-sonnet-4-6@20260217', 'anthropic', 0.9],
    ['anthropic--claude-4.6-sonnet', undefined, 0.9],
    ['Claude Sonnet 4.6', undefined, 0.9],
    ['global.anthropic.claude-opus-4-6-v1', 'anthropic', 1.5],
    // Bedrock charges a tenth more for a regional profile.
    ['bedrock/us.anthropic.claude-opus-4-6-v1', 'anthropic', 1.65],
    ['arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1', 'anthropic', 1.65],
    ['azure/gpt-5.4', undefined, 0.8],
    ['openai/gpt-5.4-20260305', 'my-gateway', 0.8],
    ['GPT-5.4-high', undefined, 0.8],
    ['models/gemini-2.5-pro', 'gemini', 0.45],
    ['anthropic/claude-opus-4.6-fast', undefined, 9],
    ['azure,gpt-5.4', 'anthropic', 0.8],
    ['bedrock,us.anthropic.claude-opus-4-6-v1', 'anthropic', 1.65],
    ['gpt-5.4-none', undefined, 0.8],
    ['o3-low', undefined, 0.56],
    ['azure-o3-mini', undefined, 0.308],
    ['kiro-claude-opus-4-6-agentic', undefined, 1.5],
    ['anthropic/claude-opus-4.6:latest', undefined, 1.5],
  ])('%s at %s has the price of the model that it means', async (model, provider, cost) => {
    expect(await costOf({ model, provider })).toEqual({ cost })
  })

  test.each([
    'claude-opus-9',
    'anthropic/claude-opus-5.9',
    'openai/gpt-5.4-giant',
    'acme/qwen-claude-4.5-opus-distill',
    'marco-o1',
    'claude-opus-9:latest',
  ])('%s does not get the price of a model with a similar name', async (model) =>
    expect(await costOf({ model })).toEqual(unpriced(model)),
  )

  test.each([
    { model: 'gpt-oss-20b', provider: 'ollama' },
    { model: 'openai/gpt-oss-20b', provider: 'lmstudio' },
    { model: 'deepseek-v4-flash', provider: 'llama.cpp' },
    { model: 'gpt-oss-120b', provider: 'oss' },
    { model: 'deepseek-r1:14b', provider: 'anthropic' },
    { model: 'ollama_chat/devstral-small' },
    { model: 'unsloth/GLM-4.6-GGUF' },
    { model: 'gpt-oss-20b', provider: 'openai', baseUrl: 'http://localhost:1234/v1' },
    { model: 'deepseek/deepseek-r1:free' },
    { model: 'kimi-k2.5-free', provider: 'opencode' },
    ...['omlx', 'llama', 'jan', 'office-local'].map((provider) => ({ model: 'gpt-oss-120b', provider })),
    { model: 'ollama,gpt-oss-20b' },
    { model: 'qwen-claude-distill:latest' },
    { model: 'gpt-oss-20b', provider: 'ollama', usage: { costUsd: 0.25 } },
  ])('%j costs nothing, and needs no price', async (call) => expect(await costOf(call)).toEqual({}))

  test('of a hosted model keeps its price behind a local server', async () => {
    expect(await costOf({ model: 'gpt-5.4', provider: 'local-proxy' })).toEqual({ cost: 0.8 })
    expect(await costOf({ model: 'llama-9', provider: 'llama' })).toEqual(unpriced('llama-9'))
    expect(await costOf({ model: 'big:480b-cloud', provider: 'ollama' })).toEqual(unpriced('big:480b-cloud'))
  })

  test('is taken from the answer, behind a deployment or after a fallback', async () => {
    expect(await costOf({ model: 'team-chat', answeredBy: 'gpt-5.4-2026-03-05' })).toEqual({ cost: 0.8 })
    expect(await costOf({ model: 'claude-fable-5', answeredBy: 'claude-opus-4-8' })).toEqual({ cost: 1.5 })
    const regional = { model: 'us.anthropic.claude-opus-4-6-v1', answeredBy: 'claude-opus-4-6' }
    expect(await costOf(regional)).toEqual({ cost: 1.65 })
  })
})

describe('a service tier', () => {
  test.each([
    ['gpt-5.4', 'priority', MAY, 1.6],
    ['gpt-5.4', 'fast', NOVEMBER, 1.6],
    ['azure/gpt-5.5', 'priority', NOVEMBER, 4],
    ['gpt-5.4', 'flex', MAY, 0.4],
    ['claude-opus-4-7', 'batch', MAY, 0.75],
    ['claude-opus-4-7', 'fast', MAY, 9],
    ['claude-opus-4-8', 'fast', NOVEMBER, 3],
  ])('of %s, %s, changes the price', async (model, serviceTier, time, cost) => {
    expect(await costOf({ model, time, usage: { serviceTier } })).toEqual({ cost })
  })

  const counts = { input_tokens: 200_000, output_tokens: 20_000 }
  const CALLS = {
    '/chat/completions': (said) => [
      { model: 'gpt-5.4', messages: [{ role: 'user', content: 'q' }] },
      {
        choices: [{ message: { content: 'a' } }],
        usage: { prompt_tokens: 200_000, completion_tokens: 20_000 },
        ...said,
      },
    ],
    '/responses': (said) => [
      { model: 'gpt-5.4', input: 'q' },
      { output: [], usage: counts, ...said },
    ],
    '/messages': (said) => [
      { model: 'claude-opus-4-8', max_tokens: 9, messages: [{ role: 'user', content: 'q' }] },
      { content: text('a'), usage: { ...counts, ...said } },
    ],
  }

  test.each([
    ['/chat/completions', { service_tier: 'priority' }, {}, 1.6, undefined],
    ['/chat/completions', { service_tier: 'priority' }, { service_tier: 'default' }, 0.8, 'standard'],
    ['/chat/completions', { service_tier: 'auto' }, { service_tier: 'default' }, 0.8, undefined],
    ['/responses', { service_tier: 'flex' }, { service_tier: 'auto' }, 0.4, undefined],
    ['/responses', { service_tier: 'flex' }, { service_tier: 'default' }, 0.8, 'standard'],
    ['/responses', { service_tier: 'flex' }, { service_tier: 'priority' }, 1.6, 'priority'],
    ['/messages', { speed: 'fast' }, {}, 3, undefined],
    ['/messages', { speed: 'fast' }, { speed: 'standard' }, 1.5, 'standard'],
    ['/messages', { service_tier: 'standard_only' }, {}, 1.5, undefined],
  ])("at %s is the request's %j, unless the response's %j names one", async (path, asked, said, cost, stored) => {
    const store = await tempStore()
    const [request, response] = CALLS[path](said)
    const recorder = await record(store, 'a', { fetch: async () => Response.json(response) })
    await (await post(recorder.fetch, path, { ...request, ...asked })).text()
    await recorder.close()
    expect(costIn((await stats(store)).total)).toEqual({ cost })
    const answer = parseLines(dsl(store, ['log', 'a', '--json']).stdout).find(
      ({ type }) => type === 'assistant/message',
    )
    expect(answer.data.usage).toEqual({ ...USAGE, serviceTier: stored })
  })

  test('with no known price gives a lower bound, unless the cost was reported or the user gives the factor', async () => {
    const call = { model: 'gpt-5.4', usage: { serviceTier: 'turbo' } }
    expect(await costOf(call)).toEqual({ cost: 0.8, unpricedTiers: ['gpt-5.4 (turbo)'] })
    expect(await costOf({ ...call, usage: { serviceTier: 'turbo', costUsd: 2.5 } })).toEqual({ cost: 2.5 })
    expect(await costOf({ ...call, prices: { 'gpt-5.4': { tiers: { turbo: 3 } } } })).toEqual({ cost: 2.4 })
  })
})

test('a reported cost counts only where no table has a price', async () => {
  expect(await costOf({ model: 'house-1', usage: { costUsd: 0.25 } })).toEqual({ cost: 0.25 })
  expect(await costOf({ model: 'gpt-5.4', usage: { costUsd: 0.25 } })).toEqual({ cost: 0.8 })
  expect(await costOf({ model: 'house-1', usage: { costUsd: '0.25' } })).toEqual(unpriced('house-1'))
})

describe('a price file', () => {
  test('prices each kind of token, under any spelling of its model', async () => {
    const prices = { 'house-1.5': { input: 1, output: 10, cacheRead: 0.1, cacheWrite: 2, cacheWrite1h: 4 } }
    const usage = { cacheReadTokens: 1e6, cacheWriteTokens: 3e6, cacheWrite1hTokens: 1e6 }
    expect(await costOf({ model: 'acme/House-1-5-20260101', usage, prices })).toEqual({ cost: 8.5 })
    expect(await costOf({ model: 'm', usage, prices: { m: { input: 1, output: 10 } } })).toEqual({ cost: 4.4 })
  })

  test('comes before the list prices, for one provider or for all', async () => {
    const prices = { 'azure/gpt-5.4': { input: 0, output: 0 }, 'gpt-5.4': { input: 1, output: 5 } }
    expect(await costOf({ model: 'gpt-5.4', provider: 'azure', prices })).toEqual({})
    expect(await costOf({ model: 'gpt-5.4', usage: { serviceTier: 'priority' }, prices })).toEqual({ cost: 0.6 })
  })

  test("in the store comes before the user's, and a change shows at once in stats, diff and the viewer", async () => {
    const store = await tempStore({ segmentBytes: 512 })
    await addCall(store, 'a', { model: 'house-1' })
    const costs = async () => [
      (await stats(store)).total.cost,
      (await diff(await store.get('a'), await store.get('a'))).a.cost,
      (await new StoreQueries(store).cost('a')).cost,
    ]
    expect(await costs()).toEqual([undefined, undefined, undefined])
    writePrices(join(process.env.XDG_CONFIG_HOME, 'dsl'), { 'house-1': { input: 1, output: 5 } })
    expect(await costs()).toEqual([0.3, 0.3, 0.3])
    writePrices(store.dir, '\ufeff{\r\n"house-1": { "input": 2, "output": 5 }\r\n}\r\n')
    expect(await costs()).toEqual([0.5, 0.5, 0.5])
    expect(dsl(store, ['export', 'a', '--format', 'html']).stdout).toContain('{"a":{"cost":0.5}}')
    expect(store.ids()).toEqual(['a'])
    expect(await findingsOf(store)).toEqual([])
  })

  test.each([
    ['{ "m": ', /not JSON/],
    [Buffer.from('{ "café": {} }', 'latin1'), /not UTF-8/],
    ['[]', /an object/],
    ['{ "m": 3 }', /"m" must be an object/],
    ['{ "m": { "input": "3", "output": 1 } }', /"input" of "m" must be a number/],
    ['{ "m": { "input": -1, "output": 1 } }', /"input" of "m" must be a number/],
    ['{ "m": { "input": 1 } }', /"m" needs both/],
    ['{ "m": { "input": 1, "output": 1, "cache_read": 1 } }', /"cache_read" of "m" is no known field/],
    ['{ "m": { "tiers": { "fast": true } } }', /"tiers.fast" of "m" must be a number/],
  ])('with the text %s is an error that names the file, and stops only what needs prices', async (prices, problem) => {
    const store = await tempStore()
    await addCall(store, 'a', { model: 'm' })
    writePrices(store.dir, prices)
    const error = await stats(store, { onError() {} }).catch((thrown) => thrown)
    expect(error.message).toMatch(problem)
    expect(error.message).toContain(join(store.dir, 'prices.json'))
    expect(await store.list()).toHaveLength(1)
  })

  test("is not looked for among the user's own files, beside a fixture", async () => {
    const store = await tempStore()
    const fixtures = await openStore(join(dirname(store.dir), 'fixtures'))
    await addCall(fixtures, 'a', { model: 'm' })
    writePrices(fixtures.dir, { apples: 3 })
    writePrices(store.dir, { m: { input: 1, output: 5 } })
    expect(dsl(store, ['stats', 'fixtures/a']).stdout).toContain('~$0.30')
  })

  test('is asked for by stats and diff, with the models that need one', async () => {
    const store = await tempStore()
    await addCall(store, 'a', { model: 'house-1' })
    await addCall(store, 'b', { model: 'gpt-5.4', usage: { serviceTier: 'turbo' } })
    for (const args of [['stats'], ['diff', 'a', 'b']]) {
      const { stdout, stderr } = dsl(store, args)
      expect(stdout).toContain('>$0.80')
      expect(stderr).toContain('No price is known for house-1, gpt-5.4 (turbo).')
      expect(stderr).toContain(join(store.dir, 'prices.json'))
    }
    expect(dsl(store, ['stats', 'a']).stderr).toContain('No price is known for house-1.')
  })
})

describe("a response's usage", () => {
  const BODIES = {
    openai: (usage) => ({ choices: [{ message: { content: 'a' } }], usage }),
    responses: (usage) => ({ output: [], usage }),
    anthropic: (usage) => ({ content: [], usage }),
    gemini: (usageMetadata) => ({ candidates: [{ content: { parts: [{ text: 'a' }] } }], usageMetadata }),
  }
  const decoded = (format, usage, more) => providerFor(format).decodeAnswer({ ...BODIES[format](usage), ...more }, {})
  const chat = (more) => ({ prompt_tokens: 10, completion_tokens: 5, ...more })
  const thought = (count) => ({ completion_tokens_details: { reasoning_tokens: count } })
  const plain = { input_tokens: 10, output_tokens: 5 }
  const gemini = { promptTokenCount: 10, candidatesTokenCount: 5 }

  test.each([
    ['openai', chat({ total_tokens: 18, ...thought(3) }), { outputTokens: 8, reasoningTokens: 3 }],
    ['openai', chat({ total_tokens: 15, ...thought(3) }), { reasoningTokens: 3 }],
    ['openai', chat(thought(30)), { outputTokens: 35, reasoningTokens: 30 }],
    ['openai', chat({ total_tokens: 45 }), { outputTokens: 35, reasoningTokens: 30 }],
    ['openai', chat({ total_tokens: 45, cache_read_input_tokens: 30 }), {}],
    [
      'responses',
      { ...plain, total_tokens: 45, output_tokens_details: { reasoning_tokens: 30 } },
      { outputTokens: 35, reasoningTokens: 30 },
    ],
    ['gemini', { ...gemini, thoughtsTokenCount: 3, totalTokenCount: 18 }, { outputTokens: 8, reasoningTokens: 3 }],
    ['gemini', { ...gemini, thoughtsTokenCount: 3, totalTokenCount: 15 }, { reasoningTokens: 3 }],
    ['gemini', { ...gemini, trafficType: 'ON_DEMAND_FLEX' }, { serviceTier: 'flex' }],
    ['gemini', { ...gemini, trafficType: 'ON_DEMAND', serviceTier: 'unspecified' }, {}],
    ['anthropic', { ...plain, service_tier: 'standard', speed: 'fast' }, { serviceTier: 'fast' }],
    ['anthropic', { ...plain, service_tier: 'batch', speed: 'standard' }, { serviceTier: 'batch' }],
    ['anthropic', { ...plain, service_tier: 7, cost: 0.5 }, { costUsd: 0.5 }],
    ['openai', chat({ cost: 0.5, cost_details: { upstream_inference_cost: 0.5 } }), { costUsd: 0.5 }],
    ['openai', chat({ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }), { costUsd: 5.25 }],
    ['openai', chat({ cost: { request_cost: 0.25, total_cost: 0.5 } }), { costUsd: 0.5 }],
    ['openai', chat({ estimated_cost: 0.5 }), { costUsd: 0.5 }],
    ['openai', chat({ cost: 'free', total_tokens: 'many' }), {}],
    ['responses', { ...plain, cost_in_usd_ticks: 5e9 }, { costUsd: 0.5 }],
  ])('in %s, %j', (format, usage, expected) => {
    expect(decoded(format, usage).usage).toEqual({ inputTokens: 10, outputTokens: 5, ...expected })
  })

  test("has the tier that OpenAI's formats name beside it, also in a stream", () => {
    expect(decoded('responses', plain, { service_tier: 'flex' }).usage.serviceTier).toBe('flex')
    expect(decoded('openai', chat(), { service_tier: 'default' }).usage.serviceTier).toBeUndefined()
    const provider = providerFor('openai')
    const collector = provider.collector()
    collector.take({ service_tier: 'priority', choices: [{ delta: { content: 'a' }, finish_reason: 'stop' }] })
    collector.take({ choices: [], usage: chat() })
    expect(provider.decodeAnswer(collector.result(), {}).usage.serviceTier).toBe('priority')
  })

  const attempt = (type, model, input, output) => ({ type, model, input_tokens: input, output_tokens: output })
  const fallback = (category) => ({ type: 'fallback', from: { model: 'first' }, trigger: { category } })

  test.each([
    ['in mid-output', 7, 'cyber', true],
    ['before any output', 0, 'cyber', false],
    ['before any output, in a billed category', 0, 'bio', true],
  ])('counts an attempt that was declined %s as Anthropic bills it', (_when, output, category, isBilled) => {
    const iterations = [attempt('message', 'first', 9, output), attempt('fallback_message', 'second', 10, 5)]
    const { sideUsage } = decoded('anthropic', { ...plain, iterations }, { content: [fallback(category)] })
    const billed = { kind: 'declined', model: 'first', usage: { inputTokens: 9, outputTokens: output } }
    expect(sideUsage).toEqual(isBilled ? [billed] : [])
  })

  test("in Claude Code's log has each attempt at its own model's price, and DuckDB gives the same tokens", async () => {
    const store = await tempStore()
    const iterations = [
      attempt('message', 'claude-fable-5', 100_000, 2000),
      attempt('fallback_message', 'claude-opus-4-8', 200_000, 20_000),
    ]
    const usage = { input_tokens: 200_000, output_tokens: 20_000, iterations }
    const line = { sessionId: 's', version: '2.1.240', cwd: '/p', timestamp: '2026-08-01T09:00:00.000Z' }
    const message = { id: 'msg_1', role: 'assistant', model: 'claude-opus-4-8', content: text('a'), usage }
    const file = join(tempDir(), 's.jsonl')
    writeLines(file, [
      { ...line, type: 'user', uuid: 'u', parentUuid: null, message: { role: 'user', content: 'q' } },
      { ...line, type: 'assistant', uuid: 'a', parentUuid: 'u', message },
    ])
    await importFiles(store, [file])
    const { total } = await stats(store)
    expect(total).toMatchObject({ cost: 1.1 + 1.5, usage: { inputTokens: 300_000, outputTokens: 22_000 } })
    expect(total.usage).toMatchObject(await duckdbUsage(store))
  })
})

test('the rest of a response that an import met half written is priced in the same tier', async () => {
  const fast = (line) => ({
    ...line,
    message: { ...line.message, model: 'claude-opus-4-6', usage: { ...line.message.usage, speed: 'fast' } },
  })
  const lines = [
    claude.user('u', null, 'go'),
    fast(claude.says('a1', 'u', 'msg', { type: 'thinking', thinking: 'Well', signature: 's' }, 10)),
    fast(claude.says('a2', 'a1', 'msg', 'Done', 100_000)),
  ]
  const [inPieces, whole, file] = [await tempStore(), await tempStore(), join(tempDir(), 'log.jsonl')]
  await importFiles(inPieces, [writeLines(file, lines.slice(0, 2))])
  for (const store of [inPieces, whole]) await importFiles(store, [writeLines(file, lines)])
  expect((await stats(inPieces)).total.cost).toBeCloseTo((await stats(whole)).total.cost)
})

test("a response that a program gives to reply() is priced in the tier that it names, and not the request's", async () => {
  const costWith = async (asked, served) => {
    const store = await tempStore()
    const session = await store.create('a')
    session.configure({ config: { model: 'gpt-5.4', service_tier: asked } })
    session.startTurn('go')
    session.startStep()
    const choices = [{ message: { role: 'assistant', content: 'ok' }, finish_reason: 'stop' }]
    session.reply({ choices, service_tier: served, usage: { prompt_tokens: 100_000, completion_tokens: 10_000 } })
    await session.close()
    return (await stats(store)).total.cost
  }
  expect(await costWith('priority', 'default')).toBe(await costWith(undefined, undefined))
  expect(await costWith('priority', undefined)).toBe(2 * (await costWith(undefined, undefined)))
})
