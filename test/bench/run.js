// dsl and dsh side by side: npm run bench [-- PART...]. docs/performance.md describes the parts.
import fs from 'node:fs'
import os from 'node:os'
import { join } from 'node:path'
import {
  bytesIn,
  DSL,
  here,
  inTurns,
  measure,
  measureInTurns,
  median,
  node,
  packedByGit,
  remove,
  WORK,
  writeWorkload,
} from './measure.js'
import { cost, digits, row, table, time } from './report.js'
import { busyProject } from './busy-project.js'
import { back, files } from './files.js'
import { RECORDING_PARTS } from './recordings.js'
import { secrets } from './secrets.js'
import { forking, loading } from './start.js'
import { wide } from './wide.js'
import { YEAR_PARTS } from './year.js'

const source = join(WORK, 'workload.jsonl')
const dir = join(WORK, 'dsl')
const MODES = ['none', 'zstd']

const dropCache = () => remove(join(dir, '.cache'))
const write = (job, side, to) => measure({ job, side, dir: to, source }, () => remove(to))
const faster = (run) => MODES.map((side) => ({ side, ...run(side) })).toSorted((a, b) => a.ms - b.ms)[0]

function compare(title, count, options) {
  const { turnEnd, stepEnd } = writeWorkload(source, count, options)
  const versus = (name, ours, peer) =>
    row(name, cost(ours), `${cost(peer)} (${peer.side === 'none' ? 'plain' : 'zstd'})`, digits(peer.ms / ours.ms))
  const ours = (job, at) => measure({ job, side: 'dsl', dir, at })
  const peer = (job, at) => faster((side) => measure({ job, side, dir: join(WORK, side), at }))

  table(title, 'dsl', 'dsh', 'Times faster')
  const peerAppend = faster((side) => write('append', side, join(WORK, side)))
  versus('Append', write('append', 'dsl', dir), peerAppend)
  row('Its writes and syncs alone', time(ours('sync').ms), '', '')
  const megabytes = [
    bytesIn(join(dir, 'run')),
    packedByGit(join(dir, 'run'), join(WORK, 'git')),
    ...MODES.map((side) => bytesIn(join(WORK, side))),
  ].map((bytes) => digits(bytes / 1e6))

  const parsing = JSON.stringify({ job: 'parse', source: join(dir, 'run') })
  const [verify, floor, parse] = inTurns(
    9,
    () => node(DSL, 'verify', '--store', dir),
    () => node(here('floor.js'), JSON.stringify({ job: 'verify', source: join(dir, 'run/segments') })),
    () => node(here('job.js'), parsing),
  )
  row(
    '`dsl verify`, as a command',
    time(verify),
    '',
    `${digits(verify / parse)} times the ${time(parse)} of one that only parses`,
  )

  row('Its floor', time(floor), '', `${digits(floor / parse)} times`)

  const read = { job: 'messages', side: 'dsl', dir }
  const [cold, cached, middle, ...peers] = measureInTurns(
    count > 100_000 ? 5 : 11,
    { ...read, before: dropCache },
    read,
    // The first read of a step leaves its fold in the cache.
    { ...read, at: stepEnd, before: () => node(here('job.js'), JSON.stringify({ ...read, at: stepEnd })) },
    ...['messages', 'inspect'].flatMap((job) => MODES.map((side) => ({ job, side, dir: join(WORK, side) }))),
  )
  const [peerOpen, peerRead] = [0, MODES.length].map((first) => faster((side) => peers[first + MODES.indexOf(side)]))
  if (cold.messages !== peerOpen.messages || cold.messages !== peerRead.messages)
    throw new Error('The two sides derived different conversations')
  versus('Open and derive, no cache', cold, peerOpen)
  versus("The same, beside dsh's read-only `inspect`", cold, peerRead)
  versus('The same, cached', cached, peerOpen)
  versus('The same, at a middle step', middle, peerOpen)
  versus('Fork at a middle turn', ours('fork', turnEnd), peer('fork', turnEnd))
  row('MB on disk', `${megabytes[0]} plain, ${megabytes[1]} in git`, `${megabytes[2]} plain, ${megabytes[3]} zstd`, '')
}

function longRun(count) {
  writeWorkload(source, count)
  const append = write('append', 'dsl', dir)
  const verify = { ...measure({ job: 'verify', dir }), events: append.events }
  return { Append: append, '`verify`': verify, Import: write('import', 'dsl', dir) }
}

