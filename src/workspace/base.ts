// Finds the commit that a recording builds on, and what else of the repository its first snapshot notes.
import fs from 'node:fs'
import { join } from 'node:path'
import { orElse } from '../model/errors.ts'
import { defined } from '../model/json.ts'
import type { WorkspaceStart } from '../model/workspace.ts'
import { fieldsOf, type Git } from './git.ts'
import { isInside } from './paths.ts'
import { readRefs } from './status.ts'

/** A checkout that was not cloned has no ref that names the remote's default branch. */
const USUAL_DEFAULTS = ['main', 'master', 'trunk', 'develop']

export interface Base {
  start: WorkspaceStart
  /** The full names of the remote's default branch, and of the local branch with its name. */
  defaultRefs: string[]
  /** The tip of the remote's default branch. Every later clone has it, so the log does not need its commits. */
  published?: string
}

/** An HTTP URL may hold a token. The user name of an ssh address is none. */
const withoutLogin = (url: string): string => url.replace(/^(https?:\/\/)[^/]*@/i, '$1')

/** `origin` comes first, since that is what others clone. */
export async function remotesOf(git: Git): Promise<WorkspaceStart['remotes']> {
  const urls = new Map((await git.config('^remote\\..*\\.url$')).map(([key, url]) => [key.slice(7, -4), url]))
  const remotes = [...urls].map(async ([name, url]) => {
    const prefix = `refs/remotes/${name}/`
    const branch = (await git.lookUp(['symbolic-ref', '-q', `${prefix}HEAD`]))?.slice(prefix.length)
    return defined({ name, url: withoutLogin(url), branch })
  })
  return (await Promise.all(remotes)).toSorted((a, b) => Number(b.name === 'origin') - Number(a.name === 'origin'))
}

/** The same for the ssh, HTTP and file addresses of one repository. */
function repositoryAt(url: string): string {
  const bare = url.replace(/^[\w+]+:\/\//, '').replace(/^[^/]*@/, '')
  return bare
    .replace(/^([^/:]+):(?:\d+\/)?/, '$1/')
    .replace(/(?:\.git)?\/?$/, '')
    .toLowerCase()
}

/** Whether one of a checkout's remotes is one of these repositories. */
export async function hasRemote(git: Git, urls: readonly string[]): Promise<boolean> {
  return (await remotesOf(git)).some(({ url }) => urls.map(repositoryAt).includes(repositoryAt(url)))
}

async function emptyDirectories(git: Git): Promise<string[]> {
  const untracked = fieldsOf(await git.run(['ls-files', '-z', '--others', '--directory', '--exclude-standard']))
  const emptyUnder = (dir: string): string[] => {
    const entries = orElse(() => fs.readdirSync(join(git.dir, dir), { withFileTypes: true }), undefined)
    if (!entries?.every((entry) => entry.isDirectory())) return []
    return entries.length === 0 ? [dir] : entries.flatMap(({ name }) => emptyUnder(`${dir}/${name}`))
  }
  return untracked.flatMap((path) => (path.endsWith('/') ? emptyUnder(path.slice(0, -1)) : [])).filter(isInside)
}

/**
 * The base is the newest ancestor of `HEAD` on the remote's default branch, or `HEAD` itself if there is none. Later
 * commits may be squashed or rebased away, so the log must hold them. Undefined before the first commit.
 */
export async function findBase(git: Git): Promise<Base | undefined> {
  const [refs, remotes, directories, ids] = await Promise.all([
    readRefs(git),
    remotesOf(git),
    emptyDirectories(git),
    git.lookUp(['rev-parse', 'HEAD', '--short', 'HEAD']),
  ])
  if (ids === undefined) return undefined
  const [head, short] = ids.split('\n') as [string, string]
  const [remote, branch] =
    remotes
      .flatMap(({ name, branch: own }) => [...(own ? [own] : []), ...USUAL_DEFAULTS].map((one) => [name, one]))
      .find(([name, one]) => refs.has(`refs/remotes/${name}/${one}`)) ?? []
  const defaultRefs = branch ? [`refs/remotes/${remote}/${branch}`, `refs/heads/${branch}`] : []
  const published = branch && refs.get(defaultRefs[0]!)!.id
  const id = (published && (await git.lookUp(['merge-base', head, published]))) || head
  return { start: { id, abbrev: short.length, remotes, directories }, defaultRefs, published }
}

/** The file or folder in which git keeps each operation that it can stop in the middle of, but for a merge. */
const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
}

/** Names an operation that is under way, and whose state a snapshot does not hold. */
export async function operationUnderWay(git: Git): Promise<string | undefined> {
  for (const [file, name] of Object.entries(OPERATIONS)) if ((await git.stateFile(file)) !== undefined) return name
  return undefined
}
