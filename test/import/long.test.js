// Long logs and many logs. Small segments make a small file count as long. The logs of agent-logs.js are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { importFiles, openStore, registerEventType } from '../../src/index.ts'
import { nodeDisk } from '../../src/io/node-disk.ts'
import { AGENTS, writeAgentLog } from '../bench/agent-logs.js'
import { dshHeader } from '../support/dsh.js'
import {
  eventsOf,
  filesUnder,
  findingsOf,
  parseLines,
  REAL_LOGS,
  seededRandom,
  segmentFiles,
  tempDir,
  tempStore,
  testWithRealLogs,
  jsonLines,
  writeLines,
} from '../support/index.js'

const SMALL = { segmentBytes: 16 * 1024 }
const longLog = (agent, seed = 1) =>
  writeAgentLog(agent, (id) => join(tempDir(), `${id}.jsonl`), 400_000, seed, { stepsPerCompaction: 4 })

async function allEvents(store) {
  return Object.fromEntries(await Promise.all(store.ids().map(async (id) => [id, await eventsOf(store, id)])))
}

async function importedWhole(...paths) {
  const store = await tempStore({ cache: false, segmentBytes: 64 * 1024 * 1024 })
  await importFiles(store, paths)
  return allEvents(store)
}

/** A store that counts the bytes which it takes from a file, by streams that start at its start and by the others. */
async function countingStore(path) {
  const read = { fromStart: 0, later: 0 }
  function* stream(file, from) {
    const bytes = fs.readFileSync(file)
    for (let at = from ?? 0; at < bytes.length; at += 4096) {
      if (file === path) read[from ? 'later' : 'fromStart'] += 4096
      yield bytes.subarray(at, at + 4096)
    }
  }
  const store = await tempStore({ ...SMALL, disk: { ...nodeDisk, stream } })
  const take = async () => {
    Object.assign(read, { fromStart: 0, later: 0 })
    const [result] = await importFiles(store, [path])
    return { ...result, ...read }
  }
  return { store, take }
}

const settled = (path) => vi.waitFor(() => expect(Date.now() - fs.statSync(path).ctimeMs).toBeGreaterThan(50))

describe.each(Object.keys(AGENTS))('a long log of %s', (agent) => {
  test('goes on from its last chapters as it grows, with the events of a whole import', async () => {
    const { path, addTurn } = longLog(agent)
    const { store, take } = await countingStore(path)
    await take()
    for (let round = 0; round < 5; round++) {
      addTurn()
      const { status, notes, fromStart } = await take()
      // Once for its hash. A whole import would read it twice more.
      expect([status, notes, Math.floor(fromStart / fs.statSync(path).size)]).toEqual(['extended', [], 1])
    }
    expect([await allEvents(store), await findingsOf(store)]).toEqual([await importedWhole(path), []])
  })

  test('gives the same events with and without the cache, wherever it is cut', async () => {
    const { path } = longLog(agent, 2)
    const bytes = fs.readFileSync(path)
    const random = seededRandom(agent.length)
    const stores = [await tempStore(SMALL), await tempStore({ segmentBytes: 64 * 1024 * 1024 })]
    for (let size = 200_000; size < bytes.length; size += Math.ceil(random() * 40_000)) {
      fs.writeFileSync(path, bytes.subarray(0, size))
      fs.rmSync(join(stores[1].dir, '.cache'), { recursive: true, force: true })
      expect(await importFiles(stores[0], [path])).toEqual(await importFiles(stores[1], [path]))
    }
    expect(await allEvents(stores[0])).toEqual(await allEvents(stores[1]))
  })

  test('is read again if an early line has changed', async () => {
    const { path, addTurn } = writeAgentLog(agent, (id) => join(tempDir(), `${id}.jsonl`), 400_000, 1, {
      stepsPerCompaction: 4,
      firstPrompt: 'the first prompt',
    })
    const { take } = await countingStore(path)
    const { id } = await take()
    fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replaceAll('the first prompt', 'the other prompt'))
    addTurn()
    expect(await take()).toMatchObject({ id: `${id}-v1`, status: 'imported', later: 0 })
  })
})

const late = { timestamp: '2026-06-01T00:00:00.000Z' }

