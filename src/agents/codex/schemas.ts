// The shapes of a Codex rollout's lines, as far as the import reads them.
import * as v from 'valibot'
import { type Fields, isObject } from '../../model/json.ts'
import {
  anyObject,
  byKind,
  count,
  COUNT_NAMES,
  CWD_NAMES,
  type Fitted,
  hasFields,
  ifFits,
  maybeText,
  passedOn,
  Text,
  textOrList,
  Typed,
  unlessKindRenamed,
  unlessRenamed,
} from '../line-shapes.ts'

const type = v.string()
const kind = <Entries extends v.ObjectEntries>(entries: Entries) => v.object({ type, ...entries })

const Part = byKind('type', { input_text: Text, output_text: Text }, Typed)

/** Old versions wrap an output in an object. */
const Output = v.lazy((output) => (isObject(output) ? anyObject : textOrList(Part)))

const tracking = {
  internal_chat_message_metadata_passthrough: v.nullish(
    v.object({ content_item_kinds: v.nullish(v.array(v.string())) }),
  ),
}

/** The Codex app hands a thread a message, such as its first prompt, as the output of a named tool that was never called. */
export const isDelivery = ({ type, name, call_id: callId }: Fields): boolean =>
  type === 'function_call_output' && typeof name === 'string' && (callId ?? undefined) === undefined

const CallOutput = kind({ call_id: v.string(), output: passedOn(Output) })
const Delivery = unlessRenamed({ type, call_id: maybeText, output: passedOn(Output) }, { call_id: /call.?id/i })

const looksLikeItem = (item: unknown): boolean =>
  hasFields(item, 'role', 'content') ||
  hasFields(item, 'call_id', 'name', 'arguments') ||
  hasFields(item, 'call_id', 'name', 'input') ||
  hasFields(item, 'summary', 'encrypted_content')

const looksLikeEvent = ({ info, thread_settings: settings }: Fields): boolean =>
  hasFields(info, 'last_token_usage') || hasFields(info, 'total_token_usage') || isObject(settings)

/** The decoder of the Responses API reads an item. This only tells whether it will find all that it needs. */
const Item = byKind(
  'type',
  {
    message: kind({ role: v.string(), content: passedOn(textOrList(Part)), ...tracking }),
    agent_message: kind({ content: passedOn(textOrList(Part)), ...tracking }),
    reasoning: unlessRenamed(
      { type, summary: v.nullish(passedOn(v.array(Text))), encrypted_content: maybeText },
      { encrypted_content: /encrypt/i },
    ),
    function_call: kind({ call_id: v.string(), name: v.string(), arguments: v.nullable(v.string()) }),
    custom_tool_call: kind({ call_id: v.string(), name: v.string(), input: v.nullable(v.string()) }),
    function_call_output: v.lazy((item) => (isDelivery(item as Fields) ? Delivery : CallOutput)),
    custom_tool_call_output: CallOutput,
  },
  unlessKindRenamed(
    'type',
    kind({ internal_chat_message_metadata_passthrough: ifFits(tracking.internal_chat_message_metadata_passthrough) }),
    looksLikeItem,
  ),
)

const Counts = unlessRenamed(
  {
    input_tokens: count,
    cached_input_tokens: v.nullable(count),
    cache_write_input_tokens: v.nullish(count),
    output_tokens: count,
    reasoning_output_tokens: v.nullish(count),
  },
  { cache_write_input_tokens: COUNT_NAMES.cacheWrite, reasoning_output_tokens: COUNT_NAMES.reasoning },
  v.looseObject,
)

/** Beside the counts of the last response, the running total only tells an event from its repeat. */
const WithLast = v.object({ last_token_usage: Counts, total_token_usage: anyObject })
const TotalOnly = v.object({ last_token_usage: v.nullish(Counts), total_token_usage: Counts })
const Info = v.lazy((info) => (isObject(info) && info.last_token_usage ? WithLast : TotalOnly))

