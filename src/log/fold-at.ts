// Gets the fold at a seq, from the nearest cached one.
import { setImmediate as yieldToLoop } from 'node:timers/promises'
import { Branches } from '../fold/branches.ts'
import { Fold } from '../fold/fold.ts'
import type { SeqRange } from '../fold/path.ts'
import { restoreFold, type SavedFold, saveFold } from '../fold/saved-fold.ts'
import { located } from '../model/errors.ts'
import { MESSAGE_ROLES, type SessionEvent } from '../model/events.ts'
import { isCoreType } from '../model/shapes.ts'
import { notStream } from '../model/stream.ts'
import type { Cache } from '../storage/cache.ts'
import { repairRemedy } from '../storage/layout.ts'
import { REWIND_MARK, type RowSpan, type Segment } from '../storage/segment.ts'
import type { History, Piece } from './history.ts'

/** Opening a file costs about as much as folding this many bytes. */
const FILE_COST_BYTES = 16 * 1024

/** A long read saves its fold this many segments apart, and at its end. A later read that ends between saves its own. */
const SEGMENTS_PER_SAVE = 8

const OUTDATED = new Set(['turn/start', 'turn/end', 'step/start', 'step/end', 'tool/call'])

const foldKey = (piece: Piece): string => `fold-${piece.key}`

/** `fold` is the state at the end of a sealed piece. */
export function cacheFold(cache: Cache, piece: Piece, fold: Fold): void {
  cache.set(piece.owner.id, foldKey(piece), saveFold(fold))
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
 * Chooses the rows that must be parsed. A step's start outdates all earlier steps and calls, and all but the last start
 * and end of a turn. Of a message before it only the place counts, so that goes on the surface unread.
 */
function skimming(
  segment: Segment,
  last: number,
  fold: Fold,
  read: (seq: number) => SessionEvent,
): (row: RowSpan) => boolean {
  const lastStep = segment.lastOfType('step/start', last)?.seq ?? -1
  const turnRows = ['turn/start', 'turn/end'].map((type) => segment.lastOfType(type, lastStep))
  return (row) => {
    if (!notStream(row)) return false
    if (!isCoreType(row.type)) return segment.endingOf(row) !== 'ignorable'
    if (row.seq >= lastStep || turnRows.includes(row)) return true
    if (OUTDATED.has(row.type)) return false
    const isAppended = Object.hasOwn(MESSAGE_ROLES, row.type) && segment.endingOf(row) === 'append'
    if (isAppended) fold.surface.addUnread(row.seq, read)
    return !isAppended
  }
}

/**
 * The state just after a seq, read from the last cached fold on. Most logs have no rewind, and seeking one means
 * reading each segment twice. So that is done only once the first has been met.
 */
export async function foldAt(history: History, seq: number, cache: Cache, seekRewinds = false): Promise<Fold> {
  const { saved, ranges } = plan(history, seq, cache, seekRewinds)
  const fold = saved ? restoreFold(saved, (seqs) => history.pick(seqs)) : new Fold()
  const read = (at: number): SessionEvent => history.event(at)
  const endsSealed = ([first, last]: SeqRange): boolean => {
    const { key, lastSeq } = history.pieceOf(first)
    return key !== undefined && last === lastSeq
  }
  const lastToSave = ranges.findLast(endsSealed)
  let unsavedBytes = 0
  for (const range of ranges) {
    const [first, last] = range
    const piece = history.pieceOf(first)
    const segment = history.segment(piece)
    for (const event of segment.events(first, last, skimming(segment, last, fold, read))) {
      if (event.type === 'session/rewind' && !seekRewinds) return foldAt(history, seq, cache, true)
      try {
        fold.apply(event)
      } catch (error) {
        throw located(error, {
          file: segment.file,
          line: segment.rowOf(event.seq)?.line,
          remedy: repairRemedy(piece.owner),
        })
      }
    }
    if (!endsSealed(range)) continue
    unsavedBytes += piece.bytes + FILE_COST_BYTES
    const apart = history.files.volume.segmentBytes * (range === lastToSave ? 1 / 4 : SEGMENTS_PER_SAVE)
    // Saving costs in step with the surface, so a long surface is saved less often and the sum stays linear.
    if (unsavedBytes < Math.max(apart, fold.surface.nodes.length * 256)) continue
    cacheFold(cache, piece, fold)
    unsavedBytes = 0
    await yieldToLoop()
  }
  fold.surface.readAll()
  return fold
}

/** For a pass over all branches that starts where `history` ends. `targets` are those of the rewinds that it will meet. */
export async function branchesAfter(history: History, targets: number[], cache: Cache): Promise<Branches> {
  const earlier = new Map<number, Fold>()
  for (const to of new Set(targets)) if (to <= history.lastSeq) earlier.set(to, await foldAt(history, to, cache))
  return new Branches(await foldAt(history, history.lastSeq, cache), targets, earlier)
}
