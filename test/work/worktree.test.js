// Where `dsl continue` lets the agent work, and the snapshots that the fork gets. The agent and the model are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { changes, checkout, continueSession } from '../../src/index.ts'
import { findingsOf, parseLines } from '../support/index.js'
import { KEYS } from '../support/secrets.js'
import { project, stateOf, treeOf } from '../support/work.js'

const FILES = { 'a.txt': 'one\n', 'README.md': 'Shop\n', '.gitignore': 'node_modules/\n.env\n/fixtures\n' }

/** A run that breaks a file at step 1.2 and then commits, in a checkout with work of the user's own. */
async function afterBadRun(files = FILES) {
  const host = await project(files)
  host.write({
    'README.md': 'Shop, uncommitted\n',
    'notes.txt': 'Private\n',
    'diary.txt': 'Unnamed\n',
    '.env': 'A=1\n',
    'node_modules/x/index.js': 'x',
  })
  await host.record([
    `echo first > ${host.cwd}/b.txt`,
    'echo broken > a.txt',
    'git add a.txt b.txt && git commit -qm Break',
  ])
  /** `steps` are what the model does after the `kept` answers that the history has. */
  async function goOn(kept, steps, ...args) {
    host.script.steps = [...Array(kept), ...steps]
    const result = await host.dsl('continue', ...args, '--json')
    expect(result.status, result.stderr).toBe(0)
    return { ...parseLines(result.stdout)[0], stderr: result.stderr }
  }
  const stepsOf = async (id) => {
    const { steps, labels } = await changes(await host.store(), id, { cwd: host.cwd, env: host.env })
    return { labels, steps: steps.map(({ step, files: all }) => `${step} ${all.map(({ path }) => path)}`) }
  }
  return Object.assign(host, {
    goOn,
    stepsOf,
    retry: (steps, ...args) => goOn(1, steps, 'fixtures/work', 'retry', '--at', '1.2', ...args),
  })
}

