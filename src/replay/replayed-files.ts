// Keeps a scratch checkout in step with a recording: it compares the files that each step changed, and brings in those
// that no tool of the replay writes, which are the person's own changes and those of served steps.
import { isUtf8 } from 'node:buffer'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { Attempt } from '../trajectory/parts.ts'
import type { Checkout } from '../workspace/checkout.ts'
import type { FileHistory } from '../workspace/history.ts'
import { Budget } from '../workspace/limits.ts'
import { digestOf, readVersion, toVersion, type Version } from '../workspace/versions.ts'
import { WorkingTree } from '../workspace/working-tree.ts'
import { CommitPairs } from './commit-pairs.ts'
import type { RecordedCall } from './recorded-run.ts'

/** A file that is not as the recording had it. `a` is the recorded side. */
export interface FileMismatch {
  path: string
  a: string
  b: string
  /** The call whose tools ran last when the file began to differ. */
  after?: RecordedCall
}

/** A file as it is compared and shown. Files of different kinds, and binary files, are described in words. */
function sidesOf(recorded: Version, present: Version): { a: string; b: string } {
  const hasText = ({ bytes }: Version): boolean => bytes !== undefined && isUtf8(bytes)
  if (recorded.kind === present.kind && hasText(recorded) && hasText(present))
    return { a: String(recorded.bytes), b: String(present.bytes) }
  const described = (version: Version): string => {
    if (version.kind === 'absent') return '(no such file)'
    const content = version.bytes ? `${version.bytes.length} bytes, ${digestOf(version).slice(-12)}` : 'not in the log'
    return `(${version.kind}, ${content})`
  }
  return { a: described(recorded), b: described(present) }
}

export class ReplayedFiles {
  readonly history: FileHistory
  readonly checkout: Checkout
  /** The changed files whose content could not be compared, since the log lacks it or the checkout has replaced it. */
  readonly uncompared = new Set<string>()
  /** The id of the main session, whose log holds the snapshots. */
  readonly #id: string
  readonly #tree: WorkingTree
  readonly #commits: CommitPairs
  /** The last snapshot that the replay has reached. */
  #position = 0
  readonly #applied = new Set<number>()
  /** How each file that the replay has changed was at its start. */
  readonly #starting = new Map<string, Version>()
  /** The paths that have changed on either side, and are not yet known to be equal. */
  readonly #unchecked = new Map<string, RecordedCall | undefined>()
  #lastAnswered: RecordedCall | undefined

  constructor(id: string, history: FileHistory, checkout: Checkout) {
    this.history = history
    this.checkout = checkout
    this.#id = id
    this.#tree = new WorkingTree(checkout.repository.git, history.base.id)
    this.#commits = new CommitPairs(history, checkout)
  }

  /** Call before the agent starts. `first` is its first recorded call. */
  async start(first: RecordedCall | undefined): Promise<void> {
    if (first) await this.#apply(0, this.#positionOf(first.snapshot, first.attempt), false)
    for (const { now } of (await this.#tree.scan()).changes) this.#starting.set(now.path, now)
  }

  /** Finds what the tools have changed since the last look. Returns the commits that have been paired since. */
  async look(): ReturnType<CommitPairs['update']> {
    const scan = await this.#tree.scan()
    for (const { now, before } of scan.changes) {
      if (before) this.#starting.set(now.path, before)
      this.#markChanged(now.path)
    }
    return this.#commits.update(scan)
  }

  /**
   * Compares the changed files with those that a call started from, or without a call with those at the end. While a
   * subagent or a command in the background is at work, chance decides how far it has come. So with `isBusy` the files
   * wait for a later comparison.
   */
  async compare(call: RecordedCall | undefined, isBusy: boolean): Promise<FileMismatch[]> {
    const { snapshots } = this.history
    const position = call ? this.#positionOf(call.snapshot, call.attempt) : snapshots.length - 1
    for (const { files = [] } of snapshots.slice(this.#position + 1, position + 1))
      for (const { path } of files) this.#markChanged(path)
    this.#position = Math.max(this.#position, position)
    if (isBusy) return []
    const mismatches: FileMismatch[] = []
    for (const [path, after] of this.#unchecked) {
      const sides = await this.#sidesOf(path)
      if (sides) mismatches.push({ path, ...sides, after })
    }
    this.#unchecked.clear()
    return mismatches
  }

  /**
   * Call before an answer is served. The changes up to the next request are written now, so that an agent which notices
   * them says so in the same request as it did in the recording.
   */
  async beforeAnswer(call: RecordedCall, isServed: boolean, hasTools: boolean): Promise<void> {
    const { snapshot, attempt } = call
    const next = snapshot.trajectory().attempts.find(({ requestSeq }) => requestSeq > attempt.requestSeq)
    const from = this.#positionOf(snapshot, attempt)
    const last = snapshot.id === this.#id ? this.history.snapshots.length - 1 : from
    if (hasTools) this.#lastAnswered = call
    await this.#apply(from, next ? this.#positionOf(snapshot, next) : last, isServed)
  }

  #markChanged(path: string): void {
    if (!this.#unchecked.has(path)) this.#unchecked.set(path, this.#lastAnswered)
  }

  async #apply(after: number, through: number, isServed: boolean): Promise<void> {
    for (let position = after + 1; position <= through; position++) {
      if (this.#applied.has(position) || !(isServed || this.history.snapshots[position]!.byUser)) continue
      this.#applied.add(position)
      await this.checkout.apply(position)
    }
  }

  /** The snapshot whose files a model call started from. A call at which nothing had changed has none of its own. */
  #positionOf({ id, header }: StoredSnapshot, { requestSeq, startedAt = 0 }: Attempt): number {
    const { snapshots } = this.history
    const isMain = id === this.#id
    const tie = isMain ? undefined : header.meta.subagentOf?.tie
    const own = snapshots.findLastIndex(({ step }) => step?.seq === requestSeq && step.tie === tie)
    const earlier = snapshots.findLastIndex(({ seq, time }) => (isMain ? seq < requestSeq : time <= startedAt))
    return own >= 0 ? own : Math.max(earlier, 0)
  }

  /** Undefined if the file is as it was recorded, or cannot be compared. */
  async #sidesOf(path: string): Promise<{ a: string; b: string } | undefined> {
    const { repository, overlay, sources } = this.checkout
    const logged = this.history.fileAt(path, this.#position)
    // A file that the recorded run left as it found it must stay so, whether or not the log has its content.
    const isAsAtStart = !logged || (logged.omitted && logged === this.history.fileAt(path, 0))
    const recorded = isAsAtStart ? this.#starting.get(path) : toVersion(logged, this.history.readBlob)
    const onDisk = readVersion(repository.git.dir, path, new Budget())
    if (!recorded || recorded.omitted === 'store' || sources.get('refused')?.includes(path)) return undefined
    const present = overlay.has(path) ? await overlay.original(onDisk) : onDisk
    if (present && (!recorded.omitted || present.kind === 'absent'))
      return digestOf(recorded) === digestOf(present) ? undefined : sidesOf(recorded, present)
    this.uncompared.add(path)
    return undefined
  }
}
