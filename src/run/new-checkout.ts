// What a command needs in order to run in a new checkout, and not in the user's: its set-up, arguments and variables.
import { delimiter, join, relative, resolve, sep } from 'node:path'
import fs from 'fs-extra'
import { AGENTS } from '../agents/agents.ts'
import { DslError } from '../model/errors.ts'
import { linkedDirsOf } from '../replay/environment.ts'
import type { CheckoutOptions } from '../workspace/checkout.ts'
import { relocated } from '../workspace/copy-tree.ts'
import { withoutGitLocation } from '../workspace/git.ts'
import { isInside, isReachable, isWithin } from '../workspace/paths.ts'
import type { RunPlace } from '../workspace/runs.ts'
import { agentArgsOf, type Command } from './invocation.ts'

/** A path from the top of a checkout, with forward slashes. The top itself is empty. Undefined if it lies outside. */
export function pathIn(root: string, path: string): string | undefined {
  const inCheckout = relative(root, path).replaceAll(sep, '/')
  return inCheckout === '' || isInside(inCheckout) ? inCheckout : undefined
}

/** The paths by which the top of a checkout is known: its real one, and the one by way of a link. */
export function namesOf({ cwd, repository, link }: RunPlace): string[] {
  return [repository, cwd && linkedDirsOf({ cwd, repository, link })?.repository].flatMap((name) => name || [])
}

/** One agent reads another's files, as opencode reads `.claude`, so those of all agents come from the present checkout. */
export const isInstructions = (path: string): boolean =>
  AGENTS.some(({ projectFiles }) => projectFiles.instructions.test(path))

/** A file that is one agent's instructions by its name may be another's subagent or skill by its place. */
export const isConfiguration = (path: string): boolean =>
  AGENTS.some(({ projectFiles }) => projectFiles.configuration.test(path) && !projectFiles.instructions.test(path))

interface Source {
  /** The top of the user's checkout. */
  present: string
  /** Where in the new checkout the command starts. */
  subdirectory: string
  /** Paths as the user gave them. */
  with?: readonly string[]
  link?: readonly string[]
}

/** A path that the user gave, from the top of the checkout. */
function givenPath(option: string, given: string, cwd: string, present: string): string {
  const path = pathIn(present, resolve(cwd, given))
  if (path !== undefined && fs.lstatSync(join(present, path), { throwIfNoEntry: false })) return path
  throw new DslError('USAGE', `${option} ${given} names nothing in ${present}`, {
    remedy: 'Give the path of a file or a directory of this checkout.',
  })
}

export function checkoutOptionsFor(command: Command, source: Source): Omit<CheckoutOptions, 'purpose'> {
  const { cwd, env, signal, known } = command
  const { present, subdirectory, with: taken = [], link = [] } = source
  // A script that starts the agent is part of the set-up, as are the files that the agent's arguments name.
  const wrapper = (known ? command.command.slice(0, known.argsAt) : []).filter((word) =>
    fs.statSync(resolve(cwd, word.slice(0, 255)), { throwIfNoEntry: false })?.isFile(),
  )
  const named = [...wrapper, ...(known?.agent.configurationIn(agentArgsOf(command)) ?? [])].flatMap(
    (path) => pathIn(present, resolve(present, subdirectory, path)) || [],
  )
  return {
    present,
    env,
    signal,
    with: taken.map((path) => givenPath('--with', path, cwd, present)),
    link: link.map((path) => givenPath('--link', path, cwd, present)),
    isConfiguration: (path) => isConfiguration(path) || named.some((dir) => isWithin(path, dir)),
    isInstructions,
  }
}

/** Throws if a link or a file of the log's stands in the way, since the command would then start somewhere else. */
export async function ensureSubdirectory(dir: string, subdirectory: string): Promise<void> {
  if (isReachable(dir, `${subdirectory || '.'}/.`)) return fs.ensureDir(join(dir, subdirectory))
  throw new DslError(
    'USAGE',
    `the command cannot start in ${subdirectory}, which is no directory in the session's files`,
  )
}

interface Move {
  present: string
  /** The names of the checkouts that the log speaks of. */
  logged: readonly string[]
  /** The top of the new checkout, and where in it the command starts. */
  dir: string
  cwd: string
}

/** The same command in a new checkout. No argument or variable may lead it back into the user's. */
export function movedCommand(command: Command, { present, logged, dir, cwd }: Move): Command {
  const names = namesOf({ cwd: command.cwd, repository: present, link: command.linkedCwd })
  const moved = (text: string): string => relocated(text, names, dir)
  // A program that the new checkout lacks, as in a `node_modules/.bin` that is new, must still be found.
  const movedIfThere = (path: string): string => (fs.existsSync(moved(path)) ? moved(path) : path)
  const variables = Object.entries(withoutGitLocation(command.env)).map(([name, value]) => {
    if (value === undefined || name === 'HOME' || name === 'TMPDIR') return [name, value]
    return [name, /^path$/i.test(name) ? value.split(delimiter).map(movedIfThere).join(delimiter) : moved(value)]
  })
  const words = command.command.map((word) => relocated(word, [...names, ...logged], dir))
  return {
    ...command,
    command: [movedIfThere(command.command[0]!), ...words.slice(1)],
    cwd,
    linkedCwd: undefined,
    env: Object.fromEntries(variables),
  }
}
