// What the tool calls of a coding agent's recording mean, and how later calls refer to earlier ones.
import { type Action, actionOf } from '../actions/action.ts'
import { type Outcome, outcomeOf } from '../actions/outcome.ts'
import { splitsDifferently } from '../actions/quoting.ts'
import { DslError } from '../model/errors.ts'
import { asText } from '../model/json.ts'
import { textOf, type ToolCall, toolCallsOf } from '../model/messages.ts'
import { answerItems } from '../providers/recorded.ts'
import { stepName } from '../fold/turns.ts'
import type { RecordedCall, RecordedRun } from './recorded-run.ts'

export interface RecordedTool {
  id: string
  name: string
  action: Action
  /** Absent if the recording has no result for the call. */
  outcome?: Pick<Outcome, 'handles' | 'isRunning'>
}

/** A shorter id, such as a process's number, counts only where a tool takes it as one. */
const LEAST_QUOTED_HANDLE = 8

/** The tool calls that an agent got from a model call. It may start one from a stream that then breaks off. */
function callsOf(call: RecordedCall): ToolCall[] {
  const { outcome } = call
  if (outcome.type === 'assistant/message') return toolCallsOf(outcome.data.message)
  const calls = new Map<number, ToolCall>()
  for (const { chunk } of call.chunks) {
    if (chunk.type !== 'tool-call-delta') continue
    const { id = chunk.id, name = asText(chunk.name), arguments: text = '' } = calls.get(chunk.index) ?? {}
    calls.set(chunk.index, { type: 'tool-call', id, name, arguments: text + chunk.argumentsDelta })
  }
  return [...calls.values()]
}

/** Only the answer's own items have a tool's namespace, which tells an MCP server's `read` from the agent's. */
function namespacesOf({ outcome, snapshot }: RecordedCall): Map<unknown, string> {
  if (outcome.type !== 'assistant/message') return new Map()
  const items = answerItems({ event: outcome, message: outcome.data.message }, 'responses', (ref) => snapshot.blob(ref))
  return new Map(items?.flatMap(({ call_id: id, namespace }) => (namespace ? [[id, asText(namespace)]] : [])))
}

/**
 * Throws if translation would change what a recorded command means. Served with a space in an unquoted path,
 * `rm -r PATH/build` would remove another directory.
 */
export function checkQuoting(recorded: RecordedCall, translate: (calls: ToolCall[]) => ToolCall[]): void {
  const broken = callsOf(recorded).find((call) => splitsDifferently(call, translate([call])[0]!))
  if (!broken) return
  throw new DslError(
    'REPLAY_MISS',
    `step ${stepName(recorded.attempt)} was not replayed, because its command has a path that is not quoted for this directory's name`,
    { remedy: 'Replay where the working, home and temporary directories have no space or quote in their paths.' },
  )
}

/** The process ids that an action sends a signal to by number. */
export function pidsKilledBy({ commands }: Action): string[] {
  return commands.flatMap(({ words: [program = '', ...args] }) => {
    // A first argument with a dash is the signal. A later one is a process group.
    const operands = /(^|\/)kill$/.test(program) ? args.slice(args[0]?.startsWith('-') ? 1 : 0) : []
    return operands.flatMap((arg) => /^-?(\d{2,})$/.exec(arg)?.[1] ?? [])
  })
}

export function refersTo({ process, subject }: Action, { outcome }: RecordedTool): boolean {
  const isNamed = (handle: string): boolean =>
    handle === process || (handle.length >= LEAST_QUOTED_HANDLE && subject.includes(handle))
  return outcome?.handles.some(isNamed) ?? false
}

export class RecordedTools {
  readonly pids = new Set<string>()
  readonly #byCall = new Map<string, RecordedTool[]>()
  /** The calls that left a process running, or their output in a file. */
  readonly #withHandles: RecordedTool[] = []

  /** `run` is the whole recording. `isKnown` says whether a call is of a coding agent whose tools dsl knows. */
  constructor(run: RecordedRun, isKnown: (call: RecordedCall) => boolean) {
    const results = new Map(run.toolResults.map(({ id, result }) => [id, result]))
    for (const call of run.conversations.flatMap(({ remaining }) => remaining).filter(isKnown)) {
      const namespaces = namespacesOf(call)
      const tools = callsOf(call).map((toolCall): RecordedTool => {
        const named = { ...toolCall, namespace: namespaces.get(toolCall.id) }
        const result = results.get(toolCall.id)?.()
        const outcome = result && outcomeOf(named, { text: textOf(result.content), isError: result.isError })
        return {
          id: toolCall.id,
          name: toolCall.name,
          action: actionOf(named),
          outcome: outcome && { handles: outcome.handles, isRunning: outcome.isRunning },
        }
      })
      this.#byCall.set(keyOf(call), tools)
      this.#withHandles.push(...tools.filter(({ outcome }) => outcome?.handles.length))
      for (const pid of tools.flatMap(({ action }) => pidsKilledBy(action))) this.pids.add(pid)
    }
  }

  of(call: RecordedCall): RecordedTool[] {
    return this.#byCall.get(keyOf(call)) ?? []
  }

  /** The command whose output an action reads, if the action has no commands of its own. */
  readonly sourceOf = (action: Action): Action | undefined =>
    action.commands.length > 0 ? undefined : this.#withHandles.find((tool) => refersTo(action, tool))?.action
}

/** Names a call across two loadings of one recording. */
export function keyOf({ snapshot, attempt }: RecordedCall): string {
  return `${snapshot.id} ${attempt.requestSeq}`
}
