import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles, repair, verify } from '../../src/index.ts'
import {
  commitAll,
  contents,
  dsl,
  errorsOf,
  eventsOf,
  findingsOf,
  git,
  messagesOf,
  scriptedSession,
  scriptedTurn,
  segmentFiles,
  tempDir,
  texts,
  writeLines,
} from '../support/index.js'
import { claude } from '../support/other-logs.js'
import { KEYS, leaks, repository, textUnder } from '../support/secrets.js'

const KEY = KEYS.openai(1)
const PASSWORD = 'Winter24!'
const prompts = async (store, id) => texts((await messagesOf(store, id)).filter(({ role }) => role === 'user'))
const codes = async (store, options) =>
  (await findingsOf(store, options)).map(({ severity, code }) => `${severity} ${code}`)

async function extend(store, id, ...words) {
  const session = await store.open(id)
  for (const word of words) await scriptedTurn(session, word)
  await session.close()
}

async function fork(store, parent, id) {
  await (await store.fork(parent, undefined, id)).close()
  await extend(store, id, id)
}

/** A committed session and a fork of it. Then the session logs a key, and is forked again, twice over. */
async function leakyFamily() {
  const world = await repository({ segmentBytes: 2000 })
  const { store, repo } = world
  await scriptedSession(store, 's', ['one'])
  await fork(store, 's', 'early')
  commitAll(repo)
  await extend(store, 's', `use ${KEY}`, 'after')
  await extend(store, 'early', 'more')
  await fork(store, 's', 'late')
  await fork(store, 'late', 'later')
  return world
}

test('in a clone every session opens up to the withheld part, says so, and refuses to go on', async () => {
  const { store, warnings, clone } = await leakyFamily()
  expect(warnings).toEqual([
    expect.stringMatching(/"s" holds a credential \(openai-key, at seq 18\).*dsl redact \S+\/\.dsl\/s NEW/),
  ])
  const cloned = await clone()
  expect(leaks(textUnder(cloned.dir), KEY)).toBe(false)
  expect(await prompts(cloned, 'early')).toEqual(['one', 'early', 'more'])
  for (const id of ['s', 'late', 'later']) {
    expect(await eventsOf(cloned, id)).toEqual((await eventsOf(store, id)).slice(0, 18))
    expect(dsl(cloned, ['show', id])).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/withheld from git from seq 18 on/),
    })
    await expect(cloned.open(id)).rejects.toMatchObject({ code: 'WITHHELD' })
  }
  expect((await cloned.list()).map(({ status }) => status)).toEqual(['completed', 'withheld', 'withheld', 'withheld'])
  expect(await codes(cloned)).toEqual(Array(3).fill('warning WITHHELD'))
  expect(dsl(cloned, ['verify']).status).toBe(0)
  expect(dsl(cloned, ['repair', 'late']).stdout).toContain('nothing to repair')
  await extend(cloned, 'early', 'in the clone')
  await (await cloned.fork('late', 16, 'anew')).close()
  expect(await prompts(cloned, 'anew')).toEqual(['one'])
  expect(await errorsOf(store)).toEqual([])
})

test('git clean -X takes nothing from a fork that holds no secret', async () => {
  const { store, repo } = await leakyFamily()
  git(repo, 'clean', '-fdX')
  expect(await prompts(store, 'early')).toEqual(['one', 'early', 'more'])
  expect(await errorsOf(store)).toEqual([])
})

test('verify names a credential by place and fingerprint, never by value, also in a fork', async () => {
  const { store } = await leakyFamily()
  const { status, stdout } = dsl(store, ['verify', 'later'])
  expect(status).toBe(0)
  expect(stdout).toMatch(/\(seq 18\): this holds a credential \(openai-key\), and it is kept out of git/)
  expect(leaks(stdout, KEY)).toBe(false)
})

test('the withheld part stays out of git, and stays whole, across checkouts and stashes', async () => {
  const { store, repo, clone } = await repository()
  await scriptedSession(store, 's', ['one'])
  commitAll(repo)
  git(repo, 'checkout', '-b', 'feature')
  await extend(store, 's', KEY)
  await (await store.create('fresh', { seed: [{ type: 'session/title', data: { title: KEY } }] })).close()
  git(repo, 'stash', '-u')
  expect(git(repo, 'status', '--porcelain').stdout).toBe('')
  git(repo, 'stash', 'pop')
  commitAll(repo)
  git(repo, 'checkout', 'main')
  expect(await prompts(store, 's')).toEqual(['one'])
  expect(await codes(store)).toEqual(['warning LEFT_OVER'])
  await expect(store.open('s')).rejects.toThrow(/belong to another git commit/)
  expect(leaks(textUnder((await clone()).dir), KEY)).toBe(false)
  git(repo, 'checkout', 'feature')
  expect(await prompts(store, 's')).toEqual(['one', KEY])
})

