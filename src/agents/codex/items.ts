// The items of a Codex rollout, as they go to the Responses API.
import { defined, type Fields, isObject, omit } from '../../model/json.ts'
import { type Header, headerFrom, notStored } from '../headers.ts'
import type { BasePrompt } from './prompt.ts'
import { isDelivery, type RolloutMeta } from './schemas.ts'

/** An item as Codex sends it, but for a field that no model reads, and that only OpenAI is given. */
export function asSent(item: Fields): Fields {
  const { type, id, summary, content, encrypted_content: encrypted, output } = item
  if (type === 'reasoning') return defined({ type, id, summary, content, encrypted_content: encrypted })
  return defined({
    ...omit(item, 'internal_chat_message_metadata_passthrough'),
    output: isObject(output) ? (output.content ?? output) : output,
  })
}

/** The items that only Codex has, as the nearest that dsl reads. */
export function standard(item: Fields): Fields {
  if (item.type === 'agent_message') return { role: 'user', content: item.content }
  if (isDelivery(item)) return { role: 'user', content: asSent(item).output }
  if (item.type !== 'local_shell_call') return asSent(item)
  return {
    type: 'function_call',
    call_id: item.call_id,
    name: 'local_shell',
    arguments: JSON.stringify(item.action ?? {}),
  }
}

export interface Settings {
  provider?: string
  model?: string
  effort?: string
  /** The item that lists all tools. Only some models get one. */
  tools?: Fields
}

/** `isSummary` is for the call that compacts the history. */
export function headerOf(meta: RolloutMeta, prompt: BasePrompt, settings: Settings, isSummary: boolean): Header {
  const { provider, model, effort, tools: listed } = settings
  const dynamic = (meta.dynamic_tools ?? []).map(({ name, description, inputSchema, input_schema: schema }) =>
    defined({ type: 'function', name, description, parameters: inputSchema ?? schema, strict: false }),
  )
  const body = {
    model,
    instructions: prompt.isMessage || listed ? undefined : prompt.text,
    input: listed ? [asSent(listed)] : [],
    tools: dynamic.length > 0 && !listed ? dynamic : undefined,
    reasoning: effort && { effort },
    store: provider === 'azure' ? undefined : false,
  }
  const missing = notStored(
    'Codex',
    !prompt.text && !listed && (meta.instructions ? 'its base system prompt' : 'its system prompt'),
    prompt.isCut && !listed && 'whether its plan tool was on, which adds to the system prompt',
    isSummary && 'the prompt that asked for this summary',
    !listed && 'the schemas of its built-in `tools`',
    'all of `reasoning`',
    '`include`, `text`, `tool_choice`, `parallel_tool_calls`, `prompt_cache_key`, `client_metadata`, `stream` and `stream_options`',
    'which ids and tracking fields it sent with its items',
  )
  return { ...headerFrom('responses', body, provider), missing }
}
