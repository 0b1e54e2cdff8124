// Lists, names and removes the git worktrees in which tries run.
import fs from 'fs-extra'
import type { Git } from './git.ts'

export interface Worktree {
  dir: string
  /** Empty if its `HEAD` is detached. */
  branch: string
}

/** The worktrees of a repository that are still on disk. The main one comes first. */
export async function worktreesOf(git: Git): Promise<Worktree[]> {
  const listed = String(await git.run(['worktree', 'list', '--porcelain']))
  return [...listed.matchAll(/^worktree (.*)\n(?:HEAD .*\n(?:branch refs\/heads\/(.*))?)?/gm)]
    .map(([, dir, branch = '']) => ({ dir: dir!, branch }))
    .filter(({ dir }) => fs.existsSync(dir))
}

/** A directory `PREFIX-NAME` and a branch for it, neither of which exists. */
export async function freeWorktree(git: Git, prefix: string, name: string): Promise<Worktree> {
  const refs = new Set((await git.text(['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads'])).split('\n'))
  // A session's id may have `..` or end in `.lock`, and a branch's name may not.
  const plain = name.replace(/\.(?=\.|lock$)/g, '-')
  // git cannot have both a branch `dsl` and one below that name.
  const start = refs.has('dsl') ? 'dsl-' : 'dsl/'
  for (let count = 1; ; count++) {
    const numbered = count === 1 ? plain : `${plain}-${count}`
    const worktree = { dir: `${prefix}-${numbered}`, branch: `${start}${numbered}` }
    if (!refs.has(worktree.branch) && !fs.lstatSync(worktree.dir, { throwIfNoEntry: false })) return worktree
  }
}

/** Removes a worktree that dsl has just made, however far it got with that. */
export async function removeWorktree(git: Git, { dir, branch }: Worktree): Promise<void> {
  await fs.remove(dir)
  await git.lookUp(['worktree', 'remove', '--force', dir])
  await git.lookUp(['branch', '-D', branch])
}
