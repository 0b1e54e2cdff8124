// Reads and writes the responses of Gemini's generateContent. A stream is a row of responses, each with the next parts.
import * as v from 'valibot'
import type { StreamChunk } from '../../model/events.ts'
import { asList, asObject, asText, defined, type Fields, isObject } from '../../model/json.ts'
import type { Usage } from '../../model/messages.ts'
import { tierAmong } from '../../trajectory/tiers.ts'
import { echoOf, fitting, optionalCount } from '../decoding.ts'
import type { Answer, Collector, Provider } from '../provider.ts'
import { allInput, NO_USAGE, usageFromAllInput } from '../usage.ts'
import { blocksIn, callsIn } from './parts.ts'
import { answerParts, ownSignature } from './request.ts'

const FILTERED = /SAFETY|BLOCKLIST|PROHIBITED_CONTENT|SPII|RECITATION/

const Counts = v.object({
  promptTokenCount: optionalCount,
  toolUsePromptTokenCount: optionalCount,
  cachedContentTokenCount: optionalCount,
  candidatesTokenCount: optionalCount,
  thoughtsTokenCount: optionalCount,
})

/**
 * The prompt's count has the cached tokens, but not what Google's own tools added. The answer's leaves out the
 * thoughts, unless the total shows otherwise.
 */
export function decodeUsage(usage: unknown): Usage | undefined {
  const counts = fitting(Counts, usage)
  if (typeof (counts?.promptTokenCount ?? counts?.candidatesTokenCount) !== 'number') return undefined
  const {
    promptTokenCount: prompt,
    toolUsePromptTokenCount: tools,
    candidatesTokenCount: said,
    thoughtsTokenCount: thought,
  } = counts!
  const { totalTokenCount: total } = asObject(usage)
  const [input, answer, thoughts] = [(prompt ?? 0) + (tools ?? 0), said ?? 0, thought ?? 0]
  const hasThoughts = answer >= thoughts && total === input + answer
  return usageFromAllInput({
    inputTokens: input,
    outputTokens: hasThoughts ? answer : answer + thoughts,
    cacheReadTokens: counts!.cachedContentTokenCount,
    reasoningTokens: thought,
    serviceTier: tierAmong(...tierWords(usage)),
  })
}

/** Vertex AI names the tier as a type of traffic, such as `ON_DEMAND_FLEX`. */
export function tierWords(usage: unknown): unknown[] {
  const { serviceTier, trafficType } = asObject(usage)
  return [serviceTier, asText(trafficType).replace(/^(?:ON_DEMAND|TRAFFIC_TYPE)_/, '')]
}

export function isResponse({ candidates, promptFeedback, usageMetadata }: Fields): boolean {
  return Array.isArray(candidates) || isObject(promptFeedback) || isObject(usageMetadata)
}

/** Of several answers, the first is the one that is logged. */
function candidateOf({ candidates }: Fields): Fields {
  return asObject(asList(candidates).find((one) => !asObject(one).index))
}

const partsIn = (response: Fields): Fields[] => asList(asObject(candidateOf(response).content).parts).filter(isObject)

/** A part with a signature must stay a part of its own. */
function isBareText({ text, thought: _thought, ...others }: Fields): boolean {
  return typeof text === 'string' && Object.keys(others).length === 0
}

export function collector(): Collector {
  const parts: Fields[] = []
  let whole: Fields = {}
  let finishReason: unknown
  return {
    // No event marks the end, and some models give a finish reason with each.
    ended: false,
    result() {
      const isWhole = finishReason || asObject(whole.promptFeedback).blockReason
      return isWhole
        ? { ...whole, usageMetadata: this.usage, candidates: [{ content: { parts }, finishReason }] }
        : undefined
    },
    take(data) {
      if (data.error) this.error = asText(asObject(data.error).message) || 'the stream reported an error'
      whole = { ...whole, ...echoOf(data) }
      finishReason = candidateOf(data).finishReason ?? finishReason
      // A later count of zero corrects nothing.
      const counts = Object.entries(asObject(data.usageMetadata)).filter(
        ([key, count]) => count || !(key in asObject(this.usage)),
      )
      if (decodeUsage(data.usageMetadata)) this.usage = { ...asObject(this.usage), ...Object.fromEntries(counts) }
      return partsIn(data).flatMap((part): StreamChunk[] => {
        const last = parts.at(-1)
        const goesOn = last && isBareText(last) && isBareText(part) && !last.thought === !part.thought
        if (goesOn) last.text = asText(last.text) + asText(part.text)
        else parts.push({ ...part })
        const index = parts.length - 1
        if (part.text)
          return [{ type: part.thought ? 'reasoning-delta' : 'text-delta', index, text: asText(part.text) }]
        const call = isObject(part.functionCall) && callsIn(parts).at(-1)
        return call
          ? [
              {
                type: 'tool-call-delta',
                index,
                id: call.given ?? call.made,
                name: call.name,
                argumentsDelta: call.input,
              },
            ]
          : []
      })
    },
  }
}

