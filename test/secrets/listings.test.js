// The commands that print titles and differences, which also run in CI.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { diff } from '../../src/index.ts'
import { dsl, tempStore, toolCall } from '../support/index.js'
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

test("diff and ls mask a parent's password in its subagent", async () => {
  const store = await quietStore()
  for (const id of ['a', 'b']) {
    const session = await store.create(id)
    session.startTurn(`DB_PASSWORD=${PASSWORD}`)
    const child = await session.spawn(`${id}-sub`, {})
    child.startTurn(`try ${PASSWORD} on ${id}`)
    await session.joinSubagent(child)
    await session.close()
  }
  for (const command of ['diff a b', 'diff a-sub b-sub', 'ls'])
    expect(printed(store, ...command.split(' '))).toMatch(/try \[REDACTED:[\w:]+\] on/)
})

test('a model that is named by a URL is masked in ls and stats', async () => {
  const store = await quietStore()
  await run(store, 's', { config: { model: `https://host/m?key=${KEY}` } })
  for (const command of ['stats --by model', 'stats --by model --json', 'ls', 'ls --json']) {
    const output = printed(store, ...command.split(' '))
    expect(output, command).toContain('https://host/m')
    expect(output, command).not.toContain(KEY.slice(13, 19))
  }
})
