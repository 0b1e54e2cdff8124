// Logs the response to a model call on its way to the agent.
import { createParser } from 'eventsource-parser'
import { asObject, asText, isObject, tryParseJson } from '../model/json.ts'
import type { Usage } from '../model/messages.ts'
import { deltaText } from '../model/stream.ts'
import type { ResponseWire } from '../model/wire.ts'
import type { Answer, Collector, DecodeContext, Provider, ServerEvent } from '../providers/provider.ts'
import { providerFor } from '../providers/providers.ts'
import { abstract } from '../providers/template.ts'
import { withServedTier } from '../trajectory/tiers.ts'
import type { Conversation } from './conversation.ts'
import { withHeldBody } from './held-body.ts'
import { type HttpCall, keptHeaders } from './http-call.ts'
import { withoutKeys } from './never-stored.ts'
import { packFrames, responseRefs } from './response-wire.ts'

/** Logs the response to one model call while it passes through to the agent. */
export class Exchange {
  readonly conversation: Conversation
  /** The id of the response, which is set while the provider continues the response in the background. */
  backgroundId: string | undefined
  readonly #call: HttpCall
  readonly #context: DecodeContext
  readonly #onAnswer: (answer: Answer, body: unknown) => void
  readonly #frames: (ServerEvent & { delta?: string })[] = []
  readonly #provider: Provider
  readonly #collector: Collector
  readonly #parser = createParser({ onEvent: ({ event, data }) => this.#onEvent(event, data) })
  #head: Pick<ResponseWire, 'status' | 'headers'> = {}
  /** The body is collected here until it proves to be an event stream, because the content type is not reliable. */
  #text = ''
  #done = false

  constructor(
    conversation: Conversation,
    call: HttpCall,
    context: DecodeContext,
    onAnswer: (answer: Answer, body: unknown) => void,
  ) {
    this.conversation = conversation
    this.#call = call
    this.#context = context
    this.#onAnswer = onAnswer
    this.#provider = providerFor(call.model!.format)
    this.#collector = this.#provider.collector()
  }