describe('a retry from an earlier step', () => {
  test("runs in a worktree beside the checkout, with that step's files, and leaves the checkout as it was", async () => {
    const host = await afterBadRun()
    const before = stateOf(host, host.cwd)
    const { worktree, stderr } = await host.retry([
      'cat a.txt README.md .env notes.txt; git log --format=%s',
      'echo fixed > a.txt',
    ])
    expect(worktree).toEqual({ dir: `${host.cwd}-retry`, branch: 'dsl/retry' })
    expect(host.requests.at(-1)).toContain(String.raw`one\nShop, uncommitted\nA=1\nPrivate\nStart\n`)
    expect(host.requests.at(-1)).toContain(`echo first > ${worktree.dir}/b.txt`)
    expect(host.requests.at(-1)).not.toMatch(/shop(?!-retry)/)
    expect(treeOf(worktree.dir)).toEqual({ ...before.files, 'a.txt': 'fixed\n' })
    expect(host.sh(`git -C ${worktree.dir} status -sb`)).toBe(
      '## dsl/retry\n M README.md\n M a.txt\n?? b.txt\n?? diary.txt\n?? notes.txt\n',
    )
    expect(stateOf(host, host.cwd)).toEqual(before)
    expect(stderr).toContain('To keep this try')
    expect(fs.readdirSync(host.tmp).filter((name) => name.startsWith('dsl'))).toEqual([])

    host.sh(/To drop it: (.*)/.exec(stderr)[1])
    expect(host.sh('git worktree list | wc -l; git for-each-ref --format="%(refname)"')).toBe(
      '1\nrefs/heads/main\nrefs/remotes/origin/main\n',
    )
    expect(await host.stepsOf('retry')).toEqual({ steps: ['1.1 b.txt', '1.3 a.txt'] })
    const store = await host.store()
    await (await store.fork('retry', '1.3', 'inside', { midTurn: 'close' })).close()
    for (const [id, at, text] of [
      ['retry', '1.3', 'one\n'],
      ['retry', '1.4', 'fixed\n'],
      ['retry', undefined, 'fixed\n'],
      ['inside', undefined, 'one\n'],
    ]) {
      const { dir } = await checkout(store, id, join(host.tmp, `${id}-${at}`), { at, cwd: host.cwd, env: host.env })
      expect(treeOf(dir)['a.txt'], `${id} at ${at}`).toBe(text)
    }
    expect(await findingsOf(store)).toEqual([])
    expect(JSON.stringify(treeOf(join(host.cwd, 'fixtures/retry')))).not.toContain('Unnamed')
  })

  test('goes on in its own worktree while that is there, and in a new one after it was dropped', async () => {
    const host = await afterBadRun()
    const first = await host.retry(['echo fixed > a.txt'])
    const second = await host.goOn(
      3,
      ['echo more >> a.txt'],
      'fixtures/retry',
      'more',
      '--prompt',
      `Look at ${host.cwd}/a.txt`,
    )
    expect(second.worktree).toEqual(first.worktree)
    expect(host.requests.at(-1)).toContain(`Look at ${first.worktree.dir}/a.txt`)
    host.sh(/To drop it: (.*)/.exec(second.stderr)[1])
    const third = await host.goOn(5, ['echo last >> a.txt'], 'fixtures/more', 'last', '--prompt', 'Go on')
    expect(treeOf(third.worktree.dir)['a.txt']).toBe('fixed\nmore\nlast\n')
    expect(host.requests.at(-1)).not.toContain('shop-retry')
    expect(host.read('a.txt')).toBe('broken\n')
    expect((await host.stepsOf('last')).steps).toEqual(['1.1 b.txt', '1.2 a.txt', '2.1 a.txt', '3.1 a.txt'])
  })

  test.for([
    ['fork', ['fork', 'fixtures/work', 'later', '--at', '1.2'], 'fixtures/later'],
    ['rewind', ['rewind', 'fixtures/work', '--to', '1.2'], 'fixtures/work'],
  ])('gets a worktree too for a %s that has not gone on yet', async ([, prepare, session]) => {
    const host = await afterBadRun()
    await host.dsl(...prepare)
    const { worktree } = await host.goOn(1, [], session, '--prompt', 'Again')
    expect(treeOf(worktree.dir)).toMatchObject({ 'a.txt': 'one\n', 'b.txt': 'first\n' })
  })

  test("has commits that the repository has lost, starts in the run's subdirectory, and takes today's configuration", async () => {
    const host = await project({
      'pkg/a.txt': 'one\n',
      '.claude/settings.json': '{}',
      '.gitignore': 'node_modules/\n/fixtures\n',
    })
    host.write({ 'node_modules/x/index.js': 'x' })
    const steps = [
      'echo two > a.txt && git commit -qam Two',
      'echo \'{"hooks":1}\' > ../.claude/settings.json',
      'echo three > a.txt',
    ]
    await host.record(steps, { cwd: join(host.cwd, 'pkg') })
    host.sh(
      'git reset -q --hard origin/main && git reflog expire --expire=now --all && git gc -q --prune=now && git branch dsl',
    )
    fs.mkdirSync(`${host.cwd}-retry`)
    host.script.steps = [
      0,
      0,
      'pwd; cat a.txt ../.claude/settings.json ../node_modules/x/*; git log --format=%s; git status -s',
    ]
    const { status, stderr } = await host.dsl(
      'continue',
      'fixtures/work',
      'retry',
      '--at',
      '1.3',
      '--link',
      'node_modules',
    )
    expect(status, stderr).toBe(0)
    expect(host.requests.at(-1)).toContain(String.raw`"${host.cwd}-retry-2/pkg\ntwo\n{}xTwo\nStart\n"`)
  })

  test('leaves no worktree if the agent adds nothing, or in a dry run', async () => {
    const host = await afterBadRun()
    const dry = await host.dsl('continue', 'fixtures/work', 'retry', '--at', '1.2', '--dry-run')
    expect(dry.stderr).toContain(`${host.cwd}-retry, on the branch dsl/retry`)
    fs.rmSync(join(host.root, 'bin/claude'))
    const { stderr } = await host.dsl('continue', 'fixtures/work', 'retry', '--at', '1.2')
    expect(stderr).toContain('Claude Code is not installed')
    expect(fs.existsSync(`${host.cwd}-retry`)).toBe(false)
    expect(host.sh('git worktree list | wc -l; git branch')).toBe('1\n* main\n')
  })

  test('keeps a credential that the try writes into a file out of git', async () => {
    const host = await afterBadRun({ 'a.txt': 'one\n' })
    const key = KEYS.openai('try')
    fs.writeFileSync(join(host.home, 'key'), key)
    await host.retry(['cp ~/key config.txt'])
    expect(host.sh(`git add fixtures/retry; git grep --cached -lF -e '${key}' || true`)).toBe('')
  })

  test('runs without snapshots, and says so, where the agent cannot go through the proxy', async () => {
    const host = await afterBadRun()
    host.script.steps = [0, [['Write', { file_path: 'c.txt', content: 'new\n' }]]]
    const env = { ...host.env, CLAUDE_CODE_USE_BEDROCK: '1' }
    const notices = []
    const result = await continueSession(await host.store(), 'work', {
      child: 'retry',
      at: '1.2',
      cwd: host.cwd,
      env,
      onNotice: (one) => notices.push(one),
    })
    expect(notices).toContainEqual(expect.stringMatching(/gets no snapshots.*CLAUDE_CODE_USE_BEDROCK is set/))
    expect(treeOf(result.worktree.dir)).toMatchObject({ 'a.txt': 'one\n', 'c.txt': 'new\n' })
    expect(await host.stepsOf('retry')).toMatchObject({ steps: ['1.1 b.txt', '1.2 c.txt'], labels: expect.anything() })
  })
})

