// Goes on from a position of a session in a coding agent: starts the agent on the history, and keeps what it adds.
import { mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Launch, Start } from '../agents/writer.ts'
import { RESUMERS } from '../agents/writers.ts'
import { remarksOn } from '../export/agent-file.ts'
import { DslError, isSystemError } from '../model/errors.ts'
import { inert } from '../model/inert.ts'
import type { Store } from '../store/store.ts'
import { runChild } from './child.ts'
import { collect, type Continuation, fork, planContinuation } from './continuation.ts'
import { machineOf, shipped } from './machine.ts'
import type { ContinueOptions, ContinueResult, RunOptions, RunOutput } from './types.ts'

/** With no terminal, the one thing to do without a prompt is to retry. */
function startOf(prompt: string | undefined, { file, seq }: Continuation): Start {
  const retries = prompt === undefined && file.awaitsAnswer
  if (!file.target.isInteractive && prompt === undefined && !retries)
    throw new DslError('USAGE', `the model has answered by seq ${seq}, and there is no terminal to type in`, {
      remedy: 'Give --prompt, or a step to retry with --at.',
    })
  return { prompt, retries, shipped }
}

function noticesOf({ file, agent, isMasked, commit }: Continuation, { note }: Launch): string[] {
  const git = commit ? ` When the agent last looked, git was at ${commit}.` : ''
  const masking =
    'Credentials are masked, since the history may go to another provider than before. --no-redact keeps them.'
  return [
    ...remarksOn(file, agent),
    ...(isMasked ? [masking] : []),
    `Only the conversation goes back, and not the files in this directory.${git}`,
    ...(note ? [note] : []),
  ]
}

async function runOn(
  { agent, path, text }: Continuation,
  { args, env, gistOf }: Launch,
  options: RunOptions,
): Promise<RunOutput> {
  const { name, package: npmName } = agent.agent
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(path, text, { flag: 'wx', mode: 0o600 })
  const child = { ...options, env: { ...options.env, ...env }, stdout: gistOf ? undefined : options.stdout }
  const output = await runChild([name, ...args], child).catch((error: Error) => {
    if (!isSystemError(error.cause) || error.cause.code !== 'ENOENT') throw error
    throw new DslError('USAGE', `${agent.title} is not installed: there is no "${name}" on the PATH`, {
      remedy: `Install it with "npm install -g ${npmName}", or name another agent with --in.`,
    })
  })
  if (!gistOf) return output
  const gist = `${inert(gistOf(output.stdout))}\n`
  options.stdout?.write(gist)
  return { ...output, stdout: options.stdout ? '' : gist }
}

/** The file is dsl's own, and has nothing of the agent's but its bookkeeping. Left there, it would import as a copy. */
async function discard(store: Store, { child, path }: Continuation): Promise<void> {
  rmSync(path, { force: true })
  await store.remove(child)
}

type Ran = RunOutput & Pick<ContinueResult, 'status' | 'messages' | 'warnings'>

async function goOn(store: Store, plan: Continuation, start: Start, launch: Launch, options: RunOptions): Promise<Ran> {
  const { parent, seq, child, agent } = plan
  const { isInteractive } = plan.file.target
  const from = await fork(store, plan, start.retries)
  options.onNotice?.(`Going on from seq ${seq} of ${parent} in ${agent.title}, as ${child}.`)
  const output = await runOn(plan, launch, options).catch(async (error: unknown) => {
    await discard(store, plan)
    throw error
  })
  const { messages, hasAnswer, isFromNothing, warnings } = await collect(store, plan, from)
  // Outside a terminal, a retry's only message may be the one that starts it.
  const hasAdded = hasAnswer || (messages.length > 0 && (isInteractive || !start.retries))
  if (!hasAdded) await discard(store, plan)
  if (isFromNothing || (!hasAdded && output.exitCode === 0 && !isInteractive)) {
    const problem = isFromNothing
      ? `went on without the history, which ${child} shows`
      : 'added nothing to the session that it was given, and may have started an empty one'
    throw new DslError('BAD_SOURCE', `${agent.title} ${problem}`, {
      remedy: 'Check its version, and the arguments after --.',
    })
  }
  if (!hasAdded) options.onNotice?.(`${agent.title} added nothing, so no fork is kept.`)
  return { ...output, status: hasAdded ? 'continued' : 'unchanged', messages: hasAdded ? messages.length : 0, warnings }
}

export async function continueSession(store: Store, id: string, options: ContinueOptions): Promise<ContinueResult> {
  const { child, at, prompt, env, args = [], redact = true } = options
  if (prompt?.trim() === '')
    throw new DslError('USAGE', 'the prompt is empty', { remedy: 'Leave out --prompt to retry the step.' })
  const agent = RESUMERS.find((one) => one.agent.name === options.agent)
  if (options.agent !== undefined && !agent)
    throw new DslError('USAGE', `dsl cannot go on in "${options.agent}"`, { remedy: 'Name claude, codex or pi.' })
  const cwd = realpathSync(options.cwd)
  const isInteractive = prompt === undefined && options.interactive === true
  const plan = await planContinuation(store, id, {
    child,
    at,
    agent,
    redact,
    isInteractive,
    machine: machineOf(args, cwd, env),
  })
  const start = startOf(prompt, plan)
  const launch = plan.agent.launch(plan.file.target, start)
  for (const notice of noticesOf(plan, launch)) options.onNotice?.(notice)
  const { name } = plan.agent.agent
  const ran: Ran = options.dryRun
    ? { status: 'planned', exitCode: 0, stdout: '', stderr: '', messages: 0, warnings: [] }
    : await goOn(store, plan, start, launch, { ...options, cwd })
  return {
    ...ran,
    id: plan.child,
    parent: plan.parent,
    boundary: plan.seq,
    agent: name,
    file: plan.path,
    lines: plan.file.lines.length,
    command: [name, ...launch.args],
    env: launch.env,
  }
}
