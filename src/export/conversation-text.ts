// One conversation of a fixture, as the entries of its readable text.
import { blockGist } from '../fold/gist.ts'
import { stepName } from '../fold/turns.ts'
import { actionOf } from '../actions/action.ts'
import { optionalBlockName, splitReminders, USUAL } from '../matching/variation.ts'
import { isMessageEvent, messageOf, type RequestHeader, type SessionEvent } from '../model/events.ts'
import { asList, asObject, isObject, omit, sameJson, tryParseJson } from '../model/json.ts'
import { type ContentBlock, isMedia, type Message } from '../model/messages.ts'
import { promptParts } from '../trajectory/prompt-parts.ts'
import type { Passage } from './passages.ts'
import { shortName, textLines, valueLines } from './text-lines.ts'
import type { Timeless } from './timeless.ts'

export interface Entry {
  heading: string
  lines: string[]
}

/** An entry whose lines have become one passage. */
export interface PackedEntry {
  heading: string
  body: Passage
}

/** A block that dsl has no name for, without what is random in it. */
function withoutIds(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutIds)
  if (!isObject(value)) return value
  const kept = Object.entries(value).filter(
    ([key]) => !/^(id|call_id|tool_use_id|signature|encrypted_\w+|internal_\w+)$/.test(key),
  )
  return Object.fromEntries(
    kept.map(([key, field]) => [key, key === 'input' || key === 'tools' ? field : withoutIds(field)]),
  )
}

export class ConversationText {
  /** Each call's name by its id, and its place among all that the model made. */
  readonly #calls = new Map<string | undefined, { name: string; place: number }>()
  readonly #entries: PackedEntry[] = []
  /** The settings, system prompt and tools, and the notes that the agent sent with its first request. */
  readonly #setUp: PackedEntry[] = []
  #hasAnswered = false
  /** The name of the last step that got an answer. */
  #lastAnswered: string | undefined
  readonly #timeless: Timeless
  readonly #failedResults: ReadonlySet<number>
  readonly #pack: (entry: Entry) => PackedEntry
  #header: RequestHeader | undefined
  /** Parallel results are shown in the order of their calls, so they wait for the next entry. */
  #results: (Message & { hasFailed: boolean })[] = []

  constructor(timeless: Timeless, failedResults: ReadonlySet<number>, pack: (entry: Entry) => PackedEntry) {
    this.#pack = pack
    this.#failedResults = failedResults
    this.#timeless = timeless
  }

  take(event: SessionEvent): void {
    if (event.type === 'tool/result')
      return void this.#results.push({ ...event.data.message, hasFailed: this.#failedResults.has(event.seq) })
    const isNewAnswer = event.type === 'assistant/message' && event.surfaceOp === 'append'
    if (isMessageEvent(event)) this.#message(messageOf(event), isNewAnswer ? stepName(event.data) : undefined)
    if (event.type === 'request/header') this.#changeHeader(event.data.header)
    if (event.type === 'surface/set') this.#add(`the context becomes ${event.data.seqs.length} messages`)
    if (event.type === 'session/gap') this.#add('incomplete', textLines(event.data.reason))
    if (event.type === 'request/failed') {
      const { status, error } = event.data
      this.#add(
        `${stepName(event.data)} the call fails${status ? ` with ${status}` : ''}`,
        textLines(this.#timeless.text(error.message ?? '')),
      )
    }
    if (event.type === 'surface/edit')
      for (const { content } of event.data.edits)
        for (const block of content) this.#block('an earlier message now has', block, 'agent')
  }

  placeOf(callId: string | undefined): number {
    return this.#calls.get(callId)?.place ?? -1
  }

  finish(): { entries: PackedEntry[]; setUp: PackedEntry[] } {
    this.#showResults()
    return { entries: this.#entries, setUp: this.#setUp }
  }

  #add(heading: string, lines: string[] = []): void {
    this.#showResults()
    this.#entries.push(this.#pack({ heading, lines }))
  }

