// A trajectory as OpenTelemetry spans, by the GenAI conventions.
import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  type Tracer,
} from '@opentelemetry/api'
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources'
import { AlwaysOnSampler, BasicTracerProvider, type ReadableSpan } from '@opentelemetry/sdk-trace-base'
import { sha256 } from '../io/hash.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { Turn } from '../trajectory/parts.ts'
import { FAILED } from '../trajectory/tool-errors.ts'
import { attributeReader, endSeqOf, type Part } from './gen-ai.ts'

/** A span before it has ids. `seq` is the event that ended it. */
interface SpanPlan {
  operation: 'invoke_agent' | 'chat' | 'execute_tool'
  name?: string
  seq: number
  start: number
  end: number
  error?: string
  attributes: Attributes
}

/** A span needs both of its times. What has no known duration takes none, at the time that is known, or else at `near`. */
function timesOf({ startedAt, endedAt, ms }: Part, near: number): { start: number; end: number } {
  const start = (ms === undefined ? endedAt : undefined) ?? startedAt ?? near
  return { start, end: start + (ms ?? 0) }
}

function planOf(part: Part, attributes: Attributes, near: number): SpanPlan {
  const common = { seq: endSeqOf(part)!, attributes, ...timesOf(part, near) }
  return 'callId' in part
    ? { ...common, operation: 'execute_tool', name: part.name, error: part.error === FAILED ? FAILED : undefined }
    : { ...common, operation: 'chat', name: part.model, error: part.error }
}

/** Makes spans of plans. Ids come from the session and seq, so sending twice gives the same spans. */
class Spans {
  readonly #ended: ReadableSpan[] = []
  readonly #tracer: Tracer
  readonly #session: Snapshot
  #seed = ''

  constructor(session: Snapshot) {
    this.#session = session
    const id = (length: number): string =>
      sha256(`${session.id} ${session.header.createdAt} ${this.#seed} ${length}`).slice(0, length)
    const collect = {
      onStart() {},
      onEnd: (span: ReadableSpan) => this.#ended.push(span),
      async forceFlush() {},
      async shutdown() {},
    }
    this.#tracer = new BasicTracerProvider({
      resource: resourceFromAttributes({ 'service.name': 'dsl' }).merge(detectResources({ detectors: [envDetector] })),
      sampler: new AlwaysOnSampler(),
      idGenerator: { generateTraceId: () => id(32), generateSpanId: () => id(16) },
      spanProcessors: [collect],
    }).getTracer('durable-session-log')
  }

  /** One trace: a turn, and what happened in it. */
  trace(turn: SpanPlan, children: SpanPlan[]): ReadableSpan[] {
    const root = this.#start(turn, `turn ${(children[0] ?? turn).seq}`)
    for (const child of children) this.#start(child, String(child.seq), root).end(new Date(child.end))
    root.end(new Date(turn.end))
    return this.#ended.splice(0)
  }

  #start({ operation, name = '', seq, start, error, attributes }: SpanPlan, seed: string, parent?: Span): Span {
    this.#seed = seed
    const options = {
      kind: operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: new Date(start),
      attributes: {
        'gen_ai.operation.name': operation,
        'gen_ai.conversation.id': this.#session.id,
        'dsl.seq': seq,
        'error.type': error,
        ...attributes,
      },
    }
    const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT
    const span = this.#tracer.startSpan(`${operation} ${name}`.trim(), options, context)
    return error ? span.setStatus({ code: SpanStatusCode.ERROR }) : span
  }
}

/** A trace for each turn of the active path. What an imported log has outside a turn goes with the turn before. */
export function* tracesOf(session: Snapshot, withContent: boolean): Generator<ReadableSpan[]> {
  const trajectory = session.trajectory()
  const spans = new Spans(session)
  const attributesOf = attributeReader(session, trajectory, withContent)
  const finished = [...trajectory.attempts, ...trajectory.toolRuns].filter((part) => endSeqOf(part) !== undefined)
  const due = finished.toSorted((a, b) => endSeqOf(b)! - endSeqOf(a)!)
  const turns: Partial<Turn>[] = trajectory.turns.length > 0 ? trajectory.turns : [{}]
  for (const [index, { startedAt, endSeq, reason }] of turns.entries()) {
    const nextTurnSeq = turns[index + 1]?.startSeq ?? Infinity
    const children: SpanPlan[] = []
    while (due.length > 0 && endSeqOf(due.at(-1)!)! < nextTurnSeq) {
      const part = due.pop()!
      children.push(planOf(part, attributesOf(part), children.at(-1)?.end ?? startedAt ?? 0))
    }
    const seq = endSeq ?? children.at(-1)?.seq
    if (seq === undefined) continue
    const start = startedAt ?? children[0]?.start ?? 0
    const end = children.reduce((latest, child) => Math.max(latest, child.end), start)
    const error = reason === 'error' ? reason : undefined
    const attributes = { 'gen_ai.agent.name': session.id }
    yield spans.trace({ operation: 'invoke_agent', name: session.id, seq, start, end, error, attributes }, children)
  }
}
