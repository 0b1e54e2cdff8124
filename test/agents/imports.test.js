// An import of a real agent's own file, beside the bytes that the agent sent.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isShapeWarning } from '../../src/agents/line-shapes.ts'
import { importFiles, stats } from '../../src/index.ts'
import { duckdbUsage } from '../support/duckdb.js'
import { eventsOf, findingsOf, parseLines, tempStore } from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { AGENTS, laptop, PROMPT, writeFiles } from './machine.js'
import { answerTo, scriptedProvider, SUBTASK } from './provider.js'

const [SECOND, THIRD] = ['Now the second prompt.', '<task>And the third.</task>']
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

/** Every answer thinks, and costs its own number of tokens. After the first prompt there is only talk. */
function talker() {
  let count = 0
  return (request, script) => {
    const isLater = /second prompt|And the third|TEXT ONLY|<conversation>|COMPACTION|turn_aborted/.test(
      JSON.stringify(request.messages.findLast(({ role }) => role === 'user')),
    )
    const answer = isLater ? { content: `Answer ${count}` } : answerTo({ ...request, tools: [{}] }, script)
    // Codex cuts this where it hands it to the parent.
    if (answer.content === 'The plan is final.') answer.content += ' Très bien.'.repeat(1500)
    const usage = { input_tokens: 1000 + ++count, output_tokens: count }
    return { content: 'Working.', reasoning: `Thought ${count}`, ...answer, usage }
  }
}

const withModel = (command, model) => command.map((word) => (/^(claude|gpt)-/.test(word) ? model : word))

const claude = (model) => {
  const command = withModel(AGENTS.claude.command, model)
  return {
    agent: AGENTS.claude,
    format: 'anthropic',
    dir: '.claude/projects',
    more: (cwd) => [
      ['Bash', { command: 'seq 30000' }],
      ['Bash', { command: 'false' }],
      ['Read', { file_path: join(cwd, 'pixel.png') }],
    ],
    runs: [[...command, PROMPT], ...[SECOND, '/compact', THIRD].map((text) => [...command, '-c', text])],
    sessions: 2,
    // The first block is for billing.
    held: ({ system, ...body }) => ({ ...body, system: system.filter(({ text }) => !text.startsWith('x-anthropic-')) }),
  }
}

const codex = (model, { steps, more, config = AGENTS.codex.config, compacts = true, ...served }) => {
  const command = withModel(AGENTS.codex.command, model)
  const resume = ['resume', '--last']
  return {
    agent: { ...AGENTS.codex, config, ...(steps && { script: () => ({ steps }) }) },
    env: { GATEWAY_KEY: 'dummy', CODEX_API_KEY: 'dummy' },
    format: 'responses',
    compacts,
    served,
    dir: '.codex/sessions',
    more,
    runs: [
      [...command, PROMPT],
      [...command, ...resume, SECOND],
      [...command, '-c', `model_auto_compact_token_limit=${compacts ? 1000 : 100_000}`, ...resume, THIRD],
    ],
    sessions: 2,
    // Codex adds and drops these as it sends. No model reads them.
    held: ({ input, ...body }) => ({
      ...body,
      input: input.map(({ id: _id, internal_chat_message_metadata_passthrough: _tracking, ...item }) => item),
    }),
  }
}

const blocks = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content)

const pi = (model) => {
  const command = withModel(AGENTS.pi.command, model)
  const settings = JSON.stringify({ compaction: { reserveTokens: 10_000_000, keepRecentTokens: 1 } })
  return {
    agent: AGENTS.pi,
    format: 'anthropic',
    dir: '.pi/agent/sessions',
    more: (cwd) => [
      ['bash', { command: 'seq 30000' }],
      ['bash', { command: 'false' }],
      ['read', { path: join(cwd, 'pixel.png') }],
    ],
    runs: [
      [...command, PROMPT],
      { '.pi/agent/settings.json': settings },
      ...[SECOND, THIRD].map((text) => [...command, '-c', text]),
    ],
    sessions: 1,
    // To the API a string is one text block, and a flag that is false is one that is absent.
    held: (body) =>
      JSON.parse(JSON.stringify(body), (key, value) => {
        if (key === 'cache_control' || (key === 'is_error' && !value)) return undefined
        return key === 'content' || key === 'system' ? blocks(value) : value
      }),
  }
}

const longOutput = (cwd) => [
  ['exec_command', { cmd: "seq -f 'é%g' 9000", max_output_tokens: 50_000 }],
  ['view_image', { path: join(cwd, 'pixel.png') }],
]

const spawning = (latencyOf) =>
  codex('gpt-6.3-astra', {
    steps: [[['sleep', { duration_ms: 2000 }]]],
    more: () => [['spawn_agent', { task_name: 'check', message: SUBTASK }]],
    latencyOf,
  })

