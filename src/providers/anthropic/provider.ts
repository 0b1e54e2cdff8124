// Anthropic Messages.
import { asObject, asText, isObject } from '../../model/json.ts'
import { conversationMemory } from '../memory.ts'
import type { Provider } from '../provider.ts'
import { COMMON_SETTINGS } from '../rendering.ts'
import { collector } from './collector.ts'
import { decodeFrame, decodeItems, portableTools } from './decode.ts'
import { rendering } from './request.ts'
import { decodeAnswer, decodeUsage, encodeAnswer, encodeStream, tierWords } from './response.ts'

const OWN_BLOCKS = new Set<unknown>(['tool_use', 'tool_result', 'thinking', 'redacted_thinking'])

export const anthropic: Provider = {
  format: 'anthropic',
  vendor: {
    name: 'anthropic',
    defaultBase: 'https://api.anthropic.com',
    baseVariable: 'ANTHROPIC_BASE_URL',
    keyVariable: 'ANTHROPIC_API_KEY',
    // Anthropic's SDK adds /v1 to its base URL, and Vercel's expects it there.
    apiPath: (basePath) => basePath.replace(/(\/v1)?$/, '/v1'),
    resourcePath: (path) => path.replace(/^\/v1(?=\/)/, ''),
  },
  endpoint: /(?<!\/threads\/[^/]+)\/messages$/,
  inEveryCall: '"messages"',
  listKey: 'messages',
  settingNames: { ...COMMON_SETTINGS, maxTokens: 'max_tokens', stop: 'stop_sequences' },
  movingKeys: ['thread'],
  memory: () => conversationMemory(({ thread }) => asObject(thread).previous_message_id),
  ...rendering,
  decodeFrame,
  decodeItems,
  portableTools,
  decodeAnswer,
  decodeUsage,
  tierWords,
  collector,
  encodeAnswer,
  encodeStream,
  isStreamEvent: ({ type }) => /^(message_|content_block_|ping$|error$)/.test(asText(type)),
  isOwnBlock: ({ type, source }) =>
    OWN_BLOCKS.has(type) || ((type === 'image' || type === 'document') && isObject(source)),
}
