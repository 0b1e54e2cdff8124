// The JSON export, which imports again.
import type { Snapshot } from '../log/snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import type { SessionMeta } from '../model/header.ts'
import { stringify } from '../model/json.ts'
import { type BlobRef, findBlobRefs } from '../model/messages.ts'

export interface ExportedSession {
  id: string
  createdAt: number
  meta: SessionMeta
  /** For a fork: how many of the events are its parent's. */
  inherited?: number
  events: SessionEvent[]
  /** Base64, by hash. */
  blobs: Record<string, string>
}

/** `{ dslExport: 1, sessions }`, piece by piece, with one event a line. */
export function* exportJson(sessions: Snapshot[]): Generator<string> {
  yield '{"dslExport":1,"sessions":['
  for (const [index, session] of sessions.entries()) {
    const {
      id,
      header: { createdAt, meta },
    } = session
    const refs = new Map<string, BlobRef>()
    yield `${index > 0 ? ',' : ''}\n${stringify({ id, createdAt, meta, inherited: session.firstOwnSeq || undefined }).slice(0, -1)},"events":[`
    for (const event of session.read()) {
      for (const ref of findBlobRefs(event.data)) refs.set(ref.$blob, ref)
      yield `${event.seq > 0 ? ',' : ''}\n${stringify(event)}`
    }
    yield '\n],"blobs":{'
    for (const [at, ref] of [...refs.values()].entries())
      yield `${at > 0 ? ',' : ''}\n"${ref.$blob}":"${Buffer.from(session.blob(ref)).toString('base64')}"`
    yield '}}'
  }
  yield '\n]}\n'
}
