// What a replay in a scratch checkout must catch, and what it must let pass. The model's answers are scripted.
import { dirname } from 'node:path'
import { describe, expect, test } from 'vitest'
import { LONG } from '../support/index.js'
import { writeFiles } from './machine.js'
import { FIXTURE, INSTRUCTIONS, recordTask } from './project.js'
import { expectPassWithNoTrace, rewindRemote } from './replays.js'
import { DEFAULT_SETUPS, SETUPS } from './setups.js'
import { newCommit, shell } from './tasks.js'

const CART = `export const currency = 'USD'

export function total(prices) {
  let sum = 0
  for (const price of prices) sum += price
  return sum
}
`

const CHECK = `import { total } from '../src/cart.js'

const isRight = total([2, 3]) === 5
console.log(\`The total test \${isRight ? 'passed' : 'failed'}\`)
process.exitCode = isRight ? 0 : 1
`

const FORMATTER = `import fs from 'node:fs'

fs.writeFileSync('src/cart.js', fs.readFileSync('src/cart.js', 'utf8').replaceAll('sum', 'amount'))
console.log('Formatted src')
`

const TEST = 'node test/check.js'

/** The steps start at 1.2, so that a report that always names the first step does not pass. */
function shortTask(steps, files) {
  return {
    prompt: 'Check the cart.',
    main: {
      'package.json': '{ "type": "module" }\n',
      'scripts/format.js': FORMATTER,
      'src/cart.js': CART,
      'test/check.js': CHECK,
      ...files,
    },
    pushed: { 'docs/cart.md': 'A cart has a total.\n' },
    unpushed: { 'docs/cart.md': 'A cart has a total and a currency.\n' },
    steps: () => [shell('git status --short'), ...steps],
  }
}

/** Records the task, changes files in the checkout, and replays with these flags. */
async function replayAfterChange(setup, task, files, ...flags) {
  const { origin, command } = await recordTask(setup, task)
  writeFiles(origin.cwd, files)
  return origin.dsl('replay', FIXTURE, ...flags, '--', ...command)
}

function expectReport({ status, stderr }, parts) {
  expect(status, stderr).toBe(1)
  for (const part of parts) expect(stderr).toContain(part)
}

describe.for(LONG ? Object.keys(SETUPS) : DEFAULT_SETUPS)('%s', (name) => {
  const setup = SETUPS[name]

  test('a changed word in the instructions fails the replay', async () => {
    const files = { [setup.instructions]: INSTRUCTIONS.replace('main', 'staging') }
    const result = await replayAfterChange(setup, shortTask([]), files)
    expectReport(result, ['step 1.1', setup.instructions, '[[main]]', '[[staging]]'])
  })

  test.for([TEST, `${TEST} 2>&1 | tail -3`])(
    'broken code that --with takes in fails the replay of: %s',
    async (line) => {
      const files = { 'src/cart.js': CART.replace('+=', '-=') }
      const result = await replayAfterChange(setup, shortTask([shell(line)]), files, '--with', 'src/cart.js')
      expectReport(result, ['step 1.2', line, '[[passed]]', '[[failed]]'])
    },
  )

  test('a formatter that prints the same but writes other bytes fails the replay', async () => {
    const task = shortTask([shell('node scripts/format.js')])
    const files = { 'scripts/format.js': FORMATTER.replace('amount', 'result') }
    const result = await replayAfterChange(setup, task, files, '--with', 'scripts/format.js')
    expectReport(result, ['step 1.2', 'src/cart.js', '[[amount]]', '[[result]]'])
  })

  test('harmless changes that --with takes in pass, also in a file that the run edits, diffs and commits', async () => {
    const task = shortTask([
      shell("sed -i 's/USD/EUR/' src/cart.js"),
      shell(TEST),
      shell('git status --short && git diff'),
      shell('git commit -am "Charge in euros"'),
      (seen) => shell(`git show ${newCommit(seen)}`),
    ])
    const { origin, command } = await recordTask(setup, task)
    const changes = {
      'test/check.js': CHECK.replaceAll('isRight', 'isCorrect'),
      'src/cart.js': CART.replace('return sum', 'return sum // in cents'),
    }
    writeFiles(origin.cwd, changes)
    for (const path of Object.keys(changes)) {
      const args = ['replay', FIXTURE, '--with', path, '--', ...command]
      const { stderr } = await expectPassWithNoTrace(origin, origin.remote, args)
      expect(stderr).toContain(path)
    }
  })

  // A scratch checkout has no remote to push to, but a path or a replay in place would reach one.
  test.for([
    ['in a scratch checkout', []],
    ['in place', ['--no-files']],
  ])('a push to the path of a remote is not repeated %s', async ([, flags]) => {
    const task = { ...shortTask([]), steps: ({ cwd }) => [shell(`git push ${dirname(cwd)}/remote.git feature`)] }
    const { origin, command } = await recordTask(setup, task, { flags })
    const remoteBranch = () => origin.git('ls-remote', 'origin', 'feature')
    const pushed = remoteBranch()
    rewindRemote(origin)
    const rewound = remoteBranch()
    expect(rewound).not.toBe(pushed)
    const { status, stderr } = await origin.dsl('replay', FIXTURE, '--', ...command)
    expect(status, stderr).toBe(0)
    expect(stderr).toContain('1 step served from the log')
    expect(remoteBranch()).toBe(rewound)
  })
})

describe.for(['claude-pinned', 'claude-default'])('%s', (name) => {
  const hookThatRuns = (command) => ({
    '.claude/settings.json': JSON.stringify({
      hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] },
    }),
  })
  const BLOCK = "if grep -q check.js; then echo 'No tests on Fridays' >&2; exit 2; fi"
  const task = shortTask([shell(TEST)], { ...hookThatRuns('sh scripts/guard.sh'), 'scripts/guard.sh': 'exit 0\n' })

  test.for([
    ['its settings', hookThatRuns(BLOCK), []],
    ['its script, which --with takes in', { 'scripts/guard.sh': BLOCK }, ['--with', 'scripts/guard.sh']],
  ])('a hook that now blocks fails the replay, after a change to %s', async ([, files, flags]) => {
    const result = await replayAfterChange(SETUPS[name], task, files, ...flags)
    expectReport(result, ['step 1.2', TEST])
    expect(result.stderr).toMatch(/\[\[.*passed/)
    expect(result.stderr).toMatch(/\[\[.*Fridays/)
  })
})
