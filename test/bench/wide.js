// Each reading command, library call and viewer request, on one input and on ten times as much.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { AGENTS, writeAgentLog } from './agent-logs.js'
import { DSL, elapsed, here, median, node, remove, WORK } from './measure.js'
import { digits, row, table, time } from './report.js'

const RUNS = 3

/** Returns a function that puts the cache back as the import left it, so that each run is the first of its kind. */
function imported(source, dir) {
  node(DSL, 'import', source, '--store', dir)
  const [cache, saved] = [join(dir, '.cache'), `${dir}-cache`]
  fs.cpSync(cache, saved, { recursive: true })
  return () => {
    remove(cache)
    fs.cpSync(saved, cache, { recursive: true })
  }
}

const asCommand =
  (...args) =>
  ({ dir, fill }) => {
    let ended
    const words = [DSL, ...args.map(fill), '--store', dir]
    const ms = elapsed(() => (ended = spawnSync(process.execPath, words, { stdio: ['ignore', 'ignore', 'pipe'] })))
    // `grep` and `diff` answer with exit code 1.
    if (ended.status > Number(/^(grep|diff)$/.test(args[0]))) throw new Error(String(ended.stderr))
    return ms
  }

const inLibrary =
  (call) =>
  ({ dir, fill }) =>
    JSON.parse(node(here('library-call.js'), JSON.stringify({ call, dir, id: fill('ID'), at: fill('MIDDLE') }))).ms

/** `action` gets a function that asks the server as the page does. The server's start is not timed. */
const inViewer =
  (action) =>
  async ({ dir, fill }) => {
    const server = spawn(process.execPath, [DSL, 'view', '--store', dir], { stdio: ['ignore', 'pipe', 'ignore'] })
    const url = String(await once(server.stdout, 'data')).trim().replace(/\/$/, '')
    const ask = async (method, ...args) => {
      const response = await fetch(`${url}/api/${method}`, { method: 'POST', body: JSON.stringify(args) })
      if (!response.ok) throw new Error(await response.text())
      return (await response.json()).value
    }
    try {
      await ask('location')
      const started = performance.now()
      await action(ask, fill('ID'), Number(fill('SEQ')))
      return performance.now() - started
    } finally {
      server.kill()
      await once(server, 'close')
    }
  }

async function allRows(ask, id) {
  for (let page = { settled: 0 }; !page.done;) page = await ask('nodes', id, page.settled, page.epoch ?? null)
}

async function searchAll(ask, word) {
  let ranges = (await ask('sessions')).map(({ id, events }) => ({ id, from: 0, to: events - 1 }))
  while (ranges.length > 0) {
    const found = await ask('searchSessions', ranges.slice(0, 100), [word])
    ranges = [...found.flatMap(({ rest }) => rest ?? []), ...ranges.slice(found.length)]
  }
}

const ON_A_SESSION = {
  '`show`': asCommand('show', 'ID'),
  '`show --steps`': asCommand('show', 'ID', '--steps'),
  '`log`': asCommand('log', 'ID'),
  '`messages`': asCommand('messages', 'ID'),
  '`request`, of a middle step': asCommand('request', 'ID', '--at', 'MIDDLE', '--format', 'anthropic'),
  '`grep`, with many hits': asCommand('grep', '-i', 'file', 'ID'),
  '`diff` with its own first half': asCommand('diff', 'ID@MIDDLE', 'ID'),
  '`verify`': asCommand('verify', 'ID'),
  '`log.events()`': inLibrary('events'),
  '`log.transcript()`': inLibrary('transcript'),
  '`log.trajectory()`': inLibrary('trajectory'),
  '`log.request()`, of a middle step': inLibrary('request'),
  '`diff()`': inLibrary('diff'),
  'Viewer: first rows': inViewer((ask, id) => ask('nodes', id, 0, null)),
  'Viewer: all rows': inViewer(allRows),
  'Viewer: what a middle step saw': inViewer((ask, id, seq) => ask('seen', id, seq, true)),
  'Viewer: search': inViewer((ask, id) => ask('search', id, ['file'])),
  'Viewer: cost': inViewer((ask, id) => ask('cost', id)),
  // These write, so they come last.
  '`fork`, at a middle step': asCommand('fork', 'ID', '--at', 'MIDDLE'),
  '`checkpoint`': asCommand('checkpoint', 'ID', 'here'),
  '`rewind`, to a middle step': asCommand('rewind', 'ID', '--to', 'SEQ'),
}

const ON_A_STORE = {
  '`import`, nothing changed': asCommand('import', 'SOURCE'),
  '`ls`': asCommand('ls'),
  '`stats --by project`': asCommand('stats', '--by', 'project'),
  '`grep`, no hit': asCommand('grep', 'nowhere'),
  '`verify`': asCommand('verify'),
  '`show` of one session': asCommand('show', 'ID'),
  '`store.list()`': inLibrary('list'),
  '`stats()`': inLibrary('stats'),
  'Home page: list and total': inViewer(async (ask) => [await ask('selected', {}), await ask('spending', {})]),
  'Home page: search, no hit': inViewer((ask) => searchAll(ask, 'nowhere')),
  'Viewer: first rows of one session': inViewer((ask, id) => ask('nodes', id, 0, null)),
  '`fork` of one session': asCommand('fork', 'ID'),
}

/** `writeLogs` makes the logs of one size in a directory. */
async function compareSizes(actions, sizes, writeLogs) {
  const inputs = sizes.map((size) => {
    const [source, dir] = [join(WORK, `logs-${size}`), join(WORK, `store-${size}`)]
    for (const old of [source, dir, `${dir}-cache`]) remove(old)
    writeLogs((id) => join(source, `${id}.jsonl`), size)
    const resetCache = imported(source, dir)
    const { id, step, seq } = JSON.parse(node(here('library-call.js'), JSON.stringify({ call: 'middle', dir })))
    const words = { ID: id, MIDDLE: step, SEQ: seq, SOURCE: source }
    return { dir, resetCache, fill: (word) => word.replace(/ID|MIDDLE|SEQ|SOURCE/g, (name) => words[name]) }
  })
  for (const [name, action] of Object.entries(actions)) {
    const times = inputs.map(() => [])
    for (let run = 0; run < RUNS; run++) {
      for (const [index, input] of inputs.entries()) {
        input.resetCache()
        times[index].push(await action(input))
      }
    }
    const [small, large] = times.map(median)
    row(name, time(small), time(large), digits(large / small))
  }
}

export async function wide() {
  const agent = process.env.BENCH_AGENT ?? 'codex'
  table(`One imported log of ${agent}`, '5 MB', '50 MB', 'Ratio')
  const stepsPerCompaction = Number(process.env.BENCH_STEPS_PER_COMPACTION ?? 160)
  await compareSizes(ON_A_SESSION, [5e6, 50e6], (pathOf, bytes) =>
    writeAgentLog(agent, pathOf, bytes, 11, { stepsPerCompaction }),
  )
  table('Imported logs of three agents, 100 KB each', '100', '1,000', 'Ratio')
  await compareSizes(ON_A_STORE, [100, 1000], (pathOf, count) => {
    for (let seed = 1; seed <= count; seed++) writeAgentLog(Object.keys(AGENTS)[seed % 3], pathOf, 1e5, seed)
  })
}
