// OpenAI Responses.
import { asObject, asText } from '../../model/json.ts'
import { openai } from '../openai/provider.ts'
import type { Provider } from '../provider.ts'
import { COMMON_SETTINGS } from '../rendering.ts'
import { decodeFrame, decodeItems, portableTools } from './decode.ts'
import { responsesMemory } from './memory.ts'
import { rendering } from './request.ts'
import { collector, decodeAnswer, decodeUsage, encodeAnswer, encodeStream } from './response.ts'

const isRunning = (status: unknown): boolean => status === 'queued' || status === 'in_progress'

const OWN_BLOCKS = /^(?:input_(?:text|image|file)|output_text|(?:function|custom_tool)_call(?:_output)?)$/

export const responses: Provider = {
  format: 'responses',
  vendor: openai.vendor,
  endpoint: /\/responses$/,
  otherPaidEndpoint: /\/responses\/compact$/,
  backgroundId({ background }, start) {
    const { id, status } = asObject(start.response ?? start)
    return background === true && isRunning(status) ? asText(id) : undefined
  },
  listKey: 'input',
  settingNames: { ...COMMON_SETTINGS, maxTokens: 'max_output_tokens', stop: '' },
  movingKeys: ['previous_response_id'],
  memory: responsesMemory,
  heldPart: ({ prompt }) => (prompt ? 'the stored prompt that the request names' : undefined),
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
  isStreamEvent: ({ type }) => asText(type).startsWith('response.') || type === 'keepalive',
  isOwnBlock: ({ type, role, summary }) =>
    OWN_BLOCKS.test(asText(type)) ||
    (type === 'message' && role !== undefined) ||
    (type === 'reasoning' && Array.isArray(summary)),
}
