// The steps of one ATIF trajectory.
import { failureOf } from '../fold/failure.ts'
import type { SessionEvent } from '../model/events.ts'
import { addTo, asText, defined, type Fields, sameJson } from '../model/json.ts'
import { toolCallsOf } from '../model/messages.ts'
import { knownTime, type ToolRun } from '../trajectory/parts.ts'
import { FAILED } from '../trajectory/tool-errors.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'
import { type AtifToolCall, messageText, otherBlocks, reasoningText, toolCalls } from './atif-content.ts'
import { type BoundaryEntry, type CallEntry, type Entry, isRead, type Item, type MessageEntry } from './atif-context.ts'
import { metricsOf, type Spending } from './atif-metrics.ts'
import type { ChildNode } from './atif-subagents.ts'

interface Result {
  source_call_id?: string
  content?: string
  subagent_trajectory_ref?: { trajectory_id: string }[]
  extra?: Fields
}

/** A step before it has its number. */
export interface AtifStep {
  timestamp?: string
  source: 'system' | 'user' | 'agent'
  model_name?: string
  reasoning_effort?: string
  message: string
  reasoning_content?: string
  tool_calls?: AtifToolCall[]
  observation?: { results: Result[] }
  metrics?: Fields
  llm_call_count?: number
  is_copied_context?: true
  extra?: Fields
}

/** Python's dates end with this year, and ATIF's validators parse each timestamp as one. */
const YEAR_10000 = Date.UTC(10_000, 0)

const BOUNDARY_MESSAGES: Record<BoundaryEntry['cause'], string> = {
  compaction: 'The context was compacted.',
  system_prompt: 'The system prompt changed.',
  edit: 'Earlier messages changed.',
}

function timestampOf({ time }: { time: number }): string | undefined {
  return knownTime(time) && time < YEAR_10000 ? new Date(time).toISOString() : undefined
}

function nonEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined
}

function observationOf(results: Result[]): AtifStep['observation'] {
  return nonEmpty(results) && { results }
}

function referencesTo(children: readonly ChildNode[]): Result['subagent_trajectory_ref'] {
  return nonEmpty(children.map(({ session }) => ({ trajectory_id: session.id })))
}

function itemExtra({ event, message }: Item): Fields {
  return { seq: event.seq, blocks: nonEmpty(otherBlocks(message)) }
}

export class StepWriter {
  readonly #spending: Spending
  /** By the seq of the result. */
  readonly #runs: Map<number | undefined, ToolRun>
  /** The subagents that tool calls started, by the seq of the answer that has the call. */
  readonly #delegations = new Map<number, ChildNode[]>()
  /** The steps that add nothing to the context and are still to be written, the last one first. */
  readonly #asides: { seq: number; step: AtifStep }[]
  #toolNames: string[] = []

