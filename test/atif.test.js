import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { importFiles, openStore, stats } from '../src/index.ts'
import { serveViewer } from '../src/viewer/server.ts'
import { atifOf, expectTrueContexts } from './support/atif-log.js'
import { atifProblems, trajectoriesIn } from './support/atif.js'
import {
  APPEND,
  dsl,
  LONG,
  REAL_LOGS,
  ROOT,
  scriptedSession,
  scriptedTurn,
  seededRandom,
  tempDir,
  tempStore,
  testWithRealLogs,
  text,
  toolCall,
  userMessage,
} from './support/index.js'
import { recordRun } from './support/replaying.js'
import { KEYS } from './support/secrets.js'
import { teamAgent, teamProvider } from './support/team.js'

const MODEL = { provider: 'anthropic', model: 'claude-sonnet-4-5' }
const USAGE = { inputTokens: 100, outputTokens: 10 }

/** One step of the open turn. Each call gets a result. */
async function answer(session, content, usage = USAGE) {
  session.startStep()
  await session.request()
  for (const call of session.reply(content, { usage })) await session.runTool(call, () => `${call.id} ran`)
  session.endStep()
}

function edit(session, index, content) {
  session.append('surface/edit', { edits: [{ seq: session.surface.at(index).seq, content }] })
}

/** Runs a script in the first turn of a new session "s", and exports that. */
async function exported(script, { isChecked = true } = {}) {
  const store = await tempStore()
  const session = await store.create('s')
  session.configure({ config: MODEL, system: 'Be brief.' })
  session.startTurn('Go.')
  await script(session, store)
  await session.close()
  const document = atifOf(store, 's')
  if (isChecked) await expectTrueContexts(store, document)
  return { store, document, steps: document.steps }
}

/** Each step in a line. A copied one is in parentheses. */
function outline({ steps }) {
  return steps.map(({ source, message, observation, extra, is_copied_context: isCopied }) => {
    const results = observation?.results.map(
      (one) => `> ${one.content ?? one.subagent_trajectory_ref[0].trajectory_id}`,
    )
    const said = extra?.context_management ? [extra.context_management.type] : [`${source}:`, message]
    const line = [...said, ...(results ?? [])].filter(Boolean).join(' ')
    return isCopied ? `(${line})` : line
  })
}

/** `stats` counts all branches, so this holds for a session without a rewind. */
async function expectTotalsOfStats(store, document) {
  const { rows } = await stats(store, { sessions: [document.session_id] })
  for (const { trajectory_id: id, final_metrics: totals } of trajectoriesIn(document)) {
    const { usage = {}, cost = 0 } = rows.find(({ name }) => name === id) ?? {}
    const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage
    expect(totals.total_prompt_tokens ?? 0, id).toBe(inputTokens + cacheReadTokens + cacheWriteTokens)
    expect(totals.total_cached_tokens ?? 0, id).toBe(cacheReadTokens)
    expect(totals.total_completion_tokens ?? 0, id).toBe(outputTokens)
    expect(totals.total_cost_usd ?? 0, id).toBeCloseTo(cost, 6)
  }
}

/** Returns the number of model calls that it compared. */
async function expectTrueExport(store, id) {
  const document = atifOf(store, id)
  const { branches } = await (await store.get(id)).trajectory()
  if (branches.length === 0) await expectTotalsOfStats(store, document)
  return expectTrueContexts(store, document)
}

describe('whole stores', () => {
  testWithRealLogs.each(['claude-code', 'codex', 'dsh', 'pi'])('the shared logs of %s', async (agent) => {
    const store = await tempStore({ onWarning: () => {} })
    await importFiles(store, [join(REAL_LOGS, agent)])
    let calls = 0
    for (const id of store.ids()) {
      calls += await expectTrueExport(store, id)
      expect(atifOf(store, id, true).agent.name).toBe(agent)
    }
    expect(calls).toBeGreaterThan(50)
  })

  test.each(['golden', 'golden-clone', 'golden-fixtures', 'golden-answers', 'golden-imports/with-lines'])(
    'the store %s',
    async (name) => {
      const store = await openStore(join(ROOT, 'fixtures', name), { cache: false, onWarning: () => {} })
      let calls = 0
      for (const id of store.ids()) calls += await expectTrueExport(store, id)
      expect(calls).toBeGreaterThan(0)
    },
  )
})

