// What only the server can answer: the checks and changes of a store.
import type { Finding } from '../integrity/findings.ts'
import { verify } from '../integrity/verify.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { dataFault, DslError, expected } from '../model/errors.ts'
import type { DiffHunk } from '../model/line-diff.ts'
import type { DiffSide } from '../query/diff-types.ts'
import { describeDivergence } from '../query/parting.ts'
import { ownCost } from '../query/prices.ts'
import { runParting } from '../query/runs.ts'
import type { Selection } from '../query/selection.ts'
import { type TextChange, textChanges } from '../query/text-changes.ts'
import type { FilesOptions } from '../run/file-types.ts'
import { continueCommand } from '../run/origin.ts'
import type { Store } from '../store/store.ts'
import { childrenDespiteDamage } from '../store/subagents.ts'
import { type Boundary, boundaryAt } from './context.ts'
import { type DiffSource, FileChanges, type NetChanges, type RunChanges } from './file-changes.ts'
import { Overview, type Selected, type Spending, type Uncounted } from './overview.ts'
import type { NodePage } from './pager.ts'
import { Queries } from './queries.ts'
import { searchSlice } from './store-search.ts'
import type { RangeHits, SeqRange } from './text-hits.ts'

/** The session that a fork or a rewind leaves, and the command that goes on from there. */
export interface Branched {
  id: string
  command: string
  /** The seq of a rewind's event. */
  rewind?: number
}

export interface Comparison {
  verdict: string
  a: DiffSide
  b: DiffSide
  changes: TextChange[]
  /** How the files differ at the ends of the runs, or why that cannot be said. Absent unless both have working files. */
  files?: NetChanges | { error: string }
}

/** The queries on a store, and what only a store allows. Inside a turn, a fork or rewind closes it. */
export class StoreQueries extends Queries {
  readonly #store: Store
  readonly #files: FileChanges
  /** The last seq of each fork that this server has made, as it was then. */
  readonly #forks = new Map<string, number>()
  readonly #overview: Overview
  /** For each session that was damaged when its rows were last asked for, the part before the damage. */
  readonly #damaged: Map<string, Snapshot>

  constructor(store: Store, options: FilesOptions) {
    const damaged = new Map<string, Snapshot>()
    const open = (id: string): Snapshot => damaged.get(id) ?? store.snapshot(id)
    const overview = new Overview(store)
    super({
      list: () => overview.list(),
      open,
      childrenOf: (id) => childrenDespiteDamage(store.context.volume, open(id)),
      cost: (id) => ownCost(open(id)),
      base64: (id, ref) => Buffer.from(open(id).blob(ref)).toString('base64'),
    })
    this.#store = store
    this.#files = new FileChanges(store, options)
    this.#overview = overview
    this.#damaged = damaged
  }

  async location(): Promise<{ dir: string; isPersonal: boolean }> {
    return { dir: this.#store.dir, isPersonal: this.#store.isPersonal }
  }

  async idsStartingWith(start: string): Promise<string[]> {
    return this.#store.has(start) ? [start] : this.#store.ids().filter((id) => id.startsWith(start))
  }

  selected(selection: Selection): Promise<Selected> {
    return this.#overview.selected(selection)
  }

  spending(selection: Selection): Promise<Spending> {
    return this.#overview.spending(selection)
  }

  uncounted(id: string): Promise<Uncounted | undefined> {
    return this.#overview.uncounted(id)
  }

  async searchSessions(ranges: SeqRange[], words: string[]): Promise<RangeHits[]> {
    return searchSlice(this.#store, ranges, words)
  }

  override async nodes(id: string, from: number, epoch?: number): Promise<NodePage> {
    try {
      // Rows that are built now meet any damage themselves, so a long log's first page need not wait for the check.
      if (this.pager.remembers(id)) this.#store.checkSound(id)
      const page = await this.pager.page(this.#store.snapshot(id), from, epoch)
      if (page.done) this.#damaged.delete(id)
      return page
    } catch (error) {
      const fault = dataFault(error)
      this.#damaged.set(id, this.#store.beforeDamage(id, fault))
      return { ...(await super.nodes(id, from, epoch)), error: fault.message }
    }
  }

  async compare(idA: string, idB: string): Promise<Comparison> {
    const { compared, ...parting } = runParting(this.#store.snapshot(idA), this.#store.snapshot(idB))
    const files = await this.#files.between(idA, idB).catch((error: unknown) => ({ error: expected(error).message }))
    const differsInFiles = parting.same && files && 'files' in files && files.files?.length
    return {
      verdict: describeDivergence({
        ...parting,
        ...(differsInFiles && { same: false, divergesIn: 'files' }),
        changes: [],
      }),
      files,
      a: parting.a,
      b: parting.b,
      changes: compared ? textChanges(...compared) : [],
    }
  }

  changes(id: string): Promise<RunChanges> {
    return this.#files.ofRun(id)
  }

  hunks(source: DiffSource, path: string): Promise<DiffHunk[]> {
    return this.#files.hunks(source, path)
  }

  async findings(id: string): Promise<Finding[]> {
    return (await verify(this.#store, { sessions: [id] }))[0]!.findings
  }

  async boundary(id: string, seq: number): Promise<Boundary> {
    return boundaryAt(this.#store.snapshot(id), seq)
  }

  async fork(id: string, seq: number, name: string): Promise<Branched> {
    const child = await this.#store.fork(id, seq, name || undefined, { midTurn: 'close' })
    await child.close()
    this.#forks.set(child.id, this.#store.snapshot(child.id).lastSeq)
    return { id: child.id, command: continueCommand(this.#store, child.id) }
  }

  /** Takes back a fork that the user cancelled while it was being made. The page can remove no other session. */
  async discardFork(id: string): Promise<void> {
    if (this.#forks.get(id) !== this.#store.snapshot(id).lastSeq)
      throw new DslError('USAGE', `"${id}" is not a new fork of this page's`)
    await this.#store.remove(id)
    this.#forks.delete(id)
  }

  rewind(id: string, seq: number): Promise<Branched> {
    return this.#rewind(id, seq, 'close')
  }

  /** Leads back to where the rewind at this seq left. A turn that was open there is open again. */
  async undo(id: string, seq: number): Promise<Branched> {
    const [event] = this.#store.snapshot(id).read(seq, seq)
    if (event?.type !== 'session/rewind')
      throw new DslError('USAGE', `"${id}" has no rewind at seq ${seq}`, { remedy: 'Reload the page.' })
    return this.#rewind(id, seq - 1, 'continue')
  }

  async #rewind(id: string, to: number, midTurn: 'close' | 'continue'): Promise<Branched> {
    const session = await this.#store.open(id, { repair: false })
    const { seq } = await session.rewind(to, { midTurn }).finally(() => session.close())
    return { id, command: continueCommand(this.#store, id), rewind: seq }
  }
}
