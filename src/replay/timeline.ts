// The order in which a recording's conversations asked and were answered. An agent tells its model of a background
// subagent when that has finished, so a replay that does not keep this order changes the parent's requests.
import { type LoggedMessage, messageOf } from '../model/events.ts'
import { literal } from '../model/inert.ts'
import { addTo } from '../model/json.ts'
import { textOf, toolCallsOf } from '../model/messages.ts'
import type { RecordedCall, RecordedConversation } from './recorded-run.ts'

/** If two events were this close in the recording, their times do not show which event the agent acted on first. */
const RACE_MS = 500

export interface TimelineEntry {
  kind: 'ask' | 'answer'
  recorded: RecordedCall
  conversation: RecordedConversation
  time: number
  /** Whether this entry is part of a race, so that the agent must first have acted on the previous answer. */
  isInRace?: boolean
}

/** A subagent's final answer, and the place where the parent's model is told of that answer. */
interface ReportDelivery {
  report: TimelineEntry
  /** The parent's last call before the call that delivers the report. */
  before: RecordedCall
  offset: number
}

/**
 * Finds where a report reaches the parent. The report is recognised by its first words, up to any character that may
 * have been escaped, and by the subagent's id if the id is nearby.
 */
function deliveryOf(report: TimelineEntry): ReportDelivery | undefined {
  const { parent } = report.conversation
  if (!parent) return undefined
  const { outcome, environment } = report.recorded
  // A side call is not in the timeline.
  const remaining = parent.isSide ? [] : parent.remaining
  if (outcome.type !== 'assistant/message' || toolCallsOf(outcome.data.message).length > 0) return undefined
  const [words] = /[^\s"'\\<>&][^\n"'\\<>&]{0,60}/.exec(textOf(outcome.data.message.content)) ?? []
  const patterns = words
    ? [...(environment?.thread ? [`${literal(environment.thread)}[^]{0,600}?${literal(words)}`] : []), literal(words)]
    : []
  for (const pattern of patterns.map((source) => new RegExp(source))) {
    for (const [at, before] of remaining.entries()) {
      const nextCall = remaining[at + 1]
      if (!nextCall || (nextCall.attempt.startedAt ?? 0) < outcome.time) continue
      const offset = nextCall.newSeqs
        .map((seq) => textOf(messageOf(nextCall.snapshot.event(seq) as LoggedMessage).content))
        .join('\n')
        .search(pattern)
      if (offset >= 0) return { report, before, offset }
    }
  }
  return undefined
}

function entriesOf(conversation: RecordedConversation): TimelineEntry[] {
  let time = -Infinity
  return conversation.remaining.flatMap((recorded) =>
    (['ask', 'answer'] as const).map((kind) => {
      time = Math.max(time, (kind === 'ask' ? recorded.attempt.startedAt : undefined) ?? recorded.endTime)
      return { kind, recorded, conversation, time }
    }),
  )
}

/** Moves `later` to just after `earlier`, unless it already comes after `earlier`. */
function follow(timeline: TimelineEntry[], later: TimelineEntry, earlier: TimelineEntry): void {
  if (timeline.indexOf(later) < timeline.indexOf(earlier)) {
    timeline.splice(timeline.indexOf(later), 1)
    timeline.splice(timeline.indexOf(earlier) + 1, 0, later)
  }
}

/**
 * Orders the reports that one request delivers as that request lists them. Reports that raced the previous call are
 * placed while that call is in flight: too late for that call, and in good time for the next.
 */
function decideRaces(timeline: TimelineEntry[], before: RecordedCall, reports: TimelineEntry[]): void {
  const [ask, answer] = timeline.filter(({ recorded }) => recorded === before) as [TimelineEntry, TimelineEntry]
  const { outcome } = before
  const calls = outcome.type === 'assistant/message' ? toolCallsOf(outcome.data.message) : []
  const isStartedBy = ({ conversation }: TimelineEntry): boolean =>
    calls.some(({ id }) => id === conversation.snapshot.header.meta.subagentOf?.callId)
  // An idle parent handles the first report at once, so whether the second report goes in the same request is a race
  // too.
  const latest = calls.length === 0 && reports.length > 1 ? Infinity : answer.time + RACE_MS
  for (const [at, report] of reports.entries()) {
    const previous = reports[at - 1]
    if (previous && Math.abs(previous.time - report.time) < RACE_MS) {
      follow(timeline, report, previous)
      report.isInRace = true
    }
    if (isStartedBy(report) || report.time < ask.time - RACE_MS || report.time > latest) continue
    follow(timeline, report, ask)
    follow(timeline, answer, report)
    answer.isInRace = true
  }
}

export function timelineOf(conversations: readonly RecordedConversation[]): TimelineEntry[] {
  const timeline = conversations.flatMap(entriesOf).toSorted((a, b) => a.time - b.time)
  const reportsByCall = new Map<RecordedCall, TimelineEntry[]>()
  const deliveries = timeline.flatMap((entry) => (entry.kind === 'answer' && deliveryOf(entry)) || [])
  for (const { before, report } of deliveries.toSorted(
    (a, b) => a.before.endTime - b.before.endTime || a.offset - b.offset,
  ))
    addTo(reportsByCall, before, report)
  for (const [before, reports] of reportsByCall) decideRaces(timeline, before, reports)
  return timeline
}
