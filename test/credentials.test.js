import { createHash, generateKeyPairSync } from 'node:crypto'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles, record, redact, replay } from '../src/index.ts'
import { findSecrets } from '../src/model/secrets.ts'
import { AGENTS, WORDS } from './support/agents.js'
import {
  commitAll,
  contents,
  dsl,
  errorsOf,
  eventsOf,
  findingsOf,
  git,
  messagesOf,
  scriptedTurn,
  tempDir,
  tempStore,
  text,
  texts,
  toolCall,
  writeLines,
} from './support/index.js'
import { claude } from './support/other-logs.js'
import { NOWHERE, weatherProvider } from './support/provider.js'

// Made here, so that this file holds nothing that a scanner would take for a key.
const noise = (length, seed = '') =>
  createHash('sha512').update(seed).digest('base64').replace(/\W/g, '').slice(0, length)
const KEY = `sk-proj-${noise(48)}`

/** Any eight characters of the key, also when a stream has cut it in two. */
const leaks = (haystack, key = KEY) =>
  Array.from({ length: key.length - 15 }, (_, at) => key.slice(at + 8, at + 16)).some((part) => haystack.includes(part))

async function repository() {
  const warnings = []
  const store = await tempStore({ onWarning: (message) => warnings.push(message) })
  const repo = dirname(store.dir)
  git(repo, 'init')
  const staged = () => (git(repo, 'add', '-A'), git(repo, 'diff', '--cached', '--text').stdout)
  return { store, repo, warnings, staged }
}

const PLANTS = {
  'a tool result': (session) =>
    session.runTool(session.reply([toolCall('c')])[0], () => `PORT=1\nOPENAI_API_KEY=${KEY}\n`),
  arguments: (session) => session.reply([toolCall('c', 'bash', JSON.stringify({ command: `echo\n${KEY}` }))]),
  async 'a stream that never ends, flushed after each piece'(session) {
    for (const piece of `The key is ${KEY} indeed`.match(/.{1,9}/g)) {
      session.chunk({ type: 'text-delta', index: 0, text: piece })
      await session.flush()
    }
  },
  'a blob': (session) =>
    session.inject([{ type: 'file', blob: session.putBlob(Buffer.from(`KEY=${KEY}`), 'text/plain') }], 'user'),
}

test.each(Object.keys(PLANTS))(
  'a key in %s is in no git add, redacted copy or default export, also through a fork',
  async (name) => {
    const { store, repo, warnings, staged } = await repository()
    const session = await store.create('s')
    await scriptedTurn(session, 'harmless')
    await (await store.fork(session, undefined, 'early')).close()
    session.startTurn('go')
    session.startStep()
    await session.flush()
    git(repo, 'add', '.dsl/s')
    git(repo, 'commit', '-m', 'The open segment is now tracked')
    await PLANTS[name](session)
    await session.flush()
    const fork = await store.fork(session, undefined, 'fork', { midTurn: 'close' })
    await scriptedTurn(fork, 'later')
    await fork.close()
    expect([leaks(staged()), git(repo, 'ls-files').stdout]).toEqual([false, expect.not.stringMatching(/early|fork/)])
    expect(warnings).toEqual([expect.stringMatching(/"s" holds a credential \(openai-key.*dsl redact s NEW/)])
    const verified = dsl(store, ['verify', 'fork'])
    expect([verified.status, verified.stdout, leaks(verified.stdout)]).toEqual([
      0,
      expect.stringMatching(/\(seq \d+\): this holds a credential/),
      false,
    ])
    await redact(store, 'fork', 'clean')
    expect([leaks(staged()), await findingsOf(store, { sessions: ['clean'] }), git(repo, 'ls-files').stdout]).toEqual([
      false,
      [],
      expect.stringContaining('clean/segments'),
    ])
    expect((await eventsOf(store, 'clean')).map(({ type }) => type)).toEqual(
      (await eventsOf(store, 'fork')).map(({ type }) => type),
    )
    const exported = (...flags) => dsl(store, ['export', 'fork', ...flags]).stdout
    const withBlobs = (json) => json + Object.values(JSON.parse(json).sessions[0].blobs).map(atob)
    expect([leaks(withBlobs(exported())), leaks(withBlobs(exported('--no-redact')))]).toEqual([false, true])
    if (name === 'a tool result')
      for (const flags of [['html'], ['markdown'], ['otlp', '--content']])
        expect(exported('--format', ...flags), flags[0]).toSatisfy(
          (out) => out.includes('[REDACTED:openai-key:') && !leaks(out),
        )
  },
)

test('an import, a seed and a header are guarded too', async () => {
  const { store, staged, warnings } = await repository()
  await importFiles(store, [
    writeLines(join(tempDir(), 'log.jsonl'), [
      claude.user('u', null, 'fine'),
      `{"broken ${KEY}`,
      claude.user('v', 'u', 'fine'),
    ]),
  ])
  await store.create('meta', { meta: { env: KEY } })
  await store.create('seeded', {
    seed: [
      {
        type: 'x',
        ignorable: true,
        data: { stream: [{ type: 'text-chunks', index: 0, dt: [0], texts: [KEY.slice(0, 20), KEY.slice(20)] }] },
      },
    ],
  })
  expect([leaks(staged()), warnings.length, (await findingsOf(store)).map(({ code }) => code)]).toEqual([
    false,
    3,
    Array(3).fill('CREDENTIAL'),
  ])
  await redact(store, 'seeded', 'clean')
  expect(leaks(JSON.stringify(contents(join(store.dir, 'clean'))))).toBe(false)
})

test('verify fails if git tracks the file, and a false alarm can be allowed', async () => {
  const { store, repo, staged, warnings } = await repository()
  const session = await store.create('s')
  session.inject(KEY, 'user')
  await session.close()
  await (await store.fork('s', undefined, 'fork')).close()
  git(repo, 'add', '-f', '.dsl/s')
  const [{ fingerprint, ...finding }] = await errorsOf(store, { sessions: ['s'] })
  expect(finding).toMatchObject({ code: 'CREDENTIAL', seq: 0, problem: expect.stringContaining('git tracks') })
  git(repo, 'rm', '-rf', '--cached', '.dsl/s')
  expect(dsl(store, ['allow', 's', fingerprint]).stderr).toContain('git will now add s, fork')
  const again = await store.create('again')
  again.inject(KEY, 'user')
  await again.close()
  expect([leaks(staged()), warnings.length]).toEqual([true, 1])
  commitAll(repo)
  expect(await findingsOf(store)).toEqual([])
})

test('the rule set finds each kind whole, and leaves look-alikes alone', () => {
  const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).trim()
  const found = [
    `sk-ant-api03-${noise(80)}`,
    `sk-${noise(32)}`,
    `ghp_${noise(36)}`,
    `AKIA${'Q7ZK2M4XWB5TNC3D'}`,
    `AIza${noise(35)}`,
    `xoxb-1234567890-${noise(24)}`,
    `npm_${noise(36)}`,
    pem,
  ]
  for (const secret of found) expect(findSecrets(`key="${secret}" and`).map(({ value }) => value)).toEqual([secret])
  expect(findSecrets(`AWS_SECRET_ACCESS_KEY=${noise(40)}`)).toMatchObject([{ value: noise(40) }])
  for (const harmless of [
    `sk-${'x'.repeat(48)}`,
    `AKIA${'IOSFODNN7EXAMPLE'}`,
    `task-${noise(40)}`,
    `${noise(20)}-sk-${noise(40)}`,
    'npm_config_registry',
    '-----BEGIN PRIVATE KEY----- is how it starts',
  ])
    expect(findSecrets(harmless)).toEqual([])
})

