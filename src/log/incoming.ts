// The answer that a session is waiting for, from dsl's own chunks or from what a provider's SDK gives.
import { DslError } from '../model/errors.ts'
import type { SessionEvent, StreamChunk } from '../model/events.ts'
import { asObject, type Fields } from '../model/json.ts'
import { type Content, type ContentBlock, toBlocks, type Usage } from '../model/messages.ts'
import { refuseBareMessage, refuseForeignBlocks, refuseForeignUsage } from '../providers/foreign.ts'
import type { Answer, Collector, DecodeContext, Provider } from '../providers/provider.ts'
import { type ProviderResponse, PROVIDERS, type ProviderStreamEvent } from '../providers/providers.ts'
import { withServedTier } from '../trajectory/tiers.ts'

/** What `reply` takes. Nothing stands for the response that the stream's events add up to. */
type Reply = Content | ProviderResponse | undefined

const ENDS_AN_ATTEMPT = new Set(['step/start', 'request/sent', 'request/failed', 'assistant/message', 'session/rewind'])

function decoded(provider: Provider, body: unknown, blob: DecodeContext['blob'], settings: Fields): Answer | undefined {
  const answer = provider.decodeAnswer(body, { blob })
  if (!answer) return undefined
  const words = provider.tierWords(provider.usageIn?.(body) ?? asObject(body).usage, asObject(body))
  return { ...answer, usage: withServedTier(answer.usage, words, settings) }
}

export class Incoming {
  /** The chunks of this attempt. Its answer cites them. */
  seqs: number[] = []
  #stream: { provider: Provider; collector: Collector } | undefined

  /** Call with each event that the session logs. */
  follow({ type, seq }: SessionEvent): void {
    if (type === 'assistant/chunk') this.seqs.push(seq)
    if (!ENDS_AN_ATTEMPT.has(type)) return
    this.seqs = []
    this.#stream = undefined
  }

  /** The chunks that a piece of a stream stands for. Most of a provider's events hold no delta, and give none. */
  chunksIn(piece: StreamChunk | ProviderStreamEvent): StreamChunk[] {
    const event = asObject(piece)
    const provider = PROVIDERS.find((one) => one.isStreamEvent(event))
    if (provider) {
      this.#stream ??= { provider, collector: provider.collector() }
      return this.#stream.collector.take(event)
    }
    if (event.type === 'usage') refuseForeignUsage(event.usage as Usage)
    if (event.type === 'block-end') refuseForeignBlocks([event.block as ContentBlock])
    return [piece as StreamChunk]
  }

  /** What the provider's stream has counted so far. */
  usage(): Usage | undefined {
    return this.#stream?.provider.decodeUsage(this.#stream.collector.usage)
  }

  /** `blob` stores an image that the answer holds. `settings` are those of the request. */
  answerIn(reply: Reply, blob: DecodeContext['blob'], settings: Fields): Answer {
    if (typeof reply === 'string' || Array.isArray(reply)) {
      refuseForeignBlocks(reply)
      return { content: toBlocks(reply), finish: 'stop' }
    }
    if (reply === undefined) return this.#streamedAnswer(blob, settings)
    refuseBareMessage(reply)
    for (const provider of PROVIDERS) {
      const answer = decoded(provider, reply, blob, settings)
      if (answer) return answer
    }
    throw new DslError('USAGE', 'this is no text, no list of blocks, and no response with an answer in it', {
      remedy: 'Pass the whole response, as the SDK returns it. If the call failed, use fail().',
    })
  }

  #streamedAnswer(blob: DecodeContext['blob'], settings: Fields): Answer {
    const { provider, collector } = this.#stream ?? {}
    const answer = collector?.error ? undefined : provider && decoded(provider, collector!.result(), blob, settings)
    if (answer) return answer
    const problem = collector?.error
      ? `the stream failed: ${collector.error}`
      : "no provider's stream has come to its end"
    throw new DslError('USAGE', problem, {
      remedy: "Give chunk() every event of the SDK's stream before you call reply(). If the call failed, use fail().",
    })
  }
}
