// Puts the outcome of a replayed command into words.
import { differenceText, type ReplayDifference } from '../matching/miss.ts'
import { counted } from '../model/words.ts'
import { reportLines } from '../replay/report.ts'
import type { ReplayOutcome } from './types.ts'
import { ruleOption } from './rule-option.ts'

const MAX_SHOWN = 50

function placeOf({ step, session }: ReplayDifference, id: string): string {
  if (step === undefined) return 'the run'
  return `step ${step}${session === id ? '' : ` of ${session}`}`
}

export interface ReplayText {
  /** Each difference, and why the replay stopped if it did. Empty if it passed. */
  errors: string[]
  /** One line that says how it went. */
  summary: string
  /** Where the files came from, which steps were served, and what was translated and passed over. */
  details: string[]
}

function summaryOf({ id, status, calls, live, differences, report: { served = [] } }: ReplayOutcome): string {
  const servedSteps = served.length > 0 ? `, with ${counted(served.length, 'step')} served from the log` : ''
  const replayed = `Replayed ${counted(calls, 'call')} from ${id}${servedSteps}`
  if (status === 'passed')
    return `${replayed}${live ? `, then recorded ${counted(live.calls, 'live call')} in ${live.id}` : ''}.`
  const found = differences.length > 0 ? ` with ${counted(differences.length, 'difference')}` : ''
  return `The replay of ${id} failed${found}, after ${counted(calls, 'call')}${servedSteps}.`
}

/**
 * Puts the result of `replayCommand` into the words that `dsl replay` prints.
 *
 * @example
 * const { errors } = describeReplay(result)
 * assert.equal(result.status, 'passed', errors.join('\n'))
 */
export function describeReplay(outcome: ReplayOutcome): ReplayText {
  const { id, differences, problem, hint, report } = outcome
  // In place, the words for the miss hold its differences already.
  const collected = report.files ? differences : []
  const more = collected.length - MAX_SHOWN
  return {
    errors: [
      ...collected.slice(0, MAX_SHOWN).map((one) => `${placeOf(one, id)} differs ${differenceText(one, ruleOption)}`),
      ...(more > 0 ? [`there are ${counted(more, 'more difference')}`] : []),
      ...(problem ? [problem] : []),
    ],
    summary: summaryOf(outcome),
    details: [...(hint ? [hint] : []), ...reportLines(report, id)],
  }
}
