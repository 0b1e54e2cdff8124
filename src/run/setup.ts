// Works out how a command is pointed at the proxy, before anything starts.
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import fs from 'fs-extra'
import { cannotPoint, type Host, type Plan, type Replay } from '../agents/agent.ts'
import { planForProgram } from '../agents/claude-code/login.ts'
import { randomHex } from '../io/hash.ts'
import { stateDirOf, tmpOf } from '../io/user-dirs.ts'
import { DslError, isError } from '../model/errors.ts'
import { refusal } from '../replay/http-call.ts'
import { forwardingFetch } from '../replay/network.ts'
import { refuseHiddenBases, type Upstreams, upstreamsFrom } from '../replay/upstreams.ts'
import { startBlockingProxy } from './blocking-proxy.ts'
import { askAgent, askServer, type ChildOptions, runChild } from './child.ts'
import { agentArgsOf, type Command } from './invocation.ts'
import { machineOf, readText, shipped } from './machine.ts'
import { makeHome, removeHome } from './stand-in-home.ts'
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
  projectOnly?: boolean
}

interface RunningOptions extends Pick<ChildOptions, 'signal' | 'stdin'> {
  /** Runs when the command has exited, before the files that dsl made for it are removed. */
  afterExit?: () => Promise<void>
}

export interface Setup extends Pick<Plan, 'dirs' | 'login' | 'personal'> {
  projectOnly: boolean
  upstreams: Upstreams
  /** The `fetch` by which live calls go on. */
  fetch: typeof fetch
  /** Takes a replayed session out of the agent's history. `requests` are the headers of its calls. */
  afterReplay?: Plan['afterReplay']
  /** Makes what the agent needs, until `leave` is called. Returns its arguments, and the variables that point it at the proxy. */
  enter(proxy: Proxy): Promise<ReturnType<Plan['launch']> & { leave(): Promise<void> }>
  /** Runs the command behind the proxy. The options take the place of the command's own. */
  run(proxy: Proxy, options: RunningOptions): Promise<RunOutput>
}

/** `fetch` says only that it failed. The reason is in the cause. */
export function failureText(error: Error): string {
  return `A call failed: ${(isError(error.cause) && error.cause.message) || error.message}`
}

async function planFor(
  command: Command,
  run: Pick<Host, 'isLive' | 'projectOnly' | 'homeDir' | 'replay'>,
): Promise<Plan> {
  const { cwd, env, upstream, known } = command
  if (run.projectOnly && !known?.agent.canBeProjectOnly)
    throw new DslError('USAGE', '--project-only is for a command that starts Claude Code, Codex or pi', {
      remedy: 'If this one does, name the agent with --agent.',
    })
  const program = known?.argsAt === undefined ? [known?.agent.name ?? 'claude'] : command.command.slice(0, known.argsAt)
  const host: Host = {
    ...machineOf(agentArgsOf(command), cwd, env),
    ...run,
    upstream,
    // A program that may start no agent at all must not wait for one.
    ask: async (own, dir, more) =>
      known ? askAgent([...program, ...own], { cwd: dir, env: { ...env, PWD: dir, ...more } }) : '',
    askServer: (own, messages) => askServer([...program, ...own], messages, { cwd, env }),
  }
  return known ? known.agent.plan(host) : planForProgram(host)
}

/** An agent retries a call whose connection fails, and shows the message of one that is refused. */
function refusing(send: typeof fetch): typeof fetch {
  return (url, init) =>
    send(url, init).catch((error: unknown) => {
      if (error instanceof DslError) return refusal(error.message)
      throw error
    })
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

function preloads({ env, known }: Command, { intercepts }: Plan, { url }: Proxy): NodeJS.ProcessEnv {
  const files = [!known && !env.OPENAI_BASE_URL && 'azure-preload.cjs', intercepts && 'fetch-preload.cjs']
  const options = files.flatMap((name) => (name ? `--require ${JSON.stringify(shipped(name))}` : []))
  return {
    NODE_OPTIONS: [env.NODE_OPTIONS, ...options].filter(Boolean).join(' ') || undefined,
    DSL_INTERCEPT: intercepts && JSON.stringify({ url, script: intercepts.source, parent: process.pid }),
  }
}

/** Throws if the command's calls would go around the proxy. */
export async function setUp(command: Command, { isLive, replay, projectOnly = false }: SetupOptions): Promise<Setup> {
  const { cwd, env, upstream, known } = command
  // This holds the files that dsl makes for the agent, such as its settings. It exists only while the command runs.
  const dir = join(tmpOf(env), `dsl-${randomHex(8)}`)
  const homeDir = join(stateDirOf(env), 'homes', randomHex(8))
  const plan = await planFor(command, { isLive, projectOnly, homeDir, replay: replay && { ...replay, dir } }).finally(
    () => fs.remove(dir),
  )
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
  const scratch = (name: string, text: string): string => {
    fs.outputFileSync(join(dir, name), text)
    return join(dir, name)
  }
  const forward = forwardingFetch(isLive ? effective : {})
  const { dirs, login, personal, home, unreachable } = plan
  const enter: Setup['enter'] = async ({ url, env: bases }) => {
    const blocking = unreachable && (await startBlockingProxy(unreachable, effective))
    const leave = async (): Promise<void> => {
      await blocking?.close()
      if (home) await removeHome(homeDir, home)
      for (const path of [dir, ...(plan.leftovers ?? [])]) await fs.remove(path)
    }
    try {
      if (known) await fs.mkdir(dir, { mode: 0o700 })
      if (home) await makeHome(homeDir, home)
      for (const { from, to } of plan.copies ?? []) await fs.copy(from, to, { dereference: true })
      const routes = Object.fromEntries(Object.keys(named).map((name) => [name, `${url}/${name}`]))
      const common = { ...bases, ...routes, ...(blocking && { ...blocking.env, ...noProxy(effective) }) }
      const launch = plan.launch({ url, env: { ...common, ...noProxy(effective) }, scratch, shipped })
      return { args: launch.args, env: { ...common, ...launch.env }, leave }
    } catch (error) {
      await leave()
      throw error
    }
  }
  return {
    projectOnly,
    dirs,
    login,
    personal,
    upstreams: {
      ...upstreamsFrom(upstream, effective, { ...plan.routes, ...named }),
      takesTargets: Boolean(plan.intercepts),
    },
    fetch: refusing(plan.forwarding?.(forward) ?? forward),
    afterReplay: plan.afterReplay,
    enter,
    async run(proxy, { afterExit, ...options }) {
      const { args, env: own, leave } = await enter(proxy)
      try {
        const passes = args && (known!.isDirect || plan.needsArgs)
        const argv = passes ? [...command.command.slice(0, known!.argsAt), ...args] : command.command
        const all = { ...env, PWD: cwd, ...preloads(command, plan, proxy), ...noProxy(effective), ...own }
        return await runChild(argv, { ...command, ...options, env: all })
      } finally {
        await afterExit?.()
        await leave()
      }
    },
  }
}
