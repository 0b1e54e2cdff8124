// A session's title and project. The logs here are scripted, in the real agents' shapes.
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { importFiles, stats } from '../src/index.ts'
import { typedText } from '../src/trajectory/typed-text.ts'
import {
  APPEND,
  dsl,
  parseLines,
  REAL_LOGS,
  tempDir,
  tempStore,
  testWithRealLogs,
  text,
  writeLines,
} from './support/index.js'

const USAGE = { inputTokens: 3, outputTokens: 1 }

function say(session, words, kind = 'user') {
  const content = [words].flat().flatMap(text)
  session.append('user/message', { id: crypto.randomUUID(), role: 'user', content, source: { kind } }, APPEND)
}

/** A turn with these prompts. With `copied`, it is as an import stores a turn that the session did not make itself. */
function turn(session, prompts, { kind, copied } = {}) {
  const at = { turn: session.startTurn(), step: 1 }
  for (const prompt of [prompts].flat()) say(session, prompt, kind)
  session.startStep()
  const message = { id: crypto.randomUUID(), role: 'assistant', content: text('ok'), source: { kind: 'model' } }
  session.append('assistant/message', { ...at, message, [copied ? 'inheritedUsage' : 'usage']: USAGE }, APPEND)
  session.endTurn()
}

const name = (session, title, more) => session.append('session/title', { title, ...more })

/** The title, on which the listing and the trajectory must agree. */
async function titleOf(store, id) {
  const { title } = (await store.list()).find((session) => session.id === id)
  expect((await (await store.get(id)).trajectory()).title).toBe(title)
  return title
}

async function fresh(options) {
  const store = await tempStore()
  return { store, session: await store.create('a', options) }
}

describe('a name', () => {
  test.each([
    { generated: true },
    { line: { type: 'ai-title' } },
    { line: { type: 'summary' } },
    { source: { kind: 'provider' } },
    { source: { kind: 'fallback' } },
  ])("that is generated, as %j says, comes after the person's own and before the prompt", async (generated) => {
    const { store, session } = await fresh()
    turn(session, 'typed')
    name(session, 'first guess', generated)
    expect(await titleOf(store, 'a')).toBe('first guess')
    name(session, 'mine', { line: { type: 'custom-title' } })
    name(session, 'mine, renamed', { source: { kind: 'user' } })
    name(session, 'second guess', generated)
    expect(await titleOf(store, 'a')).toBe('mine, renamed')
    name(session, ' ')
    expect(await titleOf(store, 'a')).toBe('second guess')
  })

  test('outlasts a rewind, and a prompt does not', async () => {
    const { store, session } = await fresh()
    turn(session, 'left behind')
    await session.rewind(-1)
    turn(session, 'typed anew')
    expect(await titleOf(store, 'a')).toBe('typed anew')
    name(session, 'mine')
    name(session, 'guess', { generated: true })
    await session.rewind(-1)
    expect(await titleOf(store, 'a')).toBe('mine')
  })

  test("stays the session's own when a branch repeats its first response", async () => {
    const { store, session } = await fresh()
    turn(session, 'first')
    name(session, 'mine')
    await session.rewind(-1)
    turn(session, 'first', { copied: true })
    turn(session, 'later')
    expect(await titleOf(store, 'a')).toBe('mine')
  })
})