describe('what each call saw', () => {
  test('a step has its reasoning, calls, results and metrics', async () => {
    const tools = [{ name: 'read', description: 'Reads.', parameters: { type: 'object' } }]
    const { document, steps } = await exported(async (session) => {
      session.configure({ config: { ...MODEL, reasoningEffort: 'low' }, system: 'Be brief.', tools })
      session.inject('Recalled.', 'memory')
      const content = [{ type: 'reasoning', text: 'Hm.' }, ...text('Looking.'), toolCall('c', 'read', '{"path":"a"}')]
      await answer(session, content, { ...USAGE, cacheReadTokens: 1000, cacheWriteTokens: 200 })
    })
    expect(outline(document)).toEqual(['system: Be brief.', 'user: Go.', 'user: Recalled.', 'agent: Looking. > c ran'])
    expect(steps[2].extra.injected_by).toBe('memory')
    expect(steps[3]).toMatchObject({
      model_name: MODEL.model,
      reasoning_effort: 'low',
      reasoning_content: 'Hm.',
      tool_calls: [{ tool_call_id: 'c', function_name: 'read', arguments: { path: 'a' } }],
      // At $3, $0.30, $3.75 and $15 for a million tokens of input, cache read, cache write and output.
      metrics: { prompt_tokens: 1300, cached_tokens: 1000, completion_tokens: 10, cost_usd: 0.0015 },
      llm_call_count: 1,
    })
    expect(document.agent).toEqual({
      name: 'unknown',
      version: 'unknown',
      model_name: MODEL.model,
      tool_definitions: [{ type: 'function', function: tools[0] }],
    })
  })

  test('a compaction is followed by the system prompt and the kept tail, which are not counted again', async () => {
    const { document } = await exported(async (session) => {
      await answer(session, [toolCall('a')])
      await answer(session, [toolCall('b')])
      session.compact('Summary.', { keep: 2 })
      session.inject('Go on.', 'user')
      await answer(session, 'Done.')
    })
    expect(outline(document).slice(3)).toEqual([
      'agent: > b ran',
      'compaction > Summary.',
      '(system: Be brief.)',
      '(agent: > b ran)',
      'user: Go on.',
      'agent: Done.',
    ])
    expect(document.final_metrics.total_prompt_tokens).toBe(300)
  })

  test('a prompt that was compacted before any call saw it is still there', async () => {
    const { document } = await exported(async (session) => {
      session.compact('Summary.')
      await answer(session, 'Done.')
    })
    expect(outline(document)).toEqual(['user: Go.', 'compaction > Summary.', 'system: Be brief.', 'agent: Done.'])
  })

  test('a new system prompt starts the context again, and other settings do not', async () => {
    const { document } = await exported(async (session) => {
      await answer(session, 'One.')
      session.configure({ config: { model: 'other' }, system: 'Be brief.' })
      await answer(session, 'Two.')
      session.configure({ config: MODEL, system: 'Be long.' })
      await answer(session, 'Three.')
    })
    expect(outline(document).slice(3)).toEqual([
      'agent: Two.',
      'system_prompt',
      'system: Be long.',
      '(user: Go.)',
      '(agent: One.)',
      '(agent: Two.)',
      'agent: Three.',
    ])
  })

  test('an edit needs a boundary only if a call saw the old text, or the model wrote it', async () => {
    const { document } = await exported(async (session) => {
      await answer(session, [{ type: 'reasoning', text: 'Hm.' }, toolCall('a')])
      edit(session, -1, text('Cut.'))
      edit(session, -2, [toolCall('a')])
      await answer(session, 'Said.')
      edit(session, -1, text('Reworded.'))
      await answer(session, 'Done.')
    })
    expect(outline(document).slice(2)).toEqual([
      'agent: > Cut.',
      'agent: Said.',
      'edit',
      '(system: Be brief.)',
      '(user: Go.)',
      '(agent: > Cut.)',
      '(agent: Reworded.)',
      'agent: Done.',
    ])
    expect(document.steps[2].reasoning_content).toBe('Hm.')
  })

  test('arguments that the agent sends back with its defaults, or blocks that come late, need no boundary', async () => {
    const { document, steps } = await exported(async (session) => {
      await answer(session, [{ type: 'reasoning', text: 'Hm.' }, toolCall('a', 'Edit', '{"path":"a"}')])
      edit(session, -2, [toolCall('a', 'Edit', '{"all":false,"path":"a"}')])
      await answer(session, 'First.')
      edit(session, -1, [...text('First.'), ...text('Second.')])
      await answer(session, 'Done.')
    })
    expect(outline(document).slice(2)).toEqual(['agent: > a ran', 'agent: First.\nSecond.', 'agent: Done.'])
    expect(steps[2]).toMatchObject({
      reasoning_content: 'Hm.',
      tool_calls: [{ arguments: { all: false, path: 'a' }, extra: { raw_arguments: '{"path":"a"}' } }],
    })
  })

  test('a rewind leaves out the other branch, with its tokens and its subagents', async () => {
    const { document } = await exported(async (session) => {
      await answer(session, 'Kept.')
      session.endTurn()
      const end = session.seq
      await scriptedTurn(session, 'left')
      await session.joinSubagent(await session.spawnSubagent('left-behind'))
      await session.rewind(end)
      session.startTurn('Again.')
      await answer(session, 'Done.')
    })
    expect(outline(document).slice(2)).toEqual(['agent: Kept.', 'user: Again.', 'agent: Done.'])
    expect(document.final_metrics.total_prompt_tokens).toBe(200)
    expect(document.subagent_trajectories).toBeUndefined()
  })

  test('a failed call is an empty step with its error, and no later call reads its partial answer', async () => {
    const { store, document, steps } = await exported(async (session) => {
      const at = session.startStep()
      await session.request()
      session.fail({ message: 'Overloaded' }, 529)
      await session.request()
      const message = { id: 'x', role: 'assistant', content: text('Half'), source: { kind: 'model' }, unsent: true }
      session.append(
        'assistant/message',
        { ...at, message, finish: 'error', errorMessage: 'Cut', usage: USAGE },
        APPEND,
      )
      session.endStep()
      await answer(session, 'Done.')
    })
    expect(outline(document).slice(2)).toEqual(['agent:', 'agent:', 'agent: Done.'])
    expect(steps[2].extra.error).toBe('529 Overloaded')
    expect(steps[3].extra).toMatchObject({ error: 'Cut', unsent_content: text('Half') })
    await expectTotalsOfStats(store, document)
  })

  test('a result that comes after the next call stands where the model got it', async () => {
    const store = await tempStore()
    const at = { turn: 1, step: 1 }
    const draft = (type, role, content, more) => ({
      type,
      data: { ...at, message: { id: 'm', role, content, source: { kind: 'model' }, ...more } },
      ...APPEND,
    })
    const seed = [
      draft('assistant/message', 'assistant', [toolCall('slow')]),
      draft('assistant/message', 'assistant', text('Waiting.')),
      draft('tool/result', 'tool', text('At last.'), { toolCallId: 'slow' }),
    ]
    await (
      await store.create('s', { seed: [{ type: 'user/message', data: userMessage('Go.'), ...APPEND }, ...seed] })
    ).close()
    const document = atifOf(store, 's')
    expect(outline(document)).toEqual(['user: Go.', 'agent:', 'agent: Waiting.', 'system: > At last.'])
    expect(document.steps[3].extra.tool_call_id).toBe('slow')
  })

  test.each(Array.from({ length: LONG ? 400 : 8 }, (_, seed) => seed))(
    'random changes to the context, seed %i',
    async (seed) => {
      const random = seededRandom(seed)
      await exported(async (session) => {
        const any = () => session.surface[random(session.surface.length)]
        const changes = [
          (n) => session.inject(`Note ${n}.`, 'plugin'),
          (n) => session.compact(`Summary ${n}.`, { keep: random(5) }),
          () => session.configure({ config: MODEL, system: ['A.', 'B.', undefined][random(3)] }),
          (n) => session.append('surface/edit', { edits: [{ seq: any().seq, content: text(`Edit ${n}.`) }] }),
          (n) => {
            const { seq } = session.append('user/message', userMessage(`Held ${n}.`), { surfaceOp: 'hold' })
            session.append('surface/set', {
              seqs: [...session.surface.map((node) => node.seq).filter(() => random(6)), seq],
            })
          },
        ]
        const change = (n) => changes[random(changes.length * 2)]?.(n)
        for (let n = 0; n < 25; n++) {
          change(n)
          session.startStep()
          await session.request()
          if (random(4) === 0) change(n + 100)
          const calls = Array.from({ length: random(3) }, (_, index) => toolCall(`c${n}-${index}`))
          if (random(8) === 0) session.fail({ message: 'No.' })
          else
            for (const call of session.reply([...text(`Answer ${n}.`), ...calls], { usage: USAGE }).toReversed()) {
              if (random(4) === 0) change(n + 200)
              await session.runTool(call, () => `${call.id} ran`)
            }
          session.endStep()
        }
      })
    },
  )
})

