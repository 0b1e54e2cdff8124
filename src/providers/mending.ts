// Mends what a log can hold and a provider would refuse, the same way each time.
import type { ToolSchema } from '../model/events.ts'
import { isObject, tryParseJson } from '../model/json.ts'
import { type ContentBlock, fieldsOf, type Message, toBlocks, type ToolCall, toolCallsOf } from '../model/messages.ts'
import { PLACEHOLDER } from '../secrets/secret.ts'
import { makerOf } from './models.ts'
import type { CallRules } from './provider.ts'

/** Stands in a request that would have no message at all. */
export const NO_MESSAGE: Message = {
  id: 'no-message',
  role: 'user',
  content: toBlocks('No message was recorded.'),
  source: { kind: 'user' },
}

function noResult(toolCallId: string): Message {
  const content = toBlocks('No result was recorded for this call.')
  return { id: `no-result-${toolCallId}`, role: 'tool', toolCallId, isError: true, content, source: { kind: 'tool' } }
}

function orphan({ id, content, source, toolCallId }: Message): Message {
  return { id, role: 'user', source, content: [...toBlocks(`Result of tool call ${toolCallId}:`), ...content] }
}

/**
 * Providers refuse a history unless each call's result comes straight after it. Imported history may not be so.
 * Results move up to their calls, a call without one gets an error, and a result without a call becomes user text.
 */
export function pairCalls(messages: readonly Message[]): Message[] {
  const groups: { lead: Message; results: Message[]; awaited: string[] }[] = []
  const callers = new Map<string, (typeof groups)[number]>()
  for (const message of messages) {
    const id = message.toolCallId!
    const caller = message.role === 'tool' ? callers.get(id) : undefined
    if (caller?.awaited.includes(id)) {
      caller.results.push(message)
      caller.awaited.splice(caller.awaited.indexOf(id), 1)
      continue
    }
    const awaited = toolCallsOf(message).map((call) => call.id)
    const group = { lead: message.role === 'tool' ? orphan(message) : message, results: [], awaited }
    for (const callId of awaited) callers.set(callId, group)
    groups.push(group)
  }
  return groups.flatMap(({ lead, results, awaited }) => [lead, ...results, ...awaited.map(noResult)])
}

export function fittingTool(tool: ToolSchema): ToolSchema {
  return tool.parameters ? { ...tool, parameters: { type: 'object', ...tool.parameters } } : tool
}

/** `counts` has each id that is taken, and the last number that was put after it. */
function fittingId(id: string, { longestId, notInId }: CallRules, counts: Map<string, number>): string {
  // pi puts the id of a Responses item after that of its call.
  const own = id.replace(/\|.*/s, '')
  const plain = ((notInId ? own.replace(notInId, '_') : own) || '_').slice(0, longestId)
  let fitted = plain
  while (counts.has(fitted)) {
    const count = counts.get(plain)! + 1
    counts.set(plain, count)
    fitted = `${plain.slice(0, longestId - 1 - String(count).length)}_${count}`
  }
  return fitted
}

/** A tool's own name stays, since the program must find it again in the answer. */
function fittingName(name: string, tools: readonly ToolSchema[]): string {
  return tools.some((tool) => tool.name === name) ? name : name.replace(/[^\w-]/g, '_') || '_'
}

function withFittingInput({ custom, ...call }: ToolCall, { takesFreeText }: CallRules): ToolCall {
  if (custom && takesFreeText) return { ...call, custom }
  const text = call.arguments || '{}'
  const isInput = !custom && isObject(tryParseJson(text))
  return { ...call, arguments: isInput ? text : JSON.stringify({ input: call.arguments }) }
}

type Said = Pick<Message, 'role' | 'content' | 'toolCallId'>

/** Gives calls the ids, names and arguments that a provider takes, and results their calls' ids. `isOwn` answers stay as they are. */
export function fitCalls<T extends Said>(
  messages: readonly T[],
  rules: CallRules,
  tools: readonly ToolSchema[],
  isOwn: (message: T) => boolean = () => false,
): T[] {
  const taken = new Map<string, number>()
  let open: { logged: string; fitted: string }[] = []
  return messages.map((message) => {
    if (message.role === 'tool') {
      const call = open.find(({ logged }) => logged === message.toolCallId)
      open = open.filter((one) => one !== call)
      return { ...message, toolCallId: call?.fitted ?? message.toolCallId }
    }
    if (message.role !== 'assistant') return message
    if (!rules.hasUniqueIds) taken.clear()
    const content = message.content.map((block) => {
      if (block.type !== 'tool-call') return block
      const call = isOwn(message)
        ? block
        : {
            ...withFittingInput(block, rules),
            id: fittingId(block.id, rules, taken),
            name: fittingName(block.name, tools),
          }
      if (!taken.has(call.id)) taken.set(call.id, 1)
      open.push({ logged: block.id, fitted: call.id })
      return call
    })
    return { ...message, content }
  })
}

/** Whether an answer is known to be of another maker than this model's. A gateway may answer under any name, so the one asked for counts. */
export function isForeignTo({ source }: Message, model: unknown): boolean {
  const author = source.requested ?? source.model
  return typeof author === 'string' && makerOf(model) !== undefined && makerOf(author) !== makerOf(model)
}

/** Sealed reasoning is refused by any maker but its own, and if its text is not the one that was signed. */
export function withoutBrokenSeals(message: Message, model: unknown): Message {
  const isForeign = isForeignTo(message, model)
  const isBroken = (block: ContentBlock): boolean => {
    if (block.type !== 'reasoning') return false
    if (block.signature && block.text.search(PLACEHOLDER) >= 0) return true
    return (
      isForeign && Boolean(block.signature || block.redacted || block.encrypted || fieldsOf(block).thinkingSignature)
    )
  }
  return message.content.some(isBroken)
    ? { ...message, content: message.content.filter((block) => !isBroken(block)) }
    : message
}
