// Searches the decoded text of a session.
import type { ActivePath } from '../fold/path.ts'
import { stepName } from '../fold/turns.ts'
import { ownPieces } from '../log/history.ts'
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

/** Each matching line of decoded text, from a seq on. */
export function* grep(snapshot: StoredSnapshot, pattern: RegExp, from: number): Generator<Hit> {
  const { history } = snapshot
  const mayMatch = sieveFor(pattern)
  let steps: StepFinder | undefined
  let path: ActivePath | undefined
  for (const piece of from < snapshot.firstOwnSeq ? history.pieces : ownPieces(history.files)) {
    if (!mayMatch(piece.load().bytes)) continue
    for (const event of snapshot.read(Math.max(from, piece.firstSeq), piece.lastSeq, notStream)) {
      const { seq, type } = event
      for (const text of searchableTexts(event).flatMap((block) => block.split('\n'))) {
        const index = text.search(pattern)
        if (index < 0) continue
        const step = (steps ??= new StepFinder(snapshot)).stepOf(event)
        path ??= snapshot.activePath()
        yield {
          session: snapshot.id,
          seq,
          step: step && stepName(step),
          type,
          deprecated: !path.has(seq) || undefined,
          text,
          index,
        }
      }
    }
  }
}
