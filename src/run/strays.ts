// Ends the processes that a replayed run has left behind. Agents start their commands in sessions of their own, so no
// process group holds them all. They are found by a variable that only this run's processes have inherited.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { orElse } from '../model/errors.ts'

export const RUN_VARIABLE = 'DSL_REPLAY_RUN'

const TERMINATE_MS = 1000
const GIVE_UP_MS = 3000
const POLL_MS = 25

/** Windows has no way to read another process's environment. */
function processesWith(entry: string): number[] {
  if (process.platform === 'win32') return []
  if (process.platform !== 'linux') {
    const lines = execFileSync('ps', ['-axwwE', '-o', 'pid=,command='], {
      encoding: 'utf8',
      maxBuffer: Infinity,
    }).split('\n')
    return lines.filter((line) => line.includes(entry)).map((line) => Number.parseInt(line))
  }
  const hasEntry = (pid: string): boolean =>
    orElse(() => readFileSync(`/proc/${pid}/environ`).includes(`${entry}\0`), false)
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && hasEntry(name))
    .map(Number)
}

/** `token` is the run's value of the variable. A process gets a moment to end by itself, and is then killed. */
export async function endStrays(token: string): Promise<void> {
  const asked = new Set<number>()
  for (let waitedMs = 0; waitedMs < GIVE_UP_MS; waitedMs += POLL_MS) {
    const pids = processesWith(`${RUN_VARIABLE}=${token}`)
    if (pids.length === 0) return
    for (const pid of pids) {
      if (waitedMs >= TERMINATE_MS || !asked.has(pid))
        orElse(() => process.kill(pid, asked.has(pid) ? 'SIGKILL' : 'SIGTERM'), false)
      asked.add(pid)
    }
    await sleep(POLL_MS)
  }
}
