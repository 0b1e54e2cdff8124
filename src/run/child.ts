// Runs the user's agent as a child process.
import type { ChildProcess } from 'node:child_process'
import { constants } from 'node:os'
import { createInterface } from 'node:readline'
import { PassThrough, type Readable } from 'node:stream'
import { finished } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import spawn from 'cross-spawn'
import { DslError } from '../model/errors.ts'
import { asObject, type Fields, tryParseJson } from '../model/json.ts'
import type { InputStream, OutputStream, RunOptions, RunOutput } from './types.ts'

const KILL_AFTER_MS = 5000
const SERVER_TIMEOUT_MS = 60_000
/** A process that the agent has left running may hold its pipes open for good, so their last output gets only this long. */
const DRAIN_MS = 1000

export type ChildOptions = Pick<RunOptions, 'cwd' | 'env' | 'signal' | 'stdin' | 'stdout' | 'stderr'>

function exitOf(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.on('exit', (code, signal) => resolve(code ?? 128 + constants.signals[signal!]))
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

/** A stream with a file descriptor, such as a terminal, is handed to the child. Any other goes through a pipe. */
function stdioOf(stream: InputStream | OutputStream | undefined): number | 'pipe' {
  return stream && 'fd' in stream && typeof stream.fd === 'number' ? stream.fd : 'pipe'
}

/** Sends a pipe's output on to a stream, or else gathers it. The function that is returned ends that, and gives what was gathered. */
function relay(pipe: Readable | null, to: OutputStream | undefined): () => Promise<string> {
  const pieces: Buffer[] = []
  pipe?.on('data', (piece: Buffer) => (to ? to.write(piece) : pieces.push(piece)))
  return async () => {
    if (pipe) await Promise.race([finished(pipe).catch(() => {}), sleep(DRAIN_MS, undefined, { ref: false })])
    pipe?.destroy()
    return Buffer.concat(pieces).toString()
  }
}

export async function runChild([command, ...args]: readonly string[], options: ChildOptions): Promise<RunOutput> {
  if (!command) throw new DslError('USAGE', 'the command is empty', { remedy: 'Check the command after --.' })
  const { cwd, env, signal, stdout, stderr } = options
  const stdin = options.stdin as Readable | undefined
  const child = spawn(command, args, {
    cwd,
    env,
    stdio: [stdin ? stdioOf(stdin) : 'ignore', stdioOf(stdout), stdioOf(stderr)],
  })
  // An agent need not read all of its input.
  if (child.stdin) stdin!.pipe(child.stdin).on('error', () => {})
  const outputs = [relay(child.stdout, stdout), relay(child.stderr, stderr)]
  let killing: NodeJS.Timeout | undefined
  const stop = (): void => {
    child.kill(Object.hasOwn(constants.signals, String(signal!.reason)) ? signal!.reason : 'SIGTERM')
    killing = setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS)
  }
  if (signal?.aborted) stop()
  signal?.addEventListener('abort', stop)
  try {
    const exitCode = await exitOf(child)
    const [printed, complained] = await Promise.all(outputs.map((end) => end()))
    return { exitCode, stdout: printed!, stderr: complained! }
  } finally {
    clearTimeout(killing)
    signal?.removeEventListener('abort', stop)
    if (child.stdin) stdin!.unpipe(child.stdin)
  }
}

/** Returns what an agent prints when it is asked about its set-up. */
export async function askAgent(command: readonly string[], options: ChildOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await runChild(command, options)
  if (exitCode === 0) return stdout
  const said = stderr.trim() && `:\n${stderr.trim()}\n`
  throw new DslError('USAGE', `"${command.join(' ')}" failed, so dsl cannot tell where the agent's calls go${said}`, {
    remedy: 'Correct what it reports, and try again.',
  })
}

/** Sends JSON-RPC messages to an agent that serves on its standard streams. Returns its answer to the last, or nothing if it ends first. */
export async function askServer(
  command: readonly string[],
  messages: readonly Fields[],
  options: ChildOptions,
): Promise<Fields> {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()]
  let answer: Fields = {}
  createInterface({ input: stdout }).on('line', (line) => {
    const message = asObject(tryParseJson(line))
    if (message.id !== messages.at(-1)!.id || message.method) return
    answer = message
    stdin.end()
  })
  stdin.write(messages.map((message) => `${JSON.stringify(message)}\n`).join(''))
  await runChild(command, { ...options, stdin, stdout, signal: AbortSignal.timeout(SERVER_TIMEOUT_MS) })
  return answer
}
