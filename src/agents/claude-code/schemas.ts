// The shapes of a Claude Code transcript's lines, as far as the import reads them.
import * as v from 'valibot'
import type { SourceRecord } from '../../io/records.ts'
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
  type LineShapes,
  maybeText,
  passedOn,
  Text,
  textOrList,
  Typed,
  unlessKindRenamed,
  unlessRenamed,
} from '../line-shapes.ts'

const type = v.string()
const flag = v.nullish(v.boolean())

const SIMPLE_BLOCKS = {
  text: Text,
  image: v.object({ source: anyObject }),
  thinking: v.object({ thinking: v.string(), signature: maybeText }),
}

/** The blocks of the tools that Anthropic runs have the same fields, and types such as `server_tool_use`. */
const OtherBlock = unlessKindRenamed(
  'type',
  Typed,
  (block) =>
    (hasFields(block, 'id', 'name', 'input') || 'tool_use_id' in block) &&
    !(typeof block.type === 'string' && /tool_(use|result)$/.test(block.type)),
)

const contentWith = (blocks: Record<string, v.GenericSchema>) =>
  passedOn(textOrList(byKind('type', { ...SIMPLE_BLOCKS, ...blocks }, OtherBlock)))

const UserContent = contentWith({
  tool_result: unlessRenamed(
    {
      tool_use_id: v.optional(v.string()),
      content: v.nullish(textOrList(byKind('type', SIMPLE_BLOCKS, Typed))),
      is_error: flag,
    },
    { content: /content|output|result|text/i, is_error: /error/i },
  ),
})

/** The decoder of Anthropic's API gives no usage at all if one count does not fit, so each that it reads is named here. */
const counts = {
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: v.nullish(count),
  cache_creation_input_tokens: v.nullish(count),
  cache_creation: v.nullish(
    unlessRenamed(
      { ephemeral_1h_input_tokens: v.nullish(count) },
      // The cache has two lifetimes, so any count but that of the short one is taken for the long one's.
      { ephemeral_1h_input_tokens: /^(?!ephemeral_5m_input_tokens$)/ },
    ),
  ),
  output_tokens_details: v.nullish(
    unlessRenamed({ thinking_tokens: v.nullish(count) }, { thinking_tokens: COUNT_NAMES.reasoning }),
  ),
}

/** The fields that are not named stay, since a gateway's cost is among them. */
const Usage = unlessRenamed(
  { ...counts, speed: maybeText, service_tier: maybeText, iterations: v.nullish(v.array(v.looseObject(counts))) },
  {
    cache_read_input_tokens: COUNT_NAMES.cacheRead,
    cache_creation_input_tokens: COUNT_NAMES.cacheWrite,
    cache_creation: /1_?h/i,
    output_tokens_details: /think/i,
    speed: /speed/i,
    service_tier: /tier/i,
  },
  v.looseObject,
)

const Response = v.object({
  id: v.string(),
  model: v.string(),
  content: contentWith({ tool_use: v.object({ id: v.string(), name: v.string(), input: v.unknown() }) }),
  stop_reason: maybeText,
  usage: Usage,
})

/** Other programs write transcripts too, and may give an answer no more than its content. */
const BareAnswer = v.object({ content: contentWith({}) })

const isBare = (message: unknown): boolean =>
  isObject(message) &&
  message.id === undefined &&
  Object.keys(message).every((key) => key === 'role' || key === 'content')

const Answer = v.lazy((message): v.GenericSchema<unknown, Partial<v.InferOutput<typeof Response>>> =>
  isBare(message) ? BareAnswer : Response,
)

/** What says whether a person is behind a prompt or a queued command. */
const Speaker = v.object({
  isMeta: flag,
  origin: v.nullish(v.object({ kind: v.string() })),
  promptSource: maybeText,
  commandMode: maybeText,
})

const Rendered = v.nullish(v.array(v.object({ content: contentWith({}) })))

const Attachment = byKind(
  'type',
  {
    queued_command: v.object({ type, prompt: contentWith({}), ...Speaker.entries }),
    prompt_snapshot: v.object({
      type,
      systemPrompt: v.lazy((prompt) => (typeof prompt === 'string' ? v.string() : v.array(v.string()))),
      tools: v.optional(v.unknown()),
    }),
  },
  v.object({ type, rendered: Rendered, content: v.optional(v.unknown()), context: v.optional(v.unknown()) }),
)

/** A line of any kind may be a link in the chain. */
const anyLine = {
  type,
  uuid: ifFits(v.string()),
  parentUuid: ifFits(v.nullable(v.string())),
  timestamp: ifFits(v.string()),
  sessionId: ifFits(v.string()),
  isSidechain: ifFits(v.boolean()),
  agentId: ifFits(maybeText),
}

const line = <Entries extends v.ObjectEntries>(entries: Entries) => v.object({ ...anyLine, ...entries })

