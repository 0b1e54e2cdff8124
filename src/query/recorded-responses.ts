// An agent that dsl records also writes its own log, which a later import takes in. This finds the responses of such an
// import that a recording has too, so that they count once. Most agents do not log a response's id or its exact time. So
// a response is known by its token counts, and by having come while the recording ran.
import type { StoreContext } from '../log/context.ts'
import { cachedFor } from '../log/stored-snapshot.ts'
import { orElse } from '../model/errors.ts'
import type { SessionHeader } from '../model/header.ts'
import type { Opened, Trace, Traces } from '../store/traces.ts'
import { contextTokens } from '../trajectory/usage.ts'
import { keyOf } from './expense-key.ts'

/** The responses that a session paid for, and the time of its last event. */
interface Responses {
  all: { key: number; time: number; counts: string }[]
  lastTime: number
}

/** One recording, with its subagents and side calls. */
interface Recorded {
  start: number
  end: number
  keys: Set<number>
  counts: Set<string>
}

/** What of an import the recordings have too. */
export interface Overlap {
  /** The keys of those responses. */
  keys: Set<number>
  /** When those recordings ran. They have the import's calls and tool runs of that time, which carry no token counts. */
  periods: [start: number, end: number][]
}

function responsesOf({ expenses, ledger }: Trace): Responses {
  const all = expenses.flatMap((expense) => {
    if (expense.kind !== 'charge' || expense.charge.inherited) return []
    const { usage } = expense.charge
    const counts = `${contextTokens(usage)} ${usage.outputTokens}`
    return contextTokens(usage) > 0 ? [{ key: keyOf(expense), time: expense.mark.time, counts }] : []
  })
  return { all, lastTime: ledger.lastTime ?? 0 }
}

const isAgentsLog = ({ meta }: SessionHeader): boolean => meta.import !== undefined && meta.import.format !== 'dsl'

/** The session that started a subagent, or the one that started that. Links in `meta` could form a cycle. */
function rootOf(id: string, headers: Map<string, SessionHeader>): string {
  const chain = new Set([id])
  for (const one of chain) chain.add(headers.get(one)?.meta.subagentOf?.session ?? one)
  return [...chain].at(-1)!
}

export class RecordedResponses {
  readonly #cache: StoreContext['cache']
  readonly #recordings: Recorded[]

  /** `ids` are the sessions that are being added up. A recording that is not among them takes nothing from an import. */
  constructor(cache: StoreContext['cache'], traces: Traces, headers: Map<string, SessionHeader>, ids: string[]) {
    this.#cache = cache
    const byRoot = new Map<string, Recorded>()
    const hasImports = ids.some((id) => headers.has(id) && isAgentsLog(headers.get(id)!))
    for (const id of hasImports ? ids.filter((one) => headers.get(one)?.meta.dslFixture) : []) {
      // The count itself reports a recording that cannot be read.
      const responses = orElse(() => {
        const session = traces.open(id)
        return this.#responsesOf(session, () => traces.of(session))
      }, undefined)
      if (!responses) continue
      const root = rootOf(id, headers)
      const recorded = byRoot.get(root) ?? { start: Infinity, end: 0, keys: new Set(), counts: new Set() }
      byRoot.set(root, recorded)
      recorded.start = Math.min(recorded.start, headers.get(id)!.createdAt)
      recorded.end = Math.max(recorded.end, responses.lastTime)
      for (const { key, counts } of responses.all) {
        recorded.keys.add(key)
        recorded.counts.add(counts)
      }
    }
    this.#recordings = [...byRoot.values()]
  }

  /** `keys` are all of the session's. Those of its calls are their times, so most sessions are ruled out without being read. */
  overlapWith(session: Opened, keys: number[], trace: () => Trace): Overlap {
    const overlap: Overlap = { keys: new Set(), periods: [] }
    if (this.#recordings.length === 0 || !isAgentsLog(session.files.manifest.header)) return overlap
    const first = keys.reduce((least, key) => (key > 0 ? Math.min(least, key) : least), Infinity)
    const last = keys.reduce((most, key) => Math.max(most, key), 0)
    const meanwhile = this.#recordings.filter(({ start, end }) => start <= last && end >= first)
    const responses = meanwhile.length > 0 ? this.#responsesOf(session, trace).all : []
    for (const recorded of meanwhile) {
      const { start, end } = recorded
      const during = responses.filter(({ time }) => time >= start && time <= end)
      // Where the keys are equal, the older session counts the response, and that may be the import.
      const same = during.filter(({ key, counts }) => recorded.counts.has(counts) && !recorded.keys.has(key))
      // Another run beside the recording may share a response's counts by chance, but not most of them.
      if (same.length * 2 <= during.length) continue
      for (const { key } of same) overlap.keys.add(key)
      overlap.periods.push([start, end])
    }
    return overlap
  }

  #responsesOf({ pieces }: Opened, trace: () => Trace): Responses {
    return cachedFor(pieces, this.#cache, 'token-counts', () => responsesOf(trace()))
  }
}