test.each([
  [
    'claude-code',
    'a prompt that follows an early line',
    (lines) => [{ ...lines[1], uuid: 'new', parentUuid: lines[1].uuid, ...late }],
  ],
  ['claude-code', 'early lines that are written again', (lines) => lines.slice(1, 30)],
  [
    'claude-code',
    'an early response that comes again at a new time',
    (lines) => [{ ...lines[2], uuid: 'new', parentUuid: lines.at(-1).uuid, ...late }],
  ],
  ['claude-code', 'a subagent inside it', (lines) => [{ ...lines[1], uuid: 'new', isSidechain: true, ...late }]],
  ['claude-code', 'the first record of a request', () => [{ type: 'api-request', id: 'r', keep: 0, tail: [] }]],
  [
    'codex',
    'a rollback of most turns',
    () => [{ type: 'event_msg', payload: { type: 'thread_rolled_back', num_turns: 6 }, ...late }],
  ],
  ['pi', 'a branch from an early entry', (lines) => [{ ...lines[2], id: 'new', parentId: lines[3].id, ...late }]],
  [
    'pi',
    'a summary that keeps an early entry',
    (lines) => [
      {
        type: 'compaction',
        id: 'new',
        parentId: lines.at(-1).id,
        summary: 'All.',
        firstKeptEntryId: lines[2].id,
        ...late,
      },
    ],
  ],
])('a long log of %s with %s is as if it were read whole', async (agent, _name, more) => {
  const { path } = longLog(agent)
  const stores = [await tempStore(SMALL), await tempStore({ cache: false, segmentBytes: 64 * 1024 * 1024 })]
  for (const store of stores) await importFiles(store, [path])
  fs.appendFileSync(path, jsonLines(more(parseLines(fs.readFileSync(path, 'utf8')))))
  const fresh = await tempStore(SMALL)
  for (const store of [...stores, fresh]) await importFiles(store, [path])
  expect([await allEvents(stores[0]), await allEvents(fresh)]).toEqual([
    await allEvents(stores[1]),
    await importedWhole(path),
  ])
})

testWithRealLogs('the real logs give the same in chapters and on two threads as whole and on one', async () => {
  const store = await tempStore({ segmentBytes: 32 * 1024, onWarning() {} })
  const results = await importFiles(store, [REAL_LOGS])
  const alone = await tempStore({ segmentBytes: 64 * 1024 * 1024, onWarning() {} })
  expect([results, await allEvents(store)]).toEqual([await importFiles(alone, [REAL_LOGS]), await allEvents(alone)])
  const again = await importFiles(store, [REAL_LOGS])
  fs.rmSync(join(store.dir, '.cache'), { recursive: true })
  expect(again).toEqual(await importFiles(store, [REAL_LOGS]))
})

test('a file that has not changed is not read, unless its session has been touched', async () => {
  const { path } = longLog('pi')
  await settled(path)
  const { store, take } = await countingStore(path)
  const { id, events } = await take()
  expect(await take()).toMatchObject({ id, events, status: 'unchanged', fromStart: 0, later: 0 })
  const [segment] = segmentFiles(store, id)
  fs.writeFileSync(segment, fs.readFileSync(segment, 'utf8').replace('high', 'hugh'))
  expect(await take()).toMatchObject({ status: 'failed', error: { code: 'DAMAGED' } })
  await store.remove(id, { force: true })
  expect(await take()).toMatchObject({ id, status: 'imported' })
})

test('a copy of a transcript becomes a fork of it, also among files that threads share out', async () => {
  const dir = tempDir()
  const logs = [1, 2, 3, 4].map((seed) => writeAgentLog('claude-code', (id) => join(dir, `${id}.jsonl`), 150_000, seed))
  for (const [index, { path, addTurn }] of logs.entries()) {
    fs.copyFileSync(path, join(dir, `0000000${index}-0000-0000-0000-000000000000.jsonl`))
    addTurn()
  }
  const store = await openStore(join(tempDir(), '.dsl'), SMALL)
  await importFiles(store, filesUnder(dir))
  expect([(await store.list()).filter(({ fork }) => fork).length, await findingsOf(store)]).toEqual([4, []])
})

// This test comes last, since a type stays registered.
test("a program's own event types are checked in every file of a large import", async () => {
  const validate = vi.fn()
  registerEventType('test/note', { validate })
  const dir = tempDir()
  // The calling thread takes the larger file.
  writeAgentLog('pi', (id) => join(dir, `${id}.jsonl`), 400_000, 1)
  writeLines(join(dir, 'dsh.jsonl'), [dshHeader(), { type: 'test/note', seq: 0, time: 1000, data: { n: 1 } }])
  await importFiles(await tempStore(SMALL), [dir])
  expect(validate.mock.calls).toEqual([[{ n: 1 }]])
})
