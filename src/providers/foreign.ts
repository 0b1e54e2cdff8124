// Refuses a provider's own shapes where a helper wants dsl's. Taken as they are, they would be misread without a word.
import { DslError } from '../model/errors.ts'
import type { RequestHeader } from '../model/events.ts'
import { asList, asObject, asText, isCount, isObject } from '../model/json.ts'
import type { Content, ToolCall, Usage } from '../model/messages.ts'
import { PROVIDERS } from './providers.ts'

const PASS_THE_RESPONSE = 'Pass the whole response, as the SDK returns it, to reply().'

export function refuseForeignBlocks(content: Content): void {
  for (const block of asList(content).filter(isObject)) {
    const provider = PROVIDERS.find((one) => one.isOwnBlock(block))
    if (!provider) continue
    throw new DslError(
      'USAGE',
      `this ${asText(block.type) || 'untyped'} block is in the ${provider.format} format, and not in dsl's`,
      {
        remedy: `${PASS_THE_RESPONSE} Elsewhere, use dsl's blocks: text, reasoning, tool-call, image and file.`,
      },
    )
  }
}

/** A message has content too, and would pass for Anthropic's response. */
export function refuseBareMessage(response: unknown): void {
  const { role, stop_reason: reason } = asObject(response)
  if (role === undefined || reason !== undefined) return
  throw new DslError('USAGE', 'this is a message, and no response with an answer in it', { remedy: PASS_THE_RESPONSE })
}

export function refuseForeignUsage(usage: Usage | undefined): void {
  if (!usage || isCount(usage.inputTokens) || isCount(usage.outputTokens)) return
  throw new DslError('USAGE', 'this usage has no inputTokens or outputTokens', { remedy: PASS_THE_RESPONSE })
}

export function refuseForeignCall(call: ToolCall): void {
  if (!PROVIDERS.some((provider) => provider.isOwnBlock(asObject(call)))) return
  throw new DslError('USAGE', "this call is in a provider's format, and not in dsl's", {
    remedy: 'Pass one of the calls that reply() returned.',
  })
}

export function refuseForeignTools(tools: RequestHeader['tools']): void {
  if (
    !asList(tools).some(
      (tool) => isObject(tool) && ('input_schema' in tool || 'functionDeclarations' in tool || isObject(tool.function)),
    )
  )
    return
  throw new DslError('USAGE', "a tool is in a provider's format, so its schema would not be sent", {
    remedy: 'Give each tool as { name, description, parameters }.',
  })
}
