// Runs the user's pager, as git does.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { exitCodeFor } from './signals.ts'

const DEFAULT_PAGER = 'less'

/** `less` then quits if the output fits one screen, passes colours on, and leaves the output on the screen. */
const PAGER_DEFAULTS = { LESS: 'FRX', LV: '-c' }

/** A shell's exit codes for a program that it cannot run or find. The last is that of cmd.exe. */
const NOT_STARTED = new Set<number | null>([126, 127, 9009])

/** No pipe holds this much, so a pager that has taken it is running. */
const PIPE_CHARS = 1 << 20

/** Returns the pager's command line, or undefined if the user wants none or the terminal cannot show one. */
export function pagerCommand({ DSL_PAGER, PAGER, TERM }: NodeJS.ProcessEnv): string | undefined {
  const command = (DSL_PAGER ?? PAGER ?? DEFAULT_PAGER).trim()
  return command === '' || command === 'cat' || TERM === 'dumb' ? undefined : command
}

function start(command: string): ChildProcess {
  // A shell would complain of a missing `less` to a user who has not asked for one.
  const shell = command !== DEFAULT_PAGER
  // Without the trap, Ctrl-C would end the shell while its pager still has the terminal.
  const line = shell && process.platform !== 'win32' ? `trap : INT; ${command}` : command
  return spawn(line, { shell, stdio: ['pipe', 'inherit', 'inherit'], env: { ...PAGER_DEFAULTS, ...process.env } })
}

interface PagerHooks {
  /** Takes the output in the place of a pager that could not be started. */
  writePlain(text: string): Promise<void>
  /** Tells that no more output is wanted. */
  onQuit(): void
}

export class Pager {
  readonly #child: ChildProcess
  readonly #hooks: PagerHooks
  readonly #exited: Promise<void>
  /** A copy of the output, for as long as the pager may yet turn out to be missing. */
  #unconfirmed: string | undefined = ''
  #isMissing = false

  constructor(command: string, hooks: PagerHooks) {
    this.#hooks = hooks
    this.#child = start(command)
    // A pager that quits early breaks the pipe, and its exit says so too.
    this.#child.stdin!.on('error', () => {})
    this.#exited = this.#waitForExit()
  }

  /** Waits while the pager takes no more. */
  async write(text: string): Promise<void> {
    if (this.#isMissing) return this.#hooks.writePlain(text)
    const input = this.#child.stdin!
    if (this.#unconfirmed !== undefined) this.#unconfirmed += text
    if (input.write(text)) return
    await Promise.race([once(input, 'drain').catch(() => this.#exited), this.#exited])
    if (this.#unconfirmed && this.#unconfirmed.length > PIPE_CHARS) this.#unconfirmed = undefined
  }

  /** Waits until the user has quit the pager. */
  close(): Promise<void> {
    this.#child.stdin!.end()
    return this.#exited
  }

  /** If dsl ended before its pager, the user's shell and the pager would both read the keys. So signals must wait. */
  async #waitForExit(): Promise<void> {
    // Ctrl-C is meant for the pager, where it stops a search.
    const ignore = (): void => {}
    const stop = (signal: NodeJS.Signals): void => {
      this.#hooks.onQuit()
      void this.close().then(() => process.exit(exitCodeFor(signal)))
    }
    process.on('SIGINT', ignore).on('SIGTERM', stop)
    const hasStarted = await once(this.#child, 'exit').then(
      ([code]) => !NOT_STARTED.has(code),
      () => false,
    )
    process.off('SIGINT', ignore).off('SIGTERM', stop)
    if (hasStarted || this.#unconfirmed === undefined) return this.#hooks.onQuit()
    this.#isMissing = true
    await this.#hooks.writePlain(this.#unconfirmed)
  }
}
