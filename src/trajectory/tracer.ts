// The one reading of what a turn, a step, an attempt and a tool run are. It follows the marks of one path.
import { isMadeUpResult } from '../fold/closers.ts'
import type { StepRef } from '../model/events.ts'
import { defined } from '../model/json.ts'
import type { Charge, Mark, MarkOf, ModelName, ModelSettings } from './marks.ts'
import { type Attempt, elapsed, knownTime, paidBy, type Step, type ToolRun, type Turn } from './parts.ts'

/** Something that cost tokens or time, at the mark that completes it. */
export type Expense = { mark: Mark } & (
  | ({ kind: 'charge'; charge: Charge; destination?: string } & ModelSettings)
  | { kind: 'attempt'; attempt: Attempt }
  | { kind: 'tool'; run: ToolRun }
)

/** Sets the fields whose values are known. */
function update<T extends object>(part: T, fields: Partial<T>): void {
  for (const key in fields) if (fields[key] !== undefined) part[key] = fields[key]
}

function finish(part: Attempt | ToolRun, time: number): void {
  const endedAt = knownTime(time)
  update(part, { endedAt, ms: elapsed(part.startedAt, endedAt) })
}

export class Tracer {
  readonly turns: Turn[] = []
  readonly steps: Step[] = []
  readonly attempts: Attempt[] = []
  readonly toolRuns: ToolRun[] = []
  readonly expenses: Expense[] = []
  /** The open step. */
  step: Step | undefined
  /** The tool runs that have no result yet. */
  awaited: ToolRun[] = []
  #turn: Turn | undefined
  #hasRequest = false
  /** Where a log notes no attempts, the step's first one starts with it. */
  #stepMark: Mark | undefined
  /** The attempt that has been sent, and has no outcome yet. */
  #sent: Attempt | undefined
  /** Where that attempt went, if a recording says. */
  #destination: string | undefined
  #firstTokenAt: number | undefined
  /** Some agents count a response's tokens in an event of their own, just after the answer or just before it. */
  #uncharged: Attempt | undefined
  #earlyCharge: Charge | undefined

  /** `model` is the one in force at the mark. */
  take(mark: Mark, model: ModelSettings): void {
    const { charge } = mark
    const isOutcome = mark.kind === 'answer' || mark.kind === 'failure'
    if (charge) {
      const name = this.#sent ?? model
      this.expenses.push({
        kind: 'charge',
        mark,
        charge,
        model: charge.aside?.model ?? name.model,
        provider: name.provider,
        destination: this.#sent && this.#destination,
        // A call on the side has a request of its own, which the header does not describe.
        requestedTier: charge.aside ? undefined : model.requestedTier,
      })
      if (!isOutcome && !charge.aside) this.#placeCharge(charge)
    }
    if (mark.kind !== 'rewind') this.reach(mark.kind === 'step-end' ? mark.seq : mark.seq - 1)
    switch (mark.kind) {
      case 'turn':
        return this.#startTurn(mark)
      case 'turn-end':
        if (this.#turn) update(this.#turn, { endSeq: mark.seq, reason: mark.reason })
        this.#turn = this.step = undefined
        return
      case 'step':
        return this.#startStep(mark)
      case 'step-end':
        if (this.step) this.step.endSeq = mark.seq
        this.step = undefined
        return
      case 'sent':
        this.#destination = mark.destination
        this.#firstTokenAt = undefined
        this.#sent = this.#startAttempt(mark, mark.seq, mark, model)
        if (this.step) this.step.requestSeq = mark.seq
        this.#hasRequest = true
        return
      case 'token':
        this.#firstTokenAt ??= mark.time
        return
      case 'answer':
      case 'failure':
        return this.#endAttempt(mark, model)
      case 'call':
        return this.#startTool(mark)
      case 'result':
        return this.#endTool(mark)
    }
  }

  /** Notes that the path has come to a seq. Until a step sends a request or has an answer, its request is all that it holds. */
  reach(seq: number): void {
    if (this.step && !this.#hasRequest) this.step.requestSeq = seq
  }

  #startTurn({ turn, seq, time }: MarkOf<'turn'>): void {
    this.#turn = defined({ turn, startSeq: seq, startedAt: knownTime(time), steps: [] })
    this.turns.push(this.#turn)
    this.step = this.#stepMark = this.#sent = this.#firstTokenAt = this.#uncharged = this.#earlyCharge = undefined
    this.awaited = []
  }

  #startStep(mark: MarkOf<'step'>): void {
    const { turn, step, seq } = mark
    this.#hasRequest = false
    this.step = { turn, step, startSeq: seq, requestSeq: seq, attempts: [], toolRuns: [] }
    this.steps.push(this.step)
    this.#turn?.steps.push(this.step)
    this.#stepMark = mark
    this.#sent = this.#firstTokenAt = undefined
    this.awaited = []
  }

  #startAttempt({ turn, step }: StepRef, requestSeq: number, start: Mark | undefined, name: ModelName): Attempt {
    const attempt: Attempt = { turn, step, startSeq: start?.seq ?? requestSeq, requestSeq }
    update(attempt, { model: name.model, provider: name.provider, startedAt: knownTime(start?.time) })
    this.attempts.push(attempt)
    this.step?.attempts.push(attempt)
    this.#stepMark = undefined
    return attempt
  }

