// Running jobs in fresh processes, and the inputs that they need.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { workload, WORKLOAD_HEADER } from './workload.js'

export const here = (path) => fileURLToPath(new URL(path, import.meta.url))
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]
export const remove = (path) => fs.rmSync(path, { recursive: true, force: true })
export const node = (...args) => execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' })

// Not the temporary directory: that is often in memory, where a sync costs nothing.
export const WORK = here('.work')
export const DSL = here('../../bin/dsl.js')

export function elapsed(action) {
  const started = performance.now()
  action()
  return performance.now() - started
}

/** The most memory that a Node program has held. */
export function peakMbOf(...args) {
  const report = 'data:text/javascript,process.once("exit",()=>console.log(process.resourceUsage().maxRSS/1024))'
  return Number(
    node('--import', report, ...args)
      .trimEnd()
      .split('\n')
      .at(-1),
  )
}

/** The median time of whole commands, which are run in turns. */
export function inTurns(count, ...actions) {
  const rounds = Array.from({ length: count }, () => actions.map(elapsed))
  return actions.map((_, index) => median(rounds.map((round) => round[index])))
}

function runOnce({ before, ...job }) {
  before?.()
  return JSON.parse(node(here(job.script ?? 'job.js'), JSON.stringify(job)))
}

const middleOf = (runs) => ({ ...runs[0], ms: median(runs.map(({ ms }) => ms)), mb: median(runs.map(({ mb }) => mb)) })

/** The median of five runs, or of three if a run takes over 2 s. A job of over 20 s runs once. */
export function measure(job, before) {
  const runs = []
  do runs.push(runOnce({ ...job, before }))
  while (runs.length < (runs[0].ms > 20_000 ? 1 : runs[0].ms > 2000 ? 3 : 5))
  return middleOf(runs)
}

/** For jobs that are compared: they run in turns, since the machine's speed drifts. */
export function measureInTurns(count, ...jobs) {
  const rounds = Array.from({ length: count }, () => jobs.map(runOnce))
  return jobs.map((_, index) => middleOf(rounds.map((round) => round[index])))
}

/** Writes the workload as a dsh log. Returns the ends of a turn and of a step near its middle. */
export function writeWorkload(path, count, options) {
  const file = fs.openSync(path, 'w')
  const middle = {}
  let lines = [JSON.stringify(WORKLOAD_HEADER)]
  for (const event of workload(count, options)) {
    lines.push(JSON.stringify(event))
    if (event.seq > count / 2 && event.type.endsWith('/end')) middle[event.type] ??= event.seq
    if (event.type !== 'turn/end') continue
    fs.writeFileSync(file, `${lines.join('\n')}\n`)
    lines = []
  }
  fs.closeSync(file)
  return { turnEnd: middle['turn/end'], stepEnd: middle['step/end'] }
}

/** Returns a function that puts a store's cache back as it is now, so that each run is the first to use it. */
export function savedCache(dir) {
  const [cache, saved] = [join(dir, '.cache'), `${dir}-cache`]
  fs.cpSync(cache, saved, { recursive: true })
  return () => {
    remove(cache)
    fs.cpSync(saved, cache, { recursive: true })
  }
}

export const bytesIn = (dir) =>
  fs
    .readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .reduce((sum, entry) => sum + fs.statSync(join(entry.parentPath, entry.name)).size, 0)

export function packedByGit(dir, repository) {
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', ...args], {
      env: { ...process.env, GIT_DIR: repository, GIT_WORK_TREE: dir },
    })
  git('init', '-q')
  git('add', '-A')
  git('commit', '-qm', 'run')
  git('gc', '-q')
  return bytesIn(join(repository, 'objects/pack'))
}
