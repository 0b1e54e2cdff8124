// What differs between two requests, as pairs of whole texts for a person to compare.
import { blockGist } from '../fold/gist.ts'
import { argumentLines } from '../model/arguments.ts'
import { omit } from '../model/json.ts'
import type { ContentBlock, Message } from '../model/messages.ts'
import { byName, changedPairs, comparable, type Compared, ID_SETTINGS } from './changes.ts'

export interface TextChange {
  title: string
  /** A side that lacks it has none. */
  a?: string
  b?: string
}

function blockText(block: ContentBlock): string {
  if (block.type === 'tool-call') return `Calls ${block.name}\n${argumentLines(block.arguments, 2)}`
  return block.type === 'reasoning' ? `(thinking) ${block.text}` : blockGist(block)
}

function messageText({ content, isError }: Message): string {
  return [...(isError ? ['(an error)'] : []), ...content.map(blockText)].join('\n\n')
}

const fieldsText = (value: unknown): string | undefined =>
  value === undefined ? undefined : argumentLines(JSON.stringify(value), 2)

function headerTexts(a: Compared, b: Compared): TextChange[] {
  const [toolsA, toolsB] = [byName(a), byName(b)]
  const tools = Object.keys({ ...toolsA, ...toolsB }).map((name) => ({
    title: `Tool ${name}`,
    a: fieldsText(toolsA[name]),
    b: fieldsText(toolsB[name]),
  }))
  const isSameSet = tools.every((tool) => tool.a !== undefined && tool.b !== undefined)
  const order = { title: 'Order of the tools', a: Object.keys(toolsA).join('\n'), b: Object.keys(toolsB).join('\n') }
  const settings = ({ config }: Compared): string | undefined => fieldsText(omit(config, ...ID_SETTINGS))
  return [
    { title: 'System prompt', a: a.system, b: b.system },
    ...tools,
    ...(isSameSet ? [order] : []),
    { title: 'Settings', a: settings(a), b: settings(b) },
  ].filter((change) => change.a !== change.b)
}

function messageTexts(a: readonly Message[], b: readonly Message[]): TextChange[] {
  const [plainA, plainB] = [comparable(a), comparable(b)]
  return [...changedPairs(plainA, plainB, (message) => (message as Message).role)].map(({ atA = -1, atB = -1 }) => {
    const [before, after] = [a[atA], b[atB]]
    const { role } = (before ?? after)!
    const title = `Message ${(before ? atA : atB) + 1}, ${role === 'tool' ? 'tool result' : role}`
    const texts = { a: before && messageText(before), b: after && messageText(after) }
    // What differs may be no text, such as an image's bytes.
    if (texts.a !== texts.b) return { title, ...texts }
    return { title, a: fieldsText(plainA[atA]), b: fieldsText(plainB[atB]) }
  })
}

export function textChanges(a: Compared, b: Compared): TextChange[] {
  return [...headerTexts(a, b), ...messageTexts(a.messages, b.messages)]
}
