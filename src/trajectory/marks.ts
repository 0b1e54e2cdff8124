// What the trajectory needs of each event. A mark depends on nothing after its event, so a segment's marks are cached.
import type { Rewind } from '../fold/path.ts'
import { isMessageEvent, type LoggedMessage, messageOf, type SessionEvent, type StepRef } from '../model/events.ts'
import type { SessionHeader } from '../model/header.ts'
import { asCount, asObject, asText, defined } from '../model/json.ts'
import { toolCallsOf } from '../model/messages.ts'
import { chunksOf, deltaText, type EventFilter, notStream } from '../model/stream.ts'
import { type LoggedCall, type ReadEvents, StepCalls } from './step-calls.ts'
import { requestedTier } from './tiers.ts'
import { FAILED, toolErrorOf } from './tool-errors.ts'
import { isInstruction, type TitleMask, typedText } from './typed-text.ts'
import { type Tokens, usageOf } from './usage.ts'

/** The tokens that one event counts. */
export interface Charge {
  usage: Tokens
  /** Only a price depends on these four, so they are no part of any sum. */
  cacheWrite1hTokens?: number
  serviceTier?: string
  costUsd?: number
  /** The model that the answer names, which need not be the one that was asked. */
  answeredBy?: string
  /** Another session paid for them. */
  inherited: boolean
  messageId?: string
  /** They are no answer's own. `model` is given if it was another than the one in force. */
  aside?: { model?: string }
}

/** The model that a `request/header` names. */
export interface ModelName {
  model?: string
  provider?: string
}

/** What a `request/header` says that a price depends on. */
export interface ModelSettings extends ModelName {
  /** The service tier that the request asks for, if that is not the standard one. */
  requestedTier?: string
}

/** An `agent/subagent-spawned` event. */
export interface Spawn {
  seq: number
  session: string
  callId?: string
  tie?: string
  /** It is a call on the side, such as one for a title. */
  side?: true
}

/** Whose a prompt or a title is. */
interface Origin {
  /** The first seq of the fork that logged it. */
  ownFrom?: number
  /** An import found it in a fork's copy of another session. */
  copied?: true
}

type Meaning =
  | { kind: 'turn'; turn: number }
  | { kind: 'turn-end'; reason: string }
  | ({ kind: 'step' } & StepRef)
  | ({ kind: 'sent'; destination?: string } & StepRef)
  | ({
      kind: 'answer'
      calls: { id: string; name: string }[]
      error?: string
      firstTokenAt?: number
      copied?: true
    } & StepRef)
  | ({ kind: 'failure'; error: string } & StepRef)
  | ({ kind: 'call'; callId: string; name: string } & StepRef)
  | ({ kind: 'result'; callId: string; error?: string } & StepRef)
  | ({ kind: 'header' } & ModelSettings)
  | ({ kind: 'spawn' } & Omit<Spawn, 'seq'>)
  | ({
      kind: 'prompt'
      text: string
      /** It is the first prompt only if the model is called next. Until then it may be shown as that, or not. */
      wait?: 'shown' | 'hidden'
    } & Origin)
  | ({ kind: 'title'; text: string; generated?: true } & Origin)
  | { kind: 'checkpoint'; text: string }
  | { kind: 'rewind'; to: number }
  | { kind: 'surroundings'; cwd: string; agent?: string }
  | { kind: 'step-end' | 'token' | 'compaction' | 'end' | 'other' }

export type Mark = { seq: number; time: number; charge?: Charge } & Meaning

export type MarkOf<Kind extends Mark['kind']> = Mark & { kind: Kind }

export interface MarkOptions {
  /** It is passed in because this file also runs in a page, where the rules for credentials do not. */
  mask?: TitleMask
  /** Finds the call that a result answers. Without it, the wording of the result is not read. */
  callOf?: (result: SessionEvent<'tool/result'>) => LoggedCall | undefined
  /** The session that logged the events. Any before `firstOwnSeq` are inherited. */
  session?: { header: SessionHeader; firstOwnSeq: number }
}

function firstTokenAt(event: SessionEvent): number | undefined {
  return chunksOf(event).find(({ chunk }) => deltaText(chunk))?.time
}

