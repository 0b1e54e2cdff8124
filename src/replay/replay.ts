// Replays a session inside this process, through a `fetch` for an SDK.
import type { Store } from '../store/store.ts'
import type { ReplayOptions } from './options.ts'
import { Replaying } from './replayer.ts'
import type { ReplayReport } from './report.ts'

export interface Replayer extends AsyncDisposable {
  /**
   * Pass this `fetch` to an SDK. A request that is not in the log is not forwarded, and gets an error that no SDK
   * retries.
   */
  fetch: typeof fetch
  /**
   * Returns the recorded result of a tool for this input, or throws the result if it was an error. Each result is
   * served once.
   */
  toolResult(name: string, input: unknown): string
  /** Reports what the replay has translated and ignored so far. */
  report(): ReplayReport
  /** Throws `REPLAY_MISS` if a request did not match, or if a recorded call was never made. */
  close(): Promise<void>
}

export async function replay(store: Store, id: string, options: ReplayOptions = {}): Promise<Replayer> {
  const replaying = new Replaying(store, id, options)
  const close = (): Promise<void> => replaying.close()
  const { fetch, toolResult } = replaying
  return { fetch, toolResult, report: () => replaying.report(), close, [Symbol.asyncDispose]: close }
}