const ShownItem = byKind(
  'type',
  {
    UserMessage: kind({ content: v.array(byKind('type', { text: Text }, Typed)) }),
    CollabAgentToolCall: kind({ id: v.string(), tool: v.string(), receiver_thread_ids: v.array(v.string()) }),
    SubAgentActivity: kind({ id: v.string(), kind: v.string(), agent_thread_id: v.string() }),
  },
  Typed,
)

const Event = byKind(
  'type',
  {
    task_started: kind({ turn_id: maybeText }),
    user_message: kind({ message: v.string() }),
    item_completed: kind({ item: ShownItem }),
    token_count: unlessRenamed({ type, info: v.nullish(Info) }, { info: /^(in|out)put/i }),
    thread_settings_applied: kind({
      thread_settings: unlessRenamed({ service_tier: maybeText }, { service_tier: /tier/i }),
    }),
    thread_rolled_back: kind({ num_turns: count }),
    thread_name_updated: unlessRenamed({ type, thread_name: maybeText }, { thread_name: /name|title/i }),
    collab_agent_spawn_end: kind({ call_id: v.string(), new_thread_id: maybeText }),
  },
  unlessKindRenamed('type', Typed, looksLikeEvent),
)

/** Only the source of a subagent that a thread has spawned holds something that is read. */
const Spawned = v.object({ subagent: v.object({ thread_spawn: v.object({ parent_thread_id: v.string() }) }) })

export const Meta = unlessRenamed(
  {
    id: v.string(),
    timestamp: maybeText,
    cli_version: maybeText,
    cwd: maybeText,
    model_provider: maybeText,
    instructions: maybeText,
    base_instructions: v.nullish(v.object({ text: v.string(), provenance: v.nullish(Typed) })),
    dynamic_tools: ifFits(v.array(anyObject)),
    source: ifFits(Spawned),
    parent_thread_id: maybeText,
    forked_from_id: maybeText,
    history_base: v.nullish(v.object({ thread_id: v.string(), end_ordinal_exclusive: count })),
  },
  { cwd: CWD_NAMES },
)

const line = <Payload extends v.GenericSchema>(payload: Payload) =>
  v.object({ timestamp: v.optional(v.string()), ordinal: v.optional(count), payload })

const LINES = {
  // A line without a time takes that of the one before, so the header is asked whether the field is still there.
  session_meta: unlessRenamed(line(Meta).entries, { timestamp: /^ts$|time|created/i }),
  response_item: v.object({
    ...line(Item).entries,
    metadata: v.nullish(
      v.object({ compaction_output: v.nullish(v.boolean()), fallback_token_limit_override: v.nullish(count) }),
    ),
  }),
  event_msg: line(Event),
  turn_context: line(
    unlessRenamed(
      {
        turn_id: maybeText,
        model: v.optional(v.string()),
        effort: maybeText,
        service_tier: maybeText,
        truncation_policy: v.nullish(v.object({ mode: v.string(), limit: count })),
      },
      { model: /model/i },
    ),
  ),
  compacted: line(
    unlessRenamed(
      { message: v.string(), replacement_history: v.nullish(v.array(Item)) },
      { replacement_history: /history/i },
    ),
  ),
  token_usage_record: line(v.object({ thread_id: maybeText, response_id: maybeText, model: maybeText, usage: Counts })),
}

export const isKnownType = (name: unknown): boolean => typeof name === 'string' && Object.hasOwn(LINES, name)

const looksKnown = ({ payload }: Fields): boolean =>
  isObject(payload) &&
  (looksLikeItem(payload) ||
    looksLikeEvent(payload) ||
    hasFields(payload.usage, 'input_tokens', 'output_tokens') ||
    hasFields(payload, 'model', 'cwd') ||
    'replacement_history' in payload)

export const Line = byKind(
  'type',
  LINES,
  unlessKindRenamed('type', v.object({ type, ordinal: ifFits(count) }), looksKnown),
)

export type ParsedLine = Fitted<v.InferOutput<typeof Line>>
export type Payload = NonNullable<ParsedLine['payload']>
export type RolloutMeta = Fitted<v.InferOutput<typeof Meta>>
export type RolloutItem = Fitted<v.InferOutput<typeof Item>>
export type TokenCounts = Fitted<v.InferOutput<typeof Counts>>
