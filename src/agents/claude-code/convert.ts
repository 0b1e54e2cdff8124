// Turns the lines of a Claude Code transcript into events.
import { defined, type Fields, omit, sameJson } from '../../model/json.ts'
import { type ContentBlock, type Message, textOf, toBlocks, toolCallsOf } from '../../model/messages.ts'
import { contentOf } from '../../providers/anthropic/decode.ts'
import { type Chapters, Recent, ReachesBack } from '../chapters.ts'
import type { Damage } from '../damage.ts'
import { CLOSED, DEFERRED, isFresh, markPause } from '../pauses.ts'
import type { SavedOutputs } from '../saved-outputs.ts'
import { Scribe, usageField } from '../scribe.ts'
import type { SourceBlob, SourceEvent } from '../source.ts'
import { Costs } from './costs.ts'
import { Inbox, lineType, type Place, uuidsOf } from './inbox.ts'
import {
  holdsResults,
  isMessageLine,
  keptUuids,
  messageId,
  parentsFirst,
  responseLines,
  sameResponse,
} from './lines.ts'
import { attachmentMessage, maySpeak, userMessages } from './messages.ts'
import { RequestRecords } from './requests.ts'
import type { ParsedLine, TranscriptLine } from './schemas.ts'
import { isBoundary, settingOf, showsRequests, stretchesOf } from './stretches.ts'

const CLEARED = '[This result was cleared from the context. The text that took its place is not in the log.]'

const NO_PARENT =
  "it is a fork of a conversation whose transcript is not in the project's folder, or lacks the line that it names. Its inherited history is missing, and its requests are incomplete"

/** The context that a forked subagent starts with, with the bytes of its images, and what is unknown about it. */
export interface Inheritance {
  messages: Message[]
  blobs: SourceBlob[]
  gaps: readonly string[]
}

/** What a transcript only names, and other files hold. */
export interface Companions {
  inheritance(reference: ParsedLine): Inheritance | undefined
  savedOutput: SavedOutputs
}

/** Follows a transcript in file order. Only messages decide the history: other lines pass on their parent's place. */
export class Converter {
  readonly #chapters: Chapters | undefined
  readonly #companions: Companions | undefined
  readonly #damage: Damage
  readonly #scribe: Scribe
  readonly #requests: RequestRecords
  readonly #inbox: Inbox
  readonly #costs: Costs
  /** This version records its requests, so lines wait for the one that sends them. In chapters, the first one tells. */
  #hasRequests: boolean | undefined
  /** This version stores the wording of each attachment that the model gets. */
  #hasWording = false
  readonly #start: Place = { seq: -1 }
  #place = this.#start
  readonly #chain = new Recent<unknown, { parent: unknown; place: Place; type: unknown; message: unknown }>()
  /** The later lines of a response, which were taken with its first. */
  readonly #joined = new Set<TranscriptLine>()
  /** The parents that were missing. In chapters, one may still come. */
  readonly #missing = new Set<unknown>()
  /** The summaries whose leaf has not come, by its uuid. Those of other sessions wait for good. */
  readonly #summaries = new Map<unknown, string>()
  /** The last line of the last response, until a prompt comes. */
  #lastResponse: ParsedLine | undefined
  /** A fork has had no line of its own yet. It may start with a copy of the response that spawned it. */
  #isForkStart = false
  /** A compaction whose summary is the next message. */
  #compaction: { kept: Message[]; uuids: unknown[]; keptFirst: boolean } | undefined

  constructor(
    createdAt: number,
    damage: Damage,
    { chapters, hasRequests, companions }: { chapters?: Chapters; hasRequests?: boolean; companions?: Companions },
  ) {
    this.#chapters = chapters
    this.#companions = companions
    this.#damage = damage
    this.#scribe = new Scribe(createdAt)
    this.#requests = new RequestRecords(this.#scribe, chapters)
    this.#costs = new Costs(chapters)
    this.#inbox = new Inbox(this.#scribe, companions?.savedOutput)
    this.#hasRequests = hasRequests
  }

