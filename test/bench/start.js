// What every program and command pays before its work, and commands whose cost must not follow the log's length.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { DSL, here, inTurns, median, node, WORK, writeWorkload } from './measure.js'
import { digits, row, table, time } from './report.js'

/** A variable such as `NODE_EXTRA_CA_CERTS` can double Node's own start, and would flatter every ratio. */
const ENV = { PATH: process.env.PATH }
const bareNode = (...args) => execFileSync(process.execPath, args, { env: ENV, stdio: 'pipe' })

/** A project with the files that `npm pack` ships, and with this checkout's other packages. */
function packedProject() {
  const root = here('../..')
  const project = join(WORK, 'project')
  const installed = join(project, 'node_modules/durable-session-log')
  const listing = execFileSync('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'], { cwd: root, stdio: 'pipe' })
  const [{ files }] = JSON.parse(String(listing).slice(listing.indexOf('[\n')))
  for (const { path } of files) fs.cpSync(join(root, path), join(installed, path))
  fs.writeFileSync(join(project, 'package.json'), '{}')
  return project
}

/** That entry point loads only inside vitest, so a test file times its own import. */
function vitestImportMs(cwd) {
  const file = `import { test } from 'vitest'
    import fs from 'node:fs'
    const started = performance.now()
    await import('durable-session-log/vitest')
    fs.writeFileSync('ms', String(performance.now() - started))
    test.todo('nothing')`
  fs.writeFileSync(join(cwd, 'import.test.js'), file)
  fs.writeFileSync(join(cwd, 'vitest.config.js'), 'export default {}')
  execFileSync(process.execPath, [here('../../node_modules/vitest/vitest.mjs'), 'run'], {
    cwd,
    env: ENV,
    stdio: 'pipe',
  })
  return Number(fs.readFileSync(join(cwd, 'ms'), 'utf8'))
}

export function loading() {
  const project = packedProject()
  const programs = {
    'An empty module': '',
    "`import 'durable-session-log/pure'`": "import 'durable-session-log/pure'",
    "`import 'durable-session-log'`": "import 'durable-session-log'",
    'The same, and `openStore`': "import { openStore } from 'durable-session-log'\nawait openStore('store')",
  }
  const runs = Object.values(programs).map((text, index) => {
    fs.writeFileSync(join(project, `${index}.mjs`), text)
    return () => bareNode(join(project, `${index}.mjs`))
  })
  const [bare, ...times] = inTurns(31, () => bareNode('-e', '0'), ...runs)
  table('A program', 'Takes', `Over the ${time(bare)} of \`node -e 0\``)
  for (const [index, name] of Object.keys(programs).entries())
    row(name, time(times[index]), digits(times[index] / bare))
  const inVitest = median([1, 2, 3, 4, 5].map(() => vitestImportMs(project)))
  row(
    "`import 'durable-session-log/vitest'`, within a test file",
    `${time(inVitest)} more`,
    digits(1 + inVitest / bare),
  )
}

export function forking() {
  const source = join(WORK, 'workload.jsonl')
  const stores = [10_000, 1_000_000].map((count) => {
    const dir = join(WORK, String(count))
    const { turnEnd } = writeWorkload(source, count)
    node(here('job.js'), JSON.stringify({ job: 'append', side: 'dsl', dir, source }))
    return { dir, turnEnd }
  })
  const commands = {
    '`dsl fork`': () => ['fork', 'run'],
    '`dsl fork`, at a middle seq': (seq) => ['fork', 'run', '--at', seq],
    '`dsl fork`, at a step': () => ['fork', 'run', '--at', '3.1'],
    '`dsl rewind`, to a middle seq': (seq) => ['rewind', 'run', '--to', seq],
  }
  table('As a command', '10,000 events', 'A million events', 'Ratio')
  for (const [name, argsAt] of Object.entries(commands)) {
    const [few, many] = inTurns(
      11,
      ...stores.map(
        ({ dir, turnEnd }) =>
          () =>
            bareNode(DSL, ...argsAt(turnEnd), '--store', dir),
      ),
    )
    row(name, time(few), time(many), digits(many / few))
  }
}
