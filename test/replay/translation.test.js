import fs from 'node:fs'
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import Anthropic from '@anthropic-ai/sdk'
import { LLMock } from '@copilotkit/aimock'
import OpenAI from 'openai'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { record, redact, replay } from '../../src/index.ts'
import { tempStore } from '../support/index.js'
import { chatCall, completion, NOWHERE, post } from '../support/provider.js'
import { chat, moveTo, recordRun, send, user } from '../support/replaying.js'

const OK = { role: 'assistant', content: 'ok' }
const MISS = { miss: expect.stringContaining('differs from the log') }
const LATER = { project: 'builds/7/clone', date: '2032-11-30' }

describe('surroundings', () => {
  const SPELLINGS = {
    'the working directory': ({ cwd }) =>
      `cd ${cwd}/src && cc -I${cwd}/include; open file://${encodeURI(cwd)}/a; {"log":"x\\n${cwd}"}`,
    'it as a name, in the home directory': ({ cwd, home }) =>
      `${home}/.agent/${cwd.replace(/[^a-z0-9]/gi, '-')}/memory`,
    'the temporary directory': ({ tmp }) => `Use ${tmp}.`,
    'the date': () =>
      `${new Date().toLocaleDateString('sv')}, ${new Date().toDateString()}, ${new Date().toLocaleDateString('en-US')}`,
    'the date in words': () =>
      ['full', 'long'].map((dateStyle) => new Date().toLocaleDateString('en-US', { dateStyle })).join(' / '),
  }

  test.each(Object.entries(SPELLINGS))('%s is translated, in the request and in the answer', async (_name, spell) => {
    const there = moveTo({ project: 'my work.v1' })
    const { again } = await recordRun(
      (ask) => ask(chat(spell(there))),
      () => ({ content: `Seen: ${spell(there)}` }),
    )
    const here = moveTo({ ...LATER, project: 'their work' })
    const ask = await again()
    expect((await ask(chat(spell(here)))).content).toBe(`Seen: ${spell(here)}`)
    expect(ask.report().translated).not.toEqual([])
    await ask.close()
  })

  test.each([
    ['with no quotes is refused', (cwd) => `rm -r ${cwd}/build`, false],
    ['in quotes is served', (cwd) => `rm -r "${cwd}/build"`, true],
  ])('in a directory with a space, a command that has the path %s', async (_name, spell, isServed) => {
    const callIn = ({ cwd }) => ({ tool_calls: [chatCall('c1', JSON.stringify({ command: spell(cwd) }))] })
    const there = moveTo()
    const { again } = await recordRun(
      (ask) => ask(chat('Clean up.')),
      () => callIn(there),
    )
    const here = moveTo({ project: 'their work' })
    expect(await (await again())(chat('Clean up.'))).toMatchObject(
      isServed ? callIn(here) : { miss: expect.stringContaining('a path that is not quoted') },
    )
  })

  test.each([
    ['another path', ({ root }) => `${root}/elsewhere`],
    ['a longer name', ({ cwd }) => `${cwd}-old`],
    ['the end of a longer path', ({ cwd }) => `/mnt${cwd}`],
    ['another date', () => new Date(Date.now() - 86_400_000).toLocaleDateString('sv')],
    ['another kind of directory', ({ cwd, home, date }) => (date === LATER.date ? home : cwd)],
  ])('%s is a difference', async (_name, spell) => {
    const there = moveTo()
    const { again } = await recordRun((ask) => ask(chat(`See ${spell(there)}`)))
    vi.unstubAllEnvs()
    const here = moveTo(LATER)
    expect(await (await again())(chat(`See ${spell(here)}`))).toEqual(MISS)
  })

  test('a constant that happens to be either date is no difference, and stays in an answer', async () => {
    const there = moveTo()
    const prompt = `Compare ${there.date} with ${LATER.date}.`
    const content = `On ${there.date}, see ${there.tmp}/report.`
    const { again } = await recordRun(
      (ask) => ask(chat(prompt)),
      () => ({ content }),
    )
    moveTo(LATER)
    const ask = await again()
    expect((await ask(chat(prompt))).content).toBe(content)
    expect(ask.report()).toEqual({ translated: [], passedOver: [], unmatched: [] })
  })

  test('a date that a file holds too stays in an answer, since an edit may quote it', async () => {
    const there = moveTo()
    const prompt = ({ date }) => chat(`Today is ${date}.`, `The file says: released ${there.date}`)
    const content = `Replace "released ${there.date}".`
    const { again } = await recordRun(
      (ask) => ask(prompt(there)),
      () => ({ content }),
    )
    expect((await (await again())(prompt(moveTo(LATER)))).content).toBe(content)
  })

  test('no spelling of the recorded checkout is left in an answer', async () => {
    const there = moveTo({ project: 'home/café one' })
    const spellings = ({ cwd }, short) => ({
      content: `cd ~/${short}; rm $HOME/${short}/x ${cwd.replaceAll(' ', '\\ ')}/y; curl -d @${cwd}/z`,
      files: { [`${cwd}/a`]: 'hi' },
      tool_calls: [
        chatCall('c', JSON.stringify([cwd]).replaceAll('/', '\\/')),
        chatCall('d', JSON.stringify([cwd]).replace('é', '\\u00e9')),
      ],
    })
    const { again } = await recordRun(
      (ask) => ask(chat('Go.')),
      () => spellings(there, 'café one'),
    )
    const here = moveTo({ project: 'home/thé two' })
    expect(await (await again())(chat('Go.'))).toMatchObject(spellings(here, 'thé two'))
  })

  test('an answer names the present checkout, even if no request has named it', async () => {
    const there = moveTo({ project: 'repo/packages/a' })
    fs.mkdirSync(join(there.root, 'repo/.git'))
    const { again } = await recordRun(
      (ask) => ask(chat('Go.')),
      () => ({ content: `${there.cwd}/x ${there.root}/repo/y` }),
    )
    const here = moveTo({ project: 'clone/packages/a' })
    fs.mkdirSync(join(here.root, 'clone/.git'))
    expect((await (await again())(chat('Go.'))).content).toBe(`${here.cwd}/x ${here.root}/clone/y`)
  })

  test('a run in the home directory replays where the two are apart', async () => {
    const there = moveTo({ project: 'home' })
    const prompt = ({ cwd, home }) => chat(`In ${cwd}, with ${home}/.config`)
    const { again } = await recordRun((ask) => ask(prompt(there)))
    expect(await (await again())(prompt(moveTo(LATER)))).toEqual(OK)
  })

  test('midnight may pass in the recording, and in the replay', async () => {
    const agent = (days) => async (ask) => {
      const messages = []
      for (const day of days) {
        vi.setSystemTime(new Date(`${day}T12:00:00`))
        messages.push(user(`It is ${day}.`))
        messages.push(await ask(chat(...messages)))
        expect(messages.at(-1)).toEqual(OK)
      }
    }
    moveTo()
    const { again } = await recordRun(agent(['2031-03-04', '2031-03-05', '2031-03-05']))
    await agent(['2032-01-01', '2032-01-01', '2032-01-02'])(await again())
  })

  test('a redacted copy is translated too', async () => {
    const there = moveTo({ project: 'home/work' })
    const prompt = ({ cwd, home }) => `${cwd} ${home}/${cwd.replace(/[^a-z0-9]/gi, '-')}`
    const { store } = await recordRun(
      (ask) => ask(chat(prompt(there))),
      () => ({ content: `${there.cwd}/a.txt` }),
    )
    await redact(store, 'run', 'clean')
    const here = moveTo(LATER)
    expect((await send((await replay(store, 'clean')).fetch, chat(prompt(here)))).content).toBe(`${here.cwd}/a.txt`)
  })
})