  /** The messages after the lines so far, and what is unknown about them. */
  get context(): Omit<Inheritance, 'blobs'> {
    return { messages: this.#scribe.context, gaps: this.#scribe.fold.facts.gaps }
  }

  *events(all: Iterable<TranscriptLine>, pauses: readonly number[]): Generator<SourceEvent> {
    this.#chapters?.restart(this.#damage.notes)
    for (const { records: stretch, end } of stretchesOf(all, pauses, this.#chapters !== undefined)) {
      this.#hasRequests ??= stretch.some(showsRequests)
      if (this.#chapters && !this.#hasRequests && stretch.some(showsRequests)) throw new ReachesBack()
      const records = parentsFirst(stretch, (uuid) => this.#chain.get(uuid) !== undefined)
      const isPause = pauses.includes(end!)
      const isLive = (from: number): boolean =>
        !isPause && !pauses.includes(CLOSED) && records.slice(from).some(({ parsed }) => isFresh(parsed.timestamp))
      let unfinished = isPause
      for (let index = 0; index < records.length; index++) {
        const record = records[index]!
        this.#chapters?.pass(record, settingOf(record.parsed))
        if (this.#joined.delete(record)) continue
        const startsResponse = record.parsed.type === 'assistant' && isMessageLine(record.parsed)
        const response = startsResponse ? responseLines(records, index) : undefined
        if (response?.finished === false && isLive(index)) return void this.#damage.notes.add(DEFERRED)
        unfinished ||= response?.finished === false
        this.#take(record, response?.lines ?? [], response?.finished === true)
        if (!this.#hasRequests) this.#inbox.flush()
        yield* this.#scribe.take()
      }
      if (end === undefined) continue
      if (this.#inbox.awaitsAnswer && isLive(0)) return void this.#damage.notes.add(DEFERRED)
      unfinished ||= !this.#inbox.isEmpty
      this.#inbox.flush()
      if (unfinished) markPause(this.#scribe, end)
      yield* this.#scribe.take()
    }
  }

  #take(record: TranscriptLine, response: TranscriptLine[], isFinished: boolean): void {
    const { parsed: line, line: number } = record
    const earlier = this.#chain.get(line.uuid)
    // A line that comes again with another parent or content takes the place of the first. Any other repeat says nothing new.
    const changed =
      earlier &&
      earlier.type === line.type &&
      !(earlier.parent === line.parentUuid && sameJson(earlier.message, record.fields.message))
    this.#scribe.at(record)
    const isLink = line.uuid !== undefined && (line.parentUuid !== undefined || isMessageLine(line))
    if (!isLink || (earlier && !changed)) return this.#keep(record)
    let place = this.#placeOf(line.parentUuid)
    if (this.#missing.has(line.uuid)) throw new ReachesBack()
    if (!place && !this.#chapters?.isCatchingUp) {
      this.#chapters?.lacks()
      if (this.#chapters) this.#missing.add(line.parentUuid)
      this.#damage.notes.add(
        'some lines name a parent that is not in the file. They are taken to follow the line before, and later requests are incomplete',
      )
      this.#inbox.gap(`line ${number} follows a line that is not in the file`)
    }
    place ??= this.#place
    const attached = attachmentMessage(line, this.#scribe)
    this.#hasWording ||= 'renderedRole' in line
    if (isBoundary(line)) place = this.#compact(record)
    else if (response.length > 0) place = this.#respond(response, isFinished, place)
    else if (isMessageLine(line)) place = this.#user(record, place)
    else if (attached) this.#inbox.say(record, [attached], (place = this.#enter(place)))
    else this.#keep(record)
    if (isMessageLine(line)) this.#isForkStart = false
    for (const { parsed, fields } of response.length > 0 ? response : [record]) {
      this.#chain.set(parsed.uuid, { parent: parsed.parentUuid, place, type: parsed.type, message: fields.message })
      const title = this.#summaries.get(parsed.uuid)
      if (title === undefined) continue
      this.#summaries.delete(parsed.uuid)
      this.#scribe.add({ type: 'session/title', data: { title, generated: true } })
    }
  }

  /**
   * The title that a summary line gives now. Claude Code also writes the summaries of other sessions into a file, so one
   * waits for its leaf. Looking ahead instead would change the first events of a file as it grows.
   */
  #summaryTitle({ summary, leafUuid }: ParsedLine): string | undefined {
    if (summary === undefined || !leafUuid || this.#chain.get(leafUuid)) return summary
    this.#chapters?.lacks()
    this.#summaries.set(leafUuid, summary)
    return undefined
  }

  /** A message whose link could not be read is taken to follow the line before. */
  #placeOf(uuid: string | null | undefined): Place | undefined {
    if (uuid === undefined) return this.#place
    return uuid === null ? this.#start : this.#chain.get(uuid)?.place
  }

  /** The place of a message that follows `parent`. If that is not where the history stands, the rest was abandoned. */
  #enter(parent: Place): Place {
    if (this.#compaction) this.#install([])
    else if (parent !== this.#place) {
      this.#inbox.flush()
      this.#scribe.rewind(parent.seq)
    }
    return (this.#place = { seq: this.#scribe.seq })
  }

  #respond(lines: TranscriptLine[], isFinished: boolean, parent: Place): Place {
    const scribe = this.#scribe
    const [first, last] = [lines[0]!.parsed, lines.at(-1)!.parsed]
    const id = messageId(first)
    const { model, stop_reason: reason } = last.message!
    const uuids = lines.map(({ parsed }) => parsed.uuid)
    const contents = lines.map(({ parsed }) => parsed.message!.content)
    const previous = this.#lastResponse
    const continues = Boolean(
      previous && scribe.lastAnswer && sameResponse(previous, first, first.parentUuid !== previous.uuid),
    )
    const { usage, side, isRepeated, isIdReused } = this.#costs.of(lines, continues)
    // A line that the harness made has no request behind it.
    const isMadeUp = model === '<synthetic>' && !first.isApiErrorMessage
    const place = continues ? this.#place : this.#enter(parent)
    if (continues || isMadeUp) this.#inbox.flush()
    else this.#send(first, model ?? '')
    const content: ContentBlock[] = []
    for (const one of contents) for (const block of contentOf(one, scribe)) content.push(block)
    const source = defined({ kind: 'model', model, uuids })
    const message: Message = { id: id && !isIdReused ? id : first.uuid!, role: 'assistant', content, source }
    const paid = (counts: unknown): Fields => usageField(counts, first.forkedFrom !== undefined || this.#isForkStart)
    this.#lastResponse = last
    if (this.#hasRequests) this.#requests.answered(contents, continues)
    for (const line of lines.slice(1)) this.#joined.add(line)
    for (const line of lines) scribe.at(line)
    for (const [index, one] of side.entries())
      scribe.note('response/side-usage', { ...omit(one, 'usage'), id: `${message.id}#${index}`, ...paid(one.usage) })
    scribe.keepLines(lines, continues || first.isApiErrorMessage ? [] : content)
    if (continues) {
      scribe.extendAnswer(content)
      scribe.note('claude-code/response-continued', { uuids, ...paid(usage) })
    } else if (first.isApiErrorMessage) scribe.failure(textOf(content), { uuids })
    else if (isMadeUp) scribe.install([...scribe.context, message], { regrouped: true })
    else {
      const isUsual = !reason || /^(end_turn|tool_use|stop_sequence)$/.test(reason)
      const finish = isUsual ? undefined : reason.replace('max_tokens', 'max-tokens')
      const copied = isRepeated || this.#isForkStart || undefined
      scribe.answer(message, Object.assign(paid(usage), { finish, responseId: id || undefined, copied }))
    }
    const isWhole = isFinished || (reason !== 'tool_use' && content.at(-1)?.type === 'text')
    if (isWhole && !isMadeUp && !first.isApiErrorMessage && toolCallsOf(scribe.lastAnswer!.message).length === 0)
      scribe.endTurn('completed')
    return Object.assign(place, { seq: scribe.seq })
  }

  /** Starts the step of a response, with what the file has of its request. */
  #send(response: ParsedLine, model: string): void {
    const scribe = this.#scribe
    const sent = this.#hasRequests ? this.#requests.answeredBy(response) : undefined
    if (!sent) {
      this.#inbox.flush()
      scribe.startStep()
      const layout = this.#hasRequests ? 'how it joined and ordered the messages of this request' : undefined
      if (!response.isApiErrorMessage) scribe.header(this.#requests.header(model, layout))
      return
    }
    const fresh = this.#inbox.flushAs(sent)
    scribe.startStep()
    scribe.header(this.#requests.header(model))
    this.#inbox.keepRepeats(fresh)
    scribe.sent('anthropic', (_, index) => sent.parts[index]!.shape, { marks: sent.marks, extras: sent.extras })
  }

  #user(record: TranscriptLine, parent: Place): Place {
    const { parsed: line } = record
    const messages = userMessages(line, this.#scribe)
    if (this.#hasRequests) this.#requests.said(line.message!.content)
    if (!holdsResults(line) && !line.isMeta) this.#lastResponse = undefined
    if (line.isCompactSummary && this.#compaction) {
      this.#scribe.keepLines([record], messages[0]?.content)
      return this.#install(messages)
    }
    // Each result of parallel calls is the child of its own call. That is no branch.
    const isAwaited = messages.some(({ toolCallId }) => toolCallId !== undefined && this.#scribe.awaits(toolCallId))
    const place = isAwaited ? this.#place : this.#enter(parent)
    this.#inbox.say(record, messages, place)
    return place
  }

  #compact(record: TranscriptLine): Place {
    const { uuids, anchor, isWhole } = keptUuids(record.parsed, this.#chain)
    if (!isWhole) this.#chapters?.lacks()
    this.#inbox.flush()
    const kept = this.#scribe.context.filter((message) => uuidsOf(message).some((uuid) => uuids.includes(uuid)))
    this.#scribe.at(record)
    this.#chapters?.start(record, this.#scribe)
    for (const memory of this.#chapters ? [this.#chain, this.#costs, this.#requests] : []) memory.nextChapter()
    this.#keep(record)
    this.#compaction = { kept, uuids, keptFirst: anchor === record.parsed.uuid }
    return this.#place
  }

  #install(summary: Message[]): Place {
    const { kept, uuids, keptFirst } = this.#compaction!
    this.#compaction = undefined
    this.#scribe.install(keptFirst ? [...kept, ...summary] : [...summary, ...kept])
    this.#place = { seq: this.#scribe.seq }
    // The next line may name the last kept line as its parent.
    const tail = this.#chain.get(uuids.at(-1))
    if (tail) tail.place = this.#place
    return this.#place
  }

  #keep(record: TranscriptLine): void {
    const { parsed: line, fields, nth } = record
    const { type = '', attachment = {} } = line
    const title = this.#summaryTitle(line) ?? line.customTitle ?? line.aiTitle
    this.#requests.take(record)
    if (title !== undefined) this.#scribe.add({ type: 'session/title', data: { title, line: fields, nth } })
    else if (/^api-request-(blob|shape)$/.test(type) || attachment.type === 'prompt_snapshot')
      this.#inbox.repeat(record)
    else this.#scribe.keep(lineType(record), record)
    if (type === 'attachment' && !this.#hasWording && maySpeak(attachment))
      this.#inbox.gap('Claude Code added reminders whose wording it did not store')
    if (type === 'content-replacement') this.#inbox.gap('Claude Code replaced content with text that it did not store')
    if (line.subtype === 'microcompact_boundary') this.#clear(line.microcompactMetadata?.compactedToolIds ?? [])
    const isFirst = this.#place === this.#start && !this.#isForkStart
    if (type === 'fork-context-ref' && isFirst) this.#inherit(line)
  }

  /** The inherited messages enter the context with no steps of their own, so none of their calls or tokens counts again. */
  #inherit(reference: ParsedLine): void {
    const scribe = this.#scribe
    const inheritance = this.#companions?.inheritance(reference)
    if (inheritance) {
      for (const { bytes, mediaType } of inheritance.blobs) scribe.blob(bytes, mediaType)
      scribe.install(inheritance.messages, { regrouped: true })
      for (const reason of inheritance.gaps) scribe.gap(reason)
    } else {
      this.#damage.notes.add(NO_PARENT)
      scribe.gap('the history that this subagent inherited was not found')
    }
    this.#isForkStart = true
    this.#start.seq = scribe.seq
    // The first line of its own names either no parent, or the last inherited line.
    if (reference.parentLastUuid)
      this.#chain.set(reference.parentLastUuid, {
        parent: null,
        place: this.#start,
        type: undefined,
        message: undefined,
      })
  }

  #clear(callIds: unknown[]): void {
    const scribe = this.#scribe
    this.#inbox.flush()
    scribe.install(
      scribe.context.map((message) =>
        callIds.includes(message.toolCallId) ? { ...message, content: toBlocks(CLEARED) } : message,
      ),
    )
    this.#inbox.gap('Claude Code cleared old tool results, and did not store the text that took their place')
    if (!this.#hasRequests) this.#inbox.flush()
    this.#place.seq = scribe.seq
  }
}
