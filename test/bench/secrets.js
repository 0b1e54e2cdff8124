// Many made-up secrets, against a tenth as many. Each row runs in a process of its own, through the library.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { DSL, elapsed, here, node, remove, WORK } from './measure.js'
import { digits, row, table, time } from './report.js'

/** All start alike, which is the worst case for a search by first characters. */
const password = (index) => `Zq8vK${(index * 7919 + 1e9).toString(36)}xT4w`
const range = (count) => Array.from({ length: count }, (_, index) => index)
const lines = (indexes, line) => indexes.map((index) => line(password(index))).join('\n')
const shown = (indexes) => lines(indexes, (value) => `postgres://app:${value}@db.internal/shop`)
const bare = (indexes) => lines(indexes, (value) => `Then type ${value} and press enter.`)
const prose = (index) => `Step ${index} builds the shop and runs its tests once more. `.repeat(30)

function say(session, text) {
  session.startTurn(text)
  session.endTurn()
}

const SHAPES = {
  'in one message': (session, count) => say(session, shown(range(count))),
  'that an earlier message has bare'(session, count) {
    say(session, bare(range(count)))
    say(session, shown(range(count)))
  },
  'ten to a message, after a log that grows with them'(session, count) {
    for (const index of range(count / 10)) say(session, prose(index))
    for (const index of range(count / 10)) say(session, shown(range(10).map((nth) => index * 10 + nth)))
  },
  async 'ten to a message, that a parent has shown'(parent, count) {
    say(parent, shown(range(count)))
    const child = await parent.spawnSubagent('helper')
    for (const index of range(count / 10)) say(child, bare(range(10).map((nth) => index * 10 + nth)))
    await child.close()
  },
  'in a stream'(session, count) {
    session.startTurn('List them.')
    const step = session.startStep()
    for (const text of shown(range(count)).match(/[^]{1,40}/g))
      session.append('assistant/chunk', { ...step, chunk: { type: 'text-delta', index: 0, text } })
  },
}

if (process.argv[1] === here('secrets.js')) {
  const [shape, count, dir] = process.argv.slice(2)
  const { openStore } = await import('durable-session-log')
  const session = await (await openStore(dir, { onWarning() {} })).create('run')
  const started = performance.now()
  await SHAPES[shape](session, Number(count))
  await session.close()
  console.log(performance.now() - started)
}

function timesOf(shape, count) {
  const [dir, file] = ['store', 'run.jsonl'].map((name) => join(WORK, name))
  remove(dir)
  const dsl = (...args) =>
    execFileSync(process.execPath, [DSL, ...args, '--store', dir], { maxBuffer: 1e9, stdio: 'pipe' })
  const command = (...args) => elapsed(() => dsl(...args))
  const times = {
    append: Number(node(here('secrets.js'), shape, count, dir)),
    verify: command('verify', 'run'),
    redact: command('redact', 'run', 'clean'),
    export: command('export', 'run', '--format', 'markdown'),
  }
  fs.writeFileSync(file, dsl('export', 'run', '--no-redact'))
  times.import = command('import', file, '--id', 'again')
  times.allow = command('allow', 'run')
  times['verify, once allowed'] = command('verify', 'run')
  return times
}

export function secrets(count = 30_000) {
  for (const shape of Object.keys(SHAPES)) {
    const [few, many] = [count / 10, count].map((size) => timesOf(shape, size))
    table(`Secrets ${shape}`, digits(count / 10), digits(count), 'Ratio')
    for (const job in many) row(job, time(few[job]), time(many[job]), digits(many[job] / few[job]))
  }
}
