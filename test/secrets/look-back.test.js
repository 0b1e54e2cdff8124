// A password may stand bare in a log before anything shows what it is. The password is made up.
import { describe, expect, test } from 'vitest'
import { errorsOf, tempStore } from '../support/index.js'

const [HEAD, MIDDLE, TAIL] = ['Zq8v', 'Lm3K', 'pTw7Rx']
const COLOURED = `\x1b[01;31m${HEAD}\x1b[m${MIDDLE}${TAIL}`

async function stream(session, end) {
  session.configure({ config: { model: 'm' } })
  session.startStep()
  await session.request()
  for (const text of [`use ${HEAD}`, MIDDLE, `${TAIL} now`]) {
    session.chunk({ type: 'text-delta', index: 0, text })
    await session.flush()
  }
  await end()
}

const FORMS = {
  'coloured, in a message': (session) => session.inject(`grep: ${COLOURED}`, 'tool'),
  'coloured, in a blob': (session) =>
    session.inject([{ type: 'file', blob: session.putBlob(Buffer.from(COLOURED), 'text/plain') }], 'tool'),
  'with a letter as a JSON escape': (session) => session.inject(`"\\u005a${HEAD.slice(1)}${MIDDLE}${TAIL}"`, 'tool'),
  'with a letter in percent-encoding': (session) => session.inject(`p=${HEAD}%4c${MIDDLE.slice(1)}${TAIL}`, 'tool'),
  'cut by a stream that failed': (session) => stream(session, () => session.fail(new Error('cut'))),
}

describe.each([0, 12])('after %i other passwords', (count) => {
  test.each(Object.entries(FORMS))('one that the log has had %s is withheld from there on', async (_, log) => {
    const store = await tempStore({ onWarning() {} })
    const first = await store.create('s')
    first.startTurn('Hello.')
    await log(first)
    first.endTurn()
    await first.close()
    const session = await store.open('s')
    const passwords = Array.from({ length: count }, (_, index) => `Wd4nH${index}cYs9Tb2`)
    for (const password of [...passwords, HEAD + MIDDLE + TAIL]) {
      session.startTurn(`DATABASE_URL=postgres://app:${password}@db.internal/app`)
      session.endTurn()
    }
    await session.close()
    expect(store.snapshot('s').history.files.manifest.withheld.firstSeq).toBe(0)
    expect((await errorsOf(store)).map(({ problem }) => problem).join()).not.toContain('nothing keeps')
  })
})
