// Reads a shell line, without running it: its simple commands, and the files that it redirects.
import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from 'unbash'
import { defined } from '../model/json.ts'
import { lineOf, operandsOf, pathIn, programOf } from './argv.ts'
import { isLocalAddress } from './hosts.ts'
import { callsOutside, linesIn } from './inline-code.ts'
import { isInterpreter, reachesOutside } from './outside.ts'
import { filesOfPatch } from './patch.ts'
import { addsArguments, isShell, lineGivenTo, linesRunBy, runsItsInput, wrappedBy } from './wrappers.ts'

/** One simple command of a shell line, be it in a pipe, a list, a loop, a substitution or a nested shell. */
export interface ShellCommand {
  /** The program and its arguments, unquoted, without assignments and without wrappers such as `sudo` and `npx`. */
  words: string[]
  /** The command as it was written. */
  text: string
  /** Where it runs, if a `cd` or the tool's arguments say. The path may be relative. */
  dir?: string
  reachesOutside: boolean
  /** The text of its here-document, if the shell expands nothing in that. */
  input?: string
  /** The file that its standard output goes to. */
  output?: { path: string; appends: boolean }
  /** It stands in a branch, a loop or a function, so the line may succeed without running it. */
  mayBeSkipped?: boolean
  /** The line may exit with 0 although this command fails, as before `| tail`, `;` or `|| true`. */
  hidesFailure?: boolean
}

type Standing = Pick<ShellCommand, 'mayBeSkipped' | 'hidesFailure'>

export interface ShellLine {
  commands: ShellCommand[]
  /** The directory that the line ends in, if a `cd` or the tool's arguments say. */
  dir?: string
  reads: string[]
  edits: string[]
  reachesOutside: boolean
}

/** What a subshell inherits, and cannot change for its parent. */
interface Scope {
  source: string
  dir: string | undefined
  /** How many lines this one is quoted in. */
  depth: number
  /** The text that a pipe feeds to the command, if the line shows it. */
  stdin?: string
}

/** No real line has more levels of quoting, or more wrappers around one command. */
const MAX_DEPTH = 12

/** A line can multiply its text through variables and scripts. Past this many characters more than its own, reading stops. */
const MAX_GROWTH = 1 << 20

const HIDDEN = { hidesFailure: true }

const VARIABLE = /\$(?:(\w+)|\{(\w+)\})/g

function unwrap(words: string[]): string[] {
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    const inner = wrappedBy(words)
    if (inner.length === 0) return words
    words = inner
  }
  throw new RangeError('too many wrappers')
}

function wordsOf({ name, args }: Command): string[] {
  return name ? [name.value, ...args.map((arg) => (arg.type === 'Word' ? arg.value : arg.text))] : []
}

function hereText({ redirects }: Command): string | undefined {
  const here = redirects.findLast(({ type }) => type !== 'Redirect')
  return here?.type === 'HereDoc' ? here.body.text : here?.target?.value
}