describe('forks and subagents', () => {
  async function delegate(session, id, work) {
    session.startStep()
    await session.request()
    const [call] = session.reply([toolCall(`to-${id}`, 'task')], { usage: USAGE })
    await session.runTool(call, async () => {
      const child = await session.spawnSubagent(id, call)
      child.startTurn(`Task of ${id}.`)
      await work(child)
      await session.joinSubagent(child)
      return `${id} is done`
    })
    session.endStep()
  }

  const nested = (session) =>
    delegate(session, 'child', (child) => delegate(child, 'grandchild', (last) => answer(last, 'Deep.')))

  test('each subagent is embedded in its own parent, and named by the result of its call', async () => {
    const { store, document } = await exported(nested)
    const [child] = document.subagent_trajectories
    const [grandchild] = child.subagent_trajectories
    const resultOf = ({ steps }) => steps.at(-1).observation.results[0]
    expect(trajectoriesIn(document)).toHaveLength(3)
    expect(resultOf(document)).toMatchObject({
      source_call_id: 'to-child',
      content: 'child is done',
      subagent_trajectory_ref: [{ trajectory_id: 'child' }],
    })
    expect(resultOf(child).subagent_trajectory_ref).toEqual([{ trajectory_id: 'grandchild' }])
    expect(outline(grandchild)).toEqual(['user: Task of grandchild.', 'agent: Deep.'])
    await expectTotalsOfStats(store, document)
  })

  test('what a fork inherits is copied context, in its subagents too', async () => {
    const { store } = await exported(async (session) => {
      await nested(session)
      session.endTurn()
    })
    const fork = await store.fork('s', undefined, 'fork')
    fork.startTurn('Mine.')
    await answer(fork, 'Done.')
    await fork.close()
    const document = atifOf(store, 'fork')
    expect(outline(document)).toEqual([
      '(system: Be brief.)',
      '(user: Go.)',
      '(agent: > child is done)',
      'user: Mine.',
      'agent: Done.',
    ])
    expect(outline(trajectoriesIn(document)[2])).toEqual(['(user: Task of grandchild.)', '(agent: Deep.)'])
    await expectTrueExport(store, 'fork')
  })

  test('a subagent that is still at work is named, and one that is gone is listed', async () => {
    const { store, document } = await exported(async (session) => {
      await session.joinSubagent(await session.spawnSubagent('gone'))
      session.startStep()
      await session.request()
      const [call] = session.reply([toolCall('c', 'task')])
      await (await session.spawnSubagent('busy', call)).close()
    })
    expect(outline(document).slice(2)).toEqual(['system: > gone', 'agent: > busy'])
    expect(document.steps[3].observation.results[0].source_call_id).toBe('c')
    fs.rmSync(join(store.dir, 'gone'), { recursive: true })
    expect(atifOf(store, 's').extra.missing_subagents).toEqual(['gone'])
  })

  test("a recording's side call is embedded, and says what it is", async () => {
    const { store } = await recordRun(teamAgent, teamProvider)
    const embedded = atifOf(store, 'run').subagent_trajectories
    expect(embedded.map(({ steps }) => steps[0].message)).toEqual(['Help.', 'Help.', 'Write a title.'])
    expect(embedded.at(-1).extra.side_call).toBe(true)
    await expectTrueExport(store, 'run')
  })

  test('tokens outside any answer get a step, and what has no price is named', async () => {
    const { store, document, steps } = await exported(async (session) => {
      session.append('response/side-usage', { kind: 'advisor', model: 'homemade', usage: USAGE }, { ignorable: true })
      await answer(session, 'Done.', { ...USAGE, serviceTier: 'turbo' })
    })
    expect(steps[2]).toMatchObject({ message: '', model_name: 'homemade', extra: { usage_only: true } })
    expect(steps[2].metrics.cost_usd).toBeUndefined()
    expect(document.final_metrics.extra).toEqual({
      unpriced_calls: 1,
      unpriced_models: ['homemade'],
      unpriced_tiers: [`${MODEL.model} (turbo)`],
    })
    await expectTotalsOfStats(store, document)
  })
})

