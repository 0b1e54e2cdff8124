// Writes a dsh log, in format 0.
import { asText, defined, type Fields } from '../../model/json.ts'
import { type ContentBlock, fieldsOf, type Message, toolCallsOf } from '../../model/messages.ts'
import { Scribe } from '../scribe.ts'
import type { History, Target, Writer } from '../writer.ts'
import { dsh as importer } from './importer.ts'

function plainBlock(block: ContentBlock): Fields {
  if (block.type === 'tool-call')
    return { type: block.type, id: block.id, name: block.name, arguments: block.arguments }
  return block.type === 'reasoning' ? { type: block.type, text: block.text } : fieldsOf(block)
}

/** A result is a user message around one wrapper block, and whatever no person typed is a plugin's. */
function dshMessage({ id, role, content: blocks, source, toolCallId, isError = false }: Message): Fields {
  const content = blocks.map(plainBlock)
  const { kind, provider, model, plugin } = source
  if (role === 'tool')
    return {
      id,
      role: 'user',
      source: { kind: 'tool', callId: toolCallId },
      content: [{ type: 'tool-result', toolCallId, content, isError }],
    }
  if (role === 'assistant')
    return {
      id,
      role,
      content,
      source: { kind: 'model', provider: asText(provider) || 'unknown', model: asText(model) || 'unknown' },
    }
  return { id, role, content, source: kind === 'user' ? { kind } : { kind: 'plugin', plugin: asText(plugin) || kind } }
}

function rebuilt({ messages }: History, { id, now, machine }: Target): Fields[] {
  const scribe = new Scribe(now)
  for (const [nth, { message: given, time }] of messages.entries()) {
    const message = { ...given, id: crypto.randomUUID() }
    scribe.at({ fields: { timestamp: Math.max(time, 0) }, line: nth, nth })
    if (message.role === 'tool') scribe.result(message)
    else if (message.role !== 'assistant') {
      if (message.source.kind === 'user') scribe.prompt(message)
      else scribe.message(message)
    } else {
      scribe.startStep()
      scribe.answer(message, {})
      if (toolCallsOf(message).length === 0) scribe.endTurn('completed')
    }
  }
  scribe.endTurn('completed')
  const events = scribe.take().map(({ type, seq, time, data, surfaceOp }) => {
    const { message } = data as { message?: Message }
    const own =
      type === 'user/message'
        ? dshMessage(data as Message)
        : { ...(data as Fields), message: message && dshMessage(message) }
    return defined({ type, seq, time, data: defined(own), surfaceOp })
  })
  return [{ type: 'session', version: 0, id, createdAt: now, cwd: machine.cwd, delegationDepth: 0 }, ...events]
}

export const dshWriter: Writer = {
  importer,
  title: 'dsh',
  newId: () => `session-${crypto.randomUUID()}`,
  // The bytes of its images lie outside the log. It sends any reasoning as plain text, so sealed reasoning is another's.
  keeps: (block) => block.type === 'reasoning' && block.text !== '' && Object.keys(block).length === 2,
  rebuilt,
}
