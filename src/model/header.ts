// What is known of a session from its start.
export interface SessionMeta {
  /**
   * The session, and the tool call in it, that started this one as a subagent. That very session holds the same `tie`.
   * With `side` it is a call on the side, such as one for a title, and no subagent.
   */
  subagentOf?: { session: string; callId?: string; tie?: string; side?: true }
  /** It was recorded from the wire, and so is a fixture. */
  dslFixture?: true
  /** The session that an imported one is a copy of, where it could not be stored as a real fork. */
  forkOf?: { session: string }
  /** Where an imported session came from. `id` is its id there. */
  import?: { format: string; id: string; [field: string]: unknown }
  [field: string]: unknown
}

/**
 * Whether a session is not as dsl logged it: it came from another tool, was redacted, or was put together by
 * a repair with no manifest to go by. dsl's own exports are exact.
 */
export function isDerived(meta: SessionMeta): boolean {
  return (
    meta.redacted === true || meta.unproven === true || (meta.import !== undefined && meta.import?.format !== 'dsl')
  )
}

/** Whether a session may have a `transcript.txt` beside its log. Recordings and copies do, since they are made to be reviewed. */
export function mayHaveText(meta: SessionMeta): boolean {
  return meta.dslFixture === true || meta.copyOf !== undefined
}

/** What was known when a session was created. `id` is its first name; its directory gives the current one. */
export interface SessionHeader {
  format: number
  id: string
  createdAt: number
  meta: SessionMeta
}
