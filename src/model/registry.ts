// The event types that a program adds.
import { DslError } from './errors.ts'
import type { EventType, SessionEventMap } from './events.ts'
import { isCoreType } from './shapes.ts'

export interface EventTypeOptions<Data> {
  /** Mark every such event `ignorable`, so that readers without the plugin still derive messages. */
  ignorable?: boolean
  /** Called by `append`. Throw to refuse the event. */
  validate?: (data: Data) => void
}

// Global, like the declaration merging that it matches.
const plugins = new Map<string, EventTypeOptions<unknown>>()

/** The run-time half of adding a type to `SessionEventMap`. */
export function registerEventType<T extends EventType>(
  type: T,
  options: EventTypeOptions<SessionEventMap[T]> = {},
): void {
  if (isCoreType(type))
    throw new DslError('USAGE', `${type} is a built-in event type`, { remedy: 'Pick another name.' })
  plugins.set(type, options as EventTypeOptions<unknown>)
}

export function pluginFor(type: string): EventTypeOptions<unknown> | undefined {
  return plugins.get(type)
}

export function pluginTypes(): string[] {
  return [...plugins.keys()]
}

/** A required event of an unknown type might change what the model saw, so nothing may be derived past it. */
export function checkKnownType(type: string, seq: number, allowTypes: readonly string[]): void {
  if (plugins.has(type) || allowTypes.includes(type)) return
  throw new DslError('UNKNOWN_EVENT_TYPE', `the event type "${type}" is unknown and not marked ignorable`, {
    seq,
    remedy: `If it cannot affect messages, pass --allow-type ${type} (library: registerEventType, or the allowTypes option).`,
  })
}
