// The shapes of a pi session's lines, as far as the import reads them.
import * as v from 'valibot'
import {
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

const Block = byKind(
  'type',
  {
    text: Text,
    image: v.object({ data: v.string(), mimeType: v.string() }),
    thinking: v.object({ thinking: v.string(), thinkingSignature: maybeText }),
    toolCall: v.object({ id: v.string(), name: v.string(), arguments: v.unknown() }),
  },
  Typed,
)

const Content = passedOn(v.nullable(textOrList(Block)))

const Usage = unlessRenamed(
  {
    input: count,
    output: count,
    cacheRead: count,
    cacheWrite: count,
    cacheWrite1h: v.nullish(count),
    reasoning: v.nullish(count),
    cost: v.nullish(v.object({ total: v.nullable(v.number()) })),
  },
  { reasoning: COUNT_NAMES.reasoning, cost: /cost/i },
)

const role = v.string()

const SystemMessage = v.object({
  role: v.optional(role),
  content: v.optional(Content),
  sections: v.nullish(v.record(v.string(), v.nullable(v.string()))),
  toolsAdded: v.nullish(v.array(v.looseObject({ name: v.string() }))),
  toolsRemoved: v.nullish(v.array(v.union([v.string(), v.object({ name: v.string() })]))),
})

const CustomMessage = v.object({ role, content: Content, customType: maybeText })

const Message = byKind(
  'role',
  {
    system: SystemMessage,
    user: v.object({ role, content: Content }),
    assistant: v.object({
      role,
      content: Content,
      api: maybeText,
      provider: maybeText,
      model: v.string(),
      responseModel: maybeText,
      usage: Usage,
      stopReason: v.string(),
      errorMessage: maybeText,
      responseId: maybeText,
      providerThinkingLevel: maybeText,
    }),
    toolResult: unlessRenamed(
      {
        role,
        content: Content,
        toolCallId: v.string(),
        isError: v.nullish(v.boolean()),
        details: v.optional(v.unknown()),
        usage: v.nullish(Usage),
      },
      { isError: /error/i },
    ),
    bashExecution: v.object({
      role,
      command: v.string(),
      output: v.string(),
      exitCode: v.nullish(v.number()),
      cancelled: v.nullish(v.boolean()),
      truncated: v.nullish(v.boolean()),
      fullOutputPath: maybeText,
      excludeFromContext: v.nullish(v.boolean()),
    }),
    custom: CustomMessage,
    hookMessage: CustomMessage,
  },
  unlessKindRenamed(
    'role',
    v.object({ role, usage: ifFits(Usage) }),
    (message) => hasFields(message, 'content', 'stopReason') || hasFields(message, 'content', 'toolCallId'),
  ),
)

/** From version 2 on, each entry has an id and names its parent. */
function entrySchema(hasIds: boolean) {
  const [id, parentId] = [v.string(), v.nullable(v.string())]
  const looseLinks = { id: v.optional(id), parentId: v.optional(parentId) }
  const links = hasIds ? { id, parentId } : looseLinks
  const entry = <Entries extends v.ObjectEntries>(entries: Entries) =>
    v.object({ type: v.string(), timestamp: v.string(), ...(links as typeof looseLinks), ...entries })
  return byKind(
    'type',
    {
      message: entry({ message: Message }),
      custom_message: entry({ content: Content, customType: maybeText }),
      compaction: entry({
        summary: v.string(),
        firstKeptEntryId: hasIds ? v.nullable(v.string()) : maybeText,
        firstKeptEntryIndex: v.nullish(count),
        systemMessage: v.nullish(SystemMessage),
        usage: v.nullish(Usage),
      }),
      branch_summary: entry({ summary: v.string(), usage: v.nullish(Usage) }),
      context_edit: entry({ targetId: v.string(), replacement: v.nullable(v.object({ content: Content })) }),
      thinking_level_change: entry({ thinkingLevel: v.nullable(v.string()) }),
      session_info: unlessRenamed(entry({ name: maybeText }).entries, { name: /name|title|label/i }),
      usage: entry({ usage: Usage }),
    },
    // An entry of any kind is a link of the tree, and may carry a cost.
    unlessKindRenamed(
      'type',
      v.object({
        type: v.string(),
        id: ifFits(id),
        parentId: ifFits(parentId),
        usage: ifFits(Usage),
        thinkingLevel: ifFits(v.nullable(v.string())),
      }),
      (fields) => hasFields(fields.message, 'role', 'content') || 'firstKeptEntryId' in fields,
    ),
  )
}

export const EntryWithIds = entrySchema(true)
export const EntryWithoutIds = entrySchema(false)

export const Header = unlessRenamed(
  {
    id: v.string(),
    timestamp: v.string(),
    version: v.optional(count),
    cwd: maybeText,
    parentSession: maybeText,
    branchedFrom: maybeText,
    thinkingLevel: maybeText,
  },
  { cwd: CWD_NAMES },
)

export type PiEntry = Fitted<v.InferOutput<typeof EntryWithIds>>
export type PiMessage = NonNullable<PiEntry['message']>
export type PiSystemMessage = Fitted<v.InferOutput<typeof SystemMessage>>
export type PiUsage = Fitted<v.InferOutput<typeof Usage>>
