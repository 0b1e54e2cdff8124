// Where the store is that nobody names, and whether a directory is that one or the personal store.
import { basename, dirname, join, resolve } from 'node:path'
import type { Disk } from '../io/disk.ts'
import { nodeDisk } from '../io/node-disk.ts'
import { personalStoreOf } from '../io/user-dirs.ts'
import { orElse } from '../model/errors.ts'

/** @internal The nearest `.dsl` upward, or else the one that a first write would make here. */
export function nearestStore(disk: Disk = nodeDisk): string {
  for (let dir = process.cwd(); ; dir = dirname(dir)) {
    if (disk.stat(join(dir, '.dsl'))?.isDirectory) return join(dir, '.dsl')
    if (dirname(dir) === dir) return '.dsl'
  }
}

/** @internal */
export function defaultStore(disk: Disk): string {
  return process.env.DSL_STORE || nearestStore(disk)
}

/** @internal Returns the root, if a command here finds it. `DSL_STORE` may be set for one command only, so that must not matter. */
export function foundByItself(root: string, disk: Disk): string | undefined {
  const isFound = (): boolean => [defaultStore(disk), nearestStore(disk)].every((dir) => resolve(dir) === root)
  return basename(root) === '.dsl' && orElse(isFound, false) ? root : undefined
}

/** @internal Whether a directory is the personal store, under its own name or through a link. */
export function isPersonalStore(dir: string, env = process.env, disk: Disk = nodeDisk): boolean {
  const [one, personal] = [resolve(dir), personalStoreOf(env)]
  const idOf = (path: string): string | undefined => orElse(() => disk.stat(path)?.id, undefined)
  if (one === personal) return true
  const personalId = idOf(personal)
  return personalId !== undefined && personalId === idOf(one)
}
