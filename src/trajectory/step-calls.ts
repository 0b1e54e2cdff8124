// Pairs a tool's result with its call, since what the result means depends on the tool.
import { failedCallIn, isEndEvent } from '../actions/codex-events.ts'
import type { Call } from '../actions/tools.ts'
import type { SessionEvent } from '../model/events.ts'
import { asText } from '../model/json.ts'
import { toolCallsOf } from '../model/messages.ts'
import type { EventFilter } from '../model/stream.ts'

/** Reads a session's events in log order, inherited ones included. */
export type ReadEvents = (from: number, to: number, wanted: EventFilter) => Iterable<SessionEvent>

/** The search for a step's calls goes back this many seqs at a time, so that it parses few answers of earlier steps. */
const WINDOW_SEQS = 16

const startsStep = (type: string): boolean => type === 'step/start' || type === 'turn/start'

const bearsOnCalls: EventFilter = ({ type }) =>
  startsStep(type) ||
  type === 'assistant/message' ||
  type === 'tool/call' ||
  type === 'session/rewind' ||
  isEndEvent(type)

/** `isReportedFailed` says that the agent has logged the call's failure apart from its result. */
export interface LoggedCall extends Call {
  isReportedFailed: boolean
}

function callsIn(event: SessionEvent): [id: string, call: Call][] {
  if (event.type === 'tool/call')
    return [[event.data.callId, { name: asText(event.data.name), arguments: asText(event.data.arguments) }]]
  return event.type === 'assistant/message' ? toolCallsOf(event.data.message).map((call) => [call.id, call]) : []
}

/** The events of the step that is open just before a seq, latest first. The path is followed back across rewinds. */
function* stepBackwards(read: ReadEvents, seq: number): Generator<SessionEvent> {
  for (let to = seq - 1; to >= 0;) {
    const from = Math.max(to - WINDOW_SEQS + 1, 0)
    const events = [...read(from, to, bearsOnCalls)]
    to = from - 1
    for (const event of events.toReversed()) {
      if (startsStep(event.type)) return
      if (event.type === 'session/rewind') {
        to = Math.min(event.data.to, event.seq - 1)
        break
      }
      yield event
    }
  }
}

/** The calls of the open step. It takes events in log order, and may start anywhere in a log. */
export class StepCalls {
  readonly #calls = new Map<string, Call>()
  readonly #failed = new Set<string | undefined>()
  /** False if the step began before the first event that was taken, or a rewind has led back into it. */
  #isComplete = false

  take(event: SessionEvent): void {
    if (startsStep(event.type) || event.type === 'session/rewind') {
      this.#calls.clear()
      this.#failed.clear()
      this.#isComplete = startsStep(event.type)
    }
    for (const [id, call] of callsIn(event)) this.#calls.set(id, call)
    this.#failed.add(failedCallIn(event))
  }

  /** `read` is used only if the step began in an earlier segment, in a fork's parent or before a rewind. */
  callOf({ seq, data }: SessionEvent<'tool/result'>, read: ReadEvents): LoggedCall | undefined {
    const { toolCallId } = data.message
    if (!this.#isComplete) {
      for (const event of stepBackwards(read, seq)) {
        for (const [id, call] of callsIn(event)) if (!this.#calls.has(id)) this.#calls.set(id, call)
        this.#failed.add(failedCallIn(event))
      }
      this.#isComplete = true
    }
    const call = this.#calls.get(toolCallId)
    return call && { ...call, isReportedFailed: this.#failed.has(toolCallId) }
  }
}
