// Which tool runs count as failed. The calls and results here are scripted, in the real agents' wording.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { fixtureText } from '../src/export/fixture-text.ts'
import { importFiles, stats } from '../src/index.ts'
import { Pager } from '../src/viewer/pager.ts'
import {
  APPEND,
  collect,
  dsl,
  parseLines,
  REAL_LOGS,
  segmentFiles,
  tempDir,
  tempStore,
  testWithRealLogs,
  text,
  toolCall,
  writeLines,
} from './support/index.js'
import { codex } from './support/other-logs.js'

const exited = (code, output = '') =>
  `Chunk ID: 9f\nWall time: 0.2 seconds\nProcess exited with code ${code}\nOutput:\n${output}`
const make = (id) => toolCall(id, 'exec_command', '{"cmd":"make"}')

function addResult(session, at, toolCallId, output, { isError, meta } = {}) {
  const message = { id: `r-${toolCallId}`, role: 'tool', toolCallId, content: text(output), source: { kind: 'tool' } }
  session.append('tool/result', { ...at, message: { ...message, isError }, meta }, APPEND)
}

/** A session whose first step has asked for these calls. */
async function asking(store, id, calls, options) {
  const session = await store.create(id, options)
  session.startTurn('build it')
  session.startStep()
  session.reply(calls)
  return session
}

const FIRST_STEP = { turn: 1, step: 1 }
const errorsIn = async (store, id) => (await (await store.get(id)).trajectory()).toolRuns.map(({ error }) => error)
const failedIn = async (store, id) => (await stats(store, { sessions: [id] })).total.toolErrors

async function failedRows(store, id) {
  const { nodes } = await new Pager().page(store.snapshot(id), 0)
  return nodes.filter(({ result }) => result?.isError).map(({ result }) => result.seq)
}

const RESET = 'The persistent bash shell was reset; the next bash call starts from the workspace.'

test.each([
  ['exec_command', { cmd: 'make' }, exited(2), {}, true],
  ['exec_command', { cmd: 'cat log' }, exited(0, exited(2)), {}, false],
  ['shell', { command: ['make'] }, 'Wall time: 3.0 seconds\naborted by user', {}, true],
  ['spawn_agent', {}, 'collab spawn failed: agent thread limit reached (max 6)', {}, true],
  ['shell_command', { command: 'rm a', workdir: '/p' }, 'Blocked by a hook', {}, true],
  ['shell_command', { command: 'rm a' }, "`sh -c 'rm a'` rejected: blocked by policy", {}, true],
  ['shell_command', { command: 'rm a' }, 'rejected by user', {}, true],
  ['shell', { command: ['a'] }, 'approval policy is Never; reject command — you cannot ask', {}, true],
  ['shell', { command: ['a'] }, 'command timed out after 900 milliseconds\n', {}, true],
  ['write_stdin', { session_id: 1 }, 'write_stdin failed: unknown process', {}, true],
  [
    'mcp__a__b',
    {},
    'Wall time: 0.1 seconds\nOutput:\n[{"type":"text","text":"user rejected MCP tool call"}]',
    {},
    true,
  ],
  // What a tool reports of something else is no failure of its own.
  ['mcp__ci__log', {}, 'Build failed: see step 3', {}, false],
  ['Agent', { prompt: 'Test' }, 'Tests failed for two reasons, both now fixed.', {}, false],
  ['WebFetch', { url: 'https://example.com' }, 'Error: ENOENT is explained here', {}, false],
  // A program's own tool may have the name of one of Codex's.
  ['shell_command', { command: 'ls' }, 'a.txt', {}, false],
  ['bash', { command: 'make', description: 'Build' }, 'no rule\n[exit code: 2]', { isError: false }, true],
  ['bash', { command: 'make' }, 'no rule\n[exit code: 2]', { isError: false }, true],
  ['bash', { command: 'false' }, '[exit code: 1]', { isError: false }, true],
  ['bash', { command: 'exit 3' }, `[shell exited: code 3]\n${RESET}`, { isError: false }, true],
  ['bash', { command: 'exit' }, `[shell exited: code 0]\n${RESET}`, { isError: false }, false],
  ['bash', { command: 'a' }, `a\n[shell killed by signal: SIGKILL]\n${RESET}`, { isError: false }, true],
  ['bash', { command: 'a' }, `Your command timed out after 9 seconds or experienced an OOM error.\n${RESET}`, {}, true],
  ['bash', { command: 'make' }, 'no rule', { meta: { exit: 2 } }, true],
  ['bash', { command: 'make' }, 'done', { meta: { exit: 0 } }, false],
  ['bash', { command: 'make' }, 'done', { meta: { exit: null } }, false],
])('a run of %s %j with the result %j and %j has failed: %s', async (name, input, output, fields, hasFailed) => {
  const store = await tempStore()
  const session = await asking(store, 'a', [toolCall('c', name, JSON.stringify(input))])
  addResult(session, FIRST_STEP, 'c', output, fields)
  expect(await errorsIn(store, 'a')).toEqual([hasFailed ? 'failed' : undefined])
})

