// The messages that a Claude Code line holds, and who they are from.
import { asList, asObject, asText, type Fields } from '../../model/json.ts'
import { type Message, textOf } from '../../model/messages.ts'
import { contentOf, decodeItems } from '../../providers/anthropic/decode.ts'
import { toMessage } from '../../providers/decoding.ts'
import type { DecodeContext } from '../../providers/provider.ts'
import { holdsResults } from './lines.ts'

/** Whether a person is behind a line or a queued command. Older versions do not say. */
function isFromPerson({ isMeta, origin, promptSource, commandMode }: Fields): boolean | undefined {
  if (isMeta || promptSource === 'system' || (commandMode ?? 'prompt') !== 'prompt') return false
  const { kind } = asObject(origin)
  if (kind !== undefined) return kind === 'human' || kind === 'cli'
  return promptSource === undefined ? undefined : true
}

const NOTICE = /^<(task-notification|teammate-message)/

function userKind(line: Fields, text: string): string {
  if (holdsResults(line)) return 'harness'
  if (line.isCompactSummary) return 'compaction'
  // A command has the marks of the person who gave it, and the harness's words.
  if (/^<(command-(name|message)>|local-command-|bash-std)/.test(text)) return 'harness'
  const isTyped = isFromPerson(line)
  if (!isTyped && text.startsWith('[Request interrupted by user')) return 'interrupt'
  return (isTyped ?? !NOTICE.test(text)) ? 'user' : 'harness'
}

export function userMessages(line: Fields, context: DecodeContext): Message[] {
  return decodeItems([{ ...asObject(line.message), role: 'user' }], context).map((decoded, index) => {
    const kind = decoded.role === 'tool' ? 'tool' : userKind(line, textOf(decoded.content))
    return toMessage(decoded, `${asText(line.uuid)}${index > 0 ? `#${index}` : ''}`, { kind, uuids: [line.uuid] })
  })
}

function attachmentKind(attachment: Fields, text: string): string {
  const type = asText(attachment.type)
  if (type === 'queued_command') return (isFromPerson(attachment) ?? !NOTICE.test(text)) ? 'user' : 'harness'
  // These words name other speakers.
  return /^(user|model|tool|)$/.test(type) ? 'attachment' : type
}

/** The text that an attachment gave the model, if its line has the wording. */
export function attachmentMessage(line: Fields, context: DecodeContext): Message | undefined {
  if (line.type !== 'attachment') return undefined
  const attachment = asObject(line.attachment)
  const { type, prompt, rendered = line.rendered } = attachment
  const parts = type === 'queued_command' ? [prompt] : asList(rendered).map((part) => asObject(part).content)
  const content = parts.flatMap((part) => contentOf(part, context))
  const source = { kind: attachmentKind(attachment, textOf(content)), uuids: [line.uuid] }
  return content.length > 0 ? { id: asText(line.uuid), role: 'user', content, source } : undefined
}

/** Whether an attachment without wording may have told the model something. */
export function maySpeak({ type, content, context }: Fields): boolean {
  const payload = content ?? context
  return (
    type !== 'prompt_snapshot' &&
    (payload === undefined || payload === null || Object.keys(payload as object).length > 0)
  )
}
