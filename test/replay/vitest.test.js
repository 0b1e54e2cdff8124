import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { withRecording } from '../../src/index.ts'
import '../../src/vitest/index.ts'
import { contents, ROOT, tempDir } from '../support/index.js'
import { completion, rawServer } from '../support/provider.js'
import { chat, moveTo, send } from '../support/replaying.js'
import { teamAgent, teamProvider } from '../support/team.js'
import { vitestProject } from '../support/vitest-project.js'

const SUITE = `
import { describe, expect } from 'vitest'
import { test } from 'durable-session-log/vitest'
import OpenAI from 'openai'

async function talk(recording, ...prompts) {
  const client = new OpenAI({ fetch: recording.fetch })
  const messages = []
  for (const content of prompts) {
    messages.push({ role: 'user', content })
    messages.push((await client.chat.completions.create({ model: 'm', messages })).choices[0].message)
    expect(messages.at(-1).content).toBe('Re: ' + content)
  }
}
`

const NAMES = `${SUITE}
for (const [at, name] of ['same', 'same', 'SAME', '天气', '../..', 'con', 'long '.repeat(80), ''].entries())
  test.concurrent(name, ({ recording }) => talk(recording, 'Number ' + at))
describe('same', () => test('same', ({ recording }) => talk(recording, 'Inside')))
test('needs none', () => {})
test('skips', ({ recording, skip }) => skip())
`

const CHANGING = `${SUITE}
test('talks', async ({ recording }) => {
  await talk(recording, 'First', process.env.SECOND ?? 'Second').catch((error) => {
    if (!process.env.SWALLOW) throw error
  })
  expect(process.env.FAIL).toBeUndefined()
})
`

async function project(files) {
  const paid = []
  const url = await rawServer(async ({ response, body }) => {
    paid.push(JSON.parse(body).messages.at(-1).content)
    response
      .setHeader('content-type', 'application/json')
      .end(await completion({ content: `Re: ${paid.at(-1)}` }).text())
  })
  const made = vitestProject(files, { openai: join(ROOT, 'node_modules') })
  return { ...made, paid, offline: { OPENAI_BASE_URL: url }, live: { OPENAI_BASE_URL: url, OPENAI_API_KEY: 'dummy' } }
}

test('each test of parallel files has its own recording, whatever its name: missing fails in CI, and present replays there', async () => {
  const { run, recordings, paid, live, offline } = await project({ 'a.test.js': NAMES, 'b.test.js': NAMES })
  const missing = await run({ ...live, CI: 'true' })
  expect(missing.output).toContain('18 failed')
  expect(missing.output).toContain('none is made in CI')
  expect(paid).toEqual([])
  const first = await run(live)
  expect(first.status, first.output).toBe(0)
  expect(first.output.match(/calls a real provider/g)).toHaveLength(18)
  expect(recordings('a.test.js')).toHaveLength(9)
  const second = await run({ ...offline, CI: 'true' })
  expect(second.status, second.output).toBe(0)
  expect(second.output).not.toContain('real provider')
  expect(paid).toHaveLength(18)
})

test('a test that fails leaves no new fixture and keeps the old one, and -u pays from the first miss on', async () => {
  const { dir, run, recordings, paid, live } = await project({ 'a.test.js': CHANGING })
  const stored = () => contents(join(dir, '__recordings__'))
  expect((await run({ ...live, FAIL: '1' })).status).toBe(1)
  expect(recordings('a.test.js')).toEqual([])
  expect((await run(live)).status).toBe(0)
  const before = stored()
  paid.length = 0

  const missed = await run({ ...live, SECOND: 'Other', SWALLOW: '1' })
  expect(missed.status).toBe(1)
  expect(missed.output).toContain('[[Other]]')
  expect((await run(live, '-u')).status).toBe(0)
  expect(paid).toEqual([])
  expect((await run({ ...live, SECOND: 'Other', FAIL: '1' }, '-u')).status).toBe(1)
  expect(stored()).toEqual(before)

  paid.length = 0
  const updated = await run({ ...live, SECOND: 'Other' }, '-u')
  expect(updated.output).toMatch(/calls a real provider, since the request for step 2.1 .* differs/)
  expect(paid).toEqual(['Other'])
  expect((await run({ SECOND: 'Other', CI: 'true', OPENAI_BASE_URL: live.OPENAI_BASE_URL })).status).toBe(0)
  expect(recordings('a.test.js')).toHaveLength(1)
})

