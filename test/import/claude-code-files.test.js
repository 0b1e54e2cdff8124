// What a Claude Code transcript only names: the history of a fork's parent, and the long outputs that were saved.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { importFiles, stats } from '../../src/index.ts'
import { writeAgentLog } from '../bench/agent-logs.js'
import {
  dsl,
  eventsOf,
  filesUnder,
  findingsOf,
  messagesOf,
  parseLines,
  tempDir,
  tempStore,
  texts,
  writeLines,
} from '../support/index.js'
import { linesOf } from '../support/kept-lines.js'
import { claude } from '../support/other-logs.js'

const totalOf = async (store) => (await stats(store)).total
const said = async (store, id) => texts(await messagesOf(store, id))

describe('a forked subagent', () => {
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'cGl4ZWw=' } }
  const spawn = { type: 'tool_use', id: 't2', name: 'Agent', input: {} }
  const parent = [
    claude.user('u0', null, 'abandoned'),
    claude.user('u1', null, [{ type: 'text', text: 'look' }, image]),
    claude.says('a1', 'u1', 'm1', claude.use('t1')),
    claude.result('r1', 'a1', 't1'),
    claude.says('a2', 'r1', 'm2', spawn),
    claude.result('r2', 'a2', 't2', { toolUseResult: { agentId: 'f' } }),
    claude.says('a3', 'r2', 'm3', 'later'),
  ]
  const forkOf = (reference, ...lines) => [
    { type: 'fork-context-ref', agentId: 'f', parentSessionId: 'main', parentLastUuid: 'r1', ...reference },
    ...lines.map((line) => ({ ...line, isSidechain: true, agentId: 'f' })),
  ]
  const own = [
    claude.says('s1', null, 'm2', spawn),
    claude.result('s2', 's1', 't2'),
    claude.user('s3', 's2', 'side job'),
    claude.says('s4', 's3', 'm4', 'done'),
  ]
  const [INHERITED, OWN] = [
    ['look+', 'Read', 'result t1'],
    ['Agent', 'result t2', 'side job', 'done'],
  ]

  function project(fork, main = parent, below = 'subagents') {
    const dir = join(tempDir(), 'project')
    const mainPath = writeLines(join(dir, 'main.jsonl'), main)
    return { dir, mainPath, path: writeLines(join(dir, 'main', below, 'agent-f.jsonl'), fork) }
  }

  test("has its parent's history up to the line that it names, pays only for its own, and stays a subagent", async () => {
    const [store, fork] = [await tempStore(), forkOf({}, ...own)]
    const results = await importFiles(store, [project(fork).dir])
    expect(results.flatMap(({ notes }) => notes)).toEqual([])
    expect(await said(store, 'agent-f')).toEqual([...INHERITED, ...OWN])
    const log = await store.get('agent-f')
    expect(String(Buffer.from(await log.blob((await log.messages())[0].content[1].blob)))).toBe('pixel')
    expect((await store.list({ subagents: true })).find(({ id }) => id === 'agent-f').meta.subagentOf.session).toBe(
      'main',
    )
    expect(await totalOf(store)).toMatchObject({ modelCalls: 4, toolCalls: 2, usage: { outputTokens: 20 } })
    expect(linesOf(log)).toEqual(fork)
    expect(await findingsOf(store)).toEqual([])
  })

  test('has it when imported alone, from deep in a workflow, and when its first line names the inherited one', async () => {
    const store = await tempStore()
    const fork = forkOf({}, claude.user('s1', 'r1', 'side job'), claude.says('s2', 's1', 'm4', 'done'))
    const [{ notes }] = await importFiles(store, [project(fork, parent, 'subagents/workflows/run').path])
    expect(notes).toEqual([])
    expect(await said(store, 'agent-f')).toEqual([...INHERITED, 'side job', 'done'])
    expect(await totalOf(store)).toMatchObject({ modelCalls: 1, usage: { outputTokens: 5 } })
  })

  test.each([
    ['after many compactions', () => []],
    ['on a branch from before them', ([, first]) => [claude.user('again', first.uuid, 'once more')]],
  ])('has the context that its parent had %s', async (_when, more) => {
    const { path } = writeAgentLog('claude-code', () => join(tempDir(), 'x.jsonl'), 200_000, 1, {
      stepsPerCompaction: 4,
    })
    const long = parseLines(fs.readFileSync(path, 'utf8'))
    const main = [...long, ...more(long)]
    const store = await tempStore()
    const results = await importFiles(store, [project(forkOf({ parentLastUuid: main.at(-1).uuid }, ...own), main).dir])
    const { id } = results.find(({ file }) => file.endsWith('main.jsonl'))
    expect(await said(store, 'agent-f')).toEqual([...(await said(store, id)), ...OWN])
  })

  test.each([
    ['is not there', { parentSessionId: 'gone' }],
    ['lacks the line', { parentLastUuid: 'gone' }],
    ['is named by a path', { parentSessionId: '../project/main' }],
  ])('whose parent %s says so, and has incomplete requests', async (_how, reference) => {
    const store = await tempStore()
    const [{ notes }] = await importFiles(store, [project(forkOf(reference, ...own)).path])
    expect(notes).toEqual([expect.stringContaining('inherited history is missing')])
    expect(await said(store, 'agent-f')).toEqual(OWN)
    expect((await (await store.get('agent-f')).request()).reasons.join()).toContain('inherited was not found')
  })

  test('is unchanged once its parent is gone', async () => {
    const store = await tempStore({ cache: false })
    const { path, mainPath } = project(forkOf({}, ...own))
    await importFiles(store, [path])
    fs.rmSync(mainPath)
    expect(await importFiles(store, [path])).toMatchObject([{ id: 'agent-f', status: 'unchanged' }])
  })

  test('that was imported without its history gets it as it grows, and counts no token twice', async () => {
    const store = await tempStore()
    const { path, mainPath } = project(forkOf({}, ...own))
    fs.rmSync(mainPath)
    await importFiles(store, [path])
    writeLines(mainPath, parent)
    writeLines(path, forkOf({}, ...own, claude.user('s5', 's4', 'more'), claude.says('s6', 's5', 'm5', 'again')))
    expect(await importFiles(store, [path])).toMatchObject([{ id: 'agent-f', status: 'extended' }])
    expect(await said(store, 'agent-f')).toEqual([...INHERITED, ...OWN, 'more', 'again'])
    expect(await totalOf(store)).toMatchObject({ modelCalls: 2, usage: { outputTokens: 10 } })
  })
})

