// The conversations that a provider keeps on its side, each under the id of its last response.
import { asObject, type Fields } from '../model/json.ts'
import type { Message } from '../model/messages.ts'
import type { Memory } from './provider.ts'

/** `previousOf` gives the id that a request goes on from. */
export function conversationMemory(previousOf: (request: Fields) => unknown): Memory {
  const conversations = new Map<unknown, () => Promise<Message[]>>()
  return {
    remember(response, _messages, readLater) {
      const { id } = asObject(response)
      if (id) conversations.set(id, readLater)
    },
    async recall(request) {
      const previous = previousOf(request)
      if (!previous) return []
      const messages = await conversations.get(previous)?.()
      return messages?.map((message) => ({ ...message, wire: { items: [] } }))
    },
  }
}