function fixture(answer = teamProvider) {
  const path = join(tempDir(), 'run')
  const notices = []
  const fetch = async (input, init) => {
    const { choices } = await completion(answer(await new Request(input, init).json())).json()
    return Response.json({ choices, usage: { prompt_tokens: 10, completion_tokens: 2 } })
  }
  const run = (mode, body) => withRecording(path, body, { mode, fetch, onNotice: (message) => notices.push(message) })
  return { path, run, notices }
}

describe('tools', () => {
  const VALUES = [
    undefined,
    null,
    'text',
    0,
    Number.NaN,
    10n,
    new Date(5),
    new Map([['a', [1]]]),
    Uint8Array.of(1, 255),
    Buffer.from('text'),
    Float32Array.of(0.5).buffer,
    new URL('https://example.test/a'),
    { $type: 'Date', prototype: true },
    { list: [{ deep: undefined }] },
  ]

  test('give their values and errors again, in their own time, and do not run', async () => {
    const { run } = fixture()
    const real = {
      now: vi.fn((at) => VALUES[at]),
      later: vi.fn(async (at) => VALUES[at]),
      fails: vi.fn(async () => Promise.reject(Object.assign(new RangeError('too far'), { code: 'FAR' }))),
      throws: vi.fn(() => {
        throw 'a bare string'
      }),
    }
    const body = async ({ tools }) => {
      const { now, later, fails, throws } = tools(real)
      expect(VALUES.map((_, at) => now(at))).toStrictEqual(VALUES)
      expect(await Promise.all(VALUES.map((_, at) => later(at).then((value) => value)))).toStrictEqual(VALUES)
      const error = await fails().catch((thrown) => thrown)
      expect(error).toBeInstanceOf(RangeError)
      expect(error).toMatchObject({ message: 'too far', code: 'FAR' })
      expect(throws).toThrow('a bare string')
    }
    await run('new', body)
    vi.clearAllMocks()
    await run('replay', body)
    for (const tool of Object.values(real)) expect(tool).not.toHaveBeenCalled()
  })

  test('another input is a miss, also past the first argument, and so is a call that is not made', async () => {
    const { run } = fixture()
    const booking =
      (nights) =>
      ({ tools }) =>
        tools({ book: () => 'booked' }).book('Paris', { nights })
    await run('new', booking(2))
    await expect(run('replay', booking(3))).rejects.toThrow(/the tool book differs from the log at args\[1\].nights/)
    await expect(run('replay', () => {})).rejects.toThrow(/never made 1 .* the tool book/)
  })

  test.each([
    ['beside a signal', (limit) => ['x', { limit, signal: AbortSignal.abort(), runId: 1 }]],
    ['in an instance that shows no fields', (limit) => [new URLSearchParams({ limit })]],
    ['in its type alone', (limit) => [limit === 5 ? [1] : new Set([1])]],
  ])('an input that differs %s is a miss', async (_where, inputs) => {
    const { run } = fixture()
    const body =
      (limit) =>
      ({ tools }) =>
        tools({ search: () => 'found' }).search(...inputs(limit))
    await run('new', body(5))
    expect(await run('replay', body(5))).toBe('found')
    await expect(run('replay', body(500))).rejects.toMatchObject({ code: 'REPLAY_MISS' })
  })

  test('parallel calls with one input each get their own value, whichever ended first', async () => {
    const { run } = fixture()
    let count = 0
    const roll = () => new Promise((resolve) => setTimeout(resolve, ++count === 1 ? 20 : 0, count))
    const body = ({ tools }) => Promise.all([1, 2].map(() => tools({ roll }).roll()))
    expect(await run('new', body)).toEqual([1, 2])
    expect(await run('replay', body)).toEqual([1, 2])
  })

  test("a tool with private fields runs, and its client's error reaches the agent", async () => {
    class Remote {
      #status = 503
      execute() {
        const request = {}
        throw Object.assign(new Error('Unavailable'), {
          status: this.#status,
          request: Object.assign(request, { request }),
        })
      }
    }
    const { run } = fixture()
    const body = ({ tools }) =>
      Promise.resolve({})
        .then(tools([new Remote()])[0].execute)
        .catch(({ message, status }) => [message, status])
    for (const mode of ['new', 'replay']) expect(await run(mode, body)).toEqual(['Unavailable', 503])
    await expect(run('replay', ({ tools }) => tools(new Remote()))).rejects.toMatchObject({ code: 'USAGE' })
  })

  test('their inputs and values are translated, and the test is told', async () => {
    const { run, notices } = fixture()
    const body = ({ tools }) => tools({ list: (dir) => [join(dir, 'a.txt')] }).list(process.cwd())
    moveTo()
    await run('new', body)
    const { cwd } = moveTo({ project: 'clone' })
    expect(await run('replay', body)).toEqual([join(cwd, 'a.txt')])
    expect(notices).toEqual([expect.stringContaining('Translated: the working directory')])
  })

  test('an update keeps their values up to the first miss, and runs them after it', async () => {
    const { run } = fixture()
    let count = 0
    const body =
      (prompt) =>
      async ({ fetch, tools }) => {
        const { next } = tools({ next: () => ++count })
        return [next(), await send(fetch, chat(prompt)), next()].filter(Number.isInteger)
      }
    expect(await run('new', body('One.'))).toEqual([1, 2])
    expect(await run('update', body('Two.'))).toEqual([1, 3])
    expect(await run('replay', body('Two.'))).toEqual([1, 3])
  })
})

