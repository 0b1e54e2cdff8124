// Each reading command, library call and viewer request, on one input and on ten times as much.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { AGENTS, writeAgentLog } from './agent-logs.js'
import { DSL, elapsed, here, median, node, savedCache, WORK } from './measure.js'
import { digits, row, table, time } from './report.js'
import { allRows, askViewer, homePage, searchAll } from './viewer-requests.js'

const RUNS = 3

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

const inViewer =
  (action) =>
  ({ dir, fill }) =>
    askViewer(dir, (ask) => action(ask, fill('ID'), Number(fill('SEQ'))))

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
  'Home page: list and total': inViewer(homePage),
  'Home page: search, no hit': inViewer((ask) => searchAll(ask, 'nowhere')),
  'Viewer: first rows of one session': inViewer((ask, id) => ask('nodes', id, 0, null)),
  '`fork` of one session': asCommand('fork', 'ID'),
}

/** `writeLogs` makes the logs of one size in a directory. */
async function compareSizes(actions, sizes, writeLogs) {
  const inputs = sizes.map((size) => {
    const [source, dir] = [join(WORK, `logs-${size}`), join(WORK, `store-${size}`)]
    writeLogs((id) => join(source, `${id}.jsonl`), size)
    node(DSL, 'import', source, '--store', dir)
    const resetCache = savedCache(dir)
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
  table('One imported Codex log', '5 MB', '50 MB', 'Ratio')
  await compareSizes(ON_A_SESSION, [5e6, 50e6], (pathOf, bytes) => writeAgentLog('codex', pathOf, bytes, 11))
  table('Imported logs of three agents, 100 KB each', '100', '1,000', 'Ratio')
  await compareSizes(ON_A_STORE, [100, 1000], (pathOf, count) => {
    for (let seed = 1; seed <= count; seed++) writeAgentLog(Object.keys(AGENTS)[seed % 3], pathOf, 1e5, seed)
  })
}
