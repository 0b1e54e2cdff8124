// Imports one file, and reads as little of it as will do.
import { type Bookmark, Chapters, ReachesBack } from '../agents/chapters.ts'
import { FIRST_RECORDS } from '../agents/line-importer.ts'
import { DEFERRED } from '../agents/pauses.ts'
import type { SourceSession } from '../agents/source.ts'
import { type SourceFile, sourceFile } from '../io/records.ts'
import { shareSecrets } from '../log/share-secrets.ts'
import { orElse } from '../model/errors.ts'
import type { Store } from '../store/store.ts'
import { sameStart } from './compare.ts'
import { detect, type Found, importerOf } from './detect.ts'
import { extend, type Placement, Placer } from './placer.ts'
import { type Imported, readPrefix, type Receipt, Receipts } from './receipts.ts'
import { failure, type ImportOptions, type ImportResult } from './result.ts'
import { CacheWarmer } from './warm-cache.ts'

/** A file of more segments' worth than this is read in chapters. */
const LONG_SEGMENTS = 8

/** All that the files of one import share. It can be sent to another thread. */
export interface Job extends Pick<ImportOptions, 'id' | 'isPrivate'> {
  pauses: number[]
}

/** A file's first records, the lines in force at a bookmark, and all from there on. */
function fromBookmark(whole: SourceFile, { inForce, ...start }: Bookmark): SourceFile {
  const { disk, path } = whole
  return {
    disk,
    path,
    *records(onDamage) {
      for (const record of whole.records()) {
        if (record.nth >= Math.min(FIRST_RECORDS, start.nth)) break
        yield record
      }
      for (const place of inForce.toSorted((a, b) => a.nth - b.nth)) {
        const [record] = sourceFile(disk, path, undefined, place).records()
        if (place.nth >= FIRST_RECORDS && place.nth < start.nth) yield record!
      }
      yield* sourceFile(disk, path, undefined, start).records(onDamage)
    },
  }
}

/** Undefined if the action needed more of the file than it had. */
async function unlessReachingBack<T>(action: Promise<T>): Promise<T | undefined> {
  return action.catch((error: unknown) => {
    if (error instanceof ReachesBack) return undefined
    throw error
  })
}

/** A file whose end was cut off looks like an older copy of it. Only the receipt of the same path tells the two apart. */
function withCutNoted(result: Imported, receipt: Receipt): Imported {
  const { id, status, events, notes } = result
  const earlier = receipt.sessions.find((session) => session.id === id)
  if (status !== 'unchanged' || !earlier || earlier.events <= events || notes.includes(DEFERRED)) return result
  const note = `it is shorter than at its last import. "${id}" still holds what was taken out of the file`
  return { ...result, differsFrom: id, notes: [...notes, note] }
}

type Read = { results: Imported[] } & Pick<Receipt, 'bookmarks' | 'forgotten'>

/** The import of one file, as far as it has come. */
interface Progress {
  file: SourceFile
  log: Found
  stored: Imported[]
  /** By session, a remark on where it went. */
  remarks: Map<string, string>
}

/** Works under the import lock. It may take files of different families at the same time. */
export class FileImporter {
  readonly #store: Store
  readonly #job: Job
  readonly #receipts: Receipts
  readonly #warmer: CacheWarmer
  #placer: Placer | undefined

  constructor(store: Store, job: Job) {
    this.#store = store
    this.#job = job
    this.#receipts = new Receipts(store, job.id)
    this.#warmer = new CacheWarmer(store.context)
  }

