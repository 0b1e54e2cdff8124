// `diff`, `grep` and `stats` on a session that has subagents and side calls.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { diff, importFiles, stats } from '../src/index.ts'
import { dsl, parseLines, ROOT, segmentFiles, tempDir, tempStore, writeLines } from './support/index.js'
import { claude } from './support/other-logs.js'

function turn(session, prompt, answer, tick = () => {}) {
  session.startTurn(prompt)
  session.startStep()
  tick()
  session.reply(answer, { usage: { inputTokens: 10, outputTokens: 1 } })
  session.endTurn()
}

/** Each child is `[prompt, answer, ...its children]`. One whose prompt is "title" is a side call. */
async function run(store, id, children, tick) {
  let count = 0
  async function spawnAll(parent, list) {
    for (const [prompt, answer, ...more] of list) {
      const child = await parent.spawn(`${id}-sub-${++count}`, { side: prompt === 'title' || undefined })
      turn(child, prompt, answer, tick)
      await spawnAll(child, more)
      await parent.joinSubagent(child)
    }
  }
  const session = await store.create(id)
  turn(session, 'go', 'done', tick)
  await spawnAll(session, children)
  await session.close()
  return store.get(id)
}

const TITLE = ['title', 'A name']
const helper = (answer) => ['help', 'helped', ['dig', answer]]

test('diff finds a difference in a linked session at any depth, and one that only one run has', async () => {
  const store = await tempStore()
  const base = await run(store, 'base', [TITLE, helper('found gold')])
  expect(await diff(base, await run(store, 'deep', [helper('found lead'), TITLE]))).toMatchObject({
    same: false,
    divergesIn: 'linked',
    changes: [],
    linked: [
      {
        a: { session: 'base-sub-3', divergence: { step: '1.1' } },
        b: { session: 'deep-sub-2' },
        divergesIn: 'answer',
        changes: [{ a: 'found gold', b: 'found lead' }],
      },
    ],
  })
  const fewer = await run(store, 'fewer', [helper('found gold')])
  expect((await diff(base, fewer)).linked).toEqual([{ a: { session: 'base-sub-1' }, changes: [] }])
  expect((await diff(fewer, base)).linked).toEqual([{ b: { session: 'base-sub-1' }, changes: [] }])
  const { status, stdout } = dsl(store, ['diff', 'base', 'deep'])
  expect(status).toBe(1)
  expect(stdout).toMatch(/input tokens +40 +40[^]*base-sub-3 and deep-sub-2[^]*found \[\[gold\]\]/)
  expect(stdout).not.toContain('No differences')
  expect(dsl(store, ['diff', 'base', 'fewer']).stdout).toContain('base-sub-1 is only in A')
})

test('the order in which linked sessions start is no difference, and nor is one that a rewind left behind', async () => {
  const store = await tempStore()
  const [one, two] = [
    ['help', 'one'],
    ['help', 'two'],
  ]
  const base = await run(store, 'base', [TITLE, one, two])
  expect(await diff(base, await run(store, 'mixed', [two, one, TITLE]))).toMatchObject({ same: true })
  const session = await store.open('base')
  await session.rewind((await base.trajectory()).turns[0].endSeq)
  await session.close()
  expect(await diff(base, await run(store, 'alone', []))).toMatchObject({ same: true })
})

test("diff's totals have the tokens and time of linked sessions", async () => {
  let clock = 1000
  const store = await tempStore({ now: () => clock })
  const log = await run(store, 'base', [TITLE, helper('x')], () => (clock += 100))
  expect((await diff(log, log)).a).toMatchObject({ usage: { inputTokens: 40 }, ms: 400 })
})

test('grep and stats take in linked sessions, each once', async () => {
  const store = await tempStore()
  await run(store, 'base', [TITLE, helper('found gold')])
  await run(store, 'other', [helper('found gold')])
  await (await store.fork('base', undefined, 'fork')).close()
  const found = (pattern, ...ids) =>
    parseLines(dsl(store, ['grep', pattern, ...ids, '--json']).stdout).map(({ session }) => session)
  expect(found('gold', 'base')).toEqual(['base-sub-3'])
  expect(found('gold', 'fork')).toEqual(['base-sub-3'])
  expect(found('gold|done', 'fork', 'base', 'base-sub-3')).toEqual(['base', 'base-sub-3'])
  const calls = async (...sessions) => (await stats(store, { sessions })).total.modelCalls
  expect(await calls('base')).toBe(4)
  expect(await calls('base', 'base-sub-2', 'fork')).toBe(4)
  expect(await calls('base-sub-2')).toBe(2)
  expect(await calls('fork')).toBe(0)
  expect(parseLines(dsl(store, ['stats', 'base', '--json']).stdout).at(-1).usage.inputTokens).toBe(40)
})

test('a subagent that only names its parent counts, and a response that it copied counts once', async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  const lines = [claude.user('u', null, 'go'), claude.says('a', 'u', `msg_${'1'.repeat(24)}`, 'done')]
  const own = [claude.user('s', 'a', 'help'), claude.says('t', 's', 'm2', 'found gold')]
  writeLines(join(dir, 'main.jsonl'), lines)
  const sidechain = [...lines, ...own].map((line) => ({ ...line, isSidechain: true, agentId: 'x' }))
  writeLines(join(dir, 'main/subagents/agent-x.jsonl'), sidechain)
  await importFiles(store, [dir])
  const log = await store.get('main')
  expect((await stats(store, { sessions: ['main'] })).total.usage.outputTokens).toBe(10)
  expect((await diff(log, log)).a.usage.outputTokens).toBe(10)
  expect(dsl(store, ['grep', 'gold', 'main']).stdout).toContain('agent-x@')
})

test('diff says when a linked session is absent', async () => {
  const store = await tempStore()
  await run(store, 'base', [TITLE])
  fs.rmSync(join(store.dir, 'base-sub-1'), { recursive: true })
  expect(dsl(store, ['diff', 'base', 'base']).stderr).toContain('"base-sub-1", which is not in the store')
})

test('a damaged linked session fails each command', async () => {
  const store = await tempStore()
  await run(store, 'base', [TITLE])
  await run(store, 'other', [TITLE])
  const [segment] = segmentFiles(store, 'base-sub-1')
  fs.writeFileSync(segment, fs.readFileSync(segment, 'utf8').replace('A name', 'A game'))
  for (const command of ['diff base other', 'grep done base', 'stats base'])
    expect(dsl(store, command.split(' '))).toMatchObject({ status: 1, stderr: expect.stringContaining('base-sub-1') })
})

test("a fixture's linked sessions count where it is named by its path, also in a copy of its folder", async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  const [one, two] = ['one', 'two'].map((name) => join(dir, name))
  for (const path of [one, two]) fs.cpSync(join(ROOT, 'fixtures/golden-fixtures/folder'), path, { recursive: true })
  expect(dsl(store, ['diff', one, two]).status).toBe(0)
  expect(parseLines(dsl(store, ['stats', one, '--json']).stdout).at(-1).modelCalls).toBe(5)
  expect(dsl(store, ['grep', 'Done: The work', two]).stdout).toContain('two-sub-3@')
  fs.rmSync(join(two, 'linked/sub-3'), { recursive: true })
  expect(dsl(store, ['diff', one, two]).stdout).toContain('one-sub-3 is only in A')
})
