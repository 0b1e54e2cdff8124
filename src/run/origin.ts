// Where a session came from, as far as going on needs it: its agent, its provider and its git commit.
import { RESUMERS } from '../agents/writers.ts'
import type { Resumer } from '../agents/writer.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import type { SessionMeta } from '../model/header.ts'
import { asObject, asText, valueAt } from '../model/json.ts'
import { textOf } from '../model/messages.ts'
import { makerOf } from '../providers/models.ts'
import type { Store } from '../store/store.ts'

export interface Origin {
  agent?: Resumer
  provider?: string
  commit?: string
}

const named = (name: unknown): Resumer | undefined =>
  RESUMERS.find(({ agent, importer }) => name === agent.name || name === importer.format)

/** Codex notes it in its header, and Claude Code in its report on git. */
function commitIn(event: SessionEvent): unknown {
  const text =
    event.type === 'request/header'
      ? event.data.header.system
      : isMessageEvent(event) && event.type !== 'tool/result' && textOf(messageOf(event).content)
  return (
    /\bRecent commits:\n(\w+) /.exec(text || '')?.[1] ?? valueAt(event.data, ['line', 'payload', 'git', 'commit_hash'])
  )
}

/** A recording knows only its format, which gateways and other makers use too. So its model must be that vendor's. */
function providerAt(snapshot: StoredSnapshot, seq: number): string | undefined {
  const { attempts } = snapshot.trajectory(seq)
  const last = attempts.at(-1) ?? snapshot.trajectory().attempts[0]
  if (!last) return undefined
  const [header] = [...snapshot.path(last.requestSeq, ({ type }) => type === 'request/header')].slice(-1)
  const { provider } = asObject(valueAt(header?.data, ['header', 'config']))
  const vendor = last.provider?.replace('gemini', 'google')
  return provider || makerOf(last.model) === vendor ? vendor : undefined
}

function importAt(snapshot: StoredSnapshot, seq: number): SessionMeta['import'] {
  return snapshot.metas(seq).find((meta) => meta.import)?.import
}

/** An import's header says. Otherwise a recording does, or the type of a line that an import has kept. */
function agentAt(snapshot: StoredSnapshot, seq: number): Resumer | undefined {
  let agent = named(importAt(snapshot, seq)?.format)
  if (agent) return agent
  const ownerOf = (type: string): Resumer | undefined => named(type.split('/')[0])
  for (const event of snapshot.path(seq, ({ type }) => type === 'recording/surroundings' || Boolean(ownerOf(type))))
    agent = (event.type === 'recording/surroundings' ? named(event.data.agent) : ownerOf(event.type)) ?? agent
  return agent
}

export function originOf(snapshot: StoredSnapshot, seq: number): Origin {
  let commit = valueAt(importAt(snapshot, seq), ['header', 'git', 'commit_hash'])
  for (const event of snapshot.path(seq)) commit = commitIn(event) ?? commit
  return {
    agent: agentAt(snapshot, seq),
    provider: providerAt(snapshot, seq),
    commit: /^[0-9a-f]{7,64}$/.exec(asText(commit))?.[0],
  }
}

/** The command that goes on from the end of a session, from any directory. */
export function continueCommand(store: Store, id: string): string {
  const snapshot = store.snapshot(id)
  return `dsl continue ${store.pathOf(id)}${agentAt(snapshot, snapshot.lastSeq) ? '' : ' --in claude'}`
}