  #endAttempt(mark: MarkOf<'answer' | 'failure'>, model: ModelName): void {
    const attempt = this.#sent ?? this.#startAttempt(mark, mark.seq - 1, this.#stepMark, model)
    const answer = mark.kind === 'answer' ? mark : undefined
    const charge = mark.charge ?? (answer && this.#earlyCharge)
    if (answer) this.#hasRequest = true
    finish(attempt, mark.time)
    update(attempt, {
      endSeq: mark.seq,
      firstTokenMs: elapsed(attempt.startedAt, knownTime(this.#firstTokenAt ?? answer?.firstTokenAt)),
      error: mark.error,
      ...(charge && paidBy(charge)),
    })
    this.expenses.push({ kind: 'attempt', mark, attempt })
    this.#uncharged = answer && !charge ? attempt : undefined
    this.#sent = this.#firstTokenAt = this.#earlyCharge = undefined
    for (const { id, name } of answer?.calls ?? []) update(this.#addTool(mark, id), { name, answerSeq: mark.seq })
  }

  #placeCharge(charge: Charge): void {
    if (this.#uncharged) update(this.#uncharged, paidBy(charge))
    else this.#earlyCharge = charge
    this.#uncharged = undefined
  }

  #addTool({ turn, step }: StepRef, callId: string): ToolRun {
    const run = { turn, step, callId }
    this.toolRuns.push(run)
    this.step?.toolRuns.push(run)
    this.awaited.push(run)
    return run
  }

  /** A call that has started already starts again where a fork has left it open. */
  #startTool(mark: MarkOf<'call'>): void {
    const alike = this.awaited.filter(({ callId }) => callId === mark.callId)
    const run = alike.find(({ callSeq }) => callSeq === undefined) ?? alike[0] ?? this.#addTool(mark, mark.callId)
    update(run, { name: mark.name || undefined, callSeq: mark.seq, startedAt: knownTime(mark.time) })
  }

  #endTool(mark: MarkOf<'result'>): void {
    const run = this.awaited.find(({ callId }) => callId === mark.callId) ?? this.#addTool(mark, mark.callId)
    this.awaited.splice(this.awaited.indexOf(run), 1)
    update(run, { resultSeq: mark.seq, error: mark.error })
    // Such a result bears the time of a fork, a rewind or a restart.
    if (!isMadeUpResult(mark.error)) finish(run, mark.time)
    this.expenses.push({ kind: 'tool', mark, run })
  }
}
