import type { Message } from '../model/messages.ts'
import type { TranscriptEntry } from '../projection/transcript.ts'
import { messageBody, messageHeading } from './message-text.ts'
import { colour, counted, oneLine } from './output.ts'

const SHORT_LINES = 8

/** What people said, and the model's answers, are never cut. */
function body(message: Message, full: boolean): string[] {
  const spoken = message.role === 'assistant' || message.source.kind === 'user'
  return messageBody(message, (block) => (full || (spoken && block.type === 'text') ? Infinity : SHORT_LINES))
}

export function entryLines(entry: TranscriptEntry, full: boolean): string[] {
  const seq = colour.dim(`#${entry.seq}`)
  const aside = (text: string): string => `${colour.italic(`· ${oneLine(text)}`)} ${seq}`
  switch (entry.kind) {
    case 'turn':
      return [colour.bold(`── turn ${entry.turn} ${'─'.repeat(50)}`)]
    case 'message': {
      const step =
        entry.message.role === 'assistant' && !entry.held ? colour.dim(` step ${entry.turn}.${entry.step}`) : ''
      return [`${messageHeading(entry.message)}${step} ${seq}`, ...body(entry.message, full)]
    }
    case 'replacement': {
      const notice = aside(
        `from here the model no longer sees ${counted(entry.hides.length, 'message')} (#${entry.hides[0]} to #${entry.hides.at(-1)})${entry.message ? ', but this:' : ''}`,
      )
      return [notice, ...(entry.message ? body(entry.message, full) : [])]
    }
    case 'turn-end':
      return entry.reason === 'completed' ? [] : [aside(`turn ${entry.turn} ended: ${entry.reason}`)]
    case 'edit':
      return [aside(`from here the model sees other content for #${entry.edits.join(', #')}`)]
    case 'rewind':
      return [aside(`rewound to #${entry.to}`)]
    case 'checkpoint':
      return [aside(`checkpoint ${entry.name}`)]
    case 'subagent':
      return [aside(`subagent ${entry.session}`)]
    case 'failure':
      return [aside(`the model call failed: ${entry.error}`)]
    case 'gap':
      return [aside(`incomplete: ${entry.reason}`)]
  }
}
