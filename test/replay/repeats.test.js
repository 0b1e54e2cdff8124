// A request repeats the one before, and dsl reuses its work on that one. None of that may hide a change.
import { join } from 'node:path'
import fc from 'fast-check'
import { beforeAll, describe, expect, test } from 'vitest'
import { openStore, replay } from '../../src/index.ts'
import { loadXxhash } from '../../src/io/hash.ts'
import { nodeDisk } from '../../src/io/node-disk.ts'
import { isObject, tryParseJson } from '../../src/model/json.ts'
import { BodyParser } from '../../src/replay/body-parser.ts'
import { chat, moveTo, recordRun, send } from '../support/replaying.js'

const OK = { role: 'assistant', content: 'ok' }

describe('the parser of bodies', () => {
  beforeAll(loadXxhash)
  const string = fc.string({ unit: fc.constantFrom('{', '}', '"', '\\', 'a', '北', ',') })
  const item = fc.oneof(fc.jsonValue(), fc.dictionary(string, string), fc.constant({ part: 0 }))

  test('agrees with JSON.parse on each of a series of similar bodies, broken ones too', () => {
    const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', '{', '}', '"', '\\', ' ', '1', '[', ']', '{}'))
    fc.assert(
      fc.property(fc.array(item), item, fc.array(edit), fc.nat(1), (messages, other, edits, indent) => {
        const whole = JSON.stringify({ messages, other }, null, indent)
        const edited = edits.map(([at, cut, text]) => {
          const start = at % whole.length
          return whole.slice(0, start) + text + whole.slice(start + cut)
        })
        const parser = new BodyParser()
        for (const bytes of [whole, ...edited, whole].map((text) => Buffer.from(text))) {
          const value = tryParseJson(bytes.toString())
          expect(JSON.stringify(parser.parse(bytes)?.body)).toBe(isObject(value) ? JSON.stringify(value) : undefined)
        }
      }),
      { numRuns: 500 },
    )
  })

  test('parses a message once, wherever it moves', () => {
    const parser = new BodyParser()
    const parse = (...texts) => parser.parse(Buffer.from(JSON.stringify(chat(...texts))))
    const first = parse('one', 'two')
    const second = parse('two', 'three')
    expect(second.body.messages[0]).toBe(first.body.messages[1])
    expect(second.newText).toBe('{"model":"m","messages":[,{"role":"user","content":"three"}]}')
  })
})

describe('a later request', () => {
  test('misses if a message that matched before has changed', async () => {
    const { again } = await recordRun(async (ask) => {
      await ask(chat('Pay 10.'))
      await ask(chat('Pay 10.', OK, 'Go on.'))
    })
    const ask = await again()
    await ask(chat('Pay 10.'))
    expect((await ask(chat('Pay 90.', OK, 'Go on.'))).miss).toContain('[[90]]')
  })

  test('misses if it has a new id in the place of one that an earlier text has kept', async () => {
    const [recorded, present] = ['1', '2'].map((digit) => `${digit.repeat(8)}-0000-4000-8000-000000000000`)
    const agent = async (ask, id) => {
      await ask(chat(`See ${recorded}.`))
      return ask(chat(`See ${recorded}.`, OK, `Now ${id}.`))
    }
    const { again } = await recordRun((ask) => agent(ask, recorded))
    expect((await agent(await again(), present)).miss).toContain('differs from the log')
  })

  test('is answered from a fixture of many segments, with the paths of this run', async () => {
    const agent = async (ask) => {
      const answers = []
      for (let step = 0; step < 6; step++)
        answers.push(await ask(chat(`${process.cwd()} ${'word '.repeat(120_000)}${step}`)))
      return answers.map(({ content }) => content)
    }
    moveTo()
    const { again } = await recordRun(agent, ({ messages }) => ({
      content: `${process.cwd()}/${messages[0].content.at(-1)}`,
    }))
    const { cwd } = moveTo()
    expect(await agent(await again())).toEqual([0, 1, 2, 3, 4, 5].map((step) => `${cwd}/${step}`))
  })
})

test('a replay reads no file of the fixtures beside its own', async () => {
  const { store } = await recordRun((ask) => ask(chat('Hi.')))
  await store.copy('run', 'other')
  const touched = []
  const watched =
    (name) =>
    (path, ...more) => (touched.push(path), nodeDisk[name](path, ...more))
  const disk = { ...nodeDisk, stat: watched('stat'), read: watched('read'), stream: watched('stream') }
  const replayer = await replay(await openStore(store.dir, { disk }), 'run')
  expect(await send(replayer.fetch, chat('Hi.'))).toMatchObject(OK)
  expect(touched).toContain(join(store.dir, 'run/manifest.jsonl'))
  expect(touched.filter((path) => path.startsWith(join(store.dir, 'other')))).toEqual([])
})
