// One measurement, in a process of its own. Prints { ms, mb, ... }. Loading modules and reading the workload are not timed.
import fs from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'

const { job, side, dir, source, at, size } = JSON.parse(process.argv[2])
const library = () => import('durable-session-log')
const mounted = async () => (await import(side === 'dsl' ? './side.js' : './peer/side.js')).mount(dir, side)

let ms = 0
async function timed(action) {
  const started = performance.now()
  const result = await action()
  ms += performance.now() - started
  return result
}

function turn(session, output = 'x') {
  session.startTurn('go')
  session.startStep()
  const [call] = session.reply([{ type: 'tool-call', id: 'c', name: 'run', arguments: '{}' }])
  return session.runTool(call, () => output).then(() => session.endTurn())
}

const JOBS = {
  async append() {
    const store = await mounted()
    const session = await timed(() => store.create())
    let [events, batch] = [0, []]
    const appendBatch = async () => {
      for (const { type, data, marks } of batch) {
        session.append(type, data, marks)
        if (type === 'tool/call' || type === 'step/end') await session.flush()
      }
    }
    for await (const line of createInterface({ input: fs.createReadStream(source) })) {
      const { type, data, surfaceOp, sourceEventSeqs, ignorable } = store.adapt(JSON.parse(line))
      if (type === 'session') continue
      batch.push({ type, data, marks: surfaceOp ? { surfaceOp, sourceEventSeqs } : ignorable && { ignorable } })
      events++
      if (type !== 'step/end') continue
      await timed(appendBatch)
      batch = []
    }
    await timed(() => appendBatch().then(() => session.close()))
    return { events }
  },

  async messages() {
    const store = await mounted()
    return { messages: (await timed(() => store.messages(at))).length }
  },

  async inspect() {
    const store = await mounted()
    return { messages: (await timed(() => store.inspect())).length }
  },

  async fork() {
    const store = await mounted()
    await timed(() => store.fork(at, `fork-${process.pid}`))
  },

  async verify() {
    const { openStore, verify } = await library()
    const [{ ok }] = await timed(async () => verify(await openStore(dir)))
    if (!ok) throw new Error('verify failed')
  },

  parse() {
    const files = fs.readdirSync(source, { recursive: true }).filter((name) => name.endsWith('.jsonl'))
    return timed(() => {
      for (const name of files)
        for (const line of fs.readFileSync(join(source, name), 'utf8').split('\n')) if (line) JSON.parse(line)
    })
  },

  async stats() {
    const { openStore, stats } = await library()
    return (await timed(async () => stats(await openStore(dir)))).total
  },

  async ls() {
    const store = await (await library()).openStore(dir)
    return { sessions: (await timed(() => store.list())).length }
  },

  async grep() {
    const { grep } = await import('../../dist/query/grep.js')
    const store = await (await import('../../dist/index.js')).openStore(dir)
    return {
      hits: (await timed(() => store.ids().flatMap((id) => [...grep(store.snapshot(id), /nowhere/)]))).length,
    }
  },

  /** The floor under an append: writing the finished rows, with a sync at the same points. */
  sync() {
    const segments = join(dir, 'run/segments')
    const rows = fs.readdirSync(segments).flatMap((name) => fs.readFileSync(join(segments, name), 'utf8').split(/^/m))
    const file = fs.openSync(join(dir, 'floor'), 'w')
    let queue = ''
    return timed(() => {
      for (const row of rows) {
        queue += row
        if (!/^\{"seq":\d+,"type":"(tool\/call|step\/end)"/.test(row)) continue
        fs.writeSync(file, queue)
        fs.fdatasyncSync(file)
        queue = ''
      }
    })
  },

  async import() {
    const { importFiles, openStore } = await library()
    const results = await timed(async () => importFiles(await openStore(dir, { onWarning() {} }), [source]))
    for (const { error } of results) if (error) throw new Error(error.message)
    return { events: results[0].events, status: results[0].status }
  },

  /** Two turns and a rewind of the second, over and over; then a fresh reader. */
  async rewinds() {
    const store = await (await library()).openStore(dir)
    await timed(async () => {
      const session = await store.create('run')
      for (let count = 0; count < size; count++) {
        await turn(session)
        const calm = session.seq - 1
        await turn(session)
        await session.rewind(calm)
      }
      await session.close()
      await (await store.get('run')).messages()
    })
  },

  /** Makes the chain, then reads its last fork. */
  async chain() {
    const store = await (await library()).openStore(dir)
    await timed(async () => {
      let session = await store.create('f0')
      for (let depth = 1; depth <= size; depth++) {
        await turn(session)
        const child = await store.fork(session, undefined, `f${depth}`)
        await session.close()
        session = child
      }
      await session.close()
      await (await store.get(session.id)).messages()
    })
  },

  async rewrites() {
    const store = await (await library()).openStore(dir)
    const session = await store.create('run')
    session.startTurn('go')
    const step = session.startStep()
    session.reply(
      Array.from({ length: size }, (_, n) => ({ type: 'tool-call', id: `c${n}`, name: 'run', arguments: '{}' })),
    )
    const message = (n, text) => ({
      id: `r${n}`,
      role: 'tool',
      toolCallId: `c${n}`,
      content: [{ type: 'text', text }],
      source: { kind: 'tool' },
    })
    const seqs = Array.from(
      { length: size },
      (_, n) =>
        session.append('tool/result', { ...step, message: message(n, 'x'.repeat(500)) }, { surfaceOp: 'append' }).seq,
    )
    session.endTurn()
    await timed(async () => {
      for (const [n, seq] of seqs.entries()) {
        session.append(
          'tool/result',
          { ...step, message: message(n, 'pruned') },
          { surfaceOp: { op: 'replace', start: seq, end: seq }, sourceEventSeqs: [seq] },
        )
      }
      await session.close()
      await (await store.get('run')).messages()
    })
  },

  /** Each call is a conversation of its own, and so a session. The provider answers at once. */
  async burst() {
    const { openStore, record } = await library()
    const answer = { choices: [{ message: { role: 'assistant', content: 'Done.' }, finish_reason: 'stop' }] }
    const recorder = await record(await openStore(dir), 'run', { fetch: async () => Response.json(answer) })
    const started = performance.now()
    const call = async (_, n) => {
      const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: `Task ${n}` }] })
      await (await recorder.fetch('http://provider.invalid/v1/chat/completions', { method: 'POST', body })).json()
      return performance.now() - started
    }
    return { firstMs: Math.min(...(await timed(() => Promise.all(Array.from({ length: size }, call))))) }
  },

  /** The sessions are copies of one, which is all the same to a listing. */
  async list() {
    const store = await (await library()).openStore(dir)
    const session = await store.create('s0')
    await turn(session)
    await session.close()
    for (let n = 1; n < size; n++) fs.cpSync(join(dir, 's0'), join(dir, `s${n}`), { recursive: true })
    return { sessions: (await timed(() => store.list())).length }
  },
}

const result = await JOBS[job]()
console.log(JSON.stringify({ ms, mb: process.resourceUsage().maxRSS / 1024, ...result }))
process.exit()
