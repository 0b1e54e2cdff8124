// What a log says of the agent that wrote it, as ATIF's `agent`.
import { headerOf } from '../fold/request.ts'
import type { Snapshot } from '../log/snapshot.ts'
import type { SessionEvent, ToolSchema } from '../model/events.ts'
import { asText, type Fields, type JsonPath, valueAt } from '../model/json.ts'
import { provenanceOf } from '../store/traces.ts'

export interface AgentName {
  name: string
  version: string
}

/** ATIF requires both fields. */
export const UNKNOWN_AGENT: AgentName = { name: 'unknown', version: 'unknown' }

/** Where an event has the agent's version: a recording notes it, and Claude Code writes it on each of its lines. */
const VERSION_PATHS = new Map<string, JsonPath>([
  ['recording/surroundings', ['version']],
  ['import/lines', ['lines', 0, 1, 'version']],
])

function versionIn({ type, data }: SessionEvent): string {
  const path = VERSION_PATHS.get(type)
  return path ? asText(valueAt(data, path)) : ''
}

export class AgentReader {
  readonly #name: string | undefined
  #version: string
  /** Every tool that was offered, as it was last described. */
  readonly #tools = new Map<string, ToolSchema>()

  constructor({ header: { meta }, marks }: Snapshot) {
    this.#name = provenanceOf(meta, marks).agent
    // Codex names its version in its first line, and opencode in its session.
    this.#version = asText(valueAt(meta.import, ['header', 'cli_version']) ?? meta.import?.version)
  }

  /** Passes the events on, so that a long log is read once. */
  *watch(path: Iterable<SessionEvent>): Generator<SessionEvent> {
    for (const event of path) {
      if (event.type === 'request/header')
        for (const tool of headerOf({ header: event }).tools) this.#tools.set(tool.name, tool)
      this.#version ||= versionIn(event)
      yield event
    }
  }

  /** A recording names its agent in the main conversation only, so a subagent takes its parent's name. */
  agent(parent: AgentName, model: string | undefined): AgentName & Fields {
    const name = this.#name ?? parent.name
    const definitions = [...this.#tools.values()].map((tool) => ({
      type: 'function',
      function: { name: tool.name, description: tool.description, parameters: tool.parameters },
    }))
    return {
      name,
      version: this.#version || (name === parent.name ? parent : UNKNOWN_AGENT).version,
      model_name: model,
      tool_definitions: definitions.length > 0 ? definitions : undefined,
    }
  }
}
