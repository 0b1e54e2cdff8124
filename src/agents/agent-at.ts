// Tells which coding agent a session is of.
import { ownPieces } from '../log/history.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import type { SessionEvent } from '../model/events.ts'
import type { EventFilter } from '../model/stream.ts'
import type { Store } from '../store/store.ts'
import type { Agent } from './agent.ts'
import { AGENTS } from './agents.ts'
import { RESUMERS } from './writers.ts'

/** The first piece may hold no more than what a fork closes, or what comes before a credential. */
const START_PIECES = 2

/** By its own name, or by that of its log's format. */
const named = (name: unknown): Agent | undefined =>
  AGENTS.find((agent) => agent.name === name) ?? RESUMERS.find(({ importer }) => importer.format === name)?.agent

const ownerOf = (type: string): Agent | undefined => named(type.split('/')[0])

const namesAgent: EventFilter = ({ type }) => type === 'recording/surroundings' || Boolean(ownerOf(type))

/** The last one that these events name. A recording says so, and so does the type of a line that an import has kept. */
function agentAmong(events: Iterable<SessionEvent>): Agent | undefined {
  let agent: Agent | undefined
  for (const event of events)
    agent = (event.type === 'recording/surroundings' ? named(event.data.agent) : ownerOf(event.type)) ?? agent
  return agent
}

function importedFrom(snapshot: Snapshot, seq: number): Agent | undefined {
  return named(snapshot.metas(seq).find((meta) => meta.import)?.import?.format)
}

export function agentAt(snapshot: Snapshot, seq = snapshot.lastSeq): Agent | undefined {
  return importedFrom(snapshot, seq) ?? agentAmong(snapshot.path(seq, namesAgent))
}

/**
 * The agent that a session started with, or else its nearest ancestor that names one. An agent's run names it at once,
 * so this reads only the start of each, however long they are.
 */
export function startingAgent(store: Store, snapshot: StoredSnapshot): Agent | undefined {
  let agent = importedFrom(snapshot, snapshot.lastSeq)
  for (const { id } of snapshot.history.lineage) {
    if (agent) break
    const member = id === snapshot.id ? snapshot : store.snapshot(id)
    const start = ownPieces(member.history.files).slice(0, START_PIECES)
    agent = agentAmong(member.read(member.firstOwnSeq, start.at(-1)?.lastSeq ?? -1, namesAgent))
  }
  return agent
}
