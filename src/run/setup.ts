// Works out how a command is pointed at the proxy, before anything starts.
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import fs from 'fs-extra'
import { cannotPoint, type Plan, type Replay } from '../agents/agent.ts'
import { randomHex } from '../io/hash.ts'
import { tmpOf } from '../io/user-dirs.ts'
import { DslError } from '../model/errors.ts'
import { forwardingFetch, refuseHiddenBases, type Upstreams, upstreamsFrom } from '../replay/upstreams.ts'
import { askAgent, type ChildOptions, runChild } from './child.ts'
import { agentArgsOf, type Command } from './invocation.ts'
import { machineOf, readText, shipped } from './machine.ts'
import type { RunOutput } from './types.ts'

/** The proxy, as a command needs to know it. */
export interface Proxy {
  url: string
  env: Record<string, string>
}

export interface SetupOptions {
  /** Whether calls may go on to a provider. */
  isLive: boolean
  /** Given if the run is a replay. */
  replay?: Omit<Replay, 'dir'>
}

interface RunningOptions extends Pick<ChildOptions, 'signal' | 'stdin'> {
  /** Runs when the command has exited, before the files that dsl made for it are removed. */
  afterExit?: () => Promise<void>
}

export interface Setup {
  upstreams: Upstreams
  /** The `fetch` by which live calls go on. */
  fetch: typeof fetch
  /** Takes a replayed session out of the agent's history. `requests` are the headers of its calls. */
  afterReplay?: Plan['afterReplay']
  /** The variables that point any command at the proxy. */
  variables(proxy: Proxy): Record<string, string>
  /** Runs the command behind the proxy. The options take the place of the command's own. */
  run(proxy: Proxy, options: RunningOptions): Promise<RunOutput>
}

/** `fetch` says only that it failed. The reason is in the cause. */
export function failureText(error: Error): string {
  return `A call failed: ${(error.cause instanceof Error && error.cause.message) || error.message}`
}

const AS_IT_IS: Plan = { launch: () => ({}) }

async function planFor(command: Command, replay: Replay | undefined): Promise<Plan> {
  const { cwd, env, upstream, known } = command
  if (!known) return AS_IT_IS
  const program = known.argsAt === undefined ? [known.agent.name] : command.command.slice(0, known.argsAt)
  const ask = (own: string[], dir: string, more?: NodeJS.ProcessEnv): Promise<string> =>
    askAgent([...program, ...own], { cwd: dir, env: { ...env, PWD: dir, ...more } })
  return known.agent.plan({ ...machineOf(agentArgsOf(command), cwd, env), upstream, replay, ask })
}

/** The routes for `--base-url-env`, by the variables' names. Offline, no call goes on. */
function variableRoutes({ baseUrlEnv = [], upstream, env }: Command, isLive: boolean): Record<string, string> {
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

/** Throws if the command's calls would go around the proxy. */
export async function setUp(command: Command, { isLive, replay }: SetupOptions): Promise<Setup> {
  const { cwd, env, upstream, known } = command
  // This holds the files that dsl makes for the agent, such as its settings. It exists only while the command runs.
  const dir = join(tmpOf(env), `dsl-${randomHex(8)}`)
  const plan = await planFor(command, replay && { ...replay, dir }).finally(() => fs.remove(dir))
  if (plan.needsArgs && known!.argsAt === undefined) {
    const { name } = known!.agent
    throw cannotPoint(
      name,
      'this command has no place for its arguments',
      `Start ${name} itself, or a script that passes its arguments on.`,
    )
  }
  const effective = { ...env, ...plan.configured }
  const named = variableRoutes(command, isLive)
  if (isLive && upstream === undefined && !known)
    refuseHiddenBases(env, parseEnv(readText(join(cwd, '.env')) ?? '') as NodeJS.ProcessEnv)
  const variables = ({ url, env: own }: Proxy): Record<string, string> => ({
    ...own,
    ...Object.fromEntries(Object.keys(named).map((name) => [name, `${url}/${name}`])),
  })
  const scratch = (name: string, text: string): string => {
    fs.outputFileSync(join(dir, name), text)
    return join(dir, name)
  }
  return {
    upstreams: {
      ...upstreamsFrom(upstream, effective, { ...plan.routes, ...named }),
      takesTargets: Boolean(plan.intercepts),
    },
    fetch: forwardingFetch(effective),
    variables,
    afterReplay: plan.afterReplay,
    async run(proxy, { afterExit, ...options }) {
      try {
        if (known) await fs.mkdir(dir, { mode: 0o700 })
        for (const { from, to } of plan.copies ?? []) await fs.copy(from, to, { dereference: true })
        const common = { ...variables(proxy), ...noProxy(effective) }
        const launch = plan.launch({ url: proxy.url, env: common, scratch, shipped })
        const passes = launch.args && (known!.isDirect || plan.needsArgs)
        const argv = passes ? [...command.command.slice(0, known!.argsAt), ...launch.args!] : command.command
        const all = { ...env, PWD: cwd, ...preloads(env, plan, proxy), ...common, ...launch.env }
        return await runChild(argv, { ...command, ...options, env: all })
      } finally {
        await afterExit?.()
        for (const path of [dir, ...(plan.leftovers ?? [])]) await fs.remove(path)
      }
    },
  }
}
