// Keeps a scratch checkout in step with a recording: it compares the files that each step changed, and brings in those
// that no tool of the replay writes, which are the person's own changes and those of served steps.
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { dataFault } from '../model/errors.ts'
import type { Attempt } from '../trajectory/parts.ts'
import type { Checkout } from '../workspace/checkout.ts'
import type { FileHistory } from '../workspace/history.ts'
import { Budget } from '../workspace/limits.ts'
import { digestOf, readVersion, toVersion, type Version } from '../workspace/versions.ts'
import { type Scan, WorkingTree } from '../workspace/working-tree.ts'
import { type Mismatch, sidesOf } from './mismatch.ts'
import type { RecordedCall } from './recorded-run.ts'
import { type IdPair, ReplayedCommits } from './replayed-commits.ts'

export interface FoundMismatch extends Mismatch {
  /** The call whose tools ran last when it came about. */
  after?: RecordedCall
}

export interface AnsweredStep {
  /** The next call of the conversation. */
  next?: RecordedCall
  isServed: boolean
  /** The step is served, but the agent makes its edits. */
  keepsEdits: boolean
  hasTools: boolean
}

export class ReplayedFiles {
  readonly checkout: Checkout
  /** What could not be compared: changed files whose content the log lacks or the checkout has replaced. */
  readonly uncompared = new Set<string>()
  readonly #history: FileHistory
  /** The id of the main session, whose log holds the snapshots. */
  readonly #id: string
  readonly #tree: WorkingTree
  readonly #commits: ReplayedCommits
  /** The last look at the checkout. Undefined if git could not take it, as on a branch that has no commit yet. */
  #scan: Scan | undefined
  /** The last snapshot that the replay has reached. */
  #position = 0
  readonly #applied = new Set<number>()
  /** How each file that the replay has changed was at its start. */
  readonly #starting = new Map<string, Version>()
  /** The paths that have changed on either side, and are not yet known to be equal. */
  readonly #unchecked = new Map<string, RecordedCall | undefined>()
  /** The snapshots, as `[after, through]`, that are applied at the next look. */
  readonly #waiting: [number, number][] = []
  #hasServed = false
  #lastAnswered: RecordedCall | undefined

  constructor(id: string, history: FileHistory, checkout: Checkout) {
    this.checkout = checkout
    this.#history = history
    this.#id = id
    this.#tree = new WorkingTree(checkout.repository.git, history.base.id)
    this.#commits = new ReplayedCommits(history, checkout.repository)
  }

