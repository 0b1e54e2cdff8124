// What snapshots of the working files cost, and going back to them, in a checkout of 20,000 files. The agent and the model are scripted.
import { execFile, execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { openStore, recordCommand, replayCommand } from '../../dist/index.js'
import { FileRecorder } from '../../dist/replay/file-recorder.js'
import { StoreQueries } from '../../dist/viewer/store-queries.js'
import { bytesIn, DSL, elapsed, here, median, remove, WORK } from './measure.js'
import { digits, row, table, time } from './report.js'

const FILES = 20_000
const STEPS = 15
const MODEL_MS = 1000

export const cwd = join(WORK, 'project')
const pathOf = (at) => `src/${at % 400}/file-${at}.js`
export const git = (...args) =>
  execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], { cwd })

async function makeProject() {
  for (let at = 0; at < FILES; at++) {
    fs.mkdirSync(join(cwd, `src/${at % 400}`), { recursive: true })
    fs.writeFileSync(join(cwd, pathOf(at)), `export const value${at} = ${at}\n`.repeat(100))
  }
  commitProject()
}

/** Makes a repository of the files in `cwd`, and puts the scripted agent on the path. */
export function commitProject() {
  fs.mkdirSync(join(WORK, 'bin'))
  fs.symlinkSync(here('../support/stand-in-agent.mjs'), join(WORK, 'bin/claude'))
  git('init', '-q')
  git('add', '-A')
  git('-c', 'gc.auto=0', 'commit', '-qm', 'Start')
  git('gc', '-q')
}

/** git reads every file that is as new as its index, so the index is written again once the files are older. */
async function reset() {
  git('checkout', '-q', '.')
  await sleep(1100)
  git('status')
}

