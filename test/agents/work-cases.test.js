// Runs in which an agent's own state or wording could make a sound replay differ. The model's answers are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { BIN, start } from '../support/index.js'
import { FIXTURE, recordTask } from './project.js'
import { expectPassWithNoTrace, rewindRemote } from './replays.js'
import { SETUPS } from './setups.js'
import { edit, read, shell, write } from './tasks.js'

const MANY_TESTS = `import { test } from 'node:test'
for (let count = 0; count < 1500; count++) test(\`case number \${count} works as it should\`, () => {})
if (process.env.FAIL) test('fails', () => Promise.reject('no'))
`

const taskOf = (steps) => ({
  prompt: 'Do the work.',
  main: { 'a.txt': 'one\ntwo\n', 'many.test.mjs': MANY_TESTS },
  pushed: { 'b.txt': 'pushed\n' },
  unpushed: { 'b.txt': 'unpushed\n' },
  steps: () => steps,
})

async function expectToReplay(setup, steps) {
  const { origin, command } = await recordTask(setup, taskOf(steps))
  rewindRemote(origin)
  return expectPassWithNoTrace(origin, origin.remote, ['replay', FIXTURE, '--', ...command])
}

describe.for(['claude-pinned', 'claude-default'])('%s', (name) => {
  test('an edit and a push in one answer, and then another edit of that file, replay', () =>
    expectToReplay(SETUPS[name], [
      read('a.txt'),
      [edit('a.txt', 'one', 'uno'), shell('git push')],
      edit('a.txt', 'two', 'dos'),
      [write('new.txt', 'new\n'), shell('git fetch')],
      edit('new.txt', 'new', 'newer'),
    ]))

  test('a push in the background is served, with its notice and its ref', () =>
    expectToReplay(SETUPS[name], [
      { kind: 'background', command: 'sleep 1; git push' },
      shell('sleep 3'),
      { kind: 'backgroundOutput' },
      shell('git status -sb'),
    ]))
})

test.for(['claude-default', 'codex-default', 'pi-default', 'opencode-pinned'])(
  '%s: long output with timings replays, wherever it is cut',
  (name) => {
    const command = 'node --test --test-reporter=spec'
    return expectToReplay(SETUPS[name], [shell(command), shell(`FAIL=1 ${command}`)])
  },
)

test("Codex's writable directories may come in another order", async () => {
  const setup = SETUPS['codex-default']
  const { stderr } = await expectToReplay({ ...setup, command: setup.command.with(-1, 'workspace-write') }, [])
  expect(stderr).toContain('sandbox: workspace-write')
})

test('a forced recording that Ctrl-C cuts off does not replace the fixture, though Claude Code exits with 0', async () => {
  // The agent gets the signal directly, as it does from a terminal.
  const steps = [shell('if test -f ../again; then kill -INT $PPID; sleep 5; fi'), shell('true')]
  const { origin, provider, command } = await recordTask(SETUPS['claude-default'], taskOf(steps))
  const before = origin.read(`${FIXTURE}/manifest.jsonl`)
  provider.isStopped = false
  fs.writeFileSync(join(origin.root, 'again'), '')
  const { child, done } = start([BIN, 'record', FIXTURE, '--force', '--', ...command], origin)
  child.stdin.end()
  expect(await done).toMatchObject({ status: 1, stderr: expect.stringContaining('it was cut off') })
  expect(origin.read(`${FIXTURE}/manifest.jsonl`)).toBe(before)
})
