import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openStore } from '../src/index.ts'
import { findingsOf, messagesOf, ROOT, texts } from './support/index.js'

const GOLDEN = join(ROOT, 'fixtures/golden')
const expected = JSON.parse(fs.readFileSync(join(GOLDEN, 'messages.json'), 'utf8'))

test('the golden store opens, verifies and gives the messages that it was written with', async () => {
  const store = await openStore(GOLDEN, { cache: false })
  expect((await store.list()).map(({ id }) => id)).toEqual(Object.keys(expected))
  for (const [id, messages] of Object.entries(expected)) expect(await messagesOf(store, id)).toEqual(messages)
  expect(texts(expected.main)).toEqual(['Edited.', '请看这张图+', 'Look first+I will read it.+read', 'Pruned.'])
  expect((await findingsOf(store)).map(({ code }) => code)).toEqual(['TORN_TAIL'])
})
