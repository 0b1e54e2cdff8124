// What dsl knows of running one agent: how to point it at the proxy, and how to read its calls.
import { parseArgs } from 'node:util'
import * as v from 'valibot'
import type { Variation } from '../matching/variation.ts'
import { DslError } from '../model/errors.ts'
import type { RequestHeader } from '../model/events.ts'
import type { Fields } from '../model/json.ts'
import type { RecordedEnvironment } from '../model/recording.ts'

/** The machine that an agent is about to start on. */
export interface Machine {
  /** The agent's own arguments. */
  args: readonly string[]
  env: NodeJS.ProcessEnv
  cwd: string
  /** The top of the git checkout that holds `cwd`. */
  repository?: string
  home: string
  read(path: string): string | undefined
  list(dir: string): string[]
}

/** The place in the user's own checkout that stands for the one in a new checkout. */
export interface Original {
  cwd: string
  repository: string
}

export interface Replay {
  /** Set if the agent starts in a scratch checkout. `Host.cwd` and `Host.repository` are then the scratch one's. */
  original?: Original
  /** An empty directory outside the checkout, which lasts as long as the run. */
  dir: string
  /** What the recording says of the agent's login. It is untrusted. */
  login?: unknown
  /** The variables that the recorded agent logged in with. */
  keys: readonly string[]
}

/** The same, for a run behind the proxy. */
export interface Host extends Machine {
  /** `--upstream` */
  upstream?: string
  /** Set when the run is a replay. */
  replay?: Replay
  /** Whether calls may go on to a provider. */
  isLive: boolean
  /** The agent is to run without the user's personal configuration. */
  projectOnly: boolean
  /** Where `Plan.home` is made. It is outside the temporary directory, in which Codex refuses to put its helpers. */
  homeDir: string
  /** Runs the agent as a JSON-RPC server, sends it these messages, and gives its answer to the last. */
  askServer(args: string[], messages: readonly Fields[]): Promise<Fields>
  /** What the agent prints when it is run with these arguments instead. `env` is added to its environment. */
  ask(args: string[], cwd: string, env?: Record<string, string>): Promise<string>
}

/** The base URL behind a path of the proxy. Undefined refuses each call there. */
export type Route = string | ((headers: Headers) => string) | undefined

/** The proxy, once it listens. */
export interface Pointing {
  /** A route's base URL is this, a slash and its name. */
  url: string
  /** The variables that every command gets. */
  env: Readonly<Record<string, string>>
  /** Writes a file that lasts as long as the run, and returns its path. */
  scratch(name: string, text: string): string
  /** The path of a file that is shipped in `bin/`. */
  shipped(name: string): string
}

/** A folder that the agent gets in the place of its own. */
export interface StandInHome {
  /** Its own, and the entries of that which it still gets. */
  of: string
  links: readonly string[]
  files: Record<string, string | undefined>
}

export interface Plan {
  home?: StandInHome
  /** Its directories, as far as its requests may name them. */
  dirs?: Partial<Pick<RecordedEnvironment, 'configDir' | 'agentTmp' | 'tmp'>>
  /** What its login has decided, for the log. It gets the headers of the first model call. */
  login?(headers: Headers): Fields | undefined
  /** The user's own files and settings that its requests depend on. */
  personal?: string[]
  /** Wraps the `fetch` by which live calls go on, to do what the agent would have done without dsl. A `DslError` refuses the call. */
  forwarding?(send: typeof fetch): typeof fetch
  /** Domains that it must not reach in this run. */
  unreachable?: readonly string[]
  /** The variables that the agent's config sets, as far as they say where calls go. */
  configured?: NodeJS.ProcessEnv
  routes?: Record<string, Route>
  /** Its `fetch` is redirected from inside, in each Node process whose script matches. */
  intercepts?: RegExp
  /** The environment alone would not do: its arguments must be changed. */
  needsArgs?: boolean
  /** Files and directories to copy before the agent starts, following links. Each `to` is in `Replay.dir` or in one of `leftovers`. */
  copies?: { from: string; to: string }[]
  /** Files and directories in the agent's own folders that are named for the scratch checkout or the replayed session, to remove after the run. */
  leftovers?: string[]
  /** Runs when a replayed agent has exited. It gets the headers of each request that the agent made. */
  afterReplay?(requests: readonly Headers[]): Promise<void>
  launch(proxy: Pointing): { args?: readonly string[]; env?: Record<string, string | undefined> }
}

