// Searches the decoded text of a session.
import type { ActivePath } from '../fold/path.ts'
import { stepName } from '../fold/turns.ts'
import { ownPieces } from '../log/history.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { StepRef } from '../model/events.ts'
import { notStream } from '../model/stream.ts'
import { Ledger } from '../trajectory/ledger.ts'
import { searchableTexts } from './search.ts'
import { sieveFor } from './sieve.ts'

export interface Hit {
  session: string
  seq: number
  /** The step that the event lies in or, between steps, the next one. */
  step?: string
  type: string
  deprecated?: true
  /** The line that matched, and where in it. */
  text: string
  index: number
}

/** Gives the step that a seq lies in or, between steps, the next one. After the last step, that one serves. */
function stepFinder({ marks }: Snapshot): (seq: number) => StepRef | undefined {
  const ledger = new Ledger()
  const stretches: { lastSeq: number; step: StepRef }[] = []
  for (const mark of marks) {
    const open = ledger.step
    ledger.take(mark)
    if (open) stretches.at(-1)!.lastSeq = mark.kind === 'step-end' ? mark.seq : mark.seq - 1
    if (ledger.step && ledger.step !== open) stretches.push({ lastSeq: mark.seq, step: ledger.step })
  }
  let next = 0
  return (seq) => {
    while (next < stretches.length - 1 && stretches[next]!.lastSeq < seq) next++
    return stretches[next]?.step
  }
}

/** Each matching line of decoded text, from a seq on. */
export function* grep(snapshot: StoredSnapshot, pattern: RegExp, from: number): Generator<Hit> {
  const { history } = snapshot
  const mayMatch = sieveFor(pattern)
  let stepAt: ReturnType<typeof stepFinder> | undefined
  let path: ActivePath | undefined
  for (const piece of from < snapshot.firstOwnSeq ? history.pieces : ownPieces(history.files)) {
    if (!mayMatch(piece.load().bytes)) continue
    for (const event of snapshot.read(Math.max(from, piece.firstSeq), piece.lastSeq, notStream)) {
      const { seq, type } = event
      for (const text of searchableTexts(event).flatMap((block) => block.split('\n'))) {
        const index = text.search(pattern)
        if (index < 0) continue
        const step = (stepAt ??= stepFinder(snapshot))(seq)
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
