// `dsl show`, on scripted sessions and on the shared logs.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { TranscriptText } from '../src/cli/transcript-text.ts'
import { importFiles } from '../src/index.ts'
import { Outliner } from '../src/trajectory/outline.ts'
import { promptParts } from '../src/trajectory/prompt-parts.ts'
import {
  APPEND,
  BIN,
  collect,
  dsl,
  errorsOf,
  parseLines,
  REAL_LOGS,
  tempStore,
  testWithRealLogs,
  text,
  toolCall,
  userMessage,
} from './support/index.js'
import { KEYS } from './support/secrets.js'
import { bash, project } from './support/work.js'

const reminder = (words) => `<system-reminder>\n${words}\n</system-reminder>`
const framed = (code, output) =>
  `Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${output}`
const RUNNING = 'Chunk ID: a1\nWall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\n'
const EDITS = [
  { old_string: 'const rate = 1', new_string: 'const rate = 2' },
  { old_string: 'end', new_string: 'round()\nend' },
]

/** Each step is a list of calls, each with its tool, its arguments and its result. */
const STEPS = [
  [['exec_command', { cmd: 'npm test -- "tax"', workdir: '/shop' }, framed(1, '1 "failing"')]],
  [
    ['MultiEdit', { file_path: '/shop/src/tax.js', edits: EDITS }, `Applied.\n\n${reminder('Keep it\nshort.')}`],
    ['lookup', { city: 'Oslo\u001b[2J', days: [1, 2] }, 'cold'],
  ],
  [['exec_command', { cmd: `npm start -- ${'--verbose '.repeat(20)}` }, RUNNING]],
  [['write_stdin', { session_id: 7, chars: '' }, framed(0, 'done')]],
]

async function scripted() {
  const store = await tempStore()
  const session = await store.create('run', { meta: { import: { format: 'scripted', id: 'run', cwd: '/shop' } } })
  session.append('turn/start', { turn: 1 })
  const rules = { id: 'd', role: 'developer', content: text('Be careful.\nBe brief.'), source: { kind: 'developer' } }
  session.append('developer/message', { message: rules }, APPEND)
  const blocks = [reminder('First note.\nIts second line.'), `Fix the tax.\n${reminder('Last note.')}`].flatMap(text)
  session.append('user/message', { ...userMessage('prompt'), content: blocks }, APPEND)
  for (const [step, calls] of STEPS.entries()) {
    session.startStep()
    const made = session.reply(calls.map(([name, input], at) => toolCall(`c${step}${at}`, name, JSON.stringify(input))))
    for (const [at, call] of made.entries()) await session.runTool(call, () => calls[at][2])
    session.endStep()
  }
  session.startStep()
  session.reply('Fixed.')
  session.endTurn()
  await session.close()
  return store
}

