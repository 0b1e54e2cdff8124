import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { diff, importFiles, stats } from '../src/index.ts'
import { exportedSessions } from '../src/export/formats.ts'
import { tracesOf } from '../src/export/otlp.ts'
import { otlpLine } from '../src/export/otlp-requests.ts'
import { serveViewer } from '../src/viewer/server.ts'
import {
  dsl,
  eventsOf,
  LONG,
  parseLines,
  REAL_LOGS,
  scriptedTurn,
  seededRandom,
  tempStore,
  testWithRealLogs,
  text,
  toolCall,
} from './support/index.js'

const HOUR = 3_600_000
const summaryOf = async (store, id) => (await store.list()).find((session) => session.id === id)
const trajectoryOf = async (store, id, at) => (await store.get(id)).trajectory({ at })
const sum = (parts, figure) => parts.reduce((total, part) => total + (figure(part) ?? 0), 0)

async function clockedStore(options) {
  const clock = { now: 1_800_000_000_000 }
  return { clock, store: await tempStore({ now: () => clock.now, ...options }) }
}

test('a trajectory has the turns, steps, attempts and tool runs, with what each took', async () => {
  const { store, clock } = await clockedStore()
  const began = clock.now
  const session = await store.create('s')
  session.configure({ config: { provider: 'scripted', model: 'big' } })
  session.startTurn('Book it')
  session.startStep()
  await session.request()
  clock.now += 50
  session.fail({ message: 'busy' }, 503)
  clock.now += 1000
  await session.request()
  clock.now += 200
  session.chunk({ type: 'text-delta', index: 0, text: 'On it' })
  clock.now += 100
  const calls = session.reply([toolCall('a', 'weather'), toolCall('b', 'book')], {
    usage: { inputTokens: 7, outputTokens: 3 },
  })
  const started = calls.map(({ id, name }) =>
    session.append('tool/call', { turn: 1, step: 1, callId: id, name, arguments: '{}' }),
  )
  clock.now += 400
  const message = { id: 'r', role: 'tool', toolCallId: 'a', content: [], source: { kind: 'tool' } }
  const result = session.append('tool/result', { turn: 1, step: 1, message }, { surfaceOp: 'append' })
  await session.joinSubagent(await session.spawnSubagent('child', calls[1]))
  clock.now += 5 * HOUR
  session.endTurn('aborted')
  const summary = session.compact('Short')
  const trajectory = await trajectoryOf(store, 's')
  expect(trajectory).toMatchObject({
    status: 'aborted',
    title: 'Book it',
    model: 'big',
    usage: { inputTokens: 7, outputTokens: 3 },
    ms: 750,
    turns: [{ turn: 1, reason: 'aborted', startedAt: began, endedAt: began + 1750, ms: 750 }],
    steps: [{ turn: 1, step: 1, modelMs: 350, toolMs: 400 }],
    attempts: [
      { ms: 50, error: '503' },
      { ms: 300, firstTokenMs: 200, model: 'big', provider: 'scripted' },
    ],
    toolRuns: [
      { name: 'weather', callSeq: started[0].seq, resultSeq: result.seq, ms: 400 },
      { name: 'book', error: 'TOOL_OUTCOME_UNKNOWN' },
    ],
    failures: [{ error: '503' }],
    compactions: [{ seq: summary.seq }],
    subagents: [{ session: 'child', callId: 'b' }],
  })
  expect(trajectory.attempts[0]).not.toHaveProperty('usage')
  expect(trajectory.attempts[0]).not.toHaveProperty('firstTokenMs')
  expect(trajectory.toolRuns[1]).not.toHaveProperty('ms')
})

