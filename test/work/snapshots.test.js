// What a recording holds of the working files. The agent and the model are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { importFiles, openStore, redact, repair } from '../../src/index.ts'
import { contents, errorsOf, eventsOf, filesUnder, findingsOf } from '../support/index.js'
import { KEYS } from '../support/secrets.js'
import { bash, COMMAND, project, SUBTASK } from '../support/work.js'

const fixtureBytes = (host, id = 'work') => Object.values(contents(join(host.cwd, 'fixtures', id))).join('\n')
const pathsOf = (entries = []) => entries.map(({ path }) => path)

async function textsOf(host, entries) {
  const log = await (await host.store()).get('work')
  const texts = entries.map(async ({ path, blob }) => [path, blob && Buffer.from(await log.blob(blob)).toString()])
  return Object.fromEntries(await Promise.all(texts))
}

describe('a snapshot', () => {
  test('lists what a step changed, with the starting content, and names the step that started from it', async () => {
    const host = await project({ 'a.txt': 'one\n', 'b.txt': 'bee\n', 'same.txt': 'same\n' })
    await host.record(['cat a.txt', 'echo two > a.txt; rm b.txt; echo new > c.txt; touch same.txt', 'echo one > a.txt'])
    const [start, changed, back, ...rest] = await host.snapshots()
    expect(start).toMatchObject({
      base: { id: host.sh('git rev-parse HEAD').trim() },
      head: { branch: 'main' },
    })
    expect(start.files).toBeUndefined()
    expect(changed.step).toMatchObject({ turn: 1, step: 3 })
    expect(await textsOf(host, changed.files)).toEqual({ 'a.txt': 'two\n', 'b.txt': undefined, 'c.txt': 'new\n' })
    expect(await textsOf(host, changed.before.files)).toEqual({ 'a.txt': 'one\n', 'b.txt': 'bee\n' })
    expect(await textsOf(host, back.files)).toEqual({ 'a.txt': 'one\n' })
    expect(rest).toEqual([])
    expect(await findingsOf(await host.store())).toEqual([])
  })

  test("has the starting content as the checkout had it, after git's conversions", async () => {
    const host = await project({ '.gitattributes': '*.bat eol=crlf\n', 'run me.bat': 'one\r\n' })
    await host.record([String.raw`printf 'two\r\n' >> 'run me.bat'`])
    expect(await textsOf(host, (await host.snapshots())[1].before.files)).toEqual({ 'run me.bat': 'one\r\n' })
    await host.clone().expectPass()
  })

  test('is inherited by a fork at its step, and not by one at the step before', async () => {
    const host = await project()
    await host.record(['echo two > a.txt', 'echo three > a.txt'])
    const store = await host.store()
    for (const [at, count] of Object.entries({ 1.1: 1, 1.2: 2, 1.3: 3 })) {
      await (await store.fork('work', at, `at-${at}`, { midTurn: 'close' })).close()
      expect(await host.snapshots(`at-${at}`), at).toHaveLength(count)
    }
  })

  test("of a subagent's step is in the main session's chain", async () => {
    const host = await project()
    host.script.subagent = ['echo sub > a.txt']
    await host.record([[['Agent', { prompt: SUBTASK }]], 'echo main >> a.txt'])
    const { tie } = (await (await host.store()).get('work-sub-1')).header.meta.subagentOf
    const steps = (await host.snapshots()).map(({ step }) => step && [step.step, step.tie])
    expect(steps).toEqual([undefined, [2, tie], [3, undefined]])
    await host.clone().expectPass()
  })

  test("leaves the user's index, refs and objects as they were, and needs no lock", async () => {
    const host = await project()
    host.sh('touch -d tomorrow a.txt && echo new > b.txt && touch .git/index.lock')
    const stateOf = () => filesUnder(join(host.cwd, '.git')).map((file) => [file, fs.statSync(file).mtimeMs])
    const before = stateOf()
    await host.record(['echo two > a.txt', 'cat b.txt'])
    await host.expectPass()
    expect(stateOf()).toEqual(before)
  })

  test('that git fails to take is left out with a warning, and the next one has its changes', async () => {
    const host = await project()
    await host.record(['echo two > a.txt; mv .git/HEAD .git/aside', 'mv .git/aside .git/HEAD'])
    expect(host.notices).toEqual([expect.stringContaining('a snapshot of the files was left out')])
    expect((await host.snapshots())[1]).toMatchObject({ step: { step: 3 }, files: [{ path: 'a.txt' }] })
  })

  test('of three small edits adds less than 100 KB', async () => {
    const files = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`src/${at}.js`, `// ${at}\n`.repeat(300)]))
    const host = await project(files)
    const steps = [1, 2, 3].map((at) => `echo edit >> src/${at}.js`)
    await host.record(steps)
    await host.record(steps, { id: 'bare', files: false })
    expect(fixtureBytes(host).length - fixtureBytes(host, 'bare').length).toBeLessThan(100_000)
  })
})

