// dsh's side of each job.
import { Context } from '@deepseek-ai/cordis'
import SessionStore, { deriveEventMessage, foldSurface } from '@deepseek-ai/dsh-session'
import JsonlPersistence from '@deepseek-ai/dsh-session-persistence-jsonl'

export async function mount(root, compression) {
  const context = new Context()
  await context.plugin(SessionStore)
  await context.plugin(JsonlPersistence, { root, compression })
  const { sessions, sessionPersistence } = context
  const open = async () => (await sessionPersistence.prepare('run')).session
  return {
    adapt: (event) => event,
    async create() {
      const session = sessions.create('run')
      const flush = () => sessions.flush(session)
      return { append: (type, data, marks) => session.append(type, data, marks), flush, close: flush }
    },
    messages: async () => (await open()).deriveMessages(),
    /** Read-only, and without making a session that could go on. */
    async inspect() {
      const { events } = await sessionPersistence.inspect('run')
      return foldSurface(events).nodes.flatMap((seq) => deriveEventMessage(events[seq]) ?? [])
    },
    async fork(boundary, id) {
      const parent = await open()
      sessions.enter(parent)
      sessions.announce(parent)
      await sessions.flush(sessions.fork(parent, boundary, id))
    },
  }
}
