// Turns the journal of an opencode session into events.
import { OUTCOME_UNKNOWN } from '../../fold/closers.ts'
import type { SourceRecord } from '../../io/records.ts'
import { defined, type Fields, sameJson } from '../../model/json.ts'
import type { Message } from '../../model/messages.ts'
import type { SavedOutputs } from '../saved-outputs.ts'
import { Scribe, usageField } from '../scribe.ts'
import { slugId, type SourceEvent } from '../source.ts'
import { contextAt, type Entry, isWholeSummary, missingFrom, type Model } from './context.ts'
import type { Change } from './journal.ts'
import { recordsOf } from './kept-journal.ts'
import {
  answerOf,
  callsIn,
  hasEnded,
  messagesOf,
  promptOf,
  resultOf,
  savedOutputName,
  stepsOf,
  usageOf,
  wasAborted,
} from './messages.ts'
import { createdAt, hasStep, isUnfinished, type Part, type StoredMessage } from './session.ts'

/** The usual reasons for an answer's end, which its content tells. */
const USUAL_FINISH = /^(stop|tool-calls|unknown)$/

function finishOf(message: StoredMessage): string | undefined {
  if (message.error) return wasAborted(message) ? 'aborted' : 'error'
  return USUAL_FINISH.test(message.finish ?? 'stop') ? undefined : message.finish!.replace('length', 'max-tokens')
}

const errorOf = ({ error }: StoredMessage): string | undefined => error?.data?.message ?? error?.name

/** opencode starts each tool as soon as its call has come, so an answer is taken to be there at the first of those. */
function answeredAt({ time }: StoredMessage, parts: Part[]): number | undefined {
  const firstCall = parts.find(({ state }) => state?.time?.start)?.state!.time!.start
  return firstCall ?? parts.findLast((part) => part.time?.end)?.time!.end ?? time?.completed
}

export class Converter {
  readonly #scribe: Scribe
  readonly #createdAt: number
  readonly #savedOutputs: SavedOutputs
  readonly #entries = new Map<string, Entry>()
  readonly #pruned = new Set<string>()
  #head: Entry | undefined
  /** The lines of the change in hand that no event has kept yet: by part, and under undefined the change's own. */
  #lines = new Map<Part | undefined, SourceRecord>()
  #record: SourceRecord = { fields: {}, line: 0, nth: 0 }
  /** The model of the last answer. What the context holds of earlier answers depends on it. */
  #model: Model = {}
  /** The context may no longer be what the history gives. */
  #isStale = false
  #hasPlanned = false

  constructor(sessionCreatedAt: number, savedOutputs: SavedOutputs) {
    this.#savedOutputs = savedOutputs
    this.#scribe = new Scribe(sessionCreatedAt)
    this.#createdAt = sessionCreatedAt
  }

  *events(changes: readonly Change[]): Generator<SourceEvent> {
    let nth = 0
    for (const change of changes) {
      const records = recordsOf(change, nth)
      const parts = change.type === 'message' ? change.message.parts : []
      nth += records.length
      this.#record = records[0]!
      this.#lines = new Map(records.map((record, index) => [parts[index - 1], record]))
      this.#take(change)
      yield* this.#scribe.take()
    }
  }

  #take(change: Change): void {
    const scribe = this.#scribe
    if (change.type === 'message') {
      const known = this.#entries.get(change.message.id)
      return known ? this.#update(known, change.message) : this.#add(change.message)
    }
    if (change.type === 'title') {
      // A rename leaves no time, and must not make an old session look recent.
      this.#setTime(undefined)
      const { fields: line, nth } = this.#record
      return void scribe.add({ type: 'session/title', data: { title: change.title, line, nth } })
    }
    this.#setTime(change.type === 'revert' ? (change.time ?? change.updated) : change.time)
    this.#keepRest()
    this.#isStale = true
    if (change.type === 'revert') {
      this.#head = this.#entries.get(change.to!)
      return scribe.rewind(this.#head?.seq ?? -1)
    }
    for (const id of change.parts) this.#pruned.add(id)
    if (scribe.turns.pending.length === 0) this.#install(this.#head)
  }