/** A model that takes `modelMs` to ask for each command. `arrivals` gets the time of each request. */
async function provider(commands, modelMs, arrivals) {
  const server = createServer(async (request, response) => {
    await once(request.resume(), 'end')
    const command = commands[arrivals.push(performance.now()) - 1]
    await sleep(modelMs)
    const call = { type: 'tool_use', id: `toolu_${arrivals.length}`, name: 'Bash', input: { command } }
    response.end(
      JSON.stringify({
        type: 'message',
        role: 'assistant',
        content: [command ? call : { type: 'text', text: 'Done.' }],
      }),
    )
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return server
}

export const optionsFor = (url) => ({
  command: ['claude', '-p', 'Work.'],
  cwd,
  env: {
    PATH: `${join(WORK, 'bin')}:${process.env.PATH}`,
    HOME: WORK,
    ANTHROPIC_API_KEY: 'none',
    ANTHROPIC_BASE_URL: url,
  },
})

/** Returns the time from each request to the next, and the size of the fixture. */
export async function record(commands, files, modelMs) {
  await reset()
  remove(join(cwd, 'fixtures'))
  const arrivals = []
  const server = await provider(commands, modelMs, arrivals)
  const store = await openStore(join(cwd, 'fixtures'))
  await recordCommand(store, 'run', { ...optionsFor(`http://127.0.0.1:${server.address().port}`), files })
  server.close()
  const stepMs = arrivals.slice(1).map((at, index) => at - arrivals[index])
  return { stepMs, bytes: bytesIn(join(store.dir, 'run')), store }
}

/** Times each snapshot of a recording until it is durable, and after each one a plain `git status`. */
async function timeSnapshots(commands) {
  const times = { snapshot: [], status: [] }
  const { log } = FileRecorder.prototype
  const timed = async (name, action) => {
    const started = performance.now()
    await action()
    times[name].push(performance.now() - started)
  }
  FileRecorder.prototype.log = async function (...args) {
    await timed('snapshot', () => log.apply(this, args))
    await timed('status', () => promisify(execFile)('git', ['--no-optional-locks', 'status'], { cwd }))
  }
  await record(commands, true, 300)
  FileRecorder.prototype.log = log
  return [median(times.snapshot), median(times.status)]
}

export async function files() {
  await makeProject()
  const edits = (count, first = 0) =>
    Array.from({ length: count }, (_, at) => `echo '// edit' >> ${pathOf(first + at)}`)
  table('20,000 files', 'With files', 'Beside', 'Result')
  for (const [name, commands] of [
    ['nothing has changed', Array(STEPS).fill('true')],
    ['another file has changed', edits(STEPS)],
  ]) {
    const [snapshot, status] = await timeSnapshots(commands)
    row(
      `A snapshot, when ${name}`,
      time(snapshot),
      `\`git status\`: ${time(status)}`,
      `${digits(snapshot / status)} times`,
    )
  }
  const steps = { true: [], false: [] }
  for (const withFiles of [true, false, true, false])
    steps[withFiles].push(...(await record(edits(STEPS), withFiles, MODEL_MS)).stepMs)
  const [ours, bare] = [median(steps.true), median(steps.false)]
  const exact = (ms) => `${ms.toFixed(1)} ms`
  row(
    'A step whose model call takes a second',
    exact(ours),
    `\`--no-files\`: ${exact(bare)}`,
    `${exact(ours - bare)} more`,
  )
  const [without, { bytes, store }] = [await record(edits(3), false, 0), await record(edits(3), true, 0)]
  const kilobytes = (count) => `${digits(count / 1000)} KB`
  row(
    'A fixture that edits three files of 3 KB',
    kilobytes(bytes),
    `\`--no-files\`: ${kilobytes(without.bytes)}`,
    `${kilobytes(bytes - without.bytes)} more`,
  )
  const replayMs = async (more) => {
    await reset()
    const started = performance.now()
    const { status } = await replayCommand(store, 'run', { ...optionsFor(), ...more })
    if (status !== 'passed') throw new Error(`The replay has ${status}`)
    return performance.now() - started
  }
  const [scratch, inPlace] = [await replayMs({}), await replayMs({ here: true })]
  row(
    'Its replay in a scratch checkout',
    time(scratch),
    `\`--here\`: ${time(inPlace)}`,
    `${time(scratch - inPlace)} more`,
  )
}

/** How long the viewer's server takes for the list of Changes, and then for one file's diff. */
async function changesInViewer(store, session, env) {
  const [lists, diffs] = [[], []]
  const timed = async (times, action) => {
    const started = performance.now()
    const result = await action()
    times.push(performance.now() - started)
    return result
  }
  while (lists.length < 3) {
    const queries = new StoreQueries(store, { cwd, env })
    const { steps } = await timed(lists, () => queries.changes(session))
    await timed(diffs, () => queries.hunks({ session, seq: steps[150].seq }, steps[150].files[0].path))
  }
  return { "The viewer's list of Changes": median(lists), 'One diff in it': median(diffs) }
}

/** The commands that go back, on a run of 300 steps of which each changes a file. Step 200 writes what the check looks for. */
export async function back() {
  await makeProject()
  const appending = (at) => `cat >> ${pathOf(at % 100)} <<'END'\n// step ${at + 1}\nEND`
  const { store } = await record(
    Array.from({ length: 300 }, (_, at) => appending(at)),
    true,
    0,
  )
  const { env } = optionsFor('http://127.0.0.1:1')
  const run = (program, ...args) => {
    const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, maxBuffer: Infinity })
    if (status !== Number(args.includes('diff'))) throw new Error(`${args.join(' ')}: ${stderr}`)
    return stdout
  }
  const dsl = (...args) => run(process.execPath, DSL, '--store', store.dir, ...args)
  fs.writeFileSync(join(WORK, 'run.jsonl'), dsl('export', 'run', '--format', 'claude-code'))
  dsl('import', join(WORK, 'run.jsonl'), '--id', 'imported')
  const out = join(WORK, 'out')
  const timed = (action) => {
    const sample = () => {
      remove(out)
      return elapsed(action)
    }
    return time(median([sample(), sample(), sample()]))
  }
  const commands = {
    changes: (id) => dsl('changes', id),
    'changes --patch': (id) => dsl('changes', id, '--patch'),
    checkout: (id) => dsl('checkout', id, out, '--at', '1.150'),
    bisect: (id) => dsl('bisect', id, '--', 'sh', '-c', `! grep -q 'step 200' ${pathOf(99)}`),
    diff: (id) => dsl('diff', id, `${id}-half`),
  }
  for (const id of ['run', 'imported']) dsl('fork', id, `${id}-half`, '--at', '1.150')
  table('300 steps, as a command', 'Recorded', 'Imported')
  for (const [name, action] of Object.entries(commands))
    row(`\`${name}\``, ...['run', 'imported'].map((id) => timed(() => action(id))))
  row(
    '`git worktree add`, beside `checkout`',
    timed(() => git('worktree', 'add', '-qf', '--detach', out)),
    '',
  )
  const [recorded, imported] = [await changesInViewer(store, 'run', env), await changesInViewer(store, 'imported', env)]
  for (const name in recorded) row(name, time(recorded[name]), time(imported[name]))
}
