// The text of an event that a search looks at.
import { argumentLines } from '../model/arguments.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asList, asObject, asText, isObject, omit } from '../model/json.ts'
import { type ContentBlock, fieldsOf, textIn } from '../model/messages.ts'

/** A text, and the name of the field that it stands in, which may show that it is a credential. */
export interface NamedText {
  text: string
  name?: string
}

function namedStrings(value: unknown, name?: string): NamedText[] {
  if (typeof value === 'string') return [{ text: value, name }]
  if (!isObject(value)) return asList(value).flatMap((item) => namedStrings(item, name))
  // In `{ name, value }`, the value stands under that name.
  const nameOf = (key: string): string => (key === 'value' && asText(value.name)) || key
  return Object.keys(value).flatMap((key) => namedStrings(value[key], nameOf(key)))
}

const joined = (texts: NamedText[]): string => texts.map(({ text }) => text).join('\n')

/** A call's arguments are JSON inside JSON, and are decoded too. Ids and signatures are no text. */
function searchableText(block: ContentBlock): string {
  if (block.type !== 'tool-call') return textIn(block) ?? (fieldsOf(block).blob ? '' : joined(namedStrings(block)))
  return `${block.name}\n${argumentLines(block.arguments)}`
}

/** Of an event that holds no content blocks. The stream and `tool/call` only repeat a message. */
function fieldTexts({ type, data }: SessionEvent): NamedText[] {
  if (['assistant/chunk', 'response/wire', 'request/sent', 'tool/call', 'import/lines'].includes(type)) return []
  return namedStrings(type === 'request/header' ? omit(data, 'wire') : data)
}

/** For a message, the text of each block and then of its failure. Undefined for an event that holds no content blocks. */
function blockTexts(event: SessionEvent): string[] | undefined {
  if (event.type === 'surface/edit') return event.data.edits.flatMap((edit) => edit.content.map(searchableText))
  if (!isMessageEvent(event)) return undefined
  return messageOf(event)
    .content.map(searchableText)
    .concat(asText(asObject(event.data).errorMessage) || [])
}

/** What a search looks at: a text for each block, or one for all the fields of any other event. */
export function searchableTexts(event: SessionEvent): string[] {
  return blockTexts(event) ?? [joined(fieldTexts(event))]
}

/** The same lines, with each field's text apart. */
export function namedTexts(event: SessionEvent): NamedText[] {
  return blockTexts(event)?.map((text) => ({ text })) ?? fieldTexts(event)
}
