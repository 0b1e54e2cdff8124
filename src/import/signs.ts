// The signs that a file's lines leave in the events of an import, whichever release made those.
import { timeOf } from '../agents/time.ts'
import { sha256 } from '../io/hash.ts'
import { type EventDraft, isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asList, asObject, isObject, omit, sortedJson } from '../model/json.ts'
import { fieldsOf, type Message } from '../model/messages.ts'

/** The kind of side usage that makes up for tokens that an earlier import has missed. */
export const UNCOUNTED = 'uncounted'

const UUID = 'uuid '

export const isUuid = (sign: string): boolean => sign.startsWith(UUID)

/** A message that was taken from a request has a text that is in no line. */
export function isFromRequest(event: SessionEvent): boolean {
  return isMessageEvent(event) && messageOf(event).source.request !== undefined
}

/** A title that an agent keeps outside its log. It is new although no line is. */
export function isName({ type, data }: EventDraft): boolean {
  return type === 'session/title' && asObject(data).records !== undefined
}

/** An answer's time depends on which of its lines were there. */
function blockSigns({ role, content, toolCallId }: Message, time: number | undefined): string[] {
  return content
    .map(fieldsOf)
    .map(({ id, text, type, arguments: args }) =>
      sha256(JSON.stringify([role, toolCallId, role !== 'assistant' && time, id ?? text ?? type, args])),
    )
}

/** Gives the signs of each event of one log in turn. A uuid counts where it first stands. */
export function signReader(): (event: SessionEvent, origins?: Message[]) => string[] {
  const seen = new Set<unknown>()
  const isFirst = (uuid: unknown): boolean => !seen.has(uuid) && Boolean(seen.add(uuid))
  return (event, origins = []) => {
    const message = isMessageEvent(event) ? messageOf(event) : undefined
    const { line, uuids } = message ? { line: undefined, uuids: message.source.uuids } : asObject(event.data)
    const { uuid, timestamp } = asObject(line)
    if (event.type === 'response/side-usage')
      return event.data.kind === UNCOUNTED ? [] : [`${event.type} ${event.time}`]
    if (isName(event)) return [`name ${sortedJson(omit(asObject(event.data), 'records'))}`]
    // Earlier releases made a title of every summary line.
    const type = (event.type as string) === 'claude-code/summary' ? 'session/title' : event.type
    if (isObject(line) && !uuid) return [`${type} ${timeOf(timestamp)}`]
    const named = (uuid ? [uuid] : asList(uuids)).filter(isFirst).map((one) => UUID + JSON.stringify(one))
    if (!message || event.surfaceOp !== 'append') return named
    const time = uuids ? undefined : event.time
    const own = isFromRequest(event) ? [] : blockSigns(message, time)
    const others = origins.flatMap((origin) => blockSigns(origin, time))
    return [...named, ...own, ...others.filter((sign) => !own.includes(sign))]
  }
}
