// A scratch checkout: a temporary repository with a session's files, in which a replayed agent or a trial of `bisect` runs.
import { basename, delimiter, join } from 'node:path'
import fs from 'fs-extra'
import { randomHex } from '../io/hash.ts'
import { tmpOf } from '../io/user-dirs.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import type { FileRecording } from '../replay/file-recorder.ts'
import { Capture } from '../workspace/capture.ts'
import { Checkout } from '../workspace/checkout.ts'
import type { FileHistory } from '../workspace/history.ts'
import { isInside } from '../workspace/paths.ts'
import type { Reuse } from '../workspace/reusable-files.ts'
import type { Command } from './invocation.ts'
import { checkoutOptionsFor, ensureSubdirectory, movedCommand, namesOf, pathIn } from './new-checkout.ts'
import { endStrays, RUN_VARIABLE } from './strays.ts'

export interface ScratchOptions {
  /** The top of the user's checkout. */
  present: string
  /** Where the recorded agent ran. */
  recorded: Pick<RecordedEnvironment, 'cwd' | 'repository' | 'link' | 'shell'>
  /** Paths as the user gave them. */
  with?: readonly string[]
  link?: readonly string[]
}

/** Nothing can be removed from a directory that a tool has made read-only, as Go does with its modules. */
function unlock(dir: string): void {
  fs.chmodSync(dir, 0o700)
  for (const entry of fs.readdirSync(dir, { withFileTypes: true }))
    if (entry.isDirectory()) unlock(join(dir, entry.name))
}

/** Shells word their errors and built-in commands differently, so the agent gets the recorded one if this machine has it. */
function shellFor(name: string | undefined, { SHELL, PATH = '' }: NodeJS.ProcessEnv): string | undefined {
  if (!name || !/^((ba|da|k|z)?sh|fish)$/.test(name) || basename(SHELL ?? '') === name) return SHELL
  const candidates = ['/bin', ...PATH.split(delimiter)].map((dir) => join(dir, name))
  return candidates.find((path) => fs.existsSync(path)) ?? SHELL
}

export class Scratch {
  /** The top of the scratch checkout. */
  readonly dir: string
  readonly #holder: string
  readonly #history: FileHistory
  readonly #options: ScratchOptions
  /** Where in the checkout the recorded agent started. */
  readonly #subdirectory: string
  readonly #token = randomHex(8)

  constructor(history: FileHistory, env: NodeJS.ProcessEnv, options: ScratchOptions) {
    const { cwd, repository = cwd } = options.recorded
    // Tools print the directory's name, and npm writes it into a lock file.
    const name = basename(repository)
    this.#history = history
    this.#options = options
    this.#subdirectory = pathIn(repository, cwd) ?? ''
    this.#holder = fs.realpathSync(fs.mkdtempSync(join(tmpOf(env), 'dsl-replay-')))
    this.dir = join(this.#holder, isInside(name) ? name : 'checkout')
  }

  get cwd(): string {
    return join(this.dir, this.#subdirectory)
  }

  /** The same directory in the user's checkout, whose trust and local settings carry over. */
  get original(): { cwd: string; repository: string } {
    return { cwd: join(this.#options.present, this.#subdirectory), repository: this.#options.present }
  }

  async write(command: Command, position: number, use: 'replay' | 'inspect', reuse?: Reuse): Promise<Checkout> {
    const options = checkoutOptionsFor(command, { ...this.#options, subdirectory: this.#subdirectory })
    const checkout = await Checkout.write(this.#history, position, this.dir, { ...options, purpose: { use }, reuse })
    await ensureSubdirectory(this.dir, this.#subdirectory)
    return checkout
  }

  /** The same command in the scratch checkout. */
  enter(command: Command): Command {
    const { present, recorded } = this.#options
    const moved = movedCommand(command, { present, logged: namesOf(recorded), dir: this.dir, cwd: this.cwd })
    return {
      ...moved,
      env: { ...moved.env, SHELL: shellFor(recorded.shell, command.env), [RUN_VARIABLE]: this.#token },
    }
  }

  /** How a fork that goes live logs these files. Its first snapshot starts from the same base. */
  fileRecording(checkout: Checkout, isInteractive: boolean): FileRecording {
    const history = this.#history
    const capture = new Capture(
      checkout.repository.git,
      { start: history.base, defaultRefs: [] },
      { named: history.pathsWithContent },
    )
    return { capture, root: this.dir, cwd: this.cwd, isInteractive }
  }

  /** Ends the processes that the run has left. */
  stop(): Promise<void> {
    return endStrays(this.#token)
  }

  async remove(): Promise<void> {
    unlock(this.#holder)
    await fs.remove(this.#holder)
  }
}
