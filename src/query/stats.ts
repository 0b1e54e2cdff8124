// Tokens, calls, times and errors, added up over all branches of some sessions.
import type { Snapshot } from '../log/snapshot.ts'
import { expected } from '../model/errors.ts'
import { allInput } from '../providers/usage.ts'
import type { Store } from '../store/store.ts'
import { Ledger } from '../trajectory/ledger.ts'
import type { Charge, Mark } from '../trajectory/marks.ts'
import type { Expense } from '../trajectory/tracer.ts'
import { type Stats, Tally } from './tally.ts'

export interface StatsOptions {
  /** Default: every session. */
  sessions?: string[]
  by?: 'session' | 'model' | 'tool'
  /** Gets each session that cannot be read. Without it, the first one ends the count. */
  onError?: (error: Error) => void
}

/** Tells a copy of a response, in whatever session, from another response. docs/examples/usage.sql has the same rule. */
function responseKey({ time }: Mark, { messageId = '', usage }: Charge): string {
  // Anthropic's own id is enough: Claude Code gives some copies a new time, and an import may have met only part of the output.
  const rest = /^msg_.{20}/.test(messageId) ? '' : `${time} ${usage.outputTokens}`
  return `${messageId} ${usage.inputTokens} ${usage.cacheReadTokens} ${usage.cacheWriteTokens} ${rest}`
}

/** It has only the output that a later line of the response adds. */
const isRemainder = ({ messageId, aside, usage }: Charge): boolean => !messageId && !aside && allInput(usage) === 0

/** A session's expenses, with the responses that are in `counted` as inherited, and without their calls and tool runs. */
function* ownExpenses({ header, marks, firstOwnSeq }: Snapshot, counted: Set<string>): Generator<Expense> {
  const ledger = new Ledger()
  // A copied response is known by its charge, which comes before its attempt and its tool runs.
  let isCopy = header.meta.copyOf !== undefined
  for (const expense of marks.flatMap((mark) => ledger.take(mark))) {
    if (expense.mark.seq < firstOwnSeq) continue
    if (expense.kind === 'charge') {
      const key = responseKey(expense.mark, expense.charge)
      isCopy = expense.charge.inherited || counted.has(key) || (isCopy && isRemainder(expense.charge))
      if (!isCopy) counted.add(key)
      yield { ...expense, charge: { ...expense.charge, inherited: isCopy } }
      continue
    }
    if (expense.kind === 'attempt') {
      // An attempt may have no charge. The copied part then ends where no other session has one of that time.
      const key = String(expense.mark.time)
      isCopy &&= expense.mark.charge !== undefined || expense.attempt.inheritedUsage !== undefined || counted.has(key)
      isCopy ||= expense.mark.kind === 'answer' && expense.mark.copied === true
      counted.add(key)
    }
    if (!isCopy) yield expense
  }
}

/** The row of an expense. Undefined if it has none, as a tool run has none by model. */
function rowName(expense: Expense, by: StatsOptions['by'], session: string): string | undefined {
  if (by === 'session') return session
  if (expense.kind === 'tool') return by === 'tool' ? (expense.run.name ?? '(unknown)') : undefined
  const { model = '(unknown)' } = expense.kind === 'charge' ? expense : expense.attempt
  return by === 'model' ? model : undefined
}

/** Oldest first. A copy bears the time of its original, and comes after it. */
function byAge(store: Store, ids: string[]): string[] {
  const headers = store.headers()
  const createdAt = (id: string): number => headers.get(id)?.createdAt ?? 0
  const isCopy = (id: string): boolean => Boolean(headers.get(id)?.meta.copyOf || headers.get(id)?.meta.forkOf)
  return ids.toSorted((a, b) => createdAt(a) - createdAt(b) || Number(isCopy(a)) - Number(isCopy(b)))
}

/** Each response counts once, for the oldest session that has it. */
export async function stats(
  store: Store,
  { sessions = store.ids(), by = 'session', onError }: StatsOptions = {},
): Promise<{ rows: Stats[]; total: Stats }> {
  const total = new Tally('total')
  const rows = new Map<string, Tally>()
  const counted = new Set<string>()
  const talliesFor = (name: string | undefined): Tally[] => {
    if (name === undefined) return [total]
    if (!rows.has(name)) rows.set(name, new Tally(name))
    return [total, rows.get(name)!]
  }
  for (const id of byAge(store, [...new Set(sessions)])) {
    try {
      const snapshot = store.snapshot(id)
      const inherited = snapshot.marks.filter(
        ({ seq, charge }) => seq < snapshot.firstOwnSeq && charge?.inherited === false,
      )
      for (const tally of talliesFor(by === 'session' ? id : undefined)) {
        for (const { charge } of inherited) tally.addUsage(charge!.usage, true)
      }
      for (const expense of ownExpenses(snapshot, counted)) {
        for (const tally of talliesFor(rowName(expense, by, id))) tally.add(expense)
      }
    } catch (error) {
      if (!onError) throw error
      onError(expected(error))
    }
  }
  return { rows: [...rows.values()].map((tally) => tally.stats), total: total.stats }
}
