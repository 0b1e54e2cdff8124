// A source that was changed after its import, for example to take a password out of it.
import fs from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { importFiles } from '../../src/index.ts'
import {
  BIN,
  eventsOf,
  filesUnder,
  git,
  jsonLines,
  parseLines,
  ROOT,
  run,
  tempDir,
  tempStore,
  writeLines,
} from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { claude, codex, pi } from '../support/other-logs.js'

const WORD = 'Blue42Horse'
const GOLDEN = join(ROOT, 'fixtures/golden-imports')
const read = (path) => parseLines(fs.readFileSync(path, 'utf8'))
const goldenLog = (agent) => read(join(GOLDEN, 'logs', `${agent}.jsonl`))
const replaced = (lines, from, to) => parseLines(jsonLines(lines).replaceAll(from, to))
const holders = (store, word) => filesUnder(store.dir).filter((file) => fs.readFileSync(file, 'utf8').includes(word))

const claudeLog = (more) => [
  claude.user('u', null, 'go', more),
  claude.says('a', 'u', 'm1', { type: 'tool_use', id: 't', name: 'Bash', input: { command: `login ${WORD}` } }, 777),
  claude.result('r', 'a', 't', { gitBranch: 'branch-1', toolUseResult: { stdout: 'shown-1', agentId: 'x' } }),
  claude.line('progress', 'p', 'r', { data: { output: 'progress-1' } }),
  claude.says('b', 'p', 'm2', 'done'),
  claude.line('system', 'e', 'b', { subtype: 'turn_duration' }),
]
const codexLog = () => [
  codex.meta('thread', { cwd: '/dir-1' }),
  codex.line('turn_context', { model: 'gpt' }),
  codex.item(codex.message('user', 'go')),
  codex.item({ type: 'function_call', call_id: 'c', name: 'run', arguments: `{"cmd":"login ${WORD}"}` }),
  codex.event('exec_command_end', { call_id: 'c', stdout: 'shown-1' }),
  codex.item({ type: 'function_call_output', call_id: 'c', output: 'ok' }),
  codex.event('token_count', { info: { last_token_usage: { input_tokens: 9, output_tokens: 777 } } }),
  codex.event('task_complete'),
]
const piLog = () => [
  pi.header('s', { cwd: '/dir-1' }),
  pi.user('a', null, 'go'),
  pi.says('b', 'a', '', {
    content: [{ type: 'toolCall', id: 'c', name: 'bash', arguments: { command: `login ${WORD}` } }],
    usage: { input: 9, output: 777, cost: { total: 'cost-1' } },
  }),
]
const dshLog = () => replaced(read(join(ROOT, 'fixtures/dsh/session.jsonl')), 'npm test', WORD)
const LOGS = {
  claude: claudeLog,
  codex: codexLog,
  pi: piLog,
  dsh: () => dshLog().map((line, at) => (at === 0 ? { ...line, cwd: '/dir-1' } : line)),
  damaged: () => piLog().toSpliced(2, 0, '{"half-1'),
}

async function importAs(store, file, text, options) {
  fs.writeFileSync(file, text)
  return (await importFiles(store, [file], options))[0]
}

test.each([
  ...['claude', 'codex', 'pi', 'dsh'].map((agent) => [agent, WORD, 'scrubbed']),
  ...['claude', 'codex', 'pi'].map((agent) => [agent, ':777', ':778']),
  ...['codex', 'pi', 'dsh'].map((agent) => [agent, 'dir-1', 'dir-2']),
  ['claude', 'branch-1', 'branch-2'],
  ['claude', 'shown-1', 'shown-2'],
  ['claude', 'progress-1', 'progress-2'],
  ['codex', 'shown-1', 'shown-2'],
  ['codex', 'Be brief.', 'Be quick.'],
  ['pi', 'cost-1', 'cost-2'],
  ['damaged', 'half-1', 'half-2'],
])('a %s log in which %s became %s is stored as a new version', async (agent, from, to) => {
  const [store, file, text] = [await tempStore(), join(tempDir(), 'log.jsonl'), jsonLines(LOGS[agent]())]
  const first = await importAs(store, file, text)
  const second = await importAs(store, file, text.replaceAll(from, to))
  expect(second).toMatchObject({ status: 'imported', differsFrom: first.id })
  expect(second.notes.join()).toContain(`"${first.id}" still holds the earlier text`)
  expect(holders({ dir: join(store.dir, second.id) }, to)).not.toEqual([])
  expect(await importAs(store, file, text.replaceAll(from, to))).toMatchObject({ id: second.id, status: 'unchanged' })
})

