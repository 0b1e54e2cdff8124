// What needs no file system, and so also runs in a browser.
export type { ModelRequest } from './fold/request.ts'
export type { TranscriptEntry, TranscriptItem } from './fold/transcript.ts'
export { DslError, type ErrorCode, type ErrorDetails, type Place } from './model/errors.ts'
export type {
  EventDraft,
  EventMarks,
  EventType,
  Failure,
  MessageMarks,
  MessageType,
  MidTurn,
  ModelConfig,
  RequestHeader,
  SessionEvent,
  SessionEventMap,
  StepRef,
  StreamChunk,
  SideUsage,
  SurfaceEdit,
  SurfaceOp,
  TextPart,
  ToolSchema,
} from './model/events.ts'
export type { SessionHeader, SessionMeta } from './model/header.ts'
export type { JsonPath } from './model/json.ts'
export type {
  AssistantMessage,
  BlobRef,
  Content,
  ContentBlock,
  ContentBlockMap,
  DeveloperMessage,
  MediaFields,
  Message,
  MessageFields,
  MessageSource,
  Role,
  SpokenMessage,
  SystemMessage,
  ToolCall,
  ToolMessage,
  Usage,
  UserMessage,
} from './model/messages.ts'
export type { RecordedEnvironment, RecordedSetup, ToolValue } from './model/recording.ts'
export { type EventTypeOptions, registerEventType } from './model/registry.ts'
export { chunksOf, type TimedChunk } from './model/stream.ts'
export type { AnswerWire, ProviderFormat, ResponseWire, SentWire, Template, WireShape } from './model/wire.ts'
export type {
  CommitEntry,
  FileEntry,
  Head,
  IndexEntry,
  Omission,
  RefEntry,
  SnapshotStep,
  WorkspaceSnapshot,
  WorkspaceStart,
} from './model/workspace.ts'
export { deriveEventMessage, deriveMessages } from './trajectory/derive.ts'
export type { Position } from './trajectory/position.ts'
