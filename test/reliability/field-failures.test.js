import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles } from '../../src/index.ts'
import { dshHeader, dshTurn, numbered } from '../support/dsh.js'
import {
  contents,
  dsl,
  errorsOf,
  eventsOf,
  filesUnder,
  findingsOf,
  jsonLines,
  messagesOf,
  tempDir,
  tempStore,
  texts,
  toolCall,
  writeLines,
} from '../support/index.js'

// Damage that dsh's users have reported, each as a small invented log.
const events = numbered([...dshTurn(1, 'one'), ...dshTurn(2, 'two')])
const WHOLE = ['one', 'ls', 'result one', 'two', 'ls', 'result two']
const zstd = (rows) => execFileSync('zstd', ['-c'], { input: jsonLines(rows) })

async function imported(content) {
  const [store, file] = [await tempStore(), join(tempDir(), 'session.jsonl')]
  fs.writeFileSync(file, Array.isArray(content) ? jsonLines([dshHeader(), ...content]) : content)
  const results = await importFiles(store, [file])
  const before = contents(store.dir)
  await importFiles(store, [file])
  expect([contents(store.dir), await errorsOf(store)]).toEqual([before, []])
  const setAside = filesUnder(store.dir)
    .filter((path) => path.includes('set-aside'))
    .map((path) => fs.readFileSync(path, 'utf8'))
    .join('')
  return { store, results, setAside, notes: results[0].notes.join('\n'), said: texts(await messagesOf(store, 's1')) }
}

test('closers from a second process are set aside, and the live branch is kept', async () => {
  const closers = [
    { ...events[6], data: { ...events[6].data, error: { code: 'TOOL_OUTCOME_UNKNOWN' } } },
    events[7],
    { type: 'turn/end', data: { turn: 1, reason: { kind: 'interrupted' } } },
    { type: 'session/end-seed', data: {} },
  ]
  const { results, said, notes, setAside } = await imported([
    ...events.slice(0, 6),
    ...numbered(closers, 6).map((event) => ({ ...event, time: 1 })),
    ...events.slice(6),
  ])
  expect([results.length, said, notes, setAside]).toEqual([
    1,
    WHOLE,
    expect.stringContaining('second process'),
    expect.stringContaining('TOOL_OUTCOME_UNKNOWN'),
  ])
})

test.each([9, 12, 18])('a lone marker from a second process, written after row %i, costs no turn', async (position) => {
  const { results, said } = await imported(
    events.toSpliced(position, 0, { type: 'session/end-seed', seq: 9, time: 1, data: {} }),
  )
  expect([results.length, results[0].events, said]).toEqual([1, 18, WHOLE])
})

test('two writers that both went on are both kept, one as a fork', async () => {
  const other = numbered(dshTurn(2, 'other'), 9).map((event) => ({ ...event, time: 5 }))
  const { store, said } = await imported([
    ...events.slice(0, 13),
    ...other.slice(0, 7),
    ...events.slice(13),
    ...other.slice(7),
  ])
  const both = [said, texts(await messagesOf(store, 's1-v1'))].map((words) => words.join())
  expect(both.toSorted()).toEqual([WHOLE.join().replaceAll('two', 'other'), WHOLE.join()])
  expect((await store.list())[1].fork).toEqual({ parent: 's1', boundary: 8 })
})

test('unmarked plugin events, extra keys and unlisted source kinds import whole', async () => {
  const odd = events.with(2, { ...events[2], data: { ...events[2].data, extra: 1, source: { kind: 'nobody-listed' } } })
  const { store, said } = await imported([...odd, { type: 'plugin/own', seq: 18, time: 1, data: { a: 1 } }])
  expect([said, (await eventsOf(store, 's1')).at(-1).ignorable, await findingsOf(store)]).toEqual([WHOLE, true, []])
})

test('a log whose front is gone is refused by range, and the rest of the directory imports from its highest generation', async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  writeLines(join(dir, 'a/session.jsonl'), [dshHeader({ id: 'headless' }), ...numbered(dshTurn(1, 'x'), 201771)])
  writeLines(join(dir, 'b/session.jsonl'), [dshHeader(), ...numbered(dshTurn(1, 'stale'))])
  fs.writeFileSync(
    join(dir, 'b/session.v3.jsonl.zstd'),
    Buffer.concat([zstd([dshHeader({ version: 3 })]), zstd(events)]),
  )
  expect(dsl(store, ['import', dir])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/session.jsonl:2: .*seqs 0 to 201770 are missing/),
  })
  expect([(await store.list()).length, texts(await messagesOf(store, 's1'))]).toEqual([1, WHOLE])
})

test('thousands of frames stream through', async () => {
  const frame = zstd([{ type: 'plugin/tick', data: {} }])
  const { results } = await imported(Buffer.concat([zstd([dshHeader()]), ...Array(20_000).fill(frame)]))
  expect(results[0].events).toBe(20_000)
})

test.each([
  [
    'plain',
    () => Buffer.from(jsonLines([dshHeader(), ...events]).replace(/result one[^]*?"step\/end"/, '\0'.repeat(300))),
  ],
  [
    'zstd',
    () =>
      Buffer.concat([
        zstd([dshHeader(), ...events.slice(0, 6)]),
        zstd(events.slice(6, 8)).fill(0, 30, 90),
        zstd(events.slice(8)),
      ]),
  ],
])('a run of NUL bytes in a %s log is named, and the later rows are recovered', async (_name, content) => {
  const { store, said, notes, setAside } = await imported(content())
  expect([said, notes]).toEqual([WHOLE.toSpliced(2, 1), expect.stringMatching(/damaged[^]*seqs 6 to 7 were lost/)])
  expect(setAside).toContain('\0\0\0')
  expect(await (await store.get('s1')).request({ at: '2.1' })).toMatchObject({ fidelity: 'incomplete' })
})

test('every whole object is recovered from lines that ran together', async () => {
  const rows = events.map((event) => JSON.stringify(event))
  const joined = [
    rows[0] + rows[1],
    rows[2].slice(0, 70) + rows[2],
    rows[3],
    rows[4].slice(0, rows[4].indexOf('}') + 1) + rows[4] + rows[5],
    ...rows.slice(6),
  ]
  const { results, said } = await imported(joined)
  expect([results[0].events, said]).toEqual([18, WHOLE])
})

test('half an emoji is stored unchanged, warned of, and sent as U+FFFD', async () => {
  const { store, said } = await imported(numbered(dshTurn(1, '\ud83d')))
  expect([said[2], (await findingsOf(store)).at(-1)]).toMatchObject([
    'result \ud83d',
    { code: 'LONE_SURROGATE', severity: 'warning', seq: 6 },
  ])
  expect((await (await store.get('s1')).request({ format: 'openai' })).messages.at(-1).content).toBe('result \ufffd')
})

test('calls quoted in a user message await no result', async () => {
  const { store } = await imported(numbered(dshTurn(1, 'relay', [toolCall('quoted')])).slice(0, 4))
  const session = await store.open('s1')
  expect([session.deriveMessages().length, await findingsOf(store)]).toEqual([1, []])
})