test('after a rewind, the model and the status are those of the path', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  const turn = (outputTokens) => {
    session.startTurn('go')
    session.startStep()
    session.reply('done', { usage: { inputTokens: 0, outputTokens } })
    session.endTurn()
    return session.seq - 1
  }
  session.configure({ config: { model: 'a' } })
  const first = turn(1)
  session.configure({ config: { model: 'b' } })
  turn(10)
  await session.rewind(first)
  const last = turn(100)
  const byModel = (await stats(store, { by: 'model' })).rows.map(({ name, usage }) => [name, usage.outputTokens])
  expect(Object.fromEntries(byModel)).toEqual({ a: 101, b: 10 })
  expect(await summaryOf(store, 's')).toMatchObject({ model: 'a' })
  await (await store.fork('s', first + 1, 'fork')).close()
  expect(await summaryOf(store, 'fork')).toMatchObject({ model: 'b', status: 'completed' })
  await session.rewind('1.1', { midTurn: 'close' })
  expect(await summaryOf(store, 's')).toMatchObject({ status: 'rewound' })
  await session.rewind(last)
  expect(await summaryOf(store, 's')).toMatchObject({ status: 'completed' })
})

test('an open turn is running until its log has been silent for an hour, or has ended', async () => {
  const { store, clock } = await clockedStore()
  const session = await store.create('s')
  session.startTurn('go')
  clock.now += HOUR
  expect((await summaryOf(store, 's')).status).toBe('running')
  clock.now += 1
  expect((await summaryOf(store, 's')).status).toBe('unfinished')
  session.startStep()
  expect((await summaryOf(store, 's')).status).toBe('running')
  session.append('session/end', {})
  expect((await summaryOf(store, 's')).status).toBe('unfinished')
})

test.each([
  [[[...text('<system-reminder>\nToday is Thursday.\n</system-reminder>\n'), ...text('Fix the login')]]],
  [['<ide_opened_file>a.js</ide_opened_file> <system-reminder>x</system-reminder>Fix  the\nlogin']],
  [
    [
      '# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>Be brief.</INSTRUCTIONS>',
      '<environment_context>\n<cwd>/app</cwd></environment_context>',
      'Fix the login',
    ],
  ],
  [['<user_info>linux</user_info>\n<user_query>\nFix the login\n</user_query>']],
])('the title of %j is what the person typed', async (prompts) => {
  const store = await tempStore()
  const session = await store.create('s')
  for (const prompt of [...prompts, 'And the rest']) session.inject(prompt, 'user')
  expect((await summaryOf(store, 's')).title).toBe('Fix the login')
})

test('stats counts what a copy goes on to do, and nothing twice, also where no tokens are known', async () => {
  const { store, clock } = await clockedStore()
  const failThenAnswer = async (session, usage) => {
    session.startTurn('go')
    session.startStep()
    clock.now++
    session.fail({ message: 'busy' }, 503)
    clock.now++
    await session.runTool(session.reply([toolCall('c')], { usage })[0], () => 'ok')
    session.endTurn()
    await session.close()
  }
  await failThenAnswer(await store.create('s'), { inputTokens: 1, outputTokens: 1 })
  await store.copy('s', 'copy')
  await failThenAnswer(await store.open('copy'))
  const once = { modelCalls: 2, modelErrors: 1, toolCalls: 1 }
  expect((await stats(store)).rows).toMatchObject([once, once])
})

test('a fork that holds only an injected message is not empty', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  session.inject('A note', 'memory')
  session.startTurn('go')
  await (await store.fork('s', 0, 'fork')).close()
  expect((await summaryOf(store, 'fork')).status).toBe('no-turns')
  expect((await trajectoryOf(store, 'fork')).status).toBe('no-turns')
})

test.each([9e15, -5])('the time %d, which no run can have, is unknown', async (now) => {
  const store = await tempStore({ now: () => now })
  await scriptedTurn(await store.create('s', { meta: {} }), 'go')
  expect((await trajectoryOf(store, 's')).attempts[0]).not.toHaveProperty('startedAt')
  expect(spansOf(store, 's').map(({ ms }) => ms)).toEqual([0, 0, 0, 0])
})

