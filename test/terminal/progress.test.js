// The progress bar, in a pseudo-terminal.
import { expect, test } from 'vitest'
import { scriptedSession, tempStore } from '../support/index.js'
import { onTerminal } from '../support/pty.js'

/** The bar appears only once work has taken a while, so each look at the clock moves it on by a second. */
const FAST_CLOCK = `let now = Date.now(); Date.now = () => (now += 1000)`

test('long work shows a bar, and then its result', async () => {
  const store = await tempStore()
  await (await scriptedSession(store, 'run')).close()
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(FAST_CLOCK)}` }
  const { status, text, hadBar } = await onTerminal(80, ['verify', '--store', store.dir], { env })
  expect(text).toContain('Verified 1 session: no errors.')
  expect(hadBar).toBe(true)
  expect(status).toBe(0)
})
