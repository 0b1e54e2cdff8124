// `dsl record`
import { DslError } from '../../model/errors.ts'
import { counted } from '../../model/words.ts'
import { startProxy } from '../../replay/proxy.ts'
import { Recording } from '../../replay/recorder.ts'
import { checkSavable, saveRules } from '../../replay/saved-rules.ts'
import type { Store } from '../../store/store.ts'
import { type AgentArgs, agentOf, type Setup, setUp, withoutEnvPrefix } from '../agent-setup.ts'
import { failureText } from '../agent.ts'
import { type Common, locateExact } from '../locate.ts'
import { complain, tell, warn } from '../output.ts'
import { type RuleArgs, rulesOf } from '../values.ts'

interface Args extends Common, AgentArgs, RuleArgs {
  name: string
  force?: boolean
}

interface Outcome {
  exitCode: number
  calls: number
  /** Why the run must not take an old one's place. */
  failure?: string
}

async function record(store: Store, id: string, setup: Setup, args: Args): Promise<Outcome> {
  const recording = await Recording.start(store, id, {
    fetch: setup.fetch,
    caller: { cwd: process.cwd(), env: process.env, agent: agentOf(args)?.agent },
  })
  const proxy = await startProxy(recording.fetch, setup.upstreams, { onError: (error) => warn(failureText(error)) })
  let exitCode: number | undefined
  try {
    exitCode = await setup.run(proxy)
    const refused = recording.endedInFailure ? 'its last call failed' : undefined
    return {
      exitCode,
      calls: recording.calls,
      failure: exitCode === 0 ? refused : `the command exited with ${exitCode}`,
    }
  } finally {
    await proxy.close()
    await recording.close({ exitCode })
    // The name stays free for the next try.
    if (recording.calls === 0) await store.remove(id, { force: true })
  }
}

async function recordAgain(store: Store, id: string, setup: Setup, args: Args): Promise<Outcome> {
  const draft = store.draft(id)
  try {
    const outcome = await record(draft.store, id, setup, args)
    if (outcome.calls > 0 && !outcome.failure) await draft.publish()
    return outcome
  } finally {
    draft.close()
  }
}

export async function run(given: Args): Promise<number> {
  if (!given['--']?.length)
    throw new DslError('USAGE', 'there is no command to record', {
      remedy: 'For example: dsl record run -- node agent.js',
    })
  const rules = rulesOf(given)
  checkSavable(rules)
  const { store, id } = await locateExact(given, given.name)
  const args = withoutEnvPrefix(given)
  const exists = store.has(id)
  if (exists && !args.force)
    throw new DslError('SESSION_EXISTS', `the session "${id}" exists`, {
      remedy: 'Pick another name, or pass --force to record it again.',
    })
  const setup = await setUp(args, process.env, true)
  const { exitCode, calls, failure } = await (exists ? recordAgain : record)(store, id, setup, args)
  const name = store.nameOf(id)
  if (calls === 0) {
    const advice =
      'For an agent that dsl knows, pass --agent. For one with a base URL variable of its own, pass --base-url-env.'
    complain(`the command made no call through dsl, so nothing was recorded.${agentOf(args) ? '' : ` ${advice}`}`)
    return exitCode || 1
  }
  if (exists && failure) {
    complain(`${failure}, so the new run is dropped, and ${name} is as it was.`)
    return exitCode || 1
  }
  if (rules.length > 0) await saveRules(store, id, rules)
  tell(`Recorded ${counted(calls, 'call')}. See them with "dsl show ${name}".`)
  return exitCode
}