describe('the transcript', () => {
  test('has the prompt at the top, a line for each note, and calls and results as text', async () => {
    const shown = dsl(await scripted(), ['show', 'run']).stdout.replace(/ #\d+$/gm, '')
    expect(shown.split('\n').slice(2, 34).join('\n')).toBe(`· developer: Be careful. Be brief. (2 lines)

user
  Fix the tax.
  · system-reminder: First note. Its second line. (2 lines)
  · system-reminder: Last note.

assistant step 1.1
  → exec_command npm test -- "tax"

tool exec_command npm test -- "tax" error, exit 1
  1 "failing"

assistant step 1.2
  → MultiEdit /shop/src/tax.js
    -const rate = 1
    +const rate = 2
    +round()
  → lookup
    city: Oslo\\u001b[2J
    days: 1, 2

tool MultiEdit tax.js
  Applied.
  · system-reminder: Keep it short. (2 lines)

tool lookup
  cold

assistant step 1.3
  → exec_command npm start -- ${'--verbose '.repeat(20).trim()}
`)
  })

  test('with --full has every note and argument', async () => {
    const { stdout } = dsl(await scripted(), ['show', 'run', '--full'])
    const indented = (lines) => lines.replace(/^/gm, '  ')
    for (const part of [
      'Be careful.\nBe brief.',
      reminder('First note.\nIts second line.'),
      reminder('Keep it\nshort.'),
    ])
      expect(stdout).toContain(indented(part))
    expect(stdout).toContain('workdir: /shop')
    expect(stdout).toMatch(/new_string:\n +round\(\)\n +end\n/)
  })
})

describe("a prompt's parts", () => {
  const partsOf = (words) => promptParts(userMessage(words))

  test.each([
    ['# AGENTS.md instructions for /a\n<INSTRUCTIONS>x</INSTRUCTIONS>\nGo', 'Go', 1],
    ['# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nGo', 'Go', 1],
    ['<skill name="pdf">\nRead it.\n</skill>\nGo', 'Go', 1],
    ['Go\nCalled the Read tool with the following input: {}\n<file>a</file>', 'Go', 1],
    [
      '<command-message>x</command-message>\n<command-name>/review</command-name><command-args>12</command-args>',
      '/review 12',
      1,
    ],
    ['Current runtime context. This snapshot supersedes earlier ones.', '', 1],
    ['<bash-input>ls</bash-input>', '! ls', 0],
    [`Go\n${reminder('x')}\nand go on`, 'Go\nand go on', 1],
    ['<pasted_content id="1">\nan error\n</pasted_content>\nWhy?', 'an error\n\nWhy?', 0],
    ['<my_data>\n1\n</my_data>\nSum it', '<my_data>\n1\n</my_data>\nSum it', 0],
    ['<system-reminder> is a tag. Why?', '<system-reminder> is a tag. Why?', 0],
  ])('of %j', (words, typed, notes) => {
    expect(partsOf(words).typed).toBe(typed)
    expect(partsOf(words).notes).toHaveLength(notes)
  })

  test('lose no word', () => {
    const tags = ['system-reminder', 'user_query', 'file', 'my_data', 'ide_selection']
    const piece = fc.constantFrom(
      'W',
      '\n',
      ' ',
      '#',
      '## My request:',
      ...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`]),
    )
    const property = fc.property(fc.array(piece, { maxLength: 25, size: 'max' }), (pieces) => {
      const { typed, notes } = partsOf(pieces.join(''))
      expect([typed, ...notes].join('').split('W').length).toBe(pieces.join('').split('W').length)
    })
    fc.assert(property, { seed: 1, numRuns: 2000 })
  })
})

describe('--steps', () => {
  test('has the prompt and a line for each call, fits the terminal, and needs no repository', async () => {
    const store = await scripted()
    const { stdout } = spawnSync(
      'script',
      ['-qec', `stty cols 70; '${process.execPath}' '${BIN}' show run --steps`, '/dev/null'],
      {
        cwd: dirname(store.dir),
        env: { ...process.env, DSL_STORE: store.dir, DSL_PAGER: '', NO_COLOR: '1' },
        encoding: 'utf8',
      },
    )
    expect(stdout.replaceAll('\r', '')).toBe(`> Fix the tax.
1.1  exec_command  npm test -- "tax"                    exit 1
1.2  MultiEdit     src/tax.js                           ok       +2 -1
1.2  lookup        city: Oslo\\u001b[2J days: 1, 2       ok
1.3  exec_command  npm start -- --verbose --verbose -…  running
1.4  write_stdin   (npm start -- --verbose --verbose …  ok
1.5  answer        Fixed.
`)
  })

  test('with --json has whole rows, up to a position', async () => {
    const rows = parseLines(dsl(await scripted(), ['show', 'run', '--steps', '--json', '--at', '1.3']).stdout)
    expect(rows).toMatchObject([
      { kind: 'prompt', text: 'Fix the tax.' },
      { kind: 'call', step: '1.1', action: 'command', subject: 'npm test -- "tax"', outcome: 'failed', exitCode: 1 },
      { callId: 'c10', tool: 'MultiEdit', files: [{ status: 'modified', added: 2, removed: 1 }] },
      { callId: 'c11', outcome: 'ok', files: [] },
    ])
  })

  test("and a fixture's text count what a recording's commands and subagents changed", async () => {
    const host = await project({ 'a.txt': 'one\ntwo\n' })
    host.script.subagent = ['echo new > c.txt']
    await host.record([
      [bash('ls'), bash("sed -i 's/two/2/' a.txt && seq 3 > b.txt")],
      [['Agent', { prompt: 'Do a part of the work.' }]],
      [bash('sh -c "rm b.*"'), bash('sh -c "rm -f z.*"')],
    ])
    const steps = async () => (await host.dsl('show', 'fixtures/work', '--steps')).stdout.split('\n').slice(1, 5)
    const expected = [/ls +ok$/, /b\.txt +ok +\+4 -1 2 files$/, /Agent .* \+1 -0 c\.txt$/, /\+0 -3 \(step\) b\.txt$/]
    expect(await steps()).toEqual(expected.map((pattern) => expect.stringMatching(pattern)))
    expect(host.read('fixtures/work/transcript.txt')).toContain(`# Overview

## prompt 1
| Do the work.

## steps
1.1    ok        Bash  ls
1.1    ok        Bash  sed -i 's/two/2/' a.txt && seq 3 > b.txt
                   modified a.txt, +1 -1
                   added b.txt, +3 -0
1.2    ok        Agent  prompt: Do a part of the work.
                   added c.txt, +1 -0
1.3    ok        Bash  sh -c "rm b.*"
                   deleted b.txt, +0 -3, by this or another call of the step
1.3    ok        Bash  sh -c "rm -f z.*"
1.4    answer    Done.

# Files
`)
    fs.rmSync(join(host.cwd, '.git'), { recursive: true })
    expect(await steps()).toEqual(expected.map((pattern) => expect.stringMatching(pattern)))
    const withoutGit = dsl({ dir: join(host.cwd, 'fixtures') }, ['show', 'work', '--steps'], {
      env: { PATH: '/nowhere' },
    })
    expect(withoutGit.stderr).toContain('the changed lines are only those that the calls state')
    expect(withoutGit.stdout).toContain('1.4  answer')
  })
})

describe('a copy of any session', () => {
  const textOf = (store, id) => fs.readFileSync(join(store.dir, id, 'transcript.txt'), 'utf8')

  test.each(['copy', 'redact'])('by %s has a text with the steps first and the set-up last', async (command) => {
    const store = await scripted()
    dsl(store, [command, 'run', 'twin'])
    const written = textOf(store, 'twin')
    expect(written.match(/^# .*/gm)).toEqual(['# Overview', '# Conversation', '# Set-up'])
    expect(written).toContain('1.2    ok        MultiEdit  src/tax.js\n                   modified src/tax.js, +2 -1\n')
    expect(written).toContain('## 1.5 assistant\n| Fixed.\n')
    expect(written).toMatch(/# Set-up\n[^]*Be careful[^]*First note/)
    expect(await errorsOf(store)).toEqual([])
    fs.writeFileSync(join(store.dir, 'twin/transcript.txt'), written.replace('exit 1', 'ok    '))
    expect(await errorsOf(store)).toMatchObject([{ code: 'TEXT_MISMATCH' }])
  })

  test('loses its text when it goes on, and has nothing of a withheld part in it', async () => {
    const store = await scripted()
    dsl(store, ['copy', 'run', 'twin'])
    const session = await store.open('twin')
    session.startTurn(`Use ${Object.values(KEYS)[0]('text')} for order 1234.`)
    await session.close()
    expect(fs.existsSync(join(store.dir, 'twin/transcript.txt'))).toBe(false)
    dsl(store, ['copy', 'twin', 'third'])
    expect(textOf(store, 'third')).toContain('the rest is withheld from git')
    expect(textOf(store, 'third')).not.toContain('order 1234')
  })
})

testWithRealLogs('each shared log has a row for each tool run, and no call in escaped JSON', async () => {
  const store = await tempStore({ onWarning: () => {} })
  await importFiles(store, [REAL_LOGS])
  for (const id of store.ids()) {
    const snapshot = store.snapshot(id)
    const outliner = new Outliner(snapshot.failedResults())
    for (const event of snapshot.path()) outliner.take(event)
    const calls = outliner.rows.filter(({ kind }) => kind === 'call')
    const { toolRuns } = snapshot.trajectory()
    expect(
      calls.map(({ callId, outcome }) => [callId, outcome === 'failed']),
      id,
    ).toEqual(toolRuns.map(({ callId, error }) => [callId, error === 'failed']))
    const transcript = new TranscriptText()
    const entries = await collect((await store.get(id)).transcript())
    expect(entries.map((entry) => transcript.take(entry)).join(''), id).not.toMatch(/^ {2}→ \S+ \{"/m)
  }
})
