// Finds the step, and the tool calls in it, that changed a file.
import { posix } from 'node:path'
import { type Action, actionOf } from '../actions/action.ts'
import { mayWrite } from '../actions/writes.ts'
import { stepName } from '../fold/turns.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { type LoggedMessage, messageOf } from '../model/events.ts'
import { defined } from '../model/json.ts'
import { toolCallsOf } from '../model/messages.ts'
import { lastAtOrBefore } from '../model/seq-runs.ts'
import type { ChangingCall } from '../model/workspace.ts'
import type { MarkOf } from '../trajectory/marks.ts'

export type Answer = MarkOf<'answer'>

export interface Call {
  call: ChangingCall
  action: Action
}

/** The model's answers in one session, on all branches, with their calls. Only an answer that is asked for is read. */
export class Answers {
  readonly log: StoredSnapshot
  readonly all: Answer[]
  readonly #isSubagent: boolean
  readonly #calls = new Map<Answer, Call[]>()
  #byCallId: Map<string, Answer> | undefined

  constructor(log: StoredSnapshot, isSubagent: boolean) {
    this.#isSubagent = isSubagent
    this.log = log
    this.all = log.marks.filter((mark) => mark.kind === 'answer')
  }

  /** The last answer at or before a seq or a time, and the one after it. */
  around(key: 'seq' | 'time', value: number): [last: Answer | undefined, next: Answer | undefined] {
    const index = lastAtOrBefore(this.all, value, (answer) => answer[key])
    const last = this.all[index]
    return last && last[key] <= value ? [last, this.all[index + 1]] : [undefined, this.all[0]]
  }

  lastWithCall(callId: string): Answer | undefined {
    this.#byCallId ??= new Map(this.all.flatMap((answer) => answer.calls.map(({ id }) => [id, answer])))
    return this.#byCallId.get(callId)
  }

  callsOf(answer: Answer): Call[] {
    if (!this.#calls.has(answer)) {
      const calls = answer.calls.length > 0 ? toolCallsOf(messageOf(this.log.event(answer.seq) as LoggedMessage)) : []
      const subagent = this.#isSubagent ? { session: this.log.id, step: stepName(answer) } : undefined
      this.#calls.set(
        answer,
        calls.map((call) => {
          const action = actionOf(call)
          const command = action.kind === 'command' || action.kind === 'process' ? action.subject : undefined
          return { call: defined({ id: call.id, name: call.name, command, subagent }), action }
        }),
      )
    }
    return this.#calls.get(answer)!
  }
}

/** An edit names its file from the agent's directory or from the root, and a snapshot from the top of the checkout. */
function editsFile({ edits }: Action, path: string): boolean {
  const tails = edits.map((edit) => posix.normalize(edit.replaceAll('\\', '/')).replace(/^(\.\.\/)+/, ''))
  return tails.some((tail) => `/${tail}`.endsWith(`/${path}`) || path.endsWith(`/${tail}`))
}

/**
 * The calls that changed a file, out of those that ran between two snapshots. Where several could have, and the text of
 * none names the file, all of those are returned.
 */
export function callsChanging(paths: readonly string[], calls: readonly Call[]): ChangingCall[] {
  const writing = calls.filter(({ action }) => mayWrite(action))
  const groups = [
    calls.filter(({ action }) => paths.some((path) => editsFile(action, path))),
    writing.filter(({ action }) => paths.some((path) => action.subject.includes(posix.basename(path)))),
    writing,
    // A test run may write a snapshot file, and a hook may write anything after any call.
    calls.filter(({ action }) => action.kind === 'command'),
    calls,
  ]
  return (groups.find((group) => group.length > 0) ?? []).map(({ call }) => call)
}
