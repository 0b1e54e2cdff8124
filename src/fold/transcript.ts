// A run as a person reads it.
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { defined } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import { failureOf } from './failure.ts'
import { Fold } from './fold.ts'

export type TranscriptEntry = { seq: number; time: number } & TranscriptItem

export type TranscriptItem =
  | { kind: 'turn'; turn: number }
  | { kind: 'turn-end'; turn: number; reason: string; error?: string }
  | {
      kind: 'message'
      message: Message
      turn: number
      step: number
      held?: true
      /** Why the model call failed. */
      error?: string
      /** It is the result of a tool run that failed. Not every agent sets the message's `isError` for that. */
      failed?: true
    }
  | { kind: 'replacement'; hides: readonly number[]; message?: Message }
  | { kind: 'edit'; edits: number[] }
  | { kind: 'rewind'; to: number }
  | { kind: 'checkpoint'; name: string }
  | { kind: 'subagent'; session: string; side?: true }
  | { kind: 'failure'; error: string }
  | { kind: 'gap'; reason: string }

function entryOf(event: SessionEvent, fold: Fold, hides: readonly number[]): TranscriptItem | undefined {
  const error = failureOf(event)
  if (isMessageEvent(event)) {
    const message = messageOf(event)
    if (typeof event.surfaceOp === 'object') return { kind: 'replacement', hides, message }
    const { turn, step } = fold.facts.turns
    return defined({ kind: 'message', message, turn, step, held: event.surfaceOp === 'hold' || undefined, error })
  }
  switch (event.type) {
    case 'turn/start':
      return { kind: 'turn', turn: event.data.turn }
    case 'turn/end':
      return defined({ kind: 'turn-end', turn: event.data.turn, reason: event.data.reason.kind, error })
    case 'surface/set':
      return hides.length > 0 ? { kind: 'replacement', hides } : undefined
    case 'surface/edit':
      return { kind: 'edit', edits: event.data.edits.map((edit) => edit.seq) }
    case 'session/rewind':
      return { kind: 'rewind', to: event.data.to }
    case 'checkpoint/created':
      return { kind: 'checkpoint', name: event.data.name }
    case 'agent/subagent-spawned':
      return { kind: 'subagent', session: event.data.session, ...(event.data.side && { side: true }) }
    case 'session/gap':
      return { kind: 'gap', reason: event.data.reason }
    default:
      return error === undefined ? undefined : { kind: 'failure', error }
  }
}

/** The run as a person reads it, from the events of one path. It keeps what replacements hid from the model. */
export class Transcriber {
  readonly fold = new Fold()
  readonly #failedResults: ReadonlySet<number>

  /** `failedResults` are the seqs of the results of tool runs that failed. */
  constructor(failedResults: ReadonlySet<number>) {
    this.#failedResults = failedResults
  }

  take(event: SessionEvent): TranscriptEntry | undefined {
    const { fold } = this
    const { gaps } = fold.facts
    const entry = entryOf(event, fold, fold.apply(event))
    // A lost stretch has one gap event for each seq.
    if (entry?.kind === 'gap' && gaps === fold.facts.gaps) return undefined
    if (entry?.kind === 'message' && this.#failedResults.has(event.seq)) entry.failed = true
    return entry && { seq: event.seq, time: event.time, ...entry }
  }
}

export function* transcriptOf(
  path: Iterable<SessionEvent>,
  failedResults: ReadonlySet<number>,
): Generator<TranscriptEntry> {
  const transcriber = new Transcriber(failedResults)
  for (const event of path) {
    const entry = transcriber.take(event)
    if (entry) yield entry
  }
}

/** What happened, in words, beyond what a message says. Most entries need no remark. */
export function asideOf(entry: TranscriptEntry): string | undefined {
  switch (entry.kind) {
    case 'replacement': {
      const { hides, message } = entry
      const which = hides.length === 1 ? `#${hides[0]}` : `${hides.length} messages (#${hides[0]} to #${hides.at(-1)})`
      return `from here the model no longer sees ${which}${message ? ', but this:' : ''}`
    }
    case 'turn-end':
      if (entry.reason === 'completed') return undefined
      return `turn ${entry.turn} ended: ${entry.reason}${entry.error ? `: ${entry.error}` : ''}`
    case 'edit':
      return `from here the model sees other content for #${entry.edits.join(', #')}`
    case 'rewind':
      return `rewound to #${entry.to}`
    case 'checkpoint':
      return `checkpoint ${entry.name}`
    case 'subagent':
      return `${entry.side ? 'side call' : 'subagent'} ${entry.session}`
    case 'message':
    case 'failure':
      return entry.error && `the model call failed: ${entry.error}`
    case 'gap':
      return `incomplete: ${entry.reason}`
    default:
      return undefined
  }
}
