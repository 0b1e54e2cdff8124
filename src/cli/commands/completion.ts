// `dsl completion`
import type { Options } from 'yargs'
import { DslError } from '../../model/errors.ts'
import { type Command, commandNamed, nameOf } from '../command.ts'
import { printLines } from '../output.ts'
import { searchedStores } from '../stores.ts'

/** Each script asks this same command for the words that may come next. With none, the shell completes a path. */
const SCRIPTS: Record<string, string> = {
  bash: `_dsl() {
  local IFS=$'\\n'
  COMPREPLY=($(dsl completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _dsl dsl`,
  zsh: `_dsl() {
  local -a found=(\${(f)"$(dsl completion zsh -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a found || _files
}
compdef _dsl dsl`,
}

type Args = { shell: string; '--'?: string[] }

async function candidates(words: string[], commands: Command[], common: Record<string, Options>): Promise<string[]> {
  const command = commandNamed(commands, words[0])
  if (words.length === 1) return commands.map(nameOf)
  if (!command || words.slice(0, -1).includes('--')) return []
  const options = { ...command.options, ...common }
  // bash makes a word of the "=" in --by=day.
  const before = words.slice(0, -1).findLast((word) => word !== '=')!
  const option = before.startsWith('--') ? options[before.slice(2)] : undefined
  if (option?.requiresArg) return (option.choices ?? []).map(String)
  if (words.at(-1)!.startsWith('-')) return [...Object.keys(options), 'help'].map((name) => `--${name}`)
  if (nameOf(command) === 'completion') return Object.keys(SCRIPTS)
  if (!/session|<a>|names/.test(command.usage)) return []
  const stores = await searchedStores({
    store: words.find((_, index) => words[index - 1] === '--store'),
    personal: words.includes('--personal'),
    personalUse: command.personalUse,
  })
  const ids = new Set(stores.flatMap((store) => store.ids()))
  return [...ids, ...(/^(rm|append)$/.test(nameOf(command)) ? [] : ['last'])]
}

export function completing(commands: Command[], common: Record<string, Options>): { run(args: Args): Promise<void> } {
  return {
    async run({ shell, '--': words = [] }) {
      if (!Object.hasOwn(SCRIPTS, shell))
        throw new DslError('USAGE', `there is no completion for "${shell}"`, { remedy: 'Name bash or zsh.' })
      if (words.length === 0) return printLines([SCRIPTS[shell]!])
      await printLines((await candidates(words, commands, common)).filter((word) => word.startsWith(words.at(-1)!)))
    },
  }
}
