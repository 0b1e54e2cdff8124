// The conversations that a provider keeps on its side, each under the id of its last response.
import { asObject, type Fields } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import type { Memory } from './provider.ts'

/** `previousOf` gives the id that a request goes on from. */
export function conversationMemory(previousOf: (request: Fields) => unknown): Memory {
  const conversations = new Map<unknown, Message[]>()
  return {
    remember(response, context) {
      const { id } = asObject(response)
      if (id) conversations.set(id, context())
    },
    recall(request) {
      const previous = previousOf(request)
      return previous ? conversations.get(previous)?.map((message) => ({ ...message, wire: { items: [] } })) : []
    },
  }
}
