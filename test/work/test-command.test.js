// `dsl test`. The agent and the model are scripted.
import fs from 'node:fs'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { expect, test } from 'vitest'
import { parseLines } from '../support/index.js'
import { KEYS } from '../support/secrets.js'
import { project } from '../support/work.js'

const verdictsIn = (stdout) => stdout.match(/^\S+ +\S+/gm).toSorted()

test('replays each fixture with a line for it, and exits 1 on any difference', async () => {
  const host = await project({ 'test.sh': 'echo passed\n' })
  await host.record(['sh test.sh'], {
    id: 'one',
    command: ['timeout', '60', 'claude', '-p', `Test ${host.cwd}/test.sh`],
  })
  await host.record(['git push -q'], { id: 'two' })
  await host.record([], { id: 'bare', files: false })
  await (await (await host.store()).fork('one', '1.2', 'fork', { midTurn: 'close' })).close()
  const clone = host.clone()
  const passing = await clone.dsl('test')
  expect(passing.status, passing.stderr).toBe(0)
  expect(passing.stdout).toMatch(
    /^ok {3}fixtures\/one \(2 calls, .*\nok {3}fixtures\/two \(2 calls, 1 step served from the log, .*\n$/,
  )
  clone.write({ 'test.sh': 'echo failed\n' })
  const failing = await clone.dsl('test', 'fixtures', '--jobs', '2', '--with', 'test.sh')
  expect(failing.status).toBe(1)
  expect(verdictsIn(failing.stdout)).toEqual(['FAIL fixtures/one', 'ok   fixtures/two'])
  expect(failing.stdout).toContain('step 1.1 differs in the output of `sh test.sh`')
  expect(parseLines((await clone.dsl('test', 'fixtures/two', '--json')).stdout)).toMatchObject([
    { path: 'fixtures/two', status: 'passed' },
  ])
})

test('a fixture that it cannot run fails by name, and nothing but a known agent is started', async () => {
  const host = await project()
  const marker = join(host.root, 'marker')
  await host.record([], { id: 'interactive', command: ['claude', 'Go.'] })
  await host.record([], { id: 'piped', stdin: new PassThrough().end('More to read.') })
  await host.record([], { id: 'shell', command: ['sh', '-c', 'claude -p Go.'] })
  await host.record([`echo ${Object.values(KEYS)[0]('test')}`], { id: 'withheld' })
  await host.record([])
  const forge = (id, text) => {
    fs.cpSync(join(host.cwd, 'fixtures/work'), join(host.cwd, 'fixtures', id), { recursive: true })
    host.write({ [`fixtures/${id}/command.json`]: text })
  }
  forge('program', JSON.stringify({ agent: 'claude', command: ['touch', marker] }))
  forge('broken', '{')
  forge('logless', host.read('fixtures/work/command.json'))
  host.sh(`find fixtures/logless -name '*.jsonl' -delete`)
  forge('conflict', host.read('fixtures/work/command.json'))
  host.sh(`sed -i '1i <<<<<<< HEAD' fixtures/conflict/manifest.jsonl && rm fixtures/work/.gitattributes`)
  forge(
    'prefixed',
    `\ufeff${JSON.stringify({ agent: 'claude', command: ['touch', marker, 'claude', '-p', 'Do the work.'] })}\r\n`,
  )
  host.sh('git add -A && git commit -qm Fixtures && git push -q && rm -r fixtures/*')
  const { status, stdout } = await host.clone().dsl('test', '--json')
  expect(status).toBe(1)
  expect(
    Object.fromEntries(parseLines(stdout).map(({ path, status: verdict, error }) => [path.slice(9), error ?? verdict])),
  ).toEqual({
    broken: expect.stringContaining('command.json: this is no saved command'),
    conflict: expect.stringContaining('manifest.jsonl'),
    interactive: expect.stringContaining('it is interactive'),
    logless: expect.stringContaining('kept *.jsonl out of the commit'),
    piped: expect.stringContaining('it was fed by stdin'),
    prefixed: 'passed',
    program: expect.stringContaining('a script or a shell started claude'),
    shell: expect.stringContaining('a script or a shell started claude'),
    withheld: expect.stringContaining('withheld'),
    work: 'passed',
  })
  expect(fs.existsSync(marker)).toBe(false)
})

test.each([[[]], [['nowhere']], [['--jobs', '0']]])('finding none, or wrong usage, exits 2 (%j)', async (args) => {
  expect((await (await project()).dsl('test', ...args)).status).toBe(2)
})
