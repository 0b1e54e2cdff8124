import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { openStore } from '../src/index.ts'
import {
  dsl,
  eventsOf,
  filesUnder,
  findingsOf,
  messagesOf,
  scriptedSession,
  scriptedTurn,
  segmentFiles,
  tempStore,
  texts,
  toolCall,
} from './support/index.js'

/** A session that stopped in a step: its first tool was running, and its second had not started. */
async function crashed() {
  const store = await tempStore()
  const session = await store.create('s')
  session.startTurn('go')
  const at = session.startStep()
  session.reply([toolCall('running'), toolCall('waiting')])
  session.append('tool/call', { ...at, callId: 'running', name: 'read', arguments: '{}' })
  session.writer.seal = session.writer.flush
  await session.close()
  return store
}

const tail = (session, count) =>
  [...session.events()].slice(-count).map(({ type, data }) => data.error?.code ?? data.reason?.kind ?? type)

test('open sets a torn tail aside and closes the turn; a second open changes nothing', async () => {
  const store = await crashed()
  fs.appendFileSync(segmentFiles(store, 's')[0], '{"seq":5,"type":"tool/res')
  expect([await findingsOf(store), await eventsOf(store, 's')]).toMatchObject([
    [{ code: 'TORN_TAIL', line: 6 }],
    { length: 5 },
  ])
  const session = await store.open('s')
  expect(tail(session, 4)).toEqual(['TOOL_OUTCOME_UNKNOWN', 'TOOL_NOT_STARTED', 'step/end', 'interrupted'])
  expect(texts(session.deriveMessages()).slice(2)).toEqual([
    expect.stringContaining('side effects'),
    expect.stringContaining('Nothing was done'),
  ])
  await session.close()
  expect(filesUnder(join(store.dir, 's/set-aside')).map((file) => fs.readFileSync(file, 'utf8'))).toEqual([
    '{"seq":5,"type":"tool/res',
  ])
  expect([(await store.open('s')).seq, await findingsOf(store)]).toEqual([9, []])
})

test('a whole row that lacks only its LF is kept, also under a fork', async () => {
  const store = await crashed()
  const [file] = segmentFiles(store, 's')
  fs.truncateSync(file, fs.statSync(file).size - 1)
  await (await store.fork('s', 4, 'child', { midTurn: 'continue' })).close()
  const session = await store.open('s', { repair: false })
  expect([session.seq, session.openTurn]).toEqual([5, { turn: 1, step: 1 }])
  expect([await findingsOf(store), await eventsOf(store, 'child')]).toMatchObject([[], { length: 5 }])
})

test('inside a turn, a fork refuses by default, and otherwise closes or continues as asked', async () => {
  const store = await tempStore()
  await scriptedSession(store, 's')
  await expect(store.fork('s', 24)).rejects.toThrow(/inside turn 2.*16 and 32/)
  const closed = await store.fork('s', 24, 'closed', { midTurn: 'close' })
  expect([tail(closed, 3), texts(closed.deriveMessages()).at(-1)]).toEqual([
    ['TOOL_NOT_STARTED', 'step/end', 'forked'],
    expect.stringContaining('other branch may have run'),
  ])
  await (await store.fork('s', 24, 'open', { midTurn: 'continue' })).close()
  let session = await store.open('open')
  session.checkpoint('still-open')
  await session.close()
  session = await store.open('open')
  expect(session.openTurn).toEqual({ turn: 2, step: 1 })
  session.inject('went on', 'user')
  await session.close()
  expect(tail(await store.open('open'), 3)).toEqual(['TOOL_NOT_STARTED', 'step/end', 'interrupted'])
})

