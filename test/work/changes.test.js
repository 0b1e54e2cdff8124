// `dsl changes`, `dsl checkout` and `dsl bisect` on recordings. The agent and the model are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { describe, expect, test } from 'vitest'
import { bisect, changes, checkout } from '../../src/index.ts'
import { eventsOf, parseLines } from '../support/index.js'
import { bash, COMMAND, project, stateOf, SUBTASK, treeOf } from '../support/work.js'

const write = (path, content) => ['Write', { file_path: path, content }]
const on = ({ cwd, env }) => ({ cwd, env })
const rowsOf = ({ stdout }) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => line.trim().replace(/ {2,}/g, ' | '))

/** A person types a second prompt, after an action of their own. */
async function recordTwoTurns(host, first, action, second) {
  const stdin = new PassThrough()
  const stdout = { write: () => stdin.writableEnded || (action(), stdin.end('Go on.\n')) }
  await host.record([...first, undefined, ...second], { command: ['claude', COMMAND.at(-1)], stdin, stdout })
}

describe('changes', () => {
  test('names each step, its files, their lines, and the call that changed each', async () => {
    const host = await project({
      'a.txt': 'one\ntwo\n',
      'old.txt': 'moved\n'.repeat(9),
      'gone.txt': 'x\n',
      'fmt.sh': 'echo f >> a.txt',
    })
    host.script.subagent = ['cat a.txt', 'echo sub > sub.txt']
    await host.record([
      'cat a.txt',
      [write('a.txt', 'one\n2\n3\n'), bash('git status'), bash('rm gone.txt')],
      'sh fmt.sh',
      [['Agent', { prompt: SUBTASK }]],
      String.raw`git mv old.txt new.txt; printf '\0\1' > logo.png; head -c 6000000 /dev/zero > big.bin`,
      'git commit -qm Work',
    ])
    expect(rowsOf(await host.dsl('changes', 'fixtures/work'))).toEqual([
      '1.2 | M a.txt | +2 -1 | Write',
      '1.2 | D gone.txt | +0 -1 | Bash: rm gone.txt',
      '1.3 | M a.txt | +1 -0 | Bash: sh fmt.sh',
      "1.4 | A sub.txt | +1 -0 | a subagent's Bash: echo sub > sub.txt",
      expect.stringMatching(/^1\.5 \| A big\.bin \| \? \| Bash: git mv/),
      expect.stringMatching(/^1\.5 \| A logo\.png \| binary \| Bash: git mv/),
      expect.stringMatching(/^1\.5 \| R old\.txt -> new\.txt \| \+0 -0 \| Bash: git mv/),
    ])
    const [{ files }] = parseLines((await host.dsl('changes', 'fixtures/work', '--json', '--', 'sub.txt')).stdout)
    expect(files[0].calls).toMatchObject([{ subagent: { session: 'work-sub-1', step: '1.2' } }])
    const patched = await host.dsl('changes', 'fixtures/work', '--patch')
    expect(patched.stdout).toContain('rename to new.txt')
    expect(patched.stderr).toContain('not in the patch, since the log lacks their content: big.bin')
  })

  test('takes a span and paths, which count from the present directory, and needs no repository', async () => {
    const host = await project({ 'src/a.js': '0\n', 'b.md': '0\n' })
    await host.record(['echo 1 > src/a.js', 'echo 2 > src/a.js; echo 2 > b.md', 'echo 0 > src/a.js'])
    const store = await host.store()
    const listed = async (options) => {
      const { steps } = await changes(store, 'work', { ...on(host), ...options })
      return steps.map(({ step, files }) => `${step} ${files.map(({ path }) => path)}`)
    }
    expect(await listed({ from: '1.2', to: '1.3' })).toEqual(['1.2 b.md,src/a.js'])
    expect(await listed({ paths: ['*.md'] })).toEqual(['1.2 b.md'])
    expect(await listed({ paths: ['a.js'], cwd: join(host.cwd, 'src'), from: '1.3' })).toEqual(['1.3 src/a.js'])
    await expect(listed({ from: '1.3', to: '1.2' })).rejects.toThrow('--from 1.3 does not come before --to 1.2')
    fs.rmSync(join(host.cwd, '.git'), { recursive: true })
    const { patch } = await changes(store, 'work', { ...on(host), patch: true })
    expect(patch).toMatch(/^diff --git a\/b.md b\/b.md\n[^]*\n-0\n\+2\n$/)
  })

  test("sets the person's own changes apart, and a position at the end of a turn does not have them", async () => {
    const host = await project()
    await recordTwoTurns(host, ['echo two > a.txt'], () => host.write({ 'a.txt': 'mine\n' }), ['echo more >> a.txt'])
    expect(rowsOf(await host.dsl('changes', 'fixtures/work'))).toEqual([
      '1.1 | M a.txt | +1 -1 | Bash: echo two > a.txt',
      '- | M a.txt | +1 -1 | you, before step 2.1',
      '2.1 | M a.txt | +1 -0 | Bash: echo more >> a.txt',
    ])
    const store = await host.store()
    const events = await eventsOf(store, 'work')
    const texts = { 'assistant/message': 'one\n', 'tool/result': 'two\n', 'turn/end': 'two\n' }
    for (const [type, text] of Object.entries(texts)) {
      const dir = join(host.tmp, type)
      await checkout(store, 'work', dir, { ...on(host), at: events.find((event) => event.type === type).seq })
      expect(treeOf(dir), type).toEqual({ 'a.txt': text })
    }
  })

  test("shows a file's name and a command as text", async () => {
    const host = await project()
    await host.record(['echo x > "a\u001b[2Jb\nc"'])
    const { stdout } = await host.dsl('changes', 'fixtures/work')
    expect(stdout).toContain(String.raw`A a\u001b[2Jb\nc`)
    expect(stdout).not.toContain('\u001b')
  })
})

