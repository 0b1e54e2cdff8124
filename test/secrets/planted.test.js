import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles, record, redact, withRecording } from '../../src/index.ts'
import { exportedSessions, EXPORTS } from '../../src/export/formats.ts'
import { tracesOf } from '../../src/export/otlp.ts'
import { otlpLine } from '../../src/export/otlp-requests.ts'
import { dshHeader, dshTurn, numbered } from '../support/dsh.js'
import {
  APPEND,
  dsl,
  errorsOf,
  eventsOf,
  git,
  jsonLines,
  LONG,
  scriptedTurn,
  seededRandom,
  tempDir,
  toolCall,
  userMessage,
  writeLines,
} from '../support/index.js'
import { claude, codex } from '../support/other-logs.js'
import { completion, post } from '../support/provider.js'
import { FORMS, LISTINGS, READS, VENDOR_KEYS } from '../support/secret-forms.js'
import { CONTEXTS, KEYS, leaks, NAMED, repository, textUnder } from '../support/secrets.js'

function cut(whole, random) {
  const pieces = []
  for (let at = 0; at < whole.length; at += pieces.at(-1).length)
    pieces.push(whole.slice(at, at + 1 + random(whole.length > 300 ? 40 : 9)))
  return pieces
}

/** A session that git tracks already, in the middle of a step. */
const inStep = (act) => async (store, id, planted, world) => {
  const session = await store.create(id)
  await scriptedTurn(session, 'harmless')
  session.startTurn('go')
  session.startStep()
  await session.flush()
  world.add()
  await act(session, planted, world)
  await session.close()
}

const imported =
  (lines) =>
  (store, id, planted, { random }) =>
    importFiles(store, [writeLines(join(tempDir(), 'session.jsonl'), lines(id, planted, random))], { id })

const recorded =
  (path, body, answer) =>
  async (store, id, planted, { random }) => {
    const recorder = await record(store, id, { fetch: async () => answer(planted, random) })
    await (await post(recorder.fetch, path, body(planted))).text()
    await recorder.close()
  }
const prompt = (content) => ({ model: 'm', messages: [{ role: 'user', content }] })
const events = (frames) =>
  new Response(frames.map((data) => `data: ${JSON.stringify(data)}\n\n`).join(''), {
    headers: { 'content-type': 'text/event-stream' },
  })

const WRITERS = {
  'a prompt': inStep((session, planted) => session.inject(planted, 'user')),
  'a tool result': inStep((session, planted) => session.runTool(session.reply([toolCall('c')])[0], () => planted)),
  arguments: inStep((session, planted) =>
    session.reply([toolCall('c', 'write', JSON.stringify({ content: planted }))]),
  ),
  'a system prompt': inStep((session, planted) => session.configure({ config: {}, system: planted })),
  'a key of an object': inStep((session, planted) => session.append('x/note', { [planted]: 1 }, { ignorable: true })),
  'a blob': inStep((session, planted) =>
    session.inject([{ type: 'file', blob: session.putBlob(Buffer.from(planted), 'text/plain') }], 'user'),
  ),
  'a stream that never ends, with a git add now and then': inStep(async (session, planted, { random, add }) => {
    for (const piece of cut(planted, random)) {
      session.chunk({ type: 'text-delta', index: 0, text: piece })
      session.chunk({ type: 'reasoning-delta', index: 1, text: 'hm ' })
      if (random(2)) await session.flush()
      if (random(12) === 0) add()
    }
  }),
  'a subagent': inStep(async (session, planted) => {
    const child = await session.spawnSubagent(`${session.id}-child`)
    child.inject(planted, 'user')
    await session.joinSubagent(child)
  }),
  meta: async (store, id, planted) => (await store.create(id, { meta: { env: planted } })).close(),
  'a seed': async (store, id, planted) =>
    (
      await store.create(id, {
        seed: [{ type: 'user/message', data: { ...userMessage(planted), id: 'u' }, ...APPEND }],
      })
    ).close(),
  'dsl append': (store, id, planted) =>
    dsl(store, ['append', id], { input: jsonLines([{ type: 'session/title', data: { title: planted } }]) }),
  'a Claude Code import': imported((id, planted) => [claude.user('u', null, planted, { sessionId: id })]),
  'a Codex import': imported((id, planted) => [
    codex.line('session_meta', { id }),
    codex.line('response_item', { type: 'message', role: 'user', content: [{ type: 'input_text', text: planted }] }),
  ]),
  'a damaged line of an import': imported((id, planted) => [
    claude.user('u', null, 'fine', { sessionId: id }),
    `{"broken ${JSON.stringify(planted)}`,
    claude.user('v', 'u', 'fine'),
  ]),
  'an imported stream': imported((id, planted, random) => {
    const texts = cut(planted, random)
    const stream = [{ type: 'text-chunks', index: 0, dt: texts.slice(1).map(() => 0), texts }]
    return [dshHeader({ id }), ...numbered([...dshTurn(1, 'p'), { type: 'x/stream', data: { stream } }])]
  }),
  'a recorded request': recorded('/chat/completions', prompt, () => completion({ content: 'ok' })),
  'a recorded stream': recorded(
    '/chat/completions',
    () => prompt('go'),
    (planted, random) =>
      events(cut(planted, random).map((content) => ({ choices: [{ index: 0, delta: { content } }] }))),
  ),
  'a recorded stream of a kind that dsl does not read': recorded(
    '/responses',
    () => ({ input: 'go' }),
    (planted, random) => events(cut(planted, random).map((delta) => ({ type: 'response.unknown.delta', delta }))),
  ),
  'a recorded download': recorded(
    '/files/f/content',
    () => ({}),
    (planted) => new Response(planted),
  ),
  'a recorded request for embeddings': recorded(
    '/embeddings',
    (input) => ({ input }),
    () => Response.json({}),
  ),
  'the value of a recorded tool': (store, id, planted) =>
    withRecording(join(store.dir, id), ({ tools }) => tools({ read: () => ({ text: planted }) }).read(), {
      mode: 'new',
      onNotice: () => {},
    }),
}