export function collected(responses: unknown[]): Collector {
  const pieces = collector()
  for (const piece of responses) pieces.take(asObject(piece))
  return pieces
}

/** Without `alt=sse`, a stream comes as one list. */
export function wholeResponse(value: unknown): Fields | undefined {
  if (!Array.isArray(value)) return isObject(value) && isResponse(value) ? value : undefined
  const pieces = collected(value)
  return pieces.error ? undefined : pieces.result()
}

export const answerPartsOf = (response: Fields): Fields[] => partsIn(response).map(echoOf)

export const decodeAnswer: Provider['decodeAnswer'] = (value, context) => {
  const response = wholeResponse(value)
  const isBlocked = Boolean(asObject(response?.promptFeedback).blockReason)
  if (!response || (!isBlocked && asList(response.candidates).length === 0)) return undefined
  const parts = answerPartsOf(response).filter((part) => !isBareText(part) || part.text)
  // The ids here are the answer's own, whatever an earlier one had.
  const content = blocksIn(parts, { blob: context.blob }, true)
  const reason = asText(candidateOf(response).finishReason)
  const ending = content.some(({ type }) => type === 'tool-call') ? 'tool-calls' : 'stop'
  const early = isBlocked || FILTERED.test(reason) ? 'content_filter' : reason.replace('MAX_TOKENS', 'max-tokens')
  return {
    id: asText(response.responseId),
    model: asText(response.modelVersion),
    content,
    usage: decodeUsage(response.usageMetadata),
    finish: /^(STOP|FUNCTION_CALL|)$/.test(early) ? ending : early,
    echo: { format: 'gemini', items: parts.length > 0 ? [{ role: 'model', parts }] : [] },
  }
}

function encodedParts({ content, echo }: Answer): Fields[] {
  if (echo) return echo.items.flatMap(({ parts }) => asList(parts).map(asObject))
  const said = content.filter(({ type }) => type !== 'image' && type !== 'file')
  return answerParts(said, () => new Uint8Array(), ownSignature)
}

function responseWith(parts: Fields[], { id, model, finish, usage = NO_USAGE }: Answer, isLast: boolean): Fields {
  const { outputTokens, reasoningTokens = 0, cacheReadTokens } = usage
  const finishReason = { 'max-tokens': 'MAX_TOKENS', content_filter: 'SAFETY' }[finish] ?? 'STOP'
  const usageMetadata = defined({
    promptTokenCount: allInput(usage),
    cachedContentTokenCount: cacheReadTokens || undefined,
    candidatesTokenCount: Math.max(outputTokens - reasoningTokens, 0),
    thoughtsTokenCount: reasoningTokens || undefined,
    totalTokenCount: allInput(usage) + outputTokens,
  })
  const candidate = { content: { role: 'model', parts }, index: 0, ...(isLast && { finishReason }) }
  return { candidates: [candidate], ...(isLast && { usageMetadata }), modelVersion: model, responseId: id }
}

export const encodeAnswer: Provider['encodeAnswer'] = (answer) => responseWith(encodedParts(answer), answer, true)

export const encodeStream: Provider['encodeStream'] = (answer, pieces) => {
  const parts = encodedParts(answer).flatMap((part) =>
    isBareText(part) ? pieces(asText(part.text)).map((text) => ({ ...part, text })) : [part],
  )
  const events = parts.length > 0 ? parts.map((part) => [part]) : [[]]
  return events.map((own, at) => ({ data: responseWith(own, answer, at === events.length - 1) }))
}
