// Parses the command line, runs the command, and turns its error into an exit code.
import yargs, { type Argv } from 'yargs'
import { DslError, expected } from '../model/errors.ts'
import { type Command, commandNamed, nameOf } from './command.ts'
import { COMMANDS, COMMON_OPTIONS } from './commands.ts'
import { overview } from './help.ts'
import { noteError } from './notes.ts'
import { paged, watchOutput, write } from './output.ts'
import type { Common } from './stores.ts'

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

/** Returns the exit code: 0, 1 for a fault in the data or a difference, 2 for wrong usage. */
export async function main(argv: string[], version: string): Promise<number> {
  watchOutput()
  if (argv.every((word) => /^(-h|--help|help)$/.test(word))) return write(overview(COMMANDS)).then(() => 0)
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
  // The commands get no handlers: before it calls one, yargs lays out the whole help text.
  for (const command of COMMANDS)
    parser.command([command.usage, ...(command.aliases ?? [])], command.summary, (sub) => describe(sub, command))
  try {
    const args = parser.parseSync()
    const command = commandNamed(COMMANDS, String(args._[0]))
    if (!command || args.help || args.version) return 0
    refuseOddValues(args, command)
    const [{ run }, { warningOfNewStore }] = await Promise.all([command.load(), import('./stores.ts')])
    const start = (): Promise<number | void> => run({ ...args, personalUse: command.personalUse } as never)
    const isPaged = args.pager && (typeof command.paged === 'function' ? command.paged(args) : command.paged)
    return (await warningOfNewStore(args as Common, () => (isPaged ? paged(start) : start()))) ?? 0
  } catch (error) {
    const { code, message } = expected(error)
    noteError(message)
    return USAGE_CODES.has(code) ? 2 : 1
  }
}
