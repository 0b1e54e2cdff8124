// Takes out of a prompt the markup that an agent, an editor or a skill added. A log is untrusted, so each step takes
// time in proportion to the text.

/** The tags in which some agents put the prompt itself. */
export const PROMPT_TAG = /^user[-_](?:query|message|input|request)$|^command-(?:name|args)$/

/** The tags of notes that never say what a session is for. */
export const NOTE_TAGS = [
  /^(?:system[-_]|ide_|local-command-|bash-|command-(?:message|contents)$|fork-boilerplate$|new-diagnostics$)/,
  /^(?:user_(?:info|action|shell_command)|environment_details|turn_aborted|total_tokens|git_status|project_layout)$/,
  /[-_](?:context|instructions?|reminder|notification|hook)$|_(?:mode|plugins|skills)$/,
]

export const AGENTS_FILE = /^\s*# AGENTS\.md instructions[^]*?<\/INSTRUCTIONS>/

/** With few exceptions an agent's tag has a hyphen or an underscore, which HTML's own tags lack. */
const OPENING_TAG = /^\s*<([a-z]+[-_][\w-]+|task|channel)(?:\s[^>]*)?>/

export const PASTE_TAG = /<\/?pasted_content(?: [^<>\n]*)?>/g

interface Element {
  tag: string
  inner: string
  after: string
}

export function leadingElement(text: string): Element | undefined {
  const [opening, tag] = OPENING_TAG.exec(text) ?? []
  if (!opening || !tag) return undefined
  const body = text.slice(opening.length)
  // Claude Code repeats a paste's id in the closing tag.
  const closing = new RegExp(`</${tag}(?: [^<>\\n]*)?>`).exec(body)
  if (!closing) return undefined
  return { tag, inner: body.slice(0, closing.index), after: body.slice(closing.index + closing[0].length) }
}

/** Whether a person typed an element as the subject of their sentence. An agent gives its notes lines of their own. */
function isPartOfSentence({ tag, inner, after }: Element): boolean {
  if (tag === 'pasted_content') return false
  const isInlineHtml = !tag.includes('_') && !inner.includes('\n')
  return (isInlineHtml ? /^\s*[^\s<]/ : /^[ \t]*[^\s<]/).test(after)
}

/**
 * Splits off the elements at the start of a prompt. `typed` is what a person typed within them. `wrapped` is the text of
 * the first one that is no known note, such as a paste or a scheduled task.
 */
function splitElements(text: string): { typed: string; wrapped: string; rest: string } {
  let [typed, wrapped, rest] = ['', '', text]
  for (;;) {
    const agentsFile = AGENTS_FILE.exec(rest)
    if (agentsFile) {
      rest = rest.slice(agentsFile[0].length)
      continue
    }
    const element = leadingElement(rest)
    if (!element) break
    const { tag, inner, after } = element
    // A command that printed something was for the agent's program, and is no part of the prompt after it.
    if (tag.startsWith('local-command-std')) typed = ''
    else if (PROMPT_TAG.test(tag)) typed += ` ${inner} `
    else if (!NOTE_TAGS.some((pattern) => pattern.test(tag))) {
      if (isPartOfSentence(element)) break
      wrapped ||= inner.trim()
    }
    rest = after
  }
  return { typed, wrapped, rest }
}

/** A skill, a file or an image that the agent has put before the person's words. */
export const ATTACHMENT_TAG = /^\s*<(skill|file|image)(?: name=([^>\n]*))?>/

/**
 * Where an attachment ends, in the text after its opening tag. Its content is not escaped and may quote the tag. So if
 * the opening tag ends its line, only the tags that start a line count, in pairs. Failing that, the last one closes it.
 */
export function attachmentEnd(body: string, tag: string): number | undefined {
  const isBlock = /^\r?\n/.test(body)
  let depth = 1
  let end: number | undefined
  for (const { 0: found, index } of body.matchAll(new RegExp(`</${tag}>|^<${tag}(?: [^<>\\n]*)?>$`, 'gm'))) {
    if (!found.startsWith('</')) {
      depth++
      continue
    }
    end = index + found.length
    if (!isBlock || (body[index - 1] === '\n' && --depth === 0)) break
  }
  return end
}

/** Where a person typed nothing else, the first attachment is named as they asked for it. */
function withoutAttachments(text: string): string {
  let [rest, mention] = [text, '']
  for (let found; (found = ATTACHMENT_TAG.exec(rest));) {
    const [opening, tag, attributes = ''] = found
    const end = attachmentEnd(rest.slice(opening.length), tag!)
    if (end === undefined) break
    const name = /^"?([^"]*)/.exec(attributes)![1]
    if (name && tag !== 'image') mention ||= tag === 'skill' ? `/skill:${name}` : `@${name.split(/[\\/]/).at(-1)}`
    rest = rest.slice(opening.length + end)
  }
  return rest.trim() || mention
}

/** Codex's editors put their context first, under headings, and the person's words after this one. */
export const REQUEST_HEADING = /^## My request(?: for Codex)?:/m

/** What an agent or an editor adds after the person's words. */
export const TRAILING_NOTE =
  /(?:^|\n)(?:<(?:system-reminder|ide_\w+|environment_details)>|<context ref="|Called the Read tool with the following input: )/

/** Empty if the prompt holds only its agent's notes. */
export function withoutMarkup(text: string): string {
  const { typed, wrapped, rest } = splitElements(text)
  // The editor's context may quote the heading, so the last one counts.
  const request = rest.trimStart().startsWith('#') ? rest.split(REQUEST_HEADING).at(-1)! : rest
  const words = (typed + withoutAttachments(request)).split(TRAILING_NOTE, 1)[0]!
  return (words.trim() || wrapped).replace(PASTE_TAG, '')
}
