import { expect, test } from 'vitest'
import { tempStore, texts } from './support/index.js'

test('a reader that pauses in a segment is not disturbed by others, although buffers are used again', async () => {
  const store = await tempStore({ segmentBytes: 300_000 })
  const session = await store.create('s')
  const prompts = Array.from({ length: 24 }, (_, index) => `prompt ${index} `.repeat(11_000))
  for (const prompt of prompts) {
    session.startTurn(prompt)
    session.endTurn()
    await session.flush()
  }
  await session.close()
  const { history } = store.snapshot('s')
  const promptsIn = (events) => texts([...events].filter(({ type }) => type === 'user/message').map(({ data }) => data))
  const paused = history.events()
  paused.next()
  const kept = history.segment(history.pieces[1])
  const keptBytes = Buffer.from(kept.bytes)
  expect(history.pieces.length).toBeGreaterThan(6)
  expect(promptsIn(history.events(history.pieces[2].firstSeq)).at(-1)).toBe(prompts.at(-1))
  expect(promptsIn(paused)).toEqual(prompts)
  expect(kept.bytes.equals(keptBytes)).toBe(true)
})
