import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { decodeStorageRecord, Session as OracleSession } from '@deepseek-ai/dsh-session'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { deriveMessages, importFiles } from '../../src/index.ts'
import {
  contents,
  errorsOf,
  eventsOf,
  filesUnder,
  messagesOf,
  parseLines,
  REAL_LOGS,
  tempStore,
  testWithRealLogs,
  text,
  userMessage,
} from '../support/index.js'

/** Our flat tool message in the oracle's wrapped shape. */
function wrapped(message) {
  if (message.role !== 'tool') return message
  const { toolCallId, content, isError, ...rest } = message
  return {
    ...rest,
    role: 'user',
    content: [{ type: 'tool-result', toolCallId, content, ...(isError !== undefined && { isError }) }],
  }
}

function comparable({ ignorable: _mark, ...event }) {
  return event.type === 'tool/result'
    ? { ...event, data: { ...event.data, message: wrapped(event.data.message) } }
    : event
}

testWithRealLogs('every real dsh log imports and verifies, and format 0 equals the oracle at every step', async () => {
  const store = await tempStore()
  const dir = join(REAL_LOGS, 'dsh')
  const results = await importFiles(store, [dir])
  expect(results.map(({ file, status }) => [file, status]).toSorted()).toEqual(
    filesUnder(dir).map((file) => [file, 'imported']),
  )
  expect(await errorsOf(store)).toEqual([])
  let stepsCompared = 0
  for (const { file, id } of results) {
    const [header, ...rows] = parseLines(execFileSync('zstd', ['-dcf', file], { encoding: 'utf8' }))
    if (header.version !== 0) continue
    const theirs = rows.flatMap((row) => decodeStorageRecord(row))
    expect((await eventsOf(store, id)).map(comparable), file).toEqual(theirs.map(comparable))
    const oracleAt = (count) => OracleSession.create('oracle', theirs.slice(0, count)).deriveMessages()
    for (const { type, seq, data } of theirs) {
      if (type === 'step/start') expect((await messagesOf(store, id, seq - 1)).map(wrapped)).toEqual(oracleAt(seq))
      if (type !== 'assistant/message') continue
      expect((await messagesOf(store, id, `${data.turn}.${data.step}`)).map(wrapped), `${file} seq ${seq}`).toEqual(
        oracleAt(seq),
      )
      stepsCompared++
    }
    expect((await messagesOf(store, id)).map(wrapped)).toEqual(oracleAt(theirs.length))
  }
  expect(stepsCompared).toBeGreaterThanOrEqual(40)
  expect((await store.list()).find(({ meta }) => meta.subagentOf)).toMatchObject({ fork: { boundary: 41 } })
  const before = contents(store.dir)
  expect((await importFiles(store, [dir])).map(({ id, status }) => [id, status])).toEqual(
    results.map(({ id }) => [id, 'unchanged']),
  )
  expect(contents(store.dir)).toEqual(before)
})

const pick = fc.nat(50)
const operation = fc.oneof(
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('user', 'assistant', 'empty', 'tool') }) },
  {
    weight: 3,
    arbitrary: fc.record({
      kind: fc.constant('replace'),
      a: pick,
      b: pick,
      flaw: fc.constantFrom('none', 'none', 'uncited', 'twice', 'future', 'any-seq', 'unmarked'),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      kind: fc.constant('rewrite'),
      a: pick,
      flaw: fc.constantFrom('none', 'none', 'isError', 'id', 'meta'),
    }),
  },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant('fork'), a: pick }) },
)

