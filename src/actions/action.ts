// What a tool call does, told from its name and arguments.
import { asList, asObject, asText, isObject } from '../model/json.ts'
import { lineOf } from './argv.ts'
import { isLocalAddress } from './hosts.ts'
import { callsOutside, linesIn, stringsIn } from './inline-code.ts'
import { filesOfPatch } from './patch.ts'
import { readScript, type Script, type ScriptCall } from './script.ts'
import { UNKNOWN } from './script-values.ts'
import { readShell, type ShellCommand } from './shell.ts'
import { type ActionKind, argumentOf, type Call, type Input, inputOf, toolKindOf } from './tools.ts'
import { lineGivenTo } from './wrappers.ts'

export type { ActionKind, Call, ShellCommand }

export interface Action {
  /** A script that does several things takes the kind of its most consequential part. */
  kind: ActionKind
  /**
   * What a person would call it, and what a user's rule matches: the command lines, one below the other; else the
   * file's path; else the URL, query or pattern. For any other tool it is `NAME ARGUMENTS`.
   */
  subject: string
  commands: ShellCommand[]
  /** The directory that a command line ends in, if a `cd` or the tool's arguments say. */
  dir?: string
  /** The files that a read tool or a `<` reads. After a `cd` or with a `workdir`, that directory leads the path. */
  reads: string[]
  /** The files that an edit tool, a patch or a `>` writes, with paths as in `reads`. */
  edits: string[]
  /** The call may talk to another machine, so a replay does not run it again. */
  reachesOutside: boolean
  /** The id of the running command that the call refers to. */
  process?: string
}

const BY_CONSEQUENCE: ActionKind[] = [
  'mcp',
  'web',
  'unknown',
  'command',
  'subagent',
  'edit',
  'process',
  'search',
  'read',
]

/** A computed command is tried with each string of its script. Past this many characters in all, it counts as reaching outside. */
const MAX_TRIED_CHARACTERS = 1 << 21

function action(kind: ActionKind, subject: string, more?: Partial<Action>): Action {
  return { kind, subject, commands: [], reads: [], edits: [], reachesOutside: false, ...more }
}

const unique = (items: string[]): string[] => [...new Set(items)]

/** The shell line that a call runs, or types into a running command. */
function lineIn(input: Input): string {
  const { chars, commands } = asObject(input)
  if (typeof chars === 'string') return chars.replace(/[\0-\x08\x0b-\x1f]/g, '\n').trim()
  if (Array.isArray(commands)) return commands.map(asText).join('\n')
  const command = argumentOf(input, 'command')
  if (!Array.isArray(command)) return asText(command)
  const words = command.map(asText)
  return lineGivenTo(words) ?? lineOf(words)
}

function commandAction(input: Input, label: string): Action {
  const line = lineIn(input)
  const socket = asText(asObject(asObject(input).ws).url)
  // Claude Code's Monitor watches either a command or a WebSocket.
  if (socket) return action('web', socket, { reachesOutside: !isLocalAddress(socket) })
  const shell = readShell(line, asText(argumentOf(input, 'dir')) || undefined)
  const [reads, edits] = [unique(shell.reads), unique(shell.edits)]
  const onlyPatches = shell.commands.every(({ words }) => /^(?:cd|apply_?patch)$/.test(words[0]!))
  if (onlyPatches && edits.length > 0) return action('edit', edits.join('\n'), { ...shell, reads, edits })
  return action('command', line || label, { ...shell, reads, edits })
}

function processAction(input: Input, label: string): Action {
  const id = argumentOf(input, 'process')
  const typed = lineIn(input)
  const shell = readShell(typed)
  // The running command may be an interpreter's prompt, and not a shell.
  shell.reachesOutside ||= callsOutside(typed) || linesIn(typed).some((line) => readShell(line).reachesOutside)
  const hasId = typeof id === 'number' || (typeof id === 'string' && id !== UNKNOWN)
  return action('process', typed || label, { ...shell, ...(hasId && { process: String(id) }) })
}