export interface Agent {
  /** Its command, and its name for `--agent`. */
  name: string
  /** The npm package, which `npx` takes in the place of the command. */
  package: string
  /** Matches the `User-Agent` of its calls. The group is its version. */
  userAgent: RegExp
  variation: Variation
  /** Finds a directory of its own that it names to the model, in a request's JSON text. */
  agentDir?: RegExp
  /** The variables that it needs one of to start. */
  keys: readonly string[]
  /** The variable that stands in for a subscription's login, with which it words its requests differently. */
  subscriptionKey?: string
  /** Its plan heeds `Host.projectOnly`. */
  canBeProjectOnly?: true
  /** Its results do not tell the model whether a command has failed. */
  hidesExitCodes?: true
  /** Tells its conversations apart, where its headers do. */
  threadOf?(headers: Headers): string | null
  /** Whether a call is one that it makes on the side. Only the first call needs this: later ones show it by their history. */
  isSideCall(request: RequestHeader, headers: Headers): boolean
  /**
   * Both match a path relative to the checkout's top, with forward slashes, at any depth and in any letter case. A path that
   * matches both counts as instructions.
   */
  projectFiles: {
    /**
     * What the agent loads from a project that can run code or changes its set-up, and the folder that holds it, which might be a
     * link. Nested worktrees do not match, nor does what the agent itself writes there while it runs.
     */
    configuration: RegExp
    /** `CLAUDE.md`, `AGENTS.md` and the like. */
    instructions: RegExp
  }
  /** The paths that these arguments of the agent's name as configuration or instructions, as given. */
  configurationIn(args: readonly string[]): string[]
  /** Whether the agent, with these arguments, waits for a person in a terminal. */
  isInteractive(args: readonly string[]): boolean
  /** Throws if it cannot be pointed at the proxy. */
  plan(host: Host): Plan | Promise<Plan>
}

export function cannotPoint(agent: string, why: string, remedy: string): DslError {
  return new DslError('USAGE', `${agent} was not started, since its calls would go around dsl: ${why}`, { remedy })
}

export const OTHER_PROVIDER = 'Use a provider with an OpenAI, Anthropic or Gemini API.'

export function asksForTitle({ system = '', tools }: RequestHeader): boolean {
  return !tools && /\btitle\b/i.test(system.slice(0, 1000))
}

export interface GivenOption {
  value: string
  /** The arguments that it takes up. */
  start: number
  end: number
}

/** Each use of one of an agent's options that take a value. */
export function optionsIn(args: readonly string[], name: string, short?: string): GivenOption[] {
  const options = { [name]: { type: 'string', ...(short && { short }) } } as const
  const { tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true })
  return tokens.flatMap((token) => {
    if (token.kind !== 'option' || token.name !== name || token.value === undefined) return []
    // A prompt may start with a dash, and would then pass for a run of short options.
    if (!args[token.index]!.startsWith(token.rawName)) return []
    return [{ value: token.value, start: token.index, end: token.index + (token.inlineValue ? 1 : 2) }]
  })
}

/** The values of all these options, in the order of the names. */
export function valuesOf(args: readonly string[], ...names: string[]): string[] {
  return names.flatMap((name) => optionsIn(args, name).map(({ value }) => value))
}

/** The arguments before `--`. What follows it is a prompt, whatever it looks like. */
export function beforeDashes(args: readonly string[]): readonly string[] {
  return args.includes('--') ? args.slice(0, args.indexOf('--')) : args
}

/** Whether one of these options is given. Each is written with its dashes. */
export function hasOption(args: readonly string[], ...options: string[]): boolean {
  return beforeDashes(args).some((arg) => options.includes(arg.split('=')[0]!))
}

/** A config of the agent's. dsl does not guess where calls go if it cannot read one. */
export function parsed<Schema extends v.GenericSchema>(
  schema: Schema,
  file: string,
  parse: () => unknown,
): v.InferOutput<Schema> {
  try {
    return v.parse(schema, parse())
  } catch (error) {
    // A parser's own message quotes the text, which may hold a key.
    const field = error instanceof v.ValiError ? v.getDotPath(error.issues[0]) : null
    throw new DslError(
      'USAGE',
      `this config cannot be read${field ? ` at ${field}` : ''}, so dsl cannot tell where calls go`,
      {
        file,
        line: (error as { line?: number }).line,
        remedy: 'Correct it, and try again.',
      },
    )
  }
}
