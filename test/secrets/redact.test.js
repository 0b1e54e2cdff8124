import { createHash } from 'node:crypto'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { record, redact, replay } from '../../src/index.ts'
import { AGENTS, WORDS } from '../support/agents.js'
import { dsl, eventsOf, findingsOf, messagesOf, scriptedSession, text, texts, toolCall } from '../support/index.js'
import { completion, NOWHERE, post, weatherProvider } from '../support/provider.js'
import { leaks, noise, repository, textUnder } from '../support/secrets.js'

const KEY = `sk-proj-${noise(48)}`

test('redact gives stable placeholders, takes out patterns and the home path, and never cuts into an opaque field', async () => {
  const { store } = await repository()
  const session = await store.create('s')
  const other = `sk-proj-${noise(48, 'other')}`
  const opaque = { signature: 'abc-user-1-def', encrypted: `x ${KEY}` }
  session.startTurn(`${KEY} ${other} ${KEY} user-1 user-2 user-1 ${homedir()}/notes`)
  session.startStep()
  session.reply([{ type: 'reasoning', text: 'about user-2', ...opaque }, ...text('ok')])
  session.endTurn()
  const { placeholders } = await redact(store, 's', 'clean', { patterns: [/user(-\d)?/] })
  const [prompt, answer] = await messagesOf(store, 'clean')
  const [first, second] = placeholders
  expect(texts([prompt])).toEqual([
    `${first} ${second} ${first} [REDACTED:pattern:1] [REDACTED:pattern:2] [REDACTED:pattern:1] [REDACTED:home]/notes`,
  ])
  expect(answer.content[0]).toEqual({
    type: 'reasoning',
    text: 'about [REDACTED:pattern:2]',
    signature: opaque.signature,
    encrypted: '',
  })
  const fork = await store.fork('clean')
  expect([
    (await (await store.get(fork.id)).request({ format: 'anthropic' })).messages[1].content,
    texts(await messagesOf(store, 's'))[0],
  ]).toEqual([text('ok'), expect.stringContaining(KEY)])
})

test.each(['openai chat', 'openai responses', 'anthropic'])(
  'a redacted recording of %s replays for an agent that sends the real secret again',
  async (name) => {
    const [{ store, clone }, provider] = [await repository(), await weatherProvider()]
    provider.mock.prependFixture({
      match: { predicate: ({ messages }) => messages.filter(({ role }) => role === 'tool').length > 2 },
      response: { content: `Your key is ${KEY}, keep it safe.` },
    })
    const words = { ...WORDS, system: `You work in ${homedir()}/app for customer-7.`, result: `secretly ${KEY}` }
    const agent = (fetch, baseURL, change) =>
      AGENTS[name]({ stream: true, words: { ...words, ...change } }, { fetch, apiKey: 'none', baseURL })
    const recorder = await record(store, 'run')
    await agent(recorder.fetch, name === 'anthropic' ? provider.url : `${provider.url}/v1`)
    await recorder.close()
    await redact(store, 'run', 'clean', { patterns: [/customer-\d/] })
    // The mock's ids are random, so now and then one of them has four letters of the key by chance.
    const committed = textUnder((await clone()).dir).replace(
      /(?:chatcmpl|req|resp|msg|rs|fc|call|toolu)[-_][\w-]{16}/g,
      ' ',
    )
    const pieces = KEY.slice(8)
      .match(/.{4}/g)
      .filter((piece) => committed.includes(piece))
    expect([pieces, await findingsOf(store, { sessions: ['clean'] })]).toEqual([[], []])
    const replayer = await replay(store, 'clean')
    expect(
      (await agent(replayer.fetch, NOWHERE, { system: 'You work in /home/another/app for customer-7.' })).text,
    ).toMatch(/^Your key is \[REDACTED:openai-key:\w+\], keep it safe.$/)
    await replayer.close()
    const changed = agent((await replay(store, 'clean')).fetch, NOWHERE, { result: `openly ${KEY}` })
    await expect(changed).rejects.toSatisfy(({ message }) => message.includes('[[openly]]') && !leaks(message, KEY))
  },
)