  /** Call before the agent starts. `first` is its first recorded call. */
  async start(first: RecordedCall | undefined): Promise<void> {
    if (first) await this.#apply(0, this.#positionOf(first.snapshot, first.attempt), false)
    for (const { now } of (await this.#tree.scan()).changes) this.#starting.set(now.path, now)
    for (const path of this.checkout.overlay.unwatched) this.#starting.set(path, this.#read(path))
  }

  /** Finds what the tools have changed since the last look. Returns the commits that have been paired since. */
  async look(): Promise<IdPair[]> {
    for (const [after, through] of this.#waiting.splice(0)) await this.#apply(after, through, true)
    this.#scan = await this.#tree.scan().catch((error: unknown) => void dataFault(error))
    for (const { now, before } of this.#scan?.changes ?? []) {
      if (before && !this.#starting.has(now.path)) this.#starting.set(now.path, before)
      this.#markChanged(now.path)
    }
    for (const path of this.checkout.overlay.unwatched)
      if (digestOf(this.#read(path)) !== digestOf(this.#starting.get(path)!)) this.#markChanged(path)
    return this.#scan ? this.#commits.update(this.#scan) : []
  }

  /**
   * Compares the changed files with those that a call started from, or without a call with those at the end. While a
   * subagent or a command in the background is at work, chance decides how far it has come. So with `isBusy` the files
   * wait for a later comparison.
   */
  async compare(call: RecordedCall | undefined, isBusy: boolean): Promise<FoundMismatch[]> {
    const { snapshots } = this.#history
    const position = call ? this.#positionOf(call.snapshot, call.attempt) : snapshots.length - 1
    for (const { files = [] } of snapshots.slice(this.#position + 1, position + 1))
      for (const { path } of files) this.#markChanged(path)
    this.#position = Math.max(this.#position, position)
    if (!this.#scan && !call) this.uncompared.add('the files at the end')
    if (!this.#scan || isBusy) return []
    const mismatches: FoundMismatch[] = []
    for (const [path, after] of this.#unchecked) {
      const sides = await this.#sidesOf(path)
      if (sides) mismatches.push({ path, ...sides, after })
    }
    this.#unchecked.clear()
    const inGit = this.#commits.compare(this.#scan, this.#position)
    return [...mismatches, ...inGit.map((mismatch) => ({ ...mismatch, after: this.#lastAnswered }))]
  }

  /**
   * Call before an answer is served. The changes up to the conversation's next call are written now, so that an agent
   * which notices them says so in the same request as it did in the recording.
   */
  async beforeAnswer(call: RecordedCall, { next, isServed, keepsEdits, hasTools }: AnsweredStep): Promise<void> {
    const from = this.#positionOf(call.snapshot, call.attempt)
    const last = call.snapshot.id === this.#id ? this.#history.snapshots.length - 1 : from
    const through = next ? this.#positionOf(next.snapshot, next.attempt) : last
    if (hasTools) this.#lastAnswered = call
    this.#hasServed ||= isServed
    await this.#apply(from, through, isServed && !keepsEdits)
    // An edit needs its file as it was, so the rest of that step's changes must wait for it.
    if (keepsEdits) this.#waiting.push([from, through])
    // A served push that went on in the background moves its ref during a later step.
    else if (this.#hasServed && !isServed) await this.checkout.moveRemoteRefs(from, through)
  }

  #read(path: string): Version {
    return readVersion(this.checkout.repository.git.dir, path, new Budget())
  }

  #markChanged(path: string): void {
    if (!this.#unchecked.has(path)) this.#unchecked.set(path, this.#lastAnswered)
  }

  async #apply(after: number, through: number, isServed: boolean): Promise<void> {
    for (let position = after + 1; position <= through; position++) {
      if (this.#applied.has(position) || !(isServed || this.#history.snapshots[position]!.byUser)) continue
      this.#applied.add(position)
      await this.checkout.apply(position)
    }
  }

  /** The snapshot whose files a model call started from. A call at which nothing had changed has none of its own. */
  #positionOf({ id, header }: StoredSnapshot, { requestSeq, startedAt = 0 }: Attempt): number {
    const { snapshots } = this.#history
    const isMain = id === this.#id
    const tie = isMain ? undefined : header.meta.subagentOf?.tie
    const own = snapshots.findLastIndex(({ step }) => step?.seq === requestSeq && step.tie === tie)
    const earlier = snapshots.findLastIndex(({ seq, time }) => (isMain ? seq < requestSeq : time <= startedAt))
    return own >= 0 ? own : Math.max(earlier, 0)
  }

  /** Undefined if the file is as it was recorded, or cannot be compared. */
  async #sidesOf(path: string): Promise<Pick<Mismatch, 'a' | 'b'> | undefined> {
    const { overlay, sources } = this.checkout
    const logged = this.#history.fileAt(path, this.#position)
    const isUnchangedInLog = logged === this.#history.fileAt(path, 0)
    const isUnwatched = overlay.unwatched.includes(path)
    // A file that the recorded run left as it found it must stay so, wherever its content came from.
    const isAsAtStart = !logged || (isUnchangedInLog && (logged.omitted || isUnwatched))
    const recorded = isAsAtStart ? this.#starting.get(path) : toVersion(logged, this.#history.readBlob)
    if (!recorded || recorded.omitted === 'store' || sources.get('refused')?.has(path)) return undefined
    const present = await overlay.original(this.#read(path))
    const canCompare = (isUnchangedInLog || !isUnwatched) && (!recorded.omitted || present.kind === 'absent')
    if (canCompare) return sidesOf(recorded, present)
    this.uncompared.add(path)
    return undefined
  }
}
