// Imports of opencode's database and exports. The data is invented; test/agents compares the real agent's with the wire.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { slugId } from '../../src/agents/source.ts'
import { watchFiles } from '../../src/import/watch.ts'
import { importFiles, stats } from '../../src/index.ts'
import { denying } from '../support/denying-disk.js'
import { duckdbUsage } from '../support/duckdb.js'
import {
  contents,
  dsl,
  eventsOf,
  findingsOf,
  LONG,
  messagesOf,
  ROOT,
  seededRandom,
  tempDir,
  tempStore,
  texts,
} from '../support/index.js'
import { opencodeDatabase, TOKENS } from '../support/opencode.js'

const ID = slugId('ses_Main')

function database(options, dir = tempDir()) {
  const made = opencodeDatabase(dir, options)
  onTestFinished(made.close)
  return { ...made, dir, main: made.session('ses_Main') }
}

const statusesOf = async (store, path) => (await importFiles(store, [path])).map(({ status }) => status)
const said = async (store, id = ID, at = undefined) => texts(await messagesOf(store, id, at))
const totalOf = async (store) => (await stats(store)).total

function exportFile(session, change = String) {
  const file = join(tempDir(), 'session.json')
  fs.writeFileSync(file, change(session.exported()))
  return file
}

test('a database gives its sessions, with subagents, failures, tokens and titles', async () => {
  const { path, main, session } = database()
  main.prompt('Round the total')
  const spawning = main.begin('Looking', ['false', 'helper'])
  Object.assign(spawning.parts.at(-1), { tool: 'task' }).state.metadata = { sessionId: 'ses_Child' }
  const child = session('ses_Child', { parent: 'ses_Main', title: 'Check the table' })
  child.prompt('Check it')
  child.answer('Checked')
  main.finish(spawning)
  main.answer('Done')
  const store = await tempStore()
  expect(await importFiles(store, [path])).toMatchObject([
    { id: ID, format: 'opencode', status: 'imported', notes: [] },
    { id: slugId('ses_Child'), status: 'imported', notes: [] },
  ])
  expect(await said(store)).toEqual(['Round the total', 'Looking+bash+task', 'ran false', 'ran helper', 'Done'])
  expect(await store.list()).toMatchObject([
    { title: 'Check the table', subagentOf: ID },
    { title: 'Round the total', status: 'completed', agent: 'opencode', project: '/work/shop' },
  ])
  const usage = { inputTokens: 30, outputTokens: 24, cacheReadTokens: 300, cacheWriteTokens: 0 }
  expect(await totalOf(store)).toMatchObject({ usage, modelCalls: 3, toolCalls: 2, toolErrors: 1 })
  expect(await duckdbUsage(store)).toMatchObject(usage)
  expect(await findingsOf(store)).toEqual([])
  expect(dsl(store, ['show', 'ses_Main']).stdout).toContain('Round the total')
})

test.each([
  ['apart from it', { total: 118, output: 5, reasoning: 3 }, 8],
  ['within it, as older versions count', { total: 115, output: 5, reasoning: 3 }, 5],
  ['more than it, with no total', { total: undefined, output: 5, reasoning: 30 }, 35],
])('reasoning is part of the output where it is %s', async (_how, counts, outputTokens) => {
  const [store, { path, main }] = [await tempStore(), database()]
  main.prompt('Go')
  main.finish(main.begin('Done'), { ...TOKENS, ...counts })
  await importFiles(store, [path])
  expect((await totalOf(store)).usage).toMatchObject({ outputTokens, reasoningTokens: counts.reasoning })
})

test('an import leaves no file beside a closed database, and reads only the sessions that have changed', async () => {
  const [store, { path, dir, main, session, run, close }] = [await tempStore(), database()]
  main.prompt('One')
  session('ses_Other').prompt('Two')
  run('CREATE TABLE account (access_token TEXT)')
  run(`INSERT INTO account VALUES ('an-invented-login')`)
  expect(await statusesOf(store, path)).toEqual(['imported', 'imported'])
  main.answer('Done')
  close()
  // SQLite removes these at the last close, so the import before it has left no connection open.
  expect(fs.readdirSync(dir)).toEqual(['opencode.db'])
  const before = contents(dir)
  expect(await statusesOf(store, dir)).toEqual(['unchanged', 'extended'])
  expect(contents(dir)).toEqual(before)
  expect(Object.values(contents(store.dir)).join()).not.toContain('an-invented-login')
})

