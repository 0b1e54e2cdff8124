// What the undo of a rewind takes, and how a session is listed after one.
import { expect, test } from 'vitest'
import { StoreQueries } from '../src/viewer/store-queries.ts'
import { tempStore } from './support/index.js'

const [THEN, TODAY] = [Date.UTC(2025, 9, 21), Date.UTC(2027, 0, 4)]

/** A session that stopped long ago in its second turn, and has been rewound into its first today. */
async function rewoundToday() {
  let clock = THEN
  const store = await tempStore({ now: () => clock })
  const session = await store.create('s')
  session.startTurn('one')
  session.endTurn()
  session.startTurn('two')
  await session.close()
  clock = TODAY
  const queries = new StoreQueries(store, {})
  const { rewind } = await queries.rewind('s', 1)
  return { store, queries, rewind }
}

test('a rewind counts as activity until it is undone, and the session then has its earlier status', async () => {
  const { store, queries, rewind } = await rewoundToday()
  expect(await store.list()).toMatchObject([{ status: 'rewound', updatedAt: TODAY }])
  const undo = await queries.undo('s', rewind)
  expect(await store.list()).toMatchObject([{ status: 'unfinished', updatedAt: THEN }])
  expect(store.snapshot('s').trajectory().status).toBe('unfinished')
  await queries.undo('s', undo.rewind)
  expect(await store.list()).toMatchObject([{ status: 'rewound', updatedAt: TODAY }])
})

test('work that an undo leaves behind still counts as activity', async () => {
  const { store, queries, rewind } = await rewoundToday()
  const session = await store.open('s')
  session.startTurn('again')
  await session.close()
  await queries.undo('s', rewind)
  expect(await store.list()).toMatchObject([{ status: 'unfinished', updatedAt: TODAY }])
})

test('an undo of what is no rewind is refused, and writes nothing', async () => {
  const { store, queries } = await rewoundToday()
  const { lastSeq } = store.snapshot('s')
  for (const seq of [2, lastSeq + 1]) await expect(queries.undo('s', seq)).rejects.toThrow(`no rewind at seq ${seq}`)
  expect(store.snapshot('s').lastSeq).toBe(lastSeq)
})