/** A script may build a command from any of its strings, or from several in a row, so each is tried in the gaps. */
function mayReachOutside(template: unknown, { strings, loadsValues }: Script): boolean {
  const line = isObject(template) && !(UNKNOWN in template) ? lineIn(template) : UNKNOWN
  if (!line.includes(UNKNOWN)) return false
  if (loadsValues && readShell(line).commands.some(({ words }) => words[0] === UNKNOWN)) return true
  const pieces = strings.filter((text) => !text.includes('*** Begin Patch'))
  const runs = pieces.map((_, index) => pieces.slice(index, index + 6).join(' '))
  const fillings = unique([...pieces, ...runs])
  const parts = line.split(UNKNOWN)
  const size = fillings.reduce((sum, filling) => sum + line.length + filling.length * parts.length, 0)
  if (size > MAX_TRIED_CHARACTERS) return true
  return fillings.some((filling) =>
    unique([parts.join(filling), line.replace(UNKNOWN, () => filling)]).some((text) => readShell(text).reachesOutside),
  )
}

function partsOf({ name, inputs, template }: ScriptCall, script: Script): Action[] {
  if (name === undefined) return [action('unknown', '', { reachesOutside: true })]
  const parts = inputs.map((value) => {
    const input = isObject(value) ? value : asText(value)
    const isNestedScript = toolKindOf({ name }, input) === 'script'
    if (isNestedScript) return action('unknown', name, { reachesOutside: true })
    return interpret({ name, arguments: typeof input === 'string' ? input : JSON.stringify(input) }, input)
  })
  const takesCommands = /^(?:command|process)$/.test(toolKindOf({ name }, ''))
  const isOutside = takesCommands && mayReachOutside(template, script)
  return parts.map((part) => ({ ...part, reachesOutside: part.reachesOutside || isOutside }))
}

function scriptAction(source: string, label: string): Action {
  const script = readScript(source)
  if (!script) {
    const isOutside = source.includes('mcp__') || stringsIn(source).some((line) => readShell(line).reachesOutside)
    return action('unknown', label, { reachesOutside: isOutside })
  }
  const parts = script.calls.flatMap((call) => partsOf(call, script))
  const kind = BY_CONSEQUENCE.find((candidate) => parts.some((part) => part.kind === candidate)) ?? 'internal'
  const named = parts.filter((part) => part.kind === kind || (part.kind !== 'edit' && part.commands.length > 0))
  const process = parts.find((part) => part.process !== undefined)?.process
  return action(kind, unique(named.map((part) => part.subject)).join('\n') || label, {
    commands: parts.flatMap((part) => part.commands),
    reads: unique(parts.flatMap((part) => part.reads)),
    edits: unique(parts.flatMap((part) => part.edits)),
    reachesOutside: parts.some((part) => part.reachesOutside),
    ...(process !== undefined && { process }),
  })
}

function labelOf(call: Call): string {
  return `${call.name} ${call.arguments}`.trim()
}

function interpret(call: Call, input: Input): Action {
  const kind = toolKindOf(call, input)
  const label = labelOf(call)
  const path = asText(argumentOf(input, 'path'))
  const paths = path ? [path] : []
  const query = argumentOf(input, 'query')
  const queries = asText(query) || asList(query).map(asText).join('\n')
  switch (kind) {
    case 'command':
      return commandAction(input, label)
    case 'process':
      return processAction(input, label)
    case 'script':
      return scriptAction(asText(argumentOf(input, 'script')) || call.arguments, label)
    case 'patch': {
      const edits = unique([...paths, ...filesOfPatch(asText(argumentOf(input, 'patch')))])
      return action('edit', edits.join('\n') || label, { edits })
    }
    case 'read':
    case 'edit':
      // `str_replace_editor` reads a file when its command is `view`.
      return kind === 'read' || asObject(input).command === 'view'
        ? action('read', path || label, { reads: paths })
        : action('edit', path || label, { edits: paths })
    case 'search':
      return action(kind, queries || path || label)
    case 'web':
      return action(kind, queries || label, { reachesOutside: true })
    default:
      return action(kind, label, { reachesOutside: kind === 'mcp' })
  }
}

/** Never throws. A call that is too involved to read is `unknown`, and counts as reaching outside. */
export function actionOf(call: Call): Action {
  try {
    return interpret(call, inputOf(call))
  } catch {
    return action('unknown', labelOf(call), { reachesOutside: true })
  }
}
