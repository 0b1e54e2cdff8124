// Where two runs part.
import { Fold } from '../fold/fold.ts'
import { type ModelRequest, requestOf } from '../fold/request.ts'
import { stepName } from '../fold/turns.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { isMessageEvent, messageOf } from '../model/events.ts'
import { sameJson } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import type { Cost } from '../trajectory/cost.ts'
import { modelCalls } from '../trajectory/model-calls.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'
import { NO_TOKENS, type Tokens } from '../trajectory/usage.ts'
import {
  asRecorded,
  type CacheBreak,
  type Change,
  comparable,
  type Compared,
  headerChanges,
  PART_NAMES,
} from './changes.ts'
import { pathCost } from './prices.ts'

export interface DiffSide extends Cost {
  /** Along the active path, up to the position. A whole run's figures include its linked sessions. */
  usage: Tokens
  /** The time in which the model or a tool was at work. */
  ms: number
  /** Where this side first differs. `step` is absent after its last model call. */
  divergence?: { step?: string; seq: number }
}

/** What differs first: what a model call was given, what it gave, or what came after the last one in common. */
export type Divergence = 'request' | 'answer' | 'end'

/** A subagent or side call that differs from its counterpart in the other run, or has none. */
export interface LinkedDiff {
  /** A side is absent if that run has no such session. */
  a?: { session: string } & Pick<DiffSide, 'divergence'>
  b?: { session: string } & Pick<DiffSide, 'divergence'>
  divergesIn?: Divergence
  changes: Change[]
}

export interface Diff {
  same: boolean
  a: DiffSide
  b: DiffSide
  /** `linked` if the two sessions are the same, and only their linked sessions differ. */
  divergesIn?: Divergence | 'linked'
  /** Those between the two sessions themselves. */
  changes: Change[]
  /** For two whole runs: the linked sessions that differ, if any do. */
  linked?: LinkedDiff[]
  /** For two positions: where the cacheable prefix breaks, or null if one request begins with the other. */
  cacheBreak?: CacheBreak | null
}

export function sideOf(snapshot: Snapshot, { seq, usage = NO_TOKENS, ms = 0 }: Trajectory): DiffSide {
  return { usage, ms, ...pathCost(snapshot, seq) }
}

export function transcript(snapshot: Snapshot): Message[] {
  const messages: Message[] = []
  for (const event of snapshot.path()) if (isMessageEvent(event)) messages.push(messageOf(event))
  return messages
}

/** One model call of a run; or after the last, the state at its end. */
interface Stage {
  request: ModelRequest
  /** Absent at the end. */
  outcome?: unknown
  place: DiffSide['divergence']
}

function* stagesOf(snapshot: Snapshot, { attempts }: Trajectory): Generator<Stage> {
  const request = (fold: Fold): ModelRequest =>
    asRecorded({ request: requestOf(fold.checkTypes(snapshot.options.allowTypes), 0, false), fold })
  const end = new Fold()
  for (const { attempt, fold, outcome } of modelCalls(attempts, snapshot.path(), end)) {
    yield {
      request: request(fold),
      outcome: outcome.type === 'request/failed' ? attempt.error : comparable([outcome.data.message]),
      place: { step: stepName(attempt), seq: attempt.requestSeq },
    }
  }
  yield { request: request(end), place: { seq: snapshot.lastSeq } }
}

/** Pairs the stages of two runs, until either has ended. */
function* sideBySide(stagesA: Iterable<Stage>, stagesB: Iterator<Stage>): Generator<[Stage, Stage]> {
  for (const a of stagesA) {
    const { done, value: b } = stagesB.next()
    if (done) return
    yield [a, b]
  }
}

function divergenceOf(a: Stage, b: Stage): Divergence | undefined {
  const isSameRequest =
    headerChanges(a.request, b.request).length === 0 &&
    sameJson(comparable(a.request.messages), comparable(b.request.messages))
  if (isSameRequest && sameJson(a.outcome, b.outcome)) return undefined
  if (a.outcome === undefined || b.outcome === undefined) return 'end'
  return isSameRequest ? 'answer' : 'request'
}

/** Where two runs part, and what to set side by side: their first headers that differ, and their messages. */
export interface Parting extends Pick<Diff, 'same' | 'a' | 'b'> {
  divergesIn?: Divergence
  compared?: [Compared, Compared]
}

/** Compares two whole runs, model call by model call. */
export function partingOf(snapshotA: Snapshot, snapshotB: Snapshot): Parting {
  const runA = snapshotA.trajectory()
  const runB = snapshotB.trajectory()
  let first: { a: Stage; b: Stage; divergesIn: Divergence } | undefined
  // The first change of the header is shown too, even if it comes after the runs have parted.
  let headers: ModelRequest[] = []
  for (const [a, b] of sideBySide(stagesOf(snapshotA, runA), stagesOf(snapshotB, runB))) {
    const divergesIn = first ? undefined : divergenceOf(a, b)
    if (divergesIn) first = { a, b, divergesIn }
    headers = [a.request, b.request]
    if (first && headerChanges(a.request, b.request).length > 0) break
  }
  const [sideA, sideB] = [sideOf(snapshotA, runA), sideOf(snapshotB, runB)]
  if (!first) return { same: true, a: sideA, b: sideB }
  const said = [transcript(snapshotA), transcript(snapshotB)]
  // The same messages can still have been trimmed or edited differently.
  const isSameSaid = sameJson(comparable(said[0]!), comparable(said[1]!))
  const messages = isSameSaid ? [first.a.request.messages, first.b.request.messages] : said
  return {
    same: false,
    a: { ...sideA, divergence: first.a.place },
    b: { ...sideB, divergence: first.b.place },
    divergesIn: first.divergesIn,
    compared: [
      { ...headers[0]!, messages: messages[0]! },
      { ...headers[1]!, messages: messages[1]! },
    ],
  }
}

const DIVERGENCES = {
  request: 'in what the model was given',
  answer: 'in what the model answered',
  end: 'after the last model call that both made',
}

function describePlaces({ a, b, divergesIn }: Pick<Parting, 'a' | 'b' | 'divergesIn'> | LinkedDiff): string {
  const [placeA, placeB] = [a!.divergence!, b!.divergence!].map(({ step, seq }) =>
    step ? `step ${step} (seq ${seq})` : 'the end',
  )
  return `${placeA} of A and ${placeB} of B, ${DIVERGENCES[divergesIn!]}`
}

export function describeDivergence({ a, b, divergesIn, changes: [first], same }: Omit<Diff, 'linked'>): string {
  if (same) return 'No differences.'
  if (divergesIn === 'linked') return 'The runs differ only in their subagents or side calls.'
  if (!a.divergence) return `First divergence: ${`${PART_NAMES[first!.part].toLowerCase()} ${first!.path}`.trim()}.`
  return `First divergence: ${describePlaces({ a, b, divergesIn })}.`
}

export function describeLinked(linked: LinkedDiff): string {
  const { a, b } = linked
  if (!a || !b) return `The linked session ${(a ?? b)!.session} is only in ${a ? 'A' : 'B'}.`
  return `The linked sessions ${a.session} and ${b.session} diverge at ${describePlaces(linked)}.`
}
