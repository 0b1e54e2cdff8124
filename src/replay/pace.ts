// Holds a replay's answers back until the other conversations have come as far as they had in the recording.
import { setTimeout as sleep } from 'node:timers/promises'
import type { RecordedCall, RecordedConversation } from './recorded-run.ts'
import { type TimelineEntry, timelineOf } from './timeline.ts'

/**
 * The wait for a conversation lasts as long as the conversation took in the recording, up to this limit, plus
 * `SLACK_MS`.
 */
const MAX_WAIT_MS = 600_000
const SLACK_MS = 2000
/**
 * The agent gets this long to act on an answer before the next answer, if it had that long in the recording or if the
 * answers race.
 */
const SETTLE_MS = 250
const POLL_MS = 5

export class Pace {
  readonly #timeline: TimelineEntry[]
  /** The time at which each recorded call was answered in this run. */
  readonly #answered = new Map<RecordedCall, number>()
  /** The conversations for which a wait timed out. They are not waited for again. */
  readonly #timedOut = new Set<RecordedConversation>()
  #isOff = false

  /**
   * Only known agents are paced. The concurrent calls of an unknown agent may come in any order, so waiting for a call
   * could take long.
   */
  constructor(conversations: RecordedConversation[]) {
    const paced = conversations.filter(
      ({ isSide, remaining }) => !isSide && remaining.some(({ environment }) => environment?.agent),
    )
    this.#timeline = paced.length > 1 ? timelineOf(paced) : []
  }

  /** Turns pacing off, because after a miss there is no recorded order to keep. */
  stop(): void {
    this.#isOff = true
  }

  /** Resolves when the answer to `recorded` is due, or when the agent has aborted the call. */
  async before(recorded: RecordedCall, signal: AbortSignal): Promise<void> {
    const at = this.#timeline.findLastIndex((entry) => entry.recorded === recorded)
    const own = this.#timeline[at]
    if (own) {
      const isOther = (entry: TimelineEntry): boolean =>
        entry.conversation !== own.conversation && entry.recorded.environment?.take === recorded.environment?.take
      const earlier = this.#timeline.slice(0, at).filter(isOther)
      for (const entry of earlier) await this.#reach(entry, own, signal)
      await this.#settle(
        earlier.findLast(({ kind }) => kind === 'answer'),
        own,
      )
    }
    this.#answered.set(recorded, performance.now())
  }

  #hasCome({ kind, recorded, conversation }: TimelineEntry): boolean {
    return kind === 'ask' ? !conversation.remaining.includes(recorded) : this.#answered.has(recorded)
  }

  async #reach(entry: TimelineEntry, own: TimelineEntry, signal: AbortSignal): Promise<void> {
    const isAwaited = (): boolean =>
      !this.#hasCome(entry) && !this.#isOff && !signal.aborted && !this.#timedOut.has(entry.conversation)
    if (!isAwaited()) return
    const since = Math.min(
      entry.time,
      own.recorded.attempt.startedAt ?? own.time,
      entry.conversation.asked.at(-1)?.endTime ?? Infinity,
    )
    const deadline = performance.now() + Math.min(Math.max(entry.time, own.time) - since, MAX_WAIT_MS) + SLACK_MS
    while (isAwaited()) {
      if (performance.now() > deadline) this.#timedOut.add(entry.conversation)
      await sleep(POLL_MS)
    }
  }

  async #settle(last: TimelineEntry | undefined, own: TimelineEntry): Promise<void> {
    const servedAt = last && this.#answered.get(last.recorded)
    if (servedAt === undefined || this.#isOff) return
    const left = servedAt + (own.isInRace ? SETTLE_MS : Math.min(own.time - last!.time, SETTLE_MS)) - performance.now()
    if (left > 0) await sleep(left)
  }
}