async function exportsOf(store, id) {
  const sessions = exportedSessions(store, id)
  const json = [...EXPORTS.json.write(sessions)].join('')
  const blobs = JSON.parse(json).sessions.flatMap((session) => Object.values(session.blobs).map(atob))
  const spans = sessions.flatMap((session) => [...tracesOf(session, true)].map(otlpLine))
  const file = join(tempDir(), 'exports')
  fs.writeFileSync(file, [json, ...blobs, ...spans, ...EXPORTS.markdown.write(sessions)].join('\n'))
  return textUnder(join(file, '..'))
}

const alone = (keys) => Object.entries(keys).map(([name, make]) => [name, (seed) => [make(seed), make(seed)]])
const inAll = (kinds, contexts) => kinds.flatMap((kind) => Object.entries(contexts).map((context) => [kind, context]))
/** The tests of the rules try these in every context. Here each gets one, in turn. */
const inTurn = (kinds, contexts) =>
  kinds.map((kind, index) => [kind, Object.entries(contexts)[index % Object.keys(contexts).length]])

const CASES = [
  ...inAll([...Object.entries(NAMED), ...alone(KEYS)], CONTEXTS),
  ...inTurn(alone(VENDOR_KEYS), CONTEXTS),
  ...inTurn(Object.entries(FORMS), LISTINGS),
]

// In full, every kind meets every context in every writer. The sample is a different one of these shares for each writer.
const SHARES = 101
const runs = Object.keys(WRITERS).flatMap((writer, turn) =>
  (LONG ? [...Array(SHARES).keys()] : [(turn * 7) % SHARES]).map((share) => [writer, share]),
)

test.each(runs)(
  'a secret in %s reaches no git add -A, readable text, default export or redacted copy, and a clone still verifies (share %i)',
  async (writer, share) => {
    const { store, repo, clone } = await repository()
    // Every `git add` is committed, so that the history holds whatever was ever staged.
    const world = {
      random: seededRandom(share),
      add: () => (git(repo, 'add', '-A'), git(repo, 'commit', '-m', 'Save')),
    }
    const planted = []
    for (const [index, [[kind, make], [context, spell]]] of CASES.entries()) {
      if (index % SHARES !== share) continue
      const [id, [written, secret]] = [`s${index}`, make(`${writer} ${index}`)]
      const label = `${kind}, ${context}`
      await WRITERS[writer](store, id, spell(written), world)
      await (await store.fork(id, undefined, `${id}-fork`, { midTurn: 'close' })).close()
      await redact(store, writer === 'a subagent' ? id : `${id}-fork`, `${id}-clean`)
      expect(
        leaks(textUnder(join(store.dir, writer === 'a subagent' ? `${id}-child` : id)), secret),
        `the log has ${label}`,
      ).toBe(true)
      expect(leaks(await exportsOf(store, id), secret), `the exports have ${label}`).toBe(false)
      const text = join(store.dir, id, 'transcript.txt')
      if (writer.includes('recorded'))
        expect(leaks(fs.readFileSync(text, 'utf8').replaceAll('\n: ', ''), secret), `the text has ${label}`).toBe(false)
      planted.push({ id, secret, label })
    }
    const cloned = await clone()
    const committed = textUnder(cloned.dir) + git(repo, 'log', '-p', '--text').stdout
    expect(planted.filter(({ secret }) => leaks(committed, secret)).map(({ label }) => label)).toEqual([])
    expect(await errorsOf(cloned)).toEqual([])
    for (const { id, label } of planted)
      expect(await eventsOf(cloned, `${id}-clean`), `the redacted copy of ${label} is committed whole`).toEqual(
        await eventsOf(store, `${id}-clean`),
      )
  },
)

