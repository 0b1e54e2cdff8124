// Logs a call other than a model call, such as a request for embeddings, while its response passes through to the
// agent.
import { blobRef } from '../io/hash.ts'
import type { Session } from '../log/session.ts'
import { asObject, asText, defined, tryParseJson } from '../model/json.ts'
import type { BlobRef } from '../model/messages.ts'
import type { ResponseWire } from '../model/wire.ts'
import { PROVIDERS } from '../providers/providers.ts'
import { withHeldBody } from './held-body.ts'
import { type HttpCall, keptHeaders } from './http-call.ts'
import { isRealCredential, withoutTokens } from './never-stored.ts'

interface Listener {
  /** Gets the tokens that the response issues. */
  onTokens(issued: string[]): void
  /** Gets the body of a response that succeeded, once it is logged. */
  onBody(bytes: Buffer): Promise<void>
}

export class OtherExchange {
  readonly #session: Session
  readonly #call: HttpCall
  readonly #response: Response
  readonly #listener: Listener
  readonly #pieces: Uint8Array[] = []
  #finished: Promise<void> | undefined

  constructor(session: Session, call: HttpCall, response: Response, listener: Listener) {
    this.#session = session
    this.#call = call
    this.#response = response
    this.#listener = listener
  }

  /**
   * Returns an equivalent response that passes each chunk on as it arrives. The call is durable before the agent sees
   * the end of the body.
   */
  async tap(signal: AbortSignal): Promise<Response> {
    const { status, statusText, headers, body } = this.#response
    const reader = body?.getReader()
    const next = async (): Promise<Uint8Array | undefined> => {
      const piece = await reader?.read().catch(async (error: unknown) => {
        await this.finish(signal.aborted ? 'aborted' : 'broken')
        throw error
      })
      if (piece?.value) this.#pieces.push(piece.value)
      else await this.finish()
      return piece?.value
    }
    // JSON is read whole, because partial JSON is useless and the recorder must learn any token in it before the agent
    // can send that token.
    if (!reader || headers.get('content-type')?.startsWith('application/json'))
      return withHeldBody(this.#response, next)
    const stream = new ReadableStream<Uint8Array>({
      async pull(controller) {
        const piece = await next()
        if (piece) controller.enqueue(piece)
        else controller.close()
      },
      cancel: async (reason) => {
        await Promise.all([this.finish('aborted'), reader.cancel(reason)])
      },
    })
    return new Response(stream, { status, statusText, headers })
  }

  /** Logs the call and makes it durable. Later calls return the same promise. */
  finish(cut?: ResponseWire['cut']): Promise<void> {
    return (this.#finished ??= this.#log(cut))
  }

  /** Logs an unfinished call as aborted, because the recording is ending. */
  close(): Promise<void> {
    return this.finish('aborted')
  }

  async #log(cut: ResponseWire['cut']): Promise<void> {
    const { method, host, path, digests, json, scrub, isUnread } = this.#call
    const { ok, status } = this.#response
    const headers = scrub(keptHeaders(this.#response.headers))
    const bytes = Buffer.concat(this.#pieces.splice(0))
    const issued: string[] = []
    const answer = withoutTokens(tryParseJson(bytes.toString()), (token) => issued.push(token))
    const kept = issued.length > 0 ? Buffer.from(JSON.stringify(answer)) : bytes
    this.#listener.onTokens(issued.filter(isRealCredential))
    const request =
      json === undefined ? undefined : await this.#put(Buffer.from(JSON.stringify(json)), 'application/json')
    const body = await this.#put(ok ? kept : Buffer.from(scrub(kept.toString())), headers['content-type'])
    const paidTo = PROVIDERS.find(({ otherPaidEndpoint }) => otherPaidEndpoint?.test(path.split('?')[0]!))
    const usage = paidTo?.decodeUsage(asObject(answer).usage)
    const model = usage && (asText(asObject(json).model) || undefined)
    this.#session.append(
      'http/exchange',
      defined({
        method,
        host,
        path,
        digest: digests[0]!,
        request,
        status,
        headers,
        body,
        cut,
        usage,
        model,
        unread: isUnread || undefined,
      }),
    )
    await this.#session.flush()
    if (ok) await this.#listener.onBody(bytes)
  }

  async #put(bytes: Buffer, mediaType = 'application/octet-stream'): Promise<BlobRef> {
    const ref = blobRef(bytes, mediaType)
    await this.#session.writer.putBlobInBackground(ref, bytes)
    return ref
  }
}