function literalInput({ redirects }: Command): string | undefined {
  const here = redirects.findLast(({ type }) => type !== 'Redirect')
  if (here?.type !== 'HereDoc' || here.operator !== '<<') return undefined
  return here.delimiter?.quoted || !/[$`\\]/.test(here.body.text) ? here.body.text : undefined
}

/** How a part of a list or a compound command stands in the line. */
function standingOf(parent: SyntaxNode, child: SyntaxNode, outer: Standing): Standing {
  if (/^(?:If|For|While|Case|Function|Select|ArithmeticFor|CommandExpansion|ProcessSubstitution)$/.test(parent.type))
    return { mayBeSkipped: true, hidesFailure: true }
  const index = 'commands' in parent ? (parent.commands as readonly SyntaxNode[]).indexOf(child) : -1
  if (parent.type === 'AndOr') {
    const [before, after] = [parent.operators.slice(0, index), parent.operators.slice(index)]
    return { ...outer, ...(before.includes('||') && { mayBeSkipped: true }), ...(after.includes('||') && HIDDEN) }
  }
  const isFollowed = 'commands' in parent && index < parent.commands.length - 1
  const isDetached = parent.type === 'Negation' || (parent.type === 'Statement' && parent.background)
  return isFollowed || isDetached ? { ...outer, ...HIDDEN } : outer
}

/** What a command prints, where the line itself holds that text. */
function printedBy(node: SyntaxNode): string | undefined {
  if (node.type !== 'Command') return undefined
  const [program, ...args] = wordsOf(node)
  return program === 'echo' || program === 'printf'
    ? operandsOf(args).join(' ').replaceAll('\\n', '\n')
    : hereText(node)
}

class LineReader {
  readonly line: ShellLine = { commands: [], reads: [], edits: [], reachesOutside: false }
  /** Every value that the line gives to each variable. */
  private readonly variables = new Map<string, Set<string>>()
  /** The text of each file that the line writes, by its name, in case the line goes on to run it. */
  private readonly written = new Map<string, string>()
  private charactersLeft: number

  constructor(length: number) {
    this.charactersLeft = MAX_DEPTH * length + MAX_GROWTH
  }

  read(source: string, dir: string | undefined, depth: number, standing: Standing = {}): void {
    if (depth > MAX_DEPTH) throw new RangeError('too many levels of quoting')
    const scope = { source, dir, depth }
    this.visit(parse(this.spend(source)), scope, standing)
    if (depth === 0 && scope.dir !== undefined) this.line.dir = scope.dir
  }

  private spend(text: string): string {
    this.charactersLeft -= text.length
    if (this.charactersLeft < 0) throw new RangeError('the line grows too large')
    return text
  }

  private visit(node: SyntaxNode, outer: Scope, standing: Standing): void {
    const scope = /^(?:Subshell|CommandExpansion|ProcessSubstitution)$/.test(node.type) ? { ...outer } : outer
    if (node.type === 'Script') {
      scope.source = node.source ?? scope.source
      // The parser gives up on what is nested too deeply for it, and a command may hide there.
      if (node.errors?.some(({ message }) => /depth|nest/i.test(message))) this.line.reachesOutside = true
    }
    if (node.type === 'Pipeline' && node.commands.length > 1) {
      let stdin: string | undefined
      for (const command of node.commands) {
        this.visit(command, { ...scope, stdin }, standingOf(node, command, standing))
        stdin = printedBy(command) ?? stdin
      }
      return
    }
    if (node.type === 'For') for (const word of node.wordlist ?? []) this.assign(node.name.value, word.value)
    forEachChild(node, (child) => this.visit(child, scope, standingOf(node, child, standing)))
    if (node.type === 'Assignment') {
      const words = node.value.type === 'Word' ? [node.value] : node.value.elements
      this.assign(node.name, words.map(({ value }) => value).join(' '))
    }
    if (node.type === 'Redirected') for (const redirect of node.redirects) this.redirect(redirect, scope)
    if (node.type === 'Command') this.command(node, scope, standing)
  }

  private assign(name: string, value: string): void {
    this.variables.set(name, (this.variables.get(name) ?? new Set<string>()).add(this.expand(value)))
  }

  /** Fills in the variables that have had only one value. */
  private expand(word: string): string {
    return word.replace(VARIABLE, (reference, bare?: string, braced?: string) => {
      const values = this.variables.get(bare ?? braced!)
      return values?.size === 1 ? this.spend([...values][0]!) : reference
    })
  }

  /** The command with each value of its first variable that has several, as a loop's has. */
  private variantsOf(words: string[]): string[][] {
    const references = words.flatMap((word) => [...word.matchAll(VARIABLE)])
    const name = references.map(([, bare, braced]) => bare ?? braced!).find((known) => this.variables.has(known))
    if (name === undefined) return [words]
    const fill = (word: string, value: string): string =>
      word.replace(VARIABLE, (reference, bare, braced) => ((bare ?? braced) === name ? this.spend(value) : reference))
    return [...this.variables.get(name)!].map((value) => words.map((word) => fill(this.spend(word), value)))
  }

  /** Returns the file, if it is the standard output that goes there. */
  private redirect(redirect: Redirection, { dir, source }: Scope, content?: string): ShellCommand['output'] {
    if (redirect.type !== 'Redirect' || !redirect.target) return undefined
    const path = redirect.target.value
    const [, host] = /^\/dev\/(?:tcp|udp)\/([^/]*)/.exec(path) ?? []
    if (host !== undefined && !isLocalAddress(host)) this.line.reachesOutside = true
    const isDescriptor = redirect.operator.endsWith('&') && /^\d*-?$/.test(path)
    if (isDescriptor || /^(?:\/dev\/|[<>]\()/.test(path)) return undefined
    const files = redirect.operator.includes('>') ? this.line.edits : this.line.reads
    files.push(this.spend(pathIn(dir, this.expand(path))))
    if (content !== undefined) this.written.set(programOf(path), content)
    const isOutput = files === this.line.edits && !/^[2-9]/.test(source.slice(redirect.pos))
    return isOutput ? { path: files.at(-1)!, appends: redirect.operator.includes('>>') } : undefined
  }

  private command(node: Command, scope: Scope, standing: Standing): void {
    const printed = printedBy(node)
    const output = node.redirects.flatMap((redirect) => this.redirect(redirect, scope, printed) ?? []).at(-1)
    const allWords = wordsOf(node)
    const words = unwrap(allWords)
    if (words.length === 0) return
    const { dir, depth } = scope
    const stdin = hereText(node) ?? scope.stdin

    const inner = lineGivenTo(words) ?? (runsItsInput(words) ? stdin : undefined)
    if (inner !== undefined) return this.read(inner, dir, depth + 1, standing)

    const added = addsArguments(allWords.slice(0, -words.length)) ? ['$arguments'] : []
    const isOutside = this.judge([...words, ...added], stdin, depth)
    const text = scope.source.slice(node.pos, node.end)
    const input = literalInput(node)
    this.line.commands.push(defined({ words, text, dir, reachesOutside: isOutside, input, output, ...standing }))
    this.line.reachesOutside ||= isOutside
    for (const line of linesRunBy(words)) this.read(line, dir, depth + 1, { mayBeSkipped: true, ...HIDDEN })

    const [program, ...args] = words
    if (program === 'cd' || program === 'pushd') {
      const target = this.expand(operandsOf(args)[0] ?? '~')
      scope.dir = target === '-' ? undefined : this.spend(pathIn(dir, target))
    }
    if (program === 'popd') scope.dir = undefined
    if (program === 'apply_patch' || program === 'applypatch')
      for (const path of filesOfPatch(args[0] ?? stdin ?? '')) this.line.edits.push(pathIn(dir, path))
  }

  private judge(words: string[], stdin: string | undefined, depth: number): boolean {
    const expanded = words.map((word) => this.expand(word))
    const [program = '', ...args] = expanded
    if (this.variantsOf(expanded).some(reachesOutside)) return true

    // A variable in the program's place may hold a whole command, as in `run="git push"; $run`.
    const [, variable = ''] = /^\$\{?(\w+)/.exec(words[0]!) ?? []
    const lines = [...(this.variables.get(variable) ?? [])].map((value) => `${value} ${lineOf(args)}`)

    const runsFile = isInterpreter(program) || isShell(program) || program === 'source' || program === '.'
    const path = runsFile ? operandsOf(args)[0] : program.includes('/') ? program : undefined
    const file = this.written.get(programOf(path))
    const code = this.spend([...(isInterpreter(program) ? [...args, stdin] : []), file].join('\n'))
    if (file !== undefined && !isInterpreter(program)) lines.push(file)
    return (
      callsOutside(code, programOf(program)) ||
      [...lines, ...linesIn(code)].some((line) => this.wouldReachOutside(line, depth))
    )
  }

  /** Judges a line that may be run, without listing its commands. */
  private wouldReachOutside(source: string, depth: number): boolean {
    const reader = new LineReader(0)
    reader.charactersLeft = this.charactersLeft
    reader.read(source, undefined, depth + 1)
    this.charactersLeft = reader.charactersLeft
    return reader.line.reachesOutside
  }
}

/** A line that is too involved to read to its end counts as reaching outside. */
export function readShell(source: string, dir?: string): ShellLine {
  const reader = new LineReader(source.length)
  try {
    reader.read(source, dir, 0)
    return reader.line
  } catch {
    return { ...reader.line, reachesOutside: true }
  }
}