test.each([
  [{ type: 'mcp_tool_call_end', call_id: 'c', result: { Ok: { content: [], isError: true } } }, 1],
  [{ type: 'mcp_tool_call_end', call_id: 'c', result: { Err: 'The server has gone.' } }, 1],
  [{ type: 'mcp_tool_call_end', call_id: 'c', result: { Ok: { content: [], isError: false } } }, 0],
  [{ type: 'item_completed', item: { type: 'McpToolCall', id: 'c', status: 'failed' } }, 1],
  [{ type: 'item_completed', item: { type: 'McpToolCall', id: 'another', status: 'failed' } }, 0],
  [{ type: 'exec_command_end', call_id: 'c', exit_code: 2 }, 1],
  [{ type: 'patch_apply_end', call_id: 'c', success: false }, 1],
])('with the event %j of Codex, %i runs have failed', async ({ type, ...event }, count) => {
  const file = writeLines(join(tempDir(), 'rollout.jsonl'), [
    codex.meta('a'),
    codex.item(codex.message('user', 'look it up')),
    codex.item({ type: 'function_call', name: 'find_page', call_id: 'c', arguments: '{}' }),
    codex.event(type, event),
    codex.item({ type: 'function_call_output', call_id: 'c', output: 'No such page' }),
  ])
  for (const store of [await tempStore(), await tempStore({ segmentBytes: 256 })]) {
    await importFiles(store, [file])
    expect([await failedIn(store, 'a'), (await failedRows(store, 'a')).length]).toEqual([count, count])
  }
})

