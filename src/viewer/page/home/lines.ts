// The lines of a list of sessions: one for each session, and under it those that a search has found in its text.
import type { SessionSummary } from '../../../store/listing.ts'
import { SHOWN_HITS, type TextHit } from '../../text-hits.ts'
import { factsHoldAll } from './session-facts.tsx'
import type { Progress } from './text-search.ts'

export interface Line {
  key: string
  kind: 'session' | 'hit' | 'more'
  session: SessionSummary
  /** On a session's own line, its best hit. */
  hit?: TextHit
  /** The subagents, at any depth, that the session's line stands for too. */
  subagents: SessionSummary[]
}

/** A subagent has no line of its own if its parent is among the sessions. */
export function listedLines(sessions: SessionSummary[]): Line[] {
  const byId = new Map(sessions.map((session) => [session.id, session]))
  const rootOf = (session: SessionSummary): SessionSummary => {
    const chain = new Set([session])
    for (const one of chain) chain.add(byId.get(one.subagentOf!) ?? one)
    const top = [...chain].at(-1)!
    // Links in `meta` could form a cycle, which has no root.
    return byId.has(top.subagentOf!) ? session : top
  }
  // A line stands where the first of its sessions does, so a subagent's work counts as its parent's activity.
  const lines = new Map<SessionSummary, Line>()
  for (const session of sessions) {
    const root = rootOf(session)
    if (!lines.has(root)) lines.set(root, { key: root.id, kind: 'session', session: root, subagents: [] })
    if (root !== session) lines.get(root)!.subagents.push(session)
  }
  return [...lines.values()]
}

/** The sessions whose facts or text hold every word. */
export function foundLines(sessions: SessionSummary[], words: string[], searched: Map<string, Progress>): Line[] {
  return sessions.flatMap((session): Line[] => {
    const { id } = session
    const hits = searched.get(id)?.hits ?? []
    if (hits.length === 0 && !factsHoldAll(session, words)) return []
    // An agent's own notes mostly repeat the conversation, so they show only where it has no hit.
    const wanted = hits.filter(({ isAside }) => isAside === hits[0]!.isAside)
    const line = (kind: Line['kind'], key: string, hit?: TextHit): Line => ({ key, kind, session, hit, subagents: [] })
    return [
      line('session', id, wanted[0]),
      ...wanted.slice(0, SHOWN_HITS).map((hit) => line('hit', `${id} ${hit.seq}`, hit)),
      ...(wanted.length > SHOWN_HITS ? [line('more', `${id} more`, wanted[0])] : []),
    ]
  })
}