test('a response that a subagent repeats counts once, with the output that a later line adds to it', async () => {
  const message = { id: `msg_${'x'.repeat(24)}`, role: 'assistant', content: text('Said.'), source: { kind: 'model' } }
  const seed = (time) => [
    { type: 'user/message', data: userMessage('Go.'), time, ...APPEND },
    { type: 'assistant/message', data: { turn: 1, step: 1, message, usage: USAGE }, time, ...APPEND },
    { type: 'agent/more', data: { usage: { inputTokens: 0, outputTokens: 5 } }, time, ignorable: true },
  ]
  const store = await tempStore()
  await (await store.create('s', { seed: seed(1) })).close()
  await (await store.create('child', { seed: seed(2), meta: { subagentOf: { session: 's' } } })).close()
  const document = atifOf(store, 's')
  expect(document.steps[1].metrics.completion_tokens).toBe(15)
  expect(outline(document.subagent_trajectories[0])).toEqual(['(user: Go.)', '(agent: Said.)'])
  await expectTotalsOfStats(store, document)
})

describe('what ATIF has no field for', () => {
  const unchecked = (script) => exported(script, { isChecked: false })

  test('arguments are always an object, and keep their text where that says more', async () => {
    const raw = ['*** Begin Patch', '[1]', '{"a":', '{"id":12345678901234567890}', '', '{"a":1}']
    const { steps } = await unchecked(async (session) => {
      session.startStep()
      session.reply(raw.map((args, index) => toolCall(`c${index}`, 'run', args)))
    })
    const calls = steps[2].tool_calls
    expect(calls.slice(0, 3).map((call) => call.arguments)).toEqual(raw.slice(0, 3).map((input) => ({ input })))
    expect(calls.slice(4).map((call) => call.arguments)).toEqual([{}, { a: 1 }])
    expect(calls.map(({ extra }) => extra?.raw_arguments)).toEqual([...raw.slice(0, 4), undefined, undefined])
  })

  test('calls with one id are told apart, and a failed tool says so', async () => {
    const { steps } = await unchecked(async (session) => {
      session.startStep()
      const [first, second] = session.reply([toolCall('c'), toolCall('c')])
      await session.runTool(first, () => 'Fine.')
      await session.runTool(second, () => Promise.reject(new Error('Broken.')))
    })
    const results = steps[2].observation.results.map((one) => [one.source_call_id, one.extra.error])
    expect(results).toEqual([
      ['c', undefined],
      ['c#2', 'failed'],
    ])
  })

  test('an image leaves a placeholder, and is described in extra', async () => {
    let image
    const { steps } = await exported((session) => {
      image = { type: 'image', blob: session.putBlob(Buffer.from('pixels'), 'image/png') }
      session.inject([...text('See:'), image], 'user')
    })
    expect(steps[2]).toMatchObject({ message: 'See:\n[image image/png, 6 bytes]', extra: { blocks: [image] } })
  })

  test('half a surrogate pair is replaced, also in a key and behind an escape, and other text is not', async () => {
    const { steps } = await unchecked(async (session) => {
      await answer(session, [
        ...text('cut \ud83d, whole 😀, spelt \\ud83d'),
        toolCall('c', 'run', '{"\\udc00":"\\ud800"}'),
      ])
    })
    expect(steps[2].message).toBe('cut \ufffd, whole 😀, spelt \\ud83d')
    expect(steps[2].tool_calls[0].arguments).toEqual({ '\ufffd': '\ufffd' })
  })

  test('a time that is unknown, or that Python cannot read, is left out', async () => {
    const store = await tempStore()
    const seed = [0, 1e12, 3e14].map((time) => ({ type: 'user/message', data: userMessage('Go.'), time, ...APPEND }))
    await (await store.create('s', { seed })).close()
    const { steps, notes } = atifOf(store, 's')
    expect(steps.map(({ timestamp }) => timestamp)).toEqual([undefined, '2001-09-09T01:46:40.000Z', undefined])
    expect(notes).toContain('no request header was logged')
  })

  test('an empty session has the one step that validators ask for', async () => {
    const store = await tempStore()
    await (await store.create('s')).close()
    expect(atifOf(store, 's').steps).toEqual([
      { step_id: 1, source: 'system', message: '', extra: { placeholder: true } },
    ])
  })
})

