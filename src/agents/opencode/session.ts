// An opencode session as its database or its export has it, parsed by schemas.
import * as v from 'valibot'
import { asObject, type Fields, omit, withValue } from '../../model/json.ts'
import { anyObject, byKind, count, type Fitted, type LineShapes } from '../line-shapes.ts'

export interface RawMessage {
  info: Fields
  parts: Fields[]
}

export interface RawSession {
  info: Fields
  messages: RawMessage[]
  /** The messages that each revert has deleted, if the source still has them. */
  removed: RawMessage[][]
  forkOf?: string
}

const text = v.string()
const flag = v.optional(v.boolean())
const time = v.optional(count)

const Tokens = v.object({
  total: v.optional(count),
  input: count,
  output: count,
  reasoning: count,
  cache: v.object({ read: count, write: count }),
})

/** What the AI SDK needs to send a part back, under the name of each provider's package. */
const ProviderMetadata = v.optional(
  v.object({
    anthropic: v.optional(v.object({ signature: v.optional(text), redactedData: v.optional(text) })),
    openai: v.optional(v.object({ reasoningEncryptedContent: v.nullish(text), phase: v.nullish(text) })),
    google: v.optional(v.object({ thoughtSignature: v.optional(text) })),
  }),
)

const File = v.object({ mime: text, url: text, filename: v.optional(text) })

const started = {
  input: v.unknown(),
  metadata: v.optional(anyObject),
  time: v.optional(v.object({ start: time, end: time, compacted: time })),
}

const ToolState = byKind(
  'status',
  {
    completed: v.object({ ...started, status: text, output: text, attachments: v.optional(v.array(File)) }),
    error: v.object({ ...started, status: text, error: text }),
  },
  v.object({ ...started, status: v.picklist(['pending', 'running']) as v.GenericSchema<string> }),
)

const anyPart = { id: text, type: text }
const said = { ...anyPart, text, metadata: ProviderMetadata, time: v.optional(v.object({ end: time })) }

const PartShape = byKind(
  'type',
  {
    text: v.object({ ...said, synthetic: flag, ignored: flag }),
    reasoning: v.object(said),
    file: v.object({ ...anyPart, ...File.entries }),
    tool: v.object({ ...anyPart, tool: text, callID: text, state: ToolState, metadata: ProviderMetadata }),
    compaction: v.object({ ...anyPart, tail_start_id: v.optional(text) }),
    'step-finish': v.object({ ...anyPart, tokens: Tokens, cost: v.number() }),
  },
  v.object(anyPart),
)

const anyMessage = {
  id: text,
  role: text,
  agent: v.optional(text),
  time: v.object({ created: count, completed: time }),
}

const MessageShape = byKind(
  'role',
  {
    assistant: v.object({
      ...anyMessage,
      providerID: text,
      modelID: text,
      parentID: v.optional(text),
      summary: flag,
      finish: v.optional(text),
      tokens: v.optional(Tokens),
      cost: v.optional(v.number()),
      error: v.optional(
        v.object({
          name: text,
          data: v.optional(v.object({ message: v.optional(text), statusCode: v.optional(count) })),
        }),
      ),
    }),
    user: v.object(anyMessage),
  },
  v.object({ ...anyMessage, role: v.never() }) as unknown as v.GenericSchema<object>,
)

const WithParts = v.object({ info: MessageShape, parts: v.array(PartShape) })

const SessionShape = v.object({
  id: text,
  parentID: v.optional(text),
  directory: text,
  title: text,
  version: text,
  revert: v.optional(v.object({ messageID: text, partID: v.optional(text) })),
  time: v.object({ created: count, updated: count }),
})

export type Tokens = Fitted<v.InferOutput<typeof Tokens>>
export type File = Fitted<v.InferOutput<typeof File>>
export type SessionInfo = Fitted<v.InferOutput<typeof SessionShape>>

/** `raw` is what the log keeps. It leaves out what opencode adds long after, so that a finished part never changes. */
export type Part = Fitted<v.InferOutput<typeof PartShape>> & { id: string; raw: Fields }
export type StoredMessage = Fitted<v.InferOutput<typeof MessageShape>> & { id: string; raw: Fields; parts: Part[] }

export function parseInfo(info: Fields, shapes: LineShapes): SessionInfo {
  return shapes.parse(v.object({ session: SessionShape }), { session: info }, 1, info.version).session ?? {}
}

/** `number` counts the messages of a session from 1. */
export function parseMessage(raw: RawMessage, number: number, shapes: LineShapes, version: unknown): StoredMessage {
  const { info = {}, parts = [] } = shapes.parse(WithParts, raw, number, version)
  const isCounted = info.tokens !== undefined || parts.some(({ type }) => type === 'step-finish')
  if (info.finish && !isCounted) shapes.report(['info', 'tokens'], number, version)
  const id = info.id ?? `message-${number}`
  return {
    ...info,
    id,
    // The summary of a prompt lists the files that have changed since, and is written anew after each step.
    raw: info.role === 'user' ? omit(raw.info, 'summary') : raw.info,
    parts: parts.map((part, index) => {
      const whole = raw.parts[index]!
      const times = omit(asObject(asObject(whole.state).time), 'compacted')
      const kept = part.state?.time?.compacted ? asObject(withValue(whole, ['state', 'time'], times)) : whole
      return { ...part, id: part.id ?? `${id}-${index}`, raw: kept }
    }),
  }
}

export const createdAt = ({ time: times }: StoredMessage): number => times?.created ?? 0

export const isUnfinished = ({ role, time: times }: StoredMessage): boolean =>
  role === 'assistant' && times?.completed === undefined

/** The person's own shell commands and subtasks also stand in the assistant's role, with no call to a model behind them. */
export const hasStep = ({ parts }: StoredMessage): boolean => parts.some(({ type }) => type === 'step-start')