test('an answer under way waits for the next import', async () => {
  const [store, { path, main }] = [await tempStore(), database({ clock: Date.now() })]
  main.prompt('Go')
  const running = main.begin('Testing', ['npm test'])
  expect(await importFiles(store, [path])).toMatchObject([{ notes: [expect.stringContaining('next import')] }])
  expect(await said(store)).toEqual(['Go'])
  main.finish(running)
  expect(await importFiles(store, [path])).toMatchObject([{ status: 'extended', notes: [] }])
  expect(await said(store)).toEqual(['Go', 'Testing+bash', 'ran npm test'])
})

test('an answer that has long been silent is written, and counts once if it ends after all', async () => {
  const [store, { path, main }] = [await tempStore(), database()]
  main.prompt('Go')
  const running = main.begin('Testing', ['false'])
  await importFiles(store, [path])
  expect(await said(store)).toEqual(['Go', 'Testing+bash'])
  running.parts.at(-1).state.metadata = { output: 'so far' }
  main.save(running)
  expect(await statusesOf(store, path)).toEqual(['unchanged'])
  running.parts.push({ ...structuredClone(running.parts.at(-1)), id: undefined, callID: 'second' })
  main.finish(running)
  main.answer('Done')
  expect(await statusesOf(store, path)).toEqual(['extended'])
  expect(await said(store)).toEqual(['Go', 'Testing+bash+bash', 'ran false', 'ran false', 'Done'])
  expect(await totalOf(store)).toMatchObject({ usage: { inputTokens: 20 }, modelCalls: 2, toolCalls: 2, toolErrors: 2 })
  expect(await findingsOf(store)).toEqual([])
})

test("a call that a kill cut short gets opencode's own result, and is no failed tool", async () => {
  const [store, { path, main }] = [await tempStore(), database()]
  main.prompt('Go')
  main.begin('Testing', ['npm test'])
  main.prompt('Again')
  main.answer('Done')
  await importFiles(store, [path])
  expect(await said(store)).toEqual(['Go', 'Testing+bash', '[Tool execution was interrupted]', 'Again', 'Done'])
  expect(await totalOf(store)).toMatchObject({ toolErrors: 0 })
})

test.each([
  ['the table of events still has', { hasEvents: true }, false],
  ['an earlier import has', { hasEvents: false }, true],
])('what a revert has deleted stays as a branch, if %s it', async (_where, options, importsEarly) => {
  const [store, { path, main }] = [await tempStore(), database(options)]
  main.prompt('One')
  main.answer('First')
  const second = main.prompt('Two')
  main.answer('Wrong')
  if (importsEarly) await importFiles(store, [path])
  main.revert(second)
  main.prompt('Three')
  main.answer('Right')
  const [{ differsFrom }] = await importFiles(store, [path])
  const { branches } = await (await store.get(ID)).trajectory()
  expect(differsFrom).toBeUndefined()
  expect(await said(store)).toEqual(['One', 'First', 'Three', 'Right'])
  expect(await said(store, ID, branches[0])).toEqual(['One', 'First', 'Two', 'Wrong'])
  expect(await totalOf(store)).toMatchObject({ modelCalls: 3 })
})

