// Turns events into rows, segments and manifest entries, in the order that survives a crash at any step.
import { basename, join } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { makingDurableDir, writeAll } from '../io/durable.ts'
import { type Job, JobQueue, syncOf } from '../io/syncs.ts'
import { mayHaveText } from '../model/header.ts'
import { followWithholding } from './fixture-files.ts'
import { SegmentHasher } from './heads.ts'
import { MANIFEST, segmentName, segmentPath, SEGMENTS, type SessionDir } from './layout.ts'
import { type GrowingFile, lineBytes, salted } from './lines.ts'
import {
  firstOpenSeq,
  firstOwnSeq,
  headOf,
  openRow,
  RELEASED_ROW,
  sealedRow,
  type Withheld,
  withheldRow,
} from './manifest.ts'
import { LogFile, type OpenFile } from './open-file.ts'
import { type DeltaEvent, DeltaRun } from './packer.ts'
import { readSealedSegment, type SessionFiles } from './session-files.ts'
import { setAside } from './set-aside.ts'
import { ignore, ignoredExtent } from './withholding.ts'

interface OpenSegment {
  file: LogFile
  firstSeq: number
  hasher: SegmentHasher
  /** It takes rows only while it is `growing`: after its manifest row is durable, and until it is due to be sealed. */
  state: 'starting' | 'growing' | 'full'
}

/** Sees each run of deltas just before it is queued. */
type OnRun = (block: number, text: string) => void

/** A row is queued, then written to the kernel, then synced. Whatever needs a sync is a job, and jobs take turns. */
export class Appender {
  readonly jobs = new JobQueue()
  readonly #session: SessionDir
  readonly #disk: Disk
  readonly #lock: OpenFile
  readonly #manifest: LogFile
  readonly #onRun: OnRun
  readonly #mayHaveText: boolean
  /** The first seq of each own segment. */
  readonly #starts: number[]
  #withheld: Withheld | undefined
  #open: OpenSegment | undefined
  #head: string
  #run: DeltaRun | undefined
  #queue: Buffer[] = []
  #queuedBytes = 0
  #queuedSeq: number
  #writtenSeq: number
  #syncedSeq: number

  /** The caller has `lock`, and took it before it loaded `files`. Call `recover` next. */
  constructor(files: SessionFiles, lock: OpenFile, onRun: OnRun) {
    this.#onRun = onRun
    this.#mayHaveText = mayHaveText(files.manifest.header.meta)
    this.#starts = files.manifest.sealed.map(({ firstSeq }) => firstSeq)
    this.#withheld = files.manifest.withheld
    this.#session = { volume: files.volume, id: files.id, dir: files.dir }
    this.#disk = files.volume.disk
    this.#lock = lock
    this.#head = headOf(files.manifest)
    this.#queuedSeq = this.#writtenSeq = this.#syncedSeq = files.lastSeq
    this.#manifest = new LogFile(this.#disk, join(files.dir, MANIFEST))
  }

  /** Finishes what an earlier writer left half done. */
  recover(files: SessionFiles): void {
    const last = files.manifest.sealed.at(-1)
    if (last || files.open || files.manifest.withheld || files.manifestFile.torn.length > 0)
      this.#settle(this.#manifest, files.manifestFile)
    if (last && !this.#disk.stat(segmentPath(files, last.file))) {
      this.#disk.rename(readSealedSegment(files, last).file, segmentPath(files, last.file))
      this.#disk.sync(join(files.dir, SEGMENTS))
    }
    if (!files.open) return this.#recoverWithholding(files)
    const open = this.#openSegment(firstOpenSeq(files.manifest))
    this.#recoverWithholding(files)
    this.#settle(open.file, files.open)
    open.hasher.update(files.open.intact)
    open.state = 'growing'
  }

  get withheldFrom(): number | undefined {
    return this.#withheld?.firstSeq
  }

  /** The seq of the next row to be queued. */
  get nextSeq(): number {
    return this.#queuedSeq + 1
  }

