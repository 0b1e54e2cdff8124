// Replays a command: in a scratch checkout if the fixture has the files of a coding agent's run, and otherwise in place.
import { dirname, join } from 'node:path'
import fs from 'fs-extra'
import { environmentIn } from '../agents/recorded.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { DslError } from '../model/errors.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import { repositoryOf } from '../replay/environment.ts'
import { ReplayedFiles } from '../replay/replayed-files.ts'
import type { Store } from '../store/store.ts'
import { FileHistory } from '../workspace/history.ts'
import { isStoreDir } from '../workspace/stores.ts'
import { type Answering, startAnswering } from './answering.ts'
import { agentArgsOf, type Command, resolveCommand } from './invocation.ts'
import { pathIn } from './new-checkout.ts'
import type { AnswerOptions, CommandOptions, ReplayCommandOptions, ReplayResult } from './types.ts'
import { savedCommand } from './saved-command.ts'
import { Scratch } from './scratch.ts'

/** After a miss, an agent gets this long to print its error and exit by itself. */
const GRACE_MS = 2000

type ExtraOptions = Omit<Parameters<typeof startAnswering>[3], keyof AnswerOptions>

export function environmentsOf(log: StoredSnapshot): RecordedEnvironment[] {
  const events = log.path(undefined, ({ type }) => type === 'recording/surroundings')
  return [...events].flatMap((event) => (event.type === 'recording/surroundings' ? environmentIn(event) : []))
}

/** Undefined unless the log has the files of all its steps. It lacks those of a fork that went on in place. */
export function filesOf(log: StoredSnapshot): FileHistory | undefined {
  const history = FileHistory.of(log)
  const isContinued = log.metas(log.lastSeq).some((meta) => meta.import && meta.import.format !== 'dsl')
  const isCovered = ({ take }: RecordedEnvironment): boolean => history!.snapshots.some((one) => one.take === take)
  return history && !isContinued && environmentsOf(log).every(isCovered) ? history : undefined
}

/** The parts of the fixture's store that the recording did not see, or saw otherwise. */
function storeEntries(store: Store, id: string, root: string): string[] {
  const holdsOnlySessions = fs.readdirSync(store.dir).every((name) => isStoreDir(join(store.dir, name)))
  const dirs = [
    join(root, '.dsl'),
    ...(holdsOnlySessions ? [store.dir] : [join(store.dir, id), join(store.dir, '.cache')]),
  ]
  return dirs.flatMap((dir) => pathIn(root, dir) || [])
}

async function answer(
  store: Store,
  id: string,
  command: Command,
  options: AnswerOptions & ExtraOptions,
  afterExit?: () => Promise<void>,
): Promise<ReplayResult> {
  const missed = new AbortController()
  const onMiss = (message: string): void => {
    // A scratch checkout's report has each difference once.
    if (!options.files) options.onMiss?.(message)
    setTimeout(() => missed.abort(), GRACE_MS).unref()
  }
  const answering: Answering = await startAnswering(store, id, command, { ...options, isBrief: true, onMiss })
  const signal = AbortSignal.any([missed.signal, ...(command.signal ? [command.signal] : [])])
  const output = await answering.setup.run(answering.proxy, { signal, afterExit }).catch(async (error: unknown) => {
    await answering.finish()
    throw error
  })
  const { answered, firstMiss, run } = answering.replaying
  const recordedAgent = run.environments[0]?.agent
  if (answered === 0 && firstMiss === undefined && recordedAgent && !command.known)
    command.onNotice?.(`This run is of ${recordedAgent}. If the command starts that, pass --agent ${recordedAgent}.`)
  const outcome = await answering.finish(output.exitCode)
  const wasStopped = command.signal?.aborted && outcome.problem !== undefined && firstMiss === undefined
  return { ...outcome, ...output, ...(wasStopped && { problem: 'the replay was stopped before its end.' }) }
}

async function inScratch(
  store: Store,
  id: string,
  command: Command,
  history: FileHistory,
  options: ReplayCommandOptions,
): Promise<ReplayResult> {
  const present = repositoryOf(command.cwd) ?? repositoryOf(dirname(join(store.dir, id)))
  if (!present)
    throw new DslError(
      'USAGE',
      `"${id}" replays in a scratch checkout, and ${command.cwd} is in no git checkout to make one from`,
      {
        remedy: 'Run this in a clone of the project, or pass --here to let the agent work in this directory.',
      },
    )
  const [recorded = { cwd: present }] = environmentsOf(store.snapshot(id))
  const scratch = new Scratch(history, command.env, { present, recorded, with: options.with, link: options.link })
  let isKept = false
  try {
    const checkout = await scratch.write(command, 0, 'replay')
    const files = new ReplayedFiles(id, history, checkout)
    const result = await answer(
      store,
      id,
      scratch.enter(command),
      {
        ...options,
        files,
        liveFiles: () => scratch.fileRecording(checkout, command.known!.agent.isInteractive(agentArgsOf(command))),
        uncaptured: new Set([...checkout.uncaptured, ...storeEntries(store, id, present)]),
        replay: { original: scratch.original },
      },
      () => scratch.stop(),
    )
    isKept = options.keep === true
    return isKept ? { ...result, dir: scratch.dir } : result
  } finally {
    if (!isKept) await scratch.remove()
  }
}

export async function replayCommand(store: Store, id: string, options: ReplayCommandOptions): Promise<ReplayResult> {
  if (options.command.length === 0)
    throw new DslError('USAGE', 'there is no command to answer', { remedy: 'Give the command that was recorded.' })
  const history = options.here ? undefined : filesOf(store.snapshot(id))
  const given = resolveCommand(options)
  // A script that was recorded with `--agent` must not run in the user's checkout because that option is left out now.
  const agent = history && !given.known ? (savedCommand(store, id)?.agent as CommandOptions['agent']) : undefined
  const command = agent ? resolveCommand({ ...options, agent }) : given
  if (history && command.known) return inScratch(store, id, command, history, options)
  // The saved command shows that this was recorded with its files, so nobody expects it to change the checkout.
  if (!history && !options.here && store.fixtureFile(id, 'command').read() !== undefined)
    throw new DslError('USAGE', `"${id}" was recorded with its files, and its log no longer has all of them`, {
      remedy: 'Run "dsl verify" on it. To let the agent work in this directory, pass --here.',
    })
  if (options.with?.length || options.link?.length || options.keep)
    throw new DslError('USAGE', '--with, --link and --keep are for a scratch checkout, and this replay runs in place', {
      remedy: 'A scratch checkout needs a coding agent, a recording with files, and no --here.',
    })
  const uncaptured = new Set(storeEntries(store, id, repositoryOf(command.cwd) ?? command.cwd))
  return answer(store, id, command, { ...options, uncaptured, replay: {} })
}
