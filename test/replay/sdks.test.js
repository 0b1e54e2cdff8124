import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { diff, importFiles, openStore, record, replay } from '../../src/index.ts'
import { AGENTS, WORDS } from '../support/agents.js'
import {
  BIN,
  commitAll,
  contents,
  eventsOf,
  findingsOf,
  git,
  messagesOf,
  parseLines,
  ROOT,
  start,
  tempDir,
  tempStore,
  texts,
  toolCall,
} from '../support/index.js'
import { ANSWER, NOWHERE, weatherProvider } from '../support/provider.js'

const KEY = 'test-key-that-must-never-be-stored'
const AGENT = join(ROOT, 'test/support/agents.js')
const NO_KEYS = {
  OPENAI_API_KEY: '',
  ANTHROPIC_API_KEY: '',
  OPENAI_BASE_URL: '',
  ANTHROPIC_BASE_URL: '',
  GEMINI_API_KEY: '',
  GOOGLE_API_KEY: '',
}
const dslAround = (cwd, args, clients, env) =>
  start([BIN, ...args, '--', process.execPath, AGENT, ...clients], { cwd, env: { ...NO_KEYS, ...env } }).done
const baseFor = (name, url) => (name === 'anthropic' || name === 'gemini' ? url : `${url}/v1`)

async function recorded(name, stream) {
  const [store, provider] = [await tempStore(), await weatherProvider()]
  const bodies = []
  const spy = (url, init) => (bodies.push(JSON.parse(init.body)), fetch(url, init))
  const recorder = await record(store, 'run', { fetch: spy })
  const result = await AGENTS[name](
    { stream, words: WORDS },
    { fetch: recorder.fetch, apiKey: KEY, baseURL: baseFor(name, provider.url) },
  )
  await recorder.close()
  return { store, provider, result, bodies }
}

const rerun = (name, stream, replayer, words, baseURL = NOWHERE) =>
  AGENTS[name]({ stream, words: { ...WORDS, ...words } }, { fetch: replayer.fetch, apiKey: 'none', baseURL })

describe.each(Object.keys(AGENTS))('%s', (name) => {
  test.each([true, false])('records in process and replays to the same results (streamed: %s)', async (stream) => {
    const { store, provider, result, bodies } = await recorded(name, stream)
    await provider.stop()
    expect([result.text, result.deltas.length > 8]).toEqual([ANSWER, stream])
    const log = await store.get('run')
    const { format, fidelity, system, tools } = await log.request()
    expect([fidelity, system, tools[0].name]).toEqual(['exact', WORDS.system, 'weather'])
    expect(await Promise.all(['1.1', '1.2', '1.3'].map((at) => log.request({ at, format })))).toEqual(bodies)
    expect((await log.messages()).map(({ role }) => role).join()).toBe(
      'user,assistant,tool,tool,assistant,tool,assistant',
    )
    expect((await eventsOf(store, 'run')).filter(({ type }) => type === 'surface/set')).toEqual([])
    expect([await findingsOf(store), await store.list()]).toMatchObject([
      [],
      [{ status: 'completed', usage: { outputTokens: 21 } }],
    ])
    expect(JSON.stringify(contents(store.dir))).not.toContain(KEY)
    const replayer = await replay(store, 'run')
    expect(await rerun(name, stream, replayer, { tool: replayer.toolResult })).toEqual(result)
    await replayer.close()
  })

  test('one changed word fails the replay at once, and the message points at it', async () => {
    const { store } = await recorded(name, false)
    for (const [part, old, changed, step] of [
      ['system', 'careful', 'careless', '1.1'],
      ['description', 'current', 'recent', '1.1'],
      ['result', 'light', 'strong', '1.2'],
    ]) {
      const misses = []
      const replayer = await replay(store, 'run', { onMiss: (message) => misses.push(message) })
      const place = part === 'result' ? 'in the output of `weather .*' : 'at \\S+'
      const pattern = new RegExp(
        `step ${step} of run differs from the log ${place}\\n  recorded: .*\\[\\[${old}\\]\\].*\\n  (sent|replayed): .*\\[\\[${changed}\\]\\]`,
      )
      // Gemini's SDK shows the error's JSON.
      const told = rerun(name, false, replayer, { [part]: WORDS[part].replace(old, changed) }).catch(({ message }) =>
        message.replaceAll('\\n', '\n'),
      )
      expect(await told).toMatch(pattern)
      await expect(replayer.close()).rejects.toMatchObject({ code: 'REPLAY_MISS' })
      expect(misses).toHaveLength(1)
    }
  })

  test.each([true, false])('replays a session that the library wrote (streamed: %s)', async (stream) => {
    const { store: recording, result } = await recorded(name, false)
    const { config, system, tools } = await (await recording.get('run')).request()
    const store = await tempStore()
    const session = await store.create('written')
    session.configure({ config, system, tools })
    session.startTurn('Weather in Paris and 北京?')
    session.startStep()
    await session.request()
    session.fail({ message: 'overloaded' }, 503)
    await session.request()
    await session.runTool(session.reply([toolCall('c1', 'weather', '{"city":"Paris"}')])[0], () => 'logged result')
    session.endStep()
    session.startStep()
    for (const text of ['Both are', ' sunny. 两地都是晴天。']) session.chunk({ type: 'text-delta', index: 0, text })
    session.reply(ANSWER, { usage: { inputTokens: 5, outputTokens: 2 } })
    session.endTurn()
    await session.close()
    const replayer = await replay(store, 'written')
    const replayed = await rerun(name, stream, replayer, { tool: replayer.toolResult })
    await replayer.close()
    expect([replayed.text, JSON.stringify(replayed.deltas).includes('"Both are"')]).toEqual([result.text, stream])
  })
})

