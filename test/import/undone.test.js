// An imported session that its user resumed from an earlier position and then took back, while its agent went on.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { importFiles, stats } from '../../src/index.ts'
import { StoreQueries } from '../../src/viewer/store-queries.ts'
import {
  dsl,
  findingsOf,
  messagesOf,
  parseLines,
  ROOT,
  tempDir,
  tempStore,
  texts,
  writeLines,
} from '../support/index.js'
import { claude, codex } from '../support/other-logs.js'

const read = (path) => parseLines(fs.readFileSync(join(ROOT, 'fixtures', path), 'utf8'))
const LOGS = {
  claude: read('golden-imports/logs/claude.jsonl'),
  codex: read('golden-imports/logs/codex.jsonl'),
  pi: read('golden-imports/logs/pi.jsonl'),
  dsh: read('dsh/session.jsonl'),
}

/** A store, and a function that imports the first lines of a log into it, always from the same path. */
async function mirror(lines, options) {
  const [store, file] = [await tempStore(options), join(tempDir(), 'log.jsonl')]
  const grow = async (count) => (await importFiles(store, [writeLines(file, lines.slice(0, count))]))[0]
  return { store, grow }
}

async function outcome(store, id) {
  const log = await store.get(id)
  const { usage, modelCalls, toolErrors } = (await stats(store)).total
  const steps = (await log.trajectory()).steps.map(({ turn, step, toolRuns }) => [turn, step, toolRuns.length])
  return { ids: store.ids(), said: texts(await log.messages()), steps, usage, modelCalls, toolErrors }
}

/** A seq inside the first turn. */
const insideTurn = (store, id) => store.snapshot(id).marks.find(({ kind }) => kind === 'turn')?.seq ?? -1

async function rewind(store, id, to) {
  const session = await store.open(id, { repair: false })
  return (await session.rewind(to, { midTurn: 'close' }).finally(() => session.close())).seq
}

const WAYS = {
  async 'a resume inside a turn and its undo'(store, id) {
    const page = new StoreQueries(store)
    await page.undo(id, (await page.rewind(id, insideTurn(store, id))).rewind)
  },
  async 'three resumes that were all undone'(store, id) {
    const page = new StoreQueries(store)
    await page.undo(id, (await page.rewind(id, -1)).rewind)
    const first = await page.rewind(id, insideTurn(store, id))
    const second = await page.rewind(id, -1)
    await page.undo(id, second.rewind)
    await page.undo(id, first.rewind)
  },
  async 'a way back that closes the open turn'(store, id) {
    await rewind(store, id, (await rewind(store, id, -1)) - 1)
  },
}

describe.each(Object.keys(WAYS))('after %s', (way) => {
  test.each(Object.keys(LOGS))('a %s session grows as it would have without', async (agent) => {
    const lines = LOGS[agent]
    const [plain, undone] = [await mirror(lines), await mirror(lines)]
    const cuts = [0.25, 0.4, 0.55, 0.7, 0.85, 1].map((share) => Math.ceil(share * lines.length))
    for (const count of cuts) {
      const { id, status } = await plain.grow(count)
      expect(await undone.grow(count), `line ${count}`).toMatchObject({ id, status })
      if (status !== 'unchanged')
        expect(await outcome(undone.store, id), `line ${count}`).toEqual(await outcome(plain.store, id))
      await WAYS[way](undone.store, id)
    }
    expect((await undone.grow()).status).toBe('unchanged')
    expect(await findingsOf(undone.store)).toEqual([])
  })

  test.each(['claude-8', 'pi-3'])('%s, which an earlier release imported, grows in the same way', async (id) => {
    const lines = LOGS[id.split('-')[0]]
    const [plain, undone] = [await mirror(lines), await mirror(lines)]
    for (const { store } of [plain, undone])
      fs.cpSync(join(ROOT, 'fixtures/golden-imports/released', id), join(store.dir, id), { recursive: true })
    for (const count of [lines.length - 2, lines.length]) {
      await WAYS[way](undone.store, id)
      await plain.grow(count)
      await undone.grow(count)
      expect(await outcome(undone.store, id), `line ${count}`).toEqual(await outcome(plain.store, id))
    }
    expect(await findingsOf(undone.store)).toEqual([])
  })
})

