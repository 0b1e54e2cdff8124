// The text of an event that a search looks at.
import { replaceJsonFrames } from '../actions/codex-result.ts'
import { readableFields } from '../model/arguments.ts'
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asObject, asText, omit } from '../model/json.ts'
import { type ContentBlock, fieldsOf, textIn } from '../model/messages.ts'

function stringsOf(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsOf) : []
}

/**
 * Some JSON as lines of text, without its escapes. The paths lose their indexes, since the sieve counts on every word of
 * the text being in the logged bytes.
 */
function decoded(json: string): string {
  const lines = readableFields(json, 0).map(([path, text]) => `${path.replace(/\[\d+\](?!\w)/g, '[]')}: ${text}`)
  return lines.length > 0 ? lines.join('\n') : json
}

/** A call's arguments are JSON inside JSON, and are decoded too. Ids and signatures are no text. */
function searchableText(block: ContentBlock): string {
  if (block.type !== 'tool-call') return textIn(block) ?? (fieldsOf(block).blob ? '' : stringsOf(block).join('\n'))
  return `${block.name}\n${decoded(block.arguments)}`
}

/** What a search looks at: for a message, the text of each block and then of its failure. The stream and `tool/call` only repeat a message. */
export function searchableTexts(event: SessionEvent): string[] {
  if (event.type === 'tool/result')
    return event.data.message.content.map((block) => replaceJsonFrames(searchableText(block), decoded))
  if (isMessageEvent(event))
    return messageOf(event)
      .content.map(searchableText)
      .concat(asText(asObject(event.data).errorMessage) || [])
  if (event.type === 'surface/edit') return event.data.edits.flatMap((edit) => edit.content.map(searchableText))
  if (['assistant/chunk', 'response/wire', 'request/sent', 'tool/call', 'import/lines'].includes(event.type)) return []
  return [stringsOf(event.type === 'request/header' ? omit(event.data, 'wire') : event.data).join('\n')]
}