describe('a prompt', () => {
  const SKILL = '<skill name="lint" location="/s/lint/SKILL.md">\nBe strict.\n</skill>'
  const PASTE = '\n\n<pasted_content id="7f">\nRangeError: depth\n</pasted_content id="7f">\n'
  const command = (words, args) =>
    `<command-name>/${words}</command-name>\n<command-message>${words}</command-message>\n<command-args>${args}</command-args>`

  test.each([
    [`${SKILL}\n\nFix the header`, 'Fix the header'],
    [SKILL, '/skill:lint'],
    ['<file name="/p/a.md">\nNotes\n</file>\n<file name="/p/b.png"></file>\nSum these up', 'Sum these up'],
    ['<file name="/p/task.md">\nNotes\n</file>\n', '@task.md'],
    ['# Context from my IDE setup:\n\n## Active file: a.js\n\n## My request for Codex:\nRename it\n', 'Rename it'],
    ['\n# Files mentioned by the user:\n\n## a.js: /p/a.js\n\n## My request:\nRead it', 'Read it'],
    ['[$lint](C:\\skills\\lint\\SKILL.md) all of [@mail](plugin://mail) [docs](x)', '$lint all of @mail [docs](x)'],
    [['<image name=[Image #1]>', '</image>', 'What is this?'], 'What is this?'],
    [['<ide_opened_file>The user opened a.js</ide_opened_file>', 'Explain'], 'Explain'],
    [['Explain', '<ide_selection>The user selected line 3</ide_selection>'], 'Explain'],
    ['Explain\n\n<system-reminder>\nPlan mode is on.\n</system-reminder>', 'Explain'],
    [['Explain [@a.js](file:///p/a.js)', '\n<context ref="file:///p/a.js">\ncode\n</context>'], 'Explain @a.js'],
    [['Explain @a.js', 'Called the Read tool with the following input: {}', 'code'], 'Explain @a.js'],
    [[command('model', 'opus'), '<local-command-stdout>Set</local-command-stdout>', 'Go on'], 'Go on'],
    ['<div>Why</div> is this\n<my-list>red</my-list>?', '<div>Why</div> is this <my-list>red</my-list>?'],
    ['Parse this heading: ## My request: x', 'Parse this heading: ## My request: x'],
    [`${PASTE}\nWhy is that?`, 'Why is that?'],
    [`I get${PASTE}on each start`, 'I get RangeError: depth on each start'],
    [[PASTE, '<system-reminder>Be brief.</system-reminder>'], 'RangeError: depth'],
    ['<scheduled-task name="nightly">\nPrune the branches\n</scheduled-task>', 'Prune the branches'],
    ['<user_info>Linux</user_info>\n<bug_report>The total is off</bug_report>', 'The total is off'],
    ['<channel source="chat">\nDeploy it\n</channel>', 'Deploy it'],
    ['<house_rules>\nBe brief.\n</house_rules>\nSort the list', 'Sort the list'],
    ['<system-reminder>Be brief.</system-reminder>Sort the list', 'Sort the list'],
    ['<system-reminder>Be brief.</system-reminder>\n<environment_context>bash</environment_context>', undefined],
    ['<bash-input>pwd</bash-input>', undefined],
    ['<date-picker>May</date-picker> is blank', '<date-picker>May</date-picker> is blank'],
    ['<date-picker>May</date-picker>\nis blank', '<date-picker>May</date-picker> is blank'],
    ['<skill name="docs">\nEnd it with `</skill>`.\n</skill>\n\nWrite one', 'Write one'],
    ['<file name="/p/a.xml">\n<file>\n<file>b</file>\n</file>\n</file>\nCheck it', 'Check it'],
    ['<file name="/p/a.md">\nUsage: cat <file>\n</file>\nDrop the </file> tag', 'Drop the </file> tag'],
    ['# Context from my IDE setup:\n\n## My request for Codex:\nselected\n\n## My request for Codex:\nGo', 'Go'],
    ['[$lint](/Apps (old)/lint/SKILL.md) it (all)', '$lint it (all)'],
  ])('%j has the title %j', async (blocks, title) => {
    const { store, session } = await fresh()
    turn(session, [blocks])
    expect(await titleOf(store, 'a')).toBe(title)
  })

  test('that is a slash command counts only if the model answered it', async () => {
    const { store, session } = await fresh()
    say(session, command('clear', ''), 'harness')
    expect(await titleOf(store, 'a')).toBeUndefined()
    turn(session, [command('review', 'the cart'), 'Review with care.'], { kind: 'harness' })
    turn(session, 'thanks')
    expect(await titleOf(store, 'a')).toBe('/review the cart')

    const other = await store.create('b')
    say(other, command('model', 'opus'), 'harness')
    turn(other, 'typed')
    expect(await titleOf(store, 'b')).toBe('typed')
  })

  test('with many tags that never close is still read', async () => {
    const { store, session } = await fresh()
    turn(session, `Why? ${'<command-name>[$a]( \n<ide_x '.repeat(50_000)}`)
    expect(await titleOf(store, 'a')).toMatch(/^Why\?/)
  })

  test.each([
    ['<a-', 'b'],
    ['<file name=', 'b'],
    ['', '<a_b>c</a_b>'],
    ['', '<file name="a">\nb</file>\n'],
    ['Why ', '<pasted_content '],
    ['<codex_delegation>', '<input>'],
    ['#', '\n## My request:'],
    ['', '[$a](()'],
    ['<a-b>c</a-b>', ' '],
  ])('that starts with %j and repeats %j is read in linear time', (start, piece) => {
    const startedAt = performance.now()
    typedText(text(start + piece.repeat(100_000)))
    expect(performance.now() - startedAt).toBeLessThan(2000)
  })
})