describe('a saved output', () => {
  const previewOf = (path) => `<persisted-output>\nOutput too large (1MB). Full output saved to: ${path}\n\nPreview`
  const NAMED = '/home/someone/.claude/projects/p/main/tool-results/b1.txt'

  function session({ text = previewOf(NAMED), output = 'all of it', file = 'main.jsonl', more } = {}) {
    const dir = tempDir()
    const lines = [
      claude.user('u1', null, 'run'),
      claude.says('a1', 'u1', 'm1', claude.use('t1')),
      claude.user('r1', 'a1', [{ type: 'tool_result', tool_use_id: 't1', content: text }], more),
      claude.says('a2', 'r1', 'm2', 'ran'),
    ]
    const saved = join(dir, 'main/tool-results/b1.txt')
    fs.mkdirSync(dirname(saved), { recursive: true })
    fs.writeFileSync(saved, output)
    return { dir, lines, saved, text, path: writeLines(join(dir, file), lines) }
  }

  async function savedIn(store, id = 'main') {
    const { savedOutput } = (await eventsOf(store, id)).find(({ type }) => type === 'tool/result').data
    return savedOutput && String(Buffer.from(await (await store.get(id)).blob(savedOutput)))
  }

  test.each([
    ['its preview', {}],
    ['a Windows path', { text: previewOf('C:\\Users\\A B\\p\\main\\tool-results\\b1.txt') }],
    ['a sentence', { text: `The result is too long. Output has been saved to ${NAMED}.\nFormat: text` }],
    ["its line's field", { text: 'cut', more: { toolUseResult: { persistedOutputPath: NAMED } } }],
    ["a subagent's result", { file: 'main/subagents/agent-x.jsonl' }],
  ])('that is named by %s is a blob beside the result, which stays as the model saw it', async (_by, options) => {
    const [store, { path, text, lines }] = [await tempStore(), session(options)]
    const [{ id, notes }] = await importFiles(store, [path])
    expect(notes).toEqual([])
    expect(await savedIn(store, id)).toBe('all of it')
    expect((await messagesOf(store, id))[2].content).toEqual([{ type: 'text', text }])
    expect(linesOf(await store.get(id))).toEqual(lines)
    expect(await findingsOf(store)).toEqual([])
  })

  test("is read only from the session's own folder", async () => {
    const elsewhere = join(tempDir(), 'tool-results')
    fs.mkdirSync(elsewhere)
    for (const name of ['b1.txt', 'b2.txt']) fs.writeFileSync(join(elsewhere, name), 'private')
    const linked = (place, target) => {
      const made = session()
      fs.rmSync(join(made.dir, place), { recursive: true })
      fs.symlinkSync(target, join(made.dir, place))
      return made
    }
    const climbing = session({ text: previewOf('/x/tool-results/../../b2.txt') })
    fs.writeFileSync(join(climbing.dir, 'b2.txt'), 'private')
    const link = [expect.stringContaining('a link leads out')]
    for (const [{ path }, expected] of [
      [session({ text: previewOf(join(elsewhere, 'b2.txt')) }), []],
      [climbing, []],
      [linked('main/tool-results/b1.txt', join(elsewhere, 'b1.txt')), link],
      [linked('main/tool-results', elsewhere), link],
      [linked('main', dirname(elsewhere)), link],
    ]) {
      const store = await tempStore()
      expect((await importFiles(store, [path]))[0].notes).toEqual(expected)
      expect(await savedIn(store)).toBeUndefined()
    }
  })

  test.each(['goes', 'appears'])('that %s after an import is no edit of the log', async (change) => {
    const [store, { path, lines, saved }] = [await tempStore({ cache: false }), session()]
    if (change === 'appears') fs.renameSync(saved, `${saved}.away`)
    await importFiles(store, [path])
    if (change === 'appears') fs.renameSync(`${saved}.away`, saved)
    else fs.rmSync(saved)
    expect(await importFiles(store, [path])).toMatchObject([{ id: 'main', status: 'unchanged', notes: [] }])
    writeLines(path, [...lines, claude.user('u2', 'a2', 'next')])
    expect(await importFiles(store, [path])).toMatchObject([{ id: 'main', status: 'extended', notes: [] }])
    expect(await savedIn(store)).toBe(change === 'goes' ? 'all of it' : undefined)
  })

  test('that holds a credential keeps its session out of git, and is masked in a redacted copy', async () => {
    const key = ['ghp', 'R7q2LmX9vB4nK8sT1wYz5CdE3fGh6JpA0uVo'].join('_')
    const warnings = []
    const store = await tempStore({ onWarning: (warning) => warnings.push(warning) })
    await importFiles(store, [session({ output: `found ${key} there` }).path])
    expect(warnings).toEqual([expect.stringContaining('in a blob')])
    expect(dsl(store, ['redact', 'main', 'clean']).status).toBe(0)
    expect(await savedIn(store, 'clean')).toMatch(/^found \S.* there$/)
    expect(filesUnder(join(store.dir, 'clean')).filter((file) => fs.readFileSync(file).includes(key))).toEqual([])
  })
})

