// Answers an agent that the user starts, from a log.
import type { Store } from '../store/store.ts'
import { type AnswerOptions, type ReplayOutcome, startAnswering } from './answering.ts'
import { resolveCommand } from './invocation.ts'
import type { CommandOptions } from './options.ts'

export interface ServeOptions
  extends AnswerOptions, Pick<CommandOptions, 'cwd' | 'env' | 'onNotice' | 'baseUrlEnv' | 'upstream'> {
  /** The port to listen on. By default, any free one. */
  port?: number
  /** Gets the first miss when it happens. */
  onMiss?: (message: string) => void
}

export interface ReplayServer {
  /** The variables to set for the agent. */
  env: Record<string, string>
  close(): Promise<ReplayOutcome>
}

export async function serveReplay(store: Store, id: string, options: ServeOptions): Promise<ReplayServer> {
  const { setup, proxy, standIns, finish } = await startAnswering(
    store,
    id,
    resolveCommand({ ...options, command: [] }),
    options,
  )
  return { env: { ...setup.variables(proxy), ...standIns }, close: () => finish() }
}
