// `dsl bisect`
import { inert } from '../../model/inert.ts'
import { counted } from '../../model/words.ts'
import { bisect, type BisectResult, describeFiles, type NewCheckoutOptions, type Trial } from '../../run/index.ts'
import { continueCommand } from '../../run/origin.ts'
import type { Store } from '../../store/store.ts'
import { changeLines, patchLines, placeText } from '../changes-text.ts'
import { locate, type OneSession } from '../locate.ts'
import { note, noteError, noteWarning, wrapped } from '../notes.ts'
import { colour, printJsonLines, printLines } from '../output.ts'
import { onThisTerminal } from '../running.ts'

interface Args extends OneSession, NewCheckoutOptions {
  good?: string
  bad?: string
  '--'?: string[]
}

const VERDICTS = { good: 'passes', bad: 'fails', skip: 'cannot tell', abort: 'aborts' }

function endText(end: 'good' | 'bad', args: Args): string {
  return args[end] ?? (end === 'good' ? 'the start' : 'the end')
}

function trialText(trial: Trial, args: Args): string {
  const where = trial.end ? `At ${endText(trial.end, args)}` : `After ${placeText(trial)}`
  return `${where}, the command ${VERDICTS[trial.verdict]}${trial.exitCode === 0 ? '' : ` (exit code ${trial.exitCode})`}.`
}

function problemText({ status, trials }: BisectResult, args: Args): string | undefined {
  const [good, bad] = [endText('good', args), endText('bad', args)]
  if (status === 'no-changes') return `no step changed a file between ${good} and ${bad}.`
  if (status === 'aborted') return `the command exited with ${trials.at(-1)!.exitCode}, which ends the search.`
  if (status === 'end-skipped')
    return 'the command cannot tell at one of the ends. Give other ends with --good and --bad.'
  if (status === 'bad-passes')
    return `the ends do not differ: the command passes at both ${good} and ${bad}. If the run has changed its own tests, give yours with --with.`
  if (status !== 'good-fails') return undefined
  return trials[1]!.verdict === 'good'
    ? `the command fails at ${good} and passes at ${bad}, so no step broke it.`
    : `the ends do not differ: the command fails at both ${good} and ${bad}. If it needs a file that the session does not have, give that with --with. If it passes later, give that step with --good.`
}

function answerLines(
  { status, steps, patch = '', trials, candidates }: BisectResult,
  store: Store,
  id: string,
): string[] {
  const places = steps.map(placeText).join(', ')
  const effort = `(${counted(trials.length, 'trial')}, of ${counted(candidates, 'step')} that changed files)`
  const heading =
    status === 'found'
      ? `The command first fails after ${places} ${effort}.`
      : `The command first fails after one of these, between which it cannot tell: ${places} ${effort}.`
  const step = steps.find((one) => one.step)?.step
  const retry = step
    ? ['', 'Try it again, from the files of that time:', `  ${continueCommand(store, id)} --at ${step}`]
    : []
  return [
    ...wrapped(heading).map(colour.bold),
    ...changeLines(steps),
    ...(patch ? ['', ...patchLines(patch)] : []),
    ...retry.map(inert),
  ]
}

export async function run(args: Args): Promise<number> {
  const { store, id } = await locate(args, args.session)
  const { good, bad, link, '--': command = [] } = args
  const said = new Set<string>()
  const onTrial = (trial: Trial): void => {
    for (const line of describeFiles({ sources: trial.sources }).filter((one) => !said.has(one))) {
      said.add(line)
      note(line)
    }
    note(trialText(trial, args))
  }
  return onThisTerminal(
    async ({ cwd, env, signal, stderr }) => {
      const options = { command, good, bad, with: args.with, link, cwd, env, signal, onTrial, stdout: stderr, stderr }
      const result = await bisect(store, id, options)
      const problem = problemText(result, args)
      if (args.json) await printJsonLines([result])
      else if (!problem) await printLines(answerLines(result, store, id))
      if (problem) noteError(problem)
      const { unconfirmed = [], unknown = [], guessedCommit } = result.labels ?? {}
      const doubtful = [
        ...unconfirmed.map((path) => `${path} (unconfirmed)`),
        ...unknown.map((path) => `${path} (unknown)`),
        ...(guessedCommit
          ? [`all those of ${guessedCommit.slice(0, 7)} (a guess at the commit that the run started from)`]
          : []),
      ]
      if (doubtful.length > 0)
        noteWarning(`this answer rests on rebuilt files that are not confirmed: ${doubtful.join(', ')}.`)
      return result.status === 'found' ? 0 : 1
    },
    { leavesInterrupt: false },
  )
}
