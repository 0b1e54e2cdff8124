// Works out how a command is pointed at the proxy, before anything starts.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { cannotPoint, type Plan } from '../agents/agent.ts'
import { agentIn, agentNamed, type Invocation } from '../agents/agents.ts'
import { DslError } from '../model/errors.ts'
import { forwardingFetch, refuseHiddenBases, type Upstreams, upstreamsFrom } from '../replay/upstreams.ts'
import { askAgent, runAgent } from './agent.ts'
import { readText, shipped, thisMachine } from './machine.ts'

export interface AgentArgs {
  '--'?: string[]
  agent?: string
  baseUrlEnv?: string[]
  upstream?: string
}

/** The proxy, as a command needs to know it. */
interface Proxy {
  url: string
  env: Record<string, string>
}

export interface Setup {
  upstreams: Upstreams
  /** What live calls go on by. */
  fetch: typeof fetch
  /** The variables that point any command at the proxy. */
  variables(proxy: Proxy): Record<string, string>
  /** Returns the command's exit code. `stop` ends it after a moment's grace. */
  run(proxy: Proxy, stop?: AbortSignal): Promise<number>
}

export function agentOf({ '--': command = [], agent }: AgentArgs): Invocation | undefined {
  return command.length > 0 ? agentIn(command, agentNamed(agent)) : undefined
}

/** `env NAME=value claude` says where calls go and which keys there are. So dsl takes those variables for its own. */
export function withoutEnvPrefix<Args extends AgentArgs>(args: Args): Args {
  const [first, ...rest] = args['--'] ?? []
  const at = rest.findIndex((word) => !/^\w+=/.test(word))
  const bare = { ...args, '--': rest.slice(at) }
  if (first !== 'env' || at < 0 || rest[at]!.startsWith('-') || !agentOf(bare)) return args
  for (const word of rest.slice(0, at))
    process.env[word.slice(0, word.indexOf('='))] = word.slice(word.indexOf('=') + 1)
  return bare
}

const AS_IT_IS: Plan = { launch: () => ({}) }

async function planFor(args: AgentArgs, env: NodeJS.ProcessEnv): Promise<Plan> {
  const { '--': command = [], upstream } = args
  const { agent, argsAt } = agentOf(args) ?? {}
  if (!agent) return AS_IT_IS
  const program = argsAt === undefined ? [agent.name] : command.slice(0, argsAt)
  const ask = (own: string[], cwd: string): Promise<string> => askAgent([...program, ...own], env, cwd)
  return agent.plan({ ...thisMachine(command.slice(argsAt ?? Infinity), env), upstream, ask })
}

/** The routes for `--base-url-env`, by the variables' names. Offline, no call goes on. */
function variableRoutes(
  { baseUrlEnv = [], upstream }: AgentArgs,
  env: NodeJS.ProcessEnv,
  isLive: boolean,
): Record<string, string> {
  const routeOf = (name: string): string => {
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw new DslError('USAGE', `"${name}" is no name of a variable`, {
        remedy: 'For example: --base-url-env LLM_BASE_URL',
      })
    const base = env[name] || upstream || (isLive ? undefined : 'https://offline.invalid')
    if (base) return base
    throw new DslError('USAGE', `${name} is not set, so dsl cannot tell where the calls should go`, {
      remedy: 'Set it, or pass --upstream.',
    })
  }
  return Object.fromEntries(baseUrlEnv.map((name) => [name, routeOf(name)]))
}

/** An HTTP proxy of the user's must not be asked for our loopback address. */
function noProxy(env: NodeJS.ProcessEnv): Record<string, string> {
  const listed = env.no_proxy ?? env.NO_PROXY
  const direct = listed === '*' ? listed : [listed, '127.0.0.1'].filter(Boolean).join()
  return { NO_PROXY: direct, no_proxy: direct }
}

function preloads(env: NodeJS.ProcessEnv, { intercepts }: Plan, { url }: Proxy): NodeJS.ProcessEnv {
  const files = [!env.OPENAI_BASE_URL && 'azure-preload.cjs', intercepts && 'fetch-preload.cjs']
  const options = files.flatMap((name) => (name ? `--require ${JSON.stringify(shipped(name))}` : []))
  return {
    NODE_OPTIONS: [env.NODE_OPTIONS, ...options].filter(Boolean).join(' ') || undefined,
    DSL_INTERCEPT: intercepts && JSON.stringify({ url, script: intercepts.source, parent: process.pid }),
  }
}

/** `env` is the environment that the command would have had. Throws if its calls would go around the proxy. */
export async function setUp(args: AgentArgs, env: NodeJS.ProcessEnv, isLive: boolean): Promise<Setup> {
  const { '--': command = [], upstream } = args
  const known = agentOf(args)
  const plan = await planFor(args, env)
  if (plan.needsArgs && known!.argsAt === undefined) {
    const { name } = known!.agent
    throw cannotPoint(
      name,
      'this command has no place for its arguments',
      `Start ${name} itself, or a script that passes its arguments on.`,
    )
  }
  const effective = { ...env, ...plan.configured }
  const named = variableRoutes(args, env, isLive)
  if (isLive && upstream === undefined && !known)
    refuseHiddenBases(env, parseEnv(readText('.env') ?? '') as NodeJS.ProcessEnv)
  const variables = ({ url, env: own }: Proxy): Record<string, string> => ({
    ...own,
    ...Object.fromEntries(Object.keys(named).map((name) => [name, `${url}/${name}`])),
  })
  return {
    upstreams: {
      ...upstreamsFrom(upstream, effective, { ...plan.routes, ...named }),
      takesTargets: Boolean(plan.intercepts),
    },
    fetch: forwardingFetch(effective),
    variables,
    async run(proxy, stop) {
      let dir: string | undefined
      const scratch = (name: string, text: string): string => {
        dir ??= mkdtempSync(join(tmpdir(), 'dsl-'))
        writeFileSync(join(dir, name), text)
        return join(dir, name)
      }
      try {
        const common = { ...variables(proxy), ...noProxy(effective) }
        const launch = plan.launch({ url: proxy.url, env: common, scratch, shipped })
        const passes = launch.args && (known!.isDirect || plan.needsArgs)
        const argv = passes ? [...command.slice(0, known!.argsAt), ...launch.args!] : command
        // By way of a link, the working directory would have a second name.
        return await runAgent(
          argv,
          { ...env, PWD: process.cwd(), ...preloads(env, plan, proxy), ...common, ...launch.env },
          { stop },
        )
      } finally {
        if (dir) rmSync(dir, { recursive: true, force: true })
      }
    },
  }
}
