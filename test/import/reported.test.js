// What a log says beside its conversation: summaries, costs, the model that answered, and messages from other threads.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles } from '../../src/index.ts'
import { writeAgentLog } from '../bench/agent-logs.js'
import { errorsOf, eventsOf, messagesOf, parseLines, tempDir, tempStore, texts, writeLines } from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { claude, codex, pi } from '../support/other-logs.js'

/** Imports each state of one file in turn. */
async function imported(...states) {
  const [store, path] = [await tempStore(), join(tempDir(), 'log.jsonl')]
  const results = []
  for (const lines of states) results.push(...(await importFiles(store, [writeLines(path, lines)])))
  expect(results.map(({ id, notes }) => [id, notes])).toEqual(states.map(() => ['main', []]))
  expect(await errorsOf(store)).toEqual([])
  return { store, log: await store.get('main'), events: await eventsOf(store, 'main') }
}

const titlesIn = (events) => events.filter(({ type }) => type === 'session/title').map(({ data }) => data.title)
const summary = (text, leafUuid) => ({ type: 'summary', summary: text, leafUuid })
const ended = (line) => ({ ...line, message: { ...line.message, stop_reason: 'end_turn' } })

test('a Claude Code summary is a title only once its leaf is in the file', async () => {
  const lines = [
    summary('Ours', 'a2'),
    summary('Theirs', 'elsewhere'),
    claude.user('u1', null, 'one'),
    ended(claude.says('a1', 'u1', 'm1', 'first')),
    claude.user('u2', 'a1', 'two'),
    ended(claude.says('a2', 'u2', 'm2', 'second')),
    summary('Ours, later', 'a1'),
    summary('Theirs, later', 'nowhere'),
  ]
  const { log, events } = await imported(lines)
  expect(titlesIn(events)).toEqual(['Ours', 'Ours, later'])
  expect(events.find(({ type }) => type === 'session/title').data.generated).toBe(true)
  expect(linesOf(log)).toEqual(lines)
  expect(titlesIn((await imported(lines.slice(0, 4))).events)).toEqual([])
  expect((await imported(lines.slice(0, 4), lines.slice(0, 6), lines)).events).toEqual(events)
})

test('a summary finds its leaf over many chapters, in either direction', async () => {
  const { path, addTurn } = writeAgentLog('claude-code', (id) => join(tempDir(), `${id}.jsonl`), 300_000, 1, {
    stepsPerCompaction: 4,
  })
  const read = () => parseLines(fs.readFileSync(path, 'utf8'))
  const before = read().length
  for (let turn = 0; turn < 4; turn++) addTurn()
  const own = read()
  const answers = own.filter(({ type }) => type === 'assistant')
  const lines = [
    summary('Ahead', answers.at(-1).uuid),
    summary('Theirs', 'x'),
    ...own,
    summary('Back', answers[0].uuid),
  ]
  const [grown, whole] = [await tempStore({ segmentBytes: 16 * 1024 }), await tempStore()]
  for (const end of [before + 2, -1, undefined]) await importFiles(grown, [writeLines(path, lines.slice(0, end))])
  const [{ id }] = await importFiles(whole, [path])
  const told = async (store) =>
    (await eventsOf(store, id)).filter(({ type }) => type === 'session/title').map(({ data }) => data)
  expect((await told(grown)).map(({ title }) => title)).toEqual(['Ahead', 'Back'])
  expect(await told(grown)).toEqual(await told(whole))
})

test("the cost on an old Claude Code line is the response's, and counts once", async () => {
  const lines = [
    claude.user('u1', null, 'one'),
    { ...claude.says('a1', 'u1', 'm1', 'well', 2), costUSD: 0.25 },
    { ...claude.says('a2', 'a1', 'm1', 'then', 9), costUSD: 0.75 },
    { ...claude.says('a3', 'a2', 'm1', 'done', 9), costUSD: 0.75 },
  ]
  const costs = ({ events }) => events.flatMap(({ data }) => data.usage?.costUsd ?? [])
  expect(costs(await imported(lines))).toEqual([0.75])
  expect(costs(await imported(lines.slice(0, 2), lines.slice(0, 3), lines))).toEqual([0.25, 0.5])
})

test("a pi answer is of the model that gave it, and a router's choice is no change of model", async () => {
  const { store, events } = await imported([
    pi.header('main'),
    pi.user('u1', null, 'one'),
    pi.says('a1', 'u1', 'first', { model: 'router', responseModel: 'small' }),
    pi.user('u2', 'a1', 'two'),
    pi.says('a2', 'u2', 'second', { model: 'router', responseModel: 'large' }),
    pi.user('u3', 'a2', 'three'),
    pi.says('a3', 'u3', 'third', { model: 'large', responseModel: 'large' }),
  ])
  const answers = (await messagesOf(store, 'main')).filter(({ role }) => role === 'assistant')
  expect(answers.map(({ source }) => source)).toEqual([
    { kind: 'model', model: 'small', requested: 'router' },
    { kind: 'model', model: 'large', requested: 'router' },
    { kind: 'model', model: 'large' },
  ])
  const order = events.map(({ type }) => type).filter((type) => /^(session\/gap|assistant\/message)$/.test(type))
  expect(order).toEqual(['assistant/message', 'assistant/message', 'session/gap', 'assistant/message'])
})

test.each([['sort the shelf'], [[{ type: 'input_text', text: 'sort the shelf' }]]])(
  'an output that the Codex app sends with no call is a message, and goes back as it came: %j',
  async (output) => {
    const item = { type: 'function_call_output', id: 'fco_7', name: 'create_thread', namespace: 'codex_app', output }
    const lines = [
      codex.meta('main'),
      codex.event('task_started'),
      codex.line('turn_context', { model: 'gpt' }),
      codex.item(item),
      codex.item(codex.message('assistant', 'sorted')),
      codex.event('task_complete'),
    ]
    const { store, log } = await imported(lines)
    const message = (await messagesOf(store, 'main')).at(-2)
    expect(message).toMatchObject({ role: 'user', source: { kind: 'agent' } })
    expect(texts([message]).join()).toContain('sort the shelf')
    const [{ requestSeq: at }] = await log.steps()
    expect((await log.request({ at, format: 'responses' })).input.at(-1)).toEqual(item)
    expect(linesOf(log)).toEqual(lines)
  },
)
