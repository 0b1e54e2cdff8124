// The model's context, and the ways in which events change it.
import { DslError } from '../model/errors.ts'
import { type LoggedMessage, messageOf, type SessionEvent, type SurfaceEdit } from '../model/events.ts'
import { omit, sameJson } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import type { WireShape } from '../model/wire.ts'

/** One place in the model's context. */
export interface SurfaceNode {
  readonly seq: number
  /** The event's message, with any later `surface/edit` applied. */
  readonly message: Message
  readonly event: LoggedMessage
  /** The seq of the `surface/edit` that last changed the message. */
  readonly editSeq?: number
  /** How the message last stood in a recorded request, and the `request/sent` that says so. */
  readonly shape?: WireShape
  readonly shapeSeq?: number
}

export const NOTHING_HIDDEN: readonly number[] = Object.freeze([])

export function nodeOf(event: LoggedMessage): SurfaceNode {
  return Object.freeze({ seq: event.seq, message: messageOf(event), event })
}

export function editedNode({ seq, event }: SurfaceNode, edit: SurfaceEdit, editSeq: number): SurfaceNode {
  return Object.freeze({ seq, message: Object.freeze({ ...messageOf(event), content: edit.content }), event, editSeq })
}

function shaped(node: SurfaceNode, shape: WireShape, shapeSeq: number): SurfaceNode {
  const { seq, event, editSeq } = node
  return Object.freeze({
    seq,
    message: editSeq === undefined ? messageOf(event) : node.message,
    event,
    editSeq,
    shape,
    shapeSeq,
  })
}

/** An empty user message or tool result is still sent. Any other empty message only holds its place. */
export function isSent(message: Message): boolean {
  return message.content.length > 0 || message.role === 'user' || message.role === 'tool'
}

function invalid(event: SessionEvent, problem: string): DslError {
  return new DslError('INVALID_SURFACE', `invalid ${event.type}: ${problem}`, { seq: event.seq })
}

function checkToolRewrite(event: SessionEvent<'tool/result'>, covered: SurfaceNode[]): void {
  const original = covered[0]!.event
  if (covered.length > 1 || original.type !== 'tool/result') {
    throw invalid(event, 'it may replace exactly one tool result')
  }
  const frame = ({ data }: typeof event): unknown => ({ ...data, message: omit(data.message, 'content') })
  if (!sameJson(frame(original), frame(event))) {
    throw invalid(event, `it may change the content of seq ${original.seq} and nothing else`)
  }
}

/** The ordered messages that the model reads. Each change is checked in full before anything moves. */
export class Surface {
  #nodes: SurfaceNode[]
  /** Messages that wait for a `surface/set`. */
  #held: SurfaceNode[]
  /** Built on demand and kept up by same-size changes, so that many rewrites of a long surface stay linear. */
  #positions: Map<number, number> | undefined

  constructor(nodes: SurfaceNode[] = [], held: SurfaceNode[] = []) {
    this.#nodes = nodes
    this.#held = held
  }

  get nodes(): readonly SurfaceNode[] {
    return this.#nodes
  }

  get held(): readonly SurfaceNode[] {
    return this.#held
  }

  messages(): Message[] {
    return this.#nodes.map((node) => node.message).filter(isSent)
  }

  find(seq: number): SurfaceNode | undefined {
    return this.#nodes[this.#indexOf(seq) ?? -1]
  }

  clone(): Surface {
    return new Surface([...this.#nodes], [...this.#held])
  }

  /** Puts a node in the place of the one that has its seq. */
  swap(node: SurfaceNode): void {
    this.#nodes[this.#indexOf(node.seq)!] = node
  }

  /** Returns the seqs that the message shadows. */
  add(event: LoggedMessage): readonly number[] {
    const op = event.surfaceOp!
    if (typeof op === 'object') return this.#replace(event, op.start, op.end)
    if (op === 'hold') this.#held.push(nodeOf(event))
    else {
      this.#positions?.set(event.seq, this.#nodes.length)
      this.#nodes.push(nodeOf(event))
    }
    return NOTHING_HIDDEN
  }

  edit(event: SessionEvent<'surface/edit'>): void {
    const targets = event.data.edits.map((edit) => ({ edit, index: this.#require(event, edit.seq) }))
    for (const { edit, index } of targets) this.#nodes[index] = editedNode(this.#nodes[index]!, edit, event.seq)
  }

  /** Shapes change no message, so one for a seq that is not here is passed over. */
  reshape({ seq: shapeSeq, data }: SessionEvent<'request/sent'>): void {
    for (const [seq, shape] of data.wire?.shapes ?? []) {
      const index = this.#indexOf(seq)
      if (index !== undefined) this.#nodes[index] = shaped(this.#nodes[index]!, shape, shapeSeq)
    }
  }

  /** Returns the seqs that leave the surface. */
  set(event: SessionEvent<'surface/set'>): readonly number[] {
    const available = new Map([...this.#nodes, ...this.#held].map((node) => [node.seq, node]))
    const nodes = event.data.seqs.map((seq) => {
      const node = available.get(seq)
      if (!node) throw invalid(event, `seq ${seq} is named twice, or is neither on the surface nor held`)
      available.delete(seq)
      return node
    })
    const hidden = this.#nodes.map((node) => node.seq).filter((seq) => available.has(seq))
    this.#nodes = nodes
    this.#held = []
    this.#positions = undefined
    return hidden
  }

  #replace(event: LoggedMessage, start: number, end: number): readonly number[] {
    const first = this.#require(event, start)
    const last = this.#require(event, end)
    if (first > last) throw invalid(event, `start ${start} comes after end ${end} on the surface`)
    const covered = this.#nodes.slice(first, last + 1)
    const hidden = covered.map((node) => node.seq)
    const cited = new Set(event.sourceEventSeqs)
    const missing = hidden.filter((seq) => !cited.has(seq))
    if (missing.length > 0) {
      throw invalid(
        event,
        `sourceEventSeqs must cite every shadowed message, and lacks ${missing.slice(0, 10).join(', ')}`,
      )
    }
    if (event.type === 'tool/result') checkToolRewrite(event, covered)
    if (first === last) {
      this.#nodes[first] = nodeOf(event)
      this.#positions?.set(event.seq, first).delete(start)
    } else {
      this.#nodes.splice(first, covered.length, nodeOf(event))
      this.#positions = undefined
    }
    return hidden
  }

  #indexOf(seq: number): number | undefined {
    this.#positions ??= new Map(this.#nodes.map((node, index) => [node.seq, index]))
    return this.#positions.get(seq)
  }

  #require(event: SessionEvent, seq: number): number {
    const index = this.#indexOf(seq)
    if (index === undefined) throw invalid(event, `seq ${seq} is not on the surface`)
    return index
  }
}
