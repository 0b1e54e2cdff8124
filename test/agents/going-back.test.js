// A run of each real agent breaks a file at step 9 of 20. It is found, tried again and compared. The provider is scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { BIN, parseLines, ROOT } from '../support/index.js'
import { treeOf } from '../support/work.js'
import { writeFiles } from './machine.js'
import { INSTRUCTIONS, runOn, workstation } from './project.js'
import { scriptedProvider } from './provider.js'
import { nextStep, SETUPS } from './setups.js'
import { BROKEN_RATE, GOOD_RATE, RETRY_STEPS, TAX_CHECK, TAX_TASK } from './tax-task.js'

const AGENTS = {
  claude: { setup: SETUPS['claude-default'], logs: '.claude/projects' },
  codex: { setup: SETUPS['codex-default'], logs: '.codex/sessions' },
  pi: { setup: SETUPS['pi-default'], logs: '.pi/agent/sessions' },
}

/** The run is the session `fix-tax`. */
async function afterBadRun(name, how, setup = AGENTS[name].setup, stepCount = Infinity) {
  const { logs } = AGENTS[name]
  const script = { setup, steps: TAX_TASK.steps.slice(0, stepCount) }
  const provider = await scriptedProvider(script, { answer: nextStep })
  const host = workstation(setup, TAX_TASK, provider, {})
  script.cwd = host.cwd
  fs.cpSync(host.cwd, `${host.cwd}-clone`, { recursive: true, preserveTimestamps: true })
  const dsl = async (...args) => {
    const result = await host.dsl(...args)
    expect(result.status, result.stderr).toBe(0)
    return result
  }
  const command = [...setup.command, TAX_TASK.prompt]
  if (how === 'recorded') await dsl('record', 'fix-tax', '--', ...command)
  else {
    expect((await host.run(command)).stdout).toContain('All done.')
    await dsl('import', join(host.home, logs), '--id', 'fix-tax')
  }
  writeFiles(host.cwd, { 'test/rate.test.js': TAX_CHECK })
  /** From step 9 on, the model does better. */
  const retryIn = (cwd) => Object.assign(script, { cwd, steps: [...TAX_TASK.steps.slice(0, 8), ...RETRY_STEPS] })
  const bodies = () => provider.requests.filter(({ bytes }) => bytes.length > 0).map(({ bytes }) => String(bytes))
  return { host, dsl, script, provider, command, retryIn, bodies, flags: setup.command.slice(2) }
}

/** All of a checkout but dsl's store: its files, its index, `HEAD` and what git says of it. */
function checkoutState(host) {
  const files = Object.entries(treeOf(host.cwd)).filter(([path]) => !path.startsWith('.dsl/'))
  const git = (...args) => runOn(host, 'git', '--no-optional-locks', ...args)
  const index = fs.readFileSync(join(host.cwd, '.git/index'), 'hex')
  return { files, index, head: git('rev-parse', 'HEAD'), status: git('status', '-sb', '--', '.', ':!.dsl') }
}