test('an export and the database give one session, and an older export changes nothing', async () => {
  const [store, { path, main }] = [await tempStore(), database()]
  main.prompt('One')
  const olders = [exportFile(main)]
  main.answer('First')
  const second = main.prompt('Two')
  main.answer('Wrong')
  olders.push(exportFile(main, (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`))
  expect(await statusesOf(store, olders[1])).toEqual(['imported'])
  expect(await statusesOf(store, path)).toEqual(['unchanged'])
  main.revert(second)
  olders.push(exportFile(main))
  main.prompt('Three')
  main.rename('Totals')
  expect(await statusesOf(store, path)).toEqual(['extended'])
  for (const file of [...olders, exportFile(main)]) expect(await statusesOf(store, file)).toEqual(['unchanged'])
  expect(await store.list()).toMatchObject([{ title: 'Totals' }])
})

test('a text that was edited in the database becomes a new version, with the command that removes the old', async () => {
  const [store, { path, main, run }] = [await tempStore(), database()]
  main.prompt('The door code is 4711')
  main.answer('Noted')
  await importFiles(store, [path])
  run(`UPDATE part SET data = replace(data, '4711', 'hidden')`)
  expect(await importFiles(store, [path])).toMatchObject([
    { id: `${ID}-v1`, differsFrom: ID, remedy: expect.stringContaining('dsl rm') },
  ])
  main.prompt('Thanks')
  expect(await importFiles(store, [path])).toMatchObject([{ id: `${ID}-v1`, status: 'extended' }])
  expect(await said(store, `${ID}-v1`)).toEqual(['The door code is hidden', 'Noted', 'Thanks'])
})

test('a fork is linked to its parent, and does not pay for its copies', async () => {
  const [store, { path, main, session }] = [await tempStore(), database()]
  main.prompt('One')
  main.answer('First')
  const fork = session('ses_Fork')
  for (const {
    info: { id: _id, sessionID: _session, ...info },
    parts,
  } of structuredClone(main.messages))
    fork.add(
      info,
      parts.map((part) => ({ ...part, id: undefined })),
    )
  fork.prompt('Two')
  fork.answer('Second')
  await importFiles(store, [path])
  expect((await store.list())[0]).toMatchObject({ title: 'Two', meta: { forkOf: { session: ID } } })
  expect(await totalOf(store)).toMatchObject({ usage: { inputTokens: 20 }, modelCalls: 2 })
})

test('parts in an unknown shape are kept, with one warning that names the field and the version', async () => {
  const [store, { path, main }] = [await tempStore(), database()]
  for (const text of ['One', 'Two']) {
    main.prompt(text, { type: 'a-new-kind' })
    main.finish(main.begin('Done'), { ...TOKENS, input: undefined, uncached: 77 })
  }
  const [{ notes }] = await importFiles(store, [path])
  expect(notes).toEqual([
    expect.stringMatching(/^message 2 \(opencode 1\.19\.5\).*: info\.tokens\.input, parts\[\]\.tokens\.input\. /),
  ])
  expect(await said(store)).toEqual(['One', 'Done', 'Two', 'Done'])
  expect(JSON.stringify(await eventsOf(store, ID))).toContain('"uncached":77')
})

test('an answer whose counts are nowhere that dsl looks gets the warning too', async () => {
  const [store, { main }] = [await tempStore(), database()]
  main.prompt('One')
  main.answer('Done')
  const file = exportFile(main, (text) => text.replace('step-finish', 'step-end').replaceAll('"tokens"', '"usage"'))
  expect(await importFiles(store, [file])).toMatchObject([{ notes: [expect.stringContaining(': info.tokens. ')] }])
})

test('a damaged row is set aside, and the rest of its session is imported', async () => {
  const [store, { path, main, run }] = [await tempStore(), database()]
  main.prompt('One', 'Two')
  run(`UPDATE part SET data = '{"type":"te' WHERE data LIKE '%Two%'`)
  expect(await importFiles(store, [path])).toMatchObject([{ notes: [expect.stringContaining('set-aside/')] }])
  expect(await said(store)).toEqual(['One'])
  expect(Object.values(contents(join(store.dir, ID, 'set-aside')))).toEqual(['{"type":"te\n'])
})

test.each([
  [
    'a database that is cut short',
    /SQLite cannot read it: .*malformed/,
    ({ path, close }) => (close(), fs.truncateSync(path, 5000), path),
  ],
  [
    'a database with other columns',
    /SQLite cannot read it: no such column/,
    ({ path, run }) => (run('ALTER TABLE part RENAME data TO body'), path),
  ],
  ["another program's database", /SQLite database, but/, ({ path, run }) => (run('DROP TABLE part'), path)],
  ['an export that is cut short', /cut short/, ({ main }) => exportFile(main, (text) => text.slice(0, -20))],
  [
    'an export in another form',
    /has no messages in/,
    ({ main }) => exportFile(main, (text) => text.replace('"messages"', '"turns"')),
  ],
])('%s gets an error that names the file and the cause', async (_what, cause, spoil) => {
  const [store, made] = [await tempStore(), database()]
  made.main.prompt('One')
  const file = spoil(made)
  const [{ error }] = await importFiles(store, [file])
  expect(error.message).toMatch(cause)
  expect(error.message).toContain(file)
  expect(store.ids()).toEqual([])
})

test('--id is refused for a database of several sessions', async () => {
  const { path, session } = database()
  session('ses_Other')
  await expect(importFiles(await tempStore(), [path], { id: 'one' })).rejects.toMatchObject({ code: 'USAGE' })
})

test("import finds each of opencode's databases, and not the projects that it keeps beside them", async () => {
  const [store, HOME] = [await tempStore(), tempDir()]
  const dir = join(HOME, '.local/share/opencode')
  for (const name of ['log', 'worktree']) fs.mkdirSync(join(dir, name), { recursive: true })
  fs.writeFileSync(join(dir, 'worktree/data.jsonl'), '{"not":"a log"}\n')
  for (const name of ['opencode.db', 'opencode-dev.db', 'own.sqlite']) {
    const { session, close } = opencodeDatabase(dir, { name })
    for (const n of [1, 2]) session(`ses_${name}${n}`).prompt('Go')
    close()
  }
  fs.writeFileSync(join(dir, 'opencode-empty.db'), '')
  const homes = [
    'CLAUDE_CONFIG_DIR',
    'CODEX_HOME',
    'DSH_HOME',
    'PI_CODING_AGENT_DIR',
    'PI_CODING_AGENT_SESSION_DIR',
    'XDG_DATA_HOME',
  ]
  const env = { ...Object.fromEntries(homes.map((name) => [name, ''])), HOME, OPENCODE_DB: 'own.sqlite' }
  expect(dsl(store, ['import'], { env }).stdout).toMatch(/^opencode +6 .*own\.sqlite/m)
  expect(dsl(store, ['import', dir], { env }).stderr).toMatch(/^warning: .*empty.*\n4 logs: 4 unchanged/)
})

test('a watch follows a database whose changes are only in its write-ahead log', async () => {
  const [store, { path, main }] = [await tempStore(), database()]
  main.prompt('One')
  await vi.waitUntil(() => Date.now() - fs.statSync(`${path}-wal`).ctimeMs > 50)
  const stop = new AbortController()
  const done = (async () => {
    for await (const _ of watchFiles(store, [path], {}, stop.signal));
  })()
  onTestFinished(() => (stop.abort(), done))
  await vi.waitFor(async () => expect(await said(store)).toEqual(['One']), 10_000)
  main.answer('First')
  await vi.waitFor(async () => expect(await said(store)).toEqual(['One', 'First']), 10_000)
})

test.each(Array.from({ length: LONG ? 100 : 6 }, (_, seed) => seed + 1))(
  'imports at any moments add up to what one import at the end gives (seed %i)',
  async (seed) => {
    const random = seededRandom(seed)
    const pick = (list) => list[random(list.length)]
    const [mirror, whole, { path, main }] = [await tempStore(), await tempStore(), database()]
    const sometimes = async () => random(3) === 0 && importFiles(mirror, [path])
    const prompts = () => main.messages.filter(({ info }) => info.role === 'user')
    const actions = [
      async (n) => {
        main.prompt(`Prompt ${n}`)
        const running = main.begin(`Step ${n}`, [`run ${n}`, 'false'], { modelID: pick(['small', 'large']) })
        await sometimes()
        if (random(5) === 0) return main.prompt('After a kill') && main.answer('Back')
        main.finish(running)
        main.answer(`Answer ${n}`)
      },
      async (n) => {
        const request = main.prompt({ type: 'compaction' })
        const tail = pick(prompts())
        await sometimes()
        main.answer(`Summary ${n}`, [], { summary: true })
        await sometimes()
        if (tail !== request) main.save(Object.assign(request.parts[0], { tail_start_id: tail.info.id }) && request)
      },
      () => main.revert(pick(prompts())),
      () => main.revert(),
      () => main.prune(pick(main.messages)),
      (n) => main.rename(`Name ${n}`),
    ]
    for (let n = 0; n < 20; n++) {
      await (n < 2 ? actions[0] : pick(actions))(n)
      await sometimes()
    }
    await actions[0]('last')
    const outcome = async (store) => {
      await importFiles(store, [path])
      const { usage, modelCalls, toolCalls, toolErrors } = await totalOf(store)
      const titles = (await store.list()).map(({ title }) => title)
      return {
        said: await said(store),
        usage,
        modelCalls,
        toolCalls,
        toolErrors,
        titles,
        findings: await findingsOf(store),
      }
    }
    expect(await outcome(mirror)).toEqual({ ...(await outcome(whole)), findings: [] })
  },
)

test('the golden import still opens, and goes on from a later export', async () => {
  const [store, golden] = [await tempStore(), join(ROOT, 'fixtures/golden-opencode')]
  fs.cpSync(join(golden, 'store'), store.dir, { recursive: true })
  const start = ['Round the total.', 'I will test it.+bash', '[Old tool result content cleared]', 'It fails.']
  expect(await said(store, 'totals')).toEqual([...start, 'Fix it.', 'It passes.'])
  expect(await importFiles(store, [join(golden, 'export.json')])).toMatchObject([
    { id: 'totals', status: 'extended', notes: [] },
  ])
  expect(await said(store, 'totals')).toEqual([...start, 'Fix it.', 'It passes.', 'Thank you.', 'You are welcome.'])
  expect(await totalOf(store)).toMatchObject({ modelCalls: 5, usage: { inputTokens: 50 }, toolErrors: 1 })
  expect(await store.list()).toMatchObject([{ title: 'Totals' }])
  expect(await findingsOf(store)).toEqual([])
})

test('a long output that opencode saved is stored beside its result, and may be cleaned up afterwards', async () => {
  const [store, { path, dir, main }] = [await tempStore(), database()]
  fs.mkdirSync(join(dir, 'tool-output'))
  fs.writeFileSync(join(dir, 'tool-output/tool_1'), 'All of the output')
  fs.writeFileSync(join(dir, 'private'), 'No output')
  main.prompt('Go')
  const running = main.begin('Testing', ['long', 'elsewhere'])
  running.parts[2].state.metadata = { outputPath: '/another/machine/tool-output/tool_1' }
  running.parts[3].state.metadata = { outputPath: join(dir, 'private') }
  main.finish(running)
  await importFiles(store, [path])
  const saved = (await eventsOf(store, ID)).flatMap(({ data }) => data.savedOutput ?? [])
  const log = await store.get(ID)
  expect(await Promise.all(saved.map(async (ref) => String(Buffer.from(await log.blob(ref)))))).toEqual([
    'All of the output',
  ])
  fs.rmSync(join(dir, 'tool-output'), { recursive: true })
  main.answer('Done')
  expect(await statusesOf(store, path)).toEqual(['extended'])
  expect(await said(store)).toEqual(['Go', 'Testing+bash+bash', 'ran long', 'ran elsewhere', 'Done'])
})

test.each([
  ['its text', (parts) => Object.assign(parts[1], { text: '', time: {} })],
  ["a call's arguments", (parts) => (parts[2].state = { status: 'pending', input: {} })],
])('an answer that has long been streaming %s waits, and is then written whole', async (_what, blank) => {
  const [store, { path, main }] = [await tempStore(), database()]
  main.prompt('Go')
  const running = main.begin('Writing', ['a long file'])
  const whole = structuredClone(running.parts)
  blank(running.parts)
  main.save(running)
  await importFiles(store, [path])
  expect(await said(store)).toEqual(['Go'])
  main.finish(Object.assign(running, { parts: whole }))
  await importFiles(store, [path])
  expect(dsl(store, ['show', ID]).stdout).toMatch(/Writing[^]*a long file/)
})

test('an answer that a revert has cut is an edit, and keeps its tokens', async () => {
  const [store, fresh, { path, main, run }] = [await tempStore(), await tempStore(), database()]
  main.prompt('Go')
  const answer = main.answer('Testing', ['first', 'second'])
  await importFiles(store, [path])
  run('DELETE FROM part WHERE id >= ?', answer.parts[3].id)
  main.prompt('Only the first')
  for (const one of [store, fresh]) await importFiles(one, [path])
  expect(await said(store, `${ID}-v1`)).toEqual(['Go', 'Testing+bash', 'ran first', 'Only the first'])
  for (const one of [store, fresh]) expect((await totalOf(one)).usage).toMatchObject({ inputTokens: 10 })
})

test('messages that were deleted from the end are no longer the history', async () => {
  const [store, { path, main }] = [await tempStore(), database()]
  for (const text of ['One', 'Two']) {
    main.prompt(text)
    main.answer('Done')
  }
  main.removeFrom(2)
  await importFiles(store, [path])
  expect(await said(store)).toEqual(['One', 'Done'])
})

test('a message that an export repeats counts once', async () => {
  const [store, { main }] = [await tempStore(), database()]
  const prompt = main.prompt('One')
  main.messages.push(main.answer('Done'), prompt)
  await importFiles(store, [exportFile(main)])
  expect(await said(store)).toEqual(['One', 'Done'])
})

test('a JSON file that cannot be read does not stop the search of its folder', async () => {
  const { dir, main } = database()
  main.prompt('One')
  fs.writeFileSync(join(dir, 'denied.json'), '{}')
  const store = await tempStore({ disk: denying('denied.json') })
  expect(await statusesOf(store, dir)).toEqual(['imported'])
})

test('an export from the middle of a compaction is an older copy, and no edit', async () => {
  const [store, { path, main }] = [await tempStore(), database()]
  const first = main.prompt('One')
  main.answer('Done')
  const request = main.prompt({ type: 'compaction' })
  const older = exportFile(main)
  main.answer('So far', [], { summary: true })
  request.parts[0].tail_start_id = first.info.id
  main.save(request)
  await importFiles(store, [path])
  expect(await statusesOf(store, older)).toEqual(['unchanged'])
})
