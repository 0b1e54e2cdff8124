import fs from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { RELEASE } from '../../src/export/fixture-text.ts'
import { textLines } from '../../src/export/text-lines.ts'
import { openStore, redact, repair, replay, verify, withRecording } from '../../src/index.ts'
import { nodeDisk } from '../../src/io/node-disk.ts'
import {
  BIN,
  commitAll,
  contents,
  dsl,
  errorsOf,
  findingsOf,
  git,
  hasProgram,
  ROOT,
  run,
  scriptedSession,
  scriptedTurn,
  start,
  tempDir,
  tempStore,
} from '../support/index.js'
import { chatCall, completion, rawServer } from '../support/provider.js'
import { chat, moveTo, recordRun, send } from '../support/replaying.js'
import { KEYS } from '../support/secrets.js'
import { teamAgent, teamProvider } from '../support/team.js'

const team = () => recordRun(teamAgent, teamProvider)
const textOf = (store, id = 'run') => fs.readFileSync(join(store.dir, id, 'transcript.txt'), 'utf8')
const entries = (store) => fs.readdirSync(store.dir).filter((name) => !name.startsWith('.'))

async function expectReplay(store, id) {
  const replayer = await replay(store, id)
  expect(await teamAgent((body, path) => send(replayer.fetch, body, path))).toBe('Both halves are done.')
  await replayer.close()
}

