// How a run ended: what helps to choose between two tries.
import { testRunOf } from '../actions/test-run.ts'
import type { Agent } from '../agents/agent.ts'
import { stepName } from '../fold/turns.ts'
import type { Snapshot } from '../log/snapshot.ts'
import { defined } from '../model/json.ts'
import { textOf, toolCallsOf } from '../model/messages.ts'
import type { RunEnd } from './diff-types.ts'

function lastAnswer(snapshot: Snapshot): string | undefined {
  for (const { endSeq } of snapshot.trajectory().attempts.toReversed()) {
    const event = endSeq === undefined ? undefined : snapshot.event(endSeq)
    const text = event?.type === 'assistant/message' ? textOf(event.data.message.content).trim() : ''
    if (text) return text
  }
  return undefined
}

function lastTest(snapshot: Snapshot, agent?: Agent): { test: NonNullable<RunEnd['test']>; time: number } | undefined {
  for (const run of snapshot.trajectory().toolRuns.toReversed()) {
    if (run.answerSeq === undefined || run.resultSeq === undefined) continue
    const answer = snapshot.event(run.answerSeq)
    // A subagent may start with a copy of its parent's history.
    if (answer.type !== 'assistant/message' || (answer.data.copied && snapshot.header.meta.subagentOf)) continue
    const call = toolCallsOf(answer.data.message).find(({ id }) => id === run.callId)
    const result = snapshot.event(run.resultSeq)
    if (!call || result.type !== 'tool/result') continue
    const { content, isError } = result.data.message
    const test = testRunOf(call, { text: textOf(content), isError }, Boolean(agent && !agent.hidesExitCodes))
    if (test) return { test: { ...test, step: stepName(run) }, time: result.time }
  }
  return undefined
}

/** `sessions` are those of one run, the main one first. */
export function endOf([main, ...linked]: readonly Snapshot[], agent?: Agent): RunEnd {
  const tests = [main!, ...linked].flatMap((snapshot) => {
    const found = lastTest(snapshot, agent)
    return found ? { ...found, session: snapshot === main ? undefined : snapshot.id } : []
  })
  const last = tests.toSorted((a, b) => b.time - a.time)[0]
  return defined({
    agent: agent?.name,
    steps: main!.trajectory().steps.length,
    answer: lastAnswer(main!),
    test: last && defined({ ...last.test, session: last.session }),
  })
}
