// Orders the messages of a path for ATIF, where a model call saw all the steps before it, back to the last boundary.
// Steps can only be added. So when the context changes in any other way, a boundary is followed by the whole new context.
import { Fold } from '../fold/fold.ts'
import { headerOf, type ModelRequest, requestOf } from '../fold/request.ts'
import { isSent, nodeOf, type SurfaceNode } from '../fold/surface.ts'
import { xxh64 } from '../io/hash.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { isMessageEvent, type SessionEvent } from '../model/events.ts'
import { sameJson } from '../model/json.ts'
import { type Message, toBlocks, toolCallsOf } from '../model/messages.ts'
import type { ModelCall } from '../trajectory/model-calls.ts'
import type { Attempt } from '../trajectory/parts.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'
import { contentKey } from './atif-content.ts'

/** One message of the context. The system prompt is one too, and its event is the `request/header`. */
export interface Item {
  event: SessionEvent
  message: Message
}

/** A model call that had an outcome. `message` is absent if it gave no answer. */
export interface CallEntry {
  kind: 'call'
  event: ModelCall['outcome']
  message?: Message
  attempt: Attempt
  header: Pick<ModelRequest, 'config' | 'tools'>
  results: Item[]
}

/** Any other message. `isRepeat` says that it is written only to restore the context after a boundary. */
export interface MessageEntry extends Item {
  kind: 'message'
  isRepeat: boolean
  results: Item[]
}

export interface BoundaryEntry {
  kind: 'boundary'
  /** The last event that changed the context. */
  event: SessionEvent
  cause: 'compaction' | 'system_prompt' | 'edit'
  summaries: Item[]
}

/** Each entry becomes one step. */
export type Entry = CallEntry | MessageEntry | BoundaryEntry

/** Whether a later request holds this message. */
export function isRead(message: Message | undefined): message is Message {
  return message !== undefined && isSent(message) && !('unsent' in message && message.unsent)
}

function readsSame(a: Message, b: Message | undefined): boolean {
  return a === b || (b !== undefined && contentKey(a) === contentKey(b))
}

function isInstruction({ message }: Item): boolean {
  return message.role === 'system' || message.role === 'developer'
}

function isSummary({ event, message }: Item): boolean {
  return message.role === 'user' && (message.source.kind === 'compaction' || typeof event.surfaceOp === 'object')
}

function contextOf({ header, surface }: Fold): Item[] {
  const messages = surface.nodes.filter(({ message }) => isRead(message))
  const system = header?.data.header.system
  if (!system) return messages
  const prompt: Message = { id: '', role: 'system', content: toBlocks(system), source: { kind: 'system' } }
  return [{ event: header, message: prompt }, ...messages]
}

/**
 * What the step of an answer says, if the answer is edited before the next request. Two kinds of edit are routine, and
 * would each repeat the whole context: an import adds an answer's later blocks, and Claude Code sends a call back with
 * the arguments that it ran the tool with. Any other edit is not what the model said, so the answer stays as it was.
 */
function revisedAnswer(answer: Message, edited: Message): Message {
  if (answer.content.every((block, index) => sameJson(block, edited.content[index]))) return edited
  if (readsSame(answer, edited)) return answer
  const calls = toolCallsOf(edited)
  const content = answer.content.map((block) =>
    block.type === 'tool-call' ? { ...block, arguments: calls.shift()?.arguments ?? block.arguments } : block,
  )
  return readsSame({ ...answer, content }, edited) ? { ...answer, content } : answer
}

/** Moves each tool result onto the answer before it, if that answer still awaits the result. */
function withResults(entries: (CallEntry | MessageEntry)[]): Entry[] {
  let answer: CallEntry | MessageEntry | undefined
  let awaited: string[] = []
  return entries.filter((entry) => {
    const { message, event } = entry
    if (message?.role === 'assistant') [answer, awaited] = [entry, toolCallsOf(message).map(({ id }) => id)]
    if (message?.role !== 'tool' || !awaited.includes(message.toolCallId)) return true
    awaited.splice(awaited.indexOf(message.toolCallId), 1)
    answer!.results.push({ event, message })
    return false
  })
}

/** Entries are written at each request, since only then is it known what the model saw of the events before. */
export class ContextWriter {
  /** Why some request is not all that the model saw. */
  readonly gaps = new Set<string>()
  readonly #session: Snapshot
  readonly #attempts: Attempt[]
  readonly #compactions: Set<number>
  readonly #fold = new Fold()
  /** The context that a reader of the entries so far has. */
  #context: Item[] = []
  /** The seqs of all the messages that were written, and hashes of their content. */
  readonly #writtenSeqs = new Set<number>()
  readonly #writtenKeys = new Set<string>()
  /** Since the last request: its outcome, the messages that were appended, and the events that changed anything else. */
  #call: CallEntry | undefined
  #appended: SurfaceNode[] = []
  #changes: SessionEvent[] = []

  constructor(session: Snapshot, { attempts, compactions }: Trajectory) {
    this.#session = session
    this.#attempts = attempts.filter(({ endSeq }) => endSeq !== undefined)
    this.#compactions = new Set(compactions.map(({ seq }) => seq))
  }