test('an update drops the calls that are no longer made', async () => {
  const { path, run } = fixture()
  await run('new', async ({ fetch }) => [await send(fetch, chat('One.')), await send(fetch, chat('Two.'))])
  await run('update', ({ fetch }) => send(fetch, chat('One.')))
  expect(fs.readFileSync(join(path, 'transcript.txt'), 'utf8')).not.toContain('Two.')
})

test('the assertions see subagents and only the run so far, alike when it is recorded and replayed, and fail with a diff', async () => {
  const nested = {
    tool_calls: [{ id: 'r', type: 'function', function: { name: 'read', arguments: '{"path":"a","lines":3}' } }],
  }
  const { run } = fixture((request) =>
    request.messages?.at(-1).content === 'Do the left half' ? { content: 'Done.', ...nested } : teamProvider(request),
  )
  const failure = (assert) => {
    try {
      assert()
    } catch (error) {
      return error
    }
  }
  const body = async (recording) => {
    expect(await recording.trajectory()).not.toHaveCalledTool('run')
    await teamAgent((request, path) => send(recording.fetch, request, path))
    const trajectory = await recording.trajectory()
    expect(trajectory.steps).toHaveLength(2)
    expect(trajectory).toHaveCalledTool('read', { path: 'a' })
    expect(trajectory).toHaveCalledTool('run', { task: expect.stringContaining('right') })
    expect(trajectory).not.toHaveCalledTool('write')
    expect(trajectory).toHaveCalledToolsInOrder(['run', 'read'])
    expect(trajectory).not.toHaveCalledToolsInOrder(['read', 'run'])
    expect(trajectory).toStayWithin({ tokens: 60, steps: 5 })
    expect(trajectory).not.toStayWithin({ steps: 4 })
    expect(failure(() => expect(trajectory).toStayWithin({ tokens: 59 }))).toMatchObject({
      actual: { tokens: 60 },
      expected: { tokens: 59 },
    })
    expect(failure(() => expect(trajectory).toHaveCalledTool('read', { path: 'b' }))).toMatchObject({
      actual: [{ name: 'read', input: { path: 'a' } }],
      expected: [{ name: 'read', input: { path: 'b' } }],
    })
    expect(failure(() => expect(trajectory).not.toHaveCalledTool('read')).message).toContain(
      'step 1.1 of run-sub-1 made one',
    )
  }
  await run('new', body)
  await run('replay', body)
})

test('a budget is not met by tokens that nobody counted', async () => {
  const body = async (recording) => (await send(recording.fetch, chat('Hi.')), recording.trajectory())
  const trajectory = await withRecording(join(tempDir(), 'run'), body, {
    mode: 'new',
    fetch: async () => completion({ content: 'ok' }),
    onNotice: () => {},
  })
  expect(() => expect(trajectory).toStayWithin({ tokens: 1000 })).toThrow(/not known/)
})

test("a recording is not ended by vitest's timeout, which still holds for other tests and in CI", async () => {
  const slow = `${SUITE}
import { test as plain } from 'vitest'
const slowly = async (recording) => {
  await new Promise((resolve) => setTimeout(resolve, 1200))
  await talk(recording, 'Hi')
}
test.concurrent('slow', ({ recording }) => slowly(recording))
test.extend({ own: 1 }).concurrent.for([1])('slow too', (_, { recording }) => slowly(recording))
plain('plain', ({ task }) => expect(task.timeout).toBe(1000))
test('own', { timeout: 70 }, ({ task }) => expect(task.timeout).toBe(70))
`
  const { run, recordings, live, offline } = await project({ 'a.test.js': slow })
  const first = await run(live, '--testTimeout=1000')
  expect([first.status, recordings('a.test.js').length], first.output).toEqual([0, 2])
  expect((await run({ ...offline, CI: 'true' }, '--testTimeout=1000')).output).toContain('timed out in 1000ms')
})