test('a blob before the secret is committed, and the rules of the user stay', async () => {
  const { store, clone } = await repository()
  const session = await store.create('s')
  fs.writeFileSync(join(store.dir, 's/.gitignore'), '*.bak')
  const blob = session.putBlob(Buffer.from('pixels'), 'image/png')
  session.inject([{ type: 'image', blob }], 'user')
  session.inject([{ type: 'file', blob: session.putBlob(Buffer.from(KEY), 'text/plain') }], 'user')
  await session.close()
  const cloned = await clone()
  expect(fs.readdirSync(join(cloned.dir, 's/blobs'))).toEqual([blob.$blob])
  dsl(store, ['allow', 's'])
  expect(fs.readFileSync(join(store.dir, 's/.gitignore'), 'utf8')).toBe('*.bak\n')
})

test('a stream that only looked like the start of a secret is not withheld once it goes on', async () => {
  const { store, warnings, clone } = await repository()
  const session = await store.create('s')
  session.startTurn('go')
  session.startStep()
  for (const text of ['DB_PASSWORD=proces', 's.env.PASSWORD', '\nA key starts with sk-', 'proj.']) {
    session.chunk({ type: 'text-delta', index: 0, text })
    await session.flush()
  }
  session.reply('done')
  await session.close()
  expect(await eventsOf(await clone(), 's')).toHaveLength(8)
  expect([warnings, await findingsOf(store)]).toEqual([[], []])
})

test('a password that a session has seen is also known where it stands bare in a subagent', async () => {
  const { store, clone } = await repository()
  const first = await store.create('s')
  first.inject(`DB_PASSWORD=${PASSWORD}`, 'user')
  await first.close()
  const session = await store.open('s')
  const child = await session.spawnSubagent('child')
  child.inject(`Log in with ${PASSWORD}`, 'user')
  await session.joinSubagent(child)
  await session.close()
  expect(textUnder((await clone()).dir)).not.toContain(PASSWORD)
  expect(dsl(store, ['export', 'child']).stdout).toContain('Log in with [REDACTED:credential:1]')
})

test('a session that is held whole stays so, with its new forks, and a clone of what git had before still opens', async () => {
  const { store, repo, clone } = await repository()
  await scriptedSession(store, 's', ['one'])
  commitAll(repo)
  // As the first release left a session with a credential.
  const rules = '# Written by dsl: this session, or one that it was forked from, holds a credential.\n*\n'
  fs.writeFileSync(join(store.dir, 's/.gitignore'), rules)
  await extend(store, 's', KEY)
  await (await store.fork('s', 16, 'child')).close()
  const cloned = await clone()
  expect(fs.readFileSync(join(store.dir, 's/.gitignore'), 'utf8')).toBe(rules)
  expect((await cloned.list()).map(({ id, status }) => [id, status])).toEqual([['s', 'withheld']])
  expect(await prompts(cloned, 's')).toEqual(['one'])
})

test('after git commit -a, verify says that git lacks files which the manifest lists', async () => {
  const { store, repo } = await repository()
  await scriptedSession(store, 's', ['one'])
  commitAll(repo)
  await extend(store, 's', 'two')
  expect(await findingsOf(store), 'work that is not staged is no fault').toEqual([])
  git(repo, 'commit', '-am', 'Only tracked files')
  for (const word of ['three', 'four']) {
    expect(await errorsOf(store)).toMatchObject([{ code: 'GIT_INCOMPLETE', file: expect.stringContaining('000017-') }])
    await extend(store, 's', word)
  }
  git(repo, 'add', '-A')
  expect(await findingsOf(store)).toEqual([])
})

test('verify also says when git lacks a blob or a parent', async () => {
  const { store, repo } = await repository()
  const session = await store.create('s')
  session.inject([{ type: 'image', blob: session.putBlob(Buffer.from('pixels'), 'image/png') }], 'user')
  await (await store.fork(session, undefined, 'child')).close()
  git(repo, 'add', '.dsl/child')
  expect(await errorsOf(store)).toMatchObject([{ code: 'GIT_INCOMPLETE', file: join(store.dir, 's/manifest.jsonl') }])
  git(repo, 'add', '.dsl/s/manifest.jsonl', '.dsl/s/segments')
  expect(await errorsOf(store)).toMatchObject([{ code: 'GIT_INCOMPLETE', file: expect.stringContaining('blobs') }])
})

