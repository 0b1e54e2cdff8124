// Runs a tool for a session, and logs whatever it gives.
import { inspect, types } from 'node:util'
import type { Builder, DraftLog } from '../fold/builder.ts'
import { DslError, isError } from '../model/errors.ts'
import { type Failure, messageDraft, type SessionEvent } from '../model/events.ts'
import { asObject, asText } from '../model/json.ts'
import {
  type Content,
  type ContentBlock,
  createMessage,
  isBlobRef,
  type ToolCall,
  type ToolMessage,
} from '../model/messages.ts'

/** What a tool run needs of its session. */
interface ToolLog extends DraftLog {
  readonly builder: Builder
  readonly closed: boolean
  flush(): Promise<void>
}

const CONTENT_REFUSALS = new Set(['INVALID_JSON', 'INVALID_EVENT', 'BLOB_MISSING', 'LIMIT_EXCEEDED'])

/** JSON would refuse a bigint, and turn the others into `{}`. */
function plain(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value)
  if (isError(value)) return { ...value, name: value.name, message: value.message }
  return types.isMap(value) || types.isSet(value) ? [...value] : value
}

function asJson(value: unknown): string {
  try {
    return JSON.stringify(value, plain) ?? inspect(value)
  } catch {
    return inspect(value, { depth: 8, breakLength: Infinity })
  }
}

function isBlock(item: unknown): boolean {
  const { type, text, blob, url } = asObject(item)
  if (type === 'image' || type === 'file') return isBlobRef(blob) || /^(https?|data):/.test(asText(url))
  return type === 'text' && typeof text === 'string'
}

/** A listing of files also has a `type` in each entry. Blocks of a provider's own may stand beside those that dsl knows. */
function isBlockList(output: unknown): output is ContentBlock[] {
  const isForeign = (item: unknown): boolean => !['text', 'image', 'file', ''].includes(asText(asObject(item).type))
  return (
    Array.isArray(output) &&
    (output.length === 0 || output.some(isBlock)) &&
    output.every((item) => isBlock(item) || isForeign(item))
  )
}

async function outcomeOf(run: () => unknown): Promise<{ output: unknown; error?: Failure }> {
  try {
    return { output: await run() }
  } catch (thrown) {
    if (isError(thrown)) return { output: thrown.message, error: { name: String(thrown.name) } }
    return { output: thrown, error: { name: 'Error' } }
  }
}

/** The ways to log what a tool returned, best first. The log may still refuse the blocks, say for a missing blob. */
function* contentsOf(output: unknown): Generator<Content> {
  if (output === undefined) return yield []
  if (typeof output === 'string') return yield output
  if (isBlockList(output)) yield output
  yield asJson(output)
}

/** By seq and not by id: after a rewind, another call may have the same id, turn and step. */
function awaitsResult({ builder }: ToolLog, callSeq: number): boolean {
  return builder.turns.pending.some((call) => call.callSeq === callSeq)
}

function addResult(log: ToolLog, callId: string, callSeq: number, content: Content, error?: Failure): ToolMessage {
  const result = createMessage('tool', content, { kind: 'tool', callId })
  const message = { ...result, toolCallId: callId, isError: error !== undefined }
  if (awaitsResult(log, callSeq)) {
    const draft = messageDraft(message, { ...log.builder.step, error }, { sourceEventSeqs: [callSeq] })
    return (log.add(draft) as SessionEvent<'tool/result'>).data.message
  }
  const late = { callSeq, content: message.content, isError: message.isError }
  log.add({ type: 'tool/late-result', data: late, ignorable: true })
  throw new DslError('TURN_RULE', `the call ${callId} at seq ${callSeq} no longer awaits a result`, {
    remedy:
      'Its turn was ended or rewound while the tool ran. The result is in the log, and the model does not see it.',
  })
}

export async function runTool(log: ToolLog, call: ToolCall, tool: (input: unknown) => unknown): Promise<ToolMessage> {
  const callSeq = log.builder.startCall(call)
  await log.flush()
  if (log.closed || !awaitsResult(log, callSeq)) {
    throw new DslError(log.closed ? 'SESSION_CLOSED' : 'TURN_RULE', `the tool of call ${call.id} was not started`, {
      remedy: 'Its turn was ended or rewound, or its session closed, while the call was being logged.',
    })
  }
  const { output, error } = await outcomeOf(() =>
    tool(call.custom ? call.arguments : JSON.parse(call.arguments || '{}')),
  )
  let refusal: DslError | undefined
  for (const content of contentsOf(output)) {
    try {
      return addResult(log, call.id, callSeq, content, error)
    } catch (thrown) {
      if (!(thrown instanceof DslError && CONTENT_REFUSALS.has(thrown.code))) throw thrown
      refusal = thrown
    }
  }
  const excuse = `The tool ran, but its result could not be logged: ${refusal!.problem}.`
  return addResult(log, call.id, callSeq, excuse, { name: refusal!.name })
}
