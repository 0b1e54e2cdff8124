// What an event or a block says, in a line.
import { isMessageEvent, messageOf, type SessionEvent } from '../model/events.ts'
import { asList, asObject, asText } from '../model/json.ts'
import { type ContentBlock, isMedia, textIn } from '../model/messages.ts'
import { deltaText } from '../model/stream.ts'
import { counted } from '../model/words.ts'
import { failureOf } from './failure.ts'
import { stepName } from './turns.ts'

export function blockGist(block: ContentBlock): string {
  if (block.type === 'tool-call') return `${block.name} ${block.arguments}`
  if (!isMedia(block)) return textIn(block) ?? JSON.stringify(block)
  return block.blob ? `[${block.type} ${block.blob.mediaType}, ${block.blob.bytes} bytes]` : `[${block.type}]`
}

/** What an event says, for a person scanning a list. It may be long; the caller cuts it. */
export function gistOf(event: SessionEvent): string {
  const failure = failureOf(event)
  if (failure !== undefined) return event.type === 'turn/end' ? `turn ${event.data.turn} error: ${failure}` : failure
  if (isMessageEvent(event)) {
    const { content } = messageOf(event)
    const said = content.filter((block) => block.type !== 'reasoning')
    return (said.length > 0 ? said : content).map(blockGist).join(' ')
  }
  switch (event.type) {
    case 'turn/start':
      return `turn ${event.data.turn}`
    case 'turn/end':
      return `turn ${event.data.turn} ${event.data.reason.kind}`
    case 'step/start':
    case 'step/end':
    case 'request/sent':
      return `step ${stepName(event.data)}`
    case 'assistant/chunk': {
      const text = deltaText(event.data.chunk)
      return text === undefined ? JSON.stringify(event.data.chunk) : `${event.data.chunk.type} ${JSON.stringify(text)}`
    }
    case 'tool/call':
      return `${event.data.name} ${typeof event.data.arguments === 'string' ? event.data.arguments : ''}`
    case 'request/header': {
      const { config, system, tools } = event.data.header
      const parts = [
        typeof config.model === 'string' ? config.model : 'no model',
        Array.isArray(tools) && `${tools.length} tools`,
        system !== undefined && `system prompt of ${system.length} characters`,
      ]
      return parts.filter(Boolean).join(', ')
    }
    case 'session/title':
      return event.data.title
    case 'checkpoint/created':
      return event.data.name
    case 'session/gap':
      return event.data.reason
    case 'surface/set':
      return `the context becomes ${event.data.seqs.length} messages`
    case 'surface/edit':
      return `new content for seq ${event.data.edits.map((edit) => edit.seq).join(', ')}`
    case 'workspace/snapshot': {
      const paths = asList(event.data.files).map((file) => asText(asObject(file).path))
      if (event.data.base) return 'the working files at the start'
      return paths.length > 0 ? `${counted(paths.length, 'file')} changed: ${paths.join(', ')}` : 'no file changed'
    }
    case 'session/rewind':
      return `to seq ${event.data.to}`
    default:
      return JSON.stringify(event.data)
  }
}
