// The options of a replay.
import type { Rule } from '../matching/rules.ts'
import type { Position } from '../trajectory/position.ts'
import type { Caller } from './environment.ts'
import type { FileRecording } from './file-recorder.ts'
import type { ReplayedFiles } from './replayed-files.ts'

export interface ReplayOptions {
  /**
   * What may differ from the recording, such as `{ output: 'npm run bench*' }`, the path `metadata.user_id`, or a regular
   * expression for text. The fixture's saved rules also apply.
   */
  ignore?: readonly Rule[]
  /** Replay up to this position, then call the real provider and record the rest in a fork. */
  liveFrom?: Position
  /** Replay up to the first request that differs, then call the real provider and record the rest in a fork. */
  liveOnMiss?: boolean
  /** The id of the fork that records the live calls. */
  liveId?: string
  /** The model that live calls use instead of the agent's model. */
  model?: string
  /** The `fetch` that live calls are forwarded to. */
  fetch?: typeof fetch
  /** Receives the first miss only, because later misses are consequences of the first. */
  onMiss?: (message: string) => void
}

/** @internal */
export interface ReplayingOptions extends ReplayOptions {
  /** The command that dsl has started. Without it, the calls come from this process. */
  caller?: Caller
  /** Keeps the details of a miss out of the error response, because a command prints the errors that it gets. */
  isBrief?: boolean
  /** Formats a suggested rule in the syntax that the user would write it in. */
  formatRule?: (rule: Rule) => string
  /** Receives the difference that made the run go live. */
  onLive?: (reason: string) => void
  /** With `liveOnMiss`: live calls go straight to `fetch`, since the caller records the whole run. */
  withoutFork?: boolean
  /** The scratch checkout that the agent runs in. With it, the replay compares the files and goes on after a difference. */
  files?: ReplayedFiles
  /** How the fork that goes live logs the files of that checkout. */
  liveFiles?: () => FileRecording
  /** The entries that a listing may show otherwise than in the recording. */
  uncaptured?: ReadonlySet<string>
}
