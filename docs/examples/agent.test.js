// A regression test with no key and no network. fixtures/weather was recorded against a scripted provider.
import { fileURLToPath } from 'node:url'
import { openStore, replay } from 'durable-session-log'
import OpenAI from 'openai'
import { expect, test } from 'vitest'
import { answer } from './agent.mjs'

test('the agent still makes the recorded requests', async () => {
  const fixtures = await openStore(fileURLToPath(new URL('../../fixtures', import.meta.url)), { cache: false })
  const replayer = await replay(fixtures, 'weather')
  const client = new OpenAI({ fetch: replayer.fetch, apiKey: 'unused' })

  expect(await answer(client, 'Is Paris warmer than Oslo?')).toBe('Yes: Paris is at 18 °C and Oslo at 7 °C.')
  await replayer.close() // Fails if a request differed, or a recorded call was never made.
})
