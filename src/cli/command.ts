// What a command of the CLI is.
import type { Options } from 'yargs'

/**
 * When a command uses the personal store without being told to.
 * - `fallback`: where no other store is found, and for a session that the one found lacks.
 * - `default`: only where no other store is found. A command that changes a session keeps to what `ls` shows.
 * - `never`: for a command that must fail in the wrong directory.
 */
export type PersonalUse = 'fallback' | 'default' | 'never'

export interface Command {
  /** In yargs' syntax: `<required>`, `[optional]`, `many..`. */
  usage: string
  aliases?: string[]
  summary: string
  /** Default: `fallback`. */
  personalUse?: PersonalUse
  options?: Record<string, Options>
  /** Whether its output on a terminal goes through the pager. One that shows progress, follows or serves must not. */
  paged?: boolean | ((args: Record<string, unknown>) => boolean)
  examples: [command: string, meaning: string][]
  /** Each command's code loads only when it runs. `run` may return the exit code. */
  load(): Promise<{ run(args: never): Promise<number | void> }>
}

export const nameOf = ({ usage }: Command): string => usage.split(' ')[0]!

export function commandNamed(commands: Command[], name = ''): Command | undefined {
  return commands.find((command) => [nameOf(command), ...(command.aliases ?? [])].includes(name))
}
