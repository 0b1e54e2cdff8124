// Turns the lines of a Codex rollout into events.
import { defined, type Fields } from '../../model/json.ts'
import { toolCallsOf } from '../../model/messages.ts'
import { isFromModel } from '../../providers/responses/decode.ts'
import type { Chapters } from '../chapters.ts'
import type { Damage } from '../damage.ts'
import { CLOSED, DEFERRED, isFresh, markPause } from '../pauses.ts'
import { usageFrom } from '../../providers/usage.ts'
import { Scribe, usageField } from '../scribe.ts'
import { slugId, type SourceEvent } from '../source.ts'
import { count, type Counted } from './costs.ts'
import { History } from './history.ts'
import type { Settings } from './items.ts'
import type { Name } from './names.ts'
import type { RolloutLine } from './rollout.ts'
import { isDelivery, type Payload, type RolloutMeta } from './schemas.ts'

const ENDINGS = new Map([
  ['task_started', 'interrupted'],
  ['task_complete', 'completed'],
  ['turn_aborted', 'aborted'],
])

/** The threads that an event says were started, and by which call. */
function spawned({ item, new_thread_id: thread, call_id: callId }: Payload): {
  threads: (string | null | undefined)[]
  callId: string | undefined
} {
  const { tool, kind, id, receiver_thread_ids: threads = [], agent_thread_id: started } = item ?? {}
  if (kind === 'started') return { threads: [started], callId: id }
  return tool === 'spawn_agent' ? { threads, callId: id } : { threads: [thread], callId }
}

/**
 * The service tier that a line sets, or null for the standard one. It holds from then on, also over a resume. The thread's
 * settings are logged whole, so those without a tier have none. A turn's context has the field only in some versions.
 */
function tierSetBy({ thread_settings: settings, service_tier: tier }: Payload): string | null | undefined {
  return settings ? (settings.service_tier ?? null) : tier
}

/** The header and the prompt stand in the first lines. */
const OPENING_LINES = 10

function settingOf({ type, payload, nth }: RolloutLine): string | undefined {
  if (nth < OPENING_LINES) return `line ${nth}`
  if (tierSetBy(payload) !== undefined) return `${type} with a tier`
  const name = type === 'event_msg' ? payload.type : type
  const isCount = name === 'token_usage_record' || (name === 'token_count' && payload.info)
  return isCount || name === 'turn_context' || name === 'task_started' ? name : undefined
}

/** Follows a rollout line by line, and holds back only the items of the response in progress. */
export class Converter {
  readonly #scribe: Scribe
  readonly #history: History
  readonly #damage: Damage
  readonly #thread: unknown
  readonly #chapters: Chapters | undefined
  #items: RolloutLine[] = []
  /** The next items are more of the last answer: an earlier import stopped inside it. */
  #continues = false
  #counted: Counted = {}
  /** The last response has not had its cost yet. */
  #isUncharged = false
  #marksTurns = false
  /** The service tier in force, and the one that the last response was asked with. */
  #tier: string | null = null
  #responseTier: string | null = null
  /** For each prompt that is still in the history, the seq before it and the context that came with it. */
  #prompts: number[] = []
  #turnBegan: number | undefined
  /** For each revert that is to come, what goes back to the line that it names. */
  readonly #reverts = new Map<number, () => void>()

  constructor(meta: RolloutMeta, createdAt: number, damage: Damage, chapters?: Chapters) {
    this.#chapters = chapters
    this.#scribe = new Scribe(createdAt)
    this.#history = new History(this.#scribe, meta)
    this.#damage = damage
    this.#thread = meta.id
  }

  /** A pause counts the lines that are no file's header. */
  *events(lines: Iterable<RolloutLine>, pauses: readonly number[], names: readonly Name[]): Generator<SourceEvent> {
    const isLive = ({ fields }: RolloutLine): boolean => !pauses.includes(CLOSED) && isFresh(fields.timestamp)
    let taken = 0
    const due = [...names]
    this.#chapters?.restart(this.#damage.notes)
    for (const line of lines) {
      this.#chapters?.pass(line, settingOf(line))
      this.#name(due, line.offset === undefined ? taken : line.nth - 1)
      if (line.isUndecided && isLive(line)) return void this.#damage.notes.add(DEFERRED)
      if (line.revert !== undefined) this.#revert(line)
      this.#take(line)
      taken = line.offset === undefined ? taken + Number(!line.isHeader) : line.nth
      if (!line.isHeader && pauses.includes(taken)) this.#pause(taken)
      for (const revert of line.endsBaseOf ?? []) this.#prepareRevert(revert)
      yield* this.#scribe.take()
    }
    if (this.#items.some(isLive)) this.#damage.notes.add(DEFERRED)
    else {
      if (this.#items.length > 0) this.#pause(taken)
      this.#name(
        due.map((name) => ({ records: taken, ...name })),
        taken,
      )
    }
    yield* this.#scribe.take()
  }

  /** Takes the names that stand within so many records off the list, and writes them. */
  #name(due: Name[], records: number): void {
    while (due.length > 0 && due[0]!.records! <= records) {
      this.#scribe.add({ type: 'session/title', data: defined({ ...due.shift()!, thread: this.#thread }) })
    }
  }

  #pause(taken: number): void {
    this.#endResponse()
    markPause(this.#scribe, taken)
    this.#continues = true
  }

