// Sessions that the released version imported, whose events are not those that an import gives now.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles, openStore, stats } from '../../src/index.ts'
import { duckdbUsage } from '../support/duckdb.js'
import {
  dsl,
  eventsOf,
  findingsOf,
  messagesOf,
  parseLines,
  ROOT,
  tempDir,
  tempStore,
  texts,
  writeLines,
} from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { claude } from '../support/other-logs.js'

const GOLDEN = join(ROOT, 'fixtures/golden-imports')

const logOf = (agent) => parseLines(fs.readFileSync(join(GOLDEN, 'logs', `${agent}.jsonl`), 'utf8'))

async function importLines(store, lines) {
  const [{ id, status }] = await importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)])
  return [id, status]
}

async function storeWith(id) {
  const store = await tempStore()
  fs.cpSync(join(GOLDEN, 'released', id), join(store.dir, id), { recursive: true })
  return store
}

const stored = async (store, id) => (await eventsOf(store, id)).map(({ deprecated: _deprecated, ...event }) => event)

async function outcome(store, id) {
  const log = await store.get(id)
  const { usage, modelCalls, toolCalls } = (await stats(store)).total
  const { compactions, attempts } = await log.trajectory()
  const format = /^(codex|thread)/.test(id) ? 'responses' : 'anthropic'
  const { messages, input } = await log.request({ format })
  return {
    said: texts(await log.messages()),
    sent: messages ?? input,
    usage,
    modelCalls,
    toolCalls,
    sizes: [compactions.length, attempts.length],
  }
}

const IDS = fs.readdirSync(join(GOLDEN, 'released')).filter((name) => !name.startsWith('.'))

test.each(IDS)('%s stays as it is, and grows into what a new import gives', async (id) => {
  const [agent, cut] = id.split('-')
  const [store, fresh, lines] = [await storeWith(id), await tempStore(), logOf(agent)]
  const before = await stored(store, id)
  expect(await importLines(store, lines.slice(0, cut))).toEqual([id, 'unchanged'])
  for (let count = Number(cut) + 1; count <= lines.length; count += 3)
    expect((await importLines(store, lines.slice(0, count)))[0], `line ${count}`).toBe(id)
  await importLines(store, lines)
  expect([await importLines(store, lines), await importLines(store, lines.slice(0, 3))]).toEqual([
    [id, 'unchanged'],
    [id, 'unchanged'],
  ])
  expect((await stored(store, id)).slice(0, before.length)).toEqual(before)
  expect([store.ids(), await findingsOf(store)]).toEqual([[id], []])

  await importFiles(fresh, [join(GOLDEN, 'logs', `${agent}.jsonl`)], { id })
  const [grown, whole] = [await outcome(store, id), await outcome(fresh, id)]
  expect(grown.usage).toEqual(whole.usage)
  expect(grown.usage).toMatchObject(await duckdbUsage(store))
  if (cut < lines.length) expect({ ...grown, sent: grown.sent.length }).toEqual({ ...whole, sent: whole.sent.length })
})

test.each([
  ['claude', 'result t'],
  ['codex', 'long long'],
  ['pi', 'wrong'],
])('a %s file that was changed becomes a fork, and what both have counts once', async (agent, word) => {
  const lines = logOf(agent)
  const id = `${agent}-${lines.length}`
  const store = await storeWith(id)
  const { usage } = (await stats(store)).total
  const changed = JSON.parse(JSON.stringify(lines).replaceAll(word, 'other'))
  const [fork, status] = await importLines(store, changed)
  expect([status, (await store.list()).find((one) => one.id === fork).fork.parent]).toEqual(['imported', id])
  expect(JSON.stringify(await eventsOf(store, fork))).toContain('other')
  expect([(await stats(store)).total.usage, await importLines(store, changed)]).toEqual([usage, [fork, 'unchanged']])
})

test('a session that its user has rewound is left alone, and the grown file becomes a fork', async () => {
  const store = await storeWith('pi-3')
  const session = await store.open('pi-3')
  await session.rewind(-1)
  await session.close()
  const [fork, status] = await importLines(store, logOf('pi'))
  expect([status, await messagesOf(store, 'pi-3'), texts(await messagesOf(store, fork)).at(-1)]).toEqual([
    'imported',
    [],
    'B',
  ])
})

test.each(['claude', 'codex', 'pi'])('the golden import of %s still gives its lines back', async (id) => {
  const store = await openStore(join(GOLDEN, 'with-lines'), { cache: false })
  const lines = logOf(id)
  const kept = linesOf(await store.get(id))
  expect([lines, await findingsOf(store)]).toEqual([expect.arrayContaining(kept), []])
  // The others were abandoned, or are the header.
  expect(lines.length - kept.length).toBe({ claude: 1, codex: 9, pi: 2 }[id])
})

test.each(['claude', 'codex', 'pi'])(
  'a %s log imports the same line by line, and no older copy changes it',
  async (agent) => {
    const [store, fresh, lines] = [await tempStore(), await tempStore(), logOf(agent)]
    const [id] = await importLines(fresh, lines)
    for (let count = 1; count <= lines.length; count++) {
      expect(await importLines(fresh, lines.slice(0, count)), `line ${count}`).toEqual([id, 'unchanged'])
      expect((await importLines(store, lines.slice(0, count)))[0], `line ${count}`).toBe(id)
    }
    const [grown, whole] = [await outcome(store, id), await outcome(fresh, id)]
    expect([grown.said, grown.usage, grown.sizes]).toEqual([whole.said, whole.usage, whole.sizes])
  },
)

test('a session in which an earlier release made a title of every summary line grows as it is', async () => {
  const lines = [
    { type: 'summary', summary: 'Of another session', leafUuid: 'elsewhere' },
    claude.user('u1', null, 'one'),
    claude.says('a1', 'u1', 'm1', 'first'),
    claude.user('u2', 'a1', 'two'),
  ]
  const [present, store, exported] = [await tempStore(), await tempStore(), join(tempDir(), 'main.json')]
  await importLines(present, lines)
  const document = JSON.parse(dsl(present, ['export', 'main']).stdout)
  const [event] = document.sessions[0].events
  expect(event.type).toBe('claude-code/summary')
  Object.assign(event, {
    type: 'session/title',
    ignorable: undefined,
    data: { title: lines[0].summary, ...event.data },
  })
  fs.writeFileSync(exported, JSON.stringify(document))
  await importFiles(store, [exported])
  expect(await importLines(store, lines)).toEqual(['main', 'unchanged'])
  expect(await importLines(store, [...lines, claude.says('a2', 'u2', 'm2', 'second')])).toEqual(['main', 'extended'])
  expect(texts(await messagesOf(store, 'main'))).toEqual(['one', 'first', 'two', 'second'])
})