describe.each(Object.keys(AGENTS))('%s', (name) => {
  test.each(['recorded', 'imported'])(
    '%s: step 9 is found, and its retry starts from the files of that time',
    async (how) => {
      const { host, dsl, retryIn, bodies, flags } = await afterBadRun(name, how)
      const before = checkoutState(host)
      const stepsOf = async (...args) => parseLines((await dsl('changes', '--json', ...args)).stdout)
      const rows = (steps) =>
        steps.flatMap(({ step, files }) => files.map(({ status, path }) => `${step} ${status} ${path}`))
      expect(rows(await stepsOf('fix-tax'))).toEqual([
        '1.5 modified src/cart.js',
        '1.7 added src/receipt.js',
        '1.9 modified src/tax.js',
        '1.11 modified src/receipt.js',
        '1.13 modified test/tax.test.js',
        '1.15 deleted docs/tax.md',
        '1.17 added docs/receipt.md',
      ])
      expect(await stepsOf('fix-tax', '--', 'src/tax.js')).toContainEqual(
        expect.objectContaining({ step: '1.9', files: [expect.objectContaining({ added: 1, removed: 1 })] }),
      )

      const check = ['--with', 'test/rate.test.js', '--', 'node', '--test', 'test/rate.test.js']
      const found = await dsl('bisect', 'fix-tax', ...check)
      expect(found.stdout).toMatch(/^The command first fails after step 1\.9 /)
      expect(found.stdout).toContain(`\n-${GOOD_RATE}\n+${BROKEN_RATE}\n`)

      const worktree = `${host.cwd}-retry`
      retryIn(worktree)
      const sentBefore = bodies().length
      const retried = await dsl('continue', 'fix-tax', 'retry', '--at', '1.9', '--', ...flags)
      expect(retried.stderr).toContain(worktree)
      const last = bodies()
        .slice(sentBefore)
        .findLast((body) => body.includes('RETRY SEES'))
      expect(last).toMatch(/RETRY SEES[^]*RATE = 0\.2\b[^]*My own note/)
      expect(last).not.toContain(BROKEN_RATE)
      expect(last.replaceAll(worktree, '')).not.toContain(`${host.cwd}/src`)
      expect(last.split(JSON.stringify(INSTRUCTIONS.trim()).slice(1, -1))).toHaveLength(2)
      expect(treeOf(worktree)).toMatchObject({
        'src/tax.js': expect.stringContaining('Math.ceil'),
        'docs/tax.md': expect.any(String),
      })
      expect(checkoutState(host)).toEqual(before)
      expect(rows(await stepsOf('retry')).slice(2)).toEqual(['1.10 modified src/tax.js'])

      const compared = await host.dsl('diff', 'fix-tax', 'retry')
      expect(compared.status).toBe(1)
      expect(compared.stdout).toMatch(/^Final files, from A to B\n  D docs\/receipt\.md .*\n  A docs\/tax\.md .*\n/)
      expect(compared.stdout).toMatch(/ M src\/tax\.js +\+2 -2\n/)
      const { a, b } = JSON.parse((await host.dsl('diff', 'fix-tax', 'retry', '--json')).stdout)
      expect(a).toMatchObject({ agent: name, steps: 20, answer: 'All done.' })
      // The first try piped its last test into `tail`. The script of Codex's retry prints no exit code.
      expect(a.test).toEqual({
        command: 'npm test 2>&1 | tail -9',
        step: '1.18',
        outcome: 'unknown',
        counts: [expect.stringMatching(/ pass 1$/), expect.stringMatching(/ fail 0$/)],
      })
      expect(b.test).toMatchObject({ command: 'npm test', outcome: name === 'codex' ? 'unknown' : 'passed' })
      await dsl('verify')
    },
  )

  test.each(['recorded', 'imported'])('%s: the same run in another clone is no difference', async (how) => {
    const { host, script, command } = await afterBadRun(name, how)
    const clone = `${host.cwd}-clone`
    script.cwd = clone
    const inClone = (...words) => host.run(['sh', '-c', 'cd "$0" && exec "$@"', clone, ...words])
    if (how === 'recorded') await inClone('node', BIN, 'record', 'again', '--', ...command)
    else {
      fs.rmSync(join(host.home, AGENTS[name].logs), { recursive: true })
      await inClone(...command)
      await inClone('node', BIN, 'import', join(host.home, AGENTS[name].logs), '--id', 'again')
    }
    const { status, stdout, stderr } = await host.dsl('diff', 'fix-tax', join(clone, '.dsl/again'))
    expect([status, stdout, stderr]).toEqual([0, expect.stringMatching(/^No differences/), ''])
  })

  test.each(['recorded', 'imported'])(
    '%s: a fork from before the first prompt starts anew, on the first files',
    async (how) => {
      const { host, dsl, script, bodies, flags } = await afterBadRun(name, how)
      Object.assign(script, { cwd: `${host.cwd}-anew`, steps: RETRY_STEPS })
      await dsl('fork', 'fix-tax', 'start', '--at', '0')
      await dsl('continue', 'start', 'anew', '--prompt', 'Round the tax up.', '--', ...flags)
      const last = bodies().findLast((body) => body.includes('RETRY SEES'))
      expect(last).toMatch(/Round the tax up[^]*RATE = 0\.2\b[^]*My own note/)
      expect(last).not.toContain(TAX_TASK.prompt)
      const steps = parseLines((await dsl('changes', 'anew', '--json')).stdout)
      expect(steps).toMatchObject([{ files: [{ path: 'src/tax.js' }] }])
      await dsl('verify')
    },
  )
})

test.each([
  ['claude-default', 'recorded', 'codex'],
  ['claude-pinned', 'recorded', 'codex'],
  ['claude-default', 'imported', 'codex'],
  ['codex-default', 'recorded', 'claude'],
  ['codex-default', 'imported', 'claude'],
])('a run of %s, %s, goes on in %s without the instructions of the first agent', async (from, how, to) => {
  const [name] = from.split('-')
  const { host, dsl, script, bodies, provider } = await afterBadRun(name, how, SETUPS[from], 3)
  const { setup } = AGENTS[to]
  const ofFirst = {
    claude: [/You are powered by/, /skills are available/, /Co-Authored-By: Claude/, /<system-reminder>/],
    codex: [/<permissions instructions>/, /<environment_context>/, /# AGENTS\.md instructions/],
  }[name]
  for (const pattern of ofFirst) expect(bodies().at(-1)).toMatch(pattern)
  writeFiles(host.home, setup.config(provider.url))
  Object.assign(host.env, { [setup.key]: 'dummy' })
  Object.assign(script, { setup, steps: [] })
  await dsl('continue', 'fix-tax', 'other', '--in', to, '--prompt', 'Go on.', '--', ...setup.command.slice(2))
  const last = bodies().findLast((body) => body.includes('Go on.') && body.includes(TAX_TASK.prompt))
  for (const pattern of ofFirst) expect(last).not.toMatch(pattern)
  expect(last).toContain('items.length')
  const { stdout } = await host.dsl('diff', 'fix-tax', 'other')
  expect(stdout).toMatch(new RegExp(`A: fix-tax, in ${name}\\n[^]*B: other, in ${to}\\n`))
  expect(stdout.split('\n').length).toBeLessThan(25)
})

test("the README's loop finds the step, goes on from it and compares the tries", async () => {
  const { host, retryIn } = await afterBadRun('claude', 'imported')
  retryIn(`${host.cwd}-retry`)
  writeFiles(host.cwd, { '.claude/settings.local.json': JSON.stringify({ permissions: { allow: ['Bash', 'Edit'] } }) })
  const [, commands] = /## Try again[^]*?```bash\n([^]*?)```/.exec(fs.readFileSync(join(ROOT, 'README.md'), 'utf8'))
  const { status, stdout } = await host.run(['bash', '-ec', `dsl() { node ${BIN} "$@"; }\n${commands}`])
  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(
      /1\.9 +M src\/tax\.js[^]*first fails after step 1\.9 [^]*\nFinal files[^]*B: retry, in claude\n.*npm test.*\n +Outcome +passed/,
    ),
  ])
})
