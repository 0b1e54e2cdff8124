import { DslError } from '../model/errors.ts'
import type { ProviderFormat } from '../model/wire.ts'
import { dialect as anthropic } from './anthropic/request.ts'
import type { Dialect } from './dialect.ts'
import { dialect as openai } from './openai/request.ts'
import { dialect as responses } from './responses/request.ts'

const DIALECTS: Record<ProviderFormat, Dialect> = { openai, anthropic, responses }

export function providerFor(format: ProviderFormat): Dialect {
  if (Object.hasOwn(DIALECTS, format)) return DIALECTS[format]
  throw new DslError('USAGE', `"${format}" is no request format`, {
    remedy: `Use ${Object.keys(DIALECTS).join(', ')}.`,
  })
}