describe("a person's own change", () => {
  test("while the model works is told from the tool's, and is applied in a replay", async () => {
    const host = await project({ 'a.txt': 'one\n', 'b.txt': 'bee\n' })
    const edit = async () => {
      await sleep(400)
      host.write({ 'a.txt': 'by hand\n' })
      await sleep(100)
      return 'cat a.txt > b.txt'
    }
    await host.record(['true', edit])
    const marks = (await host.snapshots()).slice(1).map(({ byUser, files }) => [byUser, pathsOf(files)])
    expect(marks).toEqual([
      [true, ['a.txt']],
      [undefined, ['b.txt']],
    ])
    await host.clone().expectPass()
  })

  test('between two turns, a commit too, is applied in a replay', async () => {
    const host = await project()
    const command = ['claude', 'Do the work.']
    const [stdin, stdout] = [new PassThrough(), new PassThrough()]
    stdout.once('data', () => {
      host.sh('echo mine > a.txt && git commit -qam Mine && echo private > diary.txt')
      stdin.end('Go on.\n')
    })
    await host.record([undefined, 'git log --oneline && git status --short && cat a.txt'], { command, stdin, stdout })
    expect((await host.snapshots())[1]).toMatchObject({ byUser: true, commits: [{ files: [{ path: 'a.txt' }] }] })
    expect(fixtureBytes(host)).not.toContain('private\n')
    await host.clone().expectPass({ command, stdin: new PassThrough().end('Go on.\n') })
  })
})

describe('an untracked file', () => {
  const NOTES = { 'notes.txt': 'A private thought.\n' }

  test('that the run only lists is in the log by name, and a restore takes it from the checkout or makes it empty', async () => {
    const host = await project()
    host.write(NOTES)
    const { omitted } = await host.record(['ls -l && git status'])
    expect(omitted).toEqual({ private: ['notes.txt'] })
    expect(fixtureBytes(host)).not.toContain('private thought')
    expect((await host.expectPass()).report.files).toEqual({ 'name-only': ['notes.txt'] })
    expect((await host.clone().expectPass()).report.files).toEqual({ empty: ['notes.txt'] })
  })

  test.each([
    ['named by a command', ['true', 'cd sub && wc -c ../notes.txt']],
    ['named by a tool', [[['Read', { file_path: 'notes.txt' }]]]],
    ['changed', ['echo more | tee -a *.txt && wc -c *.txt']],
    ['committed', ['git add -A && git commit -m All']],
  ])('that is %s has its starting content in the log', async (_how, steps) => {
    const host = await project({ 'sub/a': '' })
    host.write(NOTES)
    expect((await host.record(steps)).omitted).toEqual({})
    expect((await host.clone().expectPass()).report.files).toEqual({})
  })

  test('that the prompt names has its content in the log', async () => {
    const host = await project()
    host.write(NOTES)
    await host.record([], { command: ['claude', '-p', 'Follow @notes.txt, please.'] })
    expect(fixtureBytes(host)).toContain('private thought')
  })

  test.each([
    ['notes.txt', 'echo notes.txt >> list.txt'],
    ['notes.txt', 'ls notes.txt | tee .gitignore'],
    ['.env', 'test -f .env'],
    ['.env', 'echo PORT=1 >> .env'],
  ])('called %s stays private after `%s`', async (name, step) => {
    const host = await project()
    host.write({ [name]: NOTES['notes.txt'] })
    await host.record([step])
    expect(fixtureBytes(host)).not.toContain('private thought')
  })

  test('that the person moves away and back stays private', async () => {
    const host = await project()
    host.write(NOTES)
    const [stdin, stdout] = [new PassThrough(), new PassThrough()]
    const moves = ['mv notes.txt ..', 'mv ../notes.txt .']
    stdout.on('data', () => (moves.length > 0 ? stdin.write(`${host.sh(moves.shift())}Go on.\n`) : stdin.end()))
    await host.record([], { command: ['claude', 'Hello.'], stdin, stdout })
    expect((await host.snapshots()).map(({ files }) => files[0].kind)).toEqual(['file', 'absent', 'file'])
    expect(fixtureBytes(host)).not.toContain('private thought')
  })

  test('that was ignored until the run changed the rules stays private', async () => {
    const host = await project({ '.gitignore': 'notes.txt\n' })
    host.write(NOTES)
    await sleep(20)
    await host.record(['echo > .gitignore', 'git status --short'])
    expect(fixtureBytes(host)).not.toContain('private thought')
  })
})

