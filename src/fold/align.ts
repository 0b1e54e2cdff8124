// Matches a request's messages to those that a session has.
import type { SurfaceNode } from './surface.ts'
import { addTo } from '../model/json.ts'
import { type Message, toolCallsOf } from '../model/messages.ts'

type Said = Pick<Message, 'role' | 'content' | 'toolCallId' | 'isError'>

/** Only a key that holds a message's content is worth keeping. */
const contentKeys = new WeakMap<Said, string>()

/** What makes two messages the same one. Calls and results go by their ids, so they are known again after an edit. */
export function messageKey(message: Said): string {
  const ids = message.role === 'tool' ? [message.toolCallId] : toolCallsOf(message).map((call) => call.id)
  const keyWith = (content: unknown): string => JSON.stringify([message.role, Boolean(message.isError), ids, content])
  if (ids.some(Boolean)) return keyWith(0)
  if (!contentKeys.has(message)) contentKeys.set(message, keyWith(message.content))
  return contentKeys.get(message)!
}

/** For each message of a request, the surface node that it is or is an edit of. Order is kept. */
export function align(nodes: readonly SurfaceNode[], messages: readonly Said[]): (SurfaceNode | undefined)[] {
  const places = new Map<string, number[]>()
  for (const [index, { message }] of nodes.entries()) addTo(places, messageKey(message), index)
  let last = -1
  const matches = messages.map((message) => {
    const index = places.get(messageKey(message))?.find((place) => place > last)
    last = index ?? last
    return index
  })
  // Between two matches, as many new messages as old ones, role for role, are the old ones edited.
  for (let start = 0; start < messages.length; start++) {
    if (matches[start] !== undefined) continue
    let end = start
    while (end < messages.length && matches[end] === undefined) end++
    const firstNode = (matches[start - 1] ?? -1) + 1
    const old = nodes.slice(firstNode, matches[end]).map((node) => node.message)
    // At the end only the echo of the last answer can be an edit. What follows it is new.
    const isEcho = end === messages.length && old.length === 1 && old[0]!.role === 'assistant'
    const sameKind = (message: Said, offset: number): boolean =>
      message.role === messages[start + offset]!.role && message.role !== 'tool'
    if ((isEcho || (end < messages.length && old.length === end - start)) && old.every(sameKind)) {
      for (const offset of old.keys()) matches[start + offset] = firstNode + offset
    }
    start = end
  }
  return matches.map((index) => (index === undefined ? undefined : nodes[index]))
}
