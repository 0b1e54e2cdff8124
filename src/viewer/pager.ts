// Hands out the rows of sessions page by page, and goes on where a log has grown.
import { LRUCache } from 'lru-cache'
import type { Rewind } from '../fold/path.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { sameJson } from '../model/json.ts'
import { notStream } from '../model/stream.ts'
import { rewindsOf } from '../trajectory/marks.ts'
import { streamedAt } from './beats.ts'
import type { Figures, TreeNode } from './nodes.ts'
import { Tree } from './tree.ts'

/** What comes with the last page. */
interface Ending {
  lastSeq: number
  rewinds: Rewind[]
  surface: number[]
  revisions: [seq: number, figures: Figures][]
  /** The text of an answer that is still coming. */
  streaming: string
}

export interface NodePage extends Partial<Ending> {
  /** Changes if the log is replaced. The nodes then start over. */
  epoch: number
  /** These take the place of all nodes from `from` on. Ask from `settled` next. */
  from: number
  nodes: TreeNode[]
  settled: number
  done: boolean
  lastSeq: number
  firstOwnSeq: number
  /** The log is damaged, and these are its rows up to there. */
  error?: string
}

const FIRST_PAGE_NODES = 300
const PAGE_NODES = 4000
const KEPT_TREES = 16

interface Building {
  tree: Tree
  epoch: number
  last?: SessionEvent
  ending?: Ending
}

async function endingOf(log: Snapshot, tree: Tree): Promise<Ending> {
  const { lastSeq } = log
  const surface = (await log.fold(lastSeq)).surface.nodes.map((node) => node.seq)
  const rewinds = rewindsOf(log.marks)
  const revisions = rewinds.length > 0 ? tree.revisions(log.trajectory().steps) : []
  return { lastSeq, rewinds, surface, revisions, streaming: streamedAt(log, lastSeq).text }
}

export class Pager {
  readonly #building = new LRUCache<string, Building>({ max: KEPT_TREES })
  #epochs = Date.now()

  /** Whether some of a session's rows would come from memory, and not from its log. */
  remembers(id: string): boolean {
    return this.#building.has(id)
  }

  /** The first page is short, so that a long log shows at once. */
  async page(log: Snapshot, wantedFrom: number, wantedEpoch?: number): Promise<NodePage> {
    const building = this.#resume(log)
    const { tree, epoch } = building
    const from = wantedEpoch === epoch ? wantedFrom : 0
    const end = from + (from === 0 ? FIRST_PAGE_NODES : PAGE_NODES)
    const read = log.read.bind(log)
    for (const event of read((building.last?.seq ?? -1) + 1, log.lastSeq, notStream)) {
      if (tree.settled >= end) break
      tree.take((building.last = event), read)
    }
    const settled = Math.min(tree.settled, end)
    const done = settled < end
    const nodes = tree.slice(from, done ? undefined : end)
    if (done && building.ending?.lastSeq !== log.lastSeq) building.ending = await endingOf(log, tree)
    const { lastSeq, firstOwnSeq } = log
    return { ...(done && building.ending), epoch, from, nodes, settled, done, lastSeq, firstOwnSeq }
  }

  /** What was built for an earlier page serves, as long as the log has only grown. */
  #resume(log: Snapshot): Building {
    const known = this.#building.get(log.id)
    const stillThere = (last: SessionEvent): boolean => last.seq <= log.lastSeq && sameJson(log.event(last.seq), last)
    const isImport = log.metas(log.lastSeq).some((meta) => meta.import && meta.import.format !== 'dsl')
    const building =
      known && (!known.last || stillThere(known.last)) ? known : { tree: new Tree(isImport), epoch: this.#epochs++ }
    this.#building.set(log.id, building)
    return building
  }
}
