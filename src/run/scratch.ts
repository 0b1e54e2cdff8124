// The scratch checkout of a replay: a temporary repository with the recording's starting files, in which the agent runs.
import { basename, delimiter, join, relative, resolve, sep } from 'node:path'
import fs from 'fs-extra'
import { AGENTS } from '../agents/agents.ts'
import { randomHex } from '../io/hash.ts'
import { tmpOf } from '../io/user-dirs.ts'
import { DslError } from '../model/errors.ts'
import type { RecordedEnvironment } from '../model/recording.ts'
import { linkedDirsOf } from '../replay/environment.ts'
import type { FileRecording } from '../replay/file-recorder.ts'
import { Capture } from '../workspace/capture.ts'
import { Checkout } from '../workspace/checkout.ts'
import { relocated } from '../workspace/copy-tree.ts'
import { withoutGitLocation } from '../workspace/git.ts'
import type { FileHistory } from '../workspace/history.ts'
import { isInside, isReachable, isWithin } from '../workspace/paths.ts'
import { agentArgsOf, type Command } from './invocation.ts'
import { endStrays, RUN_VARIABLE } from './strays.ts'

export interface ScratchOptions {
  /** The top of the user's checkout. */
  present: string
  /** Where the recorded agent ran. */
  recorded: Pick<RecordedEnvironment, 'cwd' | 'repository' | 'link' | 'shell'>
  /** Paths as the user gave them. */
  with: readonly string[]
  link: readonly string[]
}

/** A path from the top of a checkout, with forward slashes. The top itself is empty. Undefined if it lies outside. */
export function pathIn(root: string, path: string): string | undefined {
  const inCheckout = relative(root, path).replaceAll(sep, '/')
  return inCheckout === '' || isInside(inCheckout) ? inCheckout : undefined
}

/** One agent reads another's files, as opencode reads `.claude`, so those of all agents come from the present checkout. */
const isInstructions = (path: string): boolean =>
  AGENTS.some(({ projectFiles }) => projectFiles.instructions.test(path))

/** A file that is one agent's instructions by its name may be another's subagent or skill by its place. */
const isConfiguration = (path: string): boolean =>
  AGENTS.some(({ projectFiles }) => projectFiles.configuration.test(path) && !projectFiles.instructions.test(path))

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

  async write(command: Command): Promise<Checkout> {
    const { cwd, env, signal, known } = command
    const { present } = this.#options
    // A script that starts the agent is part of the set-up, as are the files that the agent's arguments name.
    const wrapper = command.command
      .slice(0, known!.argsAt)
      .filter((word) => fs.statSync(resolve(cwd, word.slice(0, 255)), { throwIfNoEntry: false })?.isFile())
    const named = [...wrapper, ...known!.agent.configurationIn(agentArgsOf(command))].flatMap(
      (path) => pathIn(present, resolve(this.original.cwd, path)) || [],
    )
    const checkout = await Checkout.write(this.#history, 0, this.dir, {
      present,
      env,
      signal,
      with: this.#options.with.map((path) => this.#given('--with', path, cwd)),
      link: this.#options.link.map((path) => this.#given('--link', path, cwd)),
      isConfiguration: (path) => isConfiguration(path) || named.some((dir) => isWithin(path, dir)),
      isInstructions,
    })
    if (isReachable(this.dir, `${this.#subdirectory || '.'}/.`)) await fs.ensureDir(this.cwd)
    return checkout
  }

  /** The same command in the scratch checkout. No argument or variable may lead the agent back into the user's. */
  enter(command: Command): Command {
    const { present, recorded } = this.#options
    const here = linkedDirsOf({ cwd: command.cwd, repository: present, link: command.linkedCwd })
    const names = [present, ...(here?.repository ? [here.repository] : [])]
    const recordedNames = [recorded.repository, linkedDirsOf(recorded)?.repository].flatMap((name) => name || [])
    const moved = (text: string): string => relocated(text, names, this.dir)
    // A program that the scratch checkout lacks, as in a `node_modules/.bin` that is new, must still be found.
    const movedIfThere = (path: string): string => (fs.existsSync(moved(path)) ? moved(path) : path)
    const variables = Object.entries(withoutGitLocation(command.env)).map(([name, value]) => {
      if (value === undefined || name === 'HOME' || name === 'TMPDIR') return [name, value]
      return [name, /^path$/i.test(name) ? value.split(delimiter).map(movedIfThere).join(delimiter) : moved(value)]
    })
    const words = command.command.map((word) => relocated(word, [...names, ...recordedNames], this.dir))
    return {
      ...command,
      command: [movedIfThere(command.command[0]!), ...words.slice(1)],
      cwd: this.cwd,
      linkedCwd: undefined,
      env: {
        ...Object.fromEntries(variables),
        SHELL: shellFor(recorded.shell, command.env),
        [RUN_VARIABLE]: this.#token,
      },
    }
  }

  /** How a fork that goes live logs these files. Its first snapshot starts from the same base. */
  fileRecording(checkout: Checkout, isInteractive: boolean): FileRecording {
    const history = this.#history
    const inLog = [...history.revisions].filter(([, all]) => all.some(({ entry }) => entry?.blob)).map(([path]) => path)
    const capture = new Capture(checkout.repository.git, { start: history.base, defaultRefs: [] }, inLog)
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

  /** A path that the user gave, from the top of the checkout. */
  #given(option: string, given: string, cwd: string): string {
    const { present } = this.#options
    const path = pathIn(present, resolve(cwd, given))
    if (path !== undefined && fs.lstatSync(join(present, path), { throwIfNoEntry: false })) return path
    throw new DslError('USAGE', `${option} ${given} names nothing in ${present}`, {
      remedy: 'Give the path of a file or a directory of this checkout.',
    })
  }
}