describe('a fork', () => {
  test('has the inherited title until it has a prompt or a name of its own', async () => {
    const { store, session } = await fresh()
    turn(session, 'first')
    name(session, 'parent')
    const fork = await store.fork('a', undefined, 'b')
    expect(await titleOf(store, 'b')).toBe('parent')
    turn(fork, 'another way')
    turn(fork, 'later')
    expect(await titleOf(store, 'b')).toBe('another way')
    const grandchild = await store.fork('b', undefined, 'c')
    expect(await titleOf(store, 'c')).toBe('another way')
    name(grandchild, 'guess', { generated: true })
    expect(await titleOf(store, 'c')).toBe('guess')
    await fork.rewind(-1)
    expect(await titleOf(store, 'b')).toBe('parent')
    turn(fork, 'from the start')
    expect(await titleOf(store, 'b')).toBe('from the start')
  })

  test('that is stored whole has the same', async () => {
    const { store, session } = await fresh()
    turn(session, 'first', { copied: true })
    turn(session, 'second', { copied: true })
    expect(await titleOf(store, 'a')).toBe('first')
    name(session, 'parent')
    turn(session, 'third', { copied: true })
    expect(await titleOf(store, 'a')).toBe('parent')
    name(session, 'parent, renamed', { copied: true })
    turn(session, 'its own')
    turn(session, 'repeated', { copied: true })
    turn(session, 'later')
    expect(await titleOf(store, 'a')).toBe('its own')
  })

  test("of pi's does not take the name at the end of its copy for its own", async () => {
    const store = await tempStore()
    const at = (minute) => `2026-03-01T09:0${minute}:00.000Z`
    const answer = {
      role: 'assistant',
      content: text('ok'),
      model: 'm',
      stopReason: 'stop',
      usage: { input: 3, output: 1 },
    }
    const entries = [
      { type: 'message', timestamp: at(1), message: { role: 'user', content: text('first') } },
      { type: 'message', timestamp: at(2), message: answer },
      { type: 'session_info', timestamp: at(3), name: 'parent' },
      { type: 'message', timestamp: at(5), message: { role: 'user', content: text('its own') } },
    ].map((entry, index) => ({ ...entry, id: `e${index}`, parentId: index > 0 ? `e${index - 1}` : null }))
    const file = join(tempDir(), 'fork.jsonl')
    const header = {
      type: 'session',
      version: 3,
      id: 'fork',
      timestamp: at(4),
      cwd: '/p',
      parentSession: '/s/x_gone.jsonl',
    }
    writeLines(file, [header, ...entries])
    await importFiles(store, [file])
    expect(await titleOf(store, 'fork')).toBe('its own')
  })
})

describe('a subagent', () => {
  const NEW_TASK = 'Message Type: NEW_TASK\nTask name: /root/tax_check\nSender: /root\nPayload:\n'

  test.each([
    ['Check the tax', 'user', 'Check the tax'],
    [`${NEW_TASK}Check the tax`, 'agent', 'Check the tax'],
    [NEW_TASK, 'agent', 'tax_check'],
    [
      '<fork-boilerplate>\nYou are a fork.\n</fork-boilerplate>\n\nYour directive: Check the tax',
      'harness',
      'Check the tax',
    ],
    ['<teammate-message teammate_id="lead">\nCheck the tax\n</teammate-message>', 'harness', 'Check the tax'],
    [
      '<codex_delegation>\n<source_thread_id>7</source_thread_id>\n<input>Is tax &lt; 1?</input>\n</codex_delegation>',
      'codex_delegation',
      'Is tax < 1?',
    ],
  ])('has its own task, from %j', async (task, kind, title) => {
    const { store, session } = await fresh({ meta: { subagentOf: { session: 'parent' } } })
    turn(session, 'first', { copied: true })
    say(session, 'the prompt that the parent is working on')
    turn(session, task, { kind })
    turn(session, 'one more thing')
    expect(await titleOf(store, 'a')).toBe(title)
  })

  testWithRealLogs('in real logs has its own task, with its parent in the store or without', async () => {
    const store = await tempStore()
    const logs = ['codex/v0.118-forked-subagent-compacted.jsonl', 'dsh/upstream-v0-fork']
    await importFiles(
      store,
      logs.map((one) => join(REAL_LOGS, one)),
    )
    expect(await titleOf(store, '019d7e3d-0164-79d1-af76-e4ee6689b94f')).toMatch(/^Review /)
    expect(await titleOf(store, 'ada8966c-9fa3-441b-8721-37ff1e795e6a')).toMatch(/^What is the project codeword/)
  })
})

test('the spellings of a Windows directory are one project, and those of other systems keep their case', async () => {
  const store = await tempStore()
  const dirs = [
    'd:\\src\\app',
    'D:\\Src\\App\\',
    'd:/src/app',
    '\\\\?\\D:\\src\\app',
    '/src/app',
    '/src/app/',
    '/src/App',
  ]
  for (const [index, cwd] of dirs.entries()) {
    const session = await store.create(`s${index}`, { meta: { import: { format: 'codex', id: `s${index}`, cwd } } })
    turn(session, 'go')
    await session.close()
  }
  const { rows } = await stats(store, { by: 'project' })
  expect(rows.map((row) => [row.name, row.modelCalls])).toEqual([
    ['D:\\src\\app', 4],
    ['/src/app', 2],
    ['/src/App', 1],
  ])
  expect((await stats(store, { project: 'd:/SRC' })).total.modelCalls).toBe(4)
  expect((await stats(store, { project: '/src/App' })).total.modelCalls).toBe(1)
  expect(parseLines(dsl(store, ['ls', '--json', '--project', 'd:\\src\\app']).stdout)).toHaveLength(4)
})
