// Logs the working files of a recorded agent: before it starts, at each of its model calls, and when it has exited.
// All snapshots go into the main session, so a session and its subagents share one ordered chain.
import { setTimeout as sleep } from 'node:timers/promises'
import { blobRef } from '../io/hash.ts'
import { dataFault } from '../model/errors.ts'
import { defined } from '../model/json.ts'
import type { SnapshotStep } from '../model/workspace.ts'
import { keepPrivateFiles } from '../store/private-files.ts'
import type { Activity, Capture } from '../workspace/capture.ts'
import { ActivityTracker } from './activity.ts'
import type { Conversation } from './conversation.ts'
import type { Conversations } from './conversations.ts'

/** Starting git blocks the event loop for some milliseconds, so the request gets this long to go out first. */
const SEND_MS = 15

export interface FileRecording {
  capture: Capture
  /** The top of the checkout, and where in it the agent starts. */
  root: string
  cwd: string
  /** A person sits at the agent, and may change files before the first prompt and after the last answer. */
  isInteractive: boolean
  /** Is told of a snapshot that was left out. By default, the store's listener for warnings is. */
  warn?: (message: string) => void
}

export class FileRecorder {
  readonly #options: FileRecording
  readonly #conversations: Conversations
  readonly #recordingId: string
  readonly #activity: ActivityTracker
  readonly #warn: (message: string) => void
  #queue: Promise<unknown> = Promise.resolve()
  #hasCalled = false

  constructor(
    options: FileRecording,
    conversations: Conversations,
    recordingId: string,
    warn: (message: string) => void,
  ) {
    this.#options = options
    this.#conversations = conversations
    this.#recordingId = recordingId
    this.#activity = new ActivityTracker(options.root, options.cwd)
    this.#warn = options.warn ?? warn
  }

  /** Call when a request has been logged. The answer must wait for this, since its tools would change the files. */
  atRequest(conversation: Conversation): Promise<void> {
    const { seq, data } = conversation.fold.sent!
    const tie = conversation === this.#conversations.main ? undefined : conversation.session.header.meta.subagentOf?.tie
    const activity = this.#activitySince(!this.#hasCalled)
    this.#hasCalled = true
    conversation.toolsSince = undefined
    return this.#enqueue(activity, defined({ turn: data.turn, step: data.step, seq, tie }), sleep(SEND_MS))
  }

  end(): Promise<void> {
    return this.#enqueue(this.#activitySince(true), undefined)
  }

  /** With nobody at the agent, what changes before its first call or after its last is the work of its hooks. */
  #activitySince(isStartOrEnd: boolean): Activity {
    // A side call runs no tool, and its prompt may quote a listing of private files.
    const activity = this.#activity.take(this.#conversations.all.filter(({ isSideCall }) => !isSideCall))
    return isStartOrEnd && !this.#options.isInteractive
      ? { ...activity, toolsSince: activity.toolsSince ?? 0 }
      : activity
  }

  #enqueue(activity: Activity, step: SnapshotStep | undefined, delay?: Promise<void>): Promise<void> {
    const logging = Promise.all([this.#queue, delay]).then(() => this.log(activity, step))
    this.#queue = logging.catch(() => {})
    return logging.catch((error: unknown) => {
      // The conversation is worth more than one snapshot, and the next snapshot has what this one missed.
      if (dataFault(error).code !== 'GIT_FAILED') throw error
      this.#warn(`a snapshot of the files was left out, since ${dataFault(error).message}`)
    })
  }

  /** Takes one snapshot, and makes it durable. The first is taken before the agent starts. */
  async log(activity?: Activity, step?: SnapshotStep): Promise<void> {
    const { session } = this.#conversations.main
    const { snapshots, blobs, privateFiles } = await this.#options.capture.take(activity)
    for (const bytes of blobs)
      await session.writer.putBlobInBackground(blobRef(bytes, 'application/octet-stream'), bytes)
    for (const snapshot of snapshots) {
      const data = { take: this.#recordingId, step, ...snapshot }
      const { seq } = session.append('workspace/snapshot', data, { ignorable: true })
      const kept = (snapshot.files ?? []).filter((entry) => privateFiles.has(entry))
      keepPrivateFiles(session, seq, new Map(kept.map((entry) => [entry.path, privateFiles.get(entry)!])))
    }
    if (snapshots.length > 0) await session.flush()
  }
}
