// A large store is checked on two threads. Its report is that of one.
import fs from 'node:fs'
import { availableParallelism } from 'node:os'
import { dirname, join } from 'node:path'
import { test as anyTest, expect, onTestFinished, vi } from 'vitest'
import { openStore, registerEventType, verify } from '../src/index.ts'
import { nodeDisk } from '../src/io/node-disk.ts'
import { Thread } from '../src/io/thread.ts'
import {
  commitAll,
  filesUnder,
  git,
  LIBRARY,
  run,
  scriptedSession,
  scriptedTurn,
  segmentFiles,
  tempStore,
} from './support/index.js'
import { KEYS } from './support/secrets.js'

const test = anyTest.skipIf(availableParallelism() < 2)
const SMALL = { segmentBytes: 1000, onWarning() {} }

/** The findings, and whether the second thread found each of its parts clean. */
async function compared(store, options) {
  const next = vi.spyOn(Thread.prototype, 'next')
  onTestFinished(() => next.mockRestore())
  next.mockClear()
  const reports = await verify(store, options)
  const clean = next.mock.settledResults.map(({ value }) => value.clean !== undefined)
  expect(reports).toEqual(await verify(await openStore(store.dir, { disk: { ...nodeDisk } }), options))
  return { clean, codes: reports.flatMap(({ findings }) => findings.map(({ code }) => code)) }
}

/** `early` and `late` write near the two ends of a long session. */
async function longSession(early = () => {}, late = () => {}) {
  const store = await tempStore(SMALL)
  const session = await store.create('s')
  await scriptedTurn(session, 'first')
  const seq = session.seq - 1
  await early(session, store)
  for (let turn = 0; turn < 16; turn++) await scriptedTurn(session, `turn ${turn}`)
  await late(session, seq)
  await session.close()
  return store
}

test('a rewind and a fork reach back into the part of the other thread', async () => {
  registerEventType('test/known')
  let boundary
  const store = await longSession(
    (session) => (boundary = session.append('test/known', {}).seq),
    async (session, seq) => {
      await session.rewind(seq)
      await scriptedTurn(session, 'again')
    },
  )
  const fork = await store.fork('s', boundary, 'f')
  await scriptedTurn(fork, 'forked')
  await fork.close()
  expect(await compared(store)).toEqual({ clean: [true], codes: [] })
})

test('many sessions are shared out', async () => {
  const store = await tempStore(SMALL)
  for (const id of 'abcdefgh') await scriptedSession(store, id)
  const { clean, codes } = await compared(store)
  expect([clean.length >= 4, new Set(clean), codes]).toEqual([true, new Set([true]), []])
})

test('damage is reported wherever it lies', async () => {
  const store = await longSession()
  const files = segmentFiles(store, 's')
  const middle = files.length >> 1
  for (const file of [files[0], ...files.slice(middle - 2, middle + 4), files.at(-1)]) {
    const intact = fs.readFileSync(file, 'utf8')
    fs.writeFileSync(file, intact.replace('"time":1', '"time":2'))
    expect((await compared(store)).codes, file).toEqual(['DAMAGED'])
    fs.writeFileSync(file, intact)
  }
})

test("what the other thread's rows name is looked for: a subagent, and a blob in git", async () => {
  const store = await longSession((session) => {
    session.append('agent/subagent-spawned', { session: 'gone' })
    session.inject([{ type: 'image', blob: session.putBlob(Buffer.from('dots'), 'image/png') }], 'user')
  })
  const repo = dirname(store.dir)
  git(repo, 'init')
  commitAll(repo)
  git(repo, 'rm', '--cached', ...filesUnder(join(store.dir, 's/blobs')))
  expect(await compared(store)).toEqual({ clean: [true], codes: ['GIT_INCOMPLETE', 'SUBAGENT_MISSING'] })
})

/** As if the session had been written before dsl knew such a credential. */
function unwithhold(store, id = 's') {
  const manifest = join(store.dir, id, 'manifest.jsonl')
  fs.rmSync(join(store.dir, id, '.gitignore'))
  fs.writeFileSync(manifest, fs.readFileSync(manifest, 'utf8').replace(/^.*"(withheld|released)".*\n/gm, ''))
}

test('a password that the first part gives away is found bare in the second', async () => {
  const store = await longSession(
    (session) => scriptedTurn(session, 'DB_PASSWORD=Winter24!'),
    (session) => scriptedTurn(session, 'try Winter24! again'),
  )
  unwithhold(store)
  const { clean, codes } = await compared(store)
  expect([clean, codes.length > 2]).toEqual([[false], true])
})

test('a stream is not cut, since a key may lie across its segments', async () => {
  const store = await tempStore({ ...SMALL, segmentBytes: 100 })
  const session = await store.create('s')
  session.startTurn('go')
  session.startStep()
  for (const text of KEYS.deepseek(1)) {
    session.chunk({ type: 'text-delta', index: 0, text })
    await session.flush()
  }
  session.fail('cut off')
  await session.close()
  unwithhold(store)
  expect(new Set((await compared(store)).codes)).toEqual(new Set(['CREDENTIAL']))
})

test('nor is one that goes on in the open segment', async () => {
  const store = await longSession()
  const session = await store.create('a')
  session.startTurn('go')
  session.startStep()
  for (const text of ['word '.repeat(250) + KEYS.deepseek(1).slice(0, 18), `${KEYS.deepseek(1).slice(18)} done`]) {
    session.chunk({ type: 'text-delta', index: 0, text })
    await session.flush()
  }
  const crashed = await tempStore(SMALL)
  fs.cpSync(store.dir, crashed.dir, { recursive: true })
  unwithhold(crashed, 'a')
  expect((await compared(crashed)).codes).toEqual(['CREDENTIAL'])
})

test('a segment that the disk cannot give is a finding', async () => {
  const store = await longSession()
  for (const file of segmentFiles(store, 's')) {
    fs.rmSync(file)
    fs.symlinkSync(file, file)
  }
  expect(new Set((await compared(store)).codes)).toEqual(new Set(['ELOOP']))
})

test('where Node permits no thread, one does it all', async () => {
  const { dir } = await longSession()
  const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission'
  const script = `import { openStore, verify } from '${LIBRARY}'
    console.log((await verify(await openStore(process.argv[1], { segmentBytes: 1000 })))[0].ok)`
  expect(run(process.execPath, [flag, '--allow-fs-read=*', '--input-type=module', '-e', script, dir]).stdout).toBe(
    'true\n',
  )
})
