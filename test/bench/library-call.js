// One call of the library as it is shipped, in a process of its own. Opening the store is not timed.
import { diff, openStore, stats } from 'durable-session-log'

const { call, dir, id, at } = JSON.parse(process.argv[2])
const store = await openStore(dir)
const log = () => store.get(id)

async function counted(items) {
  let count = 0
  for await (const _ of items) count++
  return { count }
}

const CALLS = {
  /** Names a session and its middle step, for the other calls. */
  async middle() {
    const [first] = store.ids()
    const steps = await (await store.get(first)).steps()
    const { turn, step, requestSeq } = steps[steps.length >> 1]
    return { id: first, step: `${turn}.${step}`, seq: requestSeq }
  },
  events: async () => counted((await log()).events()),
  transcript: async () => counted((await log()).transcript()),
  trajectory: async () => void (await (await log()).trajectory()),
  request: async () => void (await (await log()).request({ at, format: 'anthropic' })),
  diff: async () => void (await diff(await log(), await log(), { atA: at })),
  list: async () => void (await store.list()),
  stats: async () => void (await stats(store, { by: 'day' })),
}

const started = performance.now()
const result = await CALLS[call]()
console.log(JSON.stringify({ ms: performance.now() - started, ...result }))
