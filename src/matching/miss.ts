// Describes how a replay differs from its recording: each place, its words, and the rule that would pass over it.
import { actionOf } from '../actions/action.ts'
import { type Difference, excerpts } from '../model/difference.ts'
import { addTo, formatPath } from '../model/json.ts'
import { type CallRules, patternFor } from './call-rules.ts'
import { type Hunk, hunksOf } from './hunks.ts'
import type { ResultDifference } from './results.ts'
import type { Rule } from './rules.ts'
import { suggestPath, suggestPattern } from './suggestions.ts'

/** Beyond this many places the request is a different request altogether, so more detail would not help. */
const MAX_SHOWN = 50
/** An output or a file is one difference, however many of its lines have changed. */
const MAX_EXCERPTS = 3
const MAX_SUBJECT_CHARS = 200

/** The URL of a call is compared as this field of its body. */
export const URL_FIELD = '(url)'

/** One way in which a replay differs from its recording. */
export interface ReplayDifference {
  /**
   * - `request`: the prompt, the instructions, the tools or the settings.
   * - `outcome`: a tool's exit code or error flag, or the agent's own exit code.
   * - `output`: what a tool printed.
   * - `file`: a file that a step changed.
   * - `git`: `HEAD`, the index, or a commit's files or message.
   */
  kind: 'request' | 'outcome' | 'output' | 'file' | 'git'
  /** The session and the step, as `2.3`. For a result or a file, that is the step whose call caused it. */
  session?: string
  step?: string
  /** A path in the request, a command, or a file's path. */
  subject: string
  /** For a file or git, the commands and tools of its step. */
  calls?: string[]
  /** The first places that differ. The changed words are marked `[[so]]`. */
  excerpts: { recorded: string; replayed: string }[]
  /** The rule that would pass over this difference, where one can do so without hiding others. */
  rule?: Rule
}

function excerptOf(a: unknown, b: unknown): ReplayDifference['excerpts'][number] {
  const [recorded, replayed] = excerpts({ path: [], a, b })
  return { recorded, replayed }
}

const excerptOfHunk = ({ before, a, b, after }: Hunk): ReplayDifference['excerpts'][number] =>
  excerptOf(before + a + after, before + b + after)

/** A text of one word differs as a whole. A URL does not, since a rule for all of it would let any call pass. */
function hunksIn({ a, b, path }: Pick<Difference, 'a' | 'b'> & Partial<Difference>): Hunk[] {
  if (typeof a !== 'string' || typeof b !== 'string') return []
  return path?.[0] === URL_FIELD || /[\s"]/.test(a + b) ? hunksOf(a, b) : []
}

export function excerptsOf(a: unknown, b: unknown): ReplayDifference['excerpts'] {
  const hunks = hunksIn({ a, b })
  return hunks.length > 0 ? hunks.slice(0, MAX_EXCERPTS).map(excerptOfHunk) : [excerptOf(a, b)]
}

/** `texts` are those of the recorded request. Without them no rule is suggested. */
function inRequest(difference: Difference, texts: readonly string[] | undefined): ReplayDifference[] {
  const { path, a, b } = difference
  const place = { kind: 'request', subject: path[0] === URL_FIELD ? 'its URL' : formatPath(path) || 'the top' } as const
  const hunks = hunksIn(difference)
  if (hunks.length === 0) return [{ ...place, excerpts: [excerptOf(a, b)], rule: texts && suggestPath(path) }]
  return hunks.map((hunk) => ({
    ...place,
    excerpts: [excerptOfHunk(hunk)],
    rule: texts && suggestPattern(hunk, texts),
  }))
}

/** `parts` are the differences of one result. */
function inResult(parts: ResultDifference[], callRules: CallRules): ReplayDifference {
  const { call, part: first } = parts[0]!
  const action = actionOf(call)
  const shortened = (text: string, mark: string, spell = (start: string) => start): string =>
    spell(text.slice(0, MAX_SUBJECT_CHARS)) + (text.length > MAX_SUBJECT_CHARS ? mark : '')
  return {
    kind: first === 'outcome' ? 'outcome' : 'output',
    subject: shortened(callRules.labelOf(call.name, action), '…'),
    excerpts: parts.flatMap(({ part, a, b }) =>
      part === 'outcome' ? [{ recorded: String(a), replayed: String(b) }] : excerptsOf(a, b),
    ),
    rule: parts.every(({ part }) => part === 'output')
      ? { output: shortened(callRules.subjectOf(action), '*', patternFor) }
      : undefined,
  }
}

export interface Describing {
  callRules: CallRules
  /**
   * The texts of the recorded request, for suggesting rules on it. A coding agent gets no such rule: what differs in its
   * request is its set-up, which is the thing under test.
   */
  texts?: readonly string[]
  /** Where a difference belongs. `callId` is given for one in a result. */
  placeOf(callId?: unknown): Pick<ReplayDifference, 'session' | 'step'>
}

export function describeDifferences(
  differences: readonly (Difference | ResultDifference)[],
  { callRules, texts, placeOf }: Describing,
): ReplayDifference[] {
  const results = new Map<string, ResultDifference[]>()
  for (const one of differences) if ('part' in one) addTo(results, formatPath(one.path), one)
  const others = differences.filter((one) => !('part' in one)).slice(0, MAX_SHOWN + 1)
  return [
    ...others.flatMap((one) => inRequest(one, texts)).map((one) => ({ ...one, ...placeOf() })),
    ...[...results.values()].map((parts) => ({ ...inResult(parts, callRules), ...placeOf(parts[0]!.call.id) })),
  ]
}

const quote = (subject: string): string => `\`${subject}\``

/** The words for one difference, which go on from "differs". `formatRule` writes a rule as its reader would give it. */
export function differenceText(difference: ReplayDifference, formatRule: (rule: Rule) => string): string {
  const { kind, subject, calls = [], excerpts: places, rule } = difference
  const after = calls.length > 0 ? `, after ${calls.map(quote).join(' and ')}` : ''
  const where = {
    request: `at ${subject}`,
    outcome: `in how ${quote(subject)} ended`,
    output: `in the output of ${quote(subject)}`,
    file: `in the file ${subject}${after}`,
    git: `in ${subject}${after}`,
  }
  const label = kind === 'request' ? 'sent:    ' : 'replayed:'
  return [
    where[kind],
    ...places.flatMap(({ recorded, replayed }) => [`  recorded: ${recorded}`, `  ${label} ${replayed}`]),
    ...(rule ? [`  to allow: ${formatRule(rule)}`] : []),
  ].join('\n')
}

/** The words for all the differences of one request, which go on from "differs from the log". */
export function missText(differences: readonly ReplayDifference[], formatRule: (rule: Rule) => string): string {
  const more = differences.length - MAX_SHOWN
  const texts = differences.slice(0, MAX_SHOWN).map((one) => differenceText(one, formatRule))
  return [...texts, ...(more > 0 ? [`in at least ${more} more places`] : [])].join('\nand ')
}
