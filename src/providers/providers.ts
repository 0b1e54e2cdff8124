// The providers that dsl knows.
import { DslError } from '../model/errors.ts'
import type { ProviderFormat } from '../model/wire.ts'
import type { AnthropicBody } from './anthropic/body.ts'
import { anthropic } from './anthropic/provider.ts'
import type { GeminiBody } from './gemini/body.ts'
import { gemini } from './gemini/provider.ts'
import type { ChatBody } from './openai/body.ts'
import { openai } from './openai/provider.ts'
import type { Provider, Vendor } from './provider.ts'
import type { ResponsesBody } from './responses/body.ts'
import { responses } from './responses/provider.ts'

/** The body that each format's `request` gives. It fits that provider's SDK, on which dsl does not depend. */
export interface RequestBodies {
  openai: ChatBody
  anthropic: AnthropicBody
  responses: ResponsesBody
  gemini: GeminiBody
}

/** Whole, or one piece of a stream. */
export type GeminiResponse = { candidates?: readonly object[]; usageMetadata?: object }

/** A whole response, as an SDK returns it. */
export type ProviderResponse =
  | { choices: readonly { message: object }[] }
  | { type: 'message'; role: 'assistant'; content: readonly { type: string }[] }
  | { object: 'response'; output: readonly object[] }
  | GeminiResponse

/** One event of a stream, as an SDK returns it. */
export type ProviderStreamEvent =
  | { choices: readonly { delta: object }[] }
  | { type: `message_${string}` | `content_block_${string}` | `response.${string}` | 'ping' | 'keepalive' | 'error' }
  | GeminiResponse

export const PROVIDERS: readonly Provider[] = [openai, anthropic, responses, gemini]

export const VENDORS: readonly Vendor[] = [...new Set(PROVIDERS.map(({ vendor }) => vendor))]

export function providerFor(format: ProviderFormat): Provider {
  const provider = PROVIDERS.find((one) => one.format === format)
  if (provider) return provider
  throw new DslError('USAGE', `"${String(format)}" is no request format`, {
    remedy: `Use ${PROVIDERS.map((one) => one.format).join(', ')}.`,
  })
}
