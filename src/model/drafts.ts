// Makes an event of a draft.
import type { EventDraft, SessionEvent } from './events.ts'
import { type Fields, snapshotJson } from './json.ts'
import { pluginFor } from './registry.ts'
import { checkShape, isCoreType } from './shapes.ts'

/** The well-formed event that a draft becomes at this seq. By default it is frozen, and shares nothing with the draft. */
export function toEvent(draft: EventDraft, seq: number, time: number, takeData = snapshotJson): SessionEvent {
  const { type, data, surfaceOp, sourceEventSeqs, ignorable } = draft
  const plugin = isCoreType(type) ? undefined : pluginFor(type)
  const event: Fields = { seq, type, time, data: data === undefined ? data : takeData(data, 'data') }
  if (surfaceOp !== undefined) event.surfaceOp = snapshotJson(surfaceOp, 'surfaceOp')
  if (sourceEventSeqs !== undefined) event.sourceEventSeqs = snapshotJson(sourceEventSeqs, 'sourceEventSeqs')
  if (ignorable !== undefined || plugin?.ignorable) event.ignorable = ignorable ?? true
  if (draft.secrets !== undefined) event.secrets = snapshotJson(draft.secrets, 'secrets')
  plugin?.validate?.(event.data)
  return checkShape(Object.freeze(event) as SessionEvent)
}
