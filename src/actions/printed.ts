// Where the text of a call's result comes from, and what text a call writes into a file.
import { asObject, asText } from '../model/json.ts'
import { actionOf, type Call, type ShellCommand } from './action.ts'
import { operandsOf, pathIn, programOf, setOf } from './argv.ts'
import { isInterpreter } from './outside.ts'
import { argumentOf, inputOf } from './tools.ts'

export interface Printed {
  /** The files whose text the result may show, whole or in part. */
  files: string[]
  /** The other commands whose output the result may show, each as its words. */
  commands: string[][]
  /** The names of the fields or variables whose values it cuts out of a file, as `jq -r .db.password` does. */
  fields: string[]
  /** The texts that the call itself gives to `echo`. */
  echoed: Set<string>
}

/** These print the files among their operands, or else their input. */
const PRINTERS = setOf('cat tac head tail less more bat batcat nl sort uniq cut tr strings base64 type get-content gc')

/** These do too, and take a pattern or a script first. */
const SELECTORS = setOf('grep egrep rg sed awk jq yq')

const VALUED_OPTIONS = setOf('-A -B -C -m -F')

/** These print nothing, or only what a command that the line lists too prints. */
const SILENT = setOf('cd pushd set export true test [ chmod')

/** Tracing a command's output takes a search of the whole line. Any later command counts as printing. */
const MAX_TRACED_COMMANDS = 200

/** The command that `ssh`, `kubectl exec` or `git show` stands for. */
function remoteWords(words: string[]): string[] {
  const program = programOf(words[0])
  const object = program === 'git' && words[1] === 'show' ? /:(.+)/.exec(words.at(-1)!)?.[1] : undefined
  if (object) return ['cat', object]
  if (program !== 'ssh' && program !== 'kubectl') return words
  const all = words.flatMap((word) => word.split(' '))
  const start = all.findIndex((word) => PRINTERS.has(word))
  return start < 0 ? words : all.slice(start)
}

/** False if a substitution, a file, or a program that is no mere filter takes the command's output. */
function reachesResult({ text }: ShellCommand, line: string): boolean {
  const at = line.indexOf(text)
  if (at < 0) return true
  const isSubstituted = /(?<!echo "?)(?:\$\(|`|<\()\s*(?:sudo )?$/.test(line.slice(Math.max(at - 30, 0), at))
  const rest = line.slice(at + text.length, at + text.length + 1000).split(/;|\n|&&|\|\|/)[0]!
  const piped = [...rest.matchAll(/\|\s*([\w-]+)/g)].map(([, program]) => program!)
  const isFiltered = piped.every((program) => PRINTERS.has(program) || SELECTORS.has(program) || program === 'tee')
  return !isSubstituted && isFiltered && !/(?<![2<])>(?!&)/.test(text + rest)
}

/** The files that a command prints, or undefined if it makes its own output. */
function filesPrintedBy(words: string[]): string[] | undefined {
  const [program, args] = [programOf(words[0]), words.slice(1)]
  if (program === 'tr') return []
  if (PRINTERS.has(program)) return operandsOf(args).filter((operand) => !/^[+\d,:-]+$/.test(operand))
  const onlyCounts = /grep|rg/.test(program) && args.some((arg) => /^-[a-z]*[clq]/.test(arg))
  return SELECTORS.has(program) && !onlyCounts ? operandsOf(args, VALUED_OPTIONS).slice(1) : undefined
}

function fieldCutBy([program, ...args]: string[], next: string[] = []): string | undefined {
  const [selector = ''] = operandsOf(args, VALUED_OPTIONS)
  if (program === 'jq' || program === 'yq') return /^[\w.[\]]*\.(\w+)$/.exec(selector)?.[1]
  const cutsAtSign = /^(?:cut .*-d|awk .*-F) ?=/.test(next.join(' '))
  return program === 'grep' && cutsAtSign ? /^\^?(\w+)=?$/.exec(selector)?.[1] : undefined
}

export function printedBy(call: Call): Printed {
  const { kind, subject, reads, commands } = actionOf(call)
  const printed: Printed = { files: [], commands: [], fields: [], echoed: new Set() }
  if (kind === 'search') return { ...printed, files: [asText(argumentOf(inputOf(call), 'path'))], commands: [['grep']] }
  if (commands.length === 0) return { ...printed, files: reads }
  for (const [index, command] of commands.entries()) {
    const words = remoteWords(command.words)
    const runsNext = words.includes('exec') && index + 1 < commands.length && /docker|podman/.test(words[0]!)
    if (SILENT.has(words[0]!) || runsNext) continue
    const isTraced = index < MAX_TRACED_COMMANDS
    if (isTraced && !reachesResult(command, subject)) continue
    const files = filesPrintedBy(words)
    const redirected = (isTraced && command.text.includes('<') ? reads : []).filter((path) =>
      command.text.includes(path.split('/').at(-1)!),
    )
    const field = fieldCutBy(words, commands[index + 1]?.words)
    if (field) printed.fields.push(field)
    if (words[0] === 'echo' && !/[$`]/.test(command.text)) printed.echoed.add(operandsOf(words.slice(1)).join(' '))
    else if (files) printed.files.push(...files.map((file) => pathIn(command.dir, file)), ...redirected)
    else printed.commands.push(words)
    // A line of code may print any file that it names.
    const code = isInterpreter(words[0]!) ? words.filter((word) => /print|console\.log|puts/.test(word)) : []
    printed.files.push(...code.flatMap((line) => [...line.matchAll(/["']([\w./~-]+)["']/g)].map(([, path]) => path!)))
  }
  return printed
}

/** The text that a call writes as the whole of one file, where the call holds that text. */
export function writtenBy(call: Call): { file: string; text: string } | undefined {
  const { edits, commands } = actionOf(call)
  const [file] = edits
  if (file === undefined) return undefined
  const { content, file_text: fileText } = asObject(inputOf(call))
  const name = file.split('/').at(-1)!
  const echo = commands.find(
    ({ words, text }) => /^(?:echo|printf)$/.test(words[0]!) && text.split('>').at(-1)!.includes(name),
  )
  const text = echo ? operandsOf(echo.words.slice(1)).at(-1)?.replaceAll('\\n', '\n') : (content ?? fileText)
  return typeof text === 'string' ? { file, text } : undefined
}
