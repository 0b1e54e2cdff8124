// Gemini's generateContent.
import { isObject } from '../../model/json.ts'
import { toolCallsOf } from '../../model/messages.ts'
import type { Memory, Provider } from '../provider.ts'
import { COMMON_SETTINGS } from '../rendering.ts'
import { decodeFrame, decodeItems, portableTools, splitTools } from './decode.ts'
import { callsIn, camel, listOf } from './parts.ts'
import { joinTools, rendering } from './request.ts'
import {
  answerPartsOf,
  collected,
  collector,
  decodeAnswer,
  decodeUsage,
  encodeAnswer,
  encodeStream,
  isResponse,
  wholeResponse,
  tierWords,
} from './response.ts'

/** Vertex has such paths too, under a publisher. */
const ENDPOINT = /(?<=(?<!\/publishers\/[^/]+)\/(?:models|tunedModels)\/)([^/:]+)(?=:(generate|streamGenerate)Content$)/

/** Clients add ids to the calls that came without, and drop the ids that came. Each call keeps the one that it was logged with. */
function callMemory(): Memory {
  const madeFor = new Map<string | undefined, string>()
  /** The ids of equal calls, in the order of the conversation that last had one. */
  const idsOf = new Map<string, string[]>()
  return {
    recall: async () => [],
    remember(response, messages) {
      for (const { given, made } of callsIn(answerPartsOf(wholeResponse(response) ?? {}))) {
        madeFor.set(given ?? made, made)
        idsOf.set(
          made,
          messages()
            .flatMap(toolCallsOf)
            .flatMap(({ id }) => (madeFor.get(id) === made ? id : [])),
        )
      }
    },
    callIds() {
      const met = new Map<string, number>()
      return (given, made) => {
        const [ids = [], nth = 0] = [idsOf.get(made), met.get(made)]
        met.set(made, nth + 1)
        return madeFor.has(given) ? given : (ids[nth] ?? ids.at(-1))
      }
    },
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
  tierWords,
  usageIn: (body) => collected([body].flat()).usage,
  collector,
  encodeAnswer,
  encodeStream,
  isStreamEvent: isResponse,
  isOwnBlock: (block) =>
    block.type === undefined &&
    (isObject(block.args) ||
      ['text', 'functionCall', 'functionResponse', 'inlineData', 'fileData'].some((key) => key in block)),
}
