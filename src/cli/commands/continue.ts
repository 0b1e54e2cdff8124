// `dsl continue`
import { fstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Launch, Start } from '../../agents/writer.ts'
import { RESUMERS } from '../../agents/writers.ts'
import { collect, type Continuation, fork, planContinuation } from '../../continue/continuation.ts'
import { remarksOn } from '../../export/agent-file.ts'
import { DslError, isSystemError } from '../../model/errors.ts'
import { inert, shellWord } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import type { Store } from '../../store/store.ts'
import { runAgent } from '../agent.ts'
import { locate, type OneSession } from '../locate.ts'
import { shipped, thisMachine } from '../machine.ts'
import { printJsonLines, printLines, tell, warn } from '../output.ts'

interface Args extends OneSession {
  '--'?: string[]
  child?: string
  at?: string
  in?: string
  prompt?: string
  dryRun?: boolean
  redact: boolean
}

/** With no terminal, the one thing to do without a prompt is to retry. */
function startOf({ prompt }: Args, { file, seq }: Continuation): Start {
  const retries = prompt === undefined && file.awaitsAnswer
  if (!file.target.isInteractive && prompt === undefined && !retries)
    throw new DslError('USAGE', `the model has answered by seq ${seq}, and there is no terminal to type in`, {
      remedy: 'Give --prompt, or a step to retry with --at.',
    })
  return { prompt, retries, shipped }
}

function explain({ file, agent, isMasked, commit }: Continuation, { note }: Launch): void {
  const git = commit ? ` When the agent last looked, git was at ${commit}.` : ''
  for (const remark of remarksOn(file, agent)) tell(remark)
  if (isMasked)
    tell('Credentials are masked, since the history may go to another provider than before. --no-redact keeps them.')
  tell(`Only the conversation goes back, and not the files in this directory.${git}`)
  if (note) tell(note)
}

/** An agent that runs once waits for the end of its input, so it gets only what a shell has piped in for a prompt. */
function inputOf({ file }: Continuation, { prompt }: Start): 'inherit' | 'ignore' {
  const stdin = fstatSync(0)
  return file.target.isInteractive || (prompt !== undefined && (stdin.isFIFO() || stdin.isFile()))
    ? 'inherit'
    : 'ignore'
}

/** With `json`, stdout is kept for dsl's own line. */
async function runOn(plan: Continuation, start: Start, { args, env, gistOf }: Launch, json?: boolean): Promise<number> {
  const { agent, path, text } = plan
  const { name, package: npmName } = agent.agent
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(path, text, { flag: 'wx', mode: 0o600 })
  const out = json ? process.stderr : process.stdout
  return runAgent(
    [name, ...args],
    { ...process.env, ...env },
    {
      stdio: [inputOf(plan, start), gistOf ? 'pipe' : out, 'inherit'],
      onOutput: (output) => out.write(`${inert(gistOf!(output))}\n`),
    },
  ).catch((error: Error) => {
    if (!isSystemError(error.cause) || error.cause.code !== 'ENOENT') throw error
    throw new DslError('USAGE', `${agent.title} is not installed: there is no "${name}" on the PATH`, {
      remedy: `Install it with "npm install -g ${npmName}", or name another agent with --in.`,
    })
  })
}

/** The file is dsl's own, and has nothing of the agent's but its bookkeeping. Left there, it would import as a copy. */
async function discard(store: Store, { child, path }: Continuation): Promise<void> {
  rmSync(path, { force: true })
  await store.remove(child)
}

async function goOn(
  store: Store,
  plan: Continuation,
  start: Start,
  launch: Launch,
  json: boolean | undefined,
): Promise<number> {
  const { parent, seq, child, agent, path } = plan
  const from = await fork(store, plan, start.retries)
  tell(`Going on from seq ${seq} of ${parent} in ${agent.title}, as ${child}.`)
  const code = await runOn(plan, start, launch, json).catch(async (error: unknown) => {
    await discard(store, plan)
    throw error
  })
  const { messages, hasAnswer, isFromNothing, warnings } = await collect(store, plan, from)
  for (const warning of warnings) warn(warning)
  // Outside a terminal, a retry's only message may be the one that starts it.
  const hasAdded = hasAnswer || (messages.length > 0 && (plan.file.target.isInteractive || !start.retries))
  if (!hasAdded) await discard(store, plan)
  if (isFromNothing || (!hasAdded && code === 0 && !plan.file.target.isInteractive)) {
    const problem = isFromNothing
      ? `went on without the history, which ${child} shows`
      : 'added nothing to the session that it was given, and may have started an empty one'
    throw new DslError('BAD_SOURCE', `${agent.title} ${problem}`, {
      remedy: 'Check its version, and the arguments after --.',
    })
  }
  if (!hasAdded) {
    tell(`${agent.title} added nothing, so no fork is kept.`)
    return code
  }
  if (json)
    await printJsonLines([
      { id: child, parent, boundary: seq, agent: agent.agent.name, file: path, messages: messages.length },
    ])
  tell(
    `${child} has ${counted(messages.length, 'new message')}. Compare the tries: dsl diff ${store.pathOf(parent)} ${store.pathOf(child)}`,
  )
  return code
}

export async function run(args: Args): Promise<number> {
  if (args.prompt?.trim() === '')
    throw new DslError('USAGE', 'the prompt is empty', { remedy: 'Leave out --prompt to retry the step.' })
  const { store, id } = await locate(args, args.session)
  const agent = RESUMERS.find((one) => one.agent.name === args.in)
  // A dry run is often piped, and tells what would happen in a terminal.
  const isInteractive =
    args.prompt === undefined && Boolean(args.dryRun || (process.stdin.isTTY && process.stdout.isTTY))
  const plan = await planContinuation(store, id, {
    ...args,
    agent,
    isInteractive,
    machine: thisMachine(args['--'] ?? []),
  })
  const start = startOf(args, plan)
  const launch = plan.agent.launch(plan.file.target, start)
  explain(plan, launch)
  if (!args.dryRun) return goOn(store, plan, start, launch, args.json)
  const { parent, seq, child, path, file } = plan
  const command = [plan.agent.agent.name, ...launch.args]
  const variables = Object.entries(launch.env ?? {}).map((pair) => pair.join('='))
  await (args.json
    ? printJsonLines([
        {
          id: child,
          parent,
          boundary: seq,
          agent: command[0],
          file: path,
          lines: file.lines.length,
          command,
          env: launch.env,
        },
      ])
    : printLines([
        `Would fork ${parent} at seq ${seq}, as ${child}`,
        `Would write ${counted(file.lines.length, 'line')} to ${inert(path)}`,
        `Would run ${inert([...variables, ...command].map(shellWord).join(' '))}`,
      ]))
  return 0
}
