// What git gets of a fixture, and what git's commands take away from it.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { openStore, record, recordCommand, repair, verify, withRecording } from '../../src/index.ts'
import {
  commitAll,
  dsl,
  errorsOf,
  eventsOf,
  filesUnder,
  findingsOf,
  git,
  scriptedSession,
  scriptedTurn,
  tempDir,
} from '../support/index.js'
import { completion, rawServer } from '../support/provider.js'
import { chat, send } from '../support/replaying.js'
import { KEYS, repository, textUnder } from '../support/secrets.js'

const KEY = KEYS.openai(1)
/** It stands for a secret that no rule finds. */
const MISSED = 'the door opens with 7 4 1 9'
const fetch = async () => completion({ content: 'ok' })
const system = (content) => ({ role: 'system', content })

/** One conversation with these prompts, and a side call if `aside` is given. */
const talk = (prompts, aside) => async (fetchOfRun) => {
  const history = [system('Help.')]
  for (const prompt of prompts) history.push(prompt, await send(fetchOfRun, chat(...history, prompt)))
  if (aside) await send(fetchOfRun, chat(system('Write a title.'), aside))
}

const recordAs = (store, agent, id = 'run') =>
  withRecording(join(store.dir, id), (recording) => agent(recording.fetch), { mode: 'update', fetch, onNotice() {} })

const history = (repo) => git(repo, 'log', '--all', '-p', '--text').stdout
const holders = (dir, value) => filesUnder(dir).filter((file) => fs.readFileSync(file, 'latin1').includes(value))
const textOf = (store) => fs.readFileSync(join(store.dir, 'run/transcript.txt'), 'utf8')

describe('git having only part of a fixture', () => {
  test.each([
    ['*.jsonl', 'manifest.jsonl'],
    ['segments/', 'segments'],
    ['linked', 'linked'],
    ['*.txt', 'ignore.txt'],
  ])('is an error that names the rule %s', async (rule, lacking) => {
    const { store, repo } = await repository()
    fs.writeFileSync(join(repo, '.gitignore'), `node_modules\n${rule}\n`)
    await recordAs(store, talk(['one'], 'one'))
    fs.writeFileSync(join(store.dir, 'run/ignore.txt'), 'user\n')
    expect(await errorsOf(store), 'git has nothing of it yet').toEqual([])
    commitAll(repo)
    const [error] = await errorsOf(store)
    expect(error).toMatchObject({ code: 'GIT_INCOMPLETE', file: expect.stringContaining(lacking) })
    expect(error.remedy).toContain(`"${rule}" in .gitignore:2`)
    fs.appendFileSync(join(repo, '.gitignore'), `${/"(!.*?)"/.exec(error.remedy)[1]}\n`)
    git(repo, 'add', '-A')
    expect(await errorsOf(store), 'after the remedy').toEqual([])
  })

  test('is an error in the clone too, beside a sound session', async () => {
    const { store, repo, clone } = await repository()
    await scriptedSession(store, 'sound')
    commitAll(repo)
    fs.writeFileSync(join(repo, '.gitignore'), '*.jsonl\n')
    await recordAs(store, talk(['one']))
    const { status, stdout } = dsl(await clone(), ['verify'])
    expect(stdout).toMatch(/FAILED +run\n.*manifest[^]*\.gitignore/)
    expect(status).toBe(1)
  })
})

