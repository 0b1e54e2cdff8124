// Records a command: starts it behind the proxy, logs its calls and its files, and puts the fixture in its place.
import { basename, dirname, join, relative, sep } from 'node:path'
import { PassThrough, type Readable } from 'node:stream'
import { nodeDisk } from '../io/node-disk.ts'
import { pendingDirOf } from '../io/user-dirs.ts'
import { DslError, orElse } from '../model/errors.ts'
import { type LoggedMessage, messageOf } from '../model/events.ts'
import { addTo, defined } from '../model/json.ts'
import { toolCallsOf } from '../model/messages.ts'
import type { Omission } from '../model/workspace.ts'
import type { FileRecording } from '../replay/file-recorder.ts'
import { startProxy } from '../replay/proxy.ts'
import { Recording } from '../replay/recorder.ts'
import { listed } from '../replay/report.ts'
import { checkSavable, saveRules } from '../replay/saved-rules.ts'
import type { Store } from '../store/store.ts'
import { OMISSIONS } from '../workspace/limits.ts'
import { fileRecordingOf } from './file-recording.ts'
import { type Command, resolveCommand } from './invocation.ts'
import type { RecordCommandOptions, RecordResult, RunOutput } from './types.ts'
import { saveCommand } from './saved-command.ts'
import { failureText, type Setup, setUp } from './setup.ts'

/** Where a directory is, or will be once it is made, through any links. */
function realDir(dir: string): string {
  return nodeDisk.realPath(dir) ?? join(realDir(dirname(dir)), basename(dir))
}

/** Passes an agent's input on, and notes whether there was any. A terminal must be handed over as it is. */
function watchInput(command: Command): { stdin?: Readable; wasFed(): boolean; close(): void } {
  const stdin = command.stdin as Readable | undefined
  if (!stdin || !command.known || 'isTTY' in stdin) return { stdin, wasFed: () => false, close() {} }
  let isFed = false
  const relayed = stdin.pipe(new PassThrough())
  stdin.once('data', () => (isFed = true))
  return { stdin: relayed, wasFed: () => isFed, close: () => void stdin.unpipe(relayed).pause() }
}

/**
 * Whether a run that ends in the middle of a step may be complete. A program may end on a tool call, as with structured
 * output, and a coding agent does not. A program that reads its terminal raw gets Ctrl-C as a key, of which dsl sees
 * nothing. So in a terminal, a program may end that way only if its earlier recording does.
 */
function endsInStepByDesign({ known, stdin }: Command, store: Store, id: string): boolean {
  if (known) return false
  if (!stdin || !('isTTY' in stdin)) return true
  // A damaged recording is not worth keeping.
  return orElse(() => {
    const last = [...store.snapshot(id).path(undefined, ({ type }) => type === 'assistant/message')].at(-1)
    return !last || toolCallsOf(messageOf(last as LoggedMessage)).length > 0
  }, true)
}

type Recorded = RunOutput & Pick<RecordResult, 'calls' | 'problem'>

async function record(
  store: Store,
  id: string,
  command: Command,
  setup: Setup,
  {
    command: given,
    interrupt,
    isPrivate,
    mayEndInStep,
  }: Pick<RecordCommandOptions, 'command' | 'interrupt' | 'isPrivate'> & { mayEndInStep: boolean },
  files?: FileRecording,
): Promise<Recorded> {
  const { cwd, env, known, onNotice } = command
  const caller = { cwd, link: command.linkedCwd, env, agent: known?.agent, setup: () => setup }
  const recording = await Recording.start(store, id, { fetch: setup.fetch, caller, files }, { isPrivate })
  const proxy = await startProxy(recording.fetch, setup.upstreams, {
    onError: (error) => onNotice?.(failureText(error)),
  })
  const input = watchInput(command)
  let output: RunOutput | undefined
  let problem: string | undefined
  try {
    output = await setup.run(proxy, { stdin: input.stdin })
    // Many agents exit with 0 after Ctrl-C.
    const isStopped = command.signal?.aborted || interrupt?.aborted
    if (isStopped || (recording.isCutOff && !mayEndInStep)) problem = 'it was cut off'
    if (recording.endedInFailure) problem = 'its last call failed'
    if (output.exitCode !== 0) problem = `the command exited with ${output.exitCode}`
  } finally {
    input.close()
    await proxy.close()
    await recording.close({ exitCode: output?.exitCode })
    // The name stays free for the next try.
    if (recording.calls === 0) await store.remove(id, { force: true })
  }
  if (known && files && recording.calls > 0) {
    const saved = defined({ agent: known.agent.name, command: [...given], stdin: input.wasFed() || undefined })
    await saveCommand(store, id, saved, recording.secrets)
  }
  return { ...output, calls: recording.calls, problem }
}

