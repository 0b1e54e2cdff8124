// What a person typed in a prompt, apart from what their agent added.
import { type ContentBlock, textOf } from '../model/messages.ts'

const TITLE_CHARS = 80

/** A credential that starts within a title may be known for one only by its end, as a private key is. */
const MASKED_CHARS = 16 * 1024

/** Agents put their own notes before a prompt, in tags such as `<system-reminder>` and `<environment_context>`. */
const LEADING_NOTE = /^\s*(?:# AGENTS\.md instructions[^]*?<\/INSTRUCTIONS>|<([a-z]+[-_][\w-]+)[^>]*>[^]*?<\/\1>)/

/** Some put the prompt itself in such a tag. */
const PROMPT_TAG = /^user[-_](?:query|message|input|request)$|^command-(?:name|args)$/

/** What a person typed in a prompt. Empty if the prompt holds only an agent's notes. */
export function withoutNotes(content: readonly ContentBlock[]): string {
  let rest = textOf(content)
  let typed = ''
  for (let note; (note = LEADING_NOTE.exec(rest)); rest = rest.slice(note[0].length)) {
    if (PROMPT_TAG.test(note[1] ?? '')) typed += note[0].replace(/^[^>]*>|<[^<]*$/g, ' ')
  }
  return typed + rest
}

/** Rewrites a text before it is cut to a title. */
export type TitleMask = (text: string) => string

/** The start of what a person typed in a prompt, on one line. */
export function typedText(content: readonly ContentBlock[], mask: TitleMask = (text) => text): string {
  const start = mask(withoutNotes(content).trimStart().slice(0, MASKED_CHARS)).slice(0, TITLE_CHARS * 5)
  return start.replace(/\s+/g, ' ').trim().slice(0, TITLE_CHARS)
}