test('a line that was taken out of the middle is a change', async () => {
  const [store, file] = [await tempStore(), join(tempDir(), 'log.jsonl')]
  const lines = claudeLog().toSpliced(1, 0, { type: 'last-prompt', lastPrompt: WORD })
  await importAs(store, file, jsonLines(lines))
  expect((await importAs(store, file, jsonLines(lines.toSpliced(1, 1)))).status).toBe('imported')
})

test('a change is found in a file that has grown as well, and is read in chapters', async () => {
  const [store, file] = [await tempStore({ segmentBytes: 256 }), join(tempDir(), 'log.jsonl')]
  const chapter = (n) => [codex.line('compacted', { message: `summary ${n}` }), ...codex.turn(n, `task ${n}`)]
  const lines = [...codexLog(), ...[1, 2, 3, 4].flatMap(chapter)]
  await importAs(store, file, jsonLines(lines))
  const grown = jsonLines([...lines, ...chapter(5)]).replace(':777', ':778')
  expect(await importAs(store, file, grown)).toMatchObject({ status: 'imported', differsFrom: 'thread' })
})

test('a change is found in the part of a file that it has from its parent', async () => {
  const [store, dir, lines] = [await tempStore(), tempDir(), claudeLog()]
  const copy = [...replaced(lines, '"main"', '"copy"'), claude.user('v', 'e', 'more', { sessionId: 'copy' })]
  await importAs(store, join(dir, 'main.jsonl'), jsonLines(lines))
  await importAs(store, join(dir, 'copy.jsonl'), jsonLines(copy))
  expect((await store.list()).find(({ id }) => id === 'copy').fork.parent).toBe('main')
  expect((await importAs(store, join(dir, 'copy.jsonl'), jsonLines(copy))).status).toBe('unchanged')
  const changed = jsonLines(copy).replace(':777', ':778')
  expect((await importAs(store, join(dir, 'copy.jsonl'), changed)).status).toBe('imported')
})

test.each([
  ['claude', '"input":{}', '"input":{"path":"other"}'],
  ['codex', '"arguments":"{}"', '"arguments":"[]"'],
])('changed arguments are found in a %s import that kept no lines', async (agent, from, to) => {
  const [store, lines] = [await tempStore(), goldenLog(agent)]
  const id = `${agent}-${lines.length}`
  fs.cpSync(join(GOLDEN, 'released', id), join(store.dir, id), { recursive: true })
  const changed = jsonLines(lines).replace(from, to)
  expect(await importAs(store, join(tempDir(), 'log.jsonl'), changed)).toMatchObject({ differsFrom: id })
})

test('a session that grew line by line keeps the lines as they are, and a change in them is found', async () => {
  const [store, file, lines] = [await tempStore(), join(tempDir(), 'log.jsonl'), goldenLog('claude')]
  for (let count = 1; count <= lines.length; count++) await importAs(store, file, jsonLines(lines.slice(0, count)))
  expect(lines).toEqual(expect.arrayContaining(linesOf(await store.get('main'))))
  expect((await importAs(store, file, jsonLines(lines).replace('Be brief.', 'Be quick.'))).status).toBe('imported')
})

/** Runs a command line as a user would, in a repository with a store in `dir`. */
function shellIn(dir) {
  const env = { HOME: dir, CLAUDE_CONFIG_DIR: '', CODEX_HOME: '', PI_CODING_AGENT_DIR: '', DSH_HOME: '' }
  git(dir, 'init')
  return (line) => run('sh', ['-c', `dsl() { "${process.execPath}" "${BIN}" "$@"; }; ${line}`], { cwd: dir, env })
}

