// Compares the tool results of two requests by what they mean: how each call ended, and what it printed.
import { actionOf } from '../actions/action.ts'
import { type Outcome, outcomeOf } from '../actions/outcome.ts'
import type { Difference } from '../model/difference.ts'
import { type JsonPath, sameJson } from '../model/json.ts'
import { withoutNoise } from './noise.ts'
import type { CallRules } from './call-rules.ts'
import { resultsIn, type WireCall, type WireResult } from './wire-items.ts'

/** A difference in a tool's result. No rule passes over one of the part `outcome`. */
export interface ResultDifference extends Difference {
  call: WireCall
  part: 'outcome' | 'output' | 'notes'
}

/** A result that is not the same in both requests. */
export interface ResultPair {
  recorded: WireResult & { outcome: Outcome }
  sent: WireResult & { outcome: Outcome }
}

export interface ResultOptions {
  callRules: CallRules
  /**
   * The entries that a listing may show differently. Without this, no noise is taken out: dsl knows what the tools of a
   * coding agent mean, and a program's own tool may have the same name.
   */
  uncaptured?: ReadonlySet<string>
}

/** How the comparison of the whole request treats a text. */
export interface TextComparer {
  /** Puts labels in the place of what is translated or ignored. */
  plain(text: string): string
  isSame(recorded: string, sent: string): boolean
  passOver(name: string): void
}

/** An agent may make up its calls' ids, so results are paired in order unless one request has more of them. */
export function changedResults(recordedRequest: unknown, sentRequest: unknown): ResultPair[] {
  const [all, others] = [resultsIn(recordedRequest), resultsIn(sentRequest)]
  return all.flatMap((recorded, at) => {
    const sent = all.length === others.length ? others[at] : others.find(({ call }) => call.id === recorded.call.id)
    const contentOf = ({ text, isError, others: parts }: WireResult): unknown => [text, isError, parts]
    if (!sent || sameJson(contentOf(recorded), contentOf(sent))) return []
    const withOutcome = (result: WireResult): ResultPair['sent'] => ({
      ...result,
      outcome: outcomeOf(recorded.call, result),
    })
    return { recorded: withOutcome(recorded), sent: withOutcome(sent) }
  })
}

/** Whether a path of the request lies in the content or the error flag of this result. */
export function isInResult(path: JsonPath, { recorded }: ResultPair): boolean {
  return (
    recorded.path.every((key, at) => path[at] === key) && recorded.keys.includes(String(path[recorded.path.length]))
  )
}

function endingOf({ isError, outcome: { exitCodes, failed, isRunning } }: ResultPair['sent']): string {
  const codes = exitCodes.length > 0 ? `exit code ${exitCodes.join(', ')}` : undefined
  const state = isRunning ? 'still running' : (codes ?? (failed ? 'failure' : 'success'))
  return isError ? `${state}, flagged as an error` : state
}

/** `hasTextDifference` says that the results still differ after translation and the rules for the whole request. */
export function compareResult(
  pair: ResultPair,
  hasTextDifference: boolean,
  texts: TextComparer,
  { callRules, uncaptured }: ResultOptions,
): ResultDifference[] {
  const { recorded, sent } = pair
  const { call, path } = recorded
  const differences: ResultDifference[] = []
  const add = (part: ResultDifference['part'], a: unknown, b: unknown): unknown =>
    differences.push({ path, a, b, call, part })
  if (endingOf(recorded) !== endingOf(sent)) add('outcome', endingOf(recorded), endingOf(sent))
  if (!hasTextDifference) return differences
  const notes = [recorded, sent].map(({ outcome }) => outcome.notes.join('\n')) as [string, string]
  if (!texts.isSame(...notes)) add('notes', ...notes)
  const action = actionOf(call)
  const outputs = [recorded, sent].map(({ outcome }) => texts.plain(outcome.output)) as [string, string]
  const context = { commands: action.commands.map(({ words }) => words), isSearch: action.kind === 'search' }
  const quiet = uncaptured
    ? withoutNoise(...outputs, { ...context, uncaptured })
    : { recorded: recorded.outcome.output, present: sent.outcome.output, kinds: [] }
  const isSameText = texts.isSame(quiet.recorded, quiet.present)
  if (isSameText && sameJson(recorded.others, sent.others)) {
    for (const kind of quiet.kinds) texts.passOver(kind)
    if (differences.length > 0 || quiet.kinds.length > 0) return differences
    if (uncaptured) texts.passOver("the agent's own counts")
    else add('output', recorded.text, sent.text)
    return differences
  }
  const rule = callRules.ignoringOutput(action)
  if (rule) texts.passOver(rule)
  else if (isSameText) add('output', recorded.others, sent.others)
  else add('output', quiet.recorded, quiet.present)
  return differences
}