test('a rewind reaches into inherited history and across a compaction, and there is a way back', async () => {
  const store = await tempStore()
  await scriptedSession(store, 'parent')
  const session = await store.fork('parent', undefined, 's')
  session.compact('summary')
  session.checkpoint('compacted')
  await expect(session.rewind('1.2')).rejects.toMatchObject({ code: 'MID_TURN' })
  await session.rewind(16)
  await scriptedTurn(session, 'instead')
  expect(texts(await messagesOf(store, 's', '2.1')).at(-1)).toBe('instead')
  expect((await eventsOf(store, 's')).filter(({ deprecated }) => deprecated).map(({ seq }) => seq)).toEqual(
    Array.from({ length: 18 }, (_, n) => 17 + n),
  )
  await session.rewind('compacted')
  expect([texts(session.deriveMessages()), texts(await messagesOf(store, 's', '2.1')).at(-1)]).toEqual([
    ['summary'],
    'two',
  ])
  await session.rewind('1.2', { midTurn: 'continue' })
  await session.close()
  expect((await store.open('s')).openTurn).toEqual({ turn: 1, step: 2 })
  expect([await findingsOf(store), (await store.list())[1].usage.inputTokens]).toEqual([[], 30])
})

test('follow gives each event once across seals and restarts, and notices a replaced log', async () => {
  const store = await tempStore({ segmentBytes: 500 })
  await scriptedSession(store, 's', ['one'])
  const stop = new AbortController()
  const follow = async () => (await store.get('s')).events({ from: 5, follow: true, signal: stop.signal })
  const [followed, abandoned] = [await follow(), await follow()]
  const seen = []
  const take = async (last) => {
    while (seen.at(-1) !== last) seen.push((await followed.next()).value.seq)
  }
  await take(16)
  for (const prompt of ['two', 'three']) {
    const session = await store.open('s')
    await Promise.all([take(session.seq + 15), scriptedTurn(session, prompt).then(() => session.close())])
  }
  expect(seen).toEqual(Array.from({ length: 44 }, (_, n) => n + 5))
  await store.remove('s')
  await scriptedSession(store, 's', ['other'])
  await expect(followed.next()).rejects.toMatchObject({ code: 'FILES_CHANGED' })
  stop.abort()
  expect(await abandoned.next()).toEqual({ done: true, value: undefined })
})

test('resume, copy and rm from the command line', async () => {
  const store = await tempStore()
  await scriptedSession(store, 'parent')
  const child = await store.fork('parent', undefined, 'child')
  child.inject([{ type: 'image', blob: child.putBlob(Buffer.from('pixels'), 'image/png') }], 'user')
  await child.joinSubagent(await child.spawnSubagent('helper'))
  expect(dsl(store, ['rm', 'child'])).toMatchObject({ status: 1, stderr: expect.stringContaining('another writer') })
  await child.close()
  expect(dsl(store, ['resume', 'child', '--to', '-1']).stderr).toContain(
    `The way back: dsl rewind ${store.dir}/child --to 35`,
  )
  dsl(store, ['rewind', 'child', '--to', '35'])
  expect(dsl(store, ['copy', 'child', 'fixtures/login']).status).toBe(0)
  const request = await (await store.get('child')).request({ format: 'openai' })
  expect(dsl(store, ['rm', 'parent'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the fork "child" needs "parent"'),
  })
  expect([
    dsl(store, ['rm', 'par']).status,
    dsl(store, ['rm', 'parent', 'child', 'helper']).status,
    await store.list(),
  ]).toEqual([2, 0, []])
  const fixtures = await openStore(join(dirname(store.dir), 'fixtures'))
  expect(await (await fixtures.get('login')).request({ format: 'openai' })).toEqual(request)
  expect(await fixtures.list()).toMatchObject([
    { id: 'login', events: 38 },
    { id: 'login-sub-1', meta: { subagentOf: { session: 'login' } } },
  ])
  expect([await findingsOf(fixtures), (await eventsOf(fixtures, 'login'))[34].data.session]).toEqual([
    [],
    'login-sub-1',
  ])
})

test('rm does not guess what a damaged session needs', async () => {
  const store = await tempStore()
  for (const id of ['a', 'b']) await scriptedSession(store, id)
  fs.writeFileSync(join(store.dir, 'b/manifest.jsonl'), 'garbage\n')
  await expect(store.remove('a')).rejects.toThrow(/too damaged/)
  await store.remove('b')
  await store.remove('a')
  expect(await store.list()).toEqual([])
})