  #add(stored: StoredMessage): void {
    const parent = this.#head
    if (parent && isUnfinished(parent.stored)) this.#closeCalls(parent)
    const entry: Entry = { stored, messages: [], parent, seq: -1 }
    this.#setTime(stored.time?.created)
    if (stored.role !== 'assistant') this.#prompt(entry)
    else if (stored.summary || (!hasStep(stored) && stored.parts.some(({ type }) => type === 'tool')))
      this.#outsideSteps(entry)
    else this.#answer(entry)
    this.#keepRest()
    entry.seq = this.#scribe.seq
    this.#entries.set(stored.id, (this.#head = entry))
  }

  #prompt(entry: Entry): void {
    const scribe = this.#scribe
    const message = promptOf(entry.stored, scribe)
    if (!message) return
    // A prompt that is queued while an answer is under way steers that turn.
    const isQueued = scribe.turns.inTurn && createdAt(entry.stored) < (entry.parent?.stored.time?.completed ?? 0)
    entry.messages.push(message)
    this.#keepWith(message, entry.stored.parts)
    if (message.source.kind === 'user' && !isQueued) scribe.prompt(message)
    else scribe.message(message)
  }

  /** A summary and the person's own command are no steps, since no model answered the context with them. */
  #outsideSteps(entry: Entry): void {
    const { stored } = entry
    this.#setTime(stored.time?.completed)
    this.#keepRest()
    for (const [index, parts] of stepsOf(stored).entries()) {
      const paid = this.#usageFields(stored, index)
      const side = { id: `${stored.id}#${index}`, kind: 'compaction', model: stored.modelID }
      if (Object.keys(paid).length > 0) this.#scribe.note('response/side-usage', { ...side, ...paid })
      for (const part of parts) this.#noteSubagent(stored, part)
    }
    entry.messages = messagesOf(stored, this.#scribe)
    this.#model = { provider: stored.providerID, model: stored.modelID }
    this.#install(entry, isWholeSummary(stored))
  }

  #answer(entry: Entry): void {
    const scribe = this.#scribe
    const { stored, parent } = entry
    const model = { provider: stored.providerID, model: stored.modelID }
    this.#isStale ||= !sameJson(model, this.#model)
    this.#model = model
    if (this.#isStale) this.#install(parent)
    let prompt = parent
    while (prompt?.stored.role === 'assistant') prompt = prompt.parent
    const missing = missingFrom(stored, scribe.context, this.#hasPlanned, prompt?.stored.id)
    this.#hasPlanned ||= stored.agent === 'plan'
    const steps = stepsOf(stored)
    for (const [index, parts] of steps.entries()) {
      const answer = answerOf(stored, parts, index)
      const paid = this.#usageFields(stored, index)
      scribe.startStep(index === 0 ? stored.time?.created : undefined)
      scribe.header({ header: { config: defined(model) }, missing })
      this.#setTime(answeredAt(stored, parts))
      if (answer.content.length === 0 && Object.keys(paid).length === 0 && !isUnfinished(stored)) {
        scribe.failure(errorOf(stored) ?? 'No answer came.', defined({ status: stored.error?.data?.statusCode }))
        continue
      }
      const calls = callsIn(answer, parts)
      const finish = index === steps.length - 1 ? finishOf(stored) : undefined
      const copied = this.#isCopy(stored) || undefined
      entry.messages.push(answer)
      this.#keepWith(
        answer,
        parts.filter((part) => !calls.includes(part)),
      )
      scribe.answer(answer, { ...paid, finish, errorMessage: finish && errorOf(stored), copied })
      for (const call of calls) {
        this.#noteSubagent(stored, call)
        entry.messages.push(hasEnded(call) || !isUnfinished(stored) ? this.#result(call) : resultOf(call, scribe))
      }
    }
    this.#endTurnAfter(entry)
  }

  /** A later state of a message: as a rule an answer that was still under way at an earlier import. */
  #update(entry: Entry, stored: StoredMessage): void {
    const scribe = this.#scribe
    const { stored: before, messages: written } = entry
    const isOpen = entry === this.#head && isUnfinished(before) && scribe.turns.inStep
    entry.stored = stored
    entry.messages = messagesOf(stored, scribe)
    this.#isStale = true
    this.#setTime(stored.time?.completed)
    for (const [index, parts] of stepsOf(stored).entries()) {
      const paid = usageOf(before, index) ? {} : this.#usageFields(stored, index)
      if (Object.keys(paid).length > 0) scribe.note('opencode/usage', paid)
      for (const call of isOpen ? callsIn(answerOf(stored, parts, index), parts) : []) {
        const earlier = before.parts.find(({ id }) => id === call.id)
        if (!earlier && scribe.lastAnswer) scribe.extendAnswer(answerOf(stored, [call], index).content)
        if (!earlier?.state?.metadata?.sessionId) this.#noteSubagent(stored, call)
        if (scribe.awaits(call.callID!)) this.#result(call)
      }
    }
    this.#keepRest()
    if (isOpen || written.length === 0) this.#install(this.#head)
    if (isOpen) this.#endTurnAfter(entry)
    if (entry === this.#head) entry.seq = scribe.seq
  }

  #result(call: Part): Message {
    const scribe = this.#scribe
    const message = resultOf(call, scribe)
    const meta = call.state?.metadata
    this.#setTime(call.state?.time?.end)
    scribe.keepLines(this.#takeLines([call]), message.content, meta)
    if (hasEnded(call)) scribe.result(message, meta, savedOutputName(call), this.#savedOutputs)
    else scribe.message(message, { ...scribe.step, meta, error: { code: OUTCOME_UNKNOWN } })
    return message
  }

  /** opencode was killed during these calls, and answers them itself in each later request. */
  #closeCalls(entry: Entry): void {
    for (const part of entry.stored.parts) if (this.#scribe.awaits(part.callID!)) this.#result(part)
    this.#scribe.endTurn('interrupted')
    entry.seq = this.#scribe.seq
    this.#isStale = true
  }

  #endTurnAfter({ stored, messages }: Entry): void {
    const goesOn = !stored.error && (messages.at(-1)?.role === 'tool' || (stored.finish ?? 'unknown') === 'unknown')
    if (!goesOn && !isUnfinished(stored)) this.#scribe.endTurn(finishOf(stored) ?? 'completed')
  }

  #install(head: Entry | undefined, isCompaction = false): void {
    this.#scribe.install(contextAt(head, this.#model, this.#pruned), isCompaction ? undefined : { regrouped: true })
    this.#isStale = false
  }

  /** A fork's copies keep the times of their originals. */
  #isCopy({ time }: StoredMessage): boolean {
    return (time?.created ?? Infinity) < this.#createdAt
  }

  #usageFields(stored: StoredMessage, step: number): Fields {
    return usageField(usageOf(stored, step), this.#isCopy(stored))
  }

  #noteSubagent(stored: StoredMessage, { tool, callID: callId, state }: Part): void {
    const session = state?.metadata?.sessionId
    if (tool === 'task' && typeof session === 'string' && !this.#isCopy(stored))
      this.#scribe.add({ type: 'agent/subagent-spawned', data: { session: slugId(session), callId } })
  }

  #setTime(timestamp: number | undefined): void {
    this.#scribe.at({ ...this.#record, fields: { timestamp } })
  }

  #takeLines(keys: (Part | undefined)[]): SourceRecord[] {
    const records = keys.flatMap((key) => this.#lines.get(key) ?? [])
    for (const key of keys) this.#lines.delete(key)
    return records
  }

  /** Call just before the message is written, so that these parts' lines need not repeat its text. */
  #keepWith({ content }: Message, parts: Part[]): void {
    this.#scribe.keepLines(this.#takeLines([undefined, ...parts]), content)
  }

  #keepRest(): void {
    for (const record of this.#takeLines([...this.#lines.keys()]))
      this.#scribe.keep(`opencode/${record.fields.type}`, record)
  }
}