  constructor({ toolRuns }: Trajectory, spending: Spending, children: readonly ChildNode[]) {
    this.#spending = spending
    this.#runs = new Map(toolRuns.map((run) => [run.resultSeq, run]))
    const asides = spending.asides.map((seq) => ({ seq, step: this.#usageStep(seq) }))
    for (const child of children) {
      const run = toolRuns.findLast(
        ({ callId, answerSeq = Infinity }) => callId === child.callId && answerSeq <= child.seq,
      )
      if (run) addTo(this.#delegations, run.answerSeq!, child)
      else asides.push({ seq: child.seq, step: this.#referenceStep(child) })
    }
    this.#asides = asides.toSorted((a, b) => a.seq - b.seq).toReversed()
  }

  *steps(entries: Iterable<Entry>): Generator<AtifStep> {
    for (const entry of entries) {
      yield* this.#asidesBefore(entry.event.seq)
      if (entry.kind === 'call') yield this.#callStep(entry)
      else yield entry.kind === 'message' ? this.#messageStep(entry) : this.#boundaryStep(entry)
    }
    yield* this.#asidesBefore(Infinity)
  }

  *#asidesBefore(seq: number): Generator<AtifStep> {
    while (this.#asides.length > 0 && this.#asides.at(-1)!.seq < seq) yield this.#asides.pop()!.step
  }

  #copied(seq: number): true | undefined {
    return this.#spending.isCopied(seq) || undefined
  }

  /** Only an agent step may have metrics, and ATIF's totals are the sums over the steps. */
  #usageStep(seq: number): AtifStep {
    const charges = this.#spending.charges.get(seq)!
    const { mark, model } = charges[0]!
    return {
      timestamp: timestampOf(mark),
      source: 'agent',
      model_name: model,
      message: '',
      metrics: metricsOf(charges),
      llm_call_count: 1,
      extra: { seq, usage_only: true },
    }
  }

  #referenceStep(child: ChildNode): AtifStep {
    return {
      source: 'system',
      message: '',
      observation: { results: [{ subagent_trajectory_ref: referencesTo([child]) }] },
      is_copied_context: child.isInherited || undefined,
    }
  }

  /** A call whose answer no later call reads is an empty step, so that the steps after it do not read the answer either. */
  #callStep({ event, message, attempt, header, results }: CallEntry): AtifStep {
    const isCopied = this.#copied(event.seq)
    const toolNames = header.tools.map(({ name }) => name)
    const hasOtherTools = !sameJson(toolNames, this.#toolNames)
    this.#toolNames = toolNames
    const answer = isRead(message) ? message : undefined
    return {
      timestamp: timestampOf(event),
      source: 'agent',
      model_name: asText(message?.source.model) || attempt.model,
      reasoning_effort: asText(header.config.reasoningEffort) || undefined,
      ...(answer
        ? this.#answerFields({ event, message: answer }, results, this.#delegations.get(event.seq))
        : { message: '' }),
      metrics: metricsOf(this.#spending.charges.get(event.seq) ?? []),
      llm_call_count: isCopied ? undefined : 1,
      is_copied_context: isCopied,
      extra: {
        ...(answer ? itemExtra({ event, message: answer }) : { seq: event.seq }),
        position: `${attempt.turn}.${attempt.step}`,
        duration_ms: attempt.ms,
        tools: hasOtherTools ? toolNames : undefined,
        finish: event.type === 'assistant/message' ? event.data.finish : undefined,
        error: failureOf(event),
        unsent_content: answer ? undefined : nonEmpty([...(message?.content ?? [])]),
      },
    }
  }

  #answerFields(
    { event, message: answer }: Item,
    items: readonly Item[],
    children: readonly ChildNode[] = [],
  ): Pick<AtifStep, 'message' | 'reasoning_content' | 'tool_calls' | 'observation'> {
    const calls = toolCalls(answer, event.type === 'assistant/message' ? event.data.message : answer)
    const open = toolCallsOf(answer).map(({ id }, index) => ({ id, written: calls[index]!.tool_call_id }))
    const unreferenced = new Set(children)
    const resultFor = (callId: string, item?: Item): Result => {
      const [call] = open.splice(
        open.findIndex(({ id }) => id === callId),
        1,
      )
      const started = children.filter((child) => child.callId === callId && unreferenced.delete(child))
      return {
        source_call_id: call?.written,
        ...(item && this.#result(item)),
        subagent_trajectory_ref: referencesTo(started),
      }
    }
    const results = items.map((item) => resultFor(item.message.toolCallId!, item))
    // A subagent may still be at work, so that its call has no result.
    for (const { callId } of unreferenced) results.push(resultFor(callId!))
    return {
      message: messageText(answer),
      reasoning_content: reasoningText(answer) || undefined,
      tool_calls: nonEmpty(calls),
      observation: observationOf(results),
    }
  }

  #result(item: Item): Result {
    const run = this.#runOf(item.event)
    const error = run ? run.error : item.message.isError ? FAILED : undefined
    return { content: messageText(item.message), extra: { ...itemExtra(item), duration_ms: run?.ms, error } }
  }

  /** A rewritten result belongs to the run of the result that it replaces. */
  #runOf({ seq, surfaceOp }: SessionEvent): ToolRun | undefined {
    const run = this.#runs.get(typeof surfaceOp === 'object' ? surfaceOp.start : seq)
    if (run) this.#runs.set(seq, run)
    return run
  }

  #messageStep(entry: MessageEntry): AtifStep {
    const { event, message, results, isRepeat } = entry
    const timestamp = timestampOf(event)
    const is_copied_context = isRepeat || this.#copied(event.seq)
    if (message.role === 'tool') {
      // The result's call is in no step, or in one that a later model call follows, which did not see the result.
      const observation = { results: [this.#result(entry)] }
      const extra = { tool_call_id: message.toolCallId }
      return { timestamp, source: 'system', message: '', observation, is_copied_context, extra }
    }
    // An answer that is no call's outcome was brought into the context from elsewhere.
    if (message.role === 'assistant') {
      const fields = this.#answerFields(entry, results)
      const model_name = asText(message.source.model) || undefined
      return { timestamp, source: 'agent', model_name, ...fields, is_copied_context: true, extra: itemExtra(entry) }
    }
    const source = message.role === 'user' ? 'user' : 'system'
    const extra = defined({
      ...itemExtra(entry),
      role: message.role === source ? undefined : message.role,
      injected_by: source === 'user' && message.source.kind !== 'user' ? message.source.kind : undefined,
    })
    return { timestamp, source, message: messageText(message), is_copied_context, extra }
  }

  #boundaryStep({ event, cause, summaries }: BoundaryEntry): AtifStep {
    return {
      timestamp: timestampOf(event),
      source: 'system',
      message: BOUNDARY_MESSAGES[cause],
      observation: observationOf(
        summaries.map((item) => ({ content: messageText(item.message), extra: itemExtra(item) })),
      ),
      is_copied_context: this.#copied(event.seq),
      extra: { seq: event.seq, context_management: { type: cause, boundary: 'replace' } },
    }
  }
}
