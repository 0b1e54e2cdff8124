// What the Responses API keeps on its side: each output item, and the conversation up to each response.
import { asList, asObject, asText } from '../../model/json.ts'
import type { ContentBlock } from '../../model/messages.ts'
import { conversationMemory } from '../memory.ts'
import type { DecodeContext, Memory } from '../provider.ts'
import { outputBlocks } from './decode.ts'

export function responsesMemory(blob: DecodeContext['blob']): Memory {
  const items = new Map<string, readonly ContentBlock[]>()
  // A `conversation` is never known: it may have been filled by other calls.
  const { remember, recall } = conversationMemory((request) => request.conversation || request.previous_response_id)
  const referenced: Memory['referenced'] = (id) => items.get(id)
  return {
    referenced,
    recall,
    remember(response, messages, readLater) {
      for (const item of asList(asObject(response).output).map(asObject))
        items.set(asText(item.id), outputBlocks(item, { blob, referenced }))
      remember(response, messages, readLater)
    },
  }
}