  /** `onProgress` gets the share of the file that one pass has read. */
  async take(source: Found, onProgress: (share: number) => void): Promise<ImportResult[]> {
    const { path } = source
    const { disk, segmentBytes } = this.#store.context.volume
    const progress: Progress = { file: sourceFile(disk, path, onProgress), log: source, stored: [], remarks: new Map() }
    const withRemark = (result: Imported): Imported => ({
      ...result,
      notes: result.notes.concat(progress.remarks.get(result.id) ?? []),
    })
    try {
      const stamp = this.#receipts.stampOf(source)
      const isLong = !source.oneOfMany && source.size > LONG_SEGMENTS * segmentBytes
      const receipt = this.#receipts.get(source)
      const { prefix, hasOnlyGrown } = isLong
        ? readPrefix(disk, path, receipt?.prefix)
        : { hasOnlyGrown: false, prefix: undefined }
      const { results, ...resumable } =
        (hasOnlyGrown && (await unlessReachingBack(this.#resume(progress, receipt!)))) ||
        (isLong && (await unlessReachingBack(this.#read(progress, new Chapters())))) ||
        (await this.#read(progress))
      this.#receipts.set(results, { source, stamp, prefix, ...resumable })
      const hasShrunk = receipt !== undefined && source.size < receipt.source.size
      return results.map(withRemark).map((result) => (hasShrunk ? withCutNoted(result, receipt) : result))
    } catch (error) {
      return [...progress.stored.map(withRemark), failure(path, error)]
    }
  }

  async #read(progress: Progress, chapters?: Chapters): Promise<Read> {
    const { file, log, stored } = progress
    // To open a database as a plain file would drop the locks that SQLite holds on it in this process's other threads.
    const importer = log.oneOfMany ? importerOf(log)! : detect(file)
    const sessions = importer.read(file, log, chapters).map((session) => this.#withPauses(session))
    this.#placer ??= new Placer(this.#store, this.#job.isPrivate)
    let keepsSeqs = true
    for (const source of sessions) {
      // The subagents in a file keep their own ids.
      const id = source.id === sessions[0]!.id ? this.#job.id : undefined
      const siblings = stored.map((one) => one.id)
      const placed = await this.#placer.store(
        source.restored?.format ?? importer.format,
        source,
        file.path,
        siblings,
        id,
      )
      keepsSeqs &&= placed.keepsSeqs
      await this.#note(progress, placed, importer.format, source.damage.notes)
    }
    // A bookmark names stored events by the source's seqs. An import that sets damage aside sets all of the file's aside.
    if (!chapters || !keepsSeqs || sessions[0]?.damage.bytes.length) return { results: stored }
    return { results: stored, bookmarks: chapters.bookmarks, forgotten: [...chapters.forgotten] }
  }

  /** It counts only if the last chapter comes out as the very events that are stored. */
  async #resume(
    progress: Progress,
    { bookmarks: [before, last] = [], sessions: [session], prefix, forgotten = [] }: Receipt,
  ): Promise<Read | undefined> {
    const { file: whole, log, stored } = progress
    if (!before || !last || before.offset > prefix!.size) return undefined
    const snapshot = this.#store.snapshot(session!.id)
    if (last.seq >= snapshot.lastSeq) return undefined
    const importer = detect(whole)
    const chapters = new Chapters({ bookmarks: [before, last], fold: snapshot.restore(before.fold), forgotten })
    const read = this.#withPauses(importer.read(fromBookmark(whole, before), log, chapters)[0]!)
    const source = read.after?.(snapshot, before.seq + 1) ?? read
    const match = sameStart(snapshot.id, snapshot, source, undefined, [before.seq, last.seq])
    const isSound = match.shared === snapshot.lastSeq + 1 && source.damage.bytes.length === 0
    const placed = isSound && (await extend(this.#store, match, source, whole.path))
    if (!placed) return undefined
    const earlier = session!.notes.filter((note) => !note.includes('unfinished'))
    await this.#note(progress, placed, importer.format, new Set([...earlier, ...source.damage.notes]))
    if (!placed.keepsSeqs) return { results: stored }
    // The first chapter was read without what came before it, so its own bookmark stays as it was.
    return {
      results: stored,
      forgotten: [...chapters.forgotten],
      bookmarks: chapters.bookmarks.map((one) => [before, last].find(({ nth }) => nth === one.nth) ?? one),
    }
  }

  #withPauses(session: SourceSession): SourceSession {
    return {
      ...session,
      events: (own) => session.events([...own, ...this.#job.pauses]),
      after: session.after && ((earlier, from) => this.#withPauses(session.after!(earlier, from))),
    }
  }

  async #note(
    { file, stored, remarks }: Progress,
    { remark, keepsSeqs: _keepsSeqs, marks, ...placed }: Placement,
    format: string,
    notes: Set<string>,
  ): Promise<void> {
    if (placed.added > 0) await shareSecrets(this.#store.context, placed.id)
    // The session is stored by now, and a cold cache costs only time.
    if (marks) orElse(() => this.#warmer.warm(placed.id, placed.events - placed.added, marks), undefined)
    if (remark) remarks.set(placed.id, remark)
    stored.push({ file: file.path, format, ...placed, notes: [...notes] })
  }
}