describe('a stream', () => {
  const settings = (fetch, baseURL) => ({ fetch, baseURL, apiKey: 'none' })
  const CLIENTS = {
    async chat(fetch, base) {
      const { content, tool_calls: calls } = await new OpenAI(settings(fetch, `${base}/v1`)).chat.completions
        .stream(chat('Go.'))
        .finalMessage()
      return [content, ...calls.map((call) => JSON.parse(call.function.arguments).path)]
    },
    async responses(fetch, base) {
      const deltas = []
      const stream = new OpenAI(settings(fetch, `${base}/v1`)).responses.stream({ model: 'm', input: 'Go.' })
      for await (const { type, delta, output_index: at } of stream)
        if (type.endsWith('.delta')) deltas[at] = (deltas[at] ?? '') + delta
      const output = (await stream.finalResponse()).output.map((item) => item.arguments ?? item.content[0].text)
      expect(deltas).toEqual(output)
      return [output[0], ...output.slice(1).map((text) => JSON.parse(text).path)]
    },
    async anthropic(fetch, base) {
      const { content } = await new Anthropic(settings(fetch, base)).messages
        .stream({ ...chat('Go.'), max_tokens: 9 })
        .finalMessage()
      return content.map((block) => block.text ?? block.input.path)
    },
  }

  test.each(Object.entries(CLIENTS))(
    'of %s is translated wherever it is cut, and stays JSON',
    async (_name, client) => {
      const store = await tempStore()
      const there = moveTo()
      const said = ({ cwd }) => [`I edit ${cwd}/a and ${cwd}`, `${cwd}/a`, `${cwd}/b`]
      const [content, ...paths] = said(there)
      const sizes = [1, 2, 3, 7, 20, 500]
      for (const chunkSize of sizes) {
        const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize, logLevel: 'silent' })
        mock.on(
          { predicate: () => true },
          { content, toolCalls: paths.map((path) => ({ name: 'edit', arguments: JSON.stringify({ path }) })) },
        )
        await mock.start()
        onTestFinished(() => mock.stop())
        const recorder = await record(store, `cut-${chunkSize}`)
        expect(await client(recorder.fetch, mock.url)).toEqual(said(there))
        await recorder.close()
      }
      const here = moveTo({ project: 'a "quoted" \\ $& name' })
      for (const size of sizes)
        expect(await client((await replay(store, `cut-${size}`)).fetch, NOWHERE)).toEqual(said(here))
    },
  )
})

