// Answers an agent that the user starts, from a log.
import { defined } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import { startAnswering } from './answering.ts'
import { resolveCommand } from './invocation.ts'
import type { ReplayServer, ServeOptions } from './types.ts'

export async function serveReplay(store: Store, id: string, options: ServeOptions): Promise<ReplayServer> {
  const { setup, proxy, standIns, finish } = await startAnswering(
    store,
    id,
    resolveCommand({ ...options, command: [] }),
    { ...options, replay: {} },
  )
  const { env = {}, leave } = await setup.enter(proxy)
  return {
    env: { ...(defined(env) as Record<string, string>), ...standIns },
    close: () => leave().then(() => finish()),
  }
}