test.each(['^NOTE=.*$', '^command: echo .*', '^pin: \\d+$', 'a"b\\\\c', '^customer-\\d+$'])(
  'grep finds nothing in a redacted copy with the pattern %s that it was redacted with',
  async (pattern) => {
    const { store } = await repository()
    const session = await store.create('s')
    const file = 'A=1\nNOTE=private\nB=a"b\\c\nNOTE=last'
    session.startTurn(file)
    session.startStep()
    const input = JSON.stringify({ content: file, command: 'echo private', pin: 1234, id: 'customer-7' })
    await session.runTool(session.reply([toolCall('c', 'run', input)])[0], () => file.replaceAll('\n', '\r\n'))
    session.append('x/lookup', { id: 'customer-7', kind: 'customer-8' }, { ignorable: true })
    await session.close()
    expect(dsl(store, ['grep', pattern, 's']).status).toBe(0)
    expect(dsl(store, ['redact', 's', 'clean', '--pattern', pattern]).stderr).not.toContain('matches nothing')
    const left = dsl(store, ['grep', pattern, 'clean', '--json']).stdout.split('\n').filter(Boolean)
    expect(left.filter((hit) => !JSON.parse(hit).text.includes('[REDACTED:pattern'))).toEqual([])
    const [prompt, answer] = await messagesOf(store, 'clean')
    expect(prompt.content[0].text, 'other lines stay').toMatch(/^A=1\n.*\nB=/)
    if (!pattern.includes('pin'))
      expect(JSON.parse(answer.content[0].arguments).pin, 'the arguments are still JSON').toBe(1234)
  },
)

test('redact says which patterns matched nothing', async () => {
  const { store } = await repository()
  await (await store.create('s', { meta: { order: 'order 12' } })).close()
  const { status, stdout, stderr } = dsl(store, [
    'redact',
    's',
    'clean',
    '--json',
    '--pattern',
    'order \\d+',
    '--pattern',
    'ordr',
  ])
  expect(status).toBe(0)
  expect(JSON.parse(stdout).unmatched).toEqual(['ordr'])
  expect(stderr).toMatch(/warning: the pattern ordr matches nothing/)
})

const [DEVICE, ACCOUNT] = ['0123456789abcdef'.repeat(4), '11111111-2222-4333-8444-555555555555']

test.each([
  ['as JSON', (device) => JSON.stringify({ device_id: device, account_uuid: ACCOUNT, session_id: 's' })],
  ['as one name', (device) => `user_${device}_account_${ACCOUNT}_session_s`],
])(
  'keys of objects, passwords and the id of the device %s are taken out, and the copy replays',
  async (_name, userId) => {
    const { store } = await repository()
    const body = (device) => ({
      model: 'm',
      metadata: { user_id: userId(device), 'customer-7': 'gold' },
      messages: [{ role: 'user', content: 'Use postgres://app:Winter24!@db/shop. I said: Winter24!' }],
    })
    const recorder = await record(store, 'run', { fetch: async () => completion({ content: 'ok' }) })
    await post(recorder.fetch, '/chat/completions', body(DEVICE))
    await recorder.close()
    await redact(store, 'run', 'clean', { patterns: [/customer-\d/] })
    expect(textUnder(join(store.dir, 'clean'))).not.toMatch(new RegExp(`${DEVICE}|${ACCOUNT}|customer-7|Winter`))
    expect(texts(await messagesOf(store, 'clean'))[0]).toBe(
      'Use postgres://app:[REDACTED:password:1]@db/shop. I said: [REDACTED:password:1]',
    )
    const replayer = await replay(store, 'clean')
    await post(replayer.fetch, '/chat/completions', body('f'.repeat(64)))
    await replayer.close()
  },
)

test('no committed file lets a guess at a password be tested', async () => {
  const { store, clone } = await repository({ now: () => 1 })
  const password = 'Winter24!'
  const file = `DB_PASSWORD=${password}\n`
  const committed = []
  for (const round of [1, 2]) {
    const recorder = await record(store, 'run', { fetch: async () => new Response(file) })
    await post(recorder.fetch, '/embeddings', { input: file })
    await recorder.close()
    if (round === 2) await redact(store, 'run', 'clean')
    committed.push(textUnder((await clone()).dir))
    if (round === 1) await store.remove('run')
  }
  const sha256 = (value) => createHash('sha256').update(value).digest('hex').slice(0, 12)
  const [first, second] = committed
  for (const guess of [password, file, JSON.stringify({ input: file })]) expect(second).not.toContain(sha256(guess))
  const heads = [first, second].map((files) => files.match(/"head":"\w+"/g).at(-1))
  expect(heads[0], 'the same events give the withheld segment another hash').not.toBe(heads[1])
  expect(await eventsOf(store, 'clean')).toHaveLength(3)
})

test('a fork that has the name of a removed one is redacted by its own secrets', async () => {
  const { store } = await repository()
  await scriptedSession(store, 's', ['try Summer25!y'])
  for (const [index, password] of ['Winter24!x', 'Summer25!y'].entries()) {
    await (await store.fork('s', undefined, 'f', { meta: { note: `DB_PASSWORD=${password}` } })).close()
    await redact(store, 'f', `clean-${index}`)
    await store.remove('f')
  }
  expect(textUnder(join(store.dir, 'clean-1'))).not.toContain('Summer25!y')
})
