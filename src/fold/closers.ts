// The events that close a turn which a crash, a fork, a rewind or its own loop has cut short.
import { type EventDraft, messageDraft, type SessionEventMap, type StepRef } from '../model/events.ts'
import { textOf, toBlocks } from '../model/messages.ts'
import type { Facts } from './fold.ts'
import { type PendingCall, type TurnState, unansweredCalls } from './turns.ts'

/** Where a path left another: a fork's boundary, or a rewind event. */
interface Cut {
  seq: number
  reason: 'forked' | 'rewound'
  midTurn?: 'close' | 'continue'
}

const CHECK_FIRST = 'Check for its side effects before you retry.'

export const OUTCOME_UNKNOWN = 'TOOL_OUTCOME_UNKNOWN'
const NOT_STARTED = 'TOOL_NOT_STARTED'

/** Whether a result with this `error.code` came from no tool, and only closes a call. */
export function isMadeUpResult(code: unknown): boolean {
  return code === OUTCOME_UNKNOWN || code === NOT_STARTED
}

/**
 * The code of a result that only closes a call. The import of Codex closes a call that has no output as Codex itself
 * would, with the word "aborted". That result has no code, and is known by its id.
 */
export function madeUpCode({ error, message }: SessionEventMap['tool/result']): string | undefined {
  if (isMadeUpResult(error?.code)) return error!.code
  return /^aborted-\d+$/.test(message.id) && textOf(message.content) === 'aborted' ? OUTCOME_UNKNOWN : undefined
}

/**
 * Why a result is missing. Calls made up to `cutSeq` also exist on another branch. A recorder sees only what is sent.
 * An import makes up no result, since its source's model saw none.
 */
export type Cause = { cutSeq?: number } | 'never-sent' | 'imported'

type Explained = Exclude<Cause, 'imported'>

function explanation({ messageSeq, callSeq }: PendingCall, cause: Explained): string {
  if (cause === 'never-sent') return 'The agent sent the model no result for this call.'
  if (messageSeq! <= (cause.cutSeq ?? -1)) {
    return `The session branched before this call had a result. The other branch may have run the tool. ${CHECK_FIRST}`
  }
  if (callSeq !== undefined)
    return `The run stopped while this tool was running, so its outcome is unknown. ${CHECK_FIRST}`
  return 'The run stopped before this tool started. Nothing was done; call it again if it is still needed.'
}

function missingResult(call: PendingCall, at: StepRef, cause: Explained, index: number): EventDraft {
  const started = call.callSeq !== undefined
  const text = explanation(call, cause)
  const message = {
    id: `no-result-${call.messageSeq}-${index}`,
    role: 'tool',
    toolCallId: call.id,
    isError: true,
    content: toBlocks(text),
    source: { kind: 'tool', callId: call.id },
  } as const
  const error = { code: started ? OUTCOME_UNKNOWN : NOT_STARTED }
  return messageDraft(message, { ...at, error }, { sourceEventSeqs: started ? [call.callSeq!] : undefined })
}

/** The events that answer the open step's calls and end it. */
export function stepClosers(state: TurnState, cause: Cause = {}): EventDraft[] {
  if (!state.inStep) return []
  const at = { turn: state.turn, step: state.step }
  const results =
    cause === 'imported' ? [] : unansweredCalls(state).map((call, index) => missingResult(call, at, cause, index))
  return [...results, { type: 'step/end', data: at }]
}

/** The events that end the open turn and leave a history that providers accept. */
export function turnClosers(state: TurnState, reason: { kind: string }, cause: Cause = {}): EventDraft[] {
  const end = state.inTurn ? [{ type: 'turn/end', data: { turn: state.turn, reason } }] : []
  return [...stepClosers(state, cause), ...end]
}

/** What a writer that finds a turn open must append. Nothing, if that turn was left open for it to continue. */
export function repairClosers({ turns, rewind, activeSeq }: Facts, fork: Cut | undefined): EventDraft[] {
  const cut: Cut | undefined = rewind && rewind.seq > (fork?.seq ?? -1) ? { ...rewind, reason: 'rewound' } : fork
  const justCut = cut !== undefined && activeSeq <= cut.seq
  if (justCut && cut.midTurn === 'continue') return []
  return turnClosers(turns, { kind: justCut ? cut.reason : 'interrupted' }, { cutSeq: cut?.seq })
}
