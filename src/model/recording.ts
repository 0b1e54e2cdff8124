// What a recording keeps besides its calls. Both events are ignorable, so a reader checks them where it uses them.

/** What differs from one run of an agent to the next, and may turn up in its requests. */
export interface RecordedEnvironment {
  /** The same for all that was recorded in one go. A fork that went live has a second one. */
  take: string
  cwd: string
  /** The top of the git checkout that holds `cwd`. */
  repository?: string
  home: string
  tmp: string
  /** The local date, as `2026-12-31`. */
  date: string
  agent?: string
  /** A directory of the agent's own that it names to the model. */
  agentDir?: string
  version?: string
  /** What the agent calls this conversation. */
  thread?: string
  /** The names of the variables that the agent logged in with. */
  keys?: readonly string[]
  /** The model that the calls were sent to, in the place of the one that the agent asked for. */
  model?: string
}

/** One call of a function that `recording.tools` wrapped. Its values are JSON, with tags for the types that JSON lacks. */
export interface ToolValue {
  name: string
  /** Counts the calls as they were made. They are logged as they end. */
  call: number
  args: unknown
  /** What it returned or, with `threw`, threw. */
  value: unknown
  threw?: true
  isAsync: boolean
}