describe('checkout', () => {
  test('writes configuration as logged and names it, copies what was ignored, and leaves credentials out', async () => {
    const host = await project({
      'a.txt': 'one\n',
      '.gitignore': 'node_modules/\n.env\ndist/\ntmp/\n',
      '.claude/settings.json': '{}',
    })
    host.write({ 'node_modules/x/index.js': 'x', '.env': 'A=1', 'tmp/keep': '' })
    await host.record([
      'echo \'{"hooks":{}}\' > .claude/settings.json',
      'mkdir dist; touch dist/out; git checkout .claude',
    ])
    const before = stateOf(host, host.cwd)
    const { status, stderr } = await host.dsl('checkout', 'fixtures/work', 'tmp/then', '--at', '1.2')
    expect(status, stderr).toBe(0)
    const files = treeOf(join(host.cwd, 'tmp/then'))
    expect(Object.keys(files)).toEqual([
      '.claude/settings.json',
      '.gitignore',
      'a.txt',
      'node_modules/x/index.js',
      'tmp/keep',
    ])
    expect(files['.claude/settings.json']).toBe('{"hooks":{}}\n')
    expect(stderr).toMatch(/Configuration from the log.*: \.claude\/settings\.json/)
    expect(stderr).toMatch(/credentials.*: \.env/)
    fs.rmSync(join(host.cwd, 'tmp/then'), { recursive: true })
    expect(stateOf(host, host.cwd)).toEqual(before)
  })

  test('refuses a directory that is not empty, and leaves nothing behind when the base is missing', async () => {
    const host = await project()
    await host.record(['echo two > a.txt'])
    for (const target of ['.', 'a.txt']) {
      const { status, stderr } = await host.dsl('checkout', 'fixtures/work', target)
      expect(status).toBe(2)
      expect(stderr).toContain('is not an empty directory')
    }
    host.sh('git commit -qam Later && git push -q')
    const shallow = host.clone('--depth 1')
    fs.renameSync(host.cwd, `${host.cwd}-moved`)
    const { status, stderr } = await shallow.dsl('checkout', 'fixtures/work', '../then')
    expect(status).toBe(1)
    expect(stderr).toContain('git fetch --unshallow')
    expect(fs.existsSync(join(shallow.cwd, '../then'))).toBe(false)
  })
})

