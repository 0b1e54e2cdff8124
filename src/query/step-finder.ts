// Finds the step that an event belongs to, which is not always the step that it lies in.
import { subjectOf } from '../agents/line-subject.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { isMessageEvent, messageOf, type SessionEvent, type StepRef } from '../model/events.ts'
import { addTo, asList, asObject, asText, type Fields, isCount, isObject } from '../model/json.ts'
import { lastAtOrBefore } from '../model/seq-runs.ts'
import { Ledger } from '../trajectory/ledger.ts'
import type { Mark } from '../trajectory/marks.ts'
import { usageOf } from '../trajectory/usage.ts'

/** A step, with the events between it and the step before. */
interface StepRange {
  step: StepRef
  firstSeq: number
  lastSeq: number
  answer?: Mark
  /** Its answer, or the last result of its tools. */
  lastWork?: Mark
}

export class StepFinder {
  readonly #snapshot: Snapshot
  readonly #ranges: StepRange[] = []
  /** The seqs of the answers that have each id, as their own or as a tool call's. Some models use an id many times. */
  readonly #answersById = new Map<string, number[]>()

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot
    const ledger = new Ledger()
    for (const mark of snapshot.marks) {
      const open = ledger.step
      const last = this.#ranges.at(-1)
      ledger.take(mark)
      if (open) this.#extend(last!, mark)
      if (ledger.step && ledger.step !== open)
        this.#ranges.push({ step: ledger.step, firstSeq: (last?.lastSeq ?? -1) + 1, lastSeq: mark.seq })
    }
  }

  stepOf(event: SessionEvent): StepRef | undefined {
    return this.#ranges.length > 0 ? this.#ranges[this.#indexOf(event)]!.step : undefined
  }

  #extend(range: StepRange, mark: Mark): void {
    range.lastSeq = mark.kind === 'step-end' ? mark.seq : mark.seq - 1
    if (mark.kind === 'answer' || mark.kind === 'result') range.lastWork = mark
    if (mark.kind !== 'answer') return
    range.answer = mark
    for (const id of [mark.charge?.messageId, ...mark.calls.map((call) => call.id)])
      if (id) addTo(this.#answersById, id, mark.seq)
  }

  /** The step that a seq lies in or, between steps, the next one. After the last step, that one serves. */
  #indexAt(seq: number): number {
    return lastAtOrBefore(this.#ranges, seq, ({ firstSeq }) => firstSeq)
  }

  #indexOf(event: SessionEvent): number {
    const here = this.#indexAt(event.seq)
    if (isMessageEvent(event)) {
      const isContext = event.type !== 'assistant/message' && event.type !== 'tool/result'
      return isContext ? this.#hereOrNext(here, event) : here
    }
    const data = asObject(event.data)
    if (isObject(data.line)) return this.#indexOfLine(here, event, data.line)
    if (event.type === 'tool/late-result' && isCount(data.callSeq)) return this.#indexAt(data.callSeq)
    if (event.type === 'workspace/snapshot') {
      // A snapshot is taken as a model call starts, so it shows what the tools of the step before have done.
      const isToolsWork = isObject(data.step) && data.step.tie === undefined && !data.byUser && !data.base
      return isToolsWork ? Math.max(here - 1, 0) : here
    }
    return this.#indexNamed([asText(data.callId)], here) ?? here
  }

  #indexOfLine(here: number, event: SessionEvent, line: Fields): number {
    const { ids, uuid, isToolReport } = subjectOf(line)
    const named = this.#indexNamed(ids, here) ?? (uuid === undefined ? undefined : this.#indexOfUuid(uuid, here))
    const countsTokens = usageOf(event) ?? usageOf(event, 'inheritedUsage')
    return named ?? (isToolReport || countsTokens ? here : this.#hereOrNext(here, event))
  }

  /** The nearest step whose answer has one of these ids. */
  #indexNamed(ids: string[], here: number): number | undefined {
    const seqs = ids.map((id) => this.#answersById.get(id)).find(Boolean)
    return seqs?.map((seq) => this.#indexAt(seq)).toSorted((a, b) => Math.abs(a - here) - Math.abs(b - here))[0]
  }

  /** Marks have no uuids, so only the answers around the line are read. */
  #indexOfUuid(uuid: string, here: number): number | undefined {
    return [here, here + 1, here - 1].find((index) => {
      const mark = this.#ranges[index]?.answer
      const answer = mark && this.#snapshot.event(mark.seq)
      return answer && isMessageEvent(answer) && asList(messageOf(answer).source.uuids).includes(uuid)
    })
  }

  /** An import ends a step only when the next answer comes, so what follows the step's work leads up to that answer. */
  #hereOrNext(here: number, event: SessionEvent): number {
    const { step, answer, lastWork } = this.#ranges[here]!
    const next = this.#ranges[here + 1]?.step
    if (!answer || !lastWork || next?.turn !== step.turn || next.step <= step.step) return here
    // Claude Code's results are stored with the request that sends them, behind lines that came later in its file.
    const isLaterInFile = event.time >= lastWork.time && lastWork.time > answer.time
    return event.seq > lastWork.seq || isLaterInFile ? here + 1 : here
  }
}