describe('a committed fixture that is recorded again, and is now withheld', () => {
  test.each([
    ['its conversation', talk(['one', `${KEY} and ${MISSED}`])],
    ['a side call', talk(['one'], `${KEY} and ${MISSED}`)],
  ])('gives git nothing of the withheld part of %s', async (_where, agent) => {
    const { store, repo, clone } = await repository()
    await recordAs(store, talk(['first']))
    commitAll(repo)
    await recordAs(store, agent)
    expect(await errorsOf(store)).toEqual([])
    const cloned = await clone()
    expect(history(repo)).not.toContain(MISSED)
    expect(textOf(cloned)).toMatch(/\| one\n[^]*withheld from git/)
    expect(await errorsOf(cloned)).toEqual([])
  })

  test('gets its whole text and its command back once the alarm proves false', async () => {
    const { store, repo, clone } = await repository()
    const upstream = await rawServer(({ response }) => response.end('{"choices":[{"message":{"content":"ok"}}]}'))
    const agent = join(tempDir(), 'pi')
    const program = `fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST',
      body: JSON.stringify({ messages: [{ role: 'user', content: process.argv.at(-1) }] }) })`
    fs.writeFileSync(agent, `#!${process.execPath}\n${program}`, { mode: 0o755 })
    const env = { PATH: process.env.PATH, HOME: tempDir() }
    const run = (prompt) =>
      recordCommand(store, 'run', { command: [agent, '-p', prompt], cwd: repo, env, upstream, force: true })
    git(repo, 'commit', '--allow-empty', '-m', 'Start')
    await run('first')
    commitAll(repo)
    await run(`${KEY} and ${MISSED}`)
    commitAll(repo)
    expect(history(repo)).not.toContain(MISSED)
    expect(dsl(store, ['allow', 'run']).status).toBe(0)
    const cloned = await clone()
    expect(textOf(cloned)).toContain(MISSED)
    expect(fs.readFileSync(join(cloned.dir, 'run/command.json'), 'utf8')).toContain(MISSED)
    expect(await findingsOf(cloned)).toEqual([])
  })
})

describe('a rule that holds a credential', () => {
  test.each([
    ['a key', new RegExp(KEY.replaceAll('-', '\\-')), KEY.slice(-30)],
    ['a password of the log', /Winter\.2031/, 'Winter'],
  ])('is not saved: %s', async (_kind, rule, secret) => {
    const { store, repo, warnings } = await repository()
    const upstream = await rawServer(({ response }) => response.end('{}'))
    const body = JSON.stringify(chat('postgres://app:Winter.2031@db/shop'))
    const command = [
      process.execPath,
      '-e',
      `fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body: '${body}' })`,
    ]
    await recordCommand(store, 'run', { command, cwd: repo, env: {}, upstream, ignore: [rule, 'user'] })
    const saved = fs.readFileSync(join(store.dir, 'run/ignore.txt'), 'utf8')
    expect(saved).toContain('\nuser\n')
    expect(saved).not.toContain(secret)
    expect(warnings.at(-1)).toMatch(/rule .* holds a credential/)
    expect(warnings.join()).not.toContain(secret)
  })

  test('fails verify if it was written by hand, and is masked in a redacted copy', async () => {
    const { store } = await repository()
    await recordAs(store, talk(['one']))
    fs.writeFileSync(join(store.dir, 'run/ignore.txt'), `user\n/${KEY.replaceAll('-', '\\-')}/\n`)
    expect(await errorsOf(store)).toMatchObject([
      { code: 'CREDENTIAL', file: expect.stringMatching(/ignore.txt$/), line: 2 },
    ])
    expect(dsl(store, ['redact', 'run', 'clean']).status).toBe(0)
    expect(textUnder(join(store.dir, 'clean'))).not.toContain(KEY.slice(-30))
  })
})

describe('a withheld part that has lost its .gitignore, as by cp -r fixture/* other/', () => {
  async function copied(write) {
    const world = await repository()
    await write(world.store)
    fs.rmSync(join(world.store.dir, 's/.gitignore'))
    return world
  }

  test('fails verify until it is repaired', async () => {
    const { store } = await copied((one) => scriptedSession(one, 's', ['one', KEY]))
    expect(dsl(store, ['verify'])).toMatchObject({ status: 1, stdout: expect.stringContaining('nothing keeps it out') })
    expect(dsl(store, ['repair', 's']).stdout).toContain('it is now withheld from git')
    expect(dsl(store, ['verify']).status).toBe(0)
  })

  test('fails too if it only ends in what may be a credential', async () => {
    const { store } = await copied(async (one) => {
      const session = await one.create('s')
      session.startTurn('go')
      session.startStep()
      session.chunk({ type: 'text-delta', index: 0, text: KEY.slice(0, 30) })
      await session.close()
    })
    expect(dsl(store, ['verify']).status).toBe(1)
    await repair(store, 's')
    expect(dsl(store, ['verify']).status).toBe(0)
  })

  test("passes where the repository's own rules ignore the store", async () => {
    const { store, repo } = await copied((one) => scriptedSession(one, 's', [KEY]))
    fs.writeFileSync(join(repo, '.gitignore'), '.dsl/\n')
    expect(dsl(store, ['verify'])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('it is kept out of git'),
    })
  })
})

