// How a tool call ended, told from its result.
import { asObject } from '../model/json.ts'
import { decodeScriptOutput, isCodexFailure, readCodexResult } from './codex-result.ts'
import { type Notice, noticesFor } from './notices.ts'
import { type Call, type Input, inputOf, toolKindOf } from './tools.ts'

export interface Outcome {
  /** The result has the error flag, a non-zero exit code, or the agent's wording for a failure. */
  failed: boolean
  /** Each exit code that the result states, in order. A script may state several, and opencode states none. */
  exitCodes: number[]
  /** The tool's own output, decoded, without the agent's framing and counts. */
  output: string
  /** What the agent added that is no output, such as reminders and hooks' feedback. A replay compares it exactly. */
  notes: string[]
  /** The command goes on in the background. */
  isRunning: boolean
  /** The agent left part of the output out. Where it cuts depends on the length of what came before. */
  isTruncated: boolean
  /** What later calls may use to refer to this one: the id of a process, cell or task, and the file that holds its output. */
  handles: string[]
}

export interface Result {
  /** The result's text blocks, joined by newlines. */
  text: string
  isError?: boolean
}

/** What stands in an `output` where the agent has cut its middle or its start out. */
export const CUT_MARK =
  /…truncated…|\.\.\. \[… (?:characters|lines) truncated\] \.\.\.|^\.\.\.output truncated\.\.\.\n\n.*/

/** A little less than Claude Code's limit, since the size of the part that it has cut out can only be estimated. */
const MAX_FAILED_OUTPUT_BYTES = 29_500

const REMINDER_START = '<system-reminder>'
const REMINDER_END = '</system-reminder>'

/** The names of Codex's tools whose results are framed. */
const FRAMED =
  /^(?:exec_command|write_stdin|shell_command|shell|local_shell|container\.exec|unified_exec|apply_patch|exec|wait|codemode)$/

function takeReminders(outcome: Outcome): void {
  const reminders: string[] = []
  for (let text = outcome.output.trimEnd(); text.endsWith(REMINDER_END); text = outcome.output.trimEnd()) {
    const start = text.lastIndexOf(REMINDER_START)
    if (start < 0 || (start > 0 && text[start - 1] !== '\n')) break
    reminders.push(text.slice(start))
    outcome.output = text.slice(0, Math.max(0, start - (text[start - 2] === '\n' ? 2 : 1)))
  }
  outcome.notes = reminders.toReversed()
}

/** The id of the call whose command in the background has ended, if a text is Claude Code's notice of that. */
export function notifiedCall(text: string): string | undefined {
  return /^<task-notification>\n.*\n<tool-use-id>(.{1,200})<\/tool-use-id>$/m.exec(text)?.[1]
}

/** A result's text without some of the reminders at its end. */
export function withoutReminders(text: string, isDropped: (reminder: string) => boolean): string {
  const outcome = plainOutcome({ text })
  takeReminders(outcome)
  const kept = outcome.notes.filter((note) => !isDropped(note))
  return kept.length < outcome.notes.length ? [outcome.output, ...kept].join('\n\n') : text
}

/** The text of a match, with an ellipsis for each named group. */
function withoutGroups(match: RegExpExecArray): string {
  const spans = Object.values(match.indices?.groups ?? {}).filter((span) => span !== undefined)
  let text = match[0]
  for (const [start, end] of spans.toReversed())
    text = `${text.slice(0, start - match.index)}…${text.slice(end - match.index)}`
  return text
}