const PARTS = {
  ...YEAR_PARTS,
  ...RECORDING_PARTS,
  files,
  back,
  loading,
  forking,
  'busy-project': busyProject,
  secrets: () => secrets(),
  wide,
  '10k': () => compare('10,000 events', 10_000),
  '1m': () => compare('A million events', 1_000_000),
  // About as many messages as the million has.
  messages: () => compare('40,000 events, no chunks', 40_000, { streamed: false }),

  scaling() {
    table('Work', 'A tenth of it', 'All of it', 'Ratio')
    for (const [name, job, size] of [
      ['1,000 rewinds', 'rewinds', 1000],
      ['A fork chain 1,000 deep', 'chain', 1000],
      ['10,000 tool-result rewrites', 'rewrites', 10_000],
      ['10,000 sessions in `ls`', 'list', 10_000],
    ]) {
      const [few, many] = [size / 10, size].map((n) => measure({ job, dir, size: n }, () => remove(dir)).ms)
      row(name, time(few), time(many), digits(many / few))
    }
    const [short, long] = [100, 1000].map((size) => {
      remove(dir)
      node(here('job.js'), JSON.stringify({ job: 'chain', dir, size }))
      return { verify: measure({ job: 'verify', dir }).ms, stats: measure({ job: 'stats', dir }, dropCache).ms }
    })
    const names = { verify: '`verify` over 1,000 forks in a chain', stats: '`stats` over them, no cache' }
    for (const job in long) row(names[job], time(short[job]), time(long[job]), digits(long[job] / short[job]))
  },

  concurrent() {
    table('Sessions', 'No log', 'Bare files', 'dsl')
    for (const sessions of [200, 1000]) {
      const runs = ['none', 'files', 'dsl'].map((side) => {
        remove(dir)
        return JSON.parse(node(here('concurrent.js'), JSON.stringify({ side, dir, sessions })))
      })
      const cells = runs.map(({ rate, p99, syncEveryMs }) =>
        [`${Math.round((rate / runs[0].rate) * 100)}%`, time(p99), ...(syncEveryMs ? [time(syncEveryMs)] : [])].join(
          ', ',
        ),
      )
      row(sessions.toLocaleString('en'), ...cells)
    }
    const burst = measure({ job: 'burst', dir, size: 300 }, () => remove(dir))
    table('Recorded calls at once', 'First answer', 'Last answer')
    row(300, time(burst.firstMs), time(burst.ms))
  },

  start() {
    node(DSL, 'import', here('../../fixtures/dsh/session.jsonl'), '--store', dir)
    const [bare, messages] = inTurns(
      31,
      () => node('-e', '0'),
      () => node(DSL, 'messages', 'fix-login', '--store', dir),
    )
    table('`node -e 0`', '`dsl messages`', 'Difference')
    row(time(bare), time(messages), time(messages - bare))
  },

  viewer() {
    writeWorkload(source, 1_000_000)
    node(here('job.js'), JSON.stringify({ job: 'append', side: 'dsl', dir, source }))
    const runs = [1, 2, 3].map(() => JSON.parse(node(here('viewer.js'), dir, 'run')))
    const middle = (key) => median(runs.map((run) => run[key]))
    table('Rows', 'First rows shown', 'All rows known', 'Most rows mounted')
    row(middle('rows').toLocaleString('en'), time(middle('firstRowsMs')), time(middle('allRowsMs')), middle('mounted'))
  },

  '10m'() {
    const [million, ten] = [1_000_000, 10_000_000].map(longRun)
    const perEvent = ({ ms, events }) => ms / events
    table('dsl alone', 'Ten million events', 'Time per event, over that at a million')
    for (const job of Object.keys(ten)) row(job, cost(ten[job]), digits(perEvent(ten[job]) / perEvent(million[job])))
  },
}

const BESIDE_DSH = ['10k', '1m', 'messages']
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)
if (!chosen.every((name) => name in PARTS)) {
  console.error(`The parts are: ${Object.keys(PARTS).join(' ')}`)
  process.exit(2)
}
if (Number.parseInt(process.versions.node) < 24 && chosen.some((name) => BESIDE_DSH.includes(name))) {
  console.error(`dsh needs Node 24, so these parts run both sides on it: ${BESIDE_DSH.join(' ')}`)
  process.exit(2)
}
console.log(`Node ${process.version}, ${os.type()}, ${os.availableParallelism()} cores of ${os.cpus()[0].model}`)
for (const name of chosen) {
  remove(WORK)
  fs.mkdirSync(WORK)
  await PARTS[name]()
}
remove(WORK)