  #prepareRevert(revert: number): void {
    this.#endResponse()
    const { seq } = this.#scribe
    const state = [this.#counted, [...this.#prompts], this.#history.settings, this.#tier] as [
      Counted,
      number[],
      Settings,
      string | null,
    ]
    this.#reverts.set(revert, () => {
      ;[this.#counted, this.#prompts, this.#history.settings, this.#tier] = state
      if (seq < this.#scribe.seq) this.#scribe.rewind(seq)
    })
  }

  #revert(line: RolloutLine): void {
    this.#endResponse()
    this.#scribe.at(line)
    this.#reverts.get(line.revert!)?.()
  }

  #take(line: RolloutLine): void {
    const { type, payload } = line
    const scribe = this.#scribe
    const event = type === 'event_msg' ? (payload.type ?? '') : ''
    const itemKind = type === 'response_item' ? (payload.type ?? line.given.role) : undefined
    const isItem = itemKind !== undefined && itemKind !== 'ghost_snapshot'
    if (isItem && isFromModel(line.given)) return this.#hear(line)
    if (type === 'token_usage_record') this.#endResponse(payload.response_id)
    else if (isItem || type === 'compacted' || ENDINGS.has(event) || event === 'thread_rolled_back') this.#endResponse()
    scribe.at(line)
    if (this.#history.opens(line) || (isItem && this.#input(line))) return
    if (type === 'compacted' && (payload.replacement_history || payload.message !== undefined)) {
      this.#chapters?.start(line, scribe)
      this.#history.compact(line)
      return scribe.keepRepeat('codex/compacted', line, scribe.fold.surface.nodes.length)
    }
    scribe.keep(`codex/${event || type || 'line'}`, line, this.#charge(line))
    const tier = tierSetBy(payload)
    if (tier !== undefined) this.#tier = tier
    if (type === 'turn_context') this.#history.turnContext(payload)
    else if (type === 'compacted') scribe.gap('Codex compacted the history, and dsl could not read what it left')
    else if (type === 'inter_agent_communication')
      scribe.gap('another agent sent something that the model may have seen')
    else if (event) this.#lifecycle(payload, line.inherited)
  }

  #hear(line: RolloutLine): void {
    if (this.#items.length === 0 && !this.#continues) {
      this.#scribe.at(line)
      this.#history.startStep(line)
      this.#isUncharged = true
      this.#responseTier = this.#tier
    }
    this.#items.push(line)
  }

  #endResponse(responseId?: string | null): void {
    const scribe = this.#scribe
    const items = this.#items.splice(0)
    const continues = this.#continues && scribe.lastAnswer !== undefined
    this.#continues = false
    if (items.length === 0) return
    for (const item of items) scribe.at(item)
    const { message, wire } = this.#history.answerOf(items)
    if (continues) {
      for (const item of items) scribe.keep('codex/response_item', item)
      return scribe.extendAnswer(message.content)
    }
    scribe.keepLines(items, message.content)
    scribe.answer(message, { wire, responseId: responseId || undefined, copied: items[0]!.inherited || undefined })
    if (!this.#marksTurns && toolCallsOf(message).length === 0) scribe.endTurn('completed')
  }

  /** False for an output without a call, which Codex leaves out of every request. */
  #input(line: RolloutLine): boolean {
    const scribe = this.#scribe
    const message = this.#history.messageOf(line)
    if (message.role === 'tool') {
      const isAwaited = scribe.awaits(message.toolCallId)
      if (isAwaited) this.#history.result(line, message)
      return isAwaited
    }
    const isPrompt = message.source.kind === 'user'
    if (isPrompt) {
      this.#history.abortCalls()
      this.#prompts.push(this.#turnBegan ?? scribe.seq)
      this.#turnBegan = undefined
    }
    // Earlier releases kept such a line under this type, and their imports are matched by it.
    if (isDelivery(line.given)) scribe.keep('codex/response_item', line)
    else scribe.keepLines([line], message.content)
    // A prompt that arrives during a task steers it, and starts no turn.
    if (isPrompt && !(this.#marksTurns && scribe.turns.inTurn)) scribe.prompt(message)
    else scribe.message(message)
    return true
  }

  /** The fields that count a line's tokens. A record with no response before it is of a call on the side, such as a compaction. */
  #charge({ type, payload, inherited }: RolloutLine): Fields {
    const { counted, usage } = count(this.#counted, type, payload)
    this.#counted = counted
    if (!usage) return {}
    const serviceTier = this.#isUncharged ? this.#responseTier : this.#tier
    const paid = usageField(serviceTier ? usageFrom({ ...usage, serviceTier }) : usage, inherited)
    const isAside = type === 'token_usage_record' && !this.#isUncharged
    this.#isUncharged = false
    if (!isAside) return paid
    this.#scribe.note('response/side-usage', { kind: 'compaction', model: payload.model || undefined, ...paid })
    return {}
  }

  #lifecycle(event: Payload, isCopy: boolean): void {
    const scribe = this.#scribe
    const ending = ENDINGS.get(event.type ?? '')
    if (ending) {
      this.#history.abortCalls()
      scribe.endTurn(ending)
    }
    const { threads, callId = '' } = spawned(event)
    for (const thread of threads)
      if (thread) scribe.add({ type: 'agent/subagent-spawned', data: { session: slugId(thread), callId } })
    if (event.type === 'task_started') {
      this.#marksTurns = true
      this.#turnBegan = scribe.seq
      scribe.startTurn()
    } else if (event.num_turns) {
      if (event.num_turns > this.#prompts.length) this.#chapters?.lacks()
      const [to] = this.#prompts.splice(-event.num_turns)
      if (to !== undefined) scribe.rewind(to)
      scribe.endTurn('completed')
    } else if (event.type === 'thread_name_updated' && typeof event.thread_name === 'string') {
      scribe.add({ type: 'session/title', data: { title: event.thread_name, ...(isCopy && { copied: true }) } })
    }
  }
}
