// This machine, as an agent's folder may ask about it.
import { readFileSync, statSync } from 'node:fs'
import type { Machine } from '../agents/agent.ts'
import { nodeDisk } from '../io/node-disk.ts'
import { packagePath } from '../io/package.ts'
import { homeOf } from '../io/user-dirs.ts'
import { repositoryOf } from '../replay/environment.ts'

/** The path of a file that is shipped in `bin/`. */
export function shipped(name: string): string {
  return packagePath('bin', name)
}

/** Undefined unless it is a file. A Python environment is also often called .env. */
export function readText(path: string): string | undefined {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? new TextDecoder().decode(readFileSync(path)) : undefined
}

/** `args` are the agent's own. */
export function machineOf(args: readonly string[], cwd: string, env: NodeJS.ProcessEnv): Machine {
  return {
    args,
    env,
    cwd,
    repository: repositoryOf(cwd),
    home: homeOf(env),
    read: readText,
    list: nodeDisk.list,
  }
}
