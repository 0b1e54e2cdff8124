// Compares the tool results of two requests by what they mean: how each call ended, and what it printed.
import { type Action, actionOf } from '../actions/action.ts'
import { type Outcome, outcomeOf, plainOutcome } from '../actions/outcome.ts'
import type { Difference } from '../model/difference.ts'
import { type JsonPath, sameJson } from '../model/json.ts'
import type { CallRules } from './call-rules.ts'
import { withoutMovedCuts } from './cut-output.ts'
import { withoutNoise } from './noise.ts'
import { areInterleavings } from './streams.ts'
import { resultsIn, type WireCall, type WireResult } from './wire-items.ts'

/** A difference in a tool's result. No rule passes over one of the part `outcome`. */
export interface ResultDifference extends Difference {
  call: WireCall
  part: 'outcome' | 'output' | 'notes'
}

/** The keys under which a result has its content and its error flag. */
const CONTENT_KEYS = ['output', 'content', 'functionResponse', 'is_error', 'isError']

type Side = WireResult & { outcome: Outcome }

/** A result that is not the same in both requests. */
export interface ResultPair {
  recorded: Side
  sent: Side
}

/** What a replay knows of a coding agent's run. A program's own tool may have the name of an agent's, and mean another thing. */
export interface AgentRun {
  /** The entries that a listing may show differently. */
  uncaptured: ReadonlySet<string>
  /** The process ids that later commands of the recording name, as `kill 4711` does. */
  pids: ReadonlySet<string>
  /** The command whose output an action reads, if that ran in the background or its output was saved to a file. */
  sourceOf(action: Action): Action | undefined
}

export interface ResultOptions {
  callRules: CallRules
  agentRun?: AgentRun
}

/** How the comparison of the whole request treats a text. */
export interface TextComparer {
  /** Puts labels in the place of what is translated or ignored. */
  plain(text: string): string
  isSame(recorded: string, sent: string): boolean
  withPresentIds(recorded: string): string
  passOver(name: string): void
  /** Whether the agent joins a command's stdout and stderr as they arrive. */
  joinsStreams?: boolean
}

/** Each request repeats all earlier results. This has those that differed in the last one, so that each is compared once. */
export type ComparedResults = ReadonlyMap<string, unknown>

const contentOf = ({ text, isError, others }: WireResult): unknown => [text, isError, others]
const keyOf = ({ call, path }: WireResult): string => `${String(call.id)} ${path.join()}`

/**
 * The results that are not the same in both requests. `repeated` has the paths of those that `before` has, and
 * `compared` is the `before` of the next request.
 * An agent may make up its calls' ids, so results are paired in order unless one request has more of them.
 */
export function changedResults(
  recordedRequest: unknown,
  sentRequest: unknown,
  { agentRun }: ResultOptions,
  before: ComparedResults | undefined,
): { pairs: ResultPair[]; repeated: Set<string>; compared: ComparedResults } {
  const [all, others] = [resultsIn(recordedRequest), resultsIn(sentRequest)]
  const pairs: ResultPair[] = []
  const repeated = new Set<string>()
  const compared = new Map<string, unknown>()
  for (const [at, recorded] of all.entries()) {
    const sent = all.length === others.length ? others[at] : others.find(({ call }) => call.id === recorded.call.id)
    if (!sent || sameJson(contentOf(recorded), contentOf(sent))) continue
    const withOutcome = (result: WireResult): Side => ({
      ...result,
      outcome: agentRun ? outcomeOf(recorded.call, result) : plainOutcome(result),
    })
    const [key, contents] = [keyOf(recorded), [contentOf(recorded), contentOf(sent)]]
    const isRepeated = sameJson(before?.get(key), contents)
    compared.set(key, contents)
    if (isRepeated) for (const field of CONTENT_KEYS) repeated.add([...recorded.path, field].join())
    else pairs.push({ recorded: withOutcome(recorded), sent: withOutcome(sent) })
  }
  return { pairs, repeated, compared }
}

/** Whether a path of the request lies in the content or the error flag of this result. */
export function isInResult(path: JsonPath, { recorded }: ResultPair): boolean {
  const isContent = CONTENT_KEYS.includes(String(path[recorded.path.length]))
  return isContent && recorded.path.every((key, at) => path[at] === key)
}

/** As `git commit` prints it. A commit that is amended within its step is in no snapshot. */
const NEW_COMMIT = /(?<=^\[[^\]\n]{1,300} )[0-9a-f]{7,64}(?=\] )/gm