describe('the command', () => {
  test('masks a secret wherever it stands, unless it is told not to', async () => {
    const key = KEYS.github(1)
    const store = await tempStore({ onWarning: () => {} })
    const session = await store.create('s')
    session.configure({ config: MODEL, system: key, tools: [{ name: 'run', description: key }] })
    session.startTurn([...text(key), { type: 'image', url: `https://example.invalid/?token=${key}` }])
    session.append('session/title', { title: key })
    session.append('session/gap', { reason: key })
    session.startStep()
    await session.request()
    session.fail({ message: key })
    const escaped = `{"${key}":"\\u0067${key.slice(1)}"}`
    const content = [{ type: 'reasoning', text: key }, toolCall('a', 'run', escaped), toolCall('b', 'run', key)]
    for (const call of session.reply(content)) await session.runTool(call, () => key)
    const child = await session.spawnSubagent('child')
    child.startTurn(key)
    await session.joinSubagent(child)
    session.compact(key, { keep: 3 })
    await session.close()
    const [masked, bare] = [[], ['--no-redact']].map(
      (more) => dsl(store, ['export', 's', '--format=atif', ...more]).stdout,
    )
    expect(atifProblems(JSON.parse(masked))).toEqual([])
    expect(masked).not.toContain(key.slice(4))
    expect(JSON.parse(masked).steps[0].message).toMatch(/^\[REDACTED:/)
    expect(JSON.parse(bare)).toEqual(atifOf(store, 's'))
    expect(bare.split(key).length).toBeGreaterThan(15)
  })

  test('gives the viewer its download', async () => {
    const store = await tempStore()
    await scriptedSession(store, 's')
    const viewer = await serveViewer(store, 0)
    onTestFinished(() => viewer.close())
    const response = await fetch(`${viewer.url}/export/s/atif`)
    expect(response.headers.get('content-disposition')).toContain('"s.atif.json"')
    expect(await response.json()).toEqual(atifOf(store, 's'))
  })

  test("writes a log's controls as escapes, and refuses a type that may have changed the context", async () => {
    const store = await tempStore()
    const prompt = '\u001b[2J\u009b\u202e\r\n'
    await scriptedSession(store, 's', [prompt])
    const { stdout } = dsl(store, ['export', 's', '--format', 'atif'])
    expect(stdout).toMatch(/^[ -~\n]*$/)
    expect(JSON.parse(stdout).steps[1].message).toBe(prompt)
    const open = await openStore(join(tempDir(), '.dsl'), { allowTypes: ['plugin/x'] })
    await (await open.create('s', { seed: [{ type: 'plugin/x', data: {} }] })).close()
    expect(dsl(open, ['export', 's', '--format', 'atif']).stderr).toContain('plugin/x')
    expect(dsl(open, ['export', 's', '--format', 'atif', '--allow-type', 'plugin/x']).status).toBe(0)
  })
})
