// Applies the edits of the agents' tools to a file's text, and takes them back.
import { withLf } from '../model/line-diff.ts'
import { applyHunks, type Hunk } from './patch.ts'

export interface Replacement {
  before: string
  after: string
  /** Without this, the old text must stand in the file just once. */
  isEverywhere?: boolean
}

export type TextEdit =
  /** Claude Code makes each replacement in the result of the one before. pi finds them all in the original. */
  | { kind: 'replace'; replacements: Replacement[]; areAtOnce?: boolean; takesNewline?: boolean }
  | { kind: 'patch'; hunks: Hunk[] }
  | { kind: 'append'; text: string }

/** A text with the line ends and the byte order mark of another, since the tools show neither and keep both. */
export function inStyleOf(original: string, text: string): string {
  const mark = original.startsWith('\uFEFF') && !text.startsWith('\uFEFF') ? '\uFEFF' : ''
  const isCrlf = original.includes('\r\n') && !/(?<!\r)\n/.test(original)
  return mark + (isCrlf ? withLf(text).replaceAll('\n', '\r\n') : text)
}

function onlyIndexOf(text: string, part: string): number {
  const at = text.indexOf(part)
  return text.includes(part, at + Math.max(part.length, 1)) && text !== '' ? -1 : at
}

function replaceAtOnce(text: string, replacements: readonly Replacement[]): string | undefined {
  const places = replacements.map((one) => ({ ...one, at: onlyIndexOf(text, one.before) }))
  let [result, copied] = ['', 0]
  for (const { at, before, after } of places.toSorted((a, b) => a.at - b.at)) {
    if (at < copied) return undefined
    result += text.slice(copied, at) + after
    copied = at + before.length
  }
  return result + text.slice(copied)
}

function replace(text: string, replacement: Replacement, takesNewline?: boolean): string | undefined {
  const { after, isEverywhere } = replacement
  // Where Claude Code deletes the end of a line, it deletes the line break too.
  const isWidened = takesNewline && after === '' && /[^\n]$/.test(replacement.before)
  const before = isWidened && text.includes(`${replacement.before}\n`) ? `${replacement.before}\n` : replacement.before
  if (!isEverywhere || before === '') return replaceAtOnce(text, [{ before, after }])
  return text.includes(before) ? text.replaceAll(before, () => after) : undefined
}

/** Undefined if the edit does not fit the text, so that the file cannot have had that text. */
export function applyEdit(original: string, edit: TextEdit): string | undefined {
  if (edit.kind === 'append') return original + edit.text
  if (edit.kind === 'patch') return applyHunks(original, edit.hunks)
  const replacements = edit.replacements.map((one) => ({
    ...one,
    before: withLf(one.before),
    after: withLf(one.after),
  }))
  let text: string | undefined = withLf(original)
  if (edit.areAtOnce) text = replaceAtOnce(text, replacements)
  else for (const one of replacements) text = text === undefined ? text : replace(text, one, edit.takesNewline)
  return text === undefined ? text : inStyleOf(original, text)
}

const reversed = <Change extends { before: unknown; after: unknown }>(change: Change): Change => ({
  ...change,
  before: change.after,
  after: change.before,
})

function inverseOf(edit: Exclude<TextEdit, { kind: 'append' }>): TextEdit {
  if (edit.kind === 'patch') return { ...edit, hunks: edit.hunks.map(reversed) }
  return { ...edit, replacements: edit.replacements.map(reversed).toReversed(), takesNewline: false }
}

/** A text from which the edit leads to this one. Undefined if the edit does not show where it was made. */
export function undoEdit(text: string, edit: TextEdit): string | undefined {
  const earlier =
    edit.kind === 'append' ? text.slice(0, text.length - edit.text.length) : applyEdit(text, inverseOf(edit))
  return earlier !== undefined && applyEdit(earlier, edit) === text ? earlier : undefined
}
