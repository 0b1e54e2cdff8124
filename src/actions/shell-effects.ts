// What the plainest shell commands show of files, or do to them. The commands are read, and never run.
import { afterOptions, operandsOf, pathIn, programOf, setOf } from './argv.ts'
import type { FileEffect } from './file-effect.ts'
import { readPatch } from './patch.ts'
import type { ShellCommand } from './shell.ts'
import { GIT_OPTIONS } from './wrappers.ts'

/** The shell would expand such a word, so it is not the name of a file. */
const isExpanded = (word: string): boolean => /[*?$`{]|^~/.test(word)

export function patchEffects(patch: string, dir?: string): FileEffect[] {
  return readPatch(patch).flatMap(({ operation, hunks, ...names }): FileEffect[] => {
    const path = pathIn(dir, names.path)
    if (operation === 'Delete') return [{ kind: 'delete', path }]
    if (operation === 'Add') {
      const text = hunks.flatMap(({ after }) => after.map((line) => `${line}\n`)).join('')
      return [{ kind: 'write', path, text, isNew: true }]
    }
    const to = names.movedTo && pathIn(dir, names.movedTo)
    const edit: FileEffect = { kind: 'edit', path: to ?? path, edit: { kind: 'patch', hunks } }
    return to ? [{ kind: 'move', path, to }, edit] : [edit]
  })
}

/** The words of `git rm` and `git mv` as those of `rm` and `mv`. */
function withoutGit(words: string[]): string[] {
  if (programOf(words[0]) !== 'git' || words.includes('-C')) return words
  const rest = afterOptions(words.slice(1), GIT_OPTIONS)
  return /^(?:rm|mv)$/.test(rest[0] ?? '') && !rest.some((word) => /^(?:--cached|-n|--dry-run)$/.test(word)) ? rest : []
}

function ownEffects({ words, dir, input }: ShellCommand): FileEffect[] {
  const [first, ...args] = withoutGit(words)
  const program = programOf(first)
  if (/^apply_?patch$/.test(program)) return patchEffects(args[0] ?? input ?? '', dir)
  const paths = operandsOf(args).map((operand) => pathIn(dir, operand))
  if (program === 'rm') return paths.map((path) => ({ kind: 'delete', path }))
  if (program === 'mv' && !args.some((arg) => /^-[^fv-]/.test(arg))) {
    const to = paths.length > 2 ? paths.at(-1)!.replace(/\/?$/, '/') : paths.at(-1)!
    return isExpanded(to) ? [] : paths.slice(0, -1).map((path) => ({ kind: 'move', path, to }))
  }
  if (program === 'tee') return paths.map((path) => ({ kind: 'unexplained', path }))
  if (!/^(?:sed|perl)$/.test(program) || !args.some((arg) => /^-[a-zA-Z0]{0,3}i|^--in-place/.test(arg))) return []
  // The first operand is the script, unless an option has given that. BSD sed takes an empty suffix after `-i`.
  const scripts = setOf('-e --expression -f')
  const operands = operandsOf(args, scripts).filter(Boolean)
  const files = operands.slice(args.some((arg) => /^-\w*[ef]$|^--expression/.test(arg)) ? 0 : 1)
  return files.map((file) => ({ kind: 'unexplained', path: pathIn(dir, file) }))
}

function redirectEffects({ words, input, output }: ShellCommand): FileEffect[] {
  if (!output) return []
  const { path, appends } = output
  if (words.join(' ') !== 'cat' || input === undefined) return [{ kind: 'unexplained', path }]
  return [
    appends ? { kind: 'edit', path, edit: { kind: 'append', text: input } } : { kind: 'write', path, text: input },
  ]
}

/** An effect that may or may not have come about. */
export function doubted(effect: FileEffect): FileEffect[] {
  return [effect.path, ...(effect.kind === 'move' ? [effect.to] : [])].map((path) => ({ kind: 'unexplained', path }))
}

/** What a command does to files, if it succeeds. */
export function commandEffects(command: ShellCommand): FileEffect[] {
  const effects = [...ownEffects(command), ...redirectEffects(command)].filter(({ path }) => !isExpanded(path))
  return command.mayBeSkipped ? effects.flatMap(doubted) : effects
}

/** The first and the last line that `cat`, `head` or `sed -n` prints of its one file. */
function rangeOf([program, ...args]: string[]): [first: number, last: number] | undefined {
  const options = `${programOf(program)} ${args.slice(0, -1).join(' ')}`.trim()
  if (options === 'cat') return [1, Infinity]
  const [, count] = /^head -(?:n ?)?(\d+)$/.exec(options) ?? []
  const [, first = '1', last = count] = /^sed -n (\d+),(\d+|\$)p$/.exec(options) ?? []
  return last === undefined ? undefined : [Number(first), last === '$' ? Infinity : Number(last)]
}

/** What a line shows of a file, if all that it does is to print that file. */
export function printEffects(commands: readonly ShellCommand[], output: string, isTrimmed: boolean): FileEffect[] {
  const [command, ...others] = commands.filter(({ words }) => words[0] !== 'cd')
  const range = command && others.length === 0 && !command.output && !command.mayBeSkipped && rangeOf(command.words)
  const file = command?.words.at(-1) ?? ''
  if (!range || command.words.length < 2 || isExpanded(file) || file.startsWith('-')) return []
  const [[first, last], path] = [range, pathIn(command.dir, file)]
  const lines = output.replace(/\n$/, '').split('\n')
  // Where the output is trimmed, blank lines at its end do not show, so a range may seem to reach past the file's end.
  const isWhole = first === 1 && (last === Infinity || (!isTrimmed && lines.length < last))
  if (isWhole) return [{ kind: 'copy', path, text: output, isTrimmed }]
  return isTrimmed || output === '' ? [] : [{ kind: 'lines', path, first, lines }]
}
