// Sentences that are wrapped to the terminal, such as the notes under a table.
import wrapAnsi from 'wrap-ansi'
import { inert } from '../model/inert.ts'
import { complain, tell, warn } from './output.ts'
import { terminalWidth } from './table.ts'

/** A command in quotes stays on one line, so that it can be pasted. */
const QUOTED_COMMAND = /"(?:dsl|git) [^"]*"/g
/** Holds the words of such a command together while the line is wrapped. It is one cell wide, and meant for private use. */
const JOINER = '\uf8f0'

interface Wrapping {
  /** Each line starts with this many spaces. */
  indent?: number
  /** A word that is longer than a line is broken. By default it stays whole, since it may be a path to copy. */
  breaksWords?: boolean
  stream?: NodeJS.WriteStream
}

/**
 * Breaks inert text between words. A pipe gets the lines as they are. So does a line that starts with a space, which is
 * how a command or an excerpt is set off.
 */
export function wrapped(text: string, { indent = 0, breaksWords = false, stream }: Wrapping = {}): string[] {
  const width = terminalWidth(stream)
  const wrap = (line: string): string[] => {
    if (width === undefined || line.startsWith(' ')) return [line]
    const joined = line.replace(QUOTED_COMMAND, (command) => command.replaceAll(' ', JOINER))
    return wrapAnsi(joined, width - indent, { hard: breaksWords })
      .replaceAll(JOINER, ' ')
      .split('\n')
  }
  return text
    .split('\n')
    .flatMap(wrap)
    .map((line) => ' '.repeat(indent) + line)
}

const forStderr = (text: string): string => wrapped(inert(text), { stream: process.stderr }).join('\n')

/** Wraps a text that `output.ts` will print after a label and a space. */
function after(label: string, text: string): string {
  return forStderr(`${label} ${text}`).slice(label.length).replace(/^ /, '')
}

export function note(text: string): void {
  tell(forStderr(text))
}

export function noteWarning(text: string): void {
  warn(after('warning:', text))
}

export function noteError(text: string): void {
  complain(after('error:', text))
}