/** The events of one operation. Some are invalid on purpose; the oracle decides which. */
function eventsFor({ kind, a, b, flaw }, session, events) {
  const { seq } = session
  const nodes = session.surface.map((node) => node.seq)
  const at = { turn: 1, step: 1 }
  const append = { surfaceOp: 'append' }
  const said = (content) => [
    'assistant/message',
    {
      ...at,
      message: { id: `a${seq}`, role: 'assistant', content, source: { kind: 'model', provider: 'p', model: 'm' } },
    },
    append,
  ]
  if (kind === 'user') return [['user/message', userMessage(`m${seq}`), append]]
  if (kind === 'assistant' || kind === 'empty') return [said(kind === 'empty' ? [] : text(`m${seq}`))]
  if (kind === 'tool') {
    const message = {
      id: `r${seq}`,
      role: 'tool',
      toolCallId: `c${seq}`,
      isError: false,
      content: text('out'),
      source: { kind: 'tool', callId: `c${seq}` },
    }
    return [
      ['tool/call', { ...at, callId: `c${seq}`, name: 'n', arguments: '{}' }],
      ['tool/result', { ...at, message }, { ...append, sourceEventSeqs: [seq] }],
    ]
  }
  if (kind === 'rewrite') {
    const original = events.filter((event) => event.type === 'tool/result').at(-1 - (a % 2))
    if (!original) return []
    const message = {
      ...original.data.message,
      content: text(`pruned ${seq}`),
      ...(flaw === 'isError' && { isError: true }),
      ...(flaw === 'id' && { id: 'other' }),
    }
    const marks = {
      surfaceOp: { op: 'replace', start: original.seq, end: original.seq },
      sourceEventSeqs: [original.seq],
    }
    return [['tool/result', { ...original.data, message, ...(flaw === 'meta' && { meta: 1 }) }, marks]]
  }
  const [start, end] =
    flaw === 'any-seq' || nodes.length === 0 ? [a % seq, b % seq] : [nodes[a % nodes.length], nodes[b % nodes.length]]
  const cited =
    { uncited: nodes.filter((node) => node !== end), twice: [...nodes, start], future: [...nodes, seq] }[flaw] ?? nodes
  return [
    [
      'user/message',
      userMessage(`summary ${seq}`),
      flaw === 'unmarked' ? {} : { surfaceOp: { op: 'replace', start, end }, sourceEventSeqs: cited },
    ],
  ]
}

function accepted(action) {
  try {
    return Boolean(action())
  } catch {
    return false
  }
}

test('appends, replacements and forks, valid and invalid, go as they do in the oracle', async () => {
  const store = await tempStore({ segmentBytes: 1500 })
  const verdicts = { true: 0, false: 0 }
  let count = 0
  const oracleOf = (events) => {
    const oracle = OracleSession.create('oracle')
    for (const { type, data, surfaceOp, sourceEventSeqs } of events.map(comparable))
      oracle.append(type, data, surfaceOp && { surfaceOp, sourceEventSeqs })
    return oracle
  }
  const property = fc.asyncProperty(fc.array(operation, { minLength: 10, maxLength: 40 }), async (operations) => {
    let session = await store.create(`s${count++}`)
    let events = [session.append('turn/start', { turn: 1 }), session.append('step/start', { turn: 1, step: 1 })]
    let oracle = oracleOf(events)
    for (const step of operations) {
      if (step.kind === 'fork') {
        const boundary = Math.max(1, session.seq - 1 - (step.a % 6))
        const child = await store.fork(session, boundary, `s${count++}`, { midTurn: 'continue' })
        await session.close()
        ;[session, events] = [child, events.slice(0, boundary + 1)]
        oracle = oracleOf(events)
      }
      for (const [type, data, marks] of step.kind === 'fork' ? [] : eventsFor(step, session, events)) {
        const ours = accepted(() => events.push(session.append(type, data, marks)))
        expect(ours, JSON.stringify([type, marks])).toBe(
          accepted(() => oracle.append(type, comparable({ type, data }).data, marks)),
        )
        verdicts[ours]++
      }
      expect(session.deriveMessages().map(wrapped)).toEqual(oracle.deriveMessages())
    }
    await session.close()
    expect((await messagesOf(store, session.id)).map(wrapped)).toEqual(oracle.deriveMessages())
    expect(deriveMessages(await eventsOf(store, session.id)).map(wrapped)).toEqual(oracle.deriveMessages())
  })
  await fc.assert(property, { seed: 2, numRuns: 40 })
  expect(Math.min(verdicts.true, verdicts.false)).toBeGreaterThan(100)
  expect(await errorsOf(store)).toEqual([])
})
