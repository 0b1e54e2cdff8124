// The parts of the benchmark on the logs that people have: a home directory of them, one very long one, and very many.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import os from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { opencodeDatabase } from '../support/opencode.js'
import { AGENTS, writeAgentLog } from './agent-logs.js'
import { growLogs } from './grown-logs.js'
import { DSL, here, inTurns, measure, measureInTurns, median, node, remove, savedCache, WORK } from './measure.js'
import { cost, digits, row, table, time } from './report.js'
import { askViewer, homePage } from './viewer-requests.js'

const [source, dir] = [join(WORK, 'home'), join(WORK, '.dsl')]
const pathOf = (id) => join(source, 'projects/app', `${id}.jsonl`)

/**
 * Empties the store's segments and moves it aside. Without a journal, ext4 is slow to make files for some seconds after
 * thousands were deleted, and no user's first import comes after that.
 */
function clearStore() {
  if (!fs.existsSync(dir)) return
  for (const name of fs.readdirSync(dir, { recursive: true }))
    if (/segments.*\.jsonl$|\.jsonl.\d+$/.test(name)) fs.truncateSync(join(dir, name))
  fs.renameSync(dir, fs.mkdtempSync(`${dir}-old-`))
}

const firstImport = () => measure({ job: 'import', dir, source }, clearStore)

const env = { PATH: process.env.PATH, HOME: WORK, CLAUDE_CONFIG_DIR: source }
const REAL_LOG = join(
  process.env.DSL_REAL_LOGS ?? here('../../../shared/logs'),
  'claude-code/v2.1.14-compact-microcompact-parallel.jsonl',
)

function ccusage() {
  const args = ['claude', 'daily', '--offline', '--json']
  return JSON.parse(execFileSync(here('peer/node_modules/.bin/ccusage'), args, { env })).totals
}

/** From a line's being written until the watcher says that it is stored. */
async function watched(addPrompt) {
  const watcher = spawn(process.execPath, [DSL, 'import', source, '--watch', '--store', dir], {
    stdio: ['ignore', 'pipe', 'ignore'],
  })
  const times = []
  while (times.length < 5) {
    await sleep(2500)
    const started = performance.now()
    addPrompt()
    await once(watcher.stdout, 'data')
    times.push(performance.now() - started)
  }
  watcher.kill()
  await once(watcher, 'close')
  return median(times)
}

async function yearOfLogs(title) {
  const [parse, floor, first] = measureInTurns(
    5,
    { job: 'parse', source },
    { script: 'floor.js', job: 'import', dir, source: dirname(pathOf('any')), before: clearStore },
    { job: 'import', dir, source, before: clearStore },
  )
  const versus = (name, run) => row(name, run.mb ? cost(run) : time(run.ms), digits(run.ms / parse.ms))
  table(title, 'Takes', 'Over a bare parse')
  versus('A bare read and `JSON.parse`', parse)
  versus('First import', first)
  versus('Its floor', floor)
  const asImported = savedCache(dir)
  const stats = measure({ job: 'stats', dir }, asImported)
  versus('The first `stats` after it', stats)
  versus('The first `ls` after it', measure({ job: 'ls', dir }, asImported))
  const homeTimes = []
  while (homeTimes.length < 5) {
    asImported()
    homeTimes.push(await askViewer(dir, homePage))
  }
  versus("The home page's first list and total", { ms: median(homeTimes) })
  versus('Import again, nothing changed', measure({ job: 'import', dir, source }))
  versus('`grep`, no hit', measure({ job: 'grep', dir }))
  versus('`verify`', measure({ job: 'verify', dir }))
  versus(
    '`stats`, no cache',
    measure({ job: 'stats', dir }, () => remove(join(dir, '.cache'))),
  )
  if (ccusage().outputTokens !== stats.usage.outputTokens) throw new Error('ccusage counts other tokens')
  const [ours, theirs] = inTurns(7, () => node(DSL, 'stats', '--store', dir), ccusage)
  row('`dsl stats`, cached, as a command', time(ours), '')
  row('`ccusage`, as a command', time(theirs), '')
}

