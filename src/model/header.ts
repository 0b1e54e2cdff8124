export interface SessionMeta {
  /** The session, and the tool call in it, that started this one as a subagent. */
  subagentOf?: { session: string; callId?: string }
  /** Where an imported session came from. `id` is its id there. */
  import?: { format: string; id: string; [field: string]: unknown }
  [field: string]: unknown
}

/** Whether a session came from another tool's log. One of dsl's own exports is as exact as it ever was. */
export function isForeign(meta: SessionMeta): boolean {
  return meta.import !== undefined && meta.import?.format !== 'dsl'
}

/** What was known when a session was created. `id` is its first name; its directory gives the current one. */
export interface SessionHeader {
  format: number
  id: string
  createdAt: number
  meta: SessionMeta
}
