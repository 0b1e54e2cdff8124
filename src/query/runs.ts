// Compares two runs, each of which is a session together with its linked sessions.
import { agentAt } from '../agents/agent-at.ts'
import { xxh64 } from '../io/hash.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import { addTo, defined, sortedJson } from '../model/json.ts'
import { responseKey } from '../trajectory/copies.ts'
import { addCosts } from '../trajectory/cost.ts'
import { busyMs, type Timed } from '../trajectory/parts.ts'
import { addTokens } from '../trajectory/usage.ts'
import { comparable, type Compared } from './changes.ts'
import { linkedOnPath } from './linked.ts'
import { NO_FILTER, type NoiseFilter, ReplayFilter } from './noise-filter.ts'
import type { Diff, DiffSide, LinkedDiff } from './diff-types.ts'
import { type Parting, partingOf, transcript } from './parting.ts'
import type { Charged } from './price-table.ts'
import { costOfAll, pathCharges } from './prices.ts'
import { endOf } from './run-end.ts'

export type LinkedParting = Omit<LinkedDiff, 'changes'> & { compared?: [Compared, Compared] }

export interface RunParting extends Omit<Parting, 'divergesIn'>, Pick<Diff, 'divergesIn'> {
  linked: LinkedParting[]
  /** All the sessions of each run, the named one first. */
  sessions: [StoredSnapshot[], StoredSnapshot[]]
}

interface Candidate {
  snapshot: StoredSnapshot
  /** What a counterpart may have in common with it, the most telling first. */
  keys: string[]
}

function candidateOf(snapshot: StoredSnapshot): Candidate {
  const messages = comparable(transcript(snapshot))
  const headers = [...snapshot.path(undefined, ({ type }) => type === 'request/header')].map((event) => {
    const { system, tools, config } = (event as SessionEvent<'request/header'>).data.header
    return { system, tools, model: config.model }
  })
  const kind = snapshot.header.meta.subagentOf?.side ? 'side call' : 'subagent'
  const traits = [{ headers, messages }, { messages }, { task: messages[0] }, { kind, header: headers[0] }, { kind }]
  return { snapshot, keys: traits.map((trait) => xxh64(sortedJson(trait))) }
}

/** Sessions that run at once may start in any order, so each is paired with the most similar one, and not by its place. */
function paired(linkedA: StoredSnapshot[], linkedB: StoredSnapshot[]): [a?: StoredSnapshot, b?: StoredSnapshot][] {
  const candidatesA = linkedA.map(candidateOf)
  const unpaired = new Set(linkedB.map(candidateOf))
  const partners = new Map<Candidate, Candidate>()
  for (const level of candidatesA[0]?.keys.keys() ?? []) {
    const byKey = new Map<string, Candidate[]>()
    for (const b of unpaired) addTo(byKey, b.keys[level]!, b)
    for (const a of candidatesA) {
      const b = partners.has(a) ? undefined : byKey.get(a.keys[level]!)?.shift()
      if (!b) continue
      partners.set(a, b)
      unpaired.delete(b)
    }
  }
  return [
    ...candidatesA.map((a): [StoredSnapshot, StoredSnapshot?] => [a.snapshot, partners.get(a)?.snapshot]),
    ...[...unpaired].map((b): [undefined, StoredSnapshot] => [undefined, b.snapshot]),
  ]
}

function linkedParting(filter: NoiseFilter, a?: StoredSnapshot, b?: StoredSnapshot): LinkedParting | undefined {
  if (!a || !b) return defined({ a: a && { session: a.id }, b: b && { session: b.id } })
  const parting = partingOf(a, b, filter)
  if (parting.same) return undefined
  return {
    a: { session: a.id, divergence: parting.a.divergence },
    b: { session: b.id, divergence: parting.b.divergence },
    divergesIn: parting.divergesIn,
    compared: parting.compared,
  }
}

function timedParts(snapshot: StoredSnapshot): Timed[] {
  const { attempts, toolRuns } = snapshot.trajectory()
  return [...attempts, ...toolRuns]
}

/** Adds what the linked sessions spent. One may begin with a copy of its parent's responses, and run within its tool call. */
function withLinkedTotals(side: DiffSide, main: StoredSnapshot, linked: StoredSnapshot[]): DiffSide {
  if (linked.length === 0) return side
  const counted = new Set(pathCharges(main).map(({ mark, charge }) => responseKey(mark, charge)))
  const added: Charged[] = []
  for (const expense of linked.flatMap((snapshot) => pathCharges(snapshot))) {
    const key = responseKey(expense.mark, expense.charge)
    if (expense.charge.inherited || counted.has(key)) continue
    counted.add(key)
    added.push(expense)
  }
  const usage = added.reduce((sum, { charge }) => addTokens(sum, charge.usage), side.usage)
  const own = timedParts(main)
  const moreMs = (busyMs([...own, ...linked.flatMap(timedParts)]) ?? 0) - (busyMs(own) ?? 0)
  return { ...side, ...addCosts(side, costOfAll(main, added)), usage, ms: side.ms + moreMs }
}

export function runParting(mainA: StoredSnapshot, mainB: StoredSnapshot): RunParting {
  const [agentA, agentB] = [agentAt(mainA), agentAt(mainB)]
  const filter = agentA && agentB ? new ReplayFilter(mainA, mainB, agentA) : NO_FILTER
  const parting = partingOf(mainA, mainB, filter)
  const [linkedA, linkedB] = [linkedOnPath(mainA), linkedOnPath(mainB)]
  const linked = paired(linkedA, linkedB).flatMap(([a, b]) => linkedParting(filter, a, b) ?? [])
  return {
    ...parting,
    ...(parting.same && linked.length > 0 && { same: false, divergesIn: 'linked' }),
    a: { ...withLinkedTotals(parting.a, mainA, linkedA), ...endOf([mainA, ...linkedA], agentA) },
    b: { ...withLinkedTotals(parting.b, mainB, linkedB), ...endOf([mainB, ...linkedB], agentB) },
    linked,
    sessions: [
      [mainA, ...linkedA],
      [mainB, ...linkedB],
    ],
  }
}