  /** The first seq of each of the session's own segments. A segment is listed once its first row is being written. */
  get segmentStarts(): readonly number[] {
    return this.#starts
  }

  /** Whether rows wait for a segment, so that the next `write` would block for syncs. */
  get lacksSegment(): boolean {
    return this.#queue.length > 0 && this.#open?.state !== 'growing'
  }

  get syncedSeq(): number {
    return this.#syncedSeq
  }

  /** A delta waits to be packed with those that follow it. */
  pushDelta(event: DeltaEvent): void {
    if (this.#run?.add(event)) return
    this.endRun()
    this.#run = new DeltaRun(event)
  }

  endRun(): void {
    const run = this.#run
    this.#run = undefined
    if (!run) return
    this.#onRun(run.block, run.text)
    this.pushRow(run.encode(), run.lastSeq)
  }

  /** Call `endRun` first. */
  pushRow(row: Buffer, lastSeq: number): void {
    const bytesBefore = (this.#open?.state === 'growing' ? this.#open.file.size : 0) + this.#queuedBytes
    // git gets the hashes of withheld segments, in the manifest, and a redacted copy would tell all but the secret.
    const line = this.#withheld && bytesBefore === 0 ? salted(row) : row
    this.#queue.push(line)
    this.#queuedBytes += line.length
    this.#queuedSeq = lastSeq
    if (bytesBefore + line.length < this.#session.volume.segmentBytes) return
    this.write()
    if (this.#open) this.#open.state = 'full'
  }

  /**
   * Keeps the segment that holds a seq, and all after it, out of git. For the next seq that is a new segment, since git
   * may track the open one already.
   */
  withhold(seq: number): void {
    if (this.#withheld && this.#withheld.firstSeq <= seq) return
    this.jobs.now(this.sealing())
    const start = this.#starts.findLast((first) => first <= seq) ?? this.#starts[0] ?? this.nextSeq
    this.withholdPart({ firstSeq: seq >= this.nextSeq ? seq : start })
  }

  /** Withholds from a seq at which a segment starts, here or in what the session inherits. */
  withholdPart(withheld: Withheld): void {
    if (this.#withheld && this.#withheld.firstSeq <= withheld.firstSeq) return
    if (ignoredExtent(this.#session) !== 'all') this.#ignore(withheld.firstSeq)
    this.#withheld = withheld
    this.jobs.now(this.#noting(withheldRow(withheld)))
  }

  /** Lets git have all of the session again. */
  letIntoGit(): void {
    this.#check()
    if (this.#withheld) this.jobs.now(this.#noting(RELEASED_ROW))
    this.#withheld = undefined
    this.#ignore(undefined)
  }

  /**
   * Hands all that was pushed to the kernel. From then on it survives a kill, though not yet a power cut.
   * It blocks for syncs only if no segment is ready for the rows.
   */
  write(): void {
    // The writer hears of a failure in the background a few ticks later.
    this.jobs.throwIfStopped()
    this.endRun()
    if (this.lacksSegment) this.jobs.now(this.readying())
    this.#writeQueue()
  }

  /** Leaves a growing segment, if any row waits for one. */
  *readying(): Job {
    if (this.#open?.state === 'full') yield* this.#sealingOpen(this.#open)
    if (!this.#open && this.#queue.length > 0) yield* this.#starting()
  }

  /** When this job is done, all that was pushed is durable. */
  flushing(): Job {
    this.endRun()
    return this.#flushing()
  }

  /** The same, for a caller that is told so: the files must then still be those that bear the session's names. */
  committing(): Job {
    this.endRun()
    return this.#committing({ seals: false })
  }

  sealing(): Job {
    this.endRun()
    return this.#committing({ seals: true })
  }

  /** Lets go of the files without writing. The lock stays with the caller. */
  release(): void {
    this.#open?.file.close()
    this.#manifest.close()
  }

  *#flushing(): Job {
    yield* this.readying()
    this.#writeQueue()
    yield* this.#syncing()
  }

  *#committing({ seals }: { seals: boolean }): Job {
    yield* this.readying()
    this.#writeQueue()
    yield* seals && this.#open?.file.size ? this.#sealingOpen(this.#open) : this.#syncing()
    this.#check()
  }

  #writeQueue(): void {
    if (this.#queue.length === 0) return
    this.#check()
    const bytes = Buffer.concat(this.#queue)
    this.#queue = []
    this.#queuedBytes = 0
    this.#open!.file.extend(bytes)
    this.#open!.hasher.update(bytes)
    this.#writtenSeq = this.#queuedSeq
  }

  *#syncing(): Job {
    // A sync does not cover what is written while it runs.
    const covered = this.#writtenSeq
    if (covered > this.#syncedSeq) yield this.#open!.file.sync
    this.#syncedSeq = covered
  }

  /** The file, then its row, then data: so a listed file is never missing, and an unlisted one never holds rows. */
  *#starting(): Job {
    this.#check()
    const dir = join(this.#session.dir, SEGMENTS)
    if (this.#disk.list(dir).length <= 1) yield* makingDurableDir(this.#disk, dir)
    const open = this.#openSegment(this.#writtenSeq + 1)
    // The manifest has no row for it, so anything in it is another program's.
    open.file.size = 0
    open.file.check()
    yield syncOf(this.#disk, dir)
    yield* this.#noting(openRow(open.firstSeq))
    open.state = 'growing'
  }

  *#sealingOpen(open: OpenSegment): Job {
    open.state = 'full'
    yield* this.#syncing()
    this.#check()
    const { file, firstSeq, hasher } = open
    const { hash, head } = hasher.digest()
    const name = segmentName(firstSeq, hash)
    // The commit point. After it the segment is sealed, under either name.
    yield* this.#noting(sealedRow({ file: name, firstSeq, lastSeq: this.#writtenSeq, bytes: file.size, head }))
    this.#check()
    this.#open = undefined
    this.#head = head
    file.close()
    this.#disk.rename(file.path, segmentPath(this.#session, name))
    yield syncOf(this.#disk, join(this.#session.dir, SEGMENTS))
  }

  *#noting(row: object): Job {
    this.#manifest.extend(lineBytes(row))
    yield this.#manifest.sync
  }

  /** The `.gitignore` is written before its row, and removed after; and a clone has only the row. */
  #recoverWithholding({ manifest }: SessionFiles): void {
    const extent = ignoredExtent(this.#session)
    if (this.#withheld && extent === undefined) {
      this.#ignore(this.#withheld.firstSeq)
    } else if (!this.#withheld && extent !== undefined) {
      this.#withheld = { firstSeq: extent === 'all' ? firstOwnSeq(manifest) : extent }
      this.jobs.now(this.#noting(withheldRow(this.#withheld)))
    }
  }

  #ignore(firstSeq: number | undefined): void {
    ignore(this.#session, firstSeq)
    if (this.#mayHaveText) followWithholding(this.#session)
  }

  #check(): void {
    this.#lock.check()
    this.#manifest.check()
    this.#open?.file.check()
  }

  #openSegment(firstSeq: number): OpenSegment {
    const file = new LogFile(this.#disk, segmentPath(this.#session, segmentName(firstSeq)))
    this.#starts.push(firstSeq)
    this.#open = { file, firstSeq, hasher: new SegmentHasher(this.#head), state: 'starting' }
    return this.#open
  }

  #settle(log: LogFile, { intact, torn }: GrowingFile): void {
    // One byte less if the last row lacks its LF. Any other size means that the file changed since it was read.
    if (log.size !== intact.length + torn.length - 1) log.size = intact.length + torn.length
    log.check()
    if (torn.length > 0) setAside(this.#session, basename(log.path), torn)
    // Written again, the same: after a failed sync the kernel shows bytes that it will never put on disk.
    writeAll(log.file, intact, 0)
    log.file.truncate(intact.length)
    log.size = intact.length
    log.sync.now()
  }
}
