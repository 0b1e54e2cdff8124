// A row of the viewer's tree, and the previews in it.
import { blockGist } from '../fold/gist.ts'
import { argumentsOf } from '../model/arguments.ts'
import { asText, omit } from '../model/json.ts'
import type { LineCounts } from '../model/line-diff.ts'
import { type ContentBlock, fieldsOf, isMedia, type Message, textIn } from '../model/messages.ts'
import { withShortPaths } from '../model/words.ts'
import type { Tokens } from '../trajectory/usage.ts'

export type NodeKind =
  | 'turn'
  | 'step'
  | 'system'
  | 'user'
  | 'context'
  | 'reasoning'
  | 'assistant'
  | 'tool'
  | 'compaction'
  | 'subagent'
  | 'error'
  | 'gap'
  | 'rewind'
  | 'event'

/** What the trajectory says of a row's own step, model call or tool run. */
export interface Figures {
  ms?: number
  /** On a step: the model's share of `ms`. */
  modelMs?: number
  model?: string
  usage?: Tokens
}

/** One row. It holds a preview; the whole content is read from the event. */
export interface TreeNode extends Figures {
  /** The seq, and for a part of an answer also the part's index: `12`, `12.1`. */
  id: string
  kind: NodeKind
  type: string
  seq: number
  /** The last event that belongs to it: a step's end, a call's result. */
  endSeq: number
  /** Where a fork "before" it starts, if not at the seq before: for an answer or a step, at its request. */
  before?: number
  /** Other events that it shows: the messages that a compaction brought, or the failure that ended a turn. */
  shows?: number[]
  time?: number
  /** The turn or step that holds it. */
  parent?: string
  /** Who it is from: a person, a model, a tool, a plugin. */
  source: string
  text: string
  isMessage?: true
  /** An agent's note to itself, which an import has kept, or a note of the recorder's. */
  isBookkeeping?: true
  /** On a call: the lines that its arguments change. */
  lines?: LineCounts
  /** On a call: its `tool/call`, and its result. */
  callSeq?: number
  result?: { seq: number; text: string; isError?: true }
  /** On a rewind that leads back to where an earlier one left. */
  isUndo?: true
}

const PREVIEW_CHARS = 220

export const EMPTY = '(empty)'

export function previewOf(text: string): string {
  return text
    .trimStart()
    .slice(0, PREVIEW_CHARS * 2)
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, PREVIEW_CHARS)
}

/** The values say more in a short line than the JSON around them. */
export function argumentsGist(json: string): string {
  const values = argumentsOf(json).map(([, text]) => withShortPaths(previewOf(text)))
  return values.length > 0 ? values.join(' · ') : json
}

export function isSummary({ source }: Message): boolean {
  return source.kind === 'compaction'
}

/** A summary that only its provider can read. */
export function isSealedSummary(block: ContentBlock): boolean {
  return block.type === 'item' && block.item.type === 'compaction'
}

/** An image that could not be decoded stays as its provider had it. */
export function isImageless(block: ContentBlock): boolean {
  return /^(input_image|image_url)$/.test(block.type)
}

/** What a model says, as against what it thinks, calls, or has its provider's own tools do. */
export function isSpeech(block: ContentBlock): boolean {
  return isMedia(block) || (block.type !== 'reasoning' && textIn(block) !== undefined)
}

/** A block of a provider's own tool: its name, and its other fields as JSON. */
export function providersCall(block: ContentBlock): [name: string, json: string] {
  const { type, name, ...rest } =
    block.type === 'item' ? block.item : block.type === 'part' ? block.part : fieldsOf(block)
  return [asText(name) || asText(type) || block.type, JSON.stringify(omit(rest, 'id', 'tool_use_id'))]
}

export function blockPreview(block: ContentBlock): string {
  if (block.type === 'tool-call') return previewOf(`${block.name} ${argumentsGist(block.arguments)}`)
  if (isSealedSummary(block)) return '(an encrypted summary)'
  if (isImageless(block)) return '(image)'
  if (isMedia(block)) return `(${block.type})`
  return previewOf(blockGist(block)) || (block.type === 'reasoning' ? '(not readable)' : EMPTY)
}

export function messagePreview({ content }: Message): string {
  const said = content.filter((block) => block.type !== 'reasoning')
  return previewOf((said.length > 0 ? said : content).map(blockPreview).join(' ')) || EMPTY
}
