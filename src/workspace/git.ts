// Runs the `git` program in one checkout.
import { execFile } from 'node:child_process'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { DslError } from '../model/errors.ts'

/** git sets these for its hooks. They would lead a command in another directory back to the user's repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX)$/

export function withoutGitLocation(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION.test(name)))
}

/** The fields of output that git wrote with `-z`. */
export function fieldsOf(output: Buffer): string[] {
  return output.toString().split('\0').slice(0, -1)
}

export class Git {
  /** The top of the checkout. */
  readonly dir: string
  readonly #env: NodeJS.ProcessEnv
  readonly #options: readonly string[]
  #gitDir: string | undefined

  /** `options` go before each command's name. */
  constructor(dir: string, env: NodeJS.ProcessEnv, options: readonly string[] = []) {
    this.#options = options
    this.dir = dir
    // Without optional locks, `git status` does not rewrite the index. A partial clone must not fetch what it lacks.
    this.#env = { ...withoutGitLocation(env), GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1' }
  }

  /** git in another checkout, with the same environment. */
  in(dir: string): Git {
    return new Git(dir, this.#env, this.#options)
  }

  /** The same git with more settings, each as `name=value`. */
  with(settings: readonly string[]): Git {
    return new Git(this.dir, this.#env, [...this.#options, ...settings.flatMap((setting) => ['-c', setting])])
  }

  /** Returns what the command prints. Throws `GIT_FAILED` unless it exits with 0. */
  run(args: readonly string[], input?: Uint8Array | string): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const options = { cwd: this.dir, env: this.#env, encoding: 'buffer', maxBuffer: Infinity } as const
      const child = execFile('git', [...this.#options, ...args], options, (error, stdout, stderr) => {
        if (!error) return resolve(stdout)
        const reason = stderr.toString().trim().replace(/\s+/g, ' ').replace(/\.$/, '') || error.message
        reject(new DslError('GIT_FAILED', `"git ${args[0]}" failed in ${this.dir}: ${reason}`, { cause: error }))
      })
      // A command that fails does not read its input, and its exit code tells the cause.
      child.stdin!.on('error', () => {}).end(input)
    })
  }

  async text(args: readonly string[], input?: Uint8Array | string): Promise<string> {
    return (await this.run(args, input)).toString().trimEnd()
  }

  /** The text of a file in the checkout's own git directory, such as `MERGE_HEAD`. A directory there reads as empty. */
  async stateFile(name: string): Promise<string | undefined> {
    const path = join((this.#gitDir ??= await this.text(['rev-parse', '--absolute-git-dir'])), name)
    const stats = statSync(path, { throwIfNoEntry: false })
    return stats && (stats.isFile() ? readFileSync(path, 'utf8') : '')
  }

  /** For a question to which git answers "none" by failing. */
  lookUp(args: readonly string[]): Promise<string | undefined> {
    return this.text(args).catch(() => undefined)
  }

  /** The settings whose names match, in the order in which git reads them. */
  async config(pattern: string, ...options: string[]): Promise<[name: string, value: string][]> {
    const listed = (await this.lookUp(['config', ...options, '-z', '--get-regexp', pattern])) ?? ''
    return [...listed.matchAll(/([^\0\n]+)\n([^\0]*)\0/g)].map(([, name, value]) => [name!, value!])
  }
}
