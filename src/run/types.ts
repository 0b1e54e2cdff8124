// What the public functions of this folder take and return. These types need none of Node's, which a user may not have installed.
import type { ReplayDifference } from '../matching/miss.ts'
import type { Rule } from '../matching/rules.ts'
import type { Omission, StepChanges } from '../model/workspace.ts'
import type { ReplayOptions } from '../replay/options.ts'
import type { ReplayReport } from '../replay/report.ts'
import type { Position } from '../trajectory/position.ts'
import type { Changes, NewCheckoutOptions, WrittenFiles } from './file-types.ts'
import type { SearchStatus, Verdict } from './search.ts'

/** A readable stream of Node's. */
export interface InputStream {
  pipe(destination: never): unknown
}

/** A writable stream of Node's, or anything else that takes text and bytes. */
export interface OutputStream {
  write(chunk: Uint8Array | string): unknown
}

export interface RunOptions {
  /** The directory in which the agent starts. */
  cwd: string
  /** All of the agent's environment variables, such as `process.env`. They are copied, and not changed. */
  env: Record<string, string | undefined>
  /**
   * Stops the agent, and kills it if it is still running five seconds later. If the abort's reason is the name of a
   * signal, such as `'SIGINT'`, the agent gets that signal, and otherwise `SIGTERM`.
   */
  signal?: AbortSignal
  /** Gets what a person should be told while the run lasts, such as that it is recorded without files. */
  onNotice?: (message: string) => void
  /** The agent's input, such as `process.stdin`. By default it has none. */
  stdin?: InputStream
  /** Where the agent's output goes, such as `process.stdout`. By default it is returned in the result. */
  stdout?: OutputStream
  stderr?: OutputStream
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

export interface RecordCommandOptions extends CommandOptions {
  /** Record again. The new run replaces the session only if the command exits with 0, was not cut off, and its last call was answered. */
  force?: boolean
  /**
   * Abort this when the agent has been sent an interrupt by another way, as by Ctrl-C in its terminal. The agent is not
   * stopped, but its run counts as cut off.
   */
  interrupt?: AbortSignal
  /** Whether the files of the git checkout go into the log. By default they do for a coding agent that dsl knows. */
  files?: boolean
  /** Start Claude Code, Codex or pi without the user's own instructions, skills, MCP servers and settings. Its replays do the same. */
  projectOnly?: boolean
  /**
   * Keep the session out of git, as any in the personal store is. Beside its log, it then also keeps the untracked files
   * that the log has by name only. No copy or export has those.
   */
  isPrivate?: boolean
  /** Rules to save with the fixture, for its replays. */
  ignore?: readonly Rule[]
}

export interface RecordResult extends RunOutput {
  /** `empty`: the command made no call, so there is no session. `dropped`: a forced run failed, so the old one stays. */
  status: 'recorded' | 'empty' | 'dropped'
  /** How many calls the command made. */
  calls: number
  /** Why a run was not kept. */
  problem?: string
  /** Whether the log holds the working files. */
  hasFiles: boolean
  /** The files that the log has by name only, by the reason. */
  omitted: Partial<Record<Omission, string[]>>
}

export interface AnswerOptions extends Pick<ReplayOptions, 'ignore' | 'liveFrom' | 'liveOnMiss' | 'liveId' | 'model'> {
  /** Patterns for commands that run again although they reach outside the machine. `*` stands for any text. */
  run?: readonly string[]
  /** Patterns for more commands whose steps are served from the log, and not run. */
  skip?: readonly string[]
  /** Keep `ignore`, `run` and `skip` in the fixture, if the replay passes. */
  saveRules?: boolean
}

export interface ReplayOutcome {
  /** The session that was replayed. */
  id: string
  /** `incomplete`: nothing differed, but the agent ended or was stopped before it had made all the recorded calls. */
  status: 'passed' | 'differed' | 'incomplete'
  /** In a scratch checkout, each difference once. In place, those of the request at which the replay stopped. */
  differences: ReplayDifference[]
  report: ReplayReport
  /** Why the replay did not get to the end of the recording, in words. */
  problem?: string
  /** What may have caused the differences, such as another version of the agent. */
  hint?: string
  /** How many calls were answered from the log. */
  calls: number
  /** The fork that holds the calls which went to the provider. */
  live?: { id: string; calls: number }
  /** The file in which the rules were saved. */
  rulesFile?: string
}

export interface ReplayCommandOptions extends CommandOptions, AnswerOptions, NewCheckoutOptions {
  /** Run in `cwd` itself, although the fixture has files. The agent's tools then change the files there. */
  here?: boolean
  /** Keep the scratch checkout. Its path is the result's `dir`. */
  keep?: boolean
  /** Gets the miss that ends a replay in place, before the program sees it and prints an error of its own. */
  onMiss?: (message: string) => void
}

export interface ReplayResult extends ReplayOutcome, RunOutput {
  /** The scratch checkout, if it was kept. */
  dir?: string
}

export interface ServeOptions
  extends AnswerOptions, Pick<CommandOptions, 'cwd' | 'env' | 'onNotice' | 'baseUrlEnv' | 'upstream'> {
  /** The port to listen on. By default, any free one. */
  port?: number
  /** Gets the first miss when it happens. */
  onMiss?: (message: string) => void
}

export interface ReplayServer {
  /** The variables to set for the agent. */
  env: Record<string, string>
  close(): Promise<ReplayOutcome>
}

export interface TestOptions
  extends
    Pick<RunOptions, 'cwd' | 'env' | 'signal' | 'onNotice'>,
    Pick<ReplayCommandOptions, 'with' | 'link' | 'keep'> {
  /** How many fixtures replay at once. By default, one. */
  jobs?: number
  /** Gets each result as soon as its replay has ended. */
  onResult?: (result: FixtureResult) => void
}

export interface FixtureResult {
  /** The fixture's folder, from `cwd`. */
  path: string
  /** `error`: the fixture could not be replayed. */
  status: ReplayResult['status'] | 'error'
  /** Why it could not. */
  error?: string
  replay?: ReplayResult
  ms: number
}

export interface BisectOptions extends Omit<RunOptions, 'stdin' | 'onNotice'>, NewCheckoutOptions {
  /** The check and its arguments. No shell reads them. It exits with 0 if the files are good, and with 125 if it cannot tell. */
  command: readonly string[]
  /** Positions at which the command passes and fails. By default, the start and the end. */
  good?: Position
  bad?: Position
  /** Gets each trial as soon as it has ended. */
  onTrial?: (trial: Trial) => void
}

/** One run of the command, on the files after a step or after the person's changes. */
export interface Trial extends RunOutput, WrittenFiles, Pick<StepChanges, 'step' | 'before' | 'byUser'> {
  /** Set for the trials at the two ends. */
  end?: 'good' | 'bad'
  verdict: Verdict
}

export interface BisectResult extends Omit<Changes, 'steps'> {
  status: SearchStatus
  /** The first step after which the command fails. If trials were skipped, each step that may be that one. */
  steps: StepChanges[]
  /** How many steps changed files between the two ends. */
  candidates: number
  trials: Trial[]
}

export interface ContinueOptions extends RunOptions, NewCheckoutOptions {
  /** The id of the fork. By default, `SESSION-fork-1` or the next that is free. */
  child?: string
  /** The position to go on from. By default, the end. */
  at?: Position
  /** By default, the agent that the session came from. */
  agent?: 'claude' | 'codex' | 'pi'
  /** More arguments for the agent. */
  args?: readonly string[]
  /** The one prompt to run. Without it, the agent retries the step, or waits for a person if `interactive` is set. */
  prompt?: string
  /** A person sits at the terminal that `stdin` and `stdout` are. */
  interactive?: boolean
  /** With `false`, credentials go to another provider as they are. */
  redact?: boolean
  /** Take only the conversation back: the agent works in `cwd`, on the files as they are, and no snapshots are taken. */
  here?: boolean
  /** Only say what would be written and run. */
  dryRun?: boolean
}

export interface ContinueResult extends RunOutput {
  /** `unchanged`: the agent added nothing, so no fork is kept. `planned`: this was a dry run. */
  status: 'continued' | 'unchanged' | 'planned'
  /** The fork, the session that it comes from, and the last seq that it inherits. */
  id: string
  parent: string
  boundary: number
  agent: string
  /** The agent's own session file, and how many lines of history dsl writes into it. */
  file: string
  lines: number
  /** The directory in which the agent starts. */
  cwd: string
  /** The worktree in which the agent works, if dsl has made one for this try or for the one that it goes on from. */
  worktree?: { dir: string; branch: string }
  /** Where the files of a new worktree came from. */
  files?: WrittenFiles
  /** How the agent is started, and the variables that it gets besides those that were given. */
  command: string[]
  env?: Record<string, string>
  /** How many messages the agent added. */
  messages: number
  /** What the import of the agent's file has to say. */
  warnings: string[]
}
