// A tool call and its result in words, for any text that a person reads.
import { type Action, actionOf, type Call } from '../actions/action.ts'
import { type Outcome, outcomeOf } from '../actions/outcome.ts'
import { inputOf } from '../actions/tools.ts'
import { isObject } from '../model/json.ts'
import { type Message, textOf } from '../model/messages.ts'

function fieldLines(label: string, value: unknown): string[] {
  const isNested = (item: unknown): boolean => typeof item === 'object' && item !== null
  if (Array.isArray(value) && !value.some(isNested)) return fieldLines(label, value.join(', '))
  const lines = isNested(value) ? nestedLines(value) : String(value).split('\n')
  return lines.length === 1 ? [`${label} ${lines[0]}`] : [label, ...lines.map((line) => `  ${line}`)]
}

function nestedLines(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldLines('-', item))
  return isObject(value) ? Object.entries(value).flatMap(([key, field]) => fieldLines(`${key}:`, field)) : []
}

/** A call's arguments as `name: value`, with no quotes or escapes. One whose value is `shown` is left out. */
export function argumentsText(call: Call, shown?: string): string {
  const input = inputOf(call)
  if (typeof input === 'string') return input === shown ? '' : input
  return nestedLines(Object.fromEntries(Object.entries(input).filter(([, value]) => value !== shown))).join('\n')
}

/** A call's command, file, pattern or URL. Undefined for a call that has none of these. */
export function subjectOf(call: Call, { subject }: Action = actionOf(call)): string | undefined {
  return subject === `${call.name} ${call.arguments}`.trim() ? undefined : subject
}

export function resultOutcome(call: Call, { content, isError }: Message): Outcome {
  return outcomeOf(call, { text: textOf(content), isError })
}
