// Leaves in the cache what `ls`, `stats` and the viewer will ask of a session that an import has just written.
import type { StoreContext } from '../log/context.ts'
import { cachedMarks, isWorthCaching } from '../log/stored-snapshot.ts'
import type { MarksBySegment } from '../log/written-marks.ts'
import { orElse } from '../model/errors.ts'
import { cacheAccount } from '../query/account.ts'
import { PriceTable } from '../query/price-table.ts'
import { cachedDigest } from '../store/listing.ts'
import { noteSound } from '../store/soundness.ts'
import { Traces } from '../store/traces.ts'

/** The sums take the marks of every segment. If more than a few would have to be read for that, their reader does it. */
const MOST_UNMARKED = 8

export class CacheWarmer {
  readonly #context: StoreContext
  /** Absent if a price file is malformed. That is for `stats` to report, and must not fail an import. */
  readonly #prices: PriceTable | undefined

  constructor(context: StoreContext) {
    this.#context = context
    this.#prices = orElse(() => new PriceTable(context.priceFiles), undefined)
  }

  /**
   * The import wrote from the seq `from` on, and made `marks` on the way. The sums of a session that was only extended
   * are left to their first reader, since they take all of its marks, and a watch extends a session many times a minute.
   */
  warm(id: string, from: number, marks: MarksBySegment): void {
    const { cache } = this.#context
    if (!cache.isShared) return
    const traces = new Traces(this.#context)
    const session = traces.open(id)
    const written = session.pieces.filter(({ firstSeq }) => firstSeq >= from)
    for (const piece of written)
      if (marks.has(piece.firstSeq)) cachedMarks(piece, cache, () => marks.get(piece.firstSeq)!)
    noteSound(session, cache, written)
    const isNew = written[0] === session.pieces[0]
    const unmarked = written.filter(({ firstSeq }) => !marks.has(firstSeq))
    if (!isNew || unmarked.length > MOST_UNMARKED || !isWorthCaching(session.pieces)) return
    const trace = traces.of(session, marks)
    cachedDigest(session, cache, () => trace)
    if (this.#prices) cacheAccount(session, cache, trace, this.#prices)
  }
}
