// Gets the fold at a seq, from the nearest cached one.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { Branches } from '../fold/branches.ts'
import { Fold } from '../fold/fold.ts'
import type { SeqRange } from '../fold/path.ts'
import { restoreFold, type SavedFold, saveFold } from '../fold/saved-fold.ts'
import type { SessionEvent } from '../model/events.ts'
import type { Cache } from '../storage/cache.ts'
import { REWIND_MARK } from '../storage/segment.ts'
import type { History, Piece } from './history.ts'
import { Skim } from './skim.ts'

/** Opening a file costs about as much as folding this many bytes. */
const FILE_COST_BYTES = 16 * 1024

/** A long read saves its fold this many segments apart, and at its end. A later read that ends between saves its own. */
const SEGMENTS_PER_SAVE = 8

const foldKey = (piece: Piece): string => `fold-${piece.key}`

/** `fold` is the state at the end of a sealed piece. */
export function cacheFold(cache: Cache, piece: Piece, fold: SavedFold): void {
  cache.set(piece.owner.id, foldKey(piece), fold)
}

function lastRewind(history: History, piece: Piece, end: number): SessionEvent<'session/rewind'> | undefined {
  if (!history.mayHold(piece, REWIND_MARK)) return undefined
  const row = history.segment(piece).lastOfType('session/rewind', end)
  return row && (history.event(row.seq) as SessionEvent<'session/rewind'>)
}

/** Walks back along the path to `seq` as far as a cached fold. Each range lies within one piece. */
function plan(
  history: History,
  seq: number,
  cache: Cache,
  seekRewinds: boolean,
): { saved?: SavedFold; ranges: SeqRange[] } {
  const ranges: SeqRange[] = []
  let saved: SavedFold | undefined
  for (let end = seq; end >= 0;) {
    const piece = history.pieceOf(end)
    saved = piece.key && end === piece.lastSeq ? cache.get(piece.owner.id, foldKey(piece)) : undefined
    if (saved) break
    const rewind = seekRewinds ? lastRewind(history, piece, end) : undefined
    ranges.push([rewind?.seq ?? piece.firstSeq, end])
    end = rewind ? rewind.data.to : piece.firstSeq - 1
  }
  return { saved, ranges: ranges.toReversed() }
}

/**
 * The state just after a seq, read from the last cached fold on. Most logs have no rewind, and seeking one means
 * reading each segment twice. So that is done only once the first has been met.
 */
async function savedFoldAt(history: History, seq: number, cache: Cache, seekRewinds: boolean): Promise<SavedFold> {
  const { saved = saveFold(new Fold()), ranges } = plan(history, seq, cache, seekRewinds)
  if (ranges.length === 0) return saved
  const skim = new Skim(history, saved)
  const endsSealed = ([first, last]: SeqRange): boolean => {
    const { key, lastSeq } = history.pieceOf(first)
    return key !== undefined && last === lastSeq
  }
  const lastToSave = ranges.findLast(endsSealed)
  let unsavedBytes = 0
  for (const range of ranges) {
    const [first, last] = range
    const piece = history.pieceOf(first)
    if (!seekRewinds && history.withSegment(piece, (segment) => segment.lastOfType('session/rewind', last)))
      return savedFoldAt(history, seq, cache, true)
    history.withSegment(piece, (segment) => skim.take(segment, first, last))
    if (!endsSealed(range)) continue
    unsavedBytes += piece.bytes + FILE_COST_BYTES
    const apart = history.files.volume.segmentBytes * (range === lastToSave ? 1 / 4 : SEGMENTS_PER_SAVE)
    // Saving costs in step with the surface, so a long surface is saved less often and the sum stays linear.
    if (unsavedBytes < Math.max(apart, skim.size * 256)) continue
    cacheFold(cache, piece, skim.save())
    unsavedBytes = 0
    await yieldToLoop()
  }
  return skim.save()
}

export async function foldAt(history: History, seq: number, cache: Cache): Promise<Fold> {
  return restoreFold(await savedFoldAt(history, seq, cache, false), (seqs) => history.pick(seqs))
}

/** For a pass over all branches that starts where `history` ends. `targets` are those of the rewinds that it will meet. */
export async function branchesAfter(history: History, targets: number[], cache: Cache): Promise<Branches> {
  const earlier = new Map<number, Fold>()
  for (const to of new Set(targets)) if (to <= history.lastSeq) earlier.set(to, await foldAt(history, to, cache))
  return new Branches(await foldAt(history, history.lastSeq, cache), targets, earlier)
}
