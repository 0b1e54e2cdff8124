// What an import leaves in the cache. Small segments make small logs worth caching. Those of agent-logs.js are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { importFiles, openStore, stats } from '../../src/index.ts'
import { nodeDisk } from '../../src/io/node-disk.ts'
import { AGENTS, writeAgentLog } from '../bench/agent-logs.js'
import { workload, WORKLOAD_HEADER } from '../bench/workload.js'
import { REAL_LOGS, segmentFiles, tempDir, tempStore, testWithRealLogs, writeLines } from '../support/index.js'

const SMALL = { segmentBytes: 16 * 1024 }

function scriptedLogs() {
  const dir = tempDir()
  writeLines(join(dir, 'dsh.jsonl'), [WORKLOAD_HEADER, ...workload(3000)])
  const logs = Object.keys(AGENTS).map((agent, seed) =>
    writeAgentLog(agent, (id) => join(dir, `${id}.jsonl`), 200_000, seed, { stepsPerCompaction: 6 }),
  )
  return { dir, logs }
}

/** Through JSON, since the cache leaves out what is undefined. */
async function answersOf(store) {
  const marks = store.ids().map((id) => store.snapshot(id).marks)
  return JSON.parse(JSON.stringify({ list: await store.list(), stats: await stats(store, { by: 'model' }), marks }))
}

/** The answers from what the import left, and the files that a listing and the sums read and wrote. */
async function firstAnswers({ dir }) {
  const touched = { segments: [], written: [] }
  const disk = {
    ...nodeDisk,
    read: (path, into) => (path.includes('/segments/') && touched.segments.push(path), nodeDisk.read(path, into)),
    open: (path) => (touched.written.push(path), nodeDisk.open(path)),
  }
  const store = await openStore(dir, { ...SMALL, disk })
  await Promise.all([store.list(), stats(store)])
  return { ...structuredClone(touched), answers: await answersOf(store) }
}

const uncachedAnswers = async ({ dir }) => answersOf(await openStore(dir, { cache: false }))

test('the first listing and sums after an import read no segment and work nothing out', async () => {
  const store = await tempStore(SMALL)
  await importFiles(store, [scriptedLogs().dir])
  const { answers, segments, written } = await firstAnswers(store)
  expect(segments).toEqual([])
  expect(written).toEqual([])
  expect(answers.stats.total.cost).toBeGreaterThan(0)
  expect(answers).toEqual(await uncachedAnswers(store))
})

test('after the logs have grown, they read no segment but those too small to cache', async () => {
  const store = await tempStore(SMALL)
  const { dir, logs } = scriptedLogs()
  await importFiles(store, [dir])
  for (const { addTurn } of logs) addTurn()
  const results = await importFiles(store, [dir])
  expect(results.filter(({ status }) => status === 'extended')).toHaveLength(logs.length)
  const { answers, segments } = await firstAnswers(store)
  expect(segments.filter((file) => fs.statSync(file).size >= SMALL.segmentBytes / 16)).toEqual([])
  expect(answers).toEqual(await uncachedAnswers(store))
})

testWithRealLogs('what it leaves for real logs is what a reader works out from the segments', async () => {
  const store = await tempStore({ ...SMALL, onWarning() {} })
  await importFiles(store, [REAL_LOGS])
  expect(store.ids().length).toBeGreaterThan(30)
  expect((await firstAnswers(store)).answers).toEqual(await uncachedAnswers(store))
})

test('damage after an import still shows in the first listing', async () => {
  const store = await tempStore(SMALL)
  const [{ id }] = await importFiles(store, [scriptedLogs().logs[0].path])
  const [file] = segmentFiles(store, id)
  await vi.waitFor(() => expect(Date.now() - fs.statSync(file).ctimeMs).toBeGreaterThan(20))
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"seq":0', '"seq":1'))
  expect(await store.list()).toMatchObject([{ id, status: 'damaged' }])
})

test('a malformed price file does not fail an import, and stats reports it', async () => {
  const store = await tempStore(SMALL)
  fs.mkdirSync(store.dir)
  fs.writeFileSync(join(store.dir, 'prices.json'), '{')
  expect(await importFiles(store, [scriptedLogs().logs[0].path])).toMatchObject([{ status: 'imported' }])
  await expect(stats(store)).rejects.toThrow(/prices\.json/)
})
