// Carries the rest of a file over to a session that has its start as other events.
import { Scribe } from '../agents/scribe.ts'
import type { SourceEvent } from '../agents/source.ts'
import { align, messageKey } from '../fold/align.ts'
import { isMessageEvent, type SessionEvent } from '../model/events.ts'
import { asObject, isCount, omit } from '../model/json.ts'
import { usageFrom } from '../providers/usage.ts'
import { totalTokens } from '../trajectory/usage.ts'
import type { Overlap } from './overlap.ts'
import { UNCOUNTED } from './signs.ts'

/** Follows the source's log and the session's side by side, and keeps the second in the state of the first. */
class Rebase {
  readonly theirs = new Scribe(0)
  readonly ours = new Scribe(0)
  /** The source's seqs that a rewind can go to, with ours. */
  readonly #pairs: [source: number, stored: number][]
  /** The open step has had its answer. */
  #isAnswered = false
  /** The source's context has been put in another form. Ours follows only when a request needs it, so once at most. */
  #isBehind = true

  constructor(stored: Iterable<SessionEvent>, pairs: Overlap['pairs'], nextSeq: number) {
    this.#pairs = [...pairs]
    for (const event of stored) {
      this.ours.follow(event)
      this.#watch(event)
    }
    this.ours.seq = nextSeq - 1
  }

  /** Gives our log the messages, header and gaps that the source's has. */
  catchUp(regrouped?: true): void {
    const { ours } = this
    const { context, fold } = this.theirs
    if (regrouped && !this.#isBehind) return
    this.#isBehind = false
    // A summary is no edit of the message whose place it takes.
    const nodes = align(ours.fold.surface.nodes, context).map((node, index) =>
      regrouped || (node && messageKey(node.message) === messageKey(context[index]!)) ? node : undefined,
    )
    ours.arrange(
      context.map((message, index) => ({ message, seq: nodes[index]?.seq })),
      regrouped && { regrouped },
    )
    for (const reason of fold.facts.gaps) ours.gap(reason)
    if (fold.header) ours.header(fold.header.data)
  }

  /** Both logs take the event. */
  carry(event: SessionEvent): void {
    const isAnswer = event.type === 'assistant/message' && event.surfaceOp === 'append'
    // The template of a line that repeats a request refers to the header and the context that are in force.
    const isRepeat = isCount(asObject(event.data).last)
    if (isAnswer || isRepeat || event.type === 'request/sent' || event.type === 'request/failed') this.catchUp(true)
    this.theirs.follow(event)
    this.#write(event)
    this.#watch(event)
    this.#pairs.push([event.seq, this.ours.seq])
  }

  #watch({ type, surfaceOp }: SessionEvent): void {
    if (type === 'step/start') this.#isAnswered = false
    else if (
      type === 'request/failed' ||
      type === 'session/rewind' ||
      (type === 'assistant/message' && surfaceOp === 'append')
    )
      this.#isAnswered = true
  }

  /** Turns and steps get our numbers, and one that is open and still empty serves as the next. */
  #write(event: SessionEvent): void {
    const { ours, theirs } = this
    const { turns } = ours
    const isWaiting = turns.inStep && !this.#isAnswered
    if (event.surfaceOp === 'hold') return
    switch (event.type) {
      case 'turn/start':
        if (turns.step > 0 && !isWaiting) ours.endTurn('completed')
        return ours.startTurn(event.time)
      case 'turn/end':
        return isWaiting ? undefined : ours.endTurn(event.data.reason.kind)
      case 'step/start':
        return isWaiting ? undefined : ours.startStep()
      case 'step/end':
        return this.#isAnswered ? ours.endStep() : undefined
      case 'surface/set':
        return event.data.regrouped ? void (this.#isBehind = true) : this.catchUp()
      case 'surface/edit':
      case 'request/header':
      case 'session/gap':
        return void (this.#isBehind = true)
      case 'session/rewind':
        ours.rewind(this.#pairs.findLast(([seq]) => seq <= event.data.to)?.[1] ?? -1)
        return void (this.#isBehind = true)
      case 'request/sent': {
        const shapeFor = (_: unknown, index: number) => theirs.fold.surface.nodes[index]?.shape
        if (!turns.inStep) ours.startStep()
        return ours.sent(event.data.format!, shapeFor, omit(event.data.wire!, 'shapes'))
      }
    }
    const isInStep = 'step' in asObject(event.data) && (isMessageEvent(event) || !event.ignorable)
    if (isInStep && !turns.inStep) ours.startStep()
    const { type, data, time, surfaceOp, ignorable } = event
    ours.add({ type, data: isInStep ? { ...data, ...ours.step } : data, time, surfaceOp, ignorable })
  }
}

/** The events that follow the stored ones, from `nextSeq` on. `stored` has those that the overlap shares. */
export function* rebased(
  stored: Iterable<SessionEvent>,
  source: Iterable<SourceEvent>,
  overlap: Overlap,
  nextSeq: number,
): Generator<SourceEvent> {
  const { covered, pairs, unpaid, uncounted } = overlap
  const rebase = new Rebase(stored, pairs, nextSeq)
  const { ours, theirs } = rebase
  for (const event of source) {
    const { seq, time, line = 0, nth = 0 } = event
    for (const { bytes, mediaType } of event.blobs ?? []) ours.blob(bytes, mediaType)
    ours.at({ fields: { timestamp: time }, line, nth })
    if (seq === covered && totalTokens(uncounted) > 0)
      ours.note('response/side-usage', { kind: UNCOUNTED, usage: usageFrom(uncounted) })
    if (unpaid.includes(seq)) ours.add({ type: event.type, data: event.data, time, ignorable: true })
    if (seq < covered) theirs.follow(event as SessionEvent)
    else rebase.carry(event as SessionEvent)
    yield* ours.take()
  }
  rebase.catchUp(true)
  yield* ours.take()
}
