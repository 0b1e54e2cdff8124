// Searches the decoded text of a session.
import type { ActivePath } from '../fold/path.ts'
import { stepName } from '../fold/turns.ts'
import type { Piece } from '../log/history.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { notStream } from '../model/stream.ts'
import { type ExcerptMasker, maskedLines, type MatchedLine } from './excerpt-masker.ts'
import { namedTexts } from './search.ts'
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

export interface GrepOptions {
  /** Default: the whole session, with what it inherits. */
  pieces?: Piece[]
  /** Masks the lines that are returned. The pattern is matched before that. */
  masker?: ExcerptMasker
}

/** Each matching line of decoded text. */
export function* grep(snapshot: StoredSnapshot, pattern: RegExp, options: GrepOptions = {}): Generator<Hit> {
  const { pieces = snapshot.history.pieces, masker } = options
  const mayMatch = sieveFor(pattern)
  const isHit = ({ index }: MatchedLine): boolean => index >= 0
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
      for (const { text: whole, name } of namedTexts(event)) {
        const lines = whole.split('\n').map((text) => ({ text, index: text.search(pattern) }))
        if (!lines.some(isHit)) continue
        const step = (steps ??= new StepFinder(snapshot)).stepOf(event)
        const deprecated = !(path ??= snapshot.activePath()).has(seq) || undefined
        const shown = masker ? maskedLines(lines, masker.at(snapshot, seq), name) : lines
        for (const line of shown.filter(isHit))
          yield { session: snapshot.id, seq, step: step && stepName(step), type, deprecated, ...line }
      }
    }
  }
}
