// What a person typed in a prompt, apart from what their agent added.
import { type ContentBlock, textOf } from '../model/messages.ts'
import { PROMPT_TAG, withoutMarkup } from './prompt-markup.ts'

const TITLE_CHARS = 80

/** A credential that starts within a title may be known for one only by its end, as a private key is. */
const MASKED_CHARS = 16 * 1024

/** Agents put their own notes before a prompt, in tags such as `<system-reminder>` and `<environment_context>`. */
const LEADING_NOTE = /^\s*(?:# AGENTS\.md instructions[^]*?<\/INSTRUCTIONS>|<([a-z]+[-_][\w-]+)[^>]*>[^]*?<\/\1>)/

/** A prompt without its agent's notes. Empty if it holds only those. What the person attached is still in it. */
export function withoutNotes(content: readonly ContentBlock[]): string {
  let rest = textOf(content)
  let typed = ''
  for (let note; (note = LEADING_NOTE.exec(rest)); rest = rest.slice(note[0].length))
    if (PROMPT_TAG.test(note[1] ?? '')) typed += note[0].replace(/^[^>]*>|<[^<]*$/g, ' ')
  return typed + rest
}

/** An editor turns a mention of a skill, a plugin or a file into a link. Its path may have parentheses. */
const MENTION = /\[([$@][^\]\n]{1,200})\]\((?:(?:[^()\n]|\([^()\n]{0,200}\)){1,1000}|[^)\n]{1,1000})\)/g

/** How a task stands in a message from another agent. Codex may encrypt the task, and then only its name can be read. */
const TASK_FRAMES = [
  /^Message Type: NEW_TASK\n(?:Task name: (?:.*\/)?(?<name>.*)\n?)?(?:Sender: .*\n?)?(?:Payload:)?(?<task>[^]*)/,
  /^<fork-boilerplate>[^]*?\nYour directive: (?<task>[^]*)/,
  /^<teammate-message[^>]*>(?<task>[^]*?)<\/teammate-message>/,
]

/** Codex escapes the task that one thread gives to another. The lookahead keeps the match from trying each `<input>`. */
const DELEGATION = /^\s*<codex_delegation>(?=([^]*?<input>))\1(?<task>[^]*)<\/input>/

function delegatedTask(text: string): string | undefined {
  const task = DELEGATION.exec(text)?.groups?.task
  return task?.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&')
}

function taskIn(text: string): string | undefined {
  const { task = delegatedTask(text), name } = TASK_FRAMES.map((frame) => frame.exec(text)).find(Boolean)?.groups ?? {}
  return task?.trim() || name
}

/** Whether a message that no person wrote may still say what its session is for: it is a slash command, or a task. */
export function isInstruction(content: readonly ContentBlock[]): boolean {
  const text = textOf(content)
  return /^<command-(?:name|message)>/.test(text) || taskIn(text) !== undefined
}

/** Rewrites a text before it is cut to a title. */
export type TitleMask = (text: string) => string

/** The start of what a person typed in a prompt, or of a subagent's task, on one line and without any markup. */
export function typedText(content: readonly ContentBlock[], mask: TitleMask = (text) => text): string {
  const text = textOf(content)
  const words = (taskIn(text) ?? withoutMarkup(text)).trimStart().slice(0, MASKED_CHARS).replace(MENTION, '$1')
  return mask(words)
    .slice(0, TITLE_CHARS * 5)
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, TITLE_CHARS)
}
