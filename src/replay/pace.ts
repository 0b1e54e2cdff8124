// Holds a replay's answers back until the other conversations have come as far as they had in the recording.
import { setTimeout as sleep } from 'node:timers/promises'
import type { RecordedCall, RecordedConversation } from './recorded-run.ts'
import { type Moment, timelineOf } from './timeline.ts'

/** A conversation gets as long as it took in the recording, up to a limit, and a little more. */
const MAX_WAIT_MS = 600_000
const SLACK_MS = 2000
/** The agent gets this long to act on one answer before the next, if it had that long or if a race is at stake. */
const SETTLE_MS = 250
const POLL_MS = 5

export class Pace {
  readonly #timeline: Moment[]
  /** When each recorded was answered in this run. */
  readonly #answered = new Map<RecordedCall, number>()
  /** The conversations that were waited for in vain. */
  readonly #strayed = new Set<RecordedConversation>()
  #isOff = false

  /** Of an agent that dsl does not know, calls that ran side by side may come in any order, and waiting for one could take long. */
  constructor(conversations: RecordedConversation[]) {
    const paced = conversations.filter(
      ({ isSide, remaining }) => !isSide && remaining.some(({ surroundings }) => surroundings?.agent),
    )
    this.#timeline = paced.length > 1 ? timelineOf(paced) : []
  }

  /** After a miss there is no recorded order to keep. */
  stop(): void {
    this.#isOff = true
  }

  /** Resolves when it is this answer's turn, or when the agent has given up on it. */
  async before(recorded: RecordedCall, signal: AbortSignal): Promise<void> {
    const at = this.#timeline.findLastIndex((moment) => moment.recorded === recorded)
    const own = this.#timeline[at]
    if (own) {
      const isOther = (moment: Moment): boolean =>
        moment.conversation !== own.conversation && moment.recorded.surroundings?.take === recorded.surroundings?.take
      const earlier = this.#timeline.slice(0, at).filter(isOther)
      for (const moment of earlier) await this.#reach(moment, own, signal)
      await this.#settle(
        earlier.findLast(({ kind }) => kind === 'answer'),
        own,
      )
    }
    this.#answered.set(recorded, performance.now())
  }

  #hasCome({ kind, recorded, conversation }: Moment): boolean {
    return kind === 'ask' ? !conversation.remaining.includes(recorded) : this.#answered.has(recorded)
  }

  async #reach(moment: Moment, own: Moment, signal: AbortSignal): Promise<void> {
    const isAwaited = (): boolean =>
      !this.#hasCome(moment) && !this.#isOff && !signal.aborted && !this.#strayed.has(moment.conversation)
    if (!isAwaited()) return
    const since = Math.min(
      moment.time,
      own.recorded.attempt.startedAt ?? own.time,
      moment.conversation.asked.at(-1)?.outcome.time ?? Infinity,
    )
    const deadline = performance.now() + Math.min(Math.max(moment.time, own.time) - since, MAX_WAIT_MS) + SLACK_MS
    while (isAwaited()) {
      if (performance.now() > deadline) this.#strayed.add(moment.conversation)
      await sleep(POLL_MS)
    }
  }

  async #settle(last: Moment | undefined, own: Moment): Promise<void> {
    const servedAt = last && this.#answered.get(last.recorded)
    if (servedAt === undefined || this.#isOff) return
    const left =
      servedAt + (own.isDelicate ? SETTLE_MS : Math.min(own.time - last!.time, SETTLE_MS)) - performance.now()
    if (left > 0) await sleep(left)
  }
}