/** The ids of a result's processes and commits, each with the one that stands in its place now. */
export function idsToPair({ recorded, sent }: ResultPair, { pids }: AgentRun): [recorded: string, sent: string][] {
  const paired = (before: string[], now: string[]): [string, string][] =>
    before.length === now.length ? before.map((id, at) => [id, now[at]!]) : []
  const handlesOf = ({ outcome }: Side): string[] => outcome.handles.filter((handle) => /^[\w-]+$/.test(handle))
  const numbersOf = ({ outcome }: Side): string[] => (pids.size > 0 && outcome.output.match(/\b\d+\b/g)) || []
  const commitsOf = ({ outcome }: Side): string[] => outcome.output.match(NEW_COMMIT) ?? []
  const commits = paired(commitsOf(recorded), commitsOf(sent))
  const named = paired(numbersOf(recorded), numbersOf(sent)).filter(([number]) => pids.has(number))
  return [...paired(handlesOf(recorded), handlesOf(sent)), ...named, ...commits].filter(
    ([before, now]) => before !== now,
  )
}

function endingOf({ isError, outcome: { exitCodes, failed, isRunning } }: Side): string {
  const codes = exitCodes.length > 0 ? `exit code ${exitCodes.join(', ')}` : undefined
  const state = isRunning ? 'still running' : (codes ?? (failed ? 'failure' : 'success'))
  return isError && state !== 'failure' ? `${state}, flagged as an error` : state
}

/** Returns the outputs as they are shown if they differ. Otherwise it names what was passed over. */
function compareOutputs(
  { recorded, sent }: ResultPair,
  action: Action,
  texts: TextComparer,
  run: AgentRun,
): [string, string] | undefined {
  const source = run.sourceOf(action) ?? action
  const { commands } = source
  const context = { ...run, commands: commands.map(({ words }) => words), isSearch: action.kind === 'search' }
  // Claude Code trims a result when it adds a reminder, and timing decides which of several results gets that.
  const outputs = [recorded, sent].map(({ outcome }) => texts.plain(outcome.output).trimEnd()) as [string, string]
  const quiet = withoutNoise(...outputs, context)
  const { recorded: a, present: b } = quiet
  const areCut = recorded.outcome.isTruncated && sent.outcome.isTruncated
  const kinds = quiet.kinds.length > 0 ? quiet.kinds : ["the agent's own counts"]
  if (texts.isSame(a, b)) kinds.forEach(texts.passOver)
  else if (areCut && withoutMovedCuts([a, b]).some((pair) => texts.isSame(...pair)))
    [...quiet.kinds, 'where long output was cut'].forEach(texts.passOver)
  else if (texts.joinsStreams && areInterleavings(source, texts.withPresentIds(a), b))
    [...quiet.kinds, 'the order of stdout and stderr'].forEach(texts.passOver)
  else return [a, b]
  return undefined
}

/** `hasTextDifference` says that the results still differ after translation and the rules for the whole request. */
export function compareResult(
  pair: ResultPair,
  hasTextDifference: boolean,
  texts: TextComparer,
  { callRules, agentRun }: ResultOptions,
): ResultDifference[] {
  const { recorded, sent } = pair
  const { call, path } = recorded
  const found: [part: ResultDifference['part'], a: unknown, b: unknown][] = []
  if (endingOf(recorded) !== endingOf(sent)) found.push(['outcome', endingOf(recorded), endingOf(sent)])
  if (hasTextDifference) {
    const action = actionOf(call)
    const notes = [recorded, sent].map(({ outcome }) => outcome.notes.join('\n')) as [string, string]
    if (!texts.isSame(...notes)) found.push(['notes', ...notes])
    const ownTexts = texts.isSame(recorded.text, sent.text) ? undefined : [recorded.text, sent.text]
    const others = sameJson(recorded.others, sent.others) ? undefined : [recorded.others, sent.others]
    const outputs = (agentRun ? compareOutputs(pair, action, texts, agentRun) : ownTexts) ?? others
    const rule = outputs && callRules.ignoringOutput(agentRun?.sourceOf(action) ?? action)
    if (rule) texts.passOver(rule)
    else if (outputs) found.push(['output', outputs[0], outputs[1]])
  }
  return found.map(([part, a, b]) => ({ path, a, b, call, part }))
}
