// What Codex and pi say of how a call was billed, and where pi's settings put its sessions.
import fs from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { describe, expect, test } from 'vitest'
import { pi as piImporter } from '../../src/agents/pi/importer.ts'
import { importFiles } from '../../src/index.ts'
import { dsl, eventsOf, jsonLines, parseLines, tempDir, tempStore, writeLines } from '../support/index.js'
import { codex, pi } from '../support/other-logs.js'

const usagesOf = async (store, id) => (await eventsOf(store, id)).flatMap(({ data }) => data.usage ?? [])
const tiersOf = async (store, id) => (await usagesOf(store, id)).map(({ serviceTier }) => serviceTier ?? 'standard')

describe("Codex's service tier", () => {
  const settings = (tier) =>
    codex.event('thread_settings_applied', { thread_settings: { model: 'gpt', service_tier: tier } })
  const ordered = (lines, first = 0) => lines.map((line, index) => ({ ...line, ordinal: first + index }))

  test('holds until it is set again, and is that of the time at which a response began', async () => {
    const store = await tempStore()
    const lines = [
      codex.meta('main'),
      ...codex.turn(1, 'one'),
      settings('priority'),
      ...codex.turn(2, 'two'),
      ...codex.turn(3, 'three').toSpliced(6, 0, settings('default')),
      ...codex.turn(4, 'four'),
      ...codex.turn(5, 'five').with(2, codex.line('turn_context', { model: 'gpt', service_tier: 'flex' })),
      settings(undefined),
      ...codex.turn(6, 'six'),
    ]
    await importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)])
    expect(await tiersOf(store, 'main')).toEqual(['standard', 'priority', 'priority', 'standard', 'flex', 'standard'])
  })

  test('holds in a fork, and after a revert is that of the place that it goes back to', async () => {
    const [store, dir] = [await tempStore(), tempDir()]
    const kept = [codex.meta('main'), settings('priority'), ...codex.turn(1, 'one')]
    const after = (id, turn) =>
      ordered(
        [codex.meta(id, { history_base: { thread_id: 'main', end_ordinal_exclusive: kept.length } }), ...turn],
        kept.length,
      )
    writeLines(join(dir, 'rollout-1-main.jsonl'), ordered([...kept, settings('flex'), ...codex.turn(2, 'two')]))
    writeLines(join(dir, 'rollout-2-main_again.jsonl'), after('main', codex.turn(3, 'three')))
    writeLines(join(dir, 'rollout-3-child.jsonl'), after('child', codex.turn(4, 'four')))
    await importFiles(store, [dir])
    expect(await tiersOf(store, 'main')).toEqual(['priority', 'flex', 'priority'])
    expect((await tiersOf(store, 'child')).at(-1)).toBe('priority')
  })

  test('holds where the import of a long log goes on from its last chapters', async () => {
    const store = await tempStore({ segmentBytes: 512 })
    const chapter = (n) => [...codex.turn(n, `prompt ${n}`), codex.line('compacted', { message: `summary ${n}` })]
    const path = writeLines(join(tempDir(), 'log.jsonl'), [
      codex.meta('main'),
      ...[1, 2, 3].flatMap(chapter),
      settings('priority'),
      ...[4, 5, 6, 7].flatMap(chapter),
    ])
    await importFiles(store, [path])
    fs.appendFileSync(path, jsonLines(chapter(8)))
    expect(await importFiles(store, [path])).toMatchObject([{ status: 'extended' }])
    expect(await tiersOf(store, 'main')).toEqual([...Array(3).fill('standard'), ...Array(5).fill('priority')])
  })
})

test('the cost that pi reports is kept, unless it has no price', async () => {
  const store = await tempStore()
  const usage = (total) => ({ input: 1, output: 1, cacheRead: 0, cacheWrite: 0, cost: { total } })
  const lines = [
    pi.header('main'),
    pi.user('u', null, 'hello'),
    pi.says('a', 'u', 'priced', { usage: usage(0.25) }),
    pi.says('b', 'a', 'free', { usage: usage(0) }),
    pi.says('c', 'b', 'routed', { usage: usage(-2) }),
    pi.entry('compaction', 'd', 'c', { summary: 'so far', firstKeptEntryId: 'c', usage: usage(0.5) }),
  ]
  await importFiles(store, [writeLines(join(tempDir(), 'log.jsonl'), lines)])
  expect((await usagesOf(store, 'main')).map(({ costUsd }) => costUsd)).toEqual([0.25, undefined, undefined, 0.5])
})

describe("pi's sessionDir", () => {
  const [home, cwd] = [join('/', 'home', 'ann'), join('/', 'work')]
  const [usual, users, projects] = [
    join(home, '.pi/agent/sessions'),
    join(home, '.pi/agent/settings.json'),
    join(cwd, '.pi/settings.json'),
  ]
  const set = (sessionDir) => JSON.stringify({ sessionDir })
  const homes = (files, env = {}) => piImporter.homes({ args: [], env, cwd, home, read: (path) => files[path] })

  test("is read from the user's settings and the project's, as pi resolves it", () => {
    expect(homes({ [users]: set('~/chats'), [projects]: set('.pi/chats') })).toEqual([
      join(home, 'chats'),
      join(cwd, '.pi/chats'),
      usual,
    ])
    expect(homes({ [users]: set(pathToFileURL('/a b').href) }, { PI_CODING_AGENT_SESSION_DIR: '~' })).toEqual([
      home,
      join('/', 'a b'),
    ])
  })

  test.each(['{ not json', set(7), set(''), set(usual)])('adds nothing if the settings are %s', (text) => {
    expect(homes({ [users]: text })).toEqual([usual])
  })

  test('is searched by an import without a path', async () => {
    const [store, dir] = [await tempStore(), tempDir()]
    writeLines(join(dir, '.pi/agent/settings.json'), [set('~/chats')])
    writeLines(join(dir, 'chats/log.jsonl'), [pi.header('moved'), pi.user('u', null, 'hello')])
    const env = { HOME: dir, USERPROFILE: dir, XDG_DATA_HOME: dir }
    for (const name of ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'DSH_HOME', 'PI_CODING_AGENT_DIR']) env[name] = ''
    expect(parseLines(dsl(store, ['import', '--json'], { env }).stdout)).toMatchObject([{ id: 'moved' }])
  })
})
