// The export in ATIF 1.7, Harbor's Agent Trajectory Interchange Format.
import type { Snapshot } from '../log/snapshot.ts'
import { mapStrings, stringify } from '../model/json.ts'
import type { Store } from '../store/store.ts'
import type { Trajectory } from '../trajectory/trajectory.ts'
import { type AgentName, AgentReader, UNKNOWN_AGENT } from './atif-agent.ts'
import { ContextWriter } from './atif-context.ts'
import { metricsOf, type PricedCharge, Spending } from './atif-metrics.ts'
import { type AtifStep, StepWriter } from './atif-steps.ts'
import { type SessionNode, subagentTree } from './atif-subagents.ts'

export interface AtifSources {
  store: Store
  /** The charges on a session's active path. They are passed in because prices lie in a higher layer. */
  charges(session: Snapshot): PricedCharge[]
}

/** What the trajectories of one document share. */
interface Document extends AtifSources {
  /** The keys of the responses that have been counted. */
  counted: Set<string>
}

/** ATIF's validators refuse a trajectory without steps. */
const PLACEHOLDER: AtifStep = { source: 'system', message: '', extra: { placeholder: true } }

/** `JSON.stringify` writes a surrogate as an escape only if it stands alone. */
const ESCAPED_SURROGATE = /\\ud[89a-f]/

/** Pydantic refuses half of a surrogate pair, which a text has where an agent cut it. Each becomes U+FFFD. */
function json(value: object): string {
  const text = stringify(value)
  return ESCAPED_SURROGATE.test(text) ? stringify(mapStrings(value, (one) => one.toWellFormed())) : text
}

/** The fields of an object without its braces. */
function fields(value: object): string {
  return json(value).slice(1, -1)
}

function spendingOf({ session, isInherited }: SessionNode, { attempts }: Trajectory, document: Document): Spending {
  const path = session.activePath()
  const copies = session.marks.filter((mark) => mark.kind === 'answer' && mark.copied && path.has(mark.seq))
  const firstOwnSeq = isInherited ? Infinity : session.firstOwnSeq
  const charges = document.charges(session)
  return new Spending({ attempts, charges, copiedAnswers: copies.map(({ seq }) => seq), firstOwnSeq }, document.counted)
}

/** Returns the number of steps. */
function* stepLines(steps: Iterable<AtifStep>): Generator<string, number> {
  let count = 0
  for (const step of steps) yield `${count > 0 ? ',' : ''}\n${json({ step_id: ++count, ...step })}`
  return count > 0 ? count : yield* stepLines([PLACEHOLDER])
}

/** The steps come first, since the other fields are known only when the log has been read. */
function* trajectoryPieces(node: SessionNode, parentAgent: AgentName, document: Document): Generator<string> {
  const { session, children, missing } = node
  const trajectory = session.trajectory()
  const spending = spendingOf(node, trajectory, document)
  const reader = new AgentReader(session)
  const context = new ContextWriter(session, trajectory)
  const entries = context.entries(reader.watch(session.path()))
  yield `{${fields({ schema_version: 'ATIF-v1.7', session_id: session.id, trajectory_id: session.id })},"steps":[`
  const total_steps = yield* stepLines(new StepWriter(trajectory, spending, children).steps(entries))
  const agent = reader.agent(parentAgent, trajectory.model)
  const gaps = [...context.gaps]
  yield `\n],${fields({
    agent,
    final_metrics: { ...metricsOf([...spending.charges.values()].flat(), 'total_'), total_steps },
    notes: gaps.length > 0 ? `The log lacks some of what the model saw:\n- ${gaps.join('\n- ')}` : undefined,
    extra: {
      title: trajectory.title,
      status: trajectory.status,
      side_call: session.header.meta.subagentOf?.side,
      missing_subagents: missing.length > 0 ? missing : undefined,
    },
  })}`
  for (const [index, child] of children.entries()) {
    yield index > 0 ? ',\n' : ',"subagent_trajectories":[\n'
    yield* trajectoryPieces(child, agent, document)
  }
  yield children.length > 0 ? '\n]}' : '}'
}

/** The first session's active path with its subagents nested in it, piece by piece, with one step a line. */
export function* exportAtif(sessions: Snapshot[], sources: AtifSources): Generator<string> {
  yield* trajectoryPieces(subagentTree(sessions, sources.store), UNKNOWN_AGENT, { ...sources, counted: new Set() })
  yield '\n'
}
