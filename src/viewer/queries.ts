// What the viewer's page can ask about sessions.
import type { Snapshot, StoredRow } from '../log/snapshot.ts'
import type { ModelConfig, SessionEvent } from '../model/events.ts'
import type { BlobRef } from '../model/messages.ts'
import type { Child } from '../store/kinship.ts'
import type { SessionSummary } from '../store/listing.ts'
import { type Start, startOf } from '../store/started-at.ts'
import type { Cost } from '../trajectory/cost.ts'
import { spawnsOf } from '../trajectory/marks.ts'
import { type Beat, beatsOf, type Streamed, streamedAt } from './beats.ts'
import { type Compaction, compactionAt, type Seen, seenAt } from './context.ts'
import { type Hit, hitsIn } from './hits.ts'
import { type NodePage, Pager } from './pager.ts'

/** The sessions of a store, or of an exported page. */
export interface Library {
  list(): Promise<SessionSummary[]>
  open(id: string): Snapshot
  /** A subagent whose header cannot be read has only the id that its parent names. */
  childrenOf(id: string): (Child | { id: string })[]
  base64(id: string, ref: BlobRef): string
  /** Of a session's own calls. */
  cost(id: string): Cost
}

export interface Detail {
  event: SessionEvent
  row: StoredRow
}

export interface Subagent {
  session: string
  /** Absent if it was started after the end of the log. */
  start?: Start
}

const PAGE_EVENTS = 2000

/** All that the page can ask. The server answers from a store, and an exported page runs this same code by itself. */
export class Queries {
  readonly #library: Library
  protected readonly pager = new Pager()

  constructor(library: Library) {
    this.#library = library
  }

  sessions(): Promise<SessionSummary[]> {
    return this.#library.list()
  }

  async nodes(id: string, from: number, epoch?: number): Promise<NodePage> {
    return this.pager.page(this.#library.open(id), from, epoch)
  }

  async subagents(id: string): Promise<Subagent[]> {
    const { open, childrenOf } = this.#library
    const { marks } = open(id)
    const spawnOf = (child: string): Start => ({
      seq: spawnsOf(marks).find(({ session }) => session === child)!.seq,
      by: 'spawn',
    })
    return childrenOf(id).map((child) => ({
      session: child.id,
      start: 'header' in child ? startOf(child, marks, open) : spawnOf(child.id),
    }))
  }

  async details(id: string, seqs: number[]): Promise<Detail[]> {
    const log = this.#library.open(id)
    return seqs.flatMap((seq) => [...log.read(seq, seq)].map((event) => ({ event, row: log.row(seq) })))
  }

  async settings(id: string, seq: number): Promise<ModelConfig> {
    const log = this.#library.open(id)
    return (await log.fold(log.resolve(seq))).header?.data.header.config ?? {}
  }

  async seen(id: string, seq: number, isOfStep: boolean): Promise<Seen> {
    return seenAt(this.#library.open(id), seq, isOfStep)
  }

  async compaction(id: string, seq: number): Promise<Compaction> {
    return compactionAt(this.#library.open(id), seq)
  }

  async search(id: string, words: string[]): Promise<Hit[]> {
    return [...hitsIn(this.#library.open(id), words)]
  }

  async beats(id: string, from: number): Promise<{ beats: Beat[]; next?: number }> {
    const log = this.#library.open(id)
    const to = Math.min(from + PAGE_EVENTS, log.lastSeq)
    return { beats: [...beatsOf(log.read(from, to))], next: to < log.lastSeq ? to + 1 : undefined }
  }

  async streamed(id: string, seq: number): Promise<Streamed> {
    const log = this.#library.open(id)
    return streamedAt(log, log.resolve(seq))
  }

  async blob(id: string, ref: BlobRef): Promise<string> {
    return this.#library.base64(id, ref)
  }

  async cost(id: string): Promise<Cost> {
    return this.#library.cost(id)
  }
}
