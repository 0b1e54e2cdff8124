// The sums behind a row of `stats`.
import { omit } from '../model/json.ts'
import { addCosts, type Cost } from '../trajectory/cost.ts'
import { FAILED } from '../trajectory/tool-errors.ts'
import type { Expense } from '../trajectory/tracer.ts'
import { addTokens, NO_TOKENS, type Tokens } from '../trajectory/usage.ts'
import type { PriceTable } from './price-table.ts'

export interface Stats extends Cost {
  /** The session, model, tool, day or project. */
  name: string
  usage: Tokens
  /** Of responses that another session paid for. */
  inheritedUsage: Tokens
  modelCalls: number
  modelErrors: number
  modelMs: number
  /** The mean over the calls that have a stream. */
  firstTokenMs?: number
  toolCalls: number
  toolErrors: number
  toolMs: number
}

const COUNTS = [
  'modelCalls',
  'modelErrors',
  'modelMs',
  'toolCalls',
  'toolErrors',
  'toolMs',
  'streams',
  'streamWaitMs',
] as const

/** @internal What is absent is 0. */
export type Tally = Cost & Partial<Record<(typeof COUNTS)[number], number> & Pick<Stats, 'usage' | 'inheritedUsage'>>

/** @internal */
export function tallyOf(expense: Expense, prices: PriceTable): Tally {
  if (expense.kind === 'charge') {
    const { usage, inherited } = expense.charge
    return inherited ? { inheritedUsage: usage } : { usage, ...prices.costOf(expense) }
  }
  if (expense.kind === 'tool')
    return { toolCalls: 1, toolMs: expense.run.ms, toolErrors: Number(expense.run.error === FAILED) }
  const { ms, error, firstTokenMs } = expense.attempt
  return {
    modelCalls: 1,
    modelMs: ms,
    modelErrors: error ? 1 : 0,
    streams: firstTokenMs === undefined ? 0 : 1,
    streamWaitMs: firstTokenMs,
  }
}

/** @internal */
export function addTally(sum: Tally, more: Tally): void {
  for (const key of COUNTS) if (more[key]) sum[key] = (sum[key] ?? 0) + more[key]
  for (const key of ['usage', 'inheritedUsage'] as const) if (more[key]) sum[key] = addTokens(more[key], sum[key])
  if (more.cost || more.unpricedCalls) Object.assign(sum, addCosts(sum, more))
}

/** @internal */
export function statsOf(name: string, tally: Tally): Stats {
  const none = {
    usage: NO_TOKENS,
    inheritedUsage: NO_TOKENS,
    modelCalls: 0,
    modelErrors: 0,
    modelMs: 0,
    toolCalls: 0,
    toolErrors: 0,
    toolMs: 0,
  }
  const { streams, streamWaitMs = 0 } = tally
  return {
    name,
    ...none,
    ...omit(tally, 'streams', 'streamWaitMs'),
    ...(streams && { firstTokenMs: Math.round(streamWaitMs / streams) }),
  }
}