test('signed thinking is served as it was, since a provider would refuse it changed', async () => {
  const store = await tempStore()
  const there = moveTo()
  const content = [
    { type: 'thinking', thinking: `In ${there.cwd}`, signature: 'c2ln' },
    { type: 'text', text: `In ${there.cwd}` },
  ]
  const agent = async (fetch) => {
    const answer = await send(fetch, chat('Go.'), '/messages')
    await send(fetch, chat('Go.', { role: 'assistant', content: answer.content }, 'On.'), '/messages')
    return answer.content
  }
  const recorder = await record(store, 'run', { fetch: async () => Response.json({ content }) })
  await agent(recorder.fetch)
  await recorder.close()
  const here = moveTo(LATER)
  const replayer = await replay(store, 'run')
  expect(await agent(replayer.fetch)).toEqual([content[0], { type: 'text', text: `In ${here.cwd}` }])
  await replayer.close()
})

describe('ids', () => {
  const [A, B, X, Y] = Array.from({ length: 4 }, () => randomUUID())
  const twoCalls = (first, second) => async (ask) => {
    const answer = await ask(chat(first))
    return answer.miss ? answer : [answer, await ask(chat(first, answer, second))]
  }

  test('one that the agent makes up is paired, and comes back in the answer', async () => {
    const { again } = await recordRun(twoCalls(`Job ${A}`, `Jobs ${A} ${B}`), ({ messages }) => ({
      content: `Done: ${messages.at(-1).content}`,
    }))
    const ask = await again()
    expect((await twoCalls(`Job ${X}`, `Jobs ${X} ${Y}`)(ask)).map(({ content }) => content)).toEqual([
      `Done: Job ${X}`,
      `Done: Jobs ${X} ${Y}`,
    ])
    expect(ask.report().translated).toEqual(['2 made-up ids'])
  })

  test.each([
    ['one becomes two', [A, A], [X, Y]],
    ['two become one', [A, B], [X, X]],
    ['it is paired, and then comes as it was', [A, A], [X, A]],
    ['it comes as it was, and then as another', [A, A], [A, X]],
  ])('it is a difference if %s', async (_name, recorded, sent) => {
    const { again } = await recordRun(twoCalls(...recorded.map((id) => `Job ${id}`)))
    expect(await twoCalls(...sent.map((id) => `Job ${id}`))(await again())).toEqual([OK, MISS])
  })

  test("the model's own must come back as they are", async () => {
    const result = (id, content) => ({ role: 'tool', tool_call_id: id, content })
    const agent = (id, ticket) => async (ask) => {
      await ask(chat('Go.'))
      return ask(
        chat(
          'Go.',
          { role: 'assistant', tool_calls: [chatCall(id, `{"ticket":"${A}"}`)] },
          result(id, `Closed ${ticket}`),
        ),
      )
    }
    const provider = ({ messages }) =>
      messages.length > 1 ? OK : { tool_calls: [chatCall('call_1', `{"ticket":"${A}"}`)] }
    const { again } = await recordRun(agent('call_1', A), provider)
    expect(await agent('call_1', A)(await again())).toEqual(OK)
    expect(await agent('call_2', A)(await again())).toEqual(MISS)
    expect(await agent('call_1', X)(await again())).toEqual(MISS)
  })

  test.each([
    ['/responses', (id) => ({ input: [{ type: 'item_reference', id }] })],
    ['/rerank', (id) => ({ input: [{ id, kind: 'document' }] })],
  ])("one that names something of the provider's is not paired (%s)", async (path, body) => {
    const { again } = await recordRun((ask) => ask(body('first'), path))
    expect(await (await again())(body('second'), path)).toEqual(MISS)
  })

  test('of two conversations that differ only in an id, each gets its own answer', async () => {
    const both = (ids) => (ask) => Promise.all(ids.map(async (id) => (await ask(chat(`Order ${id}`))).content))
    const { again } = await recordRun(both([A, B]), ({ messages }) => ({
      content: messages[0].content.includes(A) ? 'sent' : 'lost',
    }))
    expect(await both([B, A])(await again())).toEqual(['lost', 'sent'])
  })
})

