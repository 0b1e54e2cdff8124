// Parses the command line, runs the command, and turns its error into an exit code.
import yargs, { type Arguments, type Argv } from 'yargs'
import { DslError, expected } from '../model/errors.ts'
import { type Command, commandNamed, nameOf } from './command.ts'
import { COMMANDS, COMMON_OPTIONS } from './commands.ts'
import { overview } from './help.ts'
import { noteError } from './notes.ts'
import { paged, watchOutput, write } from './output.ts'
import { type Common, warningOfNewStore } from './stores.ts'

const USAGE_CODES = new Set([
  'USAGE',
  'INVALID_ID',
  'INVALID_POSITION',
  'SESSION_NOT_FOUND',
  'SESSION_EXISTS',
  'MID_TURN',
])

const POSITIONALS: Record<string, string> = {
  session: 'An id, a unique prefix of one, the path of a session directory, or last',
  sessions: 'Ids, prefixes or paths. Default: all',
}

function describe(parser: Argv, { usage, options = {}, examples }: Command): Argv {
  for (const [, name] of usage.matchAll(/[<[](\w+)/g))
    parser.positional(name!, { type: 'string', describe: POSITIONALS[name!] })
  const lines = examples.map(([command, meaning]) => `  # ${meaning}\n  ${command}`)
  return parser.options(options).epilogue(`Examples:\n${lines.join('\n')}`)
}

function needsValue(option: string): DslError {
  return new DslError('USAGE', `--${option} takes a value`, {
    remedy: `If that starts with a dash, write --${option}=VALUE.`,
  })
}

function usageError(message: string, command: Command | undefined): DslError {
  const problem = message.replace(/^Not enough non-option arguments.*/, 'An argument is missing').replace(/[.?]$/, '')
  const option = /^Not enough arguments following: (.*)/.exec(message)?.[1]
  if (option) return needsValue(option)
  const help = `See "dsl ${command ? `${nameOf(command)} ` : ''}--help".`
  return new DslError('USAGE', problem, { remedy: command ? `Usage: dsl ${command.usage}. ${help}` : help })
}

/** yargs gathers a repeated option into a list, and reads `--no-NAME` as false, even for one that takes a single text. */
function refuseOddValues(args: Record<string, unknown>, { options }: Command): void {
  for (const [name, option] of Object.entries({ ...COMMON_OPTIONS, ...options })) {
    if (!option.array && Array.isArray(args[name]))
      throw new DslError('USAGE', `--${name} is given twice`, { remedy: 'Give it once.' })
    if (option.type === 'string' && [args[name]].flat().includes(false)) throw needsValue(name)
  }
}

/** Carries a command's arguments out of yargs, which lays out the whole help text whenever a handler returns. */
class Parsed {
  readonly command: Command
  readonly args: Arguments

  constructor(command: Command, args: Arguments) {
    this.command = command
    this.args = args
  }
}

/** Returns undefined if yargs has answered by itself, with the help or the version. */
function parse(argv: string[], version: string): Parsed | undefined {
  const parser = yargs(argv)
    .scriptName('dsl')
    .parserConfiguration({
      'parse-numbers': false,
      'parse-positional-numbers': false,
      'populate--': true,
      'dot-notation': false,
    })
    .options(COMMON_OPTIONS)
    .version(version)
    .alias('help', 'h')
    .locale('en')
    .wrap(Math.min(process.stdout.columns || 120, 120))
    .strict()
    .recommendCommands()
    .demandCommand(1, 'Name a command')
    .exitProcess(false)
    .fail((message, error) => {
      throw message ? usageError(message, commandNamed(COMMANDS, argv[0])) : error
    })
  for (const command of COMMANDS)
    parser.command(
      [command.usage, ...(command.aliases ?? [])],
      command.summary,
      (sub) => describe(sub, command),
      (args) => {
        throw new Parsed(command, args)
      },
    )
  try {
    parser.parseSync()
    return undefined
  } catch (thrown) {
    if (thrown instanceof Parsed) return thrown
    throw thrown
  }
}

/** Returns the exit code: 0, 1 for a fault in the data or a difference, 2 for wrong usage. */
export async function main(argv: string[], version: string): Promise<number> {
  watchOutput()
  if (argv.every((word) => /^(-h|--help|help)$/.test(word))) return write(overview(COMMANDS)).then(() => 0)
  try {
    const parsed = parse(argv, version)
    if (!parsed) return 0
    const { command, args } = parsed
    refuseOddValues(args, command)
    const { run } = await command.load()
    const start = (): Promise<number | void> => run({ ...args, personalUse: command.personalUse } as never)
    const isPaged = args.pager && (typeof command.paged === 'function' ? command.paged(args) : command.paged)
    return (await warningOfNewStore(args as Common, () => (isPaged ? paged(start) : start()))) ?? 0
  } catch (error) {
    const { code, message } = expected(error)
    noteError(message)
    return USAGE_CODES.has(code) ? 2 : 1
  }
}
