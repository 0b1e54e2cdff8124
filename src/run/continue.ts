// Goes on from a position of a session in a coding agent: starts the agent on the history, and keeps what it adds.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Launch, Start } from '../agents/writer.ts'
import { RESUMERS } from '../agents/writers.ts'
import { remarksOn } from '../export/agent-file.ts'
import { DslError, isSystemError } from '../model/errors.ts'
import { inert } from '../model/inert.ts'
import { defined } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import { runChild } from './child.ts'
import { collect, type Continuation, fork, planContinuation } from './continuation.ts'
import { describeFiles } from './files-text.ts'
import { type Command, resolveCommand } from './invocation.ts'
import { shipped } from './machine.ts'
import { originalOf, placedCommand, placedMachine, placedWords } from './placed-command.ts'
import { TrySnapshots } from './try-snapshots.ts'
import { makeWorktree } from './try-worktree.ts'
import type { ContinueOptions, ContinueResult, RunOutput } from './types.ts'
import { type Workplace, workplaceFor } from './workplace.ts'

/** With no terminal, the one thing to do without a prompt is to retry. */
function startOf(prompt: string | undefined, { file, seq }: Continuation): Start {
  const retries = prompt === undefined && file.awaitsAnswer
  if (!file.target.isInteractive && prompt === undefined && !retries)
    throw new DslError(
      'USAGE',
      `${file.isEmpty ? 'nothing has been said' : 'the model has answered'} by seq ${seq}, and there is no terminal to type in`,
      {
        remedy: 'Give --prompt, or a step to retry with --at.',
      },
    )
  return { prompt, retries, isEmpty: file.isEmpty, shipped }
}

function launchOf({ agent, file: { target }, place }: Continuation, start: Start): Launch {
  const { machine } = target
  const original = originalOf(place)
  const trust = original ? (agent.trustOptions?.(machine, original) ?? []) : []
  return agent.launch({ ...target, machine: { ...machine, args: [...machine.args, ...trust] } }, start)
}

function noticesOf({ file, agent, isMasked, place }: Continuation, { note }: Launch): string[] {
  const masking =
    'Credentials are masked, since the history may go to another provider than before. --no-redact keeps them.'
  return [...remarksOn(file, agent), ...(isMasked ? [masking] : []), place.notice, ...(note ? [note] : [])]
}

/** The untracked files that the fork's snapshots may hold from the start, since its parent's log shows them already. */
function shownFiles({ state }: NonNullable<Workplace['files']>): string[] {
  const { history, rebuilt } = state.files
  return rebuilt ? rebuilt.edits.map(({ path }) => path) : history.pathsWithContent
}

async function runOn({ agent, path, text }: Continuation, start: () => Promise<RunOutput>): Promise<RunOutput> {
  const { name, package: npmName } = agent.agent
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  if (text) writeFileSync(path, text, { flag: 'wx', mode: 0o600 })
  return start().catch((error: Error) => {
    if (!isSystemError(error.cause) || error.cause.code !== 'ENOENT') throw error
    throw new DslError('USAGE', `${agent.title} is not installed: there is no "${name}" on the PATH`, {
      remedy: `Install it with "npm install -g ${npmName}", or name another agent with --in.`,
    })
  })
}

/** What the agent prints is replaced by the answer in it, where it is not for people. */
function withGist(output: RunOutput, { gistOf }: Launch, { stdout }: Command): RunOutput {
  if (!gistOf) return output
  const gist = `${inert(gistOf(output.stdout))}\n`
  stdout?.write(gist)
  return { ...output, stdout: stdout ? '' : gist }
}

/** The file is dsl's own, and has nothing of the agent's but its bookkeeping. Left there, it would import as a copy. */
async function discard(store: Store, { child, path }: Continuation): Promise<void> {
  rmSync(path, { force: true })
  await store.remove(child)
}

type Ran = RunOutput & Pick<ContinueResult, 'status' | 'messages' | 'warnings'>

