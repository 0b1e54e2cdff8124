// What a search of many sessions asks and finds. Both the server and the page use it.
import type { NodeKind } from './nodes.ts'

/** Some seqs of a session, both ends included. */
export interface SeqRange {
  id: string
  from: number
  to: number
}

/** An event that holds every word of a search. */
export interface TextHit {
  seq: number
  /** The row's name in an address: the seq, and for a later part of an answer also the part's index. */
  node: string
  kind: NodeKind | 'result'
  snippet: string
  /** It is no part of the conversation, but of the system prompt or of the agent's own notes. */
  isAside: boolean
  /** Its row may show only with Bookkeeping. */
  needsBookkeeping: boolean
}

/** What one request has found in a range. */
export interface RangeHits {
  hits: TextHit[]
  /** The part of the range that there was no time for. */
  rest?: SeqRange
  /** Why some of the range could not be read. */
  error?: string
}

/** How many hits show for a session. The search keeps one more, to tell that there are others. */
export const SHOWN_HITS = 3

/** The hits worth keeping: those in the conversation first, then the newest, and each text once. */
export function bestHits(hits: TextHit[]): TextHit[] {
  const ranked = hits.toSorted((a, b) => Number(a.isAside) - Number(b.isAside) || b.seq - a.seq)
  const distinct = ranked.filter((hit, index) => ranked.findIndex(({ snippet }) => snippet === hit.snippet) === index)
  return distinct.slice(0, SHOWN_HITS + 1)
}

/** Whether no older event can displace any of these best hits. */
export function isEnough(best: TextHit[]): boolean {
  return best.length > SHOWN_HITS && !best.some(({ isAside }) => isAside)
}
