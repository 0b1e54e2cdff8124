// Tells which coding agent a session is of.
import type { Snapshot } from '../log/snapshot.ts'
import type { Agent } from './agent.ts'
import { AGENTS } from './agents.ts'
import { RESUMERS } from './writers.ts'

/** By its own name, or by that of its log's format. */
const named = (name: unknown): Agent | undefined =>
  AGENTS.find((agent) => agent.name === name) ?? RESUMERS.find(({ importer }) => importer.format === name)?.agent

/** An import's header says. Otherwise a recording does, or the type of a line that an import has kept. */
export function agentAt(snapshot: Snapshot, seq = snapshot.lastSeq): Agent | undefined {
  let agent = named(snapshot.metas(seq).find((meta) => meta.import)?.import?.format)
  if (agent) return agent
  const ownerOf = (type: string): Agent | undefined => named(type.split('/')[0])
  for (const event of snapshot.path(seq, ({ type }) => type === 'recording/surroundings' || Boolean(ownerOf(type))))
    agent = (event.type === 'recording/surroundings' ? named(event.data.agent) : ownerOf(event.type)) ?? agent
  return agent
}