test('a response that a branch repeats is no new model call, and its tool does not run again', async () => {
  const store = await tempStore()
  const turn = (n, prompt) => [
    claude.user(`u${n}`, null, prompt),
    claude.says(`a${n}`, `u${n}`, 'm1', claude.use('t1')),
    claude.result(`r${n}`, `a${n}`, 't1'),
  ]
  const lines = [
    ...turn(1, 'go'),
    claude.says('b1', 'r1', 'm2', 'first ending'),
    ...turn(2, 'go'),
    claude.says('b2', 'r2', 'm3', claude.use('t2')),
    claude.result('s2', 'b2', 't2'),
  ]
  await importFiles(store, [writeLines(join(tempDir(), 'main.jsonl'), lines)])
  expect(await said(store, 'main')).toEqual(['go', 'Read', 'result t1', 'Read', 'result t2'])
  expect(await totalOf(store)).toMatchObject({ modelCalls: 3, toolCalls: 2, usage: { outputTokens: 15 } })
})

test('an attempt that was declined before any output is counted if the answer says that it is billed', async () => {
  const inputWith = async (category) => {
    const store = await tempStore()
    const answer = claude.says('a', 'u', 'm', { type: 'fallback', from: { model: 'first' }, trigger: { category } })
    answer.message.usage.iterations = [
      { type: 'message', model: 'first', input_tokens: 7, output_tokens: 0 },
      { type: 'fallback_message', model: 'claude', input_tokens: 10, output_tokens: 5 },
    ]
    await importFiles(store, [writeLines(join(tempDir(), 'main.jsonl'), [claude.user('u', null, 'go'), answer])])
    return (await totalOf(store)).usage.inputTokens
  }
  expect(await inputWith('bio')).toBe(17)
  expect(await inputWith('cyber')).toBe(10)
})