test('grep names the step of a hit on its own branch', async () => {
  const store = await tempStore()
  const session = await store.create('s')
  await scriptedTurn(session, 'first needle')
  await session.rewind(-1)
  session.startTurn('needle again')
  await session.close()
  const hits = parseLines(dsl(store, ['grep', 'needle', '--json']).stdout)
  expect(hits.map(({ type, step }) => `${type} ${step}`)).toEqual([
    'user/message 1.1',
    'tool/result 1.1',
    'assistant/message 1.2',
    'user/message 1.2',
  ])
})

testWithRealLogs(
  'in the real logs, no run takes longer than its log, and a fork no longer than its parent',
  async () => {
    const store = await tempStore()
    await importFiles(
      store,
      ['codex', 'claude-code', 'pi'].map((agent) => join(REAL_LOGS, agent)),
    )
    const timeOf = async (id) => (await diff(await store.get(id), await store.get(id))).a.ms
    const idOf = async (start) => (await store.list()).find(({ id }) => id.startsWith(start)).id
    const codex = await idOf('019a085e')
    expect(Math.round((await timeOf(codex)) / 1000)).toBe(343)
    expect((await stats(store, { sessions: [codex] })).total.modelMs).toBeCloseTo(await timeOf(codex), -2)
    for (const { id, status } of await store.list()) {
      const times = (await eventsOf(store, id)).map(({ time }) => time)
      expect(await timeOf(id), id).toBeLessThanOrEqual(Math.max(...times) - Math.min(...times))
      if (Date.now() - Math.max(...times) > 24 * HOUR) expect(status, id).not.toBe('running')
    }
    const claude = await idOf('36d9e1bc')
    await (await store.fork(claude, 104, 'cut', { midTurn: 'close' })).close()
    expect(await timeOf('cut')).toBeLessThan(await timeOf(claude))
    expect((await stats(store, { sessions: ['cut'] })).total.toolMs).toBe(0)
  },
)

/**
 * Random work on a family of sessions. `truth` notes what each answer, failure and result really took, by its own
 * clock readings, under the seq and time that the event got.
 */
async function randomSessions(seed) {
  const random = seededRandom(seed)
  const { store, clock } = await clockedStore({ segmentBytes: [700, 5000, 1 << 20][random(3)] })
  const sessions = [await store.create('s0')]
  const truth = new Map()
  const wait = () => (clock.now += random(8) === 0 ? -random(5000) - 1 : random(3000) + 1)
  const note = (session, startedAt, figures) => {
    const ms = clock.now < startedAt ? undefined : clock.now - startedAt
    truth.set(`${session.seq - 1} ${clock.now}`, { ms, ...figures })
  }
  const step = async (session) => {
    if (session.openTurn?.step) session.endTurn('aborted')
    if (!session.openTurn) session.startTurn(`prompt ${random(100)}`)
    session.startStep()
    for (let isAnswered = false; !isAnswered;) {
      const model = session.requestHeader?.config.model
      const sentAt = wait()
      await session.request()
      wait()
      for (let count = random(4); count > 0; count--) session.chunk({ type: 'text-delta', index: 0, text: 'word' })
      wait()
      isAnswered = random(4) > 0
      if (!isAnswered) {
        session.fail({ message: 'busy' }, 529)
        note(session, sentAt, { model, error: '529' })
        continue
      }
      const usage = random(5) ? { inputTokens: random(900), outputTokens: random(90), cacheReadTokens: 5 } : undefined
      const calls = session.reply(
        Array.from({ length: random(3) }, (_, n) => toolCall(`c${n}`, `tool${random(2)}`)),
        { usage },
      )
      note(session, sentAt, { model, outputTokens: usage?.outputTokens })
      for (const call of calls) {
        const calledAt = wait()
        const { isError } = await session.runTool(
          call,
          () => (wait(), random(4) ? 'ok' : Promise.reject(new Error('no'))),
        )
        note(session, calledAt, { error: isError ? 'failed' : undefined })
      }
    }
    session.endStep()
  }
  const anywhere = (session) => random(session.seq + 1) - 1
  const midTurn = () => ({ midTurn: random(3) ? 'close' : 'continue' })
  const actions = [
    step,
    step,
    step,
    (session) => session.openTurn && session.endTurn(['completed', 'error'][random(2)]),
    (session) => session.configure({ config: { model: `model-${random(3)}` } }),
    (session) => session.openTurn?.step || session.compact('summary', { keep: random(3) }),
    (session) => session.rewind(anywhere(session), midTurn()),
    async (session) => sessions.push(await store.fork(session, anywhere(session), `s${sessions.length}`, midTurn())),
    () => (clock.now += 3 * HOUR),
  ]
  for (let count = 0; count < 45; count++) await actions[random(actions.length)](sessions[random(sessions.length)])
  for (const session of sessions) await session.close()
  return { store, truth, ids: sessions.map(({ id }) => id) }
}