describe('order', () => {
  const MARK = { cache_control: { type: 'ephemeral' } }
  const HISTORIES = {
    '/chat/completions': (results) =>
      chat(
        'Go.',
        { role: 'assistant', tool_calls: ['a', 'b'].map((id) => chatCall(id)) },
        ...results.map(([id, content]) => ({ role: 'tool', tool_call_id: id, content })),
      ),
    '/messages': (results) =>
      chat(
        'Go.',
        { role: 'assistant', content: ['a', 'b'].map((id) => ({ type: 'tool_use', id, name: 'run', input: {} })) },
        user(
          results.map(([id, content], at) => ({
            type: 'tool_result',
            tool_use_id: id,
            content,
            ...(at === 1 && MARK),
          })),
        ),
      ),
    '/responses': (results) => ({
      input: [
        ...['a', 'b'].map((id) => ({ type: 'function_call', call_id: id, name: 'run', arguments: '{}' })),
        ...results.map(([id, output]) => ({ type: 'function_call_output', call_id: id, output })),
      ],
    }),
  }

  test.each(Object.entries(HISTORIES))(
    'that of parallel results is no difference, and their contents are (%s)',
    async (path, history) => {
      const { again } = await recordRun((ask) =>
        ask(
          history([
            ['a', 'one'],
            ['b', 'two'],
          ]),
          path,
        ),
      )
      const ask = await again()
      expect(
        await ask(
          history([
            ['b', 'two'],
            ['a', 'one'],
          ]),
          path,
        ),
      ).toEqual(OK)
      expect(ask.report().passedOver).toEqual(['the order of parallel results'])
      expect(
        await (
          await again()
        )(
          history([
            ['b', 'one'],
            ['a', 'two'],
          ]),
          path,
        ),
      ).toEqual(MISS)
    },
  )

  test.each([
    ['that build on each other', [chat('One.'), chat('One.', OK, 'Two.')]],
    ['that each start afresh', [chat('One.'), chat('Two.')]],
  ])("one conversation's calls %s fail in reverse", async (_name, bodies) => {
    const { again } = await recordRun(async (ask) => [await ask(bodies[0]), await ask(bodies[1])])
    const ask = await again()
    expect(await ask(bodies[1])).toEqual(MISS)
    await ask(bodies[0])
    await expect(ask.close()).rejects.toMatchObject({ code: 'REPLAY_MISS' })
  })

  test('calls that ran side by side in a pool replay in any order', async () => {
    const pool = (items) => (ask) =>
      Promise.all(
        [0, 1].map(async () => {
          for (let item; (item = items.shift());) expect(await ask(chat(item))).toEqual(OK)
        }),
      )
    const slowFirst = async ({ messages }) => (
      await new Promise((resolve) => setTimeout(resolve, messages[0].content === 'b' ? 300 : 0)),
      OK
    )
    const { again } = await recordRun(pool(['a', 'b', 'c', 'd']), slowFirst)
    const ask = await again()
    await pool(['d', 'c', 'b', 'a'])(ask)
    await ask.close()
  })
})

