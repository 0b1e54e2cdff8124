// An agent's command and machine, as they are at the place where it goes on.
import { join } from 'node:path'
import type { Machine, Original } from '../agents/agent.ts'
import { relocated } from '../workspace/copy-tree.ts'
import type { Command } from './invocation.ts'
import { machineOf } from './machine.ts'
import { movedCommand } from './new-checkout.ts'
import type { Workplace } from './workplace.ts'

/** Undefined if the agent works in the user's checkout itself. */
export function originalOf({ files, repository }: Workplace): Original | undefined {
  if (!files || files.present.dir === repository) return undefined
  return { cwd: join(files.present.dir, files.subdirectory), repository: files.present.dir }
}

/** The command with these words. In a worktree, no word or variable may lead back into the user's checkout. */
export function placedCommand(command: Command, words: readonly string[], place: Workplace): Command {
  const { cwd, repository, logged } = place
  const given = { ...command, command: words }
  const original = originalOf(place)
  if (!original && cwd === command.cwd) return given
  const moved = original ? movedCommand(given, { present: original.repository, logged, dir: repository!, cwd }) : given
  return { ...moved, cwd, linkedCwd: undefined, env: { ...moved.env, PWD: cwd } }
}

/** A prompt or an argument may name a file by its path in the user's checkout. */
export function placedWords(command: Command, words: readonly string[], place: Workplace): string[] {
  return placedCommand(command, ['', ...words], place).command.slice(1)
}

/** A new worktree is not there yet. Its configuration will come from the user's checkout, so that is read in its place. */
export function placedMachine(command: Command, args: readonly string[], place: Workplace): Machine {
  const { cwd, repository, isNew } = place
  const { env } = placedCommand(command, [''], place)
  const machine = { ...machineOf(placedWords(command, args, place), cwd, env), repository }
  if (!isNew) return machine
  const inOriginal = (path: string): string => relocated(path, [repository!], originalOf(place)!.repository)
  return { ...machine, read: (path) => machine.read(inOriginal(path)), list: (dir) => machine.list(inOriginal(dir)) }
}
