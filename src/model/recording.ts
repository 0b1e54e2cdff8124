// The data that a recorded or continued run stores besides its calls. These events are ignorable, so a reader validates their data at
// the point of use.

/** The values that differ from one run of an agent to the next and may appear in the agent's requests. */
export interface RecordedEnvironment {
  /** The recording id, which is shared by everything that one run recorded. A fork that went live has a second id. */
  take: string
  cwd: string
  /** The root of the git checkout that contains `cwd`. */
  repository?: string
  /** The other name of `cwd`, if it was reached by way of a link. */
  link?: string
  home: string
  tmp: string
  /** The local date, as `2026-12-31`. */
  date: string
  agent?: string
  /** A directory that belongs to the agent and that the agent mentions to the model. */
  agentDir?: string
  /** The agent's folder of configuration, and the temporary directory that it uses, which on macOS is not `tmp`. */
  configDir?: string
  agentTmp?: string
  version?: string
  /** The name of the shell that `SHELL` named for a coding agent, such as `zsh`. */
  shell?: string
  /** The agent's own id for this conversation. */
  thread?: string
  /** The names of the variables that the agent logged in with. */
  keys?: readonly string[]
  /** The model that the calls were sent to, if it replaced the model that the agent asked for. */
  model?: string
}

/** How a coding agent was set up, as far as its requests depend on that. */
export interface RecordedSetup {
  take?: string
  /** It ran without the user's personal configuration. */
  projectOnly?: boolean
  /** What its login decided, such as the plan, and never the login itself. Each agent has fields of its own. */
  login?: Record<string, unknown>
}

/** One call of a function that `recording.tools` wrapped. Its values are JSON, with tags for the types that JSON lacks. */
export interface ToolValue {
  name: string
  /** The number of the call in starting order. The log order can differ, because calls are logged as they end. */
  call: number
  args: unknown
  /** The value that the function returned or, if `threw` is set, the value that it threw. */
  value: unknown
  threw?: true
  isAsync: boolean
}

/**
 * From here on a fork has the lines of a file that dsl wrote for it: those of session `id` after the first `records`.
 * `cwd`, `repository` and `branch` say where the agent was started.
 */
export const CONTINUED_TYPE: string = 'import/continued'