test.each([
  ['key', KEY, KEY],
  ['password', `DB_PASSWORD=${PASSWORD}`, PASSWORD],
])('verify fails if git tracks a %s, and a false alarm can be allowed for good', async (_kind, written, value) => {
  const { store, repo, warnings, clone } = await repository()
  await scriptedSession(store, 's', [written])
  await fork(store, 's', 'child')
  git(repo, 'add', '-f', '.dsl/s/segments')
  const [{ fingerprint, ...finding }] = await errorsOf(store, { sessions: ['child'] })
  expect(finding).toMatchObject({ code: 'CREDENTIAL', seq: 2, problem: expect.stringContaining('git tracks') })
  git(repo, 'rm', '-rf', '--cached', '.dsl/s')
  expect(dsl(store, ['allow', 'child', fingerprint]).stderr).toContain('git will now add s, child.')
  const allowed = fs.readFileSync(join(store.dir, 'allowed-secrets'), 'utf8')
  expect(allowed).toMatch(value === KEY ? `${fingerprint}\n` : /^s \d+ \[\[2,\d+,12,21\]\]\n$/)
  await scriptedSession(store, 'again', [written])
  const cloned = await clone()
  expect(warnings).toHaveLength(1)
  expect(await prompts(cloned, 'again')).toEqual([written])
  expect(await findingsOf(cloned)).toEqual([])
  expect(dsl(cloned, ['export', 'child']).stdout).toContain(value)
})

test('allowing one of two secrets keeps the session and its forks withheld', async () => {
  const { store, clone } = await repository()
  await scriptedSession(store, 's', [KEY])
  await fork(store, 's', 'child')
  await extend(store, 's', KEYS.github(1))
  const [{ findings }] = await verify(store, { sessions: ['s'] })
  expect(dsl(store, ['allow', 's', findings[0].fingerprint]).stderr).toContain('s is still kept out of git')
  const cloned = await clone()
  expect(leaks(textUnder(cloned.dir), KEYS.github(1))).toBe(false)
  expect(await errorsOf(cloned)).toEqual([])
})

test.each(['ours', 'theirs'])(
  'repair after a merge keeps both sides, and the secret of %s out of git',
  async (leaky) => {
    const { store, repo, clone } = await repository()
    await scriptedSession(store, 's', ['one'])
    commitAll(repo)
    const elsewhere = await clone()
    await extend(elsewhere, 's', 'clear')
    commitAll(dirname(elsewhere.dir))
    const session = await store.open('s')
    session.inject([{ type: 'file', blob: session.putBlob(Buffer.from(KEY), 'text/plain') }], 'user')
    await scriptedTurn(session, KEY)
    await session.close()
    commitAll(repo)
    git(repo, 'fetch', dirname(elsewhere.dir), 'main:other')
    if (leaky === 'theirs') git(repo, 'checkout', 'other')
    git(repo, 'merge', leaky === 'theirs' ? 'main' : 'other')
    await repair(store, 's')
    const [held, clear] = leaky === 'ours' ? ['s', 's-branch-1'] : ['s-branch-1', 's']
    expect((await prompts(store, held)).at(-1)).toBe(KEY)
    const cloned = await clone()
    expect(leaks(textUnder(cloned.dir), KEY)).toBe(false)
    expect(await prompts(cloned, clear)).toEqual(['one', 'clear'])
    expect(await prompts(cloned, held)).toEqual(['one'])
    expect(await errorsOf(cloned)).toEqual([])
    expect(await errorsOf(store)).toEqual([])
  },
)

test('a repair in a clone leaves the withheld part listed, and one at home keeps it withheld', async () => {
  const { store, clone } = await leakyFamily()
  const cloned = await clone()
  const before = contents(cloned.dir)
  fs.appendFileSync(join(cloned.dir, 's/manifest.jsonl'), '\n')
  await repair(cloned, 's')
  expect(contents(cloned.dir)).toEqual(before)
  const file = segmentFiles(store, 's').find((path) => fs.readFileSync(path, 'utf8').includes(KEY))
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"step/start"', '"step/stark"'))
  expect((await repair(store, 's')).map(({ id }) => id)).toEqual(['s', 'late', 'later'])
  const again = await clone()
  expect(leaks(textUnder(again.dir), KEY)).toBe(false)
  expect(await codes(again)).toEqual(Array(3).fill('warning WITHHELD'))
})

