// Holds an ATIF export against the log that it was made from.
import { expect } from 'vitest'
import { pricedCharges } from '../../src/cli/commands/export.ts'
import { exportedSessions, EXPORTS } from '../../src/export/formats.ts'
import { atifProblems, contextBefore, trajectoriesIn } from './atif.js'

/** The export, which must be valid. */
export function atifOf(store, id, masks = false) {
  const pieces = EXPORTS.atif.write(exportedSessions(store, id, masks), { store, charges: pricedCharges })
  const document = JSON.parse([...pieces].join(''))
  expect(atifProblems(document), id).toEqual([])
  return document
}

function argumentsIn(text) {
  try {
    const value = JSON.parse(text || '{}')
    return value?.constructor === Object ? value : { input: text }
  } catch {
    return { input: text }
  }
}

/** A placeholder stands on a line of its own. Its wording is tested apart. */
const plain = (text) => text.replace(/^\[[^\n]*\]$/gm, '[]')

/** A request as `contextBefore` gives it. ATIF puts results straight after their call, and the system prompt anywhere. */
function expectedContext({ system, messages }) {
  const context = system ? [{ role: 'system', text: system }] : []
  let answer
  for (const { role, content, toolCallId, unsent } of messages) {
    if (unsent) continue
    const isAnswer = role === 'assistant'
    const spoken = content.filter(({ type }) => !(isAnswer && (type === 'reasoning' || type === 'tool-call')))
    const text = spoken.map((block) => block.text ?? '[]').join('\n')
    const calls = content.filter(({ type }) => isAnswer && type === 'tool-call')
    if (role === 'tool' && answer?.awaited.delete(toolCallId)) {
      context.splice(answer.end++, 0, { role, text, callId: toolCallId || '#1' })
      continue
    }
    // One of the shared logs has a call without an id.
    const made = calls.map((call) => [call.id || '#1', call.name, argumentsIn(call.arguments)])
    const source = { assistant: 'agent', developer: 'system', tool: 'environment' }[role] ?? role
    if (text !== '' || made.length > 0 || role === 'tool')
      context.push({ role: source, text, calls: made.length > 0 ? made : undefined })
    if (isAnswer) answer = { end: context.length, awaited: new Set(calls.map(({ id }) => id)) }
  }
  return context
}

/** The summaries in a boundary's observation have no role, and come before the instructions that the log has first. */
function comparable(context, summaries) {
  const all = context.map((one) => ({ ...one, text: plain(one.text) }))
  const instructions = all.filter(({ role }) => role === 'system')
  const rest = all.filter(({ role }) => role !== 'system')
  return summaries === 0
    ? all
    : [...instructions, ...rest.map((one, index) => (index < summaries ? { text: one.text } : one))]
}

async function expectContext(log, at, steps, index) {
  const boundary = steps.slice(0, index).findLast((step) => step.extra?.context_management)
  const summaries = boundary?.observation?.results.length ?? 0
  const expected = comparable(expectedContext(await log.request({ at })), summaries)
  expect(comparable(contextBefore(steps, index), summaries), `${log.id} at ${at}`).toEqual(expected)
}

/** Each model call has one step, which saw what the call saw. Returns the number of calls. */
export async function expectTrueContexts(store, document) {
  let calls = 0
  for (const { trajectory_id: id, steps } of trajectoriesIn(document)) {
    const log = await store.get(id)
    const { attempts, seq } = await log.trajectory()
    const finished = attempts.filter(({ endSeq }) => endSeq !== undefined)
    const indexes = steps.flatMap((step, index) => (step.extra?.position ? index : []))
    expect(indexes.map((index) => steps[index].extra.seq)).toEqual(finished.map(({ endSeq }) => endSeq))
    for (const [nth, { requestSeq }] of finished.entries()) await expectContext(log, requestSeq, steps, indexes[nth])
    await expectContext(log, seq, steps, steps.length)
    calls += finished.length
  }
  return calls
}