const RUNS = {
  'Claude Code, with reminders in the results': claude('claude-sonnet-4-6'),
  'Claude Code, with system messages': claude('claude-sonnet-5-6'),
  'Codex, with a gateway': codex('gpt-5.4', { more: longOutput }),
  'Codex, with a gateway that does not encrypt reasoning': codex('gpt-5.4', {
    more: longOutput,
    edit: (answer) => answer.replaceAll(/,"encrypted_content":"[^"]*"/g, ''),
  }),
  'Codex, with its own provider': codex('gpt-5.4', {
    more: longOutput,
    config: (url) => ({
      '.codex/config.toml': `openai_base_url = "${url}/v1"\n${AGENTS.codex.quiet['.codex/config.toml']}`,
    }),
    compacts: false,
  }),
  // The subagent sleeps as long as its parent. With this it ends during the parent's sleep, and not as the parent does.
  'Codex, with its tools in the history': spawning((body) =>
    body.includes(SUBTASK) && !/"agent_message"|Sleep completed/.test(body) ? 1200 : 0,
  ),
  "Codex, with a call that a subagent's message cuts short": spawning((body) =>
    body.includes('Sleep completed') && !body.includes('"agent_message"') ? 3000 : 0,
  ),
  'pi, with an older model': pi('claude-sonnet-4-6'),
  'pi, with effort markers': pi('claude-sonnet-5-6'),
}

test.each(Object.entries(RUNS))('%s: every step of the import is what was sent', async (_name, run) => {
  const { agent, format, held, compacts = true } = run
  const script = {}
  const provider = await scriptedProvider(script, { answer: talker(), ...run.served })
  const machine = laptop(agent, provider, { env: run.env })
  fs.writeFileSync(join(machine.cwd, 'pixel.png'), Buffer.from(PIXEL, 'base64'))
  Object.assign(script, agent.script(join(machine.cwd, 'plan.txt')))
  script.steps.unshift(run.more(machine.cwd))
  for (const step of run.runs) {
    if (!Array.isArray(step)) writeFiles(machine.home, step)
    else expect(await machine.run(step)).toMatchObject({ status: 0 })
  }

  const store = await tempStore()
  const results = await importFiles(store, [join(machine.home, run.dir)])
  // So no line of the pinned agents has a shape that its importer does not know.
  expect(results.map(({ status, notes }) => [status, notes])).toEqual(Array(run.sessions).fill(['imported', []]))
  expect(await findingsOf(store)).toEqual([])
  const calls = provider.requests.filter(({ answer }) => answer)
  const compared = new Set()
  for (const { id, file } of results) {
    const [log, events] = [await store.get(id), await eventsOf(store, id)]
    for (const { endSeq, requestSeq: at, usage } of (await log.trajectory()).attempts) {
      if (events[endSeq].data.copied) continue
      const call = calls.find(({ answer }) => answer.includes(`"id":"${events[endSeq].data.responseId}"`))
      const [sent, rebuilt] = [held(JSON.parse(call.bytes)), held(await log.request({ at, format }))]
      const { reasons } = await log.request({ at })
      compared.add(call)
      expect(call.answer).toContain(`"input_tokens":${usage.inputTokens}`)
      if (reasons.join().includes('asked for this summary')) continue
      const unnamed = (body) =>
        Object.fromEntries(Object.entries(body).filter(([key]) => !reasons.join().includes(`\`${key}\``)))
      expect(unnamed(rebuilt), `${id} at ${at}`).toEqual(unnamed(sent))
      expect(Object.keys(unnamed(sent))).toEqual(expect.arrayContaining(['model', sent.input ? 'input' : 'messages']))
      expect(reasons).toHaveLength(1)
    }
    const lines = parseLines(fs.readFileSync(file, 'utf8'))
    // pi's header is in the session's meta.
    expect(linesOf(log), file).toEqual(lines.filter(({ type }) => type !== 'session'))
  }
  // An agent's file has no step for the call that makes a summary.
  const others = calls.filter((call) => !compared.has(call))
  expect(
    others.map(({ bytes }) =>
      /summar/i.test(JSON.stringify(JSON.parse(bytes).input?.at(-1) ?? JSON.parse(bytes).messages.slice(-2))),
    ),
  ).toEqual(others.map(() => true))

  const main = await store.get(results[0].id)
  const { compactions, subagents } = await main.trajectory()
  expect([compactions.length > 0, subagents.length]).toEqual([compacts, run.sessions - 1])
  const typed = (await eventsOf(store, main.id)).filter(
    ({ data, surfaceOp }) => surfaceOp === 'append' && data.source?.kind === 'user',
  )
  expect(typed.map(({ data }) => data.content.at(-1).text)).toEqual([PROMPT, SECOND, THIRD])
  const { total } = await stats(store)
  expect(total).toMatchObject({ usage: await duckdbUsage(store), modelCalls: compared.size })
})

const compacting = JSON.stringify({ compaction: { reserveTokens: 10_000_000, keepRecentTokens: 1 } })

