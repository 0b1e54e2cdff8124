// The library.
export * from './pure.ts'
export * from './on-first-use.ts'
export type { Redacted, RedactOptions } from './export/redact.ts'
export type { RunTrajectory, ToolCallMade } from './fixture/run.ts'
export type { RecordedTest, RecordingMode, RecordingOptions, TestRecording } from './fixture/with-recording.ts'
export type { ImportOptions, ImportResult, Placed } from './import/result.ts'
export type { Finding } from './integrity/findings.ts'
export type { RepairReport } from './integrity/repair/report.ts'
export type { VerifyOptions, VerifyReport } from './integrity/verify.ts'
export type { At, SessionLog } from './log/log.ts'
export type { Observer } from './log/observers.ts'
export type { TestRun } from './actions/test-run.ts'
export type { Session } from './log/session.ts'
export type { ReplayDifference } from './matching/miss.ts'
export type { RequestRule, Rule } from './matching/rules.ts'
// Named here too, so that declaration merging finds them in this module.
export type { SessionEventMap } from './model/events.ts'
export type {
  AssistantMessage,
  ContentBlockMap,
  DeveloperMessage,
  MessageFields,
  SystemMessage,
  ToolMessage,
  UserMessage,
} from './model/messages.ts'
export type {
  ChangedFile,
  ChangingCall,
  FileChange,
  FileLabel,
  FileSource,
  Labels,
  StepChanges,
} from './model/workspace.ts'
export type * from './providers/anthropic/body.ts'
export type * from './providers/openai/body.ts'
export type { GeminiBody, GeminiPart } from './providers/gemini/body.ts'
export type { GeminiResponse, ProviderResponse, ProviderStreamEvent, RequestBodies } from './providers/providers.ts'
export type * from './providers/responses/body.ts'
export type { CacheBreak, Change } from './query/changes.ts'
export type { DiffOptions } from './query/diff.ts'
export type {
  Diff,
  DiffSide,
  Divergence,
  FinalFiles,
  FinalFilesOptions,
  LinkedDiff,
  RunEnd,
} from './query/diff-types.ts'
export type { Selection } from './query/selection.ts'
export type { Cost } from './trajectory/cost.ts'
export type { StatsOptions } from './query/stats.ts'
export type { Stats } from './query/tally.ts'
export type { ReplayReport, ServedStep } from './replay/report.ts'
export type { Recorder } from './replay/recorder.ts'
export type { Replayer } from './replay/replay.ts'
export type { ReplayOptions } from './replay/options.ts'
export * from './run/index.ts'
export type { Copied } from './store/copy.ts'
export type { Provenance } from './store/traces.ts'
export type { SessionSummary } from './store/listing.ts'
export type { Removal } from './store/remove.ts'
export type { Store, StoreOptions } from './store/store.ts'
export type { ModelName, Spawn } from './trajectory/marks.ts'
export type { Attempt, Paid, Step, StepPlace, Timed, ToolRun, Totals, Turn } from './trajectory/parts.ts'
export type { Headline } from './trajectory/standing.ts'
export type { Trajectory } from './trajectory/trajectory.ts'
export type { Tokens } from './trajectory/usage.ts'