test('work in another worktree during the run stays out of the log', async () => {
  const host = await project()
  host.sh(
    'git worktree add -qb private-plans ../other && cd ../other && echo A plan. > plan.txt && git add -A && git commit -qm Plan',
  )
  await host.record([() => `${host.sh('git -C ../other commit -q --allow-empty -m More')}git status`, 'true'])
  expect(fixtureBytes(host)).not.toMatch(/A plan|private-plans/)
})

test('large files, nested repositories and stores are left out and named, and git status still replays', async () => {
  const host = await project({ 'a.txt': 'one\n', '.gitignore': 'out/\n' })
  await host.record([], { id: 'earlier' })
  host.write({ 'big.bin': Buffer.alloc(5 * 1024 * 1024 + 1), 'out/built.js': 'built', 'nested/x': 'x' })
  host.sh('git -C nested init -q && mkdir -p logs/old')
  const { omitted } = await host.record(['git status && ls -la . logs', 'test -f big.bin'])
  expect(omitted).toEqual({
    'file-size': ['big.bin'],
    repository: ['nested'],
    store: expect.arrayContaining(['fixtures/earlier/manifest.jsonl']),
  })
  expect(host.notices).toContain('In the log by name only (over 5 MiB): big.bin.')
  expect((await host.snapshots())[0].ignored.added).toEqual(['out'])
  expect(fs.existsSync(join(host.cwd, 'fixtures/work/blobs'))).toBe(false)
  await host.expectPass()
  await host.clone().expectPass()
})

test('past the total limit, files are in the log by name', async () => {
  const host = await project()
  const { omitted } = await host.record(['for i in $(seq 21); do yes $i | head -c 5242880 > $i.dat; done'])
  expect(omitted['total-size']).toHaveLength(1)
})

describe('files are not captured', () => {
  test.each([
    ['outside git', 'rm -rf .git', 'this is no git checkout'],
    ['before the first commit', 'rm -rf .git && git init -q', 'the checkout has no commit yet'],
  ])('%s, and the user is told', async (_where, setUp, reason) => {
    const host = await project()
    host.sh(setUp)
    expect((await host.record([])).hasFiles).toBe(false)
    expect(host.notices).toEqual([expect.stringContaining(`Recording without files, since ${reason}`)])
  })

  test('in the home directory', async () => {
    const host = await project()
    await host.record([], { env: { ...host.env, HOME: host.cwd } })
    expect(host.notices).toEqual([expect.stringContaining('the checkout is the home directory')])
    expect(await host.snapshots()).toEqual([])
  })

  test('for a program of your own unless they are asked for, and it replays in place all the same', async () => {
    const host = await project()
    const command = ['node', join(host.root, 'bin/claude'), '-p', 'Go.']
    expect((await host.record(['true'], { command, id: 'bare' })).hasFiles).toBe(false)
    expect((await host.record(['echo two >> a.txt'], { command, files: true })).hasFiles).toBe(true)
    await host.expectPass({ command })
    expect(host.read('a.txt')).toBe('one\ntwo\ntwo\n')
  })
})

