import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { messagesOf, run, LIBRARY, errorsOf, tempStore, eventsOf } from '../support/index.js'
import { chatCall } from '../support/provider.js'
import { chat, recordRun, user } from '../support/replaying.js'

const tools = [{ type: 'function', function: { name: 'run' } }]
const system = (content) => ({ role: 'system', content })
const RULES = 'You fix failing builds in small steps.\nMemory: none\nBe brief.'
const TASK = 'Find out why the nightly build fails.'
const ASK = 'Summarise the work so far.'
const SUMMARY = '<summary>\nThe linker lacks zlib on the runner. The compiler flags were checked twice.\n</summary>\n'

/** The ways in which loops ask for a summary. */
const ASKING = {
  'another prompt': (history) => chat(system('You write summaries.'), ...history.slice(1), ASK),
  'another prompt and the tools': (history) => ({
    ...chat(system('You write summaries.'), ...history.slice(1), ASK),
    tools,
  }),
  'the same prompt and no tools': (history) => chat(...history, ASK),
  'the same prompt and tools': (history) => ({ ...chat(...history, ASK), tools }),
  'a tool that must be called': (history) => ({
    ...chat(...history, ASK),
    tools: [{ type: 'function', function: { name: 'summary' } }],
    tool_choice: { type: 'function', function: { name: 'summary' } },
  }),
  'a tool that may be called': (history) => ({
    ...chat(...history, ASK),
    tools: [{ type: 'function', function: { name: 'summary' } }],
  }),
  'the history as one text': (history) => chat(`${ASK}\n${JSON.stringify(history.slice(1))}`),
  'only the results': (history) =>
    chat([ASK, ...history.filter(({ role }) => role === 'tool').map(({ content }) => content)].join('\n')),
}

const untagged = (summary) => summary.replace(/<\/?summary>/g, '').trim()

/** The ways in which they go on. */
const GOING_ON = {
  trimmed: (summary) => [system(RULES), user(summary.trim())],
  'out of its tags, after the task': (summary) => [system(RULES), user(TASK), user(`So far: ${untagged(summary)}`)],
  'cut short, in capitals': (summary) => [system(RULES), user(untagged(summary).slice(0, 40).toUpperCase())],
  'in the system prompt': (summary) => [system(`${RULES}\nSo far: ${untagged(summary)}`), user('Go on.')],
  'in a slot of the system prompt': (summary) => [system(RULES.replace('none', untagged(summary))), user('Go on.')],
  'as an answer': (summary) => [system(RULES), { role: 'assistant', content: untagged(summary) }, user('Go on.')],
  'in other words': () => [system(RULES), user('Progress: one library is missing.')],
}

function provider() {
  let step = 0
  return ({ messages, tools: offered }) => {
    if (offered?.[0].function.name === 'summary')
      return {
        tool_calls: [{ ...chatCall('s'), function: { name: 'summary', arguments: JSON.stringify({ text: SUMMARY }) } }],
      }
    if (JSON.stringify(messages).includes(ASK)) return { content: SUMMARY }
    return ++step < 6
      ? { tool_calls: [chatCall(`call-${step}`, `{"command":"make step-${step}"}`)] }
      : { content: 'Done.' }
  }
}

async function loop(ask, asking, goingOn) {
  let history = [system(RULES), user(TASK)]
  for (let step = 1; step <= 6; step++) {
    const answer = await ask({ ...chat(...history), tools })
    const results = (answer.tool_calls ?? []).map(({ id }) => ({
      role: 'tool',
      tool_call_id: id,
      content: `The output of build step number ${step}.`,
    }))
    history.push(answer, ...results)
    if (step !== 2 && step !== 4) continue
    const { content, tool_calls: calls } = await ask(asking(history))
    history = goingOn(calls ? JSON.parse(calls[0].function.arguments).text : content)
  }
}

const workSteps = async (store, id) =>
  (await eventsOf(store, id)).filter(
    ({ type, data }) => type === 'assistant/message' && data.turn && !JSON.stringify(data).includes('linker'),
  )

