import fs from 'node:fs'
import { join } from 'node:path'
import * as conventions from '@opentelemetry/semantic-conventions/incubating'
import { describe, expect, test } from 'vitest'
import { writeDemo } from '../fixtures/demo.js'
import { openStore, stats } from '../src/index.ts'
import { duckdbUsage } from './support/duckdb.js'
import {
  BIN,
  dsl,
  parseLines,
  scriptedTurn,
  segmentFiles,
  start,
  tempDir,
  tempStore,
  toolCall,
} from './support/index.js'
import { rawServer } from './support/provider.js'

const demo = () => writeDemo(openStore, join(tempDir(), '.dsl'))

test('stats gives tokens, times and errors by session, model and tool, with own and inherited apart', async () => {
  let clock = 1000
  const store = await tempStore({ now: () => clock })
  const session = await store.create('a')
  session.configure({ config: { model: 'big' } })
  session.startTurn('go')
  session.startStep()
  await session.request()
  clock += 50
  session.fail({ message: 'busy' }, 503)
  await session.request()
  clock += 200
  for (const text of ['x', 'y']) session.chunk({ type: 'text-delta', index: 0, text })
  clock += 100
  const [call] = session.reply([toolCall('c', 'bash')], {
    usage: { inputTokens: 7, outputTokens: 3, cacheReadTokens: 90 },
  })
  await session.runTool(call, () => ((clock += 1000), Promise.reject(new Error('no'))))
  session.endTurn()
  await scriptedTurn(await store.fork(session, undefined, 'b'), 'more')
  const own = {
    usage: { inputTokens: 7, cacheReadTokens: 90, outputTokens: 3 },
    modelCalls: 2,
    modelErrors: 1,
    modelMs: 350,
    firstTokenMs: 200,
  }
  const tools = { toolCalls: 1, toolErrors: 1, toolMs: 1000 }
  expect((await stats(store)).rows).toMatchObject([
    { name: 'a', ...own, ...tools },
    { name: 'b', usage: { inputTokens: 30 }, inheritedUsage: own.usage, modelCalls: 2 },
  ])
  expect((await stats(store, { by: 'model' })).rows).toMatchObject([{ name: 'big', ...own }, { name: 'script-1' }])
  expect((await stats(store, { by: 'tool' })).rows).toMatchObject([{ name: 'bash', ...tools }, { name: 'read' }])
  expect(dsl(store, ['stats']).stdout).toMatch(/\ntotal +- +135 +4 +0.35s +2 +1 +1s +8 +37 +90 +0 +1 +100 +0.1s\n/)
})

test('the DuckDB query gives the totals of stats, over forks, copies, subagents, odd text and a torn line', async () => {
  const store = await demo()
  await store.copy('try-index', 'copy')
  const owner = await store.create('owner')
  const subagent = await owner.spawnSubagent('helper')
  await scriptedTurn(subagent, 'Check')
  await Promise.all([subagent.close(), owner.close()])
  await store.copy('owner', 'folder')
  await store.remove(['owner'])
  expect(fs.readdirSync(join(store.dir, 'folder/linked'))).toEqual(['sub-1'])
  const session = await store.create('odd')
  session.startTurn('"usage":{')
  session.startStep()
  session.reply('half \ud83d, a \\ud, \u2028', { usage: { inputTokens: 1, outputTokens: 2, cacheWriteTokens: 3 } })
  await session.flush()
  fs.appendFileSync(segmentFiles(store, 'odd')[0], '{"seq":4,"data":{"usage":{"inputTokens":1000}}')
  const { usage } = parseLines(dsl(store, ['stats', '--json']).stdout).at(-1)
  expect([usage.cacheWriteTokens, usage]).toMatchObject([3, await duckdbUsage(store)])
})

test('grep finds decoded text once across sessions, with session, seq and step', async () => {
  const store = await demo()
  expect(parseLines(dsl(store, ['grep', '-F', 'signup.js:9', '--json']).stdout)).toEqual([
    { session: 'fix-login', seq: 16, step: '1.1', type: 'tool/result', text: 'src/signup.js:9', index: 4 },
  ])
  expect(dsl(store, ['grep', '-i', '^COMMAND: npm test$', 'try']).stdout).toBe(
    'try-index@43  step 1.4  assistant/message  command: npm test\n',
  )
  expect([dsl(store, ['grep', 'absent']).status, dsl(store, ['grep', '(']).status]).toEqual([1, 2])
})

