// Sets up the proxy that answers an agent from a log, for a command or for an agent that the user starts.
import type { Replay } from '../agents/agent.ts'
import type { Rule } from '../matching/rules.ts'
import { dataFault } from '../model/errors.ts'
import { defined } from '../model/json.ts'
import { loginOf, neededKeys, withoutProviderKeys } from '../replay/keys.ts'
import { startProxy } from '../replay/proxy.ts'
import type { ReplayingOptions } from '../replay/options.ts'
import { Replaying } from '../replay/replayer.ts'
import { listed } from '../replay/report.ts'
import { checkSavable, saveRules } from '../replay/saved-rules.ts'
import type { Store } from '../store/store.ts'
import type { Command } from './invocation.ts'
import { ruleOption } from './rule-option.ts'
import { failureText, type Proxy, type Setup, setUp } from './setup.ts'
import type { AnswerOptions, ReplayOutcome } from './types.ts'

export interface Answering {
  replaying: Replaying
  setup: Setup
  proxy: Proxy
  /** The stand-ins for provider keys. */
  standIns: Record<string, string>
  /** Stops answering. */
  finish(exitCode?: number): Promise<ReplayOutcome>
}

function rulesOf({ ignore = [], run = [], skip = [] }: AnswerOptions): Rule[] {
  return [...ignore, ...run.map((pattern) => ({ run: pattern })), ...skip.map((pattern) => ({ skip: pattern }))]
}

/** The stand-ins that an agent gets offline, and all of its environment. */
function offline(
  replaying: Replaying,
  { env, known }: Command,
): { standIns: Record<string, string>; env: NodeJS.ProcessEnv } {
  const login = loginOf(replaying.run)
  const isAzure = login.isAzure || Boolean(env.AZURE_OPENAI_ENDPOINT)
  const keys = [...login.keys, ...(isAzure ? ['AZURE_OPENAI_API_KEY'] : [])]
  const standIns = neededKeys(keys, login.formats, known?.agent)
  // No call goes on, so these only say which variables the agent gets.
  const bases = {
    OPENAI_BASE_URL: undefined,
    ANTHROPIC_BASE_URL: undefined,
    GOOGLE_GEMINI_BASE_URL: undefined,
    AZURE_OPENAI_ENDPOINT: isAzure ? 'https://azure.invalid' : undefined,
  }
  return { standIns, env: { ...withoutProviderKeys(env, standIns, known?.agent), ...bases } }
}

async function outcomeOf(replaying: Replaying, id: string, exitCode: number | undefined): Promise<ReplayOutcome> {
  const problem = await replaying.close({ exitCode }).then(
    () => undefined,
    (error: unknown) => {
      if (dataFault(error).code !== 'REPLAY_MISS') throw error
      return replaying.firstMiss ?? dataFault(error).message
    },
  )
  const { differences, firstMiss, versionHint } = replaying
  const live = await replaying.live.recording
  const hasDiffered = differences.length > 0 || firstMiss !== undefined
  return defined({
    id,
    status: hasDiffered ? 'differed' : problem ? 'incomplete' : 'passed',
    differences,
    report: replaying.report(),
    problem,
    hint: (hasDiffered && versionHint) || undefined,
    calls: replaying.answered,
    live: live && { id: live.id, calls: live.calls },
  })
}

export async function startAnswering(
  store: Store,
  id: string,
  command: Command,
  options: AnswerOptions &
    Pick<ReplayingOptions, 'onMiss' | 'isBrief' | 'files' | 'liveFiles' | 'uncaptured'> & {
      replay: Pick<Replay, 'original'>
      port?: number
    },
): Promise<Answering> {
  const { cwd, known, onNotice } = command
  const rules = rulesOf(options)
  if (options.saveRules) checkSavable(rules)
  const replaying: Replaying = new Replaying(store, id, {
    ...options,
    ignore: rules,
    caller: { cwd, env: command.env, agent: known?.agent, setup: () => setup },
    formatRule: ruleOption,
    fetch: (input, init) => setup.fetch(input, init),
    onLive: (reason) => onNotice?.(`Going live, since ${reason}`),
  })
  await replaying.prepareFiles()
  const isLive = options.liveFrom !== undefined || Boolean(options.liveOnMiss)
  const { standIns, env } = isLive ? { standIns: {}, env: command.env } : offline(replaying, command)
  const { run } = replaying
  // Of the agents that a program may start, dsl sets up only Claude Code.
  const isSameAgent = run.environments.some(({ agent }) => agent === (known?.agent.name ?? 'claude'))
  const { login, projectOnly } = (isSameAgent && run.setup) || {}
  const replay = { ...options.replay, login, keys: loginOf(run).keys }
  const setup: Setup = await setUp({ ...command, env }, { isLive, replay, projectOnly: Boolean(known && projectOnly) })
  if (setup.projectOnly && setup.personal?.length)
    onNotice?.(`This was recorded with --project-only, so the agent runs without: ${listed(setup.personal)}.`)
  const onError = isLive ? (error: Error): void => onNotice?.(failureText(error)) : undefined
  const requests: Headers[] = []
  const answer: typeof fetch = (input, init) => {
    if (setup.afterReplay) requests.push(new Headers(init?.headers))
    return replaying.fetch(input, init)
  }
  const proxy = await startProxy(answer, setup.upstreams, { port: options.port, onError })
  return {
    replaying,
    setup,
    proxy,
    standIns,
    async finish(exitCode) {
      await proxy.close()
      await setup.afterReplay?.(requests)
      const outcome = await outcomeOf(replaying, id, exitCode)
      const saves = options.saveRules && outcome.status === 'passed'
      return saves ? { ...outcome, rulesFile: await saveRules(store, id, rules) } : outcome
    },
  }
}
