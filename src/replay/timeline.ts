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
 * The patterns that recognise a report, the surest first. It goes by its first words, up to any character that may have
 * been escaped, and by the subagent's id if the id is nearby.
 */
function patternsOf({ outcome, environment }: RecordedCall): RegExp[] {
  if (outcome.type !== 'assistant/message' || toolCallsOf(outcome.data.message).length > 0) return []
  const [words] = /[^\s"'\\<>&][^\n"'\\<>&]{0,60}/.exec(textOf(outcome.data.message.content)) ?? []
  if (!words) return []
  const withId = environment?.thread ? [`${literal(environment.thread)}[^]{0,600}?${literal(words)}`] : []
  return [...withId, literal(words)].map((source) => new RegExp(source))
}

/** Finds where the reports of a conversation's subagents reach it. Its messages are read once for all of them. */
function deliveriesTo({ remaining, snapshot }: RecordedConversation, answers: TimelineEntry[]): ReportDelivery[] {
  const searches = answers.map((report) => ({ report, patterns: patternsOf(report.recorded) }))
  const found = new Map<TimelineEntry, ReportDelivery>()
  for (const [at, call] of remaining.slice(1).entries()) {
    const due = searches.filter(
      ({ report, patterns }) => patterns.length > 0 && report.recorded.endTime <= (call.attempt.startedAt ?? 0),
    )
    if (due.length === 0) continue
    const text = call.newSeqs.map((seq) => textOf(messageOf(snapshot.event(seq) as LoggedMessage).content)).join('\n')
    for (const search of due) {
      const { report, patterns } = search
      const rank = patterns.findIndex((pattern) => pattern.test(text))
      if (rank < 0) continue
      found.set(report, { report, before: remaining[at]!, offset: text.search(patterns[rank]!) })
      // A later call counts only if a surer pattern finds the report there.
      search.patterns = patterns.slice(0, rank)
    }
  }
  return [...found.values()]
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
  const answersByParent = new Map<RecordedConversation, TimelineEntry[]>()
  for (const entry of timeline) {
    const { parent } = entry.conversation
    // A side call is not in the timeline.
    if (entry.kind === 'answer' && parent && !parent.isSide) addTo(answersByParent, parent, entry)
  }
  const deliveries = [...answersByParent].flatMap(([parent, answers]) => deliveriesTo(parent, answers))
  for (const { before, report } of deliveries.toSorted(
    (a, b) => a.before.endTime - b.before.endTime || a.offset - b.offset,
  ))
    addTo(reportsByCall, before, report)
  for (const [before, reports] of reportsByCall) decideRaces(timeline, before, reports)
  return timeline
}
