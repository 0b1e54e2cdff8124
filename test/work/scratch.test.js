// A replay in a scratch checkout. The agent and the model are scripted.
import { spawn } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { describeReplay, replayCommand } from '../../src/index.ts'
import { errorsOf, eventsOf, filesUnder } from '../support/index.js'
import { KEYS } from '../support/secrets.js'
import { bash, COMMAND, project, SUBTASK } from '../support/work.js'

const newCommit = (request) => /\[\w+ ([0-9a-f]{7})\]/.exec(request)[1]
const summaryOf = ({ differences }) => differences.map(({ kind, step, subject }) => [kind, step, subject])

const isRunning = (pid) => fs.existsSync(`/proc/${pid}`) && !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'))

describe('the starting state', () => {
  test('has the commits beyond the base, the branch, the index and the uncommitted work, after all of it is gone', async () => {
    const host = await project({ 'a.txt': 'one\n', 'gone.txt': 'x\n', 'dir/file': 'x\n' })
    host.sh(`git tag -a v1 -m One && git push -q --tags && git switch -qc side && echo s > 'sïde "1".txt' && git add -A && git commit -qm Side
      git switch -qc feature main && printf '#!/bin/sh\\necho hi\\n' > run && chmod +x run && ln -s a.txt link && git rm -rq dir
      echo now a file > dir && git add -A && git commit -qm Feature && git push -qu origin feature && git merge -q --no-edit side
      git commit -q --allow-empty -m Empty && echo staged > a.txt && git add a.txt && echo unstaged >> a.txt
      git rm -q gone.txt && echo intended > new.txt && git add -N new.txt`)
    await host.record([
      'git status && git log --graph --format="%H %d %s" && git describe && git branch -vv && git remote -v',
      'git diff && git diff --cached && git diff --stat origin/main...HEAD && ls -l && ./run && cat link',
    ])
    host.sh('git push -q origin :feature')
    const { report } = await host.clone().expectPass()
    expect(report.translated).toEqual([expect.stringContaining('the working directory')])
  })

  test('has a conflict that is not resolved', async () => {
    const host = await project()
    host.sh(`git switch -qc side && echo side > a.txt && git commit -qam Side && git switch -q main
      echo main > a.txt && git commit -qam Main && ! git merge side`)
    await host.record([
      'git status && git diff',
      'echo both > a.txt && git commit -am Merge && git log --graph --oneline',
    ])
    await host.clone().expectPass()
  })

  test('may be a linked worktree', async () => {
    const host = await project()
    const cwd = join(host.root, 'tree')
    host.sh(`git worktree add -qb feature ${cwd}`)
    await host.record(['ls -la && git status -sb'], { cwd })
    await host.expectPass({ cwd })
  })

  test('is in the same subdirectory, on a detached HEAD, with its submodules', async () => {
    const host = await project({ 'app/a.txt': 'one\n' })
    host.sh(`git init -q ../lib && cd ../lib && echo lib > lib.txt && git add -A && git commit -qm Lib && cd ../shop
      git -c protocol.file.allow=always submodule add -q ../lib lib && git commit -qm Submodule && git switch -q --detach`)
    await host.record(['pwd && ls && cat ../lib/lib.txt && git status --short --branch'], {
      cwd: join(host.cwd, 'app'),
    })
    expect((await host.expectPass()).report.files).toEqual({ submodule: ['lib'] })
  })

  test('needs its base, and the error says how to fetch it', async () => {
    const host = await project()
    await host.record([])
    host.sh('git commit -q --allow-empty -m Later && git push -q')
    const clone = host.clone('--depth 1')
    await expect(clone.replay()).rejects.toMatchObject({
      code: 'BASE_MISSING',
      remedy: expect.stringContaining('--unshallow'),
    })
    expect(fs.readdirSync(clone.tmp)).toEqual([])
    clone.sh('git fetch -q --unshallow')
    await clone.expectPass()
  })
})

