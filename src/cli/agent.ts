// Runs the user's agent as a child process.
import type { ChildProcess, StdioOptions } from 'node:child_process'
import { text } from 'node:stream/consumers'
import spawn from 'cross-spawn'
import { DslError } from '../model/errors.ts'
import { exitCodeFor, STOP_SIGNALS } from './signals.ts'

const GRACE_MS = 2000

function exitOf(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.on('exit', (code, signal) => resolve(code ?? exitCodeFor(signal!)))
    child.on('error', (error) =>
      reject(
        new DslError('USAGE', `could not run "${child.spawnfile}": ${error.message}`, {
          remedy: 'Check the command after --.',
          cause: error,
        }),
      ),
    )
  })
}

/** What a command prints. Its errors go to this terminal. */
export async function askAgent([command, ...args]: string[], env: NodeJS.ProcessEnv, cwd: string): Promise<string> {
  const child = spawn(command!, args, { stdio: ['ignore', 'pipe', 'inherit'], env, cwd })
  const [code, output] = await Promise.all([exitOf(child), text(child.stdout!)])
  if (code === 0) return output
  throw new DslError(
    'USAGE',
    `"${[command, ...args].join(' ')}" failed, so dsl cannot tell where the agent's calls go`,
    {
      remedy: 'Mend what it reports, and try again.',
    },
  )
}

interface RunOptions {
  stop?: AbortSignal
  stdio?: StdioOptions
  /** Gets all of a piped stdout. */
  onOutput?(output: string): unknown
}

/** Runs the user's command on this terminal. Returns its exit code, in a shell's terms. `stop` ends it after a moment's grace. */
export async function runAgent(
  [command, ...args]: string[],
  env: NodeJS.ProcessEnv,
  { stop, stdio = 'inherit', onOutput }: RunOptions = {},
): Promise<number> {
  if (!command) throw new DslError('USAGE', 'the command is empty', { remedy: 'Check the command after --.' })
  const child = spawn(command, args, { stdio, env })
  // dsl outlives the agent, to close the log. A terminal sends its interrupt to both of us.
  const relay = (signal: NodeJS.Signals): void =>
    void ((signal !== 'SIGINT' || !process.stdin.isTTY) && child.kill(signal))
  for (const signal of STOP_SIGNALS) process.on(signal, relay)
  stop?.addEventListener('abort', () => setTimeout(() => child.kill(), GRACE_MS).unref())
  try {
    const [code] = await Promise.all([exitOf(child), child.stdout && text(child.stdout).then(onOutput)])
    return code
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, relay)
  }
}

/** `fetch` says only that it failed. The reason is in the cause. */
export function failureText(error: Error): string {
  return `a call failed: ${(error.cause instanceof Error && error.cause.message) || error.message}`
}