export const YEAR_PARTS = {
  year() {
    for (let seed = 1; seed <= 100; seed++) writeAgentLog('claude-code', pathOf, 2.5e6, seed)
    return yearOfLogs('250 MB in 100 scripted Claude Code logs')
  },

  async real() {
    if (!fs.existsSync(REAL_LOG)) return console.log(`\nSkipped: the part "real" needs ${REAL_LOG}`)
    growLogs(REAL_LOG, dirname(pathOf('any')), 250e6)
    await yearOfLogs('250 MB in copies of a real Claude Code log')
    const dsl = (...args) => execFileSync(process.execPath, [DSL, ...args], { env, cwd: os.tmpdir(), stdio: 'pipe' })
    const lastWeek = () => {
      env.XDG_DATA_HOME = fs.mkdtempSync(join(WORK, 'data-'))
      dsl('import', '--since', '7d')
      dsl('stats', '--by', 'day', '--since', '7d')
    }
    const [ours, theirs] = inTurns(11, lastWeek, ccusage)
    table("From nothing to last week's costs", 'Takes', 'Over ccusage')
    row('`dsl import --since 7d`, then `dsl stats`, as commands', time(ours), digits(ours / theirs))
    row('`ccusage`, as a command', time(theirs), 1)
  },

  async long() {
    table('One log of 300 MB', 'First import', 'One more prompt', 'Times less', 'With `--watch`')
    for (const agent in AGENTS) {
      remove(source)
      const { addPrompt } = writeAgentLog(agent, pathOf, 300e6, 1)
      const first = firstImport()
      const more = measure({ job: 'import', dir, source }, addPrompt)
      if (more.status !== 'extended') throw new Error('The prompt was not imported')
      row(agent, cost(first), time(more.ms), digits(first.ms / more.ms), time(await watched(addPrompt)))
    }
  },

  opencode() {
    table("opencode's database", 'First import', 'Again', 'One more prompt')
    const text = fs.readFileSync(here('../../docs/library.md'), 'utf8')
    for (const [name, count, steps] of [
      ['1,000 sessions of 25 steps', 1000, 25],
      ['One session of 10,000 steps', 1, 10_000],
    ]) {
      remove(source)
      fs.mkdirSync(source, { recursive: true })
      const database = opencodeDatabase(source, { hasEvents: false })
      const sessions = Array.from({ length: count }, (_, index) => database.session(`ses_${index}`))
      for (const session of sessions) {
        for (let step = 0; step < steps; step++) {
          if (step % 160 === 159) {
            session.prompt({ type: 'compaction' })
            session.answer('So far', [], { summary: true })
          }
          if (step % 10 === 0) session.prompt(`Prompt ${step}`)
          const answer = session.answer(`Step ${step}`, [`cat ${step}.md`])
          const { state } = answer.parts.find(({ type }) => type === 'tool')
          state.output = state.metadata.output = text.slice(step % 5000, (step % 5000) + 4000)
          session.save(answer)
        }
      }
      const first = firstImport()
      const again = measure({ job: 'import', dir, source })
      const more = measure({ job: 'import', dir, source }, () => sessions[0].prompt('One more'))
      database.close()
      row(
        `${name}, ${Math.round(fs.statSync(database.path).size / 1e6)} MB`,
        cost(first),
        time(again.ms),
        time(more.ms),
      )
    }
  },

  many() {
    // These keys are made up.
    const keyOf = (seed) =>
      `sk-ant-api03-${Buffer.from(`${seed * 7919}kJh3Gf8sLq0Zx7VbN2mPw9RtY5uE1oIa4DcXsWq6`).toString('base64url')}AA`
    const [few, many] = [200, 2000].map((count) => {
      remove(source)
      for (let seed = 1; seed <= count; seed++)
        writeAgentLog('claude-code', pathOf, 0, seed, { firstPrompt: seed % 2 ? `Use ${keyOf(seed)}` : undefined })
      return firstImport().ms
    })
    table('Logs of one turn, half of them with a key', '200', '2,000', 'Ratio')
    row('First import', time(few), time(many), digits(many / few))
  },
}
