// Many sessions in one process, each streaming 50 chunks a second. Prints their rate, the event loop's p99 delay,
// and the mean time between one session's syncs.
import fs from 'node:fs'
import { join } from 'node:path'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { openStore } from 'durable-session-log'

const { side, dir, sessions } = JSON.parse(process.argv[2])
const CHUNK_MS = 20
const CHUNKS_PER_STEP = 100
const WARM_UP_MS = 3000
const MEASURED_MS = 8000
const CALL = { type: 'tool-call', id: 'c', name: 'read', arguments: '{"path":"src/login.js"}' }
const OUTPUT = 'const user = users.find((one) => one.email === email)\n'.repeat(20)

/** Each side gives one agent's logging: before a model call, for each chunk, and for the answer with its tool run. */
const SIDES = {
  none: () => ({ request() {}, chunk() {}, answer() {} }),

  /** One file each, with an asynchronous sync at the same points as dsl: 100 ms after a write, and where it waits. */
  files(id) {
    const file = fs.openSync(join(dir, id), 'a')
    let [queue, timer] = ['', undefined]
    const flush = () => {
      clearTimeout(timer)
      fs.writeSync(file, queue)
      ;[queue, timer] = ['', undefined]
      return new Promise((resolve) => fs.fdatasync(file, resolve))
    }
    const add = (row) => {
      queue += `${JSON.stringify(row)}\n`
      timer ??= setTimeout(flush, 100)
    }
    return {
      request: () => (add({ type: 'request/sent' }), flush()),
      chunk: add,
      answer: () => (add(CALL), flush().then(() => add(OUTPUT))),
    }
  },

  async dsl(id) {
    const session = await store.create(id)
    session.configure({ config: { model: 'script-1' } })
    session.startTurn('Fix the login.')
    return {
      request: () => (session.startStep(), session.request()),
      chunk: (chunk) => session.chunk(chunk),
      answer: () => session.runTool(session.reply([CALL])[0], () => OUTPUT).then(() => session.endStep()),
    }
  },
}

let syncs = 0
const { fdatasync } = fs
fs.fdatasync = (fd, done) => (syncs++, fdatasync(fd, done))

fs.mkdirSync(dir, { recursive: true })
const store = await openStore(dir)
const agents = []
for (let count = 0; count < sessions; count++) agents.push(await SIDES[side](`s${count}`))
let chunks = 0

async function stream(agent, index) {
  // Real agents do not start at one moment.
  await sleep((index / sessions) * CHUNK_MS * CHUNKS_PER_STEP)
  for (;;) {
    await agent.request()
    for (let count = 0; count < CHUNKS_PER_STEP; count++, chunks++) {
      await sleep(CHUNK_MS)
      agent.chunk({ type: 'text-delta', index: 0, text: ' word' })
    }
    await agent.answer()
  }
}

agents.forEach(stream)
await sleep(WARM_UP_MS)
const delay = monitorEventLoopDelay({ resolution: 1 })
const [chunksBefore, syncsBefore, started] = [chunks, syncs, performance.now()]
delay.enable()
await sleep(MEASURED_MS)
const elapsed = performance.now() - started
const rate = ((chunks - chunksBefore) / elapsed) * 1000
const syncEveryMs = (elapsed * sessions) / (syncs - syncsBefore)
console.log(JSON.stringify({ rate, p99: delay.percentile(99) / 1e6, syncEveryMs }))
process.exit()
