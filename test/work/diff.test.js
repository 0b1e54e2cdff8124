// Two tries of a coding agent, side by side. The agent and the model are scripted.
import { describe, expect, test } from 'vitest'
import { testRunOf } from '../../src/actions/test-run.ts'
import { diff } from '../../src/index.ts'
import { bash, project, SUBTASK } from '../support/work.js'

/** The test prints a duration, which is another each time. */
const FILES = {
  'a.txt': 'one\n',
  '.gitignore': '/fixtures\n',
  'test.sh': 'bad=$(grep -c bad a.txt); echo "1 passed, $bad failed in 0.$((RANDOM + 1))s"; exit $bad\n',
}

/** Records each list of steps from the same files, as `a` and `b`. */
async function tries(stepsA, stepsB, subagent = []) {
  const host = await project(FILES)
  host.script.subagent = subagent
  await host.record(stepsA, { id: 'a' })
  host.sh('git reset -q --hard && git clean -qfd')
  await host.record(stepsB, { id: 'b' })
  const store = await host.store()
  const compare = async (options) => diff(await store.get('a'), await store.get('b'), { env: host.env, ...options })
  return { host, compare, dsl: (...args) => host.dsl('diff', 'fixtures/a', 'fixtures/b', ...args) }
}

test('it starts with the final files, the last tests and the answers', async () => {
  const { host, dsl } = await tries(
    ['echo bad >> a.txt; echo x > old.txt', 'bash test.sh'],
    ['echo good >> a.txt', 'bash test.sh', 'ls'],
  )
  const { status, stdout } = await dsl()
  expect([
    status,
    ...stdout
      .replace(/ in 0\.\d+s/g, '')
      .split('\n')
      .slice(0, 12),
  ]).toEqual([
    1,
    'Final files, from A to B',
    '  M a.txt    +1 -1',
    '  D old.txt  +0 -1',
    '',
    'A: a, in claude',
    '  Last test    bash test.sh (step 1.2)',
    '  Outcome      failed; 1 passed, 1 failed',
    '  Last answer  Done.',
    'B: b, in claude',
    '  Last test    bash test.sh (step 1.2)',
    '  Outcome      passed; 1 passed, 0 failed',
    '  Last answer  Done.',
  ])
  expect(stdout).toMatch(/\nsteps +3 +4 +1\n[^]*\nFirst divergence: step 1\.1 /)
  expect(stdout).toContain('1 passed, [[1]] failed in ⟨duration⟩')
  host.write({ '../patch': JSON.parse((await dsl('--patch', '--json')).stdout).files.patch })
  host.sh('git apply -R ../patch')
  expect([host.read('a.txt'), host.read('old.txt')]).toEqual(['one\nbad\n', 'x\n'])
})

test('what a replay passes over is no difference, but a file that differs is one', async () => {
  const steps = ['bash test.sh', 'ls -l a.txt']
  expect(await (await tries(steps, steps)).compare()).toMatchObject({ same: true, changes: [], files: { changes: [] } })
  const random = ['head -c 9 /dev/urandom | base64 > a.txt']
  const { compare, dsl } = await tries(random, random)
  expect(await compare()).toMatchObject({ same: false, divergesIn: 'files', changes: [] })
  expect((await dsl()).stdout).toContain('The runs differ only in their files.')
})

test('an exit code that differs is a difference, whatever the output', async () => {
  const steps = ['test -e ../seen; code=$?; touch ../seen; exit $code']
  expect(await (await tries(steps, steps)).compare()).toMatchObject({
    divergesIn: 'request',
    changes: expect.arrayContaining([expect.objectContaining({ a: expect.stringContaining('exit code 1') })]),
  })
})

test("a subagent's test counts if it is the last", async () => {
  const { compare } = await tries(
    ['bash test.sh | cat', [['Agent', { prompt: SUBTASK }]]],
    ['ls'],
    [[bash('bash test.sh')]],
  )
  const { a, b } = await compare()
  expect([a.test, b.test]).toEqual([
    expect.objectContaining({ command: 'bash test.sh', session: expect.any(String) }),
    undefined,
  ])
})

test('a credential is masked in the patch and in the test command', async () => {
  const token = `ghp_${'a1B2c3D4e5'.repeat(4).slice(0, 36)}`
  const { compare } = await tries([`echo ${token} > a.txt; TOKEN=${token} bash test.sh`], ['ls'])
  expect(JSON.stringify(await compare({ patch: true }))).not.toContain(token)
  expect(await compare({ patch: true, redact: false })).toMatchObject({
    a: { test: { command: expect.stringContaining(token) } },
    files: { patch: expect.stringContaining(token) },
  })
})

describe('the outcome of a test command', () => {
  const shell = (command) => ({ name: 'Bash', arguments: JSON.stringify({ command }) })
  const script = (printed) => ({
    name: 'exec',
    arguments: `const r = await tools.exec_command({cmd: "pytest"}); text(${printed});`,
  })
  const printed = (text) => ({ text: `Script completed\nWall time 0.1 seconds\nOutput:\n\n${text}` })

  test.each([
    ['success', shell('cd app && npm test'), { text: 'ok' }, 'passed'],
    ['an error flag', shell('npm test'), { text: 'Exit code 1', isError: true }, 'failed'],
    ['a pipe', shell('npm test | tail -5'), { text: '2 failed' }, 'unknown'],
    ['a later command', shell('npm test; echo over'), { text: 'over' }, 'unknown'],
    [
      'the background',
      shell('npm test'),
      { text: 'Command running in background with ID: b1. Output is being written to: /t/b1.output' },
      'unknown',
    ],
    ["a script that prints the command's output", script('r.output'), printed('2 failed'), 'unknown'],
    [
      'a script that prints its result',
      script('r'),
      printed('{"wall_time_seconds":1,"exit_code":1,"output":""}'),
      'failed',
    ],
    ['no test', shell('git commit -m "npm test"'), { text: '' }, undefined],
  ])('with %s', (_, call, result, outcome) => {
    expect(testRunOf(call, result, true)?.outcome).toBe(outcome)
  })

  test('is unknown where an agent flags no failure', () => {
    expect(testRunOf(shell('npm test'), { text: '\x1b[31m2 failed\x1b[0m' }, false)).toEqual({
      command: 'npm test',
      outcome: 'unknown',
      counts: ['2 failed'],
    })
  })
})
