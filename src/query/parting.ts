// Where two runs part.
import { Fold } from '../fold/fold.ts'
import { type ModelRequest, requestOf } from '../fold/request.ts'
import { stepName } from '../fold/turns.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { isMessageEvent, messageOf } from '../model/events.ts'
import { sameJson } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import { modelCalls } from '../trajectory/model-calls.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'
import { addTokens, NO_TOKENS } from '../trajectory/usage.ts'
import { asRecorded, comparable, type Compared, type Header, headerChanges, PART_NAMES } from './changes.ts'
import type { Diff, DiffSide, Divergence, LinkedDiff } from './diff-types.ts'
import type { NoiseFilter } from './noise-filter.ts'
import { pathCost } from './prices.ts'

/** The figures are those of the whole path. So a fork's include what it inherits, whether it shares its parent's events or has a copy. */
export function sideOf(snapshot: Snapshot, trajectory: Trajectory): DiffSide {
  const { seq, usage = NO_TOKENS, inheritedUsage = NO_TOKENS, ms = 0 } = trajectory
  return { usage: addTokens(usage, inheritedUsage), ms, ...pathCost(snapshot, seq) }
}

export function transcript(snapshot: Snapshot): Message[] {
  const messages: Message[] = []
  for (const event of snapshot.path()) if (isMessageEvent(event)) messages.push(messageOf(event))
  return messages
}

/** One model call of a run; or after the last, the state at its end. */
interface Stage {
  request: ModelRequest
  /** The answer, or what the call failed with. Absent at the end. */
  outcome?: Message | string
  place: DiffSide['divergence']
}

function* stagesOf(snapshot: Snapshot, { attempts }: Trajectory): Generator<Stage> {
  const request = (fold: Fold, seq: number): ModelRequest =>
    asRecorded({ request: requestOf(fold.checkTypes(snapshot.options.allowTypes), 0, snapshot.isDerived(seq)), fold })
  const end = new Fold()
  for (const { attempt, fold, outcome } of modelCalls(attempts, snapshot.path(), end)) {
    yield {
      request: request(fold, attempt.requestSeq),
      outcome: outcome.type === 'request/failed' ? attempt.error : outcome.data.message,
      place: { step: stepName(attempt), seq: attempt.requestSeq },
    }
  }
  yield { request: request(end, snapshot.lastSeq), place: { seq: snapshot.lastSeq } }
}

/** Pairs the stages of two runs, until either has ended. */
function* sideBySide(stagesA: Iterable<Stage>, stagesB: Iterator<Stage>): Generator<[Stage, Stage]> {
  for (const a of stagesA) {
    const { done, value: b } = stagesB.next()
    if (done) return
    yield [a, b]
  }
}

function areSame([a, b]: [Message[], Message[]]): boolean {
  return sameJson(comparable(a), comparable(b))
}

/** The messages of two requests that the two before did not have. If either has dropped or changed one, all count. */
function newMessages(stages: Stage[], previous: Stage[]): [Message[], Message[]] {
  const [now, before] = [stages, previous].map((pair) => pair.map(({ request }) => request.messages))
  const hasGrown = before!.every((messages, side) => messages.every((message, at) => message === now![side]![at]))
  return now!.map((messages, side) => messages.slice(hasGrown ? before![side]?.length : 0)) as [Message[], Message[]]
}

function divergenceOf([a, b]: [Stage, Stage], isSameRequest: boolean, filter: NoiseFilter): Divergence | undefined {
  const isSameOutcome = (): boolean =>
    typeof a.outcome === 'object' && typeof b.outcome === 'object'
      ? areSame(filter.messages([a.outcome], [b.outcome]))
      : a.outcome === b.outcome
  if (isSameRequest && isSameOutcome()) return undefined
  if (a.outcome === undefined || b.outcome === undefined) return 'end'
  return isSameRequest ? 'answer' : 'request'
}

/** Where two runs part, and what to set side by side: their first headers that differ, and their messages. */
export interface Parting extends Pick<Diff, 'same' | 'a' | 'b'> {
  divergesIn?: Divergence
  compared?: [Compared, Compared]
}

/** Compares two whole runs, model call by model call. */
export function partingOf(snapshotA: Snapshot, snapshotB: Snapshot, filter: NoiseFilter): Parting {
  const runA = snapshotA.trajectory()
  const runB = snapshotB.trajectory()
  let first: { a: Stage; b: Stage; divergesIn: Divergence } | undefined
  let previous: Stage[] = []
  let headers: Header[] = []
  for (const [a, b] of sideBySide(stagesOf(snapshotA, runA), stagesOf(snapshotB, runB))) {
    headers = filter.headers(a.request, b.request)
    const isSameHeader = headerChanges(headers[0]!, headers[1]!).length === 0
    if (!first) {
      const isSameRequest = isSameHeader && areSame(filter.messages(...newMessages([a, b], previous)))
      const divergesIn = divergenceOf([a, b], isSameRequest, filter)
      first = divergesIn && { a, b, divergesIn }
    }
    previous = [a, b]
    // The first change of the header is shown too, even if it comes after the runs have parted.
    if (!isSameHeader) break
  }
  const [sideA, sideB] = [sideOf(snapshotA, runA), sideOf(snapshotB, runB)]
  if (!first) return { same: true, a: sideA, b: sideB }
  const said = filter.messages(transcript(snapshotA), transcript(snapshotB))
  // The same messages can still have been trimmed or edited differently.
  const messages = areSame(said) ? filter.messages(first.a.request.messages, first.b.request.messages) : said
  return {
    same: false,
    a: { ...sideA, divergence: first.a.place },
    b: { ...sideB, divergence: first.b.place },
    divergesIn: first.divergesIn,
    compared: [
      { ...headers[0]!, messages: messages[0] },
      { ...headers[1]!, messages: messages[1] },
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
  if (divergesIn === 'files') return 'The runs differ only in their files.'
  if (!a.divergence) return `First divergence: ${`${PART_NAMES[first!.part].toLowerCase()} ${first!.path}`.trim()}.`
  return `First divergence: ${describePlaces({ a, b, divergesIn })}.`
}

export function describeLinked(linked: LinkedDiff): string {
  const { a, b } = linked
  if (!a || !b) return `The linked session ${(a ?? b)!.session} is only in ${a ? 'A' : 'B'}.`
  return `The linked sessions ${a.session} and ${b.session} diverge at ${describePlaces(linked)}.`
}