function modelName({ data: { header, wire } }: SessionEvent<'request/header'>): ModelName {
  const text = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined)
  const recordedWith = wire?.format === 'responses' ? 'openai' : wire?.format
  return { model: text(header.config.model), provider: text(header.config.provider ?? recordedWith) }
}

/** A copy keeps the times of its original, so what is older than an imported fork is not the fork's own. */
function originOf({ seq, time }: SessionEvent, { session }: MarkOptions, hasOwnTime = true): Origin {
  if (!session || seq < session.firstOwnSeq) return {}
  const { header, firstOwnSeq } = session
  const isImportedFork = header.meta.import !== undefined && (firstOwnSeq > 0 || header.meta.forkOf !== undefined)
  const isOlder = hasOwnTime && time > 0 && time < header.createdAt
  return { ownFrom: firstOwnSeq || undefined, copied: (isImportedFork && isOlder) || undefined }
}

function promptMeaning(event: SessionEvent<'user/message'>, options: MarkOptions): Meaning | undefined {
  const { source, content } = event.data
  const isTyped = source.kind === 'user'
  const text = (isTyped || isInstruction(content)) && typedText(content, options.mask)
  if (!text) return undefined
  // A subagent's copy of its parent may end with a prompt that has no answer. Many slash commands never reach the model.
  const wait = options.session?.header.meta.subagentOf ? 'shown' : isTyped ? undefined : 'hidden'
  return { kind: 'prompt', text, wait, ...originOf(event, options) }
}

/** Imports of Claude Code keep the title's line, and dsh says who made a title in `source`. */
function titleMeaning(event: SessionEvent<'session/title'>, options: MarkOptions): Meaning {
  const { title, generated, copied } = event.data
  const [line, source] = [asObject(asObject(event.data).line), asObject(asObject(event.data).source)]
  const isGenerated =
    generated === true ||
    /^(?:ai-title|summary)$/.test(asText(line.type)) ||
    /^(?:provider|fallback)$/.test(asText(source.kind))
  // A line with no time of its own has that of the line before, which may be a copied one.
  const origin = { ...originOf(event, options, line.timestamp !== undefined), ...(copied && { copied }) }
  return { kind: 'title', text: options.mask?.(title) ?? title, generated: isGenerated || undefined, ...origin }
}

function messageMeaning(event: LoggedMessage, options: MarkOptions): Meaning | undefined {
  if (event.surfaceOp === 'hold') return undefined
  if (event.surfaceOp !== 'append') {
    const isRewrite = event.type === 'tool/result' || event.type === 'system/message'
    return isRewrite ? undefined : { kind: 'compaction' }
  }
  if (event.type === 'user/message') return promptMeaning(event, options)
  if (event.type === 'assistant/message') {
    const { turn, step, message, finish, copied } = event.data
    const calls = toolCallsOf(message).map(({ id, name }) => ({ id, name }))
    return {
      kind: 'answer',
      turn,
      step,
      calls,
      error: finish === 'error' ? 'failed' : undefined,
      firstTokenAt: firstTokenAt(event),
      copied,
    }
  }
  if (event.type !== 'tool/result') return undefined
  const { turn, step, message } = event.data
  const error = toolErrorOf(event.data, () => options.callOf?.(event))
  return { kind: 'result', turn, step, callId: message.toolCallId, error }
}

