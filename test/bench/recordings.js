// What recording and replaying cost: a late call of a long conversation, a long run's memory, and many fixtures.
import { execFile, execFileSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { openStore, recordCommand } from 'durable-session-log'
import { DSL, elapsed, here, median, node, peakMbOf, remove, WORK } from './measure.js'
import { digits, row, table, time } from './report.js'
import { answerAt, FORMATS } from './scripted-run.js'

const dir = join(WORK, 'fixtures')
const ENV = { PATH: `${join(WORK, 'bin')}:${process.env.PATH}`, HOME: WORK, ANTHROPIC_API_KEY: 'none' }

async function serve(answer) {
  let count = 0
  const server = createServer(async (request, response) => {
    await once(request.resume(), 'end')
    response.end(answer(count++))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() }
}

/** A replay runs in another directory than its recording, as in CI, so that every path is translated. */
async function runIn(name, args, env) {
  const cwd = join(WORK, name)
  fs.mkdirSync(cwd, { recursive: true })
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env: { ...ENV, ...env } })
  return JSON.parse(stdout)
}

const jobArgs = (job, run) => [here('calls-job.js'), JSON.stringify({ job, dir, ...run })]

const INTERFACES = {
  '`fetch`': {
    record: (run) => runIn('first', jobArgs('record', run)),
    replay: (run) => runIn('second', jobArgs('replay', run)),
  },
  'the proxy': {
    async record(run) {
      const { url, close } = await serve((at) => answerAt(at, run.format, join(WORK, 'first')))
      const args = [DSL, 'record', join(dir, 'run'), '--', process.execPath, ...jobArgs('agent', run)]
      return runIn('first', args, { [FORMATS[run.format].baseVariable]: url }).finally(close)
    },
    replay: (run, ...flags) =>
      runIn('second', [...flags, DSL, 'replay', join(dir, 'run'), '--', process.execPath, ...jobArgs('agent', run)]),
  },
}

async function calls() {
  table('Processor time for a late call', 'Request', 'Recording', 'Replaying')
  for (const [format, steps, resultChars] of [
    ['anthropic', 100, 13_500],
    ...Object.keys(FORMATS).map((one) => [one, 300, 4000]),
  ]) {
    for (const [name, { record, replay }] of Object.entries(INTERFACES)) {
      remove(dir)
      const run = { format, steps, resultChars }
      const [recorded, replayed] = [await record(run), await replay(run)]
      const size = `${digits(recorded.bytes / 1e6)} MB`
      row(`${format}, step ${steps}, through ${name}`, size, time(recorded.ms), time(replayed.ms))
    }
  }
}

/** V8 lets garbage pile up in any long run. With these limits, the peak shows what dsl itself holds. */
const SMALL_HEAP = ['--max-old-space-size=64', '--max-semi-space-size=4']

async function longReplay() {
  const { record, replay } = INTERFACES['the proxy']
  const peaks = []
  for (const steps of [200, 2000]) {
    remove(dir)
    const run = { format: 'anthropic', steps, resultChars: 20_000, context: 10 }
    peaks.push({
      '`dsl record`': (await record(run)).mb,
      '`dsl replay`': (await replay(run)).mb,
      '`dsl replay`, in a heap of 64 MB': (await replay(run, ...SMALL_HEAP)).mb,
      '`replay()`': (await INTERFACES['`fetch`'].replay(run)).mb,
      '`dsl verify`': peakMbOf(DSL, 'verify', '--store', dir),
    })
  }
  table('Peak memory, with a context of 10 steps', '200 steps', '2,000 steps', 'Ratio')
  const [short, long] = peaks
  for (const name in long)
    row(name, `${Math.round(short[name])} MB`, `${Math.round(long[name])} MB`, digits(long[name] / short[name]))
}

/** The model's answer depends on `PROMPT`, so that an update records every test anew. */
const testFile = (count) => `
import { expect } from 'vitest'
import { test } from 'durable-session-log/vitest'
const answer = { id: 'c', choices: [{ index: 0, message: { role: 'assistant', content: 'Yes.' }, finish_reason: 'stop' }] }
test.override({ recordingOptions: { fetch: async () => Response.json(answer), onNotice() {} } })
for (let at = 0; at < ${count}; at++)
  test('question ' + at, async ({ recording }) => {
    const body = JSON.stringify({ model: 'script-1', messages: [{ role: 'user', content: process.env.PROMPT + at }] })
    const response = await recording.fetch('http://127.0.0.1:1/v1/chat/completions', { method: 'POST', body })
    expect(await response.json()).toEqual(answer)
  })
`

/** The time of the file's tests as vitest reports it, which leaves out vitest's own start. */
function vitestTimes(count) {
  const cwd = fs.mkdtempSync(join(WORK, 'vitest-'))
  fs.writeFileSync(join(cwd, 'many.test.js'), testFile(count))
  const config = 'export default { test: { server: { deps: { external: [/\\/dist\\//] } } } }'
  fs.writeFileSync(join(cwd, 'vitest.config.js'), config)
  const run = (PROMPT, ...args) => {
    const command = [here('../../node_modules/vitest/vitest.mjs'), 'run', '--reporter=json', ...args]
    const output = execFileSync(process.execPath, command, { cwd, env: { ...ENV, PROMPT } })
    const [{ startTime, endTime }] = JSON.parse(output).testResults
    return endTime - startTime
  }
  return {
    'A vitest file, recording': run('First'),
    'A vitest file, replaying': run('First'),
    'A vitest file, updating with no change': run('First', '-u'),
    'A vitest file, updating all': run('Second', '-u'),
  }
}

async function fixtureTimes(count) {
  const cwd = join(WORK, `project-${count}`)
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], { cwd })
  fs.mkdirSync(cwd)
  fs.writeFileSync(join(cwd, 'README.md'), 'A project.\n')
  git('init', '-q')
  git('add', '-A')
  git('commit', '-qm', 'Start')
  const answer = { type: 'message', role: 'assistant', content: [{ type: 'text', text: 'Done.' }] }
  const { url, close } = await serve(() => JSON.stringify(answer))
  const fixtures = join(cwd, 'fixtures')
  const options = { command: ['claude', '-p', 'Work.'], cwd, env: { ...ENV, ANTHROPIC_BASE_URL: url } }
  await recordCommand(await openStore(fixtures, { cache: false }), 'run-0', options).finally(close)
  for (let at = 1; at < count; at++)
    fs.cpSync(join(fixtures, 'run-0'), join(fixtures, `run-${at}`), { recursive: true })
  return {
    '`dsl test`': elapsed(() => execFileSync(process.execPath, [DSL, 'test'], { cwd, env: ENV, stdio: 'pipe' })),
    '`dsl verify`': elapsed(() => node(DSL, 'verify', '--store', fixtures)),
  }
}

const inTenfold = (timesOf, runs) => async () => {
  fs.mkdirSync(join(WORK, 'bin'))
  fs.symlinkSync(here('../support/stand-in-agent.mjs'), join(WORK, 'bin/claude'))
  const rounds = []
  while (rounds.length < runs) rounds.push([await timesOf(30), await timesOf(300)])
  table('Work', '30 recordings', '300 recordings', 'Ratio')
  for (const name in rounds[0][0]) {
    const [few, many] = [0, 1].map((size) => median(rounds.map((round) => round[size][name])))
    row(name, time(few), time(many), digits(many / few))
  }
}

export const RECORDING_PARTS = {
  calls,
  'long-replay': longReplay,
  vitest: inTenfold(vitestTimes, 5),
  fixtures: inTenfold(fixtureTimes, 1),
}
