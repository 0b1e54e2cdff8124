import { sessionHeaders } from '../storage/session-files.ts'
import type { Store } from './store.ts'
import type { View } from './view.ts'

/** A session, then its subagents and theirs. A link counts from either end: an import can only write the child's. */
export async function withSubagents(store: Store, id: string): Promise<Map<string, View>> {
  const headers = sessionHeaders(store.context.volume)
  const views = new Map([[id, (await store.get(id)).view()]])
  for (const [parent, { history }] of views) {
    const spawns = [...history.events(0, history.lastSeq, ({ type }) => type === 'agent/subagent-spawned')]
    const named = spawns.flatMap((event) => (event.type === 'agent/subagent-spawned' ? [event.data.session] : []))
    const linked = [...headers].filter(([, { meta }]) => meta.subagentOf?.session === parent).map(([child]) => child)
    for (const child of [...named, ...linked]) {
      if (headers.has(child) && !views.has(child)) views.set(child, (await store.get(child)).view())
    }
  }
  return views
}
