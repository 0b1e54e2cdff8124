// Makes the HTTP response that a replay serves.
import { isUtf8 } from 'node:buffer'
import { setTimeout as sleep } from 'node:timers/promises'
import { createParser } from 'eventsource-parser'
import type { SessionEvent } from '../model/events.ts'
import { addTo, asObject, asText, isObject, mapStrings, sameJson, tryParseJson } from '../model/json.ts'
import { deltaText } from '../model/stream.ts'
import type { ResponseWire } from '../model/wire.ts'
import type { ServerEvent } from '../providers/provider.ts'
import { providerFor } from '../providers/providers.ts'
import { answerItems } from '../providers/recorded.ts'
import { fill } from '../providers/template.ts'
import { finishOf } from '../trajectory/model-calls.ts'
import { usageOf } from '../trajectory/usage.ts'
import { keptHeaders, type WireRequest } from './http-call.ts'
import { recordedBody } from './comparer.ts'
import { frameText, unpackFrames } from './response-wire.ts'
import type { RecordedCall, RecordedEvent } from './recorded-run.ts'

/** Translates the events of a stream, or one body, for the current run. */
type Translate = <T>(values: T[]) => T[]

/** How much longer than in the recording an agent may take to give up on a call. */
const ABORT_GRACE_MS = 5000

/**
 * Builds the status and headers of a response. A log is untrusted, so only known headers with plain values are sent.
 * The retry delay is cut, since a replay need not wait. But an agent that gave up may have done so because of the delay.
 */
function responseInit(status: unknown, logged: unknown, wasRetried = true): ResponseInit {
  const plain = Object.entries(asObject(logged)).filter(
    ([name, value]) => /^[a-z-]+$/.test(name) && typeof value === 'string' && /^[ -~]*$/.test(value),
  )
  const code =
    Number.isInteger(status) && (status as number) >= 200 && (status as number) < 600 ? (status as number) : 500
  const kept = keptHeaders(new Headers(plain as [string, string][]))
  const noDelay = { 'retry-after-ms': '1', ...('retry-after' in kept && { 'retry-after': '0' }) }
  return { status: code, headers: { ...kept, ...(code >= 400 && wasRetried && noDelay) } }
}

/** Codex and pi also read the delay from the words of an error. */
function withoutDelay(text: string): string {
  return text.replace(/(?<=(?:try again|retry) in )[\d.]+ ?(?:ms|s|seconds?)\b/gi, '1ms')
}

/**
 * Fails as the recorded call failed. A call that the agent aborted in the recording stays silent until the agent aborts
 * it again.
 */
async function cutOff(cut: ResponseWire['cut'], tookMs: number | undefined, signal: AbortSignal): Promise<never> {
  const waitMs = cut === 'aborted' ? Math.min(tookMs ?? 0, 600_000) + ABORT_GRACE_MS : 10
  await sleep(waitMs, undefined, { signal }).catch(() => {})
  throw signal.aborted
    ? signal.reason
    : new TypeError('fetch failed', { cause: new Error('the recorded call was cut off here') })
}

function streamOf(
  pieces: (string | Uint8Array)[],
  signal: AbortSignal,
  after?: (signal: AbortSignal) => Promise<never>,
): ReadableStream<Uint8Array> {
  const rest = pieces.values()
  const cancelled = new AbortController()
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    signal.throwIfAborted()
    const { done, value } = rest.next()
    if (!done) return controller.enqueue(Buffer.from(value))
    await after?.(AbortSignal.any([signal, cancelled.signal]))
    controller.close()
  }
  return new ReadableStream({ pull, cancel: () => cancelled.abort() }, { highWaterMark: 0 })
}

function eventTexts(frames: ServerEvent[], translate: Translate): string[] {
  const data = translate(frames.map((frame) => frame.data))
  return frames.map(({ event }, at) => frameText({ event, data: data[at]! }))
}