describe('a fixture with files', () => {
  async function recorded() {
    const host = await project()
    host.sh(
      `git switch -qc feature && echo "See ${host.home}/docs, order 1234" > b.txt && git add -A && git commit -qm Feature`,
    )
    await host.record(['git log --oneline', 'cat b.txt >> a.txt && git commit -qam More && git log -1 --format=%H'])
    return host
  }

  test('is withheld from git if a file holds a credential, though the model never saw it', async () => {
    const host = await project()
    const key = Object.values(KEYS)[0]('file')
    host.write({ 'a.txt': `${key}\n` })
    await host.record([])
    expect(host.notices).toEqual([expect.stringMatching(/holds a credential.*dsl redact \S*shop\/fixtures\/work /)])
    host.sh('git add fixtures')
    expect(host.sh(`git grep --cached -ac ${key} || true`)).toBe('')
    await redact(await host.store(), 'work', 'clean')
    expect(fixtureBytes(host, 'clean')).not.toContain(key)
    await host.expectPass({}, 'clean')
  })

  test('replays as a copy, as a redacted copy, and after an export and an import', async () => {
    const host = await recorded()
    const store = await host.store()
    await store.copy('work', 'copy')
    const { status, stderr } = await host.dsl('redact', 'fixtures/work', 'fixtures/clean', '--pattern', 'order \\d+')
    expect(status, stderr).toBe(0)
    expect(fixtureBytes(host, 'clean')).not.toMatch(new RegExp(`${host.home}|order 1234`))
    const exported = join(host.root, 'work.json')
    fs.writeFileSync(exported, (await host.dsl('export', 'fixtures/work')).stdout)
    await importFiles(store, [exported], { id: 'imported' })
    expect(await errorsOf(store)).toEqual([])
    const clone = host.clone()
    for (const id of ['copy', 'clean', 'imported'])
      expect((await clone.expectPass({}, id)).report.files, id).toEqual({})
    expect((await clone.dsl('test', 'fixtures/copy', 'fixtures/clean')).status).toBe(0)
  })

  test("says in its text that it holds the account's e-mail address, which a redacted copy lacks", async () => {
    const host = await project()
    const address = 'First.Last+ai@example.com'
    const command = ['claude', '-p', `The user's email address is ${address}. Do the work.`]
    const steps = [
      `git config user.email ${address} && echo ${address.toLowerCase()} > AUTHORS && git add -A && git commit -qm Sign`,
      `git log -1 --format=%ae && echo ?to=${encodeURIComponent(address)}`,
    ]
    await host.record(steps, { command })
    expect(host.read('fixtures/work/transcript.txt')).toMatch(
      /e-mail address.*\n\| First\.Last\+ai@example\.com\n\n# Conversation/,
    )
    await redact(await host.store(), 'work', 'clean')
    expect(fixtureBytes(host, 'clean')).not.toMatch(/first\.last/i)
    expect(await errorsOf(await host.store())).toEqual([])
    await host.clone().expectPass({ command }, 'clean')
  })

  test('shows its files in its text and in a Markdown export', async () => {
    const host = await recorded()
    expect(host.read('fixtures/work/transcript.txt')).toMatch(/# Files\n[^]*b\.txt[^]*before step 1\.3\n[^]*a\.txt/)
    expect((await host.dsl('export', 'fixtures/work', '--format', 'markdown')).status).toBe(0)
  })

  test('names in its text a file whose content only a commit holds', async () => {
    const host = await project()
    host.sh('echo oops > oops.txt && git add -A && git commit -qm Work && git rm -q oops.txt && git commit -qm More')
    await host.record([])
    expect(host.read('fixtures/work/transcript.txt')).toContain('| oops.txt (in a commit)')
  })

  test('that has lost a blob fails verify, and repair brings it back from git', async () => {
    const host = await recorded()
    host.sh('git add fixtures && git commit -qm Fixture')
    const [blob] = filesUnder(join(host.cwd, 'fixtures/work/blobs'))
    fs.rmSync(blob)
    const store = await host.store()
    expect(await errorsOf(store)).toContainEqual(expect.objectContaining({ code: 'BLOB_MISSING' }))
    await repair(store, 'work')
    expect(await errorsOf(store)).toEqual([])
    await host.expectPass()
  })

  test('whose blob is lost for good keeps its conversation in a repair, and its replay names the file', async () => {
    const host = await project()
    await host.record(['echo two > a.txt'])
    const [, { files }] = await host.snapshots()
    fs.rmSync(join(host.cwd, 'fixtures/work/blobs', files[0].blob.$blob))
    await repair(await host.store(), 'work')
    expect(await errorsOf(await host.store())).toEqual([])
    expect((await host.expectPass()).report.passedOver).toEqual(['the content of a.txt, which cannot be compared'])
  })

  test('that has lost its first snapshot does not replay in place unasked', async () => {
    const host = await project()
    await host.record(['echo two >> a.txt'])
    const [segment] = filesUnder(join(host.cwd, 'fixtures/work/segments'))
    fs.writeFileSync(segment, fs.readFileSync(segment, 'utf8').replace('"abbrev"', '"abbreV"'))
    await repair(await host.store(), 'work')
    await expect(host.replay()).rejects.toThrow('pass --here')
    expect(host.read('a.txt')).toBe('one\ntwo\n')
  })

  test('is not seen by its agent, and survives a kill', async () => {
    const host = await project()
    host.script.steps = ['echo two > a.txt; ls -A; grep -rl Do.the.work . || true', () => void child.kill('SIGKILL')]
    const recording = host.start(['record', 'fixtures/work', '--', ...COMMAND])
    const { child } = recording
    child.stdin.end()
    await recording.done
    expect(JSON.parse(host.requests[1]).messages.at(-1).content[0].content).toBe('.git\na.txt\n')
    const { stdout, stderr } = await host.dsl('show', 'fixtures/work')
    expect(stderr).toContain('a recording that was cut short has been moved in')
    expect(stdout).toContain('echo two > a.txt')
    expect(await errorsOf(await host.store())).toEqual([])
    expect(filesUnder(host.home).filter((file) => file.endsWith('.jsonl'))).toEqual([])
  })

  test('that is being recorded cannot be recorded a second time, and is not taken for a killed one', async () => {
    const host = await project()
    const meanwhile = async () => {
      host.notices.push((await host.dsl('record', 'fixtures/work', '--', ...COMMAND)).stderr)
      host.notices.push((await host.dsl('show', 'fixtures/work')).stderr)
    }
    await host.record([meanwhile])
    expect(host.notices).toEqual([expect.stringContaining('another writer'), expect.stringContaining('no session')])
    expect((await eventsOf(await openStore(join(host.cwd, 'fixtures')), 'work')).at(-1).type).toBe('session/end')
  })

  test('has its command beside it, masked', async () => {
    const host = await project()
    const command = ['env', 'DB_PASSWORD=hunter2hunter2', 'claude', '--api-key', 'k7Qw9zX2pL5vB8nM4cR6', '-p', 'Go.']
    await host.record([[bash('true')]], { command })
    expect(JSON.parse(host.read('fixtures/work/command.json'))).toEqual({
      agent: 'claude',
      command: [
        'env',
        'DB_PASSWORD=[REDACTED:password:1]',
        'claude',
        '--api-key',
        expect.stringContaining('[REDACTED:'),
        '-p',
        'Go.',
      ],
    })
  })
})

test("a fixture's text does not call a file private whose content a later step has put into the log", async () => {
  const host = await project()
  host.write({ 'diary.txt': 'Dear diary\n', 'other.txt': 'Untouched\n' })
  await host.record(['true', 'mv diary.txt moved.txt'])
  const text = host.read('fixtures/work/transcript.txt')
  expect(text).toContain('diary.txt (untracked, and in the log since the run changes or names it)')
  expect(text).toContain('other.txt (by name only')
})
