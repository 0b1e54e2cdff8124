// The readers that pass over bytes or rows give what a plain reading gives.
import fs from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { deriveMessages, openStore, verify } from '../src/index.ts'
import { nodeDisk } from '../src/io/node-disk.ts'
import { stats } from '../src/query/stats.ts'
import { sieveFor } from '../src/query/sieve.ts'
import { ASSIGNMENT_SIGN } from '../src/secrets/assignments.ts'
import { mayHoldSecret } from '../src/secrets/find.ts'
import { KEY_SIGN } from '../src/secrets/keys.ts'
import { LOGIN_SIGN } from '../src/secrets/logins.ts'
import { DISGUISE } from '../src/secrets/readings.ts'
import { dsl, eventsOf, messagesOf, scriptedTurn, tempStore, toolCall } from './support/index.js'

test("grep's sieve lets through every text that a pattern matches", () => {
  const atoms = [
    'a',
    'b',
    'ab',
    'B',
    '1',
    ' ',
    '.',
    '\\d',
    '\\x61',
    '\\u0062',
    '\\.',
    '\\n',
    '[ab]',
    '[^a]',
    '[)|]',
    '(a|b)',
    '(?:ab)',
    '(?!a)',
    '\\b',
    '^',
    '|',
    '"',
    '\\\\',
    'é',
  ]
  const piece = fc.tuple(fc.constantFrom(...atoms), fc.constantFrom('', '', '', '?', '*', '+', '{0,2}', '{2}', '+?'))
  const text = fc.string({ unit: fc.constantFrom(...'aabbB1 .\n"\\é'), maxLength: 8 })
  let sieved = 0
  const check = (pieces, flags, said) => {
    const source = pieces.map(([atom, count]) => (/^(\^|\||\\b|\(\?!a\))$/.test(atom) ? atom : atom + count)).join('')
    const pattern = new RegExp(source, flags)
    const passes = sieveFor(pattern)(Buffer.from(JSON.stringify(JSON.stringify(said))))
    if (!passes) sieved++
    return passes || !pattern.test(said)
  }
  fc.assert(fc.property(fc.array(piece, { minLength: 1, maxLength: 4 }), fc.constantFrom('', 'i'), text, check), {
    seed: 1,
    numRuns: 20_000,
  })
  expect(sieved).toBeGreaterThan(1000)
})

test('grep finds a word that the model spelt with escapes', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  session.startTurn('go')
  session.startStep()
  session.reply([toolCall('c', 'run', '{"command":"\\u0072eboot"}')])
  await session.close()
  expect(dsl(store, ['grep', 'reboot']).stdout).toContain('command: reboot')
})

test('a read with no cache parses no message that a compaction has hidden', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  for (const word of ['hidden', 'hidden', 'kept', 'kept']) {
    if (word === 'kept' && session.deriveMessages().length > 6) session.compact('In short.')
    await scriptedTurn(session, word)
  }
  await session.close()
  const expected = deriveMessages(await eventsOf(store, 's'))
  const reader = await openStore(store.dir, { cache: false })
  const parse = vi.spyOn(JSON, 'parse')
  const messages = await messagesOf(reader, 's')
  const parsed = parse.mock.calls.join()
  parse.mockRestore()
  expect([messages, parsed.includes('kept'), parsed.includes('hidden')]).toEqual([expected, true, false])
})

test('verify and stats read each file of a chain of forks a fixed number of times', async () => {
  const readsFor = async (depth) => {
    const store = await tempStore()
    let session = await store.create('f0')
    for (let n = 1; n <= depth; n++) {
      await scriptedTurn(session, `turn ${n}`)
      await session.close()
      session = await store.fork(session, undefined, `f${n}`)
    }
    await session.close()
    const read = vi.fn(nodeDisk.read)
    const counted = await openStore(store.dir, { cache: false, disk: { ...nodeDisk, read } })
    expect((await verify(counted)).filter(({ ok }) => !ok)).toEqual([])
    expect((await stats(counted)).total.toolCalls).toBe(depth)
    return read.mock.calls.length
  }
  expect((await readsFor(40)) / (await readsFor(10))).toBeLessThan(4.5)
})

test('the quick look for secrets sees what a search with each of its patterns sees', () => {
  const signs = [KEY_SIGN, ASSIGNMENT_SIGN, LOGIN_SIGN, DISGUISE]
  const starts = signs.flatMap((sign) => sign.starts)
  const odd = [...starts.map((start) => start.toUpperCase()), ...starts.map((start) => start.slice(0, -1))]
  const rest = [...' =:"\\/@%01237dDFxé错š\u00a0', '://u:p', 'value', 'word', '25']
  const piece = fc.oneof(...[starts, odd, rest, rest, rest, rest].map((pieces) => fc.constantFrom(...pieces)))
  const seen = new Set()
  const check = (pieces) => {
    const text = pieces.join('')
    const matching = signs.filter(({ pattern }) => pattern.test(text))
    if (matching.length < 2) seen.add(matching[0])
    return mayHoldSecret(text) === matching.length > 0
  }
  fc.assert(fc.property(fc.array(piece, { maxLength: 5 }), check), { seed: 1, numRuns: 50_000 })
  expect(seen).toEqual(new Set([...signs, undefined]))
})

test('a withheld session is searched for its secrets once, however many subagents start from it', async () => {
  const read = vi.fn(nodeDisk.read)
  const store = await tempStore({ onWarning() {}, disk: { ...nodeDisk, read } })
  const show = async (session, text) => {
    session.inject([{ type: 'file', blob: session.putBlob(Buffer.from(text), 'text/plain') }], 'user')
    await session.close()
  }
  const isWithheld = async (id, prompt) => {
    const subagent = await store.create(id, { meta: { subagentOf: { session: 's' } } })
    subagent.startTurn(prompt)
    await subagent.close()
    return fs.existsSync(join(store.dir, id, '.gitignore'))
  }
  await show(await store.create('s'), 'DB_PASSWORD=Winter24!')
  expect(await isWithheld('a', 'try Winter24!')).toBe(true)
  read.mockClear()
  expect(await isWithheld('b', 'try Autumn26!')).toBe(false)
  expect(read.mock.calls.filter(([path]) => path.includes('blobs'))).toEqual([])
  await show(await store.open('s'), 'DB_PASSWORD=Autumn26!')
  expect(await isWithheld('c', 'try Autumn26!')).toBe(true)
})