const WAITING = [
  claude.user('u', null, 'go'),
  claude.says('a', 'u', 'm1', claude.use('t')),
  claude.result('r', 'a', 't'),
  claude.says('b', 'r', 'm2', 'done'),
]

test('the way back that rewind prints leaves a call open for its real result, and a checkpoint stays where it was', async () => {
  const { store, grow } = await mirror(WAITING)
  await grow(2)
  dsl(store, ['checkpoint', 'main', 'waiting'])
  const wayBack = /The way back: dsl (.*)/.exec(dsl(store, ['rewind', 'main', '--to', '1.1']).stderr)[1]
  expect(dsl(store, wayBack.split(' ')).status).toBe(0)
  expect(texts(await messagesOf(store, 'main'))).toEqual(['go', 'Read'])
  expect(await grow()).toMatchObject({ id: 'main', status: 'extended' })
  expect(texts(await messagesOf(store, 'main'))).toEqual(['go', 'Read', 'result t', 'done'])
  expect(texts(await messagesOf(store, 'main', 'waiting'))).toEqual(['go', 'Read'])
  expect(JSON.parse(dsl(store, ['stats', '--json']).stdout.split('\n')[0]).toolCalls).toBe(1)
})

test('a resume that still stands is left alone, also after another one was undone', async () => {
  const { store, grow } = await mirror(WAITING)
  await grow(3)
  const page = new StoreQueries(store)
  await page.rewind('main', insideTurn(store, 'main'))
  await page.undo('main', (await page.rewind('main', -1)).rewind)
  expect(await grow()).toMatchObject({ id: 'main-v1', status: 'imported' })
  expect(await messagesOf(store, 'main')).toEqual([])
})

test('an edit after an undone resume is still found', async () => {
  const lines = [...WAITING]
  const { store, grow } = await mirror(lines)
  await grow(2)
  await WAYS['a resume inside a turn and its undo'](store, 'main')
  await grow()
  lines[2] = JSON.parse(JSON.stringify(lines[2]).replace('result t', 'scrubbed'))
  expect(await grow()).toMatchObject({ id: 'main-v1', differsFrom: 'main' })
  expect(texts(await messagesOf(store, 'main-v1'))).toEqual(['go', 'Read', 'scrubbed', 'done'])
})

test("an agent's own fork of such a session still shares its events", async () => {
  const { store, grow } = await mirror(WAITING)
  await grow(2)
  await WAYS['a resume inside a turn and its undo'](store, 'main')
  await grow()
  const copy = [...WAITING, claude.user('v', 'b', 'more')].map((line) => ({ ...line, sessionId: 'copy' }))
  await importFiles(store, [writeLines(join(tempDir(), 'copy.jsonl'), copy)])
  expect(texts(await messagesOf(store, 'copy'))).toEqual(['go', 'Read', 'result t', 'done', 'more'])
  expect((await store.list()).find(({ id }) => id === 'copy').fork.parent).toBe('main')
})

test('a log that is read in chapters goes on too', async () => {
  const chapter = (n) => [codex.line('compacted', { message: `summary ${n}` }), ...codex.turn(n, `task ${n}`)]
  const lines = [codex.meta('thread'), ...[1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap(chapter)]
  const [plain, undone] = [await mirror(lines, { segmentBytes: 256 }), await mirror(lines, { segmentBytes: 256 })]
  await undone.grow(41)
  await WAYS['a resume inside a turn and its undo'](undone.store, 'thread')
  for (const count of [51, 61, 71, 81, 91]) expect((await undone.grow(count)).status, `line ${count}`).toBe('extended')
  await plain.grow()
  expect(await outcome(undone.store, 'thread')).toEqual(await outcome(plain.store, 'thread'))
})
