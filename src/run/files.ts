// Reads a session's working files for a person: what each step changed, and all the files of one position.
import { basename, dirname, join, resolve } from 'node:path'
import fs from 'fs-extra'
import { matchesPattern } from '../matching/call-rules.ts'
import { DslError } from '../model/errors.ts'
import { defined } from '../model/json.ts'
import type { FileSource } from '../model/workspace.ts'
import type { Store } from '../store/store.ts'
import { listChanges } from '../workspace/changes.ts'
import { Checkout } from '../workspace/checkout.ts'
import { compareStates, type FilePair } from '../workspace/compare-states.ts'
import type { Git } from '../workspace/git.ts'
import { hasContent, patchOf } from '../workspace/git-diff.ts'
import { labelsOf } from '../workspace/labels.ts'
import { isWithin } from '../workspace/paths.ts'
import { type FileState, SessionFiles } from '../workspace/session-files.ts'
import { resolveCommand } from './invocation.ts'
import { checkoutOptionsFor, pathIn } from './new-checkout.ts'
import type {
  Changes,
  ChangesOptions,
  CheckoutOptions,
  CheckoutResult,
  FilesOptions,
  WrittenFiles,
} from './file-types.ts'

export function sessionFiles(store: Store, id: string, { cwd, env }: FilesOptions): SessionFiles {
  return new SessionFiles(store, id, { cwd, env, startsAgent: false })
}

/** Throws unless the session has a run, and this machine has its repository. */
export function withRepository(state: FileState | undefined, id: string): FileState & { present: Git } {
  if (state?.files.present) return { ...state, present: state.files.present }
  if (!state?.files.root)
    throw new DslError('USAGE', `"${id}" has no working files, since its log names no directory in which an agent ran`)
  throw new DslError(
    'BASE_MISSING',
    `"${id}" ran in ${state.files.root}, and no git checkout of that project is here`,
    {
      remedy: 'Run this in a clone of the project. "dsl changes" works without one.',
    },
  )
}

export function writtenFiles({ sources }: Checkout, state: FileState): WrittenFiles {
  const listed = [...sources].map(([source, paths]): [FileSource, string[]] => [source, [...paths].toSorted()])
  return defined({ sources: Object.fromEntries(listed), labels: labelsOf([state]) })
}

/** Within the session's checkout a path counts from `cwd`, as in git. Elsewhere it counts from the top. */
function pathTest({ paths = [], cwd }: ChangesOptions, state: FileState | undefined): (path: string) => boolean {
  const { present, root = '/' } = state?.files ?? {}
  const real = fs.realpathSync(cwd)
  const top = present && pathIn(present.dir, real) !== undefined ? present.dir : undefined
  const patterns = paths.map((path) => {
    const absolute = resolve(top ? real : root, path)
    return (top && pathIn(top, absolute)) ?? pathIn(root, absolute) ?? absolute
  })
  return (path) =>
    paths.length === 0 || patterns.some((pattern) => isWithin(path, pattern) || matchesPattern(pattern, path))
}

export async function patchBetween(
  a: FileState,
  b: FileState,
  env: FilesOptions['env'],
  isWanted = (_path: string): boolean => true,
): Promise<Required<Pick<Changes, 'patch' | 'notInPatch'>>> {
  const pairs: FilePair[] | undefined = (await compareStates(a, b))?.filter(({ after }) => isWanted(after.path))
  if (!pairs)
    throw new DslError('BASE_MISSING', 'the two positions build on different commits, and no checkout here has both', {
      remedy: 'Run this in a clone of the project, or give --from and --to within one run of the agent.',
    })
  const notInPatch = pairs.filter((pair) => !hasContent(pair)).map(({ after }) => after.path)
  return { patch: await patchOf(pairs, env, a.files.history.base.id), notInPatch }
}

/** The seqs of two positions, of which the first must lead to the second. */
export function spanOf(
  { log }: SessionFiles,
  [from, to]: [ChangesOptions['from'], ChangesOptions['to']],
  names: string[],
): [number, number] {
  const [first, last] = [from === undefined ? -1 : log.resolve(from), log.resolve(to)]
  if (first === -1 || log.activePath(last).has(first)) return [first, last]
  throw new DslError('INVALID_POSITION', `${names[0]} ${from} does not come before ${names[1]} ${to ?? 'the end'}`, {
    remedy: 'Give an earlier position, on the same branch.',
  })
}

export async function changes(store: Store, id: string, options: ChangesOptions): Promise<Changes> {
  const { env } = options
  const session = sessionFiles(store, id, options)
  const [from, to] = spanOf(session, [options.from, options.to], ['--from', '--to'])
  const [first, last] = [await session.at(from), await session.at(to)]
  const isWanted = pathTest(options, last)
  const steps = await listChanges(session, { from, to, isWanted, env })
  if (!first || !last) return { steps, ...(options.patch && { patch: '', notInPatch: [] }) }
  const patch = options.patch ? await patchBetween(first, last, env, isWanted) : {}
  return defined({ steps, labels: labelsOf([first, last], isWanted), ...patch })
}

export async function checkout(
  store: Store,
  id: string,
  dir: string,
  options: CheckoutOptions,
): Promise<CheckoutResult> {
  const command = resolveCommand({ ...options, command: [] })
  const given = resolve(command.cwd, dir)
  const stats = fs.statSync(given, { throwIfNoEntry: false })
  if (stats && !(stats.isDirectory() && fs.readdirSync(given).length === 0))
    throw new DslError('USAGE', `${given} is not an empty directory`, {
      remedy: 'Name a new one. dsl overwrites nothing.',
    })
  const session = sessionFiles(store, id, options)
  const seq = session.log.resolve(options.at)
  const state = withRepository(await session.at(seq), id)
  const { files, position, present } = state
  const written = checkoutOptionsFor(command, { ...options, present: present.dir, subdirectory: '' })
  await fs.ensureDir(dirname(given))
  const top = stats ? fs.realpathSync(given) : join(fs.realpathSync(dirname(given)), basename(given))
  try {
    const made = await Checkout.write(files.history, position, top, { ...written, purpose: { use: 'inspect' } })
    const head = made.repository.idOf(files.history.stateAt(position).head.id)
    return { dir: top, seq, head, ...writtenFiles(made, state) }
  } catch (error) {
    await (stats ? fs.emptyDir(top) : fs.remove(top))
    throw error
  }
}