  /**
   * Returns an equivalent response that logs each chunk before passing it on. The outcome is durable before the agent
   * has the whole response.
   */
  async tap(response: Response, signal: AbortSignal): Promise<Response> {
    const { status, statusText, headers, body } = response
    this.#head = { status, headers: keptHeaders(headers) }
    const cut = async (error: unknown): Promise<never> => {
      await this.finish(signal.aborted ? 'aborted' : 'broken')
      throw error
    }
    const mayStream =
      this.#isLabelled('text/event-stream') || (this.#call.model!.body.stream === true && !this.#isLabelled('json'))
    const reader = body?.getReader()
    const decoder = new TextDecoder()
    const next = async (): Promise<Uint8Array | undefined> => {
      const { value } = (await reader?.read().catch(cut)) ?? {}
      this.#feed(decoder.decode(value, { stream: Boolean(value) }), !value)
      // The agent may send its next request on seeing the last event, without waiting for the end of the body.
      if (!value || this.#collector.ended) await this.finish()
      return value
    }
    signal.addEventListener('abort', () => this.#abandon())
    if (!reader || !response.ok || !mayStream) return withHeldBody(response, next)
    const stream = new ReadableStream<Uint8Array>({
      async pull(controller) {
        const piece = await next()
        if (piece) controller.enqueue(piece)
        else controller.close()
      },
      cancel: (reason) => {
        this.#abandon()
        return reader.cancel(reason)
      },
    })
    return new Response(stream, { status, statusText, headers })
  }

  /** Logs the outcome and makes it durable. Later calls do nothing. */
  async finish(cut?: ResponseWire['cut']): Promise<void> {
    if (this.#done) return
    this.#done = true
    this.#logOutcome(cut)
    await this.conversation.session.flush()
  }

  /**
   * Handles the reply to the agent's poll of a background response. `text` is the response's body or its later events.
   */
  async poll(text: string): Promise<void> {
    const collector = this.#collector
    createParser({ onEvent: ({ data }) => collector.take(asObject(tryParseJson(data))) }).feed(`${text}\n\n`)
    const body = withoutKeys(asObject(tryParseJson(text) ?? collector.result()))
    const answer = this.#provider.decodeAnswer(body, this.#context)
    const hasFailed = body.status === 'failed' || body.status === 'cancelled'
    const message =
      (collector.ended && collector.error) ||
      (hasFailed && (asText(asObject(body.error).message) || `the response was ${asText(body.status)}`))
    if (!answer && !message) return
    this.backgroundId = undefined
    if (answer) this.#answer(answer, body)
    else
      this.conversation.fail(
        this.#head,
        { message: this.#call.scrub(message as string) },
        this.#failureUsage(body.usage ?? collector.usage, body),
      )
    await this.conversation.session.flush()
  }

  /** Logs an unfinished response as aborted, because the recording is ending. */
  async close(): Promise<void> {
    await this.finish('aborted')
    if (!this.backgroundId) return
    const message =
      this.#call.scrub(this.#collector.error) ??
      'the response was still running in the background when the recording ended'
    this.conversation.fail({ cut: 'aborted' }, { message }, undefined)
  }

  #isLabelled(type: string): boolean {
    return this.#head.headers?.['content-type']?.includes(type) ?? false
  }

  #feed(text: string, isLast: boolean): void {
    if (this.#frames.length === 0) this.#text += text
    if (this.#head.status! < 300) this.#parser.feed(isLast ? `${text}\n\n` : text)
  }

  #logOutcome(cut: ResponseWire['cut']): void {
    const { conversation } = this
    const { model, scrub } = this.#call
    const ok = this.#head.status! < 300
    const json = this.#frames.length > 0 ? undefined : withoutKeys(tryParseJson(this.#text))
    const isStream = this.#frames.length > 0 || (ok && json === undefined && this.#isLabelled('text/event-stream'))
    const { error, ended, usage = this.#provider.usageIn?.(json) ?? asObject(json).usage } = this.#collector
    const result = error ? undefined : (json ?? this.#collector.result())
    const answer = ok ? this.#provider.decodeAnswer(result, this.#context) : undefined
    const refs = responseRefs({ request: model!.body, content: answer?.content ?? [] }, conversation.readBlob)
    const wire: ResponseWire = { ...this.#head, cut }
    if (isStream) wire.stream = packFrames(this.#frames, refs)
    else if (json !== undefined) wire.body = abstract(json, refs)
    else if (this.#text) wire.text = this.#text
    if (answer) {
      conversation.received(wire)
      return this.#answer(answer, result)
    }
    conversation.received(scrub(wire))
    // An error in the stream does not always mean that the response failed, since the response may continue in the
    // background.
    if (ok && !(error && ended))
      this.backgroundId = this.#provider.backgroundId?.(model!.body, asObject(json ?? this.#frames[0]?.data))
    if (this.backgroundId) return
    const reported = error ?? asText(asObject(asObject(json).error).message)
    const ending = {
      aborted: 'the agent gave up on the call',
      broken: 'the connection failed',
      none: 'the response holds no answer',
    }
    conversation.fail(wire, { message: scrub(reported) || ending[cut ?? 'none'] }, this.#failureUsage(usage, json))
  }

  /** `counts` is the response's own usage object, of which `usage` is the decoded form. */
  #withTier(usage: Usage | undefined, counts: unknown, body: unknown): Usage | undefined {
    return withServedTier(usage, this.#provider.tierWords(counts, asObject(body)), this.#call.model!.body)
  }

  #failureUsage(counts: unknown, body: unknown): Usage | undefined {
    return this.#withTier(this.#provider.decodeUsage(counts), counts, body)
  }

  #answer(answer: Answer, body: unknown): void {
    const counts = this.#provider.usageIn?.(body) ?? asObject(body).usage
    this.conversation.answer({ ...answer, usage: this.#withTier(answer.usage, counts, body) })
    this.#onAnswer(answer, body)
  }

  /**
   * Logs the call as aborted. A write error has no caller to go to here, but it stops the writer, so `close` reports
   * it.
   */
  #abandon(): void {
    this.finish('aborted').catch(() => {})
  }

  #onEvent(event: string | undefined, text: string): void {
    if (this.#done) return
    const collector = this.#collector
    // Keys are removed from each event, because a response repeats the request's tools.
    const data = withoutKeys(tryParseJson(text))
    const chunks = isObject(data) ? collector.take(data) : []
    for (const chunk of chunks) this.conversation.chunk(chunk)
    this.#frames.push({
      event,
      data: isObject(data) ? JSON.parse(JSON.stringify(data)) : text,
      delta: (chunks[0] && deltaText(chunks[0])) || undefined,
    })
    collector.ended ||= text === '[DONE]'
  }
}
