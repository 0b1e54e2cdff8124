// Works out what a command starts, and where.
import { realpathSync } from 'node:fs'
import { isAbsolute, resolve } from 'node:path'
import { agentIn, agentNamed, AGENTS, type Invocation } from '../agents/agents.ts'
import { nodeDisk } from '../io/node-disk.ts'
import { DslError } from '../model/errors.ts'
import type { CommandOptions } from './types.ts'

/** A command that is ready to be set up. */
export interface Command extends CommandOptions {
  /** The coding agent that it starts, if it starts one that dsl knows. */
  known?: Invocation
  /** The other name of `cwd`, which is a real path, if the user came by way of a link. */
  linkedCwd?: string
}

/** The agent's own arguments. */
export function agentArgsOf({ command, known }: Command): readonly string[] {
  return command.slice(known?.argsAt ?? Infinity)
}

export function resolveCommand(options: CommandOptions): Command {
  const { command, agent } = options
  if (agent !== undefined && !agentNamed(agent))
    throw new DslError('USAGE', `dsl knows no agent "${agent}"`, {
      remedy: `It knows ${AGENTS.map(({ name }) => name).join(', ')}.`,
    })
  const knownIn = (words: readonly string[]): Invocation | undefined =>
    words.length > 0 ? agentIn(words, agentNamed(agent)) : undefined
  const cwd = realpathSync(options.cwd)
  const linkedCwd = [resolve(options.cwd), options.env.PWD].find(
    (dir) => dir && dir !== cwd && isAbsolute(dir) && nodeDisk.realPath(dir) === cwd,
  )
  const resolved = { ...options, cwd, linkedCwd, env: { ...options.env }, known: knownIn(command) }
  const [first, ...rest] = command
  const at = rest.findIndex((word) => !/^\w+=/.test(word))
  const known = first === 'env' && at >= 0 && !rest[at]!.startsWith('-') && knownIn(rest.slice(at))
  if (!known) return resolved
  // `env NAME=value claude` says where calls go and which keys there are, so dsl must see those variables too.
  for (const word of rest.slice(0, at))
    resolved.env[word.slice(0, word.indexOf('='))] = word.slice(word.indexOf('=') + 1)
  return { ...resolved, command: rest.slice(at), known }
}
