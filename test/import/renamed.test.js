// Changes of format that no required field shows: an optional field or a kind of line gets another name.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isShapeWarning } from '../../src/agents/line-shapes.ts'
import { importFiles, stats } from '../../src/index.ts'
import { tempDir, tempStore, writeLines } from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { claude, codex, pi } from '../support/other-logs.js'

async function imported(lines) {
  const store = await tempStore()
  const [{ notes }] = await importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)])
  const fields = notes.filter(isShapeWarning).map((note) => /changed: (.*?)\. Such/.exec(note)[1])
  return { store, fields, usage: (await stats(store)).total.usage }
}

function claudeUsing(counts) {
  const answer = claude.says('a1', 'u1', 'm1', 'done')
  const usage = { input_tokens: 7, output_tokens: 3, ...counts }
  return [claude.user('u1', null, 'one'), { ...answer, message: { ...answer.message, usage } }]
}

const written = { cache_creation_input_tokens: 40 }

test.each([
  ['cache_creation.ephemeral_1h_input_tokens', { ...written, cache_creation: { ephemeral_1h_input_tokens: '40' } }],
  ['cache_creation.ephemeral_1h_input_tokens', { ...written, cache_creation: { long_lived: 40 } }],
  ['cache_creation', { ...written, cache_creation: [{ ttl: '1h', tokens: 40 }] }],
  ['cache_creation', { ...written, cache_creation: 40 }],
  ['cache_creation', { ...written, by_lifetime: { ephemeral_1h_input_tokens: 40 } }],
  ['cache_creation_input_tokens', { cache_creation: { ephemeral_5m_input_tokens: 40 } }],
  ['cache_read_input_tokens', { details: { audio: 0, cached_tokens: 40 } }],
  ['output_tokens_details.thinking_tokens', { output_tokens_details: { thinking_tokens: '2' } }],
  ['output_tokens_details.thinking_tokens', { output_tokens_details: { reasoning_tokens: 2 } }],
  ['output_tokens_details', { output_details: { thinking_tokens: 2 } }],
  ['speed', { speed_mode: 'fast' }],
  ['service_tier', { service_tier: { name: 'priority' } }],
  ['iterations[].cache_creation', { iterations: [{ input_tokens: 7, output_tokens: 3, cache_creation: 1 }] }],
])('a Claude Code usage with a changed %s gets a warning, and its other counts stay: %j', async (field, counts) => {
  const { fields, usage } = await imported(claudeUsing(counts))
  expect(fields).toEqual([`message.usage.${field}`])
  expect(usage).toMatchObject({ inputTokens: 7, outputTokens: 3 })
})

test.each([
  { relay_cache_creation_1_h_tokens: 0 },
  { cached_tokens: 0 },
  { cache_write: { short: 0, long: { tokens: 0 } } },
  { cache_creation: { ephemeral_1h_input_tokens: 0, ephemeral_5m_input_tokens: 0 } },
  { ...written, cache_creation: { ephemeral_5m_input_tokens: 40 } },
])("a gateway's usage that loses no count gets no warning: %j", async (counts) => {
  expect((await imported(claudeUsing(counts))).fields).toEqual([])
})

const LOGS = {
  claude: () => [
    claude.user('u1', null, 'one', { cwd: '/shop' }),
    claude.says('a1', 'u1', 'm1', claude.use('t1')),
    claude.result('r1', 'a1', 't1'),
    claude.says('a2', 'r1', 'm2', 'done'),
    claude.line('system', 'b1', null, { subtype: 'compact_boundary', compactMetadata: {} }),
    { type: 'custom-title', customTitle: 'Mine' },
  ],
  codex: () => [
    codex.meta('main', { cwd: '/shop' }),
    ...codex.turn(1, 'one'),
    codex.item({ type: 'function_call', call_id: 'c1', name: 'ls', arguments: '{}' }),
    codex.line('token_usage_record', { usage: { input_tokens: 7, cached_input_tokens: 0, output_tokens: 1 } }),
    codex.event('thread_name_updated', { thread_name: 'Mine' }),
    codex.line('compacted', { message: '', replacement_history: [] }),
  ],
  pi: () => [
    pi.header('main', { cwd: '/shop' }),
    pi.user('u1', null, 'one'),
    pi.says('a1', 'u1', 'done'),
    pi.entry('session_info', 'i1', 'a1', { name: 'Mine' }),
    pi.entry('compaction', 'c1', 'i1', { summary: 'so far', firstKeptEntryId: 'a1' }),
  ],
}

test.each([
  ['claude', 'cwd', 'workingDirectory', 'cwd'],
  ['claude', 'assistant', 'reply', 'type'],
  ['claude', 'custom-title', 'own-title', 'type'],
  ['claude', 'compact_boundary', 'compaction', 'subtype'],
  ['claude', 'tool_use', 'call', 'message.content[].type'],
  ['claude', 'tool_result', 'outcome', 'message.content[].type'],
  ['codex', 'cwd', 'folder', 'payload.cwd'],
  ['codex', 'thread_name', 'title', 'payload.thread_name'],
  ['codex', 'token_count', 'tokens', 'payload.type'],
  ['codex', 'function_call', 'invocation', 'payload.type'],
  ['codex', 'response_item', 'entry', 'type'],
  ['codex', 'event_msg', 'event', 'type'],
  ['codex', 'token_usage_record', 'bill', 'type'],
  ['codex', 'compacted', 'shortened', 'type'],
  ['pi', 'cwd', 'projectDir', 'cwd'],
  ['pi', 'name', 'label', 'name'],
  ['pi', 'assistant', 'reply', 'message.role'],
  ['pi', 'compaction', 'shortened', 'type'],
])('a %s log in which %s has become %s is kept, and gets a warning', async (agent, from, to, field) => {
  expect((await imported(LOGS[agent]())).fields).toEqual([])
  const lines = JSON.parse(JSON.stringify(LOGS[agent]()).replaceAll(`"${from}"`, `"${to}"`))
  const { store, fields } = await imported(lines)
  expect(fields).toEqual([field])
  expect(linesOf(await store.get('main'))).toEqual(lines.filter(({ type }) => type !== 'session'))
})

test('a pi message in an entry of an unknown kind gets a warning', async () => {
  const [header, prompt, answer] = LOGS.pi()
  expect((await imported([header, prompt, { ...answer, type: 'reply' }])).fields).toEqual(['type'])
})

test("a progress line that mirrors a subagent's answer, and the calls of server tools, get no warning", async () => {
  const { fields } = await imported([
    claude.user('u1', null, 'one'),
    claude.says('a1', 'u1', 'm1', { ...claude.use('s1'), type: 'server_tool_use' }),
    claude.line('progress', 'p1', 'a1', { data: { message: claude.says('x1', null, 'm9', 'inner') } }),
  ])
  expect(fields).toEqual([])
})