describe('a withheld part that git deletes', () => {
  const all = async (store) => Promise.all(store.ids().map((id) => eventsOf(store, id)))

  test('with git clean -X comes back with repair, with its blobs, its side calls and its forks', async () => {
    const { store, repo, clone } = await repository()
    await recordAs(store, talk(['one', KEY], KEY))
    const fork = await store.fork('run', undefined, 'fork')
    fork.inject([{ type: 'file', blob: fork.putBlob(Buffer.from('notes'), 'text/plain') }], 'user')
    await fork.close()
    const before = await all(store)
    commitAll(repo)
    git(repo, 'clean', '-fdX')
    expect(holders(store.dir, KEY)).toEqual([])
    expect(dsl(store, ['show', 'run']).stderr).toContain('"dsl repair run" brings it back')
    expect(dsl(store, ['repair', 'run']).stdout).toContain('run: restored')
    expect(await all(store)).toEqual(before)
    expect(await errorsOf(store)).toEqual([])
    expect(textUnder((await clone()).dir)).not.toContain(KEY)
  })

  test('comes back although a copy of its folder has been removed, and although it was renamed', async () => {
    const { store, repo } = await repository()
    await recordAs(store, talk(['one', KEY]))
    const before = await eventsOf(store, 'run')
    fs.cpSync(join(store.dir, 'run'), join(store.dir, 'twin'), { recursive: true })
    await repair(store, 'twin')
    await store.remove('twin')
    fs.renameSync(join(store.dir, 'run'), join(store.dir, 'moved'))
    commitAll(repo)
    git(repo, 'clean', '-fdX')
    await repair(store, 'moved')
    expect(await eventsOf(store, 'moved')).toEqual(before)
    await store.remove('moved')
    expect(holders(repo, KEY)).toEqual([])
  })

  test('comes back on its branch after the fixture was recorded again on another', async () => {
    const { store, repo } = await repository()
    const versions = {}
    for (const [branch, prompts] of Object.entries({ first: [KEY, 'old'], second: ['one', 'two', KEY, 'new'] })) {
      git(repo, 'checkout', '-b', branch)
      await recordAs(store, talk(prompts))
      versions[branch] = await eventsOf(store, 'run')
      commitAll(repo)
    }
    for (const branch of ['first', 'second']) {
      git(repo, 'checkout', branch)
      await repair(store, 'run')
      expect(await eventsOf(store, 'run')).toEqual(versions[branch])
      commitAll(repo)
    }
    expect(history(repo)).not.toContain(KEY)
  })

  test('leaves no copy after a new recording, if no commit has the old one', async () => {
    const { store, repo } = await repository()
    await recordAs(store, talk([KEY]))
    await recordAs(store, talk(['two']))
    expect(holders(repo, KEY)).toEqual([])
  })

  test('with its worktree comes back in another, also if its writer never closed it', async () => {
    const { store, repo } = await repository()
    git(repo, 'commit', '--allow-empty', '-m', 'Start')
    const worktree = join(tempDir(), 'feature')
    git(repo, 'worktree', 'add', worktree)
    const there = await openStore(join(worktree, '.dsl'), { onWarning() {} })
    const session = await there.create('s')
    for (const prompt of ['one', KEY, 'three']) await scriptedTurn(session, prompt)
    await session.flush()
    const before = await all(there)
    commitAll(worktree)
    expect(git(repo, 'worktree', 'remove', worktree).status).toBe(0)
    git(repo, 'merge', 'feature')
    await repair(store, 's')
    expect(await all(store)).toEqual(before)
    await session.close().catch(() => {})
  })

  test('comes back whole if it was withheld whole', async () => {
    const { store, repo } = await repository()
    const recorder = await record(store, 'run', { fetch, meta: { key: KEY } })
    await talk(['one'])(recorder.fetch)
    await recorder.close()
    const before = await all(store)
    git(repo, 'clean', '-fdX')
    expect(dsl(store, ['repair', 'run']).status).toBe(0)
    expect(await all(store)).toEqual(before)
    expect(git(repo, 'status', '--porcelain', '-uall').stdout).not.toContain('run')
  })

  test.each([
    ['rm', (store) => dsl(store, ['rm', 'run'])],
    ['rm after git clean -X', (store) => (git(dirname(store.dir), 'clean', '-fdX'), dsl(store, ['rm', 'run']))],
    ['rm after rm -r', (store) => (fs.rmSync(join(store.dir, 'run'), { recursive: true }), dsl(store, ['rm', 'run']))],
    ['a new recording and rm', async (store) => (await recordAs(store, talk(['two'])), dsl(store, ['rm', 'run']))],
  ])('leaves no copy after %s', async (_how, remove) => {
    const { store, repo } = await repository()
    await recordAs(store, talk([KEY], KEY))
    commitAll(repo)
    expect(holders(join(repo, '.git'), KEY)).not.toEqual([])
    await remove(store)
    expect(holders(repo, KEY)).toEqual([])
  })
})

