// Which messages of an opencode history a model gets, and in what form.
import { omit } from '../../model/json.ts'
import { type ContentBlock, isMedia, type Message } from '../../model/messages.ts'
import { notStored } from '../headers.ts'
import { PRUNED } from './messages.ts'
import type { StoredMessage } from './session.ts'

/** One of opencode's messages, and those of ours that it gives. */
export interface Entry {
  stored: StoredMessage
  messages: Message[]
  parent?: Entry
  /** Its last event. */
  seq: number
}

export interface Model {
  provider?: string
  model?: string
}

export const isWholeSummary = ({ summary, finish, error }: StoredMessage): boolean =>
  summary === true && finish !== undefined && !error

/** The last compaction that has its summary, then the earlier messages that it keeps, then what came after. */
function inContext(head: Entry | undefined): Entry[] {
  const newer: Entry[] = []
  const summaries = new Map<string | undefined, number>()
  for (let entry = head; entry; entry = entry.parent) {
    const { id, parentID, parts } = entry.stored
    if (isWholeSummary(entry.stored)) summaries.set(parentID, newer.length)
    newer.push(entry)
    const compaction = summaries.has(id) && parts.find(({ type }) => type === 'compaction')
    if (!compaction) continue
    if (compaction.tail_start_id === undefined) break
    const tail: Entry[] = []
    for (let kept = entry.parent; kept && tail.at(-1)?.stored.id !== compaction.tail_start_id; kept = kept.parent)
      tail.push(kept)
    // Without the start of its tail, opencode sends the whole history.
    const isFound = tail.at(-1)?.stored.id === compaction.tail_start_id
    const at = isFound ? summaries.get(id)! : newer.length
    return [...newer.slice(0, at), ...tail, ...newer.slice(at)].toReversed()
  }
  return newer.toReversed()
}

/** Another model gets an answer's reasoning as plain text, and none of its signatures. */
function forAnother(block: ContentBlock): ContentBlock[] {
  if (block.type === 'reasoning') return block.text.trim() ? [{ type: 'text', text: block.text }] : []
  return [omit(block, 'thoughtSignature', 'textSignature') as ContentBlock]
}

/** `pruned` has the ids of the results whose outputs are cleared. */
export function contextAt(head: Entry | undefined, { provider, model }: Model, pruned: Set<string>): Message[] {
  return inContext(head)
    .flatMap(({ messages }) => messages)
    .map((message) => {
      const { role, id, source, content } = message
      if (role === 'tool' && pruned.has(id)) return { ...message, content: PRUNED }
      const isForeign = role === 'assistant' && (source.provider !== provider || source.model !== model)
      return isForeign && !message.unsent ? { ...message, content: content.flatMap(forAnother) } : message
    })
}

/** What opencode does with a file depends on what its catalogue says of the model. These take every image and PDF. */
const takesMedia = ({ providerID, modelID = '' }: StoredMessage): boolean =>
  providerID === 'anthropic' || providerID === 'openai' || (providerID === 'google' && modelID.includes('gemini-3'))

/** What the request for an answer had that opencode does not store. `hasPlanned` is for an earlier answer in plan mode. */
export function missingFrom(answer: StoredMessage, context: Message[], hasPlanned: boolean, prompt?: string): string {
  return notStored(
    'opencode',
    'the system prompt; the tool schemas; its settings and cache marks',
    (answer.agent === 'plan' || (hasPlanned && answer.agent === 'build')) && 'its reminder on plan mode',
    !takesMedia(answer) &&
      context.some(({ content }) => content.some(isMedia)) &&
      'how it passed images and files to this model',
    answer.parentID !== undefined &&
      answer.parentID !== prompt &&
      'that the last prompt came too late for this request',
  )
}
