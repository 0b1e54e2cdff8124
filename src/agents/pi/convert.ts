// Turns the tree of a pi session's entries into events.
import { unansweredCalls } from '../../fold/turns.ts'
import type { SourceRecord } from '../../io/records.ts'
import { defined, type Fields } from '../../model/json.ts'
import { type Message, toolCallsOf } from '../../model/messages.ts'
import type { WireShape } from '../../model/wire.ts'
import { type Chapters, Recent } from '../chapters.ts'
import type { Damage } from '../damage.ts'
import { notStored } from '../headers.ts'
import type { LineShapes } from '../line-shapes.ts'
import { Scribe, usageField } from '../scribe.ts'
import { timeOf } from '../time.ts'
import type { SourceEvent } from '../source.ts'
import { piContent, piMessage, piPrompt, piUsage, requestedModel } from './messages.ts'
import { EntryWithIds, EntryWithoutIds, Header, type PiEntry, type PiMessage, type PiSystemMessage } from './schemas.ts'

/** An entry, with the state that it leaves. */
interface Entry {
  id: string
  fields: PiEntry
  parent?: Entry
  message?: Message
  marker?: Message
  /** The system messages in force. */
  system: PiSystemMessage[]
  effort?: string
  seq: number
  /** What came before it has been forgotten. */
  isCut?: boolean
}

const ENDINGS = new Map<unknown, string>(Object.entries({ error: 'error', aborted: 'aborted', length: 'max-tokens' }))

/** The messages at an entry: the last summary, what it kept, what came after, and then the edits among those. */
function contextAt(leaf: Entry, scribe: Scribe, chapters?: Chapters): Message[] {
  const path: Entry[] = []
  for (let entry: Entry | undefined = leaf; entry; entry = entry.parent) path.push(entry)
  path.reverse()
  const last = path.findLastIndex(({ fields }) => fields.type === 'compaction')
  const { firstKeptEntryId, firstKeptEntryIndex } = path[last]?.fields ?? {}
  const firstKept = path.findIndex(({ id }) => id === (firstKeptEntryId ?? `line-${firstKeptEntryIndex}`))
  if (firstKept < 0 && path[0]!.isCut) chapters?.lacks()
  const kept = path.slice(firstKept < 0 ? last : firstKept, last).filter(({ fields }) => fields.type !== 'compaction')
  const range = last < 0 ? path : [path[last]!, ...kept, ...path.slice(last + 1)]
  const edits = new Map(
    range.flatMap(({ fields }) =>
      fields.type === 'context_edit' ? [[fields.targetId, fields.replacement] as const] : [],
    ),
  )
  return range.flatMap(({ id, message, marker }) => {
    const edit = edits.get(id)
    if (!message || edit === null) return []
    const edited = edit === undefined ? message : { ...message, content: piContent(edit.content, scribe) }
    return marker && !('unsent' in message) ? [marker, edited] : [edited]
  })
}

/** An entry may replace the system messages, or be one more of them. */
function systemAfter({ systemMessage, message }: PiEntry, before: PiSystemMessage[]): PiSystemMessage[] {
  if (systemMessage) return [systemMessage]
  return message?.role === 'system' ? [...before, message] : before
}

/** Newer Claude models are told the effort for each answer by a system message that has no content. */
function effortMarker({ api, providerThinkingLevel: effort }: PiMessage, id: string): Message | undefined {
  if (api !== 'anthropic-messages' || typeof effort !== 'string') return undefined
  return { id: `${id}-effort`, role: 'system', content: [], source: { kind: 'effort', effort } }
}

function markerShape({ role, source: { effort } }: Message): WireShape | undefined {
  return role === 'system' ? { items: [{ role, content: [], output_config: { effort } }] } : undefined
}

function missingFrom({ api }: PiMessage, hasPrompt: boolean): string {
  return notStored(
    'pi',
    hasPrompt ? 'how it rewrote and added to its `tools`' : 'the system prompt; the tool schemas',
    api === 'anthropic-messages'
      ? '`max_tokens`, `thinking`, `output_config`, `stream` and its cache marks'
      : "its settings; the place of the system prompt, and the fields that it adds to this provider's messages",
  )
}

/** What pi changes in the history as it sends it depends on its version, which the file does not give. */
function noteRewrites(scribe: Scribe, { source }: Message): void {
  const previous =
    scribe.fold.surface.nodes.findLast(({ message }) => message.role === 'assistant')?.message.source ?? source
  if (requestedModel(previous) !== requestedModel(source) || previous.provider !== source.provider)
    scribe.gap("pi rewrote another model's answers for this one, and did not store how")
}

/** Entries share one list of system messages until another is added, so each prompt is put together once. */
const prompts = new WeakMap<PiSystemMessage[], ReturnType<typeof piPrompt>>()

function promptOf(system: PiSystemMessage[], scribe: Scribe): ReturnType<typeof piPrompt> | undefined {
  if (system.length > 0 && !prompts.has(system)) prompts.set(system, piPrompt(system, scribe))
  return prompts.get(system)
}

