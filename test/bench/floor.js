// The least that any program must do to verify or import, on two threads. It is run like job.js.
// It converts nothing, checks no shape or rule, and compares nothing.
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { isMainThread, Worker, workerData } from 'node:worker_threads'
import { loadXxhash, xxh32, xxh64 } from '../../dist/io/hash.js'
import { mayHoldSecret } from '../../dist/secrets/find.js'
import { splitLines, withSum } from '../../dist/storage/lines.js'

const shared = workerData ?? { ...JSON.parse(process.argv[2]), taken: new Int32Array(new SharedArrayBuffer(4)) }
const { job, source, dir: target } = shared

const hash = (bytes) => [xxh64(bytes), createHash('sha256').update(bytes).digest()]

function synced(path, bytes) {
  const file = fs.openSync(path, bytes ? 'a' : 'r')
  if (bytes) fs.writeFileSync(file, bytes)
  fs.fsyncSync(file)
  fs.closeSync(file)
}

/** With the five syncs that a segment takes. */
function store(dir, name, rows) {
  const bytes = Buffer.concat(rows)
  hash(bytes)
  synced(dir)
  synced(join(dir, 'manifest'), 'open\n')
  synced(join(dir, name), bytes)
  synced(join(dir, 'manifest'), 'sealed\n')
  synced(dir)
}

const JOBS = {
  verify(bytes) {
    hash(bytes)
    for (const line of splitLines(bytes)) {
      const text = line.toString()
      xxh32(line)
      JSON.parse(text)
      mayHoldSecret(text)
    }
  },

  import(bytes, name) {
    const dir = join(target, name)
    fs.mkdirSync(dir, { recursive: true })
    const rows = []
    let [size, count] = [0, 0]
    for (const line of splitLines(bytes)) {
      const json = JSON.stringify(JSON.parse(line.toString()))
      mayHoldSecret(json)
      rows.push(withSum(json))
      size += line.length
      if (size >= (count + 1) * 2 ** 20) store(dir, String(count++), rows.splice(0))
    }
    store(dir, String(count), rows)
  },
}

// `verify` is timed as a command, which must parse its arguments.
if (isMainThread && job === 'verify') {
  process.getBuiltinModule('node:module').enableCompileCache()
  await import('yargs')
}
const started = performance.now()
const other = isMainThread && once(new Worker(new URL(import.meta.url), { workerData: shared }), 'exit')
await loadXxhash()
const names = fs.readdirSync(source)
for (let name; (name = names[Atomics.add(shared.taken, 0, 1)]);) JOBS[job](fs.readFileSync(join(source, name)), name)
await other
if (isMainThread)
  console.log(JSON.stringify({ ms: performance.now() - started, mb: process.resourceUsage().maxRSS / 1024 }))