test('an answer of another endpoint is translated, as JSON and across a stream', async () => {
  const store = await tempStore()
  const there = moveTo()
  const events = (path) =>
    [path.slice(0, 9), path.slice(9)]
      .map((text) => `data: ${JSON.stringify({ choices: [{ index: 0, text }] })}\n\n`)
      .join('')
  const provider = async (url) =>
    url.endsWith('/completions')
      ? new Response(events(there.cwd), { headers: { 'content-type': 'text/event-stream' } })
      : Response.json({ path: there.cwd })
  const agent = async (fetch, { cwd }) => [
    (await (await post(fetch, '/completions', { prompt: cwd })).text()).match(/(?<="text":")[^"]*/g).join(''),
    (await send(fetch, { input: cwd }, '/moderations')).path,
  ]
  const recorder = await record(store, 'run', { fetch: provider })
  await agent(recorder.fetch, there)
  await recorder.close()
  const here = moveTo(LATER)
  expect(await agent((await replay(store, 'run')).fetch, here)).toEqual([here.cwd, here.cwd])
})

test("a schema's required list is a set, and another list is not", async () => {
  const store = await tempStore()
  const ask = (fetch, required, values = ['x', 'y']) => {
    const parameters = { type: 'object', properties: { a: { enum: values }, b: {} }, required }
    const tools = [{ type: 'function', function: { name: 'f', parameters } }]
    return post(fetch, '/chat/completions', { model: 'm', messages: [{ role: 'user', content: 'q' }], tools })
  }
  const recorder = await record(store, 'run', { fetch: async () => completion({ content: 'ok' }) })
  await ask(recorder.fetch, ['a', 'b'])
  await recorder.close()
  const statusOf = async (...lists) => (await ask((await replay(store, 'run')).fetch, ...lists)).status
  expect([await statusOf(['b', 'a']), await statusOf(['a']), await statusOf(['a', 'b'], ['y', 'x'])]).toEqual([
    200, 400, 400,
  ])
})
