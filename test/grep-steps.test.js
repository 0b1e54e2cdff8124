// The step that `grep` names for a hit in a line that is no message. The logs are scripted.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles } from '../src/index.ts'
import { grep } from '../src/query/grep.ts'
import { REAL_LOGS, tempDir, tempStore, testWithRealLogs, toolCall, writeLines } from './support/index.js'
import { claude, codex, pi } from './support/other-logs.js'

/** Each text of the form `in-1.2` must be found in that step. */
function expectSteps(store, id, count) {
  const hits = [...grep(store.snapshot(id), /in-\d\.\d/)]
  expect(hits.map(({ step, text }) => text.replace(/in-\d\.\d/, `in-${step}`))).toEqual(hits.map(({ text }) => text))
  expect(hits).toHaveLength(count)
}

async function imported(lines) {
  const store = await tempStore()
  const [{ id }] = await importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)])
  return [store, id]
}

test.each([
  ['without', []],
  ['with', [{ type: 'api-request-shape', shapeHash: 'h', shape: { system: [], tools: [] } }]],
])('Claude Code, %s records of its requests', async (_, start) => {
  const hook = (uuid, parent, toolUseID, stdout) =>
    claude.line('attachment', uuid, parent, { attachment: { type: 'hook_success', toolUseID, stdout } })
  const lines = [
    ...start,
    claude.user('u', null, 'go'),
    claude.says('a', 'u', 'm1', claude.use('t1')),
    claude.line('progress', 'p', 'a', { data: { output: 'running in-1.1' } }),
    { type: 'file-history-delta', messageId: 'b', trackingPath: 'early in-1.2' },
    claude.result('r1', 'p', 't1'),
    hook('h', 'r1', 't1', 'after the tool in-1.1'),
    claude.line('system', 'e', 'h', { subtype: 'api_error', error: 'overloaded in-1.2' }),
    { type: 'file-history-delta', messageId: 'b', trackingPath: 'edited in-1.2' },
    claude.line('progress', 'q', 'e', { toolUseID: 'own', parentToolUseID: 't2', data: { command: 'hook in-1.2' } }),
    claude.says('b', 'q', 'm2', claude.use('t2')),
    claude.result('r2', 'b', 't2'),
    { type: 'file-history-snapshot', messageId: 'b', snapshot: { name: 'backup in-1.2' } },
    claude.says('c', 'r2', 'm3', 'done'),
    hook('late', 'c', 't1', 'late in-1.1'),
  ]
  expectSteps(...(await imported(lines)), 8)
})

test('Codex', async () => {
  const call = (id) => codex.item({ type: 'function_call', call_id: id, name: 'run', arguments: '{}' })
  const output = (id) => codex.item({ type: 'function_call_output', call_id: id, output: 'ok' })
  const completed = (item) => codex.event('item_completed', { item })
  const lines = [
    codex.meta('thread'),
    codex.event('task_started'),
    codex.item(codex.message('user', 'go')),
    call('c1'),
    output('c1'),
    codex.event('exec_command_end', { call_id: 'c1', stdout: 'in-1.1' }),
    completed({ type: 'CommandExecution', id: 'nested', stdout: 'nested in-1.1' }),
    codex.event('token_count', { ...codex.tokens(1).payload, plan: 'tokens in-1.1' }),
    codex.line('turn_context', { model: 'gpt', cwd: 'context in-1.2' }),
    codex.event('agent_reasoning', { text: 'thought in-1.2' }),
    completed({ type: 'AgentMessage', id: 'm', content: [{ text: 'said in-1.2' }] }),
    completed({ type: 'FileChange', id: 'c2', diff: 'patch in-1.2' }),
    call('c2'),
    completed({ type: 'CommandExecution', id: 'c1', stdout: 'background in-1.1' }),
    output('c2'),
    codex.item(codex.message('user', 'steering in-1.3')),
    codex.item(codex.message('assistant', 'done')),
    codex.event('task_complete', { last_agent_message: 'in-1.3' }),
    ...codex.turn(2, 'more'),
  ]
  expectSteps(...(await imported(lines)), 10)
})

test('pi', async () => {
  const content = [{ type: 'toolCall', id: 'c', name: 'bash', arguments: {} }]
  const lines = [
    pi.header('s'),
    pi.user('a', null, 'go'),
    pi.says('b', 'a', '', { content, stopReason: 'toolUse' }),
    pi.entry('custom', 'x', 'b', { data: 'while it runs in-1.1' }),
    pi.entry('message', 'c', 'x', { message: { role: 'toolResult', toolCallId: 'c', content: [] } }),
    pi.entry('model_change', 'd', 'c', { modelId: 'in-1.2' }),
    pi.says('e', 'd', 'done'),
  ]
  expectSteps(...(await imported(lines)), 2)
})

test("a recording's snapshot belongs to the step whose tools changed the files", async () => {
  const store = await tempStore()
  const session = await store.create('s')
  session.startTurn('go')
  session.startStep()
  await session.runTool(session.reply([toolCall('c')])[0], () => 'ok')
  session.endStep()
  session.startStep()
  const snapshot = (path, more) => {
    const data = { take: 't', step: { turn: 1, step: 2, seq: 0 }, files: [{ path, kind: 'absent' }], ...more }
    session.append('workspace/snapshot', data, { ignorable: true })
  }
  snapshot('by-user-in-1.2', { byUser: true })
  snapshot('by-tool-in-1.1')
  session.reply('done')
  await session.close()
  expectSteps(store, 's', 2)
})

testWithRealLogs.each(['v0.47-plain', 'v0.125-aborted.migrated-paginated'])(
  'in the Codex log %s, a line that shows an answer has the step of that answer',
  async (name) => {
    const store = await tempStore()
    const [{ id }] = await importFiles(store, [join(REAL_LOGS, 'codex', `${name}.jsonl`)])
    const snapshot = store.snapshot(id)
    const hits = [...grep(snapshot, /.{30}/)]
    const showsAnswer = ({ seq }) =>
      /"type":"(agent_message|agent_reasoning|AgentMessage)"/.test(snapshot.row(seq).text)
    const stepsOf = (text) => hits.filter((one) => one.type === 'assistant/message' && one.text === text)
    const shown = hits.filter((hit) => showsAnswer(hit) && stepsOf(hit.text).length === 1)
    expect(shown.length).toBeGreaterThan(10)
    expect(shown.map(({ step }) => step)).toEqual(shown.map(({ text }) => stepsOf(text)[0].step))
  },
)