const commandIn = (stderr) => /run: (dsl rm .*)$/m.exec(stderr)[1]

test('the command in the warning leaves the password in no file, and keeps subagents and privacy', async () => {
  const dir = tempDir()
  const [sh, store] = [shellIn(dir), { dir: join(dir, '.dsl') }]
  const file = writeLines(join(dir, '.claude/projects/my project/main.jsonl'), claudeLog())
  const task = claude.user('s', null, 'help', { isSidechain: true, agentId: 'x' })
  writeLines(join(dirname(file), 'main/subagents/agent-x.jsonl'), [task])
  sh('mkdir .dsl && dsl import && dsl fork main mine && dsl copy main backup && dsl ls')
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(WORD, 'scrubbed'))
  const { stderr } = sh(`dsl import '${file}'`)
  expect(stderr).toContain('"main" still holds the earlier text')
  expect(stderr).toMatch(/no log brings back "mine", "backup"/)
  expect(sh(commandIn(stderr)).status).toBe(0)
  expect(holders(store, WORD)).toEqual([])
  expect(holders(store, 'scrubbed')).not.toEqual([])
  expect(parseLines(sh('dsl ls --json').stdout)).toMatchObject([{ id: 'agent-x', subagentOf: 'main' }, { id: 'main' }])
  expect(git(dir, 'status', '--porcelain', '-uall', '.dsl').stdout).not.toContain('segments')
})

test('that command names the store and the id, and covers every earlier version', async () => {
  const dir = tempDir()
  const [sh, store] = [shellIn(dir), await tempStore()]
  const file = join(dir, 'log.jsonl')
  const text = jsonLines(codexLog())
  await importAs(store, file, text, { id: 'named' })
  await importAs(store, file, text.replace(':777', ':778'), { id: 'named' })
  fs.writeFileSync(file, text.replace(WORD, 'scrubbed'))
  const { stderr } = sh(`dsl import ${basename(file)} --id named --store ${store.dir}`)
  expect(sh(commandIn(stderr)).status).toBe(0)
  expect(store.ids()).toEqual(['named'])
  expect(holders(store, WORD)).toEqual([])
  expect(JSON.stringify(await eventsOf(store, 'named'))).toContain('scrubbed')
})

test('a session that its user went on in is not offered for removal', async () => {
  const [store, file, lines] = [await tempStore(), join(tempDir(), 'log.jsonl'), piLog()]
  await importAs(store, file, jsonLines(lines.slice(0, 2)))
  const session = await store.open('s')
  await session.rewind(-1)
  await session.close()
  const { status, notes } = await importAs(store, file, jsonLines(lines))
  expect(status).toBe('imported')
  expect(notes.join()).not.toContain('dsl rm')
})

test('no removal is offered while another file of the import still has the earlier text', async () => {
  const [store, dir] = [await tempStore(), tempDir()]
  writeLines(join(dir, 'backup.jsonl'), piLog())
  writeLines(join(dir, 'log.jsonl'), replaced(piLog(), WORD, 'scrubbed'))
  const results = await importFiles(store, [dir])
  expect(results.map(({ status }) => status)).toEqual(['imported', 'imported'])
  expect(results.flatMap(({ remedy }) => remedy ?? [])).toEqual([])
})

test.each(['claude', 'codex', 'pi', 'dsh'])('a %s log whose end was cut off gets the same advice', async (agent) => {
  const dir = tempDir()
  const [sh, lines] = [shellIn(dir), LOGS[agent]()]
  const file = writeLines(join(dir, 'log.jsonl'), lines)
  sh('dsl import log.jsonl')
  writeLines(
    file,
    lines.slice(
      0,
      lines.findIndex((line) => /Blue42Horse|"args"/.test(JSON.stringify(line))),
    ),
  )
  const { stderr } = sh('dsl import log.jsonl')
  expect(stderr).toContain('it is shorter than at its last import')
  expect(sh(commandIn(stderr)).status).toBe(0)
  expect(holders({ dir: join(dir, '.dsl') }, WORD)).toEqual([])
})