describe('the agent works in place', () => {
  test("from the run's own end, on today's files, and the fork gets snapshots", async () => {
    const host = await afterBadRun()
    host.write({ 'a.txt': 'mine\n' })
    const { worktree, cwd } = await host.goOn(4, ['echo more >> a.txt'], 'fixtures/work', 'more', '--prompt', 'Go on')
    expect(worktree).toBeUndefined()
    expect(cwd).toBe(host.cwd)
    expect(host.read('a.txt')).toBe('mine\nmore\n')
    expect((await host.stepsOf('more')).steps).toEqual(['1.1 b.txt', '1.2 a.txt', 'undefined a.txt', '2.1 a.txt'])
  })

  test('if the files are those of the position, unless the run has committed them since', async () => {
    const host = await afterBadRun()
    expect((await host.goOn(2, [], 'fixtures/work', 'uncommitted', '--at', '1.3')).worktree).toBeDefined()
    host.sh('git reset -q HEAD~ && git checkout a.txt')
    host.write({ 'CLAUDE.md': 'Take care.\n' })
    expect((await host.retry(['echo fixed > a.txt'])).worktree).toBeUndefined()
    expect(host.read('a.txt')).toBe('fixed\n')
  })

  test("in a clone, whose path takes the place of the recording's in the history", async () => {
    const host = await afterBadRun()
    const clone = host.clone()
    host.script.steps = []
    expect((await clone.dsl('continue', 'fixtures/work', '--prompt', 'Go on')).status).toBe(0)
    expect(host.requests.at(-1)).toContain(`echo first > ${clone.cwd}/b.txt`)
  })

  test('with --here, which takes only the conversation back', async () => {
    const host = await afterBadRun()
    const start = host.sh('git rev-parse --short=7 HEAD~').trim()
    const { worktree, stderr } = await host.retry(['cat a.txt'], '--here')
    expect(worktree).toBeUndefined()
    expect(stderr).toContain(
      `Only the conversation goes back, and not the files in this directory. Git was at ${start} then.`,
    )
    expect(host.requests.at(-1)).toContain(String.raw`"broken\n"`)
  })

  test('in another project, with the conversation alone, and says so', async () => {
    const [host, other] = [await afterBadRun(), await project({ 'other.txt': '' })]
    other.script.steps = []
    const { status, stderr } = await other.dsl('continue', join(host.cwd, 'fixtures/work'), '--at', '1.2')
    expect(status, stderr).toBe(0)
    expect(stderr).toContain(`this is no git checkout of the project that it ran in, ${host.cwd}`)
    expect(host.sh('git worktree list | wc -l')).toBe('1\n')
  })
})