function writeAnswer(
  scribe: Scribe,
  record: SourceRecord,
  { fields, message, marker, system, effort }: Entry,
  usage: Fields,
): void {
  const answer = fields.message!
  const { provider, model, stopReason, errorMessage, responseId } = answer
  const config = defined({
    provider: provider || undefined,
    model: model || undefined,
    reasoningEffort: effort === 'off' ? undefined : effort,
  })
  const ending = ENDINGS.get(stopReason)
  noteRewrites(scribe, message!)
  if (marker) scribe.message(marker)
  scribe.startStep()
  const prompt = promptOf(system, scribe)
  scribe.header({ header: { config, ...prompt }, missing: missingFrom(answer, prompt !== undefined) })
  if (marker) scribe.sent('anthropic', (node) => node.shape ?? markerShape(node.message))
  scribe.keepLines([record], message!.content)
  scribe.answer(message!, { ...usage, finish: ending, errorMessage, responseId: responseId || undefined })
  // pi leaves out the marker with its answer.
  if (marker && 'unsent' in message!)
    scribe.arrange(
      scribe.fold.surface.nodes.filter((node) => node.message.id !== marker.id),
      { regrouped: true },
    )
  if (toolCallsOf(message!).length === 0) scribe.endTurn(ending ?? 'completed')
}

function writeEntry(scribe: Scribe, record: SourceRecord, entry: Entry, inherited: boolean, chapters?: Chapters): void {
  const { fields, message } = entry
  const { usage: counts = fields.usage, details } = fields.message ?? {}
  const usage = usageField(piUsage(counts), inherited)
  const type = `pi/${fields.type || 'line'}`
  if (message && message.role !== 'tool' && unansweredCalls(scribe.turns).length > 0)
    scribe.gap('pi answered a call that had no result, and did not store with what')
  if (message?.role === 'assistant') return writeAnswer(scribe, record, entry, usage)
  if (fields.type === 'session_info' && typeof fields.name === 'string')
    return void scribe.add({
      type: 'session/title',
      data: { title: fields.name, line: record.fields, nth: record.nth },
    })
  if (fields.type === 'compaction' || fields.type === 'context_edit') {
    scribe.keep(type, record, usage)
    return scribe.install(contextAt(entry, scribe, chapters))
  }
  if (!message) return scribe.keep(type, record, usage)
  if (Object.keys(usage).length > 0) scribe.note('pi/usage', usage)
  scribe.keepLines([record], message.content, message.role === 'tool' ? details : undefined)
  if (message.role === 'tool') scribe.result(message, details)
  else if (message.source.kind === 'user') scribe.prompt(message)
  else scribe.message(message)
}

function settingOf(fields: PiEntry, nth: number): string | undefined {
  if (fields.message?.role === 'system') return `system ${nth}`
  if (fields.systemMessage) return 'system'
  return fields.thinkingLevel ? 'effort' : undefined
}

interface Reading {
  createdAt: number
  isFork: boolean
  damage: Damage
  shapes: LineShapes
  chapters?: Chapters
}

/** Each line is whole, so the events of a file are always the start of those of the grown file. */
export function* convertEntries(
  header: SourceRecord,
  records: Iterable<SourceRecord>,
  { createdAt, isFork, damage, shapes, chapters }: Reading,
): Generator<SourceEvent> {
  let scribe: Scribe | undefined
  const entries = new Recent<unknown, Entry>()
  let previous: Entry | undefined
  let compaction: Entry | undefined
  const { version = 1, thinkingLevel } = shapes.parse(Header, header.fields, header.line, header.fields.version)
  const schema = version > 1 ? EntryWithIds : EntryWithoutIds
  chapters?.restart(damage.notes)
  for (const record of records) {
    const { line, nth } = record
    if (nth <= header.nth) continue
    const fields = shapes.parse(schema, record.fields, line, version)
    // A fork's copy must give the same events as its parent, so the clock starts with the first entry.
    scribe ??= new Scribe(timeOf(record.fields.timestamp) ?? createdAt)
    scribe.at(record)
    chapters?.pass(record, settingOf(fields, nth))
    // Version 1 has no ids: each line follows the one before.
    const linked = fields.id !== undefined && fields.parentId !== undefined
    const parent = linked ? (entries.get(fields.parentId) ?? (chapters?.isCatchingUp ? previous : undefined)) : previous
    if (linked && !parent) chapters?.lacks()
    if (parent !== previous) scribe.rewind(parent?.seq ?? -1)
    if (linked && !parent && fields.parentId !== null && !chapters?.isCatchingUp) {
      damage.notes.add(
        'some lines name a parent that is not in the file. pi starts the history there, and later requests are incomplete',
      )
      scribe.gap(`line ${line} follows a line that is not in the file`)
    }
    const id = fields.id ?? `line-${nth - header.nth}`
    const system = systemAfter(fields, parent?.system ?? [])
    const effort = fields.thinkingLevel || (parent ? parent.effort : thinkingLevel || undefined)
    const message = piMessage(fields, id, scribe)
    const marker = effortMarker(fields.message ?? {}, id)
    const entry: Entry = { id, fields, parent, message, marker, system, effort, seq: -1 }
    const startsChapter = chapters && fields.type === 'compaction'
    if (startsChapter) chapters.start(record, scribe)
    writeEntry(scribe, record, entry, isFork && (timeOf(record.fields.timestamp) ?? createdAt) < createdAt, chapters)
    if (startsChapter) {
      entries.nextChapter()
      if (compaction) Object.assign(compaction, { parent: undefined, isCut: true })
      compaction = entry
    }
    entry.seq = scribe.seq
    entries.set(id, (previous = entry))
    yield* scribe.take()
  }
}
