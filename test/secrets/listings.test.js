// The commands that print titles and excerpts, which also run in CI.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { diff } from '../../src/index.ts'
import { dsl, parseLines, tempStore, toolCall } from '../support/index.js'
import { noise, textUnder } from '../support/secrets.js'

const keyOf = (seed) => `sk-ant-api03-${noise(60, seed)}`
const KEY = keyOf('a')
const PASSWORD = 'Tr0ub4dor-x91'
const quietStore = (options) => tempStore({ onWarning() {}, ...options })

async function run(store, id, { prompt = 'go', output = 'ok', title, config = { model: 'm' }, meta }) {
  const session = await store.create(id, { meta })
  session.configure({ config })
  session.startTurn(prompt)
  session.startStep()
  await session.runTool(session.reply([toolCall('c')])[0], () => output)
  session.endTurn()
  if (title) session.append('session/title', { title })
  await session.close()
  return store.get(id)
}

function printed(store, ...args) {
  const { stdout, stderr } = dsl(store, args)
  return stdout + stderr
}

test('titles have no credential, nor the start of one, also when they come from the cache', async () => {
  const store = await quietStore({ segmentBytes: 512 })
  const url = `postgres://app:${PASSWORD}@db/x`
  const filler = 'x '.repeat(40_000)
  await run(store, 'key', { prompt: `use ${KEY}`, output: filler })
  await run(store, 'cut-key', { prompt: `${'word '.repeat(10)}${KEY} ${filler}` })
  await run(store, 'cut-url', { prompt: `${'word '.repeat(11)}${url}` })
  await run(store, 'bare', { prompt: `log in with ${PASSWORD}`, output: `${url} ${filler}` })
  await run(store, 'bare-cut', { prompt: `${'word '.repeat(14)}${PASSWORD}`, output: url })
  await run(store, 'titled', { output: url, title: `Try ${PASSWORD} and ${KEY}` })
  await run(store, 'meta', { prompt: `try ${PASSWORD}`, meta: { database: url, key: KEY } })
  await (await store.fork('bare', undefined, 'fork')).close()
  const listings = [printed(store, 'ls', '--json'), printed(store, 'ls', '--json'), printed(store, 'ls')]
  for (const listing of listings) {
    expect(listing).not.toContain(KEY.slice(13, 19))
    expect(listing).not.toContain(PASSWORD.slice(0, 6))
  }
  const titles = Object.fromEntries((await store.list()).map(({ id, title }) => [id, title]))
  expect(titles).toMatchObject({ key: 'use [REDACTED:anthropic-key]', fork: 'log in with [REDACTED:password]' })
  expect(textUnder(join(store.dir, '.cache'))).not.toContain(KEY.slice(13, 19))
})

test.each([
  ['a key', KEY, keyOf('b'), (key) => ({ output: `the key is ${key}` })],
  ['a password', PASSWORD, `${PASSWORD}2`, (word) => ({ prompt: `try ${word}`, output: `DB_PASSWORD=${word}` })],
  ['a setting', PASSWORD, `${PASSWORD}2`, (password) => ({ config: { model: 'm', password } })],
  ["an object's key", KEY, keyOf('b'), (key) => ({ config: { model: 'm', quotas: { [key]: 1 } } })],
])('diff masks %s, and still finds that it differs', async (_, one, other, options) => {
  const store = await quietStore()
  const result = await diff(await run(store, 'a', options(one)), await run(store, 'b', options(other)))
  expect(result.same).toBe(false)
  const outputs = [printed(store, 'diff', 'a', 'b'), printed(store, 'diff', 'a@1.1', 'b', '--json')]
  for (const output of [JSON.stringify(result), ...outputs]) {
    expect(output).toContain('REDACTED')
    for (const secret of [one, other]) expect(output).not.toContain(secret.slice(-10))
  }
  expect(printed(store, 'diff', 'a', 'b', '--no-redact', '--json')).toContain(one)
})

