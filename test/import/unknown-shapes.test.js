// Logs whose agent has changed its format. Each change is made to a sound log, in every line that has the field.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { isShapeWarning } from '../../src/agents/line-shapes.ts'
import { importFiles, stats } from '../../src/index.ts'
import { valueAt, withValue } from '../../src/model/json.ts'
import { AGENTS, writeAgentLog } from '../bench/agent-logs.js'
import { dshHeader, dshTurn, numbered } from '../support/dsh.js'
import { errorsOf, eventsOf, messagesOf, parseLines, tempDir, tempStore, texts, writeLines } from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { claude, codex, pi } from '../support/other-logs.js'

const dshUsage = { inputTokens: 10, cacheReadTokens: 100, outputTokens: 5 }

const LOGS = {
  'Claude Code 2.1.300': () =>
    [
      claude.user('u1', null, 'one'),
      claude.says('a1', 'u1', 'm1', claude.use('t1')),
      claude.result('r1', 'a1', 't1'),
      claude.says('a2', 'r1', 'm2', 'done'),
    ].map((line) => ({ ...line, version: '2.1.300' })),
  'Codex 0.170.0': () => [
    codex.meta('main', { cli_version: '0.170.0' }),
    ...codex.turn(1, 'one'),
    codex.line('token_usage_record', { usage: { input_tokens: 7, cached_input_tokens: 0, output_tokens: 1 } }),
    codex.item({ type: 'function_call', call_id: 'c1', name: 'ls', arguments: '{}' }),
    codex.item({ type: 'function_call_output', call_id: 'c1', output: 'listed' }),
  ],
  'pi format 3': () => [
    pi.header('main'),
    pi.user('u1', null, 'one'),
    pi.says('a1', 'u1', '', { content: [{ type: 'toolCall', id: 'c1', name: 'ls', arguments: {} }] }),
    pi.entry('message', 'r1', 'a1', { message: { role: 'toolResult', toolCallId: 'c1', content: 'listed' } }),
    pi.says('a2', 'r1', 'done'),
  ],
  'dsh format 0': () => [
    dshHeader({ id: 'main' }),
    ...numbered(dshTurn(1, 'one')).map((event) =>
      event.type === 'assistant/message' ? withValue(event, ['data', 'usage'], dshUsage) : event,
    ),
  ],
}

const pathOf = (field) => field.split('.').map((key) => (/^\d+$/.test(key) ? Number(key) : key))

function changed(lines, field, change) {
  const path = pathOf(field)
  // A header that is not recognised is another matter.
  const isHeader = (line) => /^session(_meta)?$/.test(line.type)
  return lines.map((line) => (isHeader(line) || valueAt(line, path) === undefined ? line : change(line, path)))
}

const removed = (line, path) => withValue(line, path, undefined)
const retyped = (line, path) => withValue(line, path, typeof valueAt(line, path) === 'number' ? 'many' : 7)
const renamed = (line, path) =>
  withValue(removed(line, path), [...path.slice(0, -1), `new_${path.at(-1)}`], valueAt(line, path))

async function imported(lines) {
  const store = await tempStore()
  const [{ status, notes }] = await importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)])
  expect(status).toBe('imported')
  return { store, notes, said: texts(await messagesOf(store, 'main')), usage: (await stats(store)).total.usage }
}

/** The counts that must be there, the fields without which the conversation is still whole, and the others. */
const FIELDS = {
  'Claude Code 2.1.300': [
    ['message.usage', 'message.usage.input_tokens', 'message.usage.output_tokens'],
    ['message.usage.cache_read_input_tokens', 'message.model', 'timestamp'],
    [
      'message',
      'message.content',
      'message.content.0.text',
      'message.content.0.tool_use_id',
      'message.content.0.content',
      'message.id',
    ],
  ],
  'Codex 0.170.0': [
    [
      'payload.info.last_token_usage.input_tokens',
      'payload.info.last_token_usage.cached_input_tokens',
      'payload.usage',
    ],
    ['payload.usage.output_tokens', 'payload.info', 'payload.model'],
    ['payload', 'payload.type', 'payload.content', 'payload.content.0.text', 'payload.call_id', 'payload.output'],
  ],
  'pi format 3': [
    ['message.usage', 'message.usage.input', 'message.usage.cacheRead'],
    ['message.model', 'message.stopReason', 'parentId', 'timestamp'],
    ['message', 'message.role', 'message.content', 'message.content.0.text', 'message.toolCallId'],
  ],
  'dsh format 0': [
    ['data.usage.inputTokens', 'data.usage.outputTokens'],
    ['data.usage', 'data.usage.cacheReadTokens', 'data.reason.kind'],
    [
      'data',
      'data.message',
      'data.content',
      'data.message.content',
      'data.message.content.0.toolCallId',
      'data.message.content.0.type',
    ],
  ],
}

