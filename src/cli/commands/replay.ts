// `dsl replay`
import { DslError } from '../../model/errors.ts'
import { counted } from '../../model/words.ts'
import { neededKeys, withoutProviderKeys } from '../../replay/keys.ts'
import { reportLines } from '../../replay/report.ts'
import { startProxy } from '../../replay/proxy.ts'
import { Replaying } from '../../replay/replayer.ts'
import { checkSavable, saveRules } from '../../replay/saved-rules.ts'
import { type AgentArgs, agentOf, setUp, withoutEnvPrefix } from '../agent-setup.ts'
import { failureText } from '../agent.ts'
import { locate, type OneSession } from '../locate.ts'
import { complain, printJsonLines, printLines, tell, warn } from '../output.ts'
import { play } from '../play.ts'
import { interrupted } from '../signals.ts'
import { portOf, type RuleArgs, ruleOption, rulesOf } from '../values.ts'

interface Args extends OneSession, AgentArgs, RuleArgs {
  speed: string
  from?: string
  serve?: boolean
  port?: string
  saveRules?: boolean
  liveFrom?: string
  liveOnMiss?: boolean
  model?: string
  id?: string
}

/** The stand-ins that an agent gets offline, and all of its environment. */
function offline(replaying: Replaying, args: Args): { standIns: Record<string, string>; env: NodeJS.ProcessEnv } {
  const agent = agentOf(args)?.agent
  const isAzure = replaying.hasAzureCalls || Boolean(process.env.AZURE_OPENAI_ENDPOINT)
  const standIns = neededKeys(
    [...replaying.keys, ...(isAzure ? ['AZURE_OPENAI_API_KEY'] : [])],
    replaying.formats,
    agent,
  )
  // No call goes on, so these only say which variables the agent gets.
  const bases = {
    OPENAI_BASE_URL: undefined,
    ANTHROPIC_BASE_URL: undefined,
    GOOGLE_GEMINI_BASE_URL: undefined,
    AZURE_OPENAI_ENDPOINT: isAzure ? 'https://azure.invalid' : undefined,
  }
  return { standIns, env: { ...withoutProviderKeys(process.env, standIns, agent), ...bases } }
}

async function serve(env: Record<string, string>, json: boolean | undefined): Promise<number> {
  const stopping = interrupted()
  await (json
    ? printJsonLines([env])
    : printLines(Object.entries(env).map(([name, value]) => `export ${name}=${value}`)))
  tell('Serving the log. Set these variables for the agent. Ctrl-C stops, and reports misses and unused calls.')
  return stopping.then(() => 0)
}

async function answer(given: Args): Promise<number> {
  const { store, id } = await locate(given, given.session)
  const args = withoutEnvPrefix(given)
  const { liveFrom, liveOnMiss, model } = args
  const ignore = rulesOf(args)
  if (args.saveRules) checkSavable(ignore)
  const missed = new AbortController()
  // An agent that has the terminal may paint over what is printed while it runs.
  const held: (() => void)[] = []
  const soon = (print: () => void): unknown => (process.stderr.isTTY && !args.serve ? held.push(print) : print())
  const replaying: Replaying = new Replaying(store, id, {
    ignore,
    liveFrom,
    liveOnMiss,
    model,
    liveId: args.id,
    caller: { cwd: process.cwd(), env: process.env, agent: agentOf(args)?.agent },
    isBrief: !args.serve,
    spell: ruleOption,
    fetch: (input, init) => setup.fetch(input, init),
    onLive: (reason) => soon(() => tell(`Going live, since ${reason}`)),
    onMiss(message) {
      soon(() => complain(message))
      missed.abort()
    },
  })
  const isLive = liveFrom !== undefined || Boolean(liveOnMiss)
  const { standIns, env } = isLive ? { standIns: {}, env: process.env } : offline(replaying, args)
  const setup = await setUp(args, env, isLive)
  const onError = isLive ? (error: Error): void => warn(failureText(error)) : undefined
  const proxy = await startProxy(replaying.fetch, setup.upstreams, { port: portOf(args.port), onError })
  const running = args['--']?.length
    ? setup.run(proxy, missed.signal)
    : serve({ ...setup.variables(proxy), ...standIns }, args.json)
  const exitCode = await running.finally(proxy.close)
  for (const print of held) print()
  if (missed.signal.aborted) {
    await (await replaying.live)?.close({ exitCode })
    tell(
      'The replay failed. If a part changes on every run, pass its rule, and keep that with --save-rules. ' +
        'If the change is wanted, pass --live-on-miss, or record again with --force.',
    )
    return 1
  }
  const { served, recordedAgent } = replaying
  if (served === 0 && recordedAgent && !agentOf(args))
    tell(`This run is of ${recordedAgent}. If the command starts that, pass --agent ${recordedAgent}.`)
  await replaying.close({ exitCode })
  const live = await replaying.live
  tell(
    `Replayed ${counted(replaying.served, 'call')} from ${id}${live ? `, then recorded ${counted(live.calls, 'live call')} in ${live.id}` : ''}.`,
  )
  for (const line of reportLines(replaying.report())) tell(line)
  if (args.saveRules) tell(`The rules are saved in ${await saveRules(store, id, ignore)}`)
  return exitCode
}

export async function run(args: Args): Promise<number> {
  const { ignore, ignoreText, liveFrom, liveOnMiss, model, agent, baseUrlEnv } = args
  if (args.saveRules && !ignore && !ignoreText)
    throw new DslError('USAGE', 'there is no rule to save', { remedy: 'Give one with --ignore or --ignore-text.' })
  if (args['--']?.length || args.serve) return answer(args)
  if ([ignore, ignoreText, liveFrom, liveOnMiss, model, agent, baseUrlEnv].some((value) => value !== undefined))
    throw new DslError('USAGE', 'these options need an agent to answer', { remedy: 'Add "-- COMMAND" or --serve.' })
  const { store, id } = await locate(args, args.session)
  await play(store.snapshot(id), args)
  return 0
}