  /** `path` gives the events of the trajectory's path. */
  *entries(path: Iterable<SessionEvent>): Generator<Entry> {
    const attempts = this.#attempts.values()
    let attempt = attempts.next().value
    let header: CallEntry['header'] | undefined
    for (const event of path) {
      if (attempt && !header && event.seq > attempt.requestSeq) {
        yield* this.#catchUp()
        header = headerOf(this.#fold)
      }
      this.#apply(event)
      if (!attempt || event.seq !== attempt.endSeq) continue
      const outcome = event as CallEntry['event']
      const message = outcome.type === 'assistant/message' ? outcome.data.message : undefined
      this.#call = { kind: 'call', event: outcome, message, attempt, header: header!, results: [] }
      attempt = attempts.next().value
      header = undefined
    }
    yield* this.#catchUp()
    this.#noteGaps()
  }

  #apply(event: SessionEvent): void {
    this.#fold.apply(event)
    if (isMessageEvent(event) && event.surfaceOp === 'append') this.#appended.push(nodeOf(event))
    else if (typeof event.surfaceOp === 'object' || /^surface\/|^request\/header$/.test(event.type))
      this.#changes.push(event)
    if (event.type === 'surface/edit') this.#reviseAnswer()
    if (event.type === 'request/header') this.#noteGaps()
  }

  #reviseAnswer(): void {
    const call = this.#call
    const edited = call && this.#fold.surface.find(call.event.seq)?.message
    if (edited && call.message) call.message = revisedAnswer(call.message, edited)
  }

  #noteGaps(): void {
    for (const reason of requestOf(this.#fold, this.#session.lastSeq, false).reasons) this.gaps.add(reason)
  }

  /** The entries after which a reader has the present context. */
  #catchUp(): Entry[] {
    this.#fold.checkTypes(this.#session.options.allowTypes)
    const added = this.#added()
    const entries = added ? this.#write(added) : this.#rewrite()
    this.#call = undefined
    this.#appended = []
    this.#changes = []
    return entries
  }

  /** The messages that follow the last call's answer. Undefined if adding them does not give the present context. */
  #added(): Item[] | undefined {
    let added: Item[] = this.#appended.filter(({ message }) => isRead(message))
    if (this.#changes.length > 0) {
      const context = contextOf(this.#fold)
      const isKept = this.#context.every(({ message }, index) => readsSame(message, context[index]?.message))
      if (!isKept || (this.#hasCompacted() && this.#appended.some((node) => this.#isDropped(node)))) return undefined
      added = context.splice(this.#context.length)
      // The next comparison then meets the same objects, and need not read their content again.
      this.#context = context
    }
    const answer = this.#call?.message
    if (!isRead(answer)) return added
    return readsSame(answer, added[0]?.message) ? added.slice(1) : undefined
  }

  #hasCompacted(): boolean {
    return this.#changes.some(({ seq }) => this.#compactions.has(seq))
  }

  #isDropped({ seq }: SurfaceNode): boolean {
    return this.#fold.surface.find(seq) === undefined
  }

  /** The last call, and then these messages. */
  #write(items: Item[]): Entry[] {
    const call = this.#call
    if (isRead(call?.message)) this.#note({ event: call.event, message: call.message })
    return withResults([...(call ? [call] : []), ...items.map((item) => this.#entryOf(item, false))])
  }

  /** What happened before the change, a boundary, and the present context. */
  #rewrite(): Entry[] {
    const unwritten = this.#appended.filter(({ event, message }) => isRead(message) && event !== this.#call?.event)
    const last = unwritten.findLastIndex((node) => node.message.role === 'tool' || this.#isDropped(node))
    const before = this.#write(unwritten.slice(0, last + 1))
    const context = contextOf(this.#fold)
    const repeats = new Set(context.filter((item) => this.#wasWritten(item)))
    const summaries = leadingSummaries(context, repeats)
    const boundary: BoundaryEntry = {
      kind: 'boundary',
      event: this.#changes.at(-1) ?? this.#call!.event,
      cause: this.#causeOfRewrite(context),
      summaries,
    }
    this.#context = []
    const entries = context.map((item) => this.#entryOf(item, repeats.has(item)))
    const after = entries.filter((_, index) => !summaries.includes(context[index]!))
    return [...before, boundary, ...withResults(after)]
  }

  #causeOfRewrite([first]: Item[]): BoundaryEntry['cause'] {
    if (this.#hasCompacted()) return 'compaction'
    const [old, now] = [this.#context[0], first].map((item) => (item && isInstruction(item) ? item.message : undefined))
    return (old ? readsSame(old, now) : !now) ? 'edit' : 'system_prompt'
  }

  /** An agent may log the messages that it keeps once more, under new seqs. One that it appends is new in any case. */
  #wasWritten({ event, message }: Item): boolean {
    if (this.#writtenSeqs.has(event.seq)) return true
    return event.surfaceOp !== 'append' && this.#writtenKeys.has(xxh64(contentKey(message)))
  }

  #entryOf({ event, message }: Item, isRepeat: boolean): MessageEntry {
    this.#note({ event, message })
    return { kind: 'message', event, message, isRepeat, results: [] }
  }

  #note(item: Item): void {
    this.#context.push(item)
    this.#writtenSeqs.add(item.event.seq)
    // An answer is new only as a call's outcome, and a result stands with its answer, so neither is looked up.
    if (item.message.role === 'user' || isInstruction(item)) this.#writtenKeys.add(xxh64(contentKey(item.message)))
  }
}

/** The new summaries that open the conversation. A boundary's own text comes first, so it can hold no later one. */
function leadingSummaries(context: Item[], repeats: Set<Item>): Item[] {
  const conversation = context.slice(
    Math.max(
      context.findIndex((item) => !isInstruction(item)),
      0,
    ),
  )
  const end = conversation.findIndex((item) => !isSummary(item) || repeats.has(item))
  return end < 0 ? conversation : conversation.slice(0, end)
}
