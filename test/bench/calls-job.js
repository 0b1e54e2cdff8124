// Makes the calls of a scripted run: through the library's `fetch`, or as the agent behind `dsl record` or `dsl replay`.
import fs from 'node:fs'
import { openStore, record, replay } from 'durable-session-log'
import { answerAt, FORMATS, requests } from './scripted-run.js'

const { job, dir, ...run } = JSON.parse(process.argv[2])
const { path, baseVariable, userAgent } = FORMATS[run.format]

/** The processor time is that of this many calls at the end. */
const LATE_CALLS = 20

const own = () => {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** Linux counts each thread's time on a processor in nanoseconds. */
function ofProxy() {
  const tasks = `/proc/${process.ppid}/task`
  const ns = fs.readdirSync(tasks).map((task) => Number.parseInt(fs.readFileSync(`${tasks}/${task}/schedstat`, 'utf8')))
  return ns.reduce((sum, one) => sum + one) / 1e6
}

const peakMb = (pid) => Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024

async function calls(send, base, cpuMs, before) {
  const times = []
  let bytes
  for (const body of requests(run, process.cwd())) {
    bytes = Buffer.byteLength(body)
    before?.(times.length)
    const started = cpuMs()
    const response = await send(base + path, { method: 'POST', headers: { 'user-agent': userAgent }, body })
    const text = await response.text()
    times.push(cpuMs() - started)
    if (!response.ok) throw new Error(text)
  }
  return { ms: times.slice(-LATE_CALLS).reduce((sum, one) => sum + one) / LATE_CALLS, bytes }
}

async function inProcess() {
  const store = await openStore(dir)
  let answer
  const provider = async () => new Response(answer, { headers: { 'content-type': 'text/event-stream' } })
  const side = job === 'record' ? await record(store, 'run', { fetch: provider }) : await replay(store, 'run')
  const result = await calls(side.fetch, 'http://127.0.0.1:1', own, (at) => {
    answer = answerAt(at, run.format, process.cwd())
  })
  await side.close()
  return { ...result, mb: peakMb(process.pid) }
}

const behindProxy = async () => ({
  ...(await calls(fetch, process.env[baseVariable], ofProxy)),
  mb: peakMb(process.ppid),
})

console.log(JSON.stringify(await (job === 'agent' ? behindProxy() : inProcess())))
