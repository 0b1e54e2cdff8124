// Chooses the files that a new checkout takes from the user's present one, and not from the log.
import { posix } from 'node:path'
import { fieldsOf, type Git } from './git.ts'
import type { FileHistory } from './history.ts'
import { isInside, isWithin } from './paths.ts'
import { storeTest } from './stores.ts'
import { digestOf, readVersion, toVersion, type Version } from './versions.ts'

/** Paths are relative to the top of the checkout. */
export interface Selection {
  /** What can run code, such as an agent's settings and hooks. It never comes from the log. */
  isConfiguration(path: string): boolean
  isInstructions(path: string): boolean
  /** More files and directories that the user asks for. */
  with: readonly string[]
}

export type Reason = 'configuration' | 'instructions' | 'with'

export interface Selected {
  version: Version
  reason: Reason
  /** The run itself wrote this very version, and so it is not the one that the run started from. */
  isRunsOwn: boolean
}

/** The files that tell pre-commit and lefthook which commands a git hook runs. */
const HOOK_LISTS = /^(\.pre-commit-config\.yaml|\.?lefthook(-local)?\.(ya?ml|toml|json))$/

/** Returns a test for the files of the checkout that are git's hooks. husky names `.husky/_`, whose scripts run those above it. */
export async function gitHookTest(present: Git): Promise<(path: string) => boolean> {
  const [, hooksPath] = (await present.config('^core\\.hookspath$')).at(-1) ?? []
  const dir = hooksPath && posix.normalize(hooksPath).replace(/(\/_)?\/?$/, '')
  return (path) => HOOK_LISTS.test(path) || (dir !== undefined && isInside(dir) && isWithin(path, dir))
}

/** An instructions file brings in another with `@docs/style.md`. */
const IMPORT = /(?<=^|\s)@([\w.][\w./-]*\w)/g

/** The files that an agent reads by way of this one: a link's target, and what instructions import. */
function leadsTo({ version: { path, kind, bytes }, reason }: Selected): string[] {
  const imports =
    reason === 'instructions' ? [...String(bytes ?? '').matchAll(IMPORT)].map(([, target]) => target!) : []
  const targets = kind === 'link' ? [String(bytes)] : imports
  return targets.map((target) => posix.join(posix.dirname(path), target).replace(/\/$/, '')).filter(isInside)
}

/** `recorded` lists the files of the recording, since a file that the user has deleted since must be absent too. */
export async function selectFiles(
  present: Git,
  recorded: readonly string[],
  history: FileHistory,
  selection: Selection,
): Promise<Map<string, Selected>> {
  const listed = fieldsOf(await present.run(['ls-files', '-z', '--cached', '--others', '--exclude-standard']))
  const paths = [...new Set([...listed, ...recorded])].filter(isInside)
  const isStore = storeTest(present.dir, paths)
  const selected = new Map<string, Selected>()
  const select = (path: string, reason: Reason): void => {
    if (selected.has(path) || isStore(path)) return
    const version = readVersion(present.dir, path)
    if (version.kind === 'repository') return
    const isRunsOwn = history
      .writtenByRun(path)
      .some((entry) => digestOf(toVersion(entry, history.readBlob)) === digestOf(version))
    const one = { version, reason, isRunsOwn }
    selected.set(path, one)
    for (const target of leadsTo(one)) {
      const below = version.kind === 'link' ? paths.filter((other) => isWithin(other, target)) : []
      for (const next of [...paths.filter((other) => other === target), ...below]) select(next, reason)
    }
  }
  for (const path of paths) {
    if (selection.isConfiguration(path)) select(path, 'configuration')
    else if (selection.isInstructions(path)) select(path, 'instructions')
  }
  for (const path of paths) if (selection.with.some((dir) => isWithin(path, dir))) select(path, 'with')
  return selected
}