/** A session in which a tool is called and gives a result. */
const called = (name, input) =>
  inStep((session, planted) =>
    session.runTool(session.reply([toolCall('c', name, JSON.stringify(input))])[0], () => planted),
  )

/** Plants each `[label, writer, text, secret]` in a session of its own, and checks all the ways out of the store. */
async function expectKeptIn(plantings) {
  const { store, repo, clone } = await repository()
  for (const [index, [label, write, text, secret]] of plantings.entries()) {
    const id = `s${index}`
    await write(store, id, text, { add: () => {} })
    await redact(store, id, `${id}-clean`)
    expect(leaks(textUnder(join(store.dir, id)), secret), `the log has ${label}`).toBe(true)
    expect(leaks(await exportsOf(store, id), secret), `the exports have ${label}`).toBe(false)
    expect(fs.existsSync(join(store.dir, `${id}-clean`, '.gitignore')), `the copy of ${label} is withheld`).toBe(false)
  }
  const cloned = await clone()
  const committed = git(repo, 'log', '-p', '--text').stdout
  expect(plantings.filter(([, , , secret]) => leaks(committed, secret)).map(([label]) => label)).toEqual([])
  expect(await errorsOf(cloned)).toEqual([])
}

test('a secret of any form, in a file that a tool shows, stays out of git, exports and a redacted copy', () =>
  expectKeptIn(
    inTurn(Object.entries(FORMS), LISTINGS)
      .filter((_, index) => LONG || index % 5 === 0)
      .map(([[label, make], [, list]]) => {
        const [text, secret] = make(label)
        return [label, called('Read', { file_path: 'notes' }), list(text), secret]
      }),
  ))

test('so does every secret that only the call gives away', () =>
  expectKeptIn(
    Object.entries(READS).map(([label, [name, input, make]]) => [label, called(name, input), ...make(label)]),
  ))

const [READ_TOOL, READ_INPUT, readSecret] = READS['a Docker secret']
const readCall = toolCall('c', READ_TOOL, JSON.stringify(READ_INPUT))

const CALLERS = {
  'another writer stores the result': async (store, id, planted) => {
    const first = await store.create(id)
    first.startTurn('go')
    first.startStep()
    first.reply([readCall])
    await first.close()
    const second = await store.open(id, { repair: false })
    await second.runTool(readCall, () => planted)
    await second.close()
  },
  'the run is imported': imported((id, planted) => [
    claude.user('u', null, 'go', { sessionId: id }),
    claude.says('a', 'u', 'm', { type: 'tool_use', id: 'c', name: READ_TOOL, input: READ_INPUT }),
    claude.user('r', 'a', [{ type: 'tool_result', tool_use_id: 'c', content: planted }], {
      toolUseResult: { stdout: planted },
    }),
  ]),
  'the run is recorded': recorded(
    '/chat/completions',
    (planted) => ({
      model: 'm',
      messages: [
        { role: 'user', content: 'go' },
        {
          role: 'assistant',
          tool_calls: [{ id: 'c', type: 'function', function: { name: READ_TOOL, arguments: readCall.arguments } }],
        },
        { role: 'tool', tool_call_id: 'c', content: planted },
      ],
    }),
    (planted) => completion({ content: `The file says ${planted}.` }),
  ),
}

test.each(Object.keys(CALLERS))('a secret that only the call gives away is kept in when %s', (label) =>
  expectKeptIn([[label, CALLERS[label], ...readSecret(label)]]),
)

test.each(['message', 'assistant'])(
  'a secret that is the word %j leaves the fields of a redacted copy alone',
  async (word) => {
    const { store } = await repository()
    await called(READ_TOOL, READ_INPUT)(store, 's', `${word}\n`, { add: () => {} })
    await redact(store, 's', 'clean')
    const result = (await eventsOf(store, 'clean')).findLast(({ type }) => type === 'tool/result')
    expect(result.data.message.content[0].text).toBe('[REDACTED:secret:1]\n')
    expect(await errorsOf(store)).toEqual([])
  },
)
