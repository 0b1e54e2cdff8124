// Splits a message into what a person typed and what their agent added. Unlike a title, the parts leave nothing out.
import { type Message, textOf } from '../model/messages.ts'
import {
  AGENTS_FILE,
  ATTACHMENT_TAG,
  attachmentEnd,
  leadingElement,
  NOTE_TAGS,
  PASTE_TAG,
  PROMPT_TAG,
  REQUEST_HEADING,
  TRAILING_NOTE,
} from './prompt-markup.ts'
import { isInstruction } from './typed-text.ts'

export interface PromptParts {
  /** The person's words and pastes, or the task that a subagent was given. */
  typed: string
  /** Each reminder, instruction file, attachment or other note of the agent's, in order. */
  notes: string[]
}

/** A piece at the start of a text. It has `typed` unless it is a note. */
interface Piece {
  length: number
  typed?: string
}

function leadingPiece(text: string): Piece | undefined {
  const agentsFile = AGENTS_FILE.exec(text)
  if (agentsFile) return { length: agentsFile[0].length }
  const [opening, attachmentTag] = ATTACHMENT_TAG.exec(text) ?? []
  const end = opening && attachmentEnd(text.slice(opening.length), attachmentTag!)
  if (opening && end) return { length: opening.length + end }
  const element = leadingElement(text)
  if (!element) return undefined
  const { tag, inner, after } = element
  const length = text.length - after.length
  if (PROMPT_TAG.test(tag)) return { length, typed: `${inner.trim()} ` }
  if (tag === 'bash-input') return { length, typed: `! ${inner}` }
  // An element that is no known note may be the person's own, so it must not be folded away.
  return NOTE_TAGS.some((pattern) => pattern.test(tag)) ? { length } : undefined
}

function splitText(text: string): PromptParts {
  const parts: PromptParts = { typed: '', notes: [] }
  let rest = text
  const take = ({ length, typed }: Piece): void => {
    if (typed === undefined) parts.notes.push(rest.slice(0, length).trim())
    else parts.typed += typed
    rest = rest.slice(length)
  }
  const takeLeadingPieces = (): boolean => {
    const before = rest.length
    for (let piece; (piece = leadingPiece(rest));) take(piece)
    return rest.length < before
  }
  takeLeadingPieces()
  // The editor's context may quote the heading, so the last one counts.
  const request = rest.trimStart().startsWith('#') ? rest.split(REQUEST_HEADING).at(-1)! : rest
  if (request !== rest) take({ length: rest.length - request.length })
  while (rest.trim()) {
    const length = TRAILING_NOTE.exec(rest)?.index ?? rest.length
    take({ length, typed: rest.slice(0, length) })
    if (takeLeadingPieces() || !rest) continue
    // A tag that is never closed is the person's own word. A note without a tag runs to the end.
    take({ length: rest.length, typed: /^\s*<[\w-]+>/.test(rest) ? rest : undefined })
  }
  return { ...parts, typed: parts.typed.replace(PASTE_TAG, '').trim() }
}

/** Splits the text of a message in the role of the user, the system or the developer. */
export function promptParts({ role, source, content }: Pick<Message, 'role' | 'source' | 'content'>): PromptParts {
  const text = textOf(content)
  if (role === 'user' && (source.kind === 'user' || isInstruction(content))) return splitText(text)
  return { typed: '', notes: text.trim() ? [text.trim()] : [] }
}