test.each(Object.keys(ASKING).flatMap((asking) => Object.keys(GOING_ON).map((goingOn) => [asking, goingOn])))(
  'a run that asks for a summary with %s, and goes on with it %s, stays one conversation',
  async (asking, goingOn) => {
    const agent = (ask) => loop(ask, ASKING[asking], GOING_ON[goingOn])
    const { store, again } = await recordRun(agent, provider())
    expect(await workSteps(store, 'run')).toHaveLength(6)
    expect((await store.list()).filter(({ meta }) => meta.subagentOf && !meta.subagentOf.side)).toEqual([])
    const replayer = await again()
    await agent(replayer)
    await replayer.close()
  },
)

test("a subagent's compaction stays in the subagent, though it has its parent's prompt and tools", async () => {
  const answers = provider()
  const { store } = await recordRun(
    async (ask) => {
      const history = [system(RULES), user('Hand the work on.')]
      history.push(await ask({ ...chat(...history), tools }))
      await loop(ask, ASKING['another prompt'], GOING_ON['in other words'])
      await ask({ ...chat(...history, { role: 'tool', tool_call_id: 'hand-on', content: 'Done.' }), tools })
    },
    (body) =>
      body.messages.at(-1).content === 'Hand the work on.'
        ? { tool_calls: [chatCall('hand-on', JSON.stringify({ task: TASK }))] }
        : answers(body),
  )
  expect(await workSteps(store, 'run')).toHaveLength(2)
  expect(await workSteps(store, 'run-sub-1')).toHaveLength(6)
})

test('a subagent that starts after a call for a title, and a second task beside the first, are no compactions', async () => {
  const { store } = await recordRun(
    async (ask) => {
      const history = [system(RULES), user(TASK)]
      history.push(await ask({ ...chat(...history), tools }))
      await ask({ ...chat(system(RULES), 'Another task altogether.'), tools })
      await ask(chat(system('Write a title.'), TASK))
      await ask({ ...chat(system(RULES), 'Read the log of the linker.'), tools })
      await ask({ ...chat(...history, { role: 'tool', tool_call_id: 'c', content: 'Read.' }), tools })
    },
    ({ messages }) =>
      messages.at(-1).content === TASK && messages[0].content === RULES
        ? { tool_calls: [chatCall('c', '{"task":"Read the log of the linker."}')] }
        : { content: 'Nightly build failure' },
  )
  expect(store.ids()).toHaveLength(4)
  expect(await messagesOf(store, 'run')).toHaveLength(4)
})

test.skipIf(process.platform === 'win32')('a run has no more files open for having made more side calls', async () => {
  const store = await tempStore()
  const program = `import { openStore, record } from '${LIBRARY}'
    const fetch = async () => Response.json({ choices: [{ message: { role: 'assistant', content: 'ok' } }] })
    const recorder = await record(await openStore('.dsl'), 'run', { fetch })
    const ask = async (key, ...said) => {
      const messages = said.map((content, at) => ({ role: ['system', 'user', 'assistant', 'user'][at], content }))
      const init = { method: 'POST', headers: { 'x-api-key': key }, body: JSON.stringify({ model: 'm', messages }) }
      const response = await recorder.fetch('http://127.0.0.1:1/v1/chat/completions', init)
      if (!response.ok) throw new Error(await response.text())
    }
    for (let call = 0; call < 60; call++) await ask('unused', 'Judge ' + call, call === 2 ? 'Is it k8Hs2mQ9xL4vB7?' : 'Case ' + call)
    await ask('k8Hs2mQ9xL4vB7', 'Judge 1', 'Case 1', 'ok', 'Why?')
    await recorder.close()`
  const { status, stderr } = run(
    'sh',
    ['-c', 'ulimit -n 160 && exec "$@"', 'sh', process.execPath, '--input-type=module', '-e', program],
    { cwd: dirname(store.dir) },
  )
  expect(status, stderr).toBe(0)
  expect(store.ids()).toHaveLength(60)
  expect(await messagesOf(store, 'run-sub-1'), 'a side call that goes on much later').toHaveLength(4)
  expect(stderr, 'a key that was learned after its session was closed').toContain('"run-sub-2" holds a credential')
  expect(await errorsOf(store)).toEqual([])
})
