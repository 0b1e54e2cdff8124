// Loads the recorded calls of a session and its subagents, from which a replay answers.
import { environmentIn } from '../agents/recorded.ts'
import { stepName } from '../fold/turns.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { type LoggedMessage, messageOf, type SessionEvent } from '../model/events.ts'
import { type Message, type ToolCall, toolCallsOf } from '../model/messages.ts'
import { asObject } from '../model/json.ts'
import type { RecordedEnvironment, RecordedSetup } from '../model/recording.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { isSpawnOf } from '../store/kinship.ts'
import type { Store } from '../store/store.ts'
import { type ModelCall, modelCalls } from '../trajectory/model-calls.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'
import { CallReader } from './call-reader.ts'

/**
 * A recorded call or event that a replay can serve. `environment` is absent in logs that predate the storing of
 * environments.
 */
export interface Recorded {
  snapshot: StoredSnapshot
  environment?: RecordedEnvironment
}

/** A model call in the log. Its fold, chunks, wire and outcome are read when they are asked for, and are not kept. */
export interface RecordedCall extends ModelCall, Recorded {
  /** It failed, and the agent made it again. */
  wasRetried?: boolean
  /** The time of its outcome. */
  endTime: number
  /** The format and the query of the last request that was logged as sent. */
  format?: ProviderFormat
  query?: string
  /** The seqs of the messages in its request that were logged after the outcome of the call before. */
  newSeqs: number[]
}

/** A tool call that has a result. Both are read when they are asked for. */
interface RecordedResult {
  id: string
  name?: string
  call(): ToolCall
  result(): Message
}

export interface RecordedEvent<Type extends 'http/exchange' | 'recording/tool'> extends Recorded {
  event: SessionEvent<Type>
}

/** The recorded calls of one conversation, which the agent must make in order. */
export interface RecordedConversation {
  snapshot: StoredSnapshot
  trajectory: Trajectory
  /** The calls that the agent has already made in this replay. The other calls are in `remaining`. */
  asked: RecordedCall[]
  remaining: RecordedCall[]
  /** The conversation that started this conversation. */
  parent?: RecordedConversation
  isSide: boolean
  /**
   * Whether the replayed path joins this conversation. A conversation that is never joined may have continued after a
   * fork branched off.
   */
  isJoined: boolean
  /** The seq at which the main session started this conversation or its ancestor. */
  spawnSeq: number
}

export interface RecordedRun {
  /** The main conversation comes first. */
  conversations: RecordedConversation[]
  exchanges: RecordedEvent<'http/exchange'>[]
  toolValues: RecordedEvent<'recording/tool'>[]
  toolResults: RecordedResult[]
  environments: RecordedEnvironment[]
  /** That of the first recording on the path. */
  setup?: RecordedSetup
}

function toolResults(snapshot: Snapshot, { toolRuns }: Trajectory): RecordedResult[] {
  return toolRuns.flatMap(({ callId, name, answerSeq, resultSeq }) => {
    if (answerSeq === undefined || resultSeq === undefined) return []
    const messageAt = (seq: number): Message => messageOf(snapshot.event(seq) as LoggedMessage)
    return {
      id: callId,
      name,
      call: () => toolCallsOf(messageAt(answerSeq)).find(({ id }) => id === callId)!,
      result: () => messageAt(resultSeq),
    }
  })
}

/**
 * Adds a session's events to `run`. Returns the session's model calls, and the names of the subagents that the session
 * joins.
 */
function read(
  run: RecordedRun,
  snapshot: StoredSnapshot,
  trajectory: Trajectory,
): { remaining: RecordedCall[]; joined: string[] } {
  const seen: [seq: number, environment: RecordedEnvironment][] = []
  const at = (seq: number): Recorded => ({ snapshot, environment: seen.findLast(([from]) => from < seq)?.[1] })
  const joined: string[] = []
  function* noted(events: Iterable<SessionEvent>): Generator<SessionEvent> {
    for (const event of events) {
      if (event.type === 'recording/surroundings') seen.push([event.seq, environmentIn(event)])
      if (event.type === 'recording/setup') run.setup ??= asObject(event.data)
      if (event.type === 'recording/tool') run.toolValues.push({ event, ...at(event.seq) })
      if (event.type === 'http/exchange') run.exchanges.push({ event, ...at(event.seq) })
      if (event.type === 'agent/subagent-joined') joined.push(event.data.session)
      yield event
    }
  }
  const reader = new CallReader(snapshot, trajectory)
  const remaining: RecordedCall[] = []
  let hasFailed = false
  for (const { attempt, fold, outcome } of modelCalls(trajectory.attempts, noted(snapshot.path(trajectory.seq)))) {
    const { sent, surface } = fold.checkTypes(snapshot.options.allowTypes)
    const last = remaining.at(-1)
    if (last && hasFailed) last.wasRetried = stepName(last.attempt) === stepName(attempt)
    hasFailed = outcome.type === 'request/failed'
    const newSeqs = surface.nodes.filter(({ seq }) => seq > (last?.attempt.endSeq ?? -1)).map(({ seq }) => seq)
    const facts = { endTime: outcome.time, format: sent?.data.format, query: sent?.data.wire?.extras?.query, newSeqs }
    remaining.push(Object.assign(reader.callOf(attempt), at(attempt.requestSeq), facts, { wasRetried: false }))
  }
  run.toolValues.sort((a, b) => a.event.data.call - b.event.data.call)
  run.environments.push(...seen.map(([, environment]) => environment))
  run.toolResults = [...run.toolResults, ...toolResults(snapshot, trajectory)]
  return { remaining, joined }
}