test('every view shows the same run as failed, and a made-up result as none', async () => {
  const store = await tempStore()
  const session = await asking(store, 'a', ['good', 'bad', 'open'].map(make), { meta: { dslFixture: true } })
  addResult(session, FIRST_STEP, 'good', exited(0))
  addResult(session, FIRST_STEP, 'bad', exited(2))
  await session.closeOpenTurn()
  await session.close()
  const log = await store.get('a')
  const { resultSeq } = (await log.trajectory()).toolRuns[1]

  expect(await errorsIn(store, 'a')).toEqual([undefined, 'failed', 'TOOL_NOT_STARTED'])
  expect(await failedIn(store, 'a')).toBe(1)
  expect(await failedRows(store, 'a')).toEqual([resultSeq])
  expect((await collect(log.transcript())).filter(({ failed }) => failed).map(({ seq }) => seq)).toEqual([resultSeq])
  expect(dsl(store, ['show', 'a']).stdout.match(/^tool .*error.*/gm)).toEqual([
    expect.stringMatching(` error, exit \\d #${resultSeq}$`),
  ])
  const markdown = dsl(store, ['export', 'a', '--format', 'markdown']).stdout
  expect(markdown.match(/Tool error.*/g)).toEqual([`Tool error (seq ${resultSeq})`])
  expect(String(fixtureText(store, 'a')).match(/(?<=^## )\w+(?= of exec)/gm)).toEqual(['result', 'error', 'result'])
  const spans = parseLines(dsl(store, ['export', 'a', '--format', 'otlp']).stdout)
    .flatMap(({ resourceSpans }) => resourceSpans[0].scopeSpans[0].spans)
    .filter(({ name }) => name.startsWith('execute_tool'))
  expect(spans.map(({ status }) => status.code)).toEqual([0, 2, 0])
})

test('a result is read with its call from an earlier segment, also by way of the cache', async () => {
  const store = await tempStore({ segmentBytes: 512 })
  const session = await asking(store, 'a', ['c1', 'c2', 'c3'].map(make))
  for (const [id, code] of Object.entries({ c1: 1, c2: 0, c3: 1 })) {
    await session.flush()
    addResult(session, FIRST_STEP, id, exited(code, 'x'.repeat(600)))
  }
  await session.close()
  expect(segmentFiles(store, 'a').length).toBeGreaterThan(3)
  expect(await failedIn(store, 'a')).toBe(2)
  expect(await errorsIn(store, 'a')).toEqual(['failed', undefined, 'failed'])
})

test("a result is read with its call from a fork's parent, or from before a rewind", async () => {
  const store = await tempStore()
  const session = await asking(store, 'a', [make('c')])
  const answerSeq = store.snapshot('a').lastSeq
  addResult(session, FIRST_STEP, 'c', exited(0))
  session.endStep()
  session.startStep()
  // The branch that is left uses the same id for a tool whose result is a file's text.
  session.reply([toolCall('c', 'read', '{"path":"log"}')])
  await session.rewind(answerSeq, { midTurn: 'continue' })
  addResult(session, FIRST_STEP, 'c', exited(1))
  const fork = await store.fork('a', answerSeq, 'b', { midTurn: 'continue' })
  addResult(fork, FIRST_STEP, 'c', exited(1))
  for (const id of ['a', 'b']) {
    expect(await errorsIn(store, id), id).toEqual(['failed'])
    expect(await failedIn(store, id), id).toBe(1)
    expect(await failedRows(store, id), id).toHaveLength(1)
  }
})

test('a Codex call that has no output has not failed, and one that the person aborted has', async () => {
  const store = await tempStore()
  const line = (type, payload) => ({ timestamp: '2026-03-01T09:00:00.000Z', type, payload })
  const item = (payload) => line('response_item', payload)
  const call = (id) => item({ type: 'function_call', name: 'exec_command', arguments: '{"cmd":"a"}', call_id: id })
  const file = join(tempDir(), 'rollout.jsonl')
  writeLines(file, [
    line('session_meta', { id: 'thread', timestamp: '2026-03-01T09:00:00.000Z', cwd: '/p', cli_version: '0.150.0' }),
    item({ type: 'message', role: 'user', content: [{ type: 'input_text', text: 'go' }] }),
    call('stopped'),
    call('lost'),
    item({ type: 'function_call_output', call_id: 'stopped', output: 'aborted by user after 2.0s' }),
    line('event_msg', { type: 'turn_aborted', reason: 'interrupted' }),
  ])
  await importFiles(store, [file])
  expect(await errorsIn(store, 'thread')).toEqual(['failed', 'TOOL_OUTCOME_UNKNOWN'])
  expect(await failedIn(store, 'thread')).toBe(1)
})

testWithRealLogs('real logs have the failures that their own lines state', async () => {
  const store = await tempStore()
  const logs = ['codex/v0.118-forked-subagent-compacted.jsonl', 'dsh/real-v0-tools/session.jsonl.zstd']
  await importFiles(
    store,
    logs.map((name) => join(REAL_LOGS, name)),
  )
  const counts = []
  for (const id of store.ids()) counts.push((await errorsIn(store, id)).filter((error) => error === 'failed').length)
  expect(counts).toEqual([11, 1])
})