/** The finished attempts and tool runs that a session logged itself, on all its branches. */
async function ownWork(store, id) {
  const { branches, seq } = await trajectoryOf(store, id)
  const firstSeq = ((await summaryOf(store, id)).fork?.boundary ?? -1) + 1
  const all = await Promise.all([seq, ...branches].map((at) => trajectoryOf(store, id, at)))
  const own = (list, end) => [
    ...new Map(
      all.flatMap((one) => one[list]).flatMap((part) => (part[end] >= firstSeq ? [[part[end], part]] : [])),
    ).values(),
  ]
  return { attempts: own('attempts', 'endSeq'), toolRuns: own('toolRuns', 'resultSeq') }
}

function statsOf({ attempts, toolRuns }) {
  const streamed = attempts.filter(({ firstTokenMs }) => firstTokenMs !== undefined)
  return {
    usage: {
      inputTokens: sum(attempts, ({ usage }) => usage?.inputTokens),
      outputTokens: sum(attempts, ({ usage }) => usage?.outputTokens),
      cacheReadTokens: sum(attempts, ({ usage }) => usage?.cacheReadTokens),
    },
    modelCalls: attempts.length,
    modelErrors: attempts.filter(({ error }) => error).length,
    modelMs: sum(attempts, ({ ms }) => ms),
    toolCalls: toolRuns.length,
    toolErrors: toolRuns.filter(({ error }) => error === 'failed').length,
    toolMs: sum(toolRuns, ({ ms }) => ms),
    ...(streamed.length > 0 && {
      firstTokenMs: Math.round(sum(streamed, (one) => one.firstTokenMs) / streamed.length),
    }),
  }
}

function spansOf(store, id) {
  const lines = [...tracesOf(exportedSessions(store, id)[0], true)].map(otlpLine)
  const spans = parseLines(lines.join('')).flatMap((line) => line.resourceSpans[0].scopeSpans[0].spans)
  return spans.map(({ attributes, startTimeUnixNano, endTimeUnixNano }) => {
    const values = Object.fromEntries(attributes.map(({ key, value }) => [key, value.intValue ?? value.stringValue]))
    return {
      operation: values['gen_ai.operation.name'],
      seq: values['dsl.seq'],
      ms: Number((BigInt(endTimeUnixNano) - BigInt(startTimeUnixNano)) / 1_000_000n),
      model: values['gen_ai.request.model'],
      outputTokens: values['gen_ai.usage.output_tokens'],
      error: values['error.type'],
    }
  })
}