test('every client records through the proxy, and replays from a fresh git clone with the provider stopped', async () => {
  const [repo, clone, provider] = [tempDir(), tempDir(), await weatherProvider()]
  const clients = Object.keys(AGENTS)
  const env = {
    OPENAI_API_KEY: KEY,
    ANTHROPIC_API_KEY: KEY,
    OPENAI_BASE_URL: `${provider.url}/v1`,
    ANTHROPIC_BASE_URL: provider.url,
    GEMINI_API_KEY: KEY,
    GOOGLE_GEMINI_BASE_URL: provider.url,
  }
  const live = await dslAround(repo, ['record', 'fixtures/run'], clients, env)
  expect([live.status, parseLines(live.stdout).map(({ text }) => text)], live.stderr).toEqual([
    0,
    Array(14).fill(ANSWER),
  ])
  await provider.stop()
  git(repo, 'init')
  commitAll(repo)
  git(repo, 'clone', repo, clone)
  expect(JSON.stringify(contents(join(clone, 'fixtures')))).not.toContain(KEY)
  expect(await dslAround(clone, ['replay', 'fixtures/run'], clients)).toMatchObject({
    status: 0,
    stdout: live.stdout,
    stderr: expect.stringContaining('Replayed 42 calls'),
  })
  expect(await findingsOf(await openStore(join(clone, 'fixtures')))).toEqual([])
  const changed = { WORDS: JSON.stringify({ system: WORDS.system.replace('briefly', 'fully') }) }
  expect(await dslAround(clone, ['replay', 'fixtures/run'], ['openai chat'], changed)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('[[fully]]'),
  })
  const unused = await dslAround(
    clone,
    ['replay', 'fixtures/run', '--ignore-text', 'briefly|fully'],
    ['openai chat'],
    changed,
  )
  expect(unused).toMatchObject({ status: 1, stderr: expect.stringContaining('never made 36 of the recorded calls') })
})

test('--live-from replays the early calls, pays for the rest, and leaves a fork that replays whole', async () => {
  const { store, provider, result } = await recorded('anthropic', true)
  provider.mock.clearRequests()
  const replayer = await replay(store, 'run', { liveFrom: '1.2' })
  const words = { result: 'rainy' }
  expect((await rerun('anthropic', true, replayer, words, provider.url)).text).toBe(result.text)
  await replayer.close()
  // The first results were logged in step 1.1, so the agent's new ones are an edit.
  expect(provider.mock.getRequests()).toHaveLength(2)
  expect((await store.list())[1]).toMatchObject({
    id: 'run-live-1',
    fork: { parent: 'run' },
    usage: { outputTokens: 14 },
  })
  expect(texts(await messagesOf(store, 'run-live-1', '1.2')).at(-1)).toBe('北京 is rainy today')
  const again = await replay(store, 'run-live-1')
  await rerun('anthropic', true, again, words)
  await again.close()
  expect(await diff(await store.get('run'), await store.get('run-live-1'))).toMatchObject({
    divergesIn: 'request',
    a: { divergence: { step: '1.2' } },
  })
  const early = await replay(store, 'run', { liveFrom: '1.2' })
  await expect(rerun('anthropic', true, early, { system: 'Other.' }, provider.url)).rejects.toThrow(/step 1.1/)
  expect([provider.mock.getRequests().length, await findingsOf(store)]).toEqual([2, []])
})

test('an imported session replays, in any format', async () => {
  const store = await tempStore()
  await importFiles(store, [join(ROOT, 'fixtures/dsh')])
  const [log, replayer] = [await store.get('fix-login'), await replay(store, 'fix-login')]
  const client = new (await import('openai')).default({ fetch: replayer.fetch, apiKey: 'none', baseURL: NOWHERE })
  const said = []
  for (const { requestSeq: at } of await log.steps()) {
    for await (const chunk of await client.chat.completions.create({
      ...(await log.request({ at, format: 'openai' })),
      stream: true,
    }))
      said.push(chunk.choices[0].delta.content)
  }
  await replayer.close()
  expect(said.filter(Boolean).slice(-4)).toEqual(['All', ' 12', ' tests', ' pass.'])
  expect(replayer.toolResult('bash', { command: 'npm test' })).toBe('12 passed')
  expect(() => replayer.toolResult('bash', { command: 'npm test' })).toThrow(/no unused result/)
})
