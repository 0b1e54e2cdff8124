import assert from 'node:assert'
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openStore, replayCommand } from '../src/index.ts'
import { eventsOf, findingsOf, messagesOf, ROOT, tempDir, texts } from './support/index.js'
import { bodyAt, messagesAt, readSession } from './support/reader.js'
import { project } from './support/work.js'

const GOLDEN = join(ROOT, 'fixtures/golden')
const CLONE = join(ROOT, 'fixtures/golden-clone')
const ANSWERS = join(ROOT, 'fixtures/golden-answers')
const FIXTURES = join(ROOT, 'fixtures/golden-fixtures')
const LOGINS = join(ROOT, 'fixtures/golden-logins')
const LEAD = ['Look it up.', 'search', expect.stringContaining('outcome is unknown')]
const CLONED = { allowed: ['Say scripted-7-golden.', 'Hello.'], helper: ['Search.'], lead: LEAD, onward: LEAD }
const [expected, bodies] = ['messages.json', 'bodies.json'].map((name) =>
  JSON.parse(fs.readFileSync(join(GOLDEN, name), 'utf8')),
)

test('the golden store opens, verifies and gives the messages that it was written with', async () => {
  const store = await openStore(GOLDEN, { cache: false })
  expect((await store.list()).map(({ id }) => id)).toEqual(Object.keys(expected))
  for (const [id, messages] of Object.entries(expected)) expect(await messagesOf(store, id)).toEqual(messages)
  expect(texts(expected.main)).toEqual(['Edited.', '请看这张图+', 'Look first+I will read it.+read', 'Pruned.'])
  expect((await findingsOf(store)).map(({ code }) => code)).toEqual(['TORN_TAIL'])
})

test('the golden clone opens up to its withheld part, and a reader written from the docs agrees', async () => {
  const store = await openStore(CLONE, { cache: false, onWarning: () => {} })
  for (const [id, words] of Object.entries(CLONED)) {
    expect(texts(await messagesOf(store, id))).toEqual(words)
    expect(readSession(CLONE, id).events).toEqual(await eventsOf(store, id))
  }
  expect((await findingsOf(store)).map(({ code }) => code)).toEqual(['WITHHELD', 'WITHHELD'])
  expect((await store.list()).find(({ id }) => id === 'helper').subagentOf).toBe('lead')
})

test('the golden fixtures verify, and a reader written from the docs agrees', async () => {
  const store = await openStore(FIXTURES, { cache: false })
  expect(store.ids()).toHaveLength(8)
  for (const id of store.ids())
    expect(readSession(FIXTURES, id.replace('folder-', 'folder/linked/')).events).toEqual(await eventsOf(store, id))
  expect((await findingsOf(store)).filter(({ code }) => code !== 'TEXT_UNCHECKED')).toEqual([])
})

test('the golden answer has all its tokens, and goes back as it came', async () => {
  const store = await openStore(ANSWERS, { cache: false })
  const log = await store.get('advised')
  expect([readSession(ANSWERS, 'advised').events, await findingsOf(store)]).toEqual([
    await eventsOf(store, 'advised'),
    [],
  ])
  expect((await log.trajectory()).usage).toMatchObject({ inputTokens: 420, outputTokens: 27 })
  expect((await log.request({ format: 'anthropic' })).messages[1].content).toEqual([
    { type: 'text', text: 'The notes say that it is.', citations: [{ type: 'char_location' }] },
  ])
})

test('the golden recording with files verifies, and replays from its base alone', async () => {
  const host = await project()
  fs.rmSync(host.cwd, { recursive: true })
  fs.cpSync(join(ROOT, 'fixtures/golden-files'), join(host.root, 'golden'), { recursive: true })
  fs.mkdirSync(host.cwd)
  host.sh('sh ../golden/base.sh && mv ../golden fixtures')
  expect((await findingsOf(await host.store())).filter(({ code }) => code !== 'TEXT_UNCHECKED')).toEqual([])
  const { dir, report } = await host.expectPass({ keep: true })
  expect(report.served).toMatchObject([{ step: '1.3' }])
  expect(host.sh(`cd ${dir} && git log --format=%s && cat a.txt b.txt c.txt`)).toBe(
    'Three\nTwo\nLink\nStart\ntwo\nstaged\nthree\n',
  )
})

