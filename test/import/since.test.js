// Importing only recent logs, and the order of a whole import. The logs are scripted.
import fs from 'node:fs'
import { basename, join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { watchFiles } from '../../src/import/watch.ts'
import { importFiles, stats } from '../../src/index.ts'
import { nodeDisk } from '../../src/io/node-disk.ts'
import { dshHeader } from '../support/dsh.js'
import { dsl, eventsOf, jsonLines, parseLines, tempDir, tempStore } from '../support/index.js'
import { opencodeDatabase } from '../support/opencode.js'
import { claude, codex, pi } from '../support/other-logs.js'

const DAY_MS = 86_400_000
const NOW = Date.now()
const daysAgo = (days) => NOW - days * DAY_MS - 3_600_000

const dated = (days, lines) =>
  lines.map((line, index) => ({ ...line, timestamp: new Date(daysAgo(days) + index).toISOString() }))

/** One turn of a Claude Code session, on one day. */
function turn(sessionId, days, { name = sessionId, after = null, ...more } = {}) {
  const lines = [claude.user(`${name}-u`, after, `Do ${name}`), claude.says(`${name}-a`, `${name}-u`, name, 'Done.')]
  return dated(days, lines).map((line) => ({ ...line, sessionId, ...more }))
}

/** Each file gets the time of its last line, unless the logs are a fresh copy. */
function writeLogs(logs, { isCopy = false } = {}) {
  const dir = tempDir()
  for (const [name, lines] of Object.entries(logs)) {
    const path = join(dir, `${name}.jsonl`)
    const last = new Date(lines.findLast((line) => line.timestamp)?.timestamp ?? NOW)
    fs.writeFileSync(path, jsonLines(lines))
    if (!isCopy) fs.utimesSync(path, last, last)
  }
  return dir
}

async function importedSince(dir, since, options) {
  const store = await tempStore(options)
  await importFiles(store, [dir], { since })
  return store
}

describe('an import since a day', () => {
  const logs = {
    old: turn('old', 30),
    recent: turn('recent', 2),
    resumed: [...turn('resumed', 20), ...turn('resumed', 1, { name: 'more', after: 'resumed-a' })],
  }

  test('takes the logs that were active since then, each of them whole', async () => {
    const store = await importedSince(writeLogs(logs), '7d')
    expect(store.ids()).toEqual(['recent', 'resumed'])
    expect((await stats(store)).total.modelCalls).toBe(3)
  })

  test('gives the same figures for those days as an import of all', async () => {
    const dir = writeLogs(logs)
    const figures = async (since) => stats(await importedSince(dir, since), { by: 'day', since: '7d' })
    const recent = await figures('7d')
    expect(recent.total.modelCalls).toBe(2)
    expect(recent).toEqual(await figures(undefined))
  })

  test('does not open a file that is older than every recent session', async () => {
    const opened = new Set()
    const stream = (path, ...rest) => (opened.add(basename(path)), nodeDisk.stream(path, ...rest))
    await importedSince(writeLogs(logs), '7d', { disk: { ...nodeDisk, stream } })
    expect([...opened].toSorted()).toEqual(['recent.jsonl', 'resumed.jsonl'])
  })

  test('goes by the times in the logs of each agent, where the files are a fresh copy', async () => {
    const dsh = (id, days) => [
      dshHeader({ id, createdAt: daysAgo(days) }),
      { seq: 0, time: daysAgo(days), type: 'turn/start', data: { turn: 1 } },
    ]
    const ofEach = (age, days) => ({
      [`claude-${age}`]: [...turn(`claude-${age}`, days), { type: 'custom-title', customTitle: 'No time' }],
      [`codex-${age}`]: dated(days, [codex.meta(`codex-${age}`), ...codex.turn(1, 'go')]),
      [`pi-${age}`]: dated(days, [pi.header(`pi-${age}`), pi.user('u', null, 'go')]),
      [`dsh-${age}`]: dsh(`dsh-${age}`, days),
    })
    const store = await importedSince(writeLogs({ ...ofEach('old', 9), ...ofEach('new', 6) }, { isCopy: true }), '7d')
    expect(store.ids()).toEqual(['claude-new', 'codex-new', 'dsh-new', 'pi-new'])
  })

  test('takes the recent sessions of a database whose own file is old', async () => {
    const dir = tempDir()
    const old = opencodeDatabase(dir, { name: 'opencode-old.db', clock: daysAgo(30) })
    const recent = opencodeDatabase(dir, { clock: daysAgo(1) })
    old.session('ses_old').prompt('Long ago')
    recent.session('ses_new').prompt('Yesterday')
    expect(fs.existsSync(`${recent.path}-wal`)).toBe(true)
    fs.utimesSync(recent.path, new Date(daysAgo(30)), new Date(daysAgo(30)))
    expect((await importedSince(dir, '7d')).ids()).toEqual(['ses_new'])
    for (const database of [old, recent]) database.close()
  })

  test('brings the older relatives of a recent log, so that a later import of all gives the same store', async () => {
    const original = turn('a-original', 40)
    const dir = writeLogs({
      'a-original': original,
      'b-copy': [...original, ...turn('b-copy', 1, { after: 'a-original-a' })].map((line) => ({
        ...line,
        sessionId: 'b-copy',
      })),
      'agent-early': turn('b-copy', 39, { name: 'early', isSidechain: true, agentId: 'early' }),
      parent: turn('parent', 300),
      'agent-late': turn('parent', 3, { name: 'late', isSidechain: true, agentId: 'late' }),
      unrelated: turn('unrelated', 20),
    })
    const [inSteps, atOnce] = [await importedSince(dir, '7d'), await importedSince(dir, undefined)]
    expect(inSteps.ids()).toEqual(['a-original', 'agent-early', 'agent-late', 'b-copy', 'parent'])
    await importFiles(inSteps, [dir])
    const sessions = await inSteps.list()
    expect(sessions.find(({ id }) => id === 'b-copy').fork.parent).toBe('a-original')
    expect(sessions).toEqual(await atOnce.list())
    for (const { id } of sessions) expect(await eventsOf(inSteps, id), id).toEqual(await eventsOf(atOnce, id))
  })

  test('brings the original of a dsh fork that does not name it', async () => {
    const events = (days, turn, seq) => [
      { seq, time: daysAgo(days), type: 'turn/start', data: { turn } },
      { seq: seq + 1, time: daysAgo(days), type: 'turn/end', data: { turn, reason: { kind: 'completed' } } },
    ]
    const dir = writeLogs({
      original: [dshHeader({ id: 'original', createdAt: daysAgo(30) }), ...events(30, 1, 0)],
      fork: [dshHeader({ id: 'fork', createdAt: daysAgo(1), seedLength: 2 }), ...events(30, 1, 0), ...events(1, 2, 2)],
    })
    const sessions = await (await importedSince(dir, '7d')).list()
    expect(sessions).toMatchObject([{ id: 'fork', fork: { parent: 'original' } }, { id: 'original' }])
  })

  test('in a watch brings the old original of a fork that appears later', async () => {
    const original = turn('a-original', 40)
    const dir = writeLogs({ 'a-original': original, recent: turn('recent', 1) })
    const store = await tempStore()
    const stop = new AbortController()
    const rounds = watchFiles(store, [dir], { since: '7d' }, stop.signal)
    // A file that has only just been written is looked at in every round.
    await vi.waitFor(() => expect(Date.now() - fs.statSync(join(dir, 'recent.jsonl')).ctimeMs).toBeGreaterThan(50))
    await rounds.next()
    expect(store.ids()).toEqual(['recent'])
    const copy = [...original, ...turn('b-copy', 0, { after: 'a-original-a' })]
    fs.writeFileSync(join(dir, 'b-copy.jsonl'), jsonLines(copy.map((line) => ({ ...line, sessionId: 'b-copy' }))))
    while (!store.has('b-copy')) await rounds.next()
    stop.abort()
    await rounds.return()
    expect(await store.list()).toMatchObject([{ id: 'a-original' }, { fork: { parent: 'a-original' } }, {}])
  })

  test('does not look for relatives again when a log that it has taken grows', async () => {
    const dir = writeLogs({ resumed: logs.resumed, other: turn('other', 15) })
    const opened = new Set()
    const stream = (path, ...rest) => (opened.add(basename(path)), nodeDisk.stream(path, ...rest))
    const store = await importedSince(dir, '7d', { disk: { ...nodeDisk, stream } })
    expect(opened).toContain('other.jsonl')
    opened.clear()
    fs.appendFileSync(join(dir, 'resumed.jsonl'), jsonLines(turn('resumed', 0, { name: 'last', after: 'more-a' })))
    expect(await importFiles(store, [dir], { since: '7d' })).toMatchObject([{ status: 'extended' }])
    expect([...opened]).toEqual(['resumed.jsonl'])
  })

  test('reports a recent file that cannot be read, and no old one', async () => {
    const dir = writeLogs({ parent: turn('parent', 1, { forkedFrom: { sessionId: 'gone' } }) })
    for (const [name, days] of Object.entries({ old: 30, recent: 1 })) {
      fs.writeFileSync(join(dir, `${name}.jsonl`), 'not JSON\n')
      fs.utimesSync(join(dir, `${name}.jsonl`), new Date(daysAgo(days)), new Date(daysAgo(days)))
    }
    const results = await importFiles(await tempStore(), [dir], { since: '7d' })
    expect(results.filter(({ status }) => status === 'failed').map(({ file }) => basename(file))).toEqual([
      'recent.jsonl',
    ])
  })

  test('as a command says what it left out, and suggests the figures of those days', async () => {
    const { status, stderr } = dsl(await tempStore(), ['import', writeLogs(logs), '--since', '7d'])
    expect(status).toBe(0)
    expect(stderr).toMatch(/2 logs: 2 imported/)
    expect(stderr).toMatch(/Logs that ended before \d{4}-\d\d-\d\d were left out/)
    expect(stderr).toContain('stats --by day --since 7d')
  })

  test('as a command says so if no log is that recent, and makes no store', async () => {
    const store = await tempStore()
    const { status, stdout, stderr } = dsl(store, ['import', writeLogs(logs), '--since', 'today', '--json'])
    expect(status).toBe(0)
    expect(parseLines(stdout)).toEqual([])
    expect(stderr).toMatch(/No log has been active since/)
    expect(fs.existsSync(store.dir)).toBe(false)
  })

  test('refuses what is no day', async () => {
    const { status, stderr } = dsl(await tempStore(), ['import', writeLogs(logs), '--since', 'last week'])
    expect(status).toBe(2)
    expect(stderr).toContain('"last week" is no day')
  })
})

test('without a day, a database that has no session yet is no error, and nothing is said of days', async () => {
  const database = opencodeDatabase(tempDir())
  database.close()
  const { status, stderr } = dsl(await tempStore(), ['import', database.path])
  expect(stderr).not.toMatch(/since/)
  expect(status).toBe(0)
})

test.each([false, true])('a whole import stores the latest work first (a fresh copy: %s)', async (isCopy) => {
  const logs = Object.fromEntries([5, 9, 2, 7, 3, 8, 4, 6].map((days) => [`day-${days}`, turn(`day-${days}`, days)]))
  logs.resumed = [...turn('resumed', 100), ...turn('resumed', 1, { name: 'more', after: 'resumed-a' })]
  const started = []
  const makeDir = (path) => (started.push(...(/([\w-]+)~new$/.exec(path)?.slice(1) ?? [])), nodeDisk.makeDir(path))
  await importedSince(writeLogs(logs, { isCopy }), undefined, { disk: { ...nodeDisk, makeDir } })
  expect(started).toEqual(['resumed', ...[2, 3, 4, 5, 6, 7, 8, 9].map((days) => `day-${days}`)])
})

test.each(['log', 'renamed'])('an export as "%s" and the log that it came from give one session', async (id) => {
  const path = join(writeLogs({ log: turn('log', 1) }), 'log.jsonl')
  const [first, second] = [await tempStore(), await tempStore()]
  await importFiles(first, [path], { id })
  const exported = join(tempDir(), 'export.json')
  fs.writeFileSync(exported, dsl(first, ['export', id, '--no-redact']).stdout)
  const results = await importFiles(second, [exported, path])
  expect(results.map(({ status }) => status)).toEqual(['imported', 'unchanged'])
  expect(second.ids()).toEqual([id])
})
