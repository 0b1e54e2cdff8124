// Messages and transcript entries as text for a terminal.
import { blockGist } from '../fold/gist.ts'
import { asideOf, type TranscriptEntry } from '../fold/transcript.ts'
import { inert, oneLine } from '../model/inert.ts'
import type { ContentBlock, Message } from '../model/messages.ts'
import { counted } from '../model/words.ts'
import { colour } from './output.ts'

const SHORT_LINES = 8

/** What people said, and the model's answers, are never cut. */
function body(message: Message, full: boolean): string[] {
  const spoken = message.role === 'assistant' || message.source.kind === 'user'
  return messageBody(message, (block) => (full || (spoken && block.type === 'text') ? Infinity : SHORT_LINES))
}

export function entryLines(entry: TranscriptEntry, full: boolean): string[] {
  const seq = colour.dim(`#${entry.seq}`)
  if (entry.kind === 'turn') return [colour.bold(`── turn ${entry.turn} ${'─'.repeat(50)}`)]
  const aside = asideOf(entry)
  const paint = 'error' in entry ? colour.red : colour.italic
  const remarks = aside === undefined ? [] : [`${paint(`· ${oneLine(aside)}`)} ${seq}`]
  if (entry.kind === 'message') {
    const step =
      entry.message.role === 'assistant' && !entry.held ? colour.dim(` step ${entry.turn}.${entry.step}`) : ''
    return [`${messageHeading(entry.message, entry.failed)}${step} ${seq}`, ...body(entry.message, full), ...remarks]
  }
  return [...remarks, ...('message' in entry && entry.message ? body(entry.message, full) : [])]
}

const ROLE_COLOURS = {
  system: colour.magenta,
  developer: colour.magenta,
  user: colour.cyan,
  assistant: colour.blue,
  tool: colour.yellow,
}

export function messageHeading({ role, source, toolCallId }: Message, isError = false): string {
  const injector = typeof source.plugin === 'string' ? source.plugin : source.kind
  const from = role === 'user' && source.kind !== 'user' ? `from ${injector}` : role === 'tool' && toolCallId
  return [colour.bold(ROLE_COLOURS[role](role)), from && colour.dim(oneLine(from)), isError && colour.red('error')]
    .filter(Boolean)
    .join(' ')
}

/** What stands before a block of this type. */
export function leadOf(type: string): string {
  if (type === 'tool-call') return '→ '
  return type === 'reasoning' ? '(thinking) ' : ''
}

function blockLines(block: ContentBlock, maxLines: number): string[] {
  const all = inert(leadOf(block.type) + blockGist(block))
    .trimEnd()
    .split('\n')
  const kept = all
    .slice(0, maxLines)
    .map((line) => (line.length > maxLines * 50 ? `${line.slice(0, maxLines * 50)}…` : line))
  const lines = block.type === 'reasoning' ? kept.map(colour.dim) : kept
  return all.length > maxLines
    ? [...lines, colour.dim(`… ${counted(all.length - maxLines, 'more line')} (--full shows them)`)]
    : lines
}

/** Indented, so that logged text cannot pass for a heading. */
export function messageBody(
  { content }: Message,
  maxLines: (block: ContentBlock) => number = () => Infinity,
): string[] {
  return content.flatMap((block) => blockLines(block, maxLines(block))).map((line) => `  ${line}`.trimEnd())
}
