// Takes the snapshots of a continued agent. Only the proxy sees when a step ends, so the agent is recorded into a temporary
// store. The fork gets its messages from the agent's own file, and then the snapshots of that recording.
import { join } from 'node:path'
import fs from 'fs-extra'
import { tmpOf } from '../io/user-dirs.ts'
import { dataFault } from '../model/errors.ts'
import { defined, omit } from '../model/json.ts'
import { findBlobRefs } from '../model/messages.ts'
import type { SnapshotStep } from '../model/workspace.ts'
import type { FileRecording } from '../replay/file-recorder.ts'
import { startProxy } from '../replay/proxy.ts'
import { Recording } from '../replay/recorder.ts'
import { openStore, type Store } from '../store/store.ts'
import type { Step } from '../trajectory/parts.ts'
import { type LoggedSnapshot, snapshotsOf } from '../workspace/history.ts'
import { fileRecordingOf } from './file-recording.ts'
import type { Command } from './invocation.ts'
import { failureText, type Setup, setUp } from './setup.ts'
import type { RunOutput } from './types.ts'

const ID = 'try'

/** The answer to a request waits for that request's snapshot, so the first step to end after a snapshot started from it. */
function stepAfter({ time }: LoggedSnapshot, steps: readonly Step[]): SnapshotStep | undefined {
  const found = steps.find(({ attempts }) => (attempts.at(-1)?.endedAt ?? 0) >= time)
  return found && { turn: found.turn, step: found.step, seq: found.requestSeq }
}

export class TrySnapshots {
  readonly #command: Command
  readonly #setup: Setup
  readonly #files: FileRecording
  #dir: string | undefined
  #recorded: { store: Store; recording: Recording } | undefined

  /** Returns the reason why there can be no snapshots, if there is one. `named` is as in `CaptureOptions`. */
  static async prepare(command: Command, named: readonly string[]): Promise<TrySnapshots | string> {
    const files = await fileRecordingOf({ ...command, onNotice: undefined }, { named })
    if (typeof files === 'string') return files
    try {
      return new TrySnapshots(command, await setUp(command, { isLive: true }), { ...files, warn: command.onNotice })
    } catch (error) {
      return `the agent cannot run behind dsl's proxy: ${dataFault(error).problem.replace(/^.* was not started, since /, '')}`
    }
  }

  private constructor(command: Command, setup: Setup, files: FileRecording) {
    this.#command = command
    this.#setup = setup
    this.#files = files
  }

  async run(): Promise<RunOutput> {
    const { cwd, env, known, onNotice } = this.#command
    const setup = this.#setup
    this.#dir = await fs.mkdtemp(join(tmpOf(env), 'dsl-try-'))
    // What this store would warn of, such as a credential, is said when the fork gets it.
    const store = await openStore(this.#dir, { cache: false, onWarning: () => {} })
    const caller = { cwd, env, agent: known!.agent }
    const recording = await Recording.start(store, ID, { fetch: setup.fetch, caller, files: this.#files })
    const proxy = await startProxy(recording.fetch, setup.upstreams, {
      onError: (error) => onNotice?.(failureText(error)),
    })
    try {
      return await setup.run(proxy, {})
    } finally {
      await proxy.close()
      await recording.close().then(
        () => (this.#recorded = { store, recording }),
        (error: Error) => onNotice?.(`The fork gets no snapshots of its files, since ${error.message}`),
      )
    }
  }

  /** Adds the snapshots at the end of the fork. `take` is the id of the agent's session, and `from` the seq that names it. */
  async saveTo(store: Store, id: string, take: string, from: number): Promise<void> {
    // An agent that went around the proxy has had no snapshot at its steps.
    if (!this.#recorded?.recording.calls) return
    const recorded = this.#recorded.store.snapshot(ID)
    const steps = store
      .snapshot(id)
      .trajectory()
      .steps.filter(({ attempts }) => (attempts.at(-1)?.endSeq ?? 0) > from)
    const session = await store.open(id, { repair: false })
    try {
      session.writer.knownSecrets().addAll(this.#recorded.recording.secrets)
      for (const snapshot of snapshotsOf(recorded)) {
        for (const ref of findBlobRefs(snapshot)) await session.writer.putBlobInBackground(ref, recorded.blob(ref))
        const step = snapshot.step && stepAfter(snapshot, steps)
        const data = defined({ ...omit(snapshot, 'seq', 'time'), take, step })
        session.add({ type: 'workspace/snapshot', data, time: snapshot.time, ignorable: true })
      }
      // The others have the times at which they were taken, and a session's last event says when it was last at work.
      session.append('workspace/snapshot', { take }, { ignorable: true })
    } finally {
      await session.close()
    }
  }

  async remove(): Promise<void> {
    if (this.#dir) await fs.remove(this.#dir)
  }
}