describe.each(Array.from({ length: LONG ? 100 : 6 }, (_, seed) => seed))('random sessions, seed %i', (seed) => {
  test('the trajectory has the true figures, and ls, stats, diff, OTLP and the viewer have its figures', async () => {
    const { store, truth, ids } = await randomSessions(seed)
    const viewer = await serveViewer(store, 0)
    onTestFinished(viewer.close)
    const api = async (method, ...args) =>
      (await (await fetch(`${viewer.url}/api/${method}`, { method: 'POST', body: JSON.stringify(args) })).json()).value
    expect(await api('sessions'), 'the viewer lists as ls does').toEqual(await store.list())
    const everyAttempt = []
    for (const id of ids) {
      const log = await store.get(id)
      const trajectory = await log.trajectory()
      const events = await eventsOf(store, id)
      const own = await ownWork(store, id)
      everyAttempt.push(...own.attempts)

      for (const { endSeq, resultSeq, ms, model, error, usage } of [...own.attempts, ...own.toolRuns]) {
        const { seq, time, data } = events[endSeq ?? resultSeq]
        const madeUp = data.error?.code?.startsWith('TOOL_') && { error: data.error.code }
        expect({ ms, model, error, outputTokens: usage?.outputTokens }, `${id}@${seq}`).toEqual(
          madeUp || truth.get(`${seq} ${time}`),
        )
      }
      const outcomes = events.filter(
        ({ type, deprecated }) => !deprecated && /assistant\/message|request\/failed/.test(type),
      )
      const finished = trajectory.attempts.filter(({ endSeq }) => endSeq !== undefined)
      expect(
        finished.map(({ endSeq }) => endSeq),
        'attempts',
      ).toEqual(outcomes.map(({ seq }) => seq))
      expect(trajectory.model, 'model').toBe((await log.request()).config.model)

      const { status, model, title, usage } = await summaryOf(store, id)
      expect({ status, model, title }, 'ls').toEqual({
        status: trajectory.status,
        model: trajectory.model,
        title: trajectory.title,
      })
      expect(usage, 'ls').toMatchObject(statsOf(own).usage)
      expect((await stats(store, { sessions: [id] })).total, 'stats').toMatchObject(statsOf(own))

      const side = { ms: trajectory.ms ?? 0, usage: trajectory.usage ?? { outputTokens: 0 } }
      expect((await diff(log, await store.get('s0'))).a, 'diff').toMatchObject(side)
      expect((await api('compare', id, 's0')).a, "the viewer's diff").toMatchObject(side)

      const spans = spansOf(store, id)
      const spansFor = (operation, parts, end) =>
        parts
          .filter((part) => part[end] !== undefined)
          .map((part) => ({
            operation,
            seq: part[end],
            ms: part.ms ?? 0,
            model: part.model,
            outputTokens: part.usage?.outputTokens,
            error: part.error?.startsWith('TOOL_') ? undefined : part.error,
          }))
      expect(
        spans.filter(({ operation }) => operation !== 'invoke_agent'),
        'OTLP',
      ).toEqual(
        [
          ...spansFor('chat', trajectory.attempts, 'endSeq'),
          ...spansFor('execute_tool', trajectory.toolRuns, 'resultSeq'),
        ].toSorted((a, b) => a.seq - b.seq),
      )

      const { nodes, done, revisions } = await api('nodes', id, 0)
      expect(done).toBe(true)
      for (const { startSeq, ms, modelMs, usage: tokens } of trajectory.steps) {
        const shown = new Map(revisions).get(startSeq) ?? nodes.find((node) => node.seq === startSeq)
        expect([shown.ms, shown.modelMs, shown.usage], `the viewer's active ${id}@${startSeq}`).toEqual([
          ms,
          modelMs,
          tokens,
        ])
      }
      for (const node of nodes.filter(({ kind, result }) => kind === 'step' || result)) {
        const { steps, toolRuns } = await log.trajectory({ at: node.endSeq })
        const part = node.result ? toolRuns.find(({ resultSeq }) => resultSeq === node.endSeq) : steps.at(-1)
        expect(
          { ms: node.ms, modelMs: node.modelMs, usage: node.usage, model: node.model },
          `the viewer's ${id}@${node.id}`,
        ).toEqual({
          ms: part.ms,
          modelMs: part.modelMs,
          usage: part.usage,
          model: part.attempts?.at(-1)?.model,
        })
      }
    }
    expect(everyAttempt.length).toBeGreaterThan(5)
    for (const row of (await stats(store, { by: 'model' })).rows) {
      const attempts = everyAttempt.filter(({ model = '(unknown)' }) => model === row.name)
      expect(row, 'stats by model').toMatchObject(statsOf({ attempts, toolRuns: [] }))
    }
  })
})