test('spans follow the GenAI conventions, and hold content only when asked', async () => {
  const store = await demo()
  const spansOf = (...flags) =>
    parseLines(dsl(store, ['export', 'fix-login', '--format', 'otlp', ...flags]).stdout).flatMap(
      (line) => line.resourceSpans[0].scopeSpans[0].spans,
    )
  const [spans, full] = [spansOf(), spansOf('--content')]
  const count = (name) => spans.filter((span) => span.name.startsWith(name)).length
  expect([
    count('invoke_agent'),
    count('chat script-1'),
    count('execute_tool'),
    spans.filter(({ status }) => status.code === 2).length,
  ]).toEqual([3, 9, 7, 1])
  const roots = new Map(spans.filter((span) => !span.parentSpanId).map((span) => [span.spanId, span.traceId]))
  for (const span of spans) expect(roots.get(span.parentSpanId ?? span.spanId)).toBe(span.traceId)
  const attributes = full.flatMap((span) => span.attributes)
  expect(
    [...new Set(attributes.map(({ key }) => key))].filter((key) => !Object.values(conventions).includes(key)),
  ).toEqual(['dsl.seq'])
  const output = attributes
    .filter(({ key }) => key === conventions.ATTR_GEN_AI_USAGE_OUTPUT_TOKENS)
    .reduce((sum, { value }) => sum + Number(value.intValue), 0)
  expect(output).toBe((await stats(store, { sessions: ['fix-login', 'check-signup'] })).total.usage.outputTokens)
  expect([JSON.stringify(spans), JSON.stringify(full)]).toEqual([
    expect.not.stringMatching(/capitals|login\.js|careful/),
    expect.stringMatching(/capitals/),
  ])
  const received = []
  const url = await rawServer(
    ({ request, response, body }) => (
      received.push([request.url, request.headers['content-type'], body.includes('chat script-1')]),
      response.end()
    ),
  )
  expect(
    (await start([BIN, 'export', 'fix-login', '--format', 'otlp', '--endpoint', url, '--store', store.dir]).done)
      .stderr,
  ).toContain('Sent 15 spans')
  expect(received).toEqual(Array(3).fill(['/v1/traces', 'application/x-protobuf', true]))
})

test('a call whose start time was scrubbed to 0 is counted, and adds no time', async () => {
  let time = 0
  const store = await tempStore({ now: () => time })
  const session = await store.create('s')
  session.startTurn('go')
  for (const end of [1_790_000_000_000, 1_790_000_000_250]) {
    session.startStep()
    await session.request()
    time = end
    session.reply('done')
    session.endStep()
  }
  await session.close()
  expect((await stats(store)).total).toMatchObject({ modelCalls: 2, modelMs: 250 })
})

describe('OTLP', () => {
  async function turnOf(answers, config = { model: 'm' }) {
    const store = await tempStore()
    const session = await store.create('s')
    session.configure({ config })
    session.startTurn('go')
    for (const answer of answers) {
      session.startStep()
      for (const call of session.reply(answer)) await session.runTool(call, () => 'done')
      session.endStep()
    }
    await session.close()
    return (flags, env) => start([BIN, 'export', 's', '--format', 'otlp', '--store', store.dir, ...flags], { env }).done
  }
  const valuesOf = ({ attributes }) =>
    Object.fromEntries(
      attributes.map(({ key, value }) => [key, value.stringValue ?? value.arrayValue?.values[0].stringValue]),
    )

  test("has the conventions' words, the response's facts, and the resource from the environment", async () => {
    const answer = (reason, content) => ({
      id: `msg_${reason}`,
      type: 'message',
      model: 'm-2031',
      content,
      stop_reason: reason,
    })
    const said = [{ type: 'text', text: 'a' }]
    const answers = [
      answer('tool_use', [{ type: 'tool_use', id: 'c', name: 'ls', input: {} }]),
      answer('max_tokens', said),
      answer('refusal', said),
      answer('stop_sequence', said),
    ]
    const exported = await turnOf(answers, { provider: 'amazon-bedrock', model: 'm' })
    const { stdout } = await exported(['--content'], { OTEL_RESOURCE_ATTRIBUTES: 'team=red%20fox,service.name=ci' })
    const [{ resource, scopeSpans }] = parseLines(stdout)[0].resourceSpans
    expect(valuesOf(resource)).toEqual({ team: 'red fox', 'service.name': 'ci' })
    const chats = scopeSpans[0].spans.filter(({ name }) => name === 'chat m').map(valuesOf)
    expect(chats[0]).toMatchObject({
      [conventions.ATTR_GEN_AI_PROVIDER_NAME]: conventions.GEN_AI_PROVIDER_NAME_VALUE_AWS_BEDROCK,
      [conventions.ATTR_GEN_AI_RESPONSE_ID]: 'msg_tool_use',
      [conventions.ATTR_GEN_AI_RESPONSE_MODEL]: 'm-2031',
    })
    const reasons = ['tool_call', 'length', 'content_filter', 'stop']
    expect(chats.map((chat) => chat[conventions.ATTR_GEN_AI_RESPONSE_FINISH_REASONS])).toEqual(reasons)
    expect(chats.map((chat) => JSON.parse(chat[conventions.ATTR_GEN_AI_OUTPUT_MESSAGES])[0].finish_reason)).toEqual(
      reasons,
    )
  })

  test("a long turn goes in requests that are under a Collector's limits", async () => {
    const sizes = []
    const url = await rawServer(({ response, bytes }) => (sizes.push(bytes.length), response.end()))
    const exported = await turnOf(Array(16).fill('word '.repeat(20_000)))
    expect((await exported(['--content', '--endpoint', url])).stderr).toContain('Sent 17 spans')
    expect(sizes.reduce((sum, size) => sum + size)).toBeGreaterThan(13e6)
    expect(Math.max(...sizes)).toBeLessThan(4 * 2 ** 20)
  })

  test('spans that the endpoint rejects are a failure, and a mere warning is none', async () => {
    // An ExportTraceServiceResponse: partial_success { rejected_spans, error_message }.
    const partial = (count) => Buffer.concat([Buffer.of(0x0a, 11, 0x08, count, 0x12, 7), Buffer.from('too old')])
    const counts = [1, 0]
    const url = await rawServer(({ response }) => response.end(partial(counts.shift())))
    const exported = await turnOf(['a'])
    expect(await exported(['--endpoint', url])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('rejected 1 of 2 spans: too old'),
    })
    expect(await exported(['--endpoint', url])).toMatchObject({ status: 0 })
  })
})
