// Messages and transcript entries as text for a terminal.
import { actionOf } from '../actions/action.ts'
import { diffsOf } from '../actions/call-diff.ts'
import { plainOutcome } from '../actions/outcome.ts'
import { blockGist } from '../fold/gist.ts'
import { asideOf, type TranscriptEntry } from '../fold/transcript.ts'
import { inert, oneLine } from '../model/inert.ts'
import { hunksOf } from '../model/line-diff.ts'
import { type ContentBlock, type Message, textOf, type ToolCall, toolCallsOf } from '../model/messages.ts'
import { counted } from '../model/words.ts'
import { argumentsText, resultOutcome, subjectOf } from '../trajectory/call-text.ts'
import { promptParts } from '../trajectory/prompt-parts.ts'
import { colour } from './output.ts'
import { preview, screenWidth } from './table.ts'

const SHORT_LINES = 8
const SHORT_LINE_CHARS = 400

const ROLE_COLOURS = {
  system: colour.magenta,
  developer: colour.magenta,
  user: colour.cyan,
  assistant: colour.blue,
  tool: colour.yellow,
}

const linesOf = (text: string): string[] => (text.trim() ? inert(text).trimEnd().split('\n') : [])

/** Indented, so that logged text cannot pass for a heading. */
const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`.trimEnd())

export function shortened(lines: string[]): string[] {
  if (lines.length <= SHORT_LINES) return lines
  const rest = `… ${counted(lines.length - SHORT_LINES, 'more line')} (--full shows them)`
  return [...lines.slice(0, SHORT_LINES), colour.dim(rest)]
}

function injectorOf({ role, source }: Message): string {
  if (role !== 'user') return role
  return oneLine(typeof source.plugin === 'string' ? source.plugin : source.kind)
}

export function messageHeading(message: Message, isError = false): string {
  const { role, source, toolCallId } = message
  const from = role === 'user' && source.kind !== 'user' ? `from ${injectorOf(message)}` : role === 'tool' && toolCallId
  return [colour.bold(ROLE_COLOURS[role](role)), from && colour.dim(oneLine(from)), isError && colour.red('error')]
    .filter(Boolean)
    .join(' ')
}

/** What stands before a block of this type. */
export function leadOf(type: string): string {
  if (type === 'tool-call') return '→ '
  return type === 'reasoning' ? '(thinking) ' : ''
}

/** A message exactly as the model has it. */
export function messageBody({ content }: Message): string[] {
  return content.flatMap((block) => {
    const lines = linesOf(leadOf(block.type) + blockGist(block))
    return indented(block.type === 'reasoning' ? lines.map(colour.dim) : lines)
  })
}

/** A text that the agent put in, as one line of at most `width` cells: who or what it is from, its start, and its length. */
function folded(text: string, width: number, from?: string): string {
  const [opening = '', tag] = /^<([\w-]{1,40})>\s*/.exec(text) ?? []
  const closing = `</${tag}>`
  const inner = text.slice(opening.length, text.endsWith(closing) ? -closing.length : undefined).trim()
  const count = inner.split('\n').length
  const size = count > 1 ? ` (${count} lines)` : ''
  const label = [...new Set([from, tag])].filter(Boolean).join(', ')
  return colour.dim(preview(`· ${label && `${label}: `}${inner}`, Math.max(width - size.length, 10)) + size)
}

/** Each changed line of the files that a call edits. A file is named if the call has several. */
function changedLines(call: ToolCall): string[] {
  return diffsOf(call).flatMap(({ path, texts }, _, all) => [
    ...(all.length > 1 ? [oneLine(path)] : []),
    ...texts
      .flatMap(hunksOf)
      .flatMap(({ lines }) => lines.filter((line) => /^[+-]/.test(line)))
      .map(inert),
  ])
}

/** Enough of a call to tell which of several a result belongs to. */
function briefName(call: ToolCall): string {
  const action = actionOf(call)
  const subject = subjectOf(call, action) ?? ''
  const isPath = action.kind === 'read' || action.kind === 'edit'
  return `${call.name} ${isPath ? subject.replace(/^.*[\\/]/gm, '') : subject}`
}

const paintedChange = (line: string): string => {
  if (line.startsWith('+')) return colour.green(line)
  return line.startsWith('-') ? colour.red(line) : line
}

/** Takes the entries of one transcript in order, since how a result reads depends on its call. */
export class TranscriptText {
  readonly #full: boolean
  /** The calls whose results are still to come, by id. */
  readonly #calls = new Map<string | undefined, ToolCall>()
  /** Whether the last entry was folded to a line. Such lines follow each other without a gap. */
  #wasFolded = false

  constructor({ full = false }: { full?: boolean } = {}) {
    this.#full = full
  }

  /** Returns the text to print for an entry. */
  take(entry: TranscriptEntry): string {
    const message = 'message' in entry ? entry.message : undefined
    for (const call of message ? toolCallsOf(message) : []) this.#calls.set(call.id, call)
    const seq = ` #${entry.seq}`
    const isFolded = entry.kind === 'message' && this.#isFolded(entry.message)
    const lines = isFolded
      ? this.#foldedLines(entry.message, screenWidth() - seq.length).map((line) => line + colour.dim(seq))
      : this.#entryLines(entry, colour.dim(seq))
    if (lines.length === 0) return ''
    const gap = this.#wasFolded && !isFolded ? '\n' : ''
    this.#wasFolded = isFolded
    return `${gap}${lines.join('\n')}\n${isFolded ? '' : '\n'}`
  }

  /** Whether the agent put in all of a message, so that it is shown without a heading. */
  #isFolded(message: Message): boolean {
    const { role, source, content } = message
    if (this.#full || role === 'assistant' || role === 'tool') return false
    const hasAttachment = role === 'user' && source.kind === 'user' && content.some(({ type }) => type !== 'text')
    return !hasAttachment && promptParts(message).typed === ''
  }

  #foldedLines(message: Message, width: number): string[] {
    if (message.role === 'user' && message.source.kind === 'user')
      return promptParts(message).notes.map((note) => folded(note, width))
    return [folded(message.content.map(blockGist).join('\n').trim(), width, injectorOf(message))]
  }

  #entryLines(entry: TranscriptEntry, seq: string): string[] {
    if (entry.kind === 'turn') return [colour.bold(`── turn ${entry.turn} ${'─'.repeat(50)}`)]
    const aside = asideOf(entry)
    const paint = 'error' in entry ? colour.red : colour.italic
    const remarks = aside === undefined ? [] : [paint(`· ${oneLine(aside)}`) + seq]
    if (entry.kind === 'message') {
      const { message, held, failed = false, turn, step } = entry
      const place = message.role === 'assistant' && !held ? colour.dim(` step ${turn}.${step}`) : ''
      if (message.role === 'tool') return this.#resultLines(message, failed, seq)
      return [messageHeading(message) + place + seq, ...indented(this.#body(message)), ...remarks]
    }
    return [...remarks, ...('message' in entry && entry.message ? indented(this.#body(entry.message)) : [])]
  }

  /** What a person typed, and the model's answers, are never cut. */
  #body(message: Message): string[] {
    const { role, content } = message
    if (this.#full || role === 'assistant' || role === 'tool')
      return content.flatMap((block) => this.#blockLines(block, role === 'assistant'))
    if (this.#isFolded(message)) return this.#foldedLines(message, screenWidth() - 2)
    const { typed, notes } = promptParts(message)
    return [...linesOf(typed), ...this.#otherBlocks(message), ...this.#noteLines(notes)]
  }

  #resultLines(message: Message, hasFailed: boolean, seq: string): string[] {
    const call = this.#calls.get(message.toolCallId)
    this.#calls.delete(message.toolCallId)
    const { output, notes, exitCodes, isRunning } = call
      ? resultOutcome(call, message)
      : plainOutcome({ text: textOf(message.content) })
    const exitCode = exitCodes.find((code) => code !== 0)
    const status = [
      hasFailed && colour.red(exitCode === undefined ? 'error' : `error, exit ${exitCode}`),
      isRunning && colour.yellow('running'),
    ].filter(Boolean)
    const name = call ? briefName(call) : message.toolCallId!
    const heading = [colour.bold(ROLE_COLOURS.tool('tool')), colour.dim(preview(name, 44)), ...status].join(' ')
    return [
      heading + seq,
      ...indented([...this.#cut(linesOf(output)), ...this.#otherBlocks(message), ...this.#noteLines(notes)]),
    ]
  }

  #otherBlocks({ content }: Message): string[] {
    return content.filter(({ type }) => type !== 'text').flatMap((block) => this.#blockLines(block, false))
  }

  #noteLines(notes: string[]): string[] {
    return notes.flatMap((note) => (this.#full ? linesOf(note) : folded(note.trim(), screenWidth() - 2)))
  }

  #blockLines(block: ContentBlock, isAnswer: boolean): string[] {
    if (block.type === 'tool-call') return this.#callLines(block)
    const text = blockGist(block)
    if (block.type === 'reasoning') return text ? this.#cut(linesOf(leadOf(block.type) + text)).map(colour.dim) : []
    return isAnswer && block.type === 'text' ? linesOf(text) : this.#cut(linesOf(text))
  }

  /** The call's command or file, and below it the lines that an edit changes. With `full`, all of its arguments. */
  #callLines(call: ToolCall): string[] {
    const subject = subjectOf(call)
    const [first = '', ...more] = linesOf(subject ?? '')
    const changes = this.#full || actionOf(call).kind !== 'edit' ? undefined : changedLines(call)
    const details = this.#full || subject === undefined ? linesOf(argumentsText(call, subject)) : []
    const below = changes ? this.#cut(changes).map(paintedChange) : this.#cut([...more, ...details])
    const heading = `${leadOf(call.type)}${oneLine(call.name)} ${first}${changes && more.length > 0 ? ' …' : ''}`
    return [...this.#cut([heading]), ...indented(below)]
  }

  #cut(lines: string[]): string[] {
    if (this.#full) return lines
    return shortened(lines).map((line) =>
      line.length > SHORT_LINE_CHARS ? `${line.slice(0, SHORT_LINE_CHARS)}…` : line,
    )
  }
}