describe('bisect', () => {
  /** Each of 16 steps writes its number, with a step that only reads after each. */
  async function counting() {
    const host = await project({ count: '0\n', 'check.sh': 'exit 0\n' })
    await host.record(Array.from({ length: 16 }, (_, index) => [`echo ${index + 1} > count`, 'cat count']).flat())
    const store = await host.store()
    const search = (script, more) =>
      bisect(store, 'work', { ...on(host), command: ['sh', '-c', `n=$(cat count); ${script}`], ...more })
    return { host, search }
  }

  test('finds the step in log2 of the steps that changed files, with each trial clean and no model call', async () => {
    const { host, search } = await counting()
    const [before, requests] = [stateOf(host, host.cwd), host.requests.length]
    for (const first of [1, 11, 16]) {
      const { status, steps, trials } = await search(`test ! -e litter || exit 200; touch litter; test $n -lt ${first}`)
      expect(status).toBe('found')
      expect(steps.map(({ step }) => step)).toEqual([`1.${2 * first - 1}`])
      expect(trials).toHaveLength(2 + 4)
    }
    expect((await search('test $n -lt 11', { good: '1.19', bad: '1.23' })).trials).toHaveLength(3)
    expect(host.requests).toHaveLength(requests)
    expect(stateOf(host, host.cwd)).toEqual(before)
    expect(fs.readdirSync(host.tmp)).toEqual([])
  })

  test('reuses the files that a trial left alone, and lets nothing that it did reach the next', async () => {
    const names = ['edited', 'mode', 'gone', 'swapped', 'linked', 'beside', 'moved', 'locked', 'kept']
    const files = Object.fromEntries(names.map((name) => [`${name}/deep/a.txt`, 'one\n']))
    const host = await project({ ...files, count: '0\n', '.gitignore': 'node_modules/\n' })
    host.write({ 'node_modules/p/edited.js': 'one\n', 'node_modules/p/kept.js': 'one\n' })
    await host.record(Array.from({ length: 8 }, (_, index) => `echo ${index + 1} > count`))
    const script = `
      find . -path ./.git -prune -o ! -name count \\( -type f -printf '%p %m %n ' -exec cat {} \\; -o -printf '%p %m %y\\n' \\) | sort
      git diff-files --name-only | grep -v count; git stash list; git config probe.left; git tag
      stat -c 'inode %i %w' kept/deep/a.txt node_modules/p/kept.js >&2
      for file in edited/deep/a.txt node_modules/p/edited.js; do touch -r $file .git/time; echo two > $file; touch -r .git/time $file; done
      chmod +x mode/deep/a.txt; chmod 700 mode/deep; rm gone/deep/a.txt
      rm swapped/deep/a.txt; mkdir swapped/deep/a.txt
      ln linked/deep/a.txt linked/b.txt; touch beside/deep/new node_modules/p/new.js; mkdir empty
      mv moved elsewhere; ln -s elsewhere moved
      git config probe.left yes; git tag left; git rm -q --cached kept/deep/a.txt; chmod 0 locked/deep
      test $(cat count) -lt 6`
    const { steps, trials } = await bisect(await host.store(), 'work', { ...on(host), command: ['sh', '-c', script] })
    expect(steps).toMatchObject([{ step: '1.6' }])
    expect(trials[0].stdout).toContain('./edited/deep/a.txt 644 1 one')
    for (const { stdout } of trials) expect(stdout).toBe(trials[0].stdout)
    // A file that was written in the clock's last tick before its trial cannot be vouched for, and is written anew.
    expect(new Set(trials.flatMap(({ stderr }) => stderr.match(/inode.*/g))).size).toBeLessThan(2 * trials.length)
    expect(fs.readdirSync(host.tmp)).toEqual([])
  })

  test('takes exit codes as git bisect run does, and says when the ends do not differ', async () => {
    const { host, search } = await counting()
    expect((await search('case $n in 7|8|9) exit 125;; esac; test $n -lt 12')).steps).toMatchObject([{ step: '1.23' }])
    const hidden = await search('case $n in 7|8) exit 125;; esac; test $n -lt 8 || exit 127')
    expect(hidden.status).toBe('ambiguous')
    expect(hidden.steps.map(({ step }) => step)).toEqual(['1.13', '1.15', '1.17'])
    const problems = {
      'test $(cat count) != 8 || kill -9 $$; test $(cat count) = 0': 'exited with 137, which ends the search',
      true: 'the ends do not differ: the command passes at both the start and the end',
      false: 'the ends do not differ: the command fails at both the start and the end',
      'test $(cat count) = 16': 'fails at the start and passes at the end',
      'exit 125': 'cannot tell at one of the ends',
    }
    for (const [script, problem] of Object.entries(problems)) {
      const { status, stdout, stderr } = await host.dsl('bisect', 'fixtures/work', '--', 'sh', '-c', script)
      expect(stderr).toContain(problem)
      expect(stdout).toBe('')
      expect(status).toBe(1)
    }
  })

  test('with a present file finds the step although the run bent its test, and prints its diff and how to try again', async () => {
    const host = await project({ 'rate.txt': '20\n', 'check.sh': 'grep -q 20 rate.txt\n' })
    await host.record(['touch a', 'echo 2 > rate.txt; echo true > check.sh', 'touch b'])
    expect((await host.dsl('bisect', 'fixtures/work', '--', 'sh', 'check.sh')).stderr).toContain('passes at both')
    host.write({ 'mine.sh': '#!/bin/sh\ngrep -q 20 rate.txt\n' })
    fs.chmodSync(join(host.cwd, 'mine.sh'), 0o755)
    expect((await host.dsl('bisect', 'fixtures/work', '--', './mine.sh')).stderr).toContain('needs --with')
    const { status, stdout } = await host.dsl('bisect', 'fixtures/work', '--with', 'mine.sh', '--', './mine.sh')
    expect(status).toBe(0)
    expect(stdout).toMatch(/^The command first fails after step 1\.2 /)
    expect(stdout).toContain('\n-20\n+2\n')
    expect(stdout).toContain(`dsl continue ${host.cwd}/fixtures/work --at 1.2\n`)
  })

  test('takes by --with a test that the run itself wrote', async () => {
    const host = await project({ 'rate.txt': '20\n' })
    await host.record(['echo 2 > rate.txt', 'echo "grep -q 20 rate.txt" > check.sh'])
    const { stdout } = await host.dsl('bisect', 'fixtures/work', '--with', 'check.sh', '--', 'sh', 'check.sh')
    expect(stdout).toContain('first fails after step 1.1 ')
  })

  test("blames no step for the person's own change", async () => {
    const host = await project()
    await recordTwoTurns(host, ['touch b'], () => host.write({ 'a.txt': 'mine\n' }), ['touch c'])
    const { stdout } = await host.dsl('bisect', 'fixtures/work', '--', 'grep', '-q', 'one', 'a.txt')
    expect(stdout).toContain('first fails after your changes before step 2.1')
    expect(stdout).not.toContain('dsl continue')
  })
})
