import { DslError } from '../model/errors.ts'
import type { RequestHeader } from '../model/events.ts'
import { defined, type Fields, type JsonObject, mapStrings, omit } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import { anthropic } from './anthropic/request.ts'
import type { BlobReader, Dialect } from './dialect.ts'
import { openai } from './openai/request.ts'
import { pairCalls } from './pairing.ts'

const DIALECTS = { openai, anthropic }

export type ProviderFormat = keyof typeof DIALECTS

function frameOf(dialect: Dialect, header: RequestHeader): Fields {
  const named = Object.entries(omit(header.config, 'provider', 'reasoningEffort'))
  const settings = Object.fromEntries(named.map(([name, value]) => [dialect.settingNames[name] ?? name, value]))
  return { ...defined(dialect.frame(header)), ...settings }
}

/** A request as the body that a provider takes. */
export function renderRequest(
  request: RequestHeader & { messages: readonly Message[] },
  format: ProviderFormat,
  readBlob: BlobReader,
): JsonObject {
  if (!Object.hasOwn(DIALECTS, format)) {
    throw new DslError('USAGE', `"${format}" is no request format`, {
      remedy: `Use ${Object.keys(DIALECTS).join(' or ')}.`,
    })
  }
  const dialect = DIALECTS[format]
  const rendered = pairCalls(request.messages).map((message) => ({
    message,
    items: dialect.items(message, request.config, readBlob),
  }))
  const body = dialect.assemble(frameOf(dialect, request), rendered)
  // Providers answer half a surrogate pair with HTTP 400, on every later request too.
  return mapStrings(body, (text) => text.toWellFormed()) as JsonObject
}
