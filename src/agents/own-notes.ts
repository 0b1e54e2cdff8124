// Takes out of a history what a coding agent told the model of its own set-up: the model's name, skills, permissions,
// instruction files and the like. The agent that goes on brings its own, and would contradict or repeat these.
import { withoutReminders } from '../actions/outcome.ts'
import type { Message } from '../model/messages.ts'

/** How the notes start that pass on what the person did, or what happened to the work. */
const OF_THE_WORK = [
  'The user (?:sent a new message|selected|opened)',
  'Called the \\w+ tool',
  'Result of calling the \\w+ tool',
  'Note: \\S[^\\n]{0,1000}? (?:changed on disk|was modified|was read before)',
  'A plan file exists',
  '<task-notification>',
  '<new-diagnostics>',
  '[\\w:]{1,80} hook ',
].join('|')

/** Claude Code joins several notes into one system message. These are the starts of those that may follow one above. */
const OF_THE_SET_UP =
  "# Environment|You are powered by|The following (?:deferred tools|skills)|Available agent types|Today's date|Attribution for|<total_tokens>"

const IS_OF_THE_WORK = new RegExp(`^(?:<system-reminder>\\s*)?(?:${OF_THE_WORK})`)
const NOTE_START = new RegExp(`\\n\\n(?=${OF_THE_WORK}|${OF_THE_SET_UP})`)

/** The notes that Claude Code, dsh and Codex send in the user's role. */
const LEADING_NOTE =
  /^\s*(?:# AGENTS\.md instructions[^]*?<\/INSTRUCTIONS>|<(system-reminder|environment_context|user_instructions)>[^]*?<\/\1>)\s*/

function withoutLeadingNotes(text: string): string {
  let [kept, rest] = ['', text]
  for (let note; (note = LEADING_NOTE.exec(rest)?.[0]); rest = rest.slice(note.length))
    if (IS_OF_THE_WORK.test(note.trimStart())) kept += note
  return kept + rest
}

/** One text of a coding agent's message, without the notes on its set-up. */
export function withoutSetUp(text: string, role: Message['role']): string {
  if (role === 'assistant') return text
  if (role === 'system' || role === 'developer')
    return text
      .split(NOTE_START)
      .filter((note) => IS_OF_THE_WORK.test(note))
      .join('\n\n')
  return withoutReminders(role === 'user' ? withoutLeadingNotes(text) : text, (note) => !IS_OF_THE_WORK.test(note))
}
