// Gemini's generateContent.
import { isObject } from '../../model/json.ts'
import type { Memory, Provider } from '../provider.ts'
import { COMMON_SETTINGS } from '../rendering.ts'
import { decodeFrame, decodeItems, portableTools, splitTools } from './decode.ts'
import { callsIn, camel, listOf } from './parts.ts'
import { joinTools, rendering } from './request.ts'
import {
  answerPartsOf,
  collector,
  decodeAnswer,
  decodeUsage,
  encodeAnswer,
  encodeStream,
  isResponse,
  wholeResponse,
} from './response.ts'

/** Vertex has such paths too, under a publisher. */
const ENDPOINT = /(?<=(?<!\/publishers\/[^/]+)\/(?:models|tunedModels)\/)([^/:]+)(?=:(generate|streamGenerate)Content$)/

/** Clients add ids to the calls that came without, and drop the ids that came. Each call keeps the one that it was logged with. */
function callMemory(): Memory {
  const [logged, byContent] = [new Set<string | undefined>(), new Map<string, string>()]
  return {
    recall: () => [],
    remember(response) {
      for (const { given, made } of callsIn(answerPartsOf(wholeResponse(response) ?? {}))) {
        logged.add(given ?? made)
        byContent.set(made, given ?? made)
      }
    },
    callId: (given, made) => (logged.has(given) ? given : byContent.get(made)),
  }
}

export const gemini: Provider = {
  format: 'gemini',
  vendor: {
    name: 'gemini',
    defaultBase: 'https://generativelanguage.googleapis.com',
    baseVariable: 'GOOGLE_GEMINI_BASE_URL',
    keyVariable: 'GEMINI_API_KEY',
    // Its clients add the version themselves.
    apiPath: (basePath, from) => (from === 'flag' ? basePath.replace(/\/v1(beta)?$/, '') : basePath),
    resourcePath: (path) => path,
  },
  endpoint: ENDPOINT,
  inUrl: {
    read({ pathname, searchParams }, body) {
      const [, model, method] = ENDPOINT.exec(pathname)!
      const stream = method === 'streamGenerate' && (searchParams.get('alt') === 'sse' || 'list')
      return { ...body, contents: listOf(body.contents), model, ...(stream && { stream }) }
    },
    withModel: (pathname, model) => pathname.replace(ENDPOINT, () => encodeURIComponent(model)),
  },
  listKey: 'contents',
  partsKey: 'parts',
  settingNames: { ...COMMON_SETTINGS, topP: 'topP', maxTokens: 'maxOutputTokens', stop: 'stopSequences' },
  memory: callMemory,
  heldPart: (body) => (camel(body).cachedContent ? 'the cached content that the request names' : undefined),
  ...rendering,
  groupedTools: { split: splitTools, join: joinTools },
  decodeFrame,
  decodeItems,
  portableTools,
  decodeAnswer,
  decodeUsage,
  collector,
  encodeAnswer,
  encodeStream,
  isStreamEvent: isResponse,
  isOwnBlock: (block) =>
    block.type === undefined &&
    (isObject(block.args) ||
      ['text', 'functionCall', 'functionResponse', 'inlineData', 'fileData'].some((key) => key in block)),
}
