// Finds the first step after which a command fails, by running it on the files of several positions.
import { join } from 'node:path'
import { stepName } from '../fold/turns.ts'
import { DslError, isSystemError } from '../model/errors.ts'
import { defined } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import { listChanges } from '../workspace/changes.ts'
import { labelsOf } from '../workspace/labels.ts'
import type { FileState } from '../workspace/session-files.ts'
import { type FileStep, FileSteps } from '../workspace/steps.ts'
import { runChild } from './child.ts'
import { patchBetween, sessionFiles, spanOf, withRepository, writtenFiles } from './files.ts'
import { type Command, resolveCommand } from './invocation.ts'
import { pathIn } from './new-checkout.ts'
import { Scratch } from './scratch.ts'
import { search, type Verdict } from './search.ts'
import type { BisectOptions, BisectResult, Trial } from './types.ts'

/** As in `git bisect run`. */
const SKIP_CODE = 125
const FIRST_SIGNAL_CODE = 128

function verdictOf(exitCode: number): Verdict {
  if (exitCode >= FIRST_SIGNAL_CODE) return 'abort'
  return exitCode === 0 ? 'good' : exitCode === SKIP_CODE ? 'skip' : 'bad'
}

/** A step that only moved a ref, as a fetch does, changes nothing that a command in the checkout runs on. */
function changesCheckout({ states: [, ...states] }: FileStep): boolean {
  return states.some(({ files, position }) => {
    const snapshot = files.history.snapshots[position]!
    return snapshot.files?.length || snapshot.head || snapshot.index || snapshot.ignored
  })
}

function placeOf({ answer, before, byUser }: FileStep): Pick<Trial, 'step' | 'before' | 'byUser'> {
  return defined({ step: answer && stepName(answer), before, byUser: byUser || undefined })
}

/** Runs the command in a scratch checkout of its own, from the user's subdirectory or else the agent's. */
async function runOn(
  id: string,
  given: FileState,
  command: Command,
  options: BisectOptions,
): Promise<Omit<Trial, 'verdict'>> {
  const state = withRepository(given, id)
  const { run, history, root = state.present.dir } = state.files
  const present = state.present.dir
  const subdirectory = pathIn(present, command.cwd) ?? pathIn(root, run.cwd ?? root) ?? ''
  const recorded = { cwd: join(present, subdirectory), repository: present }
  const scratch = new Scratch(history, command.env, { present, recorded, with: options.with, link: options.link })
  try {
    const files = writtenFiles(await scratch.write(command, state.position, 'inspect'), state)
    const entered = scratch.enter(command)
    const output = await runChild(entered.command, { ...entered, env: { ...entered.env, PWD: entered.cwd } }).catch(
      (error: DslError) => {
        if (!isSystemError(error.cause)) throw error
        throw new DslError('USAGE', error.problem, {
          remedy: 'Check the command after --. A script that the session does not have needs --with.',
        })
      },
    )
    command.signal?.throwIfAborted()
    return { ...output, ...files }
  } finally {
    await scratch.stop()
    await scratch.remove()
  }
}

export async function bisect(store: Store, id: string, options: BisectOptions): Promise<BisectResult> {
  if (options.command.length === 0)
    throw new DslError('USAGE', 'there is no command to run', { remedy: 'For example: dsl bisect run -- npm test' })
  const command = { ...resolveCommand(options), known: undefined }
  const session = sessionFiles(store, id, options)
  const [from, to] = spanOf(session, [options.good, options.bad], ['--good', '--bad'])
  const states = await session.between(from, to)
  withRepository(states[0], id)
  const steps = new FileSteps(session).group(states).filter(changesCheckout)
  const trials: Trial[] = []
  const stateAfter = (count: number): FileState => steps[count - 1]?.states.at(-1) ?? states[0]!
  const { status, good, bad } = await search(steps.length, async (count) => {
    const ran = await runOn(id, stateAfter(count), command, options)
    const end = count === 0 ? 'good' : count === steps.length ? 'bad' : undefined
    const trial = defined<Trial>({
      ...(count > 0 && placeOf(steps[count - 1]!)),
      end,
      verdict: verdictOf(ran.exitCode),
      ...ran,
    })
    trials.push(trial)
    options.onTrial?.(trial)
    return trial.verdict
  })
  const suspects = status === 'found' || status === 'ambiguous' ? steps.slice(good, bad) : []
  const ends = suspects.length > 0 ? [stateAfter(good), stateAfter(bad)] : [states[0]!, states.at(-1)!]
  const result = defined({ status, candidates: steps.length, trials, labels: labelsOf(ends) })
  if (suspects.length === 0) return { ...result, steps: [] }
  const listed = await listChanges(session, { from, to, isWanted: () => true, env: options.env })
  const changesOf = (suspect: FileStep): BisectResult['steps'][number] => {
    const place = placeOf(suspect)
    const same = listed.find(
      (one) => one.step === place.step && one.before === place.before && one.byUser === place.byUser,
    )
    return same ?? { ...place, files: [] }
  }
  return { ...result, steps: suspects.map(changesOf), ...(await patchBetween(ends[0]!, ends[1]!, options.env)) }
}
