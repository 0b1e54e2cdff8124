// What a person typed in a prompt, apart from what their agent added.
import { type ContentBlock, textOf } from '../model/messages.ts'

const TITLE_CHARS = 80

/** A credential that starts within a title may be known for one only by its end, as a private key is. */
const MASKED_CHARS = 16 * 1024

/** Agents put their own notes before a prompt, in tags such as `<system-reminder>` and `<environment_context>`. */
const LEADING_NOTE = /^\s*(?:# AGENTS\.md instructions[^]*?<\/INSTRUCTIONS>|<([a-z]+[-_][\w-]+)[^>]*>[^]*?<\/\1>)/

/** Some put the prompt itself in such a tag. */
const PROMPT_TAG = /^user[-_](?:query|message|input|request)$|^command-(?:name|args)$/

/** A text without the notes before it, and the words that a person typed within those. */
function splitNotes(text: string, dropsLocalCommands = false): { typed: string; rest: string } {
  let rest = text
  let typed = ''
  for (let note; (note = LEADING_NOTE.exec(rest)); rest = rest.slice(note[0].length)) {
    // A command that printed something was for the agent's program, and is no part of the prompt after it.
    if (dropsLocalCommands && note[1]?.startsWith('local-command-std')) typed = ''
    if (PROMPT_TAG.test(note[1] ?? '')) typed += note[0].replace(/^[^>]*>|<[^<]*$/g, ' ')
  }
  return { typed, rest }
}

/** A prompt without its agent's notes. Empty if it holds only those. What the person attached is still in it. */
export function withoutNotes(content: readonly ContentBlock[]): string {
  const { typed, rest } = splitNotes(textOf(content))
  return typed + rest
}

/** A skill, a file or an image that the agent has put before the person's words. */
const LEADING_ATTACHMENT = /^\s*<(skill|file|image)(?: name="?([^">\n]*)[^>\n]*)?>[^]*?<\/\1>/

/** Codex's editors put their context first, under headings, and the person's words after this one. */
const REQUEST_HEADING = /^## My request(?: for Codex)?:/m

/** What an agent or an editor adds after the person's words. */
const TRAILING_NOTE =
  /(?:^|\n)(?:<(?:system-reminder|ide_\w+|environment_details)>|<context ref="|Called the Read tool with the following input: )/

/** An editor turns a mention of a skill, a plugin or a file into a link. */
const MENTION = /\[([$@][^\]\n]{1,200})\]\([^)\n]{1,1000}\)/g

/** How a task stands in a message from another agent. Codex may encrypt the task, and then only its name can be read. */
const TASK_FRAMES = [
  /^Message Type: NEW_TASK\n(?:Task name: (?:.*\/)?(?<name>.*)\n?)?(?:Sender: .*\n?)?(?:Payload:)?(?<task>[^]*)/,
  /^<fork-boilerplate>[^]*?\nYour directive: (?<task>[^]*)/,
  /^<teammate-message[^>]*>(?<task>[^]*?)<\/teammate-message>/,
]

function taskIn(text: string): string | undefined {
  const { task, name } = TASK_FRAMES.map((frame) => frame.exec(text)).find(Boolean)?.groups ?? {}
  return task?.trim() || name
}

/** Whether a message that no person wrote may still say what its session is for: it is a slash command, or a task. */
export function isInstruction(content: readonly ContentBlock[]): boolean {
  const text = textOf(content)
  return /^<command-(?:name|message)>/.test(text) || taskIn(text) !== undefined
}

/** Where a person typed nothing else, the first attachment is named as they asked for it. */
function withoutAttachments(text: string): string {
  let [rest, mention] = [text, '']
  for (let found; (found = LEADING_ATTACHMENT.exec(rest)); rest = rest.slice(found[0].length)) {
    const [, tag, name] = found
    if (name && tag !== 'image') mention ||= tag === 'skill' ? `/skill:${name}` : `@${name.split(/[\\/]/).at(-1)}`
  }
  return rest.trim() || mention
}

function withoutMarkup(text: string): string {
  const { typed, rest } = splitNotes(text, true)
  const heading = rest.trimStart().startsWith('#') ? REQUEST_HEADING.exec(rest) : null
  const request = withoutAttachments(heading ? rest.slice(heading.index + heading[0].length) : rest)
  return (typed + request).split(TRAILING_NOTE, 1)[0]!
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