describe('after git clean -fd, an uncommitted fixture that is withheld', () => {
  async function cleaned(agent) {
    const world = await repository()
    git(world.repo, 'commit', '--allow-empty', '-m', 'Start')
    await recordAs(world.store, agent)
    const before = await eventsOf(world.store, 'run')
    git(world.repo, 'clean', '-fd')
    return { ...world, before }
  }

  test('comes back with a side call that was not withheld', async () => {
    const { store } = await cleaned(async (fetchOfRun) => {
      await talk(['one'], 'A title, please.')(fetchOfRun)
      await talk(['one', KEY])(fetchOfRun)
    })
    await repair(store, 'run')
    expect(JSON.stringify(await eventsOf(store, 'run-sub-1'))).toContain('A title, please.')
  })

  test('blames no commit, and comes back with repair', async () => {
    const { store, before } = await cleaned(talk(['one', KEY]))
    const { stderr } = dsl(store, ['show', 'run'])
    expect(stderr).toContain('"dsl repair run"')
    expect(stderr).not.toContain('commit')
    expect(dsl(store, ['repair', 'run']).status).toBe(0)
    expect(await eventsOf(store, 'run')).toEqual(before)
    expect((await verify(store)).map(({ ok }) => ok)).toEqual([true])
  })

  test.each([
    ['its conversation', talk(['one', KEY])],
    ['a side call', talk(['one'], KEY)],
  ])('can be recorded anew, and rm then removes what was withheld of %s', async (_where, agent) => {
    const { store, repo } = await cleaned(agent)
    await recordAs(store, talk(['two']))
    expect(await findingsOf(store)).toEqual([])
    expect(dsl(store, ['rm', 'run']).status).toBe(0)
    expect(holders(repo, KEY)).toEqual([])
  })
})

test('a side call that quotes a withheld part is withheld too, until the alarm is found false', async () => {
  const { store, repo } = await repository()
  await recordAs(store, talk(['one', KEY, MISSED], `Sum up: ${MISSED}`))
  commitAll(repo)
  expect(history(repo)).not.toContain(MISSED)
  expect(dsl(store, ['allow', 'run']).status).toBe(0)
  commitAll(repo)
  expect(git(repo, 'grep', '-la', MISSED).stdout).toContain('linked/sub-1/segments')
})

test.each(['skip: sshpass -p Blue44Horse*', 'skip: PGPASSWORD=Blue45Horse*', 'output: mysql -uroot -pBlue42Horse*'])(
  'the rule "%s" fails verify',
  async (rule) => {
    const { store } = await repository()
    await recordAs(store, talk(['one']))
    fs.writeFileSync(join(store.dir, 'run/ignore.txt'), `${rule}\n`)
    expect(await errorsOf(store)).toMatchObject([{ code: 'CREDENTIAL', line: 1 }])
  },
)
