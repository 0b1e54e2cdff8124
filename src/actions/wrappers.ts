// The programs that run another command, and where that command is among their arguments.
import { afterOptions, lineOf, operandsOf, programOf, setOf, valuesOf } from './argv.ts'

const UV_OPTIONS = '-p --python --with --from --project --directory --package --extra --group --env-file'

/** Each wrapper's options that take a value. The command follows the options. */
const WRAPPERS = new Map(
  Object.entries({
    builtin: '',
    caffeinate: '-t -w',
    chronic: '',
    command: '',
    corepack: '',
    'cross-env': '',
    doas: '-u -C',
    dotenv: '-e -v -f',
    env: '-u --unset -C --chdir',
    exec: '-a',
    flock: '-w --timeout -E',
    gtimeout: '-k --kill-after -s --signal',
    ionice: '-c -n',
    nice: '-n --adjustment',
    nohup: '',
    setsid: '',
    sshpass: '-p -f -d',
    stdbuf: '-i -o -e',
    strace: '-e -o -s',
    sudo: '-u --user -g --group -C -D -p -R -T -U',
    time: '-f --format -o --output',
    timeout: '-k --kill-after -s --signal',
    unbuffer: '',
    xargs: '-a -d -E -I -J -L -n -P -s --max-args --max-procs --delimiter --arg-file',
    'xvfb-run': '-n -s',
    bunx: '-p --package',
    npx: '-p --package -w --workspace --prefix',
    pnpx: '--package',
    uvx: UV_OPTIONS,
    'bun x': '-p --package',
    'bundle exec': '',
    'conda run': '-n --name -p --prefix',
    'direnv exec': '',
    'mise exec': '',
    'mise x': '',
    'npm exec': '-p --package -w --workspace --prefix',
    'op run': '--env-file',
    'pdm run': '',
    'pipenv run': '',
    'pipx run': '--spec',
    'pnpm dlx': '--package',
    'pnpm exec': '',
    'poetry run': '',
    'uv run': UV_OPTIONS,
    'yarn dlx': '-p --package',
    'yarn exec': '',
  }).map(([name, options]) => [name, setOf(options)]),
)

/** These take a duration, a lock file or a directory before the command. */
const WITH_OPERAND = new Set(['timeout', 'gtimeout', 'flock', 'direnv exec'])

const ASSIGNMENT = /^[A-Za-z_]\w*=/

/** The command that a wrapper runs, or no words if this is no wrapper. */
export function wrappedBy(words: string[]): string[] {
  const program = programOf(words[0])
  const name = WRAPPERS.has(program) ? program : `${program} ${words[1]}`
  const valued = WRAPPERS.get(name)
  const onlyLooksUp = name === 'command' && /^-[vV]$/.test(words[1] ?? '')
  if (!valued || onlyLooksUp) return []
  if (program === 'mise') return words.includes('--') ? words.slice(words.indexOf('--') + 1) : []
  const rest = afterOptions(words.slice(name === program ? 1 : 2), valued).slice(WITH_OPERAND.has(name) ? 1 : 0)
  const start = rest.findIndex((word) => word !== '-c' && !ASSIGNMENT.test(word))
  const command = start < 0 ? [] : rest.slice(start)
  // `env -S`, `flock -c` and `npx -c` take a whole line in the program's place.
  return /^[\w-]+ /.test(command[0] ?? '') ? ['eval', ...command] : command
}

const SHELLS = setOf('sh bash zsh dash ash ksh fish pwsh powershell cmd')

const SHELL_OPTIONS = setOf('-o -O --rcfile')

export function isShell(word: string | undefined): boolean {
  return SHELLS.has(programOf(word))
}

/** Whether the command is a shell that takes its commands from standard input. */
export function runsItsInput([first, ...args]: string[]): boolean {
  const [script = '-'] = afterOptions(args, SHELL_OPTIONS)
  return isShell(first) && (script === '-' || args.includes('-s'))
}

