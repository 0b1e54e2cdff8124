// What the viewer shows of the model's context at a seq: a request, a compaction, the end that a fork keeps.
import type { ModelRequest } from '../fold/request.ts'
import { isSent, type SurfaceNode } from '../fold/surface.ts'
import { stepName } from '../fold/turns.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { Message, Role } from '../model/messages.ts'
import { asRecorded, type CacheBreak, cacheBreak } from '../query/changes.ts'
import { charsOf } from '../query/composition.ts'
import { type TextChange, textChanges } from '../query/text-changes.ts'
import { isSummary, messagePreview } from './nodes.ts'

export interface Seen {
  step?: string
  request: ModelRequest
  /** The event of each message. */
  seqs: number[]
  since?: { step: string; changes: TextChange[]; cacheBreak: CacheBreak | null }
}

export interface Brief {
  seq: number
  role: Role
  text: string
  chars: number
}

export interface Size {
  messages: number
  chars: number
}

export interface Compaction {
  before: Size
  after: Size
  summary: Message[]
  /** The other new messages: what the agent states again. */
  restated: Message[]
  left: Brief[]
}

export interface Boundary {
  /** The last message that is kept. */
  last?: Brief
  inTurn: boolean
  openCalls: number
}

function briefOf({ seq, message }: SurfaceNode): Brief {
  return { seq, role: message.role, text: messagePreview(message), chars: charsOf(message.content) }
}

async function sentAt(log: Snapshot, seq: number): Promise<SurfaceNode[]> {
  return (await log.fold(log.resolve(seq))).surface.nodes.filter(({ message }) => isSent(message))
}

/** The request of the step that holds a seq, or else the context just after that seq. */
export async function seenAt(log: Snapshot, seq: number, isOfStep: boolean): Promise<Seen> {
  const steps = log.steps(log.resolve(seq))
  const step = isOfStep ? steps.at(-1) : undefined
  const at = step?.requestSeq ?? seq
  const previous = steps.findLast(({ requestSeq }) => requestSeq < at)
  const request = asRecorded(await log.request(at))
  const before = previous && asRecorded(await log.request(previous.requestSeq))
  const since = before && {
    step: stepName(previous),
    changes: textChanges(before, request),
    cacheBreak: cacheBreak(before, request),
  }
  return { step: step && stepName(step), request, seqs: (await sentAt(log, at)).map((node) => node.seq), since }
}

export async function compactionAt(log: Snapshot, seq: number): Promise<Compaction> {
  const [before, after] = [await sentAt(log, seq - 1), await sentAt(log, seq)]
  const without = (nodes: SurfaceNode[], others: SurfaceNode[]): SurfaceNode[] => {
    const seqs = new Set(others.map((node) => node.seq))
    return nodes.filter((node) => !seqs.has(node.seq))
  }
  const sizeOf = (nodes: SurfaceNode[]): Size => ({
    messages: nodes.length,
    chars: charsOf(nodes.flatMap(({ message }) => message.content)),
  })
  const came = without(after, before)
  const summary = came.filter((node) => node.seq === seq || isSummary(node.message))
  return {
    before: sizeOf(before),
    after: sizeOf(after),
    summary: summary.map(({ message }) => message),
    restated: without(came, summary).map(({ message }) => message),
    left: without(before, after).map(briefOf),
  }
}

export async function boundaryAt(log: Snapshot, seq: number): Promise<Boundary> {
  const { surface, facts } = await log.fold(log.resolve(seq))
  const last = surface.nodes.findLast(({ message }) => isSent(message))
  return { last: last && briefOf(last), inTurn: facts.turns.inTurn, openCalls: facts.turns.pending.length }
}