test.each([
  [
    'claude',
    'cat $CLAUDE_CONFIG_DIR/.claude.json $CLAUDE_CONFIG_DIR/*.json; echo $CLAUDE_CODE_SUBSCRIPTION_TYPE "$@"',
    /a_flag.*a_feature.*cat:.*enterprise.*--setting-sources project/,
  ],
  ['codex', 'cat $CODEX_HOME/auth.json; echo "$@"', /"auth_mode":"chatgpt".*backend-api\/codex/],
  ['pi', 'cat $PI_CODING_AGENT_DIR/*.json', /"openai-codex":\{"type":"oauth".*script-1/],
])('the golden login of %s verifies, and its replay gets a stand-in', async (agent, script, shown) => {
  const [store, HOME] = [await openStore(LOGINS, { cache: false }), tempDir()]
  fs.writeFileSync(join(HOME, agent), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  const { stdout } = await replayCommand(store, agent, {
    command: [join(HOME, agent)],
    cwd: HOME,
    env: { HOME, PATH: process.env.PATH },
  })
  expect([stdout, await findingsOf(store)]).toEqual([expect.stringMatching(shown), []])
})

test('they hold every kind of row and event that the docs name', () => {
  const page = (name) => fs.readFileSync(join(ROOT, 'docs', name), 'utf8')
  const catalogue = page('events.md').split('## Catalogue')[1].split('## The surface')[0]
  const named = [
    ...catalogue.matchAll(/`([a-z]+\/[a-z-]+)`/g),
    ...page('format.md').matchAll(/`\{"type":"(\w+)"/g),
    ...page('format.md').matchAll(/`([a-z-]+-chunks)`/g),
  ].map((match) => match[1])
  expect(named).toEqual(expect.arrayContaining(['http/exchange', 'moved', 'text-chunks']))
  const sessions = [
    ...Object.keys(expected).map((id) => readSession(GOLDEN, id)),
    ...Object.keys(CLONED).map((id) => readSession(CLONE, id)),
    readSession(FIXTURES, 'folder'),
    readSession(ANSWERS, 'advised'),
    readSession(LOGINS, 'claude'),
    readSession(join(ROOT, 'fixtures/golden-files'), 'work'),
    readSession(join(ROOT, 'fixtures/golden-imports/with-lines'), 'claude'),
  ]
  const held = new Set(sessions.flatMap(({ rows }) => rows.map(({ type }) => type)))
  expect(named.filter((type) => !held.has(type))).toEqual([])
})

test.each(Object.keys(expected))('a reader written from the docs agrees on %s, at every seq', async (id) => {
  const store = await openStore(GOLDEN, { cache: false })
  const { events } = readSession(GOLDEN, id)
  expect(events).toEqual((await eventsOf(store, id)).map(({ deprecated: _deprecated, ...event }) => event))
  for (const { seq } of events) expect(messagesAt(events, seq)).toEqual(await messagesOf(store, id, seq))
  expect(messagesAt(events, events.length - 1)).toEqual(expected[id])
})

test('both readers rebuild the bodies that were recorded', async () => {
  const { events } = readSession(GOLDEN, 'recorded')
  const sent = events.filter(({ type }) => type === 'request/sent')
  const readBlob = (hash) => fs.readFileSync(join(GOLDEN, 'recorded/blobs', hash))
  expect(sent.map(({ seq }) => bodyAt(events, seq, readBlob))).toEqual(bodies)
  const log = await (await openStore(GOLDEN, { cache: false })).get('recorded')
  expect(await Promise.all(sent.map(({ seq }) => log.request({ at: seq, format: 'anthropic' })))).toEqual(bodies)
})

test('the reader written from the docs notices a changed byte', () => {
  const store = tempDir()
  fs.cpSync(GOLDEN, store, { recursive: true })
  const file = join(store, 'main/segments', fs.readdirSync(join(store, 'main/segments'))[0])
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('brief', 'brisk'))
  expect(() => readSession(store, 'child')).toThrow(assert.AssertionError)
})
