// The names that Codex keeps in an index beside its rollouts.
import fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { watchFiles } from '../../src/import/watch.ts'
import { importFiles, stats } from '../../src/index.ts'
import { denying } from '../support/denying-disk.js'
import { eventsOf, findingsOf, jsonLines, parseLines, ROOT, tempDir, tempStore, writeLines } from '../support/index.js'
import { codex, uuidAt } from '../support/other-logs.js'

/** This is months after the rollouts' lines. */
const RENAMED_FROM = Date.UTC(2026, 5, 1)

function codexHome(lines = [codex.meta('thread'), ...codex.turn(1, 'first')], folder = 'sessions/2026/01/01') {
  const home = tempDir()
  fs.mkdirSync(join(home, folder), { recursive: true })
  const file = writeLines(join(home, folder, 'rollout-thread.jsonl'), lines)
  const index = join(home, 'session_index.jsonl')
  let clock = RENAMED_FROM
  const rename = (name, id = lines[0].payload.id) =>
    fs.appendFileSync(index, jsonLines([{ id, thread_name: name, updated_at: new Date(++clock).toISOString() }]))
  return { home, file, index, rename, add: (more) => fs.appendFileSync(file, jsonLines(more)) }
}

/** Until then a file is read again in any case, and the cache's record of it would go untested. */
const settled = (file) => vi.waitFor(() => expect(Date.now() - fs.statSync(file).ctimeMs).toBeGreaterThan(50))

async function titlesAfter(store, path) {
  const results = await importFiles(store, [path])
  return [results.map(({ status }) => status), (await store.list()).map(({ title }) => title)]
}

test.each(['sessions/2026/01/01', 'archived_sessions'])('a thread in %s has its latest name', async (folder) => {
  const warnings = []
  const store = await tempStore({ onWarning: (message) => warnings.push(message) })
  const { home, index, rename } = codexHome(undefined, folder)
  rename('Draft')
  fs.appendFileSync(index, '{"id":"thread","thread_na\n\n{"id":"thread","thread_name":7}\n')
  rename('Invoices')
  rename('Not this one', 'another')
  expect(await titlesAfter(store, home)).toEqual([['imported'], ['Invoices']])
  expect(warnings).toEqual([])
})

test.each([
  ['whole', {}],
  ['in chapters', { segmentBytes: 256 }],
])('renames and new turns all go to the one session, read %s', async (_how, options) => {
  const store = await tempStore(options)
  const { file, rename, add } = codexHome()
  await settled(file)
  expect(await titlesAfter(store, file)).toEqual([['imported'], ['first']])
  for (const turn of [2, 3, 4, 5]) {
    rename(`Name ${turn}`)
    expect(await titlesAfter(store, file)).toEqual([['extended'], [`Name ${turn}`]])
    add([codex.line('compacted', { message: 'So far' }), ...codex.turn(turn, 'more')])
    await settled(file)
    expect(await titlesAfter(store, file)).toEqual([['extended'], [`Name ${turn}`]])
    rename('Not this one', 'another')
    expect(await titlesAfter(store, file)).toEqual([['unchanged'], [`Name ${turn}`]])
  }
  expect((await eventsOf(store, 'thread')).filter(({ type }) => type === 'session/title')).toHaveLength(4)
  expect((await stats(store)).total).toMatchObject({ modelCalls: 5, usage: { outputTokens: 25 } })
  expect(await findingsOf(store)).toEqual([])
})

test('a copy of the rollout from elsewhere, also an older one, leaves the name as it is', async () => {
  const store = await tempStore()
  const { file, rename, add } = codexHome()
  const older = codexHome(parseLines(fs.readFileSync(file, 'utf8')))
  add(codex.turn(2, 'second'))
  for (const one of [rename, older.rename]) one('Invoices')
  await importFiles(store, [file])
  const copy = join(tempDir(), 'copy.jsonl')
  fs.copyFileSync(file, copy)
  expect(await titlesAfter(store, copy)).toEqual([['unchanged'], ['Invoices']])
  expect(await titlesAfter(store, older.file)).toEqual([['unchanged'], ['Invoices']])
})

test.each(['codex-20', 'codex-31'])('%s, which an earlier release imported, gets its name', async (id) => {
  const golden = join(ROOT, 'fixtures/golden-imports')
  const lines = parseLines(fs.readFileSync(join(golden, 'logs/codex.jsonl'), 'utf8'))
  const store = await tempStore()
  fs.cpSync(join(golden, 'released', id), join(store.dir, id), { recursive: true })
  const { file, rename } = codexHome(lines)
  await importFiles(store, [file])
  const before = await stats(store)
  for (const name of ['Invoices', 'Receipts']) {
    rename(name)
    expect(await titlesAfter(store, file)).toEqual([['extended'], [name]])
    fs.rmSync(join(store.dir, '.cache'), { recursive: true })
    expect(await titlesAfter(store, file)).toEqual([['unchanged'], [name]])
  }
  expect(await stats(store)).toEqual(before)
})

test('a watch follows a rename, although no rollout has changed', async () => {
  const store = await tempStore()
  const { home, file, rename } = codexHome()
  rename('Draft')
  await settled(file)
  const stop = new AbortController()
  const done = (async () => {
    for await (const _ of watchFiles(store, [join(home, 'sessions')], {}, stop.signal));
  })()
  onTestFinished(() => (stop.abort(), done))
  const shows = (title) => vi.waitFor(async () => expect(await store.list()).toMatchObject([{ title }]), 10_000)
  await shows('Draft')
  rename('Invoices')
  await shows('Invoices')
})

test('a fork does not take the name at the end of its copy for its own', async () => {
  const [parent, fork] = [uuidAt(500), uuidAt(5000)]
  const copy = [...codex.turn(1, 'first'), codex.event('thread_name_updated', { thread_name: 'Invoices' })]
  const { file } = codexHome([codex.meta(fork, { forked_from_id: parent }), ...copy, ...codex.turn(6, 'its own')])
  expect(await titlesAfter(await tempStore(), file)).toEqual([['imported'], ['its own']])
})

test('an older index does not take the name back, and a rename does not make the session recent', async () => {
  const store = await tempStore()
  const { file, rename } = codexHome()
  const older = codexHome(parseLines(fs.readFileSync(file, 'utf8')))
  for (const one of [rename, older.rename]) one('Draft')
  rename('Invoices')
  await importFiles(store, [file])
  expect(await titlesAfter(store, older.file)).toEqual([['unchanged'], ['Invoices']])
  expect((await store.list())[0].updatedAt).toBeLessThan(RENAMED_FROM)
})

test('a rollout whose index cannot be read is imported without its name, and says so', async () => {
  const { file, rename } = codexHome()
  rename('Invoices')
  const store = await tempStore({ disk: denying('session_index.jsonl') })
  expect(await importFiles(store, [file])).toMatchObject([
    { status: 'imported', notes: [expect.stringContaining('EACCES')] },
  ])
})
