// Tells what a person typed from what Codex sends in the user's role.
import { isObject } from '../../model/json.ts'
import { textOf } from '../../model/messages.ts'
import type { Decoded } from '../../providers/provider.ts'
import { isFromModel } from '../../providers/responses/decode.ts'
import type { RolloutLine } from './rollout.ts'
import type { Payload, RolloutItem } from './schemas.ts'

/** Codex's own notes start with a tag, or with the heading of AGENTS.md. So may a prompt. */
const INJECTED = /^\s*(?:<(?!image)([a-z][a-z_ ]*)>|# (AGENTS)\.md instructions)/

const textsOf = (content: unknown): string =>
  Array.isArray(content)
    ? content.map((part: unknown) => (isObject(part) && typeof part.text === 'string' ? part.text : '')).join('')
    : ''

/** The text that an event shows as the user's. */
function shownPrompt({ type, message, item }: Payload): string | undefined {
  if (type === 'user_message') return message
  return item?.content && textsOf(item.content)
}

/** What newer versions say on the item itself. */
export function isMarkedTyped({
  internal_chat_message_metadata_passthrough: tracking,
}: RolloutItem): boolean | undefined {
  const kinds = tracking?.content_item_kinds?.filter((kind) => kind !== 'unknown') ?? []
  return kinds.length > 0 ? kinds.some((kind) => kind.startsWith('user.')) : undefined
}

/** Sets `isTyped` on user messages. An event near a prompt shows it, so the lines between two responses are read together. */
export function* withSpeakers(lines: Iterable<RolloutLine>): Generator<RolloutLine> {
  const stretch: RolloutLine[] = []
  let showsPrompts = false
  const settle = (isWhole: boolean): RolloutLine[] => {
    const items = stretch.filter(({ type, payload }) => type === 'response_item' && payload.role === 'user')
    for (const text of stretch.flatMap(({ type, payload }) =>
      type === 'event_msg' ? (shownPrompt(payload) ?? []) : [],
    )) {
      const alike = items.filter(({ isTyped, payload }) => !isTyped && textsOf(payload.content).includes(text))
      // The shortest, since a word such as "go" also stands in the notes.
      const [item] = alike.toSorted((a, b) => textsOf(a.payload.content).length - textsOf(b.payload.content).length)
      if (item) item.isTyped = showsPrompts = true
    }
    for (const item of items)
      item.isTyped = isMarkedTyped(item.payload) ?? item.isTyped ?? (showsPrompts && isWhole ? false : undefined)
    return stretch.splice(0)
  }
  for (const line of lines) {
    stretch.push(line)
    if (line.type === 'compacted' || (line.type === 'response_item' && isFromModel(line.given))) yield* settle(true)
  }
  const rest = settle(false)
  const last = rest.at(-1)
  if (last?.payload.role === 'user' && last.isTyped === undefined)
    last.isUndecided = INJECTED.test(textsOf(last.payload.content))
  yield* rest
}

/** `isTyped` is undefined if the rollout does not say. */
export function sourceKind({ role, content }: Decoded, isTyped: boolean | undefined): string {
  if (role !== 'user') return role === 'assistant' ? 'model' : role
  if (isTyped) return 'user'
  const [, tag, agents] = INJECTED.exec(textOf(content)) ?? []
  if (agents) return 'AGENTS.md'
  if (tag) return /^(user|model|tool)$/.test(tag) ? 'codex' : tag
  return isTyped === false || content[0]?.type === 'item' ? 'codex' : 'user'
}
