// Whether a tool call may change working files in ways that its arguments do not spell out.
import type { Action, ShellCommand } from './action.ts'
import { afterOptions, programOf, setOf } from './argv.ts'
import { commandEffects } from './shell-effects.ts'
import { isTestCommand } from './test-commands.ts'
import { GIT_OPTIONS } from './wrappers.ts'

/** These change no file of the checkout, unless their output is redirected or they have an option in `WRITING_OPTION`. */
const READERS =
  setOf(`: [ [[ ag awk basename cat cd cmp column comm command cut date df diff dirname du echo env exit export
  false fd file find grep egrep head hexdump id jq kill less ls lsof md5sum mkdir nl od pgrep pkill popd printenv printf ps
  pushd pwd read readlink realpath rg sed seq set sha256sum shasum sleep sort stat tail test tr tree true type uname uniq
  wait wc which whoami xxd yq eslint oxlint mypy pyright shellcheck`)

const WRITING_OPTION = /^(?:-delete|-fprint|--fix|--in-?place|--output)/

const GIT_READERS =
  setOf(`add blame branch cat-file check-ignore commit config describe diff diff-tree fetch for-each-ref
  grep log ls-files ls-remote ls-tree merge-base push reflog remote rev-list rev-parse shortlog show show-ref status tag`)

const OTHER_READERS =
  /^(?:git (?:stash (?:list|show)|worktree list|(?:checkout -b|switch -c) \S+$)|gh (?!\w+ (?:checkout|clone|download|merge))|go (?:vet|list|doc|env|version)\b|tsc .*--noEmit|\S+ (?:--version|--help)$)/

function onlyReads({ words }: ShellCommand): boolean {
  const [program, args] = [programOf(words[0]), words.slice(1)]
  const rest = program === 'git' ? afterOptions(args, GIT_OPTIONS) : args
  if (OTHER_READERS.test([program, ...rest].join(' '))) return true
  if (program === 'git') return GIT_READERS.has(rest[0] ?? '')
  if (isTestCommand(words)) return !args.some((arg) => /^(?:-u|--?update|--snapshot-update)/.test(arg))
  if (program === 'curl') return !args.some((arg) => /^-[a-zA-Z]*[oO]$|^--(?:output|remote-name)/.test(arg))
  const isInPlace = /^(?:sed|yq|awk)$/.test(program) && args.some((arg) => /^-[a-zA-Z]{0,3}i/.test(arg))
  return READERS.has(program) && !isInPlace && !args.some((arg) => WRITING_OPTION.test(arg))
}

function writesUnseen(command: ShellCommand): boolean {
  const isTemporary = (path: string): boolean => /^(?:\/private)?\/tmp\//.test(path)
  const effects = commandEffects(command)
  if (effects.some(({ kind, path }) => kind === 'unexplained' && !isTemporary(path))) return true
  const hasPatterns = command.words.some((word) => /^\S*[*?$`{]\S*$/.test(word))
  if (command.output && effects.length === 0) return true
  const isSpeltOut = effects.some(({ kind }) => kind !== 'unexplained') && !hasPatterns
  return !isSpeltOut && !onlyReads(command)
}

/** A test run or a commit counts as not writing, although a snapshot test or a hook may. Any unknown program does count. */
export function mayWriteUnseen({ kind, commands }: Action): boolean {
  return kind === 'mcp' || kind === 'unknown' || commands.some(writesUnseen)
}

/** Whether a call that is no edit tool's may change files at all, as a plain `rm` does too. */
export function mayWrite(action: Action): boolean {
  return mayWriteUnseen(action) || action.commands.some((command) => commandEffects(command).length > 0)
}

/** Whether a call runs a git command that may move `HEAD`. */
export function mayMoveHead({ commands }: Action): boolean {
  return commands.some(({ words: [first, ...args] }) => {
    if (programOf(first) === 'gh') return /^(?:checkout|merge)$/.test(args[1] ?? '')
    const [name = ''] = programOf(first) === 'git' ? afterOptions(args, GIT_OPTIONS) : []
    return /^(?:commit|checkout|switch|reset|merge|pull|rebase|cherry-pick|revert|am|stash|bisect)$/.test(name)
  })
}