describe.each(Object.entries(LOGS))('a log of %s', (writer, logOf) => {
  const [counts, harmless, others] = FIELDS[writer]
  const changes = [
    ...counts.map((field) => [field, 'missing', removed]),
    ...[...counts, ...harmless, ...others].flatMap((field) => [
      [field, 'renamed', renamed],
      [field, 'of another type', retyped],
    ]),
  ]

  test.each(changes)('with %s %s is kept, and gets one warning', async (field, _how, change) => {
    const sound = logOf()
    const lines = changed(sound, field, change)
    const { store, notes, said } = await imported(lines)
    expect(notes).toHaveLength(1)
    const [, first, named] = /^line (\d+) \((.*?)\)/.exec(notes[0])
    expect(named).toBe(writer)
    expect(Number(first)).toBe(lines.findIndex((line, index) => line !== sound[index]) + 1)
    expect(notes[0]).toContain(field.replace('.0', '[]'))
    expect(await errorsOf(store)).toEqual([])
    if (!others.includes(field)) expect(said).toEqual((await imported(sound)).said)
    if (!writer.startsWith('dsh'))
      expect(linesOf(await store.get('main'))).toEqual(lines.filter(({ type }) => type !== 'session'))
  })

  test('with new fields and new kinds of line gets no warning, and gives the same messages and tokens', async () => {
    const sound = logOf()
    const widened = JSON.parse(JSON.stringify(sound), (key, value) =>
      value?.constructor === Object && !/^(input|arguments)$/.test(key) ? { ...value, audio_tokens: 3 } : value,
    )
    const strange = {
      type: 'telemetry',
      seq: sound.length - 1,
      time: 1,
      data: {},
      payload: { usage: 'low' },
      message: 1,
    }
    const { notes, said, usage } = await imported([...widened, strange])
    const expected = await imported(sound)
    expect(notes).toEqual([])
    expect(said).toEqual(expected.said)
    expect(usage).toEqual(expected.usage)
  })
})

test('the counts that still fit are counted', async () => {
  const { usage } = await imported(changed(LOGS['pi format 3'](), 'message.usage.input', retyped))
  expect(usage).toMatchObject({ inputTokens: 0, cacheReadTokens: 200, outputTokens: 10 })
})

test('a Claude Code message whose link cannot be read follows the line before', async () => {
  const sound = LOGS['Claude Code 2.1.300']()
  const { notes, said } = await imported([sound[0], ...changed(sound.slice(1), 'parentUuid', renamed)])
  expect(notes).toEqual([expect.stringContaining(': parentUuid.')])
  expect(said).toEqual(['one', 'Read', 'result t1', 'done'])
})

test('a Codex compaction that cannot be read leaves the history, and makes later requests incomplete', async () => {
  const { store, said } = await imported([codex.meta('main'), ...codex.turn(1, 'one'), codex.line('compacted', {})])
  expect(said).toContain('+did one')
  expect((await (await store.get('main')).request()).reasons.join()).toContain('could not read what it left')
})

test('a dsh message that cannot be read keeps its seq, its row and its tokens', async () => {
  const lines = changed(LOGS['dsh format 0'](), 'data.message.content', renamed)
  const { store, usage } = await imported(lines)
  const row = lines.find(({ type }) => type === 'assistant/message')
  expect((await eventsOf(store, 'main'))[row.seq]).toMatchObject({ type: 'session/gap', data: { line: row } })
  expect(usage).toMatchObject(dshUsage)
})

test.each(Object.keys(AGENTS))('a long log of %s has one warning, however often it grows', async (agent) => {
  const { path, addTurn } = writeAgentLog(agent, (id) => join(tempDir(), `${id}.jsonl`), 300_000, 1, {
    stepsPerCompaction: 4,
  })
  const store = await tempStore({ segmentBytes: 16 * 1024 })
  await importFiles(store, [path])
  const sound = parseLines(fs.readFileSync(path, 'utf8')).length
  const warnings = []
  for (let round = 0; round < 3; round++) {
    for (let turn = 0; turn < 4; turn++) addTurn()
    const lines = fs.readFileSync(path, 'utf8').split('\n')
    const later = lines.slice(sound).map((line) => line.replace(/"output(_tokens)?":(?=\d)/g, '"out":'))
    fs.writeFileSync(path, [...lines.slice(0, sound), ...later].join('\n'))
    const [{ status, notes }] = await importFiles(store, [path])
    expect(status).toBe('extended')
    warnings.push(notes.filter(isShapeWarning))
  }
  expect(warnings[0]).toHaveLength(1)
  expect(warnings).toEqual(Array(3).fill(warnings[0]))
})
