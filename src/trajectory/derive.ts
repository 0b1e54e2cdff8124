// The messages of a log, from events in memory.
import { foldEvents } from '../fold/fold.ts'
import { isSent } from '../fold/surface.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import type { Message } from '../model/messages.ts'
import { checkShape } from '../model/shapes.ts'
import { markOf, rewindsOf } from './marks.ts'
import { type Position, resolvePosition } from './position.ts'

/** The messages that the model reads at a position (default: the end), from events in seq order. */
export function deriveMessages(
  events: Iterable<SessionEvent>,
  at?: Position,
  { allowTypes = [] }: { allowTypes?: readonly string[] } = {},
): Message[] {
  const all = Array.from(events, checkShape)
  const lastSeq = all.at(-1)?.seq ?? -1
  const marks = all.flatMap((event) => markOf(event) ?? [])
  const seq = resolvePosition(at, lastSeq, () => marks)
  return foldEvents(all, rewindsOf(marks), seq).checkTypes(allowTypes).surface.messages()
}

/** The message that one event contributes, or null if it contributes none. */
export function deriveEventMessage(event: SessionEvent): Message | null {
  return isMessageEvent(event) && isSent(messageOf(event)) ? messageOf(event) : null
}
