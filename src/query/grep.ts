// Searches the decoded text of a session.
import type { ActivePath } from '../fold/path.ts'
import { stepName } from '../fold/turns.ts'
import type { Piece } from '../log/history.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { notStream } from '../model/stream.ts'
import { searchableTexts } from './search.ts'
import { sieveFor } from './sieve.ts'
import { StepFinder } from './step-finder.ts'

export interface Hit {
  session: string
  seq: number
  /** The step that the event belongs to or, between steps, the next one. */
  step?: string
  type: string
  deprecated?: true
  /** The line that matched, and where in it. */
  text: string
  index: number
}

/**
 * Returns a function that takes these sessions in turn, and gives the pieces to search in each. An inherited event is
 * thus found once: in its owner if that is among them, and else in the first fork that has it.
 */
export function unsearchedIn(ids: string[]): (snapshot: StoredSnapshot) => Piece[] {
  const searchedTo = new Map(ids.map((id) => [id, Infinity]))
  return ({ id, history }) =>
    history.pieces.flatMap((piece) => {
      if (piece.owner.id === id) return piece
      const firstSeq = Math.max(piece.firstSeq, (searchedTo.get(piece.owner.id) ?? -1) + 1)
      if (firstSeq > piece.lastSeq) return []
      searchedTo.set(piece.owner.id, piece.lastSeq)
      return { ...piece, firstSeq }
    })
}

/** Each matching line of decoded text in some pieces of a session. */
export function* grep(snapshot: StoredSnapshot, pattern: RegExp, pieces = snapshot.history.pieces): Generator<Hit> {
  const mayMatch = sieveFor(pattern)
  let steps: StepFinder | undefined
  let path: ActivePath | undefined
  for (const piece of pieces) {
    const segment = piece.load()
    if (!mayMatch(segment.bytes)) continue
    const events = segment.events(
      piece.firstSeq,
      piece.lastSeq,
      (row) => notStream(row) && mayMatch(segment.bytes.subarray(row.start, row.end)),
    )
    for (const event of events) {
      const { seq, type } = event
      for (const text of searchableTexts(event).flatMap((block) => block.split('\n'))) {
        const index = text.search(pattern)
        if (index < 0) continue
        const step = (steps ??= new StepFinder(snapshot)).stepOf(event)
        const deprecated = !(path ??= snapshot.activePath()).has(seq) || undefined
        yield { session: snapshot.id, seq, step: step && stepName(step), type, deprecated, text, index }
      }
    }
  }
}
