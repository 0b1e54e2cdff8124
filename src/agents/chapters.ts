// A long log is read in chapters, from one compaction to the next. A converter then holds only the last two, and an
// import of a file that has grown can start with those. Should a line reach further back, the file is read whole.
import type { Fold } from '../fold/fold.ts'
import { type SavedFold, saveFold } from '../fold/saved-fold.ts'
import type { RecordPlace, SourceRecord } from '../io/records.ts'
import { isShapeWarning } from './line-shapes.ts'
import { timeOf } from './time.ts'

/** A line needs what has been forgotten. Nobody sees this error: the import then reads the file whole. */
export class ReachesBack extends Error {}

/** The log that a converter writes. */
interface Chaptered {
  seq: number
  fold: Fold
  nextChapter(): void
  resume(seq: number, fold: Fold): void
}

/** Where a chapter starts in the file, and the log just before it. */
export interface Bookmark extends RecordPlace {
  seq: number
  fold: SavedFold
  /** The earlier lines that still hold there, such as settings. */
  inForce: RecordPlace[]
}

/** A map that keeps the entries of two chapters. */
export class Recent<Key, Value> {
  #older = new Map<Key, Value>()
  #newer = new Map<Key, Value>()

  get(key: Key): Value | undefined {
    return this.#newer.get(key) ?? this.#older.get(key)
  }

  set(key: Key, value: Value): void {
    this.#newer.set(key, value)
  }

  /** Returns the keys of the chapter that it forgets. */
  nextChapter(): Iterable<Key> {
    const forgotten = this.#older.keys()
    this.#older = this.#newer
    this.#newer = new Map()
    return forgotten
  }
}

/** What a converter that starts late gets: the last two bookmarks, and the state at the first. */
export interface Resumption {
  bookmarks: [Bookmark, Bookmark]
  fold: Fold
  forgotten: string[]
}

const placeOf = ({ line, nth, offset }: SourceRecord): RecordPlace | undefined =>
  offset === undefined ? undefined : { line, nth, offset }

export class Chapters {
  #bookmarks: Bookmark[] = []
  #notes: Iterable<string> = []
  /** The ids of the responses before the last two chapters. One that comes again must not count again. */
  forgotten = new Set<string>()
  readonly #resumption: Resumption | undefined
  #inForce = new Map<string, RecordPlace | undefined>()
  /** When each chapter began. */
  #times: number[] = []
  #nth = 0

  constructor(resumption?: Resumption) {
    this.#resumption = resumption
  }

  /**
   * A converter that starts late reads the lines in force, and then one chapter, only to come into its state. What it
   * makes of those is dropped, so it passes over whatever they name that it does not have.
   */
  get isCatchingUp(): boolean {
    return this.#nth < (this.#resumption?.bookmarks[1].nth ?? 0)
  }

  /**
   * Of the last pass. There are none where a read cannot start in the middle of the file. Nor are there any if lines have
   * an unknown shape, since the one warning for those must come from all of the file.
   */
  get bookmarks(): Bookmark[] {
    return [...this.#notes].some(isShapeWarning) ? [] : this.#bookmarks
  }

  /** Call before each pass over the file, with the notes that it adds to. */
  restart(notes: Iterable<string>): void {
    this.#notes = notes
    this.forgotten = new Set(this.#resumption?.forgotten)
    this.#bookmarks = []
    this.#inForce = new Map()
    this.#times = []
    this.#nth = 0
  }

  /** Call with each line. `setting` names what it sets for the lines after it, until the next of that name. */
  pass(record: SourceRecord, setting?: string): void {
    this.#nth = record.nth
    if (setting !== undefined) this.#inForce.set(setting, placeOf(record))
    // An agent that writes a line again gives it its first time, as a rule.
    if (timeOf(record.fields.timestamp)! < (this.#times.at(-2) ?? -Infinity)) this.lacks()
  }

  /** Call where a line names something that is not known. It may have been forgotten. */
  lacks(): void {
    if (this.#times.length >= 2 && !this.isCatchingUp) throw new ReachesBack()
  }

  /** Call at a compaction, before its first event. */
  start(record: SourceRecord, scribe: Chaptered): void {
    const [first] = this.#resumption?.bookmarks ?? []
    if (first && record.nth < first.nth) return
    if (first && record.nth === first.nth) scribe.resume(first.seq, this.#resumption!.fold.clone())
    else scribe.nextChapter()
    this.#times = [...this.#times.slice(-1), timeOf(record.fields.timestamp) ?? -Infinity]
    const [place, inForce] = [placeOf(record), [...this.#inForce.values()]]
    if (!place || inForce.includes(undefined)) return void (this.#bookmarks = [])
    const bookmark = { ...place, seq: scribe.seq, fold: saveFold(scribe.fold), inForce: inForce as RecordPlace[] }
    this.#bookmarks = [...this.#bookmarks.slice(-1), bookmark]
  }
}