test('a password that was given bare is withheld once it turns out to be one, with the forks made meanwhile', async () => {
  const { store, clone } = await repository()
  await scriptedSession(store, 's', ['one'])
  await fork(store, 's', 'early')
  await extend(store, 's', `Log in with ${PASSWORD}`)
  await fork(store, 's', 'closed')
  const live = await store.fork('s', undefined, 'live')
  await extend(store, 's', `DB_PASSWORD=${PASSWORD}`)
  await live.close()
  const cloned = await clone()
  expect(textUnder(cloned.dir)).not.toContain(PASSWORD)
  expect(await errorsOf(cloned)).toEqual([])
  expect(await prompts(cloned, 'early')).toEqual(['one', 'early'])
  expect(await prompts(cloned, 'closed')).toEqual(['one'])
  expect((await findingsOf(store, { sessions: ['s'] })).map(({ seq }) => seq)).toEqual([18, 34])
  expect(dsl(store, ['export', 'closed']).stdout).not.toContain(PASSWORD)
})

test('a password that an imported subagent finds is withheld where its parent repeats it', async () => {
  const [{ store, clone }, dir] = [await repository(), tempDir()]
  const report = claude.user('r', 'a', [{ type: 'tool_result', tool_use_id: 't', content: `It is ${PASSWORD}` }], {
    toolUseResult: { agentId: 'x' },
  })
  writeLines(join(dir, 'main.jsonl'), [
    claude.user('u', null, 'Find it'),
    claude.says('a', 'u', 'm', claude.use('t')),
    report,
  ])
  writeLines(join(dir, 'agent.jsonl'), [
    claude.user('c', null, `DB_PASSWORD=${PASSWORD}`, { isSidechain: true, agentId: 'x' }),
  ])
  await importFiles(store, [dir])
  expect(textUnder((await clone()).dir)).not.toContain(PASSWORD)
  expect((await findingsOf(store, { sessions: ['main'] })).map(({ code }) => code)).toEqual(['CREDENTIAL'])
})

test("a parent that is opened again still knows its subagent's password", async () => {
  const { store, clone } = await repository()
  const session = await store.create('s')
  const child = await session.spawnSubagent('child')
  child.inject(`DB_PASSWORD=${PASSWORD}`, 'user')
  await Promise.all([child.close(), session.close()])
  await extend(store, 's', `It is ${PASSWORD}`)
  expect(textUnder((await clone()).dir)).not.toContain(PASSWORD)
})

test('repair withholds a credential that was stored before the rules knew it', async () => {
  const { store, clone } = await repository()
  await scriptedSession(store, 's', ['one'])
  await extend(store, 's', `DB_PASSWORD=${PASSWORD}`)
  const manifest = join(store.dir, 's/manifest.jsonl')
  fs.writeFileSync(manifest, fs.readFileSync(manifest, 'utf8').replace(/.*"withheld".*\n/, ''))
  fs.rmSync(join(store.dir, 's/.gitignore'))
  expect(dsl(store, ['verify']).stdout).toMatch(/nothing keeps it out of git.*\n.*"dsl repair s" withholds it/)
  await repair(store, 's')
  const cloned = await clone()
  expect(textUnder(cloned.dir)).not.toContain(PASSWORD)
  expect(await prompts(cloned, 's')).toEqual(['one'])
})

test('withheld files that a checkout leaves behind are named, and rm removes them', async () => {
  const { store, repo } = await repository()
  await scriptedSession(store, 'other')
  commitAll(repo)
  git(repo, 'checkout', '-b', 'feature')
  await scriptedSession(store, 's', [KEY])
  commitAll(repo)
  git(repo, 'checkout', 'main')
  for (const command of ['append', 'show'])
    expect(dsl(store, [command, 's']).stderr).toMatch(/withheld part.*"dsl rm s"/)
  expect(dsl(store, ['rm', 's']).status).toBe(0)
  expect(fs.existsSync(join(store.dir, 's'))).toBe(false)
})

test('a branch that repair makes in a clone knows that its withheld part is absent', async () => {
  const { store, repo, clone } = await repository()
  await scriptedSession(store, 's', ['one'])
  const cloned = await clone()
  await extend(store, 's', 'mine', KEY)
  commitAll(repo)
  await extend(cloned, 's', 'theirs')
  commitAll(dirname(cloned.dir))
  git(dirname(cloned.dir), 'pull', '--no-rebase')
  await repair(cloned, 's')
  expect((await cloned.list()).map(({ status }) => status)).toEqual(['completed', 'withheld'])
  await expect(cloned.open('s-branch-1')).rejects.toMatchObject({ code: 'WITHHELD' })
})

// In UTF-8, the second byte of à is that of a no-break space.
test.each(['Voilà2024xQ', `${'错误'.repeat(40)}2024xQ`])('a password outside ASCII is found: %s', async (password) => {
  const { store, clone } = await repository()
  await scriptedSession(store, 's', [`connect to postgres://app:${password}@db.internal/shop`])
  expect([await codes(store), textUnder((await clone()).dir).includes('2024xQ')]).toEqual([
    ['warning CREDENTIAL'],
    false,
  ])
})
