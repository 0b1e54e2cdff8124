// What a call's commands can print. That decides which kinds of noise are looked for in its output.

export interface NoiseContext {
  /** The argv of each simple command in the call, wrappers taken off. Empty for an agent's own tool. */
  commands: readonly (readonly string[])[]
  /** The call is an agent's own search or listing tool. */
  isSearch: boolean
  /**
   * Names of entries that a listing may show differently or not at all: ignored entries, dsl's stores, files whose
   * content was not captured. Paths are relative to the checkout's top, with no trailing slash.
   */
  uncaptured: ReadonlySet<string>
}

interface Command {
  /** Without its directory. A git command is named with its subcommand, as in `git log`. */
  name: string
  args: readonly string[]
  /** The arguments that are neither options nor counts. */
  operands: string[]
}

export interface Call extends NoiseContext {
  /** Whether the call has a command of one of these names. */
  has: (...names: string[]) => boolean
  /** Some output is a program's own, such as a test runner's. A log file counts as that too. */
  runsProgram: boolean
  /** Some output is the content of a file, in which a date or a duration is no noise. */
  showsFiles: boolean
  /** The call searches the content of several files. */
  searches: boolean
  /** The call prints the names of files. */
  lists: boolean
  /** The call prints nothing but what it searches for or lists. */
  onlyFinds: boolean
  /** The directories that `ls` was given. The empty string is the working directory. */
  listed: string[]
  installs: boolean
  /** A git command was given a format with dates in it. */
  formatsDates: boolean
  /** A bare number in the output is a process id. */
  printsPids: boolean
}

const names = (list: string): Set<string> => new Set(list.split(/\s+/))

/** These print files if they are given any, and otherwise filter a pipe. */
const READERS = names('cat bat head tail nl tac less more sort uniq cut wc od xxd strings column diff cmp')
/** These are readers whose first operand is a script or a pattern. */
const SCRIPTED_READERS = names('sed awk jq yq grep egrep fgrep rg ag')
const GIT_READERS = names('diff show blame grep cat-file')
const GIT_REPORTS = names('log status branch tag reflog shortlog for-each-ref rev-parse ls-files add mv rm stash')
const LISTERS = names('ls find fd fdfind tree du stat')
const SILENT = names('cd pushd popd mkdir touch cp mv rm chmod ln export set true false test [ sleep tr tee xargs')
const PRINTERS = names('echo printf pwd which')
const OUTPUT_FILE = /\.(?:log|out|output|pid)$/

function parse([program = '', ...rest]: readonly string[]): Command {
  let name = program.slice(program.lastIndexOf('/') + 1)
  let args = rest
  if (name === 'git') {
    const at = rest.findIndex((arg, index) => !arg.startsWith('-') && !['-C', '-c'].includes(rest[index - 1] ?? ''))
    name = `git ${rest[at] ?? ''}`
    args = rest.slice(at + 1)
  }
  return { name, args, operands: args.filter((arg) => !/^-|^\+?\d+$/.test(arg)) }
}

const isGit = ({ name }: Command, subcommands: Set<string>): boolean =>
  name.startsWith('git ') && subcommands.has(name.slice('git '.length))

function isSearch({ name, args, operands }: Command): boolean {
  if (name === 'rg' || name === 'ag') return true
  const isRecursive = args.some((arg) => arg === '--recursive' || /^-[a-zA-Z]{0,9}[rR]/.test(arg))
  return name.endsWith('grep') && SCRIPTED_READERS.has(name) && (isRecursive || operands.length > 2)
}

const isLister = ({ name, args }: Command): boolean => LISTERS.has(name) || (name === 'rg' && args.includes('--files'))

function filesRead({ name, operands }: Command): string[] {
  if (READERS.has(name)) return operands
  return SCRIPTED_READERS.has(name) ? operands.slice(1) : []
}

function showsFiles(command: Command): boolean {
  const files = filesRead(command)
  if (files.length > 0) return !files.every((file) => OUTPUT_FILE.test(file))
  return isSearch(command) || isGit(command, GIT_READERS)
}

function runsProgram(command: Command): boolean {
  const isKnown = [READERS, SCRIPTED_READERS, LISTERS, SILENT, PRINTERS].some((known) => known.has(command.name))
  if (isKnown) return filesRead(command).some((file) => OUTPUT_FILE.test(file))
  return !isGit(command, GIT_READERS) && !isGit(command, GIT_REPORTS)
}

function printsNothingOfItsOwn(command: Command): boolean {
  const isReader = READERS.has(command.name) || SCRIPTED_READERS.has(command.name)
  return SILENT.has(command.name) || (isReader && filesRead(command).length === 0)
}

/** cargo and go fetch and build what is missing as a part of any command. */
function installs({ name, operands }: Command): boolean {
  if (name === 'cargo' || name === 'go') return true
  if (name === 'yarn' && operands.length === 0) return true
  const isPip = name.startsWith('python') && operands[0] === 'pip'
  const isManager = isPip || /^(?:npm|pnpm|yarn|bun|pip[\d.]*|uv|poetry|bundle)$/.test(name)
  return isManager && operands.slice(0, 2).some((word) => ['install', 'i', 'ci', 'add', 'sync'].includes(word))
}

function printsPids(command: Command): boolean {
  const { name, args } = command
  if (name === 'lsof') return args.some((arg) => arg.startsWith('-t'))
  if (PRINTERS.has(name)) return args.some((arg) => /\$[!$]/.test(arg))
  return name === 'pgrep' || name === 'pidof' || filesRead(command).some((file) => file.endsWith('.pid'))
}

const formatsDates = ({ name, args }: Command): boolean =>
  name.startsWith('git ') && args.some((arg) => /^--(?:relative-)?date|%[ac][dDriIsh]|date[:)]/.test(arg))

export function describeCall(context: NoiseContext): Call {
  const commands = context.commands.map(parse)
  return {
    ...context,
    has: (...wanted) => commands.some(({ name }) => wanted.includes(name)),
    runsProgram: commands.some(runsProgram),
    showsFiles: commands.some(showsFiles),
    searches: context.isSearch || commands.some(isSearch),
    lists: context.isSearch || commands.some(isLister),
    onlyFinds: commands.every((command) => isSearch(command) || isLister(command) || printsNothingOfItsOwn(command)),
    listed: commands
      .filter(({ name }) => name === 'ls')
      .flatMap(({ operands }) => (operands.length > 0 ? operands : [''])),
    installs: commands.some(installs),
    formatsDates: commands.some(formatsDates),
    printsPids: commands.some(printsPids),
  }
}
