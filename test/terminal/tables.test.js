// Every table that needs no git checkout, on real logs, in a terminal. test/work/tables.test.js has the others.
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { openStore } from '../../src/index.ts'
import { compactNumber, roughDuration } from '../../src/model/words.ts'
import { shortIds } from '../../src/store/short-ids.ts'
import { BIN, dsl, parseLines, REAL_LOGS, run, scriptedSession, tempDir, tempStore } from '../support/index.js'
import { onTerminal } from '../support/pty.js'

const HOMES = {
  'claude-code': '.claude/projects/p',
  codex: '.codex/sessions',
  pi: '.pi/agent/sessions',
  dsh: '.dsh/sessions',
}
const UNSET = ['XDG_DATA_HOME', 'XDG_CONFIG_HOME', 'CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'DSH_HOME', 'OPENCODE_DB']

/** Each command, and what must still be there when its table has been made to fit. */
const TABLES = [
  [['ls'], /^SESSION +AGENT +PROJECT +UPDATED .*TITLE\n[^]*^20b81bf8 +claude +cli +2026-01-20 /m],
  [['stats'], /^SESSION +COST +TOKENS +CALLS +MODEL-TIME[^]*^36d9e1bc +~\$0\.79 +1\.4M +40 +5 min/m],
  [['stats', '--by', 'model'], /^claude-sonnet-4-5-20250929 +~\$[\d.]+ +6\.7M /m],
  [['stats', '--by', 'tool'], /^TOOL +TOOL-RUNS +FAILED +TOOL-TIME$/m],
  [['stats', '--by', 'day'], /^2025-10-21 +~\$[\d.]+ +1\.6M /m],
  [['stats', '--by', 'project'], /devenv\/git-sync +~\$[\d.]+ +9\.6M /],
  [['changes', 'ffae836b'], /^9\.4 +M packages\S*bash-executor\.ts +\+177 -\? +write$/m],
  [['show', '019d7d08', '--steps'], /^1\.1 +exec_command +\S/m],
  [['log', '019d7d08'], /^ +1 {2}14:53:51\.482 {2}turn\/start +turn 1$/m],
  [['grep', 'Audio unavailable'], /^019a085e@75 +step 1\.6 .*Audio unavailable/m],
  [['diff', '019a085e', '36d9e1bc'], /^input tokens +215\.8K +1\.4M +1\.1M$/m],
  [['diff', '019a085e', '36d9e1bc', '--full'], /^Messages$/m],
  [['verify', '--personal'], /^ok +019d7d08-46c9-7f73-affe-4e6ca9852d56 +\d+ events$/m],
  [['verify', '--personal', '20b81bf8'], /^ {2}head [0-9a-f]{64}$/m],
  [['import'], /^claude-code +0 +0 +8 +~\/\.claude\/projects$/m],
]

describe.skipIf(!fs.existsSync(REAL_LOGS) && !process.env.CI)('on real logs', () => {
  let user
  const piped = (...args) => run(process.execPath, [BIN, ...args], user).stdout

  beforeAll(() => {
    const HOME = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsl-')))
    for (const [agent, dir] of Object.entries(HOMES)) {
      fs.mkdirSync(join(HOME, dir), { recursive: true })
      fs.symlinkSync(join(REAL_LOGS, agent), join(HOME, dir, 'logs'))
    }
    user = { cwd: HOME, env: { ...Object.fromEntries(UNSET.map((name) => [name, ''])), HOME, TZ: 'UTC' } }
    piped('import')
  })
  afterAll(() => fs.rmSync(user.cwd, { recursive: true }))

  describe.each([80, 100])('at %d columns', (columns) => {
    test.each(TABLES)('%j fits, with its notes', async (args, kept) => {
      const { text, tooWide } = await onTerminal(columns, args, user)
      expect(tooWide).toEqual([])
      expect(text).toMatch(kept)
    })

    test('a first import fits, with its warnings, and so does that of one file', async () => {
      const fresh = { cwd: tempDir(), env: user.env }
      const all = await onTerminal(columns, ['import', '.claude/projects', '--store', fresh.cwd], user)
      expect(all.text).toContain('warning: 3 logs, such as')
      expect(all.tooWide).toEqual([])
      const one = await onTerminal(columns, ['import', join(REAL_LOGS, 'codex/v0.47-plain.jsonl')], fresh)
      expect(one.text).toMatch(/^019a085e-04c1-7f81-a09e-9555f6a1fb40 +codex +imported/m)
      expect(one.tooWide).toEqual([])
    })
  })

  test('each id that ls shows on a terminal leads to its own session', async () => {
    const { lines } = await onTerminal(80, ['ls'], user)
    const store = await openStore(join(user.cwd, '.local/share/dsl/store'))
    const shown = lines.slice(1, -1).map((line) => /[a-z0-9]\S*/.exec(line)[0])
    expect(shown.map((id) => store.findId(id)).toSorted()).toEqual(store.ids())
  })

  test('in a pipe, awk finds whole ids and exact numbers under their headings', () => {
    const [headings, ...rows] = piped('stats')
      .trimEnd()
      .split('\n')
      .map((line) => line.split(/ +/))
    const output = headings.indexOf('OUTPUT')
    expect(rows.map((fields) => [fields[0], Number(fields[output])]).toSorted()).toEqual(
      parseLines(piped('stats', '--json'))
        .map(({ name, usage }) => [name, usage.outputTokens])
        .toSorted(),
    )
    const listed = piped('ls').trimEnd().split('\n').slice(1)
    expect(listed.map((line) => line.split(/ +/).slice(0, 2)).toSorted()).toEqual(
      parseLines(piped('ls', '--json')).map(({ id, agent }) => [id, agent]),
    )
  })
})

test.each([20, 40, 80])('wide characters and a long id fit %d columns', async (columns) => {
  const store = await tempStore()
  await scriptedSession(store, 'a-name-that-goes-on-'.repeat(3) + 'and-on', ['请运行测试 🎉 '.repeat(20)])
  await scriptedSession(store, 'short', ['请运行测试 🎉 '.repeat(20)])
  for (const args of [['ls'], ['log', 'short'], ['grep', '测试']]) {
    const { status, tooWide } = await onTerminal(columns, args, { env: { DSL_STORE: store.dir } })
    expect(status, args[0]).toBe(0)
    expect(tooWide, args[0]).toEqual([])
  }
})

test('a fork does not make the short form of its parent ambiguous', async () => {
  const store = await tempStore()
  const [id, alike] = ['019d7d08-46c9-7f73-affe-4e6ca9852d56', '019d7d08-47aa-7f73-affe-4e6ca9852d56']
  await scriptedSession(store, id)
  dsl(store, ['fork', '019d7d08'])
  const named = (name) => parseLines(dsl(store, ['stats', name, '--json']).stdout)[0].name
  expect(store.ids().map(shortIds(store.ids()))).toEqual(['019d7d08', '019d7d08-fork-1'])
  expect(named('019d7d08')).toBe(id)
  expect(named('019d7d08-fork-1')).toBe(`${id}-fork-1`)
  expect(shortIds([id, alike])(id)).toBe('019d7d08-46')
  expect(shortIds([`${id}-v1`, '019d7d08-v1-mine'])(`${id}-v1`)).toBe(`${id}-v1`)
})

test('figures are rounded to one unit', () => {
  expect([0, 950, 12_340, 999_990, 1_234_567].map(compactNumber)).toEqual(['0', '950', '12.3K', '1M', '1.2M'])
  expect([180, 3640, 42_000, 240_000, 9_000_000, -52_000].map(roughDuration)).toEqual([
    '180 ms',
    '3.6 s',
    '42 s',
    '4 min',
    '2.5 h',
    '-52 s',
  ])
})