test("diff, grep and ls mask a parent's password in its subagent", async () => {
  const store = await quietStore()
  for (const id of ['a', 'b']) {
    const session = await store.create(id)
    session.startTurn(`DB_PASSWORD=${PASSWORD}`)
    const child = await session.spawn(`${id}-sub`, {})
    child.startTurn(`try ${PASSWORD} on ${id}`)
    await session.joinSubagent(child)
    await session.close()
  }
  for (const command of ['diff a b', 'diff a-sub b-sub', 'grep try a-sub', 'ls'])
    expect(printed(store, ...command.split(' '))).toMatch(/try \[REDACTED:[\w:]+\] on/)
})

test('grep matches the text as it is, and prints it masked', async () => {
  const store = await quietStore()
  const body = [1, 2, 3].map((line) => noise(64, `line ${line}`))
  const pem = ['-----BEGIN PRIVATE KEY-----', ...body, '-----END PRIVATE KEY-----'].join('\n')
  await run(store, 's', { prompt: `try ${PASSWORD}`, output: `${pem}\nDB_PASSWORD=${PASSWORD}\n${KEY} then more` })
  const hits = (...args) => parseLines(dsl(store, ['grep', ...args, '--json']).stdout)
  expect(hits(PASSWORD).map(({ text }) => text)).toEqual([
    'try [REDACTED:password:1]',
    'DB_PASSWORD=[REDACTED:password:1]',
  ])
  const [{ text, index }] = hits('then more')
  expect(text.slice(index)).toBe('then more')
  expect(hits(body[1])).toMatchObject([{ text: expect.stringMatching(/^\[REDACTED:private-key/), index: 0 }])
  const all = printed(store, 'grep', '.')
  for (const secret of [KEY, PASSWORD, ...body]) expect(all).not.toContain(secret.slice(-10))
  expect(hits('try', '--no-redact')[0].text).toBe(`try ${PASSWORD}`)
})

test('grep masks a bare password in a long session, also from the cache, which does not hold it', async () => {
  const store = await quietStore({ segmentBytes: 512 })
  await run(store, 's', { output: `postgres://app:${PASSWORD}@db/x ${'x '.repeat(40_000)}` })
  const session = await store.open('s')
  session.append('note', { text: `try ${PASSWORD}` }, { ignorable: true })
  await session.close()
  for (const _ of ['cold', 'warm']) expect(printed(store, 'grep', 'try')).toContain('try [REDACTED:password:1]')
  expect(textUnder(join(store.dir, '.cache'))).not.toContain(PASSWORD)
})

test('grep masks a value that only the name of its field shows to be a password', async () => {
  const store = await quietStore()
  await run(store, 's', { config: { model: 'm', password: 'qHzkWpLm' } })
  expect(printed(store, 'grep', 'qHz')).toMatch(/request.header {2}\[REDACTED:password:1\]\n$/)
})

test("the excerpts of log and the names in stats are masked, and so is a stream's every piece", async () => {
  const store = await quietStore()
  const session = await store.create('s')
  session.configure({ config: { model: `https://host/m?key=${KEY}` } })
  session.startTurn(`try ${PASSWORD}`)
  session.startStep()
  const pieces = ['It is ', ...KEY.match(/.{1,16}/g), ` and DB_PASSWORD=${PASSWORD}\n`]
  for (const text of pieces) session.chunk({ type: 'text-delta', index: 0, text })
  session.reply(pieces.join(''), { usage: { inputTokens: 1, outputTokens: 1 } })
  await session.close()
  for (const command of ['log s', 'stats --by model', 'stats --by model --json', 'ls', 'ls --json']) {
    const output = printed(store, ...command.split(' '))
    for (const secret of [PASSWORD, ...pieces.slice(2, -1)]) expect(output, command).not.toContain(secret)
  }
  expect(printed(store, 'log', 's')).toContain('text-delta "It is "')
  expect(printed(store, 'log', 's', '--json')).toContain(KEY)
})
