// A run at a glance: its prompts, and one row for each call. `show --steps` and a fixture's text both print this.
import { actionOf, type ActionKind, type Call } from '../actions/action.ts'
import { diffsOf } from '../actions/call-diff.ts'
import { madeUpCode } from '../fold/closers.ts'
import { failureOf } from '../fold/failure.ts'
import { blockGist } from '../fold/gist.ts'
import { stepName } from '../fold/turns.ts'
import type { SessionEvent, StepRef } from '../model/events.ts'
import { literal } from '../model/inert.ts'
import { addTo, asObject, asText, defined, omit } from '../model/json.ts'
import { isMedia, type Message, textOf, toolCallsOf } from '../model/messages.ts'
import type { ChangedFile, FileChange, StepChanges } from '../model/workspace.ts'
import { argumentsText, resultOutcome, subjectOf } from './call-text.ts'
import { promptParts } from './prompt-parts.ts'

export interface PromptRow {
  kind: 'prompt'
  seq: number
  text: string
}

export interface CallRow {
  kind: 'call'
  seq: number
  step: string
  callId: string
  tool: string
  action: ActionKind
  /** The command, file, pattern or URL. A call that waits for a command has that in parentheses, and any other its arguments. */
  subject: string
  /** `running` is a command that went on in the background, and `none` a call that has no result. */
  outcome: 'ok' | 'failed' | 'running' | 'none'
  /** The first exit code that is not 0. */
  exitCode?: number
  /** With `byStep`, another call of the same step may have made the change. */
  files: (FileChange & { byStep?: true })[]
}

/** An answer that calls no tool, or a model call that failed. */
export interface AnswerRow {
  kind: 'answer' | 'failure'
  seq: number
  step: string
  text: string
}

export type OutlineRow = PromptRow | CallRow | AnswerRow

/** The changes that a call's own arguments state. What a command removes may be a directory, or not be there at all. */
function statedChanges(call: Call, row: CallRow, { data }: SessionEvent<'tool/result'>): FileChange[] {
  const { content, isError } = data.message
  return diffsOf(call, { text: textOf(content), isError, meta: data.meta })
    .filter(({ status }) => row.action === 'edit' || status !== 'deleted')
    .map((diff) => defined(omit(diff, 'texts')))
}

/** Takes the events of one path in order. */
export class Outliner {
  readonly rows: OutlineRow[] = []
  readonly #failedResults: ReadonlySet<number>
  /** The calls that have no result yet, by id. */
  readonly #awaited = new Map<string, { call: Call; row: CallRow }>()
  /** The commands that went on in the background, by each id that a later call may name them with. */
  readonly #running = new Map<string | undefined, string>()

  constructor(failedResults: ReadonlySet<number>) {
    this.#failedResults = failedResults
  }

  take(event: SessionEvent): void {
    // Replacements and held messages restate history.
    if (event.surfaceOp !== undefined && event.surfaceOp !== 'append') return
    const { seq } = event
    switch (event.type) {
      case 'user/message':
        return this.#addPrompt(seq, event.data)
      case 'assistant/message':
        return this.#addAnswer(event)
      case 'tool/call': {
        const { callId, name, arguments: text } = event.data
        if (this.#awaited.has(callId)) return
        return this.#addCall(seq, event.data, callId, { name: asText(name), arguments: asText(text) })
      }
      case 'tool/result':
        return this.#addResult(event)
      case 'request/failed':
        return void this.rows.push({ kind: 'failure', seq, step: stepName(event.data), text: failureOf(event) ?? '' })
    }
  }

  #addPrompt(seq: number, message: Message): void {
    const media = message.source.kind === 'user' ? message.content.filter(isMedia).map(blockGist) : []
    const text = [promptParts(message).typed, ...media].filter(Boolean).join('\n')
    if (text) this.rows.push({ kind: 'prompt', seq, text })
  }