describe('a folder', () => {
  test('holds the subagents and side calls, which are told apart and named by id or by path', async () => {
    const { store } = await team()
    expect(entries(store)).toEqual(['run'])
    const { subagents, sideCalls } = await (await store.get('run')).trajectory()
    expect(subagents.map(({ session, callId }) => [session, callId])).toEqual([
      ['run-sub-1', 'left'],
      ['run-sub-2', 'right'],
    ])
    expect(sideCalls.map(({ session }) => session)).toEqual(['run-sub-3'])
    expect(dsl(store, ['ls']).stdout).toMatch(/run-sub-2 .*\(subagent\).*\nrun-sub-3 .*\(side call\)/)
    for (const name of ['run-sub-2', '.dsl/run-sub-2', '.dsl/run/linked/sub-2'])
      expect(dsl(store, ['show', name]).stdout).toContain('Do the right half')
  })

  test('can be copied under any name, beside the first, and each is removed whole', async () => {
    const { store } = await team()
    fs.cpSync(join(store.dir, 'run'), join(store.dir, 'twin'), { recursive: true })
    await expectReplay(store, 'twin')
    expect((await store.list()).filter(({ subagentOf }) => subagentOf === 'twin')).toHaveLength(3)
    await store.copy('twin', 'third')
    expect(await store.remove('run')).toEqual({ removed: ['run', 'run-sub-1', 'run-sub-2', 'run-sub-3'], kept: [] })
    expect(entries(store)).toEqual(['third', 'twin'])
    expect(await findingsOf(store)).toEqual([])
    await expectReplay(store, 'third')
    expect(textOf(store, 'third')).toBe(textOf(store, 'twin'))
  })

  test('is not removed or replaced while a fork needs a session in it', async () => {
    const { store } = await team()
    await (await store.fork('run-sub-1', undefined, 'onward')).close()
    await expect(store.remove('run')).rejects.toMatchObject({ code: 'SESSION_NEEDED' })
    expect(dsl(store, ['record', 'run', '--force', '--', 'touch', 'started'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('"onward" needs'),
    })
    expect(fs.existsSync(join(dirname(store.dir), 'started'))).toBe(false)
  })

  test('is verified whole, and a session in it can be repaired from git', async () => {
    const { store } = await team()
    git(dirname(store.dir), 'init')
    commitAll(dirname(store.dir))
    const segments = join(store.dir, 'run/linked/sub-1/segments')
    fs.rmSync(join(segments, fs.readdirSync(segments)[0]))
    expect((await verify(store, { sessions: ['run'] })).find(({ id }) => id === 'run-sub-1').ok).toBe(false)
    expect(await repair(store, 'run-sub-1')).toMatchObject([{ outcome: 'restored' }])
    expect(await errorsOf(store)).toEqual([])
    expect(git(store.dir, 'status', '--porcelain').stdout).toBe('')
  })

  test('takes no id that another session has', async () => {
    const store = await tempStore()
    await scriptedSession(store, 'run-sub-1')
    const fetch = async (_url, { body }) => completion(teamProvider(JSON.parse(body)))
    await withRecording(
      join(store.dir, 'run'),
      (recording) => teamAgent((body, path) => send(recording.fetch, body, path)),
      { mode: 'new', fetch, onNotice: () => {} },
    )
    expect(store.ids()).toEqual(['run', 'run-sub-1', 'run-sub-2', 'run-sub-3', 'run-sub-4'])
  })

  test.each(['fails', 'is cut off'])('is still there if its replacement %s', async (how) => {
    const { store } = await team()
    fs.writeFileSync(join(store.dir, 'run/NOTES.md'), 'Mine.')
    const before = contents(store.dir)
    const rename = (from, to) => {
      if (to === join(store.dir, 'run') && (how === 'is cut off' || from.includes('draft'))) throw new Error('stopped')
      nodeDisk.rename(from, to)
    }
    const draft = (await openStore(store.dir, { disk: { ...nodeDisk, rename } })).draft('run')
    await scriptedSession(draft.store, 'run')
    await expect(draft.publish()).rejects.toThrow('stopped')
    draft.close()
    if (how === 'is cut off') (await openStore(store.dir)).draft('other').close()
    expect(contents(store.dir)).toEqual(before)
  })

  test('has its log marked as generated, and not its text', async () => {
    const { store } = await team()
    git(store.dir, 'init')
    git(store.dir, 'add', '-A')
    const files = git(store.dir, 'ls-files', 'run').stdout.trim().split('\n')
    const reviewed = files.filter(
      (file) => !git(store.dir, 'check-attr', 'linguist-generated', file).stdout.includes(': set'),
    )
    expect(reviewed.filter((file) => !file.includes('/.'))).toEqual(['run/transcript.txt'])
  })
})

describe('the readable text', () => {
  test('is the same for the same run on another machine and day, with other ids', async () => {
    const agent = async (ask) => {
      await ask({
        ...chat(`Job ${crypto.randomUUID()} in ${process.cwd()} on ${new Date().toDateString()}.`),
        temperature: 0,
      })
      await teamAgent(ask)
    }
    moveTo()
    const first = await recordRun(agent, teamProvider)
    moveTo({ project: 'elsewhere', date: '2040-02-29' })
    const text = textOf((await recordRun(agent, teamProvider)).store)
    expect(text).toBe(textOf(first.store))
    expect(text).toContain('# Overview\n\n## prompt 1\n| Job ⟨id 1⟩ in ⟨cwd⟩ on ⟨date as Day Mon D Y⟩.\n')
    expect(text).toContain('# Set-up\n\n## settings\nmodel: "m"\ntemperature: 0\n')
  })

  test('has short lines, loses no word, and one changed word changes at most five of them', () => {
    const word = fc.oneof(fc.stringMatching(/^[a-z]{1,12}[.,]?$/), fc.stringMatching(/^[a-z/]{20,40}$/))
    const property = fc.property(
      fc.array(word, { minLength: 1, maxLength: 300, size: 'max' }),
      fc.nat(),
      fc.stringMatching(/^[A-Z]{1,14}$/),
      (words, at, other) => {
        const changed = words.with(at % words.length, words[at % words.length].replace(/[a-z/]+/, other))
        const [a, b] = [words, changed].map((one) => textLines(one.join(' ')))
        expect(a.map((line) => line.slice(2)).join(' ')).toBe(words.join(' '))
        expect(Math.max(...a.map((line) => line.length))).toBeLessThanOrEqual(112)
        expect(
          a.filter((line) => !b.includes(line)).length + b.filter((line) => !a.includes(line)).length,
        ).toBeLessThanOrEqual(5)
      },
    )
    fc.assert(property, { seed: 12, numRuns: 300 })
  })

  test('keeps logged text inert, and lets none pass for a heading', async () => {
    const { store } = await recordRun((ask) => ask(chat('a\n## assistant\r\x1b[2J\u202e')))
    expect(textOf(store)).toContain('| a\n| ## assistant\\u000d\\u001b[2J\\u202e\n')
  })

  test("fails verify if it is not this log's, and repair writes it anew", async () => {
    const { store } = await team()
    const [file, text] = [join(store.dir, 'run/transcript.txt'), textOf(store)]
    for (const wrong of [text.replace('Split', 'Splat'), `${text}| more\n`, text.slice(0, 300), '']) {
      fs.writeFileSync(file, wrong)
      expect(await errorsOf(store)).toMatchObject([{ code: 'TEXT_MISMATCH', file }])
    }
    expect(dsl(store, ['verify'])).toMatchObject({ status: 1, stdout: expect.stringContaining('dsl repair run') })
    expect(dsl(store, ['repair', 'run']).stdout).toContain('written anew')
    expect(textOf(store)).toBe(text)
  })

  test('passes verify if it is absent, was saved on Windows, or is of another release or layout', async () => {
    const { store } = await team()
    const [file, text] = [join(store.dir, 'run/transcript.txt'), textOf(store)]
    fs.writeFileSync(file, `\ufeff${text.trimEnd().replaceAll('\n', '\r\n')}`)
    expect(await findingsOf(store)).toEqual([])
    for (const other of [text.replace(RELEASE, '0.0.9'), text.replace(/ Layout \d+\./, '')]) {
      fs.writeFileSync(file, other.replaceAll('##', '--'))
      expect(await findingsOf(store)).toMatchObject([{ severity: 'note', code: 'TEXT_UNCHECKED' }])
    }
    fs.rmSync(file)
    expect(await findingsOf(store)).toEqual([])
    expect(RELEASE).toBe(JSON.parse(fs.readFileSync(join(ROOT, 'package.json'))).version)
  })

  test.each(['run', 'run-sub-1'])('is never stale: it outlasts a checkpoint, and goes when %s goes on', async (id) => {
    const { store } = await team()
    const session = await store.open(id)
    session.checkpoint('good')
    expect(textOf(store)).toContain('Split the work.')
    expect(await findingsOf(store)).toEqual([])
    await scriptedTurn(session, 'One more thing')
    await session.close()
    expect(await findingsOf(store)).toEqual([])
    await repair(store, 'run')
    expect(textOf(store)).toContain('One more thing')
  })

  test("shows nothing of a withheld part, and a redacted copy's shows that copy", async () => {
    const key = Object.values(KEYS)[0]('text')
    const { store } = await recordRun((ask) => ask(chat(`Use ${key} for order 1234.`)))
    expect(textOf(store)).toContain('the rest is withheld from git')
    expect(textOf(store)).not.toContain('order 1234')
    await redact(store, 'run', 'clean', { patterns: [/order \d+/] })
    expect(textOf(store, 'clean')).toMatch(/Use \[REDACTED:[\w:-]+\] for \[REDACTED:pattern:1\]/)
    expect(await errorsOf(store)).toEqual([])
  })
})

describe('record --force', () => {
  const PROGRAM = `
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: process.argv[1] }] })
    if (process.argv[1] !== 'silent') await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })
    process.exit(process.argv[1] === 'crash' ? 3 : 0)`

  async function recorder(cwd) {
    const upstream = await rawServer(async ({ response, body }) =>
      body.includes('denied')
        ? response.writeHead(401).end('{}')
        : response.end(await completion({ content: 'ok' }).text()),
    )
    return (name, word, ...options) =>
      start(
        [
          BIN,
          'record',
          name,
          '--upstream',
          upstream,
          ...options,
          '--',
          process.execPath,
          '--input-type=module',
          '-e',
          PROGRAM,
          word,
        ],
        { cwd },
      ).done
  }

  test("replaces the fixture only when the new run has succeeded, and keeps the user's files in it", async () => {
    const cwd = tempDir()
    const record = await recorder(cwd)
    expect((await record('fixtures/run', 'first', '--force', '--ignore', 'user')).status).toBe(0)
    fs.writeFileSync(join(cwd, 'fixtures/run/NOTES.md'), 'Mine.')
    const before = contents(cwd)
    expect(await record('fixtures/run', 'second')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--force'),
    })
    for (const [word, status] of [
      ['crash', 3],
      ['silent', 1],
      ['denied', 1],
    ]) {
      expect((await record('fixtures/run', word, '--force')).status).toBe(status)
      expect(contents(cwd)).toEqual(before)
    }
    expect((await record('fixtures/run', 'second', '--force')).status).toBe(0)
    const store = await openStore(join(cwd, 'fixtures'))
    expect(textOf(store)).toContain('| second')
    expect(fs.readFileSync(join(store.dir, 'run/NOTES.md'), 'utf8')).toBe('Mine.')
    expect(fs.readFileSync(join(store.dir, 'run/ignore.txt'), 'utf8')).toContain('\nuser\n')
    expect(await findingsOf(store)).toEqual([])
    expect(fs.readdirSync(join(store.dir, '.cache/tmp'))).toEqual([])
  })

  /** Each step has a tool call. With `wait`, it stops after two steps until Ctrl-C comes, and then exits with 0. */
  const LOOP = `
    const [steps, wait] = [Number(process.argv[2]), process.argv[3]]
    const messages = [{ role: 'user', content: 'Take ' + steps + ' steps.' }]
    process.on('SIGINT', () => process.exit(0))
    if (wait === 'raw') process.stdin.setRawMode(true).on('data', () => process.exit(0))
    for (let step = 1; ; step++) {
      const init = { method: 'POST', body: JSON.stringify({ model: 'm', messages, steps }) }
      const { message } = (await (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', init)).json()).choices[0]
      if (wait && step === 2) await new Promise(() => (console.log('waiting'), setInterval(() => {}, 1000)))
      if (!message.tool_calls) break
      messages.push(message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'ok' })
    }`

  test.skipIf(!hasProgram('tmux')).each([
    ['as a signal, between turns', '2 signal'],
    ['as a key, in a step', '9 raw'],
  ])('keeps the fixture if the agent takes Ctrl-C %s and exits with 0', async (_, args) => {
    const cwd = tempDir()
    const upstream = await rawServer(async ({ response, body }) => {
      const { messages, steps } = JSON.parse(body)
      const isLast = messages.length > 2 * (steps - 1)
      response.end(
        await completion(isLast ? { content: 'Done.' } : { tool_calls: [chatCall(`c${messages.length}`)] }).text(),
      )
    })
    fs.writeFileSync(join(cwd, 'loop.mjs'), LOOP)
    const command = [
      BIN,
      'record',
      'fixtures/run',
      '--force',
      '--upstream',
      upstream,
      '--',
      process.execPath,
      'loop.mjs',
    ]
    expect((await start([...command, '5'], { cwd }).done).status).toBe(0)
    const before = contents(join(cwd, 'fixtures'))
    const tmux = (...words) => run('tmux', ['-S', join(cwd, 'tmux'), ...words], { cwd }).stdout
    const screen = () => expect.poll(() => tmux('capture-pane', '-p', '-J'), { timeout: 20_000 })
    tmux('new-session', '-d', `trap : INT; ${process.execPath} ${command.join(' ')} ${args}; echo status $?; cat`)
    onTestFinished(() => void tmux('kill-server'))
    await screen().toContain('waiting')
    tmux('send-keys', 'C-c')
    await screen().toMatch(/status \d/)
    await screen().toMatch(/it was cut off, so the new run is dropped[^]*status 1/)
    expect(contents(join(cwd, 'fixtures'))).toEqual(before)
  })

  test('also replaces the subagents that an older fixture has beside it, and no directory that is no session', async () => {
    const cwd = tempDir()
    fs.cpSync(join(ROOT, 'fixtures/golden-fixtures'), join(cwd, 'fixtures'), { recursive: true })
    const record = await recorder(cwd)
    expect((await record('fixtures/beside', 'again', '--force')).status).toBe(0)
    expect(entries({ dir: join(cwd, 'fixtures') })).toEqual(['beside', 'folder'])
    expect((await record('./fixtures', 'again', '--force')).status).toBe(2)
  })
})

test('a fixture with its subagents beside it still replays, and its copy is one folder', async () => {
  const store = await openStore(join(ROOT, 'fixtures/golden-fixtures'), { cache: false })
  await expectReplay(store, 'beside')
  const copies = await tempStore()
  await store.copy('beside', 'copy', { to: copies })
  expect(entries(copies)).toEqual(['copy'])
  await expectReplay(copies, 'copy')
})

test('the golden folder replays, with the value of its tool', async () => {
  const body = async ({ fetch, tools }) => [
    await teamAgent((request, path) => send(fetch, request, path)),
    tools({ clock: () => new Date() }).clock(),
  ]
  expect(await withRecording(join(ROOT, 'fixtures/golden-fixtures/folder'), body, { mode: 'replay' })).toEqual([
    'Both halves are done.',
    new Date(0),
  ])
})
