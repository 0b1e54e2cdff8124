// Finds the first step after which a command fails, by running it on the files of several positions.
import { stepName } from '../fold/turns.ts'
import { DslError } from '../model/errors.ts'
import { defined } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import { listChanges } from '../workspace/changes.ts'
import { labelsOf } from '../workspace/labels.ts'
import type { FileState } from '../workspace/session-files.ts'
import { type FileStep, FileSteps } from '../workspace/steps.ts'
import { patchBetween, sessionFiles, spanOf, withRepository } from './files.ts'
import { resolveCommand } from './invocation.ts'
import { search, type Verdict } from './search.ts'
import { Trials } from './trials.ts'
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
  const runner = new Trials(id, command, options)
  const { status, good, bad } = await search(steps.length, async (count) => {
    const ran = await runner.run(stateAfter(count))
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
  }).finally(() => runner.end())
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