/** Loads the active path of a session through `lastSeq`, and what the session's subagents had done by then. */
export function loadRecordedRun(store: Store, id: string, lastSeq?: number): RecordedRun {
  const run: RecordedRun = { conversations: [], exchanges: [], toolValues: [], toolResults: [], environments: [] }
  const joinedBy = new Map<RecordedConversation, string[]>()
  let until = Infinity
  for (const snapshot of store.family(id).values()) {
    const isMain = snapshot.id === id
    const trajectory = snapshot.trajectory(isMain ? lastSeq : undefined)
    const { remaining, joined } = read(run, snapshot, trajectory)
    const [link] = run.conversations.flatMap((parent) =>
      [...parent.trajectory.subagents, ...parent.trajectory.sideCalls]
        .filter((spawn) => isSpawnOf(spawn, snapshot))
        .map((spawn) => ({ parent, spawn })),
    )
    const conversation: RecordedConversation = {
      snapshot,
      trajectory,
      asked: [],
      parent: link?.parent,
      remaining: remaining.filter(({ endTime }) => endTime <= until),
      isSide: snapshot.header.meta.subagentOf?.side === true && !isMain,
      isJoined: isMain || Boolean(link?.parent.isJoined && joinedBy.get(link.parent)!.includes(link.spawn.session)),
      spawnSeq: link ? Math.max(link.parent.spawnSeq, link.parent === run.conversations[0] ? link.spawn.seq : -1) : -1,
    }
    run.conversations.push(conversation)
    joinedBy.set(conversation, joined)
    if (isMain && lastSeq !== undefined) until = lastSeq < 0 ? -Infinity : snapshot.event(lastSeq).time
  }
  return run
}

/**
 * Returns the seq at which to fork the main session, so that the fork inherits the answered calls and none of that
 * session's unanswered calls. `answeredSeqs` are the seqs of the HTTP exchanges and tool values that have been served.
 */
export function boundaryAfter(
  { conversations: [main, ...others] }: RecordedRun,
  answeredSeqs: readonly number[],
): number {
  const last = main!.asked.at(-1)
  const { toolRuns, steps } = main!.trajectory
  const callSeqs = toolRuns.flatMap(({ answerSeq, callSeq }) =>
    last && answerSeq === last.attempt.endSeq ? (callSeq ?? []) : [],
  )
  const spawnSeqs = others.filter(({ asked }) => asked.length > 0).map(({ spawnSeq }) => spawnSeq)
  const reached = Math.max(last?.attempt.endSeq ?? -1, ...callSeqs, ...spawnSeqs, ...answeredSeqs)
  const next = main!.remaining[0]?.attempt
  const nextStep = steps.find(({ attempts }) => attempts[0] === next)
  return Math.min(reached, nextStep?.startSeq ?? (next ? next.startSeq - 1 : Infinity))
}

/** Drops the remaining calls and events that a fork at `boundary` does not inherit. */
export function keepInherited(run: RecordedRun, boundary: number): void {
  for (const [at, conversation] of run.conversations.entries())
    if (at === 0 || conversation.spawnSeq > boundary) conversation.remaining = []
  run.exchanges = run.exchanges.filter(({ event }) => event.seq <= boundary)
  run.toolValues = run.toolValues.filter(({ event }) => event.seq <= boundary)
}

/** Drops the conversations that these tool calls started, and those that they started in turn. */
export function dropStartedBy(
  { conversations }: RecordedRun,
  isDropped: (callId: string | undefined) => boolean,
): void {
  const comesOfOne = ({ parent, snapshot }: RecordedConversation): boolean =>
    parent !== undefined && (isDropped(snapshot.header.meta.subagentOf?.callId) || comesOfOne(parent))
  for (const conversation of conversations.filter(comesOfOne)) conversation.remaining = []
}