const link = <Entries extends v.ObjectEntries>(entries: Entries) =>
  unlessRenamed(
    {
      ...anyLine,
      cwd: maybeText,
      uuid: v.string(),
      parentUuid: v.nullable(v.string()),
      timestamp: v.string(),
      sessionId: v.optional(v.string()),
      isSidechain: v.optional(v.boolean()),
      agentId: maybeText,
      forkedFrom: v.optional(v.object({ sessionId: v.string() })),
      ...entries,
    },
    { cwd: CWD_NAMES },
  )

const System = byKind(
  'subtype',
  {
    compact_boundary: line({
      subtype: v.string(),
      compactMetadata: v.object({
        preservedMessages: v.nullish(v.object({ anchorUuid: v.string(), uuids: v.array(v.string()) })),
        preservedSegment: v.nullish(v.object({ anchorUuid: v.string(), headUuid: v.string(), tailUuid: v.string() })),
      }),
    }),
    microcompact_boundary: line({
      subtype: v.string(),
      microcompactMetadata: v.object({ compactedToolIds: v.array(v.string()) }),
    }),
  },
  unlessKindRenamed(
    'subtype',
    line({ subtype: maybeText }),
    (fields) => 'compactMetadata' in fields || 'microcompactMetadata' in fields,
  ),
)

const CacheMark = v.object({ path: v.array(v.custom<string | number>(isKey)), value: v.unknown() })

function isKey(key: unknown): boolean {
  return typeof key === 'string' || typeof key === 'number'
}

/** A progress line mirrors a subagent's message too, but further down, in its `data`. */
const looksKnown = (fields: Fields): boolean =>
  hasFields(fields.message, 'content') ||
  hasFields(fields.message, 'usage') ||
  hasFields(fields.attachment, 'type') ||
  hasFields(fields, 'summary', 'leafUuid') ||
  'compactMetadata' in fields ||
  'customTitle' in fields ||
  'aiTitle' in fields

export const Line = byKind(
  'type',
  {
    user: link({
      message: v.object({ content: UserContent }),
      isCompactSummary: flag,
      toolUseResult: v.optional(v.unknown()),
      ...Speaker.entries,
    }),
    assistant: link({
      message: Answer,
      requestId: maybeText,
      requestRef: maybeText,
      isApiErrorMessage: flag,
      costUSD: v.nullish(v.number()),
    }),
    attachment: line({ attachment: Attachment, rendered: Rendered, renderedRole: v.optional(v.unknown()) }),
    system: System,
    summary: unlessRenamed({ ...anyLine, summary: v.string(), leafUuid: maybeText }, { leafUuid: /leaf/i }),
    'custom-title': line({ customTitle: v.string() }),
    'ai-title': line({ aiTitle: v.string() }),
    'file-history-snapshot': line({ snapshot: ifFits(v.object({ timestamp: v.string() })) }),
    'fork-context-ref': line({ parentSessionId: v.string(), parentLastUuid: v.string() }),
    'api-request-shape': line({ shapeHash: v.string(), shape: anyObject }),
    'api-request-blob': line({ hash: v.string(), message: v.object({ role: v.string(), content: v.unknown() }) }),
    'api-request': line({
      id: v.string(),
      base: maybeText,
      keep: v.nullish(count),
      tail: v.array(v.string()),
      shapeHash: maybeText,
      params: v.nullish(anyObject),
      cacheControl: v.nullish(v.array(CacheMark)),
    }),
  },
  unlessKindRenamed('type', line({}), looksKnown),
)

export type ParsedLine = Fitted<v.InferOutput<typeof Line>>
export type ParsedAttachment = NonNullable<ParsedLine['attachment']>
export type ParsedSpeaker = Fitted<v.InferOutput<typeof Speaker>>

/** `fields` is the whole line, which is kept. `parsed` has the parts of it that fit its schema. */
export interface TranscriptLine extends SourceRecord {
  parsed: ParsedLine
}

/** The blocks of a message's content, if that is a list. */
export const blocksIn = (content: unknown): Fields[] => (Array.isArray(content) ? content.filter(isObject) : [])

const lacksId = (block: unknown): boolean =>
  isObject(block) && block.type === 'tool_result' && block.tool_use_id === undefined

/** A result must name its call, unless the answer before it was a bare one, whose calls have no ids. */
export function* parsedLines(records: Iterable<SourceRecord>, shapes: LineShapes): Generator<TranscriptLine> {
  let version: unknown
  let callsHaveIds = false
  for (const { fields, line, nth, gap, offset } of records) {
    // Bookkeeping lines do not name the version.
    version = fields.version ?? version
    const parsed = shapes.parse(Line, fields, line, version)
    const { type: kind, message } = parsed
    if (kind === 'assistant') callsHaveIds = message?.id !== undefined
    if (kind === 'user' && callsHaveIds && Array.isArray(message?.content) && message.content.some(lacksId))
      shapes.report(['message', 'content', 0, 'tool_use_id'], line, version)
    yield { fields, line, nth, gap, offset, parsed }
  }
}
