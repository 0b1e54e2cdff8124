// The parts of a trajectory, and their figures. A figure that the log does not give is absent.
import type { StepRef } from '../model/events.ts'
import { defined } from '../model/json.ts'
import type { Charge, Mark, ModelName } from './marks.ts'
import { addTokens, type Tokens } from './usage.ts'

export interface Timed {
  /** In milliseconds since 1970. */
  startedAt?: number
  endedAt?: number
  ms?: number
}

export interface Paid {
  usage?: Tokens
  /** In an imported copy of responses that another session paid for. */
  inheritedUsage?: Tokens
}

/** One call to the model. A retry is another attempt. */
export interface Attempt extends StepRef, ModelName, Timed, Paid {
  startSeq: number
  /** The position whose header and surface are its request. */
  requestSeq: number
  /** Its answer or failure. Absent if neither came. */
  endSeq?: number
  firstTokenMs?: number
  /** The HTTP status, or `failed`. */
  error?: string
}

/** One tool call, from the model's asking for it to its result. */
export interface ToolRun extends StepRef, Timed {
  callId: string
  name?: string
  /** The answer that asked for it, its `tool/call`, and its `tool/result`. */
  answerSeq?: number
  callSeq?: number
  resultSeq?: number
  /**
   * `failed` if the result has the error flag, a non-zero exit code or the agent's wording for a failure.
   * A result that only closes the call is no failure, and has `TOOL_NOT_STARTED` or `TOOL_OUTCOME_UNKNOWN`.
   */
  error?: string
}

export interface Totals extends Paid {
  /** The time in which the model or a tool was at work, in steps. Parallel runs count once, and pauses not at all. */
  ms?: number
  /** The sums over the attempts, and over the tool runs. */
  modelMs?: number
  toolMs?: number
}

export interface StepPlace extends StepRef {
  startSeq: number
  /** The position whose header and surface are this step's request. */
  requestSeq: number
}

export interface Step extends StepPlace, Totals {
  /** Its `step/end`. */
  endSeq?: number
  attempts: Attempt[]
  toolRuns: ToolRun[]
}

export interface Turn extends Totals {
  turn: number
  startSeq: number
  /** Its `turn/end`, and the reason in that. */
  endSeq?: number
  reason?: string
  startedAt?: number
  /** When its last attempt or tool run ended. */
  endedAt?: number
  steps: Step[]
}

/** The last moment that a `Date` can hold. */
const END_OF_TIME = 8.64e15

/** Scrubbed logs have 0 for a time that is unknown, and a log may hold one that no run can have. */
export function knownTime(time = 0): number | undefined {
  return time > 0 && time <= END_OF_TIME ? time : undefined
}

/** Where a clock stepped back, nobody knows how long it took. */
export function elapsed(from: number | undefined, to: number | undefined): number | undefined {
  return from === undefined || to === undefined || to < from ? undefined : to - from
}

function sumOf(values: (number | undefined)[]): number | undefined {
  const known = values.filter((value) => value !== undefined)
  return known.length > 0 ? known.reduce((sum, value) => sum + value) : undefined
}

export function paidBy({ usage, inherited }: Charge): Paid {
  return inherited ? { inheritedUsage: usage } : { usage }
}

/** All the tokens that these marks count, also those that no attempt accounts for, such as an agent's own summary's. */
export function chargedIn(marks: readonly Mark[]): Paid {
  return paidFor(marks.flatMap(({ charge }) => (charge ? paidBy(charge) : [])))
}

function paidFor(parts: readonly Paid[]): Paid {
  const sum = (field: keyof Paid): Tokens | undefined => {
    const known = parts.flatMap((part) => part[field] ?? [])
    return known.length > 0 ? known.reduce(addTokens) : undefined
  }
  return defined({ usage: sum('usage'), inheritedUsage: sum('inheritedUsage') })
}

/** How long at least one of these was going on. */
export function busyMs(parts: readonly Timed[]): number | undefined {
  const timed = parts.filter(({ ms }) => ms !== undefined).toSorted((a, b) => a.startedAt! - b.startedAt!)
  let countedUntil = -Infinity
  const shares = timed.map(({ startedAt, endedAt }) => {
    const from = Math.max(startedAt!, countedUntil)
    countedUntil = Math.max(endedAt!, countedUntil)
    return countedUntil - from
  })
  return sumOf(shares)
}

export function stepTotals({ attempts, toolRuns }: Step): Totals {
  return defined({
    ...paidFor(attempts),
    ms: busyMs([...attempts, ...toolRuns]),
    modelMs: sumOf(attempts.map(({ ms }) => ms)),
    toolMs: sumOf(toolRuns.map(({ ms }) => ms)),
  })
}

export function addTotals(parts: readonly Totals[]): Totals {
  return defined({
    ...paidFor(parts),
    ms: sumOf(parts.map(({ ms }) => ms)),
    modelMs: sumOf(parts.map(({ modelMs }) => modelMs)),
    toolMs: sumOf(parts.map(({ toolMs }) => toolMs)),
  })
}