test('redact gives stable placeholders, takes out patterns and the home path, and never cuts into an opaque field', async () => {
  const { store } = await repository()
  const session = await store.create('s')
  const other = `sk-proj-${noise(48, 'other')}`
  const opaque = { signature: 'abc-user-1-def', encrypted: `x ${KEY}` }
  session.startTurn(`${KEY} ${other} ${KEY} user-1 user-2 user-1 ${homedir()}/notes`)
  session.startStep()
  session.reply([{ type: 'reasoning', text: 'about user-2', ...opaque }, ...text('ok')])
  session.endTurn()
  const { placeholders } = await redact(store, 's', 'clean', { patterns: [/user(-\d)?/] })
  const [prompt, answer] = await messagesOf(store, 'clean')
  const [first, second] = placeholders
  expect(texts([prompt])).toEqual([
    `${first} ${second} ${first} [REDACTED:pattern:1] [REDACTED:pattern:2] [REDACTED:pattern:1] [REDACTED:home]/notes`,
  ])
  expect(answer.content[0]).toEqual({
    type: 'reasoning',
    text: 'about [REDACTED:pattern:2]',
    signature: opaque.signature,
    encrypted: '',
  })
  const fork = await store.fork('clean')
  expect([
    (await (await store.get(fork.id)).request({ format: 'anthropic' })).messages[1].content,
    texts(await messagesOf(store, 's'))[0],
  ]).toEqual([text('ok'), expect.stringContaining(KEY)])
})

test.each(['openai chat', 'openai responses', 'anthropic'])(
  'a redacted recording of %s replays for an agent that sends the real secret again',
  async (name) => {
    const [{ store, staged }, provider] = [await repository(), await weatherProvider()]
    provider.mock.prependFixture({
      match: { predicate: ({ messages }) => messages.filter(({ role }) => role === 'tool').length > 2 },
      response: { content: `Your key is ${KEY}, keep it safe.` },
    })
    const words = { ...WORDS, system: `You work in ${homedir()}/app for customer-7.`, result: `secretly ${KEY}` }
    const agent = (fetch, baseURL, change) =>
      AGENTS[name]({ stream: true, words: { ...words, ...change } }, { fetch, apiKey: 'none', baseURL })
    const recorder = await record(store, 'run')
    await agent(recorder.fetch, name === 'anthropic' ? provider.url : `${provider.url}/v1`)
    await recorder.close()
    await redact(store, 'run', 'clean', { patterns: [/customer-\d/] })
    const committed = staged()
    const pieces = KEY.slice(8)
      .match(/.{4}/g)
      .filter((piece) => committed.includes(piece))
    expect([pieces, await findingsOf(store, { sessions: ['clean'] })]).toEqual([[], []])
    const replayer = await replay(store, 'clean')
    expect(
      (await agent(replayer.fetch, NOWHERE, { system: 'You work in /home/another/app for customer-7.' })).text,
    ).toMatch(/^Your key is \[REDACTED:openai-key:\w+\], keep it safe.$/)
    await replayer.close()
    const changed = agent((await replay(store, 'clean')).fetch, NOWHERE, { result: `openly ${KEY}` })
    await expect(changed).rejects.toSatisfy(({ message }) => message.includes('[[openly]]') && !leaks(message))
  },
)
