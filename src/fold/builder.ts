// The one builder: it numbers turns and steps, and turns a list of messages into hold, set and edit events.
import { type EventDraft, type EventMarks, messageDraft, type SessionEvent, type StepRef } from '../model/events.ts'
import { sameJson } from '../model/json.ts'
import { type Message, type ToolCall, toolCallsOf } from '../model/messages.ts'
import { type Cause, stepClosers, turnClosers } from './closers.ts'
import type { Fold } from './fold.ts'
import type { TurnState } from './turns.ts'

/** A log that takes drafts: a live session, or an import in the making. */
export interface DraftLog {
  readonly fold: Fold
  add(draft: EventDraft): SessionEvent
}

/** A message that the context should have. With `seq`, it is on the surface already, though maybe with other content. */
export interface Wanted {
  message: Message
  seq?: number
  /** It is new, and follows all that is on the surface. */
  appends?: boolean
}

export class Builder {
  readonly #log: DraftLog

  constructor(log: DraftLog) {
    this.#log = log
  }

  get turns(): TurnState {
    return this.#log.fold.facts.turns
  }

  /** The latest step, open or not. */
  get step(): StepRef {
    const { turn, step } = this.turns
    return { turn, step }
  }

  startTurn(time?: number): number {
    const turn = this.turns.turn + 1
    this.#log.add({ type: 'turn/start', data: { turn }, time })
    return turn
  }

  startStep(time?: number): StepRef {
    const { turn, step, inTurn } = this.turns
    const next = { turn: inTurn ? turn : turn + 1, step: step + 1 }
    this.#log.add({ type: 'step/start', data: next, time })
    return next
  }

  /** Returns the seq of the `tool/call`. */
  startCall({ id, name, arguments: text }: Omit<ToolCall, 'type'>): number {
    return this.#log.add({ type: 'tool/call', data: { ...this.step, callId: id, name, arguments: text } }).seq
  }

  /** Ends the open step, if there is one, as `closers.ts` says for this cause. */
  endStep(cause?: Cause, time?: number): void {
    for (const draft of stepClosers(this.turns, cause)) this.#log.add({ ...draft, time })
  }

  /** Ends the open turn, if there is one, and first its step. */
  endTurn(kind: string, cause?: Cause, time?: number): void {
    for (const draft of turnClosers(this.turns, { kind }, cause)) this.#log.add({ ...draft, time })
  }

  gap(reason: string): void {
    if (!this.#log.fold.facts.gaps.includes(reason)) this.#log.add({ type: 'session/gap', data: { reason } })
  }

  /** Returns the seq of the message. */
  message(message: Message, fields: object = {}, marks?: EventMarks): number {
    return this.#log.add(messageDraft(message, fields, marks)).seq
  }

  /** Makes these the context from place `from` on, and stores none of them twice. Returns their seqs. */
  arrange(wanted: readonly Wanted[], more: { regrouped?: true } = {}, from = 0): number[] {
    const seqs = wanted.map(
      ({ message, seq, appends }) =>
        seq ?? this.message(message, this.step, { surfaceOp: appends ? 'append' : 'hold' }),
    )
    const { surface } = this.#log.fold
    const seqsIn = (start: number, end?: number): number[] => surface.nodes.slice(start, end).map((node) => node.seq)
    if (!sameJson(seqs, seqsIn(from)))
      this.#log.add({ type: 'surface/set', data: { seqs: [...seqsIn(0, from), ...seqs], ...more } })
    const edits = wanted.flatMap(({ message: { content }, seq }) =>
      seq === undefined || sameJson(surface.find(seq)!.message.content, content) ? [] : [{ seq, content }],
    )
    if (edits.length > 0) this.#log.add({ type: 'surface/edit', data: { edits } })
    return seqs
  }
}

/** The seqs that a summary may replace if the last `keep` messages stay. More stay where a call needs its result. */
export function compactedSpan({ surface: { nodes }, facts }: Fold, keep: number): number[] {
  const first = nodes.findIndex(({ message }) => message.role !== 'system' && message.role !== 'developer')
  const awaited = new Set(facts.turns.pending.map((call) => call.id))
  let end = nodes.length
  while (end > 0 && (nodes.length - end < keep || awaited.size > 0)) {
    const { message } = nodes[--end]!
    if (message.toolCallId !== undefined) awaited.add(message.toolCallId)
    // Results follow their calls, so whatever this message does not account for, no earlier one will.
    if (toolCallsOf(message).length > 0) awaited.clear()
  }
  return first < 0 ? [] : nodes.slice(first, end).map((node) => node.seq)
}
