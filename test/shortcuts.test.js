// The readers that pass over bytes or rows give what a plain reading gives.
import fs from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { deriveMessages, openStore, verify } from '../src/index.ts'
import { foldEvents } from '../src/fold/fold.ts'
import { nodeDisk } from '../src/io/node-disk.ts'
import { messageDraft } from '../src/model/events.ts'
import { stats } from '../src/query/stats.ts'
import { sieveFor } from '../src/query/sieve.ts'
import { mayHoldSecret, RULES } from '../src/secrets/find.ts'
import { dsl, eventsOf, messagesOf, scriptedTurn, seededRandom, tempStore, text, toolCall } from './support/index.js'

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
  const anyText = fc.string({ unit: fc.constantFrom(...'aabbB1 .\n"\\é'), maxLength: 8 })
  let sieved = 0
  const check = (pieces, flags, said) => {
    const source = pieces.map(([atom, count]) => (/^(\^|\||\\b|\(\?!a\))$/.test(atom) ? atom : atom + count)).join('')
    const pattern = new RegExp(source, flags)
    const passes = sieveFor(pattern)(Buffer.from(JSON.stringify(JSON.stringify(said))))
    if (!passes) sieved++
    return passes || !pattern.test(said)
  }
  fc.assert(fc.property(fc.array(piece, { minLength: 1, maxLength: 4 }), fc.constantFrom('', 'i'), anyText, check), {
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

test.each([
  ["an older Codex's result", (output) => ({ output, metadata: { exit_code: 0 } })],
  ["a result that Codex's script printed", (output) => ({ wall_time_seconds: 1, exit_code: 0, output })],
  ["the result of Codex's MCP tool", (output) => [{ type: 'text', text: output }]],
])('grep matches the decoded lines of nested arguments and of %s', async (_, frame) => {
  const code = 'first\nname == ""\nlast'
  const store = await tempStore()
  const session = await store.create('s')
  session.startTurn('go')
  session.startStep()
  const [call] = session.reply([toolCall('c', 'run', JSON.stringify({ edits: [{ newText: code }] }))])
  await session.runTool(call, () => JSON.stringify(frame(code)))
  await session.close()
  expect(dsl(store, ['grep', '^name == ""$']).stdout).toMatch(/assistant\/message .*\n.*tool\/result /)
})

test.each([256, 700, 2000, 1 << 20])(
  'a read parses no hidden message, in segments of %i bytes',
  async (segmentBytes) => {
    const store = await tempStore({ segmentBytes })
    const session = await store.create('s')
    const turn = async (word) => {
      session.startTurn(word)
      const step = session.startStep()
      const shapes = [[session.seq - 2, { items: [{ role: 'user', content: '$0.text' }] }]]
      session.append('request/sent', { ...step, format: 'openai', wire: { shapes } })
      const [call] = session.reply([{ type: 'text', text: word }, toolCall('c', 'run')])
      await session.runTool(call, () => word)
      session.endTurn()
    }
    for (const summary of ['hidden too', 'hidden again', 'In short.']) {
      for (let count = 0; count < 3; count++) await turn('hidden')
      // This read leaves a fold in the cache, with messages that the next one must not parse.
      await messagesOf(store, 's')
      session.compact(summary)
    }
    await turn('kept')
    await session.close()
    const expected = deriveMessages(await eventsOf(store, 's'))
    for (const reader of [await openStore(store.dir, { cache: false, segmentBytes }), store, store]) {
      const parse = vi.spyOn(JSON, 'parse')
      const messages = await messagesOf(reader, 's')
      const parsed = parse.mock.calls.join()
      parse.mockRestore()
      expect([messages, parsed.includes('kept'), parsed.includes('hidden')]).toEqual([expected, true, false])
    }
  },
)

/** Events in any order, whatever the turn rules say. Only the surface is kept sound. */
function randomEvents(seed, count) {
  const random = seededRandom(seed)
  const pick = (list) => list[random(list.length)]
  const [events, rewinds] = [[], []]
  for (let seq = 0; seq < count; seq++) {
    const { nodes, held } = foldEvents(events, rewinds, seq - 1).surface
    const at = { turn: pick([1, 2]), step: pick([1, 2]) }
    const callId = pick(['a', 'b'])
    const said = (role, marks, content = text(`${seq},"surfaceOp":"hold"}`)) =>
      messageDraft({ id: 'm', role, content, toolCallId: callId, source: { kind: role, surfaceOp: 'hold' } }, at, marks)
    const replacing = (covered) => ({
      surfaceOp: { op: 'replace', start: covered[0].seq, end: covered.at(-1).seq },
      sourceEventSeqs: covered.map((node) => node.seq),
    })
    const [node, result] = [nodes, nodes.filter(({ message }) => message.role === 'tool')].map(pick)
    const draft = pick(
      [
        ...['turn/start', 'step/start', 'step/start', 'step/end'].map((type) => ({ type, data: at })),
        { type: 'turn/end', data: { ...at, reason: { kind: 'completed' } } },
        { type: 'tool/call', data: { ...at, callId, name: 'run' } },
        { type: 'assistant/chunk', data: { ...at, chunk: { type: 'text-delta', index: 0, text: 'a' } } },
        { type: 'request/header', data: { header: { config: { model: `m${seq}` } } } },
        { type: 'session/gap', data: { reason: callId } },
        { type: 'plugin/note', data: {}, ignorable: true },
        random(3) === 0 && { type: 'session/rewind', data: { to: seq - 1 - random(Math.min(seq, 9)) } },
        ...['user', 'system', 'tool', 'tool'].map((role) => said(role)),
        ...[1, 2].map(() => said('assistant', {}, [toolCall('a'), toolCall('b')])),
        said(pick(['user', 'assistant', 'tool']), { surfaceOp: 'hold' }),
        { type: 'surface/set', data: { seqs: [...held, ...nodes].filter(() => random(5) > 0).map((one) => one.seq) } },
        node && said(pick(['user', 'assistant']), replacing(nodes.slice(0, nodes.indexOf(node) + 1))),
        node && { type: 'surface/edit', data: { edits: [{ seq: node.seq, content: text(`edit ${seq}`) }] } },
        node && { type: 'request/sent', data: { ...at, wire: { shapes: [[node.seq, { items: [seq] }]] } } },
        result && {
          type: 'tool/result',
          data: { ...result.event.data, message: { ...result.event.data.message, content: text('cut') } },
          ...replacing([result]),
        },
      ].filter(Boolean),
    )
    if (draft.type === 'session/rewind') rewinds.push([seq, draft.data.to])
    events.push({ ...draft, seq, time: seq })
  }
  return { events, rewinds }
}

test('the state that is read from segments, with or without the cache, is that of folding every event', async () => {
  const whole = ({ surface: { nodes, held }, ...fold }) => ({ ...fold, nodes, held })
  for (let seed = 1; seed <= 12; seed++) {
    const { events, rewinds } = randomEvents(seed, 90)
    const store = await tempStore({ segmentBytes: 256 * seed })
    const drafts = events.map(({ seq: _seq, ...draft }) => draft)
    await (await store.create('s', { seed: drafts })).close()
    for (const reader of [store, await openStore(store.dir, { cache: false })]) {
      for (const { seq } of seed % 2 ? events : events.toReversed()) {
        const fold = await reader.snapshot('s').fold(seq)
        expect(whole(fold), `seed ${seed} at ${seq}`).toEqual(whole(foldEvents(events, rewinds, seq)))
      }
    }
  }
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
  const starts = RULES.flatMap((sign) => sign.starts)
  const odd = [...starts.map((start) => start.toUpperCase()), ...starts.map((start) => start.slice(0, -1))]
  const rest = [...' =:"\\/@%01237dDFxé错š\u00a0', '://u:p', 'value', 'word', '25']
  const piece = fc.oneof(...[starts, odd, rest, rest, rest, rest].map((pieces) => fc.constantFrom(...pieces)))
  const seen = new Set()
  const check = (pieces) => {
    const text = pieces.join('')
    const matching = RULES.filter(({ pattern }) => pattern.test(text))
    if (matching.length < 2) seen.add(matching[0])
    return mayHoldSecret(text) === matching.length > 0
  }
  fc.assert(fc.property(fc.array(piece, { maxLength: 5 }), check), { seed: 1, numRuns: 20_000 })
  // The other signs are too long to come about by chance, and the tests of the rules show that each is seen.
  expect(seen.size).toBeGreaterThan(RULES.length * 0.7)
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
