// `dsl replay`
import { DslError } from '../../model/errors.ts'
import { describeReplay, replayCommand, type ReplayOutcome, serveReplay } from '../../run/index.ts'
import { locate, type OneSession } from '../locate.ts'
import { complain, printJsonLines, printLines, tell } from '../output.ts'
import { play } from '../play.ts'
import { type CommandArgs, commandOf, onThisTerminal, type RuleArgs, rulesOf } from '../running.ts'
import { exitCodeFor, interrupted } from '../signals.ts'
import { portOf } from '../values.ts'

interface Args extends OneSession, CommandArgs, RuleArgs {
  speed: string
  from?: string
  serve?: boolean
  port?: string
  saveRules?: boolean
  liveFrom?: string
  liveOnMiss?: boolean
  model?: string
  id?: string
  here?: boolean
  with?: string[]
  link?: string[]
  keep?: boolean
}

function optionsOf(args: Args): Pick<Args, 'liveFrom' | 'liveOnMiss' | 'model' | 'saveRules'> & {
  ignore: ReturnType<typeof rulesOf>
  liveId?: string
} {
  const { liveFrom, liveOnMiss, model, saveRules } = args
  return { liveFrom, liveOnMiss, model, saveRules, ignore: rulesOf(args), liveId: args.id }
}

/** `told` is an error that has been printed already. */
function report(outcome: ReplayOutcome, told?: string): void {
  const { errors, summary, details } = describeReplay(outcome)
  for (const error of errors) if (error !== told) complain(error)
  for (const line of [summary, ...details]) tell(line)
  if (outcome.rulesFile) tell(`The rules are saved in ${outcome.rulesFile}`)
  if (outcome.status !== 'differed') return
  const hasRule = outcome.differences.some(({ rule }) => rule)
  const noise = hasRule ? 'If a part changes on every run, pass its rule, and keep that with --save-rules. ' : ''
  tell(`${noise}If the change is wanted, pass --live-on-miss, or record again with --force.`)
}

async function serve(args: Args): Promise<number> {
  const { store, id } = await locate(args, args.session)
  let told: string | undefined
  const server = await serveReplay(store, id, {
    ...commandOf(args),
    ...optionsOf(args),
    cwd: process.cwd(),
    env: process.env,
    port: portOf(args.port),
    onNotice: tell,
    onMiss: (message) => complain((told = message)),
  })
  const stopping = interrupted()
  const exports = Object.entries(server.env).map(([name, value]) => `export ${name}=${value}`)
  await (args.json ? printJsonLines([server.env]) : printLines(exports))
  tell('Serving the log. Set these variables for the agent. Ctrl-C stops, and reports misses and unused calls.')
  await stopping
  const outcome = await server.close()
  report(outcome, told)
  return outcome.status === 'passed' ? 0 : 1
}

async function answer(args: Args): Promise<number> {
  const { store, id } = await locate(args, args.session)
  const { here, link, keep } = args
  // An agent that has the terminal may paint over what is printed while it runs.
  const held: string[] = []
  const onNotice = process.stderr.isTTY ? (message: string): unknown => held.push(message) : tell
  let told: string | undefined
  const onMiss = process.stderr.isTTY ? undefined : (message: string): void => complain((told = message))
  return onThisTerminal(
    async (terminal) => {
      const options = {
        ...terminal,
        ...commandOf(args),
        ...optionsOf(args),
        onNotice,
        onMiss,
        here,
        with: args.with,
        link,
        keep,
      }
      const result = await replayCommand(store, id, options)
      for (const message of held) tell(message)
      report(result, told)
      if (result.dir) tell(`The scratch checkout is kept in ${result.dir}`)
      if (result.status === 'passed') return result.exitCode
      return terminal.signal.aborted ? exitCodeFor(terminal.signal.reason) : 1
    },
    { leavesInterrupt: false },
  )
}

export async function run(args: Args): Promise<number> {
  const { liveFrom, liveOnMiss, model, agent, baseUrlEnv, here, link, keep } = args
  const hasRules = rulesOf(args).length > 0
  if (args.saveRules && !hasRules)
    throw new DslError('USAGE', 'there is no rule to save', {
      remedy: 'Give one, as with --ignore-output or --ignore-text.',
    })
  if (args['--']?.length) return answer(args)
  const isGiven = (value: unknown): boolean => value !== undefined
  if ([here, args.with, link, keep].some(isGiven))
    throw new DslError('USAGE', 'these options need a command to run', { remedy: 'Add "-- COMMAND".' })
  if (args.serve) return serve(args)
  if (hasRules || [liveFrom, liveOnMiss, model, agent, baseUrlEnv].some(isGiven))
    throw new DslError('USAGE', 'these options need an agent to answer', { remedy: 'Add "-- COMMAND" or --serve.' })
  const { store, id } = await locate(args, args.session)
  await play(store.snapshot(id), args)
  return 0
}