test.each([
  [
    'claude',
    '.claude/projects',
    [
      ['-c', '/compact'],
      ['-c', SECOND],
    ],
  ],
  ['codex', '.codex/sessions', [['-c', 'model_auto_compact_token_limit=1000', 'resume', '--last', SECOND]]],
  ['pi', '.pi/agent/sessions', [['-c', SECOND]]],
])('a run of %s with many compactions gives the same events in chapters as whole', async (name, dir, round) => {
  const agent = AGENTS[name]
  const provider = await scriptedProvider({ steps: [] }, { answer: talker() })
  const machine = laptop(agent, provider, {
    files: agent.config(provider.url),
    env: { ANTHROPIC_API_KEY: 'dummy', GATEWAY_KEY: 'dummy' },
  })
  const stores = [await tempStore({ segmentBytes: 256 }), await tempStore({ cache: false })]
  await machine.run([...agent.command, PROMPT])
  if (name === 'pi') writeFiles(machine.home, { '.pi/agent/settings.json': compacting })
  const results = []
  for (const args of Array(5).fill(round).flat()) {
    expect(await machine.run([...agent.command, ...args])).toMatchObject({ status: 0 })
    for (const store of stores) results.push(await importFiles(store, [join(machine.home, dir)]))
    expect(results.at(-2)).toEqual(results.at(-1))
    expect(results.at(-1).flatMap(({ notes }) => notes.filter(isShapeWarning))).toEqual([])
  }
  const [{ id }] = results.at(-1)
  expect((await (await stores[0].get(id)).trajectory()).compactions.length).toBeGreaterThan(3)
  expect(await eventsOf(stores[0], id)).toEqual(await eventsOf(stores[1], id))
})

/** Runs an agent against a script, and imports the logs that it has left. */
async function importedRun(agent, { dir, env, answer, steps, runs = [[PROMPT]] }) {
  const script = {}
  const provider = await scriptedProvider(script, { answer })
  const machine = laptop(agent, provider, { files: agent.config(provider.url), env: { [agent.key]: 'dummy', ...env } })
  Object.assign(script, steps ? { steps } : agent.script(join(machine.cwd, 'plan.txt')))
  for (const args of runs) expect(await machine.run([...agent.command, ...args])).toMatchObject({ status: 0 })
  const store = await tempStore()
  const results = await importFiles(store, [join(machine.home, dir)])
  expect(results.flatMap(({ notes }) => notes)).toEqual([])
  return { store, ids: results.map(({ id }) => id), calls: provider.requests.filter(({ answer: text }) => text) }
}

test("dsh's logs have no line of an unknown shape", async () => {
  const { ids } = await importedRun(AGENTS.dsh, { dir: '.dsh/sessions' })
  expect(ids).toHaveLength(2)
})

test("Claude Code's fork has the history that it was sent, and a long output is stored whole", async () => {
  const isFork = (text) => text.includes('<fork-boilerplate>')
  const { store, ids, calls } = await importedRun(AGENTS.claude, {
    dir: '.claude/projects',
    env: { CLAUDE_CODE_FORK_SUBAGENT: '1' },
    steps: [
      [['Bash', { command: 'seq 30000' }]],
      [['Agent', { description: 'Check', prompt: SUBTASK, subagent_type: 'fork' }]],
    ],
    answer: (request, script) =>
      isFork(JSON.stringify(request.messages)) ? { content: 'Checked.' } : answerTo(request, script),
  })
  const [main, fork] = await Promise.all(ids.map((id) => store.get(id)))
  const { requestSeq: at } = (await fork.steps()).at(-1)
  const rebuilt = await fork.request({ at, format: 'anthropic' })
  const sent = JSON.parse(calls.find(({ bytes }) => isFork(String(bytes))).bytes)
  // The file has no record of a fork's request, so it does not say where Claude Code put each reminder.
  const outline = ({ messages }) =>
    messages
      .flatMap(({ content }) => blocks(content))
      .flatMap(({ id, tool_use_id: callId, text }) => id ?? callId ?? (text?.includes(PROMPT) ? PROMPT : []))
  expect(outline(sent)).toHaveLength(5)
  expect(outline(rebuilt)).toEqual(outline(sent))
  expect((await stats(store)).total).toMatchObject({ modelCalls: calls.length, toolCalls: 2 })
  const { savedOutput } = (await eventsOf(store, main.id)).find(({ type }) => type === 'tool/result').data
  expect(
    String(Buffer.from(await main.blob(savedOutput)))
      .trim()
      .split('\n'),
  ).toHaveLength(30_000)
})

test('the service tier of each response of Codex is the one that it asked for, also after a resume', async () => {
  const agent = { ...AGENTS.codex, command: withModel(AGENTS.codex.command, 'gpt-6.3-astra') }
  const { store, ids, calls } = await importedRun(agent, {
    dir: '.codex/sessions',
    steps: [],
    answer: talker(),
    runs: [
      ['-c', 'service_tier="fast"', PROMPT],
      ['resume', '--last', SECOND],
    ],
  })
  const tiers = (await eventsOf(store, ids[0])).flatMap(({ data }) => (data.usage ? [data.usage.serviceTier] : []))
  expect(tiers).toEqual(['priority', 'priority'])
  expect(calls.map(({ bytes }) => JSON.parse(bytes).service_tier)).toEqual(tiers)
})