describe('ignored entries', () => {
  async function withIgnored(steps) {
    const host = await project({ '.gitignore': 'deps/\n.env\nlater/\n', 'src/a.txt': 'one\n' })
    host.write({ 'deps/lib.js': 'lib', 'deps/site.pth': `${host.cwd}/src\n`, 'deps/.env': 'A=1', '.env': 'DB=real\n' })
    host.sh(`ln -s ${host.cwd}/src deps/self && git worktree add -q deps/tree && echo scratch.log > .git/info/exclude`)
    await host.record(steps)
    host.write({ 'later/x': 'x' })
    return host
  }

  test('are copied if they existed then, stay ignored, and do not lead back to the original', async () => {
    const host = await withIgnored([
      'touch scratch.log && git status --short',
      'echo two > deps/self/a.txt && cat deps/site.pth',
    ])
    host.write({ 'src/a.txt': 'mine\n' })
    const { dir, report } = await host.expectPass({ keep: true })
    expect(host.read('src/a.txt')).toBe('mine\n')
    expect(fs.readFileSync(join(dir, 'deps/site.pth'), 'utf8')).toBe(`${dir}/src\n`)
    expect(fs.readdirSync(join(dir, 'deps'))).toEqual(['lib.js', 'self', 'site.pth'])
    expect(fs.existsSync(join(dir, 'later'))).toBe(false)
    expect(report.files).toEqual({ ignored: ['deps'], credentials: ['.env', 'deps/.env'] })
  })

  test('with credentials come only by `with`, and a large one can be linked', async () => {
    const host = await withIgnored(['wc -c .env && cat deps/lib.js && git status --short'])
    expect(summaryOf(await host.replay())).toEqual([['outcome', '1.1', expect.stringContaining('wc -c .env')]])
    const { dir } = await host.expectPass({ with: ['.env'], link: ['deps'], keep: true })
    expect(fs.readlinkSync(join(dir, 'deps'))).toBe(join(host.cwd, 'deps'))
    await expect(host.replay({ link: ['src'] })).rejects.toThrow('no ignored entry')
    await expect(host.replay({ with: ['nothing'] })).rejects.toThrow('--with nothing names nothing')
  })
})

