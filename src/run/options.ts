// What every way of running an agent takes and returns.
import type { Readable, Writable } from 'node:stream'

export interface RunOptions {
  /** The directory in which the agent starts. */
  cwd: string
  /** All of the agent's environment variables, such as `process.env`. They are copied, and not changed. */
  env: NodeJS.ProcessEnv
  /**
   * Stops the agent, and kills it if it is still running five seconds later. If the abort's reason is the name of a
   * signal, such as `'SIGINT'`, the agent gets that signal, and otherwise `SIGTERM`.
   */
  signal?: AbortSignal
  /** Gets what a person should be told while the run lasts, such as that it is recorded without files. */
  onNotice?: (message: string) => void
  /** The agent's input, such as `process.stdin`. By default it has none. */
  stdin?: Readable
  /** Where the agent's output goes, such as `process.stdout`. By default it is returned in the result. */
  stdout?: Writable
  stderr?: Writable
}

export interface CommandOptions extends RunOptions {
  /** The program and its arguments. No shell reads them. */
  command: readonly string[]
  /** The coding agent that the command starts, if its name does not say. */
  agent?: 'claude' | 'codex' | 'pi' | 'opencode' | 'dsh'
  /** More variables from which the agent takes a provider's base URL. */
  baseUrlEnv?: readonly string[]
  /** The base URL for calls to OpenAI, Anthropic and Gemini. By default, each goes where it would without dsl. */
  upstream?: string
}

export interface RunOutput {
  /** The agent's exit code. A signal that ended it counts as 128 and its number, as in a shell. */
  exitCode: number
  /** What the agent printed. Each is empty if a stream was given for it. */
  stdout: string
  stderr: string
}