async function goOn(store: Store, plan: Continuation, start: Start, launch: Launch, command: Command): Promise<Ran> {
  const { parent, seq, child, agent, place } = plan
  const { isInteractive, id: agentId } = plan.file.target
  const { onNotice } = command
  const started = { ...command, stdout: launch.gistOf ? undefined : command.stdout }
  const prepared = place.files && (await TrySnapshots.prepare(started, shownFiles(place.files)))
  if (typeof prepared === 'string') onNotice?.(`The fork gets no snapshots of its files, since ${prepared}.`)
  const snapshots = typeof prepared === 'string' ? undefined : prepared
  const from = await fork(store, plan, start.retries)
  onNotice?.(`Going on from seq ${seq} of ${parent} in ${agent.title}, as ${child}.`)
  try {
    const running = runOn(plan, () => snapshots?.run() ?? runChild(started.command, started))
    const printed = await running.catch(async (error: unknown) => {
      await discard(store, plan)
      throw error
    })
    const output = withGist(printed, launch, command)
    const { messages, hasAnswer, isFromNothing, warnings } = await collect(store, plan, from)
    // Outside a terminal, a retry's only message may be the one that starts it.
    const hasAdded = hasAnswer || (messages.length > 0 && (isInteractive || !start.retries))
    await (hasAdded ? snapshots?.saveTo(store, child, agentId, from) : discard(store, plan))
    if (isFromNothing || (!hasAdded && output.exitCode === 0 && !isInteractive)) {
      const problem = isFromNothing
        ? `went on without the history, which ${child} shows`
        : 'added nothing to the session that it was given, and may have started an empty one'
      throw new DslError('BAD_SOURCE', `${agent.title} ${problem}`, {
        remedy: 'Check its version, and the arguments after --.',
      })
    }
    if (!hasAdded) onNotice?.(`${agent.title} added nothing, so no fork is kept.`)
    return {
      ...output,
      status: hasAdded ? 'continued' : 'unchanged',
      messages: hasAdded ? messages.length : 0,
      warnings,
    }
  } finally {
    await snapshots?.remove()
  }
}

/** Makes the worktree if there is to be one, and runs the agent. A worktree stays only with a fork, or with work in it. */
async function tryAt(
  store: Store,
  plan: Continuation,
  start: Start,
  launch: Launch,
  options: ContinueOptions,
): Promise<Ran & Pick<ContinueResult, 'files' | 'worktree'>> {
  const { place, child } = plan
  const { name } = plan.agent.agent
  const { worktree, isNew } = place
  const given = resolveCommand({ ...options, agent: undefined, command: [name, ...(options.args ?? [])] })
  const made = isNew ? await makeWorktree(worktree!, place.files!, given, options) : undefined
  for (const line of made ? describeFiles(made.files) : []) options.onNotice?.(line)
  const placed = placedCommand(given, [name], place)
  const command = { ...placed, command: [name, ...launch.args], env: { ...placed.env, ...launch.env } }
  const isRemoved = async (): Promise<boolean> => {
    if (!made || store.has(child)) return false
    if (await made.removeIfUntouched()) return true
    options.onNotice?.(`The worktree ${worktree!.dir} stays, since files have changed there.`)
    return false
  }
  const ran = await goOn(store, plan, start, launch, command).catch(async (error: unknown) => {
    await isRemoved()
    throw error
  })
  return (await isRemoved()) ? ran : { ...ran, ...defined({ worktree, files: made?.files }) }
}

export async function continueSession(store: Store, id: string, options: ContinueOptions): Promise<ContinueResult> {
  const { child = store.freeId(id, 'fork-'), prompt, here, args = [], redact = true } = options
  if (prompt?.trim() === '')
    throw new DslError('USAGE', 'the prompt is empty', { remedy: 'Leave out --prompt to retry the step.' })
  const agent = RESUMERS.find((one) => one.agent.name === options.agent)
  if (options.agent !== undefined && !agent)
    throw new DslError('USAGE', `dsl cannot go on in "${options.agent}"`, { remedy: 'Name claude, codex or pi.' })
  const command = resolveCommand({ ...options, agent: undefined, command: [] })
  const seq = store.snapshot(id).resolveBoundary(options.at)
  store.checkFree(child)
  const place = await workplaceFor(store, id, { seq, child, cwd: command.cwd, env: command.env, here })
  const isInteractive = prompt === undefined && options.interactive === true
  const machine = placedMachine(command, args, place)
  const plan = await planContinuation(store, id, { child, seq, agent, redact, isInteractive, machine, place })
  const start = startOf(prompt && placedWords(command, [prompt], place)[0], plan)
  const launch = launchOf(plan, start)
  for (const notice of noticesOf(plan, launch)) options.onNotice?.(notice)
  const { name } = plan.agent.agent
  const planned: Ran = { status: 'planned', exitCode: 0, stdout: '', stderr: '', messages: 0, warnings: [] }
  const ran = options.dryRun
    ? defined({ ...planned, worktree: place.worktree })
    : await tryAt(store, plan, start, launch, options)
  return {
    ...ran,
    id: plan.child,
    parent: plan.parent,
    boundary: plan.seq,
    agent: name,
    file: plan.path,
    lines: plan.file.lines.length,
    cwd: place.cwd,
    command: [name, ...launch.args],
    env: launch.env,
  }
}