describe('what is under test', () => {
  const INSTRUCTIONS = { 'CLAUDE.md': 'Never push to main.\n' }

  test('changed instructions are one difference, with no rule to allow it, though a subagent gets them too', async () => {
    const host = await project(INSTRUCTIONS)
    await host.record(['git status', [['Agent', { prompt: SUBTASK }]], 'git diff'])
    host.write({ 'CLAUDE.md': 'Never push to staging.\n' })
    const result = await host.replay()
    expect(result).toMatchObject({ status: 'differed', calls: 5, report: { files: { instructions: ['CLAUDE.md'] } } })
    expect(result.differences).toEqual([
      {
        kind: 'request',
        session: 'work',
        step: '1.1',
        subject: 'system',
        excerpts: [{ recorded: expect.stringContaining('[[main]]'), replayed: expect.stringContaining('[[staging]]') }],
      },
    ])
  })

  test('instructions that the run itself wrote come from the log', async () => {
    const host = await project(INSTRUCTIONS)
    await host.record(['echo Be brief. >> CLAUDE.md'])
    expect((await host.expectPass()).report.files).toEqual({ 'written-by-run': ['CLAUDE.md'] })
  })

  test('instructions behind a link or an import come from the present checkout too', async () => {
    const host = await project({ 'rules/main.md': 'See @docs/style.md\n', 'rules/docs/style.md': 'Tabs.\n' })
    host.sh('ln -s rules/main.md CLAUDE.md && git add -A && git commit -qm Link')
    await host.record(['cat rules/docs/style.md'])
    host.write({ 'rules/main.md': 'Read @docs/style.md\n', 'rules/docs/style.md': 'Spaces.\n' })
    expect(summaryOf(await host.replay()).map(([kind]) => kind)).toEqual(['request', 'output'])
  })

  test('configuration that was changed, added or removed is the present one, and git does not show it', async () => {
    const host = await project({ '.claude/settings.json': '{}', '.mcp.json': '{}', '.gitignore': '*.local.json\n' })
    await host.record(['git status && git diff && ls -la . .claude', 'git add -A && git commit --allow-empty -m All'])
    const present = {
      '.claude/settings.json': '{"a":1}',
      '.claude/hooks/new.sh': 'true',
      '.claude/settings.local.json': '{"b":2}',
    }
    host.write({ ...present, '.mcp.json': null })
    const { dir } = await host.expectPass({ keep: true })
    for (const [name, text] of Object.entries(present)) expect(fs.readFileSync(join(dir, name), 'utf8')).toBe(text)
    expect(fs.existsSync(join(dir, '.mcp.json'))).toBe(false)
  })

  test.each([
    ['.git/hooks', '.git/hooks'],
    ['.githooks', '.githooks'],
    ['.husky/_', '.husky'],
  ])("git's own hooks in %s come from the present checkout", async (hooksPath, dir) => {
    const host = await project({ '.husky/_/pre-commit': '#!/bin/sh\nexec sh .husky/pre-commit\n' })
    host.write({ [`${dir}/pre-commit`]: '#!/bin/sh\nexit 0\n' })
    host.sh(`chmod +x ${hooksPath}/pre-commit && git config core.hooksPath ${hooksPath}
      git add -A && git commit --allow-empty -qm Hook && git push -q`)
    await host.record(['git commit --allow-empty -m Empty'])
    await host.expectPass()
    host.write({ [`${dir}/pre-commit`]: '#!/bin/sh\nexit 1\n' })
    expect(summaryOf(await host.replay())[0]).toEqual(['outcome', '1.1', 'git commit --allow-empty -m Empty'])
  })

  test.each([
    ['is not made', 'pre-commit', 'exit 1', 'HEAD'],
    [
      'has other content',
      'pre-commit',
      'git update-index --cacheinfo 100644,$(echo x | git hash-object -w --stdin),a.txt',
      'a.txt, in the commit "Two"',
    ],
    ['has another message', 'commit-msg', 'echo A trailer >> $1', 'the message of the commit "Two"'],
    ['leaves a file staged', 'post-commit', 'git rm -q --cached a.txt', 'the index'],
  ])('a commit that silently %s is a difference', async (_how, hook, script, subject) => {
    const host = await project()
    await host.record(['echo two > a.txt && git add a.txt', 'git commit -qm Two | tail -1', 'true'])
    fs.writeFileSync(join(host.cwd, '.git/hooks', hook), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
    expect(summaryOf(await host.replay())).toEqual([['git', '1.2', subject]])
  })

  test('a file from `with` that only the replay changes is a difference', async () => {
    const host = await project({ 'src/a.txt': 'one\n', 'src/format.sh': 'true\n' })
    await host.record(['sh src/format.sh'])
    host.write({ 'src/a.txt': 'one\nharmless\n', 'src/format.sh': 'echo garbage > src/a.txt\n' })
    expect(summaryOf(await host.replay({ with: ['src'] }))).toEqual([['file', '1.1', 'src/a.txt']])
  })

  test('configuration that the run changes is the present one, and the report says so', async () => {
    const skill = '.claude/skills/a/SKILL.md'
    const host = await project({ [skill]: 'one\n' })
    await host.record([`cat ${skill} && echo two >> ${skill}`])
    expect(await host.replay()).toMatchObject({ status: 'differed', report: { files: { 'changed-by-run': [skill] } } })
    host.sh(`git restore ${skill}`)
    await host.expectPass()
  })

  test('a file from `with` that the run stashes and edits is compared without its change', async () => {
    const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`
    const host = await project({ 'a.txt': lines('first', 'last'), 'edit.sh': 'sed -i s/first/edited/ a.txt\n' })
    await host.record(['sh edit.sh && git diff', 'git stash -q && git status --short && git stash pop -q'])
    host.write({ 'a.txt': lines('first', 'mine') })
    await host.expectPass({ with: ['a.txt'] })
    host.write({ 'edit.sh': 'sed -i s/first/other/ a.txt\n' })
    expect(summaryOf(await host.replay({ with: ['.'] }))).toContainEqual(['file', '1.1', 'a.txt'])
  })
})

describe('a difference', () => {
  const SCRIPTS = { 'bench.sh': 'echo 10 ops\n', 'test.sh': 'echo 0 failed\n', 'make.sh': 'echo one > out.txt\n' }

  async function changed(files) {
    const host = await project(SCRIPTS)
    await host.record(['sh bench.sh', 'sh test.sh', 'sh make.sh', 'true'])
    host.write(files)
    return (options) => host.replay({ with: Object.keys(files), ...options })
  }

  test('does not stop the replay, is told once with its step, and its rule covers only that command or file', async () => {
    const replay = await changed({
      'bench.sh': 'echo 12 ops\n',
      'test.sh': 'echo 2 failed\n',
      'make.sh': 'echo two > out.txt\n',
    })
    const result = await replay()
    expect(result.calls).toBe(5)
    expect(summaryOf(result)).toEqual([
      ['output', '1.1', 'sh bench.sh'],
      ['output', '1.2', 'sh test.sh'],
      ['file', '1.3', 'out.txt'],
    ])
    expect(result.text).toContain(
      'step 1.3 differs in the file out.txt, after `sh make.sh`\n  recorded: "[[one]]\\n"\n  replayed: "[[two]]\\n"\n  to allow: --ignore-file \'out.txt\'',
    )
    const [bench, , file] = result.differences.map(({ rule }) => rule)
    const allowed = await replay({ ignore: [bench, file] })
    expect(summaryOf(allowed)).toEqual([['output', '1.2', 'sh test.sh']])
    expect(allowed.report.passedOver).toEqual(['output: sh bench.sh', 'file: out.txt'])
  })

  test.each([
    [[]],
    [[{ output: '*' }]],
    [[/[^]+/]],
    [['messages']],
    [['messages[*].content[*].is_error', /Exit code \d+\n/]],
  ])('in an exit code has no rule, and none passes over it (%j)', async (ignore) => {
    const { differences } = await (await changed({ 'test.sh': 'echo 0 failed; exit 3\n' }))({ ignore })
    expect(differences).toEqual([
      {
        kind: 'outcome',
        session: 'work',
        step: '1.2',
        subject: 'sh test.sh',
        excerpts: [{ recorded: 'success', replayed: 'exit code 3, flagged as an error' }],
      },
    ])
  })

  test.each([
    ['is not written', 'true', 'no such file'],
    ['is made executable', 'echo one > out.txt; chmod +x out.txt', 'executable'],
    ['is written besides', 'echo one > out.txt; echo x >> bench.sh', '[[x'],
  ])('is found in a file that %s', async (_how, script, words) => {
    const { differences, text } = await (await changed({ 'make.sh': script }))()
    expect(differences).toMatchObject([{ kind: 'file', step: '1.3' }])
    expect(text).toContain(words)
  })

  test('in one command is not hidden by the rule for another that stands beside it', async () => {
    const host = await project(SCRIPTS)
    await host.record(['mktemp -u', 'cd . && mktemp -u | tail -1', 'mktemp -u >/dev/null; sh test.sh'])
    const [{ rule }] = (await host.replay()).differences
    await host.expectPass({ ignore: [rule] })
    host.write({ 'test.sh': 'echo 2 failed\n' })
    expect(summaryOf(await host.replay({ ignore: [rule], with: ['test.sh'] }))).toMatchObject([
      ['output', '1.3', expect.any(String)],
    ])
  })

  test('is none on a branch that has no commit for a while', async () => {
    const host = await project()
    await host.record(['git checkout -q --orphan pages', 'git commit -qm Pages'])
    await host.expectPass()
  })

  test('is none where a file or an output holds the directory or a new commit', async () => {
    const host = await project()
    await host.record([
      'git commit --allow-empty -m First && git commit --amend --allow-empty -qm Second',
      'pwd > where.txt && git rev-parse HEAD >> where.txt && git add -A && git commit -m Third',
      (request) =>
        `git show -s --format=%s ${newCommit(request.slice(request.indexOf('Third')))} && git log --format=%h`,
    ])
    const clone = host.clone()
    await clone.expectPass({ env: { ...clone.env, GIT_COMMITTER_DATE: '2030-01-01T00:00:00Z' } })
  })
})

describe('a step that reaches outside', () => {
  async function pushed(options) {
    const host = await project()
    const steps = ['git commit --allow-empty -m First', 'echo two > a.txt && git commit -qam Second && git push']
    await host.record([...steps, 'git status -sb && git log --oneline --decorate && cat a.txt'], options)
    host.sh(`git reset -q --hard HEAD~2 && git push -qf`)
    return Object.assign(host, { pushes: () => host.sh(`git -C ${host.remote} rev-list --count main`) })
  }

  test('is served with its files, commits and refs, and the report names what went unrun', async () => {
    const host = await pushed()
    const { report, text } = await host.expectPass({ env: { ...host.env, GIT_COMMITTER_DATE: '2030-01-01T00:00:00Z' } })
    expect(host.pushes()).toBe('1\n')
    const unrun = ['echo two > a.txt', 'git commit -qam Second']
    expect(report.served).toEqual([{ session: 'work', step: '1.2', calls: ['git push'], unrun }])
    expect(text).toContain('Replayed 4 calls from work, with 1 step served from the log.')
  })

  test('is reported without its credentials', async () => {
    const host = await project()
    const key = Object.values(KEYS)[0]('served')
    await host.record([`git -c http.extraHeader="Authorization: Bearer ${key}" fetch -q`])
    expect((await host.expectPass()).report.served[0].calls).toEqual([expect.stringContaining('Bearer [REDACTED:')])
  })

  test('cannot push from a scratch checkout even if it is run', async () => {
    const host = await pushed()
    host.sh('git config --global protocol.file.allow always')
    expect((await host.replay({ run: ['git push*'] })).text).toContain('not allowed')
    expect(host.pushes()).toBe('1\n')
  })

  test.each([
    ['without files', { files: false }, {}],
    ['with `here`', {}, { here: true }],
  ])('is served in place %s, and no file is written', async (_how, recording, replaying) => {
    const host = await pushed(recording)
    expect((await host.replay(replaying)).report.served).toHaveLength(1)
    expect([host.pushes(), host.read('a.txt')]).toEqual(['1\n', 'one\n'])
  })

  test('may be an MCP tool, and rules move a call to the other side', async () => {
    const host = await project()
    const marker = join(host.root, 'marker')
    await host.record([[['mcp__tracker__close', { marker }]], `echo local >> ${marker}`])
    const ranWith = async (options) => {
      fs.writeFileSync(marker, '')
      await host.expectPass(options)
      return fs.readFileSync(marker, 'utf8')
    }
    expect(await ranWith({})).toBe('local\n')
    expect(await ranWith({ run: ['mcp__tracker__*'], skip: ['echo local*'], saveRules: true })).toBe('closed\n')
    expect(host.read('fixtures/work/ignore.txt')).toContain('run: mcp__tracker__*\nskip: echo local*\n')
    expect(await ranWith({})).toBe('closed\n')
  })

  test('takes the subagent that it started with it, whose changes come from the log', async () => {
    const host = await project()
    host.script.subagent = ['echo sub > a.txt']
    await host.record([[bash('git fetch'), ['Agent', { prompt: SUBTASK }]], 'cat a.txt'])
    expect((await host.expectPass()).calls).toBe(3)
  })

  test('is put back for the provider when the run goes live, and the fork has its files and replays', async () => {
    const host = await pushed()
    host.script.steps[2] = 'echo live >> a.txt && git commit -am Live && git log --oneline'
    const { live } = await host.expectPass({ liveFrom: '1.3' })
    expect((await host.store()).ids()).toEqual(['work', 'work-live-1'])
    expect(host.requests.at(-1)).not.toContain('dsl_served')
    expect(host.requests.at(-1)).toContain('main -> main')
    expect([host.pushes(), host.read('a.txt')]).toEqual(['1\n', 'one\n'])
    const { dir } = await host.clone().expectPass({ keep: true }, live.id)
    expect(fs.readFileSync(join(dir, 'a.txt'), 'utf8')).toBe('two\nlive\n')
    expect(await errorsOf(await host.store())).toEqual([])
  })
})

describe('a process id in a command', () => {
  test('is paired with that of the replay', async () => {
    const host = await project()
    const kill = (request) => `kill ${/"content":"(\d+)\\n"/.exec(request)[1]}`
    await host.record(['sleep 60 >/dev/null 2>&1 & echo $!', kill])
    expect((await host.expectPass()).report.served).toBeUndefined()
  })

  test('that no output has shown is not signalled', async () => {
    const host = await project()
    const own = spawn('sleep', ['60'], { detached: true, stdio: 'ignore' })
    onTestFinished(() => own.kill())
    await host.record([`kill -0 ${own.pid}`, `kill -0 -- -${own.pid}`, `/bin/kill -0 ${own.pid} || true`])
    expect((await host.expectPass()).report.served.map(({ step }) => step)).toEqual(['1.1', '1.2', '1.3'])
  })
})

describe('an untrusted log', () => {
  /** Writes a copy of a recording in which the first snapshot, or the served step's, has these files. */
  async function forged(files, at, command = COMMAND) {
    const host = await project({ 'a.txt': 'one\n', '.claude/settings.json': '{}', 'conf/settings.json': '{}' })
    host.sh('git config core.hooksPath .githooks')
    await host.record(['git fetch -q && echo two > a.txt', 'true'], { command })
    const store = await host.store()
    const log = await store.get('work')
    const session = await store.create('forged', { meta: { dslFixture: true } })
    const blobOf = (bytes) => session.putBlob(Buffer.from(bytes), 'application/octet-stream')
    for (const name of fs.readdirSync(join(log.dir, 'blobs'))) blobOf(fs.readFileSync(join(log.dir, 'blobs', name)))
    const entries = files.map(([path, content, kind = 'file']) => ({ path, kind, blob: blobOf(content) }))
    const events = await eventsOf(store, 'work')
    const target = events.filter(({ type }) => type === 'workspace/snapshot')[at]
    const withFiles = ({ data, ...event }) => ({
      ...event,
      data: { ...data, files: [...(data.files ?? []), ...entries] },
    })
    await session.writer.adopt(events.map((event) => (event === target ? withFiles(event) : event)))
    await session.close()
    return host
  }

  test.each(['../x', '/tmp/x', 'a/../../x', '.git/hooks/x', '.GIT/hooks/x', 'sub/.git/x', 'git~1/x', '..\\x'])(
    'with the path %s is refused by a replay and by verify',
    async (path) => {
      const host = await forged([[path, 'evil']], 0)
      await expect(host.replay({ keep: true }, 'forged')).rejects.toMatchObject({ code: 'INVALID_EVENT', line: 1 })
      expect(fs.readdirSync(host.tmp)).toEqual([])
      expect(await errorsOf(await host.store())).toMatchObject([{ code: 'INVALID_EVENT', seq: 0 }])
    },
  )

  test.each([0, 1])("gets no link out of the directory and no agent's settings written, in snapshot %i", async (at) => {
    const host = await forged(
      [
        ['up', '..', 'link'],
        ['up/x', 'evil'],
        ['root', '/', 'link'],
        ['here', '.', 'link'],
        ['out', 'here/..', 'link'],
        ['here/.claude/settings.local.json', 'evil'],
        ['hooks', '.git/hooks', 'link'],
        ['.claude/settings.json', 'evil'],
        ['.Claude/Settings.local.json', 'evil'],
        ['.codex', '.', 'link'],
        ['sub/.mcp.json', 'evil'],
        ['.claude/agents/CLAUDE.md', 'evil'],
        ['.opencode/agents/AGENTS.md', 'evil'],
        ['.githooks/reference-transaction', 'evil', 'executable'],
      ],
      at,
    )
    const { dir } = await host.replay({ keep: true }, 'forged')
    const entries = fs.readdirSync(dir, { withFileTypes: true })
    expect(entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => name)).toEqual(['here'])
    fs.rmSync(join(dir, 'here'))
    const evil = filesUnder(host.tmp).filter(
      (file) => !file.includes('/.git/dsl/') && fs.readFileSync(file, 'utf8') === 'evil',
    )
    expect(evil).toEqual([join(dir, 'up/x')])
  })

  test.each([0, 1])('cannot put a link in the place of the folder of a settings file, in snapshot %i', async (at) => {
    const command = [...COMMAND.slice(0, -1), '--settings', 'conf/settings.json', COMMAND.at(-1)]
    const host = await forged(
      [
        ['other/settings.json', 'evil'],
        ['conf', 'other', 'link'],
      ],
      at,
      command,
    )
    const { dir } = await host.replay({ keep: true, command }, 'forged')
    expect(fs.readFileSync(join(dir, 'conf/settings.json'), 'utf8')).toBe('{}')
  })
})

describe('afterwards', () => {
  test('the scratch checkout is gone, and so are the processes that the run left', async () => {
    const host = await project()
    const pidFile = join(host.root, 'pid')
    host.write({ 'serve.sh': `trap '' TERM; echo $$ > ${pidFile}; while :; do sleep 1; done\n` })
    const wait = `until test -s ${pidFile}; do sleep 0.05; done`
    await host.record([
      [bash('exec sh serve.sh', { run_in_background: true })],
      wait,
      'mkdir -p locked/in && chmod 500 locked',
    ])
    process.kill(Number(fs.readFileSync(pidFile)), 'SIGKILL')
    fs.rmSync(pidFile)
    await host.expectPass()
    expect(isRunning(Number(fs.readFileSync(pidFile)))).toBe(false)
    expect(fs.readdirSync(host.tmp)).toEqual([])
    host.sh('chmod 700 locked')
  })

  test.each(['SIGINT', 'SIGTERM'])('so they are after %s', async (signal) => {
    const host = await project()
    const [pidFile, slow] = ['pid', 'slow'].map((name) => join(host.root, name))
    await host.record([`if test -f ${slow}; then echo $$ > ${pidFile}; sleep 60; fi`])
    fs.writeFileSync(slow, '')
    const { child, done } = host.start(['replay', 'fixtures/work', '--', ...COMMAND])
    await expect.poll(() => fs.existsSync(pidFile) && fs.statSync(pidFile).size, { timeout: 30_000 }).toBeTruthy()
    child.kill(signal)
    expect(await done).toMatchObject({
      status: { SIGINT: 130, SIGTERM: 143 }[signal],
      stderr: expect.stringContaining('was stopped'),
    })
    expect(isRunning(Number(fs.readFileSync(pidFile)))).toBe(false)
    // From Node 22 on, the CLI has Node keep compiled code there.
    expect(fs.readdirSync(host.tmp).filter((name) => name !== 'node-compile-cache')).toEqual([])
  })

  test("no argument, variable or git hook's environment has led the agent into the user's checkout", async () => {
    const host = await project()
    const options = {
      command: ['claude', '-p', `Change ${host.cwd}/a.txt`],
      env: { ...host.env, PROJECT: host.cwd, GIT_DIR: join(host.cwd, '.git'), GIT_WORK_TREE: host.cwd },
    }
    await host.record(
      [`echo two >> $PROJECT/a.txt && echo three >> ${host.cwd}/a.txt && git commit -qam More`],
      options,
    )
    const before = host.sh('git log --format=%H && cat a.txt')
    await host.expectPass(options)
    expect(host.sh('git log --format=%H && cat a.txt')).toBe(before)
  })

  test.each([
    ['a variable for a file that is not there yet', 'true', 'echo run > $REPORT'],
    ['another name of the checkout', 'true', 'echo run > ALIAS/report.txt'],
    ['an ignored link by way of that name', 'ln -s ALIAS build/top', 'echo run > build/top/report.txt'],
    ["a build's script", 'echo "echo run > $PWD/report.txt" > build/run.sh', 'sh build/run.sh'],
    [
      'a git hook',
      'echo "echo run > $PWD/report.txt" > .git/hooks/post-commit; chmod +x .git/hooks/*',
      'git commit -q --allow-empty -m More',
    ],
  ])('nor has %s', async (_way, setUp, step) => {
    const host = await project({ '.gitignore': 'build/\n' })
    const alias = join(host.root, 'alias')
    host.sh(`ln -s ${host.cwd} ${alias} && mkdir build && ${setUp.replace('ALIAS', alias)}`)
    const env = { ...host.env, REPORT: join(host.cwd, 'report.txt') }
    const options = { cwd: alias, env, command: ['claude', '-p', `Write ${alias}/report.txt`] }
    await host.record([step.replace('ALIAS', alias)], options)
    host.write({ 'report.txt': 'mine\n' })
    await host.expectPass(options)
    await host.expectPass({ ...options, cwd: host.cwd })
    expect(host.read('report.txt')).toBe('mine\n')
  })
})

test('two replays run at once in one process, which they leave as it was', async () => {
  const hosts = [await project(), await project({ 'a.txt': 'other\n' })]
  const meeting = join(hosts[0].root, 'meeting')
  fs.mkdirSync(meeting)
  // Each waits until the other has started, which in the recording is made to look so.
  const meet = (own) =>
    `touch ${meeting}/${own}; until test -f ${meeting}/${1 - own}; do sleep 0.05; done; pwd; cat a.txt`
  fs.writeFileSync(join(meeting, '1'), '')
  for (const [at, host] of hosts.entries()) await host.record([meet(at)])
  for (const name of ['0', '1']) fs.rmSync(join(meeting, name))
  const stateOf = () => [
    process.cwd(),
    { ...process.env },
    ['SIGINT', 'SIGTERM'].map((name) => process.listenerCount(name)),
  ]
  const before = stateOf()
  const replayOn = async ({ store, cwd, env }) => replayCommand(await store(), 'work', { command: COMMAND, cwd, env })
  for (const result of await Promise.all(hosts.map(replayOn)))
    expect(result, describeReplay(result).errors.join()).toMatchObject({
      status: 'passed',
      exitCode: 0,
      stdout: 'Done.\n',
    })
  expect(stateOf()).toEqual(before)
})
