// The events of a log, and what each one's data holds.
import type {
  AssistantMessage,
  BlobRef,
  ContentBlock,
  DeveloperMessage,
  Message,
  SystemMessage,
  ToolMessage,
  Usage,
  UserMessage,
} from './messages.ts'
import type { RecordedEnvironment, RecordedSetup, ToolValue } from './recording.ts'
import type { AnswerWire, ProviderFormat, ResponseWire, SentWire, Template } from './wire.ts'
import type { WorkspaceSnapshot } from './workspace.ts'

export interface StepRef {
  turn: number
  step: number
}

export type StreamChunk =
  | { type: 'block-start'; index: number; blockType: string }
  | { type: 'text-delta'; index: number; text: string }
  | { type: 'reasoning-delta'; index: number; text: string }
  | { type: 'tool-call-delta'; index: number; id: string; name?: string; argumentsDelta: string }
  | { type: 'block-end'; index: number; block: ContentBlock }
  | { type: 'usage'; usage: Usage }
  | { type: 'finish'; reason: { kind: string; [field: string]: unknown } }

export interface ToolSchema {
  name: string
  description?: string
  parameters?: Record<string, unknown>
}

export interface ModelConfig {
  provider?: string
  model?: string
  maxTokens?: number
  temperature?: number
  topP?: number
  stop?: readonly string[]
  reasoningEffort?: string
  /** Any other setting goes to the provider under its own name. */
  [setting: string]: unknown
}

export interface RequestHeader {
  config: ModelConfig
  system?: string
  tools?: readonly ToolSchema[]
}

export interface SurfaceEdit {
  seq: number
  content: readonly ContentBlock[]
}

/** What a fork or rewind does when its boundary lies inside a turn. */
export type MidTurn = 'refuse' | 'close' | 'continue'

export interface Failure {
  name?: string
  code?: string
  message?: string
}

/** What a provider spent on an answer besides the answer's own tokens, as for a compaction or an advisor. */
export interface SideUsage {
  /** Tells it from any other, where an agent's logs may hold copies. */
  id?: string
  kind: string
  model?: string
  usage: Usage
}

/** Each event type's `data`. Add your own by declaration merging, and call `registerEventType` to match. */
export interface SessionEventMap {
  'turn/start': { turn: number }
  'turn/end': { turn: number; reason: { kind: string; [field: string]: unknown } }
  'step/start': StepRef
  'step/end': StepRef
  'system/message': Partial<StepRef> & { message: SystemMessage }
  'developer/message': Partial<StepRef> & { message: DeveloperMessage }
  'user/message': UserMessage
  'assistant/message': StepRef & {
    message: AssistantMessage
    usage?: Usage
    finish?: string
    /** The provider's id for it. */
    responseId?: string
    wire?: AnswerWire
    /** An import found it in a fork's copy of another session. */
    copied?: true
    interrupted?: boolean
    stream?: readonly Record<string, unknown>[]
  }
  'assistant/chunk': StepRef & { chunk: StreamChunk }
  'tool/call': StepRef & { callId: string; name: string; arguments: string }
  'tool/result': StepRef & {
    message: ToolMessage
    error?: Failure
    meta?: unknown
    /** The whole output, where an agent saved it to a file and gave the model a preview. */
    savedOutput?: BlobRef
  }
  'tool/late-result': { callSeq: number; content: readonly ContentBlock[]; isError: boolean }
  'request/header': {
    header: RequestHeader
    reason?: string
    missing?: string
    wire?: { format: ProviderFormat; frame: Template }
  }
  'request/sent': StepRef & { format?: ProviderFormat; destination?: string; wire?: SentWire }
  'response/wire': StepRef & ResponseWire
  'http/exchange': {
    method: string
    /** Empty for a call to a provider's base URL or to this machine. Where it is absent, `path` is only the path's end. */
    host?: string
    path: string
    digest: string
    status: number
    headers: Record<string, string>
    body: BlobRef
    request?: BlobRef
    /** It is a model call in a format that dsl does not know. */
    unread?: true
    /** If the call cost tokens. */
    usage?: Usage
    model?: string
    cut?: ResponseWire['cut']
  }
  'recording/surroundings': RecordedEnvironment
  'recording/setup': RecordedSetup
  'recording/tool': ToolValue
  'workspace/snapshot': WorkspaceSnapshot
  'request/failed': StepRef & { status?: number; error: Failure; usage?: Usage }
  'response/side-usage': SideUsage
  'surface/edit': { edits: readonly SurfaceEdit[] }
  /** With `regrouped` it is no compaction: an import puts its messages as the agent sent them. */
  'surface/set': { seqs: readonly number[]; regrouped?: true }
  'session/rewind': { to: number; midTurn?: Exclude<MidTurn, 'refuse'> }
  'session/gap': { reason: string }
  'session/title': {
    title: string
    /** A program wrote it, so a title that the person gave comes first. */
    generated?: true
    /** An import found it in a fork's copy of another session. */
    copied?: true
  }
  'session/end': { reason?: string; exitCode?: number }
  'checkpoint/created': { name: string }
  'agent/subagent-spawned': { session: string; callId?: string; tie?: string; side?: true }
  'agent/subagent-joined': { session: string; callId?: string }
}

export type EventType = keyof SessionEventMap

export type SurfaceOp = 'append' | 'hold' | { op: 'replace'; start: number; end: number }

/** Part of one of the keys and strings in an event's data, which count from 0. */
export type TextPart = readonly [seq: number, text: number, start: number, end: number]

export interface EventMarks {
  surfaceOp?: SurfaceOp
  sourceEventSeqs?: readonly number[]
  ignorable?: true
}

export type MessageType = 'system/message' | 'developer/message' | 'user/message' | 'assistant/message' | 'tool/result'

/** A message must say how it enters the surface. */
export interface MessageMarks extends EventMarks {
  surfaceOp: SurfaceOp
}

/** A log may also hold types that are not in the map: other tools' events, and plugins that are not loaded. */
export type SessionEvent<T extends EventType = EventType> = {
  [K in T]: Readonly<
    (K extends MessageType ? MessageMarks : EventMarks) & {
      seq: number
      type: K
      time: number
      data: SessionEventMap[K]
      /** Where credentials stand that no rule finds. Set by the writer. */
      secrets?: readonly (readonly TextPart[])[]
      /** Set by readers on events that a rewind took off the active path. Never stored. */
      deprecated?: true
    }
  >
}[T]

/** An event on its way into a log, not yet checked. */
export interface EventDraft extends EventMarks {
  type: string
  data: unknown
  seq?: number
  time?: number
  secrets?: readonly (readonly TextPart[])[]
}

export const MESSAGE_ROLES = {
  'system/message': 'system',
  'developer/message': 'developer',
  'user/message': 'user',
  'assistant/message': 'assistant',
  'tool/result': 'tool',
} as const

export type LoggedMessage = SessionEvent<MessageType>

export function isMessageEvent(event: SessionEvent): event is LoggedMessage {
  return Object.hasOwn(MESSAGE_ROLES, event.type)
}

export function messageOf(event: LoggedMessage): Message {
  return event.type === 'user/message' ? event.data : event.data.message
}

/** The event that logs a message. */
export function messageDraft(message: Message, fields: object, marks: EventMarks = {}): EventDraft {
  const type = message.role === 'tool' ? 'tool/result' : `${message.role}/message`
  return { type, data: message.role === 'user' ? message : { ...fields, message }, surfaceOp: 'append', ...marks }
}
