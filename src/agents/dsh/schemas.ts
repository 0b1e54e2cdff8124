// The shapes of the dsh events that dsl reads too. They are stored as they are, so a schema only tells whether they fit.
import * as v from 'valibot'
import { MESSAGE_ROLES } from '../../model/events.ts'
import { anyObject, byKind, count, COUNT_NAMES, Text, Typed, unlessRenamed } from '../line-shapes.ts'

const BLOCKS = {
  text: Text,
  reasoning: Text,
  'tool-call': v.object({ id: v.string(), name: v.string(), arguments: v.string() }),
}

const Content = v.array(byKind('type', BLOCKS, Typed))

/** Before format 4, a result is a user message around one such block. */
const Wrapper = v.object({ type: v.literal('tool-result'), toolCallId: v.string(), content: Content })

const message = (role: string, more?: v.ObjectEntries) =>
  v.object({
    id: v.string(),
    role: v.literal(role),
    content: Content,
    source: v.object({ kind: v.string() }),
    ...more,
  })

const Result = byKind(
  'role',
  { user: message('user', { content: v.strictTuple([Wrapper]) }) },
  message('tool', { toolCallId: v.string() }),
)

const Usage = unlessRenamed(
  {
    inputTokens: count,
    outputTokens: count,
    cacheReadTokens: v.nullish(count),
    cacheWriteTokens: v.nullish(count),
    reasoningTokens: v.nullish(count),
  },
  {
    cacheReadTokens: COUNT_NAMES.cacheRead,
    cacheWriteTokens: COUNT_NAMES.cacheWrite,
    reasoningTokens: COUNT_NAMES.reasoning,
  },
)

const Chunk = byKind('type', { usage: v.object({ usage: Usage }) }, Typed)

const Stream = v.array(byKind('type', { chunk: v.object({ chunk: Chunk }) }, Typed))

const step = { turn: count, step: count }

/** A call that was cut short has no usage. */
const charged = (entries: v.ObjectEntries) =>
  unlessRenamed({ ...entries, usage: v.nullish(Usage), stream: v.optional(Stream) }, { usage: /^(in|out)put/i })

const DATA: Record<string, v.GenericSchema> = {
  'turn/start': v.object({ turn: count }),
  'turn/end': v.object({ turn: count, reason: v.object({ kind: v.string() }) }),
  'step/start': v.object(step),
  'step/end': v.object(step),
  'system/message': v.object({ message: message('system') }),
  'developer/message': v.object({ message: message('developer') }),
  'user/message': message('user'),
  'assistant/message': charged({ ...step, message: message('assistant') }),
  'assistant/chunk': v.object({ ...step, chunk: Chunk }),
  'tool/call': v.object({ ...step, callId: v.string(), name: v.string() }),
  'tool/result': v.object({ ...step, message: Result }),
  'request/header': v.object({ header: v.object({ config: anyObject, system: v.optional(v.string()) }) }),
  'session/title': v.object({ title: v.string() }),
}

/** Whether a type means the same in dsh and here. */
export const isSharedType = (type: string): boolean => Object.hasOwn(DATA, type)

/** These shape no message, but their tokens are counted. */
const CHARGES = { 'assistant/attempt': charged({}), 'compaction/summary': charged({}) }

const eventSchema = (type: string, data: v.GenericSchema): v.GenericSchema =>
  v.object(Object.hasOwn(MESSAGE_ROLES, type) ? { data, surfaceOp: v.unknown() } : { data })

export const Event = byKind(
  'type',
  Object.fromEntries(Object.entries({ ...DATA, ...CHARGES }).map(([type, data]) => [type, eventSchema(type, data)])),
  v.object({}),
) as v.GenericSchema<unknown, object>
