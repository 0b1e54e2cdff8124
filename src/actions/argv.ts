// Reads the arguments of other people's programs, knowing only which of their options take a value.

export function setOf(names: string): ReadonlySet<string> {
  return new Set(names.split(/\s+/).filter(Boolean))
}

/** `/usr/bin/git`, `git.exe` and npx's `git@2` are all `git`. The package `@vendor/cli` is `vendor`. */
export function programOf(word = ''): string {
  const vendor = /^@([\w-]+)\/cli(?:@|$)/.exec(word)?.[1]
  const name = vendor ?? word.slice(Math.max(word.lastIndexOf('/'), word.lastIndexOf('\\')) + 1)
  return name.replace(/(?<=.)@[\w.^~-]{1,40}$|\.(?:exe|cmd)$/i, '').toLowerCase()
}

/** In a group of short options such as `-sSo`, the first that takes a value takes the rest of the word, if there is any. */
function takesNextWord(option: string, valued: ReadonlySet<string>): boolean {
  if (valued.has(option)) return true
  if (option.startsWith('--')) return false
  return option.split('').findIndex((letter, index) => index > 0 && valued.has(`-${letter}`)) === option.length - 1
}

/** The arguments from the first operand on. `valued` has the options that take a value. */
export function afterOptions(args: string[], valued: ReadonlySet<string>): string[] {
  let index = 0
  for (let arg = args[0]; arg?.startsWith('-') && arg !== '-'; arg = args[index]) {
    index += takesNextWord(arg, valued) ? 2 : 1
    if (arg === '--') break
  }
  return args.slice(index)
}

/** The arguments that are neither options nor their values. */
export function operandsOf(args: string[], valued: ReadonlySet<string> = new Set()): string[] {
  const operands: string[] = []
  for (let index = 0; index < args.length; index++) {
    const arg = args[index]!
    if (!arg.startsWith('-') || arg === '-') operands.push(arg)
    else if (takesNextWord(arg, valued)) index++
  }
  return operands
}

/** The values of some options, whether written as `--name value` or as `--name=value`. */
export function valuesOf(args: string[], ...options: string[]): string[] {
  return args.flatMap((arg, index) => {
    if (options.includes(arg)) return args[index + 1] ?? []
    return options.some((option) => arg.startsWith(`${option}=`)) ? arg.slice(arg.indexOf('=') + 1) : []
  })
}

/** A shell line that runs these words. */
export function lineOf(words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(' ')
}

/** A path as seen from where `dir` is seen. Neither is normalised, since a link may be on the way. */
export function pathIn(dir: string | undefined, path: string): string {
  const standsAlone = /^(?:[/~$]|[a-z]:[\\/])/i.test(path)
  return !dir || standsAlone ? path : `${dir.replace(/\/$/, '')}/${path}`
}