function takeNotice(outcome: Outcome, { pattern, role, means }: Notice): void {
  const text = outcome.output
  const matches = pattern.global ? [...text.matchAll(pattern)] : [pattern.exec(text)].filter((match) => match !== null)
  let [kept, end] = ['', 0]
  for (const match of matches) {
    const { code, id, path } = match.groups ?? {}
    if (code) outcome.exitCodes.push(Number(code))
    outcome.handles.push(...[id, path].filter((handle) => handle !== undefined))
    outcome.failed ||= means === 'failed'
    outcome.isRunning ||= means === 'running'
    outcome.isTruncated ||= role === 'cut' || match.groups?.count !== undefined
    if (role === 'note') outcome.notes.unshift(withoutGroups(match).trimStart())
    kept += text.slice(end, match.index) + (role === 'cut' ? withoutGroups(match) : '')
    end = match.index + match[0].length
  }
  // Claude Code drops the end of a failed command's long output without a word, before it cuts the middle out.
  const cutChars = role === 'cut' ? Number(matches[0]?.groups?.count) : NaN
  const hasLostEnd =
    cutChars > 0 && new TextEncoder().encode(text).length * (1 + cutChars / text.length) >= MAX_FAILED_OUTPUT_BYTES
  outcome.output = kept + text.slice(end) + (hasLostEnd ? '…truncated…' : '')
}

/** Returns whether the result was framed as Codex frames it. */
function takeCodexFraming(outcome: Outcome, call: Call, input: Input): boolean {
  const name = call.name.toLowerCase()
  const kind = toolKindOf(call, input)
  const isForeign = kind === 'mcp' || kind === 'unknown'
  const result = FRAMED.test(name) || isForeign ? readCodexResult(outcome.output) : undefined
  if (!result) return false
  // `wait` goes on with a script whose source it does not repeat.
  if (kind === 'script' || name === 'wait') decodeScriptOutput(result, call.arguments)
  outcome.output = result.output
  outcome.exitCodes = result.exitCodes
  outcome.handles = result.running
  outcome.isRunning = result.running.length > 0
  outcome.isTruncated = result.isCut
  outcome.failed ||= result.failed || (isForeign && isCodexFailure(result.output))
  return true
}

/**
 * Whether the tool is one of Codex's that has no other result than a framed one or an error message. A program's own
 * tool may have the same name, and most likely takes just a `command`.
 */
function isAlwaysFramed({ name }: Call, input: Input): boolean {
  const takesOnlyCommand = Object.keys(asObject(input)).join() === 'command'
  return /^(?:exec_command|write_stdin|shell_command)$/i.test(name) && !takesOnlyCommand
}

/** For a result without the error flag, for which some formats have no place. */
function isWordedAsFailure({ output }: Outcome, call: Call, input: Input): boolean {
  // Only Claude Code's names have capitals, and it flags every failure.
  if (/^[A-Z]/.test(call.name) && toolKindOf(call, input) !== 'unknown') return false
  if (isAlwaysFramed(call, input)) return true
  if (FRAMED.test(call.name) || call.name === 'view_image') return isCodexFailure(output)
  const kind = toolKindOf(call, input)
  // The result of these may be a file's own first line. dsh's `read`, which takes `file_path`, numbers the lines.
  const isVerbatim = /^(?:command|process|search)$/.test(kind) || (kind === 'read' && !('file_path' in asObject(input)))
  return !isVerbatim && (output.startsWith('Error: ') || isCodexFailure(output))
}

/** The outcome of a tool whose wording dsl does not know. */
export function plainOutcome({ text, isError = false }: Result): Outcome {
  return { failed: isError, exitCodes: [], output: text, notes: [], isRunning: false, isTruncated: false, handles: [] }
}

function read(call: Call, result: Result): Outcome {
  const outcome = plainOutcome(result)
  const input = inputOf(call)
  if (!takeCodexFraming(outcome, call, input)) {
    takeReminders(outcome)
    for (const notice of noticesFor(call, input, result.isError)) takeNotice(outcome, notice)
    outcome.failed ||= result.isError === undefined && isWordedAsFailure(outcome, call, input)
  }
  outcome.failed ||= outcome.exitCodes.some((code) => code !== 0)
  outcome.handles = [...new Set(outcome.handles)]
  return outcome
}

/** Never throws. A result that is too large for a regular expression is all output. */
export function outcomeOf(call: Call, result: Result): Outcome {
  try {
    return read(call, result)
  } catch {
    return plainOutcome(result)
  }
}
