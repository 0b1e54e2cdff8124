// The environment in which an agent makes its calls: its directories, the date, and the names of its keys.
import { basename } from 'node:path'
import type { Agent, Plan } from '../agents/agent.ts'
import { AGENTS } from '../agents/agents.ts'
import { checkoutOf } from '../io/git.ts'
import { nodeDisk } from '../io/node-disk.ts'
import { homeOf, tmpOf } from '../io/user-dirs.ts'
import { defined } from '../model/json.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import type { HttpCall } from './http-call.ts'
import { KEY_VARIABLE } from './keys.ts'
import { credentialsIn, credentialsInVariable } from './never-stored.ts'

export type Environment = Omit<RecordedEnvironment, 'take'>

/** The process whose calls are recorded or answered. */
export interface Caller {
  cwd: string
  /** The other name of `cwd`, if it was reached by way of a link. */
  link?: string
  env: NodeJS.ProcessEnv
  /** The agent that dsl has started. Any other agent is recognised by its `User-Agent`. */
  agent?: Agent
  /** How dsl has set the agent up. A replay knows that only once it has read the recording. */
  setup?(): Pick<Plan, 'dirs' | 'login'> & { projectOnly: boolean }
}

/** Returns the root of the git checkout that contains `dir`. */
export function repositoryOf(dir: string): string | undefined {
  return checkoutOf(nodeDisk, dir)
}

/** The working directory and the top of the checkout, by way of the link that led there. */
export function linkedDirsOf({
  cwd,
  repository = cwd,
  link,
}: Pick<Environment, 'cwd' | 'repository' | 'link'>): { cwd: string; repository?: string } | undefined {
  if (!link) return undefined
  const subdirectory = cwd.slice(repository.length)
  return {
    cwd: link,
    repository: link.endsWith(subdirectory) ? link.slice(0, link.length - subdirectory.length) : undefined,
  }
}

/** Today's date for a process with these variables, as `2026-12-31`. */
function localDate({ TZ }: NodeJS.ProcessEnv): string {
  // `TZ` may also hold a POSIX rule. `Intl` rejects such a rule, but this process already follows the rule if its own
  // `TZ` is the same.
  const timeZone = TZ !== process.env.TZ && /^:?(UTC|\w+\/[\w/+-]+)$/.test(TZ ?? '') ? TZ!.replace(':', '') : undefined
  const now = new Date()
  if (timeZone) return now.toLocaleDateString('sv', { timeZone })
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10)
}

/**
 * Returns the names of the variables whose values authenticate a request. A replay sets the variables again, since an
 * agent that finds no key does not start.
 */
function keyVariables(headers: Headers, env: NodeJS.ProcessEnv, agent: Agent | undefined): string[] {
  const values = [...headers].flatMap(([name, value]) => credentialsIn(name, value)).filter(Boolean)
  if (agent?.subscriptionKey && values.some((value) => value.startsWith('sk-ant-oat'))) return [agent.subscriptionKey]
  return Object.keys(env).filter((name) => KEY_VARIABLE.test(name) && values.includes(env[name]!))
}

/** Tracks the agent's environment across calls, since only some requests reveal its keys or its own directory. */
export class EnvironmentTracker {
  readonly #caller: Caller | undefined
  readonly #keys = new Set<string>()
  /** The credentials in each `NAME=value` that has been looked at. */
  readonly #credentials = new Map<string, string[]>()
  #agentDir: string | undefined

  /** Without a caller, the calls come from this process, which may change its directory between calls. */
  constructor(caller?: Caller) {
    this.#caller = caller
  }

  get variables(): NodeJS.ProcessEnv {
    return this.#caller?.env ?? process.env
  }

  /** Returns the credentials that the agent's variables hold now. */
  credentials(): string[] {
    return Object.entries(this.variables).flatMap(([name, value = '']) => {
      const key = `${name}=${value}`
      if (!this.#credentials.has(key)) this.#credentials.set(key, credentialsInVariable(name, value))
      return this.#credentials.get(key)!
    })
  }

  /** Returns the environment at the time of a request, and the agent that made the request. */
  observe(headers: Headers = new Headers(), call?: Pick<HttpCall, 'newText'>): { present: Environment; agent?: Agent } {
    const { cwd, link, env, agent: started }: Caller = this.#caller ?? { cwd: process.cwd(), env: process.env }
    const userAgent = headers.get('user-agent') ?? ''
    const agent = started ?? AGENTS.find((one) => one.userAgent.test(userAgent))
    for (const name of keyVariables(headers, env, agent)) this.#keys.add(name)
    this.#agentDir ??= agent?.agentDir?.exec(call?.newText() ?? '')?.[0].replaceAll('\\\\', '\\')
    const present = defined({
      cwd,
      repository: repositoryOf(cwd),
      link,
      home: homeOf(env),
      tmp: tmpOf(env),
      ...(agent && this.#caller?.setup?.().dirs),
      date: localDate(env),
      agent: agent?.name,
      version: agent?.userAgent.exec(userAgent)?.[1],
      shell: started && env.SHELL ? basename(env.SHELL) : undefined,
      agentDir: this.#agentDir,
      keys: this.#keys.size > 0 ? [...this.#keys].toSorted() : undefined,
    })
    return { present, agent }
  }
}
