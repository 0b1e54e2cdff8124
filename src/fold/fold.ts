// The state of a session after the events of one path.
import { isMessageEvent, type SessionEvent } from '../model/events.ts'
import { checkKnownType } from '../model/registry.ts'
import { isCoreType } from '../model/shapes.ts'
import { ActivePath, type Rewind } from './path.ts'
import { NOTHING_HIDDEN, Surface } from './surface.ts'
import { nextTurnState, NO_TURNS, type TurnState } from './turns.ts'

/** The part of the state that holds no event content. Plain data, replaced and never changed. */
export interface Facts {
  readonly turns: TurnState
  /** The last event that moved a turn on or changed the surface. */
  readonly activeSeq: number
  /** The last rewind on this path. */
  readonly rewind?: { readonly seq: number; readonly midTurn?: 'close' | 'continue' }
  /** Why the history is not all that the model saw. */
  readonly gaps: readonly string[]
  /** Each type that is neither built in nor ignorable, with its first seq. */
  readonly requiredTypes: readonly (readonly [type: string, seq: number])[]
}

/**
 * The one fold: the state of a session after the events of one path.
 * It never looks back, so whoever feeds it a `session/rewind` first brings it to the state at that rewind's target.
 */
export class Fold {
  surface = new Surface()
  facts: Facts = { turns: NO_TURNS, activeSeq: -1, gaps: [], requiredTypes: [] }
  header: SessionEvent<'request/header'> | undefined
  /** The last attempt at a model call. */
  sent: SessionEvent<'request/sent'> | undefined
  /** The last one that was recorded from the wire, and its header. The surface's shapes are in its format. */
  recorded: { header: SessionEvent<'request/header'>; sent: SessionEvent<'request/sent'> } | undefined

  /** Returns the seqs that the event takes off the surface. If it throws, nothing has changed. */
  apply(event: SessionEvent): readonly number[] {
    if (event.type === 'assistant/chunk') return NOTHING_HIDDEN
    const hidden = this.#changeSurface(event)
    const turns = nextTurnState(this.facts.turns, event)
    if (hidden || turns !== this.facts.turns) this.facts = { ...this.facts, turns, activeSeq: event.seq }
    else this.#note(event)
    return hidden ?? NOTHING_HIDDEN
  }

  /** Call before deriving model input. */
  checkTypes(allowTypes: readonly string[]): this {
    for (const [type, seq] of this.facts.requiredTypes) checkKnownType(type, seq, allowTypes)
    return this
  }

  clone(): Fold {
    return Object.assign(new Fold(), this, { surface: this.surface.clone() })
  }

  #changeSurface(event: SessionEvent): readonly number[] | undefined {
    if (isMessageEvent(event)) return this.surface.add(event)
    if (event.type === 'surface/set') return this.surface.set(event)
    if (event.type !== 'surface/edit') return undefined
    this.surface.edit(event)
    return NOTHING_HIDDEN
  }

  #note(event: SessionEvent): void {
    const { facts } = this
    if (event.type === 'request/header') this.header = event
    else if (event.type === 'request/sent') {
      this.sent = event
      if (event.data.wire && this.header) this.recorded = { header: this.header, sent: event }
      this.surface.reshape(event)
      this.facts = { ...facts, activeSeq: event.seq }
    } else if (event.type === 'session/rewind') {
      this.facts = { ...facts, rewind: { seq: event.seq, midTurn: event.data.midTurn } }
    } else if (event.type === 'session/gap') {
      if (!facts.gaps.includes(event.data.reason)) this.facts = { ...facts, gaps: [...facts.gaps, event.data.reason] }
    } else if (!event.ignorable && !isCoreType(event.type)) {
      if (facts.requiredTypes.some(([type]) => type === event.type)) return
      this.facts = { ...facts, requiredTypes: [...facts.requiredTypes, [event.type, event.seq]] }
    }
  }
}

/** The state just after a seq, from all the events of a log, or from those that follow a state. */
export function foldEvents(
  events: Iterable<SessionEvent>,
  rewinds: readonly Rewind[],
  seq: number,
  fold = new Fold(),
): Fold {
  const path = new ActivePath(rewinds, seq)
  for (const event of events) if (path.has(event.seq)) fold.apply(event)
  return fold
}
