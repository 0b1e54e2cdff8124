// dsl's side of each job.
import { openStore } from 'durable-session-log'

export async function mount(root) {
  const store = await openStore(root)
  return {
    /** The same event in dsl's shape. This is not timed. */
    adapt(event) {
      if (/^compaction\/|^request\/context/.test(event.type)) return { ...event, ignorable: true }
      if (event.type !== 'tool/result') return event
      const { type: _, ...result } = event.data.message.content[0]
      return { ...event, data: { ...event.data, message: { ...event.data.message, ...result, role: 'tool' } } }
    },
    create: () => store.create('run'),
    messages: async (at) => (await store.get('run')).messages({ at }),
    fork: async (boundary, id) => (await store.fork('run', boundary, id)).close(),
  }
}