async function fromWire(
  recorded: RecordedCall,
  { data }: SessionEvent<'response/wire'>,
  prepare: Translate,
  signal: AbortSignal,
): Promise<Response> {
  const { status, headers, body, text, stream, cut } = data
  const init = responseInit(status, headers, recorded.wasRetried)
  const ending = cut && ((stop: AbortSignal) => cutOff(cut, recorded.attempt.ms, stop))
  // Of an answer that is no stream, the agent has had the headers only if blank lines came first.
  if (ending && !stream)
    return /^\s/.test(asText(text)) ? new Response(streamOf(['\n'], signal, ending), init) : ending(signal)
  const translate: Translate = (values) =>
    recorded.wasRetried ? mapStrings(prepare(values), withoutDelay) : prepare(values)
  const holder = {
    request: recordedBody(recorded) ?? {},
    content: recorded.outcome.type === 'assistant/message' ? recorded.outcome.data.message.content : [],
  }
  const readBlob = recorded.snapshot.blob.bind(recorded.snapshot)
  if (stream) {
    const texts = eventTexts(unpackFrames(stream, holder, readBlob), translate)
    return new Response(streamOf(texts, signal, ending), init)
  }
  return new Response(body === undefined ? text : JSON.stringify(translate([fill(body, holder, readBlob)])[0]), init)
}

/** Translates a recorded body, and returns the original bytes if the body has nothing to translate. */
function translatedBytes(bytes: Buffer, mediaType: string, translate: Translate): Uint8Array | string {
  if (!isUtf8(bytes)) return bytes
  const text = bytes.toString()
  const frames: ServerEvent[] = []
  const onEvent = ({ event, data }: { event?: string; data: string }): void => {
    const json = tryParseJson(data)
    frames.push({ event, data: isObject(json) ? json : data })
  }
  if (mediaType.includes('text/event-stream')) {
    createParser({ onEvent }).feed(`${text}\n\n`)
    const texts = eventTexts(frames, translate)
    return sameJson(texts, frames.map(frameText)) ? bytes : texts.join('')
  }
  const json = tryParseJson(text)
  if (json === undefined) return translate([text])[0]!
  const [translated] = translate([json])
  return sameJson(json, translated) ? bytes : JSON.stringify(translated)
}

/** Builds the response to a call other than a model call. */
export function respondOther(
  { event: { data }, snapshot }: RecordedEvent<'http/exchange'>,
  translate: Translate,
  signal: AbortSignal,
): Response {
  const { body, status, headers, cut } = data
  const init = responseInit(status, headers)
  if (body.bytes === 0 && !cut) return new Response(null, init)
  const bytes = translatedBytes(snapshot.blob(body), body.mediaType, translate)
  return new Response(streamOf([bytes], signal, cut && ((stop) => cutOff(cut, 0, stop))), init)
}

/**
 * Returns a function that splits a block's text into its logged deltas. If the deltas do not add up to the text, the
 * block is sent in one piece.
 */
function piecesOf({ chunks }: RecordedCall): (text: string) => string[] {
  const blocks = new Map<unknown, string[]>()
  for (const { chunk } of chunks) {
    const text = deltaText(chunk)
    if (chunk.type === 'block-start') blocks.delete(chunk.index)
    else if (text !== undefined && 'index' in chunk) addTo(blocks, chunk.index, text)
  }
  return (text) => [...blocks.values()].find((pieces) => pieces.join('') === text) ?? [text]
}

/**
 * Builds the response to a model call as it was recorded. If the log has no wire data, the answer is encoded as the
 * provider would have sent it.
 */
export async function respond(
  recorded: RecordedCall,
  { format, body }: WireRequest,
  translate: Translate,
  signal: AbortSignal,
): Promise<Response> {
  if (recorded.wire) return fromWire(recorded, recorded.wire, translate, signal)
  const { outcome } = recorded
  if (outcome.type === 'request/failed') {
    if (outcome.data.status === undefined) return cutOff('broken', 0, signal)
    const error = { type: 'api_error', message: outcome.data.error.message, code: outcome.data.error.code }
    return Response.json({ type: 'error', error }, responseInit(outcome.data.status, {}))
  }
  const { message } = outcome.data
  const items = answerItems({ event: outcome, message }, format, (ref) => recorded.snapshot.blob(ref))
  const answer = {
    id: `replay_${outcome.seq}`,
    model: asText(body.model),
    content: message.content,
    usage: usageOf(outcome),
    finish: finishOf(outcome.data),
    echo: items && { format, items },
  }
  if (body.stream !== true) {
    const whole = translate([providerFor(format).encodeAnswer(answer)])
    return Response.json(body.stream === 'list' ? whole : whole[0])
  }
  return new Response(
    streamOf(eventTexts(providerFor(format).encodeStream(answer, piecesOf(recorded)), translate), signal),
    {
      headers: { 'content-type': 'text/event-stream' },
    },
  )
}