function meaningOf(event: SessionEvent, options: MarkOptions): Meaning | undefined {
  if (isMessageEvent(event)) return messageMeaning(event, options)
  const { type, data } = event
  switch (type) {
    case 'assistant/chunk':
      return deltaText(data.chunk) ? { kind: 'token' } : undefined
    case 'turn/start':
      return { kind: 'turn', turn: data.turn }
    case 'turn/end':
      return { kind: 'turn-end', reason: data.reason.kind }
    case 'step/start':
      return { kind: 'step', turn: data.turn, step: data.step }
    case 'step/end':
      return { kind: 'step-end' }
    case 'request/header':
      return { kind: 'header', ...modelName(event), requestedTier: requestedTier(data.header.config) }
    case 'request/sent':
      return { kind: 'sent', turn: data.turn, step: data.step, destination: data.destination }
    case 'request/failed':
      return { kind: 'failure', turn: data.turn, step: data.step, error: String(data.status ?? 'failed') }
    case 'tool/call':
      return { kind: 'call', turn: data.turn, step: data.step, callId: data.callId, name: data.name }
    case 'surface/set':
      return data.regrouped ? undefined : { kind: 'compaction' }
    case 'session/rewind':
      return { kind: 'rewind', to: data.to }
    case 'session/title':
      return titleMeaning(event, options)
    case 'session/end':
      return { kind: 'end' }
    case 'recording/surroundings':
      return { kind: 'surroundings', cwd: data.cwd, agent: data.agent }
    case 'checkpoint/created':
      return { kind: 'checkpoint', text: data.name }
    case 'agent/subagent-spawned':
      return { kind: 'spawn', session: data.session, callId: data.callId, tie: data.tie, side: data.side }
    default:
      return undefined
  }
}

function chargeOf(event: SessionEvent): Charge | undefined {
  const paid = usageOf(event)
  const usage = paid ?? usageOf(event, 'inheritedUsage')
  if (!usage) return undefined
  const { cacheWrite1hTokens, serviceTier, costUsd } = asObject(asObject(event.data).usage)
  const charge = {
    usage,
    cacheWrite1hTokens: asCount(cacheWrite1hTokens) || undefined,
    serviceTier: asText(serviceTier) || undefined,
    costUsd: typeof costUsd === 'number' && costUsd > 0 ? costUsd : undefined,
    inherited: !paid,
  }
  if (event.type === 'response/side-usage' || event.type === 'http/exchange')
    return {
      ...charge,
      messageId: asText(asObject(event.data).id) || undefined,
      aside: { model: asText(event.data.model) || undefined },
    }
  if (!isMessageEvent(event)) return charge
  const { id, source } = messageOf(event)
  return { ...charge, messageId: id, answeredBy: asText(source.model) || undefined }
}

export function markOf(event: SessionEvent, options: MarkOptions = {}): Mark | undefined {
  const meaning = meaningOf(event, options)
  const charge = chargeOf(event)
  if (!meaning && !charge) return undefined
  return { seq: event.seq, time: event.time, charge, ...(meaning ?? { kind: 'other' }) }
}

/** The marks of a stretch of log. Of each stream, only the first token is read. The last mark has the stretch's last time. */
export function marksOf(
  read: ReadEvents,
  { firstSeq, lastSeq }: { firstSeq: number; lastSeq: number },
  options: Omit<MarkOptions, 'callOf'> = {},
): Mark[] {
  const marks: Mark[] = []
  const calls = new StepCalls()
  const withCalls: MarkOptions = { ...options, callOf: (result) => calls.callOf(result, read) }
  const awaitsToken = (): boolean => marks.at(-1)?.kind !== 'token'
  let last: SessionEvent | undefined
  const wanted: EventFilter = (row) => notStream(row) || (awaitsToken() && row.type !== 'response/wire')
  for (const event of read(firstSeq, lastSeq, wanted)) {
    if (!notStream(event) && !awaitsToken()) continue
    calls.take(event)
    const mark = markOf(event, withCalls)
    if (mark) marks.push(mark)
    last = event
  }
  if (last && last.seq !== marks.at(-1)?.seq) marks.push({ seq: last.seq, time: last.time, kind: 'other' })
  return marks
}

export function rewindsOf(marks: readonly Mark[]): Rewind[] {
  return marks.filter((mark) => mark.kind === 'rewind').map(({ seq, to }) => [seq, to])
}

/** The seqs of the results of tool runs that failed. */
export function failedResultsOf(marks: readonly Mark[]): Set<number> {
  return new Set(marks.filter((mark) => mark.kind === 'result' && mark.error === FAILED).map(({ seq }) => seq))
}

export function spawnsOf(marks: readonly Mark[]): Spawn[] {
  return marks
    .filter((mark) => mark.kind === 'spawn')
    .map(({ seq, session, callId, tie, side }) => defined({ seq, session, callId, tie, side }))
}
