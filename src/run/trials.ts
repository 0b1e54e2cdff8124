// Runs the command of a `bisect` on the files of one position after another.
import { join } from 'node:path'
import { DslError, isSystemError } from '../model/errors.ts'
import { ReusableFiles } from '../workspace/reusable-files.ts'
import type { FileState } from '../workspace/session-files.ts'
import { runChild } from './child.ts'
import { withRepository, writtenFiles } from './files.ts'
import type { Command } from './invocation.ts'
import { pathIn } from './new-checkout.ts'
import { Scratch } from './scratch.ts'
import type { BisectOptions, Trial } from './types.ts'

/** Each trial has a scratch checkout of its own. That stays until the next has taken the files that nothing touched. */
export class Trials {
  readonly #id: string
  readonly #command: Command
  readonly #options: BisectOptions
  readonly #since = new Date()
  #last: { scratch: Scratch; files: ReusableFiles; present: string } | undefined

  constructor(id: string, command: Command, options: BisectOptions) {
    this.#id = id
    this.#command = command
    this.#options = options
  }

  /** Runs the command from the user's subdirectory, or else the agent's. */
  async run(given: FileState): Promise<Omit<Trial, 'verdict'>> {
    const command = this.#command
    const state = withRepository(given, this.#id)
    const { run, history, root = state.present.dir } = state.files
    const present = state.present.dir
    const subdirectory = pathIn(present, command.cwd) ?? pathIn(root, run.cwd ?? root) ?? ''
    const recorded = { cwd: join(present, subdirectory), repository: present }
    const { with: taken, link } = this.#options
    const scratch = new Scratch(history, command.env, { present, recorded, with: taken, link })
    const last = this.#last
    const previous = last?.present === present ? last.files : undefined
    const reuse = { previous, own: new ReusableFiles(scratch.dir), since: this.#since }
    this.#last = { scratch, files: reuse.own, present }
    try {
      const writing = scratch.write(command, state.position, 'inspect', reuse)
      const files = writtenFiles(await writing.finally(() => last?.scratch.remove()), state)
      const entered = scratch.enter(command)
      const output = await runChild(entered.command, { ...entered, env: { ...entered.env, PWD: entered.cwd } }).catch(
        (error: DslError) => {
          if (!isSystemError(error.cause)) throw error
          throw new DslError('USAGE', error.problem, {
            remedy: 'Check the command after --. A script that the session does not have needs --with.',
          })
        },
      )
      command.signal?.throwIfAborted()
      return { ...output, ...files }
    } finally {
      await scratch.stop()
    }
  }

  /** Removes the last checkout. */
  async end(): Promise<void> {
    await this.#last?.scratch.remove()
  }
}