function omittedBy(files: FileRecording | undefined): RecordResult['omitted'] {
  const omitted = new Map<Omission, string[]>()
  for (const [path, reason] of files?.capture.omitted ?? []) addTo(omitted, reason, path)
  return Object.fromEntries(omitted)
}

export async function recordCommand(store: Store, id: string, options: RecordCommandOptions): Promise<RecordResult> {
  const { force, ignore = [], onNotice } = options
  const isPrivate = options.isPrivate || store.isPersonal
  if (options.command.length === 0)
    throw new DslError('USAGE', 'there is no command to record', {
      remedy: 'Put it after two dashes, as in: dsl record run -- node agent.js',
    })
  checkSavable(ignore)
  const command = resolveCommand(options)
  await store.recover(pendingDirOf(command.env))
  const exists = store.has(id)
  if (exists && !force)
    throw new DslError('SESSION_EXISTS', `the session "${id}" exists`, {
      remedy: 'Pick another name, or pass --force to record it again.',
    })
  const setup = await setUp(command, { isLive: true, projectOnly: options.projectOnly })
  const found = (options.files ?? command.known) ? await fileRecordingOf(command, { isPrivate }) : undefined
  if (typeof found === 'string') onNotice?.(`Recording without files, since ${found}. A replay will run in place.`)
  const files = typeof found === 'string' ? undefined : found
  const isInSight = files && relative(files.root, realDir(store.dir)).split(sep)[0] !== '..'
  const place = isInSight ? store.pending(id, pendingDirOf(command.env)) : exists ? store.draft(id) : undefined
  try {
    const { calls, problem, ...output } = await record(
      place?.store ?? store,
      id,
      command,
      setup,
      { ...options, isPrivate, mayEndInStep: !exists || endsInStepByDesign(command, store, id) },
      files,
    ).catch(async (error: unknown) => {
      // The calls that were logged before the failure are kept, as they are in a store that is written directly.
      if (!exists && place?.store.has(id)) await place.publish()
      throw error
    })
    const result = { ...output, calls, hasFiles: files !== undefined, omitted: omittedBy(files) }
    if (calls === 0) return { ...result, status: 'empty', problem: nothingRecorded(command) }
    if (exists && problem) return { ...result, status: 'dropped', problem }
    await place?.publish()
    if (ignore.length > 0) await saveRules(store, id, ignore)
    for (const [reason, paths] of Object.entries(result.omitted))
      if (reason !== 'store')
        onNotice?.(`In the log by name only (${OMISSIONS[reason as Omission]}): ${listed(paths)}.`)
    // Nobody else replays a private recording.
    if (setup.personal?.length && !setup.projectOnly && !isPrivate)
      onNotice?.(
        `This recording depends on your personal configuration, so it may replay only for you: ${listed(setup.personal)}. To leave that out, record with --project-only.`,
      )
    return { ...result, status: 'recorded' }
  } finally {
    place?.close()
  }
}

function nothingRecorded({ known }: Command): string {
  const advice =
    'For an agent that dsl knows, pass --agent. For one with a base URL variable of its own, pass --base-url-env'
  return `the command made no call through dsl, so nothing was recorded${known ? '' : `. ${advice}`}`
}
