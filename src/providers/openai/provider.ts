// OpenAI Chat Completions, with DeepSeek's `reasoning_content`.
import type { Provider } from '../provider.ts'
import { COMMON_SETTINGS } from '../rendering.ts'
import { collector } from './collector.ts'
import { decodeFrame, decodeItems, portableTools } from './decode.ts'
import { rendering } from './request.ts'
import { decodeAnswer, decodeUsage, encodeAnswer, encodeStream } from './response.ts'

/** Each of these has its data in a field of the same name. */
const OWN_BLOCKS = ['image_url', 'input_audio', 'file', 'refusal', 'function', 'custom']

export const openai: Provider = {
  format: 'openai',
  vendor: {
    name: 'openai',
    defaultBase: 'https://api.openai.com/v1',
    baseVariable: 'OPENAI_BASE_URL',
    keyVariable: 'OPENAI_API_KEY',
    otherBaseVariable: 'OPENAI_API_BASE',
    apiPath: (basePath, from) => (from === 'flag' && basePath === '' ? '/v1' : basePath),
    resourcePath: (path) => path,
  },
  endpoint: /\/chat\/completions$/,
  listKey: 'messages',
  settingNames: { ...COMMON_SETTINGS, maxTokens: 'max_tokens', stop: 'stop' },
  ...rendering,
  decodeFrame,
  decodeItems,
  portableTools,
  decodeAnswer,
  decodeUsage,
  tierWords: (_usage, body) => [body.service_tier],
  collector,
  encodeAnswer,
  encodeStream,
  isStreamEvent: ({ choices }) => Array.isArray(choices),
  isOwnBlock: (block) => OWN_BLOCKS.some((type) => block.type === type && type in block),
}
