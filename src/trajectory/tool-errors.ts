// Decides whether a tool run has failed. Every count and every view of failed runs goes by this file.
import { outcomeOf } from '../actions/outcome.ts'
import { madeUpCode } from '../fold/closers.ts'
import type { SessionEventMap } from '../model/events.ts'
import { asObject } from '../model/json.ts'
import { textOf } from '../model/messages.ts'
import type { LoggedCall } from './step-calls.ts'

export const FAILED = 'failed'

/** The `error` of a tool run. `findCall` may have to read the log, so it is called only if the answer depends on it. */
export function toolErrorOf(
  data: SessionEventMap['tool/result'],
  findCall: () => LoggedCall | undefined,
): string | undefined {
  const madeUp = madeUpCode(data)
  if (madeUp) return madeUp
  const { content, isError } = data.message
  // opencode does not tell its model a command's exit code, so its import keeps that beside the message.
  const { exit } = asObject(data.meta)
  if (isError || (typeof exit === 'number' && exit !== 0)) return FAILED
  const call = findCall()
  return call && (call.isReportedFailed || outcomeOf(call, { text: textOf(content), isError }).failed)
    ? FAILED
    : undefined
}
