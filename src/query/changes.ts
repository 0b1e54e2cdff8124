// What differs between two requests, part by part.
import { diffArrays } from 'diff'
import type { Fold } from '../fold/fold.ts'
import type { ModelRequest } from '../fold/request.ts'
import { differences, sharedLength } from '../model/difference.ts'
import { asObject, defined, type Fields, formatPath, isObject, omit, sameJson } from '../model/json.ts'
import { type Message, toolCallsOf } from '../model/messages.ts'
import { recordedTools, settingsIn } from '../providers/recorded.ts'

export interface Change {
  part: 'system' | 'tools' | 'settings' | 'messages' | 'tool-calls'
  /** Where in that part. Lists count from 0, on side `a` unless it lacks the entry. */
  path: string
  a?: unknown
  b?: unknown
}

export const PART_NAMES = {
  system: 'System prompt',
  tools: 'Tools',
  settings: 'Settings',
  messages: 'Messages',
  'tool-calls': 'Tool calls',
}

export type Header = Pick<ModelRequest, 'config' | 'system' | 'tools'>
export type Compared = Header & Pick<ModelRequest, 'messages'>

/** Settings that only say who is calling. */
export const ID_SETTINGS = ['user', 'metadata', 'prompt_cache_key', 'safety_identifier']

/** A tool that says these is the same as one that does not. */
const TOOL_DEFAULTS: Fields = { type: 'function', strict: false }

/** Beyond this many edits, two lists are shown as one replaced by the other. */
const MAX_EDITS = 2000

const OF_ONE_RUN = /^(id|\w+_id|signature|\w+Signature|redacted|encrypted(_\w+)?|fingerprint)$/

/** Ids and sealed parts stand at any depth of what a provider's own tool did. In what the model asked of it, all counts. */
function comparableBlock(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(comparableBlock)
  if (!isObject(value)) return value
  const fields = Object.entries(value).filter(([key]) => !OF_ONE_RUN.test(key) || key === 'file_id')
  return Object.fromEntries(
    fields.map(([key, field]) => [key, /^(input|arguments|args|action)$/.test(key) ? field : comparableBlock(field)]),
  )
}

/** The request with its settings as they are read today, and what its tools had on the wire besides their schemas, such as the settings of a provider's own. */
export function asRecorded({ request, fold }: { request: ModelRequest; fold: Fold }): ModelRequest {
  const tools = recordedTools(fold).map(({ schema, wire = {} }) => {
    const flat = { ...wire, ...asObject(wire.function ?? wire.custom) }
    const rest = Object.entries(
      omit(flat, 'function', 'custom', 'name', 'description', 'parameters', 'input_schema', 'parametersJsonSchema'),
    )
    return {
      ...schema,
      ...Object.fromEntries(rest.filter(([key, value]) => !sameJson(value, TOOL_DEFAULTS[key] ?? null))),
    }
  })
  return { ...request, config: settingsIn(fold), tools }
}

/** Messages without what differs on every run. A result names its call by the call's place, not its id. */
export function comparable(messages: readonly Message[]): object[] {
  const places = new Map<string, number>()
  return messages.map((message) => {
    for (const [place, call] of toolCallsOf(message).entries()) places.set(call.id, place)
    const { role, content, toolCallId, isError } = message
    return defined({
      role,
      content: content.map(comparableBlock),
      answersCall: places.get(toolCallId!),
      isError: isError || undefined,
    })
  })
}

function fieldChanges(part: Change['part'], a: unknown, b: unknown, at: (string | number)[] = []): Change[] {
  return [...differences(a, b, at)].map((difference) =>
    defined({ ...difference, part, path: formatPath(difference.path) }),
  )
}

/** An entry that differs between two lists, by its index in each. */
export interface Pair {
  atA?: number
  atB?: number
}

