// Where a session came from, as far as going on needs it: its agent, and where its calls went.
import type { Agent } from '../agents/agent.ts'
import { agentAt, startingAgent } from '../agents/agent-at.ts'
import { RESUMERS } from '../agents/writers.ts'
import type { Resumer } from '../agents/writer.ts'
import type { StoredSnapshot } from '../log/stored-snapshot.ts'
import { asObject, asText } from '../model/json.ts'
import { makerOf } from '../providers/models.ts'
import type { Store } from '../store/store.ts'

export interface Origin {
  agent?: Resumer
  /** Where its model calls went, as `destinationOf` names it. */
  destination?: string
}

/** A cloud's name for a vendor's model has a prefix, a version after a colon or a date after an at sign. */
const HOSTED_MODEL = /[/:@]|^(?:\w+\.)?anthropic\./
const HOSTED_RESPONSE = /^msg_(?:bdrk|vrtx)_/

/**
 * Returns where the last model call before a seq went. An import does not say, and neither does an older recording. Their
 * calls count as a vendor's only if the provider's name, the model's and the response's id are all that vendor's own.
 */
function destinationAt(snapshot: StoredSnapshot, seq: number): string | undefined {
  const last = snapshot.trajectory(seq).attempts.at(-1) ?? snapshot.trajectory().attempts[0]
  if (!last) return undefined
  const [sent] = snapshot.read(last.requestSeq, last.requestSeq)
  if (sent?.type === 'request/sent' && sent.data.destination) return sent.data.destination
  const vendor = last.provider?.replace('gemini', 'google').replace('openai-codex', 'openai')
  const answer = [...snapshot.path(seq, ({ type }) => type === 'assistant/message')].at(-1)
  const isHosted =
    HOSTED_MODEL.test(last.model ?? '') || HOSTED_RESPONSE.test(asText(asObject(answer?.data).responseId))
  return vendor === makerOf(last.model) && !isHosted ? vendor?.replace('google', 'gemini') : undefined
}

const resumerOf = (agent: Agent | undefined): Resumer | undefined => RESUMERS.find((one) => one.agent === agent)

/** Before its first prompt, a recording has not named its agent yet. The rest of it does, which for a fork is in an ancestor. */
export function originOf(store: Store, snapshot: StoredSnapshot, seq: number): Origin {
  let agent = agentAt(snapshot, seq)
  for (const { id } of snapshot.history.lineage) agent ??= agentAt(store.snapshot(id))
  return { agent: resumerOf(agent ?? startingAgent(store, snapshot)), destination: destinationAt(snapshot, seq) }
}

/** The command that goes on from the end of a session, from any directory. A hint is not worth reading the whole log for. */
export function continueCommand(store: Store, id: string): string {
  const isKnown = resumerOf(startingAgent(store, store.snapshot(id))) !== undefined
  return `dsl continue ${store.pathOf(id)}${isKnown ? '' : ' --in claude'}`
}
