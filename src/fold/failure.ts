// What went wrong, wherever a log says it. Each agent has its own place for that.
import type { SessionEvent } from '../model/events.ts'
import { asCount, asObject, asText, type Fields, isObject, tryParseJson } from '../model/json.ts'
import { isCoreType } from '../model/shapes.ts'

export const NO_REASON = 'The log does not say why.'

/** Providers and their SDKs wrap one error in another. The innermost has the message. */
function messageIn(report: Fields): string {
  const inner = report.error ?? report.failure
  const message = (isObject(inner) ? messageIn(inner) : asText(inner)) || asText(report.message) || asText(report.code)
  return [asCount(report.status), message].filter(Boolean).join(' ')
}

/** An agent may report a provider's whole response, as `400 {"error":…}`. This is the part that a person reads. */
export function failureGist(failure: string): string {
  const [, lead = '', json = ''] = /^([^{]*)(\{.*\})\s*$/s.exec(failure) ?? []
  const message = messageIn(asObject(tryParseJson(json)))
  return message ? lead + message : failure
}

/** In an event that dsl has no name for, such as a line that an import kept. */
function reportedIn({ type, data }: SessionEvent): string | undefined {
  const line = asObject(asObject(data).line ?? data)
  const report = asObject(line.payload ?? line)
  const isReport = /[/_]error$/.test(type) || isObject(report.error) || isObject(report.failure)
  return isReport ? messageIn(report) || NO_REASON : undefined
}

/** The message of the failure that an event reports. A tool's error is its result, and is none of these. */
export function failureOf(event: SessionEvent): string | undefined {
  switch (event.type) {
    case 'request/failed':
      return [event.data.status, event.data.error.message].filter(Boolean).join(' ') || NO_REASON
    case 'assistant/message':
      return event.data.finish === 'error' ? asText(asObject(event.data).errorMessage) || NO_REASON : undefined
    case 'turn/end':
      return (event.data.reason.kind === 'error' && messageIn(event.data.reason)) || undefined
    default:
      return isCoreType(event.type) ? undefined : reportedIn(event)
  }
}
