// Parses the command line, runs the command, and turns its error into an exit code.
import yargs, { type Argv } from 'yargs'
import { DslError, expected } from '../model/errors.ts'
import { type Command, COMMANDS, flag, text, texts } from './commands.ts'
import { complain, watchOutput } from './output.ts'

const USAGE_CODES = new Set([
  'USAGE',
  'INVALID_ID',
  'INVALID_POSITION',
  'SESSION_NOT_FOUND',
  'SESSION_EXISTS',
  'MID_TURN',
])

const COMMON_OPTIONS = {
  store: text('The store. Default: DSL_STORE, or the nearest .dsl upward'),
  json: flag('Print JSON, one value a line'),
  'allow-type': texts('Treat this unknown event type as ignorable'),
}

const POSITIONALS: Record<string, string> = {
  session: 'An id, a unique prefix of one, or the path of a session directory',
  sessions: 'Ids, prefixes or paths. Default: all',
}

function describe(parser: Argv, { usage, options = {}, examples }: Command): Argv {
  for (const [, name] of usage.matchAll(/[<[](\w+)/g))
    parser.positional(name!, { type: 'string', describe: POSITIONALS[name!] })
  const lines = examples.map(([command, meaning]) => `  # ${meaning}\n  ${command}`)
  return parser.options(options).epilogue(`Examples:\n${lines.join('\n')}`)
}

function commandNamed(name: string | undefined): Command | undefined {
  return COMMANDS.find(({ usage, aliases = [] }) => [usage.split(' ')[0], ...aliases].includes(name))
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
  const help = `See "dsl ${command ? `${command.usage.split(' ')[0]} ` : ''}--help".`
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
  const parser = yargs(argv.length > 0 ? argv : ['--help'])
    .scriptName('dsl')
    .usage("dsl <command>\n\nKeeps an agent's run as plain files. Whatever the model saw can be rebuilt from them.")
    .parserConfiguration({
      'parse-numbers': false,
      'parse-positional-numbers': false,
      'populate--': true,
      'dot-notation': false,
    })
    .options(COMMON_OPTIONS)
    .epilogue(
      'Example:\n  dsl import ~/.dsh/sessions && dsl ls\n\nRun "dsl <command> --help" for its options and examples.',
    )
    .version(version)
    .alias('help', 'h')
    .locale('en')
    .wrap(Math.min(process.stdout.columns || 120, 120))
    .strict()
    .recommendCommands()
    .demandCommand(1, 'Name a command')
    .exitProcess(false)
    .fail((message, error) => {
      throw message ? usageError(message, commandNamed(argv[0])) : error
    })
  // The commands get no handlers: before it calls one, yargs lays out the whole help text.
  for (const command of COMMANDS)
    parser.command([command.usage, ...(command.aliases ?? [])], command.summary, (sub) => describe(sub, command))
  try {
    const args = parser.parseSync()
    const command = commandNamed(String(args._[0]))
    if (!command || args.help || args.version) return 0
    refuseOddValues(args, command)
    return (await (await command.load()).run(args as never)) ?? 0
  } catch (error) {
    const { code, message } = expected(error)
    complain(message)
    return USAGE_CODES.has(code) ? 2 : 1
  }
}
