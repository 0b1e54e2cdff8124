// The messages that a Claude Code line holds, and who they are from.
import { type Message, textOf } from '../../model/messages.ts'
import { contentOf, decodeItems } from '../../providers/anthropic/decode.ts'
import { toMessage } from '../../providers/decoding.ts'
import type { DecodeContext } from '../../providers/provider.ts'
import { holdsResults } from './lines.ts'
import type { ParsedAttachment, ParsedLine, ParsedSpeaker } from './schemas.ts'

/** Whether a person is behind a line or a queued command. Older versions do not say. */
function isFromPerson({ isMeta, origin, promptSource, commandMode }: ParsedSpeaker): boolean | undefined {
  if (isMeta || promptSource === 'system' || (commandMode ?? 'prompt') !== 'prompt') return false
  const kind = origin?.kind
  if (kind !== undefined) return kind === 'human' || kind === 'cli'
  return promptSource ? true : undefined
}

const NOTICE = /^<(task-notification|teammate-message)/

function userKind(line: ParsedLine, text: string): string {
  if (holdsResults(line)) return 'harness'
  if (line.isCompactSummary) return 'compaction'
  // A command has the marks of the person who gave it, and the harness's words.
  if (/^<(command-(name|message)>|local-command-|bash-std)/.test(text)) return 'harness'
  const isTyped = isFromPerson(line)
  if (!isTyped && text.startsWith('[Request interrupted by user')) return 'interrupt'
  return (isTyped ?? !NOTICE.test(text)) ? 'user' : 'harness'
}

export function userMessages(line: ParsedLine, context: DecodeContext): Message[] {
  return decodeItems([{ role: 'user', content: line.message?.content }], context).map((decoded, index) => {
    const kind = decoded.role === 'tool' ? 'tool' : userKind(line, textOf(decoded.content))
    return toMessage(decoded, `${line.uuid}${index > 0 ? `#${index}` : ''}`, { kind, uuids: [line.uuid] })
  })
}

function attachmentKind(attachment: ParsedAttachment, text: string): string {
  const { type = '' } = attachment
  if (type === 'queued_command') return (isFromPerson(attachment) ?? !NOTICE.test(text)) ? 'user' : 'harness'
  // These words name other speakers.
  return /^(user|model|tool|)$/.test(type) ? 'attachment' : type
}

/** The text that an attachment gave the model, if its line has the wording. */
export function attachmentMessage(line: ParsedLine, context: DecodeContext): Message | undefined {
  if (line.type !== 'attachment') return undefined
  const { attachment = {} } = line
  const { type, prompt, rendered = line.rendered } = attachment
  const parts = type === 'queued_command' ? [prompt] : (rendered ?? []).map((part) => part.content)
  const content = parts.flatMap((part) => contentOf(part, context))
  const source = { kind: attachmentKind(attachment, textOf(content)), uuids: [line.uuid] }
  return content.length > 0 ? { id: line.uuid!, role: 'user', content, source } : undefined
}

/** Whether an attachment without wording may have told the model something. */
export function maySpeak({ type, content, context }: ParsedAttachment): boolean {
  const payload = content ?? context
  return (
    type !== 'prompt_snapshot' &&
    (payload === undefined || payload === null || Object.keys(payload as object).length > 0)
  )
}