/** Whether `xargs` is among a command's wrappers, and adds arguments that the line does not show. */
export function addsArguments(wrappers: string[]): boolean {
  return wrappers.some((word) => programOf(word) === 'xargs') && !wrappers.some((word) => /^-[IJi]/.test(word))
}

/** The line that stands for the whole command, as in `bash -lc LINE` and `eval LINE`. */
export function lineGivenTo([first, ...args]: string[]): string | undefined {
  if (first === 'eval') return args.join(' ')
  if (!isShell(first)) return undefined
  if (/^(?:pwsh|powershell|cmd)$/.test(programOf(first))) {
    const index = args.findIndex((arg) => /^[-/]c(?:ommand)?$/i.test(arg))
    return index < 0 ? undefined : args.slice(index + 1).join(' ')
  }
  const rest = afterOptions(args, SHELL_OPTIONS)
  const options = args.slice(0, args.length - rest.length)
  return options.some((option) => /^-\w+$/.test(option) && option.includes('c')) ? rest[0] : undefined
}

export const GIT_OPTIONS = setOf('-C -c --git-dir --work-tree --namespace --config-env')

export const CONTAINER_OPTIONS = setOf(`-e --env --env-file -v --volume --mount -w --workdir -u --user -p --publish
  --name --network --entrypoint --platform -f --file -H --host --context --project-name --profile`)

function linesOfGit(args: string[]): string[] {
  const [subcommand, ...rest] = afterOptions(args, GIT_OPTIONS)
  const aliasPrefix = `alias.${subcommand}=`
  const alias = args.find((arg) => arg.startsWith(aliasPrefix))?.slice(aliasPrefix.length)
  if (alias) return [alias.startsWith('!') ? alias.slice(1) : `git ${alias}`]
  if (subcommand === 'rebase') return valuesOf(rest, '-x', '--exec')
  if (subcommand === 'bisect' && rest[0] === 'run') return [lineOf(rest.slice(1))]
  if (subcommand !== 'submodule' || !rest.includes('foreach')) return []
  return [afterOptions(rest.slice(rest.indexOf('foreach') + 1), new Set()).join(' ')]
}

function linesOfFind(args: string[]): string[] {
  const commands: string[][] = []
  let command: string[] | undefined
  for (const arg of args) {
    if (arg === ';' || arg === '+') command = undefined
    else if (command) command.push(arg)
    else if (/^-(?:exec|ok)(?:dir)?$/.test(arg)) commands.push((command = []))
  }
  return commands.map(lineOf)
}

function linesOfContainer(args: string[]): string[] {
  const index = args.findIndex((arg) => arg === 'exec' || arg === 'run')
  return index < 0 ? [] : [lineOf(afterOptions(args.slice(index + 1), CONTAINER_OPTIONS).slice(1))]
}

/** The lines that a command runs besides doing work of its own, as `find -exec` and `git rebase --exec` do. */
export function linesRunBy([first, ...args]: string[]): string[] {
  switch (programOf(first)) {
    case 'git':
      return linesOfGit(args)
    case 'find':
      return linesOfFind(args)
    case 'docker':
    case 'docker-compose':
    case 'podman':
      return linesOfContainer(args)
    case 'trap':
      return args.slice(0, 1)
    case 'alias':
      return args.map((arg) => arg.slice(arg.indexOf('=') + 1))
    case 'watch':
    case 'parallel':
      return [afterOptions(args, setOf('-n --interval -j --jobs')).join(' ')]
    case 'concurrently':
    case 'hyperfine':
      return operandsOf(args)
    case 'tmux':
      return [operandsOf(args.slice(1), setOf('-s -t -n -c -x -y')).join(' ')]
    case 'su':
    case 'script':
      return valuesOf(args, '-c', '-qc', '-qec', '--command')
    case 'nix-shell':
    case 'nodemon':
      return valuesOf(args, '--run', '--exec')
    default:
      return []
  }
}
