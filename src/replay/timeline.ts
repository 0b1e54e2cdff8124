// The order in which a recording's conversations asked and were answered. An agent tells its model of a background
// subagent when that has finished, so a replay that does not keep this order changes the parent's requests.
import { literal } from '../model/inert.ts'
import { addTo } from '../model/json.ts'
import { textOf, toolCallsOf } from '../model/messages.ts'
import type { RecordedCall, RecordedConversation } from './recorded-run.ts'

/** Of two things that were this close in the recording, the times do not say which the agent acted on first. */
const RACE_MS = 500

export interface Moment {
  kind: 'ask' | 'answer'
  recorded: RecordedCall
  conversation: RecordedConversation
  time: number
  /** It takes part in a race, so the agent must have acted on the answer before it. */
  isDelicate?: boolean
}

/** A subagent's last word on its task, and where its parent's model is told of it. */
interface News {
  report: Moment
  /** The parent's last call before the one that tells. */
  before: RecordedCall
  offset: number
}

/** A report is known by its first words, up to any that may have been escaped, and by its subagent's id if that is near. */
function newsOf(report: Moment): News | undefined {
  const { outcome, surroundings } = report.recorded
  const remaining = report.conversation.parent?.remaining ?? []
  if (outcome.type !== 'assistant/message' || toolCallsOf(outcome.data.message).length > 0) return undefined
  const [words] = /[^\s"'\\<>&][^\n"'\\<>&]{0,60}/.exec(textOf(outcome.data.message.content)) ?? []
  const patterns = words
    ? [...(surroundings?.thread ? [`${literal(surroundings.thread)}[^]{0,600}?${literal(words)}`] : []), literal(words)]
    : []
  for (const pattern of patterns.map((source) => new RegExp(source))) {
    for (const [at, before] of remaining.entries()) {
      const teller = remaining[at + 1]
      if (!teller || (teller.attempt.startedAt ?? 0) < outcome.time) continue
      const fresh = teller.fold.surface.nodes.filter(({ seq }) => seq > before.outcome.seq)
      const offset = fresh
        .map(({ message }) => textOf(message.content))
        .join('\n')
        .search(pattern)
      if (offset >= 0) return { report, before, offset }
    }
  }
  return undefined
}

function momentsOf(conversation: RecordedConversation): Moment[] {
  let time = -Infinity
  return conversation.remaining.flatMap((recorded) =>
    (['ask', 'answer'] as const).map((kind) => {
      time = Math.max(time, (kind === 'ask' ? recorded.attempt.startedAt : undefined) ?? recorded.outcome.time)
      return { kind, recorded, conversation, time }
    }),
  )
}

/** Moves a moment to just after another, unless it is later already. */
function follow(timeline: Moment[], later: Moment, earlier: Moment): void {
  if (timeline.indexOf(later) < timeline.indexOf(earlier)) {
    timeline.splice(timeline.indexOf(later), 1)
    timeline.splice(timeline.indexOf(earlier) + 1, 0, later)
  }
}

/**
 * The reports that one request tells of come in the order in which it tells them. If they raced the call before it, they
 * come while that is on its way: too late for it, and in good time for the next.
 */
function decideRaces(timeline: Moment[], before: RecordedCall, reports: Moment[]): void {
  const [ask, answer] = timeline.filter(({ recorded }) => recorded === before) as [Moment, Moment]
  const calls = before.outcome.type === 'assistant/message' ? toolCallsOf(before.outcome.data.message) : []
  const isStartedBy = ({ conversation }: Moment): boolean =>
    calls.some(({ id }) => id === conversation.snapshot.header.meta.subagentOf?.callId)
  // A parent that is idle takes up the first report at once, and whether the second goes with it is a race too.
  const latest = calls.length === 0 && reports.length > 1 ? Infinity : answer.time + RACE_MS
  for (const [at, report] of reports.entries()) {
    const previous = reports[at - 1]
    if (previous && Math.abs(previous.time - report.time) < RACE_MS) {
      follow(timeline, report, previous)
      report.isDelicate = true
    }
    if (isStartedBy(report) || report.time < ask.time - RACE_MS || report.time > latest) continue
    follow(timeline, report, ask)
    follow(timeline, answer, report)
    answer.isDelicate = true
  }
}

export function timelineOf(conversations: readonly RecordedConversation[]): Moment[] {
  const timeline = conversations.flatMap(momentsOf).toSorted((a, b) => a.time - b.time)
  const told = new Map<RecordedCall, Moment[]>()
  const news = timeline.flatMap((moment) => (moment.kind === 'answer' && newsOf(moment)) || [])
  for (const { before, report } of news.toSorted(
    (a, b) => a.before.outcome.time - b.before.outcome.time || a.offset - b.offset,
  ))
    addTo(told, before, report)
  for (const [before, reports] of told) decideRaces(timeline, before, reports)
  return timeline
}
