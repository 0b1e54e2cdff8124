import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import type { Message } from '../model/messages.ts'
import { checkShape } from '../model/shapes.ts'
import { Fold } from './fold.ts'
import { outlineOf } from './outline.ts'
import { ActivePath } from './path.ts'
import { type Position, resolvePosition } from './position.ts'
import { isSent } from './surface.ts'

/** The messages that the model reads at a position (default: the end), from events in seq order. */
export function deriveMessages(
  events: Iterable<SessionEvent>,
  at?: Position,
  { allowTypes = [] }: { allowTypes?: readonly string[] } = {},
): Message[] {
  const all = Array.from(events, checkShape)
  const outline = outlineOf(all)
  const seq = resolvePosition(at, all.at(-1)?.seq ?? -1, () => outline)
  const path = new ActivePath(outline.rewinds, seq)
  const fold = new Fold()
  for (const event of all) if (path.has(event.seq)) fold.apply(event)
  return fold.checkTypes(allowTypes).surface.messages()
}

/** The message that one event contributes, or null if it contributes none. */
export function deriveEventMessage(event: SessionEvent): Message | null {
  return isMessageEvent(event) && isSent(messageOf(event)) ? messageOf(event) : null
}
