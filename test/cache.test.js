import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { openStore } from '../src/index.ts'
import { dshHeader, dshTurn, numbered } from './support/dsh.js'
import { BIN, dsl, filesUnder, scriptedSession, start, tempDir, tempStore, writeLines } from './support/index.js'

const cached = (store) => filesUnder(join(store.dir, '.cache'))
const holders = (store, words) => cached(store).filter((file) => fs.readFileSync(file, 'utf8').includes(words))
const staged = (store) => cached(store).filter((file) => file.includes('/tmp/', store.dir.length))

async function cachedSession() {
  const store = await tempStore()
  await scriptedSession(store, 's', [`private words ${'.'.repeat(100_000)}`])
  await store.list()
  expect(holders(store, 'private words')).not.toEqual([])
  return store
}

test('rm leaves nothing of a session in the cache', async () => {
  const store = await cachedSession()
  dsl(store, ['rm', 's'])
  expect(holders(store, 'private words')).toEqual([])
  expect(cached(store).filter((file) => file.endsWith('/s.lock'))).toEqual([])
})

test.each([
  ['a session that was deleted by hand', (store) => fs.rmSync(join(store.dir, 's'), { recursive: true })],
  ['another release', (store) => fs.renameSync(join(store.dir, '.cache/v9'), join(store.dir, '.cache/v1'))],
  ['an earlier month', (store) => cached(store).forEach((file) => fs.utimesSync(file, 1, 1))],
])('the next write evicts the entries of %s', async (_name, age) => {
  const store = await cachedSession()
  age(store)
  await (await (await openStore(store.dir)).create('next')).close()
  expect(holders(store, 'private words')).toEqual([])
})

test('an old entry that is still being read stays', async () => {
  const store = await cachedSession()
  for (const file of cached(store)) fs.utimesSync(file, new Date(), 1)
  await (await (await openStore(store.dir)).create('next')).close()
  expect(holders(store, 'private words')).not.toEqual([])
})

async function interruptedImport(signal) {
  const store = await tempStore()
  const turns = Array.from({ length: 15_000 }, (_, n) => dshTurn(n + 1, 'p')).flat()
  const log = writeLines(join(tempDir(), 'session.jsonl'), [dshHeader(), ...numbered(turns)])
  const { child, done } = start([BIN, 'import', log, '--store', store.dir])
  await vi.waitFor(() => expect(staged(store).join()).toContain('segments'), { timeout: 30_000, interval: 5 })
  child.kill(signal)
  await done
  expect(await store.list()).toEqual([])
  return store
}

test('Ctrl-C leaves no staging file', async () => {
  expect(staged(await interruptedImport('SIGINT'))).toEqual([])
})

test('the next write removes what a killed import staged', async () => {
  const store = await interruptedImport('SIGKILL')
  expect(staged(store)).not.toEqual([])
  await (await store.create('next')).close()
  expect(staged(store)).toEqual([])
})
