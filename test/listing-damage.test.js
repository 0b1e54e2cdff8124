// A listing and the sums tell of damage, whatever the cache holds.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openStore, stats } from '../src/index.ts'
import { nodeDisk } from '../src/io/node-disk.ts'
import { dsl, parseLines, scriptedSession, scriptedTurn, segmentFiles, tempStore } from './support/index.js'

const SMALL_SEGMENTS = { segmentBytes: 2048 }
const PROMPTS = ['one', 'two', 'three', 'four', 'five', 'six']

const flipByte = (file) => fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"time"', '"tame"'))
const statuses = (sessions) => Object.fromEntries(sessions.map(({ id, status }) => [id, status]))

test.each([
  ['changed', flipByte],
  ['removed', fs.rmSync],
])('a session is listed as damaged once a segment is %s, although its summary is cached', async (_, damage) => {
  const store = await tempStore()
  const session = await store.create('s')
  await scriptedTurn(session, 'read it', { output: 'A long file. '.repeat(10_000) })
  await session.close()
  await stats(store)
  expect(statuses(await store.list())).toEqual({ s: 'completed' })
  damage(segmentFiles(store, 's')[0])
  expect(statuses(await store.list())).toEqual({ s: 'damaged' })
  expect(statuses(parseLines(dsl(store, ['ls', '--json']).stdout))).toEqual({ s: 'damaged' })
  await expect(stats(store)).rejects.toMatchObject({ code: 'DAMAGED' })
})

test('a fork is damaged if what it inherits is, and a restored file heals both', async () => {
  const store = await tempStore(SMALL_SEGMENTS)
  await scriptedSession(store, 's', PROMPTS)
  for (const [parent, boundary, id] of [
    ['s', 0, 'early'],
    ['s', undefined, 'late'],
    ['late', undefined, 'later'],
  ]) {
    const fork = await store.fork(parent, boundary, id, { midTurn: 'close' })
    await scriptedTurn(fork, id)
    await fork.close()
  }
  const before = await store.list()
  const file = segmentFiles(store, 's')[1]
  const bytes = fs.readFileSync(file)
  flipByte(file)
  expect(statuses(await store.list())).toEqual({ s: 'damaged', early: 'completed', late: 'damaged', later: 'damaged' })
  expect(await store.list()).toEqual(await (await openStore(store.dir, { cache: false })).list())
  fs.writeFileSync(file, bytes)
  expect(await store.list()).toEqual(before)
})

test('a listing reads no sealed segment that an earlier one has checked', async () => {
  const store = await tempStore(SMALL_SEGMENTS)
  await scriptedSession(store, 's', PROMPTS)
  await store.list()
  const read = []
  const disk = { ...nodeDisk, read: (path, into) => (read.push(path), nodeDisk.read(path, into)) }
  await (await openStore(store.dir, { ...SMALL_SEGMENTS, disk })).list()
  expect(read).toContain(join(store.dir, 's/manifest.jsonl'))
  expect(read.filter((path) => path.includes('segments'))).toEqual([])
})

test.each([
  ["the subagent's segment", (store) => segmentFiles(store, 'helper')[0]],
  ["the subagent's manifest", (store) => join(store.dir, 'helper/manifest.jsonl')],
  ["the parent's segment", (store) => segmentFiles(store, 'main')[0]],
])('a subagent stays with its parent when %s is damaged', async (_, fileOf) => {
  const store = await tempStore()
  const main = await store.create('main')
  const helper = await main.spawnSubagent('helper')
  await scriptedTurn(helper, 'help')
  await helper.close()
  await main.close()
  fs.writeFileSync(fileOf(store), `x${fs.readFileSync(fileOf(store), 'utf8').slice(1)}`)
  const listed = await store.list()
  expect(listed.filter(({ error }) => error)).toHaveLength(1)
  expect(listed[0]).toMatchObject({ id: 'helper', subagentOf: 'main' })
})
