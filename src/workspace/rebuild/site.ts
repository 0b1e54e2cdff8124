// Decides whether a checkout on this machine is of the repository in which a run was made, and how the two relate.
import { posix, relative } from 'node:path'
import { withLf } from '../../model/line-diff.ts'
import { nodeDisk } from '../../io/node-disk.ts'
import { checkoutOf } from '../../io/git.ts'
import { orElse } from '../../model/errors.ts'
import { hasRemote } from '../base.ts'
import type { Git } from '../git.ts'
import { Budget } from '../limits.ts'
import { readVersions, type TreeEntry, treeOf } from '../objects.ts'
import { isInside, parentsOf } from '../paths.ts'
import { worktreesOf } from '../worktrees.ts'
import { commitNamed, findHeads, type Heads } from './heads.ts'
import type { LoggedGit } from './logged-git.ts'
import { type Moment, withSlashes } from './moments.ts'
import type { RebuildSource } from './rebuilt-files.ts'

export interface Site {
  git: Git
  /** The run was made in this very checkout, so its reflog and its files' times are evidence. */
  isOwn: boolean
  /** The names by which the log may know the top of the checkout. */
  roots: string[]
  heads: Heads
  /** The files of the commit at the start. */
  tree: Map<string, TreeEntry>
}

/** A logged path from the top of the checkout. Undefined if it lies outside, or in `.git`. */
export function pathUnder(roots: readonly string[], path: string): string | undefined {
  return roots.map((root) => (path.startsWith(`${root}/`) ? path.slice(root.length + 1) : '')).find(isInside)
}

/** The worktree of this repository that the run's directory lies in, with the name that the log has for its top. */
async function ownCheckout(present: Git, cwd: string): Promise<Pick<Site, 'git' | 'roots'> | undefined> {
  const real = orElse(() => nodeDisk.realPath(cwd), undefined)
  const top = real && checkoutOf(nodeDisk, real)
  if (!top || (top !== present.dir && !(await worktreesOf(present)).some(({ dir }) => dir === top))) return undefined
  const below = withSlashes(`/${relative(top, real)}`).replace(/\/$/, '')
  const named = withSlashes(cwd)
  const logged = named.endsWith(below) ? named.slice(0, named.length - below.length) : undefined
  return { git: present.in(top), roots: [...new Set([logged ?? withSlashes(top), withSlashes(top)])] }
}

/** The agent may have started in a subdirectory. The top is the directory from which the commit has most of the log's paths. */
function likeliestRoot(cwd: string, paths: readonly string[], tree: Site['tree']): string {
  const candidates = [cwd, ...parentsOf(cwd).filter(Boolean).toReversed()]
  const found = candidates.map((root) => paths.filter((path) => tree.has(pathUnder([root], path) ?? '')).length)
  return candidates[found.indexOf(found.reduce((most, count) => Math.max(most, count)))]!
}

/** Whether most of the files that the run read whole, before it changed them, are as the commit has them. */
async function hasCopies({ git, roots, tree }: Site, moments: readonly Moment[]): Promise<boolean> {
  const effects = moments.flatMap(({ deeds }) => deeds.flatMap((deed) => deed.effects))
  const firsts = new Map(effects.toReversed().map((effect) => [pathUnder(roots, effect.path), effect]))
  const copies = new Map([...firsts].flatMap(([path, one]) => (path && one.kind === 'copy' ? [[path, one.text]] : [])))
  const entries = [...copies.keys()].flatMap((path) => tree.get(path) ?? [])
  const fit = (text: unknown): string => withLf(String(text)).trim()
  const versions = await readVersions(git, entries, 'checked-out', new Budget())
  const same = versions.filter(({ path, bytes }) => fit(bytes) === fit(copies.get(path)))
  return same.length > 0 && same.length * 2 >= copies.size
}

/** Undefined if the checkout is of another project, or has no commit from before the run. */
export async function siteOf(
  { cwd, repository }: RebuildSource,
  logged: LoggedGit,
  moments: readonly Moment[],
  present: Git,
): Promise<Site | undefined> {
  if (!cwd || !posix.isAbsolute(withSlashes(cwd).replace(/^[a-z]:/i, ''))) return undefined
  // Another machine may have had another project at the same path.
  const lacksCommit = logged.commit !== undefined && !(await commitNamed(present, logged.commit))
  const own = lacksCommit ? undefined : await ownCheckout(present, cwd)
  const git = own?.git ?? present
  const heads = await findHeads(git, own !== undefined, logged, moments)
  if (!heads) return undefined
  const tree = new Map((await treeOf(git, heads.start)).map((entry) => [entry.path, entry]))
  if (own) return { ...own, isOwn: true, heads, tree }
  const paths = moments.flatMap(({ deeds }) => deeds.flatMap(({ effects }) => effects.map(({ path }) => path)))
  const root = repository ? withSlashes(repository) : likeliestRoot(withSlashes(cwd), [...new Set(paths)], tree)
  const site = { git, isOwn: false, roots: [root], heads, tree }
  const isNamed =
    !heads.isGuessed || heads.moves.length > 0 || (logged.remote && (await hasRemote(git, [logged.remote])))
  return isNamed || (await hasCopies(site, moments)) ? site : undefined
}