  #addAnswer(event: SessionEvent<'assistant/message'>): void {
    const { seq, data } = event
    const calls = toolCallsOf(data.message)
    for (const call of calls) this.#addCall(seq, data, call.id, call)
    const failure = failureOf(event)
    const text = failure ?? (calls.length > 0 ? '' : textOf(data.message.content).trim())
    if (text) this.rows.push({ kind: failure ? 'failure' : 'answer', seq, step: stepName(data), text })
  }

  #addCall(seq: number, step: StepRef, callId: string, call: Call): void {
    const action = actionOf(call)
    const command = this.#running.get(action.process)
    const row: CallRow = {
      kind: 'call',
      seq,
      step: stepName(step),
      callId,
      tool: call.name,
      action: action.kind,
      subject: subjectOf(call, action) ?? (command ? `(${command})` : argumentsText(call)),
      outcome: 'none',
      files: [],
    }
    this.rows.push(row)
    this.#awaited.set(callId, { call, row })
  }

  #addResult(event: SessionEvent<'tool/result'>): void {
    const { message, meta } = event.data
    const { call, row } = this.#awaited.get(message.toolCallId) ?? {}
    this.#awaited.delete(message.toolCallId)
    if (!call || !row || madeUpCode(event.data)) return
    const { exitCodes, isRunning, handles } = resultOutcome(call, message)
    const hasFailed = this.#failedResults.has(event.seq)
    // opencode's import keeps the exit code beside the message.
    const exitCode = [...exitCodes, asObject(meta).exit].find((code) => typeof code === 'number' && code !== 0)
    row.outcome = hasFailed ? 'failed' : isRunning ? 'running' : 'ok'
    if (typeof exitCode === 'number') row.exitCode = exitCode
    if (row.action === 'command') for (const handle of handles) this.#running.set(handle, row.subject)
    if (!hasFailed && row.action !== 'read') row.files = statedChanges(call, row, event)
  }
}

/** The calls of a step that may have changed a file. What a subagent changed goes to the call that started it. */
function causesOf({ calls }: ChangedFile, rows: CallRow[]): CallRow[] {
  const own = rows.filter(({ callId }) => calls.some(({ id, subagent }) => !subagent && id === callId))
  const delegating = rows.filter(({ action }) => action === 'subagent')
  return [own, delegating].find((group) => group.length > 0) ?? rows
}

/**
 * Replaces the changes that calls state with those that the working files show, which include a shell command's. A call
 * of which the files show nothing, such as an edit outside the checkout, keeps what it states.
 */
export function withChanges(rows: readonly OutlineRow[], changes: readonly StepChanges[]): OutlineRow[] {
  const callsByStep = new Map<string | undefined, CallRow[]>()
  for (const row of rows) if (row.kind === 'call') addTo(callsByStep, row.step, row)
  const shown = new Map<OutlineRow, CallRow['files']>()
  for (const { step, files } of changes) {
    for (const file of files) {
      const causes = causesOf(file, callsByStep.get(step) ?? [])
      const [first, ...others] = causes
      // The files show only the sum of several edits in one step, and each edit states its own share.
      const areAllStated = others.length > 0 && causes.every((row) => row.action === 'edit' && row.files.length > 0)
      if (!first || areAllStated) continue
      for (const other of others) shown.set(other, shown.get(other) ?? [])
      addTo(shown, first, { ...omit(file, 'calls'), ...(others.length > 0 && { byStep: true as const }) })
    }
  }
  return rows.map((row) => (shown.has(row) ? { ...row, files: shown.get(row)! } : row))
}

export function outcomeText({ outcome, exitCode }: CallRow): string {
  if (outcome === 'none') return 'no result'
  return outcome === 'failed' && exitCode !== undefined ? `exit ${exitCode}` : outcome
}

/** Takes a directory off the start of each path in a text that lies in it. */
export function withoutDirectory(text: string, dir: string | undefined): string {
  if (!dir || dir.length < 2) return text
  const inside = new RegExp(`(?<![^\\s'"=])${literal(dir)}[/\\\\](?=[^\\s'"])`, 'g')
  return text.replace(inside, '')
}
