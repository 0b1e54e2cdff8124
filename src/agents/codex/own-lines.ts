// Codex's own lines, for a new thread. On a resume it sets itself up from some of them, so only those stay that are
// known to be conversation.
import { asObject, asText, defined, type Fields, omit } from '../../model/json.ts'
import { type KeptLine, stamp, type Target } from '../writer.ts'
import { approvalOf, providerOf } from './agent.ts'
import { enveloped } from './rollout.ts'

const TYPES = /^(response_item|compacted|world_state|turn_context|token_usage_record)$/
const EVENTS =
  /^(user_message|agent_message|agent_reasoning|item_completed|token_count|task_started|task_complete|turn_aborted|context_compacted)$/

/** `origin` is the header of the thread that the lines come from. */
export function headerLine({ id, now, machine }: Target, origin: Fields = {}): Fields {
  const { cli_version: version = '0.0.0', base_instructions, context_window } = origin
  // Codex refuses a file with a mode that it does not know.
  const history_mode = origin.history_mode === 'paginated' ? origin.history_mode : undefined
  const own = {
    id,
    timestamp: stamp(now),
    cwd: machine.cwd,
    originator: 'dsl',
    source: 'cli',
    model_provider: providerOf(machine),
  }
  return {
    timestamp: stamp(now),
    type: 'session_meta',
    payload: defined({ ...own, cli_version: version, base_instructions, history_mode, context_window }),
  }
}

/**
 * With this line Codex tells the model only what has changed, and without it all of its context again. It takes its
 * approval policy from here, and in its terminal also its sandbox, which only Codex can work out from its config.
 */
function turnContext(payload: Fields, { machine, isInteractive }: Target, approval: unknown): Fields | undefined {
  if (isInteractive || approval === undefined) return undefined
  const { turn_id, model, effort, summary, comp_hash, multi_agent_version, truncation_policy } = payload
  const own = { cwd: machine.cwd, approval_policy: approval, sandbox_policy: { type: 'read-only' } }
  return { turn_id, ...own, model, effort, summary, comp_hash, multi_agent_version, truncation_policy }
}

function harmless(type: string, payload: Fields, target: Target, approval: unknown): Fields | undefined {
  if (
    !(type === 'event_msg' ? EVENTS.test(asText(payload.type)) : TYPES.test(type)) ||
    payload.type === 'ghost_snapshot'
  )
    return undefined
  if (type === 'turn_context') return turnContext(payload, target, approval)
  if (type === 'compacted')
    return {
      ...omit(payload, 'retained_context'),
      resume_metadata: payload.resume_metadata && omit(asObject(payload.resume_metadata), 'dynamic_tools'),
    }
  // A subagent stays with the thread that started it.
  if (/Agent(ToolCall|Activity)$/.test(asText(asObject(payload.item).type))) return undefined
  return type === 'event_msg' && payload.thread_id ? { ...payload, thread_id: target.id } : payload
}

export function ownLines(kept: KeptLine[], target: Target): Fields[] {
  const origin = enveloped(kept.find(({ line }) => enveloped(line).type === 'session_meta')?.line ?? {}).payload
  const approval = approvalOf(target.machine)
  const lines = kept.flatMap(({ line }): Fields[] => {
    const { type, payload: given } = enveloped(line)
    const payload = harmless(type, given, target, approval)
    // Codex skips a line without a time, and says nothing.
    const timestamp = stamp(Date.parse(asText(line.timestamp)))
    return payload
      ? [defined({ timestamp, type, payload: defined(payload), metadata: line.payload && line.metadata })]
      : []
  })
  const all = [headerLine(target, origin), ...lines]
  return origin.history_mode === 'paginated' ? all.map((line, ordinal) => ({ ...line, ordinal })) : all
}
