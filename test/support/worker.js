// One process among several on one session: node worker.js ROLE STORE ID [ARGUMENT]
import { writeSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { openStore, verify } from '../../dist/bundle/index.js'

const [role, dir, id, argument] = process.argv.slice(2)
const store = await openStore(dir, { segmentBytes: 3000 })
const say = (value) => writeSync(1, `${JSON.stringify(value)}\n`)

async function turn(session, label) {
  session.startTurn(label)
  session.startStep()
  const [call] = session.reply([{ type: 'tool-call', id: label, name: 'run', arguments: '{}' }])
  await session.runTool(call, () => 'x'.repeat(500))
  session.endTurn()
  await session.flush()
  say({ label, seq: session.seq })
}

async function openWhenFree() {
  for (;;) {
    try {
      return await store.open(id)
    } catch (error) {
      if (error.code !== 'SESSION_LOCKED') throw error
      await sleep(2)
    }
  }
}

/** Runs until stdin closes. */
async function repeat(action) {
  let stopped = false
  process.stdin.resume().on('end', () => (stopped = true))
  for (let round = 0; ; round++) {
    await action(round)
    say({ round })
    await sleep(1)
    if (stopped) return
  }
}

let seen = 0
const roles = {
  async forever() {
    const session = await store.open(id)
    for (let n = 0; ; n++) await turn(session, `${argument}-${n}`)
  },
  async racer() {
    for (let n = 0; n < Number(argument); n++) {
      const session = await openWhenFree()
      await turn(session, `${process.pid}-${n}`)
      await session.close()
    }
  },
  reader: () =>
    repeat(async () => {
      const { length } = await (await store.get(id)).messages()
      if (length < seen) throw new Error(`saw ${length} messages after ${seen}`)
      seen = length
      const [report] = await verify(store, { sessions: [id] })
      if (!report.ok) throw new Error(JSON.stringify(report.findings))
    }),
  forker: () =>
    repeat(async (round) => (await store.fork(id, undefined, `fork-${round}`, { midTurn: 'close' })).close()),
  fork: async () => (await store.fork(id, undefined, argument)).close(),
  remove: () => store.remove(id),
}
await roles[role]()