/** Entries that were taken out and put in at one place are paired, where they are of one kind, to show what changed. */
export function* changedPairs<T extends object>(a: T[], b: T[], kind: (entry: T) => unknown): Generator<Pair> {
  const hunks = diffArrays(a, b, { comparator: sameJson, maxEditLength: MAX_EDITS }) ?? [
    { removed: true, added: false, value: a },
    { removed: false, added: true, value: b },
  ]
  let atA = 0
  let atB = 0
  for (let index = 0; index < hunks.length; index++) {
    const { removed, added, value } = hunks[index]!
    const gone = removed ? value : []
    const isReplaced = removed && hunks[index + 1]?.added
    if (isReplaced) index++
    const come = added || isReplaced ? hunks[index]!.value : []
    for (let offset = 0; offset < Math.max(gone.length, come.length); offset++) {
      const before = gone[offset]
      const after = come[offset]
      if (before && after && kind(before) === kind(after)) yield { atA: atA + offset, atB: atB + offset }
      else {
        if (before) yield { atA: atA + offset }
        if (after) yield { atB: atB + offset }
      }
    }
    atA += removed || added ? gone.length : value.length
    atB += removed || added ? come.length : value.length
  }
}

function listChanges<T extends object>(part: Change['part'], a: T[], b: T[], kind: (entry: T) => unknown): Change[] {
  return [...changedPairs(a, b, kind)].flatMap(({ atA, atB }) => {
    if (atA === undefined) return { part, path: `[${atB}]`, b: b[atB!] }
    return atB === undefined ? { part, path: `[${atA}]`, a: a[atA] } : fieldChanges(part, a[atA], b[atB], [atA])
  })
}

/** A provider's own tools go by their type, of which a request may have several. */
export function byName({ tools }: Header): Fields {
  const named = new Map<string, unknown>()
  for (const [index, tool] of tools.entries())
    named.set(named.has(tool.name) ? `${tool.name} ${index}` : tool.name, tool)
  return Object.fromEntries(named)
}

export function headerChanges(a: Header, b: Header): Change[] {
  const [namesA, namesB] = [a, b].map(({ tools }) => tools.map((tool) => tool.name))
  const tools = fieldChanges('tools', byName(a), byName(b))
  const reordered = tools.length === 0 && !sameJson(namesA, namesB)
  return [
    ...fieldChanges('system', a.system, b.system),
    ...(reordered ? [{ part: 'tools', path: 'order', a: namesA, b: namesB } as const] : tools),
    ...fieldChanges('settings', omit(a.config, ...ID_SETTINGS), omit(b.config, ...ID_SETTINGS)),
  ]
}

/** Two messages are set side by side only if they have one role, and call the same tools. */
export function kindOf(message: object): string {
  return [(message as Message).role, ...toolCallsOf(message as Message).map(({ name }) => name)].join()
}

export function messageChanges(a: readonly Message[], b: readonly Message[]): Change[] {
  const calls = (messages: readonly Message[]): { name: string; arguments: string }[] =>
    messages.flatMap(toolCallsOf).map((call) => ({ name: call.name, arguments: call.arguments }))
  return [
    ...listChanges('messages', comparable(a), comparable(b), kindOf),
    ...listChanges('tool-calls', calls(a), calls(b), (call) => call.name),
  ]
}

export interface CacheBreak {
  /** Providers cache a prefix of: the tools, the system prompt, the messages. Another model has another cache. */
  part: 'model' | 'tools' | 'system' | 'messages'
  path: string
  /** How many characters of that text are still the same. */
  offset?: number
}

/** Where `b` stops beginning with `a`. Ids count here: a provider's cache sees them. */
export function cacheBreak(a: Compared, b: Compared): CacheBreak | null {
  const sent = (messages: Message[]): unknown[] =>
    messages.map(({ role, content, toolCallId }) => ({ role, content, toolCallId }))
  const shared = Math.min(a.messages.length, b.messages.length)
  const parts = [
    ['model', a.config.model, b.config.model],
    ['tools', a.tools, b.tools],
    ['system', a.system, b.system],
    ['messages', sent(a.messages.slice(0, shared)), sent(b.messages.slice(0, shared))],
  ] as const
  for (const [part, before, after] of parts) {
    const [first] = differences(before, after)
    if (!first) continue
    const offset =
      typeof first.a === 'string' && typeof first.b === 'string' ? sharedLength(first.a, first.b) : undefined
    return defined({ part, path: formatPath(first.path), offset })
  }
  return null
}

export function describeCacheBreak(broke: CacheBreak | null): string {
  if (!broke) return 'The cacheable prefix is intact: one request begins with the other.'
  const offset = !broke.offset ? '' : `, after ${broke.offset} characters`
  return `The cacheable prefix broke at ${broke.part}${broke.path}${offset}.`
}