  /** `step` is that of a new answer. A message that restates history has none. */
  #message(message: Message, step?: string): void {
    const { role, content } = message
    this.#showResults()
    this.#hasAnswered ||= role === 'assistant'
    if (step) this.#lastAnswered = step
    const who = step ? `${step} ${role}` : role
    for (const block of content) {
      const before = this.#entries.length
      this.#block(who, block, role === 'assistant' ? 'model' : 'agent')
      const isOpeningNote =
        !this.#hasAnswered &&
        (role !== 'user' || (block.type === 'text' && promptParts({ ...message, content: [block] }).typed === ''))
      if (isOpeningNote) this.#setUp.push(...this.#entries.splice(before))
    }
  }

  #block(who: string, block: ContentBlock, by: 'agent' | 'model'): void {
    const timeless = this.#timeless
    if (block.type === 'tool-call') {
      if (!this.#calls.has(block.id) || by === 'model')
        this.#calls.set(block.id, { name: block.name, place: this.#entries.length })
      timeless.addId(block.id)
      const input = tryParseJson(block.arguments) ?? block.arguments
      this.#add(`${who}: a call of ${shortName(block.name)}`, valueLines(timeless.value(input, 'model')))
    } else if (block.type === 'text' || block.type === 'reasoning') {
      if (block.text === '' || (by === 'agent' && optionalBlockName(block.text, timeless.variation))) return
      this.#add(block.type === 'text' ? who : `${who}: reasoning`, textLines(timeless.text(block.text, by)))
    } else if (isMedia(block)) this.#add(who, textLines(`${blockGist(block)} ${timeless.text(block.url ?? '')}`))
    else this.#add(who, valueLines(timeless.value(withoutIds(block), by)))
  }

  #showResults(): void {
    if (this.#results.length === 0) return
    const results = this.#results.splice(0).toSorted((a, b) => this.placeOf(a.toolCallId) - this.placeOf(b.toolCallId))
    const reminders: string[] = []
    for (const { toolCallId, hasFailed, content } of results) {
      const { name = 'unknown' } = this.#calls.get(toolCallId) ?? {}
      const who = `${hasFailed ? 'error' : 'result'} of ${shortName(name)}`
      // A coding agent's search lists what it found in an order that the files' times, or chance, decide.
      const isSearch = this.#timeless.variation !== USUAL && actionOf({ name, arguments: '{}' }).kind === 'search'
      const settled = (text: string): string => (isSearch ? text.split('\n').toSorted().join('\n') : text)
      const before = this.#entries.length
      for (const block of content) {
        const split = block.type === 'text' && splitReminders(block.text, this.#timeless.variation)
        reminders.push(...(split ? split.reminders : []))
        this.#block(who, split ? { type: 'text', text: settled(split.own) } : block, 'agent')
      }
      if (this.#entries.length === before) this.#add(who)
    }
    for (const text of reminders.toSorted()) this.#block('with the results', { type: 'text', text }, 'agent')
  }

  #changeHeader({ config, system, tools }: RequestHeader): void {
    this.#showResults()
    const timeless = this.#timeless
    const header = {
      config: timeless.value(config),
      system: timeless.text(system ?? ''),
      tools: timeless.value(asList(tools), 'agent', ['tools']),
    } as RequestHeader
    const before = this.#header
    const nameOf = (tool: unknown): string => shortName(asObject(tool).name)
    this.#header = header
    const since = this.#lastAnswered ? `, after step ${this.#lastAnswered}` : ''
    const add = (heading: string, lines: string[] = []): unknown =>
      this.#setUp.push(this.#pack({ heading: heading + since, lines }))
    if (!sameJson(before?.config, header.config)) add('settings', valueLines(header.config))
    if ((before?.system ?? '') !== header.system) add('system prompt', textLines(header.system!))
    for (const tool of before?.tools ?? [])
      if (!header.tools!.some((one) => nameOf(one) === nameOf(tool))) add(`the tool ${nameOf(tool)} is gone`)
    for (const tool of header.tools!)
      if (!before?.tools!.some((one) => sameJson(one, tool)))
        add(`tool ${nameOf(tool)}`, valueLines(omit(asObject(tool), 'name')))
  }
}
